// The mathematical functions of floats, and conversions: all that most kernels need, so that they
// compile sooner. A 16-bit float's functions are computed in f32 and rounded.
#pragma once
#include <xp/rust/operators.cuh>

namespace rs { namespace num {

#define XP_METHOD template <class T> XP_FN

XP_METHOD auto widened(T a) {
    static_assert(!Kind<T>::integer, "device code cannot call a trait's method on an integer");
    if constexpr (is_half<T>) return a.wide();
    else return a;
}

template <class T, class Wide> XP_FN T narrowed(Wide a) {
    if constexpr (is_half<T>) return T::of(a);
    else return a;
}

// `formula` is of x, y and z, which are of the type W.
#define XP_UNARY(name, ...)                  \
    XP_METHOD T name(Site site, T a) {       \
        const auto x = widened(a);           \
        typedef decltype(widened(a)) W;      \
        return narrowed<T>(W(__VA_ARGS__));  \
    }
#define XP_BINARY(name, ...)                         \
    XP_METHOD T name(Site site, T a, T b) {          \
        const auto x = widened(a), y = widened(b);   \
        typedef decltype(widened(a)) W;              \
        return narrowed<T>(W(__VA_ARGS__));          \
    }
#define XP_RENAMED(name, cpp) XP_METHOD T name(Site, T a) { return narrowed<T>(::cpp(widened(a))); }
#define XP_SAME(name) XP_RENAMED(name, name)

XP_SAME(sqrt) XP_SAME(cbrt) XP_SAME(exp) XP_SAME(exp2) XP_SAME(log2) XP_SAME(log10)
XP_SAME(sin) XP_SAME(cos) XP_SAME(tan) XP_SAME(asin) XP_SAME(acos) XP_SAME(atan)
XP_SAME(sinh) XP_SAME(cosh) XP_SAME(tanh) XP_SAME(asinh) XP_SAME(acosh) XP_SAME(atanh)
XP_SAME(floor) XP_SAME(ceil) XP_SAME(round) XP_SAME(trunc) XP_SAME(erf) XP_SAME(erfc)
XP_RENAMED(round_ties_even, rint) XP_RENAMED(ln, log) XP_RENAMED(ln_1p, log1p) XP_RENAMED(exp_m1, expm1)
XP_UNARY(fract, x - ::trunc(x))
XP_UNARY(recip, 1 / x)
XP_UNARY(to_degrees, x * W(180 / M_PI))
XP_UNARY(to_radians, x * (W(M_PI) / 180))
XP_BINARY(powf, ::pow(x, y))
XP_BINARY(log, ::log(x) / ::log(y))
XP_BINARY(atan2, ::atan2(x, y))
XP_BINARY(hypot, ::hypot(x, y))
XP_BINARY(copysign, ::copysign(x, y))
#undef XP_SAME
#undef XP_RENAMED
#undef XP_UNARY
#undef XP_BINARY

XP_METHOD T clone(Site, T a) { return a; }
template <class Format> XP_FN f32 to_f32(Site, Half<Format> a) { return a.wide(); }
template <class Format> XP_FN f64 to_f64(Site, Half<Format> a) { return a.wide(); }

// These are told the type of their result.
#define XP_CAST(name) template <class To, class T> XP_FN To name(Site, T a) { return rs::cast<To>(a); }
XP_CAST(cast) XP_CAST(into) XP_CAST(from) XP_CAST(of) XP_CAST(from_f32)
#undef XP_CAST
template <class To, class T> XP_FN To from_bits(Site, T bits) { return same_bits<To>(bits); }
template <class To> XP_FN To from_f64(Site, f64 a) { return To::of(f32(a)); }

#undef XP_METHOD

} }
