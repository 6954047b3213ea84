"""Turns nodes into fused functions of the IR, and those into a program for the compiled module."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import _core
from . import _graph as graph
from ._graph import Axes, Dim, Node, Source


class Place(NamedTuple):
    """How a call finds one argument of a fused function."""

    # None for an array that lends only its extent, which `ruler` has.
    slot: tuple[int, int] | None
    keys: tuple[int, ...] = ()
    # The IR's axis for each dimension, or None for a whole array.
    axes: Axes | None = None
    is_written: bool = False
    ruler: tuple[graph.Extent, ...] = ()


class Launch(NamedTuple):
    """A call of a fused function, or with `chosen` of its gradient for those parameters."""

    function: _core.Function
    # How many axes its arrays are given.
    rank: int
    inputs: Sequence[Place]
    outputs: Sequence[Place]
    cotangents: Sequence[Place] = ()
    chosen: Sequence[str] = ()
    adds: bool = False


@dataclass
class Plan:
    """A program in the making."""

    name: str
    # Those of the arguments.
    names: Sequence[str]
    tracing: graph.Tracing
    contract: bool
    fast_math: bool
    results: list[tuple[str, tuple[Dim, ...]]] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)

    def allocate(self, dtype: str, dims: tuple[Dim, ...]) -> Source:
        self.results.append((dtype, dims))
        return Source((graph.RESULT, len(self.results) - 1))

    def store(self, results: Iterable[tuple[Source, Node]], updates: dict[Source, Node]) -> None:
        """Computes values into results, and into arguments."""
        stage, results = Stage(self), list(results)
        for source, node in updates.items():
            stage.load(source, node)
        values = [stage.result(node) for _, node in results]
        stores = [stage.result(node, graph.plain(node.rank)) for node in updates.values()]
        for source, value in zip(updates, stores):
            stage.builder.apply("store", [stage.references[source], value])
        outputs = [Place(source.slot, (), node.axes, True) for source, node in results]
        if results or updates:
            self.launches.append(stage.finish(values, outputs))

    def stored(self, node: Node) -> Node:
        """The node's value, which a launch of its own has put in a temporary."""
        source = self.allocate(node.dtype, node.dims)
        self.store([(source, node)], {})
        return graph.given(source, node.dtype, node.dims)

    def scatter(self, target: Source, scatter: graph.Scatter) -> None:
        # A statement runs once for each element of its function's arguments, so those must have
        # just the shape of the indices.
        nodes = [self.stored(n) if n.looks_along else n for n in (scatter.value, *scatter.indices)]
        stage, role = Stage(self), "added" if scatter.adds else "scattered"
        values = [stage.lower(node, graph.plain(node.rank)) for node in nodes]
        # A result is contiguous, so a slice can stand for it, which needs no strides.
        is_slice = scatter.adds and len(scatter.indices) == 1 and target.slot[0] == graph.RESULT
        view = stage.whole(
            target, scatter.value.dtype, "bins" if is_slice else role, len(scatter.indices)
        )
        stage.builder.at(scatter.line)
        stage.builder.apply(role, [view, *values])
        self.launches.append(stage.finish([], []))

    def program(self, returned_count: int, as_tuple: bool) -> _core.Program:
        derived = tuple(self.tracing.derived)

        def derive(args: tuple[Any, ...]) -> tuple[Any, ...]:
            return tuple([compute(args) for compute in derived])

        return _core.Program(
            [(name, at in self.tracing.used_late) for at, name in enumerate(self.names)],
            derive if derived else None,
            [
                (graph.listed(own), graph.listed(other))
                for own, other in dict.fromkeys(self.tracing.fits)
            ],
            [(dtype, list(map(graph.listed, dims))) for dtype, dims in self.results],
            returned_count,
            as_tuple,
            self.launches,
        )


class Stage:
    """One fused function in the making."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.builder = _core.Builder(plan.name, plan.tracing.file, plan.tracing.line)
        # The name and the place of each parameter.
        self.params: dict[str, Place] = {}
        self.references: dict[Source, int] = {}
        self._passed: dict[tuple[Place, str], int] = {}
        self._lowered: dict[tuple[Node, Axes], int] = {}
        self._rank = 0

    def _param(self, place: Place, dtype: str, role: str, rank: int = 0) -> int:
        if (place, dtype) not in self._passed:
            if place.slot is None:
                name = "ruler"
            elif place.slot[0] == graph.ARGUMENT:
                name = self.plan.names[place.slot[1]]
            else:
                name = "number" if place.slot[0] == graph.DERIVED else "result"
            while name in self.params:
                name += "_"
            self.params[name] = place
            self._passed[place, dtype] = self.builder.param(name, dtype, role, rank)
        return self._passed[place, dtype]

    def element(self, source: Source, dtype: str, axes: Axes) -> int:
        return self._param(Place(source.slot, source.keys, axes), dtype, "element")

    def whole(self, source: Source, dtype: str, role: str, rank: int) -> int:
        return self._param(
            Place(source.slot, source.keys, None, role != "gathered"), dtype, role, rank
        )

    def coordinate(self, dim: Dim, axis: int) -> int:
        ruler = self._param(Place(None, (), (axis,), ruler=graph.listed(dim)), "uint8", "element")
        return self.builder.coordinate(ruler, axis)

    def load(self, source: Source, like: Node) -> None:
        """Makes an argument a parameter that is updated in place, and reads it through that."""
        place = Place(source.slot, (), graph.plain(like.rank))
        self.references[source] = self._param(
            place._replace(is_written=True), like.dtype, "updated"
        )
        self._passed[place, like.dtype] = self.builder.apply("load", [self.references[source]])

    def lower(self, root: Node, root_axes: Axes) -> int:
        # A long formula would overflow Python's stack in a recursion.
        pending = [(root, root_axes)]
        while pending:
            node, axes = pending[-1]
            needs = node.needs(axes)
            if missing := [need for need in needs if need not in self._lowered]:
                pending += reversed(missing)
            elif pending.pop() not in self._lowered:
                self._rank = max(self._rank, -min(axes, default=0))
                self.builder.at(node.line)
                values = [self._lowered[need] for need in needs]
                self._lowered[node, axes] = node.emit(self, axes, values)
        return self._lowered[root, root_axes]

    def result(self, node: Node, axes: Axes | None = None) -> int:
        """The node's value in its own dtype."""
        value = self.lower(node, node.axes if axes is None else axes)
        return value if node.held == node.dtype else self.builder.cast(value, node.dtype)

    def finish(self, values: Sequence[int], outputs: Sequence[Place]) -> Launch:
        function = self.builder.finish(values, self.plan.contract, self.plan.fast_math)
        return Launch(function, self._rank, list(self.params.values()), outputs)
