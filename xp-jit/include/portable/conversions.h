// Conversions of floats to integers with a stated rounding mode.
#pragma once

namespace xp { namespace portable {

// To nearest, down, up, and towards zero.
enum Mode { rn, rd, ru, rz };

template <Mode M, class T> __forceinline__ T integral(T x) {
    return M == rn ? rint(x) : M == rd ? floor(x) : M == ru ? ceil(x) : trunc(x);
}

// Out of range, a GPU gives the nearest integer that there is.
template <class Int, class T> __forceinline__ Int saturated(T x) {
    constexpr bool is_signed = Int(-1) < 0;
    constexpr Int highest = ~0ULL >> (64 - 8 * sizeof(Int) + is_signed), lowest = ~highest;
    if (x != x) return sizeof(T) == 8 || sizeof(Int) == 8 ? Int(1ULL << (8 * sizeof(Int) - 1)) : 0;
    return x >= (T)highest ? highest : x <= (T)lowest ? lowest : (Int)x;
}

} }

#define XP_TO_INTEGER(name, From, To, mode)                                                \
    __forceinline__ To __##name##_##mode(From x) {                                         \
        return xp::portable::saturated<To>(xp::portable::integral<xp::portable::mode>(x)); \
    }
#define XP_REAL(T, mode)                                                                 \
    XP_TO_INTEGER(T##2##int, T, int, mode) XP_TO_INTEGER(T##2##uint, T, unsigned, mode) \
    XP_TO_INTEGER(T##2##ll, T, long long, mode) XP_TO_INTEGER(T##2##ull, T, unsigned long long, mode)
#define XP_MODE(mode) XP_REAL(float, mode) XP_REAL(double, mode)
XP_MODE(rn) XP_MODE(rd) XP_MODE(ru) XP_MODE(rz)
#undef XP_TO_INTEGER
#undef XP_REAL
#undef XP_MODE
