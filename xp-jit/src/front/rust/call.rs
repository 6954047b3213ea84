//! Gathers the arguments of a fused function: typed ones, which rustc has checked, and untyped ones, which are checked here.

use std::sync::Arc;

use smallvec::SmallVec;
use xp_ir::Type;

use super::instance::FrozenDefault;
use super::{Instance, Packer, Updates, Value, Writes};
use crate::args::Passed;
use crate::engine::value::{self, View};
use crate::fuse::{Definition, FusedCall, Given, Param};
use crate::{Arg, ArgSpec, DType, Fresh, Fusion, Layout, Result, Storable, Strided, bail, error};

/// Keeps the first error, so that a launcher is a plain list of calls.
pub struct Arguments<'a> {
    pub(crate) packer: Packer<'a>,
    /// One for each parameter.
    pub(super) given: SmallVec<[Given<'a>; 6]>,
    pub(super) results: SmallVec<[DType; 2]>,
    pub(super) outputs: SmallVec<[&'a Strided; 2]>,
    /// A parameter that was given an `ArgSpec`.
    described: Option<&'a str>,
    /// For a gradient: the whole arrays whose gradients it gives, with their positions.
    pub(super) gathered: Vec<(usize, &'a Layout)>,
}

/// The arrays that a call has made for its results.
pub struct Returned(pub(crate) smallvec::IntoIter<[Strided; 2]>);

impl Returned {
    /// The next array.
    #[inline]
    pub fn take<A: Fresh>(&mut self) -> A {
        let array = self.0.next().expect("there is one for each result");
        // SAFETY: the call allocated it, and it is handed out only this once.
        unsafe { A::wrap(array) }
    }
}

/// The dtype of the arrays that an untyped argument for this type has, or `None` if it can have no such argument.
pub(crate) fn untyped_dtype(ty: &Type) -> Option<DType> {
    match ty {
        Type::Slice(item) | Type::View { item, .. } => match &**item {
            Type::Atomic(number) => DType::of_ir(number),
            number => DType::of_ir(number),
        },
        number => DType::of_ir(number),
    }
}

impl<'a> Arguments<'a> {
    /// No arguments yet.
    #[inline]
    #[allow(clippy::new_without_default, reason = "only generated code calls it")]
    pub fn new() -> Self {
        let (given, results, outputs) = Default::default();
        Self {
            packer: Packer::default(),
            given,
            results,
            outputs,
            described: None,
            gathered: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn value<T: Value>(&mut self, name: &'a str, value: &'a T) {
        self.packer.value(name, value);
        self.given.push(self.packer.axis.take().map_or(Given::Uniform, Given::Axes));
    }

    /// An argument of the dtype `wanted` that is only described. With `widens`, narrow floats may stand for `f32`.
    pub(crate) fn described(
        &mut self,
        name: &'a str,
        spec: &'a ArgSpec,
        wanted: DType,
        widens: bool,
    ) {
        let (given, dtype) = match spec.value() {
            Some(value::Value::Array(view)) => (Given::Array(view, None), view.dtype),
            _ => (Given::Uniform, spec.dtype()),
        };
        let is_narrow = widens && wanted == DType::F32 && dtype.is_narrow_float();
        self.packer.param(name, |_| match dtype == wanted || is_narrow {
            true => Ok(()),
            false => bail!(DType, "is {wanted}, but was described as {dtype}"),
        });
        self.described = Some(name);
        self.given.push(given);
    }

    /// An argument of any dtype that is only described.
    pub(crate) fn untyped_described(&mut self, param: &'a Param, spec: &'a ArgSpec) {
        let is_array = matches!(spec.value(), Some(value::Value::Array(_)));
        match DType::of_ir(&param.ty).filter(|_| is_array) {
            Some(dtype) => self.described(&param.name, spec, dtype, false),
            None => _ = self.whole(),
        }
    }

    /// An array of which the function takes one element at a time.
    #[inline]
    pub fn elements(&mut self, name: &'a str, array: &'a Strided, writable: bool) {
        self.packer.param(name, |packer| packer.admit(array, writable));
        self.given.push(Given::Array(View::of(array, writable), Some(array)));
    }

    /// The same, for a `&mut` parameter.
    pub fn updated<T>(&mut self, name: &'a str, array: &'a impl Writes<T>) {
        // SAFETY: it is kept for the borrow's lifetime, and may be written.
        self.elements(name, unsafe { array.strided() }, true);
    }

    /// The same, in the `widened` form.
    pub fn updated_widened<T>(&mut self, name: &'a str, array: &'a impl Updates<T>) {
        // SAFETY: it is kept for the borrow's lifetime, and may be written.
        self.elements(name, unsafe { array.updated() }, true);
    }

    /// What takes a whole array.
    pub fn whole(&mut self) -> &mut Packer<'a> {
        self.given.push(Given::Uniform);
        &mut self.packer
    }

    /// An argument of any dtype for the next parameter of an instance.
    pub fn dynamic(&mut self, instance: &'a Instance, argument: Arg<'a>) {
        self.untyped(&instance.definition.params()[self.given.len()], argument);
    }

    /// An argument of any dtype. A number is converted, and an array never is.
    pub(crate) fn untyped(&mut self, param: &'a Param, argument: Arg<'a>) {
        let (Param { name, ty, is_updated, is_writable }, writes) =
            (param, param.is_updated || param.is_writable);
        let Some(dtype) = untyped_dtype(ty) else {
            return self
                .whole()
                .param(name, |_| bail!(Definition, "has the type {ty}, which needs a typed call"));
        };
        let refusal = match (argument.0, ty) {
            (Passed::Array { array, .. }, _) if array.dtype() != dtype => {
                error!(DType, "is {dtype}, but was given an array of {}", array.dtype())
            }
            (Passed::Array { writable: false, .. }, _) if writes => {
                error!(Argument, "is written, so it takes `&mut array` or a mutable view")
            }
            (Passed::Array { array, .. }, Type::Slice(_)) => {
                return self.whole().strided_slice(name, array, writes);
            }
            (Passed::Array { array, .. }, Type::View { rank, .. }) => {
                return self.whole().param(name, |packer| packer.strided(array, writes, *rank));
            }
            (Passed::Array { array, .. }, _) => return self.elements(name, array, *is_updated),
            (Passed::Scalar(scalar), _) if ty.is_number() && !is_updated && !is_writable => {
                match scalar.convert(dtype) {
                    Some(scalar) => return self.whole().scalar(&scalar, ty.alignment()),
                    None => error!(DType, "is {dtype}, which cannot hold {scalar:?}"),
                }
            }
            _ if ty.is_number() && !is_updated => error!(Argument, "takes a number or an array"),
            _ => error!(Argument, "takes an array"),
        };
        self.whole().param(name, |_| Err(refusal));
    }

    /// The next result, whose array holds `T`.
    #[inline]
    pub fn result<T: Storable>(&mut self) {
        self.results.push(T::DTYPE);
    }

    /// The next result of an instance, whose dtype the caller does not know.
    pub fn dynamic_result(&mut self, instance: &Instance) -> Result<()> {
        let ty = instance.definition.result_types().nth(self.results.len());
        let refusal =
            || error!(Definition, "a result is no number").in_kernel(instance.definition.name());
        ty.and_then(DType::of_ir).ok_or_else(refusal).map(|dtype| self.untyped_result(dtype))
    }

    pub(crate) fn untyped_result(&mut self, dtype: DType) {
        self.results.push(dtype);
    }

    /// An array for the next result.
    pub fn output<T>(&mut self, array: &'a impl Writes<T>) {
        // SAFETY: it is kept for the borrow's lifetime, and may be written.
        self.untyped_output(unsafe { array.strided() });
    }

    /// The same, in the `widened` form.
    pub fn output_widened<T>(&mut self, array: &'a impl Updates<T>) {
        // SAFETY: it is kept for the borrow's lifetime, and may be written.
        self.untyped_output(unsafe { array.updated() });
    }

    pub(crate) fn untyped_output(&mut self, array: &'a Strided) {
        self.packer.param("outputs", |packer| packer.admit(array, true));
        self.results.push(array.dtype());
        self.outputs.push(array);
    }

    /// Runs an instance of a `#[fuse]` function.
    ///
    /// # Safety
    ///
    /// The arguments are those of the instance in order, each as its parameter declares it. Then each result has been
    /// named, or each has been given an output, of its own type or of one that [`Stores`](super::Stores) it. The results
    /// are taken as arrays of those types.
    pub unsafe fn call(&mut self, instance: &Instance) -> Result<Returned> {
        FrozenDefault::check_all(&instance.defaults)
            .map_err(|why| why.in_kernel(instance.definition.name()))?;
        // SAFETY: the caller promises the same.
        unsafe { self.run(&instance.definition) }
    }

    /// # Safety
    ///
    /// As for [`call`](Self::call).
    pub(crate) unsafe fn run(&mut self, definition: &Definition) -> Result<Returned> {
        self.run_with(definition.name(), |call, _, packer| {
            // SAFETY: the packer has seen that all arrays are on this device, and the caller promises the rest.
            unsafe { call.run(definition, &mut packer.params, &packer.uses) }
        })
    }

    /// Gives the first error among the arguments, or else hands them to `run` as a call of the function with this name.
    /// `run` also gets the whole arrays whose gradients are wanted.
    #[inline]
    pub(super) fn run_with(
        &mut self,
        name: &str,
        run: impl FnOnce(
            FusedCall,
            &[(usize, &Layout)],
            &mut Packer<'a>,
        ) -> Result<SmallVec<[Strided; 2]>>,
    ) -> Result<Returned> {
        let outcome = self.packer.device().and_then(|device| {
            if let Some(name) = self.described {
                bail!(Argument, "`{name}` was given an `ArgSpec`, which only a `plan` takes");
            }
            let call = FusedCall {
                device,
                given: &self.given,
                results: &self.results,
                outputs: &self.outputs,
            };
            run(call, &self.gathered, &mut self.packer)
        });
        outcome.map(|fresh| Returned(fresh.into_iter())).map_err(|why| why.in_kernel(name))
    }

    /// Says what a call of an instance would run.
    pub fn plan(&self, instance: &Instance) -> Result<Fusion> {
        self.fusion(&instance.definition)
    }

    /// Asks about the call that would make new results, for the function with this name. It runs nothing.
    pub(crate) fn ask<R>(&self, name: &str, ask: impl FnOnce(FusedCall) -> Result<R>) -> Result<R> {
        let call =
            |device| FusedCall { device, given: &self.given, results: &self.results, outputs: &[] };
        self.packer.device().map(call).and_then(ask).map_err(|why| why.in_kernel(name))
    }

    pub(crate) fn fusion(&self, definition: &Arc<Definition>) -> Result<Fusion> {
        self.ask(definition.name(), |call| call.plan(definition))
    }
}

impl Instance {
    /// The instance of the generic function `name` for these arguments. Each list has the arguments that have one of its
    /// type parameters. That parameter is the dtype of the first array in the list, or else of the first number.
    pub fn for_arguments<const N: usize>(
        name: &str,
        lists: [&[Arg]; N],
        find: impl FnOnce([DType; N]) -> Option<Result<&'static Self>>,
    ) -> Result<&'static Self> {
        let dtypes = lists.map(|arguments| {
            let number = |argument: &Arg| {
                if let Passed::Scalar(scalar) = argument.0 { Some(scalar.dtype()) } else { None }
            };
            let array =
                arguments.iter().find_map(|argument| argument.0.array().map(Strided::dtype));
            array.or_else(|| arguments.iter().find_map(number))
        });
        if dtypes.contains(&None) {
            return Err(error!(Argument, "it takes numbers and arrays").in_kernel(name));
        }
        let dtypes = dtypes.map(|dtype| dtype.expect("none is missing"));
        let names = || dtypes.map(|dtype| dtype.to_string()).join(" and ");
        find(dtypes).unwrap_or_else(|| {
            Err(error!(DType, "the bounds of its types do not admit {}", names()).in_kernel(name))
        })
    }
}
