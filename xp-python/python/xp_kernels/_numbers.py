"""The numbers among a traced function's arguments, and its arrays' extents.

Arithmetic among them is Python's own. It is done before each call, and not by the kernel.
"""

import enum
import hashlib
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from . import _graph as graph

_KINDS = [bool, int, float, complex]


class NeedsConstants(BaseException):
    """Has the function traced again, with the values of the integer arguments at some positions.

    It is no `Exception`, so that the function does not catch it.
    """

    def __init__(self, positions: frozenset[int]) -> None:
        self.positions = positions


def refuse_choice() -> NoReturn:
    raise TypeError(
        "a traced value is not known while its function is traced, so `if`, `while`, `and`, `or`, "
        "`not`, `min` and `max` cannot use it; write `xp_kernels.where(condition, a, b)`, `&`, `|`, "
        "`~`, `xp_kernels.minimum` or `maximum`, or pass the choice as a bool. "
        "For `np.arange`, write `xp_kernels.arange`"
    )


def refuse_conversion() -> NoReturn:
    raise TypeError(
        "a traced value is not known while its function is traced, so it cannot become a Python "
        "number; use the functions of `xp_kernels` instead of those of `math`, and `astype` "
        "instead of `int` or `float`"
    )


@dataclass(frozen=True, eq=False, repr=False)
class Number:
    kind: type
    # Takes the call's arguments.
    compute: Callable[[tuple[Any, ...]], Any]
    # What `compute` does, as a text that differs if that does.
    formula: str
    # The positions of the arguments that it is computed from.
    positions: frozenset[int]
    uses_shapes: bool = False
    # Its position, if it is an argument.
    argument: int | None = None
    # The dimension whose extent it is, if it is one.
    dim: graph.Dim | None = None

    def __repr__(self) -> str:
        return f"<traced {self.kind.__name__} {self.formula}>"

    def __hash__(self) -> int:
        # A set or a dict would else look for the object, and not for its value.
        return self.__index__()

    def __bool__(self) -> bool:
        refuse_choice()

    def __float__(self) -> float:
        refuse_conversion()

    def __int__(self) -> int:
        return self.__index__()

    def __index__(self) -> int:
        if self.uses_shapes:
            raise TypeError(
                "an extent is not known while its function is traced, so it cannot be an axis or "
                "the count of a loop; for an array, use `xp_kernels.zeros` or `full`"
            )
        if self.kind is not int:
            refuse_conversion()
        raise NeedsConstants(self.positions)

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(
            "NumPy cannot make an array of a traced number; use `xp_kernels.arange` or `full`"
        )

    def __array_ufunc__(self, *args: Any, **kwargs: Any) -> Any:
        from ._traced import call_ufunc

        return call_ufunc(*args, **kwargs)


def is_number(value: Any) -> bool:
    return kind_of(value) in _KINDS


def kind_of(value: Any) -> type:
    if isinstance(value, enum.Enum) and isinstance(value, int):
        return int
    return value.kind if isinstance(value, Number) else type(value)


def value_of(value: Any, args: tuple[Any, ...]) -> Any:
    return value.compute(args) if isinstance(value, Number) else value


def combined(function: Callable[..., Any], kind: type, *operands: Any) -> Number:
    traced = [operand for operand in operands if isinstance(operand, Number)]
    return Number(
        kind,
        lambda args: function(*[value_of(operand, args) for operand in operands]),
        hashlib.sha256(repr((function.__name__, operands)).encode()).hexdigest()[:16],
        frozenset().union(*(operand.positions for operand in traced)),
        any(operand.uses_shapes for operand in traced),
    )


def extent_in(dim: graph.Dim, args: tuple[Any, ...], derived: list[Any]) -> Any:
    """The dimension's extent in a call. It may be one of PyTorch's symbolic integers."""
    for at, axis in graph.listed(dim):
        extent = derived[at](args) if axis is None else args[at].shape[axis]
        if extent != 1:
            return extent
    return 1


def extent_of(dim: graph.Dim) -> Number | int:
    derived = graph.tracing().derived
    extent = Number(
        int,
        lambda args: extent_in(dim, args, derived),
        str(graph.listed(dim)),
        frozenset(),
        True,
        dim=dim,
    )
    return extent if dim else 1


def dim_of(extent: Any) -> graph.Dim:
    """The dimension that has an extent."""
    if isinstance(extent, Number) and extent.dim is not None:
        return extent.dim
    if not isinstance(extent, Number) and operator.index(extent) == 1:
        return graph.UNIT
    if isinstance(extent, Number) and extent.kind is not int:
        raise TypeError("an extent must be an integer")

    def checked(args: tuple[Any, ...]) -> Any:
        if (value := value_of(extent, args)) < 0:
            raise ValueError(f"an extent cannot be {value}")
        return value

    return frozenset([(graph.tracing().derive(checked, f"extent {extent!r}"), None)])


def _method(name: str, is_reflected: bool) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if not all(map(is_number, operands)):
            return NotImplemented
        operands = operands[::-1] if is_reflected else operands
        least = {"truediv": float, "and": bool, "or": bool, "xor": bool}.get(name, int)
        kind = max(least, *map(kind_of, operands), key=_KINDS.index)
        if name in _COMPARISONS:
            kind = bool
        elif name == "abs" and kind is complex:
            kind = float
        elif name == "pow" and kind is int and type(operands[1]) is int and operands[1] < 0:
            kind = float
        function = getattr(operator, f"__{name}__")
        # On a bool, Python's `~` gives -1 or -2.
        if name == "invert" and kind_of(operands[0]) is bool:
            function, kind = operator.not_, bool
        return combined(function, kind, *operands)

    return method


_COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
for _name in [*_COMPARISONS, "neg", "pos", "abs", "invert"]:
    setattr(Number, f"__{_name}__", _method(_name, False))
for _name in "add sub mul truediv floordiv mod pow and or xor lshift rshift".split():
    setattr(Number, f"__{_name}__", _method(_name, False))
    setattr(Number, f"__r{_name}__", _method(_name, True))
