// CUDA's atomics. Like those, they order no other access to memory.
#pragma once

namespace xp { namespace hip {

// Replaces a value of 2 bytes with `change` of it, and returns what it was.
template <class T, class Change> __forceinline__ T update(T* at, Change change) {
    static_assert(sizeof(T) == 2, "the larger types have functions of their own");
    unsigned short* const bits = (unsigned short*)at;
    unsigned short seen = __hip_atomic_load(bits, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    while (!__hip_atomic_compare_exchange_weak(bits, &seen, same_bits<unsigned short>(change(same_bits<T>(seen))),
                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) {}
    return same_bits<T>(seen);
}

} }

// Each has forms for a block, for the GPU, and for the whole system.
#define XP_SCOPES(define, ...) \
    define(_block, WORKGROUP, "workgroup", __VA_ARGS__) define(, AGENT, "agent", __VA_ARGS__) define(_system, SYSTEM, "", __VA_ARGS__)
#define XP_FETCH(suffix, scope, scope_name, name, T, builtin, sign)                                  \
    __forceinline__ T atomic##name##suffix(T* at, T value) {                                         \
        return __hip_atomic_##builtin(at, sign value, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_##scope); \
    }
#define XP_WRAP(suffix, scope, scope_name, name, builtin)                                   \
    __forceinline__ unsigned atomic##name##suffix(unsigned* at, unsigned limit) {           \
        return __builtin_amdgcn_atomic_##builtin(at, limit, __ATOMIC_RELAXED, scope_name); \
    }
#define XP_CAS(suffix, scope, scope_name, T)                                                                                      \
    __forceinline__ T atomicCAS##suffix(T* at, T expected, T value) {                                                             \
        __hip_atomic_compare_exchange_strong(at, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_##scope); \
        return expected;                                                                                                          \
    }
#define XP_ATOMIC(name, T, builtin) XP_SCOPES(XP_FETCH, name, T, builtin, +)
#define XP_BITS(T)                                                                           \
    XP_ATOMIC(And, T, fetch_and) XP_ATOMIC(Or, T, fetch_or) XP_ATOMIC(Xor, T, fetch_xor) \
    XP_ATOMIC(Min, T, fetch_min) XP_ATOMIC(Max, T, fetch_max)
#define XP_WORD(T) XP_BITS(T) XP_ATOMIC(Add, T, fetch_add) XP_ATOMIC(Exch, T, exchange) XP_SCOPES(XP_CAS, T)

XP_WORD(int) XP_WORD(unsigned) XP_WORD(unsigned long long) XP_BITS(long long)
XP_SCOPES(XP_CAS, unsigned short)
XP_SCOPES(XP_FETCH, Sub, int, fetch_add, -) XP_SCOPES(XP_FETCH, Sub, unsigned, fetch_add, -)
XP_SCOPES(XP_WRAP, Inc, inc32) XP_SCOPES(XP_WRAP, Dec, dec32)
XP_ATOMIC(Add, float, fetch_add) XP_ATOMIC(Add, double, fetch_add) XP_ATOMIC(Exch, float, exchange)

#undef XP_SCOPES
#undef XP_FETCH
#undef XP_WRAP
#undef XP_CAS
#undef XP_ATOMIC
#undef XP_BITS
#undef XP_WORD

#include <portable/vector_atomics.h>
