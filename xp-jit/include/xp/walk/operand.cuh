// What all schedules share: the loop's shape, and how each array is walked. The host
// fills these structs in field by field (src/engine/fields.rs).
#pragma once
#include <xp/base.cuh>

namespace xp {

XP_FN unsigned high_product(unsigned a, unsigned b) { return __umulhi(a, b); }
XP_FN unsigned long long high_product(unsigned long long a, unsigned long long b) {
    return __umul64hi(a, b);
}

// An extent, with the multiplier and shift that divide by it.
struct Axis {
    unsigned long long extent, multiplier, shift;
};

// A position in the loop. Index is unsigned; offsets are its signed twin.
template <class Index, int Rank>
struct Point {
    typedef typename conditional<sizeof(Index) == 4, int, long long>::type Offset;
    Index flat;
    Index along[Rank];
};

template <class Index_, int Rank>
struct Space {
    typedef Index_ Index;
    unsigned long long size;
    Axis axes[Rank];

    XP_FN Point<Index, Rank> at(Index flat) const {
        Point<Index, Rank> point;
        point.flat = flat;
        if constexpr (Rank > 1) {
#pragma unroll
            for (int k = Rank - 1; k > 0; --k) {
                const Index outer =
                    (high_product(flat, (Index)axes[k].multiplier) + flat) >> (int)axes[k].shift;
                point.along[k] = flat - outer * (Index)axes[k].extent;
                flat = outer;
            }
        }
        point.along[0] = flat;
        return point;
    }
};

// See `Walk` in src/engine/loops/walk.rs.
enum Walk { dense, rows, counted, splat, strided, staged, owned, in_place };

// What an operand has in order to get at elements of the type T, and what the body is handed.
template <class T> struct Access { typedef T Value, *Data; static constexpr bool writes = true; };
template <class T> struct Access<const T> { typedef T Value; typedef const T* Data; static constexpr bool writes = false; };

// Stands in for an array that holds each element's `i`.
struct Counter {
    long long start;
    XP_FN ptrdiff_t operator[](long long offset) const { return start + offset; }
    // Where offsets have 32 bits, so has every count. The compiler can then leave out the upper words.
    XP_FN ptrdiff_t operator[](int offset) const { return unsigned(start) + offset; }
};
template <> struct Access<Counter> { typedef ptrdiff_t Value; typedef Counter Data; static constexpr bool writes = false; };

template <class T, Walk How, int Rank>
struct Operand : Access<T> {
    static constexpr Walk walk = How;
    static constexpr bool in_memory = is_same<T*, typename Access<T>::Data>::value;

    typename Access<T>::Data data;
    long long strides[Rank];  // in elements

    template <class Index>
    XP_FN typename Point<Index, Rank>::Offset offset(const Point<Index, Rank>& point) const {
        if (How == dense) return point.flat;
        constexpr int last = Rank - 1;
        Index sum = How == splat                     ? 0
                    : How == rows || How == counted ? point.along[last]
                                                    : point.along[last] * (Index)strides[last];
        if constexpr (Rank > 1) {
#pragma unroll
            for (int k = 0; k < last; ++k) sum += point.along[k] * (Index)strides[k];
        }
        return sum;
    }

    template <class Point, class Value> XP_FN void put(const Point& point, const Value& value) const {
        if constexpr (Access<T>::writes) data[offset(point)] = value;
    }

    // The offset of a move within the last two axes.
    template <class Offset> XP_FN Offset step(Offset row, Offset column) const {
        const Offset across = How == splat ? 0 : How == rows ? 1 : (Offset)strides[Rank - 1];
        return row * (Offset)strides[Rank - 2] + column * across;
    }
};

}  // namespace xp
