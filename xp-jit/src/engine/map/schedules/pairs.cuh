// The schedule for a table over pairs, such as distances, whose inputs are bundles that belong to its rows or to its columns
// (walk/sides.cuh). A thread serves Runs columns, and goes down the rows of its block's tile.
#pragma once
#include <xp/walk/sides.cuh>
#include <xp/walk/tiling.cuh>

namespace xp {

template <class Index_, int Rank, int Runs, int Height, int Threads>
struct Columns {
    typedef Index_ Index;
    static constexpr int runs = Runs, components = 1, tile = Height;
    const Point<Index, Rank> corner;
    const int width;

    // A run beyond the tile has the last column's inputs, and does nothing with them.
    XP_FN auto own(int run, int) const {
        Point<Index, Rank> point = corner;
        const int column = Threads == 1 ? run : run * Threads + threadIdx.x;
        point.along[Rank - 1] += width == Runs * Threads ? column : min(column, width - 1);
        return point;
    }

    XP_FN auto shared(int, Index row) const {
        Point<Index, Rank> point = corner;
        point.along[Rank - 2] += row;
        return point;
    }

    XP_FN auto moved(Index row) const {
        Point<Index, Rank> point{};
        point.along[Rank - 2] = row;
        return point;
    }
};

template <int Runs, int Height, int Threads, class Index, int Rank, class Body, class... Operands>
XP_FN void pairs(const Tiling<Index, Rank>& tiling, Body body, const Operands&... operands) {
    await_stream();
    const auto tile = tiling.tile();
    typedef Columns<Index, Rank, Runs, Height, Threads> Places;
    const Places places{tile.corner, tile.width};
    const auto fill = [&](auto&&... sides) XP_INLINE {
        (sides.stage(places, 0, tile.height), ...);
        __syncthreads();
        const auto one = [&](const Places& places, int run, int row) XP_INLINE {
            [&](auto... values) XP_INLINE {
                body(values...);
                (sides.put(places, run, 0, row, values), ...);
            }(sides.get(places, run, 0, 0, row)...);
        };
        // A whole tile has no branches, so that its runs share the loads of a row's inputs.
        if (tile.width == Runs * Threads) {
            const Places whole{tile.corner, Runs * Threads};
#pragma unroll 1
            for (int row = 0; row < tile.height; ++row) {
                XP_EACH_PLACE
                for (int run = 0; run < Runs; ++run) one(whole, run, row);
            }
            return;
        }
#pragma unroll
        for (int run = 0; run < Runs; ++run) {
            if (run * Threads + (int)threadIdx.x >= tile.width) break;
#pragma unroll 1
            for (int row = 0; row < tile.height; ++row) one(places, run, row);
        }
    };
    with_sides(places, fill, operands...);
}

}  // namespace xp
