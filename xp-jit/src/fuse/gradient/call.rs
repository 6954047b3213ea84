//! Turns a call of a gradient into one of the function that the pass has made.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};
use xp_device::{Params, Use};
use xp_ir::passes::gradient::Form;

use super::whole::Whole;
use super::{Differentiable, Prepared};
use crate::engine::value::View;
use crate::fuse::shapes::ValueShape;
use crate::fuse::{FusedCall, Fusion, Given};
use crate::layout::{Shape, Strides, covers};
use crate::{DType, Layout, Result, Strided, bail};

pub(crate) struct GradientCall<'a> {
    pub of: &'a Differentiable,
    pub form: Form,
    /// The function's arguments are followed by the cotangents. Its results, if the form has them, are followed by the gradients.
    pub call: FusedCall<'a>,
    /// The chosen parameters that are whole arrays, by their positions, with the layouts of their arguments.
    pub gathered: &'a [(usize, &'a Layout)],
}

/// The arguments of the function that the pass has made.
struct Arranged<'a> {
    prepared: Arc<Prepared>,
    /// The layout of each cotangent that is an array, along the axes that its result has within the function.
    cotangents: SmallVec<[Option<Layout>; 2]>,
    /// The arguments after the cotangents.
    targets: SmallVec<[Given<'a>; 2]>,
    results: SmallVec<[DType; 4]>,
    outputs: SmallVec<[&'a Strided; 4]>,
    wholes: Vec<Whole<'a>>,
}

/// A cotangent is broadcast to its result as the caller gets that, or else as it is with the reduced axes kept.
fn laid_along(result: &ValueShape, cotangent: &Layout) -> Result<Layout> {
    let (own, given) = (result.own_shape(), cotangent.shape());
    let axes: Shape = if covers(&own, given) {
        result.own_axes().collect()
    } else if given.len() == result.counted().len() && covers(result.counted(), given) {
        (0..result.shape.len()).collect()
    } else {
        bail!(
            Shape,
            "a result has shape {own:?}, but its cotangent has shape {given:?}, which does not broadcast to that"
        );
    };
    let (mut shape, mut strides): (Shape, Strides) =
        (smallvec![1; result.shape.len()], smallvec![0; result.shape.len()]);
    for ((&axis, &extent), &stride) in
        axes.iter().rev().zip(given.iter().rev()).zip(cotangent.strides().iter().rev())
    {
        (shape[axis], strides[axis]) = (extent, stride);
    }
    Layout::new(&shape, &strides, 0)
}

impl<'a> GradientCall<'a> {
    fn arranged(&self) -> Result<Arranged<'a>> {
        let (of, call, params) = (self.of, &self.call, self.of.forward.params());
        let (arguments, cotangents) = call.given.split_at(params.len());
        let prepared = of.prepared(self.form, arguments)?;
        let seeded =
            prepared.results.iter().zip(of.forward.result_types()).filter(|one| one.1.has_floats());
        let laid = |((result, _), cotangent): ((&ValueShape, _), &Given)| {
            cotangent.view().map(|view| laid_along(result, view.layout)).transpose()
        };
        let cotangents = seeded.zip(cotangents).map(laid).collect::<Result<_>>()?;

        let values = call.results.len() - of.chosen.len();
        let (mut results, mut outputs) = (SmallVec::from(&call.results[..values]), SmallVec::new());
        outputs.extend(call.outputs.iter().take(values).copied());
        let (mut targets, mut wholes) = (SmallVec::new(), Vec::new());
        for (at, &position) in (values..).zip(&of.chosen) {
            let (dtype, output, name) =
                (call.results[at], call.outputs.get(at).copied(), &params[position].name);
            let gathered = self.gathered.iter().find(|one| one.0 == position).map(|one| one.1);
            let layout = gathered.or(arguments[position].view().map(|view| view.layout));
            let shape = layout.map_or(&[][..], Layout::shape);
            if let Some(other) =
                output.map(|output| output.layout().shape()).filter(|&other| other != shape)
            {
                bail!(
                    Shape,
                    "`{name}` has shape {shape:?}, but the array for its gradient has shape {other:?}"
                );
            }
            match output {
                _ if gathered.is_some() => {
                    wholes.push(Whole::new(&params[position], at, shape, dtype, output)?);
                    targets.push(Given::Uniform);
                }
                Some(output) if self.form.adds => {
                    targets.push(Given::Array(View::of(output, true), Some(output)))
                }
                _ => {
                    results.push(dtype);
                    outputs.extend(output);
                }
            }
        }
        Ok(Arranged { prepared, cotangents, targets, results, outputs, wholes })
    }

    fn with_call<R>(&self, arranged: &Arranged, work: impl FnOnce(FusedCall) -> R) -> R {
        let mut given = SmallVec::<[Given; 8]>::from_slice(self.call.given);
        for (given, layout) in
            given[self.of.forward.params().len()..].iter_mut().zip(&arranged.cotangents)
        {
            if let (Given::Array(view, _), Some(layout)) = (given, layout) {
                view.layout = layout;
            }
        }
        given.extend_from_slice(&arranged.targets);
        let Arranged { results, outputs, .. } = arranged;
        work(FusedCall { device: self.call.device, given: &given, results, outputs })
    }

    /// Says what the call would run.
    pub(crate) fn plan(&self) -> Result<Fusion> {
        let arranged = self.arranged()?;
        let mut fusion =
            self.with_call(&arranged, |call| call.plan(&arranged.prepared.definition))?;
        arranged
            .wholes
            .iter()
            .try_for_each(|whole| whole.plan(&self.of.transfers, self.call.device, &mut fusion))?;
        Ok(fusion)
    }

    /// Runs the call, and gives the arrays that it has made.
    ///
    /// # Safety
    ///
    /// As for [`FusedCall::run`], for the function's own arguments. The cotangents follow those, each as an argument of its
    /// result's type, and the gradients have the types of their parameters' elements.
    pub(crate) unsafe fn run(
        &self,
        params: &mut Params,
        whole: &[Use],
    ) -> Result<SmallVec<[Strided; 2]>> {
        let (arranged, transfers) = (self.arranged()?, &self.of.transfers);
        let definition = &arranged.prepared.definition;
        if !arranged.wholes.is_empty() {
            // A call that is refused must leave the given arrays as they are.
            self.with_call(&arranged, |call| call.planned(definition))?;
        }
        let sums = arranged
            .wholes
            .iter()
            .map(|one| one.begin(transfers, self.call.device, self.form.adds));
        let sums = sums.collect::<Result<Vec<_>>>()?;
        let mut uses = SmallVec::<[Use; 8]>::from_slice(whole);
        for (sums, whole) in sums.iter().zip(&arranged.wholes) {
            params.push_words([sums.address(), whole.float_count()]);
            uses.push(Use { buffer: sums.buffer(), writes: true });
        }
        params.keep_sites(&definition.sites);
        // SAFETY: the arguments have been arranged as the pass declares its parameters. A slice of sums covers its array
        // exactly, which is a new array or the caller's output.
        let mut fresh =
            self.with_call(&arranged, |call| unsafe { call.run(definition, params, &uses) })?;
        drop(uses);
        for (sums, whole) in sums.into_iter().zip(&arranged.wholes) {
            if let Some(new) = whole.finish(transfers, sums, self.form.adds)? {
                fresh.insert(whole.position, new);
            }
        }
        Ok(fresh)
    }
}
