// Conversions and arithmetic with a stated rounding mode.
#pragma once
#include <portable/conversions.h>

namespace xp { namespace host {

// What the C library calls each mode.
#ifdef __x86_64__
constexpr int mode_bits[] = {0, 0x400, 0x800, 0xc00};
#else
constexpr int mode_bits[] = {0, 0x800000, 0x400000, 0xc00000};
#endif
int set_rounding(int mode) __asm__("fesetround");

// The volatile copies pin the operation between the two switches, and keep it from being fused.
template <class Result, Mode M, class Operation, class... T>
__forceinline__ Result rounded(Operation operation, T... operand) {
    if (M != rn) set_rounding(mode_bits[M]);
    const auto pinned = [](auto value) {
        volatile auto copy = value;
        return +copy;
    };
    const Result result = pinned((Result)operation(pinned(operand)...));
    if (M != rn) set_rounding(mode_bits[rn]);
    return result;
}

} }

#define XP_OPERATION(name, T, mode, parameters, result, ...)                                       \
    inline T __##name##_##mode parameters {                                                        \
        return xp::host::rounded<T, xp::host::mode>([] parameters { return result; }, __VA_ARGS__); \
    }
#define XP_CONVERSIONS(real, name, Int, mode) XP_OPERATION(name##2##real, real, mode, (Int x), x, x)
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

#undef XP_OPERATION
#undef XP_CONVERSIONS
#undef XP_REAL
#undef XP_MODE
