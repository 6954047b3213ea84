"""The cases in tests/cases, whose README describes them."""

import json
from pathlib import Path

import ml_dtypes  # noqa: F401, since NumPy then knows bfloat16
import numpy as np
import pytest

import xp_kernels as xk

FILES = sorted((Path(__file__).parents[2] / "tests/cases").glob("*.jsonl"))
CASES = [json.loads(line) for file in FILES for line in file.read_text().splitlines()]
TOLERANCES = {"bfloat16": 1.6e-2, "float16": 2e-3, "float32": 2e-5, "complex64": 2e-5}


def numbers(values, dtype):
    def number(value):
        if isinstance(value, list):
            return complex(*map(float, value))
        return float(value) if isinstance(value, str) else value

    return np.array(list(map(number, values)), dtype)


def argument(library, given):
    """The argument, and all the memory that it is a view of."""
    if "scalar" in given:
        return numbers([given["scalar"]], given["dtype"])[0], None
    memory = library.put(numbers(given["data"], given["dtype"]))
    if "strides" not in given:
        return memory.reshape(given["shape"]), memory
    view = library.view(memory, given["shape"], given["strides"], given.get("offset", 0))
    if view is None:
        pytest.skip("the library has no negative strides")
    return view, memory


def run(case, args):
    kernel = case["kernel"]
    if case["kind"] == "raw":
        raw = xk.RawKernel(kernel["source"], kernel["name"], kernel.get("options", ()))
        raw(case["grid"], case["block"], args, shared_mem=case.get("shared_mem", 0))
        results = [arg for arg in args if not isinstance(arg, np.generic)]
    else:
        made = (xk.ReductionKernel if "map_expr" in kernel else xk.ElementwiseKernel)(**kernel)
        keywords = {
            key: case[key] for key in ("size", "block_size", "axis", "keepdims") if key in case
        }
        results = made(*args, **keywords)
        results = results if isinstance(results, tuple) else () if results is None else (results,)
    xk.synchronize()
    return results


def assert_near(found, expected):
    if expected.dtype.kind in "biu":
        return np.testing.assert_array_equal(found, expected)
    tolerance = TOLERANCES.get(expected.dtype.name, 1e-11)
    for part in (np.real, np.imag):
        one, other = (part(array.astype("complex128")) for array in (found, expected))
        np.testing.assert_allclose(one, other, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, library):
    given = [*case["inputs"], *case.get("outputs", [])]
    pairs = [argument(library, one) for one in given]
    args = [arg for arg, _ in pairs]
    if case.get("refused"):
        with pytest.raises((TypeError, ValueError, xk.CompileError, xk.Fault)):
            run(case, args)
        return
    results = run(case, args)
    assert len(results) == len(case["expect"])
    has_arrays = any(memory is not None for _, memory in pairs)
    for result, expected in zip(results, case["expect"]):
        # A call without arrays gives those of whichever library is at hand.
        found = library.get(result) if has_arrays else np.array(result.tolist(), expected["dtype"])
        assert (found.dtype.name, list(found.shape)) == (expected["dtype"], expected["shape"])
        assert_near(found.ravel(), numbers(expected["data"], expected["dtype"]))
    for output, (_, memory) in list(zip(given, pairs))[len(case["inputs"]) :]:
        if "strides" in output:
            is_outside = np.ones(len(output["data"]), bool)
            np.ndarray(
                output["shape"], bool, is_outside, output.get("offset", 0), output["strides"]
            )[...] = False
            before = numbers(output["data"], output["dtype"])
            assert library.get(memory)[is_outside].tobytes() == before[is_outside].tobytes()
