// The schedule for a reduction over pairs, in which some inputs belong to the outputs and the others to the reduced axes
// (walk/sides.cuh). A thread serves Runs outputs of Components numbers each, and goes through its block's share of the
// reduced axes (fold.cuh) a Tile at a time.
#pragma once
#include <xp/reduce/arrival.cuh>
#include <xp/reduce/team.cuh>
#include <xp/walk/sides.cuh>

namespace xp {

// The kept axes are in three groups: those of the batch, those that the threads lie along, and that of the components.
struct Pairing {
    unsigned long long places, blocks;  // along the second group
};

template <class Loop, int Runs, int Components, int Tile>
struct Outputs {
    typedef typename Loop::Index Index;
    static constexpr int runs = Runs, components = Components, tile = Tile;
    const Loop& loop;
    const Index start, places, first;  // of this item of the batch; and this thread's first place in that

    XP_FN Outputs(const Loop& loop, const Pairing& pairing)
        : loop(loop),
          start(blockIdx.x / (unsigned)pairing.blocks * (Index)pairing.places),
          places(pairing.places),
          first(blockIdx.x % (unsigned)pairing.blocks * (Index)(Runs * blockDim.x) + threadIdx.x) {}

    XP_FN bool is_live(int run) const { return first + run * blockDim.x < places; }

    // A run beyond the last place goes through that once more, and writes nothing.
    XP_FN Index output(int run, int component) const {
        return (start + min(first + run * blockDim.x, places - 1)) * Components + component;
    }

    XP_FN auto own(int run, int copy) const { return loop.line(output(run, copy), 0).at(0); }
    XP_FN auto shared(int copy, Index k) const { return loop.line(start * Components + copy, k).at(k); }
    XP_FN auto moved(Index k) const { return decltype(loop.line(0, 0)){{}, loop.inner}.at(k); }
};

template <int Unroll, class Places, class Body, class Sums, class... Sides>
XP_FN void fold_tile(const Places& places, typename Places::Index start, int count, const Body& body, Sums& sums,
                     Sides&... sides) {
    const auto fold_step = [&](int step) XP_INLINE {
        XP_EACH_PLACE
        for (int run = 0; run < Places::runs; ++run) {
            XP_UNROLL
            for (int component = 0; component < Places::components; ++component) {
                const auto map = [&](auto... at) XP_INLINE { return body._xp_map(at...); };
                sums.of[component * Places::runs + run].add(body, map(sides.get(places, run, component, start, step)...));
            }
        }
    };
    int step = 0;
    if constexpr (Unroll > 1) {
#pragma unroll 1
        for (; step + Unroll <= count; step += Unroll) {
#pragma unroll
            for (int k = 0; k < Unroll; ++k) fold_step(step + k);
        }
    }
#pragma unroll 1
    for (; step < count; ++step) fold_step(step);
}

template <int Runs, int Components, int Tile, int Unroll, class Loop, class Body, class Inputs, class Results>
XP_FN void pairs(const Loop& loop, const Pairing& pairing, const Scratch& scratch, const Body& body, Inputs inputs,
                 Results results) {
    await_stream();
    typedef typename Loop::Index Index;
    const unsigned shares = scratch.shares<Total<Body>>();
    if (blockIdx.y >= shares) return;
    owe_arrival(scratch, shares);
    const Outputs<Loop, Runs, Components, Tile> places(loop, pairing);
    const Index length = (loop.length() + shares - 1) / shares;
    const Index begin = blockIdx.y * length, end = min(begin + length, loop.length());

    // Each tile has totals of its own, so that rounding errors grow slowly.
    Totals<Body, Runs * Components> totals, recent;
    totals.clear(body);
    const auto fold = [&](auto&&... sides) XP_INLINE {
#pragma unroll 1
        for (Index start = begin; start < end; start += Tile) {
            const int count = min(end - start, (Index)Tile);
            __syncthreads();
            (sides.stage(places, start, count), ...);
            __syncthreads();
            recent.clear(body);
            fold_tile<Unroll>(places, start, count, body, recent, sides...);
            totals.merge(body, &recent);
        }
    };
    inputs([&](const auto&... list) XP_INLINE { with_sides(places, fold, list...); });

    const auto each_output = [&](auto visit) XP_INLINE {
#pragma unroll
        for (int at = 0; at < Runs * Components; ++at) {
            if (places.is_live(at % Runs)) visit(totals.of[at], places.output(at % Runs, at / Runs));
        }
    };
    if (shares > 1) {
        Total<Body>* const partials = (Total<Body>*)scratch.partials;
        each_output([&](auto& total, Index output) XP_INLINE {
            memcpy(partials + blockIdx.y * loop.outputs() + output, &total, sizeof total);
        });
        if (!is_last_to_arrive(scratch, shares)) return;
        totals.clear(body);
#pragma unroll 4
        for (unsigned share = 0; share < shares; ++share) {
            each_output([&](auto& total, Index output) XP_INLINE {
                total.merge(body, partials[share * loop.outputs() + output]);
            });
        }
    }
    each_output([&](auto& total, Index output) XP_INLINE {
        const auto point = loop.line(output, 0).at(0);
        results([&](const auto&... list) XP_INLINE {
            [&](auto... values) XP_INLINE {
                body._xp_post(total.room.value, values...);
                (list.put(point, values), ...);
            }(list.data[list.offset(point)]...);
        });
    });
}

}  // namespace xp
