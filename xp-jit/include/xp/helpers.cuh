// The small things that CuPy declares beside CArray. Every snippet has them too.
#pragma once
#include <xp/base.cuh>

#ifndef M_PI
#define M_PI XP_PI
#endif

#define CUPY_FOR(name, count)                                               \
    for (ptrdiff_t name = (ptrdiff_t)blockIdx.x * blockDim.x + threadIdx.x; \
         name < (count); name += (ptrdiff_t)blockDim.x * gridDim.x)

namespace cupy { namespace type_traits {
using xp::conditional;
using xp::enable_if;
using xp::is_same;
} }

namespace xp {

template <class T> XP_FN T floor_quotient(T a, T b) {
    if (b == 0) return 0;
    const T quotient = a / b;
    return quotient - (quotient * b != a && (a < 0) != (b < 0));
}

}  // namespace xp

XP_FN int _floor_divide(int a, int b) { return xp::floor_quotient(a, b); }
XP_FN long long _floor_divide(long long a, long long b) { return xp::floor_quotient(a, b); }
XP_FN unsigned _floor_divide(unsigned a, unsigned b) { return b ? a / b : 0; }
XP_FN unsigned long long _floor_divide(unsigned long long a, unsigned long long b) {
    return b ? a / b : 0;
}
XP_FN float _floor_divide(float a, float b) { return floorf(a / b); }
XP_FN double _floor_divide(double a, double b) { return floor(a / b); }
