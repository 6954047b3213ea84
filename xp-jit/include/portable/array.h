// Stands in for <cuda/std/array>.
#pragma once
#include <portable/libcudacxx.h>

namespace cuda { namespace std {

template <class T, size_t Length>
struct array {
    typedef T value_type;
    T __items[Length];

    constexpr size_t size() const { return Length; }
    constexpr bool empty() const { return Length == 0; }
    constexpr void fill(const T& value) {
        for (T& item : __items) item = value;
    }

#define XP_ACCESS(constness)                                                        \
    constexpr constness T& operator[](size_t at) constness { return __items[at]; } \
    constexpr constness T& front() constness { return __items[0]; }                \
    constexpr constness T& back() constness { return __items[Length - 1]; }        \
    constexpr constness T* data() constness { return __items; }                    \
    constexpr constness T* begin() constness { return __items; }                   \
    constexpr constness T* end() constness { return __items + Length; }
    XP_ACCESS()
    XP_ACCESS(const)
#undef XP_ACCESS
};
template <class First, class... Rest> array(First, Rest...) -> array<First, 1 + sizeof...(Rest)>;

} }
