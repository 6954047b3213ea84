#!/usr/bin/env python3
"""Calls of array operations, and what NumPy 2.1 or later gives."""

import itertools

import numpy as np
from recording import (
    ALL,
    BITS,
    EVERYTHING,
    INTEGERS,
    KIND,
    KINDS,
    LAYOUTS,
    MEMORY,
    NUMBERS,
    REAL_NUMBERS,
    REALS,
    TAME,
    begin,
    built,
    laid,
    listed,
    number,
    record,
    record_dtypes,
    rounded,
    sample,
    spelled,
    view,
)


def power(a, b):
    """NumPy refuses negative powers of integers, which xp truncates."""
    if a.dtype.kind != "i":
        return np.power(a, b)
    return np.where(b < 0, np.where((a == 1) | (a == -1), a ** (b & 1), 0), a ** np.maximum(b, 0))


# The number of cases, the function, the dtypes, and the slack for real numbers.
OPERATORS = {
    "add": (6, np.add, ALL, None),
    "sub": (4, np.subtract, NUMBERS, None),
    "mul": (6, np.multiply, ALL, None),
    "div": (6, np.true_divide, ALL, None),
    "rem": (5, np.remainder, REAL_NUMBERS, None),
    "floor_div": (5, np.floor_divide, REAL_NUMBERS, None),
    "pow": (5, power, NUMBERS, 8),
    "bitand": (2, np.bitwise_and, BITS, None),
    "bitor": (2, np.bitwise_or, BITS, None),
    "bitxor": (2, np.bitwise_xor, BITS, None),
    "shl": (3, np.left_shift, INTEGERS, None),
    "shr": (3, np.right_shift, INTEGERS, None),
}
BINARY = OPERATORS | {
    "atan2": (2, np.arctan2, REALS, 4),
    "hypot": (2, np.hypot, REALS, 4),
    "copysign": (2, np.copysign, REALS, None),
    "eq": (2, np.equal, ALL, None),
    "ne": (2, np.not_equal, ALL, None),
    "lt": (2, np.less, ALL, None),
    "le": (2, np.less_equal, ALL, None),
    "gt": (2, np.greater, ALL, None),
    "ge": (2, np.greater_equal, ALL, None),
    "minimum": (3, np.minimum, ALL, 0),
    "maximum": (3, np.maximum, ALL, 0),
    "isclose": (3, np.isclose, ALL, None),
}


def binary():
    for op, (count, function, dtypes, slack) in BINARY.items():
        record_dtypes(op, function, 2, dtypes)

        def case(a, b, form="borrowed", op=op, function=function, slack=slack):
            is_complex = "complex" in (KIND[a["dtype"]], KIND[b["dtype"]])
            own = 64 if is_complex and op in ("mul", "div", "pow") else slack
            record(op, function, [a, b], own, form=form)

        # Each hard value meets each.
        for (dtype,) in sample(op, count, dtypes):
            case(view(dtype, [TAME, 1], offset=0), view(dtype, [TAME], offset=0))

        def allowed(dtype, layout, form, op=op):
            fits = op in OPERATORS and not (op == "div" and dtype in BITS)
            return form != "assign" or (fits and layout != "number first")

        layouts = [*LAYOUTS, "0-d", "number first", "number second"]
        forms = ["borrowed", "owned", "assign"]
        count = 2 if op in OPERATORS else 1
        for dtype, layout, form in sample(f"{op} ", count, dtypes, layouts, forms, allowed=allowed):
            dense = laid(dtype, "dense", TAME + 20)
            if layout in LAYOUTS:
                case(laid(dtype, layout), dense, form)
            elif layout == "0-d":
                case(view(dtype, []), view(dtype, [], offset=TAME + 1), form)
            else:
                case(*[number(dtype), dense][:: 1 if layout == "number first" else -1], form)

        if op in ("add", "sub", "mul", "div", "pow", "eq", "lt", "maximum", "isclose"):
            pairs = [("float32", "complex64"), ("complex128", "float64")]
            for first, second in pairs if EVERYTHING or op == "div" else [pairs[len(op) % 2]]:
                case(view(first, [4, 1]), view(second, [3]))


UNARY = {
    "neg": (3, np.negative, NUMBERS, None),
    "not": (3, np.invert, BITS, None),
    "abs": (5, np.abs, ALL, 4),
    "sign": (5, np.sign, NUMBERS, 4),
    "square": (2, np.square, NUMBERS, 4),
    "floor": (2, np.floor, REALS, None),
    "ceil": (2, np.ceil, REALS, None),
    "trunc": (2, np.trunc, REALS, None),
    "round_ties_even": (2, np.round, NUMBERS, None),
    "is_nan": (2, np.isnan, ALL, None),
    "is_infinite": (2, np.isinf, ALL, None),
    "is_finite": (2, np.isfinite, ALL, None),
    "is_sign_negative": (2, np.signbit, REALS, None),
    "real": (2, np.real, ALL, None),
    "imag": (2, np.imag, ALL, None),
    "conj": (2, np.conj, NUMBERS, None),
    "angle": (2, np.angle, NUMBERS, 4),
    "cbrt": (1, np.cbrt, REALS, 4),
    "exp2": (1, np.exp2, REALS, 4),
    "exp_m1": (2, np.expm1, ALL, 8),
    "ln": (2, np.log, ALL, 8),
    "ln_1p": (2, np.log1p, ALL, 8),
}
for name in ["sqrt", "exp", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh"]:
    UNARY[name] = (2, getattr(np, name), ALL, 8)
for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]:
    UNARY[f"a{name}"] = (2, getattr(np, f"arc{name}"), ALL, 8)


def unary():
    for op, (count, function, dtypes, slack) in UNARY.items():
        record_dtypes(op, function, 1, dtypes)
        chosen = [*sample(op, count, dtypes, LAYOUTS)]
        if op in ("real", "imag", "conj", "angle", "abs") and not EVERYTHING:
            chosen = [row for row in chosen if KIND[row[0]] != "complex"][: count - 1]
            chosen.append((KINDS["complex"][len(op) % 2], "dense"))
        for dtype, layout in chosen:
            # What these make of a complex number with one NaN is not specified.
            start = 6 if slack == 8 and KIND[dtype] == "complex" else 0
            record(op, function, [laid(dtype, layout, start)], slack)
    record("sqrt", np.sqrt, [view("float32", [], offset=8)], 1)
    for dtype, huge, tiny in [("complex64", 3e38, 1e-30), ("complex128", 1.7e308, 1e-170)]:
        extremes = [complex(0, -huge), complex(-huge, -huge), complex(huge, 1), complex(1, tiny)]
        for op in ["ln", "asin", "acos", "acosh", "atan", "atanh"]:
            record(op, UNARY[op][1], [listed(dtype, extremes)], 8)

    for dtype, layout in sample("clip", 3, ALL, LAYOUTS):
        record("clip", np.clip, [laid(dtype, layout), view(dtype, [4]), number(dtype)], 0)
    for dtype, layout in sample("where", 3, ALL, LAYOUTS):
        args = [laid(dtype, layout), number(dtype), view("bool", [3, 1], offset=3)]
        record("where", lambda a, b, condition: np.where(condition, a, b), args)
    for values, settings in [
        ([1.00001, 0], {}),
        ([1.00002, 0], {}),
        ([1.09, 0.01], {"rtol": 0.1, "atol": 0.02}),
        ([1.09, 0.03], {"rtol": 0.1, "atol": 0.02}),
    ]:
        args = [listed("float64", values), listed("float64", [1, 0])]
        record("allclose", lambda a, b: np.array(np.allclose(a, b, **settings)), args, **settings)
    for equal_nan in [False, True]:
        args, settings = [view("float64", [TAME], offset=0)] * 2, {"equal_nan": equal_nan}
        record("allclose", lambda a, b: np.array(np.allclose(a, b, **settings)), args, **settings)


def cast(array, to):
    """NumPy leaves floats that an integer cannot hold to the platform, and xp saturates."""
    if to not in INTEGERS or array.dtype.kind not in "fc":
        return rounded(array, to)
    info = np.iinfo(to)
    values = [0 if x != x else int(min(max(x, info.min), info.max)) for x in array.real.tolist()]
    return np.array(values, to)


def casts():
    pairs = itertools.product(KINDS.values(), repeat=2)
    pairs = [(a[at % len(a)], b[at // 3 % len(b)]) for at, (a, b) in enumerate(pairs)]
    for source, to in itertools.product(ALL, ALL) if EVERYTHING else pairs[1::2] + pairs[24::2]:
        args = [view(source, [TAME + 4], offset=0)]
        record("cast", lambda x: cast(x, to), args, dtype=to, to=to)


def norm(x, axis, keepdims):
    """In NumPy the squares of 16-bit floats overflow."""
    wide = x.astype("float32") if x.dtype == "float16" else x
    result = np.linalg.vector_norm(wide, axis=axis, keepdims=keepdims)
    return result.astype("float16") if x.dtype == "float16" else result


def spread(function):
    def of(x, **settings):
        wide = x.astype("float32") if x.dtype == "float16" else x
        result = function(wide, ddof=1, **settings)
        return result.astype("float16") if x.dtype == "float16" else result

    return of


REDUCTIONS = {
    "sum": (6, np.sum, 16),
    "prod": (4, np.prod, 16),
    "mean": (4, np.mean, 16),
    "var": (4, spread(np.var), 16),
    "std": (2, spread(np.std), 16),
    "norm": (4, norm, 16),
    "min": (4, np.min, 0),
    "max": (4, np.max, 0),
    "argmin": (4, np.argmin, None),
    "argmax": (4, np.argmax, None),
    "any": (2, np.any, None),
    "all": (2, np.all, None),
    "count_nonzero": (2, np.count_nonzero, None),
}


def reductions():
    for op, (count, function, slack) in REDUCTIONS.items():

        def along(axis, keepdims=False, function=function):
            axis = tuple(axis) if isinstance(axis, list) else axis
            return lambda x: np.asarray(function(x, axis=axis, keepdims=keepdims))

        def case(x, axis, keepdims=False, op=op, slack=slack):
            record(op, along(axis, keepdims), [x], slack, axis=axis, keepdims=keepdims)

        record_dtypes(op, along(1), 1, ALL, axis=1)
        axes = [None, 0, -1] + ([] if op.startswith("arg") else [[0, -1], []])
        for dtype, layout, axis, keep in sample(op, count, ALL, LAYOUTS, axes, [False, True]):
            # Another start needs no other kernel.
            for start in [0, 16]:
                x = laid(dtype, layout, start)
                strides = x.get("strides", [4, 1])
                case(x | {"shape": [2, 3, 4], "strides": [32, *strides]}, axis, keep)
        if op in ("sum", "var", "argmax"):
            case(view("float64", []), None)
        if op in ("sum", "prod", "mean", "var", "any", "all"):
            case(view("float32", [2, 0]), 1)

    shapes = [([5], [5]), ([3, 4], [4]), ([4], [4, 2]), ([2, 3], [3, 4]), ([2, 1, 3], [2, 3, 2])]
    for dtype, (first, second) in sample("dot", 6, ALL, shapes):
        record("dot", np.dot, [view(dtype, first), view(dtype, second, offset=30)], 16)
    for first, second in [([], [3]), ([2, 0], [0, 2])]:
        record("dot", np.dot, [view("int16", first), view("int16", second)])
    for dtype, layout, shape in sample("vdot", 3, ALL, LAYOUTS, [[3, 4], [12]]):
        record("vdot", np.vdot, [laid(dtype, layout, TAME), view(dtype, shape, offset=40)], 16)
    record("vdot", np.vdot, [view("complex64", [6]), view("complex64", [6], offset=20)], 16)
    record("vdot", np.vdot, [view("complex128", [6]), view("float64", [6])], 16)


def sorted_in_place(x, axis):
    return np.sort(x, axis, kind="stable").reshape(x.shape)


ALONG = {
    "cumsum": (5, np.cumsum, 16),
    "cumprod": (3, np.cumprod, 16),
    "sorted": (6, lambda x, axis: np.sort(x, axis, kind="stable"), None),
    "argsort": (4, lambda x, axis: np.argsort(x, axis, kind="stable"), None),
    "sort": (1, sorted_in_place, None),
}


def scans_and_sorts():
    for op, (count, function, slack) in ALONG.items():
        record_dtypes(op, lambda x: function(x, 1), 1, ALL, axis=1)
        for dtype, layout, axis in sample(op, count, ALL, LAYOUTS, [None, 0, -1]):
            for start in [0, 16]:
                record(
                    op, lambda x: function(x, axis), [laid(dtype, layout, start)], slack, axis=axis
                )
        if op in ("cumsum", "argsort"):
            record(op, lambda x: function(x, None), [view("float64", [])], slack, axis=None)


def creation():
    def case(op, function, dtype, slack=None, **settings):
        own = "float32" if dtype == "bfloat16" else dtype
        record(op, lambda: function(own), [], slack, dtype, of=dtype, **settings)

    for dtype, shape in sample("ones", 3, ALL, [[], [2, 3], [0, 2]]):
        case("ones", lambda own: np.ones(shape, own), dtype, shape=shape)
    for shape, k in [([3, 3], 0), ([2, 4], 1), ([4, 2], -1), ([2, 2], 2), ([0, 3], 0)]:
        case("eye", lambda own: np.eye(*shape, k, own), "int16", shape=shape, k=k)
    for dtype, *bounds in [
        ("int8", -128, 127, 50),
        ("int8", 100, -100, -70),
        ("int8", 3, 3, 1),
        ("int8", 5, 0, 2),
        ("uint64", 2**64 - 7, 2**64 - 1, 3),
        ("float16", 1, -2, -0.5),
        ("float32", 0, 0.3, 0.1),
        ("float64", 1, 1.3, 0.1),
        ("float64", 0.5, 0, 1),
    ]:
        given = bounds if dtype in INTEGERS else np.array(bounds, dtype)
        case("range", lambda own: np.arange(*given, dtype=own), dtype, 2, bounds=bounds)
    for dtype, start, stop, size in [
        *[("float64", 0.1, 0.7, size) for size in [0, 1, 2, 8]],
        ("float32", 2, -1, 8),
        ("bfloat16", 0, 1, 4),
        ("complex64", 1j, 2 - 1j, 4),
    ]:
        settings = {"bounds": [spelled(np.array(end)[()]) for end in (start, stop)], "len": size}
        case("linspace", lambda own: np.linspace(start, stop, size, dtype=own), dtype, **settings)
    for op in ["zeros_like", "ones_like"]:
        record(op, getattr(np, op), [laid("complex64", "transposed")])
    record("full_like", np.full_like, [laid("int16", "stepped"), view("int16", [4])])
    for indexing in ["xy", "ij"]:
        args = [view("int8", [2]), view("int8", [3], [-2], 30), view("int8", [2, 2], [1, 2])]
        record("meshgrid", lambda *x: np.meshgrid(*x, indexing=indexing), args, indexing=indexing)


def views():
    x = view("int32", [2, 1, 3, 1], [-7, 5, 2, 1], 30)
    for each in [x, view("bool", [1, 0, 1]), view("float16", [])]:
        record("squeeze", np.squeeze, [each], axis=None)
        record("flip", np.flip, [each], axis=None)
        record("flatten", np.ravel, [each])
        for axis in [0, -1]:
            record("insert_axis", lambda a: np.expand_dims(a, axis), [each], axis=axis)
    record("squeeze", lambda a: np.squeeze(a, -1), [x], axis=-1)
    record("flip", lambda a: np.flip(a, (0, -2)), [x], axis=[0, -2])
    record("permute", lambda a: a.transpose(-2, 0, -1, 1), [x], axis=[-2, 0, -1, 1])
    for shape in [[2, 2, 2, 3, 1], [2, 0, 3, 4]]:
        record("broadcast_to", lambda a: np.broadcast_to(a, shape), [x], shape=shape)


def assigned(x, place, value):
    x[place] = value
    return x


def copies():
    for dtype, layout, shape in sample("assign", 3, ALL, LAYOUTS, [[], [4], [3, 1]]):
        args = [laid(dtype, layout), view(dtype, shape, offset=40)]
        record("assign", lambda x, value: assigned(x, ..., value), args)
    for dtype, layout, axis in sample("concatenate", 4, ALL, LAYOUTS, [None, 0, -1]):
        shapes = [[0, 4], [2, 4]] if axis == 0 else [[3, 0], [3, 2]]
        args = [laid(dtype, layout), *(view(dtype, shape) for shape in shapes)]
        record("concatenate", lambda *x: np.concatenate(x, axis), args, axis=axis)
    for dtype, layout, axis in sample("stack", 3, ALL, LAYOUTS, [0, 1, -1]):
        args = [laid(dtype, layout), laid(dtype, layout, 40)]
        record("stack", lambda *x: np.stack(x, axis), args, axis=axis)
    record(
        "stack", lambda *x: np.stack(x), [view("int32", []), view("int32", [], offset=4)], axis=0
    )

    # One dtype needs few kernels, and these copy any dtype alike.
    arrays = [laid("int16", "stepped", TAME), view("int16", [2, 0])]
    for x, shift, axis in itertools.product(arrays, [0, 5, -2], [None, -1, [0, 1]]):
        record("roll", lambda a: np.roll(a, shift, axis), [x], shift=shift, axis=axis)
    record("roll", lambda a: np.roll(a, 3), [view("int16", [])], shift=3, axis=None)
    axis = [*range(6)]
    record("roll", lambda a: np.roll(a, 1, axis), [view("int16", [2] * 6)], shift=1, axis=axis)
    for mode in ["constant", "edge", "reflect", "symmetric", "wrap"]:
        for x, widths in [
            (view("int16", [3], offset=4), [[11, 14]]),
            (view("int16", [1], offset=4), [[2, 3]]),
            (laid("int16", "stepped"), [[1, 4], [2, 0]]),
            (view("int16", [2, 2], offset=4), [[1, 2]]),
            (view("int16", [0, 2]), [[mode == "constant", 0], [1, 1]]),
        ]:
            widths = np.array(widths, int).tolist()
            extra = {"constant_values": MEMORY["int16"][9]} if mode == "constant" else {}
            args = [x, view("int16", [], offset=9)]
            record("pad", lambda a, _: np.pad(a, widths, mode, **extra), args, mode=mode, by=widths)


def added(x, indices, values, axis):
    if axis is None:
        flat = x.flatten()
        np.add.at(flat, indices, values)
        return flat.reshape(x.shape)
    np.add.at(x, (slice(None),) * (axis % x.ndim) + (indices,), values)
    return x


def indexing():
    picks = [("int64", [2, -1, 0, 2]), ("int8", [[-3], [1]]), ("uint32", [1, 1]), ("int32", -2)]
    axes = [None, 0, -1]
    for dtype, layout, pick, axis in sample("take", 6, ALL, LAYOUTS, picks, axes):
        args = [laid(dtype, layout), listed(*pick)]
        record("take", lambda x, at: np.take(x, at, axis), args, axis=axis)
    for shape, axis, at in [([2, 3, 2, 2], 1, [[2], [0]]), ([2, 0], 1, []), ([], None, [0, -1])]:
        args = [view("int16", shape), listed("int64", at)]
        record("take", lambda x, at: np.take(x, at, axis), args, axis=axis)
    for dtype, layout, pick, axis in sample("scatter_add", 6, NUMBERS, LAYOUTS, picks, axes):
        x, at = laid(dtype, layout, TAME), listed(*pick)
        shape = list(np.take(built(x), built(at), axis).shape)
        values = number(dtype) if layout == "stepped" else view(dtype, shape, offset=40)
        record("scatter_add", lambda *a: added(*a, axis), [x, at, values], 32, axis=axis)


def lines():
    for dtype, layout, axis in sample("take_along_axis", 2, ALL, LAYOUTS, [0, -1]):
        each = [[2, 0, -1, 1]] if axis == 0 else [[3, 0], [-1, -1], [1, 2]]
        for at in [each, [[1]]]:
            args = [laid(dtype, layout), listed("int64", at)]
            record("take_along_axis", lambda *a: np.take_along_axis(*a, axis), args, axis=axis)
    for (dtype,), layout, axis in zip(sample("scatter", 2, ALL), ["dense", "stepped"], [0, 1]):
        values = view(dtype, [4], offset=40) if axis == 0 else number(dtype)
        args = [laid(dtype, layout), listed("int64", [-1, 0]), values]
        before = (slice(None),) * axis
        record("scatter", lambda x, at, new: assigned(x, (*before, at), new), args, axis=axis)


def masks():
    for dtype, layout, shape in sample("masked_select", 3, ALL, LAYOUTS, [[3, 4], [3]]):
        args = [laid(dtype, layout), view("bool", shape, offset=3)]
        record("masked_select", lambda x, mask: x[mask], args)
    for shape, mask in [([], True), ([2], False), ([0, 2], []), ([2, 2], [False, False])]:
        record(
            "masked_select", lambda x, mask: x[mask], [view("int16", shape), listed("bool", mask)]
        )
    forms = ["number", "row", "each"]
    for dtype, layout, shape, form in sample(
        "masked_assign", 5, ALL, LAYOUTS, [[3, 4], [3]], forms
    ):
        x, mask = laid(dtype, layout), view("bool", shape, offset=3)
        picked = list(built(x)[built(mask)].shape)
        values = view(dtype, picked[form == "row" :], offset=40)
        record("masked_assign", assigned, [x, mask, number(dtype) if form == "number" else values])
    for dtype, layout in sample("nonzero", 3, ALL, LAYOUTS):
        record("nonzero", np.nonzero, [laid(dtype, layout)])
    for x in [view("bool", [0, 2]), listed("bool", [False] * 3)]:
        record("nonzero", np.nonzero, [x])


begin()
for group in [binary, unary, casts, reductions, creation, views, copies, indexing, masks]:
    group()
scans_and_sorts()
lines()
