// What NVRTC has built in, for the host's C++ compiler. Nothing here includes a system header:
// they would triple the compile time, and declare names that snippets expect to be free.
#pragma once

#define XP_HOST 1
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
// New enough that sources bring no stand-ins for built-in functions, old enough to avoid most PTX.
#define __CUDA_ARCH__ 750

#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __grid_constant__
#define __device_builtin__
#define __cudart_builtin__
#define __inline_hint__
#define __nv_pure__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __cluster_dims__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
// All threads of a block run on one thread of the host, and one block at a time.
#define __shared__ thread_local

#define NULL 0
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;

extern "C" {
int printf(const char* format, ...);
void* malloc(size_t bytes) noexcept;
void free(void* block) noexcept;
void* memcpy(void* to, const void* from, size_t bytes) noexcept;
void* memset(void* to, int byte, size_t bytes) noexcept;
}

inline void* operator new(size_t, void* place) noexcept { return place; }
inline void* operator new(size_t bytes) { return malloc(bytes); }
inline void* operator new[](size_t bytes) { return malloc(bytes); }
inline void operator delete(void* block) noexcept { free(block); }
inline void operator delete[](void* block) noexcept { free(block); }
inline void operator delete(void* block, size_t) noexcept { free(block); }
inline void operator delete[](void* block, size_t) noexcept { free(block); }

namespace xp { namespace host {
template <class T> struct Referent { typedef T type; };
template <class T> struct Referent<T&> { typedef T type; };
template <class T> struct Referent<T&&> { typedef T type; };

template <class To, class From> __forceinline__ To same_bits(From from) {
    To to{};
    __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}
} }

namespace std {
template <class T> constexpr typename xp::host::Referent<T>::type&& move(T&& value) noexcept {
    return static_cast<typename xp::host::Referent<T>::type&&>(value);
}
template <class T> constexpr T&& forward(typename xp::host::Referent<T>::type& value) noexcept {
    return static_cast<T&&>(value);
}

template <class T>
class initializer_list {
    const T* first_ = nullptr;
    size_t count_ = 0;
    constexpr initializer_list(const T* first, size_t count) : first_(first), count_(count) {}

public:
    constexpr initializer_list() = default;
    constexpr size_t size() const { return count_; }
    constexpr const T* begin() const { return first_; }
    constexpr const T* end() const { return first_ + count_; }
};
}  // namespace std

#include <host/vectors.h>
#include <host/races.h>
#include <host/threads.h>
#include <host/math.h>
#include <host/integers.h>
#include <host/memory.h>
#include <host/warps.h>
#include <host/sanitizer.h>
#include <host/entry.h>
// The headers of those rarer functions that the source names. See compile/host/needs.rs.
#include <xp-generated/extras.h>

// For the user these are only hints, which must not make a recursive function an error, nor break
// __attribute__((__noinline__)).
#undef __forceinline__
#undef __noinline__
#define __forceinline__ inline
#define __noinline__
