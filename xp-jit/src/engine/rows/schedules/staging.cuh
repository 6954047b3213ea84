// What the schedules share whose rows wait in shared memory, and whose teams get their sizes at run time.
#pragma once
#include <xp/rows/exchange.cuh>

namespace xp {

XP_FN char* dynamic_shared() {
#ifdef XP_HOST
    return host::current->dynamic_shared;
#else
    extern __shared__ uint4 _xp_staged[];
    return (char*)_xp_staged;
#endif
}

// Begins to copy a vector to shared memory. The thread has it after `await_copies`.
template <class Vector> XP_FN void copy_to_shared(Vector* to, const Vector* from) {
#if XP_PTX >= 800
    const unsigned slot = __cvta_generic_to_shared(to);
    if constexpr (sizeof(Vector) == 16) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(slot), "l"(__cvta_generic_to_global(from)));
    } else if constexpr (sizeof(Vector) >= 4) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(slot), "l"(__cvta_generic_to_global(from)),
                     "n"(sizeof(Vector)));
    } else
#endif
        *to = *from;
}

XP_FN void await_copies() {
#if XP_PTX >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Gives each group of `count` neighbouring lanes the very same total. The count is a power of two.
template <class Level> XP_FN void share_in_warp(const Level& level, Totals<Level, 1>& total, unsigned count) {
    typedef Words<Totals<Level, 1>> Packed;
#pragma unroll
    for (unsigned flip = 1; flip < warp_size; flip *= 2) {
        if (flip >= count) break;
        const Packed theirs = Packed::from(total).across(flip);
        total.merge(level, &theirs);
    }
    const Packed first = Packed::from(total).of_lane(threadIdx.x & -count);
    memcpy(&total, &first, sizeof total);
}

}  // namespace xp
