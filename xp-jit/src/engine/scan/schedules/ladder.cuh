// Running totals for a thread that walks along a row by itself. Were it to add each element to one total,
// rounding errors would grow with the row's length. So it totals blocks of STEP elements, groups of STEP
// blocks, groups of those and so on, and no chain of operations is longer than STEP but the topmost.
#pragma once
#include <xp/scan/course.cuh>

// On a GPU the rungs must be registers. On a CPU, unrolling would only slow the compiler down.
#ifdef XP_HOST
#define XP_EACH_RUNG _Pragma("GCC unroll 1")
#else
#define XP_EACH_RUNG _Pragma("unroll")
#endif

namespace xp {

// It serves up to Columns rows side by side. `width` is their number.
template <class Body, int Columns, int Rungs>
struct Ladder {
    typedef typename Body::_xp_type T;
    static constexpr int STEP_BITS = 4, STEP = 1 << STEP_BITS;

    const Body& body;
    // How many blocks are finished. Its digits to the base STEP tell how many totals each rung has taken in.
    unsigned long long blocks = 0;
    Room<T> rungs[Rungs][Columns];
    // The totals of all finished blocks, and of the current block.
    Room<T> before[Columns], current[Columns];

    XP_FN explicit Ladder(const Body& body) : body(body) {}

    XP_FN void begin_row() { blocks = 0; }

    // Takes an element's value into the total of its column, and returns what its `post` is to see.
    XP_FN T advance(long long column, bool begins_block, const T& value) {
        Room<T>& total = current[column];
        const auto after_blocks = [&]() XP_INLINE -> T {
            if (blocks == 0) return total.value;
            return body._xp_reduce(before[column].value, total.value);
        };
        if constexpr (Body::_xp_has_identity) {
            const T seen = !begins_block ? after_blocks() : blocks ? before[column].value : body._xp_identity();
            total.value = begins_block ? value : body._xp_reduce(total.value, value);
            return seen;
        } else {
            total.value = begins_block ? value : body._xp_reduce(total.value, value);
            return after_blocks();
        }
    }

    // Moves the current block's totals up the ladder, and brings `before` up to date.
    XP_FN void finish_block(long long width) {
        const auto taken = [&](int rung) XP_INLINE {
            return rung == Rungs - 1 ? blocks >> STEP_BITS * rung : blocks >> STEP_BITS * rung & (STEP - 1);
        };
        bool carries = true;
        XP_EACH_RUNG
        for (int rung = 0; rung < Rungs && carries; ++rung) {
            const Room<T>* const from = rung == 0 ? current : rungs[rung - 1];
            const bool is_empty = taken(rung) == 0;
            for (long long k = 0; k < width; ++k) {
                rungs[rung][k].value = is_empty ? from[k].value : body._xp_reduce(rungs[rung][k].value, from[k].value);
            }
            carries = taken(rung) == STEP - 1;
        }
        ++blocks;
        bool found = false;
        XP_EACH_RUNG
        for (int rung = 0; rung < Rungs && blocks >> STEP_BITS * rung; ++rung) {
            if (taken(rung) == 0) continue;
            for (long long k = 0; k < width; ++k) {
                before[k].value = found ? body._xp_reduce(rungs[rung][k].value, before[k].value) : rungs[rung][k].value;
            }
            found = true;
        }
    }

    // Puts the totals so far on the top rung, so that later blocks are added among themselves first.
    XP_FN void settle(long long width) {
        for (long long k = 0; k < width; ++k) rungs[Rungs - 1][k].value = before[k].value;
        blocks = 1ull << STEP_BITS * (Rungs - 1);
    }
};

#undef XP_EACH_RUNG

}  // namespace xp
