// Rust's types, for the source that #[kernel] and #[device] become. Every expression there has
// exactly the C++ type that stands for its Rust type. Nothing is const: rustc has seen to that.
#pragma once

#include <xp/prelude.cuh>

#if !defined(XP_HOST) && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 2
#error kernels in Rust need NVRTC 12.2 or later; an older one crashes on some of them
#endif

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef i64 isize;
typedef u64 usize;
typedef float f32;
typedef double f64;

// Constant expressions, unlike CUDART_INF and CUDART_NAN.
#ifdef XP_HOST
#define XP_INFINITY __builtin_inf()
#define XP_NAN __builtin_nan("")
#elif __CUDACC_VER_MAJOR__ >= 13
#define XP_INFINITY (1.0 / 0.0)
#define XP_NAN __builtin_bit_cast(double, 0x7ff8000000000000ull)
#else
#define XP_INFINITY (1.0 / 0.0)
// The compiler divides as an x86 does, whose NaN is negative.
#define XP_NAN (-(0.0 / 0.0))
#endif

namespace xp {
// In half_formats.cuh, which a source includes if it has such a type.
struct Binary16;
struct Brain16;
template <class Double> XP_FN float round_to_odd(Double value);
}

namespace rs {

// An array may hold any byte for a bool.
struct Bool {
    u8 byte;
    Bool() = default;
    XP_FN constexpr Bool(bool value) : byte(value) {}
    XP_FN constexpr operator bool() const { return byte != 0; }
};

template <class Format> struct Half {
    u16 bits;
    XP_FN f32 wide() const { return Format::widen(bits); }
    static XP_FN Half of(f32 value) { return {Format::narrow(value)}; }
};
typedef Half<xp::Binary16> f16;
typedef Half<xp::Brain16> bf16;

template <class T> struct Complex { T re, im; };
template <class T, usize Len> struct Array { T items[Len ? Len : 1]; };
template <class T> struct Option { Bool some; T value; };
template <class T> struct Atomic { T value; };
struct Axis { i32 unused; };

template <class... T> struct Tuple;  // in tuples.cuh
template <> struct Tuple<> {};
typedef Tuple<> Unit;

// `&T` and `&mut T`. The conversions are Rust's coercions, and the borrowing of a method's receiver.
template <class T> struct Ref {
    T* to;
    Ref() = default;
    XP_FN constexpr Ref(T& place) : to(&place) {}
    template <class Inner> XP_FN Ref(Ref<Ref<Inner>> outer) : Ref(*outer) {}
    XP_FN T& operator*() const { return *to; }
};

template <class T> struct Unsized;

// `&[T]` and `&mut [T]`.
template <class T> struct Slice {
    T* items;
    usize len;
    Slice() = default;
    XP_FN constexpr Slice(T* items, usize len) : items(items), len(len) {}
    template <usize Len> XP_FN constexpr Slice(Array<T, Len>& array) : items(array.items), len(Len) {}
    template <class Inner> XP_FN Slice(Ref<Inner> outer) : Slice(*outer) {}
    XP_FN Unsized<T> operator*() const { return {*this}; }
};

// The place `[T]`.
template <class T> struct Unsized : Slice<T> {};

template <class T, usize Rank> struct View {
    T* first;
    Array<usize, Rank> shape;
    Array<isize, Rank> strides;
};

template <class T> XP_FN Ref<T> ref(T& place) { return Ref<T>(place); }
template <class T> XP_FN Slice<T> ref(Unsized<T> place) { return place; }

// What is behind any number of references.
template <class T> XP_FN T&& own(T&& value) { return static_cast<T&&>(value); }
template <class T> XP_FN Unsized<T> own(Unsized<T> place) { return place; }
template <class T> XP_FN decltype(auto) own(Ref<T> reference) { return own(*reference); }

template <class T> XP_FN usize length(Slice<T> slice) { return slice.len; }
template <class T, usize Len> XP_FN usize length(const Array<T, Len>&) { return Len; }

template <class T> constexpr bool is_ref = false;
template <class T> constexpr bool is_ref<Ref<T>> = true;
template <class T> constexpr bool is_ref<Slice<T>> = true;

// What a pattern binds: a reference, if the way to the place led through one.
template <class T, class... Outer> XP_FN auto bind(T& place, const Outer&...) {
    if constexpr ((is_ref<Outer> || ...)) return Ref<T>(place);
    else return place;
}

template <class T> XP_FN constexpr T& stored(const T& constant) { return const_cast<T&>(constant); }

template <class Whole, class T> XP_FN Whole repeat(T item) {
    static_assert(sizeof(Whole) <= 512 << 10, "a thread's arrays can have at most 512 KB");
    Whole whole;
    for (auto& one : whole.items) one = item;
    return whole;
}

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

}  // namespace rs
