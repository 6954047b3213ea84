//! The engine for a body that goes over each row several times, and reads it once. As in a reduction,
//! the body's inputs have an element for each of the rows' elements, and its outputs one for each row.
//! Any of them may be written.

use smallvec::SmallVec;
use xp_device::{Grid, Params, Target, Use, WHOLE};

use super::body::{Body, Call};
use super::fields::{Fields, Packer};
use super::reduce::Reduction;
use super::variants::Variants;
use crate::compile::Unit;
use crate::plan::reduce::rows::{Needs, Plan, Schedule, plan};
use crate::plan::{Nest, Role};
use crate::{Result, Stream, emit};

/// A body's one fragment. It runs once for each row, and has three functions:
///
/// - `fold(xp::level<T>(..))` gives the total of the row;
/// - `each(function)` runs over the row once more, and stores the inputs that are written;
/// - `once(function)` hands over the row's outputs.
///
/// The functions that it gives them capture with `[XP_CAPTURE]`.
pub(crate) const OPERATION: &str = "operation";

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub schedule: Schedule,
    /// Of the kept axes, and of the reduced ones.
    pub ranks: [u8; 2],
    pub wide: bool,
    /// For each input, whether it is loaded only once.
    pub held: SmallVec<[bool; 8]>,
    /// The kernel's one parameter is a struct: the schedule's loop and its tile, then these.
    pub fields: Fields,
}

pub(crate) struct Engine {
    body: Body,
    total_bytes: usize,
    read: Vec<bool>,
    variants: Variants<Variant>,
}

impl Engine {
    /// `total_bytes` is about the size of all the body's accumulators. `read` says for each parameter
    /// whether its old values are needed.
    pub(crate) fn new(body: Body, total_bytes: usize, read: Vec<bool>) -> Self {
        Self { body, total_bytes, read, variants: Variants::new() }
    }

    /// What `call` would compile.
    pub(crate) fn unit(&self, target: Target, call: &Call, over: &Reduction) -> Result<Unit<'_>> {
        Ok(emit::rows::unit(
            &self.body,
            &self.prepare(target, call, over, &mut Params::default())?.1,
        ))
    }

    /// # Safety
    ///
    /// The call's values are real arrays on the stream's device, and `uses` lists their buffers.
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        call: &Call,
        over: &Reduction,
        uses: &mut [Use],
    ) -> Result<()> {
        let (device, body, mut params) = (stream.device(), &self.body, Params::default());
        let (grid, variant) = self.prepare(device.target(), call, over, &mut params)?;
        let function =
            self.variants.load(device, body, variant, |new| emit::rows::unit(body, new))?;
        // SAFETY: the parameters and the source were made from the same variant, and the plan stays
        // within each array's layout.
        unsafe { function.launch(stream, &grid, (&mut params, WHOLE), uses) }
    }

    fn prepare(
        &self,
        target: Target,
        call: &Call,
        over: &Reduction,
        params: &mut Params,
    ) -> Result<(Grid, Variant)> {
        let Body { signature, traits, .. } = &self.body;
        let views = || call.values.iter().filter_map(|value| value.view());
        let operands = views().zip(&signature.params);
        let operands = operands.map(|(view, param)| view.operand(param, over.spread(view.layout)));
        let mut nest = Nest { shape: over.shape.clone(), operands: operands.collect() };
        // To the planner, what is updated in place is an input like any other.
        let updated = nest
            .operands
            .iter_mut()
            .zip(&self.read)
            .filter(|(one, read)| one.role == Role::Write && **read);
        updated.for_each(|(operand, _)| operand.role = Role::Read);
        let needs = Needs {
            heavy: traits.heavy,
            scatters: traits.scatters,
            has_structs: views().any(|view| view.dtype.is_struct()),
            total_bytes: self.total_bytes,
        };
        let Plan { schedule, wide, folding, walks, held, tile, grid } =
            plan(target, nest, over.reduced, signature.outputs().len(), needs)?;
        let (kept, reduced) = folding.nest.shape.split_at(folding.outer);
        let mut packer = Packer::new(params, call, &folding.nest.operands, &walks);
        packer.space(kept, wide);
        packer.space(reduced, wide);
        packer.params.push_words([tile]);
        packer.values(&self.body, call, &[], false)?;
        packer.params.check_size(0)?;
        let ranks = [kept.len() as u8, reduced.len() as u8];
        Ok((grid, Variant { schedule, ranks, wide, held, fields: packer.fields }))
    }
}
