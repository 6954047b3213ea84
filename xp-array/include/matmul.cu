// Products of matrices of integers, for which there is no library. A block takes one tile of the result
// at a time, and each thread EACH × EACH elements of that. Sum is unsigned, so it wraps.
#include <xp/view.cuh>

constexpr int EACH = TILE / SIDE, DEPTH = 16;

// Copies DEPTH terms for each of a tile's lines, with zeros beyond the ends. Neighbouring threads follow memory.
__device__ __forceinline__ void bring(Sum (&tile)[DEPTH][TILE + 4], const T* first, long long lines, long long terms, long long line_step, long long term_step) {
#pragma unroll
    for (int turn = 0; turn < DEPTH * TILE; turn += SIDE * SIDE) {
        const int at = turn + threadIdx.x;
        const int line = term_step == 1 ? at / DEPTH : at % TILE, term = term_step == 1 ? at % DEPTH : at / TILE;
        tile[term][line] = line < lines && term < terms ? first[line * line_step + term * term_step] : 0;
    }
}

// The shapes are [count, m, k], [count, k, n] and [count, m, n].
__global__ void __launch_bounds__(SIDE * SIDE) matmul(xp::View<const T, 3> a, xp::View<const T, 3> b, xp::View<T, 3> c) {
    __shared__ __align__(16) Sum left[DEPTH][TILE + 4], right[DEPTH][TILE + 4];
    const long long m = c.shape(1), n = c.shape(2), k = a.shape(2);
    const long long down = (m + TILE - 1) / TILE, across = (n + TILE - 1) / TILE;
    const int y = threadIdx.x / SIDE * EACH, x = threadIdx.x % SIDE * EACH;
    for (long long tile = blockIdx.x; tile < c.shape(0) * down * across; tile += gridDim.x) {
        const long long one = tile / across / down, row = tile / across % down * TILE, column = tile % across * TILE;
        Sum sums[EACH][EACH] = {};
        for (long long done = 0; done < k; done += DEPTH) {
            bring(left, &a(one, row, done), m - row, k - done, a.stride(1), a.stride(2));
            bring(right, &b(one, done, column), n - column, k - done, b.stride(2), b.stride(1));
            __syncthreads();
#pragma unroll
            for (int term = 0; term < DEPTH; ++term) {
#pragma unroll
                for (int at = 0; at < EACH * EACH; ++at)
                    sums[at / EACH][at % EACH] += left[term][y + at / EACH] * right[term][x + at % EACH];
            }
            __syncthreads();
        }
#pragma unroll
        for (int at = 0; at < EACH * EACH; ++at) {
            const long long i = row + y + at / EACH, j = column + x + at % EACH;
            if (i < m && j < n) c(one, i, j) = sums[at / EACH][at % EACH];
        }
    }
}
