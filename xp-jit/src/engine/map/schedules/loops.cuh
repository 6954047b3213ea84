// The CPU schedule. A block is one thread, which runs through its tile a row at a time.
#pragma once
#include <xp/walk/row.cuh>
#include <xp/walk/tiling.cuh>

namespace xp {

template <bool Independent, class Tiling, class Body, class... Operands>
XP_FN void loops(const Tiling& tiling, Body body, const Operands&... operands) {
    const auto tile = tiling.tile();
    for (long long row = 0; row < tile.height; ++row) {
        run_row<Independent>(
            tile.width, body,
            Row<Operands>(operands, operands.offset(tile.corner) + operands.step(row, 0LL))...);
    }
}

}  // namespace xp
