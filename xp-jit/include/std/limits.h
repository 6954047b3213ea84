// <limits>, for the built-in types.
#pragma once
#include <std/core/traits.h>

namespace std {

template <class T>
struct numeric_limits {
    static constexpr bool is_specialized = is_integral<T>::value || __xp_among<T, float, double, long double>;
    static constexpr bool is_integer = is_integral<T>::value, is_exact = is_integer;
    static constexpr bool is_signed = std::is_signed<T>::value;
    static constexpr bool is_iec559 = is_specialized && !is_integer;
    static constexpr bool has_infinity = is_iec559, has_quiet_NaN = is_iec559;
    static constexpr int radix = 2;
    static constexpr int digits = is_iec559             ? (sizeof(T) == 4 ? 24 : 53)
                                  : __xp_among<T, bool> ? 1
                                                        : 8 * sizeof(T) - is_signed;
    static constexpr int digits10 = (digits - is_iec559) * 30103 / 100000;
    static constexpr int max_digits10 = is_iec559 ? 2 + digits * 30103 / 100000 : 0;
    static constexpr int max_exponent = !is_iec559 ? 0 : sizeof(T) == 4 ? 128 : 1024;
    static constexpr int min_exponent = !is_iec559 ? 0 : 3 - max_exponent;

    static constexpr T max() {
        if constexpr (is_integer) return T(~0ULL >> (64 - digits));
        else return real(0x1.fffffep127f, 0x1.fffffffffffffp1023);
    }
    static constexpr T min() { return is_integer ? lowest() : real(0x1p-126f, 0x1p-1022); }
    static constexpr T lowest() { return is_signed ? T(-max() - is_integer) : T(0); }
    static constexpr T epsilon() { return real(0x1p-23f, 0x1p-52); }
    static constexpr T denorm_min() { return real(0x1p-149f, 0x1p-1074); }
    static constexpr T infinity() { return real(XP_INFINITY, XP_INFINITY); }
    static constexpr T quiet_NaN() { return real(XP_NAN, XP_NAN); }

private:
    static constexpr T real(float narrow, double wide) {
        static_assert(is_specialized, "numeric_limits knows only the built-in types");
        if constexpr (is_integer) return T(0);
        else if constexpr (sizeof(T) == 4) return narrow;
        else return wide;
    }
};

}  // namespace std
