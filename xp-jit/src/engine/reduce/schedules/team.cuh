// How the threads that share outputs combine their totals on a GPU.
#pragma once
#include <xp/reduce/fold.cuh>
#include <xp/warp.cuh>

namespace xp {

// A result so far.
template <class Body, bool = Body::_xp_has_identity>
struct Total {
    Room<typename Body::_xp_type> room;

    XP_FN void clear(const Body& body) { room.value = body._xp_identity(); }
    XP_FN void add(const Body& body, const typename Body::_xp_type& value) {
        room.value = body._xp_reduce(room.value, value);
    }
    XP_FN void merge(const Body& body, const Total& other) { add(body, other.room.value); }
};

template <class Body>
struct Total<Body, false> {
    Room<typename Body::_xp_type> room;
    bool begun;

    XP_FN void clear(const Body&) { memset(this, 0, sizeof *this); }
    XP_FN void add(const Body& body, const typename Body::_xp_type& value) {
        if (begun) room.value = body._xp_reduce(room.value, value);
        else room.value = value;
        begun = true;
    }
    XP_FN void merge(const Body& body, const Total& other) {
        if (other.begun) add(body, other.room.value);
    }
};

// The totals of Count outputs. They travel as bytes.
template <class Body, int Count>
struct Totals {
    Total<Body> of[Count];

    XP_FN void clear(const Body& body) {
#pragma unroll
        for (int k = 0; k < Count; ++k) of[k].clear(body);
    }

    XP_FN void merge(const Body& body, const void* bytes) {
        Totals theirs;
        memcpy(&theirs, bytes, sizeof theirs);
#pragma unroll
        for (int k = 0; k < Count; ++k) of[k].merge(body, theirs.of[k]);
    }
};

// A block's threads are seated in rows, lanes and columns, of which columns move fastest. A team is
// the lanes of one row and column; it serves one slot.
struct Seating {
    Space<unsigned, 3> seats;
    // The first distance, in lanes, at which a team's totals are combined, and the first at which
    // both threads are sure to be in one warp. Each is a power of two, or zero.
    unsigned long long farthest, within_warp;

    XP_FN unsigned lanes() const { return seats.axes[1].extent; }
    XP_FN unsigned columns() const { return seats.axes[2].extent; }
    XP_FN unsigned slots() const { return (unsigned)seats.axes[0].extent * columns(); }
};

// The words of the thread that is `distance` further on. All of a block's threads call this.
template <int Threads, int Words>
XP_FN void fetch_across_block(unsigned (&words)[Words], unsigned distance) {
    constexpr int batch = Words < 8 ? Words : 8;
    __shared__ unsigned shared[batch][Threads];
    const unsigned source = min(threadIdx.x + distance, blockDim.x - 1);
#pragma unroll(Words <= 64 ? 8 : 1)
    for (int first = 0; first < Words; first += batch) {
        __syncthreads();
#pragma unroll
        for (int k = 0; k < batch; ++k) {
            if (first + k < Words) shared[k][threadIdx.x] = words[first + k];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < batch; ++k) {
            if (first + k < Words) words[first + k] = shared[k][source];
        }
    }
}

// Leaves each team's totals in its lane 0. All of a block's threads call this.
template <int Threads, class Body, int Count>
XP_FN void combine_team(const Seating& seating, unsigned lane, const Body& body,
                        Totals<Body, Count>& totals) {
#pragma unroll 1
    for (unsigned half = seating.farthest; half > 0; half /= 2) {
        constexpr int count = (sizeof totals + 3) / 4;
        unsigned words[count];
        words[count - 1] = 0;
        memcpy(words, &totals, sizeof totals);
        const unsigned distance = half * seating.columns();
        if (half > (unsigned)seating.within_warp) {
            fetch_across_block<Threads>(words, distance);
        } else {
#pragma unroll(count <= 64 ? 64 : 1)
            for (int k = 0; k < count; ++k) words[k] = warp::from_later(words[k], distance);
        }
        if (lane < half && lane + half < seating.lanes()) totals.merge(body, words);
    }
}

}  // namespace xp
