// What the scan schedules share. A Body is a reduction's, whose operator need not commute: `a` always
// covers the elements just before those of `b`. A scan is exclusive if the Body has an identity.
#pragma once
#include <xp/reduce/fold.cuh>

namespace xp {

// The elements as columns, which lie close in memory, and positions, which run through one row after
// another. Each row of each column is scanned by itself.
template <class Index_, int Across, int Along, bool ManyRows>
struct Course {
    typedef Index_ Index;
    Space<Index, Across> across;
    Space<Index, Along> along;
    Space<Index, 2> rows;

    XP_FN Index columns() const { return across.size; }
    XP_FN Index positions() const { return along.size; }
    XP_FN Index length() const { return rows.axes[1].extent; }
    XP_FN Line<Index, Across, Along> line(Index column) const { return {across.at(column), along}; }

    // How many elements of its row come before a position.
    XP_FN Index depth(Index position) const { return ManyRows ? rows.at(position).along[1] : position; }
};

// Where blocks leave totals for later ones. Mirrors `Ledger` in ../mod.rs.
struct Ledger {
    void* entries;
    unsigned long long tile_length, tiles, is_last_pass;
};

template <class Body, class Inputs, class Point>
XP_FN typename Body::_xp_type map_at(const Body& body, const Inputs& inputs, const Point& point) {
    return inputs([&](const auto&... each) XP_INLINE { return body._xp_map(each.data[each.offset(point)]...); });
}

template <class Body, class All, class Point>
XP_FN void post_at(const Body& body, const All& all, const Point& point, const typename Body::_xp_type& total) {
    all([&](const auto&... each) XP_INLINE { body._xp_post(total, each.data[each.offset(point)]...); });
}

}  // namespace xp

// The host learns the accumulator's size from that of this variable.
#ifdef XP_HOST
#define XP_SHOW_SIZE(T) char _xp_total[sizeof(T)]; XP_EXPORT(_xp_total, _xp_total)
#else
#define XP_SHOW_SIZE(T) extern "C" { __device__ char _xp_total[sizeof(T)]; }
#endif
