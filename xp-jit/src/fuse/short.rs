//! Short reductions, which become loops within the kernels that use their results.
//!
//! In `sum(exp(-sum((x - y) * (x - y), 2)), 1)` the inner sum has a few elements, and a result for each pair of points. Such
//! a reduction gets no pass and no temporary. Its axis leaves the kernel's loop, and each array that lies along that axis is
//! handed to the body as a bundle of all its items there. One call has short reductions along a single axis.
//!
//! A reduction along several axes can likewise fold a short one within its body, as for weights that are packed into words.

use std::ops::Deref;

use xp_ir::dependence::{Origin, Reach};
use xp_ir::{Op, Reducer, Value};

use super::dataflow::{Dataflow, Reductions, members};
use super::pass::{Pass, Sink};
use super::shapes::Shapes;
use crate::Result;
use crate::engine::loops::sides::MOST_COMPONENTS;

/// The most elements of a short reduction, and the most times that it may be computed for each of its results. A reduction
/// over pairs may have more of both, since its inputs stay in registers and its temporary would dwarf them.
const USUAL: [usize; 2] = [16, 4];
const OVER_PAIRS: [usize; 2] = [128, MOST_COMPONENTS];
/// A reduction is over pairs if it has so many results for each bundle of its largest input.
const PAIRS: usize = 8;
/// A temporary of fewer elements costs little, and does not make a variant for each length.
const FEWEST_RESULTS: usize = 1024;

/// The short reductions of one call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Short {
    pub reductions: Reductions,
    /// The number of elements for each of their results.
    pub length: usize,
    /// The parameters, coordinates and other reductions that they take as bundles, in order.
    pub bundled: Vec<Value>,
    /// The coordinates along their axis alone, which are constants in each round of an unrolled loop.
    pub counters: Vec<Value>,
    /// Whether there are no such reductions, and the pass's own fold their elements along the axis in a loop.
    pub is_folded: bool,
}

impl Short {
    /// For loops along an axis over these values.
    fn along(
        dataflow: &Dataflow,
        shapes: &Shapes,
        axis: usize,
        values: impl Iterator<Item = Value>,
    ) -> Result<Self> {
        let mut short = Self::default();
        for value in dataflow.needed(values, Reach::Kernel) {
            let (origin, shape) = (&dataflow.dependence[value].origin, &shapes.of(value)?.shape);
            if !matches!(origin, Origin::Param(_) | Origin::Along(_)) || shape[axis] == 1 {
                continue;
            }
            let is_coordinate =
                matches!(origin, Origin::Along(along) if along.op == Op::Coordinate);
            let is_counter = is_coordinate && shapes.along(value)?.1 == 1 << axis;
            if is_counter { &mut short.counters } else { &mut short.bundled }.push(value);
        }
        Ok(short)
    }
}

/// A function's dataflow as the passes of one call see it: what takes a short reduction takes that one's inputs instead.
#[derive(Clone, Copy)]
pub(super) struct Shortened<'a> {
    pub dataflow: &'a Dataflow,
    pub short: &'a Short,
    /// The reductions of which the call takes neighbours.
    pub shifted: Reductions,
}

impl Deref for Shortened<'_> {
    type Target = Dataflow;

    fn deref(&self) -> &Dataflow {
        self.dataflow
    }
}

impl Shortened<'_> {
    /// The short reductions that a kernel computes for these, and the others whose results it is handed.
    pub(super) fn reach(self, mut takes: Reductions) -> [Reductions; 2] {
        for number in members(self.short.reductions).collect::<Vec<_>>().into_iter().rev() {
            if takes >> number & 1 == 1 {
                takes |= self.dataflow.before(number);
            }
        }
        [takes & self.short.reductions, takes & !self.short.reductions]
    }

    /// The reductions that must be done before the value can be computed.
    pub(super) fn waits_for(self, value: Value) -> Reductions {
        self.reach(self.takes(value))[1]
    }

    /// The reductions whose results are taken as bundles or as neighbours. Those come from other rows, and so from an
    /// earlier pass.
    pub(super) fn of_other_rows(self) -> Reductions {
        let numbers =
            self.short.bundled.iter().flat_map(|value| self.reductions.binary_search(value));
        numbers.fold(self.shifted, |all, number| all | 1 << number)
    }
}

/// The reductions of one shape along one axis that could be short.
struct Candidate {
    axis: usize,
    length: usize,
    results: usize,
    reductions: Reductions,
    is_paired: bool,
}

/// Whether the function's kernels can take bundles. Scans cannot, and nor can the windows of neighbours.
fn has_bundles(dataflow: &Dataflow) -> bool {
    dataflow.alongs().all(|(_, along)| !matches!(along.op, Op::Running { .. } | Op::Neighbour))
}

/// The short reductions of a call that would otherwise have these passes, with their axis and whether they are over pairs.
pub(super) fn choose(
    dataflow: &Dataflow,
    shapes: &Shapes,
    passes: &[Pass],
) -> Result<Option<(Short, usize, bool)>> {
    // A kernel without elements does not run, and so would not run the checks of a reduction within it.
    if passes.iter().any(|pass| pass.shape.contains(&0)) || !has_bundles(dataflow) {
        return Ok(None);
    }
    let candidates = passes.iter().map(|pass| candidate(dataflow, shapes, pass, passes));
    let candidates: Vec<_> = candidates.filter_map(Result::transpose).collect::<Result<_>>()?;
    let Some(&Candidate { axis, length, is_paired, .. }) =
        candidates.iter().max_by_key(|candidate| candidate.results)
    else {
        return Ok(None);
    };
    let alike = candidates.iter().filter(|other| (other.axis, other.length) == (axis, length));
    let reductions = alike.fold(0, |all, other| all | other.reductions);
    let operands = members(reductions).map(|number| dataflow.operand(number));
    let short = Short { reductions, length, ..Short::along(dataflow, shapes, axis, operands)? };
    Ok(Some((short, axis, is_paired)))
}

/// Has a pass fold a short axis within its body, if its largest input is the same all along that axis. The pass would otherwise
/// load each of that input's elements several times.
pub(super) fn fold_within(dataflow: &Dataflow, shapes: &Shapes, pass: &mut Pass) -> Result<()> {
    let ([stage], None) = (&pass.work.stages[..], pass.short_axis) else { return Ok(()) };
    let params: Vec<_> = dataflow.params_for(stage.wanted(dataflow), Reach::Kernel).collect();
    let count = |shape: &[usize]| shape.iter().product::<usize>();
    let Some(largest) =
        params.iter().map(|&at| shapes.of_param(at).shape).max_by_key(|shape| count(shape))
    else {
        return Ok(());
    };
    let is_short = |&axis: &usize| {
        pass.reduced >> axis & 1 == 1
            && (2..=USUAL[0]).contains(&pass.shape[axis])
            && count(&largest) * pass.shape[axis] == count(&pass.shape)
            && largest[axis] == 1
    };
    let is_plain = |reducer: Reducer| reducer != Reducer::With && !reducer.gives_position();
    let suits = stage.sinks.is_empty()
        && has_bundles(dataflow)
        && pass.reduced.count_ones() > 1
        && count(&largest) >= FEWEST_RESULTS * USUAL[0]
        && members(stage.folds).all(|number| is_plain(dataflow.reducer(number)));
    if let Some(axis) = (0..pass.shape.len()).find(is_short).filter(|_| suits) {
        let short = Short::along(dataflow, shapes, axis, stage.wanted(dataflow))?;
        pass.work.short = Short { length: pass.shape[axis], is_folded: true, ..short };
        (pass.short_axis, pass.shape[axis]) = (Some(axis), 1);
    }
    Ok(())
}

/// The reductions of `pass`, if they had better be short.
fn candidate(
    dataflow: &Dataflow,
    shapes: &Shapes,
    pass: &Pass,
    passes: &[Pass],
) -> Result<Option<Candidate>> {
    if !pass.reduced.is_power_of_two() {
        return Ok(None);
    }
    let alike =
        || passes.iter().filter(|one| (&one.shape, one.reduced) == (&pass.shape, pass.reduced));
    let reductions = alike().fold(0, |all, one| all | one.work.folds());
    let axis = pass.reduced.trailing_zeros() as usize;
    let places = |shape: &[usize]| shape.iter().product::<usize>() / shape[axis].max(1);
    let (length, results) = (pass.shape[axis], places(&pass.shape));
    let operands = || members(reductions).map(|number| dataflow.operand(number));
    let params: Vec<_> = dataflow.params_for(operands(), Reach::Kernel).collect();
    let largest = params.iter().map(|&at| places(&shapes.of_param(at).shape)).max();
    let is_paired = results / PAIRS >= largest.unwrap_or(usize::MAX).max(1);
    let [longest, most_repeats] = if is_paired { OVER_PAIRS } else { USUAL };

    let is_kept = |sink: &Sink| matches!(sink, Sink::Temporary(_));
    let has_temporary = alike().any(|one| one.work.post.sinks.iter().any(is_kept));
    // Other threads would read the items of an array that is updated in place.
    let is_plain = params.iter().all(|&at| !dataflow.params[at].is_updated)
        && members(reductions).all(|number| dataflow.reducer(number) != Reducer::With);
    if !(is_plain && (is_paired || has_temporary)) || length > longest || results < FEWEST_RESULTS {
        return Ok(None);
    }
    let mut users = passes.iter().flat_map(|one| one.work.wanted(dataflow));
    let is_cheap = users.try_fold(true, |is_cheap, user| {
        let is_own = dataflow.takes(user) & reductions == 0 || operands().any(|own| own == user);
        let elements: usize = shapes.of(user)?.shape.iter().product();
        Ok::<_, crate::Error>(is_cheap && (is_own || elements / most_repeats <= results))
    })?;
    Ok(is_cheap.then_some(Candidate { axis, length, results, reductions, is_paired }))
}
