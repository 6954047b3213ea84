// An operand whose elements are bundles: all the items along one short axis, such as a point's coordinates. That axis is
// no part of the schedule's loop, and the body goes through it by itself (src/fuse/short.rs).
#pragma once
#include <xp/walk/lanes.cuh>

namespace xp {

template <class Item, int Length> struct Items { Item items[Length]; };

// T is the constant type of an array's elements, or Counter. With Packed, a bundle's items lie side by side in aligned words.
template <class T, int Length, bool Packed>
struct Bundle {
    typedef typename Access<T>::Value Item;
    long long step;  // from one item to the next
    typename Access<T>::Data first;

    XP_FN Item item(long long offset, int k) const { return first[offset + k * (Packed ? 1 : step)]; }

    XP_FN Items<Item, Length> operator[](long long offset) const {
        Items<Item, Length> all;
        if constexpr (Packed) {
            typedef typename Word<(sizeof all % 16 ? sizeof all : 16)>::type Part;
            XP_UNROLL
            for (int k = 0; k < sizeof all / sizeof(Part); ++k) {
                const Part part = ((const Part*)(first + offset))[k];
                memcpy((char*)&all + k * sizeof part, &part, sizeof part);
            }
        } else {
            XP_UNROLL
            for (int k = 0; k < Length; ++k) all.items[k] = item(offset, k);
        }
        return all;
    }
};

template <class T, int Length, bool Packed> struct Access<Bundle<T, Length, Packed>> {
    typedef Items<typename Access<T>::Value, Length> Value;
    typedef Bundle<T, Length, Packed> Data;
    static constexpr bool writes = false;
};

}  // namespace xp
