#!/usr/bin/env python3
"""Writes library.jsonl to stdout, with CuPy's answers. It needs a GPU.

These cases go through what a snippet can call and see, so that the CPU's stand-ins for CUDA's
functions are held to the real ones. Where bits matter, a case returns them as integers.
"""

import json
import os

# CuPy's other path for reductions lacks most of the names that these cases use.
os.environ["CUPY_ACCELERATORS"] = ""

import cupy
import numpy as np

rng = np.random.default_rng(7)
MODES = ["rn", "rd", "ru", "rz"]


def uniform(dtype, low, high, shape=8):
    return rng.uniform(low, high, shape).round(3).astype(dtype)


def words(dtype, count=8):
    limits = np.iinfo(dtype)
    edges = np.array([0, 1, limits.max, limits.min], dtype)
    return rng.permutation(
        np.concatenate([edges, rng.integers(limits.min, limits.max, count, dtype)])
    )


def number(value):
    if isinstance(value, complex):
        return [number(value.real), number(value.imag)]
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def describe(value):
    if isinstance(value, np.generic):
        return {"dtype": value.dtype.name, "scalar": number(value.item())}
    data = [number(item) for item in value.ravel().tolist()]
    return {"dtype": value.dtype.name, "shape": list(value.shape), "data": data}


def case(name, inputs, outputs, operation, args, given=(), size=None, **more):
    kernel = {"in_params": inputs, "out_params": outputs, "operation": operation, **more}
    settings = {key: tuple(value) if key == "options" else value for key, value in kernel.items()}
    on_gpu = [cupy.asarray(a) if isinstance(a, np.ndarray) else a for a in (*args, *given)]
    sized = {} if size is None else {"size": size}
    results = cupy.ElementwiseKernel(**settings, return_tuple=True)(*on_gpu, **sized)
    row = {"id": f"library/{name}", "kind": "elementwise", "kernel": kernel, **sized}
    row["inputs"] = [describe(a) for a in args]
    if given:
        row["outputs"] = [describe(a) for a in given]
    row["expect"] = [describe(result.get()) for result in results]
    print(json.dumps(row, separators=(",", ":")))


def reduction(name, texts, args, given=(), axis=None, keepdims=False, **more):
    fields = ["in_params", "out_params", "map_expr", "reduce_expr", "post_map_expr", "identity"]
    kernel = dict(zip(fields, texts)) | more
    on_gpu = [cupy.asarray(a) if isinstance(a, np.ndarray) else a for a in (*args, *given)]
    first = cupy.ReductionKernel(**kernel)(*on_gpu, axis=axis, keepdims=keepdims)
    row = {"id": f"library/{name}", "kind": "reduction", "kernel": kernel}
    row |= {"axis": axis, "keepdims": keepdims, "inputs": [describe(a) for a in args]}
    if given:
        row["outputs"] = [describe(a) for a in given]
    row["expect"] = [describe(result.get()) for result in on_gpu[len(args) :] or [first]]
    print(json.dumps(row, separators=(",", ":")))


def table(name, inputs, dtype, expressions, args, setup="", **more):
    """One output for each expression."""
    outputs = ", ".join(f"{dtype} r{k}" for k in range(len(expressions)))
    operation = setup + "".join(f"r{k} = {text};\n" for k, text in enumerate(expressions))
    case(name, inputs, outputs, operation, args, **more)


def calls(names, arguments="x"):
    return [f"{name}({arguments})" for name in names.split()]


def real_functions():
    anywhere = """exp exp2 exp10 expm1 sin cos tan atan sinh cosh tanh asinh erf erfc erfcx cbrt rcbrt
        fabs floor ceil trunc round rint nearbyint logb ilogb lround llround lrint llrint sinpi cospi
        normcdf cyl_bessel_i0 cyl_bessel_i1 j0 j1"""
    positive = "log log2 log10 log1p sqrt rsqrt tgamma lgamma y0 y1"
    unit = "asin acos atanh erfinv erfcinv normcdfinv"
    pairs = "pow atan2 hypot rhypot fmod remainder fdim fmin fmax copysign nextafter"
    special = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan]
    for dtype, f in [("float32", "f"), ("float64", "")]:
        x = np.append(uniform(dtype, -4, 4), np.array([0.5, -2.5, 30], dtype))
        table(f"anywhere-{dtype}", "T x", "T", calls(anywhere), [x])
        x, y = uniform(dtype, 0.1, 9), uniform(dtype, -3, 3)
        more = [
            f"norm3d{f}(x, y, 2)",
            f"rnorm4d{f}(x, y, 2, 3)",
            "jn(2, x)",
            "yn(2, x)",
            "ldexp(x, 3)",
        ]
        more += ["pow(y, 3)", "fma(x, y, x)", "acosh(x + 1)", "scalbn(x, -2)", "max(x, 2.0)"]
        table(
            f"positive-{dtype}",
            "T x, T y",
            "T",
            [f"{name}{f}(x)" for name in positive.split()] + calls(pairs, "x, y") + more,
            [x, y],
        )
        x = np.append(uniform(dtype, 0.01, 0.99), np.array([1e-6, 0.5, 0.9999], dtype))
        table(f"unit-{dtype}", "T x", "T", calls(unit), [x])
        edges = "exp log sqrt rsqrt tanh erf erfcx erfinv erfcinv normcdf normcdfinv sinpi cospi"
        edges += " cyl_bessel_i0 cyl_bessel_i1 round isnan isinf isfinite"
        tests = [f"{text} != 0" if text.startswith("is") else text for text in calls(edges)]
        table(
            f"edges-{dtype}",
            "T x",
            "T",
            [*tests, "fmin(x, T(0.5))", "max(T(0.5), x)"],
            [np.array(special, dtype)],
        )
        setup = "T s, c, sp, cp, whole; int e, q; sincos(x, &s, &c); sincospi(x, &sp, &cp);\n"
        parts = [
            "s",
            "c",
            "sp",
            "cp",
            "modf(x, &whole)",
            "whole",
            "frexp(x, &e)",
            "e",
            "remquo(x, T(0.7), &q)",
        ]
        table(f"two-results-{dtype}", "T x", "T", parts, [uniform(dtype, -4, 4)], setup)
    quick = calls("__expf __exp10f __logf __log2f __log10f __sinf __cosf __tanf __saturatef")
    table(
        "approximations",
        "T x",
        "T",
        [*quick, "__powf(x, 2.5f)", "__fdividef(1, x)"],
        [uniform("float32", 0.1, 1.3)],
    )


def complex_functions():
    names = (
        "conj exp log log10 log2 log1p expm1 rint sqrt sin cos tan sinh cosh tanh asin acos atan"
    )
    names += " asinh acosh atanh abs norm arg real imag"
    for dtype in ["complex64", "complex128"]:
        z, w = (uniform("float64", -2, 2) + 1j * uniform("float64", -2, 2) for _ in range(2))
        z = np.append(z, [-4, 0.5j, 0.25]).astype(dtype)
        w = np.append(w, [2, 1j, 0.25]).astype(dtype)
        more = [
            "z / w",
            "-z",
            "pow(z, w)",
            "pow(z, R(1.5))",
            "R(2) / z",
            "R(1) - z",
            "min(z, w)",
            "max(z, w)",
        ]
        more += ["R(z < w) + R(2) * R(z == w) + R(4) * R(z >= w)", "T(complex<float>(z))"]
        table(
            f"{dtype}",
            "T z, T w",
            "T",
            calls(names, "z") + more,
            [z, w],
            "typedef T::value_type R;\n",
        )
    setup = (
        "cuFloatComplex a = make_cuFloatComplex(x, y), b = cuCdivf(cuCmulf(a, a), cuConjf(a));\n"
    )
    args = [uniform("float32", 1, 2), uniform("float32", -2, 2)]
    parts = ["cuCrealf(b)", "b.y", "cuCabsf(cuCaddf(a, b))"]
    table("cucomplex", "T x, T y", "T", parts, args, setup, preamble="#include <cuComplex.h>")


def integer_functions():
    args = [words("uint32"), words("uint32"), words("uint32")]
    inputs = "uint32 x, uint32 y, uint32 z"
    bits = calls("__popc __clz __ffs __brev") + calls("__sad __usad", "x, y, z")
    bits += calls("__mulhi __umulhi __mul24 __umul24 __rhadd __uhadd __urhadd umin umax", "x, y")
    bits += calls(
        "__funnelshift_l __funnelshift_r __funnelshift_lc __funnelshift_rc", "x, y, z % 40"
    )
    bits += ["__byte_perm(x, y, z & 0x7777)", "__dp4a(x, y, z)", "__dp4a((int)x, (int)y, (int)z)"]
    table(
        "bits-32",
        inputs,
        "uint32",
        [*bits, "min((int)x, y)", "_floor_divide((int)x, (int)y % 5 * 2)"],
        args,
    )
    wide = calls("__popcll __clzll __ffsll __brevll") + calls(
        "__mul64hi __umul64hi llmin ullmax", "x, y"
    )
    table("bits-64", "uint64 x, uint64 y", "uint64", wide, [words("uint64"), words("uint64")])
    packed = (
        "add sub addss addus subss subus absdiffs absdiffu mins minu maxs maxu avgu haddu cmpeq"
    )
    packed += " cmplts cmpgeu setne setgtu"
    names = " ".join(f"__v{name}{n}" for name in packed.split() for n in (2, 4))
    packed_calls = calls(f"{names} __vsadu4 __vsads4", "x, y") + calls("__vneg2 __vabs4")
    table("packed", "uint32 x, uint32 y", "uint32", packed_calls, args[:2])


def rounding():
    edges = [0.5, -0.5, 2.5, -3.5, 3e9, -3e9, 1e19, -1e19, np.inf, -np.inf, np.nan]
    for dtype, real, p in [("float32", "float", "f"), ("float64", "double", "d")]:
        names = " ".join(f"__{real}2{to}_{m}" for to in ["int", "uint", "ll", "ull"] for m in MODES)
        table(f"to-integer-{dtype}", "T x", "int64", calls(names), [np.array(edges, dtype)])
        bits = "__float_as_int" if p == "f" else "__double_as_longlong"
        names = " ".join(f"__{p}{op}_{m}" for op in ["add", "sub", "mul", "div"] for m in MODES)
        results = calls(names, "x, y") + [
            f"__{p}{op}_{m}(x)" for op in ["rcp", "sqrt"] for m in MODES
        ]
        results += [f"__fma{'f' * (p == 'f')}_{m}(x, y, x)" for m in MODES]
        results += [f"__ll2{real}_{m}(n)" for m in MODES]
        args = [uniform(dtype, 0.1, 9, 6), uniform(dtype, -9, 9, 6), words("int64", 2)]
        table(
            f"directed-{dtype}",
            "T x, T y, int64 n",
            "int64",
            [f"{bits}({r})" for r in results],
            args,
        )


def halves():
    edges = [
        65504,
        65519.9,
        65520,
        1e9,
        6e-8,
        2.98e-8,
        3e-8,
        6.1e-5,
        1.00048828125,
        1.00146484375,
        -0.0,
        -np.inf,
    ]
    x = np.append(uniform("float32", -9, 9), np.array(edges, "float32"))
    for family, header in [("half", "cuda_fp16.h"), ("bfloat16", "cuda_bf16.h")]:
        include = {"preamble": f"#include <{header}>"}
        bits = [f"__{family}_as_ushort(__float2{family}_{m}(x))" for m in MODES]
        table(f"{family}-rounding", "float32 x", "uint16", bits, [x], **include)
        setup = f"const auto a = __float2{family}(x), b = __float2{family}(y);\n"
        setup += f"const auto v = __hfma2(__halves2{family}2(a, b), __{family}2{family}2(a), __float2{family}2_rn(1));\n"
        exact = calls("__hadd __hsub __hmul __hmin __hmax", "a, b") + calls(
            "__hneg __habs hfloor hrint", "a"
        )
        exact += [
            "__hfma(a, b, a)",
            "a * b",
            f"__low2{family}(v)",
            f"__high2{family}(v)",
            f"__int2{family}_rd(2051)",
        ]
        results = [f"__{family}2float({r})" for r in exact] + [
            "__hlt(a, b)",
            "a > b",
            f"__{family}2int_ru(a)",
        ]
        args = [uniform("float32", -9, 9), uniform("float32", -9, 9)]
        table(f"{family}-intrinsics", "T x, T y", "T", results, args, setup, **include)
    case(
        "float16-store",
        "float32 x",
        "uint16 bits",
        "bits = float16(x).to_bits()",
        [x],
        preamble="#include <cupy/float16.cuh>",
    )
    x = np.array([1, -1, 0, -0.0, 65504, 6e-8, np.inf, np.nan], "float16")
    setup = "T sum = x; sum += y; sum *= 2;\n"
    results = [
        "nextafter(x, y)",
        "copysign(x, y)",
        "fmin(x, y)",
        "sum",
        "x * 2.0",
        "T(3) + iszero(x)",
        "abs(x)",
        "pow(y, 2)",
    ]
    table("float16-functions", "T x, T y", "T", results, [x, uniform("float16", -2, 2)], setup)


def atomics():
    operation = """atomicSub(&a[0], x); atomicMin(&a[1], x); atomicMax(&a[2], x); atomicXor(&a[3], x);
atomicAnd(&a[4], x | 0x70); atomicInc(&u[0], 7u); atomicDec(&u[1], 7u); atomicExch(&u[2], 5u);
atomicAdd(&big[0], (long long)x << 33); atomicMax(&big[1], (long long)x); atomicAdd(&d[0], x * 0.5);"""
    given = [
        np.array([0, 0, 0, 0, -1], "int32"),
        np.zeros(3, "uint32"),
        np.zeros(2, "int64"),
        np.zeros(1),
    ]
    outputs = "raw int32 a, raw uint32 u, raw int64 big, raw float64 d"
    case("atomics", "int32 x", outputs, operation, [rng.integers(-99, 99, 300, "int32")], given)


def threads():
    x = rng.integers(-99, 99, 256, "int32")
    odd = rng.integers(-99, 99, 300, "int32")
    where = ["threadIdx.x", "blockIdx.x", "blockDim.x", "gridDim.x"]
    table("thread-indices", "int32 x", "int32", where, [odd])
    table("short-block", "int32 x", "int32", where, [odd[:5]])
    warp = ["__shfl_sync(~0u, x, 3)", "__shfl_sync(~0u, x, 9, 8)", "__shfl_up_sync(~0u, x, 2, 16)"]
    warp += [
        "__shfl_down_sync(~0u, x, 5)",
        "__shfl_xor_sync(~0u, x, 9, 8)",
        "__ballot_sync(~0u, x > 0)",
    ]
    warp += ["__all_sync(~0u, x > -99)", "__any_sync(~0u, x > 95)", "__match_any_sync(~0u, x & 3)"]
    warp += [
        "__reduce_add_sync(~0u, x)",
        "__syncthreads_count(x > 0)",
        "__syncthreads_and(x > -98)",
    ]
    warp += ["i % 32 < 16 ? __shfl_xor_sync(0xffff, x, 1) : __shfl_xor_sync(0xffff0000, x, 2)"]
    table("warp-functions", "int32 x", "int32", warp, [x[:64]])
    prep = """__shared__ int cached[16];
if (threadIdx.x < 16) cached[threadIdx.x] = lut[threadIdx.x];
__syncthreads();"""
    case(
        "shared-table",
        "int32 x, raw int32 lut",
        "int32 y",
        "y = cached[x & 15]",
        [odd, x[:16]],
        loop_prep=prep,
    )
    after = """for (int d = 16; d; d /= 2) mine += __shfl_down_sync(~0u, mine, d);
if (threadIdx.x % 32 == 0) atomicAdd(&total[0], mine);
atomicAdd(&total[1], 1);"""
    given = [np.zeros(2, "int32")]
    case(
        "warp-sum",
        "int32 x",
        "raw int32 total",
        "mine = x",
        [odd],
        given,
        loop_prep="int mine = 0",
        after_loop=after,
    )
    operation = "y = ++seen; if (x > 0) break; if (x < -50) return; y = 7"
    case(
        "exits",
        "int32 x",
        "int32 y, raw int32 ended",
        operation,
        [odd],
        [odd * 0, given[0]],
        loop_prep="int seen = 0",
        after_loop="atomicAdd(&ended[0], seen)",
    )
    case(
        "state-is-per-element",
        "int32 x",
        "int32 y",
        "sum += x; y = sum",
        [odd],
        loop_prep="int sum = 1",
    )


def views():
    x, row = uniform("float32", 0, 9, (2, 3, 4)), uniform("float32", 0, 9, 4)
    seen = ["_ind.ndim", "_ind.get()[0]", "_ind.get()[_ind.ndim - 1]", "_raw_y.shape()[0]"]
    seen += [
        "_raw_y.strides()[0]",
        "_raw_x.c_contiguous",
        "_raw_y.c_contiguous",
        "_raw_y[(i + 1) % _ind.size()] * 8",
    ]
    pairs = {
        "flat": (x, x),
        "merged": (x, row),
        "matrix": (x[0], row),
        "ones": (x[:, None], x[:, None, :1, :1]),
    }
    for name, args in pairs.items():
        table(f"simplified-{name}", "T x, T y", "int64", seen, args)
    table("not-simplified", "T x, T y", "int64", seen, [x, row], reduce_dims=False)
    case(
        "index-by-coordinates",
        "T x, raw T y",
        "T z",
        "z = x - y[_ind.get()] + y[{1, 2, 3}]",
        [x, x * 3],
        reduce_dims=False,
    )
    operation = """const int shape[] = {6, 4}, at[] = {(int)i, 1};
const CArray<T, 2, true> matrix(const_cast<T*>(&x[0]), shape);
const CArray<T, 2> turned(const_cast<T*>(&x[0]), {4, 6}, {4, 16});
y = matrix[at] + turned[i] + x.strides()[1] + sizeof(decltype(matrix)::index_t);"""
    case("own-view", "raw T x", "T y", operation, [x], size=6)
    case("neighbour-by-address", "T x", "T y", "y = i + 1 < _ind.size() ? (&x)[1] : x", [x])
    case("written-input", "_non_const T x", "T y", "x += 1; y = x", [row])
    case(
        "raw-0d",
        "raw T x, T y",
        "T z",
        "z = x[i] + x.size() + x.ndim + y",
        [np.array(2, "float32"), row],
    )
    case("raw-scalar", "raw T s, T x", "T y", "y = s * x", [np.float32(3), row])
    case(
        "macro-options",
        "T x",
        "T y",
        "y = SCALE(x) + N",
        [row],
        options=["-DN=3", "-DSCALE(v)=2*v", "--fmad=false"],
    )
    tiny = np.array([1e-39, 1e-30], "float32")
    case("flush-on-request", "T x", "bool y", "y = x / 2 > 0", [tiny], options=["--ftz=true"])
    preamble = """typedef unsigned char uint8_t; typedef long int64_t; typedef unsigned uint;
#define INFINITY __int_as_float(0x7f800000)
const float M_E = 2.7f;
struct rows { int index; };
float gamma(float v) { return v + M_E; }
template <class A, class B> A max(A a, B b) { return a + b; }"""
    results = [
        "gamma(x)",
        "min(x, INFINITY)",
        "max(x, (uint8_t)2)",
        "sizeof(int64_t) + rows{2}.index",
    ]
    table("names-of-its-own", "T x", "T", results, [row], preamble=preamble)
    limits = [
        "std::numeric_limits<T>::max()",
        "std::numeric_limits<T>::infinity()",
        "std::numeric_limits<short>::min()",
    ]
    limits += [
        "std::numeric_limits<T>::digits",
        "std::is_signed<T>::value",
        "CUDART_PI_F",
        "cuda::std::is_same_v<T, float>",
    ]
    preamble = "#include <cupy/cuda_workaround.h>\n#include <cuda/std/type_traits>\n#include <math_constants.h>"
    table("limits", "T x", "T", limits, [row[:1]], preamble=preamble)


def reductions():
    x = rng.integers(-9, 10, (2, 3, 4, 5)).astype("int32")
    w = rng.integers(1, 5, (3, 1, 5)).astype("int32")

    def total(name, inputs, map_expr, post, args, **more):
        reduction(name, [inputs, "int64 y", map_expr, "a + b", post, "0"], args, **more)

    positions = "x * (_j + 1000 * _J + 1000000 * _i)"
    total("reduced-positions", "T x", positions, "y = a + _i", [x], axis=(3, 1))
    sizes = "y = a + 100 * _in_ind.ndim + 1000 * _out_ind.ndim + 10000 * sizeof(IndexT)"
    place = "x * w * (_in_ind.get()[0] + 10 * _in_ind.get()[_in_ind.ndim - 1])"
    for merged in [True, False]:
        for axis in [(0,), (1, 3), (2, 3)]:
            name = f"coordinates-{'merged' if merged else 'whole'}-{len(axis)}{axis[0]}"
            post = f"{sizes} + 100000 * _out_ind.get()[_out_ind.ndim - 1]"
            more = {"axis": axis, "keepdims": axis == (1, 3), "reduce_dims": merged}
            total(name, "T x, T w", place, post, [x, w], **more)
    whole = "_raw_x[_in_ind.size() - 1 - _j] * _raw_w.shape()[0] + _raw_x.ndim"
    total("reduced-wholes", "T x, T w", whole, "y = a + _raw_y.size()", [x, w], axis=2)
    total("input-called-i", "T i, T a", "i * a", "y = a", [x, np.int32(3)], axis=-1)
    total("written-reduced-input", "_non_const T x", "++x", "y = a", [x], axis=0)
    preamble = """struct Span {
    T low, high;
    __device__ Span(T low, T high) : low(low), high(high) {}
    __device__ Span(T both) : low(both), high(both) {}
};
__device__ Span join(const Span& p, const Span& q) {
    return Span(min(p.low, q.low), max(p.high, q.high));
}"""
    texts = [
        "T x",
        "T low, raw T high",
        "x",
        "join(a, b)",
        "low = a.low, high[_i] = a.high",
        "99, -99",
    ]
    given = [np.zeros((4, 5), "int32"), np.zeros(20, "int32")]
    more = {"axis": (0, 1), "reduce_type": "Span", "preamble": preamble}
    reduction("identity-of-two-arguments", texts, [x], given, **more)
    wrapping = ["T x", "T y", "x * 9", "a + b", "y = a", "0"]
    reduction("narrow-sum-wraps", wrapping, [x.astype("int8")], axis=(1, 2, 3))
    reduction(
        "bool-accumulates-in-bool", ["T x", "bool y", "x", "a + b", "y = a", "0"], [x], axis=0
    )
    halves = ["T x", "T y", "x", "max(a, b)", "y = a", "-CUDART_INF_F"]
    reduction("half-maximum", halves, [x.astype("float16")], axis=1)


for group in [
    real_functions,
    complex_functions,
    integer_functions,
    rounding,
    halves,
    atomics,
    threads,
    views,
    reductions,
]:
    group()
