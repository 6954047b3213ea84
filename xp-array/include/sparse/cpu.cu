// The product of gpu.cu, for blocks of one thread. A block takes the whole of each row that ends in its tile.

// A long row is summed in runs of this many entries, which keeps its rounding error small.
constexpr unsigned RUN = 1024;

__global__ void csr_dot(const Boundary* boundaries, const int* indptr, const int* indices, const T* data,
                        xp::View<const T, 2> x, xp::View<T, 2> y, void* ledger) {
    const unsigned width = y.shape(1), tile = blockIdx.x / width, column = blockIdx.x % width;
    for (unsigned row = boundaries[tile].row; row < boundaries[tile + 1].row; ++row) {
        Sum total = Sum(0);
        for (unsigned at = indptr[row], end = indptr[row + 1]; at < end;) {
            Sum sum = Sum(0);
            for (const unsigned stop = min(at + RUN, end); at < stop; ++at) {
                sum += widened(data[at]) * widened(x(indices[at], column));
            }
            total += sum;
        }
        y(row, column) = T(total);
    }
}
