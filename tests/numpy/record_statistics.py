#!/usr/bin/env python3
"""Order statistics, searches, counts and reductions that skip NaNs, and what NumPy 2.1 or later gives."""

import numpy as np
from recording import TAME, begin, laid, listed, record, view

NAN = np.nan
HARD = view("float64", [10], offset=0)
TIED = listed("float64", [[2, 1, 2, 0, 1, 2], [NAN, 3, -1, NAN, 3, 0], [NAN] * 6])
EMPTY = view("float64", [0, 3])
STRIDED = laid("float64", "stepped", TAME)


def axes_of(axis):
    return tuple(axis) if isinstance(axis, list) else axis


def reductions(op, cases, slack=8, **settings):
    for x, axis, *keep in cases:
        keepdims = bool(keep)

        def call(x, axis=axis, keepdims=keepdims):
            return getattr(np, op)(x, axis=axes_of(axis), keepdims=keepdims, **settings)

        record(op, call, [x], slack=slack, axis=axis, keepdims=keepdims, **settings)


def skipping_nans():
    usual = [(TIED, 1), (TIED, 0, True), (STRIDED, None), (view("float16", [3, 4]), 1)]
    for op in ["nansum", "nanprod", "nanmean"]:
        reductions(op, [*usual, (HARD, 0), (EMPTY, 0)])
    for op in ["nanvar", "nanstd"]:
        reductions(op, [*usual, (EMPTY, 0)], ddof=1)
        reductions(op, [(TIED, 1)], ddof=4)
    for op in ["nanmin", "nanmax"]:
        reductions(op, [*usual, (HARD, 0)], slack=0)
    for op in ["nanargmin", "nanargmax"]:
        reductions(op, [(TIED, 0), (TIED, None), (HARD, 0), (view("float32", [3, 4]), 1, True)])
    for op in ["nancumsum", "nancumprod"]:
        for x, axis in [(TIED, 1), (STRIDED, None), (EMPTY, 1)]:
            record(op, lambda x: getattr(np, op)(x, axis), [x], slack=8, axis=axis)


def quantiles():
    cases = [(TIED, 1), (TIED, 0, True), (STRIDED, 0), (view("float32", [2, 3, 5]), [0, 2])]
    cases += [(EMPTY, 0), (EMPTY, 1), (view("float64", []), None)]
    reductions("median", [*cases, (view("int32", [8], offset=0), 0), (view("float16", [6]), 0)])
    reductions("nanmedian", [*cases[:4], (HARD, None)])
    for op in ["quantile", "nanquantile"]:
        for method in ["linear", "lower", "higher", "nearest", "midpoint"]:
            reductions(op, [(TIED, 1)], q=[0.0, 0.1, 0.3, 0.5, 0.7, 1.0], method=method)
        reductions(op, [(STRIDED, 0, True), (STRIDED, None)], q=0.37, method="linear")
    reductions("quantile", [(view("uint8", [2, 9]), 1)], q=[0.25, 0.9], method="linear")


def descending(x, axis):
    """Stable, with NaNs first."""
    x, axis = (x.ravel(), 0) if axis is None else (x, axis)
    return (
        x,
        axis,
        x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis),
    )


def orders():
    cases = [(TIED, 1), (TIED, 0), (HARD, 0), (STRIDED, None), (EMPTY, 1)]
    for x, axis in [*cases, (view("int32", [2, 9], offset=0), -1)]:

        def top(x, count=None, axis=axis):
            x, axis, order = descending(x, axis)
            order = order.take(range(x.shape[axis])[:count], axis)
            return np.take_along_axis(x, order, axis), order

        def bottom(x, axis=axis):
            x, axis = (x.ravel(), 0) if axis is None else (x, axis)
            order = np.argsort(x, axis, stable=True).take([0, 1], axis)
            return np.take_along_axis(x, order, axis), order

        record("sorted_descending", top, [x], axis=axis)
        record("topk", lambda x: top(x, 2), [x], axis=axis, count=2)
        record("bottomk", bottom, [x], axis=axis, count=2)
    record("topk", lambda x: (x[:, :0], np.zeros((3, 0), int)), [TIED], axis=1, count=0)


def searches():
    table = listed("float64", [-np.inf, -2.5, 0, 0, 0.5, 0.5, 7, NAN, NAN])
    pairs = [(table, HARD), (table, STRIDED), (table, EMPTY), (view("float64", [0]), TIED)]
    pairs += [(listed("int32", [-7, 2, 2, 100]), view("int32", [10], offset=0))]
    for pair in pairs:
        for side in ["left", "right"]:
            record("searchsorted", lambda a, v: np.searchsorted(a, v, side), list(pair), side=side)
        record("isin", lambda a, v: np.isin(v, a), list(pair))
    for x in [TIED, EMPTY, laid("int32", "stepped", TAME), view("uint8", []), view("bool", [7])]:
        record("unique", np.unique, [x])
        record("unique_counts", lambda x: np.unique(x, return_counts=True), [x])
        record("unique_all", lambda x: np.unique(x, True, True, True), [x])
    knots, heights = listed("float64", [-2.5, 0, 0, 0.5, 1.5]), listed("float64", [1, 3, -1, 2, 2])
    for x in [HARD, STRIDED, EMPTY]:
        record("interp", np.interp, [x, knots, heights], slack=4)
    record("interp", np.interp, [STRIDED, view("float64", [1]), view("float64", [1])])


def counts():
    tenths = listed("float64", np.arange(101) / 100)
    for x, bins, limits in [
        (tenths, 100, None),
        (tenths, 10, [0.2, 0.7]),
        (listed("float32", np.arange(101) / 100), 100, [0, 1]),
        (HARD, 4, [-1, 1]),
        (STRIDED, 3, None),
        (EMPTY, 2, None),
        (listed("float64", [4, 4]), 3, None),
        (view("int32", [40]), 6, None),
    ]:
        record("histogram", lambda x: np.histogram(x, bins, limits), [x], bins=bins, range=limits)
    edges = listed("float64", [-np.inf, -1, 0, 0, 0.1, 1])
    for x in [HARD, STRIDED]:
        record("histogram", np.histogram, [x, edges])
    args = [view("float64", [30]), view("float64", [30], offset=40)]
    settings = {"bins": 4, "range": [-1, 2]}
    record(
        "weighted_histogram",
        lambda x, w: np.histogram(x, weights=w, **settings),
        args,
        32,
        **settings,
    )
    for x, least in [
        (view("uint8", [20]), 0),
        (listed("int32", [3, 3, 0]), 6),
        (view("int32", [0]), 2),
    ]:
        record("bincount", lambda x: np.bincount(x, minlength=least), [x], least=least)
    record("weighted_bincount", np.bincount, [view("uint8", [20]), view("float64", [20])], 16)


def segments():
    def grouped(function, start):
        def call(x, groups):
            results = np.full((4, *x.shape[groups.ndim :]), start, np.result_type(x, start))
            function.at(results, groups, x)
            return results

        return call

    def mean(x, groups):
        return grouped(np.add, 0.0)(x, groups) / grouped(np.add, 0.0)(np.ones_like(x), groups)

    cases = [(TIED, [1, 1, 3]), (STRIDED, [2, -1, 2]), (STRIDED, np.arange(12).reshape(3, 4) % 3)]
    for x, groups in [*cases, (EMPTY, [])]:
        args = [x, listed("int32", groups)]
        record("segment_sum", grouped(np.add, 0.0), args, 8)
        record("segment_mean", mean, args, 8)
        record("segment_min", grouped(np.minimum, np.inf), args, 0)
        record("segment_max", grouped(np.maximum, -np.inf), args, 0)
    args = [view("int32", [5], offset=0), listed("int32", [0, 1, 1, 3, 3])]
    record("segment_sum", grouped(np.add, np.int64(0)), args)
    record("segment_max", grouped(np.maximum, np.int32(-(2**31))), args)


def spreads():
    for x in [STRIDED, view("complex128", [3, 5]), TIED]:
        record("cov", np.cov, [x], 32, ddof=1)
        record("corrcoef", np.corrcoef, [x], 32)
    for order in [0, 1, 2, 3, 0.5, -1, "inf", "-inf"]:
        for x, axis in [(STRIDED, 1), (TIED, 0), (view("complex64", [7]), None)]:

            def call(x):
                return np.linalg.vector_norm(x, axis=axis, ord=float(order))

            record("vector_norm", call, [x], 16, axis=axis, order=str(order))
    for x, order, axis in [
        (STRIDED, 1, 0),
        (HARD, 2, -1),
        (view("uint8", [10], offset=0), 1, 0),
        (view("bool", [9]), 2, 0),
        (STRIDED, 5, 1),
        (STRIDED, 0, 1),
        (EMPTY, 1, 1),
    ]:
        record("diff", lambda x: np.diff(x, order, axis), [x], order=order, axis=axis)


begin()
for group in [skipping_nans, quantiles, orders, searches, counts, segments, spreads]:
    group()
