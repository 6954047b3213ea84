
// A thread for each output.
__global__ void correlate(PARAMETERS) {
    const Index own = (Index)blockIdx.x * THREADS + threadIdx.x;
    if (own >= outer * length * inner) return;
    const Index at = own / inner % length;
    const Value* const line = (const Value*)from + own - at * inner;
    Sum sum = 0;
    for (Index tap = 0; tap < taps; ++tap) {
        const Index source = source_of(at + tap - before, length, mode);
        sum += weights[tap] * (source < 0 ? constant_in(own, outside) : Sum(line[source * inner]));
    }
    ((Value*)to)[own] = stored(sum);
}
