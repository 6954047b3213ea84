//! The front end for elementwise kernels in C++ snippets.

use std::fmt;

use super::bind::{Binding, bind_dtypes, broadcast_arrays, broadcast_shape, check_outputs};
use super::call::{self, Allocated, Caller, ResultDType};
use super::definition::{Common, Defined};
use super::observe::Observer;
use crate::compile::Context;
use crate::engine::Engine;
use crate::engine::body::Body;
use crate::engine::loops::Observes;
use crate::engine::map::{AFTER, BEFORE, Map, OPERATION};
use crate::engine::value::Value;
use crate::layout::element_count;
use crate::{Arg, ArgSpec, DType, Inputs, Outputs, Result, Results, bail};

const TAKEN: [(&str, &str); 2] = [("i", "the element's index"), ("_ind", "the loop's indexer")];

/// A C++ snippet that runs once for each element of its broadcast arguments, as CuPy's
/// `ElementwiseKernel` does.
///
/// Making one touches no device. It is compiled when it is first called with arguments of a new
/// kind, for the device that they are on, and the binary is kept on disk. Clones share what has
/// been compiled. Headers that it includes are read once, on its first use.
///
/// The snippet is trusted, as a linked C library is: the indices into its raw arrays are checked,
/// but not what it does with plain pointers.
#[derive(Clone)]
pub struct ElementwiseKernel(Defined<Definition, Engine<Map>>);

#[derive(Clone, Debug)]
struct Definition {
    common: Common,
    operation: String,
    loop_prep: String,
    after_loop: String,
}

impl ElementwiseKernel {
    /// `inputs` and `outputs` are lists such as `"T x, raw float32 table"`. A type is a NumPy dtype
    /// or a one-letter placeholder. A `raw` array is indexed by the operation itself; any other
    /// parameter is one element. `i` is the element's position in C order, and `_ind.size()` their
    /// number.
    ///
    /// # Errors
    ///
    /// If a list is malformed, or `name` is not an identifier. Mistakes in the C++ show when it is
    /// compiled.
    pub fn new(inputs: &str, outputs: &str, operation: &str, name: &str) -> Result<Self> {
        Ok(Self(Defined::new(Definition {
            common: Common::new(inputs, outputs, name, &TAKEN)?,
            operation: operation.into(),
            loop_prep: String::new(),
            after_loop: String::new(),
        })))
    }

    fn with(self, change: impl FnOnce(&mut Definition)) -> Self {
        Self(self.0.with(change))
    }

    /// Sets the code at file scope: includes, functions and types. It can use the placeholders.
    #[must_use]
    pub fn preamble(self, code: &str) -> Self {
        self.with(|definition| definition.common.preamble = code.into())
    }

    /// Sets the code that each thread runs before its element. The operation sees its variables.
    #[must_use]
    pub fn loop_prep(self, code: &str) -> Self {
        self.with(|definition| definition.loop_prep = code.into())
    }

    /// Sets the code that each thread runs last, whether or not it had an element.
    #[must_use]
    pub fn after_loop(self, code: &str) -> Self {
        self.with(|definition| definition.after_loop = code.into())
    }

    /// Sets NVRTC's options, such as `-DN=4`, `-I/path` or `--use_fast_math`.
    #[must_use]
    pub fn options(self, options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|definition| {
            definition.common.options = options.into_iter().map(Into::into).collect()
        })
    }

    /// With `false`, `_ind.get()` gives coordinates in the arguments' own broadcast shape. By
    /// default axes may have been merged, and asking for one past those that are left is an error.
    #[must_use]
    pub fn reduce_dims(self, reduce: bool) -> Self {
        self.with(|definition| definition.common.reduce_dims = reduce)
    }

    /// Prepares a call over `size` elements, for a kernel whose arrays are all raw.
    pub fn size(&self, size: usize) -> ElementwiseCall<'_> {
        self.plain_call().size(size)
    }

    /// Prepares a call with this many threads in a block instead of 128. It matters only to a
    /// snippet that looks at its threads; xp chooses for the others.
    pub fn block_size(&self, threads: u32) -> ElementwiseCall<'_> {
        self.plain_call().block_size(threads)
    }

    /// Queues the kernel on the current stream of its arrays' device, and returns new outputs, in C
    /// order. Elements that the operation does not assign are unspecified.
    ///
    /// # Errors
    ///
    /// If the arguments do not suit the parameters or each other, or the snippet does not compile.
    pub fn call<R: Results>(&self, inputs: impl Inputs) -> Result<R> {
        self.plain_call().call(inputs)
    }

    /// As [`call`](Self::call), into outputs that the caller provides. They take part in
    /// broadcasting but are never stretched, and the operation can read them.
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
    pub fn plain_call(&self) -> ElementwiseCall<'_> {
        ElementwiseCall { kernel: self, size: None, block_size: None }
    }

    fn engine(&self) -> Result<&Engine<Map>> {
        self.0.engine(Definition::engine)
    }
}

impl fmt::Debug for ElementwiseKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Definition { common, operation, .. } = &*self.0.definition;
        f.debug_struct("ElementwiseKernel")
            .field("name", &common.name)
            .field("operation", operation)
            .finish_non_exhaustive()
    }
}

impl Definition {
    fn engine(&self) -> Result<Engine<Map>> {
        let Common { name, signature, preamble, options, reduce_dims } = &self.common;
        let fragments = [
            (Body::PREAMBLE, preamble.as_str()),
            (BEFORE, &self.loop_prep),
            (OPERATION, &self.operation),
            (AFTER, &self.after_loop),
        ];
        let context = Context::of_fragments(&fragments, options)?;
        let code = context.all_code();
        let scan = Observer::new(&code, &signature.params, context.is_complete());
        let (mut traits, place) = (scan.traits(), scan.place(&["i"], "_ind"));
        // These two run once for each thread, and the second in threads without an element too.
        let has = |name| context.fragment(name).is_some();
        if has(AFTER) || (has(BEFORE) && scan.has_effects()) {
            traits.observes = Observes::Threads;
        }
        Ok(Engine::new(
            Body::new(name, signature, context, traits, *reduce_dims)?,
            Map { place, has_bins: false, margins: Vec::new(), copies_given: false },
        ))
    }
}

/// An [`ElementwiseKernel`] with settings for one call.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct ElementwiseCall<'a> {
    kernel: &'a ElementwiseKernel,
    size: Option<usize>,
    block_size: Option<u32>,
}

impl ElementwiseCall<'_> {
    /// See [`ElementwiseKernel::size`].
    pub fn size(self, size: usize) -> Self {
        Self { size: Some(size), ..self }
    }

    /// See [`ElementwiseKernel::block_size`].
    pub fn block_size(self, threads: u32) -> Self {
        Self { block_size: Some(threads), ..self }
    }

    /// See [`ElementwiseKernel::call`].
    pub fn call<R: Results>(self, inputs: impl Inputs) -> Result<R> {
        call::call(&self, inputs)
    }

    /// See [`ElementwiseKernel::call_into`].
    pub fn call_into(self, inputs: impl Inputs, outputs: impl Outputs) -> Result<()> {
        call::call_into(&self, inputs, outputs)
    }

    /// The dtype and the shape of each array that [`call`](Self::call) would give, for a caller that allocates them elsewhere and
    /// then uses [`call_into`](Self::call_into). It runs nothing.
    pub fn result_shapes(self, inputs: impl Inputs) -> Result<Vec<(DType, Vec<usize>)>> {
        call::result_shapes(&self, inputs)
    }

    /// See [`ElementwiseKernel::source`].
    pub fn source(self, target: &str, arguments: &[ArgSpec]) -> Result<String> {
        call::source(&self, target, arguments)
    }

    /// See [`ElementwiseKernel::compile`].
    pub fn compile(self, target: &str, arguments: &[ArgSpec]) -> Result<Vec<u8>> {
        call::binary(&self, target, arguments)
    }
}

impl Caller for ElementwiseCall<'_> {
    type Strategy = Map;

    fn common(&self) -> &Common {
        &self.kernel.0.definition.common
    }

    fn bind(&self, values: &mut [Value], result: ResultDType) -> Result<(Binding, Option<u32>)> {
        if let Some(threads @ (0 | 1025..)) = self.block_size {
            bail!(Argument, "a block has 1 to 1024 threads, not {threads}");
        }
        let signature = &self.common().signature;
        let dtypes = bind_dtypes(signature, values, result)?;
        let shape = match self.size {
            Some(size) => {
                if let Some((_, name, own)) = broadcast_arrays(signature, values).next() {
                    bail!(
                        Argument,
                        "`.size(..)` is not allowed, since `{name}` has a shape, {own:?}"
                    )
                }
                [element_count(&[size])?].as_slice().into()
            }
            None => {
                let Some(shape) = broadcast_shape(signature, values)? else {
                    bail!(
                        Argument,
                        "no array says how many elements there are, since raw ones do not count; \
                         call it with `.size(n)`"
                    )
                };
                check_outputs(signature, values, &shape, "the arguments broadcast to")?;
                shape
            }
        };
        Ok((Binding { dtypes, shape }, self.block_size))
    }

    fn engine(&self) -> Result<&Engine<Map>> {
        self.kernel.engine()
    }

    fn run(&self, args: &[Arg], result: ResultDType) -> Result<Allocated> {
        call::run(self, args, result)
    }
}
