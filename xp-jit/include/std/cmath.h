// <cmath> and <math.h>.
#pragma once
#include <std/climits.h>
#include <std/type_traits.h>
#include <xp/prelude.cuh>

#ifndef INFINITY
#define INFINITY XP_INFINITY
#endif
#ifndef NAN
#define NAN XP_NAN
#endif
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

namespace xp {
template <class First, class Result> using IfInteger = std::enable_if_t<std::is_integral_v<First>, Result>;
// Numbers that are not both float, nor both double, are taken as double.
template <class First, class Second>
using IfMixed = std::enable_if_t<std::is_arithmetic_v<First> && std::is_arithmetic_v<Second> &&
                                     !(std::is_same_v<First, Second> && std::is_floating_point_v<First>),
                                 double>;
}

#define XP_SAME(name) namespace std { using ::name; }
#define XP_UNARY(name)                                                           \
    template <class First> XP_FN xp::IfInteger<First, decltype(::name(0.0))> name(First a) { \
        return ::name((double)a);                                                \
    }                                                                            \
    XP_SAME(name)
#define XP_REAL(name) XP_UNARY(name) XP_SAME(name##f)
#define XP_BINARY(name)                                                  \
    template <class First, class Second> XP_FN xp::IfMixed<First, Second> name(First a, Second b) { \
        return ::name((double)a, (double)b);                             \
    }                                                                    \
    XP_SAME(name) XP_SAME(name##f)

XP_REAL(sqrt) XP_REAL(cbrt) XP_REAL(fabs) XP_REAL(exp) XP_REAL(exp2) XP_REAL(expm1)
XP_REAL(log) XP_REAL(log2) XP_REAL(log10) XP_REAL(log1p) XP_REAL(logb) XP_REAL(ilogb)
XP_REAL(sin) XP_REAL(cos) XP_REAL(tan) XP_REAL(asin) XP_REAL(acos) XP_REAL(atan)
XP_REAL(sinh) XP_REAL(cosh) XP_REAL(tanh) XP_REAL(asinh) XP_REAL(acosh) XP_REAL(atanh)
XP_REAL(erf) XP_REAL(erfc) XP_REAL(tgamma) XP_REAL(lgamma)
XP_REAL(floor) XP_REAL(ceil) XP_REAL(trunc) XP_REAL(round) XP_REAL(rint) XP_REAL(nearbyint)
XP_REAL(lround) XP_REAL(llround) XP_REAL(lrint) XP_REAL(llrint)
XP_UNARY(isnan) XP_UNARY(isinf) XP_UNARY(isfinite) XP_UNARY(signbit)
XP_BINARY(pow) XP_BINARY(atan2) XP_BINARY(hypot) XP_BINARY(fmod) XP_BINARY(remainder)
XP_BINARY(fmin) XP_BINARY(fmax) XP_BINARY(fdim) XP_BINARY(copysign) XP_BINARY(nextafter)
XP_SAME(abs) XP_SAME(fma) XP_SAME(fmaf) XP_SAME(nan) XP_SAME(nanf)
XP_SAME(ldexp) XP_SAME(scalbn) XP_SAME(frexp) XP_SAME(modf) XP_SAME(remquo)

#undef XP_SAME
#undef XP_UNARY
#undef XP_REAL
#undef XP_BINARY
