// The main GPU schedule. A thread takes Runs runs of Width consecutive elements, a block apart. It
// loads them all into registers, runs the body on each, and stores the outputs. Outputs are loaded
// too, since a body may read one or leave it alone; the compiler drops the load where it does not.
#pragma once
#include <xp/map/single.cuh>
#include <xp/walk/lanes.cuh>

namespace xp {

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
XP_FN void run_block(const Space& space, typename Space::Index block, Body& body, const Operands&... operands) {
    typedef typename Space::Index Index;
    constexpr Index share = Width * Runs * Threads;
    const Index full_blocks = (Index)space.size / share;
    if (block < full_blocks) {
        return run_lanes<Width, Runs, Width * Threads>(
            space, block * share + threadIdx.x * Width, body, Lanes<Operands, Width, Runs>(operands)...);
    }
    const Index flat = full_blocks * share + (block - full_blocks) * Threads + threadIdx.x;
    if (flat < (Index)space.size) run_one(space.at(flat), body, operands...);
}

template <int Width, int Runs, int Threads, class Space, class Body, class... Operands>
XP_FN void lanes(const Space& space, Body body, const Operands&... operands) {
    await_stream();
    run_block<Width, Runs, Threads>(space, blockIdx.x, body, operands...);
}

}  // namespace xp
