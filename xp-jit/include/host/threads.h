// The kernel's side of xp-device/src/backend/host/block.rs, which runs each CUDA thread on a fiber. Thread
// mirrors the struct there, and Pause the one in meet.rs.
#pragma once

static thread_local uint3 threadIdx, blockIdx;
static thread_local dim3 blockDim, gridDim;

namespace xp { namespace host {

typedef unsigned long long Lanes;

enum Reason : unsigned { block_barrier, warp_barrier, convergence, failure, gpu_only };

// Why a thread stops, and what it learns by the time it goes on.
struct Pause {
    Reason reason;
    Lanes mask;
    unsigned long long value;
    const char* message;
    const char* file;
    unsigned line;
    Lanes met;                      // threads at a block barrier; a mask of the lanes at any other
    unsigned long long values[64];  // at a block barrier, the sum is the first
};

struct Thread {
    uint3 thread, block, block_dim, grid_dim;
    char* dynamic_shared;
    const void* fiber;
    void (*suspend)(const void* fiber, Pause* pause);
};

static thread_local const Thread* current;
static thread_local void* outermost_frame;

// Subnormals are flushed only where the options ask for it, and only while kernel code runs.
inline void flush_subnormals(bool on) {
#if defined(XP_FLUSH_SUBNORMALS) && defined(__x86_64__)
    __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~0x8040u) | (on ? 0x8040u : 0));
#endif
}

inline void become(const Thread* thread) {
    current = thread;
    threadIdx = thread->thread;
    blockIdx = thread->block;
    blockDim = thread->block_dim;
    gridDim = thread->grid_dim;
    flush_subnormals(true);
}

__noinline__ inline Pause pause(Reason reason, Lanes mask, unsigned long long value,
                                const char* message = nullptr, const char* file = nullptr,
                                unsigned line = 0) {
    const Thread* const me = current;
    void* const my_frame = outermost_frame;
    Pause pause{reason, mask, value, message, file, line};
    flush_subnormals(false);
    me->suspend(me->fiber, &pause);
    become(me);
    outermost_frame = my_frame;
    return pause;
}

// A pause from which the fiber is never resumed, so that there is nothing to restore.
[[noreturn]] __noinline__ inline void stop(Reason reason, const char* message, const char* file, unsigned line) {
    Pause pause{reason, 0, 0, message, file, line};
    flush_subnormals(false);
    current->suspend(current->fiber, &pause);
    __builtin_trap();
}
[[noreturn]] inline void fail(const char* message, const char* file = nullptr, unsigned line = 0) {
    stop(failure, message, file, line);
}
[[noreturn]] inline void unsupported(const char* what, const char* file, unsigned line) {
    stop(gpu_only, what, file, line);
}

inline void synchronize_grid(const char* file, unsigned line) { unsupported("a grid-wide sync", file, line); }

inline unsigned rank_in_block() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

// Its address is the same for all blocks on one thread of the host. See compile/host/rewrite.rs.
struct DynamicShared {
    template <class Array> operator Array&() const { return *(Array*)current->dynamic_shared; }
};

} }

#define XP_DYNAMIC_SHARED ::xp::host::DynamicShared()
#define XP_UNSUPPORTED ::xp::host::unsupported
#define XP_INLINE_PTX(...) ::xp::host::unsupported("inline PTX", __FILE__, __LINE__)
#define XP_CALLER const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()

#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
    ((__VA_ARGS__) ? (void)0 : ::xp::host::fail("assert(" #__VA_ARGS__ ") failed", __FILE__, __LINE__))
#endif

[[noreturn]] inline void __trap(XP_CALLER) { xp::host::fail("__trap() was called", file, line); }

inline int __syncthreads_count(int vote, XP_CALLER) {
    return xp::host::pause(xp::host::block_barrier, 0, vote != 0, nullptr, file, line).values[0];
}
inline int __syncthreads_or(int vote, XP_CALLER) { return __syncthreads_count(vote, file, line) != 0; }
inline int __syncthreads_and(int vote, XP_CALLER) { return !__syncthreads_or(!vote, file, line); }
inline void __syncthreads(XP_CALLER) { __syncthreads_count(0, file, line); }

inline void __nanosleep(unsigned) {}

namespace xp { namespace host {
struct Time { long seconds, nanoseconds; };
int read_clock(int which, Time* time) __asm__("clock_gettime");
} }

// Counts nanoseconds.
inline long long clock64() {
    xp::host::Time now;
    xp::host::read_clock(/* CLOCK_MONOTONIC */ 1, &now);
    return now.seconds * 1000000000LL + now.nanoseconds;
}
inline clock_t clock() { return clock64(); }

#define __builtin_assume(condition) ((condition) ? (void)0 : __builtin_unreachable())
