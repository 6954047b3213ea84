//! Fused functions that a program builds while it runs.

mod gradient;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock, Weak};

pub use gradient::FusedGradient;
use parking_lot::Mutex;
use xp_device::message::listed;
use xp_ir::{Builder, Function, Value};

use super::rust::{Arguments, untyped_dtype};
use crate::args::{self, Args, Passed};
use crate::fuse::{Definition, ill_formed};
use crate::stack::with_large_stack;
use crate::{
    Arg, ArgSpec, Arithmetic, DType, Device, Fusion, Inputs, Outputs, Result, Results, bail, error,
};

/// A fused function that is made at run time, from a function of an [`ir::Builder`](xp_ir::Builder). It has the shapes,
/// the plans, the cache and the errors of one under `#[fuse]`.
///
/// Clones share their kernels, and so do all that are made of equal functions. Dropping the last one frees them.
#[derive(Clone)]
pub struct FusedFunction(Arc<Shared>);

type Key = (Arc<Function>, Arithmetic);

struct Shared {
    key: Key,
    definition: Arc<Definition>,
    results: Vec<DType>,
}

static LIVING: LazyLock<Mutex<HashMap<Key, Weak<Shared>>>> = LazyLock::new(Mutex::default);

/// Uses the table of the functions that are alive. A child process must not inherit its lock while that is held.
fn with_living<R>(work: impl FnOnce(&mut HashMap<Key, Weak<Shared>>) -> R) -> R {
    let _no_fork = Device::cpu().postpone_forks();
    work(&mut LIVING.lock())
}

impl Drop for Shared {
    fn drop(&mut self) {
        with_living(|living| {
            // Another thread may have made the function anew already.
            if living.get(&self.key).is_some_and(|known| known.strong_count() == 0) {
                living.remove(&self.key);
            }
        });
    }
}

impl Shared {
    fn new(key: Key) -> Result<Self> {
        for &param in &key.0.body().params {
            let declared = key.0.type_of(param);
            if untyped_dtype(declared.referent().unwrap_or(declared)).is_none() {
                bail!(
                    Definition,
                    "`{}` has the type {declared}, but a call can pass only numbers and arrays of them",
                    key.0.name_of(param).unwrap_or_default()
                );
            }
        }
        let definition = Definition::new(&key.0, key.1)?;
        let dtype = |ty| {
            DType::of_ir(ty)
                .ok_or_else(|| error!(Definition, "a result has the type {ty}, which is no number"))
        };
        let results = definition.result_types().map(dtype).collect::<Result<_>>()?;
        Ok(Self { key, definition: definition.into(), results })
    }
}

impl FusedFunction {
    /// Makes a fused function of the parameters and the instructions that `fill` adds, and of the results that it gives.
    ///
    /// # Errors
    ///
    /// The builder's, with the kind [`Definition`](crate::ErrorKind::Definition), and those of [`new`](Self::new).
    #[track_caller]
    pub fn build(
        name: &str,
        fill: impl FnOnce(&mut Builder) -> xp_ir::Result<Vec<Value>>,
    ) -> Result<Self> {
        let mut builder = Builder::new(name);
        let function = fill(&mut builder).and_then(|results| builder.finish(&results));
        Self::new(function.map_err(|why| ill_formed(why).in_kernel(name))?)
    }

    /// Makes a fused function whose floats are computed as in Rust.
    ///
    /// # Errors
    ///
    /// If a parameter or a result is not made of numbers, or the function breaks a rule of fused functions, as by
    /// reducing within a branch.
    pub fn new(function: impl Into<Arc<Function>>) -> Result<Self> {
        Self::with_arithmetic(function, Arithmetic::Exact)
    }

    /// As [`new`](Self::new), with what the options `contract` and `fast_math` allow.
    pub fn with_arithmetic(
        function: impl Into<Arc<Function>>,
        arithmetic: Arithmetic,
    ) -> Result<Self> {
        let key = (function.into(), arithmetic);
        let known = with_living(|living| living.get(&key).and_then(Weak::upgrade));
        if let Some(known) = known {
            return Ok(Self(known));
        }
        let new = Arc::new(
            with_large_stack(|| Shared::new(key.clone()))
                .map_err(|why| why.in_kernel(key.0.name()))?,
        );
        with_living(|living| living.insert(key, Arc::downgrade(&new)));
        Ok(Self(new))
    }

    fn refusal(&self, why: crate::Error) -> crate::Error {
        why.in_kernel(self.0.definition.name())
    }

    fn expect_inputs(&self, count: usize) -> Result<()> {
        let params = self.0.definition.params();
        if count != params.len() {
            let names: Vec<_> = params.iter().map(|param| param.name.as_str()).collect();
            return Err(self.refusal(error!(
                Argument,
                "it has {}, but the call passes {count}",
                listed(&names, "parameter")
            )));
        }
        Ok(())
    }

    /// Checks the dtypes that a call wants its results to have.
    fn expect_results(&self, count: usize, dtype: impl Fn(usize) -> Option<DType>) -> Result<()> {
        self.expect_dtypes(("result", &self.0.results), count, dtype)
    }

    /// The same for any arrays that a call gives, which `noun` names.
    fn expect_dtypes(
        &self,
        (noun, own): (&str, &[DType]),
        count: usize,
        dtype: impl Fn(usize) -> Option<DType>,
    ) -> Result<()> {
        if count != own.len() {
            let has = crate::counted(own.len(), noun);
            return Err(self.refusal(error!(Argument, "it has {has}, but the call takes {count}")));
        }
        for (position, &own) in own.iter().enumerate() {
            if let Some(other) = dtype(position).filter(|&other| other != own) {
                return Err(self.refusal(error!(
                    DType,
                    "{noun} {position} is {own}, but the call takes it as {other}"
                )));
            }
        }
        Ok(())
    }

    fn arguments<'a>(&'a self, inputs: &[Arg<'a>]) -> Result<Arguments<'a>> {
        self.expect_inputs(inputs.len())?;
        let mut arguments = Arguments::new();
        arguments.packer.params.keep_sites(&self.0.definition.sites);
        self.0
            .definition
            .params()
            .iter()
            .zip(inputs)
            .for_each(|(param, &input)| arguments.untyped(param, input));
        Ok(arguments)
    }

    fn pass_outputs<'a>(&self, outputs: &[Arg<'a>], to: &mut Arguments<'a>) -> Result<()> {
        for output in outputs {
            let Passed::Array { array, writable: true } = output.0 else {
                return Err(
                    self.refusal(error!(Argument, "an output is `&mut array` or a mutable view"))
                );
            };
            to.untyped_output(array);
        }
        Ok(())
    }

    /// Runs the function, and gives new arrays. The inputs are as for [a kernel](crate::ElementwiseKernel::call): a number
    /// is converted to its parameter's type, and an array must have that dtype.
    ///
    /// # Errors
    ///
    /// If the arguments or the results do not fit the function or each other, or if a check fails.
    pub fn call<R: Results>(&self, mut inputs: impl Inputs) -> Result<R> {
        let mut list = Args::new();
        args::gather(&mut inputs, &mut list);
        self.expect_results(R::COUNT.unwrap_or(self.0.results.len()), R::dtype)?;
        let mut arguments = self.arguments(&list)?;
        self.0.results.iter().for_each(|&dtype| arguments.untyped_result(dtype));
        // SAFETY: each argument has been checked against its parameter, and the results have their own dtypes.
        let fresh = unsafe { arguments.run(&self.0.definition) }?;
        // SAFETY: the call has just allocated each array, with the dtype that `R` asks for.
        Ok(unsafe { R::collect(fresh.0) }.expect("the results were counted"))
    }

    /// As [`call`](Self::call), but writes the results to the given arrays.
    pub fn call_into(&self, mut inputs: impl Inputs, mut outputs: impl Outputs) -> Result<()> {
        let (mut list, mut given) = (Args::new(), Args::new());
        args::gather(&mut inputs, &mut list);
        args::gather(&mut outputs, &mut given);
        self.expect_results(given.len(), |position| {
            given[position].0.array().map(crate::Strided::dtype)
        })?;
        let mut arguments = self.arguments(&list)?;
        self.pass_outputs(&given, &mut arguments)?;
        // SAFETY: each argument has been checked against its parameter, and each output against its result.
        unsafe { arguments.run(&self.0.definition) }.map(drop)
    }

    /// The dtype and the shape of each array that [`call`](Self::call) would give, for a caller that allocates them elsewhere and
    /// then uses [`call_into`](Self::call_into). It runs nothing.
    pub fn result_shapes(&self, mut inputs: impl Inputs) -> Result<Vec<(DType, Vec<usize>)>> {
        let (mut list, definition) = (Args::new(), &self.0.definition);
        args::gather(&mut inputs, &mut list);
        let mut arguments = self.arguments(&list)?;
        self.0.results.iter().for_each(|&dtype| arguments.untyped_result(dtype));
        let shapes = arguments.ask(definition.name(), |call| call.result_shapes(definition))?;
        Ok(self.0.results.iter().copied().zip(shapes).collect())
    }

    /// The kernels that a call with such arguments would run.
    ///
    /// # Errors
    ///
    /// If the arguments do not fit the function or each other.
    pub fn plan(&self, inputs: &[ArgSpec]) -> Result<Fusion> {
        let mut arguments = self.described(inputs)?;
        self.0.results.iter().for_each(|&dtype| arguments.untyped_result(dtype));
        arguments.fusion(&self.0.definition)
    }

    fn described<'a>(&'a self, inputs: &'a [ArgSpec]) -> Result<Arguments<'a>> {
        self.expect_inputs(inputs.len())?;
        let mut arguments = Arguments::new();
        for (param, spec) in self.0.definition.params().iter().zip(inputs) {
            arguments.untyped_described(param, spec);
        }
        Ok(arguments)
    }
}

impl fmt::Debug for FusedFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FusedFunction")
            .field("name", &self.0.definition.name())
            .finish_non_exhaustive()
    }
}

#[test]
fn equal_functions_share_all_that_the_last_one_frees() {
    let make = |factor: f32| {
        let mut builder = xp_ir::Builder::new("scaled");
        let (x, factor) = (builder.param("x", xp_ir::Type::F32), builder.constant(factor));
        let product = builder.binary(xp_ir::Binary::Mul, x, factor).unwrap();
        FusedFunction::new(builder.finish(&[product]).unwrap()).unwrap()
    };
    let [first, equal, other] = [2.0, 2.0, 3.0].map(make);
    assert!(Arc::ptr_eq(&first.0, &equal.0) && !Arc::ptr_eq(&first.0, &other.0));
    first.plan(&[ArgSpec::array(DType::F32, [9]).unwrap()]).unwrap();
    let (key, definition) = (first.0.key.clone(), Arc::downgrade(&first.0.definition));
    drop((first, equal));
    assert!(definition.upgrade().is_none() && !LIVING.lock().contains_key(&key));
}
