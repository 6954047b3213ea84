// For an axis of at most 32 positions. A thread takes EACH outputs, and a table says which position each tap
// of each meets. A long filter takes several rounds.
constexpr int ROUND = 64;

__global__ void correlate(PARAMETERS) {
    __shared__ int sources[ROUND + 32];
    __shared__ Sum round_weights[ROUND];
    const Index count = outer * length * inner, first = (Index)blockIdx.x * EACH * THREADS + threadIdx.x;
    const Value* lines[EACH];
    int positions[EACH];
#pragma unroll
    for (int k = 0; k < EACH; ++k) {
        const Index own = min(first + k * THREADS, count - 1);
        positions[k] = count >> 32 ? own / inner % length : (unsigned)own / (unsigned)inner % (unsigned)length;
        lines[k] = (const Value*)from + own - positions[k] * inner;
    }
    // All of a thread's outputs are real parts, or all are imaginary ones.
    const Sum constant = constant_in(first, outside);
    Sum sums[EACH] = {};
    for (Index done = 0; done < taps; done += ROUND) {
        const int round = min(taps - done, (Index)ROUND);
        if (done > 0) __syncthreads();
        if (threadIdx.x < round) round_weights[threadIdx.x] = weights[done + threadIdx.x];
        if (threadIdx.x < round + length) sources[threadIdx.x] = source_of(done + threadIdx.x - before, length, mode);
        __syncthreads();
        for (int tap = 0; tap < round; ++tap) {
#pragma unroll
            for (int k = 0; k < EACH; ++k) {
                const int source = sources[positions[k] + tap];
                sums[k] += round_weights[tap] * (source < 0 ? constant : Sum(lines[k][source * inner]));
            }
        }
    }
#pragma unroll
    for (int k = 0; k < EACH; ++k)
        if (first + k * THREADS < count) ((Value*)to)[first + k * THREADS] = stored(sums[k], misfit);
}
