//! The libraries whose arrays a call takes. Each has an adapter in python/xp_kernels/_libraries.py.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

use crate::torch::Shortcuts;

#[pyclass(frozen)]
pub struct Library {
    pub adapter: Py<PyAny>,
    /// The adapter's `stream`.
    pub stream: Py<PyAny>,
    /// Only PyTorch has them.
    pub shortcuts: Option<Shortcuts>,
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
        Ok(Self {
            stream: adapter.getattr("stream")?.unbind(),
            shortcuts: Shortcuts::new(&adapter.getattr("shortcuts")?)?,
            waits: adapter.getattr("waits")?.extract()?,
            adapter: adapter.unbind(),
        })
    }
}
