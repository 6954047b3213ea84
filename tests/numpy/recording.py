"""What the recorders share. Each `record_NAME.py` writes NAME.jsonl to stdout.

Each distinct kernel costs the test a compilation, so only a few combinations of an operation with a
dtype, a layout and a form are recorded, chosen to cover the most pairs of those. With `--all` every
operation gets every dtype; XP_ANSWERS then tells the test where that file is.

The first line holds a memory for each dtype. In the others, `op` is called with `args` and `with`,
and gives `expect`. An argument is a layout in its dtype's memory, or with `number` one element of it.
`slack` is the tolerance, in epsilons; without it even the sign of a zero must match. A line with
`dtypes` is a call without elements, which needs no kernel, and has the result's dtype for each dtype.
"""

import itertools
import json
import math
import random
import sys
import warnings

import numpy as np

warnings.simplefilter("ignore")
EVERYTHING = "--all" in sys.argv
rng = np.random.default_rng(5)

KINDS = {
    "bool": ["bool"],
    "signed": ["int8", "int16", "int32", "int64"],
    "unsigned": ["uint8", "uint16", "uint32", "uint64"],
    "half": ["float16", "bfloat16"],
    "float": ["float32", "float64"],
    "complex": ["complex64", "complex128"],
}
KIND = {dtype: kind for kind, dtypes in KINDS.items() for dtype in dtypes}
ALL = list(KIND)
INTEGERS = KINDS["signed"] + KINDS["unsigned"]
BITS = ["bool", *INTEGERS]
FLOATS = KINDS["half"] + KINDS["float"]
REALS = BITS + FLOATS
NUMBERS = ALL[1:]
REAL_NUMBERS = REALS[1:]

# A memory has hard values, and from TAME on ordinary ones.
TAME, LENGTH = 10, 80


def rounded(array, dtype):
    """NumPy has no bfloat16. It computes in float32 here, as xp does, and is then rounded."""
    if dtype != "bfloat16":
        return np.asarray(array).astype(dtype)
    single = np.asarray(array).astype(np.float32)
    bits = single.view(np.uint32).astype(np.uint64)
    bits = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16
    return np.where(np.isnan(single), single, bits.astype(np.uint32).view(np.float32))


def memory(dtype):
    count, nan, inf = LENGTH - TAME, np.nan, np.inf
    if dtype == "bool":
        return rng.random(LENGTH) < 0.5
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        signed = [-1, -7, info.min] if info.min else [1, info.max - 1, info.max // 2 + 1]
        hard = [0, *signed, info.max, 2, 3, info.bits - 1, info.bits, 100]
        return np.array(hard + rng.integers(max(info.min, -9), 10, count).tolist(), dtype)
    tame = rng.uniform(-2, 2, (2, count)).round(2)
    if dtype in FLOATS:
        return rounded([0.0, -0.0, 1, -2.5, nan, inf, -inf, 0.1, 0.5, 3e4, *tame[0]], dtype)
    hard = [0, 1, 1j, -2, complex(nan, 1), complex(1, nan), 1 - 1j, 3 + 4j, 3 - 0.5j, -0.25 + 8j]
    return rounded([*hard, *(tame[0] + 1j * tame[1])], dtype)


MEMORY = {dtype: memory(dtype) for dtype in ALL}


def spelled(value):
    """With the fewest digits that tell it from its neighbours."""
    if np.iscomplexobj(value):
        return [spelled(value.real), spelled(value.imag)]
    if isinstance(value, np.floating):
        return float(str(value)) if np.isfinite(value) else str(value)
    return int(value)


def emit(row):
    print(json.dumps(row, separators=(",", ":")))


def view(dtype, shape, strides=None, offset=TAME):
    return {"dtype": dtype, "shape": shape, "offset": offset} | (
        {"strides": strides} if strides else {}
    )


def number(dtype, offset=TAME + 1):
    return view(dtype, [], offset=offset) | {"number": True}


def listed(dtype, values):
    """An argument with values of its own."""
    array = np.array(values, dtype)
    return {"dtype": dtype, "shape": list(array.shape), "data": [spelled(x) for x in array.flat]}


def built(arg):
    if "data" in arg:
        values = [complex(*x) if isinstance(x, list) else x for x in arg["data"]]
        return np.array(values, arg["dtype"]).reshape(arg["shape"])
    own, shape = MEMORY[arg["dtype"]], arg["shape"]
    strides = arg.get("strides") or [math.prod(shape[at + 1 :]) for at in range(len(shape))]
    offsets = arg["offset"] + np.tensordot(np.array(strides, int), np.indices(shape), 1)
    assert np.all(offsets >= 0)
    return np.array(own[offsets])


def dtype_of(result, given):
    return "bfloat16" if given == "bfloat16" and result.dtype == "float32" else result.dtype.name


def record(op, function, args, slack=None, dtype=None, **settings):
    """`settings` go to the test, and `dtype` is that of the result if the arguments do not tell."""
    results = function(*map(built, args))
    expect = []
    for result in results if isinstance(results, tuple) else [results]:
        own = dtype or dtype_of(result, args[0]["dtype"] if args else None)
        data = [spelled(x) for x in rounded(result, own).flat]
        expect.append({"dtype": own, "shape": list(result.shape), "data": data})
    row = {"op": op, "args": args, "with": settings, "slack": slack, "expect": expect}
    emit({key: value for key, value in row.items() if value not in (None, {})})


def record_dtypes(op, function, count, dtypes, **settings):
    empty = {dtype: [built(view(dtype, [0, 2]))] * count for dtype in dtypes}
    results = {dtype: function(*args) for dtype, args in empty.items()}
    found = {dtype: dtype_of(result, dtype) for dtype, result in results.items()}
    shape = list(results[dtypes[0]].shape)
    emit({"op": op, "count": count, "with": settings, "shape": shape, "dtypes": found})


covered = set()


def sample(op, count, dtypes, *factors, allowed=lambda *_: True):
    """Picks `count` combinations of a dtype and one of each factor, of as many kinds as it can."""
    rows = [row for row in itertools.product(dtypes, *factors) if allowed(*row)]
    random.Random(op).shuffle(rows)

    def pairs(row):
        return set(itertools.combinations([op, *map(repr, row)], 2))

    def worth(row):
        kind = KIND[row[0]]
        is_new = (op, kind) not in covered
        return is_new, kind == "float", len(pairs(row) - covered)

    for wanted in dtypes if EVERYTHING else [None] * count:
        choices = [row for row in rows if wanted in (None, row[0])]
        # Once each kind has had its turn, floats have no precedence.
        fresh = any(worth(row)[0] for row in choices)
        best = max(choices, key=worth if fresh else lambda row: worth(row)[2])
        covered.update(pairs(best), [(op, KIND[best[0]])])
        yield best


def laid(dtype, layout, start=0):
    """Arrays of the shape [3, 4]."""
    strides, first = {
        "dense": (None, 0),
        "transposed": ([1, 3], 0),
        "stepped": ([-9, 2], 18),
    }[layout]
    return view(dtype, [3, 4], strides, start + first)


LAYOUTS = ["dense", "transposed", "stepped"]


def begin():
    emit({dtype: [spelled(x) for x in values] for dtype, values in MEMORY.items()})
