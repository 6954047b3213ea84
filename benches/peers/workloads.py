"""The benchmark's workloads. Every contestant runs the same ids on the same shapes and types.

Inputs are uniform in [0.5, 1.5) (integers: below 100, or below the table's length for a gather).
Every call allocates its outputs, C-contiguous, from the contestant's own pool.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Shape = tuple[int, ...]

M = 1 << 20
SQUARE = (8192, 8192)
NCHW = (64, 256, 56, 56)


@dataclass(frozen=True)
class Workload:
    id: str
    inputs: list[tuple[Shape, str]]  # shape and dtype of each input
    formula: Callable[..., Any]  # (array module, *inputs) -> outputs
    snippet: tuple[Any, ...] = ()  # the same job as C++ snippets; none where the id is fuse/*
    view: Callable[..., tuple[Any, ...]] = lambda *arrays: arrays  # zero-copy views taken first


def f32(*shapes: Shape) -> list[tuple[Shape, str]]:
    return [(shape, "float32") for shape in shapes]


def add(id: str, inputs: list[tuple[Shape, str]], **more: Any) -> Workload:
    return Workload(id, inputs, lambda xp, x, y: x + y, ("T x, T y", "T z", "z = x + y"), **more)


def l2(id: str, shape: Shape, axis: int | Shape | None) -> Workload:
    snippet = ("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", axis)
    return Workload(id, f32(shape), lambda xp, x: xp.sqrt(xp.sum(x * x, axis=axis)), snippet)


def damped_norm(xp: Any, x: Any, y: Any, z: Any) -> Any:
    return xp.sqrt(x * x + y * y + z * z) * xp.exp(-0.5 * (x + y + z))


def bias_gelu(xp: Any, x: Any, bias: Any) -> Any:
    v = x + bias
    return 0.5 * v * (1.0 + xp.tanh(0.7978845608 * (v + 0.044715 * v * v * v)))


def adam(xp: Any, p: Any, g: Any, m: Any, v: Any) -> Any:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    return p - 0.001 * m / (xp.sqrt(v) + 1e-8), m, v


def softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - xp.amax(x, axis=1, keepdims=True))
    return e / xp.sum(e, axis=1, keepdims=True)


def layer_norm(xp: Any, x: Any, gain: Any, bias: Any) -> Any:
    d = x - xp.sum(x, axis=1, keepdims=True) / 4096
    return d / xp.sqrt(xp.sum(d * d, axis=1, keepdims=True) / 4096 + 1e-5) * gain + bias


def standardize_columns(xp: Any, x: Any) -> Any:
    d = x - xp.sum(x, axis=0, keepdims=True) / M
    return d / xp.sqrt(xp.sum(d * d, axis=0, keepdims=True) / M)


ELEMENTWISE = [
    Workload(
        "map/saxpy",
        f32((64 * M,), (64 * M,)),
        lambda xp, x, y: 2.5 * x + y,
        ("T x, T y", "T z", "z = 2.5f * x + y"),
    ),
    Workload(
        "map/robust-norm-2m",
        f32((2_000_000,), (2_000_000,)),
        lambda xp, x, y: xp.sqrt((x - y) * (x - y) + 1e-6),
        ("float32 x, float32 y", "float32 z", "z = sqrtf((x - y) * (x - y) + 1e-6f)"),
    ),
    Workload(
        "map/branch-row-broadcast",
        f32(SQUARE, (8192,)),
        lambda xp, x, y: xp.where(x - 0.1 > y, x * y, x + y),
        ("float32 x, float32 y", "float32 z", "if (x - 0.1f > y) z = x * y; else z = x + y"),
    ),
    add("map/add-u8", [((256 * M,), "uint8")] * 2),
    add("map/add-f16", [((128 * M,), "float16")] * 2),
    add("map/add-f64", [((32 * M,), "float64")] * 2),
    Workload(
        "map/mul-c64",
        [((32 * M,), "complex64")] * 2,
        lambda xp, x, y: x * y,
        ("T x, T y", "T z", "z = x * y"),
    ),
    add("map/column-broadcast", f32(SQUARE, (8192, 1))),
    add("map/outer", f32((8192, 1), (1, 8192))),
    add("map/nchw-bias", f32(NCHW, (256, 1, 1))),
    add("map/rgb-offset", f32((4096, 4096, 3), (3,))),
    add("map/transposed", f32(SQUARE, SQUARE), view=lambda x, y: (x.T, y)),
    add("map/interior", f32(SQUARE, SQUARE), view=lambda x, y: (x[1:-1, 1:-1], y[2:, 2:])),
    Workload(
        "map/gather",
        [((4096,), "float32"), ((64 * M,), "int32")],
        lambda xp, table, j: table[j],
        ("raw T table, int32 j", "T z", "z = table[j]"),
    ),
]

REDUCTIONS = [
    l2("reduce/all-5m", (5_000_000,), None),
    l2("reduce/all", (128 * M,), None),
    l2("reduce/rows", SQUARE, 1),
    l2("reduce/columns", SQUARE, 0),
    l2("reduce/short-rows", (16 * M, 3), 1),
    l2("reduce/few-rows", (8, 8 * M), 1),
    l2("reduce/few-columns", (4 * M, 16), 0),
    l2("reduce/middle", (256, 512, 512), 1),
    l2("reduce/per-channel", NCHW, (0, 2, 3)),
    Workload(
        "reduce/dot",
        f32((64 * M,), (64 * M,)),
        lambda xp, x, y: xp.sum(x * y),
        ("T x, T y", "T z", "x * y", "a + b", "z = a", "0", None),
    ),
    Workload(
        "reduce/max-u8",
        [((256 * M,), "uint8")],
        lambda xp, x: xp.amax(x),
        ("T x", "T z", "x", "max(a, b)", "z = a", "0", None),
    ),
]

FUSED = [
    Workload("fuse/damped-norm-4m", f32(*[(4_000_000,)] * 3), damped_norm),
    Workload("fuse/damped-norm", f32(*[(64 * M,)] * 3), damped_norm),
    Workload("fuse/bias-gelu-f16", [((16384, 8192), "float16"), ((8192,), "float16")], bias_gelu),
    Workload("fuse/adam", f32(*[(32 * M,)] * 4), adam),
    Workload("fuse/squared-error", f32(SQUARE, SQUARE), lambda xp, x, y: xp.sum((x - y) * (x - y))),
    Workload("fuse/softmax", f32((16384, 4096)), softmax),
    Workload("fuse/layer-norm", f32((16384, 4096), (4096,), (4096,)), layer_norm),
    Workload("fuse/standardize-columns", f32((M, 64)), standardize_columns),
]

# So small that the host's cost per call is all there is to measure.
CALLS = [
    add("call/map", f32((32, 32), (32,))),
    l2("call/reduce", (32, 32), 1),
    Workload("call/fuse", f32(*[(1024,)] * 3), damped_norm),
]


def odd_shape(k: int) -> Shape:
    """Near [2^k, 2^(26 - k)]: the shorter extent is just above its power of two, or 1."""
    short = 1 << min(k, 26 - k) | 1
    long = 64 * M // short | 1
    return (short, long) if 2 * k <= 26 else (long, short)


def array_op(id: str, shapes: list[Shape], formula: Callable[..., Any]) -> Workload:
    return Workload(id, f32(*shapes), formula)


FLAT = (64 * M,)

# The arrays' own operations. Only CuPy runs these, as plain array code.
OPERATIONS = [
    array_op("scan/all", [FLAT], lambda xp, x: xp.cumsum(x)),
    array_op("scan/rows", [SQUARE], lambda xp, x: xp.cumsum(x, axis=1)),
    array_op("scan/columns", [SQUARE], lambda xp, x: xp.cumsum(x, axis=0)),
    array_op("scan/short-rows", [(16 * M, 3)], lambda xp, x: xp.cumsum(x, axis=1)),
    array_op("scan/few-columns", [(4 * M, 16)], lambda xp, x: xp.cumsum(x, axis=0)),
    array_op("scan/few-rows", [(8, 8 * M)], lambda xp, x: xp.cumsum(x, axis=0)),
    array_op("sort/all", [FLAT], lambda xp, x: xp.sort(x)),
    array_op("sort/indices", [FLAT], lambda xp, x: xp.argsort(x)),
    array_op("sort/rows", [SQUARE], lambda xp, x: xp.sort(x)),
    array_op("sort/short-rows", [(M, 64)], lambda xp, x: xp.sort(x)),
    array_op("op/add", [FLAT, FLAT], lambda xp, x, y: x + y),
    array_op("op/exp", [FLAT], lambda xp, x: xp.exp(x)),
    array_op("op/less", [FLAT, FLAT], lambda xp, x, y: x < y),
    array_op("op/cast", [FLAT], lambda xp, x: x.astype("float16")),
    array_op("op/concatenate", [SQUARE, SQUARE], lambda xp, x, y: xp.concatenate([x, y], axis=1)),
    array_op("op/sum", [FLAT], lambda xp, x: xp.sum(x)),
    array_op("op/argmax", [SQUARE], lambda xp, x: xp.argmax(x, axis=1)),
    array_op("op/var", [SQUARE], lambda xp, x: xp.var(x, axis=0)),
    array_op("op/norm", [FLAT], lambda xp, x: xp.linalg.norm(x)),
    array_op("op/prod", [(M, 64)], lambda xp, x: xp.prod(x, axis=1)),
    array_op("op/cumprod", [(M, 64)], lambda xp, x: xp.cumprod(x, axis=1)),
    array_op("op/dot", [FLAT, FLAT], lambda xp, x, y: xp.dot(x, y)),
    array_op("op/mask", [FLAT], lambda xp, x: x[x > 1]),
    array_op("op/uniform", [], lambda xp: xp.random.rand(*FLAT, dtype="float32")),
    array_op("op/normal", [], lambda xp: xp.random.randn(*FLAT, dtype="float32")),
]

# Only CuPy runs these too, and plot.py draws them.
SWEEP = [
    l2(f"sweep/{kind}-{axis}-{k:02}", shape, axis)
    for k in range(27)
    for kind, shape in [("even", (1 << k, 1 << (26 - k))), ("odd", odd_shape(k))]
    for axis in (0, 1)
]

WORKLOADS = ELEMENTWISE + REDUCTIONS + FUSED + CALLS
