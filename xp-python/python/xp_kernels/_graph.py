"""What tracing a function records: a graph of nodes, each of which can add itself to the IR.

NumPy drops an axis that is reduced, and adds and moves axes freely. In the IR, all arrays of a
function have the same axes, and a reduced one stays with the extent 1. So a node is lowered for an
assignment of its own dimensions to the IR's axes, which are counted from the end as -1, -2 and so
on. An argument that is needed under two assignments is passed twice, with different strides.
"""

import struct
import sys
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from . import _dtypes as dtypes

if TYPE_CHECKING:
    from ._lower import Stage

# An argument's position and one of its axes; or the position of a derived number, and None.
Extent = tuple[int, int | None]
# Extents that broadcast to one. With none, that is 1.
Dim = frozenset[Extent]
Axes = tuple[int, ...]
UNIT: Dim = frozenset()

# The lists that a call's values are in. Derived values are computed from the arguments by Python.
ARGUMENT, DERIVED, RESULT = range(3)


@dataclass(eq=False)
class Tracing:
    """The state of one trace."""

    file: str
    line: int
    derived: list[Callable[[tuple[Any, ...]], Any]] = field(default_factory=list)
    # In each pair, the first must broadcast to the second.
    fits: list[tuple[Dim, Dim]] = field(default_factory=list)
    # A formula for each derived value, which tells it from the others.
    formulas: list[str] = field(default_factory=list)
    # The positions of the arguments that have been written so far, and of those that were used after another was written.
    written: set[int] = field(default_factory=set)
    used_late: set[int] = field(default_factory=set)

    def derive(self, compute: Callable[[tuple[Any, ...]], Any], formula: str) -> int:
        if formula not in self.formulas:
            self.derived.append(compute)
            self.formulas.append(formula)
        return self.formulas.index(formula)

    def expect_fit(self, dims: Sequence[Dim], target: Sequence[Dim]) -> None:
        padded = [UNIT] * (len(dims) - len(target)) + list(target)
        pairs = zip(reversed(dims), reversed(padded))
        self.fits += [(own, other) for own, other in pairs if not own <= other]


CURRENT: ContextVar[Tracing | None] = ContextVar("xp_kernels.tracing", default=None)


def tracing() -> Tracing:
    current = CURRENT.get()
    if current is None:
        raise TypeError("this works only within a function under `@xp_kernels.fuse`")
    return current


def users_line() -> int:
    """The line that is running in the traced function's file."""
    current, frame = tracing(), sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename != current.file:
        frame = frame.f_back
    return frame.f_lineno if frame.f_code.co_filename == current.file else current.line


@dataclass(frozen=True)
class Source:
    """A value of the call, after the derived subscripts that `keys` names."""

    slot: tuple[int, int]
    keys: tuple[int, ...] = ()


def listed(dim: Dim) -> tuple[Extent, ...]:
    """A dimension's extents, in an order that is the same in every process."""
    return tuple(sorted(dim, key=str))


def plain(rank: int) -> Axes:
    return tuple(range(-rank, 0))


def last(axes: Axes, count: int) -> Axes:
    return axes[len(axes) - count :]


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    dtype: str
    # The type of its value in the IR. That of a narrow float is mostly float32, not yet rounded.
    # That of a coordinate is uint64, though its dtype is int64.
    held: str
    dims: tuple[Dim, ...]
    # The assignment under which what it is computed from keeps its own.
    axes: Axes
    # Gives the nodes that it needs under an assignment, each with its own.
    needs: Callable[[Axes], list[tuple["Node", Axes]]]
    # Takes their values, and gives its own.
    emit: Callable[["Stage", Axes, list[int]], int]
    # Whether it is computed from Python's numbers alone, and so takes the dtype of other operands.
    is_weak: bool = False
    # Whether it depends on a reduction, a neighbour or a running total.
    looks_along: bool = False
    # Where it is, if it is an array of the call.
    source: Source | None = None
    line: int = field(default_factory=users_line)

    @property
    def rank(self) -> int:
        return len(self.dims)


def leaf(dtype: str, dims: Iterable[Dim], emit: Callable[["Stage", Axes], int]) -> Node:
    dims = tuple(dims)
    return Node(dtype, dtype, dims, plain(len(dims)), lambda _: [], lambda s, a, _: emit(s, a))


def given(source: Source, dtype: str, dims: Iterable[Dim]) -> Node:
    node = leaf(dtype, dims, lambda stage, axes: stage.element(source, dtype, axes))
    return replace(node, source=source)


def ruler(dim: Dim) -> Node:
    """The numbers from 0 up to an extent."""
    node = leaf("uint64", [dim], lambda stage, axes: stage.coordinate(dim, axes[0]))
    return replace(node, dtype="int64")


def constant(value: Any, dtype: str) -> Node:
    """A Python number as one of a dtype that is computed in, and whose kind is not lower."""
    kind = dtypes.kind(dtype)
    if kind == "c":
        parts = [constant(part, dtypes.real(dtype)) for part in (value.real, value.imag)]
        return apply("complex", dtype, *parts)
    if kind == "f":
        # `struct` rounds as the kernel would, and without a byte order it lets floats overflow.
        packed = struct.pack("f" if dtype == "float32" else "d", value)
        bits = int.from_bytes(packed, sys.byteorder)
    elif kind != "b" and not dtypes.bounds(dtype)[0] <= value <= dtypes.bounds(dtype)[1]:
        raise OverflowError(f"the integer {value} is out of range for {dtype}")
    else:
        bits = value % (1 << 64)
    return leaf(dtype, [], lambda stage, _: stage.builder.constant(dtype, bits))


def broadcast(all_dims: Sequence[Sequence[Dim]]) -> tuple[Dim, ...]:
    rank = max(map(len, all_dims), default=0)
    return tuple(UNIT.union(*(d[at] for d in all_dims if len(d) >= -at)) for at in plain(rank))


def elementwise(
    dtype: str, held: str, operands: Sequence[Node], emit: Callable[["Stage", list[int]], int]
) -> Node:
    dims = broadcast([operand.dims for operand in operands])
    usual = plain(len(dims))
    special = (one.axes for one in operands if one.rank == len(dims) and one.axes != usual)
    return Node(
        dtype,
        held,
        dims,
        next(special, usual),
        lambda axes: [(operand, last(axes, operand.rank)) for operand in operands],
        lambda stage, _, values: emit(stage, values),
        looks_along=any(operand.looks_along for operand in operands),
    )


def apply(step: str, dtype: str, *operands: Node) -> Node:
    """A step of the IR on operands that are held in the types which it takes."""
    held = dtypes.working(dtype)
    return elementwise(dtype, held, operands, lambda stage, some: stage.builder.apply(step, some))


def spread(node: Node, *others: Node) -> Node:
    """The node's value, broadcast to the shapes of others too."""
    for other in others:
        node = elementwise(
            node.dtype, node.held, [node, other], lambda s, some: s.builder.apply("spread", some)
        )
    return node


def is_coordinate(node: Node) -> bool:
    return (node.dtype, node.held) == ("int64", "uint64")


def held_as(node: Node, held: str) -> Node:
    if node.held == held:
        return node
    return elementwise(held, held, [node], lambda stage, some: stage.builder.cast(some[0], held))


def cast(node: Node, dtype: str) -> Node:
    """The node's value, really rounded to a dtype."""
    return replace(held_as(node, dtype), dtype=dtype, is_weak=False, source=None)


def rearranged(node: Node, picks: Sequence[int | None]) -> Node:
    """The node with its dimensions in another order, among new ones where `picks` has None."""
    return replace(
        node,
        dims=tuple(UNIT if pick is None else node.dims[pick] for pick in picks),
        axes=plain(len(picks)),
        needs=lambda axes: [(node, tuple(axes[picks.index(at)] for at in range(node.rank)))],
        emit=lambda stage, axes, values: values[0],
        source=None,
    )


def along(node: Node, dtype: str, held: str, emit: Callable[["Stage", Axes, int], int]) -> Node:
    """A value of the node's shape, for which a step looks along the node's axes."""
    return Node(
        dtype,
        held,
        node.dims,
        node.axes,
        lambda axes: [(node, axes)],
        lambda stage, axes, values: emit(stage, axes, values[0]),
        looks_along=True,
    )


def reduced(step: str, node: Node, gone: Sequence[int], keep: bool, dtype: str, held: str) -> Node:
    kept = [at for at in range(node.rank) if keep or at not in gone]

    def inner(axes: Axes) -> Axes:
        if len(gone) == node.rank:
            # Every extent of the result is 1, and positions are counted in the order of the axes.
            return plain(node.rank)
        chosen = dict(zip(kept, axes))
        for at in gone:
            wishes = (node.axes[at], *range(-1, -node.rank - 1, -1))
            chosen.setdefault(at, next((w for w in wishes if w not in chosen.values()), 0))
        return tuple(chosen[at] for at in range(node.rank))

    def emit(stage: "Stage", axes: Axes, values: list[int]) -> int:
        return stage.builder.reduce(step, values[0], [inner(axes)[at] for at in gone])

    dims = tuple(UNIT if at in gone else node.dims[at] for at in kept)
    axes = tuple(node.axes[at] for at in kept)
    return Node(dtype, held, dims, axes, lambda axes: [(node, inner(axes))], emit, looks_along=True)


@dataclass(frozen=True)
class Scatter:
    """Values that are written or added to some items of an array."""

    # For each axis of the array, as uint64.
    indices: tuple[Node, ...]
    value: Node
    adds: bool
    line: int = field(default_factory=users_line)
