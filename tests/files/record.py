#!/usr/bin/env python3
"""NumPy's side of tests/exchange.

record.py               writes the files beside this script; it needs safetensors and ml_dtypes too
record.py check FOLDER  reads the files that the tests had xp write
"""

import struct
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
DTYPES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
    "float16 float32 float64 complex64 complex128"
).split()


def sample(dtype: str) -> np.ndarray:
    """Its values fit every dtype, and change when their bytes are swapped."""
    values = np.arange(24).reshape(2, 3, 4) * 5
    return (values - 0.5j * values if dtype.startswith("complex") else values).astype(dtype)


def particles(order: str = "<", *, align: bool = False, step: int = 1) -> np.ndarray:
    """The structs of tests/arrays/exchange/records.rs. A `step` of -1 reverses their fields."""
    pair = np.dtype([("f0", "u1"), ("f1", f"{order}f8")][::step], align=align)
    fields = [
        ("alive", "?"),
        ("place", f"{order}f4", 3),
        ("type", f"{order}i2"),
        ("größen", pair, 2),
    ]
    made, at = np.zeros(6, np.dtype(fields[::step], align=align)), np.arange(6)
    made["alive"], made["place"], made["type"] = at % 2, np.arange(3) + 0.5 * at[:, None], -at
    made["größen"]["f0"] = np.stack([at, np.full(6, 7)], 1)
    made["größen"]["f1"] = np.stack([np.full(6, 0.25), at], 1)
    return made.reshape(2, 3)


def as_python_2_wrote(array: np.ndarray) -> bytes:
    """With long integers, and padded to 16 bytes."""
    shape = ", ".join(f"{extent}L" for extent in array.shape)
    text = f"{{'descr': '{array.dtype.str}', 'fortran_order': False, 'shape': ({shape}), }}"
    text += " " * (-(len(text) + 11) % 16) + "\n"
    assert (len(text) + 10) % 64 != 0
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text.encode() + array.tobytes()


def record() -> None:
    x = sample("float32")
    little = {dtype: sample(dtype) for dtype in DTYPES}
    big = {name: a.astype(a.dtype.newbyteorder(">"), order="F") for name, a in little.items()}
    np.savez(HERE / "dtypes.npz", **little)
    np.savez_compressed(HERE / "big_fortran_compressed.npz", **big)
    np.savez_compressed(HERE / "mixed.npz", x, größe=np.int64(7), objects=np.array([{}]))
    np.savez_compressed(HERE / "zeros.npz", zeros=np.zeros(1 << 22, "uint8"))
    np.savez(HERE / "nothing.npz")
    np.savez(
        HERE / "particles.npz",
        packed=particles(),
        aligned=particles(align=True),
        reordered_big_fortran=np.asfortranarray(particles(">", step=-1)),
    )

    for major in 1, 2, 3:
        with open(HERE / f"version_{major}.npy", "wb") as file:
            np.lib.format.write_array(file, x, version=(major, 0))
    (HERE / "python_2.npy").write_bytes(as_python_2_wrote(x))
    arrays = {
        "fortran": np.asfortranarray(x),
        "big_endian": x.astype(">f4"),
        "scalar": np.float32(2.5),
        "empty": np.zeros((3, 0, 2), "float32"),
        "objects": np.array([{}, None]),
        "strings": np.array(["one", "two"]),
        "dates": np.array(["2000-01-01"], "datetime64[D]"),
        "long_double": np.zeros(2, "longdouble"),
        "structured": np.zeros(2, [("x", "f4"), ("n", "i2")]),
    }
    for name, array in arrays.items():
        np.save(HERE / f"{name}.npy", array)


def record_safetensors() -> None:
    import ml_dtypes
    from safetensors.numpy import save_file

    arrays = {dtype: sample(dtype) for dtype in DTYPES if dtype != "complex128"}
    arrays["bfloat16"] = sample("float32").astype(ml_dtypes.bfloat16)
    save_file(arrays, HERE / "dtypes.safetensors", {"format": "np"})


def check(folder: Path) -> None:
    expected = {dtype: sample(dtype) for dtype in DTYPES} | {
        "strided": sample("float32").T[::-2],
        "größe": np.array(7),
        "empty": np.zeros((3, 0, 2), "float32"),
        "vector": np.arange(3, dtype="int16"),
    }
    singles = {name: np.load(folder / f"{name}.npy") for name in expected}
    for found in singles, np.load(folder / "stored.npz"), np.load(folder / "compressed.npz"):
        assert list(found) == list(expected)
        for name, array in expected.items():
            np.testing.assert_array_equal(found[name], array, name, strict=True)
    np.testing.assert_array_equal(np.load(folder / "particles.npy"), particles(), strict=True)
    print(f"NumPy {np.__version__} reads the {3 * len(expected) + 1} arrays that xp wrote")


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            record()
            record_safetensors()
        case ["check", folder]:
            check(Path(folder))
        case _:
            sys.exit(__doc__)
