"""CuPy's side of benches/workloads/science.rs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cupy
from cupyx.scipy import ndimage
from workloads import M, Shape

SQUARE = (4096, 4096)


def on(call: Callable[..., Any], *shapes: Shape, dtype: str = "float32") -> Callable[[], Any]:
    return lambda: partial(call, *(cupy.random.rand(*shape).astype(dtype) for shape in shapes))


def system(count: int, size: int) -> Callable[[], Any]:
    a = cupy.random.rand(count, size, size, dtype="float32")
    a += cupy.eye(size, dtype="float32") * size
    return partial(cupy.linalg.solve, a, cupy.random.rand(count, size, 1, dtype="float32"))


def calls() -> Iterator[tuple[str, Callable[[], Callable[[], Any]]]]:
    """Each id, with a function that sets up and returns the call to time."""
    yield "matmul/small", on(cupy.matmul, (32, 32), (32, 32))
    yield "matmul/transposed", on(lambda a, b: a.T @ b, (2048, 2048), (2048, 2048))
    yield "matmul/stack", on(cupy.matmul, (256, 256, 64), (256, 64, 256))
    yield "matmul/tiny-stack", on(cupy.matmul, (M, 3, 3), (M, 3, 3))
    yield "matmul/f16", on(cupy.matmul, SQUARE, SQUARE, dtype="float16")
    yield "matmul/i32", on(cupy.matmul, (1024, 1024), (1024, 1024), dtype="int32")
    yield "solve/stack", partial(system, 16384, 16)
    yield "fft/rows", on(cupy.fft.fft, SQUARE, dtype="complex64")
    yield "fft/columns", on(partial(cupy.fft.fft, axis=0), SQUARE, dtype="complex64")
    yield "fft/middle", on(partial(cupy.fft.fft, axis=1), (64, 512, 512), dtype="complex64")
    yield "fft/inverse-2d", on(cupy.fft.ifft2, SQUARE, dtype="complex64")
    yield "fft/real-2d", on(cupy.fft.rfft2, SQUARE)
    yield "fft/to-real-2d", on(cupy.fft.irfft2, (4096, 2049), dtype="complex64")
    for name, shape, axis, taps in [
        ("rows", SQUARE, 1, 41),
        ("columns", SQUARE, 0, 41),
        ("three-taps", SQUARE, 1, 3),
        ("signal", (16 * M,), 0, 257),
        ("rgb", (2048, 2048, 3), 1, 41),
        ("short", (M, 16), 1, 5),
    ]:
        yield f"filter/{name}", on(partial(ndimage.correlate1d, axis=axis), shape, (taps,))
    yield from factor_calls()
    yield from data_calls()


def factor(operation: str, count: int, side: int) -> Callable[[], Any]:
    a = cupy.random.rand(count, side, side, dtype="float32")
    if operation in ("cholesky", "eigh"):
        a = a @ a.transpose(0, 2, 1) + cupy.eye(side, dtype="float32") * side
    return partial(getattr(cupy.linalg, operation), a if count > 1 else a[0])


def factor_calls() -> Iterator[tuple[str, Callable[[], Callable[[], Any]]]]:
    """CuPy's side of the factorisations in benches/workloads/factors.rs."""
    for name, count, side in [("", 1, 2048), ("-stack", 16384, 16), ("-medium", 1024, 64)]:
        for operation in ["cholesky", "qr", "svd", "eigh"]:
            yield f"factor/{operation}{name}", partial(factor, operation, count, side)


def data_calls() -> Iterator[tuple[str, Callable[[], Callable[[], Any]]]]:
    """CuPy's side of benches/workloads/statistics.rs."""
    flat, cube = (64 * M,), (256, 256, 256)

    def search() -> Callable[[], Any]:
        return on(partial(cupy.searchsorted, cupy.arange(M, dtype="float32") / M), flat)()

    yield "data/histogram", on(partial(cupy.histogram, bins=256), flat)
    yield "data/median", on(cupy.median, flat)
    yield "data/row-medians", on(partial(cupy.median, axis=1), (8192, 8192))
    yield "data/unique", on(cupy.unique, flat)
    yield "data/nanmean", on(cupy.nanmean, flat)
    yield "data/repeat", on(partial(cupy.repeat, repeats=2), flat)
    yield "data/searchsorted", search
    yield (
        "data/einsum",
        on(partial(cupy.einsum, "bij,bjk,kl->bil", optimize=True), cube, cube, cube[1:]),
    )
    yield "data/convolve", on(ndimage.convolve, SQUARE, (9, 9))
    yield "data/median-filter", on(partial(ndimage.median_filter, size=5), SQUARE)
    yield "data/zoom", on(partial(ndimage.zoom, zoom=2, order=1), SQUARE)
