//! A Python module whose functions take any float32 array that speaks DLPack, and return one.
//! Nothing is copied. check.py shows it in use, and docs/exchange.md how to build it.

mod protocol;

use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use xp::{ArrayView, Device, dlpack};

use protocol::{hold_back_default_stream, to_python};

mod fused {
    use xp::{Axis, reduce};

    #[xp::fuse]
    pub fn softmax(x: f32) -> f32 {
        let e = (x - reduce::max(x, Axis(-1))).exp();
        e / reduce::sum(e, Axis(-1))
    }

    #[xp::fuse]
    pub fn center(x: &mut f32) {
        *x -= reduce::mean(*x, Axis(-1));
    }
}

/// The softmax of each row, in new memory.
#[pyfunction]
fn softmax(x: &Bound<'_, PyAny>) -> PyResult<Array> {
    let tensor = protocol::take(x)?;
    let result = x.py().detach(|| {
        // SAFETY: the producer has put its work ahead of the current stream's. As with any Python
        // array, the caller must not write it while a call that reads it is still running.
        fused::softmax(unsafe { ArrayView::from_dlpack(tensor) }?)
            .and_then(hold_back_default_stream)
    });
    result.map(Array).map_err(to_python)
}

/// Subtracts from each row its mean, in place, and returns the same memory. On another stream
/// than a GPU's default one, read it through the result, which orders the reader's stream.
#[pyfunction]
fn center(x: &Bound<'_, PyAny>) -> PyResult<Array> {
    let tensor = protocol::take(x)?;
    let result = x.py().detach(|| {
        // SAFETY: as in `softmax`; nor may the caller read it meanwhile.
        let mut x = unsafe { xp::Array::from_dlpack(tensor) }?;
        fused::center(&mut x)?;
        hold_back_default_stream(x)
    });
    result.map(Array).map_err(to_python)
}

/// Waits for the default device. An input is held until its kernel has run, and is let go by the
/// next call after that, or by this.
#[pyfunction]
fn synchronize(py: Python<'_>) -> PyResult<()> {
    py.detach(|| Device::current()?.synchronize()).map_err(to_python)
}

/// A result. Pass it to the `from_dlpack` of NumPy, CuPy or PyTorch.
#[pyclass]
struct Array(xp::Array<f32>);

#[pymethods]
impl Array {
    /// Where the first element is.
    #[getter]
    fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        dlpack::encode_device(self.0.device())
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &mut self,
        py: Python<'py>,
        stream: Option<isize>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        if dl_device.is_some_and(|wanted| wanted != self.__dlpack_device__()) {
            return Err(PyBufferError::new_err(format!("the array stays on {}", self.0.device())));
        }
        protocol::give(py, &mut self.0, stream, max_version, copy == Some(true))
    }
}

/// Fused functions over NumPy, CuPy and PyTorch arrays.
#[pymodule]
mod xp_example {
    #[pymodule_export]
    use super::{Array, center, softmax, synchronize};
}
