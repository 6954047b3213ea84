
// A tile is some positions of some columns. With its margin it is copied to where each weight is one
// vectorised loop over all of it. A long filter takes several rounds.
constexpr Index ROUND = 64;

__global__ void correlate(PARAMETERS) {
    const Index pitch = min(inner, (Index)TILE_COLUMNS), height = TILE / pitch;
    const Index across = (inner + pitch - 1) / pitch, down = (length + height - 1) / height;
    Sum samples[TILE + ROUND * TILE_COLUMNS], sums[TILE];
    for (Index tile = blockIdx.x; tile < outer * down * across; tile += gridDim.x) {
        const Index column = tile % across * pitch, first = tile / across % down * height;
        const Index columns = min(pitch, inner - column), rows = min(height, length - first);
        const Index base = tile / across / down * length * inner + column, count = rows * columns;
        for (Index at = 0; at < count; ++at) sums[at] = 0;
        for (Index done = 0; done < taps; done += ROUND) {
            const Index round = min(ROUND, taps - done), start = first + done - before, span = rows + round - 1;
            for (Index row = 0, run; row < span; row += run) {
                const Index source = source_of(start + row, length, mode);
                // Whole rows that follow each other are one copy.
                run = columns == inner && source >= 0 && source == start + row ? min(span - row, length - source) : 1;
                Sum* const copy = samples + row * columns;
                if (source < 0) {
                    for (Index at = 0; at < columns; ++at) copy[at] = constant_in(at, outside);
                } else {
                    const Value* const values = (const Value*)from + base + source * inner;
                    for (Index at = 0; at < run * columns; ++at) copy[at] = Sum(values[at]);
                }
            }
            const Sum* const w = weights + done;
            Index tap = 0;
            for (; tap + 4 <= round; tap += 4) {
                const Sum *const a = samples + tap * columns, *const b = a + columns, *const c = b + columns, *const d = c + columns;
                for (Index at = 0; at < count; ++at)
                    sums[at] = sums[at] + w[tap] * a[at] + w[tap + 1] * b[at] + w[tap + 2] * c[at] + w[tap + 3] * d[at];
            }
            for (; tap < round; ++tap)
                for (Index at = 0; at < count; ++at) sums[at] += w[tap] * samples[tap * columns + at];
        }
        const Index run = columns == inner ? count : columns;
        for (Index row = 0; row * run < count; ++row) {
            Value* const values = (Value*)to + base + (first + row) * inner;
            for (Index at = 0; at < run; ++at) values[at] = stored(sums[row * run + at], misfit);
        }
    }
}
