// CUDA's math functions. Those that are an instruction or two are the compiler's own, and the others are in ROCm's device
// library, whose names begin with `__ocml_`.
#pragma once

// Declares `name` for doubles, and `namef` and `name` for floats. `define` makes one of them from `source`.
#define XP_FORMS(define, name, source) \
    define(name, source, double, f64, ) define(name##f, source, float, f32, f) define(name, source, float, f32, f)

#define XP_OWN_1(name, source, T, type, f) __forceinline__ T name(T x) { return __builtin_##source##f(x); }
#define XP_OWN_2(name, source, T, type, f) __forceinline__ T name(T x, T y) { return __builtin_##source##f(x, y); }
#define XP_OWN_3(name, source, T, type, f) __forceinline__ T name(T x, T y, T z) { return __builtin_##source##f(x, y, z); }
#define XP_OCML(Result, name, symbol, parameters, ...)           \
    extern "C" __attribute__((const)) Result symbol parameters; \
    __forceinline__ Result name parameters { return symbol(__VA_ARGS__); }
#define XP_OCML_1(name, source, T, type, f) XP_OCML(T, name, __ocml_##source##_##type, (T x), x)
#define XP_OCML_2(name, source, T, type, f) XP_OCML(T, name, __ocml_##source##_##type, (T x, T y), x, y)
#define XP_OCML_INT(name, source, T, type, f) XP_OCML(int, name, __ocml_##source##_##type, (T x), x)
#define XP_SCALE(name, source, T, type, f) __forceinline__ T name(T x, int n) { return __builtin_ldexp##f(x, n); }
#define XP_LONG(name, source, T, type, f) __forceinline__ long name(T x) { return source(x); }
#define XP_LONG_LONG(name, source, T, type, f) __forceinline__ long long name(T x) { return source(x); }
#define XP_SAME(define, name) XP_FORMS(define, name, name)
#define XP_UNARY(name) XP_SAME(XP_OCML_1, name)

XP_SAME(XP_OWN_1, sqrt) XP_SAME(XP_OWN_1, fabs) XP_SAME(XP_OWN_1, floor) XP_SAME(XP_OWN_1, ceil) XP_SAME(XP_OWN_1, trunc)
XP_SAME(XP_OWN_1, round) XP_SAME(XP_OWN_1, rint) XP_FORMS(XP_OWN_1, nearbyint, rint)
XP_SAME(XP_OWN_2, copysign) XP_SAME(XP_OWN_3, fma) XP_SAME(XP_SCALE, ldexp) XP_SAME(XP_SCALE, scalbn)
XP_FORMS(XP_LONG, lrint, rint) XP_FORMS(XP_LONG_LONG, llrint, rint)
XP_FORMS(XP_LONG, lround, round) XP_FORMS(XP_LONG_LONG, llround, round)
XP_OWN_2(fmin, fmin, double, f64, ) XP_OWN_2(fmin, fmin, float, f32, f)
XP_OWN_2(fmax, fmax, double, f64, ) XP_OWN_2(fmax, fmax, float, f32, f)

XP_UNARY(exp) XP_UNARY(exp2) XP_UNARY(exp10) XP_UNARY(expm1) XP_UNARY(log) XP_UNARY(log2) XP_UNARY(log10) XP_UNARY(log1p)
XP_UNARY(sin) XP_UNARY(cos) XP_UNARY(tan) XP_UNARY(asin) XP_UNARY(acos) XP_UNARY(atan) XP_UNARY(sinpi) XP_UNARY(cospi)
XP_UNARY(sinh) XP_UNARY(cosh) XP_UNARY(tanh) XP_UNARY(asinh) XP_UNARY(acosh) XP_UNARY(atanh)
XP_UNARY(erf) XP_UNARY(erfc) XP_UNARY(erfcx) XP_UNARY(erfinv) XP_UNARY(erfcinv) XP_UNARY(tgamma) XP_UNARY(lgamma)
XP_UNARY(cbrt) XP_UNARY(rcbrt) XP_UNARY(rsqrt) XP_UNARY(logb) XP_UNARY(j0) XP_UNARY(j1) XP_UNARY(y0) XP_UNARY(y1)
XP_FORMS(XP_OCML_1, normcdf, ncdf) XP_FORMS(XP_OCML_1, normcdfinv, ncdfinv)
XP_FORMS(XP_OCML_1, cyl_bessel_i0, i0) XP_FORMS(XP_OCML_1, cyl_bessel_i1, i1)
XP_SAME(XP_OCML_2, pow) XP_SAME(XP_OCML_2, atan2) XP_SAME(XP_OCML_2, hypot) XP_SAME(XP_OCML_2, fmod)
XP_SAME(XP_OCML_2, remainder) XP_SAME(XP_OCML_2, fdim) XP_SAME(XP_OCML_2, nextafter) XP_SAME(XP_OCML_INT, ilogb)

namespace xp { namespace hip {

// A Bessel function of any order, from those of the orders 0 and 1. This is stable for Y, and for J below the order `x`.
inline double bessel_upwards(unsigned order, double x, double lower, double upper) {
    for (unsigned k = 1; k < order && __builtin_isfinite(upper); ++k) {
        const double next = 2.0 * k / x * upper - lower;
        lower = upper, upper = next;
    }
    return order == 0 ? lower : upper;
}

// Beyond the order `x`, the ratios of neighbouring orders are a continued fraction, which is summed from far above.
inline double bessel_j(unsigned order, double x) {
    const unsigned known = x < order ? (unsigned)x : order;
    double value = bessel_upwards(known, x, j0(x), j1(x)), ratio = 0;
    for (unsigned k = known < order ? order + 20 + (unsigned)sqrt(40.0 * order) : 0; k > known; --k) {
        ratio = x / (2.0 * k - x * ratio);
        if (k <= order) value *= ratio;
    }
    return value;
}

} }

// The library takes pointers only to a thread's own memory.
#define XP_OWN_INT __attribute__((address_space(5))) int*
#define XP_REST(f, T, type, own)                                                                          \
    extern "C" T __ocml_remquo_##type(T, T, XP_OWN_INT);                                                  \
    __forceinline__ T remquo##f(T x, T y, int* quotient) {                                                \
        int found;                                                                                        \
        const T rest = __ocml_remquo_##type(x, y, (XP_OWN_INT)&found);                                    \
        return *quotient = found, rest;                                                                   \
    }                                                                                                     \
    __forceinline__ T frexp##f(T x, int* exponent) {                                                      \
        return *exponent = __builtin_amdgcn_frexp_exp##own(x), __builtin_amdgcn_frexp_mant##own(x);       \
    }                                                                                                     \
    __forceinline__ T modf##f(T x, T* whole) {                                                            \
        return *whole = trunc(x), copysign(__builtin_isinf(x) ? T(0) : x - trunc(x), x);                  \
    }                                                                                                     \
    __forceinline__ T scalbln##f(T x, long n) { return ldexp(x, n > 9999 ? 9999 : n < -9999 ? -9999 : (int)n); } \
    inline T jn##f(int order, T x) {                                                                      \
        return order < 0 ? __builtin_nan("") : (x < 0 && order % 2 ? -1 : 1) * xp::hip::bessel_j(order, fabs(x)); \
    }                                                                                                     \
    inline T yn##f(int order, T x) {                                                                      \
        return order < 0 ? __builtin_nan("") : xp::hip::bessel_upwards(order, x, y0((double)x), y1((double)x)); \
    }
XP_REST(, double, f64, ) XP_REST(f, float, f32, f) XP_REST(, float, f32, f)

__forceinline__ double nan(const char*) { return __builtin_nan(""); }
__forceinline__ float nanf(const char*) { return __builtin_nanf(""); }

#undef XP_FORMS
#undef XP_OWN_1
#undef XP_OWN_2
#undef XP_OWN_3
#undef XP_OCML
#undef XP_OCML_1
#undef XP_OCML_2
#undef XP_OCML_INT
#undef XP_SCALE
#undef XP_LONG
#undef XP_LONG_LONG
#undef XP_SAME
#undef XP_UNARY
#undef XP_OWN_INT
#undef XP_REST
