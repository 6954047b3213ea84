//! The GPU's schedule: which way its vectors lie, and how many threads and blocks an output gets.

use super::{Choice, Division, Folding, Needs, Schedule, footprint};
use crate::plan::walk::{FILLS_THE_GPU, VECTOR_BYTES, Walks, uniform};
use crate::plan::{Observes, Operand, Role, Walk};

const WARP: usize = 32;
/// Of a line in the caches.
const LINE_BYTES: usize = 128;

fn knob(name: &str) -> Option<usize> {
    static ON: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(|| std::env::var_os("K_ON").is_some());
    if !*ON {
        return None;
    }
    std::env::var(name).ok().and_then(|text| text.parse().ok()).filter(|&value| value != 0)
}

/// A block's threads, by rows, lanes and columns. See `xp::Seating`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Seating {
    pub extents: [usize; 3],
}

impl Seating {
    /// The first distance in lanes at which totals are combined, and the first that is in a warp.
    pub(crate) fn distances(self) -> [usize; 2] {
        let [rows, lanes, columns] = self.extents;
        let aligned = rows == 1 || (lanes * columns).is_power_of_two();
        let in_a_warp = (WARP / columns / 2).checked_ilog2().filter(|_| aligned);
        [lanes.next_power_of_two() / 2, in_a_warp.map_or(0, |log| 1 << log)]
    }
}

pub(super) fn choose(folding: &mut Folding, needs: Needs) -> Choice {
    let threads = knob("K_THREADS").unwrap_or(256);
    let large = folding.nest.len() >= FILLS_THE_GPU;
    let size = folding.leader().map_or(4, |leader| leader.size);
    let across = folding.leader().is_some_and(|leader| folding.runs_across(leader));
    let (width, ragged) = match large && needs.observes == Observes::Values {
        true => vectors(folding, across, needs),
        false => (1, false),
    };
    let walks = if width > 1 {
        walks(folding, width, ragged)
    } else {
        uniform(&folding.nest, needs.observes)
    };
    let abreast = if folding.across { width } else { 1 };
    let (slots, items) = (folding.outputs() / abreast, folding.length() / (width / abreast));
    let bytes = width * size;

    // How many loads a thread has in flight, and how many it makes in all where it can choose.
    let flight = match (large, needs.heavy) {
        (false, _) => 4,
        (true, true) => 2,
        (true, false) => (64 / bytes).clamp(4, 8),
    };
    let flight = knob("K_FLIGHT").unwrap_or(flight);
    let load = (slots * items / (1 << 17)).clamp(flight, knob("K_LOAD").unwrap_or(2) * flight);

    let [kept_run, reduced_run] = folding.innermost();
    let crosswise = |input: &Operand| {
        folding.runs_across(input) != across
            && 4 * footprint(&folding.nest, input) > folding.nest.len()
    };
    let columns = if folding.inputs().any(crosswise) {
        8
    } else if across {
        knob("K_COLUMNS").unwrap_or((512 / bytes).min(128))
    } else if folding.reduced().len() > 1 && reduced_run * size < LINE_BYTES {
        (2 * LINE_BYTES / (reduced_run * size).max(1)).next_power_of_two().min(64)
    } else {
        1
    };
    let run = kept_run / abreast;
    let columns = if run < 2 * columns && columns > 1 { run.min(threads) } else { columns };

    let coalescing = (knob("K_SPAN").unwrap_or(32) / (columns * bytes)).min(items).max(1);
    let lanes = (items / load).max(coalescing).next_power_of_two();
    let lanes = knob("K_LANES").unwrap_or(lanes).min(threads / columns);
    let rows = (threads / (lanes * columns)).min(slots.div_ceil(columns));

    let each = items.div_ceil(lanes);
    let depth = if large && !ragged { each.next_power_of_two().min(flight) } else { flight };
    let runs = (flight / depth).min(if needs.compound { 2 } else { (32 / abreast).min(8) });
    let runs = knob("K_RUNS").unwrap_or(runs);
    let groups = slots.div_ceil(runs * rows * columns);

    // Sharing an output among blocks costs about as much as a few loads after each other.
    let most_shares = if runs > 1 || (!large && each <= 4 * depth) { 1 } else { each / load };
    let filling = knob("K_BLOCKS").unwrap_or(512) / groups;
    let shares = filling.max(each / knob("K_CHAIN").unwrap_or(256)).min(most_shares);
    Choice {
        schedule: Schedule::Teams {
            width: width as u8,
            runs: runs as u8,
            depth: depth as u8,
            threads: threads as u16,
            ragged,
            shared: shares > 1,
        },
        walks,
        division: Division::Seats(Seating { extents: [rows, lanes, columns] }),
        groups,
        shares,
        threads: (rows * lanes * columns).next_multiple_of(WARP),
    }
}

/// The width of the vectors, and whether rows may begin and end within one. Turns the folding if
/// they lie across it.
fn vectors(folding: &mut Folding, across: bool, needs: Needs) -> (usize, bool) {
    let axis = if across { folding.kept() } else { folding.reduced() }.end - 1;
    let Some(leader) = folding.leader().filter(|leader| leader.strides[axis] == 1) else {
        return (1, false);
    };
    let mut size =
        folding.inputs().filter(|input| input.strides[axis] != 0).map(|input| input.size).max();
    if across && folding.length() < 16 {
        let outputs = &folding.nest.operands[folding.outputs.clone()];
        size = size.max(outputs.iter().map(|output| output.size).max());
    }
    let most = if needs.heavy || needs.compound { 4 } else { VECTOR_BYTES };
    let widest = (VECTOR_BYTES / size.unwrap_or(4)).min(most);
    let widest = knob("K_WIDTH").unwrap_or(widest).min(widest);
    let extent = folding.nest.shape[axis];
    if !across && folding.reduced().len() == 1 && extent >= knob("K_RAGGED").unwrap_or(32) * widest
    {
        return (widest, widest > 1);
    }
    let others = leader.strides.iter().enumerate().filter(|&(other, _)| other != axis);
    let multiples = others.map(|(_, stride)| stride.unsigned_abs());
    let bits =
        multiples.fold(widest | extent | (leader.address / leader.size), |all, one| all | one);
    let width = 1 << bits.trailing_zeros();
    if across && width > 1 {
        folding.turn_across();
    }
    (width, false)
}

/// An operand gets vectors if they begin where the leader's do.
fn walks(folding: &Folding, width: usize, ragged: bool) -> Walks {
    let last = folding.nest.rank() - 1;
    let phases = |operand: &Operand| {
        let start = (operand.address / operand.size) as isize;
        let all = operand.strides[..last].iter().copied().chain([start]);
        all.map(|step| step as usize % width).collect::<crate::layout::Shape>()
    };
    let leading = folding.leader().map(phases);
    let _ = ragged;
    let walk = |operand: &Operand| match operand.strides[last] {
        0 if operand.role != Role::Write => Walk::Splat,
        1 if operand.role == Role::Count => Walk::Rows,
        1 if operand.size * width <= VECTOR_BYTES && Some(phases(operand)) == leading => Walk::Rows,
        _ => Walk::Strided,
    };
    folding.nest.operands.iter().map(walk).collect()
}
