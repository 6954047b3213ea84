"""NumPy's functions of single elements, in terms of the IR's, which mean what Rust's do."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from . import _dtypes as dtypes
from . import _graph as graph
from . import _numbers as numbers
from ._traced import Traced, common_dtype, dtype_of, node_of

# fmt: off
__all__ = [
    "abs", "add", "angle", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh",
    "astype", "bitwise_and", "bitwise_or", "bitwise_xor", "cbrt", "ceil", "clip", "conj", "copy",
    "copysign", "cos", "cosh", "degrees", "digamma", "divide", "equal", "erf", "erfc", "erfinv",
    "exp", "exp2", "expm1", "floor", "floor_divide", "fmax", "fmin", "fmod", "gammaln", "greater",
    "greater_equal", "hypot", "imag", "invert", "isfinite", "isinf", "isnan", "left_shift", "less",
    "less_equal", "log", "log10", "log1p", "log2", "logaddexp", "logical_and", "logical_not",
    "logical_or", "logical_xor", "maximum", "minimum", "multiply", "negative", "not_equal",
    "positive", "power", "radians", "real", "reciprocal", "remainder", "right_shift", "rint",
    "round", "rsqrt", "sigmoid", "sign", "signbit", "sin", "sinh", "sqrt", "square",
    "stop_gradient", "subtract", "tan", "tanh", "trunc", "where",
]
# fmt: on

Function = Callable[..., Traced]
_KINDS = {"b": "bool", "i": "integers", "u": "integers", "f": "floats", "c": "complex numbers"}


def _step(step: str, dtype: str, *operands: Any, gives: str | None = None) -> Traced:
    """One step of the IR, on operands that are converted to a dtype."""
    node = graph.apply(step, gives or dtype, *(node_of(operand, dtype) for operand in operands))
    return Traced(replace(node, is_weak=common_dtype(*operands)[1]))


def _common(name: str, kinds: str, *operands: Any) -> str:
    dtype = common_dtype(*operands)[0]
    if dtypes.kind(dtype) not in kinds:
        raise TypeError(f"`{name}` does not take {_KINDS[dtypes.kind(dtype)]}")
    return dtype


def _inexact(name: str, kinds: str, *operands: Any) -> str:
    _common(name, "biu" + kinds, *operands)
    floats = (
        astype(x, dtypes.inexact(dtype_of(x)[0])) if not dtype_of(x)[1] else x for x in operands
    )
    return dtypes.inexact(common_dtype(*floats)[0])


def _of_floats(name: str, step: str, kinds: str = "fc") -> Function:
    return lambda x: _step(step, _inexact(name, kinds, x), x)


def _of_two_floats(name: str, step: str) -> Function:
    return lambda x, y: _step(step, _inexact(name, "f", x, y), x, y)


def astype(x: Any, dtype: Any) -> Traced:
    """Converts to a dtype. A float that an integer cannot hold becomes the nearest one."""
    node, name = node_of(x), dtypes.named(dtype)
    return Traced(
        graph.cast(node if dtypes.level(name) >= 2 else graph.cast(node, node.dtype), name)
    )


def copy(x: Any) -> Traced:
    return Traced(replace(node_of(x), source=None))


def stop_gradient(x: Any) -> Traced:
    """The value, through which no gradient passes."""
    return _step("stop_gradient", dtype_of(x)[0], x)


def where(condition: Any, x: Any, y: Any) -> Traced:
    """The element of `x` where the condition holds, and else that of `y`. Both are computed."""
    dtype = common_dtype(x, y)[0]
    operands = node_of(condition, "bool"), node_of(x, dtype), node_of(y, dtype)
    is_weak = common_dtype(condition, x, y)[1]
    return Traced(replace(graph.apply("select", dtype, *operands), is_weak=is_weak))


def add(x: Any, y: Any) -> Traced:
    dtype = common_dtype(x, y)[0]
    return _step("BitOr" if dtype == "bool" else "Add", dtype, x, y)


def subtract(x: Any, y: Any) -> Traced:
    return _step("Sub", _common("subtract", "iufc", x, y), x, y)


def multiply(x: Any, y: Any) -> Traced:
    dtype = common_dtype(x, y)[0]
    return _step("BitAnd" if dtype == "bool" else "Mul", dtype, x, y)


def divide(x: Any, y: Any) -> Traced:
    dtype = common_dtype(x, y)[0]
    return _step("Div", dtype if dtypes.level(dtype) >= 2 else "float64", x, y)


def _arithmetic(name: str, kinds: str, *operands: Any) -> str:
    """The common dtype, for a function that takes bools as the least integers."""
    dtype = _common(name, "b" + kinds, *operands)
    return "int8" if dtype == "bool" else dtype


def fmod(x: Any, y: Any) -> Traced:
    dtype = _arithmetic("fmod", "iuf", x, y)
    return _step("Rem" if dtypes.kind(dtype) == "f" else "wrapping_rem", dtype, x, y)


def _is_overshot(rest: Traced, y: Any) -> Traced:
    """Whether the division that has left this rest was rounded up, toward zero."""
    return logical_and(rest != 0, not_equal(rest < 0, less(y, 0)))


def remainder(x: Any, y: Any) -> Traced:
    rest = fmod(x, y)
    if rest.dtype.kind == "u":
        return rest
    moved = where(_is_overshot(rest, y), rest + y, rest)
    if rest.dtype.kind == "i":
        return moved
    # A zero takes the sign of `y`. `copysign` would lose its gradient.
    return where(less(y, 0), -(0.0 - moved), moved + 0.0)


def floor_divide(x: Any, y: Any) -> Traced:
    dtype, rest = _arithmetic("floor_divide", "iuf", x, y), fmod(x, y)
    if dtypes.kind(dtype) != "f":
        cut = _step("wrapping_div", dtype, x, y)
        return cut if dtypes.kind(dtype) == "u" else cut - _is_overshot(rest, y)
    # The quotient of the operands themselves may have been rounded up to a whole number.
    whole, rough = rint(subtract(x, rest) / y) - _is_overshot(rest, y), divide(x, y)
    return stop_gradient(where(equal(y, 0), rough, copysign(whole, rough)))


def power(x: Any, y: Any) -> Traced:
    dtype = _arithmetic("power", "iufc", x, y)
    base, is_literal = node_of(x, dtype), type(y) in (int, float)
    if is_literal and y == 2:
        return _step("Mul", dtype, x, x)
    if dtypes.level(dtype) == 1:
        exponent = node_of(y, dtype)
        if dtypes.kind(dtype) == "i":
            exponent = _checked(exponent, greater_equal(y, 0), "an integer's power is negative")
        if dtypes.size(dtype) == 8:
            exponent = _checked(exponent, less(y, 1 << 32), "an integer's power is 2^32 or more")
        node = graph.apply("pow", dtype, base, graph.held_as(exponent, "uint32"))
    elif is_literal and y == 0.5:
        node = graph.apply("sqrt", dtype, base)
    elif is_literal and y in range(-8, 9):
        node = graph.apply("powi", dtype, base, graph.constant(int(y), "int32"))
    else:
        node = graph.apply(
            "powf" if dtypes.kind(dtype) == "f" else "powc", dtype, base, node_of(y, dtype)
        )
    return Traced(replace(node, is_weak=common_dtype(x, y)[1]))


def _checked(node: graph.Node, holds: Traced, message: str) -> graph.Node:
    def emit(stage: Any, values: list[int]) -> int:
        stage.builder.check(values[1], message)
        return values[0]

    return graph.elementwise(node.dtype, node.held, [node, holds.node], emit)


def negative(x: Any) -> Traced:
    dtype = _common("negative", "iufc", x)
    return _step("Sub", dtype, 0, x) if dtypes.kind(dtype) == "u" else _step("Neg", dtype, x)


def positive(x: Any) -> Traced:
    return copy(x)


def square(x: Any) -> Traced:
    return power(x, 2)


def reciprocal(x: Any) -> Traced:
    return _step("Div", _common("reciprocal", "fc", x), 1, x)


def abs(x: Any) -> Traced:
    dtype = dtype_of(x)[0]
    step = {"i": "wrapping_abs", "f": "abs", "c": "norm"}.get(dtypes.kind(dtype))
    return copy(x) if step is None else _step(step, dtype, x, gives=dtypes.real(dtype))


def sign(x: Any) -> Traced:
    x = _step("stop_gradient", _common("sign", "iuf", x), x)
    positives = where(x > 0, 1, x + 0)
    return positives if x.dtype.kind == "u" else where(x < 0, -1, positives)


def _may_exceed(operand: Any, dtype: str) -> bool:
    """Whether an operand is a Python integer that may lie outside the range of an integer dtype."""
    if type(operand) is int:
        return not dtypes.bounds(dtype)[0] <= operand <= dtypes.bounds(dtype)[1]
    return dtype_of(operand) == ("int64", True)


def _comparison(name: str, step: str, kinds: str) -> Function:
    def compare(x: Any, y: Any) -> Traced:
        dtype = _common(name, kinds, x, y)
        if dtypes.level(dtype) == 1:
            # NumPy compares with a Python integer even if the array's dtype cannot hold it.
            x, y = (astype(one, "int64") if _may_exceed(one, dtype) else one for one in (x, y))
            dtype = common_dtype(x, y)[0]
        kinds_given = [dtypes.kind(dtype_of(operand)[0]) for operand in (x, y)]
        if set(kinds_given) == {"i", "u"} and dtype == "float64":
            # No dtype holds both, but a negative number is below every unsigned one.
            signed, below = (x, compare(-1, 0)) if kinds_given[0] == "i" else (y, compare(0, -1))
            return where(less(signed, 0), below, _step(step, "uint64", x, y, gives="bool"))
        if step == "Eq" and dtype == "int64":
            # The IR has a quick test for a coordinate, which it holds as uint64.
            x, y = (one if isinstance(one, Traced) else astype(one, dtype) for one in (x, y))
            dtype = "uint64"
        elif dtypes.working(dtype) != dtype:
            x, y = astype(x, dtype), astype(y, dtype)
        return _step(step, dtype, x, y, gives="bool")

    return compare


equal, not_equal = _comparison("equal", "Eq", "biufc"), _comparison("not_equal", "Ne", "biufc")
less, less_equal = _comparison("less", "Lt", "biuf"), _comparison("less_equal", "Le", "biuf")
greater = _comparison("greater", "Gt", "biuf")
greater_equal = _comparison("greater_equal", "Ge", "biuf")


def _extreme(name: str, step: str) -> tuple[Function, Function]:
    """The function that gives NaN for a NaN, and the one that passes it over."""

    def without_nan(x: Any, y: Any) -> Traced:
        return _step(step, _common(name, "biuf", x, y), x, y)

    def with_nan(x: Any, y: Any) -> Traced:
        dtype = _common(name, "biuf", x, y)
        if dtypes.kind(dtype) != "f":
            return without_nan(x, y)
        has_nan = _step("is_nan", dtype, x, gives="bool") | _step("is_nan", dtype, y, gives="bool")
        return where(has_nan, add(x, y), without_nan(x, y))

    return with_nan, without_nan


maximum, fmax = _extreme("maximum", "max")
minimum, fmin = _extreme("minimum", "min")


def clip(x: Any, min: Any = None, max: Any = None) -> Traced:
    x = copy(x)
    # An element that equals a bound keeps its whole gradient, as in PyTorch's `clamp`.
    for bound, passes in ((min, less), (max, greater)):
        if bound is not None:
            x = where(passes(x, bound) | not_equal(bound, bound), bound, x)
    return x


def _logical(step: str) -> Function:
    return lambda x, y: _step(step, "bool", x, y)


def _bitwise(name: str, step: str) -> Function:
    return lambda x, y: _step(step, _common(name, "biu", x, y), x, y)


logical_and, logical_or, logical_xor = _logical("BitAnd"), _logical("BitOr"), _logical("BitXor")
bitwise_and, bitwise_or = _bitwise("bitwise_and", "BitAnd"), _bitwise("bitwise_or", "BitOr")
bitwise_xor = _bitwise("bitwise_xor", "BitXor")


def logical_not(x: Any) -> Traced:
    return _step("Not", "bool", x)


def invert(x: Any) -> Traced:
    return _step("Not", _common("invert", "biu", x), x)


def _shift(name: str, step: str) -> Function:
    def shift(x: Any, y: Any) -> Traced:
        dtype = _arithmetic(name, "iu", x, y)
        bits = 8 * dtypes.size(dtype)
        # The IR takes the count modulo the width, where NumPy shifts all the bits out.
        beyond = _step("Shr", dtype, x, bits - 1) if (step, dtype[0]) == ("Shr", "i") else 0
        return where(
            _step("Lt", "uint64", copy(y), bits, gives="bool"), _step(step, dtype, x, y), beyond
        )

    return shift


left_shift, right_shift = _shift("left_shift", "Shl"), _shift("right_shift", "Shr")


def _test(name: str, step: str, kinds: str = "fc") -> Function:
    def test(x: Any) -> Traced:
        dtype = _inexact(name, kinds, x)
        # A narrow float may overflow only when it is rounded.
        return _step(step, dtype, astype(x, dtype), gives="bool")

    return test


isnan, isinf = _test("isnan", "is_nan"), _test("isinf", "is_infinite")
isfinite, signbit = _test("isfinite", "is_finite"), _test("signbit", "is_sign_negative", "f")


def _rounding(name: str, step: str) -> Function:
    def rounded(x: Any) -> Traced:
        dtype = _common(name, "biuf", x)
        return _step(step, dtype, x) if dtypes.kind(dtype) == "f" else copy(x)

    return rounded


floor, ceil, trunc = (_rounding(name, name) for name in ("floor", "ceil", "trunc"))
rint = _of_floats("rint", "round_ties_even", "f")


def round(x: Any, decimals: int = 0) -> Traced:
    if operator.index(decimals) == 0:
        return _rounding("round", "round_ties_even")(x)
    _common("round` with `decimals", "f", x)
    scale = 10.0 ** math.fabs(decimals)
    return rint(multiply(x, scale)) / scale if decimals > 0 else rint(divide(x, scale)) * scale


exp, exp2, log2, log10, sqrt, sin, cos, tan, sinh, cosh, tanh = (
    _of_floats(name, name) for name in "exp exp2 log2 log10 sqrt sin cos tan sinh cosh tanh".split()
)
arcsin, arccos, arctan, arcsinh, arccosh, arctanh = (
    _of_floats(f"arc{name}", f"a{name}") for name in "sin cos tan sinh cosh tanh".split()
)
cbrt, erf, erfc, digamma, rsqrt, sigmoid = (
    _of_floats(name, name, "f") for name in "cbrt erf erfc digamma rsqrt sigmoid".split()
)
log, log1p = _of_floats("log", "ln"), _of_floats("log1p", "ln_1p", "f")
expm1, erfinv = _of_floats("expm1", "exp_m1", "f"), _of_floats("erfinv", "erf_inv", "f")
gammaln = _of_floats("gammaln", "ln_gamma", "f")
degrees, radians = (
    _of_floats("degrees", "to_degrees", "f"),
    _of_floats("radians", "to_radians", "f"),
)
arctan2, hypot = _of_two_floats("arctan2", "atan2"), _of_two_floats("hypot", "hypot")
copysign = _of_two_floats("copysign", "copysign")


def logaddexp(x: Any, y: Any) -> Traced:
    dtype = _inexact("logaddexp", "f", x, y)
    x, y = (_step("Mul", dtype, operand, 1) for operand in (x, y))
    # Equal infinities have no difference. The mean gives each operand its half of the gradient.
    is_tie = _step("Eq", dtype, x, y, gives="bool")
    apart = maximum(x, y) + log1p(exp(-abs(where(is_tie, 0, x - y))))
    return where(is_tie, 0.5 * x + 0.5 * y + math.log(2), apart)


def real(x: Any) -> Traced:
    return _part("real", x) if dtypes.kind(dtype_of(x)[0]) == "c" else _viewing(copy(x), x)


def imag(x: Any) -> Traced:
    dtype = dtype_of(x)[0]
    if dtypes.kind(dtype) == "c":
        return _part("imag", x)
    return _viewing(_step("spread", dtype, False, x), x)


def _part(step: str, x: Any) -> Traced:
    return _viewing(_step(step, dtype_of(x)[0], x, gives=dtypes.real(dtype_of(x)[0])), x)


def _viewing(part: Traced, whole: Any) -> Traced:
    return Traced(part.node, None if numbers.is_number(whole) else whole)


def conj(x: Any) -> Traced:
    dtype = dtype_of(x)[0]
    return _step("conj", dtype, x) if dtypes.kind(dtype) == "c" else copy(x)


def angle(x: Any) -> Traced:
    dtype = dtype_of(x)[0]
    if dtypes.kind(dtype) == "c":
        return _step("arg", dtype, x, gives=dtypes.real(dtype))
    return arctan2(0, x)
