// The CPU schedule. A block is one thread, which walks a tile of positions in up to Columns columns.
// Where rows cross from one tile into the next, a first pass leaves each tile's totals in the ledger.
#pragma once
#include <xp/scan/course.cuh>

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
    Room<T> totals[Columns];

    // Runs through one row's positions from `first` to `last`.
    const auto walk = [&](Index first, Index last, bool begins, auto finish) XP_INLINE {
        const auto step = [&](Index position, bool is_first) XP_INLINE {
            for (Index k = 0; k < width; ++k) {
                const auto point = course.line(left + k).at(position);
                finish(point, advance(body, totals[k], is_first, map_at(body, inputs, point)));
            }
        };
        if (begins) step(first++, true);
        while (first <= last) step(first++, false);
    };

    if (!ledger.is_last_pass) {
        if (end == course.positions() || course.depth(end) == 0) return;
        walk(max(start, end - course.depth(end)), end - 1, true, [](const auto&...) {});
        for (Index k = 0; k < width; ++k) memcpy(entries(tile) + k, &totals[k].value, sizeof(T));
        return;
    }
    Index depth = course.depth(start);
    const Index earliest = depth ? (start - depth) / ledger.tile_length : tile;
    for (Index earlier = earliest; earlier < tile; ++earlier) {
        for (Index k = 0; k < width; ++k) advance(body, totals[k], earlier == earliest, entries(earlier)[k]);
    }
    for (Index first = start; first < end; first += course.length() - depth, depth = 0) {
        walk(first, min(first + course.length() - depth, end) - 1, depth == 0,
             [&](const auto& point, const T& total) XP_INLINE { post_at(body, all, point, total); });
    }
}

}  // namespace xp
