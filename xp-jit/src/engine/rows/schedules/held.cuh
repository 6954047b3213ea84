// The GPU schedule for rows that stay on chip (../mod.rs). A row has a team of Team threads, each
// with Runs vectors of Width elements, a team apart. Every thread has the first Full of them. Columns
// teams are interleaved, for where memory runs across the rows.
#pragma once
#include <xp/reduce/team.cuh>
#include <xp/walk/lanes.cuh>

// How a body's functions capture. A copy of an array would go to local memory.
#define XP_CAPTURE &

namespace xp {

// An input that is loaded once, and kept in registers.
template <class Operand> struct Held { const Operand& operand; };
template <class Operand> XP_FN Held<Operand> hold(const Operand& operand) { return {operand}; }

// Any other is loaded a run at a time, and the compiler drops the loads that a stage does not use.
template <class Operand, int Width, int Runs>
struct Part : Lanes<Operand, Width, 1> {
    static constexpr bool is_held = false;
    XP_FN explicit Part(const Operand& operand) : Lanes<Operand, Width, 1>(operand) {}
};

template <class Operand, int Width, int Runs>
struct Part<Held<Operand>, Width, Runs> : Lanes<Operand, Width, Runs> {
    static constexpr bool is_held = true;
    XP_FN explicit Part(Held<Operand> held) : Lanes<Operand, Width, Runs>(held.operand) {}
};

template <class Operand> XP_FN Lanes<Operand, 1, 1> single(const Operand& operand) {
    return Lanes<Operand, 1, 1>(operand);
}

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
        for (int k = 0; k < count; ++k) theirs.of[k] = __shfl_sync(~0u, of[k], lane);
        return theirs;
    }
};

// Combines the totals of Count threads of a warp that are Apart apart.
template <int Count, int Apart, class Level>
XP_FN void combine_in_warp(const Level& level, Totals<Level, 1>& total) {
#pragma unroll
    for (int flip = Apart; flip < Count * Apart; flip *= 2) {
        const auto theirs = Words<Totals<Level, 1>>::from(total).of_lane(threadIdx.x ^ flip);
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

template <int Width, int Runs, int Full, int Team, int Columns, int Threads, class Loop, class Body,
          class Outputs, class... Parts>
XP_FN void run_held(const Loop& loop, const Body& body, Outputs outputs, Parts&&... parts) {
    typedef typename Loop::Index Index;
    const unsigned lane = threadIdx.x / Columns % Team;
    const Index row = (Index)blockIdx.x * (Threads / Team) + threadIdx.x / (Team * Columns) * Columns +
                      threadIdx.x % Columns;
    // Threads beyond the last row go through that once more, and write nothing. They stay only if they
    // wait along with its own team, so that they cannot see what that writes.
    const bool live = row < loop.outputs();
    if (Team == 1 ? !live : Team * Columns <= warp_size && !__any_sync(~0u, live)) return;
    const auto line = loop.line(live ? row : loop.outputs() - 1, 0);

    // Full runs have no branch around them, so what one stage has computed the next can use again.
    const auto each_run = [&](auto visit) XP_INLINE {
#pragma unroll
        for (int run = 0; run < Runs; ++run) {
            const Index first = (run * Team + lane) * Width;
            if (run >= Full && first >= loop.length()) break;
            visit(run, first);
        }
    };
    const auto run_over = [&](int run, Index first, auto visit) XP_INLINE {
        ((parts.is_held ? void() : parts.load(0, line, first)), ...);
#pragma unroll
        for (int k = 0; k < Width; ++k) visit(parts.get(parts.is_held ? run : 0, k, line, first)...);
    };
    const auto fold = [&](auto level) XP_INLINE {
        Totals<decltype(level), 1> total;
        total.clear(level);
        const auto add = [&](auto&&... at) XP_INLINE { total.of[0].add(level, level._xp_map(at...)); };
        each_run([&](int run, Index first) XP_INLINE { run_over(run, first, add); });
        return share_total<Team, Columns, Threads>(level, total);
    };
    const auto each = [&](auto function) XP_INLINE {
        if (!live) return;
        each_run([&](int run, Index first) XP_INLINE {
            run_over(run, first, function);
            (parts.store(parts.is_held ? run : 0, line, first), ...);
        });
    };
    // The others in the team may still need the old values of what this writes.
    const auto once = [&](auto function) XP_INLINE {
        if constexpr (Team > 1) __syncthreads();
        const auto write = [&](auto&&... held) XP_INLINE {
            (held.load(0, line, Index(0)), ...);
            function(held.get(0, 0, line, Index(0))...);
            (held.store(0, line, Index(0)), ...);
        };
        if (lane != 0 || !live) return;
        outputs([&](const auto&... list) XP_INLINE { write(single(list)...); });
    };
    each_run([&](int run, Index first) XP_INLINE {
        ((parts.is_held ? parts.load(run, line, first) : void()), ...);
    });
    body(fold, each, once);
}

template <int Width, int Runs, int Full, int Team, int Columns, int Threads, class Loop, class Body,
          class Outputs, class... Inputs>
XP_FN void held(const Loop& loop, unsigned long long, const Body& body, Outputs outputs,
                const Inputs&... inputs) {
    await_stream();
    run_held<Width, Runs, Full, Team, Columns, Threads>(
        loop, body, outputs, Part<Inputs, Width, Runs>(inputs)...);
}

}  // namespace xp
