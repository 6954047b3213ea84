// What the reduction schedules share.
//
// A Body has _xp_type, _xp_map, _xp_reduce and _xp_post, and _xp_identity if _xp_has_identity. Each
// element is folded in as `b`, into an `a` that began as the identity; snippets such as
// max(a, abs(b)) rest on that.
#pragma once
#include <xp/prelude.cuh>
#include <xp/walk/operand.cuh>

namespace xp {

// Room for a value whose type need have no default constructor.
template <class T>
union Room {
    static_assert(sizeof(T) <= 16384, "an accumulator can have at most 16 KB");
    T value;
    XP_FN Room() {}
    XP_FN ~Room() {}
};

// A Body without _xp_post, made of functions. The schedules for whole rows run several in turn.
template <class T, class Map, class Reduce, bool HasIdentity>
struct Level {
    typedef T _xp_type;
    static constexpr bool _xp_has_identity = HasIdentity;
    Map _xp_map;
    Reduce _xp_reduce;
    T identity;

    XP_FN T _xp_identity() const { return identity; }
};

template <class T, class Map, class Reduce, class... Identity>
XP_FN Level<T, Map, Reduce, sizeof...(Identity) == 1> level(Map map, Reduce reduce, Identity... identity) {
    return {map, reduce, identity...};
}

// A list of operands, as a function that hands them to another.
template <class... Operands> XP_FN auto operands(const Operands&... list) {
    return [&](auto use) XP_INLINE { return use(list...); };
}

// One group of axes at a fixed point of the other.
template <class Index, int Outer, int Inner>
struct Line {
    const Point<Index, Outer> fixed;
    const Space<Index, Inner>& inner;

    XP_FN Point<Index, Outer + Inner> at(Index flat) const {
        const Point<Index, Inner> moved = inner.at(flat);
        Point<Index, Outer + Inner> point;
#pragma unroll
        for (int k = 0; k < Outer; ++k) point.along[k] = fixed.along[k];
#pragma unroll
        for (int k = 0; k < Inner; ++k) point.along[Outer + k] = moved.along[k];
        return point;
    }
};

// The kept axes and the reduced ones. Vectors lie along the last axis of `inner`, and with Across
// that is a kept one.
template <class Index_, int Outer, int Inner, bool Across>
struct Folding {
    typedef Index_ Index;
    static constexpr bool across = Across;
    Space<Index, Outer> outer;
    Space<Index, Inner> inner;

    XP_FN Index outputs() const { return Across ? inner.size : outer.size; }
    XP_FN Index length() const { return Across ? outer.size : inner.size; }

    // Element `k` of an output is at line(output, k).at(place(output, k)).
    XP_FN Line<Index, Outer, Inner> line(Index output, Index k) const {
        return {outer.at(Across ? k : output), inner};
    }
    static XP_FN Index place(Index output, Index k) { return Across ? output : k; }
};

// The blocks of one column of the grid share their outputs. Each leaves its partial results here,
// and the last to arrive combines them, in an order that does not depend on which one it is.
// Mirrors `Scratch` in xp-device/src/runtime/scratch.rs.
struct Scratch {
    unsigned* arrivals;  // one for each column; zero between launches
    char* partials;
    unsigned long long bytes_per_output;

    // How many of a column's blocks take part. The host does not know the size of a Partial.
    template <class Partial> XP_FN unsigned shares() const {
        return max(1u, min(gridDim.y, (unsigned)bytes_per_output / (unsigned)sizeof(Partial)));
    }

    // For one thread of each block, once the block's partial results are written.
    XP_FN bool arrives_last(unsigned shares) const {
        unsigned earlier;
#if XP_PTX >= 700
        asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                     : "=r"(earlier) : "l"(arrivals + blockIdx.x), "r"(shares - 1) : "memory");
#else
        __threadfence();
        earlier = atomicInc(arrivals + blockIdx.x, shares - 1);
        __threadfence();
#endif
        return earlier == shares - 1;
    }
};

}  // namespace xp
