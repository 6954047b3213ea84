"""CuPy's side of examples/tour: the same calls on arrays of the same sizes."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import numpy
from cupyx.scipy import ndimage
from cupyx.scipy.sparse import csr_matrix

Call = Callable[[], Any]

SAXPY = """
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""


def random(*shape: int) -> Any:
    return cupy.random.rand(*shape, dtype="float32")


def properties() -> Any:
    return cupy.cuda.runtime.getDeviceProperties(0), cupy.cuda.runtime.memGetInfo()


def pool() -> None:
    cupy.zeros(256 << 20, "uint8")
    cupy.get_default_memory_pool().free_all_blocks()


def fft() -> Call:
    return partial(cupy.fft.fft, random(1 << 21) + 1j * random(1 << 21))


def elementwise() -> Call:
    code = "z = sqrtf((x - y) * (x - y) + eps)"
    kernel = cupy.ElementwiseKernel("float32 x, float32 y, float32 eps", "float32 z", code)
    return partial(kernel, random(2_000_000), random(2_000_000), 1e-6)


def l2() -> Call:
    kernel = cupy.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0")
    return partial(kernel, random(5_000_000))


def mandelbrot() -> Call:
    source = Path(__file__).with_name("mandelbrot.cu").read_text()
    module = cupy.RawModule(code=source, name_expressions=["mandelbrot"])
    args = (*map(numpy.int32, [1024, 1024, 400]), cupy.zeros((1024, 1024, 3), "uint8"))
    return partial(module.get_function("mandelbrot"), (64, 64), (16, 16), args)


def streams() -> Call:
    a, b = random(2000, 2000), random(2000, 2000)
    one, other = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Device().synchronize()

    def both() -> Any:
        with one:
            ab = a @ b
        with other:
            return ab, b @ a

    return both


def sparse(dense: bool) -> Call:
    positions = [cupy.random.randint(0, 8000, 32_000, "int32") for _ in range(2)]
    matrix = csr_matrix((random(32_000), tuple(positions)), shape=(8000, 8000))
    return partial((matrix.toarray(order="C") if dense else matrix).__matmul__, random(8000))


def solve() -> Call:
    m = cupy.random.randn(2000, 2000)
    return partial(cupy.linalg.solve, m @ m.T + 2000 * cupy.eye(2000), cupy.random.randn(2000))


def saxpy() -> Call:
    n = 16 << 20
    args = (numpy.float32(2.5), random(n), random(n), numpy.int32(n))
    return partial(cupy.RawKernel(SAXPY, "saxpy"), (n // 256,), (256,), args)


def damped_norm(fused: bool) -> Call:
    def formula(x: Any, y: Any, z: Any) -> Any:
        return cupy.sqrt(x * x + y * y + z * z) * cupy.exp(-0.5 * (x + y + z))

    return partial(cupy.fuse(formula) if fused else formula, *(random(4_000_000) for _ in range(3)))


def between_events() -> float:
    """In microseconds."""
    a, b = random(4000, 4000), random(4000, 4000)
    times = []
    for _ in range(8):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        start.record()
        a @ b
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, end) * 1e3)
    return statistics.median(times[1:])


def calls() -> Iterator[tuple[str, Callable[[], Call | float]]]:
    """Each id, with a function that sets up and returns the call to time, or else the time."""
    yield "tour/01-properties", lambda: properties
    yield "tour/02-matmul", lambda: partial(cupy.matmul, random(4096, 4096), random(4096, 4096))
    yield "tour/02-fft", fft
    yield "tour/03-pool", lambda: pool
    yield "tour/04-elementwise", elementwise
    yield "tour/05-l2", l2
    yield "tour/05-norm", lambda: partial(cupy.linalg.norm, random(5_000_000))
    yield "tour/06-mandelbrot", mandelbrot
    yield "tour/07-streams", streams
    yield "tour/08-sparse", partial(sparse, dense=False)
    yield "tour/08-dense", partial(sparse, dense=True)
    yield "tour/09-solve", solve
    yield "tour/10-gaussian", lambda: partial(ndimage.gaussian_filter, random(4096, 4096), 5)
    yield "tour/11-dlpack", lambda: partial(cupy.from_dlpack, random(1_000_000))
    yield "tour/12-events", between_events
    yield "tour/13-saxpy", saxpy
    yield "tour/14-unfused", partial(damped_norm, fused=False)
    yield "tour/14-fused", partial(damped_norm, fused=True)
