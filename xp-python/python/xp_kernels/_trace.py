"""One trace of a function, for arguments of some kinds, and the programs that are made of it."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from . import _core
from . import _dtypes as dtypes
from . import _elementwise as elementwise
from . import _graph as graph
from . import _numbers as numbers
from ._graph import Node, Source
from ._indexing import gathered
from ._lower import Place, Plan, Stage
from ._traced import Traced, node_of


@contextlib.contextmanager
def _within(tracing: graph.Tracing) -> Iterator[None]:
    token = graph.CURRENT.set(tracing)
    try:
        yield
    finally:
        graph.CURRENT.reset(token)


def _stand_in(at: int, kind: Any) -> Any:
    """What the function gets for the argument at a position. `_core.kinds` gives the kinds."""
    if isinstance(kind, type):
        return numbers.Number(
            kind, lambda args: args[at], f"argument {at}", frozenset([at]), argument=at
        )
    if kind[0] is None:
        return kind[1]
    dims = [frozenset([(at, axis)]) for axis in range(kind[1] or 0)]
    array = Traced(graph.given(Source((graph.ARGUMENT, at)), kind[0], dims))
    array.position, array.scalar_position = (None, at) if kind[1] is None else (at, None)
    return array


class Trace:
    def __init__(self, function: Callable[..., Any], kinds: tuple[Any, ...], blank: Plan) -> None:
        """`blank` is a plan with nothing in it yet."""
        self._blank, self._gradients = blank, dict[Any, _core.Program]()
        with _within(blank.tracing):
            args = [_stand_in(at, kind) for at, kind in enumerate(kinds)]
            arrays = {at: arg for at, arg in enumerate(args) if isinstance(arg, Traced)}
            self._arrays = {at: array.start for at, array in arrays.items()}
            returned = function(args)
            self.as_tuple = isinstance(returned, (tuple, list))
            values = returned if self.as_tuple else [] if returned is None else [returned]
            self._results = [x if isinstance(x, Traced) else Traced(node_of(x)) for x in values]
            for result in self._results:
                result.expect_usable()
            updates = {at: x.start for at, x in arrays.items() if x.start is not self._arrays[at]}
            # The positions of the arguments that the function writes.
            self.written = [at for at, array in arrays.items() if at in updates or array.scatters]
            if not self._results and not self.written:
                raise TypeError(f"`{blank.name}` returns nothing, and writes no argument")

            plan = self._plan()
            stored = [(plan.allocate(x.start.dtype, x.start.dims), x) for x in self._results]
            self._specs = list(plan.results)
            plan.store(
                [(source, result.start) for source, result in stored],
                {Source((graph.ARGUMENT, at)): node for at, node in updates.items()},
            )
            given = [(Source((graph.ARGUMENT, at)), array) for at, array in arrays.items()]
            for source, array in stored + given:
                for scatter in array.scatters:
                    plan.scatter(source, scatter)
        self.program = plan.program(len(stored), self.as_tuple)
        launches = [launch._replace(function=launch.function.digest) for launch in plan.launches]  # type: ignore[arg-type]
        self._summary = repr((kinds, self.as_tuple, launches, self._specs, blank.tracing.formulas))

    def _plan(self) -> Plan:
        return replace(self._blank, results=[], launches=[])

    def digest(self) -> str:
        """Differs between traces that compute different things, and not between processes."""
        return hashlib.sha256(self._summary.encode()).hexdigest()[:16]

    def result_specs(self, args: tuple[Any, ...]) -> list[tuple[str, list[Any]]]:
        """The dtype and the shape of each result of a call."""
        derived = self._blank.tracing.derived
        return [(t, [numbers.extent_in(d, args, derived) for d in dims]) for t, dims in self._specs]

    def result_dtypes(self) -> list[str]:
        return [dtype for dtype, _ in self._specs]

    def expect_gradient(self, wanted: Sequence[int]) -> None:
        name, names = self._blank.name, self._blank.names
        if self.written:
            raise RuntimeError(
                f"`{name}` writes `{names[self.written[0]]}` in place, so it has no gradient; "
                "return a new value, or call it under `torch.no_grad()`"
            )
        for at in wanted:
            if at not in self._arrays or dtypes.kind(self._arrays[at].dtype) != "f":
                raise TypeError(
                    f"`{names[at]}` has no gradient, since it is no array of real floats"
                )
        if any(dtypes.kind(dtype) == "c" for dtype in self.result_dtypes()):
            raise TypeError(f"`{name}` has no gradient, since a result is complex")

    def gradients(
        self, args: tuple[Any, ...], cotangents: Sequence[Any], wanted: tuple[int, ...]
    ) -> Any:
        """The gradient for each argument at the `wanted` positions. There is a cotangent for each
        result, which may be None."""
        kinds = _core.kinds(tuple(cotangents), set(), _no_cotangent)
        if (wanted, kinds) not in self._gradients:
            self.expect_gradient(wanted)
            own = self._blank.tracing
            tracing = replace(
                own, derived=list(own.derived), formulas=list(own.formulas), fits=list(own.fits)
            )
            with _within(tracing):
                self._gradients[wanted, kinds] = self._gradient(tracing, kinds, wanted)
        return self._gradients[wanted, kinds].run((*args, *cotangents))

    def _seeds(
        self, tracing: graph.Tracing, kinds: tuple[Any, ...]
    ) -> Iterator[tuple[Node, Place]]:
        """The values whose gradients add up to the function's, with their cotangents' places."""
        for at, (result, kind) in enumerate(zip(self._results, kinds), len(self._blank.names)):
            node, cotangent = result.start, _stand_in(at, kind)
            if cotangent is None or dtypes.kind(node.dtype) != "f":
                continue
            given = node_of(cotangent)
            if given.rank > node.rank or (result.scatters and given.rank not in (0, node.rank)):
                raise ValueError(
                    f"a cotangent has {given.rank} axes, but its result has {node.rank}"
                )
            tracing.expect_fit(given.dims, node.dims)
            if result.scatters and given.rank:
                tracing.expect_fit(node.dims, given.dims)
            yield node, Place((graph.ARGUMENT, at), (), graph.last(node.axes, given.rank))
            for scatter in result.scatters:
                if not scatter.adds:
                    raise TypeError("`x[indices] = values` has no gradient; `add_at` has one")
                # Each value takes the cotangent of the item that it is added to.
                share = gathered(given, scatter.indices) if given.rank else given
                product = elementwise.multiply(Traced(scatter.value), Traced(share)).node
                product = graph.spread(product, *scatter.indices)
                yield product, Place((graph.DERIVED, tracing.derive(_one, "1")))

    def _gradient(
        self, tracing: graph.Tracing, kinds: tuple[Any, ...], wanted: tuple[int, ...]
    ) -> _core.Program:
        names = [*self._blank.names, *["cotangent"] * len(kinds)]
        plan, seeds = (
            replace(self._plan(), names=names, tracing=tracing),
            list(self._seeds(tracing, kinds)),
        )
        stage = Stage(plan)
        values = [stage.result(node) for node, _ in seeds]
        forward = (
            stage.finish(values, [])._replace(cotangents=[p for _, p in seeds]) if seeds else None
        )
        # An argument may be passed several times. In each round, one of those adds its part.
        rounds: dict[int, dict[str, Place]] = {}
        for at in wanted:
            array = self._arrays[at]
            target = plan.allocate(array.dtype, array.dims)
            uses = [use for use in stage.params.items() if use[1].slot == (graph.ARGUMENT, at)]
            uses.sort(key=lambda use: (bool(use[1].keys), use[1].axes is None))
            is_whole = bool(uses) and not uses[0][1].keys
            if not is_whole:
                zeros = replace(graph.constant(0, dtypes.working(array.dtype)), dtype=array.dtype)
                plan.store([(target, graph.rearranged(zeros, [None] * array.rank))], {})
            for number, (name, place) in enumerate(uses, 0 if is_whole else 1):
                rounds.setdefault(number, {})[name] = place._replace(
                    slot=target.slot, is_written=True
                )
        for number, chosen in sorted(rounds.items()):
            assert forward is not None
            plan.launches.append(
                forward._replace(
                    chosen=list(chosen), outputs=list(chosen.values()), adds=number > 0
                )
            )
        return plan.program(len(wanted), True)


def _one(args: tuple[Any, ...]) -> float:
    return 1.0


def _no_cotangent(value: Any) -> tuple[None, None]:
    if value is not None:
        raise TypeError(f"a cotangent is an array, a number or None, not {value!r}")
    return None, None
