#!/usr/bin/env python3
"""Times the Python package on PyTorch's tensors: guest.py [xp.jsonl].

Small calls and cold ones stand beside CuPy's and Inductor's. The real jobs stand beside their
times from Rust, which the file has from the same run.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

# Nothing may come from an earlier run's cache.
CACHE = tempfile.TemporaryDirectory()
os.environ.update(
    XP_CACHE_DIR=CACHE.name, TORCHINDUCTOR_CACHE_DIR=CACHE.name, CUDA_CACHE_DISABLE="1"
)

import cupy  # noqa: E402
import jobs  # noqa: E402
import torch  # noqa: E402
from peers import time_per_call, torch_input  # noqa: E402
from workloads import damped_norm  # noqa: E402

import xp_kernels as xk  # noqa: E402


def rms_norm(x: Any, w: Any) -> Any:
    return x / xk.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * w


def rms_backward(x: Any, w: Any, dy: Any) -> Any:
    r = 1 / xk.sqrt((x * x).mean(-1, keepdims=True) + 1e-6)
    h, gw = x * r, dy * w
    return (gw - h * (gw * h).mean(-1, keepdims=True)) * r, (dy * h.astype("float32")).sum(0)


def quantize(x: Any) -> Any:
    scale = abs(x.astype("float32")).max(-1, keepdims=True) / 127
    return xk.round(x / scale).astype("int8"), scale


def softmax(x: Any) -> Any:
    e = xk.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def cross_entropy(x: Any, target: Any) -> Any:
    v = x.astype("float32")
    top = v.max(-1)
    picked = xk.where(xk.coordinate(x, -1) == target, v, 0).sum(-1)
    return xk.log(xk.exp(v - top[:, None]).sum(-1)) + top - picked


def swiglu(x: Any) -> Any:
    a, b = x[:, : jobs.HIDDEN], x[:, jobs.HIDDEN :]
    return a / (1 + xk.exp(-a)) * b


def batch_norm(x: Any, gain: Any, bias: Any) -> Any:
    d = x - x.mean((0, 2, 3), keepdims=True)
    return xk.fmax(d / xk.sqrt((d * d).mean((0, 2, 3), keepdims=True) + 1e-5) * gain + bias, 0)


def histogram(x: Any) -> Any:
    bins = xk.zeros(256, "uint32")
    xk.add_at(bins, x, 1)
    return bins


def black_scholes(s: Any, k: Any, t: Any) -> Any:
    root = 0.3 * xk.sqrt(t)
    d = (xk.log(s / k) + 0.065 * t) / root
    a, b = 0.5 + 0.5 * xk.erf(d * 0.5**0.5), 0.5 + 0.5 * xk.erf((d - root) * 0.5**0.5)
    return s * a - k * xk.exp(-0.02 * t) * b


FORMULAS: dict[str, Callable[..., Any]] = {
    "job/rms-norm": rms_norm,
    "job/add-rms-norm": lambda x, r, w: (x + r, rms_norm(x + r, w)),
    "job/rms-backward": rms_backward,
    "job/quantize": quantize,
    "job/embed": lambda ids, position, table: table[ids] + position,
    "job/softmax-vocabulary": softmax,
    "job/cross-entropy": cross_entropy,
    "job/softmax-decode": softmax,
    "job/swiglu": swiglu,
    "job/gemv-i8": lambda w, x: (w * x.astype("float32")).sum(-1),
    "job/batch-norm": batch_norm,
    "job/gauss-sum": lambda x, y, b: (xk.exp(-((x - y) ** 2).sum(2)) * b).sum(1),
    "job/nearest": lambda x, c: ((x - c) ** 2).sum(2).argmin(1),
    "job/stencil-3d": lambda u: jobs.stencil(jobs.Library(xk), u),
    "job/histogram": histogram,
    "job/black-scholes": black_scholes,
}


def timed(call: Callable[[], Any]) -> float:
    return time_per_call(call, lambda _: torch.cuda.synchronize())


def row(id: str, ours: float, who: str, theirs: float) -> None:
    print(f"| `{id}` | {ours:.1f} | {who} | {theirs:.1f} | {theirs / ours:.2f} |", flush=True)


def small_calls() -> None:
    x, y = torch.rand(32, 32, device="cuda"), torch.rand(32, device="cuda")
    snippet = "T x, T y", "T z", "z = x + y"
    theirs = partial(cupy.ElementwiseKernel(*snippet), cupy.asarray(x), cupy.asarray(y))
    row("call/map", timed(partial(xk.ElementwiseKernel(*snippet), x, y)), "CuPy", timed(theirs))
    three = [torch.rand(1024, device="cuda") for _ in range(3)]
    ours = xk.fuse(lambda x, y, z: damped_norm(xk, x, y, z))
    compiled = torch.compile(lambda x, y, z: damped_norm(torch, x, y, z), dynamic=False)
    row("call/fuse", timed(partial(ours, *three)), "Inductor", timed(partial(compiled, *three)))


def cold_call(module: Any, compile: Callable[..., Any]) -> float:
    x, times = torch.ones(32, 32, device="cuda"), []
    for k in range(2, 9):
        torch.compiler.reset()
        start = time.perf_counter()
        compile(lambda x: module.sqrt(x * x + k) * module.exp(-0.5 * x))(x)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def check(job: jobs.Job, found: Any, tensors: list[Any]) -> None:
    expected = job.formula(jobs.Library(torch), *tensors)
    pairs = zip(found, expected) if isinstance(found, tuple) else [(found, expected)]
    for one, other in pairs:
        # Rounding may give another code, or break a tie among the nearest centres another way.
        is_near = torch.isclose(
            one.float(), other.float(), rtol=0.01, atol=1e-3 * other.abs().max().item()
        )
        assert one.shape == other.shape and (~is_near).sum() <= 1e-3 * one.numel(), job.id


def main() -> None:
    lines = Path(sys.argv[1]).read_text().splitlines() if sys.argv[1:] else []
    from_rust = {line["id"]: line["us"] for line in map(json.loads, lines)}
    print("| workload | from Python | beside | its time | ratio |\n|---|--:|---|--:|--:|")
    small_calls()
    row("jit/fuse-cold", cold_call(xk, xk.fuse), "Inductor", cold_call(torch, torch.compile))
    for job in jobs.JOBS:
        if job.id in FORMULAS and job.id in from_rust:
            torch.cuda.empty_cache()
            fused, tensors = xk.fuse(FORMULAS[job.id]), [torch_input(*one) for one in job.inputs]
            check(job, fused(*tensors), tensors)
            row(job.id, timed(partial(fused, *tensors)), "Rust", from_rust[job.id])


if __name__ == "__main__":
    main()
