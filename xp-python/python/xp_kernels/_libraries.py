"""An adapter for each library of arrays. The compiled module calls them.

No library is imported here before the program has passed one of its arrays.
"""

import contextlib
import functools
import importlib.util
import sys
from typing import Any

from . import _dtypes as dtypes

# DLPack's codes for kinds of device.
HOST, CUDA = 1, 2


class Adapter:
    """Arrays that speak DLPack and the array API standard, as JAX's do. They are never written."""

    # Whether a call must wait for its own end, since the library has no stream to put it in.
    waits = True
    # What src/torch.rs needs to pass the adapter by.
    shortcuts: dict[str, Any] | None = None

    def describe(self, array: Any) -> Any:
        """Gives a DLPack capsule; or the dtype, the address, the shape, the strides in bytes, the
        device and whether the array may be written; or for a scalar its dtype and its bytes."""
        on_gpu = array.__dlpack_device__()[0] != HOST
        return array.__dlpack__(stream=1) if on_gpu else array.__dlpack__()

    def empty(self, model: Any, shape: tuple[int, ...], dtype: str) -> Any:
        module = model.__array_namespace__()
        zeros = module.zeros(shape, dtype=getattr(module, dtype), device=model.device)
        # The library may share its zeros among arrays.
        return module.asarray(zeros, copy=True)

    def stream(self, ordinal: int) -> Any:
        """The current stream on a GPU: its handle, or an object that keeps it open."""
        return 0

    def is_recorded(self, array: Any) -> bool:
        return False

    def note_write(self, array: Any) -> None:
        pass


@functools.cache
def dtype_name(dtype: Any) -> str:
    """The name of one of NumPy's dtypes, which NumPy itself works out slowly."""
    if not dtype.isnative:
        raise TypeError(f"the dtype {dtype} has the other byte order; convert it with `astype`")
    return str(dtype.name)


class NumPy(Adapter):
    def __init__(self) -> None:
        self.numpy = sys.modules["numpy"]

    def describe(self, array: Any) -> Any:
        if array.dtype.names is not None and array.size == 1:
            return None, array.tobytes()
        if isinstance(array, self.numpy.generic):
            return dtype_name(array.dtype), array.tobytes()
        address, is_read_only = array.__array_interface__["data"]
        layout = array.shape, array.strides
        return dtype_name(array.dtype), address, *layout, (HOST, 0), not is_read_only

    def empty(self, model: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return self.numpy.empty(shape, dtype)


class CuPy(Adapter):
    waits = False

    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def describe(self, array: Any) -> Any:
        memory, layout = array.data, (array.shape, array.strides)
        return dtype_name(array.dtype), memory.ptr, *layout, (CUDA, array.device.id), True

    def empty(self, model: Any, shape: tuple[int, ...], dtype: str) -> Any:
        with model.device:
            return self.cupy.empty(shape, dtype)

    def stream(self, ordinal: int) -> Any:
        return self.cupy.cuda.get_current_stream(ordinal)


class PyTorch(Adapter):
    waits = False

    def __init__(self, tensor_type: type) -> None:
        self.torch = sys.modules["torch"]
        core = self.torch._C
        if hasattr(core, "_cuda_getCurrentRawStream"):
            self.stream = core._cuda_getCurrentRawStream  # type: ignore[method-assign]
        # DLPack's own allocator would give tensors for which `record_stream` does nothing.
        with contextlib.suppress(AttributeError):
            self.shortcuts = dict(
                exchange_table=getattr(tensor_type, "__dlpack_c_exchange_api__"),
                empty_on_cpu=core._dynamo.guards._empty_strided_cpu,
                empty_on_gpu=core._dynamo.guards._empty_strided_cuda,
                dtypes={name: getattr(self.torch, name) for name in dtypes.NAMES},
                watchers=(core._is_tracing, core._len_torch_dispatch_stack),
            )
        self._proxy_mode = self.torch._C._TorchDispatchModeKey.PROXY

    def _refuse_tracers(self) -> None:
        core = self.torch._C
        if core._is_tracing() or core._get_dispatch_mode(self._proxy_mode) is not None:
            raise RuntimeError(
                "`torch.jit.trace` and `make_fx` would not see a kernel; use `torch.compile`"
            )

    def describe(self, array: Any) -> Any:
        if array.is_conj() or array.is_neg():
            raise ValueError(
                "PyTorch has put off a tensor's conjugation or negation; "
                "pass `x.resolve_conj().resolve_neg()`"
            )
        strides = [stride * array.element_size() for stride in array.stride()]
        dtype, device = str(array.dtype).removeprefix("torch."), array.__dlpack_device__()
        return dtype, array.data_ptr(), tuple(array.shape), strides, device, True

    def empty(self, model: Any, shape: tuple[int, ...], dtype: str) -> Any:
        self._refuse_tracers()
        return model.new_empty(shape, dtype=getattr(self.torch, dtype))

    def is_recorded(self, array: Any) -> bool:
        return bool(array.requires_grad and self.torch.is_grad_enabled())

    def note_write(self, array: Any) -> None:
        self._refuse_tracers()
        # Autograd can then tell that a tensor which it has saved has changed.
        self.torch.autograd.graph.increment_version(array)


def for_type(kind: type) -> Adapter | None:
    """The adapter for the objects of a class, if they are arrays."""

    def is_from(module: str, *names: str) -> bool:
        loaded = sys.modules.get(module)
        return loaded is not None and any(issubclass(kind, getattr(loaded, one)) for one in names)

    if is_from("numpy.ma", "MaskedArray"):
        raise TypeError("a kernel would not see the mask of a masked array; pass `x.filled(..)`")
    if issubclass(kind, (str, bytes)):
        return None
    if is_from("numpy", "ndarray", "generic"):
        return NumPy()
    if is_from("torch", "Tensor"):
        return PyTorch(kind)
    if is_from("cupy", "ndarray"):
        return CuPy()
    return Adapter() if hasattr(kind, "__dlpack__") else None


def stand_in() -> Any:
    """The array whose library and device a call takes if it has no array of its own."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch is not None and torch.cuda.is_initialized():
        return torch.empty(0, device="cuda")
    if cupy is not None and cupy.is_available():
        return cupy.empty(0)
    for name in ("numpy", "torch"):
        if importlib.util.find_spec(name):
            return importlib.import_module(name).empty(0)
    raise TypeError("the call has no array, and neither NumPy nor PyTorch is there to make one")
