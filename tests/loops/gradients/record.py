#!/usr/bin/env python3
"""Records pytorch.npz: inputs, and the gradients that PyTorch's own layers give for them in float64.

The stored file comes from PyTorch 2.10.0. Every input is exact as a bfloat16.
"""

from pathlib import Path

import numpy
import torch
from torch.nn import functional

ROWS, WIDTH, SOURCES = 5, 37, 9
torch.manual_seed(1)


def draw(*shape):
    return torch.randn(shape).bfloat16().double().requires_grad_()


given = {name: draw(ROWS, WIDTH) for name in ["x", "other", "dy"]}
given |= {name: draw(WIDTH) for name in ["w", "b", "cos", "sin"]}
given |= {"dloss": draw(ROWS), "targets": torch.randint(WIDTH, (ROWS, 1))}
given |= {"points": draw(ROWS, 1, 3), "sources": draw(1, SOURCES, 3)}
given |= {"weights": draw(1, SOURCES, 1)}
x, other, dy, w, b, cos, sin, dloss, targets, points, sources, weights = given.values()

turned = torch.complex(x, other) * torch.complex(cos, sin)
distances = torch.cdist(points[:, 0], sources[0]) ** 2
jobs = {
    "rms_norm": (functional.rms_norm(x, [WIDTH], w, 1e-6), dy, "x w"),
    "layer_norm": (functional.layer_norm(x, [WIDTH], w, b, 1e-5), dy, "x w b"),
    "softmax": (functional.softmax(x, -1), dy, "x"),
    "cross_entropy": (functional.cross_entropy(x, targets[:, 0], reduction="none"), dloss, "x"),
    "swiglu": (functional.silu(x) * other, dy, "x other"),
    "bias_gelu": (functional.gelu(x + b), dy, "x b"),
    "rotary": ((turned.real, turned.imag), (dy, x), "x other"),
    "gauss_sum": (torch.exp(-distances) @ weights[0, :, 0], dloss, "points sources weights"),
}

stored = dict(given)
for job, (results, cotangents, names) in jobs.items():
    gradients = torch.autograd.grad(results, [given[name] for name in names.split()], cotangents)
    stored |= {f"{job}.{name}": one for name, one in zip(names.split(), gradients)}
arrays = {name: one.detach().numpy() for name, one in stored.items()}
numpy.savez_compressed(Path(__file__).with_name("pytorch.npz"), **arrays)
