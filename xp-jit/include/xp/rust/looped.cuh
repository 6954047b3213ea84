// Runs a #[kernel] whose threads never meet as a plain loop on the CPU (cpp/kernel.rs). Each block of the launch that runs
// is one thread, and takes a share of the blocks that the user has asked for.
#pragma once
#include <xp/rust/types.cuh>

namespace rs {

// The launch that the user has asked for.
struct Looping {
    u64 blocks[3], threads[3];
};

template <class Function> XP_FN void loop_over(const Context& context, const Looping& asked, Function function) {
    Turn turn{context, {}, {}, {u32(asked.threads[0]), u32(asked.threads[1]), u32(asked.threads[2])},
              {u32(asked.blocks[0]), u32(asked.blocks[1]), u32(asked.blocks[2])}};
    const unsigned __int128 count = asked.blocks[0] * asked.blocks[1] * asked.blocks[2];
    const u64 first = count * blockIdx.x / gridDim.x, end = count * (blockIdx.x + 1) / gridDim.x;
    auto &thread = turn.threadIdx, &block = turn.blockIdx;
    block = {u32(first % asked.blocks[0]), u32(first / asked.blocks[0] % asked.blocks[1]), u32(first / asked.blocks[0] / asked.blocks[1])};
    for (u64 left = end - first; left > 0; --left) {
        for (thread.z = 0; thread.z < turn.blockDim.z; ++thread.z) {
            for (thread.y = 0; thread.y < turn.blockDim.y; ++thread.y) {
                for (thread.x = 0; thread.x < turn.blockDim.x; ++thread.x) function(turn);
            }
        }
        if (++block.x < turn.gridDim.x) continue;
        if (block.x = 0; ++block.y == turn.gridDim.y) block.y = 0, ++block.z;
    }
}

}  // namespace rs
