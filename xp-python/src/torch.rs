//! Quick ways to PyTorch's tensors, which save a small call half of its time. The adapter in python/xp_kernels/_libraries.py does the
//! same things in Python, and serves wherever these decline.

use std::ffi::{c_int, c_void};

use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyTuple};
use pyo3::{ffi, intern};
use xp_array::dlpack;
use xp_jit::{DType, Layout};

use crate::error::raise;
use crate::operand::Description;

/// Fills in a `DLTensor` for a tensor, or raises an exception and gives another number than 0.
type Describe = unsafe extern "C" fn(*mut ffi::PyObject, *mut c_void) -> c_int;

/// The start of DLPack's `DLPackExchangeAPI`.
#[repr(C)]
struct ExchangeTable {
    version: [u32; 2],
    unused: [*const c_void; 4],
    describe: Option<Describe>,
}

/// What the adapter's `shortcuts` has.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Functions {
    exchange_table: Py<PyCapsule>,
    /// Each takes a shape, strides and a dtype. The second allocates on the current GPU.
    empty_on_cpu: Py<PyAny>,
    empty_on_gpu: Py<PyAny>,
    /// By xp's names.
    dtypes: Py<PyDict>,
    /// Each says whether something watches PyTorch's operations, and so must see the allocation.
    watchers: [Py<PyAny>; 2],
}

pub struct Shortcuts {
    describe: Describe,
    functions: Functions,
}

impl Shortcuts {
    pub fn new(given: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        let Some(functions) = given.extract::<Option<Functions>>()? else { return Ok(None) };
        let capsule = functions.exchange_table.bind(given.py());
        let table =
            capsule.pointer_checked(Some(c"dlpack_exchange_api"))?.cast::<ExchangeTable>().as_ptr();
        // SAFETY: a capsule of this name points to a table that lasts for good. Each version of it starts with its number.
        let describe = unsafe { if (*table).version[0] == 1 { (*table).describe } else { None } };
        Ok(describe.map(|describe| Self { describe, functions }))
    }

    fn memory_of(&self, tensor: &Bound<'_, PyAny>) -> PyResult<Description> {
        let mut room = [0usize; 6];
        // SAFETY: the function is for tensors, the thread is attached, and a `DLTensor` has these 48 bytes. Its shape and strides are
        // read before any Python code can change them.
        unsafe {
            if (self.describe)(tensor.as_ptr(), room.as_mut_ptr().cast()) != 0 {
                return Err(PyErr::fetch(tensor.py()));
            }
            dlpack::describe(room.as_ptr().cast()).map_err(raise)
        }
    }

    /// Declines a tensor whose values are not those in its memory, since PyTorch has put off a negation or a conjugation.
    pub fn describe(&self, tensor: &Bound<'_, PyAny>) -> PyResult<Option<Description>> {
        let (py, description) = (tensor.py(), self.memory_of(tensor)?);
        let is_lazy = tensor.call_method0(intern!(py, "is_neg"))?.is_truthy()?
            || matches!(description.1, DType::C64 | DType::C128)
                && tensor.call_method0(intern!(py, "is_conj"))?.is_truthy()?;
        Ok((!is_lazy).then_some(description))
    }

    /// A new tensor in C order, on the GPU with this ordinal or else on the CPU.
    pub fn empty<'py>(
        &self,
        py: Python<'py>,
        ordinal: Option<usize>,
        dtype: DType,
        shape: &[usize],
    ) -> PyResult<Option<(Bound<'py, PyAny>, Description)>> {
        let Functions { empty_on_cpu, empty_on_gpu, dtypes, watchers, .. } = &self.functions;
        for watcher in watchers {
            if watcher.bind(py).call0()?.is_truthy()? {
                return Ok(None);
            }
        }
        let strides = PyTuple::new(py, Layout::contiguous(shape).map_err(raise)?.strides())?;
        let arguments =
            (PyTuple::new(py, shape)?, strides, dtypes.bind(py).as_any().get_item(dtype.name())?);
        let tensor = if ordinal.is_some() { empty_on_gpu } else { empty_on_cpu }
            .bind(py)
            .call1(arguments)?;
        let description = self.memory_of(&tensor)?;
        let is_there = ordinal.is_none_or(|ordinal| ordinal as i32 == description.0.1);
        Ok(is_there.then_some((tensor, description)))
    }
}
