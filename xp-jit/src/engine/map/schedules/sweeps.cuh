// The GPU schedule for a body that adds to private bins (rust/bins.cuh). It is that of lanes.cuh, but each block does the work
// of many, so that it has to clear and empty its bins only once.
#pragma once
#include <xp/map/lanes.cuh>

namespace xp {

template <int Width, int Runs, int Threads, class Space, class Body, class... Operands>
XP_FN void sweeps(const Space& space, Body body, const Operands&... operands) {
    await_stream();
    typedef typename Space::Index Index;
    constexpr Index share = Width * Runs * Threads;
    const Index blocks = (Index)space.size / share + ((Index)space.size % share + Threads - 1) / Threads;
#pragma unroll 1
    for (Index block = blockIdx.x; block < blocks; block += gridDim.x) {
        run_block<Width, Runs, Threads>(space, block, body, operands...);
    }
}

}  // namespace xp
