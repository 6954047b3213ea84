// y = A x on a GPU. A block takes one tile of A and one column of x. It loads the tile's entries side by
// side, whatever rows they are in, and sums the products with a scan that starts anew at each row. So
// the work does not depend on the rows' lengths, nor the order of a sum on timing.
#include <xp/scan/look_back.cuh>

// CUDA's functions have warps of this size on every device.
constexpr int WARP = 32;
constexpr int ITEMS = TILE / THREADS, WARP_ITEMS = WARP * ITEMS;
// The blocks that a multiprocessor should hold. With more, the compiler saves registers by loading in turns.
constexpr int BLOCKS = sizeof(Sum) == 4 ? 5 : sizeof(Sum) == 8 ? 4 : 2;
// How many rows' ends a thread loads at once.
constexpr int ROW_BATCH = 4;
typedef xp::Words<Sum> Words;

// The sum of another lane in a warp of WARP lanes. `Words::from_lane` is for the schedules' warps, which may be larger.
XP_FN Sum from_lane(Words words, int lane) {
#pragma unroll
    for (unsigned& word : words.of) word = __shfl_sync(~0u, word, lane);
    return words.value();
}

// The matrix is read once, and should not push x out of the caches.
template <class Value> XP_FN Value streamed(const Value* from) {
    constexpr int size = sizeof(Value);
    typedef op::Pick<size == 1, unsigned char, op::Pick<size == 2, unsigned short, unsigned>> Narrow;
    typedef op::Pick<size == 16, uint4, op::Pick<size == 8, unsigned long long, Narrow>> Bits;
    const Bits bits = __ldcs((const Bits*)from);
    Value value;
    memcpy(&value, &bits, size);
    return value;
}

// A number for each place in a tile. The gaps keep threads that are ITEMS apart in different banks.
struct Sums {
    static constexpr int LINE = 128 / sizeof(Sum);
    Sum padded[TILE + TILE / LINE];

    XP_FN Sum& operator[](unsigned at) { return padded[at + at / LINE]; }

    // Turns a warp's products into running sums, which start anew at each byte of `heads` that is 1.
    XP_FN void scan(unsigned long long heads) {
        const unsigned lane = threadIdx.x % WARP, flags = unsigned(heads) | unsigned(heads >> 32) << 1;
        const auto flag_of = [](int k) XP_INLINE { return 1u << (k % 4 * 8 + k / 4); };
        Sum* const own = &(*this)[threadIdx.x * ITEMS];
        Sum sums[ITEMS], sum = Sum(0);
#pragma unroll
        for (int k = 0; k < ITEMS; ++k) sums[k] = sum = (flags & flag_of(k) ? Sum(0) : sum) + own[k];
        // How many lower lanes this one's last row reaches into.
        const int reach = __clz((__ballot_sync(~0u, flags != 0) | 1) << (WARP - 1 - lane));
#pragma unroll
        for (int apart = 1; apart < WARP; apart *= 2) {
            const Sum lower = from_lane(sum, lane - apart);
            if (apart <= reach) sum = lower + sum;
        }
        const Sum lower = from_lane(sum, lane - 1), before = lane > 0 ? lower : Sum(0);
        unsigned so_far = 0;
#pragma unroll
        for (int k = 0; k < ITEMS; ++k) {
            so_far |= flag_of(k);
            own[k] = flags & so_far ? sums[k] : before + sums[k];
        }
    }

    // After the scan, the sum of a row's places. Each warp that it passes through has a part.
    XP_FN Sum between(unsigned start, unsigned end) {
        Sum sum = Sum(0);
#pragma unroll 1
        while (start < end) {
            start = min((start / WARP_ITEMS + 1) * WARP_ITEMS, end);
            sum += (*this)[start - 1];
        }
        return sum;
    }
};

// A tile's parts of the rows that it shares with others.
struct Parts {
    Words of_ending_row, of_continuing_row;
    // How many tiles are done with the row that begins in this one. It is zero between launches.
    unsigned arrivals;

    XP_FN Words& of_row(bool ends) { return ends ? of_ending_row : of_continuing_row; }

    // The readers go past the first-level cache. To acquire as well would empty it, for all blocks there.
    XP_FN bool arrives_last(unsigned others) {
        unsigned earlier;
#if XP_PTX >= 700
        asm volatile("atom.release.gpu.inc.u32 %0, [%1], %2;" : "=r"(earlier) : "l"(&arrivals), "r"(others) : "memory");
#else
        __threadfence();
        earlier = atomicInc(&arrivals, others);
        __threadfence();
#endif
        return earlier == others;
    }
};

// Leaves a tile's part of the row that `cut` is in. The last of the row's tiles to do so adds all parts, in
// an order that does not depend on which one it is. All of a warp's threads call this.
XP_FN void share(Parts* ledger, unsigned tile, const Boundary& cut, Sum part, T& result) {
    const unsigned lane = threadIdx.x % WARP;
    bool is_last = false;
    if (lane == 0) {
        ledger[tile].of_row(tile == cut.last_tile) = part;
        is_last = ledger[cut.first_tile].arrives_last(cut.last_tile - cut.first_tile);
    }
    if (!__any_sync(~0u, is_last)) return;
    // The vote does not put the other lanes' reads after what the first lane has written.
    __syncwarp();
    Sum sum = Sum(0);
    constexpr int BATCH = 8 / Words::count;
#pragma unroll 1
    for (unsigned first = cut.first_tile + lane; first <= cut.last_tile; first += WARP * BATCH) {
        Words parts[BATCH];
#pragma unroll
        for (int k = 0; k < BATCH; ++k) {
            const unsigned other = min(first + WARP * k, cut.last_tile);
            const volatile unsigned* const theirs = ledger[other].of_row(other == cut.last_tile).of;
#pragma unroll
            for (int word = 0; word < Words::count; ++word) parts[k].of[word] = theirs[word];
        }
#pragma unroll
        for (int k = 0; k < BATCH; ++k) sum += first + WARP * k <= cut.last_tile ? parts[k].value() : Sum(0);
    }
#pragma unroll
    for (int apart = WARP / 2; apart > 0; apart /= 2) sum += from_lane(sum, lane ^ apart);
    if (lane == 0) result = T(sum);
}

// The ledger has the Parts of each tile, for each column. It may be null if no boundary cuts a row.
__global__ void __launch_bounds__(THREADS, BLOCKS)
csr_dot(const Boundary* boundaries, const int* indptr, const int* indices, const T* data, xp::View<const T, 2> x,
        xp::View<T, 2> y, void* ledger) {
    static_assert(ITEMS == sizeof(unsigned long long), "a thread's heads are one word");
    static_assert(ITEMS % ROW_BATCH == 0, "each batch of rows lies within `ends`");
    __shared__ Sums sums;
    // Whether a row begins at each place, and the place at which each row ends.
    __shared__ unsigned long long heads[THREADS];
    __shared__ unsigned short ends[TILE];

    const unsigned width = y.shape(1), tile = blockIdx.x / width, column = blockIdx.x % width;
    const Boundary from = boundaries[tile], to = boundaries[tile + 1];
    // Places count from an entry whose address is aligned.
    const unsigned lead = from.entry % ALIGNMENT, origin = from.entry - lead, stop = to.entry - origin;
    const unsigned rows = to.row - from.row, warp = threadIdx.x / WARP, own = warp * WARP_ITEMS + threadIdx.x % WARP;
    const bool has_entries = warp * WARP_ITEMS < stop;

    // A load past the tile's end repeats its last row or entry, which is cheaper than a test.
    unsigned row_ends[ROW_BATCH];
    const auto load_rows = [&](unsigned first) XP_INLINE {
        if (first >= rows) return;
#pragma unroll
        for (int k = 0; k < ROW_BATCH; ++k) row_ends[k] = streamed(indptr + min(from.row + first + k * THREADS + 1, to.row));
    };
    load_rows(threadIdx.x);
    unsigned columns[ITEMS];
    T values[ITEMS];
    if (has_entries) {
#pragma unroll
        for (int k = 0; k < ITEMS; ++k) {
            const unsigned entry = min(origin + own + WARP * k, to.entry - 1);
            columns[k] = streamed(indices + entry), values[k] = streamed(data + entry);
        }
    }
    // This barrier also keeps the compiler from waiting for one load before it has issued the others.
    heads[threadIdx.x] = 0;
    __syncthreads();

    if (has_entries) {
        const T* const factors = x.data() + column * x.stride(1);
        Sum products[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; ++k) {
#ifdef XP_PTX
            // Or the columns would be widened as they are loaded, which takes eight more registers.
            asm volatile("" : "+r"(columns[k]));
#endif
            products[k] = widened(values[k]) * widened(factors[columns[k] * x.stride(0)]);
        }
#pragma unroll
        for (int k = 0; k < ITEMS; ++k) (&sums[own])[k * (WARP + WARP / Sums::LINE)] = products[k];
    }
    if (threadIdx.x == 0) ((unsigned char*)heads)[lead] = 1;
#pragma unroll 1
    for (unsigned first = threadIdx.x; first < rows; load_rows(first += ROW_BATCH * THREADS)) {
#pragma unroll
        for (int k = 0; k < ROW_BATCH; ++k) {
            const unsigned end = row_ends[k] - origin;
            ends[first + k * THREADS] = end, ((unsigned char*)heads)[end] = 1;
        }
    }
    __syncthreads();
    if (has_entries) sums.scan(heads[threadIdx.x]);
    __syncthreads();

    const auto start_of = [&](unsigned row) XP_INLINE { return row > 0 ? ends[row - 1] : lead; };
#pragma unroll 1
    for (unsigned row = threadIdx.x + from.cuts(); row < rows; row += THREADS) {
        y(from.row + row, column) = T(sums.between(start_of(row), ends[row]));
    }
    // The last two warps have the fewest rows. One takes the end of a cut row, and one the start of another.
    const bool ending = warp == THREADS / WARP - 2 && from.cuts() && rows > 0;
    if (ending || (warp == THREADS / WARP - 1 && to.cuts())) {
        const Boundary cut = ending ? from : to;
        const Sum part = ending ? sums.between(lead, ends[0]) : sums.between(start_of(rows), stop);
        share((Parts*)ledger + column * (gridDim.x / width), tile, cut, part, y(cut.row, column));
    }
}
