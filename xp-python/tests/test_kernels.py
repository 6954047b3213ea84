"""What the classes for C++ do beyond the conformance cases."""

import ctypes
import multiprocessing
import pickle
import threading

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import xp_kernels as xk

ADD = xk.ElementwiseKernel("T x, T y", "T z", "z = x + y", "add")
TOTAL = xk.ReductionKernel("T x", "T y", "x", "a + b", "y = a", "0", "total")
SCALE = xk.RawKernel(
    """__constant__ float factors[2] = {2, 3};
    extern "C" __global__ void scale(const float* x, float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] = (x ? x[i] : 1) * factors[0] + factors[1];
    }""",
    "scale",
)
X = np.arange(6, dtype="float32")


@xk.fuse
def centre(x):
    return x - x.mean()


def test_an_input_can_be_the_output(library):
    x, y = library.put(X), library.put(X * 10)
    assert ADD(x, y, x) is x
    ADD(x, x, x)
    assert_array_equal(library.get(x), X * 22)


def test_inputs_that_overlap_an_output_are_read_before_it_is_written(library):
    values = np.arange(100_000, dtype="float32")
    x = library.put(values)
    ADD(x[:-1], x[:1], x[1:])
    assert_array_equal(library.get(x)[1:], values[:-1])
    x = library.put(X)
    xk.ElementwiseKernel("raw T x", "T z", "z = x[5 - i]")(x, x)
    assert_array_equal(library.get(x), X[::-1])
    TOTAL(x.reshape(2, 3), axis=0, out=x[2:5])
    assert_array_equal(library.get(x), [5, 4, 7, 5, 3, 0])


def test_results_come_in_the_forms_of_cupy():
    assert xk.ElementwiseKernel("T x", "T z", "z = x", no_return=True)(X) is None
    assert len(xk.ElementwiseKernel("T x", "T z", "z = x", return_tuple=True)(X)) == 1
    assert ADD(X, 2).dtype == "float32" and ADD.name == "add"
    assert TOTAL(X.reshape(2, 3), axis=(0, -1), keepdims=True).tolist() == [[15]]


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: ADD(X), TypeError, "takes 2 arguments, or 3"),
        (lambda: ADD(X, [1]), TypeError, "argument 1 is a list"),
        (lambda: ADD(X, X, 1), TypeError, "no array"),
        (lambda: ADD(X, X[:2]), ValueError, "broadcast"),
        (lambda: ADD(X, X.astype("int8")), TypeError, "int8"),
        (lambda: ADD(X, 1 << 70), OverflowError, "64 bits"),
        (lambda: ADD(X, X, np.broadcast_to(X, 6)), ValueError, "read-only"),
        (lambda: ADD(X.astype(">f4"), 1), TypeError, "byte order"),
        (lambda: ADD(X.astype(object), 1), (TypeError, ValueError), "object"),
        (lambda: ADD(np.ma.array(X), 1), TypeError, "mask"),
        (lambda: ADD(np.zeros(3, "f4,u1")["f0"], 1), ValueError, "whole elements"),
        (lambda: ADD(torch.ones(2, dtype=torch.cfloat).conj(), 1), ValueError, "resolve_conj"),
        (lambda: ADD(torch.ones(2, dtype=torch.cfloat).conj().imag, 1), ValueError, "resolve_neg"),
        (lambda: ADD(torch.ones(2, requires_grad=True), 1), RuntimeError, "requires a gradient"),
        (lambda: ADD(torch.ones(2).to_sparse(), 1), Exception, "(?i)storage|sparse|strided"),
        (lambda: ADD(torch.ones(2, device="meta"), 1), Exception, "(?i)meta|null"),
        (lambda: xk.ElementwiseKernel("T", "T z", "z = 1"), ValueError, "T"),
        (lambda: xk.ElementwiseKernel("T x", "T z", "z = y")(X), xk.CompileError, "z = y"),
        (lambda: xk.ElementwiseKernel("", "T z", "z = 1", options="-DA"), TypeError, "tuple"),
        (
            lambda: xk.ElementwiseKernel("", "T y, T z", "")(*[X.copy()] * 2),
            ValueError,
            "share memory",
        ),
        (lambda: SCALE(1, (6,), (X, X, 6)), ValueError, "the grid must be a tuple"),
        (lambda: SCALE((1,), (6,), X), TypeError, "in a tuple"),
        (lambda: xk.RawModule(path="missing.cu"), (OSError, ValueError), "missing.cu"),
    ],
)
def test_mistakes_are_exceptions(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_raw_kernel_takes_arrays_addresses_and_none(device):
    x, y = torch.arange(6.0, device=device), torch.zeros(6, device=device)
    SCALE((1,), (8,), (x.data_ptr(), y, np.int32(6)))
    SCALE((1,), (8,), (None, y, 2))
    assert y.tolist() == [5, 5, 7, 9, 11, 13]
    assert SCALE.max_threads_per_block >= 256


def test_a_raw_kernel_takes_a_record():
    source = 'struct P { float a; int b; }; extern "C" __global__ void f(P p, float* y) { *y = p.a + p.b; }'
    y = np.zeros(1, "float32")
    xk.RawKernel(source, "f")((1,), (1,), (np.array((0.5, 3), "f4,i4"), y))
    assert y[0] == 3.5


def test_a_module_has_templates_and_variables(library):
    source = "__device__ int bias[2]; template <class T> __global__ void f(T* x) { *x += bias[1]; }"
    module = xk.RawModule(code=source, name_expressions=["f<float>", "f<int>"])
    module.write_global("bias", library.put(np.int32([4, 7])))
    x, n = library.put(X), library.put(np.int32([1, 1]))
    module.get_function("f<float>")((1,), (1,), (x,))
    module.get_function("f<int>")((1,), (1,), (n,))
    assert (library.get(x)[0], library.get(n)[0]) == (7, 8)
    assert library.get(module.read_global("bias", n)).tolist() == [4, 7]


def test_the_simulator_finds_a_race():
    racy = xk.RawKernel(
        'extern "C" __global__ void racy(float* x) { x[0] += threadIdx.x; }', "racy"
    )
    with xk.simulate(seed=1):
        assert TOTAL(X) == 15
        with pytest.raises(xk.Fault, match="race"):
            racy((1,), (64,), (X.copy(),))


def test_a_write_is_seen_by_autograd():
    x = torch.ones(3, requires_grad=True)
    y = torch.ones(3)
    loss = (x * y).sum()
    ADD(y, y, y)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def use(kernels):
    add, total, scale, fused = kernels
    y = np.zeros_like(X)
    scale((1,), (6,), (X, y, 6))
    return total(add(y, fused(X))).item()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_kernels_go_to_other_processes(method):
    kernels = ADD, TOTAL, SCALE, centre
    assert use(pickle.loads(pickle.dumps(kernels))) == 48
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply(use, (kernels,)) == 48


def test_other_threads_run_during_a_call():
    # The kernel ends only once this thread has answered it.
    code = "volatile int* flags = &z[0]; flags[0] = 1; while (!flags[1]) {}"
    flags = np.zeros(2, "int32")
    kernel = xk.ElementwiseKernel("", "raw int32 z", code, "handshake")
    thread = threading.Thread(target=kernel, args=(flags,), kwargs={"size": 1})
    thread.start()
    while not flags[0] and thread.is_alive():
        thread.join(0.01)
    assert thread.is_alive()
    flags[1] = 1
    thread.join()


class Foreign:
    """An array of a library that xp knows only by DLPack and the array API standard."""

    device = "cpu"

    def __init__(self, array):
        self.array = array

    def __dlpack__(self):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        class Namespace:
            float32 = np.float32
            zeros = np.zeros

            def asarray(array, copy):
                return Foreign(array.copy())

        return Namespace


def test_other_libraries_go_through_dlpack():
    x = Foreign(X[::2])
    assert ADD(x, 1).array.tolist() == [1, 3, 5] and centre(x).array.tolist() == [-2, 0, 2]
    with pytest.raises(ValueError, match="read-only"):
        ADD(x, 1, x)


def test_an_array_on_an_amd_gpu_is_refused():
    class OnRocm(Foreign):
        def __dlpack__(self):
            capsule = super().__dlpack__()
            kind = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            tensor = kind(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            # The device's type follows the pointer to the data.
            ctypes.c_int.from_address(tensor + 8).value = 10
            return capsule

    with pytest.raises(TypeError, match="on one of AMD's GPUs"):
        ADD(OnRocm(X), 1)
