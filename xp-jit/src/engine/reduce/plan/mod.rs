//! Chooses the schedule of a reduction. The schedules are in engine/reduce/schedules/.
//!
//! Nothing here depends on the number of cores or multiprocessors, so neither does the order in
//! which elements are combined.

mod pairs;
mod pixels;
mod strips;
mod teams;

use std::ops::Range;

pub(crate) use teams::{Seating, THREADS, Team};

use crate::engine::loops::folding::Folding;
use crate::engine::loops::walk::Walks;
use crate::engine::loops::{Nest, Observes};
use crate::{Result, bail};
use xp_device::{Grid, Scratch, Target};

/// The most rows that a grid can have.
const MOST_SHARES: usize = 65535;

/// What the planner needs to know about a body and a call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FoldNeeds {
    pub observes: Observes,
    /// The body is long, so few copies of it should be made.
    pub heavy: bool,
    /// The body's accumulator may be larger than a number, so a thread should hold few.
    pub compound: bool,
    /// The body writes to arrays that it indexes itself.
    pub scatters: bool,
    /// The body may run twice for one element.
    pub may_repeat: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Schedule {
    Teams {
        width: u8,
        runs: u8,
        depth: u8,
        ragged: bool,
        team: Team,
    },
    /// A thread takes `width` pixels at a time.
    Pixels {
        channels: u8,
        width: u8,
    },
    Strips {
        independent: bool,
    },
    /// Bit `k` of `varying` says whether input `k` differs between an output's components.
    Pairs {
        runs: u8,
        components: u8,
        tile: u16,
        unroll: u8,
        varying: u64,
    },
}

/// How a block's threads divide its work.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Division {
    Seats(Seating),
    /// One thread takes this many outputs.
    Tile(usize),
    /// See `xp::Pairing`.
    Pairs {
        places: usize,
        blocks: usize,
    },
}

#[derive(Debug)]
pub(crate) struct ReducePlan {
    pub schedule: Schedule,
    /// Whether indices need 64 bits.
    pub wide: bool,
    pub folding: Folding,
    /// The walk of each of the nest's operands.
    pub walks: Walks,
    pub division: Division,
    /// The grid's columns divide the outputs, and its rows the elements of each output.
    pub grid: Grid,
}

struct Choice {
    schedule: Schedule,
    walks: Walks,
    division: Division,
    groups: usize,
    shares: usize,
    threads: usize,
}

/// The operands are the inputs, then the `outputs`, then any counts.
/// Bit `k` of `reduced` stands for axis `k`. Only those axes may have the extent 0.
pub(crate) fn plan(
    target: Target,
    nest: Nest,
    reduced: u64,
    outputs: Range<usize>,
    needs: FoldNeeds,
) -> Result<ReducePlan> {
    let mut folding = Folding::new(nest, reduced, outputs);
    let choice = pairs::choose(target, &mut folding, needs).unwrap_or_else(|| match target {
        Target::Cpu => strips::choose(&mut folding, needs),
        _ => pixels::choose(&mut folding, needs)
            .unwrap_or_else(|| teams::choose(&mut folding, needs, target.warp_size())),
    });
    let Choice { schedule, walks, division, groups, shares, threads } = choice;
    if groups > i32::MAX as usize {
        let outputs = folding.outputs();
        bail!(Shape, "{outputs} results need {groups} blocks, more than a launch can have");
    }
    let shares = if groups <= Scratch::COUNTERS { shares.clamp(1, MOST_SHARES) } else { 1 };
    let mut grid = Grid::of_schedule(groups as u32, threads as u32);
    grid.blocks[1] = shares as u32;
    let far = !folding.nest.is_narrow() || folding.outputs() > i32::MAX as usize;
    Ok(ReducePlan { schedule, wide: target == Target::Cpu || far, folding, walks, division, grid })
}

#[cfg(test)]
mod tests;
