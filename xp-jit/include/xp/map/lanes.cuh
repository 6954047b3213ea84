// The main GPU schedule. A thread takes Runs runs of Width consecutive elements, a block apart. It
// loads them all into registers, runs the body on each, and stores the outputs. Outputs are loaded
// too, since a body may read one or leave it alone; the compiler drops the load where it does not.
#pragma once
#include <xp/map/operand.cuh>

namespace xp {

template <int Bytes> struct Word;
template <> struct Word<2> { typedef unsigned short type; };
template <> struct Word<4> { typedef unsigned type; };
template <> struct Word<8> { typedef uint2 type; };
template <> struct Word<16> { typedef uint4 type; };

// One operand's elements, as one thread holds them.
template <class Operand, int Width, int Runs>
struct Lanes {
    typedef typename Operand::Value Value;
    static constexpr bool vector =
        Width > 1 && Operand::in_memory && (Operand::walk == dense || Operand::walk == rows);

    const Operand& operand;
    Value values[Runs][Width];

    XP_FN explicit Lanes(const Operand& operand) : operand(operand) {}

    template <class Space, class Index>
    XP_FN decltype(auto) element(const Space& space, Index flat) const {
        return operand.data[operand.offset(space.at(flat))];
    }

    template <class Space, class Index> XP_FN void load(int run, const Space& space, Index first) {
        if constexpr (vector) {
            const auto word = *(const typename Word<sizeof values[0]>::type*)&element(space, first);
            memcpy(values[run], &word, sizeof word);
        } else if constexpr (Operand::walk != in_place) {
#pragma unroll
            for (int lane = 0; lane < Width; ++lane) {
                values[run][lane] = element(space, Operand::walk == splat ? first : first + lane);
            }
        }
    }

    template <class Space, class Index>
    XP_FN decltype(auto) get(int run, int lane, const Space& space, Index first) {
        if constexpr (Operand::walk == in_place) return element(space, first + lane);
        else return (values[run][lane]);
    }

    template <class Space, class Index> XP_FN void store(int run, const Space& space, Index first) {
        if constexpr (Operand::writes && vector) {
            typename Word<sizeof values[0]>::type word;
            memcpy(&word, values[run], sizeof word);
            *(decltype(word)*)&element(space, first) = word;
        } else if constexpr (Operand::writes && Operand::walk != in_place) {
#pragma unroll
            for (int lane = 0; lane < Width; ++lane) element(space, first + lane) = values[run][lane];
        }
    }
};

template <int Width, int Runs, int Apart, class Space, class Index, class Body, class... Held>
XP_FN void run_lanes(const Space& space, Index first, Body& body, Held&&... held) {
#pragma unroll
    for (int run = 0; run < Runs; ++run) (held.load(run, space, first + run * Apart), ...);
#pragma unroll
    for (int run = 0; run < Runs; ++run) {
#pragma unroll
        for (int lane = 0; lane < Width; ++lane) {
            body(held.get(run, lane, space, first + run * Apart)...);
        }
    }
#pragma unroll
    for (int run = 0; run < Runs; ++run) (held.store(run, space, first + run * Apart), ...);
}

// Blocks past the last full share take the remaining elements one to a thread, so that the others
// check no bounds and nobody finishes late.
template <int Width, int Runs, int Threads, class Space, class Body, class... Operands>
XP_FN void lanes(const Space& space, Body body, const Operands&... operands) {
    await_stream();
    typedef typename Space::Index Index;
    constexpr Index share = Width * Runs * Threads;
    const Index block = blockIdx.x, full_blocks = share == Threads ? 0 : (Index)space.size / share;
    if constexpr (share != Threads) {
        if (block < full_blocks) {
            return run_lanes<Width, Runs, Width * Threads>(
                space, block * share + threadIdx.x * Width, body,
                Lanes<Operands, Width, Runs>(operands)...);
        }
    }
    const Index flat = full_blocks * share + (block - full_blocks) * Threads + threadIdx.x;
    if (flat < (Index)space.size) {
        run_lanes<1, 1, 0>(space, flat, body, Lanes<Operands, 1, 1>(operands)...);
    }
}

}  // namespace xp
