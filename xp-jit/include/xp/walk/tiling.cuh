// A loop whose last two axes are cut into tiles, one for each block.
#pragma once
#include <xp/prelude.cuh>
#include <xp/walk/operand.cuh>

namespace xp {

template <class Index_, int Rank>
struct Tiling {
    typedef Index_ Index;
    Space<Index, Rank> tiles;
    unsigned long long rows, columns, height, width;

    struct Tile {
        Point<Index, Rank> corner;
        int height, width;  // less than the tiling's at the far edges
    };

    XP_FN Tile tile() const {
        Point<Index, Rank> corner = tiles.at(blockIdx.x);
        const Index top = corner.along[Rank - 2] *= (Index)height;
        const Index left = corner.along[Rank - 1] *= (Index)width;
        return {corner, (int)min((Index)height, (Index)rows - top),
                (int)min((Index)width, (Index)columns - left)};
    }
};

}  // namespace xp
