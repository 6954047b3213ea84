// The GPU schedule. Each output has a team of one or more threads (team.cuh) in one or more blocks
// (fold.cuh). A thread serves Runs slots, and loads Depth vectors of Width elements for each before
// it folds any. A slot is one output; or Width of them, where vectors lie across the outputs.
#pragma once
#include <xp/reduce/arrival.cuh>
#include <xp/reduce/team.cuh>
#include <xp/walk/lanes.cuh>

namespace xp {

// Is copied in the widest words that it can be.
template <int Size>
struct Bytes {
    static constexpr int unit = Size % 16 ? Size & -Size : 16;
    typename Word<unit>::type words[Size / unit];
};

// See `Team` in ../plan/teams.rs.
enum Team { a_thread, in_a_block, across_blocks };

template <int Width, int Runs, int Depth, Team Who, int Threads, class Loop, class Body>
struct Member {
    typedef typename Loop::Index Index;
    static constexpr int abreast = Loop::across ? Width : 1, along = Width / abreast;
    static constexpr bool alone = Who == a_thread;

    const Loop& loop;
    const Seating& seating;
    const Body& body;
    unsigned lane;
    Index output[Runs];  // the first of each slot
    bool live[Runs];
    Totals<Body, Runs * abreast> totals;

    XP_FN Member(const Loop& loop, const Seating& seating, const Body& body)
        : loop(loop), seating(seating), body(body) {
        const auto seat = seating.seats.at(threadIdx.x);
        lane = alone ? 0 : seat.along[1];
        const unsigned slots = alone ? Threads : seating.slots();
        const unsigned slot = alone ? threadIdx.x : seat.along[0] * seating.columns() + seat.along[2];
#pragma unroll
        for (int run = 0; run < Runs; ++run) {
            output[run] = (((Index)blockIdx.x * Runs + run) * slots + slot) * abreast;
            live[run] = (alone || slot < slots) && output[run] < loop.outputs();
        }
        totals.clear(body);
    }

    XP_FN unsigned lanes() const { return alone ? 1 : seating.lanes(); }

    // Folds Count vectors of each slot: those at `first`, `first + apart` and so on, below `end`.
    template <int Size, int Count, bool Whole, class... Held>
    XP_FN void fold(Index first, Index apart, Index end, Held&&... held) {
        const auto each = [&](auto visit) XP_INLINE {
#pragma unroll
            for (int at = 0; at < Runs * Count; ++at) {
                const int run = at / Count;
                const Index k = first + at % Count * apart;
                if (Whole || (live[run] && k < end)) {
                    visit(at, loop.line(output[run], k), Loop::place(output[run], k));
                }
            }
        };
        each([&](int at, const auto& line, Index place) XP_INLINE {
            (held.load(at, line, place), ...);
        });
        each([&](int at, const auto& line, Index place) XP_INLINE {
#pragma unroll
            for (int k = 0; k < Size; ++k) {
                totals.of[at / Count * abreast + k % abreast].add(
                    body, body._xp_map(held.get(at, k, line, place)...));
            }
            (held.store(at, line, place), ...);
        });
    }

    // With Ragged, a row may begin and end in the middle of a vector. Those of all operands do so
    // alike, and there is one reduced axis.
    template <bool Ragged, class... Inputs>
    XP_FN void fold_share(unsigned share, unsigned shares, const Inputs&... inputs) {
        Index begin = 0, end = loop.length();
        if constexpr (Ragged) {
            const auto start = loop.line(output[0], 0).at(0);
            begin = (Lanes<Inputs, Width, 1>(inputs).before_vector(start) | ...);
            end -= (end - begin) % Width;
            const Index loose = share == 0 ? begin + loop.length() - end : 0;
#pragma unroll 1
            for (Index k = lane; k < loose; k += lanes()) {
                const Index at = k < begin ? k : k - begin + end;
                fold<1, 1, false>(at, 0, loop.length(), Lanes<Inputs, 1, 1>(inputs)...);
            }
        }
        const Index apart = lanes() * along, step = apart * Depth * shares;
        Index first = begin + apart * Depth * share + lane * along;
        // Whole steps check no bounds. Small calls go without that loop, and compile faster for it.
        constexpr bool has_whole_steps = Runs == 1 && Width * Depth > 4;
        if constexpr (has_whole_steps) {
            if (!live[0]) return;
#pragma unroll 1
            for (; first + apart * (Depth - 1) < end; first += step) {
                fold<Width, Depth, true>(first, apart, end, Lanes<Inputs, Width, Depth>(inputs)...);
            }
        }
#pragma unroll 1
        for (; first < end; first += step) {
            fold<Width, Depth, false>(first, apart, end, Lanes<Inputs, Width, Runs * Depth>(inputs)...);
            if (has_whole_steps || Runs > 1) break;
        }
    }

    // Whether this block is the last of its column. If so, its totals are now the column's.
    XP_FN bool gather(const Scratch& scratch, unsigned shares) {
        typedef Bytes<sizeof totals> Partial;
        const unsigned slots = loop.outputs() / abreast;
        Partial* const partials = (Partial*)scratch.partials + output[0] / abreast;
        if (live[0] && lane == 0) {
            Partial mine;
            memcpy(&mine, &totals, sizeof mine);
            partials[blockIdx.y * slots] = mine;
        }
        if (!is_last_to_arrive(scratch, shares)) return false;
        totals.clear(body);
        constexpr int batch = sizeof totals <= 32 ? 4 : sizeof totals <= 48 ? 2 : 1;
#pragma unroll 1
        for (unsigned first = lane; live[0] && first < shares; first += batch * lanes()) {
            Partial loaded[batch];
#pragma unroll
            for (int k = 0; k < batch; ++k) {
                const unsigned share = first + k * lanes();
                if (share < shares) loaded[k] = partials[share * slots];
            }
#pragma unroll
            for (int k = 0; k < batch; ++k) {
                if (first + k * lanes() < shares) totals.merge(body, &loaded[k]);
            }
        }
        combine_team<Threads>(seating, lane, body, totals);
        return true;
    }

    template <class... Outputs> XP_FN void finish(const Outputs&... outputs) {
        post(Lanes<Outputs, abreast, Runs>(outputs)...);
    }

    template <class... Held> XP_FN void post(Held&&... held) {
#pragma unroll
        for (int run = 0; run < Runs; ++run) {
            if (!live[run]) continue;
            const auto line = loop.line(output[run], 0);
            const Index place = Loop::place(output[run], 0);
            (held.load(run, line, place), ...);
#pragma unroll
            for (int k = 0; k < abreast; ++k) {
                body._xp_post(totals.of[run * abreast + k].room.value, held.get(run, k, line, place)...);
            }
            (held.store(run, line, place), ...);
        }
    }
};

template <int Width, int Runs, int Depth, bool Ragged, Team Who, int Threads, class Loop, class Body,
          class Inputs, class Outputs>
XP_FN void teams(const Loop& loop, const Seating& seating, const Scratch& scratch, const Body& body,
                 Inputs inputs, Outputs outputs) {
    await_stream();
    const unsigned share = Who == across_blocks ? blockIdx.y : 0;
    const unsigned shares = Who == across_blocks ? scratch.shares<Total<Body>>() : 1;
    if (share >= shares) return;
    owe_arrival(scratch, shares);
    Member<Width, Runs, Depth, Who, Threads, Loop, Body> me(loop, seating, body);
    inputs([&](const auto&... list) XP_INLINE { me.template fold_share<Ragged>(share, shares, list...); });
    if constexpr (Who != a_thread) combine_team<Threads>(seating, me.lane, body, me.totals);
    if constexpr (Who == across_blocks) {
        if (shares > 1 && !me.gather(scratch, shares)) return;
    }
    if (me.lane == 0) outputs([&](const auto&... list) XP_INLINE { me.finish(list...); });
}

}  // namespace xp
