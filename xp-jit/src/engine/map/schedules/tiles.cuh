// The GPU schedule for transposed inputs. A block reads each `staged` input down the columns of its
// tile, where memory is consecutive, and hands it over through shared memory; everything else is
// accessed along the rows.
#pragma once
#include <xp/walk/tiling.cuh>

namespace xp {

// One operand's part of a tile, as one thread sees it.
template <class Operand, class Offset, int Height, int Width, int Threads>
struct TilePart {
    typedef typename Operand::Value Value;
    static constexpr int count = Height * Width / Threads;
    static constexpr int pitch = Width + 1;  // odd, so that a column spreads over the banks
    static constexpr bool is_staged = Operand::walk == staged;
    static constexpr int shared_bytes = is_staged ? (Height * pitch * sizeof(Value) + 15) / 16 * 16 : 0;

    const Operand& operand;
    const Offset corner;
    Value* const shared;
    Value values[count];

    XP_FN TilePart(const Operand& operand, Offset corner, char*& unused)
        : operand(operand), corner(corner), shared((Value*)unused) {
        unused += shared_bytes;
    }

    XP_FN decltype(auto) element(int row, int column) const {
        return operand.data[corner + operand.template step<Offset>(row, column)];
    }

    // Outputs wait until `get`: there the compiler can see whether the body needs their values.
    XP_FN void load(int height, int width) {
        if constexpr (!Operand::writes) {
#pragma unroll
            for (int k = 0; k < count; ++k) {
                const unsigned at = k * Threads + threadIdx.x;
                const int row = is_staged ? at % Height : at / Width;
                const int column = is_staged ? at / Height : at % Width;
                values[k] = row < height && column < width ? element(row, column) : Value();
            }
        }
    }

    XP_FN void stage() {
        if constexpr (is_staged) {
#pragma unroll
            for (int k = 0; k < count; ++k) {
                const unsigned at = k * Threads + threadIdx.x;
                shared[at % Height * pitch + at / Height] = values[k];
            }
        }
    }

    XP_FN Value& get(int k, int row, int column) {
        if constexpr (is_staged) values[k] = shared[row * pitch + column];
        else if constexpr (Operand::writes) values[k] = element(row, column);
        return values[k];
    }

    XP_FN void store(int k, int row, int column) {
        if constexpr (Operand::writes) element(row, column) = values[k];
    }
};

template <int Height, int Width, int Threads, class Body, class... Parts>
XP_FN void run_tile(int height, int width, Body& body, Parts&&... parts) {
    (parts.load(height, width), ...);
    (parts.stage(), ...);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Height * Width / Threads; ++k) {
        const unsigned at = k * Threads + threadIdx.x;
        const int row = at / Width, column = at % Width;
        if (row < height && column < width) {
            body(parts.get(k, row, column)...);
            (parts.store(k, row, column), ...);
        }
    }
}

template <int Height, int Width, int Threads, class Tiling, class Body, class... Operands>
XP_FN void tiles(const Tiling& tiling, Body body, const Operands&... operands) {
    await_stream();
    const auto tile = tiling.tile();
    typedef typename decltype(tile.corner)::Offset Offset;
    constexpr int bytes = (TilePart<Operands, Offset, Height, Width, Threads>::shared_bytes + ...);
    __shared__ uint4 shared[bytes / 16];
    char* unused = (char*)shared;
    run_tile<Height, Width, Threads>(
        tile.height, tile.width, body,
        TilePart<Operands, Offset, Height, Width, Threads>(operands, operands.offset(tile.corner),
                                                           unused)...);
}

}  // namespace xp
