//! The scan engine. A front end hands it a [`Body`] with a reduction's fragments; it plans each call,
//! compiles the variant that the plan needs, and launches it.

mod kernel;

use std::sync::Arc;

use super::body::{Body, Call, Place};
use super::elements::ElementLoop;
use super::fields::{Fields, Packer};
use super::reduce::value::Form;
use super::variants::{Found, Variants};
use crate::compile::Unit;
use crate::plan::reduce::Needs;
use crate::plan::scan::{Plan, Schedule, plan};
use crate::{Result, Stream, emit};
pub use kernel::{ScanCall, ScanKernel};
use xp_device::{Buffer, Function, Module, Params, Target, Use, WHOLE};

/// The 8-byte fields that end the kernel's parameter.
const LEDGER_WORDS: usize = 4;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub schedule: Schedule,
    /// Of the two groups of axes.
    pub ranks: [u8; 2],
    pub wide: bool,
    pub many_rows: bool,
    /// The kernel's one parameter is a struct: the schedule's loop, these, and the ledger.
    pub fields: Fields,
}

#[derive(Clone)]
struct Loaded {
    function: Function,
    /// Of the accumulator.
    size: usize,
}

impl Found for Loaded {
    fn find(module: &Arc<Module>, body: &Body) -> Result<Self> {
        Ok(Self {
            function: Function::find(module, body)?,
            size: module.variable_size("_xp_total")?,
        })
    }
}

struct Engine {
    body: Body,
    /// `i` and `_ind`.
    place: Place,
    /// Whether the accumulator may be larger than a number.
    compound: bool,
    forms: [Form; 2],
    variants: Variants<Variant, Loaded>,
}

impl Engine {
    /// What `call` would compile, if none of its arrays overlap. Bit `k` of `scanned` stands for axis `k`.
    fn unit(&self, target: Target, call: &Call, scanned: u64) -> Result<Unit<'_>> {
        Ok(self.emit(&self.prepare(target, call, scanned, &mut Params::default())?.1))
    }

    /// # Safety
    ///
    /// The call's values are real arrays on the stream's device, and `uses` lists their buffers.
    unsafe fn launch(
        &self,
        stream: &Stream,
        call: &Call,
        scanned: u64,
        uses: &mut [Use],
    ) -> Result<()> {
        let (device, mut params) = (stream.device(), Params::default());
        let (plan, variant) = self.prepare(device.target(), call, scanned, &mut params)?;
        let Loaded { function, size } =
            self.variants.load(device, &self.body, variant, |new| self.emit(new))?;
        // On a GPU each word of a total has a flag beside it.
        let ledger = Buffer::new(stream, plan.entries * 8 * size.div_ceil(4))?;
        let mut pass = |is_last: bool| {
            let tiles =
                if plan.entries > 0 { plan.positions().div_ceil(plan.tile_length) } else { 0 };
            let mut params = params.clone();
            let words: [_; LEDGER_WORDS] =
                [ledger.address(), plan.tile_length, tiles, is_last.into()];
            params.push_words(words);
            // SAFETY: the parameters and the source were made from the same variant, and the plan stays
            // within each array's layout. The ledger is this call's, and is freed behind it. What the
            // body's own C++ does is trusted.
            unsafe { function.launch(stream, &plan.grid, (&mut params, WHOLE), uses) }
        };
        match plan.schedule {
            _ if plan.entries == 0 => {}
            Schedule::Chunks { .. } => pass(false)?,
            _ => ledger.clear(stream, ledger.len())?,
        }
        pass(true)
    }

    fn emit(&self, variant: &Variant) -> Unit<'_> {
        emit::scan::unit(&self.body, self.place, &self.forms, variant)
    }

    fn prepare(
        &self,
        target: Target,
        call: &Call,
        scanned: u64,
        params: &mut Params,
    ) -> Result<(Plan, Variant)> {
        let (elements, nest) = ElementLoop::new(&self.body, self.place, call, false);
        let (observes, scatters, heavy) =
            (elements.observes, elements.scatters, self.body.traits.heavy);
        let needs = Needs { observes, heavy, compound: self.compound, scatters };
        let plan = plan(target, nest, scanned, needs)?;

        let (nest, wide, rows) = (&plan.nest, plan.wide, plan.positions() / plan.length);
        let (across, along) = nest.shape.split_at(plan.across);
        let mut packer = Packer::new(params, call, &nest.operands, &plan.walks);
        [across, along, &[rows, plan.length]].iter().for_each(|shape| packer.space(shape, wide));
        // A thread that ended would leave later tiles waiting for ever.
        elements.pack(&mut packer, true)?;
        packer.params.check_size(LEDGER_WORDS)?;
        let (fields, ranks) = (packer.fields, [across.len() as u8, along.len() as u8]);
        let variant = Variant { schedule: plan.schedule, ranks, wide, many_rows: rows > 1, fields };
        Ok((plan, variant))
    }
}
