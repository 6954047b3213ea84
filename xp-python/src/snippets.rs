//! Calls of elementwise and reduction kernels, with CuPy's keywords.

use std::collections::HashMap;

use parking_lot::Mutex;
use pyo3::exceptions::{PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;
use xp_jit::{
    Arg, DType, ElementwiseCall, ElementwiseKernel, ReductionKernel, Result, Scalar, Strided,
    counted,
};

use crate::call::{Call, Operands, operands, returned};
use crate::error::{guarded, raise};
use crate::operand::{Operand, copied, may_share, unusable};

type Args<'a> = SmallVec<[Arg<'a>; 6]>;
type Positioned<'a> = SmallVec<[(usize, &'a Strided); 4]>;

/// One entry of a list such as `"T x, raw float32 table"`, which the kernel has already accepted.
struct Declared {
    ty: String,
    name: String,
    is_raw: bool,
    is_written: bool,
}

fn declared(list: &str, are_outputs: bool) -> Vec<Declared> {
    let entry = |entry: &str| {
        let words: Vec<_> = entry.split_whitespace().collect();
        let [modifiers @ .., ty, name] = &words[..] else { return None };
        let (is_raw, is_written) =
            (modifiers.contains(&"raw"), are_outputs || modifiers.contains(&"_non_const"));
        Some(Declared { ty: ty.to_string(), name: name.to_string(), is_raw, is_written })
    };
    list.split(',').filter_map(entry).collect()
}

struct Parameters {
    kernel_name: String,
    inputs: Vec<Declared>,
    outputs: Vec<Declared>,
}

impl Parameters {
    fn new(inputs: &str, outputs: &str, name: &str) -> Self {
        Self {
            kernel_name: name.into(),
            inputs: declared(inputs, false),
            outputs: declared(outputs, true),
        }
    }

    fn is_written(&self, at: usize) -> bool {
        self.inputs.get(at).is_none_or(|input| input.is_written)
    }

    fn args<'a>(&self, operands: &'a [Operand]) -> Args<'a> {
        operands
            .iter()
            .enumerate()
            .filter_map(|(at, operand)| operand.arg(self.is_written(at)))
            .collect()
    }

    /// The arrays that the kernel writes, or those that it only reads, with their positions.
    fn arrays<'a>(&self, operands: &'a [Operand], written: bool) -> Positioned<'a> {
        let arrays = operands
            .iter()
            .enumerate()
            .filter_map(|(at, operand)| Some((at, &operand.array()?.strided)));
        arrays.filter(|&(at, _)| self.is_written(at) == written).collect()
    }

    /// The arrays that the kernel only reads, and that may share memory with one that it writes.
    fn overlapping<'a>(&self, operands: &'a [Operand]) -> Positioned<'a> {
        let (mut read, written) = (self.arrays(operands, false), self.arrays(operands, true));
        read.retain(|(_, input)| written.iter().any(|(_, output)| may_share(input, output)));
        read
    }

    /// The inputs and then all outputs of a call. Outputs that the caller has not given are allocated as `shapes` says.
    fn complete<'py>(
        &self,
        objects: &Bound<'py, PyTuple>,
        stream: Option<Bound<'py, PyAny>>,
        shapes: impl FnOnce(&[Arg]) -> Result<Vec<(DType, Vec<usize>)>>,
    ) -> PyResult<(Call<'py>, Operands<'py>)> {
        let (name, count, all) =
            (&self.kernel_name, self.inputs.len(), self.inputs.len() + self.outputs.len());
        if objects.len() != count && objects.len() != all {
            let (takes, given) = (counted(count, "argument"), objects.len());
            return Err(PyTypeError::new_err(format!(
                "`{name}` takes {takes}, or {all} with its outputs, but the call passes {given}"
            )));
        }
        let mut operands = operands(objects)?;
        for (at, operand) in operands.iter().enumerate() {
            match operand {
                Operand::Array(array) if array.is_recorded()? => {
                    return Err(PyRuntimeError::new_err(format!(
                        "argument {at} requires a gradient, but `{name}` has none; use `xp_kernels.fuse`, or call the kernel in a \
                         `torch.autograd.Function`, under `torch.no_grad()` or on `x.detach()`"
                    )));
                }
                Operand::Array(array) if self.is_written(at) => array.begin_writing()?,
                Operand::Array(_) => {}
                Operand::Other => return Err(unusable(at, &objects.get_item(at)?)),
                _ if at >= count => {
                    return Err(PyTypeError::new_err(format!(
                        "argument {at} is an output of `{name}`, but no array"
                    )));
                }
                _ => {}
            }
        }
        let written = self.arrays(&operands, true);
        if written
            .iter()
            .any(|one| written.iter().any(|other| one.0 < other.0 && may_share(one.1, other.1)))
        {
            return Err(PyValueError::new_err(format!("two outputs of `{name}` share memory")));
        }
        drop(written);
        let call = Call::new(objects.py(), &operands, stream)?;
        if operands.len() < all {
            let wanted = shapes(&self.args(&operands)).map_err(raise)?;
            for (dtype, shape) in wanted {
                operands.push(Operand::Array(call.allocate(dtype, &shape)?));
            }
        }
        Ok((call, operands))
    }
}

/// Runs `launch` with copies in the places of some inputs.
fn with_copies(
    inputs: &[Arg],
    to_copy: &[(usize, &Strided)],
    launch: impl FnOnce(&[Arg]) -> Result<()>,
) -> Result<()> {
    let copies = to_copy.iter().map(|(_, input)| copied(input)).collect::<Result<Vec<_>>>()?;
    let mut inputs: Args = inputs.into();
    to_copy.iter().zip(&copies).for_each(|((at, _), copy)| inputs[*at] = Arg::array(copy, false));
    launch(&inputs)
}

/// The arguments of `ElementwiseKernel`'s constructor.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Definition {
    in_params: String,
    out_params: String,
    operation: String,
    name: String,
    reduce_dims: bool,
    preamble: String,
    no_return: bool,
    return_tuple: bool,
    options: Vec<String>,
    loop_prep: String,
    after_loop: String,
}

impl Definition {
    fn kernel(&self, inputs: &str, operation: &str) -> PyResult<ElementwiseKernel> {
        let kernel = ElementwiseKernel::new(inputs, &self.out_params, operation, &self.name)
            .map_err(raise)?;
        let kernel =
            kernel.preamble(&self.preamble).loop_prep(&self.loop_prep).after_loop(&self.after_loop);
        Ok(kernel.options(&self.options).reduce_dims(self.reduce_dims))
    }
}

/// The positions of an input and of an output that are one array.
type Alias = (usize, usize);

#[pyclass(frozen, subclass, module = "xp_kernels._core")]
pub struct Elementwise {
    definition: Definition,
    parameters: Parameters,
    kernel: ElementwiseKernel,
    in_place: Mutex<HashMap<Vec<Alias>, ElementwiseKernel>>,
}

impl Elementwise {
    /// The kernel in which some inputs are other names for outputs. Each of those inputs takes a number that it does not use.
    fn in_place(&self, aliases: Vec<Alias>) -> PyResult<ElementwiseKernel> {
        let mut known = self.in_place.lock();
        if let Some(kernel) = known.get(&aliases) {
            return Ok(kernel.clone());
        }
        let (mut inputs, mut names) = (Vec::new(), String::new());
        for (at, Declared { ty, name, is_raw, is_written }) in
            self.parameters.inputs.iter().enumerate()
        {
            match aliases.iter().find(|alias| alias.0 == at) {
                Some(&(_, output)) => {
                    inputs.push(format!("{ty} {name}_is_an_output"));
                    names +=
                        &format!("const auto& {name} = {}; ", self.parameters.outputs[output].name);
                }
                None => inputs.push(format!(
                    "{}{}{ty} {name}",
                    "raw ".repeat((*is_raw).into()),
                    "_non_const ".repeat((*is_written).into())
                )),
            }
        }
        let kernel =
            self.definition.kernel(&inputs.join(", "), &(names + &self.definition.operation))?;
        Ok(known.entry(aliases).or_insert(kernel).clone())
    }

    /// The output whose every element is the same one as the input's.
    fn alias(&self, at: usize, input: &Strided, outputs: &[Operand]) -> Option<Alias> {
        let is_same = |(output, declared): (&Operand, &Declared)| {
            let traits = |array: &Strided| (array.address(), array.dtype(), array.layout().clone());
            !declared.is_raw
                && output.array().is_some_and(|output| traits(&output.strided) == traits(input))
        };
        let output = outputs.iter().zip(&self.parameters.outputs).position(is_same)?;
        (!self.parameters.inputs[at].is_raw).then_some((at, output))
    }
}

fn configured(
    kernel: &ElementwiseKernel,
    size: Option<usize>,
    block_size: Option<u32>,
) -> ElementwiseCall<'_> {
    let call = size.map_or(kernel.plain_call(), |size| kernel.size(size));
    block_size.map_or(call, |threads| call.block_size(threads))
}

#[pymethods]
impl Elementwise {
    #[new]
    fn new(definition: Definition) -> PyResult<Self> {
        guarded(|| {
            let kernel = definition.kernel(&definition.in_params, &definition.operation)?;
            let parameters =
                Parameters::new(&definition.in_params, &definition.out_params, &definition.name);
            Ok(Self { definition, parameters, kernel, in_place: Mutex::default() })
        })
    }

    #[pyo3(signature = (*objects, size=None, block_size=None, stream=None))]
    fn __call__<'py>(
        &self,
        objects: &Bound<'py, PyTuple>,
        size: Option<i64>,
        block_size: Option<u32>,
        stream: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        guarded(|| {
            // In CuPy, -1 stands for no size.
            let size = size.filter(|&size| size != -1).map(usize::try_from).transpose()?;
            let plain = configured(&self.kernel, size, block_size);
            let (call, operands) =
                self.parameters.complete(objects, stream, |inputs| plain.result_shapes(inputs))?;
            let (inputs, outputs) = operands.split_at(self.parameters.inputs.len());
            let (mut args, mut to_copy) =
                (self.parameters.args(&operands), self.parameters.overlapping(&operands));
            let (read, written) = args.split_at_mut(inputs.len());
            let mut aliases = Vec::new();
            to_copy.retain(|&mut (at, input)| {
                let Some(alias) = self.alias(at, input, outputs) else { return true };
                read[at] =
                    Scalar::from_bytes(input.dtype(), &[0; 16][..input.dtype().size()]).into();
                aliases.push(alias);
                false
            });
            let in_place = (!aliases.is_empty()).then(|| self.in_place(aliases)).transpose()?;
            // An output that was made for the size now has that as its shape.
            let has_shape = objects.len() < operands.len()
                && self.parameters.outputs.iter().any(|output| !output.is_raw);
            let kernel = configured(
                in_place.as_ref().unwrap_or(&self.kernel),
                size.filter(|_| !has_shape),
                block_size,
            );
            call.run(|| with_copies(read, &to_copy, |read| kernel.call_into(read, &*written)))?;
            let Definition { no_return, return_tuple, .. } = self.definition;
            returned(
                objects.py(),
                if no_return { &[] } else { outputs },
                return_tuple && !no_return,
            )
        })
    }
}

/// The arguments of `ReductionKernel`'s constructor.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Accumulation {
    in_params: String,
    out_params: String,
    map_expr: String,
    reduce_expr: String,
    post_map_expr: String,
    identity: Option<String>,
    name: String,
    reduce_type: Option<String>,
    reduce_dims: bool,
    preamble: String,
    options: Vec<String>,
}

#[pyclass(frozen, subclass, module = "xp_kernels._core")]
pub struct Reduction {
    parameters: Parameters,
    kernel: ReductionKernel,
}

#[pymethods]
impl Reduction {
    #[new]
    fn new(given: Accumulation) -> PyResult<Self> {
        guarded(|| {
            let Accumulation {
                in_params,
                out_params,
                map_expr,
                reduce_expr,
                post_map_expr,
                name,
                ..
            } = &given;
            let [identity, reduce_type] = [&given.identity, &given.reduce_type]
                .map(|text| text.as_deref().unwrap_or_default());
            let kernel = ReductionKernel::new(
                in_params,
                out_params,
                map_expr,
                reduce_expr,
                post_map_expr,
                identity,
                name,
            )
            .map_err(raise)?;
            let kernel = kernel
                .reduce_type(reduce_type)
                .reduce_dims(given.reduce_dims)
                .preamble(&given.preamble)
                .options(&given.options);
            Ok(Self { parameters: Parameters::new(in_params, out_params, name), kernel })
        })
    }

    #[pyo3(signature = (*objects, out=None, axis=None, keepdims=false, stream=None))]
    fn __call__<'py>(
        &self,
        objects: &Bound<'py, PyTuple>,
        out: Option<Bound<'py, PyAny>>,
        axis: Option<Bound<'py, PyAny>>,
        keepdims: bool,
        stream: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        guarded(|| {
            let mut kernel = self.kernel.plain_call();
            if let Some(axis) = axis {
                kernel = kernel.axis(
                    axis.extract::<i64>()
                        .map(|one| vec![one])
                        .or_else(|_| axis.extract::<Vec<i64>>())?,
                );
            }
            if keepdims {
                kernel = kernel.keepdims();
            }
            let objects =
                PyTuple::new(objects.py(), objects.iter().chain(out).collect::<Vec<_>>())?;
            let (call, operands) = self
                .parameters
                .complete(&objects, stream, |inputs| kernel.result_shapes(inputs))?;
            let (inputs, outputs) = operands.split_at(self.parameters.inputs.len());
            let (args, to_copy) =
                (self.parameters.args(&operands), self.parameters.overlapping(&operands));
            let (read, written) = args.split_at(inputs.len());
            call.run(|| with_copies(read, &to_copy, |read| kernel.call_into(read, written)))?;
            returned(objects.py(), outputs, false)
        })
    }
}
