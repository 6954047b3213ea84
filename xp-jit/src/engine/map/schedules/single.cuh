// The GPU schedule for small calls: one element a thread. It is apart from lanes.cuh, whose last blocks
// do the same, because it compiles so much sooner.
#pragma once
#include <xp/walk/operand.cuh>

namespace xp {

template <class Point, class Body, class... Operands>
XP_FN void run_one(const Point& point, Body& body, const Operands&... operands) {
    if constexpr (((Operands::walk == in_place) || ...)) {
        body(operands.data[operands.offset(point)]...);
    } else {
        [&](typename Operands::Value... values) XP_INLINE {
            body(values...);
            (operands.put(point, values), ...);
        }(operands.data[operands.offset(point)]...);
    }
}

template <int Threads, class Space, class Body, class... Operands>
XP_FN void single(const Space& space, Body body, const Operands&... operands) {
    await_stream();
    typedef typename Space::Index Index;
    const Index flat = (Index)blockIdx.x * Threads + threadIdx.x;
    if (flat < (Index)space.size) run_one(space.at(flat), body, operands...);
}

}  // namespace xp
