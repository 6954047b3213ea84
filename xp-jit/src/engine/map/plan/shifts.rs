//! The schedule for stencils, whose inputs are shifted views of one array or whose body takes neighbours. It finds those
//! views, and the size of a thread's patch.

use smallvec::SmallVec;

use super::{Choice, LANE_THREADS, MapNeeds, Schedule};
use crate::engine::loops::{Nest, Operand, Role, Walk};

/// The farthest that a view may be shifted along an axis, and still share loads.
const FARTHEST: isize = 8;
/// The most threads of a block that lie along the last axis, and the shortest last axis.
const WIDTH: [usize; 2] = [128, 32];

/// An operand's elements are those of the operand at `base`, so many steps further along the last three axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Shift {
    pub base: u16,
    pub steps: [i8; 3],
    /// A count's strides along those axes, where they are 0 or 1. The compiler then sees which counts are the same.
    pub strides: [Option<i8>; 3],
}

pub(crate) type Shifts = SmallVec<[Shift; 2]>;

/// The steps from `base` to `view`, if both are read with the same strides and lie that close together.
fn steps_between(shape: &[usize], base: &Operand, view: &Operand) -> Option<[i8; 3]> {
    let is_alike = [base.role, view.role] == [Role::Read; 2]
        && (base.size, &base.strides) == (view.size, &view.strides)
        && base.strides.last() == Some(&1);
    let bytes = view.address.wrapping_sub(base.address) as isize;
    let mut rest = Some(bytes / base.size as isize)
        .filter(|rest| is_alike && rest * base.size as isize == bytes)?;
    let mut steps = [0; 3];
    for (step, axis) in steps.iter_mut().zip(shape.len() - 3..) {
        // Separate arrays can lie side by side too, but then they do not overlap.
        let (stride, farthest) = (base.strides[axis], FARTHEST.min(shape[axis] as isize / 2));
        let nearest = if stride == 0 { 0 } else { (rest as f64 / stride as f64).round() as isize };
        *step = (nearest.abs() <= farthest).then_some(nearest as i8)?;
        rest -= nearest * stride;
    }
    Some(steps)
}

/// The choice and each operand's shift, if some loads can be shared. `has_vectors` says whether `lanes` would have any.
pub(super) fn choose(
    nest: &mut Nest,
    needs: MapNeeds,
    has_vectors: bool,
) -> Option<(Choice, Shifts)> {
    let inputs = || nest.operands.iter().filter(|operand| operand.role == Role::Read);
    // Single loads of small elements would lose more than sharing them gains.
    let is_narrow = has_vectors && inputs().all(|input| input.size < 4);
    let has_views = inputs().count() >= 3 && !is_narrow;
    let [widest, narrowest] = WIDTH;
    if nest.rank() < 2
        || nest.shape[nest.rank() - 1] < narrowest
        || !has_views && needs.margins.is_empty()
    {
        return None;
    }
    let mut padded = nest.clone();
    padded.pad(3);
    let mut shifts = Shifts::new();
    for (at, view) in padded.operands.iter().enumerate() {
        let mut bases = (0..at).filter(|&base| usize::from(shifts[base].base) == base);
        let found = bases.find_map(|base| {
            Some((base, steps_between(&padded.shape, &padded.operands[base], view)?))
        });
        let (base, steps) = found.unwrap_or((at, [0; 3]));
        let known = |axis: usize| match (view.role, view.strides[padded.rank() - 3 + axis]) {
            (Role::Count, stride @ (0 | 1)) => Some(stride as i8),
            _ => None,
        };
        shifts.push(Shift { base: base as u16, steps, strides: [0, 1, 2].map(known) });
    }
    let extents: [usize; 3] = padded.shape[padded.rank() - 3..].try_into().expect("it was padded");
    let shares = |axis: usize| {
        let has_margin = needs.margin(&padded, padded.rank() - 3 + axis) > 0;
        extents[axis] >= 8 && (has_margin || shifts.iter().any(|shift| shift.steps[axis] != 0))
    };
    let [depth, height] = match (shares(0), shares(1)) {
        (false, false) if needs.margins.is_empty() || extents[1] < 4 => return None,
        (false, false) => [1, 4],
        (true, true) if needs.heavy => [2, 2],
        (true, true) => [4, 2],
        (deep, high) => [deep, high].map(|shares| {
            if !shares {
                1
            } else if needs.heavy {
                4
            } else {
                8
            }
        }),
    };
    // Few threads should lie beyond the end of a row, unless there are too few rows for that.
    let is_thrifty =
        |width: &usize| extents[2].next_multiple_of(*width) <= extents[2] + extents[2] / 8;
    let width = [widest, widest / 2].into_iter().find(is_thrifty).unwrap_or(narrowest);
    let rows = (LANE_THREADS / width).min(1 << extents[1].div_ceil(height).ilog2());
    let (width, threads) = ((LANE_THREADS / rows) as u16, LANE_THREADS as u16);
    let schedule = Schedule::Shifts { depth: depth as u8, height: height as u8, width, threads };
    *nest = padded;
    let blocks = block_counts(&nest.shape, schedule).product();
    let walks = SmallVec::from_elem(Walk::Strided, nest.operands.len());
    Some((Choice { schedule, walks, tile: None, blocks, threads: threads.into() }, shifts))
}

/// How many blocks there are along each axis.
pub(crate) fn block_counts(shape: &[usize], schedule: Schedule) -> impl Iterator<Item = usize> {
    let Schedule::Shifts { depth, height, width, threads } = schedule else {
        unreachable!("it has no patches")
    };
    let sides = [depth.into(), usize::from(height) * usize::from(threads / width), width.into()];
    let (outer, last) = shape.split_at(shape.len() - 3);
    outer.iter().copied().chain(last.iter().zip(sides).map(|(extent, side)| extent.div_ceil(side)))
}
