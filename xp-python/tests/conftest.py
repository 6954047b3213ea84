import numpy as np
import pytest


def on_gpu():
    import torch

    return torch.cuda.is_available()


class NumPy:
    name = "numpy"

    def put(self, array):
        return array.copy()

    def get(self, array):
        assert type(array) is np.ndarray
        return array

    def view(self, memory, shape, strides, offset):
        strides = [stride * memory.itemsize for stride in strides]
        return np.ndarray(shape, memory.dtype, memory, offset * memory.itemsize, strides)


class PyTorch:
    def __init__(self, device):
        self.name, self.device = f"torch-{device}", device

    def put(self, array):
        import torch

        bytes = torch.from_numpy(array.copy().reshape(-1).view("uint8"))
        dtype = getattr(torch, array.dtype.name)
        made = bytes.view(dtype) if array.size else torch.empty(0, dtype=dtype)
        return made.reshape(array.shape).to(self.device)

    def get(self, tensor):
        import torch

        assert tensor.device.type == self.device
        flat = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor.detach()).reshape(-1)
        dtype = str(tensor.dtype).removeprefix("torch.")
        found = flat.view(torch.uint8).numpy().view(dtype) if len(flat) else np.empty(0, dtype)
        return found.reshape(tensor.shape)

    def view(self, memory, shape, strides, offset):
        return None if min(strides, default=0) < 0 else memory.as_strided(shape, strides, offset)


class CuPy:
    name = "cupy"

    def put(self, array):
        import cupy

        return cupy.asarray(array)

    def get(self, array):
        return array.get()

    def view(self, memory, shape, strides, offset):
        import cupy

        strides = [stride * memory.itemsize for stride in strides]
        return cupy.ndarray(shape, memory.dtype, memory.data + offset * memory.itemsize, strides)


def needing_gpu(value):
    return pytest.param(value, marks=pytest.mark.skipif("not HAS_GPU", reason="it needs a GPU"))


def pytest_markeval_namespace():
    return {"HAS_GPU": on_gpu()}


@pytest.fixture(
    params=[NumPy(), PyTorch("cpu"), needing_gpu(PyTorch("cuda")), needing_gpu(CuPy())],
    ids=lambda library: library.name,
)
def library(request):
    """Puts NumPy's arrays in each library, and gets them back."""
    return request.param


@pytest.fixture(params=["cpu", needing_gpu("cuda")])
def device(request):
    """A device of PyTorch's."""
    return request.param
