// The schedule that CuPy's snippets may rely on: thread `i` takes element `i`, through references
// into memory. Threads beyond the last element run the body too, told that they have none.
#pragma once
#include <xp/walk/operand.cuh>

namespace xp {

template <class Space, class Body, class... Operands>
XP_FN void plain(const Space& space, Body body, const Operands&... operands) {
    await_stream();
    typedef typename Space::Index Index;
    const Index flat = (Index)blockIdx.x * blockDim.x + threadIdx.x;
    const bool active = flat < (Index)space.size;
    const auto point = space.at(active ? flat : 0);
    body(active, operands.data[operands.offset(point)]...);
}

}  // namespace xp
