// Rust's operators and `as`, as in a release build. The 16-bit floats compute as the half crate's do,
// and complex numbers as num-complex's. Division by a complex number is in complex.cuh.
#pragma once
#include <xp/rust/report.cuh>

namespace rs {

// The second parameter keeps the compiler from instantiating the kinds that a kernel does not use.
template <class T, class Lazy = void> struct Kind { static constexpr bool integer = false, real = false; };
template <> struct Kind<f32> { static constexpr bool integer = false, real = true; typedef u32 Bits; };
template <> struct Kind<f64> { static constexpr bool integer = false, real = true; typedef u64 Bits; };

// Work is an unsigned type that C++ does not promote.
template <class T, class Signed_, class Unsigned_, class Lazy> struct Integer {
    typedef Signed_ Signed;
    typedef Unsigned_ Unsigned;
    typedef typename xp::conditional<sizeof(T) == 8, u64, u32>::type Work;
    static constexpr bool integer = true, real = false, is_signed = T(-1) < 0;
    static constexpr u32 bits = 8 * sizeof(T);
    static constexpr T most = Unsigned(-1) >> is_signed, least = T(~most);
};
#define XP_INTEGERS(Signed, Unsigned)                                                            \
    template <class Lazy> struct Kind<Signed, Lazy> : Integer<Signed, Signed, Unsigned, Lazy> {}; \
    template <class Lazy> struct Kind<Unsigned, Lazy> : Integer<Unsigned, Signed, Unsigned, Lazy> {};
XP_INTEGERS(i8, u8) XP_INTEGERS(i16, u16) XP_INTEGERS(i32, u32) XP_INTEGERS(i64, u64)
#undef XP_INTEGERS

template <class T> constexpr bool is_half = false;
template <class Format> constexpr bool is_half<Half<Format>> = true;
template <class T> constexpr bool is_complex = false;
template <class T> constexpr bool is_complex<Complex<T>> = true;
template <class T> constexpr bool is_bool = xp::is_same<T, Bool>::value;

template <class To, class From> XP_FN To same_bits(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

#define XP_ARITHMETIC(op)                                                          \
    template <class F> XP_FN Half<F> operator op(Half<F> a, Half<F> b) {           \
        return Half<F>::of(a.wide() op b.wide());                                  \
    }
XP_ARITHMETIC(+) XP_ARITHMETIC(-) XP_ARITHMETIC(*) XP_ARITHMETIC(/)
#undef XP_ARITHMETIC
template <class F> XP_FN Half<F> operator-(Half<F> a) { return {typename F::Bits(a.bits ^ 1 << (8 * sizeof a - 1))}; }

#define XP_COMPLEX template <class T> XP_FN Complex<T>
XP_COMPLEX operator-(Complex<T> a) { return {-a.re, -a.im}; }
XP_COMPLEX operator+(Complex<T> a, Complex<T> b) { return {a.re + b.re, a.im + b.im}; }
XP_COMPLEX operator-(Complex<T> a, Complex<T> b) { return {a.re - b.re, a.im - b.im}; }
XP_COMPLEX operator*(Complex<T> a, Complex<T> b) {
#ifdef XP_CONTRACT
    return {contracted(a.re, b.re, -(a.im * b.im)), contracted(a.re, b.im, a.im * b.re)};
#else
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
#endif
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
#ifdef XP_PTX
    if constexpr (xp::is_same<To, i16>::value) {
        i16 low;
        asm("cvt.s16.s32 %0, %1;" : "=h"(low) : "r"(i32(value)));
        return low;
    }
#endif
    return To(value);
}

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

// The negation of an `fma`. g++ would merge the two into one instruction, which gives a zero the wrong sign.
XP_FN f32 flip_sign(f32 a) { return same_bits<f32>(same_bits<u32>(a) ^ 1u << 31); }
XP_FN f64 flip_sign(f64 a) { return same_bits<f64>(same_bits<u64>(a) ^ 1ull << 63); }

template <class T> XP_FN T invert(T a) { return T(~a); }

// A number as C++ compares it.
template <class T> XP_FN auto comparable(T a) {
    if constexpr (is_half<T>) return a.wide();
    else if constexpr (is_bool<T>) return bool(a);
    else return a;
}

#define XP_COMPARISON(name, op) \
    template <class T> XP_FN bool name(T a, T b) { return comparable(a) op comparable(b); }
XP_COMPARISON(eq, ==) XP_COMPARISON(ne, !=) XP_COMPARISON(lt, <)
XP_COMPARISON(le, <=) XP_COMPARISON(gt, >) XP_COMPARISON(ge, >=)
#undef XP_COMPARISON
template <class T> XP_FN bool eq(Complex<T> a, Complex<T> b) { return a.re == b.re && a.im == b.im; }
template <class T> XP_FN bool ne(Complex<T> a, Complex<T> b) { return !eq(a, b); }

// Whether a coordinate is the wanted one. The elements of a GPU thread's vector have all but their three low bits in common, so
// this leaves a single comparison of 32 bits for each.
XP_FN bool is_at(u64 coordinate, u64 wanted) {
#ifndef XP_PTX
    return coordinate == wanted;
#else
    u32 low = coordinate >> 3 == wanted >> 3 ? u32(wanted) & 7 : 8;
    // The compiler would put the two comparisons together again.
    asm("" : "+r"(low));
    return (u32(coordinate) & 7) == low;
#endif
}

// `as`, and `Element::cast` for the types that `as` does not take.
template <class To, class From> XP_FN To cast(From from) {
    if constexpr (xp::is_same<To, From>::value) {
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
#ifdef XP_PTX
        // NVIDIA's conversion of an f32 to at most 32 bits saturates and gives 0 for NaN, as Rust's does.
        if constexpr (sizeof(From) == 4 && sizeof(To) <= 4) {
            constexpr bool is_signed = Kind<To>::least < 0;
            const i32 whole = is_signed ? __float2int_rz(from) : __float2uint_rz(from);
            if constexpr (sizeof(To) == 4) return whole;
            else if constexpr (is_signed) return wrap<To>(::max(::min(whole, i32(Kind<To>::most)), i32(Kind<To>::least)));
            else return wrap<To>(::min(u32(whole), u32(Kind<To>::most)));
        }
#endif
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
