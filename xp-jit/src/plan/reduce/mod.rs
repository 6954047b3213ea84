//! Chooses the schedule of a reduction. The schedules are in include/xp/reduce/.
//!
//! Nothing here depends on the number of cores or multiprocessors, so neither does the order in
//! which elements are combined.

mod strips;
mod teams;

use std::cmp::Reverse;
use std::ops::Range;

pub(crate) use teams::Seating;

use super::walk::Walks;
use super::{Nest, Observes, Operand, Role};
use crate::device::{Grid, Scratch, Target};
use crate::layout::Shape;
use crate::{Result, bail};

/// The most rows that a grid can have.
const MOST_SHARES: usize = 65535;

/// What the planner needs to know about a body and a call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    pub observes: Observes,
    /// The body is long, so few copies of it should be made.
    pub heavy: bool,
    /// Its accumulator may be larger than a number, so a thread should hold few.
    pub compound: bool,
    /// It writes to arrays that it indexes itself.
    pub scatters: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Schedule {
    Teams { width: u8, runs: u8, depth: u8, threads: u16, ragged: bool, shared: bool },
    Strips { independent: bool },
}

/// How a block's threads divide its work.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Division {
    Seats(Seating),
    /// One thread takes this many outputs.
    Tile(usize),
}

/// A nest whose axes are in two groups, the kept and the reduced.
#[derive(Clone, Debug)]
pub(crate) struct Folding {
    /// Its operands are inputs, outputs and counts, in any order. An output does not move along the
    /// reduced axes.
    pub nest: Nest,
    /// The number of axes in the first group.
    pub outer: usize,
    /// Whether the kept axes are the second group, where vectors lie.
    pub across: bool,
    /// The positions of the outputs among the operands.
    outputs: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub schedule: Schedule,
    /// Whether indices need 64 bits.
    pub wide: bool,
    pub folding: Folding,
    /// One for each of the nest's operands.
    pub walks: Walks,
    pub division: Division,
    /// Its columns divide the outputs, and its rows the elements of each.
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

/// Bit `k` of `reduced` stands for axis `k`. Only those axes may have the extent 0.
pub(crate) fn plan(
    target: Target,
    nest: Nest,
    reduced: u64,
    outputs: Range<usize>,
    needs: Needs,
) -> Result<Plan> {
    let mut folding = Folding::new(nest, reduced, outputs);
    let Choice { schedule, walks, division, groups, shares, threads } = match target {
        Target::Cpu => strips::choose(&mut folding, needs),
        Target::Sim | Target::Cuda(_) => teams::choose(&mut folding, needs),
    };
    if groups > i32::MAX as usize {
        let outputs = folding.outputs();
        bail!(Shape, "{outputs} results need {groups} blocks, more than a launch can have");
    }
    let shares = if groups <= Scratch::COUNTERS { shares.clamp(1, MOST_SHARES) } else { 1 };
    let mut grid = Grid::of_schedule(groups as u32, threads as u32);
    grid.blocks[1] = shares as u32;
    let far = !folding.nest.is_narrow() || folding.outputs() > i32::MAX as usize;
    Ok(Plan { schedule, wide: target == Target::Cpu || far, folding, walks, division, grid })
}

impl Folding {
    /// The kept axes come first. Each group follows the largest input's memory from low to high, is
    /// merged as far as it can be, and has at least one axis.
    fn new(mut nest: Nest, reduced: u64, outputs: Range<usize>) -> Self {
        let is_reduced = |axis: &usize| reduced >> axis & 1 == 1;
        let mut order: Shape = (0..nest.rank()).collect();
        match leader(&nest, &outputs).map(|leader| leader.strides.clone()) {
            Some(leading) if !nest.shape.contains(&0) => {
                order
                    .iter()
                    .filter(|&&axis| leading[axis] < 0)
                    .for_each(|&axis| nest.reverse(axis));
                order.sort_by_key(|axis| (is_reduced(axis), Reverse(spacing(leading[*axis]))));
            }
            _ => order.sort_by_key(is_reduced),
        }
        if !order.is_sorted() {
            nest.permute(&order);
        }
        let mut outer = nest.merge_apart(nest.rank() - reduced.count_ones() as usize);
        if outer == nest.rank() {
            nest.insert_axis(outer);
        }
        if outer == 0 {
            nest.insert_axis(0);
            outer = 1;
        }
        Self { nest, outer, across: false, outputs }
    }

    /// Makes the kept axes the second group.
    fn turn_across(&mut self) {
        let order: Shape = (self.outer..self.nest.rank()).chain(0..self.outer).collect();
        self.nest.permute(&order);
        (self.outer, self.across) = (self.nest.rank() - self.outer, true);
    }

    fn kept(&self) -> Range<usize> {
        if self.across { self.outer..self.nest.rank() } else { 0..self.outer }
    }

    fn reduced(&self) -> Range<usize> {
        if self.across { 0..self.outer } else { self.outer..self.nest.rank() }
    }

    pub(crate) fn outputs(&self) -> usize {
        self.nest.shape[self.kept()].iter().product()
    }

    /// The number of elements for each output.
    fn length(&self) -> usize {
        self.nest.shape[self.reduced()].iter().product()
    }

    fn inputs(&self) -> impl Iterator<Item = &Operand> + Clone {
        inputs(&self.nest, &self.outputs)
    }

    /// Whether neighbouring outputs have their elements closer together in `input` than one
    /// output's neighbouring elements are.
    fn runs_across(&self, input: &Operand) -> bool {
        let closest = |axes: Range<usize>| axes.map(|axis| spacing(input.strides[axis])).min();
        closest(self.kept()) < closest(self.reduced())
    }

    /// The extents of the innermost kept axis and the innermost reduced one.
    fn innermost(&self) -> [usize; 2] {
        [self.kept(), self.reduced()].map(|axes| self.nest.shape[axes.end - 1])
    }

    fn leader(&self) -> Option<&Operand> {
        leader(&self.nest, &self.outputs)
    }
}

/// Orders strides by size, with 0 as the largest: an axis that is not moved along goes outermost.
fn spacing(stride: isize) -> usize {
    stride.unsigned_abs().wrapping_sub(1)
}

fn inputs<'a>(
    nest: &'a Nest,
    outputs: &Range<usize>,
) -> impl Iterator<Item = &'a Operand> + Clone + use<'a> {
    let others = nest.operands[..outputs.start].iter().chain(&nest.operands[outputs.end..]);
    others.filter(|operand| operand.role != Role::Count)
}

/// The first of the inputs with the most bytes.
fn leader<'a>(nest: &'a Nest, outputs: &Range<usize>) -> Option<&'a Operand> {
    inputs(nest, outputs).min_by_key(|input| Reverse(footprint(nest, input)))
}

fn footprint(nest: &Nest, operand: &Operand) -> usize {
    let moved = nest.shape.iter().zip(&operand.strides).filter(|(_, stride)| **stride != 0);
    operand.size * moved.map(|(extent, _)| extent).product::<usize>()
}
