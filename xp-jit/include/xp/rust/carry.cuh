// A costly value that one stage over a row computes, and a later one needs again (src/fuse/repeats.rs). A schedule that has
// room for it hands each stage the element's slot. The compiler then drops the later stage's computation.
#pragma once
#include <xp/walk/operand.cuh>

namespace xp {

template <class T> struct Carry {
    T* slot;
    bool has_slot;

    XP_FN T keep(T computed) const {
        if (has_slot) *slot = computed;
        return computed;
    }
    XP_FN T recall(T computed) const { return has_slot ? *slot : computed; }
};

// The slots of one row, as an operand's data.
template <class T> struct Slots {
    T* first;
    XP_FN Carry<T> operator[](long long offset) const { return {first + offset, true}; }
};
template <class T> struct Access<Slots<T>> { typedef Carry<T> Value; typedef Slots<T> Data; static constexpr bool writes = false; };

// For a loop whose last axis is the whole row.
template <int Rank, class T> XP_FN Operand<Slots<T>, rows, Rank> slots(T* first) { return {{}, {first}, {}}; }

}  // namespace xp
