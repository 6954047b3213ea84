"""The functions that make arrays of a shape, or move an array's axes."""

from dataclasses import replace
from typing import Any

from . import _dtypes as dtypes
from . import _graph as graph
from . import _numbers as numbers
from ._axes import Axis, integers, position, positions
from ._traced import Traced, dtype_of, node_of

# fmt: off
__all__ = [
    "arange", "broadcast_to", "expand_dims", "full", "full_like", "ones", "ones_like", "swapaxes",
    "transpose", "zeros", "zeros_like",
]
# fmt: on


def ruler_along(dim: graph.Dim, axes_after: int) -> graph.Node:
    return graph.rearranged(graph.ruler(dim), [0] + [None] * axes_after)


def full(shape: Any, fill_value: Any, dtype: Any = None) -> Traced:
    extents = shape if isinstance(shape, (tuple, list)) else [shape]
    dims = tuple(map(numbers.dim_of, extents))
    name = dtype_of(fill_value)[0] if dtype is None else dtypes.named(dtype)
    node = graph.cast(node_of(fill_value, name), name)
    if node.rank > len(dims):
        raise ValueError(f"a value of {node.rank} axes cannot fill {len(dims)}")
    graph.tracing().expect_fit(node.dims, dims)
    rulers = (ruler_along(dim, len(dims) - 1 - at) for at, dim in enumerate(dims))
    return Traced(replace(graph.spread(node, *rulers), dims=dims))


def zeros(shape: Any, dtype: Any = "float64") -> Traced:
    return full(shape, 0, dtype)


def ones(shape: Any, dtype: Any = "float64") -> Traced:
    return full(shape, 1, dtype)


def full_like(x: Traced, fill_value: Any, dtype: Any = None) -> Traced:
    return full(x.shape, fill_value, x.dtype if dtype is None else dtype)


def zeros_like(x: Traced, dtype: Any = None) -> Traced:
    return full_like(x, 0, dtype)


def ones_like(x: Traced, dtype: Any = None) -> Traced:
    return full_like(x, 1, dtype)


def broadcast_to(x: Traced, shape: Any) -> Traced:
    return Traced(full(shape, x).node, x)


def arange(stop: Any, *, dtype: Any = "int64") -> Traced:
    """The integers from 0 up to a number, such as an extent of an argument."""
    node, name = graph.ruler(numbers.dim_of(stop)), dtypes.named(dtype)
    return Traced(node if name == node.dtype else graph.cast(node, name))


def transpose(x: Traced, axes: Axis = None) -> Traced:
    order = positions(axes, x.ndim)[:: -1 if axes is None else 1]
    if len(order) != x.ndim:
        raise ValueError(f"{axes} is no order of {x.ndim} axes")
    return Traced(graph.rearranged(x.node, order), x)


def swapaxes(x: Traced, axis1: int, axis2: int) -> Traced:
    one, other = position(axis1, x.ndim), position(axis2, x.ndim)
    return transpose(x, [{one: other, other: one}.get(at, at) for at in range(x.ndim)])


def expand_dims(x: Traced, axis: Axis) -> Traced:
    rank, old = x.ndim + len(integers(axis)), iter(range(x.ndim))
    new = positions(axis, rank)
    return Traced(
        graph.rearranged(x.node, [None if at in new else next(old) for at in range(rank)]), x
    )
