// A correlation in any number of axes, over an array that has been continued past its ends. The array and the weights are
// rows along their last axes. A thread makes a run of neighbouring results, so each value that it loads serves several.
// The options give the type T, and REST, which is the weights' row length modulo CHUNK.

constexpr int RUN = 16 / sizeof(T);

struct alignas(16) Run {
    T items[RUN];
};

// No weight is made up to fill a chunk, since a zero times a NaN beyond the window would spoil the sum.
template <int Taps> XP_FN void add_products(Run& sums, const Run* runs, const T* weights) {
    Run own[(Taps + 2 * RUN - 2) / RUN], part;
    XP_UNROLL
    for (int k = 0; k < sizeof own / sizeof(Run); ++k) own[k] = runs[k];
    XP_UNROLL
    for (int tap = 0; tap < Taps; ++tap) {
        const T weight = weights[tap];
        XP_UNROLL
        for (int k = 0; k < RUN; ++k) {
            const T value = own[(k + tap) / RUN].items[(k + tap) % RUN];
            part.items[k] = tap == 0 ? weight * value : part.items[k] + weight * value;
        }
    }
    XP_UNROLL
    for (int k = 0; k < RUN; ++k) sums.items[k] += part.items[k];
}

// The window of a row of results begins in the row that `firsts` names. Each row of the weights meets the row that lies as far
// after that as `steps` says. A row of the array has `pitch` runs. `across` blocks lie side by side.
__global__ void correlate(const void* padded, size_t pitch, const long long* firsts, size_t rows, size_t length, const T* weights,
                          const long long* steps, size_t weight_rows, size_t taps, unsigned across, T* out) {
    const size_t row = size_t(blockIdx.x / across) * blockDim.y + threadIdx.y, run = size_t(blockIdx.x % across) * blockDim.x + threadIdx.x;
    if (row >= rows || run * RUN >= length) return;
    const Run* const corner = (const Run*)padded + firsts[row] * pitch + run;
    Run sums;
    for (T& sum : sums.items) sum = T();
    for (size_t at = 0; at < weight_rows; ++at, weights += REST) {
        const Run* runs = corner + steps[at] * pitch;
        for (size_t left = taps; left >= CHUNK; left -= CHUNK, runs += CHUNK / RUN, weights += CHUNK) add_products<CHUNK>(sums, runs, weights);
        if constexpr (REST > 0) add_products<(REST > 0 ? REST : 1)>(sums, runs, weights);
    }
    XP_UNROLL
    for (int k = 0; k < RUN; ++k) {
        if (run * RUN + k < length) out[row * length + run * RUN + k] = sums.items[k];
    }
}
