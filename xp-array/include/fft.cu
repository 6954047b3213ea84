// Transforms of a length N that is a power of two, along the middle axis of a contiguous `[outer, N, inner]`. A block takes
// WIDTH neighbouring lines, so memory is read and written once, in whole cache lines. It decimates in frequency, up to three
// stages at a time in registers, and passes the rest through shared memory.

typedef decltype(T().real()) R;

struct Lines {
    const T* from;
    T* to;
    long long inner;
    // How many of the block's lines exist.
    int width;
    R scale;
    T* tile;
    // The first half of the Nth roots of unity.
    const T* roots;
};

// Does the stages of the transforms of this length, which lie one after another along each line.
template <int LENGTH> __device__ __forceinline__ void stages(const Lines& lines) {
    constexpr int RADIX = LENGTH < 8 ? LENGTH : 8, STEP = LENGTH / RADIX;
    const int line = threadIdx.x % WIDTH;
#pragma unroll 2
    for (int group = threadIdx.x / WIDTH; group < N / RADIX && line < lines.width; group += THREADS / WIDTH) {
        const int offset = group % STEP, first = group / STEP * LENGTH + offset;
        T x[RADIX];
#pragma unroll
        for (int at = 0; at < RADIX; ++at) {
            const int row = first + at * STEP;
            x[at] = LENGTH == N ? lines.from[row * lines.inner + line] : lines.tile[row * WIDTH + line];
        }
#pragma unroll
        for (int half = RADIX / 2; half > 0; half /= 2) {
#pragma unroll
            for (int at = 0; at < RADIX; ++at) {
                if (at & half) continue;
                const T difference = x[at] - x[at + half];
                x[at] += x[at + half];
                const bool turns = STEP > 1 || at % half > 0;
                x[at + half] = turns ? difference * lines.roots[(at % half * STEP + offset) * (N / (2 * half * STEP))] : difference;
            }
        }
#pragma unroll
        for (int at = 0; at < RADIX; ++at) {
            const int row = first + at * STEP;
            // A frequency ends up in the row that has its bits in reverse.
            if (STEP == 1) lines.to[(__brev(row) >> (32 - BITS)) * lines.inner + line] = x[at] * lines.scale;
            else lines.tile[row * WIDTH + line] = x[at];
        }
    }
    if constexpr (STEP > 1) {
        __syncthreads();
        stages<STEP>(lines);
    }
}

// `sign` is that of the exponent: -1 for a forward transform.
__global__ void __launch_bounds__(THREADS) fft_lines(const T* from, T* to, long long inner, R sign, R scale) {
    extern __shared__ __align__(16) unsigned char room[];
    T *const tile = reinterpret_cast<T*>(room), *const roots = tile + N * WIDTH;
    for (int at = threadIdx.x; at < N / 2; at += THREADS) {
        const R half_turns = sign * R(2 * at) / N;
        roots[at] = T(cospi(half_turns), sinpi(half_turns));
    }
    __syncthreads();
    const long long tiles = (inner + WIDTH - 1) / WIDTH, left = blockIdx.x % tiles * WIDTH, start = blockIdx.x / tiles * N * inner + left;
    stages<N>({from + start, to + start, inner, int(inner - left < WIDTH ? inner - left : WIDTH), scale, tile, roots});
}
