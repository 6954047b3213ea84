//! The engine for a body that goes over each row several times, and reads it once. As in a reduction,
//! the body's inputs have an element for each of the rows' elements, and its outputs one for each row.
//! Any of them may be written. The last inputs may be partial sums of the columns, to which the body adds its elements.

mod plan;
mod source;

pub(crate) use plan::{count_teams, stay_on_chip};

use smallvec::SmallVec;
use xp_device::{Function, Grid, Module, Params, Target};

use self::plan::staged::{Room, Teaming};
use self::plan::{RowsLaunch, RowsNeeds, RowsPlan, Schedule, plan};
use super::Strategy;
use super::axes::Reduction;
use super::body::{Body, Call};
use super::fields::{Fields, Packer};
use super::loops::{Nest, Role};
use crate::compile::Unit;
use crate::{DType, Result, Stream};

/// A body's one fragment. It runs once for each row, and has three functions:
///
/// - `fold(xp::level<T>(..))` gives the total of the row;
/// - `each(function)` runs over the row once more, and stores the inputs that are written. It may be given a quick form of
///   the function too, which returns whether it is sure of what it has written;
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
    /// The kernel's one parameter is a struct: the schedule's loop, these, and how it divides the rows.
    pub fields: Fields,
}

/// What the engine for rows needs to know about a body.
pub(crate) struct Rows {
    /// About the size of all the body's accumulators.
    pub total_bytes: usize,
    /// At least the size of the accumulator of any one stage.
    pub stage_bytes: usize,
    /// The dtype of the value that the body's stages can carry (include/xp/rust/carry.cuh), if there is one.
    pub carried: Option<DType>,
    /// Whether a failed check can end a thread.
    pub may_fail: bool,
    /// How many of the inputs are partial sums.
    pub partials: usize,
    /// For each parameter, whether its old values are needed.
    pub read: Vec<bool>,
}

/// The rows of one call.
pub(crate) struct RowsSettings {
    pub over: Reduction,
    /// What [`count_teams`] has given, if the body has partial sums.
    pub teams: Option<usize>,
}

// SAFETY: `Packer` makes the parameter's bytes and the variant's fields side by side, and the plan stays within
// each array's layout.
unsafe impl Strategy for Rows {
    type Settings = RowsSettings;
    type Variant = RowsVariant;
    type Launches = RowsLaunch;
    /// Only the schedule for staged rows has any.
    type Measured = Option<Room>;

    fn prepare(
        &self,
        body: &Body,
        target: Target,
        call: &Call,
        RowsSettings { over, teams }: &RowsSettings,
        params: &mut Params,
    ) -> Result<(RowsLaunch, RowsVariant)> {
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
            stage_bytes: self.stage_bytes,
            partials: self.partials,
            carried_bytes: self.carried.map(DType::size),
            teams: *teams,
        };
        let RowsPlan { schedule, wide, folding, walks, held, launch } =
            plan(target, nest, over.reduced, signature.outputs().len(), needs)?;
        let (kept, reduced) = folding.nest.shape.split_at(folding.outer);
        let mut packer = Packer::new(params, call, &folding.nest.operands, &walks);
        packer.space(kept, wide);
        packer.space(reduced, wide);
        packer.values(body, call, &[], false)?;
        packer.params.check_size(size_of::<Teaming>() / size_of::<usize>())?;
        let ranks = [kept.len() as u8, reduced.len() as u8];
        Ok((launch, RowsVariant { schedule, ranks, wide, held, fields: packer.fields }))
    }

    fn unit<'a>(&self, body: &'a Body, variant: &RowsVariant) -> Unit<'a> {
        source::unit(body, self, variant)
    }

    fn measure(_: &Module, function: &Function, variant: &RowsVariant) -> Result<Option<Room>> {
        let Schedule::Staged { .. } = variant.schedule else { return Ok(None) };
        let shared_bytes = function.prepare()?.max_dynamic_shared_bytes;
        Ok(Some(Room {
            shared_bytes,
            cluster_blocks: function.largest_cluster(shared_bytes as u32)?,
        }))
    }

    #[inline]
    fn run(
        planned: RowsLaunch,
        room: Option<Room>,
        stream: &Stream,
        params: &mut Params,
        mut launch: impl FnMut(&Grid, &mut Params) -> Result<()>,
    ) -> Result<()> {
        let grid = match planned {
            RowsLaunch::Fixed(grid, division) => {
                params.push_words(division);
                grid
            }
            RowsLaunch::Staged(load) => {
                let room = room.expect("the variant is staged too");
                let (Teaming { lanes, blocks, kept }, grid) =
                    load.teaming(stream.device().target(), room)?;
                params.push_words([lanes, blocks, kept]);
                grid
            }
        };
        launch(&grid, params)
    }
}
