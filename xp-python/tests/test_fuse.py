"""Fused functions, against the same functions run by NumPy."""

import enum
import itertools
import math
import re
from pathlib import Path

import numpy as np
import pytest

import xp_kernels as xk
from xp_kernels import _dtypes

RNG = np.random.default_rng(1)
NUMPYS = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128".split()
FLOATS = [-math.inf, -7.5, -2.0, -0.5, -0.0, 0.0, 0.1, 0.5, 1.0, 2.5, 3.0, math.inf, math.nan]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def floats(*shape):
    return RNG.normal(size=shape).astype("float32")


def check(function, *args, library=None):
    """Compares the results, and the arguments afterwards."""
    put, get = (library.put, library.get) if library else (np.copy, np.asarray)
    ours, theirs = (
        [how(x) if isinstance(x, np.ndarray) else x for x in args] for how in (put, np.copy)
    )
    found, expected = xk.fuse(function)(*ours), function(*theirs)
    if not isinstance(expected, (tuple, list)):
        found, expected = ([], []) if expected is found is None else ([found], [expected])
    arrays = [pair for pair in zip(ours, theirs) if isinstance(pair[1], np.ndarray)]
    for at, (one, other) in enumerate([*zip(found, expected, strict=True), *arrays]):
        one, other = get(one), np.asarray(other)
        assert (at, one.dtype, one.shape) == (at, other.dtype, other.shape)
        if other.dtype.kind in "biu":
            np.testing.assert_array_equal(one, other, err_msg=f"result {at}")
        else:
            tolerance = 40 * np.finfo(other.dtype).eps
            np.testing.assert_allclose(one, other, tolerance, tolerance, err_msg=f"result {at}")


def test_dtypes_are_promoted_as_by_numpy():
    for one, other in itertools.product(NUMPYS, NUMPYS):
        assert _dtypes.promoted(one, other) == np.result_type(one, other), (one, other)
    for dtype, number in itertools.product(NUMPYS, [True, 1, 1.0, 1j]):
        assert _dtypes.with_weak(dtype, _dtypes.named(type(number))) == np.result_type(
            dtype, number
        )


def each(names):
    return lambda *args: [getattr(np, name)(*args) for name in names.split()]


COMPARISONS = (
    "equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor"
)
ARITHMETIC = "add subtract multiply divide floor_divide remainder fmod maximum minimum fmax fmin"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_functions_of_floats(dtype, library):
    x = np.array(FLOATS, dtype)
    names = """negative positive abs sign square reciprocal sqrt cbrt exp exp2 expm1 log log2 log10
        log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh floor ceil trunc
        rint round degrees radians isnan isinf isfinite signbit logical_not real imag conj angle"""
    check(lambda x: each(names)(x), x, library=library)
    names = f"{ARITHMETIC} {COMPARISONS} power arctan2 hypot copysign logaddexp"
    check(lambda x, y: each(names)(x, y), x[:, None], x, library=library)


@pytest.mark.parametrize("one, other", [("int8", "int8"), ("uint8", "int32"), ("uint64", "uint16")])
def test_functions_of_integers(one, other):
    x, y = (
        np.array([-128, -7, -1, 0, 1, 6, 127]).astype(one),
        np.array([-128, -3, -1, 1, 2, 7, 8, 70]),
    )
    names = f"{ARITHMETIC} {COMPARISONS} bitwise_and bitwise_or bitwise_xor left_shift right_shift"

    def function(x, y):
        unary = each("negative abs sign square invert floor sqrt isnan")(x)
        return *each(names)(x, y), *unary, x**3, x ** (y & 7), x < 300, x > -1, x + 1.5, x * True

    check(function, x[:, None], y.astype(other))


def test_integers_that_no_dtype_holds_both_of_compare_exactly():
    x, y = np.int64([-1, 2**62, 2**62 + 1]), np.uint64([2**64 - 1, 2**62 + 1])
    check(lambda x, y: (x < y, x == y, y <= x, x + y), x[:, None], y)


def test_bools_complex_numbers_and_halves():
    p = np.array([False, True])
    check(
        lambda p, q: (
            p + q,
            p * q,
            ~p,
            p < q,
            p ^ q,
            np.maximum(p, q),
            p + 1,
            p.sum(),
            p.max(),
            p.argmax(),
            q.mean(),
        ),
        p[:, None],
        p,
    )

    def function(z, x):
        unary = each("exp log sqrt tanh abs angle conj real imag negative")(z)
        return (
            *unary,
            z * x,
            x / z,
            z**2,
            z**z,
            z + 1j,
            x * 1j,
            z == z,
            z.mean(),
            z.var(),
            z.astype(bool),
        )

    check(function, (floats(5) + 1j * floats(5)).astype("complex64"), floats(5))
    half = np.float16([0.1, 0.5, 3, 100])
    check(
        lambda h, x: (h * 2 + 1, h == 0.1, h + x, np.exp(-h), h.sum(), x.astype("float16") - x),
        half,
        floats(4),
    )


SHAPED = {
    "softmax": lambda x, v, w: np.exp(x - x.max(-1, keepdims=True)) / np.exp(x - x.max(1)[:, None]).sum(1)[:, None],
    "dropped axes": lambda x, v, w: (x.sum(1) * v, w * x.mean(axis=0), x.sum(1)[:, None] * w, x.min(0).max()),
    "unrelated extents": lambda x, v, w: (v.sum() + w.sum(), v * w.prod(), (x * w).sum(-1) / v),
    "outer products": lambda x, v, w: (v[:, None] * w, w[:, None] - w[None], (x[:, None] - x[None]).sum(-1).min(1)),
    "transposes": lambda x, v, w: (x.T * v, (x.T * v).T + x, x.T.argmax(), np.swapaxes(x[None], 0, 2).sum(1)),
    "statistics": lambda x, v, w: (x.var(1), np.std(x, ddof=1), x.argmin(1, keepdims=True), (x > 0).any(0), np.all(x < 9), x.sum(())),
    "counts": lambda x, v, w: (np.where(x > 0, 1, 1).sum(), np.where(True, w, x).sum(0), np.ones_like(x).sum(1), np.broadcast_to(w, x.shape).sum(0)),
    "running totals": lambda x, v, w: (x.cumsum(0), np.cumprod(w), (x > 0).cumsum(-1), np.roll(x * w, (1, -2), (0, 1))),
    "slices": lambda x, v, w: (x[1:] - x[:-1], x[..., ::-2][0], x[:, : x.shape[1] // 2] * x[:, x.shape[1] // 2 :], x[-1, 2] * v, x[9:]),
    "numbers": lambda x, v, w: (x / x.shape[-1] ** 0.5, x.size * w, x * np.float64(2), np.float32(1) > w, x.clip(0, None), np.clip(w, -0.5, 0.5)),
}  # fmt: skip


@pytest.mark.parametrize("name", SHAPED)
def test_shapes(name, library):
    check(SHAPED[name], floats(4, 6), floats(4), floats(6), library=library)


def test_gathers(library):
    def function(t, i, j):
        along = np.take_along_axis(t[0], j[:, :1] % 2 * 3, 1)
        return (
            t[i],
            t[:, i],
            t[i, :, j],
            t[..., j],
            t[1, i, None],
            t[0, :, i],
            t[1:, j, ::2],
            np.take(t, i, 1),
            along,
        )

    check(
        function,
        floats(3, 4, 5),
        np.int32([2, -1]),
        np.uint8(RNG.integers(0, 3, (4, 2))),
        library=library,
    )


def test_scatters_and_updates(library):
    def function(x, i, bins, total):
        sums, marks = np.zeros_like(x), np.zeros_like(bins)
        np.add.at(sums, i, x * 2)
        marks[x.argmax(1)] = 1
        np.add.at(bins, i, 1)
        total += x.sum(0)
        before = x * 1
        x[...] = x / total
        x -= 1
        return sums, marks, before

    check(
        function,
        floats(4, 3),
        np.int64([0, 3, 0, -1]),
        np.int32([1] * 4),
        floats(3),
        library=library,
    )


def test_an_update_reads_the_old_values_of_whatever_shares_its_memory():
    def symmetric(x):
        x += x.T

    def add(x, y):
        x += y

    check(symmetric, floats(300, 300))
    x = np.arange(5000.0)
    xk.fuse(add)(x[1:], x[:-1])
    np.testing.assert_array_equal(x[1:], np.arange(1, 9999, 2))


def test_coordinates_and_neighbours():
    @xk.fuse
    def function(x):
        place = xk.arange(x.shape[0])[:, None] * 10 + xk.coordinate(x, -1)
        return (
            place,
            xk.neighbour(x, 1, 1, "constant", 9),
            xk.full((2, x.shape[1]), 0.5) + xk.sqrt(4),
        )

    place, right, full = function(np.float32([[1, 2, 3], [4, 5, 6]]))
    assert place.tolist() == [[0, 1, 2], [10, 11, 12]] and right.tolist() == [[2, 3, 9], [5, 6, 9]]
    assert full.tolist() == [[2.5] * 3] * 2


def test_empty_arrays_and_those_without_axes():
    check(
        lambda x, s: (x.sum(0) + s, x * s, s * 2, np.ones_like(x).sum(0)),
        floats(0, 3),
        np.array(2, "float32"),
    )


def test_numbers_cause_no_new_trace_but_axes_and_choices_do():
    traced = []

    @xk.fuse
    def function(x, rate, step=1, *, axis=0, negate=False):
        traced.append(None)
        total = x.sum(axis) * (1 - rate**step) / xk.sqrt(rate * 8)
        return -total if negate else total

    x = np.ones((2, 4), "float32")
    assert function(x, 0.5).tolist() == [0.5] * 4
    traced.clear()
    found = function(np.ones((4, 1), "float32"), 2.0, step=2)
    assert (found.tolist(), found.dtype, traced) == ([-3], "float32", [])
    assert function(x, 0.5, axis=1, negate=True).tolist() == [-1, -1] and len(traced) == 1


def test_functions_call_each_other_and_may_be_long():
    größe = xk.fuse(lambda ä, function: function(ä) + 1)

    def long(x):
        for _ in range(600):
            x = größe(x, abs)
        return x

    assert xk.fuse(long)(np.int32([-1])).tolist() == [601] and größe(np.int32([-1]), np.sign) == 0


def test_grad_gives_gradients_of_any_library(library):
    @xk.fuse
    def function(x, w, unused):
        return (x * x * w).sum(-1), x[1:]

    x, w = floats(3, 2), floats(2)
    args = [library.put(one) for one in (x, w, w)]
    dx, dw, zeros = map(library.get, function.grad("x", "w", "unused")(*args))
    np.testing.assert_allclose(dx, 2 * x * w + [[0], [1], [1]], 1e-5)
    np.testing.assert_allclose(dw, (x * x).sum(0), 1e-5)
    assert zeros.tolist() == [0, 0]
    seed = floats(3)
    dw = function.grad("w")(*args, cotangent=(library.put(seed), None))
    np.testing.assert_allclose(library.get(dw), seed @ (x * x), 1e-5)


def test_an_index_out_of_range_names_its_line(library):
    @xk.fuse
    def look_up(table, index):
        return table[index]

    line = look_up.__wrapped__.__code__.co_firstlineno + 2
    with pytest.raises(xk.Fault, match=f"test_fuse.py:{line}"):
        look_up(library.put(floats(3)), library.put(np.int64([3])))
        xk.synchronize()


def write_through_view(x):
    view = x[1:]
    view += 1


def use_old_view(x):
    view = x[None]
    x += 1
    return view


def read_scattered(x):
    x[x.astype(int)] = 1
    return x + 1


def grow(x):
    total = x.sum(keepdims=True)
    total += x
    return total


CAPTURED = floats(3)


@pytest.mark.parametrize(
    "function, error, words",
    [
        (lambda x: x if x > 0 else -x, TypeError, "xp_kernels.where"),
        (lambda x: max(x, 0), TypeError, "maximum"),
        (lambda x: x / math.sqrt(x.shape[0]), TypeError, "instead of those of `math`"),
        (lambda x: [x for _ in range(x.shape[0])], TypeError, "an extent is not known"),
        (lambda x: x + CAPTURED, TypeError, "among its arguments"),
        (lambda x: x.sum(1), ValueError, "out of range"),
        (lambda x: x[x > 0], TypeError, "for a mask"),
        (lambda x: (x + 1)[1:], TypeError, "only its arguments"),
        (lambda x: x[5], IndexError, "out of range"),
        (lambda x: x + x[1:], ValueError, "do not broadcast"),
        (lambda x: x & 1, TypeError, "does not take floats"),
        (lambda x: x.astype("int8") + 300, OverflowError, "300"),
        (lambda x: x.astype("int8") ** -1, xk.Fault, "power is negative"),
        (lambda x: np.sort(x), TypeError, "cannot use `sort`"),
        (lambda x: x.astype("U3"), TypeError, "no dtype"),
        (lambda x: None, TypeError, "returns nothing"),
        (lambda: 1, TypeError, "too many"),
        (lambda *x: 1, TypeError, "name each parameter"),
        (write_through_view, TypeError, "through a view"),
        (use_old_view, TypeError, "after its array was written"),
        (read_scattered, TypeError, "can only be returned"),
        (grow, ValueError, "extent 3 where its destination has 1"),
    ],
)
def test_mistakes_say_what_is_wrong(function, error, words):
    with pytest.raises(error, match=words):
        xk.fuse(function)(floats(3))


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_programs_run(page):
    path = Path(__file__).parents[2] / page
    programs = re.findall(r"```python\n(.*?)```", path.read_text(), re.DOTALL)
    assert programs
    for program in programs:
        exec(compile(program, page, "exec"), {})


def test_arguments_that_share_memory_are_refused_if_the_order_would_show():
    @xk.fuse
    def both(x, y):
        x += 1
        y *= 2

    @xk.fuse
    def late(x, y):
        x += 1
        return y * 1

    a = np.ones((3, 4), "float32")
    both(a[:, :2], a[:, 2:]), both(a[:, ::2], a[:, 1::2]), both(a[2:], a[:2])
    assert a[0].tolist() == [6, 8, 6, 8]
    for function, other in itertools.product([both, late], [a[:, 1:3], a[::-1, :2], a.T[:3, :2]]):
        with pytest.raises(ValueError, match="share memory"):
            function(a[:, :2], other)


def test_numbers_behave_as_in_python():
    Mode = enum.IntEnum("Mode", "UP DOWN")

    def function(x, mode, key, big, rate, axis):
        total = other = x.sum(axis)
        total += 1
        rate *= 0.5
        step = 1 if mode == Mode.UP else 5
        return (
            x + step,
            x * {1: 10}.get(key, 1),
            x + np.maximum(big, 0),
            total - other,
            np.round(x * rate, 1),
        )

    for mode in Mode:
        check(function, np.uint8([1, 2]), mode, 1, 300, np.float64(0.37), np.int64(0))


def test_a_half_overflows_before_it_is_tested():
    check(
        lambda x: (np.isinf(x * x), (x / x[::-1]).astype("int32")), np.float16([300, 1.1, 0.1, 1])
    )
