// CUDA's atomics, fences and cache hints.
#pragma once

namespace xp { namespace host {

template <class T, class Change> T update(T* at, Change change) {
    T old, changed;
    __atomic_load(at, &old, __ATOMIC_RELAXED);
    do changed = change(old);
    while (!__atomic_compare_exchange(at, &old, &changed, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
    return old;
}

} }

// Each has forms for a block and for the whole system, which are the same thing here.
#define XP_ATOMIC(name, T, result)                                   \
    inline T atomic##name(T* at, T value) { return result; }         \
    inline T atomic##name##_block(T* at, T value) { return result; } \
    inline T atomic##name##_system(T* at, T value) { return result; }
#define XP_NATIVE(name, T, builtin) XP_ATOMIC(name, T, __atomic_##builtin(at, value, __ATOMIC_SEQ_CST))
#define XP_LOOP(name, T, changed) XP_ATOMIC(name, T, xp::host::update(at, [=](T old) { return changed; }))
#define XP_CAS(T, scope)                                                                           \
    inline T atomicCAS##scope(T* at, T expected, T value) {                                        \
        __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
        return expected;                                                                           \
    }
#define XP_BITS(T)                                                                       \
    XP_NATIVE(And, T, fetch_and) XP_NATIVE(Or, T, fetch_or) XP_NATIVE(Xor, T, fetch_xor) \
    XP_LOOP(Min, T, min(old, value)) XP_LOOP(Max, T, max(old, value))
#define XP_WORD(T)                                                         \
    XP_BITS(T) XP_NATIVE(Add, T, fetch_add) XP_NATIVE(Exch, T, exchange_n) \
    XP_CAS(T, ) XP_CAS(T, _block) XP_CAS(T, _system)

XP_WORD(int)
XP_WORD(unsigned)
XP_WORD(unsigned long long)
XP_BITS(long long)
XP_CAS(unsigned short, )
XP_NATIVE(Sub, int, fetch_sub)
XP_NATIVE(Sub, unsigned, fetch_sub)
XP_LOOP(Inc, unsigned, old >= value ? 0 : old + 1)
XP_LOOP(Dec, unsigned, old == 0 || old > value ? value : old - 1)
XP_LOOP(Add, float, old + value)
XP_LOOP(Add, double, old + value)
XP_LOOP(Exch, float, value)

#undef XP_ATOMIC
#undef XP_NATIVE
#undef XP_LOOP
#undef XP_CAS
#undef XP_BITS
#undef XP_WORD

inline float2 atomicAdd(float2* at, float2 v) { return {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y)}; }
inline float4 atomicAdd(float4* at, float4 v) {
    return {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y), atomicAdd(&at->z, v.z), atomicAdd(&at->w, v.w)};
}

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

#define XP_LOAD(name) template <class T> __forceinline__ T name(const T* at) { return *at; }
#define XP_STORE(name) template <class T, class U> __forceinline__ void name(T* at, U value) { *at = value; }
XP_LOAD(__ldg) XP_LOAD(__ldca) XP_LOAD(__ldcg) XP_LOAD(__ldcs) XP_LOAD(__ldlu) XP_LOAD(__ldcv)
XP_STORE(__stwb) XP_STORE(__stcg) XP_STORE(__stcs) XP_STORE(__stwt)
#undef XP_LOAD
#undef XP_STORE
