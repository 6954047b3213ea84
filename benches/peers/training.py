"""The peers' side of benches/workloads/jobs/training.rs: layers whose forward and backward passes are timed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jobs
from jobs import HIDDEN, LOGITS, ROWS, TOKENS, VOCABULARY, WIDTH, Job, Library, bf16, f32


@dataclass
class Layer(Job):
    # How many of the first inputs get gradients.
    learnt: int = 1
    # The same with PyTorch's own layer, if it has one.
    in_torch: Callable[..., Any] | None = None


def layer_norm(m: Library, x: Any, w: Any, b: Any) -> Any:
    d = m.wide(x) - m.kept_mean(m.wide(x))
    return m.narrow(d / m.sqrt(m.kept_mean(d * d) + 1e-5) * m.wide(w) + m.wide(b))


def swiglu(m: Library, a: Any, b: Any) -> Any:
    v = m.wide(a)
    return m.narrow(v / (1 + m.exp(-v)) * m.wide(b))


def bias_gelu(m: Library, x: Any, bias: Any) -> Any:
    erf = m.erf if m.is_torch else jobs.jax().scipy.special.erf
    v = m.wide(x) + m.wide(bias)
    return m.narrow(0.5 * v * (1 + erf(v * 0.7071068)))


def rotary(m: Library, *arrays: Any) -> Any:
    a, b, cos, sin = map(m.wide, arrays)
    return m.narrow(a * cos - b * sin), m.narrow(b * cos + a * sin)


GATES, HALVES, ANGLES = bf16(4096, HIDDEN), bf16(TOKENS, 32, 64), bf16(TOKENS, 1, 64)

LAYERS = [
    Layer(
        "train/rms-norm",
        jobs.rms_norm,
        [ROWS, bf16(WIDTH)],
        learnt=2,
        in_torch=lambda m, x, w: m.nn.functional.rms_norm(x, [WIDTH], w, 1e-6),
    ),
    Layer(
        "train/layer-norm",
        layer_norm,
        [ROWS, bf16(WIDTH), bf16(WIDTH)],
        learnt=3,
        in_torch=lambda m, x, w, b: m.nn.functional.layer_norm(x, [WIDTH], w, b),
    ),
    Layer("train/softmax", jobs.softmax, [ROWS]),
    Layer(
        "train/cross-entropy",
        jobs.cross_entropy,
        [LOGITS, (("int32", 0, VOCABULARY), (2048, 1))],
        (0, 1),
    ),
    Layer(
        "train/swiglu",
        swiglu,
        [GATES, GATES],
        (0, 1),
        learnt=2,
        in_torch=lambda m, a, b: m.nn.functional.silu(a) * b,
    ),
    Layer(
        "train/bias-gelu",
        bias_gelu,
        [GATES, bf16(HIDDEN)],
        learnt=2,
        in_torch=lambda m, x, bias: m.nn.functional.gelu(x + bias),
    ),
    Layer("train/rotary", rotary, [HALVES, HALVES, ANGLES, ANGLES], (0, 1, 2, 3), learnt=2),
    Layer(
        "train/gauss-sum",
        jobs.gauss_sum,
        [f32(30000, 1, 3), f32(1, 30000, 3), f32(1, 30000)],
        learnt=3,
    ),
]
