// The methods of `Atomic<T>`. What the hardware lacks is done by compare-and-swap.
#pragma once
#include <xp/rust/numbers.cuh>

namespace rs { namespace atomic {

template <int Size> using Word = typename xp::conditional<Size == 8, u64, u32>::type;
#define XP_METHOD template <class T> XP_FN

// Returns the value before. On a GPU a small one is changed within its word, which its neighbours'
// own stores may make fail and try again, but never lose.
template <class T, class Change> XP_FN T update(T& place, Change change) {
    static_assert(sizeof(T) <= 8, "the parts of a complex number are changed one by one");
#ifdef XP_HOST
    return xp::host::update(&place, change);
#else
    typedef Word<sizeof(T)> W;
    const u32 shift = (usize)&place % sizeof(W) * 8;
    W* const word = (W*)((char*)&place - shift / 8);
    const W mask = W(~0ull >> (64 - 8 * sizeof(T))) << shift;
    // A stale first read only costs another round, but in shared memory NVIDIA's racecheck would report it.
    for (W seen = __isShared(word) ? atomicCAS(word, W(0), W(0)) : *(volatile W*)word;;) {
        const T before = same_bits<T>(W(seen >> shift)), after = change(before);
        W bits = 0;
        memcpy(&bits, &after, sizeof after);
        // Threads that change nothing, as by adding zero, need not contend.
        const W wanted = (seen & ~mask) | bits << shift, found = wanted == seen ? seen : atomicCAS(word, seen, wanted);
        if (found == seen) return before;
        seen = found;
    }
#endif
}

XP_METHOD Atomic<T>& part(T& place) { return *(Atomic<T>*)&place; }
template <class T> constexpr bool is_word = Kind<T>::integer && sizeof(T) >= 4;

XP_METHOD T load(Site site, Atomic<T>& cell) {
    if constexpr (is_complex<T>) return {load(site, part(cell.value.re)), load(site, part(cell.value.im))};
    else if constexpr (is_half<T>) return {load(site, part(cell.value.bits))};
    else if constexpr (is_bool<T>) return load(site, part(cell.value.byte)) != 0;
#ifdef XP_HOST
    else return xp::host::load(&cell.value);
#else
    else return *(volatile T*)&cell.value;
#endif
}

XP_METHOD Unit store(Site site, Atomic<T>& cell, T value) {
    if constexpr (is_complex<T>) store(site, part(cell.value.re), value.re), store(site, part(cell.value.im), value.im);
    else if constexpr (is_half<T>) store(site, part(cell.value.bits), value.bits);
    else if constexpr (is_bool<T>) store(site, part(cell.value.byte), value.byte);
#ifdef XP_HOST
    else xp::host::store(&cell.value, value);
#else
    else *(volatile T*)&cell.value = value;
#endif
    return {};
}

#if !defined(XP_PTX) || __CUDA_ARCH__ >= 600
constexpr bool adds_doubles = true;
#else
constexpr bool adds_doubles = false;
#endif

// NVIDIA's atomic addition of f32 flushes subnormals to zero. Beside a `value` that is not tiny they
// would be rounded away in any case.
XP_METHOD bool would_flush(T value) {
#ifndef XP_PTX
    return false;
#else
    return sizeof(T) == 4 && ::fabs(value) < T(0x1p-100);
#endif
}

XP_METHOD T fetch_add(Site site, Atomic<T>& cell, T value) {
    if constexpr (is_complex<T>) {
        return {fetch_add(site, part(cell.value.re), value.re), fetch_add(site, part(cell.value.im), value.im)};
    } else if constexpr (is_word<T>) {
        return atomicAdd((Word<sizeof(T)>*)&cell, Word<sizeof(T)>(value));
    } else {
        if constexpr (Kind<T>::real && (sizeof(T) == 4 || adds_doubles)) {
            if (!would_flush(value)) return atomicAdd(&cell.value, value);
        }
        return update(cell.value, [=](T old) XP_INLINE { return rs::add(old, value); });
    }
}
XP_METHOD T fetch_sub(Site site, Atomic<T>& cell, T value) { return fetch_add(site, cell, rs::neg(value)); }

#define XP_FETCH(name, native, Type, changed)                                  \
    XP_METHOD T name(Site site, Atomic<T>& cell, T value) {                    \
        if constexpr (is_word<T>) return native((Type*)&cell, Type(value));    \
        else return update(cell.value, [=](T old) XP_INLINE { return changed; }); \
    }
XP_FETCH(swap, atomicExch, Word<sizeof(T)>, value)
XP_FETCH(fetch_and, atomicAnd, Word<sizeof(T)>, rs::bit_and(old, value))
XP_FETCH(fetch_or, atomicOr, Word<sizeof(T)>, rs::bit_or(old, value))
XP_FETCH(fetch_xor, atomicXor, Word<sizeof(T)>, rs::bit_xor(old, value))
XP_FETCH(fetch_min, atomicMin, T, num::min(site, old, value))
XP_FETCH(fetch_max, atomicMax, T, num::max(site, old, value))
#undef XP_FETCH

XP_METHOD T compare_and_swap(Site, Atomic<T>& cell, T expected, T value) {
    typedef Word<sizeof(T)> W;
    if constexpr (is_word<T>) return atomicCAS((W*)&cell, W(expected), W(value));
    else return update(cell.value, [=](T old) XP_INLINE { return eq(old, expected) ? value : old; });
}

#undef XP_METHOD

} }
