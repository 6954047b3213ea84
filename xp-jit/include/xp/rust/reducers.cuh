// The reductions of the module `reduce`, which documents them. Each makes a Total of an element,
// combines those, and finishes the last.
#pragma once
#include <xp/rust/operators.cuh>
#include <xp/scaled.cuh>
#include <xp/sums.cuh>

namespace rs { namespace reduce {

// An element of an array that hands a result on to a later kernel.
template <class T, int Size> struct alignas(Size < 16 ? Size : 16) Slot {
    static_assert(sizeof(T) <= Size, "the host has worked out another size");
    union { T value; u8 bytes[Size]; };
};

// 16-bit floats are reduced as f32.
template <class T> struct Widened {
    typedef typename xp::conditional<is_half<T>, f32, T>::type Total;
    static XP_FN Total of(T value) { return cast<Total>(value); }
    static XP_FN T finish(Total total) { return cast<T>(total); }
};

template <class T> struct Sum : Widened<T> {
    typedef typename Widened<T>::Total Total;
    static XP_FN Total identity() { return {}; }
    static XP_FN Total combine(Total a, Total b) { return rs::add(a, b); }
};

// Floats and complex numbers are multiplied with an exponent of their own, so that no partial product is
// out of range.
template <class T, bool = Kind<T>::integer> struct Prod {
    typedef xp::Scaled<typename Widened<T>::Total> Total;
    static XP_FN Total identity() { return Total(1); }
    static XP_FN Total of(T value) { return Total(Widened<T>::of(value)); }
    static XP_FN Total combine(Total a, Total b) { return a * b; }
    static XP_FN T finish(Total total) { return cast<T>(total.value()); }
};

template <class T> struct Prod<Complex<T>, false> {
    typedef xp::ScaledComplex<T> Total;
    static XP_FN Total identity() { return Total(1); }
    static XP_FN Total of(Complex<T> value) { return Total(value.re, value.im); }
    static XP_FN Total combine(Total a, Total b) { return a * b; }
    static XP_FN Complex<T> finish(Total total) { return {total.real(), total.imag()}; }
};

template <class T> struct Prod<T, true> : Widened<T> {
    static XP_FN T identity() { return 1; }
    static XP_FN T combine(T a, T b) { return rs::mul(a, b); }
};

template <class T> struct Mean {
    typedef xp::Sums<typename Widened<T>::Total> Total;
    static XP_FN Total identity() { return Total(0); }
    static XP_FN Total of(T value) { return Total(Widened<T>::of(value)); }
    static XP_FN Total combine(Total a, Total b) { return a + b; }
    static XP_FN T finish(Total total, usize count) { return cast<T>(total.mean(count)); }
};

template <class T, bool Greatest> struct Extreme : Widened<T> {
    typedef typename Widened<T>::Total Total;

    static XP_FN Total identity() {
        if constexpr (Kind<Total>::real) return Greatest ? -XP_INFINITY : XP_INFINITY;
        else if constexpr (is_bool<T>) return !Greatest;
        else return Greatest ? Kind<T>::least : Kind<T>::most;
    }

    // A NaN beats any number.
    static XP_FN bool beats(Total a, Total b) { return (Greatest ? a > b : a < b) | ((a != a) & (b == b)); }

    static XP_FN Total combine(Total a, Total b) {
#if XP_PTX >= 800
        if constexpr (xp::is_same<Total, f32>::value) {
            if (Greatest) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
            else asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
            return a;
        }
#endif
        return (Greatest ? b > a : b < a) | (b != b) ? b : a;
    }
};
template <class T> using Min = Extreme<T, false>;
template <class T> using Max = Extreme<T, true>;
template <class T> using Any = Extreme<T, true>;
template <class T> using All = Extreme<T, false>;

template <class T, bool Greatest> struct Place {
    typedef Extreme<T, Greatest> Order;
    struct Total {
        typename Order::Total value;
        usize at;
    };

    static XP_FN Total identity() { return {Order::identity(), ~0ull}; }
    static XP_FN Total of(T value, usize at) { return {Order::of(value), at}; }
    static XP_FN usize finish(Total total) { return total.at; }

    static XP_FN Total combine(Total a, Total b) {
        const bool second = Order::beats(b.value, a.value) | (!Order::beats(a.value, b.value) & (b.at < a.at));
        return {second ? b.value : a.value, second ? b.at : a.at};
    }
};
template <class T> using ArgMin = Place<T, false>;
template <class T> using ArgMax = Place<T, true>;

// The user's closure combines these.
template <class T> struct With {
    typedef T Total;
    static XP_FN T of(T value) { return value; }
    static XP_FN T finish(T total) { return total; }
};

} }
