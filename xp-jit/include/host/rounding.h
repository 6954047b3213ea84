// Conversions and arithmetic with a stated rounding mode.
#pragma once

namespace xp { namespace host {

#ifdef __x86_64__
enum Mode { rn = 0, rd = 0x400, ru = 0x800, rz = 0xc00 };
#else
enum Mode { rn = 0, rd = 0x800000, ru = 0x400000, rz = 0xc00000 };
#endif
int set_rounding(int mode) __asm__("fesetround");

// The volatile copies pin the operation between the two switches, and keep it from being fused.
template <class Result, Mode M, class Operation, class... T>
__forceinline__ Result rounded(Operation operation, T... operand) {
    if (M != rn) set_rounding(M);
    const auto pinned = [](auto value) {
        volatile auto copy = value;
        return +copy;
    };
    const Result result = pinned((Result)operation(pinned(operand)...));
    if (M != rn) set_rounding(rn);
    return result;
}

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

#define XP_TO_INTEGER(name, From, To, mode)                                    \
    __forceinline__ To __##name##_##mode(From x) {                             \
        return xp::host::saturated<To>(xp::host::integral<xp::host::mode>(x)); \
    }
#define XP_OPERATION(name, T, mode, parameters, result, ...)                                       \
    inline T __##name##_##mode parameters {                                                        \
        return xp::host::rounded<T, xp::host::mode>([] parameters { return result; }, __VA_ARGS__); \
    }
#define XP_CONVERSIONS(real, name, Int, mode)     \
    XP_TO_INTEGER(real##2##name, real, Int, mode) \
    XP_OPERATION(name##2##real, real, mode, (Int x), x, x)
#define XP_REAL(T, p, mode)                                \
    XP_CONVERSIONS(T, int, int, mode)                      \
    XP_CONVERSIONS(T, uint, unsigned, mode)                \
    XP_CONVERSIONS(T, ll, long long, mode)                 \
    XP_CONVERSIONS(T, ull, unsigned long long, mode)       \
    XP_OPERATION(p##add, T, mode, (T x, T y), x + y, x, y) \
    XP_OPERATION(p##sub, T, mode, (T x, T y), x - y, x, y) \
    XP_OPERATION(p##mul, T, mode, (T x, T y), x * y, x, y) \
    XP_OPERATION(p##div, T, mode, (T x, T y), x / y, x, y) \
    XP_OPERATION(p##rcp, T, mode, (T x), 1 / x, x)         \
    XP_OPERATION(p##sqrt, T, mode, (T x), sqrt(x), x)
#define XP_MODE(mode)                                                                   \
    XP_REAL(float, f, mode)                                                             \
    XP_REAL(double, d, mode)                                                            \
    XP_OPERATION(double2float, float, mode, (double x), x, x)                           \
    XP_OPERATION(fmaf, float, mode, (float x, float y, float z), fma(x, y, z), x, y, z) \
    XP_OPERATION(fma, double, mode, (double x, double y, double z), fma(x, y, z), x, y, z)

XP_MODE(rn) XP_MODE(rd) XP_MODE(ru) XP_MODE(rz)
inline float __frsqrt_rn(float x) { return rsqrt((double)x); }

#undef XP_TO_INTEGER
#undef XP_OPERATION
#undef XP_CONVERSIONS
#undef XP_REAL
#undef XP_MODE
