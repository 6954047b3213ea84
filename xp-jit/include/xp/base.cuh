// What xp's other headers are written with. Every name here begins with `XP_` or is in `xp::`, so
// a header can include this one and take no name from the user.
#pragma once

#if !defined(XP_HOST) && __CUDA_ARCH__ >= 700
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
#ifdef XP_HOST
#define XP_INFINITY __builtin_huge_valf()
#define XP_NAN __builtin_nanf("")
#else
#define XP_INFINITY (1.0f / 0.0f)
#define XP_NAN (0.0f / 0.0f)
#endif

namespace xp {

// The threads in a warp. The planners have the same number from `Target::warp_size`.
constexpr int warp_size = 32;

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
#if !defined(XP_HOST) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace xp
