// CUDA's loads and stores with hints for the cache. Most are plain ones here.
#pragma once

#define XP_LOAD(name) template <class T> __forceinline__ T name(const T* at) { return *at; }
#define XP_STORE(name) template <class T, class U> __forceinline__ void name(T* at, U value) { *at = value; }
XP_LOAD(__ldg) XP_LOAD(__ldca) XP_LOAD(__ldcs) XP_LOAD(__ldlu)
XP_STORE(__stwb) XP_STORE(__stcs)

#ifdef XP_HIP
// Blocks see each other's writes through the others, which pass by the first-level cache. So does a volatile access.
namespace xp { namespace portable {
template <int Size> struct Chunk { typedef unsigned Type __attribute__((vector_size(Size))); };
template <> struct Chunk<1> { typedef unsigned char Type; };
template <> struct Chunk<2> { typedef unsigned short Type; };
} }
#undef XP_LOAD
#undef XP_STORE
#define XP_CHUNK typename xp::portable::Chunk<sizeof(T)>::Type
#define XP_LOAD(name)                                        \
    template <class T> __forceinline__ T name(const T* at) { \
        const XP_CHUNK bits = *(const volatile XP_CHUNK*)at; \
        T value;                                             \
        __builtin_memcpy(&value, &bits, sizeof value);       \
        return value;                                        \
    }
#define XP_STORE(name)                                                        \
    template <class T, class U> __forceinline__ void name(T* at, U given) {   \
        const T value = given;                                                \
        XP_CHUNK bits;                                                        \
        __builtin_memcpy(&bits, &value, sizeof value);                        \
        *(volatile XP_CHUNK*)at = bits;                                       \
    }
#endif
XP_LOAD(__ldcg) XP_LOAD(__ldcv)
XP_STORE(__stcg) XP_STORE(__stwt)
#undef XP_CHUNK
#undef XP_LOAD
#undef XP_STORE
