// The product of two factors. A device without an instruction for it has the lanes exchange their words and add the products.
#pragma once
#include <xp/rust/mma/fragments.cuh>

namespace rs { namespace mma {

template <class Total> using Tile = Array<Array<Total, 4>, 2>;

// An f32 becomes a TF32: it is rounded to 10 bits of fraction, away from zero at a tie. Other types stay as they are.
template <class T> XP_FN Words prepared(Words words) {
    if constexpr (xp::is_same<T, f32>::value) {
        XP_UNROLL
        for (u32& word : words.items) {
            const bool is_nan = (word & 0x7fffffffu) > 0x7f800000u;
            word = (is_nan ? 0x7fc00000u : word + 0x1000) & ~0x1fffu;
        }
    }
    return words;
}

// One word of each lane.
#ifdef XP_HOST
struct Everyones {
    u32 of[4][32];

    Everyones(Site site, Words words) {
        for (int at = 0; at < 4; at += 2) {
            const auto all = xp::host::meet_warp(words.items[at] | u64(words.items[at + 1]) << 32);
            if (all.met != ~0u) xp::host::fail("a matrix product needs all 32 lanes of its warp", site.file, site.line);
            for (int lane = 0; lane < 32; ++lane) of[at][lane] = all.values[lane], of[at + 1][lane] = all.values[lane] >> 32;
        }
    }
    u32 operator()(u32 word, u32 lane) const { return of[word][lane]; }
};
#else
struct Everyones {
    Words own;

    XP_FN Everyones(Site, Words words) : own(words) {}
    XP_FN u32 operator()(u32 word, u32 lane) const { return __shfl_sync(~0u, own.items[word], lane); }
};
#endif

template <class T, class Total> XP_FN void add_by_lanes(Site site, Tile<Total>& tile, Words left, Words right) {
    const Everyones lefts(site, left), rights(site, right);
    // The four lanes of a quad have the words of one line.
    for (u32 member = 0; member < 4; ++member) {
        XP_UNROLL
        for (u32 at = 0; at < 16; ++at) {
            const u32 row = at / 8, column = at / 2 % 4, deep = at % 2;
            const auto a = same_bits<Word<T>>(lefts(row + 2 * deep, lane() / 4 * 4 + member));
            const auto b = same_bits<Word<T>>(rights(column / 2 * 2 + deep, (lane() % 4 * 2 + column % 2) * 4 + member));
            Total& total = tile.items[row].items[column];
            XP_UNROLL
            for (u32 k = 0; k < 4 / sizeof(T); ++k) total = add(total, mul(cast<Total>(a.items[k]), cast<Total>(b.items[k])));
        }
    }
}

template <class T, class Total> XP_FN void add_product(Site site, Tile<Total>& tile, Words left, Words right) {
    left = prepared<T>(left), right = prepared<T>(right);
#ifdef XP_TENSOR_CORES
    constexpr bool is_float8 = is_half<T> && sizeof(T) == 1;
    // NVRTC has the 8-bit floats' instruction from 12.4 on.
    if constexpr (!is_float8 || (__CUDA_ARCH__ >= 890 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204)) {
        XP_UNROLL
        for (u32 at = 0; at < 4; at += 2) {
            Total *const upper = tile.items[0].items + at, *const lower = tile.items[1].items + at;
#define XP_PRODUCT(Type, depth, name, total, kind)                                                                      \
    if constexpr (xp::is_same<T, Type>::value)                                                                          \
        asm volatile("mma.sync.aligned.m16n8k" depth ".row.col." total "." name "." name "." total                      \
                     " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                 \
                     : kind(upper[0]), kind(upper[1]), kind(lower[0]), kind(lower[1])                                   \
                     : "r"(left.items[0]), "r"(left.items[1]), "r"(left.items[2]), "r"(left.items[3]), "r"(right.items[at]), \
                       "r"(right.items[at + 1]));
            XP_PRODUCT(f16, "16", "f16", "f32", "+f")
            XP_PRODUCT(bf16, "16", "bf16", "f32", "+f")
            XP_PRODUCT(f32, "8", "tf32", "f32", "+f")
            XP_PRODUCT(i8, "32", "s8", "s32", "+r")
            XP_PRODUCT(u8, "32", "u8", "s32", "+r")
            XP_PRODUCT(f8e4m3, "32", "e4m3", "f32", "+f")
            XP_PRODUCT(f8e5m2, "32", "e5m2", "f32", "+f")
#undef XP_PRODUCT
        }
        return;
    }
#endif
    add_by_lanes<T>(site, tile, left, right);
}

} }
