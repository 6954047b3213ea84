// The C++ types of the IR's types. A reference is a pointer. Nothing is const, since the front end has
// checked what may be written.
#pragma once

#include <xp/base.cuh>

#if defined(XP_PTX) && __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 2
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

// Constant expressions of the type double, unlike CUDART_INF and CUDART_NAN.
#undef XP_INFINITY
#undef XP_NAN
#ifndef XP_PTX
#define XP_INFINITY __builtin_inf()
#define XP_NAN __builtin_nan("")
#elif __CUDACC_VER_MAJOR__ >= 13
// A division by zero would be left for the GPU to do, unless it stands where a constant is required.
#define XP_INFINITY __builtin_bit_cast(double, 0x7ff0000000000000ull)
#define XP_NAN __builtin_bit_cast(double, 0x7ff8000000000000ull)
#else
// The compiler divides as an x86 does, whose NaN is negative.
namespace rs { constexpr double infinity = 1.0 / 0.0, not_a_number = -(0.0 / 0.0); }
#define XP_INFINITY (+rs::infinity)
#define XP_NAN (+rs::not_a_number)
#endif

namespace xp {
// In half_formats.cuh and byte_formats.cuh, which a source includes if it has such a type.
struct Binary16;
struct Brain16;
struct E4M3;
struct E5M2;
template <class Double> XP_FN float round_to_odd(Double value);
struct Record;
}

namespace rs {

// Whether a function runs the C++ that it has for NVIDIA's GPUs, and not its Rust.
#ifdef XP_PTX
constexpr bool is_cuda = true;
#else
constexpr bool is_cuda = false;
#endif

#ifdef XP_HOST
#define XP_UNROLL_ON_GPU
#else
#define XP_UNROLL_ON_GPU XP_UNROLL
#endif

struct Log;

// The start of every kernel's parameter. It says where failures and printed lines go.
struct Context {
    xp::Record* record;
    u32 first_site, shared_bytes;
    Log* log;
};

// The built-in variables of the thread whose turn it is. In a loop (looped.cuh) they are locals that extend the context.
#ifdef XP_LOOPED
struct Turn : Context {
    uint3 threadIdx, blockIdx, blockDim, gridDim;
};
#define XP_OWN(context, variable) static_cast<const rs::Turn&>(context).variable
#else
#define XP_OWN(context, variable) variable
#endif

// An array may hold any byte for a bool.
struct Bool {
    u8 byte;
    Bool() = default;
    XP_FN constexpr Bool(bool value) : byte(value) {}
    XP_FN constexpr operator bool() const { return byte != 0; }
};

// A float of 8 or 16 bits.
template <class Format> struct Half {
    typename Format::Bits bits;
    XP_FN f32 wide() const { return Format::widen(bits); }
    static XP_FN Half of(f32 value) { return {Format::narrow(value)}; }
};
typedef Half<xp::E4M3> f8e4m3;
typedef Half<xp::E5M2> f8e5m2;
typedef Half<xp::Binary16> f16;
typedef Half<xp::Brain16> bf16;

template <class T> struct Complex { T re, im; };
template <class T, usize Len> struct Array { T items[Len ? Len : 1]; };
template <class T> struct Option { Bool some; T value; };
template <class T> struct Atomic { T value; };
struct Axes { i32 unused; };

template <class... T> struct Tuple;  // in tuples.cuh
template <> struct Tuple<> {};
typedef Tuple<> Unit;

template <class T> struct Slice { T* items; usize len; };

template <class T, usize Rank> struct View {
    T* first;
    Array<usize, Rank> shape;
    Array<isize, Rank> strides;
};

template <class T> XP_FN constexpr T* stored(const T* constant) { return const_cast<T*>(constant); }

// `a * b + c`, rounded once if the device has an instruction for that.
template <class T> XP_FN T contracted(T a, T b, T c) {
#if defined(XP_HOST) && !defined(__FMA__) && !defined(__ARM_FEATURE_FMA)
    return a * b + c;
#else
    return ::fma(a, b, c);
#endif
}

template <class Whole, class T> XP_FN Whole repeat(T item) {
    static_assert(sizeof(Whole) <= 512 << 10, "a thread's arrays can have at most 512 KB");
    Whole whole;
    for (auto& one : whole.items) one = item;
    return whole;
}

}  // namespace rs
