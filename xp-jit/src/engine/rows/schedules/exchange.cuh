// What the GPU's schedules for rows share: which inputs they load only once, and how totals pass between the lanes of a warp.
#pragma once
#include <xp/reduce/team.cuh>
#include <xp/walk/lanes.cuh>

// How a body's functions capture. A copy of an array would go to local memory.
#define XP_CAPTURE &

namespace xp {

// An input that is loaded once, and kept on chip.
template <class Operand> struct Held { const Operand& operand; };
template <class Operand> XP_FN Held<Operand> hold(const Operand& operand) { return {operand}; }

// The first team's partial sums, one for each column. Those of the other teams follow.
template <class Operand> struct Summed { const Operand& operand; };
template <class Operand> XP_FN Summed<Operand> summed(const Operand& operand) { return {operand}; }

template <class T> struct Words {
    static constexpr int count = (sizeof(T) + 3) / 4;
    unsigned of[count];

    static XP_FN Words from(const T& value) {
        Words words;
        words.of[count - 1] = 0;
        memcpy(&words, &value, sizeof value);
        return words;
    }

    // Those of another lane of the warp.
    XP_FN Words of_lane(unsigned lane) const {
        Words theirs;
#pragma unroll
        for (int k = 0; k < count; ++k) theirs.of[k] = warp::from_lane(of[k], lane);
        return theirs;
    }

    // Those of the lane whose number differs in the bits of `flip`.
    XP_FN Words across(unsigned flip) const {
        Words theirs;
#pragma unroll
        for (int k = 0; k < count; ++k) theirs.of[k] = warp::across(of[k], flip);
        return theirs;
    }
};

// Runs a stage on a vector. `over_lanes` hands a function the elements of each lane in turn.
template <int Width, class OverLanes, class Function, class... Quick>
XP_FN void run_vector(OverLanes over_lanes, Function function, Quick... quick) {
    if constexpr (Width > 1 && sizeof...(Quick) == 1) {
        bool is_sure = true;
        over_lanes([&](auto&&... at) XP_INLINE { is_sure &= (quick, ...)(at...); });
        if (__builtin_expect(is_sure, true)) return;
    }
    over_lanes(function);
}

// Hands `function` the elements at one place of a line.
template <class Line, class Index, class Function, class... Singles>
XP_FN void visit_place(const Line& line, Index place, bool stores, Function function, Singles&&... singles) {
    (singles.load(0, line, place), ...);
    function(singles.get(0, 0, line, place)...);
    if (stores) (singles.store(0, line, place), ...);
}

}  // namespace xp
