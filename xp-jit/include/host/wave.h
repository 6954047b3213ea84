// What a wavefront can do, as hip/wave.h has it. Each function is one meeting of the lanes, at which all learn each
// other's value.
#pragma once

namespace xp { namespace host {

inline int lane_in_wave() { return rank_in_block() % XP_WARP_SIZE; }

template <class T> Pause meet(Lanes lanes, T value) { return pause(warp_barrier, lanes, same_bits<unsigned long long>(value)); }

// A lane whose source is absent keeps its own value. On `sim64` it gets zeros, as on AMD's GPUs.
template <class T> T permute(Lanes lanes, T value, int source) {
    const Pause all = meet(lanes, value);
    if (all.met >> source & 1) return same_bits<T>(all.values[source]);
    return XP_WARP_SIZE == 32 ? value : same_bits<T>(0ull);
}

inline Lanes ballot(Lanes lanes, bool vote) {
    const Pause all = meet(lanes, vote);
    Lanes found = 0;
    for (int k = 0; k < XP_WARP_SIZE; ++k) found |= Lanes((all.met >> k & 1) && all.values[k]) << k;
    return found;
}

inline void synchronize(Lanes lanes) { pause(warp_barrier, lanes, 0, "__syncwarp"); }

// Lanes are together if they came by the same calls. Sources that ask are compiled without
// optimisation, so that the stack has a frame for each call that they make.
__noinline__ inline Lanes active_lanes() {
    unsigned long long path = 0;
    void* const* frame = (void* const*)__builtin_frame_address(0);
    for (; frame && frame < outermost_frame; frame = (void* const*)frame[0]) {
        path = path * 0x9e3779b97f4a7c15 + (size_t)frame[1];
    }
    return pause(convergence, 0, path).met;
}

// The values of a warp of 32 lanes, for the matrix products, which would take long with a meeting for each value.
struct WarpValues {
    unsigned met;
    unsigned long long values[32];
};

template <class T> WarpValues meet_warp(T value) {
    const int first = lane_in_wave() & 32;
    const Pause all = meet(0xffffffffull << first, value);
    WarpValues own;
    own.met = all.met >> first;
    __builtin_memcpy(own.values, all.values + first, sizeof own.values);
    return own;
}

} }
