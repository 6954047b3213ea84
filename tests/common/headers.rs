//! Sources that lean on what a header declares, or on what it leaves free.

/// What comes before a kernel, and an expression that is then 1.
pub const CASES: &[(&str, &str)] = &[
    // CuPy's headers bring what they do in CuPy.
    ("#include <cupy/float16.cuh>", "__half2float(half(1.0f)) * _floor_divide(M_PI, 3.0) * float16(1)"),
    ("#include <cupy/bfloat16.cuh>", "__bfloat162float(__nv_bfloat16(1.0f)) * CArray<bfloat16, 1>::ndim"),
    (
        "#include <cupy/carray.cuh>
         template <class> struct tag; template <> struct tag<float16> { enum { one = 1 }; };
         #include <cupy/float16.cuh>",
        "tag<decltype(float16(2))>::one",
    ),
    ("#include <cupy/atomics.cuh>", "(atomicMax(y, 3.0f), _floor_divide(double(*y), M_PI) + 1)"),
    ("#include <cupy/math_constants.h>", "CUDART_INF > 1e308 && CUDART_NAN_F != CUDART_NAN_F"),
    (
        "#include <cupy/cuda_workaround.h>
         #include <cupy/float16.cuh>
         template <> struct std::is_floating_point<float16> : std::true_type {};
         using namespace std;
         struct Call { short operator()(int); };
         static_assert(is_same<result_of<Call(int)>::type, make_signed<uint16_t>::type>::value, \"\");
         static_assert(is_same<make_unsigned<const char>::type, add_const<uint8_t>::type>::value, \"\");
         static_assert(is_lvalue_reference<add_lvalue_reference<add_cv<int>::type>::type>::value, \"\");
         static_assert(is_function<int()>::value && !is_function<int&>::value && !is_function<int[1]>::value, \"\");
         static_assert(is_volatile<add_volatile<int>::type>::value && alignment_of<int>::value == 4, \"\");
         static_assert(numeric_limits<int>::max() == INT_MAX && make_integer_sequence<int, 3>::size() == 3, \"\");
         __device__ int gap(const tuple<long, float>& both) { auto [a, b] = both; return b - a; }",
        "is_floating_point<float16>::value * gap(make_tuple(2, 3)) * get<1>(make_pair(0, 1))",
    ),
    ("#include <cupy/cuda_workaround.h>", "cuda::std::is_same_v<int, cuda::std::int32_t>"),
    (
        "#include <cupy/complex.cuh>
         using namespace thrust; typedef float Real;
         __device__ Real twice(volatile complex<Real>& z) { z.real(0.5f), z.imag(0); return (z + z).real(); }
         __shared__ complex<Real> kept;",
        "twice(kept)",
    ),
    // They bring nothing else.
    (
        "#include <cupy/complex.cuh>
         constexpr double M_PI = 3.141592653589793, CUDART_INF = 2;
         struct CArray; struct float16; typedef long int64_t; constexpr int CUPY_FOR = 0;
         __device__ int _floor_divide(int, int) { return 1; }",
        "_floor_divide(0, 0) * (FLT_MAX > M_PI)",
    ),
    (
        "#include <cooperative_groups.h>
         #include <cupy/cuda_workaround.h>
         namespace std {
         template <class A> constexpr bool is_integral_v = is_integral<A>::value;
         template <class A, class B> inline constexpr bool is_same_v = is_same<A, B>::value;
         template <bool If, class A = void> using enable_if_t = typename enable_if<If, A>::type;
         template <class A> struct is_arithmetic; template <class A> struct decay { typedef A type; };
         template <class A> void swap(A&, A&) {} template <class A> const A& max(const A& a, const A&) { return a; }
         }
         constexpr float M_PI = 3, CUDART_INF_F = 4;",
        "std::is_integral_v<int>",
    ),
    (
        "#include <cupy/float16.cuh>
         constexpr float FLT_MAX = 1, CUDART_INF_F = 2; struct complex;
         __device__ float atomicMax(float*, float) { return 1; }",
        "atomicMax(y, 2.0f) * FLT_MAX",
    ),
    (
        "#include <cupy/math_constants.h>
         constexpr float M_PI = 1, DBL_MAX = 2; struct CArray; struct float16;",
        "M_PI",
    ),
    ("#define M_PI 1\n#include <cupy/carray.cuh>\ntypedef int half; struct complex;", "M_PI"),
    // The host has the headers and the words that real modules use.
    ("#include <cuda_fp8.h>", "float(__nv_fp8_e4m3(1.0f))"),
    ("#include <cuda/std/bit>", "cuda::std::bit_cast<float>(0x3f800000)"),
    (
        "#include <cuda/std/bit>
         using namespace cuda::std; constexpr unsigned char byte_ = 0x96;
         static_assert(popcount(byte_) == 4 && countl_one(byte_) == 1 && countr_zero(byte_) == 1, \"\");
         static_assert(rotl(byte_, 4) == 0x69 && rotr(1u, 1) == 1u << 31 && rotl(2ull, -1) == 1, \"\");
         static_assert(bit_ceil(5u) == 8 && bit_floor(5u) == 4 && countl_zero(0u) == 32, \"\");",
        "has_single_bit(64u)",
    ),
    (
        "#include <cuda/std/array>\n#include <cuda/std/tuple>\nconstexpr float M_PI = 3;",
        "cuda::std::array<int, 2>{0, 1}.back() * cuda::std::get<0>(cuda::std::make_tuple(1, M_PI))",
    ),
    ("struct __device_builtin__ __align__(8) Pair { float a, b; };", "Pair{0, 1}.b"),
    (
        "__global__ void other(cudaTextureObject_t t, cudaSurfaceObject_t s, float* y) {
             *y = tex1Dfetch<float>(t, 0) + tex2D<float4>(t, 0.5f, 0.5f).x;
             tex3D(y, t, 0, 0, 0);
             surf2Dwrite(*y, s, 0, 0, cudaBoundaryModeClamp);
         }",
        "1",
    ),
];

/// A source whose kernel `k` stores the value.
pub fn source(head: &str, value: &str) -> String {
    format!("{head}\n__global__ void k(float* y) {{ *y = {value}; }}")
}

/// It compiles only with `translate_cucomplex`, and stores 3 + 4i times i, plus 1.
pub const CUCOMPLEX: &str = "#include <cuComplex.h>
    __global__ void k(complex<float>* y) {
        const cuDoubleComplex wide = cuComplexFloatToDouble(make_cuComplex(3, 0));
        const cuFloatComplex three = cuComplexDoubleToFloat(wide), i(0, 1);
        const float real = cuCabsf(cuConjf(i)) * _floor_divide(M_PI, 3.0);
        *y = cuCmulf(three + 4.0f * i, i) + real * cuCimagf(i) * (cuCreal(wide) < CUDART_INF);
    }";
