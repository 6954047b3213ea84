// What every snippet can use without an include. Snippets often define INFINITY, uint8_t and the
// like for themselves, so such names come only with their standard headers.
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

#define M_PI 3.14159265358979323846
#define CUDART_INF __longlong_as_double(0x7ff0000000000000ULL)
#define CUDART_NAN __longlong_as_double(0xfff8000000000000ULL)
#define CUDART_INF_F __int_as_float(0x7f800000U)
#define CUDART_NAN_F __int_as_float(0x7fffffffU)
#define FLT_MIN 1.17549435082228750797e-38f
#define FLT_MAX 3.40282346638528859812e+38f
#define FLT_EPSILON 1.1920928955078125e-7f
#define FLT_MAX_EXP 128
#define FLT_MANT_DIG 24
#define DBL_MIN 2.22507385850720138309e-308
#define DBL_MAX 1.79769313486231570815e+308
#define DBL_EPSILON 2.22044604925031308085e-16
#define DBL_MAX_EXP 1024
#define DBL_MANT_DIG 53

#define CUPY_FOR(name, count)                                               \
    for (ptrdiff_t name = (ptrdiff_t)blockIdx.x * blockDim.x + threadIdx.x; \
         name < (count); name += (ptrdiff_t)blockDim.x * gridDim.x)

namespace xp {

template <bool Condition, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };

template <bool Condition, class Yes, class No> struct conditional { typedef No type; };
template <class Yes, class No> struct conditional<true, Yes, No> { typedef Yes type; };

template <class First, class Second> struct is_same { static constexpr bool value = false; };
template <class First> struct is_same<First, First> { static constexpr bool value = true; };

template <class T> struct is_class { static constexpr bool value = __is_class(T); };

// An element that is a Rust struct.
template <int Size, int Alignment> struct alignas(Alignment) Struct { unsigned char bytes[Size]; };

// The type in which two numbers of different built-in types are compared.
template <class First, class Second, class... None>
using Mixed = typename enable_if<
    !is_same<First, Second>::value && !is_class<First>::value && !is_class<Second>::value && sizeof...(None) == 0,
    decltype(First() * Second())>::type;

// Lets the next kernel in the stream begin to load, once all earlier ones are done. Every schedule
// calls this before it touches memory, as its launch may overlap the end of the previous kernel.
XP_FN void await_stream() {
#if !defined(XP_HOST) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

template <class T> XP_FN T floor_quotient(T a, T b) {
    if (b == 0) return 0;
    const T quotient = a / b;
    return quotient - (quotient * b != a && (a < 0) != (b < 0));
}

}  // namespace xp

namespace cupy { namespace type_traits {
using xp::conditional;
using xp::enable_if;
using xp::is_same;
} }

// CUDA finds min(i, 5) and max(x, 0) ambiguous. The empty pack ranks these below any overload that
// a snippet brings along.
template <class First, class Second, class... None>
XP_FN xp::Mixed<First, Second, None...> min(First a, Second b, None...) {
    return min(xp::Mixed<First, Second>(a), xp::Mixed<First, Second>(b));
}
template <class First, class Second, class... None>
XP_FN xp::Mixed<First, Second, None...> max(First a, Second b, None...) {
    return max(xp::Mixed<First, Second>(a), xp::Mixed<First, Second>(b));
}

XP_FN int _floor_divide(int a, int b) { return xp::floor_quotient(a, b); }
XP_FN long long _floor_divide(long long a, long long b) { return xp::floor_quotient(a, b); }
XP_FN unsigned _floor_divide(unsigned a, unsigned b) { return b ? a / b : 0; }
XP_FN unsigned long long _floor_divide(unsigned long long a, unsigned long long b) {
    return b ? a / b : 0;
}
XP_FN float _floor_divide(float a, float b) { return floorf(a / b); }
XP_FN double _floor_divide(double a, double b) { return floor(a / b); }
