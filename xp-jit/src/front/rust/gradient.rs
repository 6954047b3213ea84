//! The calls that give a fused function's gradient, and the function that stops one.

use xp_ir::passes::gradient::Form;
use xp_jit_macros::device;

use super::call::Returned;
use super::instance::FrozenDefault;
use super::program::Target;
use super::{Arguments, Elements, Instance};
use crate::fuse::{Differentiable, FusedCall, Given, GradientCall};
use crate::{Fusion, Layout, Result, bail};

/// Gives the value, and lets no gradient pass through it. It takes any value that holds no reference.
///
/// ```text
/// x + stop_gradient(x.round() - x) // is `x.round()`, with the gradient of `x`
/// ```
#[device(crate = crate, intrinsic = |_| Target::StopGradient)]
pub fn stop_gradient<T>(value: T) -> T {
    value
}

/// Which gradient one form of a `#[fuse]` function gives.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// The positions of the parameters that the attribute names.
    pub chosen: &'static [usize],
    /// For each result, whether the form takes a cotangent for it.
    pub seeded: &'static [bool],
    /// What the form does with the gradients.
    pub form: Form,
}

impl Wanted {
    fn of(self, instance: &Instance) -> Result<&Differentiable> {
        let differentiable = instance.differentiable(self.chosen)?;
        let mut results = instance.definition.result_types().zip(self.seeded);
        if let Some((ty, _)) = results.find(|(ty, is_seeded)| ty.has_floats() != **is_seeded) {
            bail!(
                Definition,
                "a result has the type {ty}, which its name does not show; a gradient takes no cotangent for an \
                 integer or a `bool`, so write such a type by its own name"
            );
        }
        Ok(differentiable)
    }
}

impl<'a> Arguments<'a> {
    /// Notes the shape of the whole array at this position, whose gradient is wanted.
    pub fn gathered<T>(&mut self, position: usize, name: &'a str, array: &'a impl Elements<T>) {
        let mut alone = Self::new();
        array.pass(name, &mut alone);
        let layout =
            if let [Given::Array(view, _)] = alone.given[..] { Some(view.layout) } else { None };
        self.untyped_gathered(position, name, layout);
    }

    pub(crate) fn untyped_gathered(
        &mut self,
        position: usize,
        name: &'a str,
        layout: Option<&'a Layout>,
    ) {
        match layout {
            Some(layout) => self.gathered.push((position, layout)),
            None => self.packer.param(name, |_| bail!(Argument, "takes an array")),
        }
    }

    /// Runs the gradient of an instance of a `#[fuse]` function.
    ///
    /// # Safety
    ///
    /// As for [`call`](Self::call). After the arguments come the cotangents of the results that `wanted` marks, each passed as
    /// an argument of its result's type, and each chosen whole array has been noted. The results are those of the function,
    /// if the form has them, and then the gradients, each with the element type of its parameter.
    pub unsafe fn call_gradient(
        &mut self,
        instance: &Instance,
        wanted: Wanted,
    ) -> Result<Returned> {
        let differentiable =
            FrozenDefault::check_all(&instance.defaults).and_then(|()| wanted.of(instance));
        let differentiable =
            differentiable.map_err(|why| why.in_kernel(instance.definition.name()))?;
        // SAFETY: the caller promises the same.
        unsafe { self.run_gradient(differentiable, wanted.form) }
    }

    /// # Safety
    ///
    /// As for [`call_gradient`](Self::call_gradient), with a cotangent for each result that has floats.
    pub(crate) unsafe fn run_gradient(
        &mut self,
        of: &Differentiable,
        form: Form,
    ) -> Result<Returned> {
        self.run_with(of.name(), |call, gathered, packer| {
            let call = GradientCall { of, form, call, gathered };
            // SAFETY: the packer has seen that all arrays are on this device, and the caller promises the rest.
            unsafe { call.run(&mut packer.params, &packer.uses) }
        })
    }

    /// Says what a call of an instance's gradient would run.
    pub fn plan_gradient(&self, instance: &Instance, wanted: Wanted) -> Result<Fusion> {
        let of = wanted.of(instance).map_err(|why| why.in_kernel(instance.definition.name()))?;
        self.gradient_fusion(of, wanted.form)
    }

    pub(crate) fn gradient_fusion(&self, of: &Differentiable, form: Form) -> Result<Fusion> {
        let plan = |device| {
            let call =
                FusedCall { device, given: &self.given, results: &self.results, outputs: &[] };
            GradientCall { of, form, call, gathered: &self.gathered }.plan()
        };
        self.packer.device().and_then(plan).map_err(|why| why.in_kernel(of.name()))
    }
}
