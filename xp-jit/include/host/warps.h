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

template <class T, class Combine> T reduce_lanes(unsigned mask, T value, Combine combine) {
    const Pause all = meet(mask, value);
    for (int k = 0; k < 32; ++k) {
        if ((all.met >> k & 1) && k != lane()) value = combine(value, same_bits<T>(all.values[k]));
    }
    return value;
}

} }

inline void __syncwarp(unsigned mask = ~0u) { xp::host::meet(mask, 0); }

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

template <class T> unsigned __match_any_sync(unsigned mask, T value) {
    const auto all = xp::host::meet(mask, value);
    return xp::host::lanes_where(all, [&](auto v) { return v == all.value; });
}
template <class T> unsigned __match_all_sync(unsigned mask, T value, int* matched) {
    const auto all = xp::host::meet(mask, value);
    *matched = !xp::host::lanes_where(all, [&](auto v) { return v != all.value; });
    return *matched ? mask : 0;
}
inline int __uni_sync(unsigned mask, int vote) {
    int matched;
    __match_all_sync(mask, vote != 0, &matched);
    return matched;
}

#define XP_REDUCE(name, T, result)                                                   \
    inline T __reduce_##name##_sync(unsigned mask, T value) {                        \
        return xp::host::reduce_lanes(mask, value, [](T a, T b) { return result; }); \
    }
XP_REDUCE(add, int, a + b)
XP_REDUCE(min, int, min(a, b))
XP_REDUCE(max, int, max(a, b))
XP_REDUCE(add, unsigned, a + b)
XP_REDUCE(min, unsigned, min(a, b))
XP_REDUCE(max, unsigned, max(a, b))
XP_REDUCE(and, unsigned, a & b)
XP_REDUCE(or, unsigned, a | b)
XP_REDUCE(xor, unsigned, a ^ b)
#undef XP_REDUCE
