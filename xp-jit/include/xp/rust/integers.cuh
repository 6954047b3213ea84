// The methods that only integers have. Each takes the place of its call first.
#pragma once
#include <xp/rust/operators.cuh>
#include <xp/rust/tuples.cuh>

namespace rs { namespace num {

#define XP_METHOD template <class T> XP_FN
template <class T> using Unsigned = typename Kind<T>::Unsigned;
template <class T> using Flagged = Tuple<T, Bool>;

XP_METHOD Bool is_negative(Site, T a) { return Kind<T>::is_signed && !(a >= 0); }
XP_METHOD Bool is_positive(Site, T a) { return a > 0; }
XP_METHOD Unsigned<T> cast_unsigned(Site, T a) { return a; }
XP_METHOD typename Kind<T>::Signed cast_signed(Site, T a) { return a; }

XP_METHOD T wrapping_add_signed(Site, T a, typename Kind<T>::Signed b) { return rs::add(a, T(b)); }
XP_METHOD T wrapping_abs(Site site, T a) { return is_negative(site, a) ? rs::neg(a) : a; }
XP_METHOD T wrapping_div(Site site, T a, T b) { return rs::quotient_overflows(a, b) ? a : rs::div(site, a, b); }
XP_METHOD T wrapping_rem(Site site, T a, T b) { return rs::quotient_overflows(a, b) ? T(0) : rs::rem(site, a, b); }
XP_METHOD Unsigned<T> unsigned_abs(Site site, T a) { return wrapping_abs(site, a); }
XP_METHOD Unsigned<T> abs_diff(Site, T a, T b) { return a < b ? rs::sub(b, a) : rs::sub(a, b); }

XP_METHOD T pow(Site, T base, u32 exponent) {
    T product = 1;
    for (; exponent; exponent /= 2, base = rs::mul(base, base)) {
        if (exponent & 1) product = rs::mul(product, base);
    }
    return product;
}

XP_METHOD Flagged<T> overflowing_add(Site site, T a, T b) {
    const T sum = rs::add(a, b);
    return {sum, (sum < a) != is_negative(site, b)};
}
XP_METHOD Flagged<T> overflowing_sub(Site site, T a, T b) {
    const T difference = rs::sub(a, b);
    return {difference, (difference > a) != is_negative(site, b)};
}
XP_METHOD Flagged<T> overflowing_mul(Site, T a, T b) {
    const T product = rs::mul(a, b);
    if constexpr (sizeof(T) < 8) return {product, u64(product) != u64(a) * u64(b)};
    else if constexpr (Kind<T>::is_signed) return {product, __mul64hi(a, b) != product >> 63};
    else return {product, __umul64hi(a, b) != 0};
}

XP_METHOD Option<T> unless(Flagged<T> result) { return {!result._1, result._0}; }
XP_METHOD Option<T> checked_add(Site site, T a, T b) { return unless(overflowing_add(site, a, b)); }
XP_METHOD Option<T> checked_sub(Site site, T a, T b) { return unless(overflowing_sub(site, a, b)); }
XP_METHOD Option<T> checked_mul(Site site, T a, T b) { return unless(overflowing_mul(site, a, b)); }
XP_METHOD Option<T> checked_neg(Site site, T a) { return checked_sub(site, T(0), a); }
XP_METHOD Option<T> checked_div(Site, T a, T b) {
    return b == 0 || rs::quotient_overflows(a, b) ? Option<T>{} : Option<T>{true, T(a / b)};
}
XP_METHOD Option<T> checked_rem(Site, T a, T b) {
    return b == 0 || rs::quotient_overflows(a, b) ? Option<T>{} : Option<T>{true, T(a % b)};
}

XP_METHOD T saturated(Flagged<T> result, bool downwards) {
    return !result._1 ? result._0 : downwards ? T(Kind<T>::least) : T(Kind<T>::most);
}
XP_METHOD T saturating_add(Site site, T a, T b) { return saturated(overflowing_add(site, a, b), is_negative(site, b)); }
XP_METHOD T saturating_sub(Site site, T a, T b) { return saturated(overflowing_sub(site, a, b), b > 0); }
XP_METHOD T saturating_mul(Site site, T a, T b) {
    return saturated(overflowing_mul(site, a, b), is_negative(site, T(a ^ b)));
}

XP_METHOD u32 count_ones(Site, T a) {
    if constexpr (sizeof(T) == 8) return __popcll(a);
    else return __popc(Unsigned<T>(a));
}
XP_METHOD u32 leading_zeros(Site, T a) {
    if constexpr (sizeof(T) == 8) return __clzll(a);
    else return __clz(Unsigned<T>(a)) - (32 - Kind<T>::bits);
}
XP_METHOD T reverse_bits(Site, T a) {
    if constexpr (sizeof(T) == 8) return __brevll(a);
    else return __brev(a) >> (32 - Kind<T>::bits);
}
XP_METHOD u32 trailing_zeros(Site site, T a) { return leading_zeros(site, reverse_bits(site, a)); }
XP_METHOD u32 count_zeros(Site site, T a) { return count_ones(site, T(~a)); }
XP_METHOD u32 leading_ones(Site site, T a) { return leading_zeros(site, T(~a)); }
XP_METHOD u32 trailing_ones(Site site, T a) { return trailing_zeros(site, T(~a)); }
XP_METHOD T rotate_left(Site, T a, u32 by) { return rs::shl(a, by) | T(rs::shr(Unsigned<T>(a), 0 - by)); }
XP_METHOD T rotate_right(Site site, T a, u32 by) { return rotate_left(site, a, 0 - by); }
XP_METHOD T swap_bytes(Site, T a) {
    typename Kind<T>::Work swapped = 0;
    for (u32 at = 0; at < Kind<T>::bits; at += 8) swapped = swapped << 8 | (a >> at & 0xff);
    return swapped;
}

XP_METHOD Bool is_power_of_two(Site site, T a) { return count_ones(site, a) == 1; }
XP_METHOD T next_power_of_two(Site site, T a) {
    return a <= 1 ? T(1) : rs::add(T(Kind<T>::most >> leading_zeros(site, T(a - 1))), T(1));
}
XP_METHOD Bool is_multiple_of(Site, T a, T b) { return b == 0 ? a == 0 : a % b == 0; }
XP_METHOD T div_ceil(Site site, T a, T b) {
    const T quotient = rs::div(site, a, b);
    return quotient + (a % b > 0);
}
XP_METHOD T next_multiple_of(Site site, T a, T b) { return rs::mul(div_ceil(site, a, b), b); }

XP_METHOD u32 ilog2(Site site, T a) {
    require(site, a > 0, bad_logarithm);
    return Kind<T>::bits - 1 - leading_zeros(site, a);
}
XP_METHOD u32 ilog10(Site site, T a) {
    require(site, a > 0, bad_logarithm);
    u32 digits = 0;
    for (; a >= 10; a /= 10) ++digits;
    return digits;
}
XP_METHOD T isqrt(Site site, T a) {
    require(site, !is_negative(site, a), negative_root);
    u64 root = ::sqrt(f64(a));
    // Only beyond 2^52 can the float be off, and then by one.
    if (root > 0xffffffff || root * root > u64(a)) --root;
    return root + (root < 0xffffffff && (root + 1) * (root + 1) <= u64(a));
}

#undef XP_METHOD

} }
