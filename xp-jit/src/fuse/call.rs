//! Finds the plan for a call's arguments, and runs it.

use std::sync::Arc;

use smallvec::SmallVec;
use xp_device::{Log, Params, Use};

use super::kernel::Storage;
use super::plan::{CallPlan, Situation};
use super::shapes::Outline;
use super::stages::Source;
use super::{Axis, Definition, Fusion};
use crate::cpp::set_context;
use crate::engine::value::View;
use crate::{DType, Device, Layout, Result, Strided};

/// The argument for one parameter.
#[derive(Clone, Copy)]
pub(crate) enum Given<'a> {
    /// It is the same for every element, and has been packed.
    Uniform,
    /// The same, and it holds these axes.
    Axes(&'a Axis),
    /// An array whose elements the function takes one at a time. One that is only described has no `Strided`.
    Array(View<'a>, Option<&'a Strided>),
}

impl<'a> Given<'a> {
    pub(super) fn outline(&self) -> Outline {
        match self {
            Self::Uniform => Outline::Uniform,
            Self::Axes(axes) => Outline::Axes(**axes),
            Self::Array(view, _) => Outline::Array(view.layout.clone()),
        }
    }

    pub(super) fn view(&self) -> Option<&View<'a>> {
        if let Self::Array(view, _) = self { Some(view) } else { None }
    }

    fn array(&self) -> Option<&'a Strided> {
        if let Self::Array(_, array) = self { *array } else { None }
    }
}

/// The arguments of one call, which are all on one device.
pub(crate) struct FusedCall<'a> {
    pub device: Device,
    /// One for each parameter.
    pub given: &'a [Given<'a>],
    /// The dtype of each result's array.
    pub results: &'a [DType],
    /// An array for each result, or none.
    pub outputs: &'a [&'a Strided],
}

impl FusedCall<'_> {
    fn situation(&self) -> Situation {
        let params = self.given.iter().map(|given| given.view().map(|view| view.dtype)).collect();
        Situation {
            target: self.device.target(),
            given: self.given.iter().map(Given::outline).collect(),
            storage: Storage { params, results: self.results.into() },
            outputs: self.outputs.iter().map(|output| output.layout().clone()).collect(),
        }
    }

    fn is_in(&self, Situation { target, given, storage, outputs }: &Situation) -> bool {
        let same = |a: &Layout, b: &Layout| a.shape() == b.shape() && a.strides() == b.strides();
        let matches = |((own, its), dtype): ((&Given, &Outline), &Option<DType>)| match (own, its) {
            (Given::Uniform, Outline::Uniform) => true,
            (Given::Axes(own), Outline::Axes(its)) => *own == its,
            (Given::Array(view, _), Outline::Array(layout)) => {
                same(view.layout, layout) && Some(view.dtype) == *dtype
            }
            _ => false,
        };
        *target == self.device.target()
            && self.given.iter().zip(given).zip(&storage.params).all(matches)
            && self.results == storage.results
            && self.outputs.len() == outputs.len()
            && self.outputs.iter().zip(outputs).all(|(own, its)| same(own.layout(), its))
    }

    /// Says what the call would run.
    pub(crate) fn plan(&self, definition: &Arc<Definition>) -> Result<Fusion> {
        let address = |given: &Given| given.view().map_or(0, |view| view.address);
        Fusion::new(definition.clone(), self.situation(), self.given.iter().map(address).collect())
    }

    /// The shape of each result.
    pub(crate) fn result_shapes(&self, definition: &Definition) -> Result<Vec<Vec<usize>>> {
        Ok(self.planned(definition)?.results.iter().map(|shape| shape.to_vec()).collect())
    }

    #[inline]
    pub(super) fn planned(&self, definition: &Definition) -> Result<Arc<CallPlan>> {
        definition.plan(
            |plan| self.is_in(&plan.situation),
            || CallPlan::new(definition, self.situation()),
        )
    }

    /// Runs the call, and gives the arrays that it has made for the results.
    ///
    /// # Safety
    ///
    /// Each argument is what its parameter declares, but that an array of 16-bit floats may stand for one of `f32`.
    /// That goes for the results too. `params` holds the `rs::Context` and the arguments that are no arrays, in order,
    /// and `whole` lists the arrays in those. Nothing else can reach an array that is written.
    pub(crate) unsafe fn run(
        &self,
        definition: &Definition,
        params: &mut Params,
        whole: &[Use],
    ) -> Result<SmallVec<[Strided; 2]>> {
        let plan = self.planned(definition)?;
        let (stream, mut fresh) = (self.device.stream(), SmallVec::<[Strided; 2]>::new());
        if self.outputs.is_empty() {
            for (&dtype, shape) in self.results.iter().zip(&plan.results) {
                fresh.push(Strided::fresh(&stream, dtype, shape)?);
            }
        }
        let temporaries = plan.temporaries.iter();
        let temporaries = temporaries
            .map(|(source, dtype, shape)| Ok((*source, Strided::fresh(&stream, *dtype, shape)?)));
        let temporaries: Vec<_> = temporaries.collect::<Result<_>>()?;
        let log = definition.prints.then(|| Log::of(&stream)).transpose()?;
        set_context(params, [definition.sites.first(), 0], log);
        params.push_words(plan.counts.iter().copied());
        params.align(definition.alignment);
        let array = |source| match source {
            Source::Param(position) => self.given[position].array(),
            Source::Result(position) => self.outputs.get(position).copied().or(fresh.get(position)),
            _ => temporaries.iter().find(|(own, _)| *own == source).map(|(_, array)| array),
        };
        // A check may be in a pass that writes no result, so each pass counts as writing all results that are new.
        let mut uses = SmallVec::<[Use; 8]>::from_slice(whole);
        let has_passes = plan.launches.len() > 1;
        let new = fresh.iter().filter(|_| has_passes);
        uses.extend(new.clone().map(|array| Use { buffer: array.buffer(), writes: true }));
        // SAFETY: the plan was made for these layouts and dtypes, and the caller promises the rest.
        let outcome = plan
            .launches
            .iter()
            .try_for_each(|launch| unsafe { launch.run(&stream, params, &uses, array) });
        new.for_each(Strided::renew);
        drop(uses);
        log.inspect(|log| log.print_if_over(&stream));
        outcome.map(|()| fresh)
    }
}
