//! Raw modules, and launches of their kernels.

use std::collections::HashMap;
use std::path::PathBuf;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use xp_jit::{Arg, Launch, RawKernel, RawModule, Strided};

use crate::call::{Call, operands};
use crate::error::{detached, guarded};
use crate::operand::{Operand, copied, copy_into, unusable};

#[pyclass(frozen, module = "xp_kernels._core")]
pub struct Module(RawModule);

#[pymethods]
impl Module {
    #[new]
    fn new(
        py: Python<'_>,
        code: &str,
        path: Option<PathBuf>,
        options: Vec<String>,
        translate_cucomplex: bool,
    ) -> PyResult<Self> {
        detached(py, || {
            let module = path
                .map_or_else(|| Ok(RawModule::new(code)), RawModule::from_file)?
                .options(options);
            Ok(Self(if translate_cucomplex { module.translate_cucomplex() } else { module }))
        })
    }

    fn kernel(&self, py: Python<'_>, name: &str, unchecked: bool) -> PyResult<Kernel> {
        detached(py, || {
            self.0
                .kernel(name)
                .map(|kernel| Kernel(if unchecked { kernel.unchecked() } else { kernel }))
        })
    }

    fn compile(&self, py: Python<'_>) -> PyResult<()> {
        Call::new(py, &[], None)?
            .run(|| self.0.compile(&xp_jit::Device::current()?.target().to_string()).map(drop))
    }

    /// Copies a variable on the array's device to the array, or with `to_variable` the other way.
    fn copy_variable(
        &self,
        name: &str,
        object: &Bound<'_, PyAny>,
        to_variable: bool,
    ) -> PyResult<()> {
        let operand = [Operand::of(object)?];
        let array = operand[0]
            .array()
            .ok_or_else(|| PyTypeError::new_err("a variable is copied to or from an array"))?;
        if !to_variable {
            array.begin_writing()?;
        }
        let (call, array) = (Call::new(object.py(), &operand, None)?, &array.strided);
        call.run(|| {
            if to_variable {
                return self.0.write_bytes(name, array.dtype(), &copied(array)?.read_bytes()?);
            }
            let (bytes, len) = (self.0.read_bytes(name, array.dtype())?, array.layout().len());
            if bytes.len() != len * array.dtype().size() {
                xp_jit::bail!(
                    Shape,
                    "`{name}` holds {} numbers, but the array has {len}",
                    bytes.len() / array.dtype().size()
                );
            }
            copy_into(
                &Strided::from_bytes(
                    array.device(),
                    array.dtype(),
                    array.layout().shape(),
                    &bytes,
                )?,
                array,
            )
        })
    }
}

#[pyclass(frozen, module = "xp_kernels._core")]
pub struct Kernel(RawKernel);

fn extents(what: &str, given: &Bound<'_, PyAny>) -> PyResult<[usize; 3]> {
    match given.extract::<Vec<usize>>().as_deref() {
        Ok(&[x]) => Ok([x, 1, 1]),
        Ok(&[x, y]) => Ok([x, y, 1]),
        Ok(&[x, y, z]) => Ok([x, y, z]),
        _ => Err(PyValueError::new_err(format!(
            "the {what} must be a tuple of one to three integers, none negative, not {given}"
        ))),
    }
}

#[pymethods]
impl Kernel {
    fn launch<'py>(
        &self,
        grid: &Bound<'py, PyAny>,
        block: &Bound<'py, PyAny>,
        objects: &Bound<'py, PyTuple>,
        shared_bytes: usize,
        is_cooperative: bool,
        stream: Option<Bound<'py, PyAny>>,
    ) -> PyResult<()> {
        guarded(|| {
            let launch = Launch::grid(extents("grid", grid)?)
                .block(extents("block", block)?)
                .shared_bytes(shared_bytes);
            let (launch, operands) =
                (if is_cooperative { launch.cooperative() } else { launch }, operands(objects)?);
            let (mut args, mut integers) = (Vec::new(), Vec::new());
            for (at, (operand, object)) in operands.iter().zip(objects).enumerate() {
                let null = || object.is_none().then(|| Arg::address(0));
                args.push(operand.arg(true).or_else(null).ok_or_else(|| unusable(at, &object))?);
                if matches!(operand, Operand::Number(_) | Operand::Typed(_))
                    && !object.is_instance_of::<pyo3::types::PyFloat>()
                {
                    integers.extend(object.extract::<usize>().ok().map(|integer| (at, integer)));
                }
            }
            Call::new(objects.py(), &operands, stream)?.run(|| {
                for (at, integer) in integers {
                    if self.0.takes_pointer(at)? {
                        args[at] = Arg::address(integer);
                    }
                }
                // SAFETY: as in CuPy, whoever launches a raw kernel from Python vouches for it.
                unsafe { self.0.launch(launch, args) }
            })
        })
    }

    /// What the compiled kernel needs, under CuPy's names.
    fn attributes(&self, py: Python<'_>) -> PyResult<HashMap<&'static str, Option<usize>>> {
        let found = Call::new(py, &[], None)?.run(|| self.0.attributes())?;
        Ok(HashMap::from([
            ("max_threads_per_block", Some(found.max_threads_per_block)),
            ("max_dynamic_shared_size_bytes", Some(found.max_dynamic_shared_bytes)),
            ("num_regs", found.registers),
            ("shared_size_bytes", found.static_shared_bytes),
            ("local_size_bytes", found.local_bytes),
            ("const_size_bytes", found.constant_bytes),
        ]))
    }
}
