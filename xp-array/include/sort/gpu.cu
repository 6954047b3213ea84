// Stable sorts of contiguous rows, on a GPU. src/sort.rs says what each kernel does.
#include <xp/base.cuh>

// CUDA's functions have warps of this size on every device.
constexpr int WARP = 32;
constexpr int WARPS = THREADS / WARP, ITEMS = TILE / THREADS;

// A bitonic network. Ties go by position, which makes it stable, and puts a row's padding last.
__global__ void __launch_bounds__(THREADS) sort_rows(const void* from, size_t rows, unsigned length, unsigned padded,
                                                     void* to_values, long long* to_indices) {
    __shared__ Key keys[SHORT];
    __shared__ unsigned short places[SHORT];
    const unsigned shift = 31 - __clz(padded);
    const auto row_of = [&](unsigned at) { return ((size_t)blockIdx.x * SHORT + at) >> shift; };
    for (unsigned at = threadIdx.x; at < SHORT; at += THREADS) {
        const unsigned place = places[at] = at & (padded - 1);
        Key key;
        for (Word& part : key.parts) part = LAST;
        keys[at] = place < length && row_of(at) < rows ? key_of(((const Value*)from)[row_of(at) * length + place]) : key;
    }
    for (unsigned run = 2; run <= padded; run *= 2) {
        for (unsigned apart = run / 2; apart > 0; apart /= 2) {
            __syncthreads();
#pragma unroll
            for (unsigned pair = threadIdx.x; pair < SHORT / 2; pair += THREADS) {
                const unsigned low = 2 * pair - (pair & (apart - 1));
                const unsigned high = 2 * apart == run ? low ^ (run - 1) : low + apart;
                const Key a = keys[low], b = keys[high];
                const unsigned short of_a = places[low], of_b = places[high];
                if (b < a || (!(a < b) && of_b < of_a)) {
                    keys[low] = b, places[low] = of_b;
                    keys[high] = a, places[high] = of_a;
                }
            }
        }
    }
    __syncthreads();
    for (unsigned at = threadIdx.x; at < SHORT; at += THREADS) {
        const size_t start = row_of(at) * length, place = at & (padded - 1);
        if (place >= length || row_of(at) >= rows) continue;
        if (to_values) ((Value*)to_values)[start + place] = ((const Value*)from)[start + places[at]];
        if (to_indices) to_indices[start + place] = places[at];
    }
}

// Loads elements that are Apart from each other. Those past the tile's end get the greatest key.
template <int Apart> __device__ void load(Value (&values)[ITEMS], const void* from, const Tile& tile, int first) {
    const Value* const source = (const Value*)from + tile.row_start + tile.start + first;
    const int left = (int)tile.count - first;
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) {
        for (Word& part : values[k].parts) part = KIND == natural ? LAST : LAST >> 1;
        if (k * Apart < left) values[k] = source[k * Apart];
    }
}

__global__ void __launch_bounds__(THREADS) count_digits(const void* from, unsigned length, unsigned tiles,
                                                        unsigned byte, unsigned* counts) {
    __shared__ unsigned seen[DIGITS];
    const Tile tile(length, tiles);
    Value values[ITEMS];
    load<THREADS>(values, from, tile, threadIdx.x);
    if (threadIdx.x < DIGITS) seen[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) {
        if (k * THREADS + threadIdx.x < tile.count) atomicAdd(&seen[key_of(values[k]).digit(byte)], 1);
    }
    __syncthreads();
    if (threadIdx.x < DIGITS) counts[(size_t)blockIdx.x * DIGITS + threadIdx.x] = seen[threadIdx.x];
}

// The lanes of the warp that have this digit. Eight votes are quicker than __match_any_sync.
__device__ inline unsigned lanes_with(unsigned digit) {
    unsigned lanes = ~0u;
#pragma unroll
    for (int bit = 0; bit < 8; ++bit) {
        unsigned alike;
#ifndef XP_PTX
        alike = __ballot_sync(~0u, digit >> bit & 1) ^ ((digit >> bit & 1) - 1);
#else
        // The same in C++ takes twice the instructions, and a third more time for the whole pass.
        asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, ~0; @!set not.b32 %0, %0; }"
                     : "=r"(alike) : "r"(digit & 1 << bit));
#endif
        lanes &= alike;
    }
    return lanes;
}

// The sum of the values of the lower threads, among the first DIGITS. All threads call this.
__device__ inline unsigned long long sum_below(unsigned long long value) {
    __shared__ unsigned long long of_warps[DIGITS / WARP];
    unsigned long long sum = value;
    if (threadIdx.x < DIGITS) {
#pragma unroll
        for (int apart = 1; apart < WARP; apart *= 2) {
            const unsigned long long lower = __shfl_up_sync(~0u, sum, apart);
            if (threadIdx.x % WARP >= apart) sum += lower;
        }
        if (threadIdx.x % WARP == WARP - 1) of_warps[threadIdx.x / WARP] = sum;
    }
    __syncthreads();
    for (int warp = 0; threadIdx.x < DIGITS && warp < threadIdx.x / WARP; ++warp) sum += of_warps[warp];
    return sum - value;
}

// The tile is first sorted in shared memory, so that the elements of a digit are stored side by side.
__global__ void __launch_bounds__(THREADS, 2) distribute(const void* from, const unsigned* from_indices, unsigned length,
                                                         unsigned tiles, unsigned byte, const unsigned* counts,
                                                         void* to_values, unsigned* to_indices, long long* to_long_indices) {
    __shared__ union { Value values[TILE]; unsigned indices[TILE]; } sorted;
    __shared__ unsigned short seen[WARPS][DIGITS];
    __shared__ unsigned shifts[DIGITS];
    const Tile tile(length, tiles);
    const unsigned warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, own = warp * WARP * ITEMS + lane;
    Value values[ITEMS];
    load<WARP>(values, from, tile, own);
    unsigned earlier = 0, in_row = 0;
    if (threadIdx.x < DIGITS) earlier = tile.in_earlier_tiles(counts, threadIdx.x), in_row = tile.in_row(counts, tiles, threadIdx.x);
    for (int digit = lane; digit < DIGITS; digit += WARP) seen[warp][digit] = 0;

    // An element's digit, and above it how many of the warp's earlier ones have it too. What is past the
    // tile's end stays there.
    unsigned ranks[ITEMS];
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) {
        const unsigned digit = key_of(values[k]).digit(byte);
        const unsigned lanes = lanes_with(digit);
        __syncwarp();
        const unsigned rank = seen[warp][digit] + __popc(lanes & ((1u << lane) - 1));
        __syncwarp();
        if (lanes >> lane == 1) seen[warp][digit] = rank + 1;
        ranks[k] = rank * DIGITS + digit;
    }
    __syncthreads();

    unsigned in_tile = 0;
    if (threadIdx.x < DIGITS) {
#pragma unroll
        for (int other = 0; other < WARPS; ++other) in_tile += seen[other][threadIdx.x];
    }
    const unsigned long long starts = sum_below((unsigned long long)in_row << 32 | in_tile);
    if (threadIdx.x < DIGITS) {
        unsigned start = starts;
        shifts[threadIdx.x] = (unsigned)(starts >> 32) + earlier - start;
#pragma unroll
        for (int other = 0; other < WARPS; ++other) {
            const unsigned count = seen[other][threadIdx.x];
            seen[other][threadIdx.x] = start;
            start += count;
        }
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) {
        ranks[k] = ranks[k] / DIGITS + seen[warp][ranks[k] % DIGITS];
        sorted.values[ranks[k]] = values[k];
    }
    __syncthreads();

    // A target is kept within the row, even if the elements have changed since they were counted.
    unsigned targets[ITEMS];
    const int left = (int)tile.count - (int)threadIdx.x;
    Value* const row = (Value*)to_values + tile.row_start;
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) {
        const unsigned at = k * THREADS + threadIdx.x;
        const Value value = sorted.values[at];
        targets[k] = min(shifts[key_of(value).digit(byte)] + at, length - 1);
        if (k * THREADS < (!INDICES || to_values ? left : 0)) row[targets[k]] = value;
    }
    if (!INDICES) return;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) {
        const unsigned place = tile.start + own + WARP * k;
        sorted.indices[ranks[k]] =
            from_indices && own + WARP * k < tile.count ? from_indices[tile.row_start + place] : place;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < ITEMS; ++k) {
        const unsigned index = sorted.indices[k * THREADS + threadIdx.x];
        if (k * THREADS < left && to_indices) (to_indices + tile.row_start)[targets[k]] = index;
        if (k * THREADS < left && !to_indices) (to_long_indices + tile.row_start)[targets[k]] = index;
    }
}
