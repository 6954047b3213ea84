#include <cub/block/block_reduce.cuh>

template <int Threads>
__global__ void block_sums(const int* x, int* sums) {
    using Reduce = cub::BlockReduce<int, Threads>;
    __shared__ typename Reduce::TempStorage storage;
    const int sum = Reduce(storage).Sum(x[blockIdx.x * Threads + threadIdx.x]);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}
