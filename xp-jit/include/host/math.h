// The math functions that the C library has. Where glibc's libmvec has
// vector forms they are declared, so that loops vectorise without -ffast-math. XP_GLIBC is glibc's
// minor version.
#pragma once

#define XP_SCALAR __attribute__((const, nothrow))
#define XP_VECTOR __attribute__((const, nothrow, simd("notinbranch")))

#if defined(__x86_64__) && !defined(__clang__) && XP_GLIBC >= 22
#define XP_VECTOR_22 XP_VECTOR
#else
#define XP_VECTOR_22 XP_SCALAR
#endif
#if defined(__x86_64__) && !defined(__clang__) && XP_GLIBC >= 35
#define XP_VECTOR_35 XP_VECTOR
#else
#define XP_VECTOR_35 XP_SCALAR
#endif

#define XP_UNARY(name, kind)              \
    extern "C" kind double name(double);  \
    extern "C" kind float name##f(float); \
    __forceinline__ float name(float x) { return name##f(x); }
#define XP_BINARY(name, kind)                    \
    extern "C" kind double name(double, double); \
    extern "C" kind float name##f(float, float); \
    __forceinline__ float name(float x, float y) { return name##f(x, y); }
#define XP_INTEGRAL(name, Result)               \
    extern "C" XP_SCALAR Result name(double);   \
    extern "C" XP_SCALAR Result name##f(float); \
    __forceinline__ Result name(float x) { return name##f(x); }
#define XP_WITH(name, ForDouble, ForFloat)              \
    extern "C" double name(double, ForDouble) noexcept; \
    extern "C" float name##f(float, ForFloat) noexcept; \
    __forceinline__ float name(float x, ForFloat y) { return name##f(x, y); }

XP_UNARY(exp, XP_VECTOR_22) XP_UNARY(log, XP_VECTOR_22)
XP_UNARY(sin, XP_VECTOR_22) XP_UNARY(cos, XP_VECTOR_22)
XP_BINARY(pow, XP_VECTOR_22)

XP_UNARY(exp2, XP_VECTOR_35) XP_UNARY(exp10, XP_VECTOR_35) XP_UNARY(expm1, XP_VECTOR_35)
XP_UNARY(log2, XP_VECTOR_35) XP_UNARY(log10, XP_VECTOR_35) XP_UNARY(log1p, XP_VECTOR_35)
XP_UNARY(tan, XP_VECTOR_35) XP_UNARY(asin, XP_VECTOR_35) XP_UNARY(acos, XP_VECTOR_35)
XP_UNARY(atan, XP_VECTOR_35) XP_UNARY(sinh, XP_VECTOR_35) XP_UNARY(cosh, XP_VECTOR_35)
XP_UNARY(tanh, XP_VECTOR_35) XP_UNARY(asinh, XP_VECTOR_35) XP_UNARY(acosh, XP_VECTOR_35)
XP_UNARY(atanh, XP_VECTOR_35) XP_UNARY(erf, XP_VECTOR_35) XP_UNARY(erfc, XP_VECTOR_35)
XP_UNARY(cbrt, XP_VECTOR_35)
XP_BINARY(atan2, XP_VECTOR_35) XP_BINARY(hypot, XP_VECTOR_35)

XP_UNARY(sqrt, XP_SCALAR) XP_UNARY(fabs, XP_SCALAR) XP_UNARY(floor, XP_SCALAR)
XP_UNARY(ceil, XP_SCALAR) XP_UNARY(trunc, XP_SCALAR) XP_UNARY(round, XP_SCALAR)
XP_UNARY(rint, XP_SCALAR) XP_UNARY(nearbyint, XP_SCALAR) XP_UNARY(logb, XP_SCALAR)
XP_UNARY(tgamma, XP_SCALAR) XP_UNARY(lgamma, XP_SCALAR)
XP_UNARY(j0, XP_SCALAR) XP_UNARY(j1, XP_SCALAR) XP_UNARY(y0, XP_SCALAR) XP_UNARY(y1, XP_SCALAR)
XP_BINARY(fmod, XP_SCALAR) XP_BINARY(remainder, XP_SCALAR) XP_BINARY(fdim, XP_SCALAR)
XP_BINARY(copysign, XP_SCALAR) XP_BINARY(nextafter, XP_SCALAR)

XP_INTEGRAL(ilogb, int)
XP_INTEGRAL(lrint, long) XP_INTEGRAL(llrint, long long)
XP_INTEGRAL(lround, long) XP_INTEGRAL(llround, long long)

XP_WITH(ldexp, int, int) XP_WITH(scalbn, int, int) XP_WITH(scalbln, long, long)
XP_WITH(frexp, int*, int*) XP_WITH(modf, double*, float*)

#undef XP_UNARY
#undef XP_BINARY
#undef XP_INTEGRAL
#undef XP_WITH

extern "C" {
XP_SCALAR double fma(double, double, double);
XP_SCALAR float fmaf(float, float, float);
XP_SCALAR double jn(int, double);
XP_SCALAR float jnf(int, float);
XP_SCALAR double yn(int, double);
XP_SCALAR float ynf(int, float);
double remquo(double, double, int*) noexcept;
float remquof(float, float, int*) noexcept;
double nan(const char*) noexcept;
float nanf(const char*) noexcept;
}

__forceinline__ float fma(float x, float y, float z) { return fmaf(x, y, z); }
inline float jn(int order, float x) { return jnf(order, x); }
inline float yn(int order, float x) { return ynf(order, x); }
inline float remquo(float x, float y, int* quotient) { return remquof(x, y, quotient); }

// fmin and fmax are comparisons here, since the library's would keep a loop scalar.
#define XP_REAL(T)                                                          \
    __forceinline__ T fmin(T x, T y) { return (y < x) | (x != x) ? y : x; } \
    __forceinline__ T fmax(T x, T y) { return (y > x) | (x != x) ? y : x; }
XP_REAL(float)
XP_REAL(double)
#undef XP_REAL
