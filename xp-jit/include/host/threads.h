// The kernel's side of device/host/block.rs, which runs each CUDA thread on a fiber. The two
// structs here mirror the ones there.
#pragma once

static thread_local uint3 threadIdx, blockIdx;
static thread_local dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace xp { namespace host {

enum Reason : unsigned { block_barrier, warp_barrier, convergence, failure };

// Why a thread stops, and what it learns by the time it goes on.
struct Pause {
    Reason reason;
    unsigned mask;
    unsigned long long value;
    const char* message;
    unsigned met;                   // threads at a block barrier; a mask of the lanes at any other
    unsigned long long values[32];  // at a block barrier, the sum is the first
};

struct Thread {
    uint3 thread, block, block_dim, grid_dim;
    const void* fiber;
    void (*suspend)(const void* fiber, Pause* pause);
};

static thread_local const Thread* current;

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

__noinline__ inline Pause pause(Reason reason, unsigned mask, unsigned long long value,
                                const char* message = nullptr) {
    const Thread* const me = current;
    Pause pause{reason, mask, value, message};
    flush_subnormals(false);
    me->suspend(me->fiber, &pause);
    become(me);
    return pause;
}

// The fiber is never resumed.
[[noreturn]] inline void fail(const char* message) {
    pause(failure, 0, 0, message);
    __builtin_unreachable();
}

template <class Params> __forceinline__ void call(void (*kernel)(Params), void* const* params) {
    kernel(*(const Params*)params[0]);
}

} }

#define XP_ENTRY(kernel)                                                 \
    extern "C" __attribute__((visibility("default"))) void xp_entry(     \
        void* const* _xp_params, const xp::host::Thread* _xp_thread) {   \
        xp::host::become(_xp_thread);                                    \
        xp::host::call(kernel, _xp_params);                              \
        xp::host::flush_subnormals(false);                               \
    }

#define XP_TEXT(token) #token
#define XP_LINE(line) XP_TEXT(line)
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...)           \
    ((__VA_ARGS__) ? (void)0  \
                   : xp::host::fail(__FILE__ ":" XP_LINE(__LINE__) ": assert(" #__VA_ARGS__ ") failed"))
#endif

[[noreturn]] inline void __trap() { xp::host::fail("__trap() was called"); }

inline int __syncthreads_count(int vote) {
    return xp::host::pause(xp::host::block_barrier, 0, vote != 0).values[0];
}
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return !__syncthreads_or(!vote); }
inline void __syncthreads() { __syncthreads_count(0); }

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
