//! xp's errors, and its panics, as Python's exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::{PyErr, PyResult, Python, create_exception};
use xp_jit::{Error, ErrorKind, Result};

create_exception!(
    xp_kernels,
    CompileError,
    PyRuntimeError,
    "The compiler refused a kernel's source."
);
create_exception!(
    xp_kernels,
    Fault,
    PyRuntimeError,
    "A kernel failed while it ran, as by an index out of range."
);

pub fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::DType => PyTypeError::new_err(message),
        ErrorKind::Argument | ErrorKind::Definition | ErrorKind::Format | ErrorKind::Shape => {
            PyValueError::new_err(message)
        }
        ErrorKind::Compile => CompileError::new_err(message),
        ErrorKind::Fault => Fault::new_err(message),
        ErrorKind::Io => PyOSError::new_err(message),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// Runs `work`. A panic becomes a `RuntimeError`, since pyo3's own exception for it passes by `except Exception`.
pub fn guarded<R>(work: impl FnOnce() -> PyResult<R>) -> PyResult<R> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(PyRuntimeError::new_err(format!("xp has a bug: {}", text.unwrap_or("it panicked"))))
    })
}

/// Runs `work` while other Python threads run.
pub fn detached<R: Send>(py: Python<'_>, work: impl FnOnce() -> Result<R> + Send) -> PyResult<R> {
    guarded(|| py.detach(work).map_err(raise))
}
