//! What an argument from Python is: an array, a number, or something else.

use std::ptr;
use std::sync::LazyLock;

use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyCapsule, PyComplex, PyFloat, PyInt};
use xp_array::dlpack;
use xp_jit::{Arg, Complex64, DType, ElementwiseKernel, Layout, Result, Scalar, Strided};

use crate::call::host;
use crate::error::raise;
use crate::library::Library;

pub enum Operand<'py> {
    Array(Array<'py>),
    /// One of Python's numbers.
    Number(Scalar),
    /// One of NumPy's scalars, whose dtype counts as an array's does.
    Typed(Scalar),
    /// The bytes of a NumPy record.
    Record(Vec<u8>),
    Other,
}

pub struct Array<'py> {
    pub object: Bound<'py, PyAny>,
    pub library: Bound<'py, Library>,
    pub strided: Strided,
    pub is_writable: bool,
    /// The DLPack capsule that keeps the memory, if the object itself need not.
    _capsule: Option<Bound<'py, PyAny>>,
}

/// DLPack's code of a device, the dtype, the first element and the layout.
pub type Description = ((i32, i32), DType, *mut u8, Layout);

/// DLPack's codes of the host's ordinary and pinned memory.
const HOST_MEMORY: [i32; 2] = [1, 3];
/// Its code of the memory of AMD's GPUs, whose libraries' streams the package does not know.
const ROCM_MEMORY: i32 = 10;

impl<'py> Operand<'py> {
    pub fn of(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        if object.is_exact_instance_of::<PyFloat>() || object.is_exact_instance_of::<PyInt>() {
            return number(object);
        }
        let Some(library) = Library::of(object)? else { return number(object) };
        if let Some(shortcuts) = &library.get().shortcuts
            && let Some(description) = shortcuts.describe(object)?
        {
            return Array::new(object, library, description, true, None).map(Self::Array);
        }
        let said = library
            .get()
            .adapter
            .bind(object.py())
            .call_method1(intern!(object.py(), "describe"), (object,))?;
        if let Ok(capsule) = said.cast::<PyCapsule>() {
            let tensor = capsule.pointer_checked(Some(c"dltensor"))?;
            // SAFETY: a capsule of this name holds a struct that starts with a `DLTensor`.
            let description = unsafe { dlpack::describe(tensor.as_ptr()) }.map_err(raise)?;
            return Array::new(object, library, description, false, Some(said)).map(Self::Array);
        }
        if said.len()? == 2 {
            let (dtype, bytes): (Option<String>, Bound<PyBytes>) = said.extract()?;
            return Ok(match dtype {
                Some(dtype) => {
                    Self::Typed(Scalar::from_bytes(dtype.parse().map_err(raise)?, bytes.as_bytes()))
                }
                None => Self::Record(bytes.as_bytes().into()),
            });
        }
        let (dtype, address, shape, strides, device, is_writable): (
            String,
            usize,
            Vec<usize>,
            Vec<isize>,
            _,
            _,
        ) = said.extract()?;
        let dtype: DType = dtype.parse().map_err(raise)?;
        let size = dtype.size() as isize;
        if shape.iter().zip(&strides).any(|(&extent, stride)| extent > 1 && stride % size != 0) {
            return Err(PyValueError::new_err(format!(
                "the strides {strides:?} are not whole elements of {dtype}; pass a copy"
            )));
        }
        let strides: Vec<_> = strides.iter().map(|stride| stride / size).collect();
        let layout = Layout::new(&shape, &strides, 0).map_err(raise)?;
        let description = (device, dtype, ptr::with_exposed_provenance_mut(address), layout);
        Array::new(object, library, description, is_writable, None).map(Self::Array)
    }

    pub fn array(&self) -> Option<&Array<'py>> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    /// The argument for a kernel, which may write an array if it is `written` and its library allows that.
    pub fn arg(&self, written: bool) -> Option<Arg<'_>> {
        match self {
            Self::Array(array) => Some(Arg::array(&array.strided, written && array.is_writable)),
            Self::Number(scalar) | Self::Typed(scalar) => Some((*scalar).into()),
            Self::Record(bytes) => Some(Arg::bytes(bytes)),
            Self::Other => None,
        }
    }
}

fn number<'py>(object: &Bound<'py, PyAny>) -> PyResult<Operand<'py>> {
    Ok(Operand::Number(if let Ok(float) = object.cast::<PyFloat>() {
        float.value().into()
    } else if let Ok(truth) = object.cast::<PyBool>() {
        truth.is_true().into()
    } else if object.is_instance_of::<PyInt>() {
        let fitted = object
            .extract::<i64>()
            .map(Scalar::from)
            .or_else(|_| object.extract::<u64>().map(Scalar::from));
        fitted.map_err(|_| PyOverflowError::new_err("an integer argument must fit in 64 bits"))?
    } else if let Ok(complex) = object.cast::<PyComplex>() {
        Complex64::new(complex.real(), complex.imag()).into()
    } else {
        return Ok(Operand::Other);
    }))
}

impl<'py> Array<'py> {
    pub fn new(
        object: &Bound<'py, PyAny>,
        library: Bound<'py, Library>,
        (code, dtype, first, layout): Description,
        is_writable: bool,
        capsule: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Self> {
        if code.0 == ROCM_MEMORY {
            return Err(PyTypeError::new_err(
                "the array is on one of AMD's GPUs, which the Python package does not serve",
            ));
        }
        let device =
            if HOST_MEMORY.contains(&code.0) { host() } else { dlpack::decode_device(code) }
                .map_err(raise)?;
        // SAFETY: the object or the capsule keeps the memory during the call. That waits for its work, or else queues it in the
        // library's current stream, before whatever the library does with the memory next.
        let strided = unsafe {
            Strided::from_raw_parts(device, dtype, first, layout.shape(), layout.strides())
        }
        .map_err(raise)?;
        Ok(Self { object: object.clone(), library, strided, is_writable, _capsule: capsule })
    }

    /// Whether PyTorch would record an operation on the array for its gradients.
    pub fn is_recorded(&self) -> PyResult<bool> {
        let py = self.object.py();
        if self.library.get().shortcuts.is_some()
            && !self.object.getattr(intern!(py, "requires_grad"))?.is_truthy()?
        {
            return Ok(false);
        }
        self.library
            .get()
            .adapter
            .bind(py)
            .call_method1(intern!(py, "is_recorded"), (&self.object,))?
            .is_truthy()
    }

    /// Checks that a kernel may write the array, and tells its library that one does.
    pub fn begin_writing(&self) -> PyResult<()> {
        let py = self.object.py();
        if !self.is_writable {
            return Err(PyValueError::new_err(format!(
                "an array that is written is read-only; it is a {}",
                self.object.get_type().name()?
            )));
        }
        self.library
            .get()
            .adapter
            .bind(py)
            .call_method1(intern!(py, "note_write"), (&self.object,))
            .map(drop)
    }
}

pub fn unusable(position: usize, object: &Bound<'_, PyAny>) -> PyErr {
    let class = object.get_type().name().map_or_else(|_| "?".into(), |name| name.to_string());
    PyTypeError::new_err(format!(
        "argument {position} is a {class}, which is no array and no number"
    ))
}

/// Where an array's lowest byte lies, and how far it reaches from there along the axes whose steps are less than `period` bytes.
/// The second is `None` if some other step is no multiple of `period`.
fn reach(array: &Strided, period: usize) -> (usize, Option<usize>) {
    let (layout, size) = (array.layout(), array.dtype().size());
    let axes = layout.shape().iter().zip(layout.strides()).filter(|axis| *axis.0 > 1);
    let width = axes.map(|(extent, stride)| (extent, stride.unsigned_abs() * size)).try_fold(
        size,
        |width, (extent, step)| {
            if step < period {
                Some(width + (extent - 1) * step)
            } else {
                step.is_multiple_of(period).then_some(width)
            }
        },
    );
    (array.address() - (layout.offset() - layout.span().start) as usize * size, width)
}

/// False only if two arrays have no byte in common. It sees that for stretches of memory that lie apart, and for parts that take
/// turns, such as the two halves of each row.
pub fn may_share(one: &Strided, other: &Strided) -> bool {
    let take_turns = |period: usize| match (reach(one, period), reach(other, period)) {
        ((first, Some(width)), (second, Some(other_width))) => {
            let gap = (second as i128 - first as i128).rem_euclid(period as i128) as usize;
            width <= gap && other_width <= period - gap
        }
        _ => false,
    };
    let steps =
        one.layout().strides().iter().map(|stride| stride.unsigned_abs() * one.dtype().size());
    let mut periods = [usize::MAX].into_iter().chain(steps).filter(|&period| period > 0);
    !one.layout().is_empty() && !other.layout().is_empty() && !periods.any(take_turns)
}

/// Copies between arrays of one shape and dtype, with any strides, in the current stream.
pub fn copy_into(from: &Strided, to: &Strided) -> Result<()> {
    static COPY: LazyLock<Result<ElementwiseKernel>> =
        LazyLock::new(|| ElementwiseKernel::new("T x", "T y", "y = x", "copy"));
    COPY.as_ref().map_err(Clone::clone)?.call_into(Arg::array(from, false), Arg::array(to, true))
}

/// A copy in xp's own memory.
pub fn copied(array: &Strided) -> Result<Strided> {
    let copy = Strided::fresh(&array.device().stream(), array.dtype(), array.layout().shape())?;
    copy_into(array, &copy).map(|()| copy)
}
