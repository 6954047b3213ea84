// CUDA's atomics.
#pragma once

namespace xp { namespace host {

template <class T> XP_UNWATCHED T load(T* at) { return XP_TELL(read_atomically, at, sizeof(T)), *(volatile T*)at; }
template <class T> XP_UNWATCHED void store(T* at, T value) { XP_TELL(write_atomically, at, sizeof(T)), *(volatile T*)at = value; }

template <class T, class Change> XP_UNWATCHED T update(T* at, Change change) {
    XP_TELL(write_atomically, at, sizeof(T));
    T old, changed;
    __atomic_load(at, &old, __ATOMIC_RELAXED);
    do changed = change(old);
    while (!__atomic_compare_exchange(at, &old, &changed, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));
    return old;
}

} }

// Each has forms for a block and for the whole system, which are the same thing here.
#define XP_ATOMIC(name, T, event, ...)                                                                 \
    XP_UNWATCHED inline T atomic##name(T* at, T value) { XP_TELL(event, at, sizeof(T)); __VA_ARGS__ } \
    __forceinline__ T atomic##name##_block(T* at, T value) { return atomic##name(at, value); }        \
    __forceinline__ T atomic##name##_system(T* at, T value) { return atomic##name(at, value); }
#define XP_NATIVE(name, T, builtin) XP_ATOMIC(name, T, write_atomically, return __atomic_##builtin(at, value, __ATOMIC_SEQ_CST);)
// Written out, since each call of `update` would instantiate it for a lambda in every source.
#define XP_LOOP(name, T, event, change)                                                                  \
    XP_ATOMIC(name, T, event, T old, changed;                                                            \
        __atomic_load(at, &old, __ATOMIC_RELAXED);                                                       \
        do changed = change;                                                                             \
        while (!__atomic_compare_exchange(at, &old, &changed, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)); \
        return old;)
#define XP_CAS(T, scope)                                                                           \
    XP_UNWATCHED inline T atomicCAS##scope(T* at, T expected, T value) {                           \
        XP_TELL(exchange_atomically, at, sizeof(T));                                                   \
        __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); \
        return expected;                                                                           \
    }
#define XP_BITS(T)                                                                       \
    XP_NATIVE(And, T, fetch_and) XP_NATIVE(Or, T, fetch_or) XP_NATIVE(Xor, T, fetch_xor) \
    XP_LOOP(Min, T, exchange_atomically, min(old, value)) XP_LOOP(Max, T, exchange_atomically, max(old, value))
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
XP_LOOP(Inc, unsigned, write_atomically, old >= value ? 0 : old + 1)
XP_LOOP(Dec, unsigned, write_atomically, old == 0 || old > value ? value : old - 1)
XP_LOOP(Add, float, write_atomically, old + value)
XP_LOOP(Add, double, write_atomically, old + value)
XP_LOOP(Exch, float, write_atomically, value)

#undef XP_ATOMIC
#undef XP_NATIVE
#undef XP_LOOP
#undef XP_CAS
#undef XP_BITS
#undef XP_WORD

#include <portable/vector_atomics.h>
