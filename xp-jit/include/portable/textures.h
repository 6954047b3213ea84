// Textures and surfaces, which xp has only on NVIDIA's GPUs. On the host the other kernels of a module run,
// and a thread that reaches one of these functions fails its launch. For AMD's GPUs a call does not compile.
#pragma once

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

namespace xp { namespace portable {

// A texture's or a surface's handle, which notes the line of the call that it is passed to.
struct Handle {
    const char* file;
    unsigned line;
    Handle(unsigned long long, XP_CALLER) : file(file), line(line) {}
};

} }

#define XP_FAILS(what) { XP_UNSUPPORTED(what, handle.file, handle.line); }
// A function that reads returns the value, or stores it through its first argument. The leading pack
// has T deduced there, so that a handle of 0 is not taken for that pointer.
#define XP_READ(name, what)                                                                  \
    template <class T, class... Rest> T name(xp::portable::Handle handle, Rest...) XP_FAILS(what) \
    template <class..., class T, class... Rest> void name(T*, xp::portable::Handle handle, Rest...) XP_FAILS(what)
#define XP_TEXTURE(shape) \
    XP_READ(tex##shape, "a texture") XP_READ(tex##shape##Lod, "a texture") XP_READ(tex##shape##Grad, "a texture")
#define XP_SURFACE(shape)                   \
    XP_READ(surf##shape##read, "a surface") \
    template <class T, class... Rest> void surf##shape##write(T, xp::portable::Handle handle, Rest...) XP_FAILS("a surface")
#define XP_SHAPE(shape) XP_TEXTURE(shape) XP_SURFACE(shape)

XP_SHAPE(1D) XP_SHAPE(2D) XP_SHAPE(3D) XP_SHAPE(Cubemap)
XP_SHAPE(1DLayered) XP_SHAPE(2DLayered) XP_SHAPE(CubemapLayered)
XP_READ(tex1Dfetch, "a texture") XP_READ(tex2Dgather, "a texture")

#undef XP_FAILS
#undef XP_READ
#undef XP_TEXTURE
#undef XP_SURFACE
#undef XP_SHAPE
