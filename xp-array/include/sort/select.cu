// Finds the element of some rank in a row without sorting it. Each pass counts the next digit of the keys that agree with
// what is known of that element's key. On `cpu` a block has one thread. src/select/ says what the kernels are for.
#include <xp/base.cuh>

typedef unsigned long long Long;
typedef xp::conditional<sizeof(Word) == 8, Long, unsigned>::type Ordinal;

constexpr int WIDTH = 8 * sizeof(Word), BINS = 1 << BITS, PASSES = (WIDTH + BITS - 1) / BITS, ITEMS = 8;

__device__ inline Word word_of(Ordinal key) { return KIND == real ? (key & SIGN ? key ^ SIGN : ~key) : KIND == integer ? key ^ SIGN : key; }

// The sum of the lower threads' values. All threads call this.
__device__ inline Long sum_below(Long value, Long& of_all) {
#if THREADS == 1
    return of_all = value, 0;
#else
    constexpr int WARP = 32;
    __shared__ Long of_warps[THREADS / WARP];
    Long sum = value;
    for (int apart = 1; apart < WARP; apart *= 2) {
        const Long lower = __shfl_up_sync(~0u, sum, apart);
        if (threadIdx.x % WARP >= apart) sum += lower;
    }
    __syncthreads();
    if (threadIdx.x % WARP == WARP - 1) of_warps[threadIdx.x / WARP] = sum;
    __syncthreads();
    of_all = 0;
    for (int warp = 0; warp < THREADS / WARP; ++warp) {
        if (warp == threadIdx.x / WARP) sum += of_all;
        of_all += of_warps[warp];
    }
    return sum - value;
#endif
}

// What a pass has counted. Zeros stand for no keys.
struct Tally {
    // The complement of the least key that is greater than all that were counted.
    Long beyond;
    Long nans;
    unsigned bins[BINS];
};

// The key that is looked for begins with `prefix`, and has this rank among those that do.
struct Search {
    Ordinal prefix = 0;
    unsigned rank = 0;

    static __device__ int bits_left(int pass) { return max(WIDTH - BITS * pass, 0); }

    // The keys are those of the words, with the bits of `flip` flipped.
    __device__ void count(Tally& tally, const Word* words, unsigned len, Word flip, int pass) const {
        __syncthreads();
        for (int bin = threadIdx.x; bin < BINS; bin += THREADS) tally.bins[bin] = 0;
        if (threadIdx.x == 0) tally.beyond = tally.nans = 0;
        __syncthreads();
        const int shift = bits_left(pass + 1);
        const Ordinal span = Ordinal(LAST) >> (WIDTH - bits_left(pass));
        Ordinal beyond = LAST;
        unsigned nans = 0;
        for (unsigned first = threadIdx.x; first < len; first += THREADS * ITEMS) {
            Word own[ITEMS];
#pragma unroll
            for (int k = 0; k < ITEMS; ++k) own[k] = words[min(first + k * THREADS, len - 1)];
#pragma unroll
            for (int k = 0; k < ITEMS; ++k) {
                if (first + k * THREADS >= len) break;
                const Ordinal key = Word(ordinal(own[k]) ^ flip);
                if (pass == 0) nans += KIND == real && key == LAST;
                if (pass == PASSES - 1 && key > prefix + span) beyond = min(beyond, key);
                if (key - prefix > span) continue;
                if (THREADS == 1) ++tally.bins[(key - prefix) >> shift];
                else atomicAdd(&tally.bins[(key - prefix) >> shift], 1);
            }
        }
        if (nans) atomicAdd(&tally.nans, (Long)nans);
        if (beyond != LAST && Word(~beyond) > tally.beyond) atomicMax(&tally.beyond, (Long)Word(~beyond));
        __syncthreads();
    }

    // Finds the bin of the key. It is false if the tally has too few keys for the rank. All threads call this.
    __device__ bool narrow(const Tally& tally, int pass) {
        constexpr int OWN = BINS / THREADS;
        __shared__ unsigned found_bin, found_rank;
        const unsigned* const bins = tally.bins + threadIdx.x * OWN;
        unsigned own = 0;
        for (int k = 0; k < OWN; ++k) own += bins[k];
        Long all;
        // For the threads after the one that has the key, this wraps.
        unsigned left = rank - sum_below(own, all);
        if (rank >= all) return false;
        if (left < own) {
            int k = 0;
            while (left >= bins[k]) left -= bins[k++];
            found_bin = threadIdx.x * OWN + k, found_rank = left;
        }
        __syncthreads();
        prefix += Ordinal(found_bin) << bits_left(pass + 1), rank = found_rank;
        return true;
    }
};

// Each row has a search for each of `targets`, and each search has `tiles` blocks. Without `tallies`, its one block makes all
// passes. Otherwise a launch adds to the tally of `pass`, and a last one, with one block for each search, gives the results.
// Without `shares`, the search is for `fixed_rank`, and NaN is a value like any other.
__global__ void __launch_bounds__(THREADS) bracket(const void* from, unsigned length, unsigned tile, unsigned tiles, const double* shares,
                                                   unsigned targets, unsigned fixed_rank, bool skips_nans, void* tallies, int pass,
                                                   void* lower, void* upper, double* positions) {
    __shared__ Tally own;
    const size_t number = blockIdx.x / tiles;
    const unsigned start = blockIdx.x % tiles * tile;
    const Word* const words = (const Word*)from + number / targets * length + start;
    Search search, next;
    double position = fixed_rank;
#pragma unroll
    for (int step = 0; step < PASSES; ++step) {
        Tally& tally = tallies ? ((Tally*)tallies)[number * PASSES + step] : own;
        if (!tallies || step == pass) search.count(own, words, min(tile, length - start), 0, step);
        if (tallies && step == pass) {
            for (int bin = threadIdx.x; bin < BINS; bin += THREADS) {
                if (own.bins[bin]) atomicAdd(&tally.bins[bin], own.bins[bin]);
            }
            if (threadIdx.x == 0) atomicAdd(&tally.nans, own.nans), atomicMax(&tally.beyond, own.beyond);
            return;
        }
        if (step == 0) {
            const bool has_result = tally.nans == 0 || (skips_nans && tally.nans < length);
            if (shares) position = has_result ? shares[number % targets] * (length - tally.nans - 1) : XP_NAN;
            search.rank = position == position ? position : 0;
        }
        if (step == PASSES - 1) {
            next = search, ++next.rank;
            if (!next.narrow(tally, step)) next.prefix = Word(~tally.beyond);
        }
        search.narrow(tally, step);
    }
    if (threadIdx.x > 0) return;
    ((Word*)lower)[number] = word_of(search.prefix), ((Word*)upper)[number] = word_of(next.prefix);
    positions[number] = position;
}

// Each block keeps the `wanted` elements of its tile that have the least keys, in their order. Among equal ones those are the
// first. With `ranks`, there is one tile and at most RANKED are wanted, and they are put in the order of their keys.
__global__ void __launch_bounds__(THREADS) keep(const void* from, const long long* from_indices, unsigned length, unsigned tile, unsigned tiles,
                                                unsigned wanted, bool is_greatest, bool ranks, unsigned new_length, void* to, long long* to_indices) {
    __shared__ Tally tally;
    __shared__ Word kept_keys[RANKED];
    __shared__ unsigned kept_places[RANKED];
    const size_t row = blockIdx.x / tiles, source = row * length, target = row * new_length + (size_t)(blockIdx.x % tiles) * wanted;
    const unsigned start = blockIdx.x % tiles * tile, len = min(tile, length - start), count = min(wanted, len);
    const Word* const words = (const Word*)from + source + start;
    const Word flip = is_greatest ? LAST : 0;
    const auto put = [&](unsigned place, unsigned at) {
        ((Word*)to)[target + place] = words[at];
        to_indices[target + place] = from_indices ? from_indices[source + start + at] : start + at;
    };

    Search last;
    last.rank = count - 1;
#pragma unroll
    for (int pass = 0; pass < PASSES; ++pass) last.count(tally, words, len, flip, pass), last.narrow(tally, pass);

    // The low half of a count is that of the keys below the last one that is kept, and the high half that of the equal ones.
    Long earlier = 0;
    for (unsigned chunk = 0; chunk < len; chunk += THREADS * ITEMS) {
        const unsigned first = chunk + threadIdx.x * ITEMS;
        Word keys[ITEMS];
        const auto side = [&](int k) { return first + k >= len || keys[k] > last.prefix ? 0 : keys[k] < last.prefix ? 1 : 1ull << 32; };
        Long own = 0, all;
#pragma unroll
        for (int k = 0; k < ITEMS; ++k) keys[k] = ordinal(words[min(first + k, len - 1)]) ^ flip, own += side(k);
        Long before = earlier + sum_below(own, all);
        earlier += all;
#pragma unroll
        for (int k = 0; k < ITEMS; before += side(k++)) {
            const unsigned equal = before >> 32, place = unsigned(before) + min(equal, last.rank + 1);
            // The last condition holds anyway, unless a graph has changed the elements since they were counted.
            if (!(side(k) == 1 || (side(k) && equal <= last.rank)) || place >= count) continue;
            if (ranks) kept_keys[place] = keys[k], kept_places[place] = first + k;
            else put(place, first + k);
        }
    }
    if (!ranks) return;
    __syncthreads();
    for (unsigned own = threadIdx.x; own < count; own += THREADS) {
        unsigned place = 0;
        for (unsigned other = 0; other < count; ++other) place += other < own ? kept_keys[other] <= kept_keys[own] : kept_keys[other] < kept_keys[own];
        put(place, min(kept_places[own], len - 1));
    }
}
