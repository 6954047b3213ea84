// What fp16.h and bf16.h are made from. Every operation runs in float and rounds.
#pragma once
#include <portable/conversions.h>
#include <xp/half_formats.cuh>

namespace xp { namespace portable {

template <class Format> struct RawHalf { unsigned short x; };
template <class Format> struct alignas(4) RawHalf2 { unsigned short x, y; };

template <class Format>
struct Half {
    typedef void SentAsItIs;
    unsigned short __x;

    Half() = default;
    Half(RawHalf<Format> raw) : __x(raw.x) {}
    Half(float value) : __x(Format::narrow(value)) {}
    Half(double value) : Half(round_to_odd(value)) {}
    template <class Int, class = decltype(Int() % 1)> Half(Int value) : Half((double)value) {}
    template <class Other> explicit Half(Half<Other> value) : Half((float)value) {}

    operator float() const { return Format::widen(__x); }
    operator float() const volatile { return Format::widen(__x); }
    template <class = void> void operator=(const Half& other) volatile { __x = other.__x; }
    operator RawHalf<Format>() const { return {__x}; }

    Half operator-() const { return RawHalf<Format>{(unsigned short)(__x ^ 0x8000)}; }
    Half& operator++() { return *this += Half(1); }
    Half& operator--() { return *this -= Half(1); }
    Half operator++(int) { const Half old = *this; return ++*this, old; }
    Half operator--(int) { const Half old = *this; return --*this, old; }
};

template <class Format>
struct alignas(4) Half2 {
    typedef void SentAsItIs;
    Half<Format> x, y;

    Half2() = default;
    Half2(Half<Format> x, Half<Format> y) : x(x), y(y) {}
    Half2(RawHalf2<Format> raw) : x(RawHalf<Format>{raw.x}), y(RawHalf<Format>{raw.y}) {}
    operator RawHalf2<Format>() const { return {x.__x, y.__x}; }
    Half2 operator-() const { return {-x, -y}; }
};

#define XP_OPERATOR(op)                                                                            \
    template <class Format> Half<Format> operator op(Half<Format> a, Half<Format> b) { return (float)a op(float) b; }  \
    template <class Format> Half2<Format> operator op(Half2<Format> a, Half2<Format> b) { return {a.x op b.x, a.y op b.y}; } \
    template <class Format, class Second> Half<Format>& operator op##=(Half<Format>& a, Second b) { return a = a op Half<Format>(b); } \
    template <class Format> Half2<Format>& operator op##=(Half2<Format>& a, Half2<Format> b) { return a = a op b; }
XP_OPERATOR(+) XP_OPERATOR(-) XP_OPERATOR(*) XP_OPERATOR(/)
#undef XP_OPERATOR

// `nearest` is off by at most one step, in a direction that the mode may forbid.
template <Mode Rounding, class Format> Half<Format> directed(double value) {
    Half<Format> nearest = value;
    const double got = nearest;
    const bool wrong = Rounding == rd ? got > value : Rounding == ru ? got < value : Rounding == rz && fabs(got) > fabs(value);
    if (wrong) nearest.__x += fabs(got) > fabs(value) ? -1 : 1;
    return nearest;
}

} }

#define XP_H_UNARY(H, H2, one, two, result)                 \
    inline H one(H h) { const float a = h; return result; } \
    inline H2 two(H2 a) { return {one(a.x), one(a.y)}; }
#define XP_H_MATH(H, H2, name) XP_H_UNARY(H, H2, h##name, h2##name, name(a))
#define XP_H_BINARY(H, H2, name, result)                                      \
    inline H __h##name(H g, H h) { const float a = g, b = h; return result; } \
    inline H2 __h##name##2(H2 a, H2 b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }
#define XP_H_COMPARE(H, H2, name, op)                                                              \
    inline bool __h##name(H a, H b) { return (float)a op(float) b; }                               \
    inline H2 __h##name##2(H2 a, H2 b) { return {H(__h##name(a.x, b.x)), H(__h##name(a.y, b.y))}; } \
    inline bool __hb##name##2(H2 a, H2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
#define XP_H_INTEGER(H, Format, name, word, Int, mode)                                                  \
    inline H __##word##2##name##_##mode(Int x) { return xp::portable::directed<xp::portable::mode, Format>(x); } \
    inline Int __##name##2##word##_##mode(H x) {                                                   \
        return xp::portable::saturated<Int>(xp::portable::integral<xp::portable::mode>((float)x));             \
    }
#define XP_H_MODE(H, Format, name, mode)                                                                \
    inline H __float2##name##_##mode(float x) { return xp::portable::directed<xp::portable::mode, Format>(x); } \
    XP_H_INTEGER(H, Format, name, short, short, mode) XP_H_INTEGER(H, Format, name, ushort, unsigned short, mode) \
    XP_H_INTEGER(H, Format, name, int, int, mode) XP_H_INTEGER(H, Format, name, uint, unsigned, mode)        \
    XP_H_INTEGER(H, Format, name, ll, long long, mode) XP_H_INTEGER(H, Format, name, ull, unsigned long long, mode)

// Declares one family: its types H and H2, and the functions that have `name` in theirs.
#define XP_HALF_FAMILY(H, H2, Format, name)                                                             \
    typedef xp::portable::Half<Format> H;                                                                   \
    typedef xp::portable::Half2<Format> H2;                                                                 \
    typedef xp::portable::RawHalf<Format> H##_raw; \
    typedef xp::portable::RawHalf2<Format> H2##_raw;                                                          \
    inline H __float2##name(float x) { return x; }                                                 \
    inline H __double2##name(double x) { return x; }                                               \
    inline float __##name##2float(H x) { return x; }                                               \
    inline unsigned short __##name##_as_ushort(H x) { return x.__x; }                              \
    inline short __##name##_as_short(H x) { return x.__x; }                                        \
    inline H __ushort_as_##name(unsigned short x) { return H##_raw{x}; }                           \
    inline H __short_as_##name(short x) { return __ushort_as_##name(x); }                          \
    inline H2 make_##name##2(H x, H y) { return {x, y}; }                                          \
    inline H2 __halves2##name##2(H x, H y) { return {x, y}; }                                      \
    inline H2 __##name##2##name##2(H x) { return {x, x}; }                                         \
    inline H2 __float2##name##2_rn(float x) { return {x, x}; }                                     \
    inline H2 __floats2##name##2_rn(float x, float y) { return {x, y}; }                           \
    inline H2 __float22##name##2_rn(float2 v) { return {v.x, v.y}; }                               \
    inline float2 __##name##22float2(H2 v) { return {v.x, v.y}; }                                  \
    inline H __low2##name(H2 v) { return v.x; }                                                    \
    inline H __high2##name(H2 v) { return v.y; }                                                   \
    inline H2 __low2##name##2(H2 v) { return {v.x, v.x}; }                                         \
    inline H2 __high2##name##2(H2 v) { return {v.y, v.y}; }                                        \
    inline H2 __lows2##name##2(H2 a, H2 b) { return {a.x, b.x}; }                                  \
    inline H2 __highs2##name##2(H2 a, H2 b) { return {a.y, b.y}; }                                 \
    inline H2 __lowhigh2highlow(H2 v) { return {v.y, v.x}; }                                       \
    inline float __low2float(H2 v) { return v.x; }                                                 \
    inline float __high2float(H2 v) { return v.y; }                                                \
    inline H __hdiv(H a, H b) { return a / b; }                                                    \
    inline H2 __h2div(H2 a, H2 b) { return a / b; }                                                \
    inline H __hfma(H a, H b, H c) { return fma((double)a, (double)b, (double)c); }                \
    inline H2 __hfma2(H2 a, H2 b, H2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; } \
    inline bool __hisnan(H x) { return isnan((float)x); }                                          \
    inline int __hisinf(H x) { return isinf((float)x) ? (x > 0.f ? 1 : -1) : 0; }                  \
    inline H atomicAdd(H* at, H x) { return xp::native::update(at, [=](H old) { return old + x; }); } \
    inline H2 atomicAdd(H2* at, H2 v) { return {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y)}; } \
    XP_H_MODE(H, Format, name, rn) XP_H_MODE(H, Format, name, rd) XP_H_MODE(H, Format, name, ru) XP_H_MODE(H, Format, name, rz) \
    XP_H_BINARY(H, H2, add, a + b) XP_H_BINARY(H, H2, sub, a - b) XP_H_BINARY(H, H2, mul, a * b)   \
    XP_H_BINARY(H, H2, min, fmin(a, b)) XP_H_BINARY(H, H2, max, fmax(a, b))                        \
    XP_H_COMPARE(H, H2, eq, ==) XP_H_COMPARE(H, H2, ne, !=) XP_H_COMPARE(H, H2, lt, <)             \
    XP_H_COMPARE(H, H2, le, <=) XP_H_COMPARE(H, H2, gt, >) XP_H_COMPARE(H, H2, ge, >=)             \
    XP_H_UNARY(H, H2, __hneg, __hneg2, -a) XP_H_UNARY(H, H2, __habs, __habs2, fabs(a))             \
    XP_H_UNARY(H, H2, hrcp, h2rcp, 1 / a)                                                          \
    XP_H_MATH(H, H2, sqrt) XP_H_MATH(H, H2, rsqrt) XP_H_MATH(H, H2, sin) XP_H_MATH(H, H2, cos)     \
    XP_H_MATH(H, H2, exp) XP_H_MATH(H, H2, exp2) XP_H_MATH(H, H2, exp10) XP_H_MATH(H, H2, tanh)    \
    XP_H_MATH(H, H2, log) XP_H_MATH(H, H2, log2) XP_H_MATH(H, H2, log10)                           \
    XP_H_MATH(H, H2, floor) XP_H_MATH(H, H2, ceil) XP_H_MATH(H, H2, trunc) XP_H_MATH(H, H2, rint)
