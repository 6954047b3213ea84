// Elements as bits, and unsigned keys that have NumPy's order. The options describe the dtype: WORD is
// an unsigned type as wide as one number, PARTS is 2 for a complex one, and KIND is one of these.
enum Kind { truth, natural, integer, real };

typedef WORD Word;
constexpr Word SIGN = Word(1) << (8 * sizeof(Word) - 1), LAST = ~Word(0);
constexpr int DIGITS = 256;

struct alignas(PARTS * sizeof(Word)) Value {
    Word parts[PARTS];
};

struct Key {
    Word parts[PARTS];  // the most significant first

    __device__ bool operator<(const Key& other) const {
        return parts[0] != other.parts[0] ? parts[0] < other.parts[0] : parts[PARTS - 1] < other.parts[PARTS - 1];
    }

    // Byte 0 is the least significant.
    __device__ unsigned digit(unsigned byte) const {
        return (byte < sizeof(Word) ? parts[PARTS - 1] : parts[0]) >> 8 * (byte % sizeof(Word)) & 255;
    }
};

// The two zeros are equal, and so are all NaNs, which come last.
__device__ inline Word ordinal(Word bits) {
    if (KIND != real) return KIND == truth ? bits != 0 : KIND == integer ? bits ^ SIGN : bits;
    const Word magnitude = bits & ~SIGN;
    return magnitude > Word(INFINITY_BITS) ? LAST : bits > SIGN ? ~bits : magnitude | SIGN;
}

// After all other complex numbers come those whose imaginary part is NaN, then those whose real part is.
__device__ inline Key key_of(Value value) {
    const Word first = ordinal(value.parts[0]);
#if PARTS == 1
    return {first};
#else
    const Word second = ordinal(value.parts[1]);
    return second == LAST && first != LAST ? Key{LAST - 1, first} : Key{first, second};
#endif
}

#ifdef TILE
// The part of a row that one block of a radix pass takes.
struct Tile {
    size_t row_start;
    unsigned number, start, count;

    __device__ Tile(unsigned length, unsigned tiles) : row_start((size_t)(blockIdx.x / tiles) * length), number(blockIdx.x % tiles) {
        start = number * TILE;
        count = min((unsigned)TILE, length - start);
    }

    // `counts` has the running sum, over each row's tiles, of how often each digit occurs.
    __device__ unsigned in_earlier_tiles(const unsigned* counts, unsigned digit) const {
        return number > 0 ? counts[(size_t)(blockIdx.x - 1) * DIGITS + digit] : 0;
    }
    __device__ unsigned in_row(const unsigned* counts, unsigned tiles, unsigned digit) const {
        return counts[(size_t)(blockIdx.x - number + tiles - 1) * DIGITS + digit];
    }
};
#endif
