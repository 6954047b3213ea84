//! Python's side of DLPack: capsules, and the numbers that stand for streams.

use std::ffi::CStr;
use std::ptr::{self, NonNull};

use pyo3::exceptions::{PyBufferError, PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use xp::dlpack::{self, Abi, Tensor};
use xp::{Array, ErrorKind, Stream};

const ABIS: [Abi; 2] = [Abi::Versioned, Abi::Legacy];
const NO_STREAM: isize = -1;
const DEFAULT_STREAM: isize = 1;
const PER_THREAD_STREAM: isize = 2;

/// A capsule's name while it owns its tensor, and once a consumer has taken that.
fn names(abi: Abi) -> (&'static CStr, &'static CStr) {
    match abi {
        Abi::Versioned => (c"dltensor_versioned", c"used_dltensor_versioned"),
        Abi::Legacy => (c"dltensor", c"used_dltensor"),
    }
}

pub fn to_python(error: xp::Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::DType => PyTypeError::new_err(message),
        ErrorKind::Argument | ErrorKind::Shape => PyValueError::new_err(message),
        ErrorKind::Format => PyBufferError::new_err(message),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// The producer's tensor, ready on the current stream of its device.
pub fn take(producer: &Bound<'_, PyAny>) -> PyResult<Tensor> {
    let py = producer.py();
    let code = producer.call_method0("__dlpack_device__")?.extract()?;
    let device = dlpack::decode_device(code).map_err(to_python)?;
    let options = PyDict::new(py);
    if device.ordinal().is_some() {
        options.set_item("stream", device.stream().as_raw().addr().max(DEFAULT_STREAM as usize))?;
    }
    let recent = options.copy()?;
    recent.set_item("max_version", (1, 0))?;
    let capsule = match producer.call_method("__dlpack__", (), Some(&recent)) {
        // A producer from before DLPack 1 does not know the keyword.
        Err(why) if why.is_instance_of::<PyTypeError>(py) => {
            producer.call_method("__dlpack__", (), Some(&options))
        }
        outcome => outcome,
    }?;
    // SAFETY: the object is alive, and the thread is attached.
    let tensor = unsafe { empty(capsule.as_ptr()) };
    tensor.ok_or_else(|| PyBufferError::new_err("`__dlpack__` did not return an unused capsule"))
}

/// Makes CUDA's default stream wait for the work that has been queued on `result`'s device. Python's
/// libraries use that stream unless they are told otherwise, and may go on to use the call's arguments.
pub fn hold_back_default_stream(result: Array<f32>) -> xp::Result<Array<f32>> {
    let device = result.device();
    if device.ordinal().is_some() {
        let handle = ptr::without_provenance_mut(DEFAULT_STREAM as usize);
        // SAFETY: the default stream lasts for good.
        unsafe { Stream::from_raw(device, handle) }?.wait(&device.stream().record()?)?;
    }
    Ok(result)
}

/// What `__dlpack__` returns for these arguments.
pub fn give<'py>(
    py: Python<'py>,
    array: &mut Array<f32>,
    stream: Option<isize>,
    max_version: Option<(u32, u32)>,
    copy: bool,
) -> PyResult<Bound<'py, PyCapsule>> {
    let abi = if max_version >= Some((1, 0)) { Abi::Versioned } else { Abi::Legacy };
    let raw = export(array, stream, abi, copy).map_err(to_python)?.into_raw();
    // SAFETY: the struct is valid until its deleter is called: by the consumer, by the capsule's
    // destructor if there is no consumer, or here if there is no capsule.
    unsafe {
        PyCapsule::new_with_pointer_and_destructor(py, raw, names(abi).0, Some(destroy))
            .inspect_err(|_| drop(Tensor::from_raw(raw, abi)))
    }
}

fn export(
    array: &mut Array<f32>,
    stream: Option<isize>,
    abi: Abi,
    copy: bool,
) -> xp::Result<Tensor> {
    let (device, number) = (array.device(), stream.unwrap_or(DEFAULT_STREAM));
    let mut make_tensor = |consumer: Option<&Stream>| {
        if copy { array.to_dlpack_copy(consumer, abi) } else { array.to_dlpack_mut(consumer, abi) }
    };
    if device.ordinal().is_none() || number == NO_STREAM {
        return make_tensor(None);
    } else if number == PER_THREAD_STREAM {
        // That is no one stream, so the host waits in its place.
        let tensor = make_tensor(None)?;
        return device.stream().synchronize().map(|()| tensor);
    }
    // SAFETY: the consumer's stream lasts for this call, and the default stream for good.
    let theirs =
        unsafe { Stream::from_raw(device, ptr::with_exposed_provenance_mut(number as _)) }?;
    if number == DEFAULT_STREAM {
        return make_tensor(Some(&theirs));
    }
    // Any other may be destroyed before the tensor is, so the tensor must not keep it.
    let tensor = make_tensor(None)?;
    theirs.wait(&device.stream().record()?)?;
    Ok(tensor)
}

/// Takes the tensor out of `object`, if that is a capsule which still has one.
///
/// # Safety
///
/// `object` is valid, and the thread is attached to the interpreter.
unsafe fn empty(object: *mut ffi::PyObject) -> Option<Tensor> {
    // SAFETY: the test takes any object. A capsule of such a name owns a struct of that kind, and
    // gives it up by being renamed; the names are static.
    unsafe {
        let holds = |&abi: &Abi| ffi::PyCapsule_IsValid(object, names(abi).0.as_ptr()) != 0;
        let abi = ABIS.into_iter().find(holds)?;
        let raw = NonNull::new(ffi::PyCapsule_GetPointer(object, names(abi).0.as_ptr()))?;
        ffi::PyCapsule_SetName(object, names(abi).1.as_ptr());
        Some(Tensor::from_raw(raw, abi))
    }
}

unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
    // SAFETY: Python calls this with the capsule, on an attached thread.
    drop(unsafe { empty(capsule) });
}
