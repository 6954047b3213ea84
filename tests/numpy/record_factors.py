#!/usr/bin/env python3
"""Factorisations and what follows from them, and what NumPy 2.1 or later and SciPy give.

Vectors whose signs are arbitrary are tested by their residuals, in tests/arrays/operations/factors.rs.
"""

import numpy as np
from recording import begin, built, listed, record, view
from scipy.linalg import solve_triangular

SQUARES = [
    view("float64", [2, 4, 4]),
    view("float64", [4, 4], [-1, 5], 20),
    view("complex64", [2, 3, 3]),
    listed("float64", [[2, 1, 1], [1, 2, 1], [1, 1, 2]]),
    view("float64", [0, 2, 2]),
    view("float64", [0, 0]),
]
OBLONGS = [
    view("float64", [2, 5, 3]),
    view("float64", [3, 5], [1, 3]),
    view("complex64", [2, 2, 3]),
    listed("float64", [[1, 2, 3], [2, 4, 6], [0, 0, 0], [1, 2, 3]]),
    view("float64", [3, 0]),
    view("float64", [0, 3]),
]


def positive_qr(a, mode):
    q, r = np.linalg.qr(a, mode)
    diagonal = np.linalg.diagonal(r)
    signs, count = diagonal / abs(diagonal), diagonal.shape[-1]
    q[..., :count] *= signs[..., None, :]
    r[..., :count, :] *= signs.conj()[..., :, None]
    return q, r


def squares():
    for a in SQUARES:
        for op in ["inv", "det", "slogdet", "eigvalsh"]:
            record(op, getattr(np.linalg, op), [a], 256)
        x = built(a)
        definite = x @ x.conj().mT + np.eye(x.shape[-1], dtype=x.dtype)
        # What lies above the diagonal does not count.
        definite = np.where(np.tri(x.shape[-1]), definite, 99)
        record("cholesky", np.linalg.cholesky, [listed(a["dtype"], definite)], 32)
    for values in [[[1, 2], [2, 4]], [[0, 1, 2], [0, 3, 4], [0, 5, 7]], [[0, 1], [1, 0]]]:
        for op in ["det", "slogdet"]:
            record(op, getattr(np.linalg, op), [listed("float64", values)], 4)
    record("matrix_power", lambda x: np.linalg.matrix_power(x, -3), SQUARES[3:4], 32, count=-3)


def triangles():
    for left, right in [([4, 4], [4]), ([2, 3, 3], [3, 2]), ([3, 3], [2, 3, 2]), ([2, 2], [2, 0])]:
        args = [view("float64", left), view("float64", right, offset=50)]
        for op, lower in [("solve_lower", True), ("solve_upper", False)]:
            record(op, lambda a, b: solve_triangular(a, b, lower=lower), args, 256)


def oblongs():
    for a in OBLONGS:
        record("svdvals", np.linalg.svdvals, [a], 32)
        record("pinv", np.linalg.pinv, [a], 256)
        if 0 not in a["shape"]:
            record("matrix_rank", lambda x: np.asarray(np.linalg.matrix_rank(x)), [a])
        if "data" not in a:
            record("qr", lambda x: positive_qr(x, "reduced"), [a], 64)
        if len(a["shape"]) == 2:
            for sides in [[], [2]]:
                b = view(a["dtype"], [a["shape"][0], *sides], offset=50)
                record("lstsq", lambda a, b: np.linalg.lstsq(a, b)[0], [a, b], 256)
    record("qr_complete", lambda x: positive_qr(x, "complete"), [view("float64", [2, 0])], 1)
    record("pinv", lambda x: np.linalg.pinv(x, rtol=0.5), OBLONGS[:1], 256, rtol=0.5)
    record("matrix_rank", lambda x: np.linalg.matrix_rank(x, rtol=0.5), OBLONGS[:1], rtol=0.5)
    for order in ["1", "-1", "2", "-2", "inf", "-inf"]:
        norm = np.linalg.matrix_norm
        record("matrix_norm", lambda x: norm(x, ord=float(order)), OBLONGS[:1], 32, order=order)
    record("nuclear_norm", lambda x: np.linalg.matrix_norm(x, ord="nuc"), OBLONGS[:1], 32)


begin()
squares()
triangles()
oblongs()
