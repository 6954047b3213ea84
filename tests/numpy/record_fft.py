#!/usr/bin/env python3
"""Fourier transforms, and what NumPy 2.1 or later gives."""

import itertools

import numpy as np
from recording import begin, record, view

KINDS = {"fft": "complex", "ifft": "complex", "rfft": "float", "irfft": "complex"}
DTYPES = {"complex": ["complex64", "complex128"], "float": ["float32", "float64"]}
norms = itertools.cycle(["backward", "ortho", "forward"])


def transform(op, arg, axis, lengths=None, norm=None):
    axes = list(range(len(arg["shape"]))) if axis is None else np.atleast_1d(axis).tolist()
    settings = {"axis": axis, "lengths": lengths, "norm": norm or next(norms)}

    def call(x):
        return getattr(np.fft, f"{op}n")(x, lengths, axes, settings["norm"])

    record(op, call, [arg], slack=64, **settings)


def transforms(op):
    single, double = DTYPES[KINDS[op]]
    for dtype, norm in itertools.product([single, double], ["backward", "ortho", "forward"]):
        transform(op, view(dtype, [6]), -1, norm=norm)
    for shape, axis, lengths in [
        ([13], 0, None),
        ([3, 5], -1, None),
        ([5, 3], 0, None),
        ([2, 4, 3], 1, None),
        ([4, 5], None, None),
        ([4, 5], [1, 0], None),
        ([2, 3, 4], [0, 1], None),
        ([3, 2, 4], [0, 2], None),
        ([2, 3, 4], None, None),
        ([2, 2, 2, 2, 3], None, None),
        ([3, 1, 4], None, None),
        ([2, 6], -1, [3]),
        ([2, 3], -1, [9]),
        ([3, 4], [0, 1], [4, 3]),
        ([3, 4], [1, 0], [2, 7]),
        ([3, 4], None, [3, 1]),
        ([3, 4], None, [2, 2]),
        ([2, 3], -1, [1]),
        ([0, 4], -1, None),
    ]:
        transform(op, view(double, shape), axis, lengths)
    # Reversed and stepped, and at an address that is not aligned as complex numbers are.
    transform(op, view(double, [3, 4], [-9, 2], 30), None)
    transform(op, view(single, [8], offset=11), 0)
    if KINDS[op] == "complex":
        transform(op, view("float64", [3, 4]), None)


def hermitian():
    for op, dtype in [("hfft", "complex128"), ("ihfft", "float64")]:
        for axis, lengths in [(-1, None), (0, [5]), (1, [2])]:
            settings = {"axis": axis, "lengths": lengths, "norm": next(norms)}

            def call(x):
                return getattr(np.fft, op)(x, lengths and lengths[0], axis, settings["norm"])

            record(op, call, [view(dtype, [3, 4], [-9, 2], 30)], slack=64, **settings)


def frequencies():
    for op, (shape, axis) in itertools.product(
        ["fftshift", "ifftshift"], [([5], None), ([3, 4], None), ([3, 5], 0), ([2, 0], None)]
    ):
        record(op, lambda x: getattr(np.fft, op)(x, axis), [view("int32", shape)], axis=axis)
    for op, length in itertools.product(["fftfreq", "rfftfreq"], [1, 6, 7]):
        record(op, lambda: getattr(np.fft, op)(length, 0.1), [], length=length, spacing=0.1)


begin()
for op in KINDS:
    transforms(op)
frequencies()
hermitian()
