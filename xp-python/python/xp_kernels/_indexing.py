"""Subscripts, as NumPy reads them: views, gathers and scatters."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from . import _dtypes as dtypes
from . import _elementwise as elementwise
from . import _graph as graph
from . import _numbers as numbers
from ._axes import position
from ._graph import Node, Source
from ._shapes import ruler_along
from ._traced import Traced, node_of

_ALL = slice(None)


def _is_all(item: Any) -> bool:
    return isinstance(item, slice) and item.start is item.stop is item.step is None


def _integer(item: Any) -> Any:
    if numbers.kind_of(item) is bool or isinstance(item, (list, tuple)):
        raise TypeError(f"a fused function cannot index with a {numbers.kind_of(item).__name__}")
    return item if numbers.kind_of(item) is int else operator.index(item)


def _items(key: Any, rank: int) -> list[Any]:
    """The subscript with an item for each axis. An ellipsis stays before the slices that it means."""
    given = list(key) if isinstance(key, tuple) else [key]
    missing = rank - sum(item is not None and item is not ... for item in given)
    ellipses = sum(item is ... for item in given)
    if missing < 0 or ellipses > 1:
        raise IndexError(f"the subscript has too many items for an array of {rank} axes")
    items: list[Any] = []
    for item in given if ellipses else [*given, ...]:
        if item is ...:
            items += [..., *[_ALL] * missing]
        elif isinstance(item, slice):
            parts = item.start, item.stop, item.step
            items.append(slice(*(None if part is None else _integer(part) for part in parts)))
        elif isinstance(item, Traced) and item.dtype.kind not in "iu":
            raise TypeError(
                f"a fused function cannot index with {item.dtype}; for a mask, use `where`"
            )
        else:
            items.append(item if item is None or isinstance(item, Traced) else _integer(item))
    return items


def _real(items: list[Any]) -> list[Any]:
    return [item for item in items if item is not None and item is not ...]


def _source_of(node: Node) -> Source:
    if node.source is None:
        raise TypeError(
            "a fused function can slice and index only its arguments, before it writes them; index "
            "those and compute afterwards, or use `xp_kernels.neighbour`"
        )
    return node.source


def _selected(node: Node, items: list[Any]) -> Node:
    """The view that has a slice or an integer for each axis."""
    if all(map(_is_all, items)):
        return node
    source, tracing = _source_of(node), graph.tracing()

    def resolved(item: Any, args: tuple[Any, ...]) -> Any:
        if isinstance(item, slice):
            return slice(
                *(numbers.value_of(one, args) for one in (item.start, item.stop, item.step))
            )
        return numbers.value_of(item, args)

    def dim(item: slice, whole: graph.Dim) -> graph.Dim:
        def extent(args: tuple[Any, ...]) -> int:
            return len(range(numbers.extent_in(whole, args, tracing.derived))[resolved(item, args)])

        return (
            whole
            if _is_all(item)
            else frozenset([(tracing.derive(extent, f"{graph.listed(whole)} at {item}"), None)])
        )

    key = tracing.derive(lambda args: tuple([resolved(item, args) for item in items]), repr(items))
    dims = [dim(item, whole) for item, whole in zip(items, node.dims) if isinstance(item, slice)]
    return graph.given(replace(source, keys=(*source.keys, key)), node.dtype, dims)


def _unsigned(index: Any, dim: graph.Dim) -> Node:
    """An index that may count from the end, as one that counts from the start."""
    if isinstance(index, Traced) and (index.dtype.kind == "u" or graph.is_coordinate(index.node)):
        return node_of(index, "uint64")
    index = elementwise.astype(index, "int64")
    return node_of(elementwise.where(index < 0, index + numbers.extent_of(dim), index), "uint64")


def _indices(dims: Sequence[graph.Dim], items: list[Any]) -> list[Node]:
    """For a subscript with arrays and with only whole slices, an index for each axis. They have the
    rank of what the subscript selects."""
    wholes = iter(dims)
    pairs = [(item, None if item is None or item is ... else next(wholes)) for item in items]
    picking = [at for at, (item, dim) in enumerate(pairs) if dim is not None and not _is_all(item)]
    picked = {at: _unsigned(pairs[at][0], pairs[at][1] or graph.UNIT) for at in picking}
    # NumPy puts the axes of the index arrays where those stand, if they stand together, or else first.
    is_together = picking[-1] - picking[0] + 1 == len(picking)
    others = [at for at, item in enumerate(items) if at not in picked and item is not ...]
    before = sum(at < picking[0] for at in others) if is_together else 0
    count = max(node.rank for node in picked.values())

    def padded(node: Node, axes_after: int) -> Node:
        ahead = len(others) + count - axes_after - node.rank
        return graph.rearranged(node, [*[None] * ahead, *range(node.rank), *[None] * axes_after])

    indices = []
    for at, (_, dim) in enumerate(pairs):
        if at in picked:
            indices.append(padded(picked[at], len(others) - before))
        elif dim is not None:
            place = others.index(at)
            after = len(others) - 1 - place + (count if place < before else 0)
            indices.append(padded(ruler_along(dim, 0), after))
    return indices


def gathered(node: Node, indices: Sequence[Node]) -> Node:
    source = _source_of(node)

    def emit(stage: Any, values: list[int]) -> Any:
        view = stage.whole(source, node.dtype, "gathered", node.rank)
        return stage.builder.apply("gathered", [view, *values])

    return graph.elementwise(node.dtype, node.dtype, indices, emit)


def get_items(x: Traced, key: Any) -> Traced:
    items = _items(key, x.ndim)
    if any(isinstance(item, Traced) for item in items):
        node = _selected(x.node, [one if isinstance(one, slice) else _ALL for one in _real(items)])
        items = [_ALL if isinstance(item, slice) else item for item in items]
        return Traced(gathered(node, _indices(node.dims, items)))
    node = _selected(x.node, _real(items))
    old = iter(range(node.rank))
    picks = [item and next(old) for item in items if item is None or isinstance(item, slice)]
    return Traced(node if len(picks) == node.rank else graph.rearranged(node, picks), x)


def _scatter(target: Traced, key: Any, value: Any, adds: bool) -> None:
    own, items = target.start, _items(key, target.ndim)
    if any(isinstance(item, slice) and not _is_all(item) for item in items):
        raise TypeError("a fused function cannot write to a slice; pass that as an argument")
    if all(map(_is_all, _real(items))):
        raise TypeError("a scatter needs an index")
    indices, node = _indices(own.dims, items), graph.cast(node_of(value, own.dtype), own.dtype)
    dims = graph.broadcast([index.dims for index in indices])
    if node.rank > len(dims):
        raise ValueError(f"a value of {node.rank} axes cannot be stored in {len(dims)}")
    graph.tracing().expect_fit(node.dims, dims)
    target.scatter(graph.Scatter(tuple(indices), node, adds))


def set_items(x: Traced, key: Any, value: Any) -> None:
    if all(item is ... or _is_all(item) for item in _items(key, x.ndim)):
        x.assign(node_of(value, x.start.dtype))
    else:
        _scatter(x, key, value, adds=False)


def add_at(x: Traced, indices: Any, values: Any) -> None:
    """Adds the values to `x[indices]`, each of them even where an index repeats, as `np.add.at`."""
    if dtypes.level(node_of(values).dtype) > dtypes.level(x.start.dtype):
        raise TypeError(f"values of {node_of(values).dtype} cannot be added to {x.dtype}")
    _scatter(x, indices, values, adds=True)


def take(x: Traced, indices: Any, axis: int | None = None) -> Traced:
    if axis is None and x.ndim != 1:
        raise ValueError("`take` in a fused function needs an `axis`")
    return x[(*[_ALL] * position(0 if axis is None else axis, x.ndim), indices)]


def take_along_axis(x: Traced, indices: Traced, axis: int = -1) -> Traced:
    if indices.ndim != x.ndim:
        raise ValueError(f"the array has {x.ndim} axes, but the indices have {indices.ndim}")
    key = [Traced(ruler_along(dim, x.ndim - 1 - at)) for at, dim in enumerate(x.node.dims)]
    key[position(axis, x.ndim)] = indices
    return x[tuple(key)]
