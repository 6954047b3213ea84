// The GPU schedule for rows that stay in registers (../mod.rs). A row has a team of Team threads, each
// with Runs vectors of Width elements, a team apart. Every thread has the first Full of them. Columns
// teams are interleaved, for where memory runs across the rows. A team that has partial sums of the
// columns takes several rows in turn, and keeps those sums in registers too.
#pragma once
#include <xp/rows/exchange.cuh>

namespace xp {

// An input that is not Held is loaded a run at a time, and the compiler drops the loads that a stage does not use.
template <class Operand, int Width, int Runs>
struct Part : Lanes<Operand, Width, 1> {
    static constexpr bool is_held = false, is_summed = false;
    XP_FN explicit Part(const Operand& operand) : Lanes<Operand, Width, 1>(operand) {}
};

template <class Operand, int Width, int Runs>
struct Part<Held<Operand>, Width, Runs> : Lanes<Operand, Width, Runs> {
    static constexpr bool is_held = true, is_summed = false;
    XP_FN explicit Part(Held<Operand> held) : Lanes<Operand, Width, Runs>(held.operand) {}
};

template <class Operand, int Width, int Runs>
struct Part<Summed<Operand>, Width, Runs> : Lanes<Operand, Width, Runs> {
    static constexpr bool is_held = true, is_summed = true;
    XP_FN explicit Part(Summed<Operand> sums) : Lanes<Operand, Width, Runs>(sums.operand) {
        memset(this->values, 0, sizeof this->values);
    }
};

// Stores a run of a team's partial sums, which lie `offset` elements after the first team's.
template <class Part, class Line, class Index>
XP_FN void leave_sums(const Part& part, size_t offset, int run, const Line& line, Index first) {
    if constexpr (Part::is_summed) {
        auto operand = part.operand;
        operand.data += offset;
        Lanes<decltype(operand), sizeof part.values[0] / sizeof part.values[0][0], 1> lanes(operand);
        memcpy(lanes.values, part.values[run], sizeof lanes.values);
        lanes.store(0, line, first);
    }
}

// Combines the totals of Count threads of a warp that are Apart apart.
template <int Count, int Apart, class Level>
XP_FN void combine_in_warp(const Level& level, Totals<Level, 1>& total) {
#pragma unroll
    for (int flip = Apart; flip < Count * Apart; flip *= 2) {
        const auto theirs = Words<Totals<Level, 1>>::from(total).across(flip);
        total.merge(level, &theirs);
    }
}

// Gives each thread of a team the very same total. All of a block's threads call this.
template <int Team, int Columns, int Threads, class Level>
XP_FN auto share_total(const Level& level, Totals<Level, 1> total) {
    typedef Words<Totals<Level, 1>> Packed;
    constexpr int in_warp = Team * Columns < warp_size ? Team : warp_size / Columns, warps = Team / in_warp;
    const unsigned column = threadIdx.x % Columns, lane = threadIdx.x / Columns % in_warp;
    combine_in_warp<in_warp, Columns>(level, total);
    if constexpr (warps > 1) {
        __shared__ Packed shared[Threads / warp_size][Columns];
        const unsigned warp = threadIdx.x / warp_size;
        if (lane == 0) shared[warp][column] = Packed::from(total);
        __syncthreads();
        constexpr int readers = in_warp < warps ? in_warp : warps;
        const unsigned first = warp / warps * warps + lane % readers;
        memcpy(&total, &shared[first][column], sizeof total);
#pragma unroll
        for (int k = readers; k < warps; k += readers) total.merge(level, &shared[first + k][column]);
        combine_in_warp<readers, Columns>(level, total);
    }
    if constexpr (in_warp > 1) {
        const Packed first = Packed::from(total).of_lane(threadIdx.x - lane * Columns);
        memcpy(&total, &first, sizeof total);
    }
    return total.of[0].room.value;
}

// Full runs have no branch around them, so what one stage has computed the next can use again.
template <int Width, int Runs, int Full, int Team, class Loop, class Visit>
XP_FN void each_run_of(const Loop& loop, unsigned lane, Visit visit) {
#pragma unroll
    for (int run = 0; run < Runs; ++run) {
        const typename Loop::Index first = (run * Team + lane) * Width;
        if (run >= Full && first >= loop.length()) break;
        visit(run, first);
    }
}

// Teams from `end` on go through the row before it once more, and write nothing.
template <int Width, int Runs, int Full, int Team, int Columns, int Threads, class Loop, class Index, class Body,
          class Outputs, class... Parts>
XP_FN void run_row_held(const Loop& loop, Index row, Index end, const Body& body, Outputs outputs, Parts&... parts) {
    const unsigned lane = threadIdx.x / Columns % Team;
    // They stay only if they wait along with that row's own team, so that they cannot see what that writes.
    const bool live = row < end;
    if (Team == 1 ? !live : Team * Columns <= warp_size && !warp::any(live)) return;
    const auto line = loop.line(live ? row : end - 1, 0);

    const auto each_run = [&](auto visit) XP_INLINE { each_run_of<Width, Runs, Full, Team>(loop, lane, visit); };
    const auto run_over = [&](int run, Index first, auto... forms) XP_INLINE {
        ((parts.is_held ? void() : parts.load(0, line, first)), ...);
        const auto over_lanes = [&](auto visit) XP_INLINE {
#pragma unroll
            for (int k = 0; k < Width; ++k) visit(parts.get(parts.is_held ? run : 0, k, line, first)...);
        };
        run_vector<Width>(over_lanes, forms...);
    };
    const auto fold = [&](auto level) XP_INLINE {
        Totals<decltype(level), 1> total;
        total.clear(level);
        const auto add = [&](auto&&... at) XP_INLINE { total.of[0].add(level, level._xp_map(at...)); };
        each_run([&](int run, Index first) XP_INLINE { run_over(run, first, add); });
        return share_total<Team, Columns, Threads>(level, total);
    };
    const auto each = [&](auto... forms) XP_INLINE {
        if (!live) return;
        each_run([&](int run, Index first) XP_INLINE {
            run_over(run, first, forms...);
            ((parts.is_summed ? void() : parts.store(parts.is_held ? run : 0, line, first)), ...);
        });
    };
    // The others in the team may still need the old values of what this writes.
    const auto once = [&](auto function) XP_INLINE {
        if constexpr (Team * Columns > warp_size) __syncthreads();
        else if constexpr (Team > 1) warp::sync();
        if (lane != 0 || !live) return;
        outputs([&](const auto&... list) XP_INLINE { visit_place(line, Index(0), true, function, lanes_of<1>(list)...); });
    };
    each_run([&](int run, Index first) XP_INLINE {
        ((parts.is_held && !parts.is_summed ? parts.load(run, line, first) : void()), ...);
    });
    body(fold, each, once);
}

template <int Width, int Runs, int Full, int Team, int Columns, int Threads, class Loop, class Body,
          class Outputs, class... Parts>
XP_FN void run_held(const Loop& loop, typename Loop::Index teams, const Body& body, Outputs outputs, Parts&&... parts) {
    typedef typename Loop::Index Index;
    const Index first_team = (Index)blockIdx.x * (Threads / Team);
    const Index team = first_team + threadIdx.x / (Team * Columns) * Columns + threadIdx.x % Columns;
    const auto run_row = [&](Index row, Index end) XP_INLINE {
        run_row_held<Width, Runs, Full, Team, Columns, Threads>(loop, row, end, body, outputs, parts...);
    };
    if constexpr ((Parts::is_summed || ...)) {
        constexpr bool several_sums = (0 + ... + Parts::is_summed) > 1;
        const auto each_run = [&](auto visit) XP_INLINE { each_run_of<Width, Runs, Full, Team>(loop, threadIdx.x / Columns % Team, visit); };
#pragma unroll 1
        for (Index top = 0; top + first_team < loop.outputs(); top += teams) {
            // With one sum there are enough warps to hide the loads, and fetching ahead makes an H100 a sixth slower.
            if (several_sums && top + team + teams < loop.outputs()) {
                const auto next = loop.line(top + team + teams, 0);
                each_run([&](int, Index first) XP_INLINE { ((parts.is_held && !parts.is_summed ? parts.foresee(next, first) : void()), ...); });
            }
            run_row(top + team, min(top + teams, loop.outputs()));
            // The next turn's totals go where these were.
            if constexpr (Team * Columns > warp_size) __syncthreads();
        }
        if (team >= teams) return;
        each_run([&](int run, Index first) XP_INLINE { (leave_sums(parts, (size_t)team * loop.length(), run, loop.line(0, 0), first), ...); });
    } else {
        run_row(team, loop.outputs());
    }
}

// There are as many teams as rows, unless they have partial sums.
template <int Width, int Runs, int Full, int Team, int Columns, int Threads, class Loop, class Body,
          class Outputs, class... Inputs>
XP_FN void held(const Loop& loop, unsigned long long teams, const Body& body, Outputs outputs,
                const Inputs&... inputs) {
    await_stream();
    run_held<Width, Runs, Full, Team, Columns, Threads>(
        loop, teams, body, outputs, Part<Inputs, Width, Runs>(inputs)...);
}

}  // namespace xp
