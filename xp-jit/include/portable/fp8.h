// Stands in for the formats E4M3 and E5M2 of the toolkit's cuda_fp8.h.
#pragma once
#include <portable/bf16.h>

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

#define XP_HOW __nv_saturation_t saturation, __nv_fp8_interpretation_t format

// Rounds to nearest even. E4M3 has no infinity, so what overflows there is NaN unless it saturates.
inline __nv_fp8_storage_t __nv_cvt_double_to_fp8(double x, XP_HOW) {
    if (x != x) return 0x7f;
    const bool is_e4m3 = format == __NV_E4M3;
    const int fraction_bits = is_e4m3 ? 3 : 2, least_exponent = is_e4m3 ? -6 : -14;
    const int largest = is_e4m3 ? 0x7e : 0x7b;
    const double magnitude = fmin(fabs(x), 0x1p20);
    const int exponent = ilogb(fmax(magnitude, ldexp(1.0, least_exponent)));
    // The leading one of a normal number adds the 1 that its exponent's field lacks so far.
    const int bits = ((exponent - least_exponent) << fraction_bits) + (int)rint(ldexp(magnitude, fraction_bits - exponent));
    return signbit(x) << 7 | min(bits, largest + (saturation == __NV_NOSAT));
}

inline __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t x, __nv_fp8_interpretation_t format) {
    const unsigned short sign = (x & 0x80) << 8, magnitude = x & 0x7f;
    if (magnitude > (format == __NV_E4M3 ? 0x7e : 0x7c)) return {0x7fff};
    if (format == __NV_E5M2) return {(unsigned short)(x << 8)};
    // With its fields in those of a half, the number is too small by the difference of the biases.
    return __half(__ushort_as_half(sign | magnitude << 7) * 256.f);
}

inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t x, __nv_fp8_interpretation_t format) {
    return {__nv_cvt_fp8_to_halfraw(x, format).x, __nv_cvt_fp8_to_halfraw(x >> 8, format).x};
}

inline __nv_fp8x2_storage_t __nv_cvt_double2_to_fp8x2(double2 v, XP_HOW) {
    return __nv_cvt_double_to_fp8(v.x, saturation, format) | __nv_cvt_double_to_fp8(v.y, saturation, format) << 8;
}

#define XP_NARROW(name, Raw, Raw2, One, Two)                                   \
    inline __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(Raw x, XP_HOW) {        \
        return __nv_cvt_double_to_fp8((float)One(x), saturation, format);      \
    }                                                                          \
    inline __nv_fp8x2_storage_t __nv_cvt_##name##2_to_fp8x2(Raw2 v, XP_HOW) {  \
        const Two both = v;                                                    \
        return __nv_cvt_double2_to_fp8x2({both.x, both.y}, saturation, format); \
    }
XP_NARROW(float, float, float2, float, float2)
XP_NARROW(halfraw, __half_raw, __half2_raw, __half, __half2)
XP_NARROW(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat162_raw, __nv_bfloat16, __nv_bfloat162)
#undef XP_NARROW
#undef XP_HOW

// Declares the types of one, two and four numbers of a format. Their constructors saturate.
#define XP_FP8_FAMILY(One, Two, Four, format)                                                           \
    struct One {                                                                                        \
        __nv_fp8_storage_t __x;                                                                         \
        One() = default;                                                                                \
        template <class T, class = decltype(static_cast<double>(*(const T*)0))>                         \
        explicit One(T x) : __x(__nv_cvt_double_to_fp8((double)x, __NV_SATFINITE, format)) {}           \
        explicit operator __half() const { return __nv_cvt_fp8_to_halfraw(__x, format); }               \
        explicit operator float() const { return operator __half(); }                                   \
        explicit operator double() const { return operator float(); }                                   \
        explicit operator __nv_bfloat16() const { return operator float(); }                            \
        explicit operator bool() const { return __x & 0x7f; }                                           \
        template <class Int, class = decltype(Int() % 1)>                                               \
        explicit operator Int() const { return xp::portable::saturated<Int>(operator float()); }            \
    };                                                                                                  \
    struct Two {                                                                                        \
        __nv_fp8x2_storage_t __x;                                                                       \
        Two() = default;                                                                                \
        explicit Two(double2 v) : __x(__nv_cvt_double2_to_fp8x2(v, __NV_SATFINITE, format)) {}          \
        explicit Two(float2 v) : Two(double2{v.x, v.y}) {}                                              \
        explicit Two(__half2 v) : Two(double2{v.x, v.y}) {}                                             \
        explicit Two(__nv_bfloat162 v) : Two(double2{v.x, v.y}) {}                                      \
        explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, format); }           \
        explicit operator float2() const { return __half22float2(operator __half2()); }                 \
    };                                                                                                  \
    struct Four {                                                                                       \
        __nv_fp8x4_storage_t __x;                                                                       \
        Four() = default;                                                                               \
        explicit Four(double4 v)                                                                        \
            : __x(Two(double2{v.x, v.y}).__x | (unsigned)Two(double2{v.z, v.w}).__x << 16) {}           \
        explicit Four(float4 v) : Four(double4{v.x, v.y, v.z, v.w}) {}                                  \
        explicit Four(__half2 low, __half2 high) : Four(double4{low.x, low.y, high.x, high.y}) {}       \
        explicit Four(__nv_bfloat162 low, __nv_bfloat162 high) : Four(double4{low.x, low.y, high.x, high.y}) {} \
        explicit operator float4() const {                                                              \
            const __half2 low = __nv_cvt_fp8x2_to_halfraw2(__x, format);                                \
            const __half2 high = __nv_cvt_fp8x2_to_halfraw2(__x >> 16, format);                         \
            return {low.x, low.y, high.x, high.y};                                                      \
        }                                                                                               \
    };
XP_FP8_FAMILY(__nv_fp8_e4m3, __nv_fp8x2_e4m3, __nv_fp8x4_e4m3, __NV_E4M3)
XP_FP8_FAMILY(__nv_fp8_e5m2, __nv_fp8x2_e5m2, __nv_fp8x4_e5m2, __NV_E5M2)
#undef XP_FP8_FAMILY
