"""The arrays that a function sees while it is traced."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from . import _dtypes as dtypes
from . import _graph as graph
from . import _numbers as numbers
from ._graph import Node


def _public(name: str) -> Any:
    # The modules that define the functions import this one.
    return getattr(sys.modules["xp_kernels"], name, None)


def _function(name: str, is_reflected: bool = False) -> Callable[..., "Traced"]:
    def method(*operands: Any, **keywords: Any) -> "Traced":
        result: Traced = _public(name)(*(operands[::-1] if is_reflected else operands), **keywords)
        return result

    return method


def _operator(name: str) -> tuple[Callable[..., "Traced"], ...]:
    """The methods for `a + b`, for `b + a` and for `a += b`."""

    def in_place(target: "Traced", other: Any) -> "Traced":
        result: Traced = _public(name)(target, other)
        if target.ndim == 0 and target.position is None and target._base is None:
            # In NumPy this is a scalar, which cannot change.
            return result
        if dtypes.level(result.node.dtype) > dtypes.level(target.node.dtype):
            raise TypeError(f"a result of {result.dtype} cannot be stored in {target.dtype}")
        target.assign(result.node)
        return target

    return _function(name), _function(name, True), in_place


def _numpy_function(name: str) -> Any:
    aliases = {"amax": "max", "amin": "min", "absolute": "abs", "conjugate": "conj"}
    found = _public(aliases.get(name, name))
    if found is None:
        raise TypeError(f"a fused function cannot use `{name}`")
    return found


def call_ufunc(ufunc: Any, method: str, *operands: Any, **keywords: Any) -> Any:
    if keywords:
        raise TypeError(f"in a fused function, `{ufunc.__name__}` takes no `{min(keywords)}`")
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}_{method}"
    return _numpy_function(name)(*operands)


class Traced:
    """An array within a fused function. It has NumPy's operators and methods, but no values yet."""

    def __init__(self, node: Node, base: "Traced | None" = None) -> None:
        self._tracing = graph.tracing()
        # Its elements, before the scatters that follow.
        self.start = node
        self.scatters: tuple[graph.Scatter, ...] = ()
        self._writes = 0
        # Its position, if it is an array among the arguments; and that of a NumPy scalar.
        self.position: int | None = None
        self.scalar_position: int | None = None
        # For a view, the array whose memory it would share in NumPy, and that one's writes so far.
        root = None if base is None else base._base[0] if base._base else base
        self._base: tuple[Traced, int] | None = None if root is None else (root, root._writes)

    def expect_usable(self) -> None:
        if self._tracing is not graph.CURRENT.get():
            raise TypeError("a traced value cannot be kept beyond the call that it is from")
        if self._base and self._base[0]._writes != self._base[1]:
            raise TypeError("a view is used after its array was written; index the array again")
        position = (self._base[0] if self._base else self).position
        if position is not None and self._tracing.written - {position}:
            self._tracing.used_late.add(position)

    @property
    def node(self) -> Node:
        self.expect_usable()
        if self.scatters:
            raise TypeError(
                "an array that is scattered to can only be returned; read it afterwards"
            )
        return self.start

    def _begin_write(self) -> None:
        self.expect_usable()
        if self._base:
            raise TypeError("a fused function cannot write through a view; pass the view itself")
        self._writes += 1
        if self.position is not None:
            self._tracing.written.add(self.position)

    def assign(self, node: Node) -> None:
        own = self.node
        if node.rank > own.rank:
            raise ValueError(f"a value of {node.rank} axes cannot be stored in {own.rank}")
        self._begin_write()
        self._tracing.expect_fit(node.dims, own.dims)
        node = graph.cast(node, own.dtype)
        if node.dims != own.dims:
            node = graph.spread(node, own)
        self.start = replace(node, dims=own.dims)

    def scatter(self, scatter: graph.Scatter) -> None:
        self._begin_write()
        self.scatters += (scatter,)

    @property
    def dtype(self) -> dtypes.DType:
        return dtypes.DType(self.start.dtype)

    @property
    def ndim(self) -> int:
        return self.start.rank

    @property
    def shape(self) -> tuple[Any, ...]:
        return tuple(map(numbers.extent_of, self.start.dims))

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    def __repr__(self) -> str:
        return f"<traced array of {self.dtype} with {self.ndim} axes>"

    def __bool__(self) -> bool:
        numbers.refuse_choice()

    def __float__(self) -> float:
        numbers.refuse_conversion()

    def __index__(self) -> int:
        if self.scalar_position is not None and self.dtype.kind in "iu":
            raise numbers.NeedsConstants(frozenset([self.scalar_position]))
        numbers.refuse_conversion()

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("a traced array has no length yet, so it cannot be looped over or unpacked")

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a traced array has no values yet, so it cannot become one of NumPy's")

    def __array_ufunc__(self, *args: Any, **kwargs: Any) -> Any:
        return call_ufunc(*args, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        # `np.emath.sqrt` is not `np.sqrt`.
        prefix = "" if function.__module__ == "numpy" else f"{function.__module__}."
        return _numpy_function(prefix + function.__name__)(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"an array in a fused function has no `{name}`; do that before the call"
        )

    def __len__(self) -> int:
        raise TypeError("a traced array has no length yet; use `x.shape[0]`")

    def __getitem__(self, key: Any) -> "Traced":
        from ._indexing import get_items

        return get_items(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        from ._indexing import set_items

        set_items(self, key, value)

    def __matmul__(self, other: Any) -> "Traced":
        raise TypeError("a fused function has no `@`; multiply the matrices before or after it")

    def transpose(self, *axes: Any) -> "Traced":
        order = axes[0] if len(axes) == 1 and not isinstance(axes[0], int) else axes or None
        return _function("transpose")(self, order)

    __add__, __radd__, __iadd__ = _operator("add")
    __sub__, __rsub__, __isub__ = _operator("subtract")
    __mul__, __rmul__, __imul__ = _operator("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operator("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operator("floor_divide")
    __mod__, __rmod__, __imod__ = _operator("remainder")
    __pow__, __rpow__, __ipow__ = _operator("power")
    __and__, __rand__, __iand__ = _operator("bitwise_and")
    __or__, __ror__, __ior__ = _operator("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operator("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operator("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operator("right_shift")
    __eq__, __ne__ = _function("equal"), _function("not_equal")  # type: ignore[assignment]
    __lt__, __le__ = _function("less"), _function("less_equal")
    __gt__, __ge__ = _function("greater"), _function("greater_equal")
    __neg__, __pos__ = _function("negative"), _function("positive")
    __abs__, __invert__ = _function("abs"), _function("invert")

    astype, copy, clip = _function("astype"), _function("copy"), _function("clip")
    round, conj, swapaxes = _function("round"), _function("conj"), _function("swapaxes")
    sum, prod, mean = _function("sum"), _function("prod"), _function("mean")
    min, max, any, all = _function("min"), _function("max"), _function("any"), _function("all")
    argmin, argmax = _function("argmin"), _function("argmax")
    var, std = _function("var"), _function("std")
    cumsum, cumprod = _function("cumsum"), _function("cumprod")
    real, imag = property(_function("real")), property(_function("imag"))
    T = property(_function("transpose"))


def dtype_of(value: Any) -> tuple[str, bool]:
    """An operand's dtype, and whether only its kind counts."""
    if isinstance(value, Traced):
        # An integer that a kernel has computed could not be checked against a narrower dtype.
        return value.node.dtype, value.node.is_weak and dtypes.level(value.node.dtype) != 1
    if numbers.is_number(value):
        return dtypes.OF_NUMBERS[numbers.kind_of(value)], True
    numpy = sys.modules.get("numpy")
    # NumPy makes an array of its scalar before it compares that with anything.
    if numpy and isinstance(value, (numpy.generic, numpy.ndarray)) and value.ndim == 0:
        return dtypes.named(value.dtype), False
    if hasattr(value, "__dlpack__"):
        raise TypeError("a fused function can use only the arrays that are among its arguments")
    raise TypeError(f"a fused function cannot compute with a {type(value).__name__}")


def common_dtype(*operands: Any) -> tuple[str, bool]:
    """The dtype that NumPy would bring the operands to, and whether all are weak."""
    dtype, is_weak = "bool", True
    for own, own_is_weak in sorted(map(dtype_of, operands), key=lambda both: both[1]):
        dtype = dtypes.with_weak(dtype, own) if own_is_weak else dtypes.promoted(dtype, own)
        is_weak &= own_is_weak
    return dtype, is_weak


def node_of(value: Any, dtype: str | None = None) -> Node:
    """An operand as a node. With a dtype, it is held in the type in which that is computed."""
    own, is_weak = dtype_of(value)
    if isinstance(value, Traced):
        return value.node if dtype is None else graph.held_as(value.node, dtypes.working(dtype))
    held = dtypes.working(dtype or own)
    first = held if is_weak and dtypes.level(own) <= dtypes.level(held) else dtypes.working(own)
    if not isinstance(value, numbers.Number):
        node = graph.constant(value if is_weak else value.item(), first)
    elif value.argument is not None:
        node = graph.given(graph.Source((graph.ARGUMENT, value.argument)), first, [])
    else:
        slot = graph.DERIVED, graph.tracing().derive(value.compute, value.formula)
        node = graph.given(graph.Source(slot), first, [])
    is_weak &= dtype is None
    return replace(graph.held_as(node, held), dtype=dtype or own, is_weak=is_weak, source=None)
