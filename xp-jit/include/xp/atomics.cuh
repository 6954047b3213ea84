// The atomics that CuPy adds to CUDA's. Those on 16-bit floats are in float16.cuh.
#pragma once
#include <xp/atomic_update.cuh>

namespace xp {

template <class Pick> XP_FN float atomic_pick(float* at, float value, Pick pick) {
    return __int_as_float(atomic_update((int*)at, [=](int old) {
        return __float_as_int(pick(__int_as_float(old), value));
    }));
}

template <class Pick> XP_FN double atomic_pick(double* at, double value, Pick pick) {
    typedef unsigned long long Word;
    return __longlong_as_double(atomic_update((Word*)at, [=](Word old) {
        return (Word)__double_as_longlong(pick(__longlong_as_double(old), value));
    }));
}

struct Smaller { template <class T> XP_FN T operator()(T a, T b) const { return fmin(a, b); } };
struct Larger { template <class T> XP_FN T operator()(T a, T b) const { return fmax(a, b); } };

}  // namespace xp

XP_FN long long atomicAdd(long long* at, long long value) {
    return atomicAdd((unsigned long long*)at, (unsigned long long)value);
}

#if XP_PTX < 600
// These GPUs lack it. The empty pack ranks this below the one that many sources bring along for them.
template <class... None> XP_FN double atomicAdd(double* at, double value, None...) {
    return xp::atomic_pick(at, value, [](double a, double b) { return a + b; });
}
#endif

XP_FN float atomicMin(float* at, float v) { return xp::atomic_pick(at, v, xp::Smaller()); }
XP_FN float atomicMax(float* at, float v) { return xp::atomic_pick(at, v, xp::Larger()); }
XP_FN double atomicMin(double* at, double v) { return xp::atomic_pick(at, v, xp::Smaller()); }
XP_FN double atomicMax(double* at, double v) { return xp::atomic_pick(at, v, xp::Larger()); }
