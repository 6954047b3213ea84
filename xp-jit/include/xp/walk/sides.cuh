// What the schedules for pairs share. They have two axes: threads lie along one, with Runs places each, and every thread
// loops along the other. An operand's walk says which of the two it moves along:
//
//   owned     only the threads' axis, so it is loaded once, into registers
//   staged    only the loop's axis, so the block loads a tile of it into shared memory
//   strided   both, so it is loaded for each pair
//
// A place may have several components, such as those of a force. An operand that is the same for all of them has one copy,
// and so the compiler computes only once what the components have in common.
#pragma once
#include <xp/prelude.cuh>
#include <xp/walk/bundle.cuh>

// Stands before the loop over a thread's places. The host's compiler vectorises that loop.
#if !defined(XP_HOST)
#define XP_EACH_PLACE _Pragma("unroll")
#elif defined(__clang__)
#define XP_EACH_PLACE _Pragma("clang loop vectorize(assume_safety)")
#else
#define XP_EACH_PLACE _Pragma("GCC ivdep")
#endif

namespace xp {

// Marks an operand that differs between the components of a place.
template <class Operand> struct Varying : Operand {};
template <class Operand> XP_FN Varying<Operand> varying(const Operand& operand) { return {operand}; }

template <class Operand, int Components> constexpr int copies_of = 1;
template <class Operand, int Components> constexpr int copies_of<Varying<Operand>, Components> = Components;

// Lets a plain element be taken for a bundle of one item.
template <class Value> struct Bundling {
    typedef Value Item;
    static constexpr int length = 1;
    template <class Data> static XP_FN Item load(const Data& data, long long offset, int) { return data[offset]; }
    static XP_FN Item& item(Value& value, int) { return value; }
};

template <class Item_, int Length> struct Bundling<Items<Item_, Length>> {
    typedef Item_ Item;
    static constexpr int length = Length;
    template <class Data> static XP_FN Item load(const Data& data, long long offset, int k) { return data.item(offset, k); }
    static XP_FN Item& item(Items<Item, Length>& value, int k) { return value.items[k]; }
};

// One operand, as one thread sees it. `Places` gives the Points `own(run, copy)` at the start of the loop, `shared(copy, k)`
// for the whole block, and `moved(k)`, which is the way from the start of the loop to its step k.
template <class Operand, class Places, Walk = Operand::walk> struct Side;

template <class Operand, class Places>
struct Side<Operand, Places, owned> {
    typedef typename Operand::Value Value;
    typedef Bundling<Value> Parts;
    static constexpr int copies = copies_of<Operand, Places::components>, shared_bytes = 0;
    typename Parts::Item items[copies][Parts::length][Places::runs];

    XP_FN Side(const Operand& operand, const Places& places, char*&) {
#pragma unroll
        for (int run = 0; run < Places::runs; ++run) {
#pragma unroll
            for (int copy = 0; copy < copies; ++copy) {
                const long long offset = operand.offset(places.own(run, copy));
#pragma unroll
                for (int k = 0; k < Parts::length; ++k) items[copy][k][run] = Parts::load(operand.data, offset, k);
            }
        }
    }

    XP_FN void stage(const Places&, typename Places::Index, int) {}

    XP_FN Value get(const Places&, int run, int component, typename Places::Index, int) const {
        Value value;
        XP_UNROLL
        for (int k = 0; k < Parts::length; ++k) Parts::item(value, k) = items[component % copies][k][run];
        return value;
    }

    XP_FN void put(const Places&, int, typename Places::Index, int, const Value&) const {}
};

template <class Operand, class Places>
struct Side<Operand, Places, staged> {
    typedef typename Operand::Value Value;
    typedef Bundling<Value> Parts;
    static constexpr int copies = copies_of<Operand, Places::components>;
    static constexpr int shared_bytes = (Places::tile * copies * sizeof(Value) + 15) / 16 * 16;
    const Operand& operand;
    Value* const tile;

    XP_FN Side(const Operand& operand, const Places&, char*& unused) : operand(operand), tile((Value*)unused) {
        unused += shared_bytes;
    }

    // Loads `count` steps from `start` on. All of a block's threads call this, between two barriers.
    XP_FN void stage(const Places& places, typename Places::Index start, int count) {
#pragma unroll 1
        for (unsigned at = threadIdx.x; at < count * copies * Parts::length; at += blockDim.x) {
            const unsigned slot = at / Parts::length, k = at % Parts::length;
            const long long offset = operand.offset(places.shared(slot % copies, start + slot / copies));
            Parts::item(tile[slot], k) = Parts::load(operand.data, offset, k);
        }
    }

    XP_FN Value get(const Places&, int, int component, typename Places::Index, int step) const {
        Value value;
        XP_UNROLL
        for (int k = 0; k < Parts::length; ++k) {
            Parts::item(value, k) = Parts::item(tile[step * copies + component % copies], k);
        }
        return value;
    }

    XP_FN void put(const Places&, int, typename Places::Index, int, const Value&) const {}
};

// This also serves for `rows`, which is how the host walks neighbouring elements.
template <class Operand, class Places, Walk>
struct Side {
    typedef typename Operand::Value Value;
    typedef typename Places::Index Index;
    static constexpr int copies = copies_of<Operand, Places::components>, shared_bytes = 0;
    const Operand operand;

    XP_FN Side(const Operand& operand, const Places&, char*&) : operand(operand) {}

    XP_FN void stage(const Places&, Index, int) {}

    XP_FN decltype(auto) element(const Places& places, int run, int copy, Index k) const {
        return operand.data[operand.offset(places.own(run, copy)) + operand.offset(places.moved(k))];
    }

    XP_FN Value get(const Places& places, int run, int component, Index start, int step) const {
        return element(places, run, component % copies, start + step);
    }

    XP_FN void put(const Places& places, int run, Index start, int step, const Value& value) const {
        if constexpr (Operand::writes) element(places, run, 0, start + step) = value;
    }
};

// Hands `use` a Side for each operand.
template <class Places, class Use, class... Operands>
XP_FN void with_sides(const Places& places, Use use, const Operands&... operands) {
    __shared__ uint4 shared[(Side<Operands, Places>::shared_bytes + ... + 16) / 16];
    char* unused = (char*)shared;
    use(Side<Operands, Places>(operands, places, unused)...);
}

}  // namespace xp
