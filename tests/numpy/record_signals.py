#!/usr/bin/env python3
"""Convolutions, box filters, resampling, windows and cosine transforms, and what SciPy 1.15 or later gives."""

import itertools

import numpy as np
from recording import TAME, begin, laid, listed, record, view
from scipy import fft, ndimage, signal

MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]
STRIDED = laid("float64", "stepped", TAME)
EMPTY = view("float64", [0, 3])


def convolutions():
    cases = [
        ([9], [4], "float64"),
        ([30], [20], "float32"),
        ([5, 7], [3, 2], "float32"),
        ([3, 4, 3], [2, 3, 1], "float64"),
        ([3, 4], [2, 2], "complex64"),
    ]
    for (shape, taps, dtype), overlap in itertools.product(cases, ["full", "same", "valid"]):
        args = [view(dtype, shape), view(dtype, taps, offset=50)]
        for op in ["convolve", "correlate", "fftconvolve"]:
            function = getattr(signal, op)
            record(
                op,
                lambda x, w: function(x, w, overlap),
                args,
                128,
                overlap=overlap,
                mode="constant",
                cval=0.0,
            )
    args = [STRIDED, view("float64", [5, 3], [1, 5], 50)]
    for mode, op in itertools.product(MODES, ["convolve", "fftconvolve"]):
        settings = {"mode": mode, "cval": 1.5}
        record(
            op,
            lambda x, w: ndimage.convolve(x, w, **settings),
            args,
            128,
            overlap="same",
            **settings,
        )
    args = [view("float64", [20], offset=0), view("float64", [2], offset=50)]
    record("convolve", np.convolve, args, 16, overlap="full")


def boxes():
    cases = [(STRIDED, [3, 3], mode) for mode in MODES] + [
        (view("float64", [6, 7]), [5, 5], "reflect"),
        (view("float64", [7, 9]), [10, 9], "mirror"),
        (view("int32", [4, 4, 3]), [2, 3, 1], "nearest"),
        (view("float64", [20]), [1], "reflect"),
        (EMPTY, [3, 3], "reflect"),
    ]
    for x, size, mode in cases:
        settings = {"mode": mode, "cval": 1.5}
        for op in ["median_filter", "uniform_filter"][: 1 + (x["dtype"] == "float64")]:
            function = getattr(ndimage, op)
            record(op, lambda x: function(x, size, **settings), [x], 16, shape=size, **settings)


def resampling():
    points = listed("float64", [[0, 0.5, 1.3, 2, -0.4, -3.7, 9.25], [0, 2.5, 0.1, 3, 3.6, 1, -8.6]])
    for order in [0, 1]:
        for x, factors in [
            (STRIDED, [2, 2]),
            (view("float32", [5, 4, 3]), [0.6, 1.5, 1]),
            (STRIDED, [0.3, 1]),
        ]:
            record(
                "zoom",
                lambda x: ndimage.zoom(x, factors, order=order),
                [x],
                16,
                order=order,
                factors=factors,
            )
        for mode in MODES:
            name = f"grid-{mode}" if mode in ["wrap", "constant"] else mode

            def call(x, points):
                return ndimage.map_coordinates(x, points, order=order, mode=name, cval=1.5)

            record("map_coordinates", call, [STRIDED, points], 32, order=order, mode=mode, cval=1.5)


def spectra():
    for name, (length, periodic) in itertools.product(
        ["hann", "hamming", "blackman", "bartlett", "kaiser"],
        [(7, False), (6, True), (1, True), (0, False)],
    ):

        def window():
            return (
                signal.get_window((name, 8.6) if name == "kaiser" else name, length, periodic)
                if length
                else np.zeros(0)
            )

        record("window", window, [], 16, name=name, length=length, periodic=periodic)
    for x, hop in [(view("float64", [23]), 3), (view("float64", [2, 9], [1, -2], 40), 5)]:

        def frames(x, window):
            return np.fft.rfft(
                np.lib.stride_tricks.sliding_window_view(x, 4, -1)[..., ::hop, :] * window
            )

        record("stft", frames, [x, view("float64", [4], offset=60)], 16, hop=hop)
    cases = [([-1], None), ([1, 0], None), ([0], [5]), ([1], [2]), ([1], [1])]
    for op, norm, (axis, lengths) in itertools.product(
        ["dct", "idct"], ["backward", "ortho", "forward"], cases
    ):
        function = getattr(fft, f"{op}n")
        record(
            op,
            lambda x: function(x, 2, lengths, axis, norm),
            [STRIDED],
            64,
            axis=axis,
            lengths=lengths,
            norm=norm,
        )


begin()
for group in [convolutions, boxes, resampling, spectra]:
    group()
