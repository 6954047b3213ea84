// Warp-level functions. Each is one meeting of the lanes, at which all learn each other's value.
#pragma once

namespace xp { namespace host {

inline int lane() { return rank_in_block() % 32; }

template <class T> Pause meet(unsigned mask, T value) {
    static_assert(sizeof(T) <= 8, "a warp exchanges at most 8 bytes a lane");
    return pause(warp_barrier, mask, same_bits<unsigned long long>(value));
}

// Small integers and float16 travel as int and float, as CUDA's overloads would have it.
template <class T, class = typename T::SentAsItIs> T as_sent(T value, int) { return value; }
template <class T> auto as_sent(T value, long) { return +value; }

// A lane whose source is out of range, or absent, keeps its own value.
template <class T> T shuffle(unsigned mask, T value, int source, bool in_range) {
    const Pause all = meet(mask, value);
    return in_range && (all.met >> source & 1) ? same_bits<T>(all.values[source]) : value;
}

template <class Test> unsigned lanes_where(const Pause& all, Test test) {
    unsigned found = 0;
    for (int k = 0; k < 32; ++k) found |= unsigned((all.met >> k & 1) && test(all.values[k])) << k;
    return found;
}

} }

inline void __syncwarp(unsigned mask = ~0u) { xp::host::pause(xp::host::warp_barrier, mask, 0, "__syncwarp"); }

// Lanes are together if they came by the same calls. Sources that ask are compiled without
// optimisation, so that the stack has a frame for each call that they make.
__noinline__ inline unsigned __activemask() {
    unsigned long long path = 0;
    void* const* frame = (void* const*)__builtin_frame_address(0);
    for (; frame && frame < xp::host::outermost_frame; frame = (void* const*)frame[0]) {
        path = path * 0x9e3779b97f4a7c15 + (size_t)frame[1];
    }
    return xp::host::pause(xp::host::convergence, 0, path).met;
}

template <class T> auto __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    const int first = xp::host::lane() & -width;
    return xp::host::shuffle(mask, xp::host::as_sent(value, 0), first + (source & (width - 1)), true);
}
template <class T> auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    const unsigned lane = xp::host::lane();
    return xp::host::shuffle(mask, xp::host::as_sent(value, 0), lane - delta, lane % width >= delta);
}
template <class T> auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    const unsigned lane = xp::host::lane();
    return xp::host::shuffle(mask, xp::host::as_sent(value, 0), lane + delta, delta < width - lane % width);
}
template <class T> auto __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
    const int lane = xp::host::lane(), source = (lane ^ flip) & 31;
    return xp::host::shuffle(mask, xp::host::as_sent(value, 0), source, source / width <= lane / width);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
    return xp::host::lanes_where(xp::host::meet(mask, vote != 0), [](auto v) { return v != 0; });
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return !__any_sync(mask, !vote); }
