"""Dtypes, by their NumPy names, and NumPy's rules for mixing them."""

from typing import Any

# Each dtype's kind, as NumPy's letter, and its size in bytes.
_FACTS = {
    "bool": ("b", 1),
    **{f"int{8 * size}": ("i", size) for size in (1, 2, 4, 8)},
    **{f"uint{8 * size}": ("u", size) for size in (1, 2, 4, 8)},
    "float8_e4m3fn": ("f", 1),
    "float8_e5m2": ("f", 1),
    "bfloat16": ("f", 2),
    **{f"float{8 * size}": ("f", size) for size in (2, 4, 8)},
    **{f"complex{8 * size}": ("c", size) for size in (8, 16)},
}
NAMES = tuple(_FACTS)
_LEVELS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
OF_NUMBERS: dict[type, str] = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}


def named(dtype: Any) -> str:
    """The name of a dtype that is given as a name, as a class of numbers, or as any library's."""
    if isinstance(dtype, type):
        name = OF_NUMBERS.get(dtype, dtype.__name__.rstrip("_"))
    else:
        name = str(dtype).removeprefix("torch.")
    if name not in _FACTS:
        raise TypeError(f"{dtype!r} is no dtype that xp has; it has {', '.join(_FACTS)}")
    return name


class DType(str):
    """The dtype of a traced value: its name, which also equals other libraries' dtypes."""

    def __eq__(self, other: object) -> bool:
        try:
            return str(self) == named(other)
        except TypeError:
            return False

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    @property
    def kind(self) -> str:
        return kind(str(self))

    @property
    def itemsize(self) -> int:
        return size(str(self))


def kind(dtype: str) -> str:
    return _FACTS[dtype][0]


def size(dtype: str) -> int:
    return _FACTS[dtype][1]


def level(dtype: str) -> int:
    """Orders truth values, integers, floats and complex numbers."""
    return _LEVELS[kind(dtype)]


def working(dtype: str) -> str:
    """The dtype in which one is computed."""
    return "float32" if kind(dtype) == "f" and size(dtype) < 4 else dtype


def real(dtype: str) -> str:
    return f"float{4 * size(dtype)}" if kind(dtype) == "c" else dtype


def inexact(dtype: str) -> str:
    """The least float or complex dtype that holds a dtype's values."""
    return dtype if level(dtype) >= 2 else f"float{min(16 * size(dtype), 64)}"


def promoted(one: str, other: str) -> str:
    low, high = sorted((one, other), key=lambda dtype: (level(dtype), size(dtype)))
    if low == high or low == "bool":
        return high
    if kind(high) == "c":
        return "complex128" if "float64" in (real(high), real(inexact(low))) else high
    if kind(high) == "f":
        if kind(low) == "f":
            return high if size(low) < size(high) else "float32"
        return high if size(low) < size(high) else inexact(low)
    if kind(low) == kind(high) or (kind(high) == "i" and size(low) < size(high)):
        return high
    return "float64" if size(high) == 8 else f"int{16 * size(high)}"


def with_weak(dtype: str, weak: str) -> str:
    """What a dtype becomes beside a Python number, of whose own dtype only the kind counts."""
    if level(weak) <= level(dtype):
        return dtype
    return promoted(dtype, "complex64") if kind(dtype) == "f" else weak


def bounds(dtype: str) -> tuple[int, int]:
    """The least and the greatest value of an integer dtype."""
    count = 1 << 8 * size(dtype)
    return (0, count - 1) if kind(dtype) == "u" else (-count // 2, count // 2 - 1)
