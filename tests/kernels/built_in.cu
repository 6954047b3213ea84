// Calls those of CUDA's built-in functions that the other tests' kernels seldom do. It is only compiled.
#include <cuda_fp8.h>
#include <cuda_pipeline.h>
#include <mma.h>

template <class T> __global__ void math(T* y, int* n) {
    const T x = *y;
    *y++ = exp(x) + exp2(x) + exp10(x) + expm1(x) + log(x) + log2(x) + log10(x) + log1p(x) + logb(x) + ilogb(x);
    *y++ = sin(x) + cos(x) + tan(x) + asin(x) + acos(x) + atan(x) + sinpi(x) + cospi(x) + atan2(x, *y);
    *y++ = sinh(x) + cosh(x) + tanh(x) + asinh(x) + acosh(x) + atanh(x) + cbrt(x) + rcbrt(x) + rsqrt(x);
    *y++ = erf(x) + erfc(x) + erfcx(x) + erfinv(x) + erfcinv(x) + normcdf(x) + normcdfinv(x) + tgamma(x) + lgamma(x);
    *y++ = j0(x) + j1(x) + jn(*n, x) + y0(x) + y1(x) + yn(*n, x) + cyl_bessel_i0(x) + cyl_bessel_i1(x);
    *y++ = pow(x, *y) + hypot(x, *y) + fmod(x, *y) + remainder(x, *y) + remquo(x, *y, n) + fdim(x, *y) + nextafter(x, *y);
    *y++ = frexp(x, n) + modf(x, y) + scalbn(x, *n) + scalbln(x, *n) + lrint(x) + llround(x) + nearbyint(x);
}
template __global__ void math(float*, int*);
template __global__ void math(double*, int*);

__global__ void rounding(float* f, double* d, long long* n) {
    f[0] = __fadd_rd(f[0], f[1]) + __fmul_ru(f[0], f[1]) + __fdiv_rz(f[0], f[1]) + __fsqrt_rd(f[0]) + __ll2float_rz(*n);
    d[0] = __dsub_rz(d[0], d[1]) + __fma_ru(d[0], d[1], d[2]) + __drcp_rd(d[0]) + __double2float_ru(d[0]);
    *n = __float2int_rz(f[2]) + __double2ull_rn(d[2]) + __vaddus4(n[0], n[1]) + __byte_perm(n[0], n[1], n[2]);
}

__global__ void __launch_bounds__(256, 2) together(unsigned* n, float* f, double* d, __half* h) {
    __shared__ alignas(16) unsigned count;
    __pipeline_memcpy_async(&count, n, 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    *n = __syncthreads_count(count) + __match_any_sync(__activemask(), *d) + __reduce_add_sync(~0u, n[threadIdx.x]);
    atomicInc(n, 7), atomicDec_block(&count, 7), atomicSub_system(n, 1), atomicCAS((unsigned short*)h, 0, 1);
    atomicAdd(f, atomicExch(f + 1, 1.f)), atomicAdd(d, 1.0), atomicAdd(h, __half(__nv_fp8_e4m3(*f)));
    __stcg(h, __ldcv(h + 1)), __stwt((float4*)f, __ldcg((float4*)f + 1)), __stcg(d, __ldcg((char*)n) + __ldcv(f));
    int* const own = new int[*n];
    assert(own != nullptr);
    printf("%p %lld\n", own, clock64());
    delete[] own;
}

__global__ void product(const __half* factors, float* total) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, __half, row_major> a;
    fragment<matrix_b, 16, 16, 16, __half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    load_matrix_sync(a, factors, 16), load_matrix_sync(b, factors, 16), fill_fragment(c, 0.f);
    mma_sync(c, a, b, c);
    store_matrix_sync(total, c, 16, mem_row_major);
}
