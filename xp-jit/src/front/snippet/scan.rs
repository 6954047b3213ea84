//! The front end for scans in C++ snippets.

use std::fmt;

use super::accumulation::{Accumulation, optional};
use super::bind::{Binding, bind_dtypes, check_outputs};
use super::call::{self, Allocated, Caller, ResultDType};
use super::definition::{Common, Defined};
use crate::engine::Engine;
use crate::engine::axes::{AxisList, Reduction, listed};
use crate::engine::scan::Scan;
use crate::engine::value::Value;
use crate::{Arg, ArgSpec, Axes, Inputs, Outputs, Result, Results, bail};

const TAKEN: [(&str, &str); 4] = [
    ("a", "the running total"),
    ("i", "the element's index"),
    ("_ind", "the loop's indexer"),
    ("_type_reduce", "the accumulator's type"),
];

/// C++ snippets that map each element of the broadcast inputs, keep a running total of the values along
/// some axes, and write outputs of the same shape.
///
/// The order in which values are combined depends only on the arguments' layouts and the kind of
/// device, so the same call gives the same bits every time. Making, compiling and cloning go as for
/// an [`ElementwiseKernel`](crate::ElementwiseKernel), and the snippets are trusted likewise.
#[derive(Clone)]
pub struct ScanKernel(Defined<Accumulation, Engine<Scan>>);

impl ScanKernel {
    /// `inputs` and `outputs` are lists as for an [`ElementwiseKernel`](crate::ElementwiseKernel).
    ///
    /// - `map` gives the value of one element of the inputs. It may run more than once.
    /// - `reduce` combines an earlier value `a` and a later one `b`, in a way that is associative.
    /// - `post` assigns an element's outputs from `a`, the total of the values up to its own.
    ///
    /// # Errors
    ///
    /// If a list is malformed, there is no output, an input is `_non_const`, `map` or `reduce` gives no
    /// value, or `name` is not an identifier. Other mistakes in the C++ show when it is compiled.
    pub fn new(
        inputs: &str,
        outputs: &str,
        map: &str,
        reduce: &str,
        post: &str,
        name: &str,
    ) -> Result<Self> {
        let common = Common::new(inputs, outputs, name, &TAKEN)?;
        if let Some(input) = common.signature.inputs().iter().find(|input| input.written) {
            bail!(Definition, "kernel `{name}`: a scan cannot write its input `{}`", input.name);
        }
        Ok(Self(Defined::new(Accumulation::new(common, [map, reduce, post])?)))
    }

    /// Leaves each element's own value out of the `a` that its `post` sees. For the first one `a` is made
    /// from `identity`, the arguments of the accumulator's constructor.
    #[must_use]
    pub fn exclusive(self, identity: &str) -> Self {
        Self(self.0.with(|new| new.identity = optional(identity).or(Some("_type_reduce()".into()))))
    }

    /// Sets the C++ type of `a` and `b`, such as `double`, a placeholder, or a struct of at most 64 bytes
    /// from the preamble. By default it is the first output's type.
    #[must_use]
    pub fn reduce_type(self, cpp_type: &str) -> Self {
        Self(self.0.with(|new| new.reduce_type = optional(cpp_type)))
    }

    /// Sets the code at file scope: includes, functions and types. It can use the placeholders.
    #[must_use]
    pub fn preamble(self, code: &str) -> Self {
        Self(self.0.with(|new| new.common.preamble = code.into()))
    }

    /// Sets NVRTC's options, such as `-DN=4`, `-I/path` or `--use_fast_math`.
    #[must_use]
    pub fn options(self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let options = options.into_iter().map(Into::into).collect();
        Self(self.0.with(|new| new.common.options = options))
    }

    /// Prepares a call that scans along these axes instead of all. Several are run through in C order.
    pub fn axis<A: Axes>(&self, axes: A) -> ScanCall<'_> {
        ScanCall { kernel: self, axes: listed(axes) }
    }

    /// Queues the scan of all elements, in C order, on the current stream of its arrays' device, and
    /// returns new outputs of the inputs' shape.
    ///
    /// # Errors
    ///
    /// If the arguments do not suit the parameters or each other, or a snippet does not compile.
    pub fn call<R: Results>(&self, inputs: impl Inputs) -> Result<R> {
        self.axis(..).call(inputs)
    }

    /// As [`call`](Self::call), into outputs that the caller provides. They have exactly the inputs'
    /// shape, unless they are raw, and `post` can read them.
    pub fn call_into(&self, inputs: impl Inputs, outputs: impl Outputs) -> Result<()> {
        self.axis(..).call_into(inputs, outputs)
    }

    /// The source that a call would compile for `target`: `cpu`, `sim`, or a GPU architecture such
    /// as `sm_90`. `arguments` describes the inputs, and then all outputs or none.
    pub fn source(&self, target: &str, arguments: &[ArgSpec]) -> Result<String> {
        self.axis(..).source(target, arguments)
    }

    /// Compiles that [`source`](Self::source), which needs no GPU, and leaves it in the disk cache.
    /// Returns the binary: a cubin, or a shared library for the host.
    pub fn compile(&self, target: &str, arguments: &[ArgSpec]) -> Result<Vec<u8>> {
        self.axis(..).compile(target, arguments)
    }

    fn engine(&self) -> Result<&Engine<Scan>> {
        self.0.engine(|definition| {
            let (body, place) = definition.body(|scan| scan.place(&["i"], "_ind"))?;
            let (compound, forms) = (definition.is_compound(), Accumulation::forms(&body)?);
            Ok(Engine::new(body, Scan { place, compound, forms, backward: false }))
        })
    }
}

impl fmt::Debug for ScanKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.definition.describe("ScanKernel", f)
    }
}

/// A [`ScanKernel`] with the axes of its calls.
#[derive(Clone, Debug)]
#[must_use]
pub struct ScanCall<'a> {
    kernel: &'a ScanKernel,
    axes: Option<AxisList>,
}

impl ScanCall<'_> {
    /// See [`ScanKernel::call`].
    pub fn call<R: Results>(&self, inputs: impl Inputs) -> Result<R> {
        call::call(self, inputs)
    }

    /// See [`ScanKernel::call_into`].
    pub fn call_into(&self, inputs: impl Inputs, outputs: impl Outputs) -> Result<()> {
        call::call_into(self, inputs, outputs)
    }

    /// See [`ScanKernel::source`].
    pub fn source(&self, target: &str, arguments: &[ArgSpec]) -> Result<String> {
        call::source(self, target, arguments)
    }

    /// See [`ScanKernel::compile`].
    pub fn compile(&self, target: &str, arguments: &[ArgSpec]) -> Result<Vec<u8>> {
        call::binary(self, target, arguments)
    }
}

impl Caller for ScanCall<'_> {
    type Strategy = Scan;

    fn common(&self) -> &Common {
        &self.kernel.0.definition.common
    }

    fn bind(&self, values: &mut [Value], result: ResultDType) -> Result<(Binding, u64)> {
        let signature = &self.common().signature;
        let dtypes = bind_dtypes(signature, values, result)?;
        let shape = self.kernel.0.definition.input_shape(values, "scan")?;
        check_outputs(signature, values, &shape, "the inputs broadcast to")?;
        let Reduction { shape, reduced, .. } = Reduction::new(shape, self.axes.as_deref(), false)?;
        Ok((Binding { dtypes, shape }, reduced))
    }

    fn engine(&self) -> Result<&Engine<Scan>> {
        self.kernel.engine()
    }

    fn run(&self, args: &[Arg], result: ResultDType) -> Result<Allocated> {
        call::run(self, args, result)
    }
}
