// A block's copies from an array to a matrix in shared memory, in pieces of 16 bytes. A GPU from sm_80 on makes them while its
// threads go on. The host makes them at once, and tells the race detector when they would be over.
#pragma once
#include <xp/rust/mma/fragments.cuh>

namespace rs { namespace mma {

// Both addresses are multiples of 16. The piece has zeros after its first `bytes`.
XP_FN void copy_piece(void* to, const void* from, u32 bytes) {
#if defined(XP_HOST)
    xp::host::copy_async(to, from, 16, bytes);
#elif defined(XP_TENSOR_CORES)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(u32(__cvta_generic_to_shared(to))), "l"(from), "r"(bytes) : "memory");
#else
    if (bytes == 16) *(uint4*)to = *(const uint4*)from;
    else for (u32 at = 0; at < 16; ++at) ((u8*)to)[at] = at < bytes ? ((const u8*)from)[at] : 0;
#endif
}

// The usual case, in which each thread takes the same piece of several rows.
template <u32 Threads, u32 Rows, u32 Pieces, u32 Pitch> XP_FN bool copy_evenly(char* to, const char* from, isize stride) {
    if constexpr (Threads % Pieces == 0 && Rows * Pieces % Threads == 0) {
        if (gpu::block_len() != Threads) return false;
        const u32 row = gpu::rank_in_block() / Pieces, start = gpu::rank_in_block() % Pieces * 16;
        from += row * stride + start;
        XP_UNROLL
        for (u32 more = 0; more < Rows; more += Threads / Pieces, from += Threads / Pieces * stride) {
            copy_piece(to + (row + more) * Pitch + start, from, 16);
        }
        return true;
    }
    return false;
}

// The rows of the matrix are `Pitch` bytes apart, and have room for whole pieces.
template <u32 Rows, u32 Columns, u32 Pitch, class T> XP_FN void copy(T* matrix, const View<T, 2>& view, Array<usize, 2> corner) {
    constexpr u32 per_piece = 16 / sizeof(T), pieces = (Columns + per_piece - 1) / per_piece;
    const auto left = [&](int axis) XP_INLINE { return view.shape.items[axis] - ::min(corner.items[axis], view.shape.items[axis]); };
    const usize rows = left(0), columns = left(1), stride = view.strides.items[0] * sizeof(T);
    const char* const from = (const char*)view.first + (corner.items[0] * stride + corner.items[1] * sizeof(T));
    const bool has_pieces = view.strides.items[1] == 1 && (usize(from) | stride) % 16 == 0;
    char* const to = (char*)matrix;
    const bool is_done = has_pieces && rows >= Rows && columns >= pieces * per_piece &&
        (copy_evenly<128, Rows, pieces, Pitch>(to, from, stride) || copy_evenly<256, Rows, pieces, Pitch>(to, from, stride));
#pragma unroll 1
    for (u32 at = is_done ? Rows * pieces : gpu::rank_in_block(); at < Rows * pieces; at += gpu::block_len()) {
        const u32 row = at / pieces, column = at % pieces * per_piece;
        T* const piece = (T*)(to + row * Pitch) + column;
        if (has_pieces && row < rows && column < columns) {
            copy_piece(piece, from + (row * stride + column * sizeof(T)), ::min(columns - column, usize(per_piece)) * sizeof(T));
        } else {
#pragma unroll 1
            for (u32 k = 0; k < per_piece; ++k) {
                const T item = or_zero(view, corner, row, column + k);
#ifdef XP_HOST
                // A missing wait is then reported for every view, and not only for those where it shows on a GPU.
                xp::host::copy_async(piece + k, &item, sizeof item, sizeof item);
#else
                piece[k] = item;
#endif
            }
        }
    }
#if defined(XP_HOST)
    xp::host::tell(xp::host::copies_committed);
#elif defined(XP_TENSOR_CORES)
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most so many of the thread's latest copies are under way.
XP_FN void wait_for_copies(usize pending) {
#if defined(XP_HOST)
    xp::host::tell(xp::host::copies_awaited, nullptr, pending);
#elif defined(XP_TENSOR_CORES)
#define XP_WAIT(count) asm volatile("cp.async.wait_group " #count ";" ::: "memory")
    if (pending == 0) XP_WAIT(0);
    else if (pending == 1) XP_WAIT(1);
    else if (pending == 2) XP_WAIT(2);
    else if (pending == 3) XP_WAIT(3);
    else if (pending < 6) XP_WAIT(4);
    else XP_WAIT(6);
#undef XP_WAIT
#endif
}

} }
