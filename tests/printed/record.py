#!/usr/bin/env python3
"""Writes numpy.jsonl to stdout: arrays, and the text that NumPy 2.3 or later prints for them."""

import json

import numpy as np

rng = np.random.default_rng(3)


def number(value):
    if isinstance(value, complex):
        return [number(value.real), number(value.imag)]
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


def record(values, dtype, shape=None, strides=None, precision=None):
    """`strides`, in elements, lets a few values stand for a large array."""
    data = array = np.array(values, dtype)
    row = {"dtype": dtype, "data": [number(item) for item in data.ravel().tolist()]}
    if strides:
        array = np.lib.stride_tricks.as_strided(data, shape, [s * data.itemsize for s in strides])
        row["strides"] = strides
    elif shape is not None:
        array = data.reshape(shape)
    with np.printoptions(precision=8 if precision is None else precision):
        row |= {"shape": list(array.shape), "precision": precision, "text": str(array)}
    print(json.dumps(row, separators=(",", ":")))


FLOATS = [
    [0, 2, 10],
    [0.1, -0.25, 3.5],
    [1 / 3, 2 / 3, 100],
    [0.0, -0.0],
    [1e-4, 0.01],
    [1e-5, 1],
    [1, 1001],
    [999, 1],
    [1500, 2500.5],
    [12345.678, -0.001, 0],
    [np.nan, 1.5, -np.inf],
    [np.inf, np.nan],
    [np.nan, 1e-6, 2],
]
for dtype in ["float16", "float32", "float64"]:
    for values in [*FLOATS, rng.uniform(-5, 5, 14), rng.lognormal(0, 3, 9)]:
        record(values, dtype)
    for value in [1, 0.1, -2.5e-5, 1234.5, 0, np.nan, -np.inf]:
        record(value, dtype)
for dtype in ["float32", "float64"]:
    for values in [[1e6, 2e6], [1e8, 3e8], [1e-30, 1e30], 1e7, 1e16, 1.5e20]:
        record(values, dtype)
record([1e-300, 5e300, 1], "float64")
record([np.pi, 2.5, 100.12345], "float64", precision=3)
record([np.pi * 1e-7, 2.5], "float64", precision=2)
for dtype in ["complex64", "complex128"]:
    specials = [complex(np.nan, 1), complex(1, np.inf), complex(2, np.nan)]
    for values in [[1 + 2j, -0.5 - 0.25j], [1e-9j, 3], specials, 1 + 2j, 2j, -1.5 - 1e-7j, 0]:
        record(values, dtype)
for values in [[True, False], [True], True, [[False], [True]]]:
    record(values, "bool")
for dtype in ["int8", "int64", "uint8", "uint64"]:
    record([np.iinfo(dtype).min, 5, np.iinfo(dtype).max], dtype)
for shape in [(), (0,), (2, 0), (1,), (60,), (2, 30), (2, 3, 4), (2, 1, 2, 25)]:
    record(np.arange(int(np.prod(shape))) - 3, "int32", shape)
record(np.arange(1001), "int32")
record(np.arange(90) / 4, "float32", (40, 50), (1, 1))
record(np.arange(99), "int16", (7, 2, 80), (2, 1, 1))
record(np.arange(99) * 1e9, "float64", (3, 400), (7, 0))
