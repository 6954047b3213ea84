// Thread 0 counts its block's arrival (fold.cuh), and the counter must be zero again when the launch ends. So if a
// failed check ends that thread early, it arrives on its way out.
#pragma once
#include <xp/reduce/fold.cuh>
#include <xp/warp.cuh>

namespace xp {

#if defined(XP_THREADS_MAY_END) && !defined(XP_HOST)
struct Arrival {
    unsigned* counter;
    unsigned shares;
};

XP_FN Arrival& arrival() {
    __shared__ Arrival owed;
    return owed;
}

XP_FN void owe_arrival(const Scratch& scratch, unsigned shares) {
    if (threadIdx.x == 0) arrival() = {scratch.arrivals + blockIdx.x, shares};
    warp::before_any_may_end();
}

#define XP_BEFORE_EXIT \
    if (xp::warp::ends_first_thread() && xp::arrival().shares > 1) atomicInc(xp::arrival().counter, xp::arrival().shares - 1)
#else
XP_FN void owe_arrival(const Scratch&, unsigned) {}
#endif

// Whether this block is the last of its column to have left its partial results. All of its threads call this.
XP_FN bool is_last_to_arrive(const Scratch& scratch, unsigned shares) {
    __syncthreads();
    owe_arrival(scratch, 0);
    return __syncthreads_or(threadIdx.x == 0 && scratch.arrives_last(shares));
}

}  // namespace xp
