//! Gathers the arguments of a fused function, and runs its plan for them.

use smallvec::SmallVec;
use xp_device::{Log, Use};

use super::function::Function;
use super::plan::{Plan, Situation};
use super::shapes::Outline;
use super::stages::Source;
use super::{Axis, Fusion, Returns};
use crate::engine::value::{self, View};
use crate::rust::{Packer, Value, Writes};
use crate::{ArgSpec, DType, Device, Fresh, Layout, Result, Storable, Strided, bail};

/// What a fused function's parameter of the type `T` can be given: a `T`, or an array or a view of
/// them. In a `plan`, also an [`ArgSpec`].
///
/// # Safety
///
/// Only xp implements it. It passes one argument of `T`, to be read.
#[diagnostic::on_unimplemented(
    message = "this parameter takes a `{T}` or an array of them, not `{Self}`",
    note = "pass a value, `&array` or a view; arrays are never cast, and hold `u64` but no `usize`"
)]
pub unsafe trait Elements<T> {
    #[doc(hidden)]
    fn pass<'a>(&'a self, name: &'static str, to: &mut Arguments<'a>);
}

#[diagnostic::do_not_recommend]
// SAFETY: it packs one `T`.
unsafe impl<T: Value> Elements<T> for T {
    #[inline]
    fn pass<'a>(&'a self, name: &'static str, to: &mut Arguments<'a>) {
        let before = to.packer.uses.len();
        to.packer.value(name, self);
        let writes = to.packer.uses[before..].iter().any(|used| used.writes);
        to.given.push(
            to.packer
                .axis
                .take()
                .filter(|_| !writes)
                .map_or(Given::Uniform { writes }, Given::Axes),
        );
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: a call refuses an argument that is only described.
unsafe impl<T: Storable> Elements<T> for &ArgSpec {
    fn pass<'a>(&'a self, name: &'static str, to: &mut Arguments<'a>) {
        let given = match self.value() {
            Some(value::Value::Array(view)) => Given::Array(view, None),
            _ => Given::Uniform { writes: false },
        };
        let dtype = self.dtype();
        to.packer.param(name, |_| match dtype == T::DTYPE {
            true => Ok(()),
            false => bail!(DType, "is {}, but was described as {dtype}", T::DTYPE),
        });
        to.described = Some(name);
        to.given.push(given);
    }
}

enum Given<'a> {
    /// It has been packed, and may hold a whole array that is written.
    Uniform {
        writes: bool,
    },
    Axes(Axis),
    /// Without the array itself if it is only described.
    Array(View<'a>, Option<&'a Strided>),
}

/// Keeps the first error, so that a launcher is a plain list of calls.
pub struct Arguments<'a> {
    packer: Packer<'a>,
    /// One for each parameter.
    given: SmallVec<[Given<'a>; 6]>,
    outputs: SmallVec<[&'a Strided; 2]>,
    /// A parameter that was given an `ArgSpec`.
    described: Option<&'static str>,
}

/// The arrays that a call has made for its results.
pub struct Returned(smallvec::IntoIter<[Strided; 2]>);

impl Returned {
    /// The next.
    #[inline]
    pub fn take<A: Fresh>(&mut self) -> A {
        let array = self.0.next().expect("there is one for each result");
        // SAFETY: the call allocated it, and it is handed out only this once.
        unsafe { A::wrap(array) }
    }
}

impl<'a> Arguments<'a> {
    /// None yet.
    #[inline]
    #[allow(clippy::new_without_default, reason = "only generated code calls it")]
    pub fn new() -> Self {
        Self {
            packer: Packer::default(),
            given: SmallVec::new(),
            outputs: SmallVec::new(),
            described: None,
        }
    }

    /// An array of which the function takes one element at a time.
    #[inline]
    pub fn elements(&mut self, name: &'static str, array: &'a Strided, writable: bool) {
        self.packer.param(name, |packer| packer.admit(array, writable));
        self.given.push(Given::Array(View::of(array, writable), Some(array)));
    }

    /// The same, for a `&mut` parameter.
    pub fn updated<T>(&mut self, name: &'static str, array: &'a impl Writes<T>) {
        // SAFETY: it is kept for the borrow's lifetime, and may be written.
        self.elements(name, unsafe { array.strided() }, true);
    }

    /// What takes a whole array.
    pub fn whole(&mut self, writes: bool) -> &mut Packer<'a> {
        self.given.push(Given::Uniform { writes });
        &mut self.packer
    }

    /// An array for the next result.
    pub fn output<T>(&mut self, array: &'a impl Writes<T>) {
        // SAFETY: it is kept for the borrow's lifetime, and may be written.
        let array = unsafe { array.strided() };
        self.packer.param("outputs", |packer| packer.admit(array, true));
        self.outputs.push(array);
    }

    /// Runs the function.
    ///
    /// # Safety
    ///
    /// The arguments are those of `F` in order, each as its parameter declares it, and then all outputs or none.
    /// The results are taken as arrays of their own dtypes.
    #[inline]
    pub unsafe fn call<F: Returns>(&mut self) -> Result<Returned> {
        self.find::<F>()
            .and_then(|(device, function)| self.run(device, function))
            .map_err(|why| why.in_kernel(F::NAME))
    }

    /// Says what a call would run.
    pub fn plan<F: Returns>(&mut self) -> Result<Fusion> {
        let plan = |(device, function)| {
            let address = |given: &Given| given.view().map_or(0, |view| view.address);
            Fusion::new(function, self.situation(device), self.given.iter().map(address).collect())
        };
        self.find::<F>().and_then(plan).map_err(|why| why.in_kernel(F::NAME))
    }

    #[inline]
    fn find<F: Returns>(&self) -> Result<(Device, &'static Function)> {
        let writes = |one: &Given| matches!(one, Given::Uniform { writes: true });
        Ok((self.packer.device()?, Function::of::<F>(&|| self.given.iter().map(writes).collect())?))
    }

    fn situation(&self, device: Device) -> Situation {
        let outline = |given: &Given| match given {
            Given::Uniform { .. } => Outline::Uniform,
            Given::Axes(axes) => Outline::Axes(*axes),
            Given::Array(view, _) => Outline::Array(view.layout.clone()),
        };
        Situation {
            target: device.target(),
            given: self.given.iter().map(outline).collect(),
            dtypes: self
                .given
                .iter()
                .map(|given| given.view().map_or(DType::U8, |view| view.dtype))
                .collect(),
            outputs: self.outputs.iter().map(|output| output.layout().clone()).collect(),
        }
    }

    fn is_in(&self, Situation { target, given, outputs, .. }: &Situation, device: Device) -> bool {
        let same = |a: &Layout, b: &Layout| a.shape() == b.shape() && a.strides() == b.strides();
        let matches = |pair| match pair {
            (&Given::Uniform { .. }, &Outline::Uniform) => true,
            (Given::Axes(own), Outline::Axes(its)) => own == its,
            (Given::Array(view, _), Outline::Array(layout)) => same(view.layout, layout),
            _ => false,
        };
        *target == device.target()
            && self.given.iter().zip(given).all(matches)
            && self.outputs.len() == outputs.len()
            && self.outputs.iter().zip(outputs).all(|(own, its)| same(own.layout(), its))
    }

    fn run(&mut self, device: Device, function: &'static Function) -> Result<Returned> {
        if let Some(name) = self.described {
            bail!(Argument, "`{name}` was given an `ArgSpec`, which only a `plan` takes");
        }

        let plan = function.plan(
            |plan| self.is_in(&plan.situation, device),
            || Plan::new(function, self.situation(device)),
        )?;
        let (stream, mut fresh) = (device.stream(), SmallVec::<[Strided; 2]>::new());
        if self.outputs.is_empty() {
            for ((_, stored), shape) in function.graph.results.iter().zip(&plan.results) {
                fresh.push(Strided::fresh(&stream, stored.dtype, shape)?);
            }
        }
        let temporaries = plan
            .temporaries
            .iter()
            .map(|(number, dtype, shape)| Ok((*number, Strided::fresh(&stream, *dtype, shape)?)));
        let temporaries: Vec<_> = temporaries.collect::<Result<_>>()?;
        let log = function.prints.then(|| Log::of(&stream)).transpose()?;
        self.packer.set_context([function.sites.first(), 0], log);
        self.packer.params.push_words(plan.counts.iter().copied());
        self.packer.params.align(function.alignment);
        let array = |source| match source {
            Source::Param(position) => self.given[position].array(),
            Source::Result(position) => self.outputs.get(position).copied().or(fresh.get(position)),
            Source::Temporary(wanted) => {
                temporaries.iter().find(|(number, _)| *number == wanted).map(|(_, array)| array)
            }
            Source::Position(_) => None,
        };
        // A check may be in a pass that writes no result, so each pass counts as writing all that are new.
        let mut uses = SmallVec::<[Use; 8]>::from_slice(&self.packer.uses);
        let has_passes = plan.launches.len() > 1;
        let new = fresh.iter().filter(|_| has_passes);
        uses.extend(new.clone().map(|array| Use { buffer: array.buffer(), writes: true }));
        let outcome = plan.launches.iter().try_for_each(|launch| {
            // SAFETY: the plan was made for these layouts, the packer has seen that all arrays are on
            // this device, and it holds the arguments that are no arrays in the parameters' order.
            unsafe { launch.run(&stream, &self.packer.params, &uses, array) }
        });
        new.for_each(Strided::renew);
        drop(uses);
        log.inspect(|log| log.print_if_over(&stream));
        outcome.map(|()| Returned(fresh.into_iter()))
    }
}

impl<'a> Given<'a> {
    fn view(&self) -> Option<&View<'a>> {
        if let Self::Array(view, _) = self { Some(view) } else { None }
    }

    fn array(&self) -> Option<&'a Strided> {
        if let Self::Array(_, array) = self { *array } else { None }
    }
}
