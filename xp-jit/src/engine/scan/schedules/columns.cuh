// The GPU schedule for rows that are many or short, and lie across memory: a thread walks one.
#pragma once
#include <xp/scan/ladder.cuh>

namespace xp {

// Batch elements are loaded before any is stored, so that the loads overlap.
template <int Batch, int Threads, class Course, class Body, class Inputs, class All>
XP_FN void columns(const Course& course, const Ledger&, const Body& body, Inputs inputs, All all) {
    await_stream();
    typedef typename Course::Index Index;
    const Index thread = (Index)blockIdx.x * Threads + threadIdx.x, row = thread / course.columns();
    if (row >= (Index)course.rows.axes[0].extent) return;
    const auto line = course.line(thread - row * course.columns());
    const Index first = row * course.length(), last = first + course.length() - 1;
    typedef Ladder<Body, 1, 3> Running;
    static_assert(Running::STEP % Batch == 0, "a block of the ladder begins with a batch");
    Running running(body);
    Room<typename Body::_xp_type> values[Batch];
    for (Index position = first; position <= last; position += Batch) {
        const bool begins_block = (position - first) % Running::STEP == 0;
        if (begins_block && position > first) running.finish_block(1);
#pragma unroll
        for (int k = 0; k < Batch; ++k) values[k].value = map_at(body, inputs, line.at(min(position + k, last)));
#pragma unroll
        for (int k = 0; k < Batch; ++k) {
            if (position + k > last) break;
            post_at(body, all, line.at(position + k), running.advance(0, begins_block && k == 0, values[k].value));
        }
    }
}

}  // namespace xp
