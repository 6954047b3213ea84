//! Gradients of the fused functions that a program builds while it runs.

use std::fmt;
use std::sync::Arc;

use xp_device::message::listed;
use xp_ir::passes::gradient::Form;

use super::FusedFunction;
use crate::args::{self, Args};
use crate::front::rust::{Arguments, untyped_dtype};
use crate::fuse::{Differentiable, Param};
use crate::{Arg, ArgSpec, DType, Fusion, Inputs, Outputs, Result, Results, Strided, error};

/// The gradient of a [`FusedFunction`] for some of its parameters, which [`FusedFunction::gradient`] gives. Its methods are
/// the forms that `#[fuse(grad(..))]` adds to a function.
///
/// Each takes the function's inputs, and then a cotangent for each result that is a float. A call fails if those do not fit
/// the function or each other, if the gradient reaches something that has none, or if a check fails.
///
/// Clones share their kernels, and dropping the last one frees them.
#[derive(Clone)]
pub struct FusedGradient(Arc<Shared>);

struct Shared {
    function: FusedFunction,
    differentiable: Differentiable,
    chosen: Vec<usize>,
    /// The dtype of each gradient.
    dtypes: Vec<DType>,
    cotangents: Vec<Param>,
}

impl FusedFunction {
    /// The gradient for the parameters that have these names. It gives an array for each, in this order.
    ///
    /// # Errors
    ///
    /// If a name is not that of exactly one parameter that holds floats, if the function writes to an argument, or if it
    /// gives no float.
    pub fn gradient(&self, names: &[&str]) -> Result<FusedGradient> {
        let (definition, params) = (&self.0.definition, self.0.definition.params());
        let all: Vec<_> = params.iter().map(|param| param.name.as_str()).collect();
        let position = |name: &&str| {
            let mut found = (0..all.len()).filter(|&at| all[at] == *name);
            found.next().filter(|_| found.next().is_none()).ok_or_else(|| {
                error!(
                    Argument,
                    "`{name}` must name one parameter, but it has {}",
                    listed(&all, "parameter")
                )
            })
        };
        let chosen = names.iter().map(position).collect::<Result<Vec<_>>>();
        let shared = chosen.and_then(|chosen| {
            let differentiable = Differentiable::new(&self.0.key.0, definition, &chosen)?;
            let dtype = |&at: &usize| {
                untyped_dtype(&params[at].ty).expect("a built function takes numbers")
            };
            let cotangents =
                definition.result_types().filter(|ty| ty.has_floats()).map(|ty| Param {
                    name: "cotangent".into(),
                    ty: ty.clone(),
                    is_updated: false,
                    is_writable: false,
                });
            let (dtypes, cotangents) = (chosen.iter().map(dtype).collect(), cotangents.collect());
            Ok(Shared { function: self.clone(), differentiable, chosen, dtypes, cotangents })
        });
        shared.map(|shared| FusedGradient(shared.into())).map_err(|why| self.refusal(why))
    }
}

fn dtypes_of<'a>(outputs: &'a [Arg]) -> impl Fn(usize) -> Option<DType> + 'a {
    |position| outputs[position].0.array().map(Strided::dtype)
}

impl Shared {
    fn expect_gradients(&self, count: usize, dtype: impl Fn(usize) -> Option<DType>) -> Result<()> {
        self.function.expect_dtypes(("gradient", &self.dtypes), count, dtype)
    }

    /// The chosen parameters that take whole arrays, with their names.
    fn gathered(&self) -> impl Iterator<Item = (usize, &str)> {
        let params = self.function.0.definition.params();
        let whole = self.chosen.iter().filter(|&&at| !params[at].ty.is_number());
        whole.map(|&at| (at, params[at].name.as_str()))
    }

    fn arguments<'a>(
        &'a self,
        inputs: &'a mut impl Inputs,
        cotangents: &'a mut impl Inputs,
    ) -> Result<Arguments<'a>> {
        let (mut list, mut seeds) = (Args::new(), Args::new());
        args::gather(inputs, &mut list);
        args::gather(cotangents, &mut seeds);
        let mut arguments = self.function.arguments(&list)?;
        self.expect_cotangents(seeds.len())?;
        self.cotangents.iter().zip(seeds).for_each(|(param, seed)| arguments.untyped(param, seed));
        for (at, name) in self.gathered() {
            arguments.untyped_gathered(at, name, list[at].0.array().map(Strided::layout));
        }
        Ok(arguments)
    }

    fn expect_cotangents(&self, count: usize) -> Result<()> {
        let wanted = crate::counted(self.cotangents.len(), "cotangent");
        let refusal = || error!(Argument, "it takes {wanted}, but the call passes {count}");
        if count == self.cotangents.len() { Ok(()) } else { Err(self.function.refusal(refusal())) }
    }

    fn name_results(&self, has_value: bool, arguments: &mut Arguments) {
        let values = self.function.0.results.iter().filter(|_| has_value);
        values.chain(&self.dtypes).for_each(|&dtype| arguments.untyped_result(dtype));
    }

    /// `V` is `()` for a form without the function's results.
    fn call<V: Results, G: Results>(
        &self,
        has_value: bool,
        mut inputs: impl Inputs,
        mut cotangents: impl Inputs,
    ) -> Result<(V, G)> {
        let count = if has_value { self.function.0.results.len() } else { 0 };
        if has_value {
            self.function.expect_results(V::COUNT.unwrap_or(count), V::dtype)?;
        }
        self.expect_gradients(G::COUNT.unwrap_or(self.dtypes.len()), G::dtype)?;
        let mut arguments = self.arguments(&mut inputs, &mut cotangents)?;
        self.name_results(has_value, &mut arguments);
        let form = Form { has_value, adds: false };
        // SAFETY: each argument has been checked against its parameter, and the results have their own dtypes.
        let mut fresh = unsafe { arguments.run_gradient(&self.differentiable, form) }?.0;
        // SAFETY: the call has just allocated each array, with the dtype that `V` or `G` asks for.
        let both = unsafe { V::collect(fresh.by_ref().take(count)).zip(G::collect(fresh)) };
        Ok(both.expect("the results were counted"))
    }

    fn call_into(
        &self,
        form: Form,
        (mut inputs, mut cotangents): (impl Inputs, impl Inputs),
        (mut outputs, mut gradients): (impl Outputs, impl Outputs),
    ) -> Result<()> {
        let (mut values, mut given) = (Args::new(), Args::new());
        args::gather(&mut outputs, &mut values);
        args::gather(&mut gradients, &mut given);
        if form.has_value {
            self.function.expect_results(values.len(), dtypes_of(&values))?;
        }
        self.expect_gradients(given.len(), dtypes_of(&given))?;
        let mut arguments = self.arguments(&mut inputs, &mut cotangents)?;
        values.extend(given);
        self.function.pass_outputs(&values, &mut arguments)?;
        // SAFETY: each argument has been checked against its parameter, and each output against what it is for.
        unsafe { arguments.run_gradient(&self.differentiable, form) }.map(drop)
    }

    fn plan(&self, has_value: bool, inputs: &[ArgSpec], cotangents: &[ArgSpec]) -> Result<Fusion> {
        let mut arguments = self.function.described(inputs)?;
        self.expect_cotangents(cotangents.len())?;
        self.cotangents
            .iter()
            .zip(cotangents)
            .for_each(|(param, spec)| arguments.untyped_described(param, spec));
        for (at, name) in self.gathered() {
            let layout = inputs[at].value().and_then(|value| Some(value.view()?.layout));
            arguments.untyped_gathered(at, name, layout);
        }
        self.name_results(has_value, &mut arguments);
        arguments.gradient_fusion(&self.differentiable, Form { has_value, adds: false })
    }
}

impl FusedGradient {
    /// Gives the gradients, each in the shape of its argument.
    pub fn grad<G: Results>(&self, inputs: impl Inputs, cotangents: impl Inputs) -> Result<G> {
        self.0.call(false, inputs, cotangents).map(|((), gradients)| gradients)
    }

    /// Writes the gradients to the given arrays.
    pub fn grad_into(
        &self,
        inputs: impl Inputs,
        cotangents: impl Inputs,
        gradients: impl Outputs,
    ) -> Result<()> {
        self.0.call_into(
            Form { has_value: false, adds: false },
            (inputs, cotangents),
            ((), gradients),
        )
    }

    /// Adds the gradients to the given arrays.
    pub fn grad_add_into(
        &self,
        inputs: impl Inputs,
        cotangents: impl Inputs,
        gradients: impl Outputs,
    ) -> Result<()> {
        self.0.call_into(
            Form { has_value: false, adds: true },
            (inputs, cotangents),
            ((), gradients),
        )
    }

    /// The kernels that [`grad`](Self::grad) would run.
    pub fn grad_plan(&self, inputs: &[ArgSpec], cotangents: &[ArgSpec]) -> Result<Fusion> {
        self.0.plan(false, inputs, cotangents)
    }

    /// Gives the function's results, and the gradients.
    pub fn value_and_grad<V: Results, G: Results>(
        &self,
        inputs: impl Inputs,
        cotangents: impl Inputs,
    ) -> Result<(V, G)> {
        self.0.call(true, inputs, cotangents)
    }

    /// Writes the function's results and the gradients to the given arrays.
    pub fn value_and_grad_into(
        &self,
        inputs: impl Inputs,
        cotangents: impl Inputs,
        outputs: impl Outputs,
        gradients: impl Outputs,
    ) -> Result<()> {
        self.0.call_into(
            Form { has_value: true, adds: false },
            (inputs, cotangents),
            (outputs, gradients),
        )
    }

    /// Writes the function's results to `outputs`, and adds the gradients to `gradients`.
    pub fn value_and_grad_add_into(
        &self,
        inputs: impl Inputs,
        cotangents: impl Inputs,
        outputs: impl Outputs,
        gradients: impl Outputs,
    ) -> Result<()> {
        self.0.call_into(
            Form { has_value: true, adds: true },
            (inputs, cotangents),
            (outputs, gradients),
        )
    }

    /// The kernels that [`value_and_grad`](Self::value_and_grad) would run.
    pub fn value_and_grad_plan(
        &self,
        inputs: &[ArgSpec],
        cotangents: &[ArgSpec],
    ) -> Result<Fusion> {
        self.0.plan(true, inputs, cotangents)
    }
}

impl fmt::Debug for FusedGradient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FusedGradient")
            .field("of", &self.0.differentiable.name())
            .finish_non_exhaustive()
    }
}
