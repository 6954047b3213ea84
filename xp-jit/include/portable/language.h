// The part of CUDA's language that is the same wherever xp stands in for NVRTC.
//
// The headers in this folder serve both the host's compiler (host/cuda.h) and hiprtc (hip/cuda.h). What they need of the
// machine is in `xp::native`, which each of those two provides.
#pragma once

#define XP_STANDS_IN 1
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 0
// New enough that sources bring no stand-ins for built-in functions, old enough to avoid most PTX.
#define __CUDA_ARCH__ 750

#define __grid_constant__
#define __device_builtin__
#define __cudart_builtin__
#define __inline_hint__
#define __nv_pure__
#define __maxnreg__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)

#define NULL 0
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef long clock_t;

namespace xp { namespace portable {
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
template <class T> constexpr typename xp::portable::Referent<T>::type&& move(T&& value) noexcept {
    return static_cast<typename xp::portable::Referent<T>::type&&>(value);
}
template <class T> constexpr T&& forward(typename xp::portable::Referent<T>::type& value) noexcept {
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
