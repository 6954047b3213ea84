// How a warp's lanes hold the factors of a matrix product, and how those are loaded (src/front/rust/gpu/mma).
//
// A factor has 16 lines of 32 bytes each: the rows of a left one, and the columns of a right one. The position within a line is
// called its depth. Each lane has four words, one from each quarter of the factor, in the order in which `mma` takes them.
#pragma once
#include <xp/rust/gpu.cuh>

#if XP_PTX >= 800
#define XP_TENSOR_CORES
#endif

namespace rs { namespace mma {

typedef Array<u32, 4> Words;

template <class T> struct alignas(4) Word { T items[4 / sizeof(T)]; };

XP_FN u32 lane() { return gpu::rank_in_block() % 32; }

// Whether a word is from the last 8 lines, and whether it is from the last 16 bytes of its line.
template <bool IsRight> XP_FN constexpr u32 is_late(u32 word) { return IsRight ? word / 2 : word % 2; }
template <bool IsRight> XP_FN constexpr u32 is_deep(u32 word) { return is_late<!IsRight>(word); }

// The factor whose items `item(line, depth)` gives.
template <class T, bool IsRight, class Item> XP_FN Words gather(Item item) {
    constexpr u32 count = 4 / sizeof(T);
    Words words;
    XP_UNROLL
    for (u32 at = 0; at < 4; ++at) {
        const u32 line = lane() / 4 + 8 * is_late<IsRight>(at), depth = (lane() % 4 + 4 * is_deep<IsRight>(at)) * count;
        Word<T> word;
        XP_UNROLL
        for (u32 k = 0; k < count; ++k) word.items[k] = item(line, depth + k);
        words.items[at] = same_bits<u32>(word);
    }
    return words;
}

// An element of a view, counted from a corner, or null where the view has none.
template <class T> XP_FN T* element(const View<T, 2>& view, Array<usize, 2> corner, usize down, usize across) {
    const auto has = [&](int axis, usize step) XP_INLINE {
        return step < view.shape.items[axis] - ::min(corner.items[axis], view.shape.items[axis]);
    };
    const usize offset = (corner.items[0] + down) * view.strides.items[0] + (corner.items[1] + across) * view.strides.items[1];
    return has(0, down) & has(1, across) ? view.first + isize(offset) : nullptr;
}

template <class T> XP_FN T or_zero(const View<T, 2>& view, Array<usize, 2> corner, usize down, usize across) {
    const T* const found = element(view, corner, down, across);
    return found ? *found : T{};
}

// Writes a tile. A lane's elements come in pairs of neighbours, each of which is one store where memory allows that.
template <class T, class To> XP_FN void to_view(const Array<Array<T, 4>, 2>& tile, const View<To, 2>& view, Array<usize, 2> corner) {
    struct alignas(sizeof(To) < 16 ? 2 * sizeof(To) : 16) Pair { To items[2]; };
    XP_UNROLL
    for (u32 at = 0; at < 4; ++at) {
        const u32 row = lane() / 4 + at % 2 * 8, column = lane() % 4 * 2 + at / 2 * 8;
        const T* const own = tile.items[at % 2].items + at / 2 * 2;
        const Pair pair{{cast<To>(own[0]), cast<To>(own[1])}};
        To *const first = element(view, corner, row, column), *const second = element(view, corner, row, column + 1);
        if (second && view.strides.items[1] == 1 && usize(first) % alignof(Pair) == 0) {
            *(Pair*)first = pair;
        } else {
            if (first) *first = pair.items[0];
            if (second) *second = pair.items[1];
        }
    }
}

// Only the host checks this, since it would cost a GPU as much as the load.
XP_FN void expect_one_corner(Site site, Array<usize, 2> corner) {
#ifdef XP_HOST
    const u64 own = corner.items[0] * 0x9e3779b97f4a7c15ull + corner.items[1];
    const auto all = xp::host::meet_warp(own);
    if (all.values[__builtin_ctz(all.met)] != own) xp::host::fail("all lanes of a warp must give a factor the same corner", site.file, site.line);
#endif
}

template <class T, bool IsRight> XP_FN Words from_view(Site site, const View<T, 2>& view, Array<usize, 2> corner) {
    expect_one_corner(site, corner);
    return gather<T, IsRight>([&](u32 line, u32 depth) XP_INLINE {
        return IsRight ? or_zero(view, corner, depth, line) : or_zero(view, corner, line, depth);
    });
}

// The factor from shared memory, whose rows are `Pitch` bytes apart. Those rows are its lines if `LinesAreRows`.
// The matrix, the corner and the pitch are all at multiples of 16 bytes.
template <class T, bool IsRight, bool LinesAreRows, u32 Pitch> XP_FN Words from_shared(Site site, const T* matrix, Array<usize, 2> corner) {
    expect_one_corner(site, corner);
    const u32 start = u32(corner.items[0]) * Pitch + u32(corner.items[1]) * u32(sizeof(T));
#ifdef XP_TENSOR_CORES
    if constexpr (LinesAreRows || sizeof(T) == 2) {
        // Each eight lanes name the rows of one quarter.
        const u32 late = is_late<IsRight>(lane() / 8), deep = is_deep<IsRight>(lane() / 8);
        const u32 offset = (lane() % 8 + 8 * (LinesAreRows ? late : deep)) * Pitch + 16 * (LinesAreRows ? deep : late);
        const u32 address = u32(__cvta_generic_to_shared(matrix)) + offset + start;
        Words words;
#define XP_LOAD(how)                                                                                        \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" how ".shared.b16 {%0, %1, %2, %3}, [%4];"                   \
                 : "=r"(words.items[0]), "=r"(words.items[1]), "=r"(words.items[2]), "=r"(words.items[3]) \
                 : "r"(address) : "memory")
        if constexpr (LinesAreRows) XP_LOAD("");
        else XP_LOAD(".trans");
#undef XP_LOAD
        return words;
    }
#endif
    return gather<T, IsRight>([=](u32 line, u32 depth) XP_INLINE {
        return matrix[(start + (LinesAreRows ? line : depth) * Pitch) / sizeof(T) + (LinesAreRows ? depth : line)];
    });
}

// A tile as a left factor of 16-bit floats. Each lane has just the elements that it needs.
template <class T> XP_FN Words rounded(const Array<Array<f32, 4>, 2>& tile) {
    Words words;
    XP_UNROLL
    for (u32 at = 0; at < 4; ++at) {
        const f32 low = tile.items[at % 2].items[at / 2 * 2], high = tile.items[at % 2].items[at / 2 * 2 + 1];
#ifdef XP_TENSOR_CORES
        if constexpr (xp::is_same<T, f16>::value) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(words.items[at]) : "f"(high), "f"(low));
        else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(words.items[at]) : "f"(high), "f"(low));
#else
        words.items[at] = T::of(low).bits | u32(T::of(high).bits) << 16;
#endif
    }
    return words;
}

} }
