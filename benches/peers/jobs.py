"""The peers' side of benches/workloads/jobs: each job as a formula for PyTorch and for JAX."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# An input's dtype and shape. An integer dtype comes with its range.
Input = tuple[str | tuple[str, int, int], tuple[int, ...]]


@dataclass
class Job:
    id: str
    # Takes a `Library`, and then the arrays.
    formula: Callable[..., Any]
    inputs: list[Input]
    # The positions of the inputs whose first extent is divided by 16 on a CPU.
    divided: tuple[int, ...] = (0,)

    def inputs_on_cpu(self) -> list[Input]:
        return [
            (dtype, (-(-shape[0] // 16), *shape[1:]) if at in self.divided else shape)
            for at, (dtype, shape) in enumerate(self.inputs)
        ]


class Library:
    """`torch` or `jax.numpy`, with one name for each function that the two name differently."""

    def __init__(self, module: Any) -> None:
        self.module, self.is_torch = module, module.__name__ == "torch"

    def __getattr__(self, name: str) -> Any:
        return getattr(self.module, name)

    def cast(self, x: Any, dtype: str) -> Any:
        target = getattr(self.module, dtype)
        return x.to(target) if self.is_torch else x.astype(target)

    def wide(self, x: Any) -> Any:
        return self.cast(x, "float32")

    def narrow(self, x: Any) -> Any:
        return self.cast(x, "bfloat16")

    def kept_mean(self, x: Any, axis: int | tuple[int, ...] = -1) -> Any:
        return self.module.mean(x, axis=axis, keepdims=True)


def jax() -> Any:
    import jax

    return jax


def rms_norm(m: Library, x: Any, w: Any) -> Any:
    v = m.wide(x)
    return m.narrow(v / m.sqrt(m.kept_mean(v * v) + 1e-6) * m.wide(w))


def add_rms_norm(m: Library, x: Any, r: Any, w: Any) -> Any:
    v = m.wide(x) + m.wide(r)
    return m.narrow(v), rms_norm(m, v, w)


def rms_backward(m: Library, x: Any, w: Any, dy: Any) -> Any:
    v, g = m.wide(x), m.wide(dy)
    r = 1 / m.sqrt(m.kept_mean(v * v) + 1e-6)
    h, gw = v * r, g * m.wide(w)
    return m.narrow((gw - h * m.kept_mean(gw * h)) * r), m.sum(g * h, axis=0)


def quantize(m: Library, x: Any) -> Any:
    scale = m.amax(m.abs(m.wide(x)), axis=-1, keepdims=True) / 127
    return m.cast(m.round(m.wide(x) / scale), "int8"), scale


def softmax(m: Library, x: Any) -> Any:
    return m.module.softmax(x, -1) if m.is_torch else jax().nn.softmax(x, -1)


def cross_entropy(m: Library, x: Any, t: Any) -> Any:
    if m.is_torch:
        return m.nn.functional.cross_entropy(m.wide(x), t[:, 0].long(), reduction="none")
    return jax().nn.logsumexp(m.wide(x), axis=-1) - m.wide(m.take_along_axis(x, t, 1))[:, 0]


def swiglu(m: Library, x: Any) -> Any:
    a = m.wide(x[:, :HIDDEN])
    return m.narrow(a / (1 + m.exp(-a)) * m.wide(x[:, HIDDEN:]))


def batch_norm(m: Library, x: Any, gain: Any, bias: Any) -> Any:
    d = x - m.kept_mean(x, (0, 2, 3))
    return m.clip(d / m.sqrt(m.kept_mean(d * d, (0, 2, 3)) + 1e-5) * gain + bias, 0, None)


def gauss_sum(m: Library, x: Any, y: Any, b: Any) -> Any:
    return m.sum(m.exp(-m.sum((x - y) ** 2, axis=2)) * b, axis=1)


def stencil(m: Library, u: Any) -> Any:
    i = slice(1, -1)
    around = u[i, i, :-2] + u[i, i, 2:] + u[i, :-2, i] + u[i, 2:, i] + u[:-2, i, i] + u[2:, i, i]
    return u[i, i, i] + 0.1 * (around - 6 * u[i, i, i])


def histogram(m: Library, x: Any) -> Any:
    if m.is_torch:
        return m.bincount(x, minlength=256)
    return m.bincount(m.cast(x, "int32"), length=256)


def black_scholes(m: Library, s: Any, k: Any, t: Any) -> Any:
    erf = m.erf if m.is_torch else jax().scipy.special.erf
    root = 0.3 * m.sqrt(t)
    d = (m.log(s / k) + 0.065 * t) / root
    a, b = 0.5 + 0.5 * erf(d * 0.7071068), 0.5 + 0.5 * erf((d - root) * 0.7071068)
    return s * a - k * m.exp(-0.02 * t) * b


def dropout(m: Library, x: Any) -> Any:
    if m.is_torch:
        return m.nn.functional.dropout(x, 0.1)
    return m.where(jax().random.bernoulli(jax().random.key(1), 0.9, x.shape), x / 0.9, 0)


def laplacian(m: Library, u: Any) -> Any:
    return sum(m.roll(u, step, axis) for step in (-1, 1) for axis in range(3)) - 6 * u


def f32(*shape: int) -> Input:
    return "float32", shape


def bf16(*shape: int) -> Input:
    return "bfloat16", shape


TOKENS, WIDTH, HIDDEN, VOCABULARY = 16384, 4096, 14336, 128256
ROWS, LOGITS, PRICES = bf16(TOKENS, WIDTH), bf16(2048, VOCABULARY), f32(32 << 20)

JOBS = [
    Job("job/rms-norm", rms_norm, [ROWS, bf16(WIDTH)]),
    Job("job/add-rms-norm", add_rms_norm, [ROWS, ROWS, bf16(WIDTH)], (0, 1)),
    Job("job/rms-backward", rms_backward, [ROWS, bf16(WIDTH), ROWS], (0, 2)),
    Job("job/quantize", quantize, [ROWS]),
    Job(
        "job/embed",
        lambda m, ids, position, table: table[ids] + position,
        [(("int32", 0, 50000), (TOKENS,)), ROWS, bf16(50000, WIDTH)],
        (0, 1),
    ),
    Job("job/softmax-vocabulary", softmax, [LOGITS]),
    Job(
        "job/cross-entropy", cross_entropy, [LOGITS, (("int32", 0, VOCABULARY), (2048, 1))], (0, 1)
    ),
    Job("job/softmax-decode", softmax, [bf16(8, VOCABULARY)]),
    Job("job/swiglu", swiglu, [bf16(4096, 2 * HIDDEN)]),
    Job(
        "job/gemv-i8",
        lambda m, w, x: m.sum(m.wide(w) * m.wide(x), axis=-1),
        [(("int8", -100, 100), (28672, 8192)), bf16(8192)],
    ),
    Job("job/batch-norm", batch_norm, [f32(256, 64, 56, 56), f32(64, 1, 1), f32(64, 1, 1)]),
    Job("job/gauss-sum", gauss_sum, [f32(30000, 1, 3), f32(1, 30000, 3), f32(1, 30000)]),
    Job(
        "job/nearest",
        lambda m, x, c: m.argmin(m.sum((x - c) ** 2, axis=2), axis=1),
        [f32(1 << 20, 1, 16), f32(1, 256, 16)],
    ),
    Job("job/stencil-3d", stencil, [f32(512, 512, 512)]),
    Job("job/histogram", histogram, [(("uint8", 0, 256), (64 << 20,))]),
    Job("job/black-scholes", black_scholes, [PRICES] * 3, (0, 1, 2)),
    Job("serve/dropout", dropout, [LOGITS]),
    Job("stencil/periodic-3d", laplacian, [f32(512, 512, 512)]),
]
