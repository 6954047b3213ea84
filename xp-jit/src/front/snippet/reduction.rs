//! The front end for reductions in C++ snippets.

use std::fmt;

use super::accumulation::{Accumulation, optional};
use super::bind::{Binding, bind_dtypes, check_outputs};
use super::call::{self, Allocated, Caller, ResultDType};
use super::definition::{Common, Defined};
use crate::engine::Engine;
use crate::engine::axes::{AxisList, Reduction, listed};
use crate::engine::reduce::Reduce;
use crate::engine::value::Value;
use crate::{Arg, ArgSpec, Axes, DType, Inputs, Outputs, Result, Results, bail};

const TAKEN: [(&str, &str); 7] = [
    ("_i", "the output's position"),
    ("_j", "the element's position in the whole input"),
    ("_J", "the element's position within the reduced axes"),
    ("_in_ind", "the inputs' indexer"),
    ("_out_ind", "the outputs' indexer"),
    ("_type_reduce", "the accumulator's type"),
    ("IndexT", "the type of `_J`"),
];

/// C++ snippets that map each element of the broadcast inputs, combine the values along some axes,
/// and write the results, as CuPy's `ReductionKernel` does.
///
/// The order in which values are combined depends only on the arguments' layouts and the kind of
/// device, so the same call gives the same bits every time. Making, compiling and cloning go as for
/// an [`ElementwiseKernel`](crate::ElementwiseKernel), and the snippets are trusted likewise.
#[derive(Clone)]
pub struct ReductionKernel(Defined<Accumulation, Engine<Reduce>>);

impl ReductionKernel {
    /// `inputs` and `outputs` are lists as for an [`ElementwiseKernel`](crate::ElementwiseKernel).
    ///
    /// - `map` gives the value of one element of the inputs, such as `x * x`.
    /// - `reduce` combines two values `a` and `b`, in a way that is associative and commutative.
    /// - `post` assigns the outputs from the final value `a`, as in `y = sqrt(a)`.
    /// - `identity` is the value that `reduce` leaves others unchanged by. With `""` there is none,
    ///   and reducing no elements is an error.
    ///
    /// # Errors
    ///
    /// If a list is malformed, there is no output, `map` or `reduce` gives no value, or `name` is
    /// not an identifier. Other mistakes in the C++ show when it is compiled.
    pub fn new(
        inputs: &str,
        outputs: &str,
        map: &str,
        reduce: &str,
        post: &str,
        identity: &str,
        name: &str,
    ) -> Result<Self> {
        let common = Common::new(inputs, outputs, name, &TAKEN)?;
        let definition = Accumulation::new(common, [map, reduce, post])?;
        Ok(Self(Defined::new(Accumulation { identity: optional(identity), ..definition })))
    }

    fn with(self, change: impl FnOnce(&mut Accumulation)) -> Self {
        Self(self.0.with(change))
    }

    /// Sets the C++ type of `a` and `b`, such as `double`, a placeholder, or a struct from the
    /// preamble. By default it is the first output's type, which is not widened.
    #[must_use]
    pub fn reduce_type(self, cpp_type: &str) -> Self {
        self.with(|definition| definition.reduce_type = optional(cpp_type))
    }

    /// Sets the code at file scope: includes, functions and types. It can use the placeholders.
    #[must_use]
    pub fn preamble(self, code: &str) -> Self {
        self.with(|definition| definition.common.preamble = code.into())
    }

    /// Sets NVRTC's options, such as `-DN=4`, `-I/path` or `--use_fast_math`.
    #[must_use]
    pub fn options(self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let options = options.into_iter().map(Into::into).collect();
        self.with(|definition| definition.common.options = options)
    }

    /// With `false`, `_in_ind.get()` and `_out_ind.get()` give a coordinate for every axis. By
    /// default axes may have been merged.
    #[must_use]
    pub fn reduce_dims(self, reduce: bool) -> Self {
        self.with(|definition| definition.common.reduce_dims = reduce)
    }

    /// Prepares a call that reduces these axes instead of all: `1`, `-1` or `[0, 2]`. An empty list
    /// reduces nothing.
    pub fn axis(&self, axes: impl Axes) -> ReductionCall<'_> {
        self.plain_call().axis(axes)
    }

    /// Prepares a call whose results keep the reduced axes, with the extent 1.
    pub fn keepdims(&self) -> ReductionCall<'_> {
        self.plain_call().keepdims()
    }

    /// Queues the reduction of all axes on the current stream of its arrays' device, and returns
    /// new outputs, which have no axes. Nothing waits until they are read.
    ///
    /// # Errors
    ///
    /// If the arguments do not suit the parameters or each other, or a snippet does not compile.
    pub fn call<R: Results>(&self, inputs: impl Inputs) -> Result<R> {
        self.plain_call().call(inputs)
    }

    /// As [`call`](Self::call), into outputs that the caller provides. They have exactly the
    /// result's shape, unless they are raw, and `post` can read them.
    pub fn call_into(&self, inputs: impl Inputs, outputs: impl Outputs) -> Result<()> {
        self.plain_call().call_into(inputs, outputs)
    }

    /// The source that a call would compile for `target`: `cpu`, `sim`, or a GPU architecture such
    /// as `sm_90`. `arguments` describes the inputs, and then all outputs or none.
    pub fn source(&self, target: &str, arguments: &[ArgSpec]) -> Result<String> {
        self.plain_call().source(target, arguments)
    }

    /// Compiles that [`source`](Self::source), which needs no GPU, and leaves it in the disk cache.
    /// Returns the binary: a cubin, or a shared library for the host.
    pub fn compile(&self, target: &str, arguments: &[ArgSpec]) -> Result<Vec<u8>> {
        self.plain_call().compile(target, arguments)
    }

    /// A call without settings.
    #[doc(hidden)]
    pub fn plain_call(&self) -> ReductionCall<'_> {
        ReductionCall { kernel: self, axes: None, keepdims: false }
    }

    fn engine(&self) -> Result<&Engine<Reduce>> {
        self.0.engine(|definition| {
            let (body, [input, mut output]) = definition.body(|scan| {
                [scan.place(&["_J", "_j"], "_in_ind"), scan.place(&["_i", "_j"], "_out_ind")]
            })?;
            output.counted |= input.indexer.has_coordinates();
            let (compound, forms) = (definition.is_compound(), Accumulation::forms(&body)?);
            Ok(Engine::new(body, Reduce { input, output, compound, forms }))
        })
    }
}

impl fmt::Debug for ReductionKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.definition.describe("ReductionKernel", f)
    }
}

/// A [`ReductionKernel`] with settings for its calls.
#[derive(Clone, Debug)]
#[must_use]
pub struct ReductionCall<'a> {
    kernel: &'a ReductionKernel,
    axes: Option<AxisList>,
    keepdims: bool,
}

impl ReductionCall<'_> {
    /// See [`ReductionKernel::axis`].
    pub fn axis<A: Axes>(self, axes: A) -> Self {
        Self { axes: listed(axes), ..self }
    }

    /// See [`ReductionKernel::keepdims`].
    pub fn keepdims(self) -> Self {
        Self { keepdims: true, ..self }
    }

    /// See [`ReductionKernel::call`]. The new outputs have the axes that are left, in C order.
    pub fn call<R: Results>(&self, inputs: impl Inputs) -> Result<R> {
        call::call(self, inputs)
    }

    /// See [`ReductionKernel::call_into`].
    pub fn call_into(&self, inputs: impl Inputs, outputs: impl Outputs) -> Result<()> {
        call::call_into(self, inputs, outputs)
    }

    /// The dtype and the shape of each array that [`call`](Self::call) would give, for a caller that allocates them elsewhere and
    /// then uses [`call_into`](Self::call_into). It runs nothing.
    pub fn result_shapes(&self, inputs: impl Inputs) -> Result<Vec<(DType, Vec<usize>)>> {
        call::result_shapes(self, inputs)
    }

    /// See [`ReductionKernel::source`].
    pub fn source(&self, target: &str, arguments: &[ArgSpec]) -> Result<String> {
        call::source(self, target, arguments)
    }

    /// See [`ReductionKernel::compile`].
    pub fn compile(&self, target: &str, arguments: &[ArgSpec]) -> Result<Vec<u8>> {
        call::binary(self, target, arguments)
    }
}

impl Caller for ReductionCall<'_> {
    type Strategy = Reduce;

    fn common(&self) -> &Common {
        &self.kernel.0.definition.common
    }

    fn bind(&self, values: &mut [Value], result: ResultDType) -> Result<(Binding, Reduction)> {
        let signature = &self.common().signature;
        let dtypes = bind_dtypes(signature, values, result)?;
        let shape = self.kernel.0.definition.input_shape(values, "reduce")?;
        let over = Reduction::new(shape, self.axes.as_deref(), self.keepdims)?;
        let shape = over.result_shape();
        check_outputs(signature, values, &shape, "the result has shape")?;
        if self.kernel.0.definition.identity.is_none() && over.length() == 0 && !shape.contains(&0)
        {
            bail!(
                Shape,
                "the reduced axes of shape {:?} have no elements, and there is no identity",
                over.shape
            );
        }
        Ok((Binding { dtypes, shape }, over))
    }

    fn engine(&self) -> Result<&Engine<Reduce>> {
        self.kernel.engine()
    }

    fn run(&self, args: &[Arg], result: ResultDType) -> Result<Allocated> {
        call::run(self, args, result)
    }
}
