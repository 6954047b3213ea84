//! The elementwise engine, which runs a body once for each element of the call's shape.

mod plan;
mod source;

use xp_device::{Function, Grid, Module, Params, Target};

use self::plan::shifts::{Shifts, block_counts};
use self::plan::{MapNeeds, Margins, Schedule, plan, tile_counts};
use super::Strategy;
use super::body::{Body, Call, Place};
use super::elements::ElementLoop;
use super::fields::{Fields, Packer};
use crate::compile::Unit;
use crate::layout::Shape;
use crate::{Result, Stream};

/// The fragments of a body besides its preamble. Any of them may be blank.
pub(crate) const BEFORE: &str = "loop_prep";
pub(crate) const OPERATION: &str = "operation";
pub(crate) const AFTER: &str = "after_loop";

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct MapVariant {
    pub schedule: Schedule,
    pub rank: u8,
    pub wide: bool,
    pub shifts: Shifts,
    pub margins: Margins,
    /// The kernel's one parameter is a struct: the schedule's loop, then these.
    pub fields: Fields,
}

/// What the elementwise engine needs to know about a body.
pub(crate) struct Map {
    /// How the body uses `i` and `_ind`.
    pub place: Place,
    /// Whether the body's declarations have `_xp_open_bins` and `_xp_close_bins`, which take `_xp_given`.
    pub has_bins: bool,
    /// For a body that takes neighbours: the positions of the parameters that are coordinates, each with the margin of its
    /// axis. The body is told by `_xp_is_inside` if its element is sure to lie within no margin.
    pub margins: Vec<(usize, usize)>,
    /// Whether the body has an `_xp_given` that holds no array, and so can be kept in registers.
    pub copies_given: bool,
}

// SAFETY: `Packer` makes the parameter's bytes and the variant's fields side by side, and the plan stays within
// each array's layout.
unsafe impl Strategy for Map {
    /// The threads of a block, if the caller has chosen them.
    type Settings = Option<u32>;
    type Variant = MapVariant;
    type Launches = Grid;
    type Measured = ();

    fn prepare(
        &self,
        body: &Body,
        target: Target,
        call: &Call,
        &block_size: &Option<u32>,
        params: &mut Params,
    ) -> Result<(Grid, MapVariant)> {
        let aliased = call.has_aliases(&body.signature);
        let (elements, nest) = ElementLoop::new(body, self.place, call, aliased);
        let (observes, scatters, heavy) = (elements.observes, elements.scatters, body.traits.heavy);
        let plan = plan(
            target,
            nest,
            MapNeeds {
                observes,
                heavy,
                scatters,
                has_bins: self.has_bins,
                block_size,
                margins: &self.margins,
            },
        )?;

        let (nest, wide) = (&plan.nest, plan.wide);
        let mut packer = Packer::new(params, call, &nest.operands, &plan.walks);
        match plan.tile {
            None if !plan.shifts.is_empty() => {
                packer.space(&block_counts(&nest.shape, plan.schedule).collect::<Shape>(), wide);
                packer.params.push_words(nest.shape[nest.rank() - 3..].iter().copied());
            }
            None => packer.space(&nest.shape, wide),
            Some(tile) => {
                packer.space(&tile_counts(&nest.shape, tile).collect::<Shape>(), wide);
                packer.params.push_words(nest.shape[nest.rank() - 2..].iter().copied().chain(tile));
            }
        }
        elements.pack(&mut packer, false)?;
        packer.params.check_size(0)?;
        let fields = packer.fields;
        let variant = MapVariant {
            schedule: plan.schedule,
            rank: nest.rank() as u8,
            wide,
            shifts: plan.shifts,
            margins: plan.margins,
            fields,
        };
        Ok((plan.grid, variant))
    }

    fn unit<'a>(&self, body: &'a Body, variant: &MapVariant) -> Unit<'a> {
        source::unit(body, self, variant)
    }

    fn measure(_: &Module, _: &Function, _: &Self::Variant) -> Result<()> {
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
