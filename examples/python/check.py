#!/usr/bin/env python3
"""Checks the module xp_example against the libraries that are named.

check.py numpy [cupy] [torch]
"""

import ctypes
import gc
import sys
import weakref
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np
import xp_example

X = np.random.default_rng(0).normal(size=(64, 1000)).astype("float32")
# About a quarter of a second, in which anything unordered overtakes the stream.
PAUSE_CYCLES = 400_000_000
IS_COPIED = 2


class NumPy:
    on_gpu = False
    lib: Any = np

    def array(self, values: np.ndarray) -> Any:
        return self.lib.array(values)

    def host(self, array: Any) -> np.ndarray:
        return array

    def address(self, array: Any) -> int:
        return array.ctypes.data

    def views(self, array: Any) -> list[Any]:
        return [array, array.T, array[3:, 1::2], array[::-1, ::-3], array[:0], array[5]]

    def watched(self) -> tuple[Any, Callable[[], bool]]:
        """A new array, and a test for whether its memory is still in use."""
        array = self.array(X)
        reference = weakref.ref(array)
        return array, lambda: reference() is not None


class CuPy(NumPy):
    on_gpu = True

    def __init__(self) -> None:
        import cupy

        self.lib = cupy
        source = """extern "C" __global__ void pause(long long cycles) {
            for (const long long start = clock64(); clock64() - start < cycles;) {}
        }"""
        self.kernel = cupy.RawKernel(source, "pause")

    def host(self, array: Any) -> np.ndarray:
        return array.get()

    def address(self, array: Any) -> int:
        return array.data.ptr

    def watched(self) -> tuple[Any, Callable[[], bool]]:
        used = self.lib.get_default_memory_pool().used_bytes
        before = used()
        return self.array(X), lambda: used() > before

    def stream(self) -> Any:
        return self.lib.cuda.Stream(non_blocking=True)

    def on(self, stream: Any) -> Any:
        return stream or nullcontext()

    def pause(self, cycles: int = PAUSE_CYCLES) -> None:
        self.kernel((1,), (1,), (np.int64(cycles),))

    def is_busy(self) -> bool:
        return not self.lib.cuda.get_current_stream().done

    def wait(self) -> None:
        self.lib.cuda.runtime.deviceSynchronize()


class Torch(NumPy):
    on_gpu = True

    def __init__(self) -> None:
        import torch

        self.lib = torch

    def array(self, values: np.ndarray) -> Any:
        return self.lib.tensor(values, device="cuda")

    def host(self, array: Any) -> np.ndarray:
        return array.cpu().numpy()

    def address(self, array: Any) -> int:
        return array.data_ptr()

    def views(self, array: Any) -> list[Any]:
        """PyTorch has no negative strides."""
        return [array, array.T, array[3:, 1::2], array[:0], array[5]]

    def watched(self) -> tuple[Any, Callable[[], bool]]:
        used = self.lib.cuda.memory_allocated
        before = used()
        return self.array(X), lambda: used() > before

    def stream(self) -> Any:
        return self.lib.cuda.Stream()

    def on(self, stream: Any) -> Any:
        return self.lib.cuda.stream(stream)

    def pause(self, cycles: int = PAUSE_CYCLES) -> None:
        self.lib.cuda._sleep(cycles)

    def is_busy(self) -> bool:
        return not self.lib.cuda.current_stream().query()

    def wait(self) -> None:
        self.lib.cuda.synchronize()


class Old:
    """An array as libraries showed it before DLPack 1: its capsules hold the legacy struct."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream: int | None = None) -> Any:
        return self.array.__dlpack__(stream=stream)


def softmax(x: np.ndarray) -> np.ndarray:
    e = np.exp(x.astype("float64"))
    return e / e.sum(-1, keepdims=True)


def center(x: np.ndarray) -> np.ndarray:
    return x - x.mean(-1, keepdims=True, dtype="float64")


def assert_near(found: np.ndarray, expected: np.ndarray) -> None:
    assert found.shape == expected.shape, (found.shape, expected.shape)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


def assert_raises(kind: type[Exception], text: str, call: Callable[[], object]) -> None:
    try:
        call()
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__} with {text!r}")


def flags_of(capsule: object) -> int:
    """The flags of a DLManagedTensorVersioned, which follow its version and two pointers."""
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return ctypes.c_uint64.from_address(address + 24).value


def settle() -> None:
    gc.collect()
    xp_example.synchronize()


def values_and_pointers(it: NumPy) -> None:
    for wrap in (lambda array: array), Old:
        for x in it.views(it.array(X)):
            before = it.host(x).copy()
            new = xp_example.softmax(wrap(x))
            y = it.lib.from_dlpack(wrap(new))
            assert_near(it.host(y), softmax(before))

            same = xp_example.center(wrap(x))
            z = it.lib.from_dlpack(wrap(same))
            assert_near(it.host(z), center(before))
            assert_near(it.host(x), center(before))
            if before.size:
                assert it.address(y) == new.address != it.address(x)
                assert it.address(x) == same.address == it.address(z)


def the_producer_gets_its_memory_back(it: NumPy) -> None:
    settle()
    x, is_held = it.watched()
    new = xp_example.softmax(x)
    del x
    settle()
    assert not is_held()
    assert_near(it.host(it.lib.from_dlpack(new)), softmax(X))

    x, is_held = it.watched()
    result = xp_example.center(x)
    y, unused_capsule = it.lib.from_dlpack(result), result.__dlpack__(max_version=(1, 0))
    del x, result
    settle()
    assert_near(it.host(y), center(X))
    del y
    settle()
    assert is_held()
    del unused_capsule
    settle()
    assert not is_held()


def mistakes_are_errors(it: NumPy) -> None:
    doubles = it.array(X.astype("float64"))
    assert_raises(TypeError, "holds float64, not float32", lambda: xp_example.softmax(doubles))
    result = xp_example.softmax(it.array(X))
    assert_raises(BufferError, "stays on", lambda: result.__dlpack__(dl_device=(10, 0)))


def flags_are_heeded(it: NumPy) -> None:
    x, is_held = it.watched()
    x.flags.writeable = False
    assert_raises(ValueError, "read-only", partial(xp_example.center, x))
    result = xp_example.softmax(x)
    del x
    assert not is_held()
    copy = np.from_dlpack(result, copy=True)
    assert it.address(copy) != result.address
    assert_near(copy, softmax(X))
    for wanted, flags in (True, IS_COPIED), (False, 0), (None, 0):
        assert flags_of(result.__dlpack__(max_version=(1, 0), copy=wanted)) == flags


def streams_stay_in_order(it: CuPy | Torch) -> None:
    """The producer's stream is held up, so both xp's and the consumer's must wait."""
    for first, second in (it.stream(), it.stream()), (None, it.stream()), (it.stream(), None):
        source, x, copy = it.array(X), it.array(0 * X), it.array(0 * X)
        # Loading a kernel makes the whole GPU wait, so each is run once beforehand.
        it.pause(1)
        copy[...] = it.lib.from_dlpack(xp_example.center(x))
        it.wait()
        with it.on(first):
            it.pause()
            x[...] = source
            result = xp_example.center(x)
        with it.on(second):
            y = it.lib.from_dlpack(result)
            copy[...] = y
            assert it.is_busy(), "the consumer's stream did not wait, or the host did"
        it.wait()
        assert_near(it.host(copy), center(X))
        del result, y


def the_default_stream_waits_unasked(it: CuPy | Torch) -> None:
    """A call with an argument from a stream that is held up delays xp's later calls too."""
    other, x, copy = it.array(X), it.array(X), it.array(0 * X)
    it.wait()
    with it.on(it.stream()):
        it.pause()
        delayed = xp_example.softmax(other)
    result = xp_example.center(x)
    copy[...] = x
    it.wait()
    assert_near(it.host(copy), center(X))
    del delayed, result


def a_result_outlasts_the_work_queued_on_it(it: CuPy | Torch) -> None:
    for stream in None, it.stream():
        x, other, copy = it.array(X), it.array(-X), it.array(0 * X)
        it.wait()
        result = xp_example.softmax(x)
        with it.on(stream):
            y = it.lib.from_dlpack(result)
            it.pause()
            copy[...] = y
        del result, y
        # On a stream that is not held up, so that these would overwrite it at once.
        with it.on(it.stream()):
            reused = [xp_example.softmax(other) for _ in range(8)]
        it.wait()
        assert_near(it.host(copy), softmax(X))
        assert_near(it.host(it.lib.from_dlpack(reused[-1])), softmax(-X))


def main(names: list[str]) -> None:
    libraries = {"numpy": NumPy, "cupy": CuPy, "torch": Torch}
    if not names or not set(names) <= set(libraries):
        sys.exit(__doc__)
    for name in names:
        it = libraries[name]()
        checks: list[Callable[[Any], None]] = [
            values_and_pointers,
            the_producer_gets_its_memory_back,
            mistakes_are_errors,
        ]
        if it.on_gpu:
            checks += [
                streams_stay_in_order,
                the_default_stream_waits_unasked,
                a_result_outlasts_the_work_queued_on_it,
            ]
        else:
            checks += [flags_are_heeded]
        for check in checks:
            check(it)
            print(f"{name} {it.lib.__version__}: {check.__name__.replace('_', ' ')}: ok")


if __name__ == "__main__":
    main(sys.argv[1:])
