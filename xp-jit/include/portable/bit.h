// Stands in for <cuda/std/bit>.
#pragma once
#include <portable/libcudacxx.h>

namespace cuda { namespace std {

enum class endian { little, big, native = little };

template <class To, class From> constexpr To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From), "bit_cast needs two types of one size");
#if __has_builtin(__builtin_bit_cast)
    return __builtin_bit_cast(To, from);
#else
    return xp::portable::same_bits<To>(from);
#endif
}

template <class T> constexpr T byteswap(T x) {
    return T(__builtin_bswap64((make_unsigned_t<T>)x) >> (64 - 8 * sizeof(T)));
}

#define XP_OF_UNSIGNED(Result) template <class T> constexpr enable_if_t<is_unsigned_v<T>, Result>
XP_OF_UNSIGNED(int) popcount(T x) { return __builtin_popcountll(x); }
XP_OF_UNSIGNED(int) bit_width(T x) { return x ? 64 - __builtin_clzll(x) : 0; }
XP_OF_UNSIGNED(int) countl_zero(T x) { return 8 * sizeof(T) - bit_width(x); }
XP_OF_UNSIGNED(int) countr_zero(T x) { return x ? __builtin_ctzll(x) : 8 * sizeof(T); }
XP_OF_UNSIGNED(int) countl_one(T x) { return countl_zero(T(~x)); }
XP_OF_UNSIGNED(int) countr_one(T x) { return countr_zero(T(~x)); }
XP_OF_UNSIGNED(bool) has_single_bit(T x) { return popcount(x) == 1; }
XP_OF_UNSIGNED(T) bit_floor(T x) { return x ? T(1) << (bit_width(x) - 1) : 0; }
XP_OF_UNSIGNED(T) bit_ceil(T x) { return x > 1 ? T(2) * bit_floor(T(x - 1)) : 1; }
XP_OF_UNSIGNED(T) rotl(T x, int by) {
    constexpr unsigned last = 8 * sizeof(T) - 1;
    return T(x << (by & last) | x >> (-(unsigned)by & last));
}
XP_OF_UNSIGNED(T) rotr(T x, int by) { return rotl(x, -(by % 64)); }
#undef XP_OF_UNSIGNED

} }
