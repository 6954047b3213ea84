// The kernels of gpu.cu, for blocks of one thread.

// Merges runs of doubling length.
__global__ void sort_rows(const void* from, size_t rows, unsigned length, unsigned padded, void* to_values,
                          long long* to_indices) {
    const size_t first = (size_t)blockIdx.x * (SHORT / padded);
    for (size_t row = first; row < rows && row < first + SHORT / padded; ++row) {
        const Value* const values = (const Value*)from + row * length;
        Key keys[SHORT];
        unsigned short orders[2][SHORT], *order = orders[0], *merged = orders[1];
        for (unsigned at = 0; at < length; ++at) keys[at] = key_of(values[at]), order[at] = at;
        for (unsigned run = 1; run < length; run *= 2) {
            for (unsigned at = 0; at < length;) {
                const unsigned middle = min(at + run, length), end = min(middle + run, length);
                for (unsigned left = at, right = middle; at < end; ++at) {
                    const bool later = left == middle || (right < end && keys[order[right]] < keys[order[left]]);
                    merged[at] = order[later ? right : left];
                    right += later, left += !later;
                }
            }
            unsigned short* const spare = order;
            order = merged, merged = spare;
        }
        for (unsigned at = 0; at < length; ++at) {
            if (to_values) ((Value*)to_values)[row * length + at] = values[order[at]];
            if (to_indices) to_indices[row * length + at] = order[at];
        }
    }
}

__global__ void count_digits(const void* from, unsigned length, unsigned tiles, unsigned byte, unsigned* counts) {
    const Tile tile(length, tiles);
    const Value* const source = (const Value*)from + tile.row_start + tile.start;
    unsigned seen[DIGITS] = {};
    for (unsigned at = 0; at < tile.count; ++at) ++seen[key_of(source[at]).digit(byte)];
    memcpy(counts + (size_t)blockIdx.x * DIGITS, seen, sizeof seen);
}

__global__ void distribute(const void* from, const unsigned* from_indices, unsigned length, unsigned tiles,
                           unsigned byte, const unsigned* counts, void* to_values, unsigned* to_indices,
                           long long* to_long_indices) {
    const Tile tile(length, tiles);
    unsigned next[DIGITS];
    for (unsigned digit = 0, start = 0; digit < DIGITS; start += tile.in_row(counts, tiles, digit++)) {
        next[digit] = start + tile.in_earlier_tiles(counts, digit);
    }
    for (unsigned place = tile.start; place < tile.start + tile.count; ++place) {
        const Value value = ((const Value*)from)[tile.row_start + place];
        const unsigned index = from_indices ? from_indices[tile.row_start + place] : place;
        const size_t target = tile.row_start + min(next[key_of(value).digit(byte)]++, length - 1);
        if (to_values) ((Value*)to_values)[target] = value;
        if (to_indices) to_indices[target] = index;
        if (to_long_indices) to_long_indices[target] = index;
    }
}
