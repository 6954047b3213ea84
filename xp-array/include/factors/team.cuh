// What the kernels for small matrices share. A team of threads works on one matrix in shared memory, and a block has one team
// or several. All teams pass the same barriers. The stacks in global memory are contiguous by columns.

typedef decltype(op::re(T())) R;
constexpr R EPSILON = sizeof(R) == 4 ? 0x1p-23 : 0x1p-52;
// The host scales a matrix so that its largest element is about 1. A column whose squared length is below this counts as 0.
constexpr R NEGLIGIBLE = EPSILON * EPSILON * EPSILON * EPSILON;

// A matrix in shared memory. Its columns are an odd distance apart, so both a row and a column spread over the banks.
struct Tile {
    T* first;
    int rows, columns;

    __device__ T& operator()(int row, int column) const { return first[column * (rows | 1) + row]; }
};

class Team {
public:
    const int lane, lanes;
    // A team past the end repeats the last job, and stores nothing.
    const bool is_spare;
    const long long job;

    // Each team has room for so many elements.
    __device__ Team(long long jobs, int lanes, int room)
        : lane(threadIdx.x % lanes), lanes(lanes), is_spare(position(lanes) >= jobs), job(is_spare ? jobs - 1 : position(lanes)) {
        extern __shared__ __align__(16) unsigned char rooms[];
        unused = reinterpret_cast<T*>(rooms) + threadIdx.x / lanes * room;
    }

    template <class Item> __device__ Item* list(int length) {
        T* const first = unused;
        unused += (length * sizeof(Item) + sizeof(T) - 1) / sizeof(T);
        return reinterpret_cast<Item*>(first);
    }

    __device__ Tile tile(int rows, int columns) { return {list<T>((rows | 1) * columns), rows, columns}; }

    // Calls `visit(row, column)` for each element of a tile, with neighbouring lanes on neighbouring rows.
    template <class Visit> __device__ void each(Tile tile, Visit visit) const {
        for (int row = lane; row < tile.rows; row += lanes) {
#pragma unroll 8
            for (int column = 0; column < tile.columns; ++column) visit(row, column);
        }
    }

    // The team's matrix in a stack of matrices with the sides of `tile`.
    __device__ T* own(T* stack, Tile tile) const { return stack + job * tile.rows * tile.columns; }

    __device__ Tile load(T* stack, int rows, int columns) {
        const Tile to = tile(rows, columns);
        const T* __restrict__ from = own(stack, to);
        each(to, [&](int row, int column) { to(row, column) = from[column * rows + row]; });
        __syncthreads();
        return to;
    }

    // Column `j` goes to the place `ranks[j]`, if there are ranks.
    __device__ void store(Tile from, T* stack, const int* ranks = nullptr) const {
        __syncthreads();
        T* const to = own(stack, from);
        if (!is_spare) each(from, [&](int row, int column) { to[(ranks ? ranks[column] : column) * from.rows + row] = from(row, column); });
    }

private:
    T* unused;

    __device__ static long long position(int lanes) { return (long long)blockIdx.x * (blockDim.x / lanes) + threadIdx.x / lanes; }
};
