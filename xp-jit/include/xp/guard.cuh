// Checked mode: an index out of range writes a record for the host, and ends the thread. A trap
// would ruin the context. The host's side is src/engine/guards.rs.
#pragma once

#ifdef XP_CHECKED
#include <xp/base.cuh>
#include <xp/record.cuh>

namespace xp {

// Arrays that a kernel makes for itself have no record, and are not checked.
struct Guard {
    Record* record;
    unsigned site;
    unsigned carry_on;

    // What an index counts, where it is not the elements along one axis.
    enum : int { position = -1, axes = -2 };

    __device__ __forceinline__ bool refuses(long long index, long long length, int axis) const {
        if ((unsigned long long)index < (unsigned long long)length || !record) return false;
        report_failure(record, site, index, length, axis);
        return true;
    }

    // In a cooperative launch the other blocks would wait for ever for a thread that has ended, so
    // there it goes on, with a harmless place for its element.
    template <class T> __device__ __forceinline__ T* instead() const {
#ifdef XP_HOST
        host::fail("an index is out of range");
#else
        if (!carry_on || sizeof(T) > sizeof record->sink) end_thread();
        return (T*)record->sink;
#endif
    }

private:
    static __device__ __noinline__ void report_failure(Record* record, unsigned site, long long index,
                                                       long long length, int axis) {
        const long long words[] = {index, length, axis};
        record->report(site, (const unsigned long long*)words, 3);
    }
};

// A number for each axis, which checks the axis that it is asked for.
struct PerAxis {
    const ptrdiff_t* values;
    int rank;
    Guard guard;

    __device__ __forceinline__ const ptrdiff_t& operator[](ptrdiff_t axis) const {
        return guard.refuses(axis, rank, Guard::axes) ? *guard.instead<ptrdiff_t>() : values[axis];
    }
};

// What stands for an array or an indexer where an axis is looked up, or an element's address is taken. See
// compile/checks.rs.
template <class Array>
struct Checked {
    Array& array;

    __device__ __forceinline__ PerAxis get() const { return {array.get(), Array::ndim, array.xp_guard()}; }
    __device__ __forceinline__ PerAxis shape() const { return {array.shape(), Array::ndim, array.xp_guard()}; }
    __device__ __forceinline__ PerAxis strides() const { return {array.strides(), Array::ndim, array.xp_guard()}; }

    __device__ __forceinline__ decltype(auto) operator[](ptrdiff_t position) const {
        return position == array.size() ? *(decltype(&array[position]))array.xp_end() : array[position];
    }
    template <class Int, int Rank> __device__ __forceinline__ decltype(auto) operator[](const Int (&index)[Rank]) const {
        return array[index];
    }
};

template <class T> __device__ __forceinline__ auto checked(T& array, int) -> decltype(array.xp_guard(), Checked<T>{array}) {
    return {array};
}
template <class T> __device__ __forceinline__ constexpr T& checked(T& other, long) { return other; }
template <class T> __device__ __forceinline__ constexpr decltype(auto) checked(T& any) { return checked(any, 0); }

}  // namespace xp

#define XP_GUARD xp::Guard guard_; public: __device__ xp::Guard xp_guard() const { return guard_; }
#define XP_NO_GUARD guard_ = {};
#define XP_CHECK(T, index, length, axis) \
    if (guard_.refuses(index, length, axis)) return guard_.template instead<T>();
#else
#define XP_GUARD
#define XP_NO_GUARD
#define XP_CHECK(T, index, length, axis)
#endif
