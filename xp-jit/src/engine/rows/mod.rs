//! The engine for a body that goes over each row several times, and reads it once. As in a reduction,
//! the body's inputs have an element for each of the rows' elements, and its outputs one for each row.
//! Any of them may be written.

mod plan;
mod source;

pub(crate) use plan::stay_on_chip;

use smallvec::SmallVec;
use xp_device::{Grid, Module, Params, Target};

use self::plan::{RowsNeeds, RowsPlan, Schedule, plan};
use super::Strategy;
use super::axes::Reduction;
use super::body::{Body, Call};
use super::fields::{Fields, Packer};
use super::loops::{Nest, Role};
use crate::compile::Unit;
use crate::{Result, Stream};

/// A body's one fragment. It runs once for each row, and has three functions:
///
/// - `fold(xp::level<T>(..))` gives the total of the row;
/// - `each(function)` runs over the row once more, and stores the inputs that are written;
/// - `once(function)` hands over the row's outputs.
///
/// The functions that it gives them capture with `[XP_CAPTURE]`.
pub(crate) const OPERATION: &str = "operation";

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct RowsVariant {
    pub schedule: Schedule,
    /// The ranks of the kept axes and of the reduced axes.
    pub ranks: [u8; 2],
    pub wide: bool,
    /// For each input, whether it is loaded only once.
    pub held: SmallVec<[bool; 8]>,
    /// The kernel's one parameter is a struct: the schedule's loop and its tile, then these.
    pub fields: Fields,
}

/// What the engine for rows needs to know about a body.
pub(crate) struct Rows {
    /// About the size of all the body's accumulators.
    pub total_bytes: usize,
    /// For each parameter, whether its old values are needed.
    pub read: Vec<bool>,
}

// SAFETY: `Packer` makes the parameter's bytes and the variant's fields side by side, and the plan stays within
// each array's layout.
unsafe impl Strategy for Rows {
    type Settings = Reduction;
    type Variant = RowsVariant;
    type Launches = Grid;
    type Measured = ();

    fn prepare(
        &self,
        body: &Body,
        target: Target,
        call: &Call,
        over: &Reduction,
        params: &mut Params,
    ) -> Result<(Grid, RowsVariant)> {
        let Body { signature, traits, .. } = body;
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
        let needs = RowsNeeds {
            heavy: traits.heavy,
            scatters: traits.scatters,
            has_structs: views().any(|view| view.dtype.is_struct()),
            total_bytes: self.total_bytes,
        };
        let RowsPlan { schedule, wide, folding, walks, held, tile, grid } =
            plan(target, nest, over.reduced, signature.outputs().len(), needs)?;
        let (kept, reduced) = folding.nest.shape.split_at(folding.outer);
        let mut packer = Packer::new(params, call, &folding.nest.operands, &walks);
        packer.space(kept, wide);
        packer.space(reduced, wide);
        packer.params.push_words([tile]);
        packer.values(body, call, &[], false)?;
        packer.params.check_size(0)?;
        let ranks = [kept.len() as u8, reduced.len() as u8];
        Ok((grid, RowsVariant { schedule, ranks, wide, held, fields: packer.fields }))
    }

    fn unit<'a>(&self, body: &'a Body, variant: &RowsVariant) -> Unit<'a> {
        source::unit(body, variant)
    }

    fn measure(_: &Module) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn run(
        grid: Grid,
        (): (),
        _: &Stream,
        params: &mut Params,
        mut launch: impl FnMut(&Grid, &mut Params) -> Result<()>,
    ) -> Result<()> {
        launch(&grid, params)
    }
}
