// The GPU schedule for rows of any length (../mod.rs). A row's team is some lanes of a warp, a block, or a cluster of blocks.
// Each thread first copies its own vectors of the row to shared memory, and every stage loops over those. If there is no room
// for all, each stage fetches them again from L2, a piece at a time. All sizes are in the kernel's parameter,
// so lengths cost no variants.
#pragma once
#include <xp/rows/cluster.cuh>
#include <xp/rows/staging.cuh>

namespace xp {

// See `Teaming` in ../plan/staged.rs.
struct Teaming {
    unsigned long long lanes, blocks, kept;
};

// One input's current vector. Those of a Held input come from shared memory.
template <class Given, int Width> struct Stream : Lanes<Given, Width, 1> {
    XP_FN Stream(const Given& operand, unsigned, char*&) : Lanes<Given, Width, 1>(operand) {}
    template <class Line, class Index> XP_FN void fetch(unsigned, const Line&, Index) {}

    // An input that has one value for a whole row is loaded only once. The compiler then also moves all that follows from it
    // out of the loops.
    static constexpr bool is_level = Given::walk == splat && !Given::writes;
    template <class Line, class Index> XP_FN void begin(const Line& line, Index first) {
        if constexpr (is_level) this->load(0, line, first);
    }
    template <bool HasBegun, class Line, class Index> XP_FN void next(unsigned, const Line& line, Index first) {
        if constexpr (!HasBegun || !is_level) this->load(0, line, first);
    }
};

template <class Operand, int Width> struct Stream<Held<Operand>, Width> : Lanes<Operand, Width, 1> {
    typedef typename Word<sizeof(typename Operand::Value[Width])>::type Vector;
    Vector* const slots;

    XP_FN Stream(Held<Operand> held, unsigned kept, char*& unused)
        : Lanes<Operand, Width, 1>(held.operand), slots((Vector*)unused + threadIdx.x) {
        unused += kept * blockDim.x * sizeof(Vector);
    }

    template <class Line, class Index> XP_FN void fetch(unsigned slot, const Line& line, Index first) {
        copy_to_shared(slots + slot, (const Vector*)&this->element(line, first));
    }

    template <class Line, class Index> XP_FN void begin(const Line&, Index) {}
    template <bool, class Line, class Index> XP_FN void next(unsigned slot, const Line&, Index) {
        const Vector vector = slots[slot];
        memcpy(this->values[0], &vector, sizeof vector);
    }
};

// How the threads of a team come to have the very same total. Each warp sends its own to a list in every block of the team.
// A total has at most TotalBytes.
template <int TotalBytes> struct Board {
    const Cluster cluster;
    const unsigned lanes, warps;
    // Rounds take turns with two lists, since a warp may still be reading the last one.
    char* const lists;
    int round = 0;

    XP_FN Board(const Teaming& teaming, char*& unused)
        : cluster{(unsigned)teaming.blocks}, lanes(teaming.lanes), warps(lanes / warp_size * cluster.blocks), lists(unused) {
        unused += (2 * warps * TotalBytes + 15) / 16 * 16;
    }

    // All of a cluster's threads call this.
    template <class Level> XP_FN auto share(const Level& level, Totals<Level, 1> total) {
        typedef Words<Totals<Level, 1>> Packed;
        static_assert(sizeof(Packed) <= TotalBytes, "the host has worked out another size");
        const int own_round = round++;
        if (lanes <= warp_size) {
            share_in_warp(level, total, lanes);
            return total.of[0].room.value;
        }
        share_in_warp(level, total, warp_size);
        Packed* const list = (Packed*)(lists + own_round % 2 * warps * TotalBytes);
        Packed* const own = list + (cluster.rank() * lanes + cluster.thread()) / warp_size;
        const unsigned lane = threadIdx.x % warp_size;
        const Packed words = Packed::from(total);
        if (cluster.blocks == 1) {
            if (lane == 0) *own = words;
            __syncthreads();
        } else {
#pragma unroll
            for (int k = 0; k < Packed::count; ++k) {
                if (lane < cluster.blocks) cluster.send(own_round, lane, own->of + k, words.of[k]);
            }
            cluster.receive(own_round, warps * sizeof(Packed));
        }
        total.clear(level);
#pragma unroll 1
        for (unsigned at = lane; at < warps; at += warp_size) {
            const Packed theirs = list[at];
            total.merge(level, &theirs);
        }
        share_in_warp(level, total, warp_size);
        return total.of[0].room.value;
    }
};

// With Ragged, a row may begin and end in the middle of a vector, as in reduce/teams.cuh.
template <int Width, bool Ragged, class Loop, class Board, class Body, class Outputs, class... Streams>
XP_FN void run_staged(const Loop& loop, const Teaming& teaming, Board board, const Body& body, Outputs outputs,
                      Streams&&... streams) {
    typedef typename Loop::Index Index;
    const Cluster cluster = board.cluster;
    const unsigned lanes = teaming.lanes, team = lanes * cluster.blocks;
    unsigned member = cluster.rank() * lanes + cluster.thread();
    Index row = cluster.index();
    if (lanes <= warp_size) {
        row = row * (blockDim.x >> (__ffs(lanes) - 1)) + (member >> (__ffs(lanes) - 1));
        member &= lanes - 1;
    }
    if (cluster.blocks > 1) cluster.begin();
    // A team beyond the last row has no elements, and only takes part in its warp's shuffles.
    const bool live = row < loop.outputs();
    const auto line = loop.line(live ? row : 0, 0);
    const Index length = live ? loop.length() : 0;
    const Index begin = Ragged && live ? (streams.before_vector(line.at(0)) | ...) : 0;
    const Index end = length - (length - begin) % Width;

    const Index start = begin + member * Width, apart = team * Width, piece = teaming.kept * apart;
    const bool fits = loop.length() / Width * Width <= piece;
    const auto each_in_piece = [&](Index first, auto visit) XP_INLINE {
        const Index stop = min(end, first + piece);
#pragma unroll 1
        for (unsigned slot = 0; first < stop; first += apart, slot += blockDim.x) visit(slot, first);
    };
    const auto fetch = [&](Index first) XP_INLINE {
        each_in_piece(first, [&](unsigned slot, Index at) XP_INLINE { (streams.fetch(slot, line, at), ...); });
        await_copies();
    };
    const auto each_element = [&](bool stores, auto function, auto... quick) XP_INLINE {
#pragma unroll 1
        for (Index first = start; first < end; first += piece) {
            if (!fits) fetch(first);
            each_in_piece(first, [&](unsigned slot, Index at) XP_INLINE {
                (streams.template next<Ragged>(slot, line, at), ...);
                const auto over_lanes = [&](auto visit) XP_INLINE {
#pragma unroll
                    for (int k = 0; k < Width; ++k) visit(streams.get(0, k, line, at)...);
                };
                run_vector<Width>(over_lanes, function, quick...);
                if (stores) (streams.store(0, line, at), ...);
            });
        }
        // The loose ends go to the last threads, which have the fewest vectors.
        if constexpr (Ragged) {
#pragma unroll 1
            for (Index k = team - 1 - member; k < begin + length - end; k += team) {
                visit_place(line, k < begin ? k : k - begin + end, stores, function, lanes_of<1>(streams.operand)...);
            }
        }
    };
    const auto fold = [&](auto level) XP_INLINE {
        Totals<decltype(level), 1> total;
        total.clear(level);
        each_element(false, [&](auto&&... at) XP_INLINE { total.of[0].add(level, level._xp_map(at...)); });
        return board.share(level, total);
    };
    bool has_read_since = false;
    const auto each = [&](auto... forms) XP_INLINE { each_element(has_read_since = true, forms...); };
    // Unless the team has just met for a total, the others may still need the old values of what this writes.
    const auto once = [&](auto function) XP_INLINE {
        if (lanes <= warp_size) warp::sync();
        else if (has_read_since && cluster.blocks == 1) __syncthreads();
        else if (has_read_since) cluster.arrive(), cluster.wait();
        if (member != 0 || !live) return;
        outputs([&](const auto&... list) XP_INLINE { visit_place(line, Index(0), true, function, lanes_of<1>(list)...); });
    };

    // Ragged rows lie along a single axis.
    if constexpr (Ragged) (streams.begin(line, Index(0)), ...);
    if (fits) fetch(start);
    if (cluster.blocks > 1) cluster.wait();
    body(fold, each, once);
}

template <int Width, bool Ragged, int TotalBytes, class Loop, class Body, class Outputs, class... Inputs>
XP_FN void staged_rows(const Loop& loop, const Teaming& teaming, const Body& body, Outputs outputs, const Inputs&... inputs) {
    await_stream();
    char* unused = dynamic_shared();
    const Board<TotalBytes> board(teaming, unused);
    run_staged<Width, Ragged>(loop, teaming, board, body, outputs, Stream<Inputs, Width>(inputs, teaming.kept, unused)...);
}

}  // namespace xp
