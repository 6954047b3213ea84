"""`fuse`, and the functions that it gives."""

import enum
import functools
import inspect
import itertools
import sys
import types
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, overload

from . import _core
from . import _dtypes as dtypes
from . import _graph as graph
from ._lower import Plan
from ._numbers import NeedsConstants
from ._trace import Trace

# `torch.compile` passes only constants to the code that it leaves out of its graph, so that code
# finds a function by a token.
LIVING: "weakref.WeakValueDictionary[str, Fused]" = weakref.WeakValueDictionary()
_TOKENS = itertools.count()

_CONSTANTS = (
    types.NoneType,
    bool,
    int,
    float,
    complex,
    str,
    type,
    types.FunctionType,
    types.BuiltinFunctionType,
)


def _frozen(value: Any) -> Any:
    if isinstance(value, (tuple, list)):
        return tuple(map(_frozen, value))
    if isinstance(value, (*_CONSTANTS, enum.Enum, Fused)) or type(value).__name__ == "ufunc":
        return value
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        return value
    try:
        dtypes.named(value)
    except TypeError:
        raise TypeError(
            f"a fused function cannot take a {type(value).__name__}; it takes arrays and numbers, "
            "and as constants None, bools, strings, dtypes, functions and tuples of numbers"
        ) from None
    return value


def constant_kind(value: Any) -> Hashable:
    """The kind of an argument for whose every value the function is traced again."""
    if value is None:
        return None, None
    value = _frozen(value)
    # Equal values can differ in a kernel, as 1 and 1.0 do.
    return None, value, repr(value)


class Fused:
    """A Python function of arrays that runs as one kernel where it can. `fuse` makes one."""

    __qualname__: str

    def __init__(self, function: Callable[..., Any], contract: bool, fast_math: bool) -> None:
        self._function, self._contract, self._fast_math = function, contract, fast_math
        self._signature = inspect.signature(function)
        parameters = self._signature.parameters.values()
        if any(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in parameters):
            raise TypeError("a fused function must name each parameter; it cannot take `*args`")
        self._names = tuple(one.name for one in parameters)
        self._defaults = {
            one.name: one.default for one in parameters if one.default is not one.empty
        }
        self._positional_count = sum(one.kind != one.KEYWORD_ONLY for one in parameters)
        # The positions of the integers that the function needs while it is traced, such as axes.
        self._constants: set[int] = set()
        self._traces: dict[tuple[Any, ...], Trace] = {}
        self._programs: dict[tuple[Any, ...], _core.Program] = {}
        functools.update_wrapper(self, function, updated=())
        self._token = str(next(_TOKENS))
        LIVING[self._token] = self

    def __reduce__(self) -> str | tuple[Any, ...]:
        found: Any = sys.modules.get(self.__module__)
        for name in getattr(self, "__qualname__", "").split("."):
            found = getattr(found, name, None)
        # Under the decorator, the function's name leads to this object and not to the function.
        if found is self:
            return self.__qualname__
        return Fused, (self._function, self._contract, self._fast_math)

    def _bound(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """All arguments, in the order of the parameters."""
        left = self._names[len(args) :]
        known = {**self._defaults, **kwargs}
        is_right = all(name in known for name in left) and all(name in left for name in kwargs)
        if len(args) > self._positional_count or not is_right:
            self._signature.bind(*args, **kwargs)  # This raises the error that Python would.
        return (*args, *[known[name] for name in left])

    def _call_plainly(self, args: Sequence[Any]) -> Any:
        count = self._positional_count
        return self._function(*args[:count], **dict(zip(self._names[count:], args[count:])))

    def _trace_for(self, kinds_of: Callable[[], tuple[Any, ...]]) -> Trace:
        while (kinds := kinds_of()) not in self._traces:
            code = getattr(self._function, "__code__", None)
            tracing = (
                graph.Tracing(code.co_filename, code.co_firstlineno)
                if code
                else graph.Tracing("?", 1)
            )
            name = getattr(self._function, "__name__", "fused").strip("<>")
            blank = Plan(name, self._names, tracing, self._contract, self._fast_math)
            try:
                trace = self._traces.setdefault(kinds, Trace(self._call_plainly, kinds, blank))
                self._programs[kinds] = trace.program
            except NeedsConstants as needed:
                self._constants |= needed.positions
        return self._traces[kinds]

    def _trace(self, args: tuple[Any, ...]) -> Trace:
        return self._trace_for(lambda: _core.kinds(args, self._constants, constant_kind))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if kwargs or not len(args) == self._positional_count == len(self._names):
            args = self._bound(args, kwargs)
        torch = sys.modules.get("torch")
        if torch is not None and torch.compiler.is_compiling():
            from . import _torch

            return _torch.call_compiled(self, args)
        if graph.CURRENT.get() is not None:
            return self._call_plainly(args)
        if torch is None or torch.autograd.forward_ad._current_level < 0:
            results = _core.call_traced(args, self._constants, constant_kind, self._programs)
            if results is not NotImplemented:
                return results
        if torch is not None:
            from . import _torch

            return _torch.call(self._trace(args), args)
        return self._trace(args).program.run(args)

    def grad(self, *names: str) -> Callable[..., Any]:
        """The function that gives the gradients for the parameters that have these names.

        It takes this function's arguments, and as `cotangent` an array or a number for the result;
        or for several results a tuple, in which None leaves one out. By default that is 1, which
        gives the gradient of the results' sum. It gives an array for one name, and else a tuple.
        """
        if not names or len(set(names)) < len(names) or not set(names) <= set(self._names):
            raise ValueError(
                f"`grad` takes some of the names {self._names}, each once, not {names}"
            )
        return functools.partial(self._gradients, tuple(map(self._names.index, names)))

    def _gradients(
        self, wanted: tuple[int, ...], /, *args: Any, cotangent: Any = 1.0, **kwargs: Any
    ) -> Any:
        if graph.CURRENT.get() is not None:
            raise TypeError("a fused function cannot call a `grad`; call that by itself")
        args = self._bound(args, kwargs)
        trace = self._trace(args)
        count = len(trace.result_dtypes())
        cotangents = cotangent if isinstance(cotangent, (tuple, list)) else [cotangent] * count
        if len(cotangents) != count:
            raise ValueError(f"there are {count} results, but {len(cotangents)} cotangents")
        torch = sys.modules.get("torch")
        is_recording = torch is not None and torch.is_grad_enabled()
        if is_recording and any(getattr(x, "requires_grad", False) for x in (*args, *cotangents)):
            raise RuntimeError(
                "a fused function has no second gradient; call its `grad` under `torch.no_grad()`"
            )
        gradients = trace.gradients(args, cotangents, wanted)
        return gradients if len(wanted) > 1 else gradients[0]


@overload
def fuse(function: Callable[..., Any], /) -> Fused: ...
@overload
def fuse(
    *, contract: bool = False, fast_math: bool = False
) -> Callable[[Callable[..., Any]], Fused]: ...
def fuse(
    function: Callable[..., Any] | None = None,
    /,
    *,
    contract: bool = False,
    fast_math: bool = False,
) -> Any:
    """Makes one kernel, where it can, of a function that is written with NumPy's operators.

    With `contract`, `a * b + c` may be rounded only once. With `fast_math`, divisions and functions
    are approximated too, and subnormal numbers become zero.
    """
    if function is None:
        return functools.partial(Fused, contract=contract, fast_math=fast_math)
    return Fused(function, contract, fast_math)
