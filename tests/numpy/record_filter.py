#!/usr/bin/env python3
"""Filters, and what SciPy 1.15 or later gives."""

import numpy as np
from recording import begin, listed, record, view
from scipy import ndimage

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]


def widened(function, x, **settings):
    """SciPy has no float16. xp sums those in float32."""
    return function(x.astype("float32") if x.dtype == "float16" else x, **settings).astype(x.dtype)


def correlation(x, weights, axis=-1, slack=32, **settings):
    def call(x, weights):
        return widened(ndimage.correlate1d, x, weights=weights, axis=axis, **settings)

    record("correlate1d", call, [x, weights], slack=slack, axis=axis, **settings)


def gaussian(x, slack=32, **settings):
    def call(x):
        return widened(ndimage.gaussian_filter, x, **settings)

    record("gaussian_filter", call, [x], slack=slack, **settings)


def correlations():
    def weights(count):
        return view("float64", [count], offset=55)

    for mode in MODES:
        # Short and long lines have different kernels. The second filter is longer than its line.
        for shape, count in [([2, 5], 4), ([3], 17), ([1], 3), ([2, 30], 5)]:
            correlation(view("float64", shape), weights(count), mode=mode, cval=1.5)
    for count, origin in [(4, -2), (4, 1), (5, 2), (5, -2), (1, 0)]:
        correlation(view("float64", [2, 7]), weights(count), origin=origin)
    for axis in [0, 1]:
        correlation(view("float64", [3, 4, 2]), weights(3), axis)
    correlation(view("float64", [3, 4], [-9, 2], 30), view("float64", [3], [-2], 60))
    correlation(view("float64", [0, 3]), weights(3))
    correlation(view("float64", [30], offset=0), weights(3))
    correlation(view("complex64", [2, 26]), weights(3), mode="constant", cval=2.0)
    correlation(view("int16", [3, 9]), listed("float64", [0.25, 1.5, -0.75]), slack=None)
    correlation(view("float32", [30]), listed("int32", [-1, 0, 1]))


def gaussians():
    for mode in MODES:
        gaussian(view("float32", [7, 9]), sigma=1.3, mode=mode, cval=-1.0)
    gaussian(view("float16", [40]), sigma=2.0, slack=8)
    for settings in [
        {"sigma": 5.0},
        {"sigma": 0.0},
        {"sigma": 0.1},
        {"sigma": [2.0, 0.0]},
        {"sigma": [0.7, 1.5], "truncate": 2.5},
        {"sigma": 1.2, "order": 1},
        {"sigma": 1.2, "order": [2, 3]},
        {"sigma": 1.0, "mode": ["wrap", "nearest"]},
    ]:
        gaussian(view("float64", [5, 6]), **settings)
    gaussian(view("float64", [3, 4, 3]), sigma=0.8)
    gaussian(view("float64", []), sigma=1.0)
    pixels = np.random.default_rng(1).integers(0, 256, (6, 7))
    gaussian(listed("uint8", pixels), sigma=1.1, slack=None)


begin()
correlations()
gaussians()
