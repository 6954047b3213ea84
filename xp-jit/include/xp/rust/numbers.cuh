// The methods of floats that are no single function of CUDA's, and those that floats share with integers.
// A narrow float's are computed in f32 and rounded.
#pragma once
#include <xp/digamma.cuh>
#include <xp/rust/integers.cuh>

namespace rs { namespace num {

#define XP_METHOD template <class T> XP_FN

XP_METHOD auto widened(T a) {
    if constexpr (is_half<T>) return a.wide();
    else return a;
}
template <class T> using Wide = decltype(widened(T()));

XP_METHOD T fract(Site, T a) { return rs::cast<T>(widened(a) - ::trunc(widened(a))); }
XP_METHOD T recip(Site, T a) { return rs::cast<T>(1 / widened(a)); }
XP_METHOD T sigmoid(Site, T a) { return rs::cast<T>(1 / (1 + ::exp(-widened(a)))); }
XP_METHOD T to_degrees(Site, T a) { return rs::cast<T>(widened(a) * Wide<T>(180 / XP_PI)); }
XP_METHOD T to_radians(Site, T a) { return rs::cast<T>(widened(a) * (Wide<T>(XP_PI) / 180)); }
XP_METHOD T log(Site, T a, T base) { return rs::cast<T>(::log(widened(a)) / ::log(widened(base))); }

// By squaring, as Rust's run-time library does it. But a subnormal result of a negative exponent, whose
// reciprocal overflows, is made from the powers of the base's reciprocal.
XP_METHOD T powi(Site, T a, i32 exponent) {
    const auto power = [=](auto base) XP_INLINE {
        auto product = decltype(base)(1);
        for (u32 left = exponent < 0 ? 0 - u32(exponent) : exponent; left; left /= 2, base *= base) {
            if (left & 1) product *= base;
        }
        return product;
    };
    const auto product = power(widened(a));
    return rs::cast<T>(exponent >= 0 ? product : ::isinf(product) ? power(1 / widened(a)) : 1 / product);
}

XP_METHOD T digamma(Site, T a) { return rs::cast<T>(xp::digamma(widened(a))); }

XP_METHOD auto to_bits(Site, T a) {
    if constexpr (is_half<T>) return a.bits;
    else return same_bits<typename Kind<T>::Bits>(a);
}

template <class T> constexpr int fraction_bits = sizeof(T) == 8 ? 52 : 23;
template <class Format> constexpr int fraction_bits<Half<Format>> = Format::fraction_bits;

// Doubling the bits drops the sign.
XP_METHOD auto doubled_bits(Site site, T a) { return rs::shl(to_bits(site, a), 1); }
XP_METHOD Bool is_sign_negative(Site site, T a) { return to_bits(site, a) >> (8 * sizeof a - 1) != 0; }
XP_METHOD Bool is_sign_positive(Site site, T a) { return !is_sign_negative(site, a); }
XP_METHOD Bool is_nan(Site, T a) { return widened(a) != widened(a); }
XP_METHOD Bool is_infinite(Site, T a) { return ::isinf(widened(a)) != 0; }
XP_METHOD Bool is_finite(Site, T a) { return ::isfinite(widened(a)) != 0; }
XP_METHOD Bool is_normal(Site site, T a) {
    return is_finite(site, a) && doubled_bits(site, a) >> (fraction_bits<T> + 1) != 0;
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
    else return is_nan(site, a) ? a : rs::cast<T>(::copysign(Wide<T>(1), widened(a)));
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
        T quotient = rs::div(site, a, b);
        if constexpr (Kind<T>::real) quotient = ::trunc(quotient);
        return !lt(rs::rem(site, a, b), T(0)) ? quotient : b > 0 ? T(quotient - 1) : T(quotient + 1);
    }
}

XP_METHOD T rem_euclid(Site site, T a, T b) {
    const T rest = rs::rem(site, a, b);
    return lt(rest, T{}) ? rs::add(rest, abs(site, b)) : rest;
}

#undef XP_METHOD

} }
