// The CPU schedule. A block is one thread, which walks a tile of positions in up to Columns columns.
// Where rows cross from one tile into the next, a first pass leaves each tile's totals in the ledger.
#pragma once
#include <xp/scan/ladder.cuh>

namespace xp {

template <int Columns, class Course, class Body, class Inputs, class All>
XP_FN void chunks(const Course course, const Ledger& ledger, const Body& body, Inputs inputs, All all) {
    typedef typename Course::Index Index;
    typedef typename Body::_xp_type T;
    const Index strips = (course.columns() + Columns - 1) / Columns, tile = blockIdx.x / strips;
    const Index left = blockIdx.x % strips * Columns;
    const Index width = Columns == 1 ? 1 : min((Index)Columns, course.columns() - left);
    const Index start = tile * ledger.tile_length, end = min(start + ledger.tile_length, course.positions());
    const auto entries = [&](Index of) { return (T*)ledger.entries + of * course.columns() + left; };
    Ladder<Body, Columns, 6> running(body);

    // Runs through one row's positions from `first` to `last`, and leaves the last block unfinished.
    const auto walk = [&](Index first, Index last, auto finish) XP_INLINE {
        const auto step = [&](Index position, bool begins_block) XP_INLINE {
            for (Index k = 0; k < width; ++k) {
                const auto point = course.line(left + k).at(position);
                finish(point, running.advance(k, begins_block, map_at(body, inputs, point)));
            }
        };
        for (;; running.finish_block(width)) {
            const Index stop = min(first + running.STEP, last + 1);
            step(first++, true);
#pragma GCC unroll 1
            while (first < stop) step(first++, false);
            if (first > last) return;
        }
    };

    if (!ledger.is_last_pass) {
        if (end == course.positions() || course.depth(end) == 0) return;
        walk(max(start, end - course.depth(end)), end - 1, [](const auto&...) {});
        running.finish_block(width);
        for (Index k = 0; k < width; ++k) memcpy(entries(tile) + k, &running.before[k].value, sizeof(T));
        return;
    }
    Index depth = course.depth(start);
    if (depth > 0) {
        for (Index earlier = (start - depth) / ledger.tile_length; earlier < tile; ++earlier) {
            for (Index k = 0; k < width; ++k) running.current[k].value = entries(earlier)[k];
            running.finish_block(width);
        }
        running.settle(width);
    }
    for (Index first = start; first < end; first += course.length() - depth, depth = 0, running.begin_row()) {
        walk(first, min(first + course.length() - depth, end) - 1,
             [&](const auto& point, const T& total) XP_INLINE { post_at(body, all, point, total); });
    }
}

}  // namespace xp
