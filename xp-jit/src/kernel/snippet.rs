//! What the front ends for C++ snippets share: a definition whose engine is made on first use, and
//! the way from a call's arguments to that engine.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;
use xp_device::{Target, Use};

use super::ArgSpec;
use super::bind::{Binding, Value, Values, View, common_device, expect_count};
use super::body::Call;
use super::params::Signature;
use crate::args::{self, Args, Passed};
use crate::compile::{self, Unit, lex};
use crate::{Arg, DType, Inputs, Layout, Outputs, Result, Results, Stream, Strided, bail, limits};

/// The parts of a definition that every kind of snippet has.
#[derive(Clone, Debug)]
pub(super) struct Common {
    pub name: String,
    pub signature: Signature,
    pub preamble: String,
    pub options: Vec<String>,
    pub reduce_dims: bool,
}

impl Common {
    /// `taken` has the names that the kind of kernel defines itself, and what each is.
    pub(super) fn new(
        inputs: &str,
        outputs: &str,
        name: &str,
        taken: &[(&str, &str)],
    ) -> Result<Self> {
        limits::TEXT.check("a kernel's name", name.len())?;
        if !lex::is_identifier(name) {
            bail!(Definition, "{name:?} cannot name a kernel; use ASCII letters, digits and `_`");
        }
        Ok(Self {
            name: name.into(),
            signature: Signature::parse(inputs, outputs, taken)
                .map_err(|why| why.in_kernel(name))?,
            preamble: String::new(),
            options: Vec::new(),
            reduce_dims: true,
        })
    }
}

/// A definition, and the engine that its clones share.
pub(super) struct Defined<D, E> {
    pub definition: Arc<D>,
    engine: Arc<OnceLock<E>>,
}

impl<D: Clone, E> Defined<D, E> {
    pub(super) fn new(definition: D) -> Self {
        Self { definition: Arc::new(definition), engine: Arc::default() }
    }

    pub(super) fn with(mut self, change: impl FnOnce(&mut D)) -> Self {
        change(Arc::make_mut(&mut self.definition));
        Self { engine: Arc::default(), ..self }
    }

    /// A failure is not kept, since the next try may find a header readable.
    pub(super) fn engine(&self, make: impl FnOnce(&D) -> Result<E>) -> Result<&E> {
        if let Some(engine) = self.engine.get() {
            return Ok(engine);
        }
        let engine = make(&self.definition)?;
        Ok(self.engine.get_or_init(|| engine))
    }
}

impl<D, E> Clone for Defined<D, E> {
    fn clone(&self) -> Self {
        Self { definition: self.definition.clone(), engine: self.engine.clone() }
    }
}

type Allocated = SmallVec<[Strided; 2]>;
pub(super) type ResultDType = fn(usize) -> Option<DType>;

/// A kernel with the settings of one call.
pub(super) trait Caller {
    /// What the engine needs to know besides the [`Call`].
    type Settings;

    fn common(&self) -> &Common;

    /// `values` are the inputs, then all outputs or none.
    fn bind(&self, values: &mut [Value], result: ResultDType) -> Result<(Binding, Self::Settings)>;

    fn unit(&self, target: Target, call: &Call, settings: Self::Settings) -> Result<Unit<'_>>;

    /// # Safety
    ///
    /// The call's values are real arrays on the stream's device, and `uses` lists their buffers.
    unsafe fn launch(
        &self,
        stream: &Stream,
        call: &Call,
        settings: Self::Settings,
        uses: &mut [Use],
    ) -> Result<()>;
}

pub(super) fn call<R: Results>(caller: &impl Caller, mut inputs: impl Inputs) -> Result<R> {
    named(caller, |signature| {
        let mut args = Args::new();
        args::gather(&mut inputs, &mut args);
        expect_count(signature.inputs(), args.len(), "input", "passes")?;
        let asked_for = R::COUNT.unwrap_or(signature.outputs().len());
        expect_count(signature.outputs(), asked_for, "output", "asks for")?;
        let outputs = run(caller, &args, R::dtype)?;
        // SAFETY: `run` has just allocated each, and has kept none.
        Ok(unsafe { R::collect(outputs.into_iter()) }.expect("the outputs were counted"))
    })
}

pub(super) fn call_into(
    caller: &impl Caller,
    mut inputs: impl Inputs,
    mut outputs: impl Outputs,
) -> Result<()> {
    named(caller, |signature| {
        let mut args = Args::new();
        args::gather(&mut inputs, &mut args);
        expect_count(signature.inputs(), args.len(), "input", "passes")?;
        args::gather(&mut outputs, &mut args);
        expect_count(signature.outputs(), args.len() - signature.input_count, "output", "passes")?;
        run(caller, &args, |_| None).map(drop)
    })
}

pub(super) fn source(caller: &impl Caller, target: &str, arguments: &[ArgSpec]) -> Result<String> {
    named(caller, |_| Ok(unit(caller, target.parse()?, arguments)?.source))
}

pub(super) fn binary(caller: &impl Caller, target: &str, arguments: &[ArgSpec]) -> Result<Vec<u8>> {
    named(caller, |_| {
        let target = target.parse()?;
        Ok(compile::binary(target, &unit(caller, target, arguments)?)?.image)
    })
}

/// Runs `work`, and names the kernel in any error.
fn named<R>(caller: &impl Caller, work: impl FnOnce(&Signature) -> Result<R>) -> Result<R> {
    let Common { name, signature, .. } = caller.common();
    work(signature).map_err(|why| why.in_kernel(name))
}

/// `given` has `None` for what a snippet cannot take.
#[inline]
fn gather<'a>(
    signature: &Signature,
    given: impl Iterator<Item = Option<Value<'a>>>,
    values: &mut Values<'a>,
) -> Result<()> {
    for (at, value) in given.enumerate() {
        match value {
            Some(value) => values.push(value),
            None => bail!(Argument, "`{}` takes a number or an array", signature.params[at].name),
        }
    }
    Ok(())
}

/// Allocates the outputs that are not among `args`, and launches.
fn run(caller: &impl Caller, args: &[Arg], result: ResultDType) -> Result<Allocated> {
    let signature = &caller.common().signature;
    let mut fresh = Allocated::new();
    {
        let describe = |at: usize| format!("`{}`", signature.params[at].name);
        let mut values = Values::new();
        gather(signature, args.iter().map(|arg| Value::of(arg.0)), &mut values)?;
        let (binding, settings) = caller.bind(&mut values, result)?;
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
            let call =
                Call { shape: &binding.shape, values: &values, stream: Some(&stream), given: None };
            // SAFETY: the values and the uses are of the same arrays, all on this device.
            unsafe { caller.launch(&stream, &call, settings, &mut uses)? };
        }
    }
    Ok(fresh)
}

fn unit<'a>(caller: &'a impl Caller, target: Target, arguments: &[ArgSpec]) -> Result<Unit<'a>> {
    let signature = &caller.common().signature;
    if arguments.len() != signature.params.len() {
        expect_count(signature.inputs(), arguments.len(), "input", "describes")?;
    }
    let layout;
    let mut values = Values::new();
    gather(signature, arguments.iter().map(ArgSpec::value), &mut values)?;
    let (binding, settings) = caller.bind(&mut values, |_| None)?;
    layout = Layout::contiguous(&binding.shape)?;
    if layout.is_empty() {
        bail!(Shape, "a call over shape {:?} runs no code", binding.shape);
    }
    let fresh = |&dtype| Value::Array(View { dtype, layout: &layout, address: 0, writable: true });
    values.extend(binding.dtypes[arguments.len()..].iter().map(fresh));
    caller.unit(
        target,
        &Call { shape: &binding.shape, values: &values, stream: None, given: None },
        settings,
    )
}
