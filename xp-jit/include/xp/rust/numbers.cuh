// The methods of floats, those that they share with integers, and conversions. A 16-bit float's are
// computed in f32 and rounded.
#pragma once
#include <xp/rust/integers.cuh>

namespace rs { namespace num {

#define XP_METHOD template <class T> XP_FN

XP_METHOD auto widened(T a) {
    static_assert(!Kind<T>::integer, "device code cannot call a trait's method on an integer");
    if constexpr (is_half<T>) return a.wide();
    else return a;
}

// `formula` is of x, y and z, which are of the type W.
#define XP_UNARY(name, ...)                  \
    XP_METHOD T name(Site site, T a) {       \
        const auto x = widened(a);           \
        typedef decltype(widened(a)) W;      \
        return rs::cast<T>(W(__VA_ARGS__));  \
    }
#define XP_BINARY(name, ...)                         \
    XP_METHOD T name(Site site, T a, T b) {          \
        const auto x = widened(a), y = widened(b);   \
        typedef decltype(widened(a)) W;              \
        return rs::cast<T>(W(__VA_ARGS__));          \
    }
#define XP_SAME(name) XP_UNARY(name, ::name(x))

XP_SAME(sqrt) XP_SAME(cbrt) XP_SAME(exp) XP_SAME(exp2) XP_SAME(log2) XP_SAME(log10)
XP_SAME(sin) XP_SAME(cos) XP_SAME(tan) XP_SAME(asin) XP_SAME(acos) XP_SAME(atan)
XP_SAME(sinh) XP_SAME(cosh) XP_SAME(tanh) XP_SAME(asinh) XP_SAME(acosh) XP_SAME(atanh)
XP_SAME(floor) XP_SAME(ceil) XP_SAME(round) XP_SAME(trunc) XP_SAME(erf) XP_SAME(erfc)
XP_UNARY(round_ties_even, ::rint(x))
XP_UNARY(fract, x - ::trunc(x))
XP_UNARY(ln, ::log(x))
XP_UNARY(ln_1p, ::log1p(x))
XP_UNARY(exp_m1, ::expm1(x))
XP_UNARY(recip, 1 / x)
XP_UNARY(to_degrees, x * W(180 / M_PI))
XP_UNARY(to_radians, x * (W(M_PI) / 180))
XP_BINARY(powf, ::pow(x, y))
XP_BINARY(log, ::log(x) / ::log(y))
XP_BINARY(atan2, ::atan2(x, y))
XP_BINARY(hypot, ::hypot(x, y))
XP_BINARY(copysign, ::copysign(x, y))
#undef XP_SAME
#undef XP_UNARY
#undef XP_BINARY

XP_METHOD T mul_add(Site, T a, T b, T c) { return rs::cast<T>(::fma(widened(a), widened(b), widened(c))); }
XP_METHOD Tuple<T, T> sin_cos(Site site, T a) { return {sin(site, a), cos(site, a)}; }

// By squaring, as Rust's run-time library does it.
XP_METHOD T powi(Site, T a, i32 exponent) {
    auto base = widened(a), product = decltype(base)(1);
    for (u32 left = exponent < 0 ? 0 - u32(exponent) : exponent; left; left /= 2, base *= base) {
        if (left & 1) product *= base;
    }
    return rs::cast<T>(exponent < 0 ? 1 / product : product);
}

XP_METHOD auto to_bits(Site, T a) {
    if constexpr (is_half<T>) return a.bits;
    else return same_bits<typename Kind<T>::Bits>(a);
}

// Doubling the bits drops the sign.
XP_METHOD auto doubled_bits(Site site, T a) { return on::shl(to_bits(site, a), 1); }
XP_METHOD Bool is_sign_negative(Site site, T a) { return to_bits(site, a) >> (8 * sizeof a - 1) != 0; }
XP_METHOD Bool is_sign_positive(Site site, T a) { return !is_sign_negative(site, a); }
XP_METHOD Bool is_nan(Site, T a) { return widened(a) != widened(a); }
XP_METHOD Bool is_infinite(Site, T a) { return ::isinf(widened(a)) != 0; }
XP_METHOD Bool is_finite(Site, T a) { return ::isfinite(widened(a)) != 0; }
XP_METHOD Bool is_normal(Site site, T a) {
    constexpr int fraction = sizeof a == 8 ? 52 : sizeof a == 4 ? 23 : xp::is_same<T, f16>::value ? 10 : 7;
    return is_finite(site, a) && doubled_bits(site, a) >> (fraction + 1) != 0;
}
XP_METHOD Bool is_subnormal(Site site, T a) {
    return is_finite(site, a) && !is_normal(site, a) && doubled_bits(site, a) != 0;
}

XP_METHOD T abs(Site site, T a) {
    if constexpr (Kind<T>::integer) return wrapping_abs(site, a);
    else return rs::cast<T>(::fabs(widened(a)));
}

XP_METHOD T signum(Site site, T a) {
    if constexpr (Kind<T>::integer) return (a > 0) - is_negative(site, a);
    else return is_nan(site, a) ? a : copysign(site, rs::cast<T>(1.0f), a);
}

XP_METHOD T min(Site, T a, T b) {
    if constexpr (Kind<T>::real) return ::fmin(a, b);
    else return lt(b, a) || ne(a, a) ? b : a;
}

XP_METHOD T max(Site, T a, T b) {
    if constexpr (Kind<T>::real) return ::fmax(a, b);
    else return gt(b, a) || ne(a, a) ? b : a;
}

XP_METHOD T clamp(Site site, T a, T low, T high) {
    require(site, le(low, high), bad_bounds);
    return lt(a, low) ? low : gt(a, high) ? high : a;
}

XP_METHOD T div_euclid(Site site, T a, T b) {
    if constexpr (is_half<T>) {
        return T::of(div_euclid(site, a.wide(), b.wide()));
    } else {
        T quotient = on::div(site, a, b);
        if constexpr (Kind<T>::real) quotient = ::trunc(quotient);
        return !lt(on::rem(site, a, b), T(0)) ? quotient : b > 0 ? T(quotient - 1) : T(quotient + 1);
    }
}

XP_METHOD T rem_euclid(Site site, T a, T b) {
    const T rest = on::rem(site, a, b);
    return lt(rest, T{}) ? on::add(rest, abs(site, b)) : rest;
}

XP_METHOD T clone(Site, T a) { return a; }
template <class Format> XP_FN f32 to_f32(Site, Half<Format> a) { return a.wide(); }
template <class Format> XP_FN f64 to_f64(Site, Half<Format> a) { return a.wide(); }

// These are told the type of their result.
#define XP_CAST(name) template <class To, class T> XP_FN To name(Site, T a) { return rs::cast<To>(a); }
XP_CAST(cast) XP_CAST(into) XP_CAST(from) XP_CAST(of) XP_CAST(from_f32)
#undef XP_CAST
template <class To, class T> XP_FN To from_bits(Site, T bits) { return same_bits<To>(bits); }
template <class To> XP_FN To from_f64(Site, f64 a) { return To::of(f32(a)); }

#undef XP_METHOD

} }
