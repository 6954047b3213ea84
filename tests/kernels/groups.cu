#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

// Needs a cooperative launch.
__global__ void subtract_total(int* x, int* total) {
    const cg::grid_group grid = cg::this_grid();
    atomicAdd(total, x[grid.thread_rank()]);
    grid.sync();
    x[grid.thread_rank()] -= *total;
}

// Six results for each thread.
__global__ void in_tiles(const int* x, int (*y)[6]) {
    const cg::thread_block block = cg::this_thread_block();
    const auto tile = cg::tiled_partition<8>(block);
    const int at = cg::this_grid().thread_rank(), mine = x[at];
    y[at][0] = cg::reduce(tile, mine, cg::plus<int>());
    y[at][1] = cg::exclusive_scan(tile, mine);
    y[at][2] = tile.shfl_down(mine, 3);
    y[at][3] = tile.ballot(mine % 3 == 0);
    y[at][4] = tile.meta_group_rank() * 100 + tile.thread_rank();

    __shared__ int last;
    if (block.thread_rank() == block.size() - 1) last = mine;
    cg::sync(block);
    y[at][5] = last;
}
