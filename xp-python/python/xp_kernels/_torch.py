"""Fused functions in PyTorch's autograd, and in the graphs of `torch.compile`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.types import Number

from ._fused import LIVING, Fused, constant_kind
from ._trace import Trace


def _listed(trace: Trace, results: Any) -> list[Tensor]:
    return list(results) if trace.as_tuple else [] if results is None else [results]


class Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, trace: Trace, *args: Any) -> Any:
        results = trace.program.run(args)
        ctx.trace, ctx.others = trace, [None if isinstance(arg, Tensor) else arg for arg in args]
        ctx.save_for_backward(*[arg if isinstance(arg, Tensor) else None for arg in args])
        ctx.set_materialize_grads(False)
        return results

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        # PyTorch's `once_differentiable` lets a second gradient be zero if no cotangent has one.
        if torch.is_grad_enabled():
            raise RuntimeError(
                "a fused function has no second gradient, which `create_graph` asks for"
            )
        saved = zip(ctx.saved_tensors, ctx.others)
        args = tuple([other if tensor is None else tensor for tensor, other in saved])
        wanted = tuple([at for at, needed in enumerate(ctx.needs_input_grad[1:]) if needed])
        # PyTorch's tensors of known zeros have no memory.
        cotangents = tuple([None if x is None or x._is_zerotensor() else x for x in cotangents])
        found = dict(zip(wanted, ctx.trace.gradients(args, cotangents, wanted)))
        return None, *[found.get(at) for at in range(len(args))]


def call(trace: Trace, args: tuple[Any, ...]) -> Any:
    """A call outside `torch.compile`, which PyTorch may have to record."""
    tensors = {at: arg for at, arg in enumerate(args) if isinstance(arg, Tensor)}
    wanted = [at for at, x in tensors.items() if x.requires_grad and torch.is_grad_enabled()]
    if wanted:
        if any(hasattr(arg, "__dlpack__") for at, arg in enumerate(args) if at not in tensors):
            raise TypeError("where PyTorch records a call, all its arrays must be tensors")
        trace.expect_gradient(wanted)
    elif not tensors or trace.written:
        return trace.program.run(args)
    return Recorded.apply(trace, *args)


class Compiled(NamedTuple):
    """A trace in a graph. The operators take its arguments in lists, by their roles."""

    trace: Trace
    # For each argument "read", "written" or "number", or else a tuple of its constant value.
    roles: tuple[Any, ...]

    def args(
        self, read: Sequence[Tensor], written: Sequence[Tensor], numbers: Sequence[Any]
    ) -> Any:
        lists = {"read": iter(read), "written": iter(written), "number": iter(numbers)}
        return tuple(
            [next(lists[role]) if isinstance(role, str) else role[0] for role in self.roles]
        )

    def positions(self, chosen: Sequence[int]) -> tuple[int, ...]:
        """The positions among all arguments of some of the tensors that are read."""
        read = [at for at, role in enumerate(self.roles) if role == "read"]
        return tuple([read[at] for at in chosen])


COMPILED: dict[str, Compiled] = {}


def _run(
    key: str, read: list[Tensor], written: list[Tensor], numbers: Sequence[Any]
) -> list[Tensor]:
    compiled = COMPILED[key]
    return _listed(
        compiled.trace, compiled.trace.program.run(compiled.args(read, written, numbers))
    )


def _run_fake(
    key: str, read: list[Tensor], written: list[Tensor], numbers: Sequence[Any]
) -> list[Tensor]:
    compiled, model = COMPILED[key], [*read, *written][0]
    specs = compiled.trace.result_specs(compiled.args(read, written, numbers))
    return [model.new_empty(shape, dtype=getattr(torch, dtype)) for dtype, shape in specs]


@torch.library.custom_op("xp_kernels::fused", mutates_args=())
def fused(key: str, read: list[Tensor], numbers: Sequence[Number]) -> list[Tensor]:
    return _run(key, read, [], numbers)


# PyTorch lets no operator both write its arguments and give a list, so this one makes the results.
@torch.library.custom_op("xp_kernels::empty_results", mutates_args=())
def empty_results(
    key: str, read: list[Tensor], written: list[Tensor], numbers: Sequence[Number]
) -> list[Tensor]:
    return _run_fake(key, read, written, numbers)


@torch.library.custom_op("xp_kernels::fused_in_place", mutates_args=("written", "results"))
def fused_in_place(
    key: str,
    read: list[Tensor],
    written: list[Tensor],
    numbers: Sequence[Number],
    results: list[Tensor],
) -> None:
    for result, value in zip(results, _run(key, read, written, numbers)):
        result.copy_(value)


@torch.library.custom_op("xp_kernels::fused_gradients", mutates_args=())
def fused_gradients(
    key: str,
    read: list[Tensor],
    numbers: Sequence[Number],
    cotangents: list[Tensor],
    chosen: list[int],
) -> list[Tensor]:
    compiled = COMPILED[key]
    floats = iter(cotangents)
    all_cotangents = [
        next(floats) if "float" in t else None for t in compiled.trace.result_dtypes()
    ]
    args, wanted = compiled.args(read, [], numbers), compiled.positions(chosen)
    return list(compiled.trace.gradients(args, all_cotangents, wanted))


def _save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    ctx.key, read, ctx.numbers = inputs
    ctx.chosen = [at for at, tensor in enumerate(read) if tensor.requires_grad]
    COMPILED[ctx.key].trace.expect_gradient(COMPILED[ctx.key].positions(ctx.chosen))
    ctx.save_for_backward(*read)


def _backward(ctx: Any, cotangents: list[Tensor]) -> tuple[Any, ...]:
    read, dtypes = list(ctx.saved_tensors), COMPILED[ctx.key].trace.result_dtypes()
    floats = [one for one, dtype in zip(cotangents, dtypes) if "float" in dtype]
    found = dict(zip(ctx.chosen, fused_gradients(ctx.key, read, ctx.numbers, floats, ctx.chosen)))
    # PyTorch takes an empty list for one of tensors, and any other list of numbers for one value.
    return None, [found.get(at) for at in range(len(read))], None if ctx.numbers else []


fused.register_fake(lambda key, read, numbers: _run_fake(key, read, [], numbers))
fused.register_autograd(_backward, setup_context=_save)
empty_results.register_fake(_run_fake)
fused_gradients.register_fake(
    lambda key, read, numbers, cotangents, chosen: [
        read[at].new_empty(read[at].shape) for at in chosen
    ]
)


class Unknown(Exception):
    """Carries the positions of the integers whose values a trace needs."""


@torch.compiler.assume_constant_result
def _prepare(token: str, described: tuple[Any, ...], integers: tuple[Any, ...]) -> tuple[Any, ...]:
    """Traces for arguments that are described as `call_compiled` does. Gives the graph's key, the
    arguments' roles, and whether the results are a tuple; or the positions of integers whose values
    it needs, and which are not among the pairs in `integers`."""
    function, known = LIVING[token], dict(integers)

    def kinds() -> tuple[Any, ...]:
        if missing := [
            at for at in function._constants if described[at][0] == "number" and at not in known
        ]:
            raise Unknown(tuple(sorted({*missing, *known})))
        return tuple(kind(at, *one) for at, one in enumerate(described))

    def kind(at: int, role: str, first: Any, rank: int) -> Any:
        if role == "tensor":
            return str(first).removeprefix("torch."), rank
        if role == "number" and at not in known:
            return {"int": int, "float": float}[first]
        return constant_kind(known.get(at, first))

    try:
        trace = function._trace_for(kinds)
    except Unknown as error:
        return "", error.args[0], False
    roles = tuple(
        ("written" if at in trace.written else "read")
        if role == "tensor"
        else "number"
        if role == "number" and at not in known
        else (known.get(at, first),)
        for at, (role, first, _) in enumerate(described)
    )
    # PyTorch keeps compiled graphs on disk, by a hash that includes this key.
    key = trace.digest()
    while COMPILED.setdefault(key, Compiled(trace, roles)).trace is not trace:
        key += "+"
    return (
        key,
        tuple(role if isinstance(role, str) else "constant" for role in roles),
        trace.as_tuple,
    )


def _fixed(integer: int) -> int:
    """Has `torch.compile` make a graph for this one value."""
    return range(integer, integer + 1)[0]


def _is_integer(arg: Any) -> bool:
    return type(arg) in (int, torch.SymInt)


def _described(arg: Any) -> tuple[Any, ...] | None:
    if isinstance(arg, Tensor):
        return "tensor", arg.dtype, arg.ndim
    if arg is None or isinstance(arg, (bool, str, torch.dtype)):
        return "constant", arg, 0
    if isinstance(arg, (tuple, list)) and all(_is_integer(one) for one in arg):
        return "constant", tuple([_fixed(one) for one in arg]), 0
    if type(arg) in (float, torch.SymFloat):
        return "number", "float", 0
    return ("number", "int", 0) if _is_integer(arg) else None


@torch.compiler.disable
def _call_outside_the_graph(function: Fused, args: tuple[Any, ...]) -> Any:
    return call(function._trace(args), args)


def call_compiled(function: Fused, args: tuple[Any, ...]) -> Any:
    """A call that `torch.compile` is tracing."""
    described = tuple([_described(arg) for arg in args])
    if any(one is None for one in described):
        # PyTorch would not notice if another function, say, came in the place of this one.
        return _call_outside_the_graph(function, args)
    key, roles, as_tuple = _prepare(function._token, described, ())
    while not key:
        integers = tuple([(at, _fixed(args[at])) for at in roles])
        key, roles, as_tuple = _prepare(function._token, described, integers)
    read, written, numbers = [
        [arg for arg, own in zip(args, roles) if own == role]
        for role in ("read", "written", "number")
    ]
    if not written:
        results = fused(key, read, numbers)
    elif torch.is_grad_enabled() and any(tensor.requires_grad for tensor in read + written):
        raise RuntimeError("a fused function that writes in place has no gradient")
    else:
        results = empty_results(key, read, written, numbers)
        fused_in_place(key, read, written, numbers, results)
    return tuple(results) if as_tuple else results[0] if results else None
