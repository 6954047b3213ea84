//! The libraries whose arrays a call takes. Each has an adapter in python/xp_kernels/_libraries.py.

use std::ffi::{c_int, c_void};

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyDict};
use pyo3::{ffi, intern};

/// Fills in a `DLTensor` for an array, or raises an exception and gives another number than 0.
pub type Describe = unsafe extern "C" fn(*mut ffi::PyObject, *mut c_void) -> c_int;

/// The start of DLPack's `DLPackExchangeAPI`.
#[repr(C)]
struct ExchangeTable {
    version: [u32; 2],
    unused: [*const c_void; 4],
    describe: Option<Describe>,
}

#[pyclass(frozen)]
pub struct Library {
    pub adapter: Py<PyAny>,
    /// A quicker way than the adapter's `describe`. Only PyTorch's adapter offers it.
    pub describe: Option<Describe>,
    /// Whether the library cannot order xp's work in a stream, so that each call must wait for its own end.
    pub waits: bool,
}

pub fn module(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import(intern!(py, "xp_kernels._libraries"))
}

impl Library {
    /// The library of an array, or of one of NumPy's scalars.
    pub fn of<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, Self>>> {
        static BY_TYPE: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
        let (py, class) = (object.py(), object.get_type());
        let by_type = BY_TYPE.get_or_init(py, || PyDict::new(py).unbind()).bind(py);
        if let Some(known) = by_type.get_item(&class)? {
            return Ok(known.cast_into().ok());
        }
        let adapter = module(py)?.call_method1("for_type", (&class,))?;
        let library =
            (!adapter.is_none()).then(|| Bound::new(py, Self::new(adapter)?)).transpose()?;
        by_type.set_item(class, &library)?;
        Ok(library)
    }

    fn new(adapter: Bound<'_, PyAny>) -> PyResult<Self> {
        let mut describe = None;
        if let Ok(capsule) = adapter.getattr("exchange_table")?.cast::<PyCapsule>() {
            let table = capsule
                .pointer_checked(Some(c"dlpack_exchange_api"))?
                .cast::<ExchangeTable>()
                .as_ptr();
            // SAFETY: a capsule of this name points to a table that lasts for good. Each version of it starts with its number.
            describe = unsafe { if (*table).version[0] == 1 { (*table).describe } else { None } };
        }
        Ok(Self {
            waits: adapter.getattr("waits")?.extract()?,
            adapter: adapter.unbind(),
            describe,
        })
    }
}
