#!/usr/bin/env python3
"""Rearrangements and contractions, and what NumPy 2.1 or later gives."""

import numpy as np
from recording import TAME, begin, laid, listed, record, view

STRIDED = laid("float64", "stepped", TAME)
STACK = view("int32", [2, 3, 4])
EMPTY = view("float64", [0, 3])


def rearrangements():
    record("swap_axes", lambda x: x.swapaxes(0, -1), [STACK], axis=[0, -1])
    for axis, to in [([0], [-1]), ([2, 0], [0, 1]), ([], [])]:
        record("move_axes", lambda x: np.moveaxis(x, axis, to), [STACK], axis=axis, to=to)
    record("unstack", lambda x: np.unstack(x, axis=1), [STACK], axis=1)
    hard = view("float64", [2, 5], offset=0)
    for x, offset in [(STRIDED, 0), (hard, 1), (STACK, -1), (STACK, 7), (STACK, -3), (EMPTY, 0)]:
        for op in ["tril", "triu"]:
            record(op, lambda x: getattr(np, op)(x, offset), [x], offset=offset)
        record("diagonal", lambda x: np.linalg.diagonal(x, offset=offset), [x], offset=offset)
        record("trace", lambda x: np.linalg.trace(x, offset=offset), [x], 4, offset=offset)
    for length, offset in [(3, 0), (2, -2), (0, 1)]:
        record("diag", lambda x: np.diag(x, offset), [view("float64", [length])], offset=offset)
    for x, counts in [
        (STRIDED, [2]),
        (STRIDED, [2, 1, 2]),
        (STRIDED, [0, 2]),
        (view("int32", []), [3]),
    ]:
        record("tile", lambda x: np.tile(x, counts), [x], shape=counts)
    for x, count, axis in [(STRIDED, 2, 0), (STRIDED, 3, None), (STACK, 0, 1), (EMPTY, 2, 1)]:
        record("repeat", lambda x: np.repeat(x, count, axis), [x], count=count, axis=axis)
    for x, counts, axis in [(STRIDED, [2, 0, 1], 0), (STRIDED, [2], None), (EMPTY, [], 0)]:
        args = [x, listed("int32", counts)]
        record("repeat_each", lambda x, counts: np.repeat(x, counts, axis), args, axis=axis)
    for dtype, to in [("float32", "int32"), ("int32", "uint8"), ("uint8", "int32")]:
        record("reinterpret", lambda x: x.view(to), [view(dtype, [3, 4], [-8, 1], 32)])


def contractions():
    def operands(dtype, *shapes):
        return [view(dtype, shape, offset=10 + 3 * at) for at, shape in enumerate(shapes)]

    for subscripts, *shapes in [
        ("ij,jk", [3, 4], [4, 2]),
        ("ij,jk->ki", [3, 4], [4, 2]),
        ("bij,bjk,kl->bil", [2, 3, 2], [2, 2, 4], [4, 3]),
        ("ii", [4, 4]),
        ("iji->ji", [3, 2, 3]),
        ("Ba", [2, 3]),
        ("ba", [2, 3]),
        ("ij->", [3, 4]),
        ("i,j", [3], [2]),
        ("i, i, i -> i", [5], [5], [5]),
        ("ij,k->k", [2, 3], [4]),
        ("...ij,...j", [2, 1, 3, 2], [4, 2]),
        ("i...,i->...", [3, 2, 2], [3]),
        ("ij,ij->i", [3, 1], [1, 4]),
        ("abcd,dbe->eca", [2, 3, 2, 2], [2, 3, 3]),
        (",ij", [], [2, 2]),
        ("ij,jk", [3, 0], [0, 2]),
        ("ij,jk", [0, 2], [2, 2]),
        ("ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,la", *[[2, 2]] * 12),
    ]:
        args = operands("float64", *shapes)
        record("einsum", lambda *xs: np.einsum(subscripts, *xs), args, 512, subscripts=subscripts)
    for args in [
        *(operands(dtype, [3, 4], [2, 4]) for dtype in ["int32", "bool", "complex64", "float16"]),
        [STRIDED, view("float64", [2, 4], offset=0)],
    ]:
        record("einsum", lambda *xs: np.einsum("ij,kj", *xs), args, 32, subscripts="ij,kj")
    for axis, its in [([1, 2], [1, 0]), ([], []), ([-1], [0])]:
        args = operands("int32", [2, 3, 4], [4, 3, 2] if axis else [2])
        record("tensordot", lambda a, b: np.tensordot(a, b, (axis, its)), args, axis=axis, to=its)
    for args, axis in [
        (operands("complex64", [2, 3], [3]), -1),
        ([STRIDED, view("float64", [3, 1], offset=3)], 0),
        ([EMPTY, EMPTY], -1),
        (operands("int32", [2, 1, 3], [2, 3]), -1),
    ]:
        record("vecdot", lambda a, b: np.vecdot(a, b, axis=axis), args, 16, axis=axis)
        record("cross", lambda a, b: np.cross(a, b, axis=axis), args, 16, axis=axis)
        record("outer", np.outer, args, 4)
    for x, count in [
        (view("int32", [2, 3, 3]), 5),
        (view("float64", [3, 3], [1, 4]), 6),
        (view("float64", [2, 2]), 0),
    ]:
        record("matrix_power", lambda x: np.linalg.matrix_power(x, count), [x], 512, count=count)


begin()
rearrangements()
contractions()
