//! The schedules for a body that goes over each row several times, while the row stays on chip: in a
//! GPU's registers, or in a CPU's cache. The numbers were measured on an H100.

use smallvec::SmallVec;
use xp_device::{Grid, Target};

use crate::engine::loops::folding::{Folding, footprint};
use crate::engine::loops::walk::{
    FILLS_THE_GPU, LINE_BYTES, VECTOR_BYTES, Walks, in_loops, uniform,
};
use crate::engine::loops::{Nest, Observes, Operand, Role};
use crate::{Result, bail};

const THREADS: usize = 256;
const MOST_THREADS: usize = 1024;
/// The registers in which a thread holds elements: half of what it can have in the largest block.
const MOST_WORDS: usize = 32;
/// What a thread takes of one array where it can, and the fewest elements that it takes.
const USUAL_BYTES: usize = 64;
const FEWEST_ELEMENTS: usize = 8;
/// The runs of a thread in a small call.
const FEW_RUNS: usize = 4;
/// The shared memory for the totals of a block's warps.
const SHARED_BYTES: usize = 32 << 10;
/// The least that memory is read in.
const SECTOR_BYTES: usize = 32;
/// A longer row leaves a core's cache, and is better shared between cores.
const CACHED_BYTES: usize = 256 << 10;
/// The CPU's loops run along a row. If they are shorter than this, it is faster to go across.
const SHORT_RUN: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct RowsNeeds {
    /// The body is long, so few copies of it should be made.
    pub heavy: bool,
    /// The body writes to arrays that it indexes itself.
    pub scatters: bool,
    /// Some elements are structs, which vectors do not suit.
    pub has_structs: bool,
    /// The size of all the body's accumulators.
    pub total_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Schedule {
    /// A row has `lanes` threads, each with up to `runs` vectors of `width` elements, and at least `full`.
    /// `columns` rows lie side by side among neighbouring threads.
    Held {
        width: u8,
        runs: u8,
        full: u8,
        lanes: u16,
        columns: u8,
        threads: u16,
    },
    Cached {
        independent: bool,
    },
}

#[derive(Debug)]
pub(crate) struct RowsPlan {
    pub schedule: Schedule,
    /// Whether indices need 64 bits.
    pub wide: bool,
    pub folding: Folding,
    /// The walk of each of the nest's operands.
    pub walks: Walks,
    /// For each input, whether it is loaded only once.
    pub held: SmallVec<[bool; 8]>,
    /// The rows of one block.
    pub tile: usize,
    pub grid: Grid,
}

/// Whether an input stays in registers. A small input is read again where it is needed, from a cache.
fn is_held(folding: &Folding, input: &Operand) -> bool {
    input.role == Role::Read && footprint(&folding.nest, input) == input.size * folding.nest.len()
}

/// How many elements of each array a thread can hold.
fn capacity(folding: &Folding, heavy: bool) -> usize {
    let held = folding.inputs().filter(|input| is_held(folding, input));
    let words: usize = held.map(|input| input.size.div_ceil(4)).sum();
    let most = (MOST_WORDS / words.max(1).next_power_of_two()).max(1);
    if heavy { most.min(8) } else { most }
}

fn runs_across(folding: &Folding) -> Option<&Operand> {
    folding.leader().filter(|leader| folding.runs_across(leader))
}

/// Whether that pays. The operands are all inputs, and bit `k` of `reduced` stands for axis `k`.
pub(crate) fn stay_on_chip(
    target: Target,
    nest: Nest,
    reduced: u64,
    heavy: bool,
    total_bytes: usize,
) -> bool {
    let count = nest.operands.len();
    let folding = Folding::new(nest, reduced, count..count);
    let (length, across) = (folding.length(), runs_across(&folding));
    let [kept_run, reduced_run] = folding.innermost();
    let is_small = folding.nest.len() < FILLS_THE_GPU;
    let fits = if target == Target::Cpu {
        let bytes: usize = folding.inputs().map(|input| input.size).sum();
        length.saturating_mul(bytes.max(4)) <= CACHED_BYTES
            && (is_small || (across.is_none() && reduced_run >= SHORT_RUN))
    } else {
        let abreast = across
            .filter(|_| !is_small)
            .map_or(1, |leader| (SECTOR_BYTES / leader.size).clamp(1, kept_run));
        length * abreast.next_power_of_two() <= MOST_THREADS * capacity(&folding, heavy)
            && total_bytes * target.warp_size() <= SHARED_BYTES
    };
    fits && length > 0
}

/// The operands are those of the elements, then `once`, those of the rows. [`stay_on_chip`] has agreed.
pub(crate) fn plan(
    target: Target,
    nest: Nest,
    reduced: u64,
    once: usize,
    needs: RowsNeeds,
) -> Result<RowsPlan> {
    let outputs = nest.operands.len() - once..nest.operands.len();
    let folding = Folding::new(nest, reduced, outputs);
    let (schedule, walks, tile, threads) = match target {
        Target::Cpu => {
            let area = (folding.nest.len() / 256).clamp(1 << 10, 1 << 16);
            let schedule = Schedule::Cached { independent: !needs.scatters };
            (
                schedule,
                in_loops(&folding.nest, Observes::Values),
                area.div_ceil(folding.length()),
                1,
            )
        }
        Target::Sim | Target::Cuda(_) => {
            let (large, warp) = (folding.nest.len() >= FILLS_THE_GPU, target.warp_size());
            let [width, lanes, columns] =
                if large { seats(&folding, needs, warp) } else { few_seats(&folding, needs, warp) };
            let (threads, step) = ((lanes * columns).max(THREADS), width * lanes);
            let [runs, full] = match large {
                true => run_counts(
                    folding.length().div_ceil(step),
                    folding.length().is_multiple_of(step),
                ),
                false => [folding.length().div_ceil(step).next_power_of_two().max(FEW_RUNS), 0],
            };
            let schedule = Schedule::Held {
                width: width as u8,
                runs: runs as u8,
                full: full as u8,
                lanes: lanes as u16,
                columns: columns as u8,
                threads: threads as u16,
            };
            let walks =
                if large { folding.walks(width) } else { uniform(&folding.nest, Observes::Values) };
            (schedule, walks, threads / lanes, threads)
        }
    };
    let blocks = folding.outputs().div_ceil(tile);
    if blocks > i32::MAX as usize {
        bail!(
            Shape,
            "{} rows need {blocks} blocks, more than a launch can have",
            folding.outputs()
        );
    }
    let held = folding.inputs().map(|input| is_held(&folding, input)).collect();
    let (wide, grid) = (
        target == Target::Cpu || !folding.nest.is_narrow(),
        Grid::of_schedule(blocks as u32, threads as u32),
    );
    Ok(RowsPlan { schedule, wide, folding, walks, held, tile, grid })
}

/// How many runs a thread may have, and how many it is sure to. They are rounded to three binary digits,
/// so that few lengths need a variant of their own.
fn run_counts(needed: usize, is_exact: bool) -> [usize; 2] {
    let unit = (needed.next_power_of_two() / 8).max(1);
    let runs = needed.next_multiple_of(unit);
    [runs, if is_exact && runs == needed { runs } else { runs - unit }]
}

/// The width of the vectors, the lanes and the columns.
fn seats(folding: &Folding, needs: RowsNeeds, warp: usize) -> [usize; 3] {
    let (length, most) = (folding.length().next_power_of_two(), capacity(folding, needs.heavy));
    let last = folding.nest.rank() - 1;
    let size = folding.leader().map_or(4, |leader| leader.size);
    let (width, columns) = match (runs_across(folding), folding.leader()) {
        (Some(_), _) => {
            let room =
                [MOST_THREADS * most / length, SHARED_BYTES / (warp * needs.total_bytes), warp];
            let columns =
                room.into_iter().fold(folding.innermost()[0].next_power_of_two(), usize::min);
            (1, 1 << columns.max(1).ilog2())
        }
        (None, Some(leader)) if leader.strides[last] == 1 && !needs.has_structs => {
            let moving = folding
                .inputs()
                .filter(|input| input.role != Role::Count && input.strides[last] != 0);
            let widest = VECTOR_BYTES / moving.map(|input| input.size).max().unwrap_or(size);
            (folding.aligned_width(leader, last, widest.min(most)), 1)
        }
        _ => (1, 1),
    };
    // Neighbouring threads should read a line together, if that leaves each enough to do.
    let together = (LINE_BYTES / (width * size * columns)).min(length / FEWEST_ELEMENTS.max(width));
    let usual = (USUAL_BYTES / size * if columns > 1 { 2 } else { 1 }).min(most).max(width);
    let mut lanes = (length / usual).max(together).max(1).next_power_of_two();
    // A large block waits long for its last warp, so its threads take more instead.
    while lanes * columns > THREADS && 2 * length / lanes <= most || lanes * columns > MOST_THREADS
    {
        lanes /= 2;
    }
    [width, lanes, columns]
}

/// As [`seats`], for a call that does not fill the GPU. It has few variants, and they compile quickly.
fn few_seats(folding: &Folding, needs: RowsNeeds, warp: usize) -> [usize; 3] {
    let values = capacity(folding, needs.heavy).min(FEW_RUNS);
    let lanes = [1, warp, THREADS].into_iter().find(|lanes| lanes * values >= folding.length());
    [1, lanes.unwrap_or(MOST_THREADS), 1]
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::proptests::seeded())]

    #[test]
    fn a_team_holds_its_whole_row_and_no_sure_run_passes_its_end(
        (length, shift, rows) in (1usize..40_000, 0u32..16, 1usize..100_000),
        (size, inputs, across, heavy) in (0u32..5, 1usize..5, proptest::bool::ANY, proptest::bool::ANY),
    ) {
        let length = (length >> shift).max(1);
        let strides = if across { [1, rows as isize] } else { [length as isize, 1] };
        let operand = Operand { role: Role::Read, size: 1 << size, address: 0, strides: strides[..].into() };
        let nest = Nest { shape: [rows, length][..].into(), operands: vec![operand; inputs].into() };
        if stay_on_chip(Target::Sim, nest.clone(), 2, heavy, 8) {
            let needs = RowsNeeds { heavy, scatters: false, has_structs: false, total_bytes: 8 };
            let RowsPlan { schedule, tile, grid, .. } = plan(Target::Sim, nest, 2, 0, needs).unwrap();
            let Schedule::Held { width, runs, full, lanes, threads, .. } = schedule else { panic!("{schedule:?}") };
            let held = |runs: u8| usize::from(runs) * usize::from(width) * usize::from(lanes);
            proptest::prop_assert!((held(full)..=held(runs)).contains(&length), "{schedule:?}");
            proptest::prop_assert!(length.is_multiple_of(width.into()) && usize::from(runs * width) <= MOST_WORDS);
            proptest::prop_assert!(usize::from(threads) <= MOST_THREADS && tile * grid.blocks[0] as usize >= rows);
        }
    }
}
