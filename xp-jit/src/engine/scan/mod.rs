//! The scan engine, which keeps a running total along some axes. Its body has a reduction's fragments.

mod plan;
mod source;

use xp_device::{Buffer, Function, Grid, Module, Params, Target};

use self::plan::{ScanPlan, Schedule, plan};
use super::Strategy;
use super::body::{Body, Call, Place};
use super::elements::ElementLoop;
use super::fields::{Fields, Packer};
use super::reduce::ValueForm;
use super::reduce::plan::FoldNeeds;
use crate::compile::Unit;
use crate::{Result, Stream};

/// The 8-byte fields that end the kernel's parameter.
const LEDGER_WORDS: usize = 4;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScanVariant {
    pub schedule: Schedule,
    /// The ranks of the two groups of axes.
    pub ranks: [u8; 2],
    pub wide: bool,
    pub many_rows: bool,
    /// The kernel's one parameter is a struct: the schedule's loop, these, and the ledger.
    pub fields: Fields,
}

/// What the scan engine needs to know about a body.
pub(crate) struct Scan {
    /// How the body uses `i` and `_ind`.
    pub place: Place,
    /// Whether the accumulator may be larger than a number.
    pub compound: bool,
    /// How the map and the reduce fragments give their values.
    pub forms: [ValueForm; 2],
    /// Whether the elements are gone through from the last to the first.
    pub backward: bool,
}

// SAFETY: `Packer` makes the parameter's bytes and the variant's fields side by side, and the plan stays within
// each array's layout. The ledger is this call's, and is freed behind it.
unsafe impl Strategy for Scan {
    /// The scanned axes: bit `k` stands for axis `k`.
    type Settings = u64;
    type Variant = ScanVariant;
    type Launches = ScanPlan;
    /// The size of the accumulator, in bytes.
    type Measured = usize;

    fn prepare(
        &self,
        body: &Body,
        target: Target,
        call: &Call,
        &scanned: &u64,
        params: &mut Params,
    ) -> Result<(ScanPlan, ScanVariant)> {
        let (elements, mut nest) = ElementLoop::new(body, self.place, call, false);
        for axis in (0..nest.rank()).filter(|axis| self.backward && scanned >> axis & 1 == 1) {
            nest.reverse(axis);
        }
        let (observes, scatters, heavy) = (elements.observes, elements.scatters, body.traits.heavy);
        let needs =
            FoldNeeds { may_repeat: false, observes, heavy, compound: self.compound, scatters };
        let plan = plan(target, nest, scanned, needs)?;

        let (nest, wide, rows) = (&plan.nest, plan.wide, plan.positions() / plan.length);
        let (across, along) = nest.shape.split_at(plan.across);
        let mut packer = Packer::new(params, call, &nest.operands, &plan.walks);
        [across, along, &[rows, plan.length]].iter().for_each(|shape| packer.space(shape, wide));
        // A thread that ended would leave later tiles waiting for ever.
        elements.pack(&mut packer, true)?;
        packer.params.check_size(LEDGER_WORDS)?;
        let (fields, ranks) = (packer.fields, [across.len() as u8, along.len() as u8]);
        let variant =
            ScanVariant { schedule: plan.schedule, ranks, wide, many_rows: rows > 1, fields };
        Ok((plan, variant))
    }

    fn unit<'a>(&self, body: &'a Body, variant: &ScanVariant) -> Unit<'a> {
        source::unit(body, self.place, &self.forms, variant)
    }

    fn measure(module: &Module, _: &Function, _: &Self::Variant) -> Result<usize> {
        module.variable_size("_xp_total")
    }

    #[inline]
    fn run(
        plan: ScanPlan,
        size: usize,
        stream: &Stream,
        params: &mut Params,
        mut launch: impl FnMut(&Grid, &mut Params) -> Result<()>,
    ) -> Result<()> {
        // On a GPU each word of a total has a flag beside it.
        let ledger = Buffer::new(stream, plan.entries * 8 * size.div_ceil(4))?;
        let mut pass = |is_last: bool| {
            let tiles =
                if plan.entries > 0 { plan.positions().div_ceil(plan.tile_length) } else { 0 };
            let mut params = params.clone();
            let words: [_; LEDGER_WORDS] =
                [ledger.address(), plan.tile_length, tiles, is_last.into()];
            params.push_words(words);
            launch(&plan.grid, &mut params)
        };
        match plan.schedule {
            _ if plan.entries == 0 => {}
            Schedule::Chunks { .. } => pass(false)?,
            _ => ledger.clear(stream, ledger.len())?,
        }
        pass(true)
    }
}
