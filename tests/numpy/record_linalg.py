#!/usr/bin/env python3
"""Matrix products and linear systems, and what NumPy 2.1 or later gives."""

import numpy as np
from recording import TAME, begin, built, record, view

FIELDS = ["float32", "float64", "complex64", "complex128"]


def product(a, b):
    """16-bit floats are summed in float32."""
    return (a.astype("float32") @ b).astype(a.dtype) if a.dtype == "float16" else a @ b


def products():
    for dtype in [*FIELDS, "float16", "bfloat16", "int8", "uint64", "bool"]:
        record("matmul", product, [view(dtype, [3, 5]), view(dtype, [5, 4], offset=30)], slack=16)
    for left, right in [("float32", "complex64"), ("complex128", "float64")]:
        record("matmul", product, [view(left, [3, 5]), view(right, [5, 2], offset=30)], slack=16)
    by_columns, block, stepped = [1, 3], [7, 1], [-9, 2]
    for first, second in [(by_columns, None), (None, [1, 4]), (block, [1, 6]), (stepped, block)]:
        args = [view("float64", [3, 4], first, 30), view("float64", [4, 2], second, 40)]
        record("matmul", product, args, slack=16)
    for left, right in [
        ([4], [4]),
        ([3, 4], [4]),
        ([4], [4, 3]),
        ([2, 3, 4], [4]),
        ([4], [2, 4, 3]),
        ([2, 3, 4], [4, 2]),
        ([3, 4], [2, 4, 2]),
        ([2, 3, 4], [2, 4, 2]),
        ([2, 1, 2, 3], [3, 3, 2]),
        ([1, 2, 3], [1, 1, 3, 2]),
        ([3, 1], [1, 2]),
        ([2, 0], [0, 3]),
        ([0, 2, 3], [3, 2]),
    ]:
        args = [view("float32", left), view("float32", right, offset=40)]
        record("matmul", product, args, slack=16)
    # An infinity and a NaN reach only their own rows.
    record(
        "matmul", product, [view("float64", [6, 2], offset=0), view("float64", [2, 3])], slack=16
    )


def systems():
    def solved(args):
        slack = 8 * np.linalg.cond(built(args[0])).max()
        assert slack < 2000
        record("solve", np.linalg.solve, args, slack=round(float(slack)))

    for dtype in FIELDS:
        solved([view(dtype, [5, 5]), view(dtype, [5], offset=50)])
        solved([view(dtype, [3, 3, 3], offset=TAME + 2), view(dtype, [3, 3, 2], offset=50)])
    for left, right in [
        ([1, 1], [1]),
        ([4, 4], [4, 3]),
        ([3, 3], [2, 3, 2]),
        ([2, 3, 3], [3]),
        ([2, 3, 3], [3, 3]),
        ([2, 1, 2, 2], [3, 2, 1]),
        ([1, 1, 3, 3], [3, 2]),
    ]:
        solved([view("float64", left), view("float64", right, offset=50)])
    solved([view("float64", [4, 4], [-1, 5], 20), view("float64", [4, 2], [1, 6], 50)])
    for left, right in [([0, 0], [0]), ([0, 2, 2], [2]), ([2, 2], [2, 0])]:
        record("solve", np.linalg.solve, [view("float32", left), view("float32", right)])


begin()
products()
systems()
