//! The way from the arguments of a snippet's call to its engine.

use smallvec::SmallVec;
use xp_device::{Target, Use};

use super::bind::{Binding, expect_count};
use super::definition::Common;
use crate::args::{self, Args, Passed};
use crate::compile::{self, Unit};
use crate::engine::body::Call;
use crate::engine::signature::Signature;
use crate::engine::value::{Value, Values, View};
use crate::engine::{Engine, Strategy};
use crate::front::arguments::common_device;
use crate::{Arg, ArgSpec, DType, Inputs, Layout, Outputs, Result, Results, Strided, bail};

pub(super) type Allocated = SmallVec<[Strided; 2]>;
pub(super) type ResultDType = fn(usize) -> Option<DType>;

/// A kernel with the settings of one call.
pub(super) trait Caller {
    type Strategy: Strategy;

    fn common(&self) -> &Common;

    /// Checks the `values`, which are the inputs and then all outputs or none, and works out the settings that
    /// the engine needs for them.
    fn bind(
        &self,
        values: &mut [Value],
        result: ResultDType,
    ) -> Result<(Binding, <Self::Strategy as Strategy>::Settings)>;

    fn engine(&self) -> Result<&Engine<Self::Strategy>>;

    /// Calls [`run`]. Each kind of call does that itself, so that the launch path is compiled once, in this crate,
    /// and not again in each crate that calls a kernel.
    fn run(&self, args: &[Arg], result: ResultDType) -> Result<Allocated>;
}

pub(super) fn call<R: Results>(caller: &impl Caller, mut inputs: impl Inputs) -> Result<R> {
    named(caller, |signature| {
        let mut args = Args::new();
        args::gather(&mut inputs, &mut args);
        expect_count(signature.inputs(), args.len(), "input", "passes")?;
        let asked_for = R::COUNT.unwrap_or(signature.outputs().len());
        expect_count(signature.outputs(), asked_for, "output", "asks for")?;
        let outputs = caller.run(&args, R::dtype)?;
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
        caller.run(&args, |_| None).map(drop)
    })
}

pub(super) fn result_shapes(
    caller: &impl Caller,
    mut inputs: impl Inputs,
) -> Result<Vec<(DType, Vec<usize>)>> {
    named(caller, |signature| {
        let (mut args, mut values) = (Args::new(), Values::new());
        args::gather(&mut inputs, &mut args);
        expect_count(signature.inputs(), args.len(), "input", "passes")?;
        gather(signature, args.iter().map(|arg| Value::of(arg.0)), &mut values)?;
        let (Binding { dtypes, shape }, _) = caller.bind(&mut values, |_| None)?;
        Ok(dtypes[args.len()..].iter().map(|&dtype| (dtype, shape.to_vec())).collect())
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

/// Appends the `given` arguments to `values`. A `None` among them is one that a snippet cannot take.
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
pub(super) fn run(caller: &impl Caller, args: &[Arg], result: ResultDType) -> Result<Allocated> {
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
            // SAFETY: the values and the uses are of the same arrays, all on this device, and `bind` has
            // accepted the settings.
            unsafe { caller.engine()?.launch(&stream, &call, &settings, &mut uses)? };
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
    let fresh = |&dtype| Value::Array(View::new(dtype, &layout, 0, true));
    values.extend(binding.dtypes[arguments.len()..].iter().map(fresh));
    caller.engine()?.unit(
        target,
        &Call { shape: &binding.shape, values: &values, stream: None, given: None },
        &settings,
    )
}
