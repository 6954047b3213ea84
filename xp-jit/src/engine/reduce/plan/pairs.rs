//! The schedule for pairs, where the outputs along some kept axes all take the same elements of the inputs that move along
//! the reduced axes. A block then loads those elements once, for all its outputs.

use xp_device::{Scratch, Target};

use super::{Choice, Division, FoldNeeds, Folding, Schedule};
use crate::engine::loops::sides::{self, MOST_COMPONENTS};
use crate::engine::loops::walk::FILLS_THE_GPU;
use crate::engine::loops::{Observes, Operand, Role, Walk};
use crate::layout::Shape;

/// With fewer places most of a warp would be idle, and with fewer steps a tile would not pay for its barriers.
const FEWEST_PLACES: usize = 24;
const FEWEST_STEPS: usize = 4;
/// So many blocks keep a GPU's multiprocessors level, or else a CPU's cores.
const BLOCKS: [usize; 2] = [4096, 64];
/// A block takes at least so many steps, for which it has to load its own inputs and leave its totals.
const SHARE: usize = 128;

/// Arranges the kept axes as `xp::Pairing` has them, if the schedule suits.
pub(super) fn choose(target: Target, folding: &mut Folding, needs: FoldNeeds) -> Option<Choice> {
    let has_bundles = folding.inputs().any(Operand::is_bundle);
    let suits = needs.may_repeat
        && needs.observes == Observes::Values
        && folding.length() >= FEWEST_STEPS
        && folding.nest.len() >= FILLS_THE_GPU / if has_bundles { 16 } else { 1 }
        && folding.inputs().len() <= u64::BITS as usize
        && folding.inputs().all(|input| input.role != Role::Write);
    if !suits {
        return None;
    }
    let (shape, reduced) = (&folding.nest.shape, folding.reduced());
    let moves = |input: &Operand| input.strides[reduced.clone()].iter().any(|&step| step != 0);
    let arrays = |moving: bool| {
        folding.inputs().filter(move |input| input.role != Role::Count && moves(input) == moving)
    };
    let (own, mut batch): (Shape, Shape) =
        folding.kept().partition(|&axis| arrays(true).all(|input| input.strides[axis] == 0));
    let places: usize = own.iter().map(|&axis| shape[axis]).product();
    if places < FEWEST_PLACES || arrays(true).count() == 0 {
        return None;
    }
    // The components of a place share what they compute from the inputs that are the same for all of them.
    let is_common = |axis, moving| arrays(moving).any(|input: &Operand| input.strides[axis] == 0);
    let has_components = |&axis: &usize| {
        shape[axis] <= MOST_COMPONENTS && is_common(axis, true) && is_common(axis, false)
    };
    let component = batch.iter().rposition(has_components).map(|at| batch.remove(at));
    let components = component.map_or(1, |axis| shape[axis]);
    let varies = |input: &Operand| component.is_some_and(|axis| input.strides[axis] != 0);
    let copies = |input: &Operand| if varies(input) { components } else { 1 };
    let walk = |input: &Operand| match moves(input) {
        false => Walk::Owned,
        true if own.iter().all(|&axis| input.strides[axis] == 0) => Walk::Staged,
        true => Walk::Strided,
    };
    let [held, staged] = [Walk::Owned, Walk::Staged].map(|wanted| {
        let inputs = folding.inputs().filter(|input| walk(input) == wanted);
        inputs.map(|input| input.bytes() * copies(input)).sum::<usize>()
    });
    let tile = sides::tile(staged)?;

    let (threads, enough) = match target {
        Target::Cpu => (1, BLOCKS[1]),
        _ => (places.next_multiple_of(target.warp_size()).min(sides::THREADS), BLOCKS[0]),
    };
    let total_bytes = components * if needs.compound { 16 } else { 4 };
    let room = Scratch::BYTES / (folding.outputs() * total_bytes / components);
    let most_shares = (folding.length() / SHARE).min(room).max(1);
    let items = folding.outputs() / (places * components);
    let blocks = |runs: usize| places.div_ceil(runs * threads);
    let mut runs = sides::runs(target, held + 2 * total_bytes, places);
    // More places for a thread save few loads, and leave a GPU too few warps.
    while target != Target::Cpu
        && (runs > 2 || runs > 1 && items * blocks(runs) * most_shares < enough / 8)
    {
        runs /= 2;
    }
    let is_light = runs * (held + staged) <= 128 && !needs.heavy && target != Target::Cpu;

    let outputs = folding.output_arrays().iter().map(|_| Walk::Strided);
    let walks = folding.inputs().map(walk).chain(outputs).collect();
    let varying = folding.inputs().rev().fold(0, |all, input| all << 1 | u64::from(varies(input)));
    let order: Shape = batch.into_iter().chain(own).chain(component).chain(reduced).collect();
    folding.nest.permute(&order);
    let groups = items * blocks(runs);
    Some(Choice {
        schedule: Schedule::Pairs {
            runs: runs as u8,
            components: components as u8,
            tile: tile as u16,
            unroll: if is_light { 4 } else { 1 },
            varying,
        },
        walks,
        division: Division::Pairs { places, blocks: blocks(runs) },
        groups,
        shares: enough.div_ceil(groups).min(most_shares),
        threads,
    })
}
