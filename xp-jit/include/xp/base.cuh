// What xp's other headers are written with. Every name here begins with `XP_` or is in `xp::`, so
// a header can include this one and take no name from the user.
#pragma once

// Exactly one of these is defined: XP_HOST by host/cuda.h, XP_HIP by hip/cuda.h, or XP_PTX for NVRTC. The first two come with
// XP_STANDS_IN. XP_PTX is the level of the instructions that inline PTX may use, such as 900 for sm_90.
#ifndef XP_STANDS_IN
#define XP_PTX __CUDA_ARCH__
#define XP_WARP_SIZE 32
#endif

#if XP_PTX >= 700
// Lets a kernel take its parameter's address without first copying it to local memory.
#define XP_BY_VALUE const __grid_constant__
#else
#define XP_BY_VALUE const
#endif

#define XP_INLINE __attribute__((always_inline))
#ifdef XP_HOST
#define XP_FN inline XP_INLINE
#else
#define XP_FN __device__ __forceinline__
#endif

// Stands before a short loop that every compiler must unroll, so that the arrays which it indexes stay in registers.
#if defined(XP_HOST) && !defined(__clang__)
#define XP_UNROLL _Pragma("GCC unroll 128")
#else
#define XP_UNROLL _Pragma("unroll")
#endif

#define XP_PI 3.14159265358979323846
// These two are constant expressions. Each compiler refuses the other's spelling.
#ifndef XP_PTX
#define XP_INFINITY __builtin_huge_valf()
#define XP_NAN __builtin_nanf("")
#else
#define XP_INFINITY (1.0f / 0.0f)
#define XP_NAN (0.0f / 0.0f)
#endif

namespace xp {

// The threads in a warp of the schedules (warp.cuh). The planners have the same number from `Target::warp_size`.
// CUDA's own functions have warps of 32 on every device.
constexpr int warp_size = XP_WARP_SIZE;

template <bool Condition, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };

template <bool Condition, class Yes, class No> struct conditional { typedef No type; };
template <class Yes, class No> struct conditional<true, Yes, No> { typedef Yes type; };

template <class First, class Second> struct is_same { static constexpr bool value = false; };
template <class First> struct is_same<First, First> { static constexpr bool value = true; };

template <class T> struct is_class { static constexpr bool value = __is_class(T); };

// An element that is a Rust struct.
template <int Size, int Alignment> struct alignas(Alignment) Struct { unsigned char bytes[Size]; };

// Lets the next kernel in the stream begin to load, once all earlier ones are done. Every schedule
// calls this before it touches memory, as its launch may overlap the end of the previous kernel.
XP_FN void await_stream() {
#if XP_PTX >= 900
    asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

#ifndef XP_HOST
// Ends the thread after a failed check, since a trap would ruin the context. On AMD's GPUs its whole wavefront ends with it.
// Barriers do not wait for threads that have ended.
XP_FN void end_thread() {
#ifdef XP_PTX
    asm volatile("exit;");
#else
    asm volatile("s_endpgm" ::: "memory");
#endif
}
#endif

}  // namespace xp
