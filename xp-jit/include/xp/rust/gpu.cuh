// The intrinsics of the module `gpu`, which documents them.
#pragma once
#include <xp/rust/numbers.cuh>

namespace rs { namespace gpu {

XP_FN Array<usize, 3> triple(uint3 variable) { return {{variable.x, variable.y, variable.z}}; }
XP_FN Array<usize, 3> thread_index(Site site) { return triple(XP_OWN(site.context, threadIdx)); }
XP_FN Array<usize, 3> block_index(Site site) { return triple(XP_OWN(site.context, blockIdx)); }
XP_FN Array<usize, 3> block_size(Site site) { return triple(XP_OWN(site.context, blockDim)); }
XP_FN Array<usize, 3> grid_size(Site site) { return triple(XP_OWN(site.context, gridDim)); }
XP_FN usize index(Site site) {
    return usize(XP_OWN(site.context, blockIdx).x) * XP_OWN(site.context, blockDim).x + XP_OWN(site.context, threadIdx).x;
}

#ifdef XP_HOST
// The simulator tells barriers apart by their places, and names them in its reports.
XP_FN usize barrier_count(Site site, Bool vote) { return __syncthreads_count(vote, site.file, site.line); }
XP_FN Unit barrier(Site site) { return barrier_count(site, false), Unit{}; }
#else
XP_FN usize barrier_count(Site, Bool vote) { return __syncthreads_count(vote); }
XP_FN Unit barrier(Site) { return __syncthreads(), Unit{}; }
#endif
XP_FN Unit fence(Site) { return __threadfence(), Unit{}; }

// The padding lets a small atomic at the end be changed within its word.
template <class T, int Call> XP_FN T* shared(Site) {
    struct alignas(alignof(T) > 16 ? alignof(T) : 16) Padded { T value; };
    static __shared__ Padded memory;
    return &memory.value;
}

template <class T> XP_FN Slice<T> dynamic_shared(Site site) {
#ifdef XP_HOST
    char* const memory = xp::host::current->dynamic_shared;
#else
    extern __shared__ __align__(64) char memory[];
#endif
    return {(T*)memory, site.context.shared_bytes / sizeof(T)};
}

// The lanes of a warp, on every device. A wavefront of 64 is two warps.
constexpr u32 width = 32;

XP_FN u32 rank_in_block() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
XP_FN u32 block_len() { return blockDim.x * blockDim.y * blockDim.z; }

struct Sum {
    template <class T> XP_FN T operator()(Site, T a, T b) const { return rs::add(a, b); }
};
struct Min {
    template <class T> XP_FN T operator()(Site site, T a, T b) const { return num::min(site, a, b); }
};
struct Max {
    template <class T> XP_FN T operator()(Site site, T a, T b) const { return num::max(site, a, b); }
};

namespace warp {

XP_FN u32 lane(Site) { return rank_in_block() % width; }

// The lanes that the block has in this warp.
XP_FN u32 lanes() {
    const u32 left = block_len() - rank_in_block() / width * width;
    return left >= width ? ~0u : (1u << left) - 1;
}

XP_FN Unit sync(Site) { return __syncwarp(lanes()), Unit{}; }
XP_FN u32 ballot(Site, Bool vote) { return __ballot_sync(lanes(), vote); }

// `source` is among `present`.
template <class T> XP_FN T fetch(u32 present, T value, u32 source) {
    u32 words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
    for (u32& word : words) word = __shfl_sync(present, word, source);
    memcpy(&value, words, sizeof value);
    return value;
}

template <class T> XP_FN T shuffle(Site site, T value, u32 source) {
    const u32 present = ballot(site, true);
    return fetch(present, value, source < width && (present >> source & 1) ? source : lane(site));
}

// The combination of all lanes, and with Scan, in `below`, the sum of those before this one.
template <bool Scan, class T, class Combine> XP_FN T combine(Site site, T value, Combine op, T& below) {
    const u32 present = ballot(site, true), me = lane(site);
    if (present == ~0u) {
#pragma unroll
        for (u32 flip = 1; flip < width; flip *= 2) {
            const T other = fetch(~0u, value, me ^ flip);
            if (Scan && (me & flip)) below = op(site, other, below);
            value = op(site, value, other);
        }
        return value;
    }
    T total = fetch(present, value, __ffs(present) - 1);
    for (u32 left = present & (present - 1); left; left &= left - 1) {
        const u32 source = __ffs(left) - 1;
        if (Scan && source == me) below = total;
        total = op(site, total, fetch(present, value, source));
    }
    return total;
}

template <class Combine, class T> XP_FN T reduce(Site site, T value) {
    return combine<false>(site, value, Combine(), value);
}

template <class T> XP_FN T exclusive_sum(Site site, T value) {
    T below{};
    return combine<true>(site, value, Sum(), below), below;
}

}  // namespace warp

namespace block {

// Each thread's warp has `total`. Returns the combination of the first `count` warps', at least one.
template <class Combine, class T> XP_FN T of_warps(Site site, T total, u32 count) {
    auto& totals = shared<Array<T, 1024 / width>, -1>(site)->items;
    barrier(site);
    if (warp::lane(site) == 0) totals[rank_in_block() / width] = total;
    barrier(site);
    total = totals[0];
    for (u32 k = 1; k < count; ++k) total = Combine()(site, total, totals[k]);
    return total;
}

template <class Combine, class T> XP_FN T reduce(Site site, T value) {
    return of_warps<Combine>(site, warp::reduce<Combine>(site, value), (block_len() + width - 1) / width);
}

template <class T> XP_FN T exclusive_sum(Site site, T value) {
    T below{};
    const u32 warps_before = rank_in_block() / width;
    const T before = of_warps<Sum>(site, warp::combine<true>(site, value, Sum(), below), warps_before);
    return warps_before ? rs::add(before, below) : below;
}

}  // namespace block

} }
