#!/usr/bin/env python3
"""Special functions and operands of two kinds, and what SciPy 1.15 and NumPy 2.1 or later give."""

import numpy as np
from recording import TAME, begin, laid, listed, record, view
from scipy import special

SPECIAL = {
    "erf": special.erf,
    "erfc": special.erfc,
    "erf_inv": special.erfinv,
    "normal_cdf": special.ndtr,
    "normal_cdf_inv": special.ndtri,
    "gamma": special.gamma,
    "ln_gamma": special.gammaln,
    "digamma": special.digamma,
    "sigmoid": special.expit,
    "logit": special.logit,
    "sinc": np.sinc,
    "bessel_j0": special.j0,
    "bessel_j1": special.j1,
    "bessel_y0": special.y0,
    "bessel_y1": special.y1,
    "bessel_i0": special.i0,
    "bessel_i1": special.i1,
}
POINTS = [0, 1, 0.5, 0.4999, 1e-9, 0.1, -0.3, 0.97, -2.5, 3.7, 12.25, 30, np.nan]


def hard(dtype, offset=0):
    return view(dtype, [10], offset=offset)


def functions():
    for at, (op, function) in enumerate(SPECIAL.items()):
        # Beyond 8, CUDA's oscillating Bessel functions have an absolute error of up to 5e-12.
        slack = 2**15 if op.startswith(("bessel_j", "bessel_y")) else 32
        record(op, function, [listed("float64", POINTS)], slack)
        narrow = ["float32", "float16"][at % 4 == 0]
        record(
            op, lambda x: function(x.astype("float64")), [laid(narrow, "stepped", TAME)], 32, narrow
        )
    for x in [hard("float64"), hard("int32"), view("complex64", [6])]:
        record("recip", lambda x: 1 / x, [x], 4)
    for x, counts in [
        (hard("float32"), [0, 2, -3, 7]),
        (hard("int32"), [3]),
        (view("complex64", [6]), [-2, 5]),
    ]:
        for count in counts:
            record("powi", lambda x: x**count, [x], 32, count=count)
    for dtype in ["float16", "float32", "float64"]:
        pair = [view(dtype, [10, 1], offset=0), view(dtype, [5], offset=2)]
        record("next_after", np.nextafter, pair, 0)
    record("ln_add_exp", np.logaddexp, [view("float64", [10, 1], offset=0), hard("float64")], 4)


def floats_with_integers():
    """The result has the float's dtype, where NumPy would widen it."""
    for op, function in [
        ("add", np.add),
        ("mul", np.multiply),
        ("div", np.divide),
        ("rem", np.remainder),
        ("maximum", np.maximum),
        ("lt", np.less),
    ]:
        for a, b in [("float32", "bool"), ("float32", "int64"), ("int8", "float16")]:
            dtype = "bool" if op == "lt" else a if a.startswith("float") else b
            record(f"mixed_{op}", function, [hard(a), hard(b)], 1, dtype)


begin()
functions()
floats_with_integers()
