//! The GPU's schedule: which way its vectors lie, and how many threads and blocks an output gets.
//! The numbers were measured on an H100.

use super::{Choice, Division, FoldNeeds, Folding, Schedule};
use crate::engine::loops::walk::{FILLS_THE_GPU, LINE_BYTES, VECTOR_BYTES, uniform};
use crate::engine::loops::{Observes, Operand};

pub(crate) const THREADS: usize = 256;
/// This many threads keep a GPU's memory busy.
const BUSY_THREADS: usize = 1 << 17;
/// No thread makes more loads for one output, which bounds the growth of rounding errors.
const LONGEST_CHAIN: usize = 1024;

/// Who works on one output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Team {
    Thread,
    /// Some threads of one block.
    Block,
    /// Threads of several blocks.
    Blocks,
}

/// A block's threads, by rows, lanes and columns. See `xp::Seating`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seating {
    pub extents: [usize; 3],
}

impl Seating {
    /// The first distance in lanes at which totals are combined, and the first that is in a warp.
    pub(crate) fn distances(self, warp: usize) -> [usize; 2] {
        let [rows, lanes, columns] = self.extents;
        let aligned = rows == 1 || (lanes * columns).is_power_of_two();
        let in_a_warp = (warp / columns / 2).checked_ilog2().filter(|_| aligned);
        [lanes.next_power_of_two() / 2, in_a_warp.map_or(0, |log| 1 << log)]
    }
}

/// What a thread's loads look like.
struct Loads {
    /// Whether memory runs across the outputs.
    across: bool,
    /// The `width` of a load is in elements, and its `bytes` are those of the largest input.
    width: usize,
    bytes: usize,
    /// Whether rows may begin and end within a vector.
    ragged: bool,
    /// How many a thread can have in flight.
    flight: usize,
}

pub(super) fn choose(folding: &mut Folding, needs: FoldNeeds, warp: usize) -> Choice {
    let large = folding.nest.len() >= FILLS_THE_GPU;
    let tuned = large && needs.observes == Observes::Values;
    if large {
        folding.interleave([16, 8]);
    }
    let loads = loads(folding, tuned, needs);
    let Loads { across, width, bytes, ragged, flight } = loads;
    let abreast = if folding.across { width } else { 1 };
    let (slots, items) = (folding.outputs() / abreast, folding.length() / (width / abreast));

    let columns = columns(folding, &loads, warp);
    // Lanes cost a combination, so a thread takes several loads where there are threads enough.
    // The leader's vectors are narrow if another input has wider elements. It then takes more of them to repay a thread.
    let is_narrowed = ragged && bytes < VECTOR_BYTES || folding.inputs().any(Operand::is_bundle);
    let most = if across || is_narrowed { 32 } else { 8 };
    let load = (slots * items / BUSY_THREADS).clamp(flight.min(most), most);
    // Neighbouring threads should read this many bytes in a row, though.
    let together = match (bytes, columns) {
        (VECTOR_BYTES, _) => LINE_BYTES,
        (_, 1) => 0,
        _ => LINE_BYTES / 2,
    };
    let coalesced = (together / (bytes * columns)).min(items);
    let lanes = (1 << (items * 4 / 3 / load).max(coalesced).max(1).ilog2()).min(THREADS / columns);
    let each = items.div_ceil(lanes);

    // Where an output has too few loads to keep a thread busy, that takes several outputs.
    let depth = if large && !ragged { each.next_power_of_two().min(flight) } else { flight };
    let most_runs = if needs.compound || needs.heavy || abreast > 8 { 2 } else { 4 };
    let wanted = if bytes == VECTOR_BYTES { flight / 2 } else { flight };
    let runs = if large && each <= depth { (wanted / depth).clamp(1, most_runs) } else { 1 };
    let mut extents = [(THREADS / (lanes * columns)).min(slots.div_ceil(columns)), lanes, columns];

    // The last block reads all partial results, so there are fewer blocks where each has many. Those
    // of the next launch are placed while these run, and unevenly unless both sets fit or neither does.
    let blocks: usize = match (columns * abreast, bytes) {
        // Single loads from rows in many pieces need more threads to keep memory busy.
        (..16, _) if width == 1 && folding.reduced().len() > 1 => 2048,
        (..16, _) => 1024,
        (_, VECTOR_BYTES) => 256,
        _ => 512,
    };
    let filling = blocks.div_ceil(slots.div_ceil(extents[0] * columns));
    let shares = filling.max(each / LONGEST_CHAIN).min(each / (2 * flight));
    let team = match (shares, lanes) {
        (2.., _) => Team::Blocks,
        (_, 1) if large => Team::Thread,
        _ => Team::Block,
    };
    if team == Team::Thread {
        extents = [1, 1, THREADS];
    }
    let [width_, runs_, depth] = [width, runs, depth].map(|count| count as u8);
    Choice {
        schedule: Schedule::Teams { width: width_, runs: runs_, depth, ragged, team },
        walks: if tuned { folding.walks(width) } else { uniform(&folding.nest, needs.observes) },
        division: Division::Seats(Seating { extents }),
        groups: slots.div_ceil(runs * extents[0] * extents[2]),
        shares,
        threads: extents.iter().product::<usize>().next_multiple_of(warp),
    }
}

/// Turns the folding if vectors lie across it.
fn loads(folding: &mut Folding, tuned: bool, needs: FoldNeeds) -> Loads {
    let size = folding.leader().map_or(4, |leader| leader.size);
    let across = folding.leader().is_some_and(|leader| folding.runs_across(leader));
    if !tuned {
        return Loads { across, width: 1, bytes: size, ragged: false, flight: 4 };
    }
    let (width, ragged) = vectors(folding, across, needs);
    if across && width > 1 {
        folding.turn_across();
    }
    let streams = folding.inputs().filter(|input| folding.is_large(input)).count();
    let flight = if across && width > 8 { 4 } else { (32 / (width * size)).max(8) };
    let flight = flight / streams.next_power_of_two();
    let flight = if needs.heavy { 2 } else { flight.max(2) };
    Loads { across, width, bytes: width * size, ragged, flight }
}

/// The width of the vectors, and whether rows may begin and end within one.
fn vectors(folding: &Folding, across: bool, needs: FoldNeeds) -> (usize, bool) {
    let axis = if across { folding.kept() } else { folding.reduced() }.end - 1;
    let Some(leader) = folding.leader().filter(|leader| leader.strides[axis] == 1) else {
        return (1, false);
    };
    // Where few elements make an output, the outputs need vectors too.
    let outputs = folding.output_arrays().iter().filter(|_| folding.length() < 16);
    let moving = folding.inputs().chain(outputs).filter(|operand| operand.strides[axis] != 0);
    let size = moving.map(|operand| operand.size).max().unwrap_or(leader.size);
    let most = if needs.heavy || needs.compound { 4 } else { VECTOR_BYTES };
    let (widest, extent) = ((VECTOR_BYTES / size).min(most), folding.nest.shape[axis]);
    if !across && folding.reduced().len() == 1 && extent >= 32 * widest {
        return (widest, widest > 1);
    }
    (folding.aligned_width(leader, axis, widest), false)
}

/// How many neighbouring threads take neighbouring slots.
fn columns(folding: &Folding, loads: &Loads, warp: usize) -> usize {
    let [kept_run, reduced_run] = folding.innermost();
    let run = kept_run / if folding.across { loads.width } else { 1 };
    let run_bytes = (reduced_run * loads.bytes / loads.width).max(1);
    let crosswise = |input| folding.runs_across(input) != loads.across && folding.is_large(input);
    let wanted = if folding.inputs().any(crosswise) {
        warp
    } else if loads.across && loads.bytes == VECTOR_BYTES {
        16
    } else if loads.across {
        // Unaligned rows spill over into their neighbours' lines, which matters less in wide ones.
        (run / 64).next_power_of_two().clamp((LINE_BYTES / loads.bytes).max(16), 128)
    } else if folding.reduced().len() > 1 && run_bytes < LINE_BYTES {
        (2 * LINE_BYTES / run_bytes).next_power_of_two().min(64)
    } else {
        return 1;
    };
    if run < 2 * wanted { run } else { wanted }
}
