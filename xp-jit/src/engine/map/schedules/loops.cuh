// The CPU schedule. A block is one thread, which runs through its tile a row at a time.
#pragma once
#include <xp/walk/margins.cuh>
#include <xp/walk/row.cuh>
#include <xp/walk/tiling.cuh>

namespace xp {

// An operand as the loops over one tile see it.
template <class Operand, bool IsCopied = Operand::walk == staged> struct Tiled {
    const Operand& operand;
    template <class Tile> XP_FN Tiled(const Operand& operand, const Tile&) : operand(operand) {}
    XP_FN const Operand& view() const { return operand; }
};

// A transposed input is read down its columns into a buffer. `COPIED_TILE` in ../plan/mod.rs has the same sizes.
template <class Operand> struct Tiled<Operand, true> {
    typedef typename Operand::Value Value;
    // The padding spreads a column over the cache's sets.
    static constexpr long long height = 64, pitch = 256 + 64 / sizeof(Value);
    alignas(64) char buffer[height * pitch * sizeof(Value)];

    struct View : Access<const Value> {
        static constexpr Walk walk = rows;
        const Value* data;
        template <class Point> XP_FN long long offset(const Point&) const { return 0; }
        XP_FN long long step(long long row, long long column) const { return row * pitch + column; }
    };

    template <class Tile> XP_FN Tiled(const Operand operand, const Tile tile) {
        const auto corner = operand.data + operand.offset(tile.corner);
        for (long long column = 0; column < tile.width; ++column) {
            const auto ahead = corner + operand.step(0LL, column + 8);
            for (long long row = 0; row < height; row += 64 / sizeof(Value)) __builtin_prefetch(ahead + operand.step(row, 0LL));
            for (long long row = 0; row < tile.height; ++row) ((Value*)buffer)[row * pitch + column] = corner[operand.step(row, column)];
        }
    }

    XP_FN View view() const { return {{}, (const Value*)buffer}; }
};

template <bool Independent, class Index, int Rank, class Tile, class Body, class... Operands>
XP_FN void run_tile(const Tiling<Index, Rank>& tiling, const Tile tile, const Body& body, const Operands&... operands) {
    for (long long row = 0; row < tile.height; ++row) {
        const auto run = [&](long long first, long long end, const auto& form) XP_INLINE {
            run_row<Independent>(end - first, form,
                                 Row<Operands>(operands, operands.offset(tile.corner) + operands.step(row, first))...);
        };
        if constexpr (has_margins<Body>) {
            bool is_inside = Body::is_inside(Rank - 2, tile.corner.along[Rank - 2] + row, 1, tiling.rows);
            for (int k = 0; k < Rank - 2; ++k) is_inside &= Body::is_inside(k, tile.corner.along[k], 1, tiling.tiles.axes[k].extent);
            const long long left = tile.corner.along[Rank - 1], margin = Body::margin(Rank - 1), width = tile.width;
            const long long first = is_inside ? min(max(margin - left, 0LL), width) : width;
            const long long end = max(first, min((long long)tiling.columns - margin - left, width));
            run(first, end, body.inner);
#pragma GCC unroll 1
            for (int side = 0; side < 2; ++side) run(side == 0 ? 0 : end, side == 0 ? first : width, body);
        } else {
            run(0, tile.width, body);
        }
    }
}

template <bool Independent, class Tiling, class Body, class... Operands>
XP_FN void loops(const Tiling& tiling, Body body, const Operands&... operands) {
    const auto tile = tiling.tile();
    run_tile<Independent>(tiling, tile, body, Tiled<Operands>(operands, tile).view()...);
}

}  // namespace xp
