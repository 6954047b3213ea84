// Arithmetic and conversions to floats with a stated rounding mode. The compiler never fuses these with their neighbours.
#pragma once
#include <portable/conversions.h>

namespace xp { namespace hip {

// The instruction follows the wavefront's mode. One statement sets and restores that, so nothing else can come between.
#define XP_IN_MODE(instruction)                                                                            \
    asm("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), %4\n\ts_nop 3\n\t" instruction " %0, %1, %2, %3\n\t" \
        "s_nop 3\n\ts_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 0\n\ts_nop 3"                              \
        : "=v"(result) : "v"(x), "v"(y), "v"(z), "n"(M == ru ? 5 : M == rd ? 10 : 15))
template <Mode M, class T> __forceinline__ T fused(T x, T y, T z) {
    T result;
    if constexpr (M == rn) result = fma(x, y, z);
    else if constexpr (sizeof(T) == 4) XP_IN_MODE("v_fma_f32");
    else XP_IN_MODE("v_fma_f64");
    return result;
}
#undef XP_IN_MODE

template <Mode M, class T> __forceinline__ T sum(T x, T y) {
#pragma clang fp contract(off)
    return M == rn ? x + y : fused<M>(x, T(1), y);
}

// The zero that is added leaves the sign of a zero product as it is.
template <Mode M, class T> __forceinline__ T product(T x, T y) {
#pragma clang fp contract(off)
    return M == rn ? x * y : fused<M>(x, y, M == rd ? T(0) : -T(0));
}

// `nearest` or its neighbour. `excess` has the sign of `nearest` less the exact result, and is zero or NaN if those are equal.
template <Mode M, class T, class Excess> __forceinline__ T stepped(T nearest, Excess excess) {
    const bool goes_down = M == rd || (M == rz && nearest > 0), goes_up = M == ru || (M == rz && nearest < 0);
    if (goes_down && excess > 0) return nextafter(nearest, -(T)__builtin_inf());
    return goes_up && excess < 0 ? nextafter(nearest, (T)__builtin_inf()) : nearest;
}

// In this and the next, the remainder is that of numbers near 1, so that it cannot underflow.
template <Mode M, class T> __forceinline__ T quotient(T x, T y) {
    int above, below;
    const T nearest = x / y, dividend = frexp(x, &above), divisor = frexp(y, &below);
    return stepped<M>(nearest, fma(ldexp(nearest, below - above), divisor, -dividend) * divisor);
}

template <Mode M, class T> __forceinline__ T root(T x) {
    int exponent;
    const T nearest = sqrt(x), fraction = frexp(nearest, &exponent);
    return stepped<M>(nearest, fma(fraction, fraction, -ldexp(x, -2 * exponent)));
}

// Both halves of the integer are exact as doubles, and so is each difference.
template <Mode M, class T, class Int> __forceinline__ T of_integer(Int x) {
    const T nearest = x;
    const Int low = x & 0xffff;
    return stepped<M>(nearest, (double)nearest - (double)(x - low) - (double)low);
}

} }

#define XP_OPERATION(name, T, mode, function, parameters, ...) \
    __forceinline__ T __##name##_##mode parameters { return xp::hip::function<xp::portable::mode, T>(__VA_ARGS__); }
#define XP_REAL(T, p, mode)                                                \
    XP_OPERATION(int2##T, T, mode, of_integer, (int x), x)                 \
    XP_OPERATION(uint2##T, T, mode, of_integer, (unsigned x), x)           \
    XP_OPERATION(ll2##T, T, mode, of_integer, (long long x), x)            \
    XP_OPERATION(ull2##T, T, mode, of_integer, (unsigned long long x), x)  \
    XP_OPERATION(p##add, T, mode, sum, (T x, T y), x, y)                   \
    XP_OPERATION(p##sub, T, mode, sum, (T x, T y), x, -y)                  \
    XP_OPERATION(p##mul, T, mode, product, (T x, T y), x, y)               \
    XP_OPERATION(p##div, T, mode, quotient, (T x, T y), x, y)              \
    XP_OPERATION(p##rcp, T, mode, quotient, (T x), 1, x)                   \
    XP_OPERATION(p##sqrt, T, mode, root, (T x), x)
#define XP_MODE(mode)                                                                   \
    XP_REAL(float, f, mode) XP_REAL(double, d, mode)                                    \
    XP_OPERATION(double2float, float, mode, stepped, (double x), x, (float)x - x)       \
    XP_OPERATION(fmaf, float, mode, fused, (float x, float y, float z), x, y, z)        \
    XP_OPERATION(fma, double, mode, fused, (double x, double y, double z), x, y, z)

XP_MODE(rn) XP_MODE(rd) XP_MODE(ru) XP_MODE(rz)
inline float __frsqrt_rn(float x) { return 1 / sqrt((double)x); }

#undef XP_OPERATION
#undef XP_REAL
#undef XP_MODE
