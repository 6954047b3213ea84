// What a wavefront can do. CUDA's warps (portable/warps.h) and those of the schedules (xp/warp.cuh) are made of this.
//
// The lanes of a wavefront run in step, so none has to wait for another. `lanes` names those that take part, which must all
// have come by the same branches.
#pragma once

namespace xp { namespace hip {

typedef unsigned long long Lanes;

__forceinline__ int lane_in_wave() {
    const unsigned in_lower_half = __builtin_amdgcn_mbcnt_lo(~0u, 0);
    return XP_WARP_SIZE == 32 ? in_lower_half : __builtin_amdgcn_mbcnt_hi(~0u, in_lower_half);
}

// The value of the lane `source`, or zeros if that lane is not running.
template <class T> __forceinline__ T permute(Lanes, T value, int source) {
    int words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
    for (int& word : words) word = __builtin_amdgcn_ds_bpermute(4 * source, word);
    memcpy(&value, words, sizeof value);
    return value;
}

__forceinline__ Lanes ballot(Lanes lanes, bool vote) {
#if XP_WARP_SIZE == 32
    return lanes & __builtin_amdgcn_ballot_w32(vote);
#else
    return lanes & __builtin_amdgcn_ballot_w64(vote);
#endif
}

__forceinline__ Lanes active_lanes() { return ballot(~0ull, true); }

// Keeps the compiler from moving an access to memory across this point.
__forceinline__ void synchronize(Lanes) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

} }
