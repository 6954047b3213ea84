#include <cooperative_groups.h>

// The index of the next block in the cluster, read from that block's shared memory.
__device__ int ask_next() {
    const auto cluster = cooperative_groups::this_cluster();
    __shared__ int index;
    index = blockIdx.x;
    cluster.sync();
    const int next = *cluster.map_shared_rank(&index, (cluster.block_rank() + 1) % cluster.num_blocks());
    cluster.sync();
    return next;
}

__global__ void next_block(int* y) { y[blockIdx.x] = ask_next(); }

__global__ void __cluster_dims__(2, 1, 1) next_in_pair(int* y) { y[blockIdx.x] = ask_next(); }
