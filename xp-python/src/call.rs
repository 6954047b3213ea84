//! Where a call runs: on the device of its arrays, in their library's current stream, with results from that library.

use std::cell::Cell;
use std::sync::LazyLock;
use std::{env, ptr};

use parking_lot::Mutex;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;
use xp_jit::{DType, Device, Result, Stream};

use crate::error::{detached, raise};
use crate::library::{self, Library};
use crate::operand::{Array, Operand};

pub type Operands<'py> = SmallVec<[Operand<'py>; 4]>;

pub fn operands<'py>(objects: &Bound<'py, PyTuple>) -> PyResult<Operands<'py>> {
    // They are large, and `collect` would move each several times.
    let mut operands = Operands::new();
    for object in objects.iter_borrowed() {
        operands.push(Operand::of(&object)?);
    }
    Ok(operands)
}

thread_local! {
    static CHOSEN_HOST: Cell<Option<Device>> = const { Cell::new(None) };
}

/// The device that runs this thread's kernels on the host's arrays. Finding it does not start CUDA, which would spoil forks.
pub fn host() -> Result<Device> {
    static DEFAULT: LazyLock<Result<Device>> = LazyLock::new(|| match env::var("XP_DEVICE") {
        Ok(name) if !name.is_empty() && !name.starts_with("cuda") => name.parse(),
        _ => Ok(Device::cpu()),
    });
    CHOSEN_HOST.get().map_or_else(|| DEFAULT.clone(), Ok)
}

/// Chooses that device by its name, or the default by `None`. Gives the choice that this replaces.
#[pyfunction]
pub fn set_host(name: Option<&str>) -> PyResult<Option<String>> {
    let device = name.map(str::parse).transpose().map_err(raise)?;
    Ok(CHOSEN_HOST.replace(device).map(|before| before.to_string()))
}

/// A library's stream that xp has used.
struct Known {
    handle: usize,
    stream: Stream,
    /// Whether it keeps the library's object alive. PyTorch's streams have none, and are few.
    has_owner: bool,
}

/// The oldest first. It is locked only by threads that are attached to the interpreter, and so never across a fork.
static STREAMS: Mutex<Vec<Known>> = Mutex::new(Vec::new());
const MOST_STREAMS: usize = 256;

/// The handle of a stream that is given as a number, or as an object of PyTorch's or CuPy's.
fn handle_of(stream: &Bound<'_, PyAny>) -> PyResult<usize> {
    /// CUDA's other name for the stream 0.
    const LEGACY: usize = 1;
    let handle: usize = if stream.is_exact_instance_of::<pyo3::types::PyInt>() {
        stream.extract()?
    } else {
        let py = stream.py();
        let found = stream
            .getattr(intern!(py, "ptr"))
            .or_else(|_| stream.getattr(intern!(py, "cuda_stream")));
        found
            .map_err(|_| {
                PyTypeError::new_err("a stream must have the attribute `ptr` or `cuda_stream`")
            })?
            .extract()?
    };
    Ok(handle.max(LEGACY))
}

fn adopted(device: Device, theirs: Bound<'_, PyAny>) -> PyResult<Stream> {
    let handle = handle_of(&theirs)?;
    let mut streams = STREAMS.lock();
    if let Some(known) =
        streams.iter().find(|known| known.handle == handle && known.stream.device() == device)
    {
        return Ok(known.stream.clone());
    }
    let has_owner = !theirs.is_exact_instance_of::<pyo3::types::PyInt>();
    // SAFETY: the object keeps its stream open. A bare handle is used again only when its library names it again.
    let stream =
        unsafe { Stream::adopt(device, ptr::with_exposed_provenance_mut(handle), theirs.unbind()) }
            .map_err(raise)?;
    streams.push(Known { handle, stream: stream.clone(), has_owner });
    let oldest =
        streams.iter().position(|known| known.has_owner).filter(|_| streams.len() > MOST_STREAMS);
    let forgotten = oldest.map(|at| streams.remove(at));
    // Letting go of the owner runs Python code, which must not find the list locked.
    drop(streams);
    drop(forgotten);
    Ok(stream)
}

/// Waits for the GPUs that xp has used, and raises a `Fault` if one of this thread's kernels has failed.
#[pyfunction]
pub fn synchronize(py: Python<'_>) -> PyResult<()> {
    let mut devices: Vec<_> = STREAMS.lock().iter().map(|known| known.stream.device()).collect();
    devices.dedup();
    detached(py, || devices.into_iter().try_for_each(Device::synchronize))
}

pub struct Call<'py> {
    /// The array that results are made like, and its library.
    model: (Bound<'py, PyAny>, Bound<'py, Library>),
    stream: Stream,
    waits: bool,
}

impl<'py> Call<'py> {
    /// A call on these operands, in the `given` stream if there is one.
    pub fn new(
        py: Python<'py>,
        operands: &[Operand<'py>],
        given: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        let mut arrays = operands.iter().filter_map(Operand::array);
        let Some(first) = arrays.next() else {
            let stand_in = library::module(py)?.call_method0(intern!(py, "stand_in"))?;
            return Self::new(py, &[Operand::of(&stand_in)?], given);
        };
        let (device, model) =
            (first.strided.device(), (first.object.clone(), first.library.clone()));
        let Some(ordinal) = device.ordinal() else {
            return Ok(Self { model, stream: device.stream(), waits: true });
        };
        let current = |array: &Array<'py>| array.library.get().stream.bind(py).call1((ordinal,));
        let (is_given, mut waits) = (given.is_some(), first.library.get().waits);
        let theirs = given.map_or_else(|| current(first), Ok)?;
        for other in arrays
            .filter(|other| !other.library.is(&first.library) && other.strided.device() == device)
        {
            waits |= other.library.get().waits;
            if !is_given && handle_of(&current(other)?)? != handle_of(&theirs)? {
                return Err(PyValueError::new_err(
                    "the arrays are of two libraries whose current streams differ",
                ));
            }
        }
        Ok(Self { model, stream: adopted(device, theirs)?, waits })
    }

    /// A new array of the caller's kind, in C order and with unspecified elements.
    pub fn allocate(&self, dtype: DType, shape: &[usize]) -> PyResult<Array<'py>> {
        let ((model, library), py) = (&self.model, self.model.0.py());
        if let Some(shortcuts) = &library.get().shortcuts
            && let Some((tensor, description)) =
                shortcuts.empty(py, self.stream.device().ordinal(), dtype, shape)?
        {
            return Array::new(&tensor, library.clone(), description, true, None);
        }
        let arguments = (model, PyTuple::new(py, shape)?, dtype.name());
        match Operand::of(
            &library.get().adapter.bind(py).call_method1(intern!(py, "empty"), arguments)?,
        )? {
            Operand::Array(mut array) if array.strided.dtype() == dtype => {
                array.is_writable = true;
                Ok(array)
            }
            _ => Err(PyTypeError::new_err(format!(
                "a result is {dtype}, but the arrays' library makes no such array"
            ))),
        }
    }

    /// Runs `work` in the call's stream, while other Python threads run.
    pub fn run<R: Send>(&self, work: impl FnOnce() -> Result<R> + Send) -> PyResult<R> {
        let (stream, waits) = (&self.stream, self.waits);
        detached(self.model.0.py(), || {
            stream.poll()?;
            let outcome = stream.scope(work);
            // Even a call that fails may have queued work on the arrays.
            let waited = if waits { stream.synchronize() } else { Ok(()) };
            outcome.and_then(|result| waited.map(|()| result))
        })
    }
}

/// `None` for no arrays, the array for one, and else a tuple; or a tuple in any case.
pub fn returned<'py>(
    py: Python<'py>,
    arrays: &[Operand<'py>],
    as_tuple: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let mut objects: SmallVec<[_; 2]> =
        arrays.iter().filter_map(|array| Some(array.array()?.object.clone())).collect();
    if as_tuple || objects.len() > 1 {
        return Ok(PyTuple::new(py, objects)?.into_any());
    }
    Ok(objects.pop().unwrap_or_else(|| py.None().into_bound(py)))
}
