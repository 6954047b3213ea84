// Private bins, for atomic updates whose results nobody reads (src/fuse/bins.rs). A block gathers its updates of one array in
// shared memory, and passes the totals on when it ends. How it does so depends on the span of the array:
//
//   short    each element has up to 32 bins, so the lanes of a warp neither collide nor share a bank
//   medium   each element has one bin or a few, and lanes that have the same element first combine their values
//   long     an element gets a bin if it is the first to ask for that one. So those that are frequent soon have theirs, and
//            the others are updated where they are
//
// A schedule that has bins defines XP_BIN_THREADS, the size of its blocks. In any other, updates go straight to the array.
#pragma once
#include <xp/rust/atomics.cuh>

namespace rs { namespace bins {

#define XP_KIND(Name, method, neutral, combined)                                                    \
    struct Name {                                                                                   \
        template <class T> static XP_FN T identity() { return neutral; }                            \
        template <class T> static XP_FN T combine(Site site, T a, T b) { return combined; }         \
        template <class T> static XP_FN void apply(Site site, Atomic<T>& cell, T value) {           \
            atomic::method(site, cell, value);                                                      \
        }                                                                                           \
    };

// `min` and `max` pass over a NaN.
template <class T, bool Least> XP_FN T extreme() {
    if constexpr (Kind<T>::real) return XP_NAN;
    else return Least ? Kind<T>::least : Kind<T>::most;
}

XP_KIND(Add, fetch_add, rs::neg(T(0)), rs::add(a, b))
XP_KIND(Min, fetch_min, (extreme<T, false>()), num::min(site, a, b))
XP_KIND(Max, fetch_max, (extreme<T, true>()), num::max(site, a, b))
XP_KIND(And, fetch_and, T(-1), a & b)
XP_KIND(Or, fetch_or, T(0), a | b)
XP_KIND(Xor, fetch_xor, T(0), a ^ b)
#undef XP_KIND

// The bins of the array that is the parameter with this Number. They take a quarter more than Bytes.
template <class T, class How, int Number, int Bytes>
struct Bins {
    typedef typename xp::conditional<is_half<T>, f32, typename xp::conditional<(sizeof(T) < 4), i32, T>::type>::type Bin;
    const Context& context;
    // The array lies within these elements.
    Atomic<T>* first;
    usize span;

    XP_FN Bins(const Context& context, Slice<Atomic<T>> array) : context(context), first(array.items), span(array.len) {}

    template <usize Rank>
    XP_FN Bins(const Context& context, const View<Atomic<T>, Rank>& array) : context(context), first(array.first), span(1) {
        XP_UNROLL
        for (usize axis = 0; axis < Rank; ++axis) {
            const isize reach = (array.shape.items[axis] ? array.shape.items[axis] - 1 : 0) * array.strides.items[axis];
            first += reach < 0 ? reach : 0;
            span += reach < 0 ? -reach : reach;
        }
    }

#ifndef XP_BIN_THREADS
    XP_FN T update(Site site, Atomic<T>& cell, T value) const { return How::apply(site, cell, value), value; }
#else
    static constexpr u32 threads = XP_BIN_THREADS, count = Bytes / sizeof(Bin), slots = count / 4;
    // Each element has 2^shift bins. A lone thread needs only one.
    static constexpr int most_shift = threads == 1 ? 0 : 5, least_short_shift = threads == 1 ? 0 : 3;

    struct Table {
        Atomic<Bin> bins[count];
        u32 owners[slots];  // of a long array's bins: 1 more than the element, or 0
    };

    static XP_FN Table& table() {
        __shared__ Table shared;
        return shared;
    }

    // It is negative for a long array.
    static XP_FN int shift_for(usize span) { return span > count ? -1 : shift_for_few(span); }
    static XP_FN int shift_for_few(u32 span) { return min(most_shift, __clz(span - 1) - __clz(count - 1)); }
    XP_FN int shift() const { return shift_for(span + (span == 0)); }

    static XP_FN void gather(Site site, u32 bin, Bin value) {
        Atomic<Bin>& cell = table().bins[bin];
        if constexpr (threads == 1) cell.value = How::combine(site, cell.value, value);
        // Unlike one in an array, an addition in shared memory keeps subnormals.
        else if constexpr (xp::is_same<How, Add>::value && xp::is_same<Bin, f32>::value) atomicAdd(&cell.value, value);
        else How::apply(site, cell, value);
    }

    static XP_FN u32 bin_of(u32 element, int shift) { return (element << (shift & 31)) + (threads == 1 ? 0 : threadIdx.x & ((1u << (shift & 31)) - 1)); }

    // If many lanes of a whole warp have one element, the first of them takes their values, and the others are done.
    static XP_FN bool is_done_in_warp(Site site, u32 element, Bin& value) {
#ifndef XP_HOST
        if (__activemask() != ~0u) return false;
        const u32 twins = __ballot_sync(~0u, element == __shfl_xor_sync(~0u, element, 1));
        if (__popc(twins) < 4) return false;
        const u32 leader = __ffs(twins) - 1;
        const bool is_among = element == __shfl_sync(~0u, element, leader);
        Bin total = is_among ? value : How::template identity<Bin>();
#pragma unroll
        for (int flip = 1; flip < warpSize; flip *= 2) total = How::combine(site, total, __shfl_xor_sync(~0u, total, flip));
        value = is_among ? total : value;
        return is_among && threadIdx.x % warpSize != leader;
#else
        return false;
#endif
    }

    // One copy of this serves all the elements that a thread holds.
    static __device__ __noinline__ void update_apart(Atomic<T>* first, usize span, Atomic<T>& cell, Bin value) {
        const Context none{};
        const Site site{none};
        if (span >= ~0u) return How::apply(site, cell, cast<T>(value));
        const u32 element = &cell - first;
        if (is_done_in_warp(site, element, value)) return;
        if (span <= count) return gather(site, bin_of(element, shift_for_few(span)), value);
        const u32 slot = (element ^ element >> 11 ^ element >> 22) % slots;
        u32& place = table().owners[slot];
        const u32 owner = threads == 1 ? (place = place ? place : element + 1) : atomicCAS(&place, 0, element + 1);
        if (owner == 0 || owner == element + 1) gather(site, slot, value);
        else How::apply(site, cell, cast<T>(value));
    }

    // The result means nothing.
    XP_FN T update(Site site, Atomic<T>& cell, T value) const {
        const u32 bin = bin_of(&cell - first, shift_for_few(span));
        if (__builtin_expect(span <= count >> least_short_shift, true)) gather(site, bin, cast<Bin>(value));
        else update_apart(first, span, cell, cast<Bin>(value));
        return value;
    }

    // All of a block's threads call this before the first update, and `close` after the last.
    XP_FN void open() const {
        const u32 used = shift() < 0 ? slots : span << shift();
        for (u32 bin = threadIdx.x; bin < used; bin += threads) {
            table().bins[bin].value = How::template identity<Bin>();
            if (shift() < 0) table().owners[bin] = 0;
        }
        __syncthreads();
    }

    XP_FN void close() const {
        __syncthreads();
        const Site site{context};
        const Bin identity = How::template identity<Bin>();
        const u32 copies = shift() < 0 ? 1 : 1 << shift();
        for (u32 at = threadIdx.x; at < (shift() < 0 ? slots : span); at += threads) {
            // Neighbouring threads begin with different copies, which lie in different banks.
            Bin total = identity;
            for (u32 k = 0; k < copies; ++k) total = How::combine(site, total, table().bins[at * copies + ((at + k) & (copies - 1))].value);
            // What nobody has updated need not even be part of the array.
            typedef atomic::Word<sizeof(Bin)> Bits;
            if (same_bits<Bits>(total) == same_bits<Bits>(identity) || (total != total && identity != identity)) continue;
            How::apply(site, first[shift() < 0 ? table().owners[at] - 1 : at], cast<T>(total));
        }
    }
#endif
};

} }
