"""The functions that look along axes: reductions, running totals and neighbours."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from . import _dtypes as dtypes
from . import _elementwise as elementwise
from . import _graph as graph
from ._traced import Traced, dtype_of, node_of

# fmt: off
__all__ = [
    "all", "any", "argmax", "argmin", "coordinate", "cumprod", "cumsum", "max", "mean", "min",
    "neighbour", "prod", "roll", "std", "sum", "var",
]
# fmt: on

Axis = int | Sequence[int] | None


def integers(given: Any) -> list[int]:
    return list(map(operator.index, given if isinstance(given, (tuple, list)) else [given]))


def position(axis: int, rank: int) -> int:
    if not -rank <= operator.index(axis) < rank:
        raise ValueError(f"the axis {axis} is out of range for an array of {rank} axes")
    return operator.index(axis) % rank


def positions(axis: Axis, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    found = [position(one, rank) for one in integers(axis)]
    if len(set(found)) < len(found):
        raise ValueError(f"{axis} names an axis twice")
    return found


def _reduce(step: str, node: graph.Node, axis: Axis, keepdims: bool, dtype: str) -> Traced:
    gone = sorted(positions(axis, node.rank))
    if not gone:
        return Traced(graph.cast(node, dtype))
    return Traced(graph.reduced(step, node, gone, bool(keepdims), dtype, dtypes.working(dtype)))


def _summands(x: Any, dtype: Any, default: dict[str, str]) -> tuple[graph.Node, str]:
    """The operand of a total, and the total's dtype. `default` has that for some kinds."""
    own = dtype_of(x)[0]
    if dtype is None:
        name = default.get(dtypes.kind(own), own)
        return node_of(x, name), name
    name = dtypes.named(dtype)
    return node_of(elementwise.astype(x, name), name), name


_TOTALS = {"b": "int64", "i": "int64", "u": "uint64"}


def sum(x: Any, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False) -> Traced:
    node, name = _summands(x, dtype, _TOTALS)
    return _reduce("Any" if name == "bool" else "Sum", node, axis, keepdims, name)


def prod(x: Any, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False) -> Traced:
    node, name = _summands(x, dtype, _TOTALS)
    return _reduce("All" if name == "bool" else "Prod", node, axis, keepdims, name)


def _count(x: Traced, axis: Axis) -> Any:
    return math.prod(x.shape[at] for at in positions(axis, x.ndim))


def mean(x: Any, axis: Axis = None, dtype: Any = None, *, keepdims: bool = False) -> Traced:
    node, name = _summands(x, dtype, dict.fromkeys("biu", "float64"))
    if dtypes.kind(name) == "f":
        return _reduce("Mean", node, axis, keepdims, name)
    return (sum(x, axis, name, keepdims=keepdims) / _count(Traced(node), axis)).astype(name)


def var(x: Any, axis: Axis = None, *, ddof: Any = 0, keepdims: bool = False) -> Traced:
    gap = x - mean(x, axis, keepdims=True)
    squares = gap * gap if gap.dtype.kind == "f" else gap.real * gap.real + gap.imag * gap.imag
    if type(ddof) is int and ddof == 0:
        return mean(squares, axis, keepdims=keepdims)
    freedom = _count(gap, axis) - ddof
    return sum(squares, axis, keepdims=keepdims) / (freedom * (freedom > 0))


def std(x: Any, axis: Axis = None, *, ddof: Any = 0, keepdims: bool = False) -> Traced:
    return elementwise.sqrt(var(x, axis, ddof=ddof, keepdims=keepdims))


def _ordered(name: str, x: Any) -> tuple[graph.Node, str]:
    dtype = dtype_of(x)[0]
    if dtypes.kind(dtype) == "c":
        raise TypeError(f"`{name}` does not take complex numbers")
    return node_of(x, dtype), dtype


def _extreme(step: str) -> Callable[..., Traced]:
    def extreme(x: Any, axis: Axis = None, *, keepdims: bool = False) -> Traced:
        node, dtype = _ordered(step.lower(), x)
        return _reduce(step, node, axis, keepdims, dtype)

    return extreme


def _place(step: str) -> Callable[..., Traced]:
    def place(x: Any, axis: int | None = None, *, keepdims: bool = False) -> Traced:
        node = _ordered(step.lower(), x)[0]
        if node.rank == 0:
            return elementwise.astype(0, "int64")
        axis = None if axis is None else operator.index(axis)
        return _reduce(step, node, axis, keepdims, "uint64").astype("int64")

    return place


def _truth(step: str) -> Callable[..., Traced]:
    def truth(x: Any, axis: Axis = None, *, keepdims: bool = False) -> Traced:
        return _reduce(step, node_of(x, "bool"), axis, keepdims, "bool")

    return truth


min, max, argmin, argmax = _extreme("Min"), _extreme("Max"), _place("ArgMin"), _place("ArgMax")
any, all = _truth("Any"), _truth("All")


def _running(step: str) -> Callable[..., Traced]:
    def running(x: Any, axis: int | None = None, dtype: Any = None) -> Traced:
        node, name = _summands(x, dtype, _TOTALS)
        if axis is None and node.rank != 1:
            raise ValueError("a running total in a fused function needs an `axis`")
        at = position(0 if axis is None else axis, node.rank)

        def emit(stage: Any, axes: graph.Axes, value: int) -> Any:
            return stage.builder.running(step, value, axes[at])

        return Traced(graph.along(node, name, node.held, emit))

    return running


cumsum, cumprod = _running("Sum"), _running("Prod")


def coordinate(x: Any, axis: int) -> Traced:
    """Where each element of `x` lies along an axis, as int64."""
    node = node_of(x)
    at = position(axis, node.rank)

    def emit(stage: Any, axes: graph.Axes, value: int) -> Any:
        return stage.builder.coordinate(value, axes[at])

    return Traced(graph.along(node, "int64", "uint64", emit))


def neighbour(
    x: Any, axis: Axis, offset: int | Sequence[int], mode: str = "reflect", cval: float = 0.0
) -> Traced:
    """The element that lies so much further along each axis.

    Beyond the edge, `mode` means what it does in `scipy.ndimage`: "reflect", "mirror", "nearest",
    "wrap", or "constant" for `cval`.
    """
    node, offsets, fill = node_of(x), integers(offset), float(cval)
    chosen = positions(axis, node.rank)
    if len(chosen) != len(offsets):
        raise ValueError(f"there are {len(chosen)} axes, but {len(offsets)} offsets")
    if mode not in ("reflect", "mirror", "nearest", "wrap", "constant"):
        raise ValueError(f"there is no mode {mode!r}")

    def emit(stage: Any, axes: graph.Axes, value: int) -> Any:
        return stage.builder.neighbour(value, [axes[at] for at in chosen], offsets, mode, fill)

    return Traced(graph.along(node, node.dtype, node.held, emit))


def roll(x: Any, shift: int | Sequence[int], axis: Axis = None) -> Traced:
    rank, shifts = node_of(x).rank, integers(shift)
    if axis is None and rank != 1:
        raise ValueError("`roll` in a fused function needs an `axis`")
    chosen = positions(axis, rank)
    offsets = [-one for one in shifts] * (len(chosen) if len(shifts) == 1 else 1)
    return neighbour(x, chosen, offsets, "wrap")
