// Rust's operators and `as`, as in a release build. The 16-bit floats compute as the half crate's do,
// and complex numbers as num-complex's. Division by a complex number is in complex.cuh.
#pragma once
#include <xp/rust/report.cuh>

namespace rs {

#define XP_ARITHMETIC(op)                                                          \
    template <class F> XP_FN Half<F> operator op(Half<F> a, Half<F> b) {           \
        return Half<F>::of(a.wide() op b.wide());                                  \
    }
XP_ARITHMETIC(+) XP_ARITHMETIC(-) XP_ARITHMETIC(*) XP_ARITHMETIC(/)
#undef XP_ARITHMETIC
template <class F> XP_FN Half<F> operator-(Half<F> a) { return {u16(a.bits ^ 0x8000)}; }

#define XP_COMPLEX template <class T> XP_FN Complex<T>
XP_COMPLEX operator-(Complex<T> a) { return {-a.re, -a.im}; }
XP_COMPLEX operator+(Complex<T> a, Complex<T> b) { return {a.re + b.re, a.im + b.im}; }
XP_COMPLEX operator-(Complex<T> a, Complex<T> b) { return {a.re - b.re, a.im - b.im}; }
XP_COMPLEX operator*(Complex<T> a, Complex<T> b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
XP_COMPLEX operator+(Complex<T> a, T b) { return {a.re + b, a.im}; }
XP_COMPLEX operator-(Complex<T> a, T b) { return {a.re - b, a.im}; }
XP_COMPLEX operator*(Complex<T> a, T b) { return {a.re * b, a.im * b}; }
XP_COMPLEX operator/(Complex<T> a, T b) { return {a.re / b, a.im / b}; }
XP_COMPLEX operator+(T a, Complex<T> b) { return {a + b.re, b.im}; }
XP_COMPLEX operator-(T a, Complex<T> b) { return {a - b.re, T(0) - b.im}; }
XP_COMPLEX operator*(T a, Complex<T> b) { return {a * b.re, a * b.im}; }
#undef XP_COMPLEX

// The low bits of an integer. ptxas 13.0 widens a 16-bit negation of -32768 to 32768, so the compiler
// is kept from narrowing any arithmetic to i16.
template <class To, class From> XP_FN To wrap(From value) {
#ifndef XP_HOST
    if constexpr (xp::is_same<To, i16>::value) {
        i16 low;
        asm("cvt.s16.s32 %0, %1;" : "=h"(low) : "r"(i32(value)));
        return low;
    }
#endif
    return To(value);
}

// The operators on values; those further down take references too.
namespace on {

#define XP_WRAPPING(name, op)                                          \
    template <class A, class B> XP_FN auto name(A a, B b) {            \
        if constexpr (Kind<A>::integer) {                              \
            return wrap<A>(typename Kind<A>::Work(a) op typename Kind<A>::Work(b)); \
        } else if constexpr (is_bool<A>) {                             \
            return Bool(bool(a) op bool(b));                           \
        } else {                                                       \
            return a op b;                                             \
        }                                                              \
    }
XP_WRAPPING(add, +) XP_WRAPPING(sub, -) XP_WRAPPING(mul, *)
XP_WRAPPING(bit_and, &) XP_WRAPPING(bit_or, |) XP_WRAPPING(bit_xor, ^)
#undef XP_WRAPPING

template <class A, class B> XP_FN A shl(A a, B b) {
    return A(typename Kind<A>::Work(a) << (u32(b) & (Kind<A>::bits - 1)));
}
template <class A, class B> XP_FN A shr(A a, B b) { return A(a >> (u32(b) & (Kind<A>::bits - 1))); }

template <class T> XP_FN bool quotient_overflows(T a, T b) {
    return Kind<T>::is_signed && a == Kind<T>::least && b == T(-1);
}

template <class T> XP_FN void check_division(Site site, T a, T b) {
    require(site, b != 0, zero_divisor);
    require(site, !quotient_overflows(a, b), overflowing_quotient);
}

template <class A, class B> XP_FN auto div(Site site, A a, B b) {
    if constexpr (Kind<A>::integer) return check_division(site, a, b), A(a / b);
    else return a / b;
}

template <class T> XP_FN T rem(Site site, T a, T b) {
    static_assert(!is_complex<T>, "complex numbers have no remainder in device code");
    if constexpr (Kind<T>::integer) return check_division(site, a, b), T(a % b);
    else if constexpr (is_half<T>) return T::of(fmodf(a.wide(), b.wide()));
    else return fmod(a, b);
}

template <class T> XP_FN T neg(T a) {
    if constexpr (Kind<T>::integer) return sub(T(0), a);
    else return -a;
}

template <class T> XP_FN T invert(T a) {
    if constexpr (is_bool<T>) return !bool(a);
    else return T(~a);
}

// Applies `test` to the first pair of parts that differ, or else to a pair that does not.
template <class T, class Test> XP_FN bool compare(T a, T b, Test test);
struct Equal { template <class T> XP_FN bool operator()(T a, T b) const { return a == b; } };

template <class T, usize Len, class Test>
XP_FN bool compare(Array<T, Len> a, Array<T, Len> b, Test test);
template <class T, class Test> XP_FN bool compare(Option<T> a, Option<T> b, Test test);
template <class... T, class Test> XP_FN bool compare(Tuple<T...> a, Tuple<T...> b, Test test);

template <class T, class Test> XP_FN bool compare(T a, T b, Test test) {
    if constexpr (is_ref<T>) return compare(*a, *b, test);
    else if constexpr (is_half<T>) return test(a.wide(), b.wide());
    else if constexpr (is_complex<T>) return a.re == b.re ? test(a.im, b.im) : test(a.re, b.re);
    else if constexpr (is_bool<T>) return test(bool(a), bool(b));
    else return test(a, b);
}

template <class T, usize Len, class Test>
XP_FN bool compare(Array<T, Len> a, Array<T, Len> b, Test test) {
    for (usize k = 0; k != Len; ++k) {
        if (!compare(a.items[k], b.items[k], Equal())) return compare(a.items[k], b.items[k], test);
    }
    return test(0, 0);
}

template <class T, class Test> XP_FN bool compare(Option<T> a, Option<T> b, Test test) {
    return a.some && b.some ? compare(a.value, b.value, test) : compare(a.some, b.some, test);
}

}  // namespace on

#define XP_BINARY(name) \
    template <class A, class B> XP_FN auto name(A a, B b) { return on::name(own(a), own(b)); }
XP_BINARY(add) XP_BINARY(sub) XP_BINARY(mul) XP_BINARY(shl) XP_BINARY(shr)
XP_BINARY(bit_and) XP_BINARY(bit_or) XP_BINARY(bit_xor)
#undef XP_BINARY
template <class A, class B> XP_FN auto div(Site site, A a, B b) { return on::div(site, own(a), own(b)); }
template <class A, class B> XP_FN auto rem(Site site, A a, B b) { return on::rem(site, own(a), own(b)); }
template <class T> XP_FN auto neg(T a) { return on::neg(own(a)); }
template <class T> XP_FN auto invert(T a) { return on::invert(own(a)); }

#define XP_COMPARISON(name, op)                                                         \
    template <class A, class B> XP_FN Bool name(A a, B b) {                             \
        return on::compare(own(a), own(b), [](auto x, auto y) XP_INLINE { return x op y; }); \
    }
XP_COMPARISON(eq, ==) XP_COMPARISON(ne, !=) XP_COMPARISON(lt, <)
XP_COMPARISON(le, <=) XP_COMPARISON(gt, >) XP_COMPARISON(ge, >=)
#undef XP_COMPARISON

// A pattern's integer, in the type of what it is matched against.
template <class T> XP_FN T like(const T&, u64 bits) { return T(bits); }

// `as`, and `Element::cast` for the types that `as` does not take.
template <class To, class From> XP_FN To cast(From from) {
    if constexpr (xp::is_same<To, From>::value || is_ref<From>) {
        return from;
    } else if constexpr (is_bool<From>) {
        return cast<To>(u8(bool(from)));
    } else if constexpr (is_half<From>) {
        return cast<To>(from.wide());
    } else if constexpr (is_complex<From>) {
        if constexpr (is_complex<To>) return {cast<decltype(To::re)>(from.re), cast<decltype(To::re)>(from.im)};
        else if constexpr (is_bool<To>) return from.re != 0 || from.im != 0;
        else return cast<To>(from.re);
    } else if constexpr (is_bool<To>) {
        return from != 0;
    } else if constexpr (is_complex<To>) {
        return {cast<decltype(To::re)>(from), 0};
    } else if constexpr (is_half<To>) {
        if constexpr (xp::is_same<From, f32>::value) return To::of(from);
        else return To::of(xp::round_to_odd<typename xp::enable_if<is_half<To>, f64>::type>(from));
    } else if constexpr (Kind<To>::integer && Kind<From>::real) {
        // As a float, the greatest value is exact or else the first that is too great.
        if (from >= From(Kind<To>::most)) return Kind<To>::most;
        if (from <= From(Kind<To>::least)) return Kind<To>::least;
        return from == from ? To(from) : To(0);
    } else {
#ifdef XP_HOST
        // g++ 12 makes `trunc` of a float's way to an integer and back, and so would give -0.
        if (Kind<From>::integer && from == 0) return 0;
#endif
        return wrap<To>(from);
    }
}

}  // namespace rs
