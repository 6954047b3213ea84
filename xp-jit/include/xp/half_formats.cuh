// Conversions between float and the bits of the two 16-bit formats, rounding to nearest even.
#pragma once
#include <xp/base.cuh>

namespace xp {

struct Binary16 {
    typedef unsigned short Bits;
    static constexpr int fraction_bits = 10;
    static constexpr Bits infinity = 0x7c00, largest = infinity - 1;

#ifdef XP_HOST
    // Unlike `?:`, this never becomes a branch, which would keep a loop from being vectorised.
    __attribute__((always_inline)) static unsigned pick(bool first, unsigned a, unsigned b) {
        return b ^ ((a ^ b) & -(unsigned)first);
    }

    __attribute__((always_inline)) static float widen(unsigned short bits) {
        const unsigned magnitude = bits & 0x7fffu;
        const unsigned rebias = pick(magnitude >= infinity, 224u << 23, 112u << 23);
        const unsigned normal = (magnitude << 13) + rebias;
        const unsigned subnormal = __float_as_uint((float)(int)magnitude * 0x1p-24f);
        return __uint_as_float(pick(magnitude < 0x400, subnormal, normal) | (bits & 0x8000u) << 16);
    }

    __attribute__((always_inline)) static unsigned short narrow(float value) {
        const unsigned bits = __float_as_uint(value), magnitude = bits & 0x7fffffffu;
        // Next to 0.5 floats are 2^-24 apart, as subnormal halves are: the addition rounds.
        const unsigned subnormal = __float_as_uint(__uint_as_float(magnitude) + 0.5f) - 0x3f000000u;
        const unsigned normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
        const unsigned finite = pick(magnitude < 113u << 23, subnormal, normal);
        const unsigned rounded = pick(magnitude >= 143u << 23, infinity, finite);
        return pick(magnitude > 0x7f800000u, 0x7fffu, rounded | (bits >> 16 & 0x8000u));
    }
#elif defined(XP_HIP)
    static XP_FN float widen(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }

    static XP_FN unsigned short narrow(float value) {
        // The compiler would merge the operation before this one with it, which rounds once and loses the sign of a zero.
        asm("" : "+v"(value));
        return __builtin_bit_cast(unsigned short, (_Float16)value);
    }
#else
    static __device__ __forceinline__ float widen(unsigned short bits) {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }

    static __device__ __forceinline__ unsigned short narrow(float value) {
        unsigned short bits;
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
        return bits;
    }
#endif
};

struct Brain16 {
    typedef unsigned short Bits;
    static constexpr int fraction_bits = 7;
    static constexpr Bits infinity = 0x7f80, largest = infinity - 1;

    static __device__ __forceinline__ float widen(unsigned short bits) {
#ifndef XP_PTX
        return __uint_as_float((unsigned)bits << 16);
#else
        // Unlike a shift, this is one instruction for the upper half of a word too.
        float value;
        asm("mov.b32 %0, {0, %1};" : "=f"(value) : "h"(bits));
        return value;
#endif
    }

    static __device__ __forceinline__ unsigned short narrow(float value) {
#if XP_PTX >= 800
        unsigned short bits;
        asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
        return bits;
#else
        const unsigned bits = __float_as_uint(value);
        return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
    }
};

// A float that rounds to 16 bits just as `value` itself would. Rounding to nearest twice could
// cross a tie; marking an inexact result in its last bit cannot.
template <class Double> __device__ __forceinline__ float round_to_odd(Double value) {
    const float nearest = (float)value;
    if (nearest == value || value != value) return nearest;
    return __uint_as_float((__float_as_uint(nearest) - (fabs((double)nearest) > fabs(value))) | 1);
}

}  // namespace xp
