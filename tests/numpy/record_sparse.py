#!/usr/bin/env python3
"""Sparse matrices, and what SciPy gives. It has no 16-bit floats, so those go through float32."""

from functools import partial

import numpy as np
from recording import ALL, EVERYTHING, KINDS, TAME, begin, laid, listed, record, rounded, view
from scipy.sparse import csr_matrix, linalg

# Out of order, with two and three values at one position, and with empty rows and columns.
SHAPE = [6, 5]
ROWS = [4, 1, 1, 2, 4, 1, 2, 4, 1, 2, 4, 2]
COLUMNS = [3, 4, 0, 1, 3, 4, 0, 0, 1, 4, 3, 3]


def wide(array):
    return array.astype("float32") if array.dtype == "float16" else array


def matrix(shape, dtype, data, rows, columns):
    made = csr_matrix((wide(data), (rows, columns)), shape=shape)
    made.data = wide(rounded(made.data, dtype))
    return made


def parts(made, like):
    assert made.has_canonical_format
    data, dense = made.data.astype(like.dtype), made.toarray().astype(like.dtype)
    return data, made.indices.astype("int32"), made.indptr.astype("int32"), dense


def from_triplets(make, *triplets):
    return parts(make(*triplets), triplets[0])


def transpose(make, *triplets):
    return parts(make(*triplets).T.tocsr(), triplets[0])


def dot(make, data, rows, columns, x):
    return (make(data, rows, columns) @ wide(x)).astype(x.dtype)


def gram(make, *triplets):
    made = make(*triplets)
    product = made @ made.T
    product.sum_duplicates()
    return parts(product, triplets[0])


def case(function, data, *more, shape=SHAPE, rows=ROWS, columns=COLUMNS, exact=False):
    make = partial(matrix, shape, data["dtype"])
    args = [data, listed("int32", rows), listed("int32", columns), *more]
    slack = None if exact else 8
    record(f"csr_{function.__name__}", partial(function, make), args, slack, shape=shape)


def dtypes():
    for dtype in ALL if EVERYTHING else ["bool", "int8", "float16", "float32", "complex128"]:
        # Integers get the values that wrap.
        start = TAME if dtype in KINDS["half"] + KINDS["float"] + KINDS["complex"] else 0
        data = view(dtype, [len(ROWS)], offset=start)
        case(from_triplets, data)
        case(transpose, data)
        case(dot, data, view(dtype, [5], offset=start + 1))
        case(dot, data, view(dtype, [5], [-2], 40))
        case(dot, data, view(dtype, [5, 3], [1, 5], start))


def special_values():
    """Zeros stay, with their signs, and a NaN reaches only the rows that have an entry for it."""
    hard = view("float32", [len(ROWS)], offset=0)
    case(from_triplets, listed("float32", [2, 0, -2]), rows=[1, 0, 1], columns=[2] * 3, exact=True)
    case(dot, hard, view("float32", [5]))
    case(dot, view("float32", [len(ROWS)]), listed("float32", [1, 2, np.nan, np.inf, 3]))
    case(
        dot, listed("float32", [-1]), listed("float32", [0] * 5), rows=[3], columns=[1], exact=True
    )


def without_entries():
    for shape in [[3, 2], [0, 2], [3, 0], [0, 0]]:
        empty = partial(case, shape=shape, rows=[], columns=[], exact=True)
        empty(from_triplets, view("float32", [0]))
        empty(transpose, view("float32", [0]))
        empty(dot, view("float32", [0]), view("float32", shape[1:]))
    case(dot, view("float32", [len(ROWS)]), view("float32", [5, 0]))


def products():
    for dtype in ["int8", "float16", "complex128"]:
        case(gram, view(dtype, [len(ROWS)], offset=TAME + 1))
    case(gram, view("float16", [0]), shape=[3, 0], rows=[], columns=[])


def solvers():
    for op, above in [("cg", -1), ("gmres", 2)]:
        a = listed("float64", 4 * np.eye(6) - np.eye(6, k=-1) + above * np.eye(6, k=1))
        solve = partial(getattr(linalg, op), rtol=1e-13)
        for b in [view("float64", [6], [-2], 40), listed("float64", [0] * 6)]:
            record(f"csr_{op}", lambda a, b: solve(csr_matrix(a), b)[0], [a, b], 4096)


def from_dense():
    for dense in [laid("float32", "dense"), view("float32", [0, 3])]:
        record("csr_from_dense", lambda x: parts(csr_matrix(x), x), [dense])


begin()
for group in [dtypes, special_values, without_entries, from_dense, products, solvers]:
    group()
