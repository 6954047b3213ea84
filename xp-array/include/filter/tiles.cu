// Each line is cut into pieces, and a block takes WARP of them, numbered by columns first. They lie side by side
// in shared memory with their margins, a lane for each. A thread slides a window of registers along its piece,
// so that it reads one sample for each RUN products. A long filter takes several rounds.
//
// Loads and stores go the way that memory does: ALONG a piece where there are few columns, and else across them.
#include <xp/base.cuh>

// CUDA's functions have warps of this size on every device.
constexpr int WARP = 32;
constexpr int WARPS = THREADS / WARP, RUN = RUN_BYTES / sizeof(Sum), PIECE = WARPS * RUN;
constexpr int ROUND = 64, SPAN = PIECE + ROUND;
// How many pieces a thread moves elements of, and how far apart those are in each.
constexpr int MOVED = ALONG ? WARP / WARPS : 1, STEP = ALONG ? WARP : WARPS;

__global__ void __launch_bounds__(THREADS) correlate(PARAMETERS) {
    __shared__ Sum tile[SPAN][WARP + 1];
    __shared__ Sum round_weights[ROUND];
    const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP, nearest = ALONG ? lane : warp;

    // Where this lane's piece has its line, and its first position. One beyond the array is past the end.
    const unsigned long long number = (unsigned long long)blockIdx.x * WARP + lane;
    const unsigned long long pieces = (length + PIECE - 1) / PIECE;
    const unsigned long long in_column = number / inner, before_line = in_column / pieces;
    const bool exists = before_line < outer;
    const Index own_line = exists ? before_line * length * inner + (number - in_column * inner) : 0;
    const Index own_first = exists ? (in_column - before_line * pieces) * PIECE : length;
    const auto piece_of = [&](int moved) { return ALONG ? warp * MOVED + moved : lane; };
    const auto of_piece = [&](Index own, int moved) { return ALONG ? __shfl_sync(~0u, own, piece_of(moved)) : own; };

    Sum sums[RUN] = {};
    for (Index done = 0; done < taps; done += ROUND) {
        const int round = min(taps - done, (Index)ROUND), span = min(length, (Index)PIECE) + round - 1;
        if (done > 0) __syncthreads();
        if (threadIdx.x < round) round_weights[threadIdx.x] = weights[done + threadIdx.x];

        // All loads from within the lines come first, so that they are in flight together.
        Value loaded[MOVED][SPAN / STEP];
#pragma unroll
        for (int moved = 0; moved < MOVED; ++moved) {
            const Index start = of_piece(own_first, moved) + done - before + nearest;
            const Value* value = (const Value*)from + of_piece(own_line, moved) + start * inner;
            const int low = max(min(-start, (Index)SPAN), 0ll), high = max(min(length - start, (Index)span - nearest), 0ll);
#pragma unroll
            for (int k = 0; k < SPAN; k += STEP, value += STEP * inner)
                loaded[moved][k / STEP] = k >= low && k < high ? *value : Value();
        }
#pragma unroll
        for (int moved = 0; moved < MOVED; ++moved) {
#pragma unroll
            for (int k = 0; k < SPAN; k += STEP) tile[nearest + k][piece_of(moved)] = Sum(loaded[moved][k / STEP]);
        }
#pragma unroll 1
        for (int moved = 0; moved < MOVED; ++moved) {
            const Index first = of_piece(own_first, moved), line = of_piece(own_line, moved), start = first + done - before;
            const int needed = min(length - first, (Index)PIECE) + round - 1;
            if (first == length || (start >= 0 && start + needed <= length)) continue;
#pragma unroll 1
            for (int k = nearest; k < needed; k += STEP) {
                const Index source = source_of(start + k, length, mode);
                if (start + k < 0 || start + k >= length)
                    tile[k][piece_of(moved)] = source < 0 ? constant_in(line, outside) : Sum(((const Value*)from)[line + source * inner]);
            }
        }
        __syncthreads();

        if (warp * RUN >= length) continue;
        Sum window[RUN];
#pragma unroll
        for (int k = 0; k < RUN - 1; ++k) window[k] = tile[warp * RUN + k][lane];
        const auto add = [&](int turn, int tap) {
            window[(tap + RUN - 1) % RUN] = tile[warp * RUN + turn + tap + RUN - 1][lane];
            const Sum weight = round_weights[turn + tap];
#pragma unroll
            for (int k = 0; k < RUN; ++k) sums[k] += weight * window[(tap + k) % RUN];
        };
        int turn = 0;
#pragma unroll 1
        for (; turn + RUN <= round; turn += RUN) {
#pragma unroll
            for (int tap = 0; tap < RUN; ++tap) add(turn, tap);
        }
        // Weights of zero in their place would spread infinities and NaNs.
#pragma unroll
        for (int tap = 0; tap < RUN - 1; ++tap) {
            if (turn + tap >= round) break;
            add(turn, tap);
        }
    }

    if constexpr (ALONG) {
        __syncthreads();
#pragma unroll
        for (int k = 0; k < RUN; ++k) tile[warp * RUN + k][lane] = sums[k];
        __syncthreads();
    }
#pragma unroll
    for (int moved = 0; moved < MOVED; ++moved) {
        const int apart = ALONG ? WARP : 1;
        const Index start = of_piece(own_first, moved) + (ALONG ? lane : warp * RUN);
        Value* value = (Value*)to + of_piece(own_line, moved) + start * inner;
        const int high = min(length - start, (Index)PIECE);
#pragma unroll
        for (int k = 0; k < RUN / MOVED; ++k, value += apart * inner)
            if (k * apart < high) *value = stored(ALONG ? tile[lane + k * apart][piece_of(moved)] : sums[k], misfit);
    }
}
