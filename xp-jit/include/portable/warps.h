// CUDA's warps of 32 lanes, on the device's wavefronts. A wavefront of 64 lanes is two warps, one in each half.
#pragma once

constexpr int warpSize = 32;

namespace xp { namespace portable {

using native::rank_in_block;

inline int lane() { return native::lane_in_wave() % 32; }

// The lane of the wavefront at which this thread's warp begins.
inline int warp_start() { return XP_WARP_SIZE == 32 ? 0 : native::lane_in_wave() & 32; }

inline native::Lanes in_wave(unsigned mask) { return native::Lanes(mask) << warp_start(); }
inline unsigned in_warp(native::Lanes lanes) { return lanes >> warp_start(); }

// Small integers and float16 travel as int and float, as CUDA's overloads would have it.
template <class T, class = typename T::SentAsItIs> T as_sent(T value, int) { return value; }
template <class T> auto as_sent(T value, long) { return +value; }

// A lane whose source is out of range keeps its own value.
template <class T> T shuffle(unsigned mask, T value, int source, bool in_range) {
    static_assert(sizeof(T) <= 8, "a warp exchanges at most 8 bytes a lane");
    return native::permute(in_wave(mask), value, warp_start() + (in_range ? source : lane()));
}

} }

inline void __syncwarp(unsigned mask = ~0u) { xp::native::synchronize(xp::portable::in_wave(mask)); }
inline unsigned __activemask() { return xp::portable::in_warp(xp::native::active_lanes()); }

template <class T> auto __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    const int first = xp::portable::lane() & -width;
    return xp::portable::shuffle(mask, xp::portable::as_sent(value, 0), first + (source & (width - 1)), true);
}
template <class T> auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    const unsigned lane = xp::portable::lane();
    return xp::portable::shuffle(mask, xp::portable::as_sent(value, 0), lane - delta, lane % width >= delta);
}
template <class T> auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    const unsigned lane = xp::portable::lane();
    return xp::portable::shuffle(mask, xp::portable::as_sent(value, 0), lane + delta, delta < width - lane % width);
}
template <class T> auto __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
    const int lane = xp::portable::lane(), source = (lane ^ flip) & 31;
    return xp::portable::shuffle(mask, xp::portable::as_sent(value, 0), source, source / width <= lane / width);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
    return xp::portable::in_warp(xp::native::ballot(xp::portable::in_wave(mask), vote));
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return !__any_sync(mask, !vote); }
