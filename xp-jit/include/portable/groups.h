// Stands in for the toolkit's cooperative_groups.h, with its reduce.h and scan.h. The host cannot
// wait for a whole grid, and only NVIDIA's GPUs have clusters.
#pragma once

namespace cooperative_groups {

class thread_block {
public:
    static void sync(XP_CALLER) { __syncthreads(file, line); }
    static unsigned thread_rank() { return xp::portable::rank_in_block(); }
    static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
    static unsigned size() { return num_threads(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 dim_threads() { return blockDim; }
    static dim3 group_dim() { return blockDim; }
};

// Some lanes of one warp.
class coalesced_group {
public:
    explicit coalesced_group(unsigned lanes) : lanes_(lanes) {}

    unsigned lanes() const { return lanes_; }
    void sync() const { __syncwarp(lanes_); }
    unsigned thread_rank() const { return __popc(lanes_ & ((1u << xp::portable::lane()) - 1)); }
    unsigned num_threads() const { return __popc(lanes_); }
    unsigned size() const { return num_threads(); }

    // A thread whose source is not in the group keeps its own value.
    template <class T> T shfl(T value, unsigned rank) const {
        int lane = 0;
        for (unsigned rest = lanes_, k = 0; rest && k <= rank; ++k, rest &= rest - 1) lane = __ffs(rest) - 1;
        unsigned long long words[(sizeof(T) + 7) / 8] = {};
        memcpy(words, &value, sizeof value);
        for (auto& word : words) word = xp::portable::shuffle(lanes_, word, lane, rank < size());
        memcpy(&value, words, sizeof value);
        return value;
    }
    template <class T> T shfl_up(T value, unsigned by) const { return shfl(value, thread_rank() - by); }
    template <class T> T shfl_down(T value, unsigned by) const { return shfl(value, thread_rank() + by); }
    template <class T> T shfl_xor(T value, unsigned flip) const { return shfl(value, thread_rank() ^ flip); }

    int any(int vote) const { return __any_sync(lanes_, vote); }
    int all(int vote) const { return __all_sync(lanes_, vote); }
    unsigned ballot(int vote) const { return by_rank(__ballot_sync(lanes_, vote)); }
    template <class T> unsigned match_any(T value) const { return by_rank(__match_any_sync(lanes_, value)); }

private:
    unsigned by_rank(unsigned lanes) const {
        unsigned ranks = 0;
        for (unsigned rest = lanes_, k = 0; rest; ++k, rest &= rest - 1) ranks |= unsigned((lanes & rest & -rest) != 0) << k;
        return ranks;
    }

    unsigned lanes_;
};

// A block, or some lanes of a warp: whichever a function is given.
class thread_group {
public:
    thread_group(const thread_block&) : lanes_(0) {}
    thread_group(const coalesced_group& lanes) : lanes_(lanes) {}

    void sync(XP_CALLER) const { lanes_.size() ? lanes_.sync() : thread_block::sync(file, line); }
    unsigned thread_rank() const { return lanes_.size() ? lanes_.thread_rank() : thread_block::thread_rank(); }
    unsigned num_threads() const { return lanes_.size() ? lanes_.size() : thread_block::size(); }
    unsigned size() const { return num_threads(); }

private:
    coalesced_group lanes_;  // none for a block
};

template <class Label> coalesced_group labeled_partition(const coalesced_group& parent, Label label) {
    return coalesced_group(__match_any_sync(parent.lanes(), label));
}
inline coalesced_group binary_partition(const coalesced_group& parent, bool side) {
    return labeled_partition(parent, side);
}

inline coalesced_group tiled_partition(const thread_group&, unsigned size) {
    return coalesced_group(~0u >> (32 - size) << (xp::portable::lane() & -size));
}

template <unsigned Size, class Parent = void>
class thread_block_tile : public coalesced_group {
    static_assert(Size <= 32, "a tile of more than one warp runs only on NVIDIA's GPUs");

public:
    explicit thread_block_tile(unsigned rank_in_parent, unsigned parent_size)
        : coalesced_group(tiled_partition(thread_block(), Size)),
          rank_(rank_in_parent / Size),
          count_((parent_size + Size - 1) / Size) {}

    static constexpr unsigned num_threads() { return Size; }
    static constexpr unsigned size() { return Size; }
    unsigned meta_group_rank() const { return rank_; }
    unsigned meta_group_size() const { return count_; }

private:
    unsigned rank_, count_;
};

template <unsigned Size, class Parent> thread_block_tile<Size> tiled_partition(const Parent& parent) {
    return thread_block_tile<Size>(parent.thread_rank(), parent.size());
}

class grid_group {
public:
    static void sync(XP_CALLER) { xp::native::synchronize_grid(file, line); }
    static bool is_valid() { return true; }
    static unsigned long long block_rank() {
        return blockIdx.x + gridDim.x * (blockIdx.y + (unsigned long long)gridDim.y * blockIdx.z);
    }
    static unsigned long long num_blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
    static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
    static unsigned long long size() { return num_threads(); }
    static dim3 block_index() { return blockIdx; }
    static dim3 dim_blocks() { return gridDim; }
    static dim3 group_dim() { return gridDim; }
};

// Nothing gets past this_cluster(); the members let the rest of such a module compile.
class cluster_group {
public:
    static void sync() { refuse(); }
    static unsigned thread_rank() { refuse(); }
    static unsigned num_threads() { refuse(); }
    static unsigned block_rank() { refuse(); }
    static unsigned num_blocks() { refuse(); }
    static dim3 block_index() { refuse(); }
    static dim3 dim_blocks() { refuse(); }
    template <class T> static T* map_shared_rank(T*, int) { refuse(); }

    [[noreturn]] static void refuse(XP_CALLER) { XP_UNSUPPORTED("a cluster", file, line); }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline cluster_group this_cluster(XP_CALLER) { cluster_group::refuse(file, line); }
inline coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

inline void sync(const thread_block& block, XP_CALLER) { block.sync(file, line); }
template <class Group> void sync(const Group& group) { group.sync(); }

#define XP_OPERATION(name, result) \
    template <class T> struct name { T operator()(T a, T b) const { return result; } };
XP_OPERATION(plus, a + b)
XP_OPERATION(less, b < a ? b : a)
XP_OPERATION(greater, a < b ? b : a)
XP_OPERATION(bit_and, a & b)
XP_OPERATION(bit_or, a | b)
XP_OPERATION(bit_xor, a ^ b)
#undef XP_OPERATION

template <class T, class Operation = plus<T>>
T inclusive_scan(const coalesced_group& group, T value, Operation operation = {}) {
    for (unsigned by = 1; by < group.size(); by *= 2) {
        const T before = group.shfl_up(value, by);
        if (group.thread_rank() >= by) value = operation(before, value);
    }
    return value;
}

template <class T, class Operation = plus<T>>
T exclusive_scan(const coalesced_group& group, T value, Operation operation = {}) {
    const T before = group.shfl_up(inclusive_scan(group, value, operation), 1);
    return group.thread_rank() ? before : T{};
}

template <class T, class Operation> T reduce(const coalesced_group& group, T value, Operation operation) {
    return group.shfl(inclusive_scan(group, value, operation), group.size() - 1);
}

}  // namespace cooperative_groups
