//! The elementwise engine. A front end hands it a [`Body`]; it plans each call, compiles the
//! variant that the plan needs, and launches it.

use xp_device::{Grid, Params, Target, Use, WHOLE};

use super::body::{Body, Call, Place};
use super::elements::ElementLoop;
use super::fields::{Fields, Packer};
use super::variants::Variants;
use crate::compile::Unit;
use crate::layout::Shape;
use crate::plan::map::{Needs, Schedule, plan, tile_counts};
use crate::{Result, Stream, emit};

/// The fragments of a body besides its preamble. Any of them may be blank.
pub(crate) const BEFORE: &str = "loop_prep";
pub(crate) const OPERATION: &str = "operation";
pub(crate) const AFTER: &str = "after_loop";

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub schedule: Schedule,
    pub rank: u8,
    pub wide: bool,
    /// The kernel's one parameter is a struct: the schedule's loop, then these.
    pub fields: Fields,
}

pub(crate) struct Engine {
    body: Body,
    place: Place,
    variants: Variants<Variant>,
}

impl Engine {
    pub(crate) fn new(body: Body, place: Place) -> Self {
        Self { body, place, variants: Variants::new() }
    }

    /// What `call` would compile, if none of its arrays overlap.
    pub(crate) fn unit(
        &self,
        target: Target,
        call: &Call,
        block_size: Option<u32>,
    ) -> Result<Unit<'_>> {
        Ok(self.emit(&self.prepare(target, call, block_size, &mut Params::default())?.1))
    }

    /// # Safety
    ///
    /// The call's values are real arrays on the stream's device, and `uses` lists their buffers.
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        call: &Call,
        block_size: Option<u32>,
        uses: &mut [Use],
    ) -> Result<()> {
        let (device, mut params) = (stream.device(), Params::default());
        let (grid, variant) = self.prepare(device.target(), call, block_size, &mut params)?;
        let function = self.variants.load(device, &self.body, variant, |new| self.emit(new))?;
        // SAFETY: the parameters and the source were made from the same variant, and the plan stays
        // within each array's layout. What the body's own C++ does is trusted.
        unsafe { function.launch(stream, &grid, (&mut params, WHOLE), uses) }
    }

    fn emit(&self, variant: &Variant) -> Unit<'_> {
        emit::map::unit(&self.body, self.place, variant)
    }

    fn prepare(
        &self,
        target: Target,
        call: &Call,
        block_size: Option<u32>,
        params: &mut Params,
    ) -> Result<(Grid, Variant)> {
        let aliased = call.has_aliases(&self.body.signature);
        let (elements, nest) = ElementLoop::new(&self.body, self.place, call, aliased);
        let (observes, scatters, heavy) =
            (elements.observes, elements.scatters, self.body.traits.heavy);
        let plan = plan(target, nest, Needs { observes, heavy, scatters, block_size })?;

        let (nest, wide) = (&plan.nest, plan.wide);
        let mut packer = Packer::new(params, call, &nest.operands, &plan.walks);
        match plan.tile {
            None => packer.space(&nest.shape, wide),
            Some(tile) => {
                packer.space(&tile_counts(&nest.shape, tile).collect::<Shape>(), wide);
                packer.params.push_words(nest.shape[nest.rank() - 2..].iter().copied().chain(tile));
            }
        }
        elements.pack(&mut packer, false)?;
        packer.params.check_size(0)?;
        let fields = packer.fields;
        let variant = Variant { schedule: plan.schedule, rank: nest.rank() as u8, wide, fields };
        Ok((plan.grid, variant))
    }
}
