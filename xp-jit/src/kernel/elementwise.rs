//! The front end for C++ snippets.

use std::fmt;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::bind::{Value, Values, View, bind, common_device, expect_count};
use super::map::{Body, Call, Engine};
use super::params::Signature;
use super::{ArgSpec, observe};
use crate::args::{Args, Passed};
use crate::compile::{self, Context, Unit, lex};
use crate::device::check::Guards;
use crate::device::{Target, Use};
use crate::plan::map::Observes;
use crate::{Arg, DType, Inputs, Layout, Outputs, Result, Results, Strided, bail};

type Allocated = SmallVec<[Strided; 2]>;

/// A C++ snippet that runs once for each element of its broadcast arguments, as CuPy's
/// `ElementwiseKernel` does.
///
/// Making one touches no device. It is compiled when it is first called with arguments of a new
/// kind, for the device that they are on, and the binary is kept on disk. Clones share what has
/// been compiled. Headers that it includes are read once, on its first use.
///
/// The snippet is trusted, as a linked C library is: only in checked mode are the indices into
/// its raw arrays checked.
#[derive(Clone)]
pub struct ElementwiseKernel {
    definition: Arc<Definition>,
    engine: Arc<OnceLock<Engine>>,
}

#[derive(Clone, Debug)]
struct Definition {
    name: String,
    signature: Signature,
    operation: String,
    preamble: String,
    loop_prep: String,
    after_loop: String,
    options: Vec<String>,
    reduce_dims: bool,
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
        if !lex::is_identifier(name) {
            bail!(Definition, "{name:?} cannot name a kernel; use ASCII letters, digits and `_`");
        }
        let definition = Definition {
            name: name.into(),
            signature: Signature::parse(inputs, outputs).map_err(|why| why.in_kernel(name))?,
            operation: operation.into(),
            preamble: String::new(),
            loop_prep: String::new(),
            after_loop: String::new(),
            options: Vec::new(),
            reduce_dims: true,
        };
        Ok(Self { definition: Arc::new(definition), engine: Arc::default() })
    }

    fn with(mut self, change: impl FnOnce(&mut Definition)) -> Self {
        change(Arc::make_mut(&mut self.definition));
        Self { engine: Arc::default(), ..self }
    }

    /// Sets the code at file scope: includes, functions and types. It can use the placeholders.
    #[must_use]
    pub fn preamble(self, code: &str) -> Self {
        self.with(|definition| definition.preamble = code.into())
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
        self.with(|definition| definition.options = options.into_iter().map(Into::into).collect())
    }

    /// With `false`, `_ind.get()` gives coordinates in the arguments' own broadcast shape. By
    /// default axes may have been merged.
    #[must_use]
    pub fn reduce_dims(self, reduce: bool) -> Self {
        self.with(|definition| definition.reduce_dims = reduce)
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

    fn plain_call(&self) -> ElementwiseCall<'_> {
        ElementwiseCall { kernel: self, size: None, block_size: None }
    }

    /// A failure is not kept, since the next try may find a header readable.
    fn engine(&self) -> Result<&Engine> {
        if let Some(engine) = self.engine.get() {
            return Ok(engine);
        }
        let body = self.definition.body()?;
        Ok(self.engine.get_or_init(|| Engine::new(body)))
    }
}

impl fmt::Debug for ElementwiseKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Definition { name, operation, .. } = &*self.definition;
        f.debug_struct("ElementwiseKernel")
            .field("name", name)
            .field("operation", operation)
            .finish_non_exhaustive()
    }
}

impl Definition {
    fn body(&self) -> Result<Body> {
        let fragments = [
            (Body::PREAMBLE, self.preamble.as_str()),
            (Body::BEFORE, &self.loop_prep),
            (Body::OPERATION, &self.operation),
            (Body::AFTER, &self.after_loop),
        ];
        let context = Context::of_fragments(&fragments, &self.options)?;
        let [before, after] =
            [Body::BEFORE, Body::AFTER].map(|name| context.fragment(name).is_some());
        let mut traits =
            observe::traits(&context.all_code(), &self.signature.params, before, after);
        if !context.is_complete() {
            traits.observes = Observes::Threads;
            traits.counts = true;
        }
        let (name, signature) = (self.name.clone(), self.signature.clone());
        let guards =
            Guards::new(&name, signature.params.iter().map(|param| format!("`{}`", param.name)))?;
        Ok(Body { name, signature, context, traits, guards, reduce_dims: self.reduce_dims })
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
        self.checked(|signature| {
            let mut args = Args::new();
            inputs.append_to(&mut args);
            expect_count(signature.inputs(), args.len(), "input", "passes")?;
            let asked_for = R::COUNT.unwrap_or(signature.outputs().len());
            expect_count(signature.outputs(), asked_for, "output", "asks for")?;
            let outputs = self.run(&args, R::dtype)?;
            Ok(R::collect(outputs.into_iter()).expect("the outputs were counted"))
        })
    }

    /// See [`ElementwiseKernel::call_into`].
    pub fn call_into(self, inputs: impl Inputs, outputs: impl Outputs) -> Result<()> {
        self.checked(|signature| {
            let mut args = Args::new();
            inputs.append_to(&mut args);
            expect_count(signature.inputs(), args.len(), "input", "passes")?;
            outputs.append_to(&mut args);
            expect_count(
                signature.outputs(),
                args.len() - signature.input_count,
                "output",
                "passes",
            )?;
            self.run(&args, |_| None).map(drop)
        })
    }

    /// See [`ElementwiseKernel::source`].
    pub fn source(self, target: &str, arguments: &[ArgSpec]) -> Result<String> {
        self.checked(|_| Ok(self.unit(target.parse()?, arguments)?.source))
    }

    /// See [`ElementwiseKernel::compile`].
    pub fn compile(self, target: &str, arguments: &[ArgSpec]) -> Result<Vec<u8>> {
        self.checked(|_| {
            let target = target.parse()?;
            Ok(compile::binary(target, &self.unit(target, arguments)?)?.image)
        })
    }

    /// Checks the settings, runs `work`, and names the kernel in any error.
    fn checked<R>(self, work: impl FnOnce(&Signature) -> Result<R>) -> Result<R> {
        let Definition { name, signature, .. } = &*self.kernel.definition;
        let checked = || match self.block_size {
            None | Some(1..=1024) => work(signature),
            Some(threads) => bail!(Argument, "a block has 1 to 1024 threads, not {threads}"),
        };
        checked().map_err(|why| why.in_kernel(name))
    }

    /// Allocates the outputs that are not among `args`, and launches.
    fn run<'a>(
        self,
        args: &[Arg<'a>],
        result_dtype: fn(usize) -> Option<DType>,
    ) -> Result<Allocated> {
        let signature = &self.kernel.definition.signature;
        let mut fresh = Allocated::new();
        {
            let describe = |at: usize| format!("`{}`", signature.params[at].name);
            let value = |(at, arg): (usize, &Arg<'a>)| match Value::of(arg.0) {
                Some(value) => Ok(value),
                None => bail!(Argument, "{} takes a number or an array", describe(at)),
            };
            let mut values: Values = args.iter().enumerate().map(value).collect::<Result<_>>()?;
            let binding = bind(signature, &mut values, result_dtype, self.size)?;
            let stream = common_device(args, describe)?.stream();
            for &dtype in &binding.dtypes[args.len()..] {
                fresh.push(Strided::fresh(&stream, dtype, &binding.shape)?);
            }
            if !binding.shape.contains(&0) {
                let outputs = fresh.iter().map(|array| Passed::Array { array, writable: true });
                values.extend(outputs.clone().filter_map(Value::of));
                let passed = args.iter().map(|arg| arg.0).chain(outputs).zip(&signature.params);
                let mut uses: SmallVec<[Use; 8]> = passed
                    .filter_map(|(passed, param)| {
                        Some(Use { buffer: passed.array()?.buffer(), writes: param.written })
                    })
                    .collect();
                let call = Call {
                    binding: &binding,
                    values: &values,
                    block_size: self.block_size,
                    stream: Some(&stream),
                };
                // SAFETY: the values and the uses are of the same arrays, all on this device.
                unsafe { self.kernel.engine()?.launch(&stream, &call, &mut uses)? };
            }
        }
        Ok(fresh)
    }

    fn unit(&self, target: Target, arguments: &[ArgSpec]) -> Result<Unit<'_>> {
        let signature = &self.kernel.definition.signature;
        if arguments.len() != signature.params.len() {
            expect_count(signature.inputs(), arguments.len(), "input", "describes")?;
        }
        let layout;
        let mut values: Values = arguments.iter().map(ArgSpec::value).collect();
        let binding = bind(signature, &mut values, |_| None, self.size)?;
        layout = Layout::contiguous(&binding.shape)?;
        if layout.is_empty() {
            bail!(Shape, "a call over shape {:?} runs no code", binding.shape);
        }
        let fresh =
            |&dtype| Value::Array(View { dtype, layout: &layout, address: 0, writable: true });
        values.extend(binding.dtypes[arguments.len()..].iter().map(fresh));
        let call =
            Call { binding: &binding, values: &values, block_size: self.block_size, stream: None };
        self.kernel.engine()?.unit(target, &call)
    }
}
