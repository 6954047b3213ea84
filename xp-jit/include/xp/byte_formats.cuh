// Conversions between float and the bits of the two 8-bit formats, as src/float8.rs makes them on the host.
#pragma once
#include <xp/base.cuh>
#include <xp/half_formats.cuh>

namespace xp {

// Rounds to nearest even. What overflows gets the bits after those of the largest number.
template <int FractionBits, int LeastExponent, unsigned Largest> XP_FN unsigned char narrowed_to_byte(float value) {
    const unsigned bits = __float_as_uint(value), magnitude = bits & 0x7fffffffu;
    constexpr unsigned dropped = 23 - FractionBits, least_normal = (127u + LeastExponent) << 23;
    // Next to this number floats are as far apart as the format's subnormals are, so the addition rounds.
    constexpr unsigned anchor = least_normal + (dropped << 23);
    const unsigned subnormal = __float_as_uint(__uint_as_float(magnitude) + __uint_as_float(anchor)) - anchor;
    const unsigned rebiased = magnitude - least_normal + (1u << 23);
    const unsigned normal = (rebiased + (1u << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped;
    const unsigned rounded = magnitude < least_normal ? subnormal : normal <= Largest ? normal : Largest + 1;
    return magnitude > 0x7f800000u ? 0x7f : rounded | (bits >> 24 & 0x80);
}

struct E4M3 {
    typedef unsigned char Bits;
    static constexpr int fraction_bits = 3;
    // No magnitude has the bits of this infinity.
    static constexpr Bits infinity = 0x80, largest = 0x7e;

    static XP_FN float widen(Bits bits) {
#if XP_PTX >= 890
        unsigned halves;
        asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"((unsigned short)bits));
        return Binary16::widen(halves);
#else
        // With its fields in those of a half, the number is too small by the difference of the biases.
        const unsigned magnitude = bits & 0x7f;
        return Binary16::widen((bits & 0x80) << 8 | (magnitude > largest ? 0x7fff : magnitude << 7)) * 256;
#endif
    }

    static XP_FN Bits narrow(float value) {
#if XP_PTX >= 890
        unsigned short both;
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(both) : "f"(value));
        // The instruction saturates, and one more step gives NaN.
        return both + (fabsf(value) > 464);
#else
        return narrowed_to_byte<fraction_bits, -6, largest>(value);
#endif
    }
};

struct E5M2 {
    typedef unsigned char Bits;
    static constexpr int fraction_bits = 2;
    static constexpr Bits infinity = 0x7c, largest = infinity - 1;

    static XP_FN float widen(Bits bits) { return Binary16::widen(bits << 8); }

    static XP_FN Bits narrow(float value) {
#if XP_PTX >= 890
        unsigned short both;
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(both) : "f"(value));
        // The instruction saturates, and one more step gives the infinity.
        return both + (fabsf(value) >= 61440);
#else
        return narrowed_to_byte<fraction_bits, -14, largest>(value);
#endif
    }
};

}  // namespace xp
