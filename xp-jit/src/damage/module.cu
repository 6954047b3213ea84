#include <cstdint>
#include "helper.h"
#if __has_include(<ring.h>)
#  include /* again */ <ring.h>
#endif
#define KERNEL extern "C" __global__
#define THREADS 1'024
#define SHARED(name) \
    extern __shared__ float name[]

namespace filters { namespace detail {
__constant__ float weights[2][2] = {{1, 2}, {3, 4}}, bias{0.5f};
struct Pair { int a, b; __device__ Pair() : a{1}, b{2} {} };
__device__ bool operator<(Pair p, Pair q) { return p.a < q.a; }

template <class T, int N = 2>
__global__ void blur(xp::View<T, N> image, T (*rows)[N]) {
    extern __shared__ T tile[], halo[][N];
    asm volatile("membar.gl;" ::: "memory");
    tile[threadIdx.x] = __fmul_rz(image[0], rsqrtf(bias)); // isn't "exact"
}
} }

KERNEL void __launch_bounds__(THREADS, 2) count(const float* __restrict__ x, int* y, int n = 3) {
    SHARED(sums);
    __shared__ alignas(16) int local[4];
    atomicAdd(&y[0], (int)x[n & 3] + __vadd4(local[0], '}'));
}
