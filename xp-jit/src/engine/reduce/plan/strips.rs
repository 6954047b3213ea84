//! The CPU's schedule: which way its loops run, and how the work is cut into blocks.

use super::{Choice, Division, FoldNeeds, Folding, Schedule};
use crate::engine::loops::walk::in_loops;
use crate::engine::loops::{Observes, Role};

/// Enough blocks to keep any number of cores level.
const BLOCKS: usize = 256;
/// A loop of fewer elements is mostly overhead.
const SHORT_RUN: usize = 8;
/// Below this many elements, collapsing a strip costs more than reading them one by one.
const SHORT_ROW: usize = 48;
/// The width of a tile, where loops run across the outputs.
const WIDE_TILE: usize = 2048;
/// So many lines of an array stay in the cache while a loop goes across them, however far apart they lie.
const SIDE: usize = 64;

pub(super) fn choose(folding: &mut Folding, needs: FoldNeeds) -> Choice {
    folding.interleave([SIDE; 2]);
    let (outputs, length) = (folding.outputs(), folding.length());
    let [kept_run, reduced_run] = folding.innermost();
    let memory_runs_across = folding.leader().is_some_and(|leader| folding.runs_across(leader));
    let is_mixed = folding.inputs().any(|input| {
        input.role != Role::Count
            && folding.is_large(input)
            && folding.runs_across(input) != memory_runs_across
    });
    let across = if memory_runs_across || is_mixed {
        kept_run >= SHORT_RUN.min(reduced_run)
    } else {
        (length < SHORT_ROW || reduced_run < SHORT_RUN) && kept_run > reduced_run
    };
    if across {
        folding.turn_across();
    }
    // A block's elements should stay in the cache, for where its outputs take turns over them.
    let area = (outputs * length / BLOCKS).clamp(1 << 12, 1 << 16);
    let side_by_side = match (memory_runs_across, across) {
        (true, _) if !is_mixed => kept_run.min(WIDE_TILE),
        (false, false) => 1,
        _ => kept_run.min(SIDE),
    };
    let tile = (area / length.max(1)).max(side_by_side).min(outputs);
    let groups = outputs.div_ceil(tile);
    let mut shares = tile * length / area;
    if across || !memory_runs_across {
        shares = shares.min(BLOCKS / groups);
    }
    let independent = needs.observes == Observes::Values && !needs.scatters;
    Choice {
        schedule: Schedule::Strips { independent },
        walks: in_loops(&folding.nest, needs.observes),
        division: Division::Tile(tile),
        groups,
        shares: shares.min(length),
        threads: 1,
    }
}
