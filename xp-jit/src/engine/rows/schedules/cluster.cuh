// The blocks that share a row, which run at the same time and can write to each other's shared memory. Before sm_90 a cluster
// is a single block. On `sim` one large block stands for the whole cluster.
#pragma once
#include <xp/base.cuh>

namespace xp {

// Whether the cluster's warps count the totals that they are sent, which is quicker than a barrier. A thread that a failed
// check has ended sends none, but a barrier does not wait for it.
#if XP_PTX >= 900 && !defined(XP_MAY_FAIL)
#define XP_COUNTS_MESSAGES
#endif

struct Cluster {
    // A power of two.
    unsigned blocks;

#ifdef XP_HOST
    XP_FN unsigned thread() const { return threadIdx.x % (blockDim.x / blocks); }
    XP_FN unsigned rank() const { return threadIdx.x / (blockDim.x / blocks); }
    XP_FN unsigned index() const { return blockIdx.x; }
#else
    XP_FN unsigned thread() const { return threadIdx.x; }
    XP_FN unsigned rank() const { return blockIdx.x & (blocks - 1); }
    XP_FN unsigned index() const { return blockIdx.x >> (__ffs(blocks) - 1); }
#endif

#if XP_PTX >= 900
    // A barrier for all the cluster's threads, in two halves.
    static XP_FN void arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
    static XP_FN void wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

    // Where a variable of this block's shared memory lies in that of another block.
    static XP_FN unsigned of_block(const void* variable, unsigned rank) {
        unsigned address = __cvta_generic_to_shared(variable);
        asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
        return address;
    }
#else
    static XP_FN void arrive() {}
    static XP_FN void wait() { __syncthreads(); }
#endif

    // Each thread calls `begin` first, and `wait` before the body, since a block may not be written to until it has begun.
    // In each round of messages, some threads `send` a word to one block each, and then all `receive` that many bytes.
#ifdef XP_COUNTS_MESSAGES
    // Rounds take turns with the two counters, since a block can be sent the next round's messages early.
    static XP_FN unsigned long long* counters() {
        __shared__ unsigned long long both[2];
        return both;
    }
    static XP_FN unsigned counter(int round) { return __cvta_generic_to_shared(counters() + round % 2); }

    static XP_FN void begin() {
        if (threadIdx.x < 2) {
            asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(counter(threadIdx.x)) : "memory");
            asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        }
        asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
    }

    static XP_FN void send(int round, unsigned rank, unsigned* to, unsigned word) {
        asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];"
                     ::"r"(of_block(to, rank)), "r"(word), "r"(of_block(counters() + round % 2, rank)) : "memory");
    }

    static XP_FN void receive(int round, unsigned bytes) {
        if (threadIdx.x == 0) {
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(counter(round)), "r"(bytes) : "memory");
        }
        for (unsigned has_all = 0; !has_all;) {
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                         : "=r"(has_all) : "r"(counter(round)), "r"(round / 2 % 2) : "memory");
        }
    }
#elif XP_PTX >= 900
    // How many of this block's threads a failed check has ended.
    static XP_FN unsigned& ended() {
        __shared__ unsigned count;
        return count;
    }

    // Writing to a block that has ended is a fault. So the last of its threads stays for as many barriers as a body can have.
    static XP_FN void before_exit() {
        unsigned blocks;
        asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
        if (blocks == 1 || atomicAdd(&ended(), 1) + 1 < blockDim.x) return;
#pragma unroll 1
        for (int reduction = 0; reduction <= 128; ++reduction) arrive(), wait();
    }
#define XP_BEFORE_EXIT xp::Cluster::before_exit()

    static XP_FN void begin() {
        if (threadIdx.x == 0) ended() = 0;
        arrive();
    }

    static XP_FN void send(int, unsigned rank, unsigned* to, unsigned word) {
        asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(of_block(to, rank)), "r"(word) : "memory");
    }
    static XP_FN void receive(int, unsigned) { arrive(), wait(); }
#else
    static XP_FN void begin() {}
    static XP_FN void send(int, unsigned rank, unsigned* to, unsigned word) {
        if (rank == 0) *to = word;
    }
    static XP_FN void receive(int, unsigned) { wait(); }
#endif
};

}  // namespace xp
