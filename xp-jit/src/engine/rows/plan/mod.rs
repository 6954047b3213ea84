//! The schedules for a body that goes over each row several times, while the row stays on chip: in a
//! GPU's registers or shared memory, or in a CPU's cache. The numbers were measured on an H100.

mod sheets;
pub(super) mod staged;

use smallvec::SmallVec;
use xp_device::{Grid, Target};

use crate::engine::loops::folding::{Folding, footprint};
use crate::engine::loops::walk::{
    FILLS_THE_GPU, LINE_BYTES, VECTOR_BYTES, Walks, in_loops, uniform,
};
use crate::engine::loops::{Nest, Observes, Operand, Role, Walk};
use crate::{Result, bail};

pub(super) const THREADS: usize = 256;
pub(super) const MOST_THREADS: usize = 1024;
/// The registers in which a thread holds elements: half of what it can have in the largest block.
const MOST_WORDS: usize = 32;
/// What a thread takes of one array where it can, and the fewest elements that it takes.
const USUAL_BYTES: usize = 64;
const FEWEST_ELEMENTS: usize = 8;
/// The runs of a thread in a small call.
const FEW_RUNS: usize = 4;
/// The shared memory for the totals of a block's warps.
const SHARED_BYTES: usize = 32 << 10;
/// A row that is shorter has too few vectors for its loose ends.
const SHORT_ROW: usize = 64;
/// The least that memory is read in.
const SECTOR_BYTES: usize = 32;
/// A longer row leaves a core's cache, and is better shared between cores.
pub(super) const CACHED_BYTES: usize = 256 << 10;
/// The CPU's loops run along a row. If they are shorter than this, it is faster to go across.
const SHORT_RUN: usize = 32;
/// With partial sums: the threads of a GPU that take rows in turn, and the teams of a CPU.
const SUMMING: [usize; 2] = [1 << 18, 64];
/// The fewest rows of such a team, for its sums to be small beside them; and the most, which bounds the rounding errors.
const TURNS: [usize; 2] = [16, 1024];
/// Fewer elements stay in a GPU's L2, and are better read again by more threads.
const WORTH_TURNS: usize = 1 << 22;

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
    /// At least the size of the accumulator of any one stage.
    pub stage_bytes: usize,
    /// The size of the value that the body can carry from one stage to another.
    pub carried_bytes: Option<usize>,
    /// How many of the inputs are partial sums, and how many teams have their own.
    pub partials: usize,
    pub teams: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Schedule {
    /// A row has `lanes` threads, each with up to `runs` vectors of `width` elements, and at least `full`.
    /// `columns` rows lie side by side among neighbouring threads.
    Held { width: u8, runs: u8, full: u8, lanes: u16, columns: u8, threads: u16 },
    /// Rows wait in shared memory, as vectors of `width` elements. With `ragged` they may begin and end within one.
    Staged { width: u8, ragged: bool },
    /// A block's rows pass through shared memory together.
    Sheets,
    /// With `carries`, the body is given slots for its carried value.
    Cached { independent: bool, carries: bool },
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
    pub launch: RowsLaunch,
}

#[derive(Clone, Debug)]
pub(crate) enum RowsLaunch {
    /// The grid, and the words that tell the schedule how the rows are divided.
    Fixed(Grid, SmallVec<[usize; 3]>),
    /// The grid depends on what the compiled kernel can have.
    Staged(staged::Load),
}

/// Whether an input stays in registers. A small input is read again where it is needed, from a cache.
fn is_held(folding: &Folding, input: &Operand) -> bool {
    input.role == Role::Read && footprint(&folding.nest, input) == input.size * folding.nest.len()
}

/// How many elements of each array a thread can hold, if it has partial sums of so many words for each too.
fn capacity(folding: &Folding, heavy: bool, summed_words: usize) -> usize {
    let held = folding.inputs().filter(|input| is_held(folding, input));
    let words = held.map(|input| input.size.div_ceil(4)).sum::<usize>() + summed_words;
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
        let fits =
            length * abreast.next_power_of_two() <= MOST_THREADS * capacity(&folding, heavy, 0);
        (fits || staged::pays(target, &folding)) && total_bytes * target.warp_size() <= SHARED_BYTES
    };
    fits && length > 0
}

/// How many teams should take the rows in turn, if they can keep partial sums of so many words for each column, and that pays.
/// The operands are as for [`stay_on_chip`], which has agreed.
pub(crate) fn count_teams(
    target: Target,
    nest: Nest,
    reduced: u64,
    heavy: bool,
    words: usize,
) -> Option<usize> {
    let count = nest.operands.len();
    let folding = Folding::new(nest, reduced, count..count);
    let (rows, length, held) =
        (folding.outputs(), folding.length(), capacity(&folding, heavy, words));
    // With more sums, a multiprocessor has registers for a quarter fewer threads. A second wave of teams would nearly double the time.
    let threads = if held * words > MOST_WORDS / 4 { SUMMING[0] / 4 * 3 } else { SUMMING[0] };
    let (wanted, fewest_elements) = match target {
        Target::Cpu => (SUMMING[1], FILLS_THE_GPU),
        _ if target.is_simulated() => (threads * held / length, FILLS_THE_GPU),
        _ => (threads * held / length, WORTH_TURNS),
    };
    let pays = staged::suits(&folding)
        && (target == Target::Cpu || length <= MOST_THREADS * held)
        && folding.nest.len() >= fewest_elements
        && rows >= 4 * TURNS[0];
    // No team is left without rows.
    pays.then(|| rows.div_ceil(rows.div_ceil(wanted).clamp(TURNS[0], TURNS[1])))
}

/// The operands are those of the elements, then `once`, those of the rows. [`stay_on_chip`] has agreed.
pub(crate) fn plan(
    target: Target,
    nest: Nest,
    reduced: u64,
    once: usize,
    needs: RowsNeeds,
) -> Result<RowsPlan> {
    // Partial sums have no say in how a row is loaded, so they count among the outputs.
    let outputs = nest.operands.len() - once - needs.partials..nest.operands.len();
    let folding = Folding::new(nest, reduced, outputs.clone());
    let sums = outputs.start..outputs.start + needs.partials;
    let words = folding.nest.operands[sums.clone()].iter().map(|sum| sum.size.div_ceil(4)).sum();
    // A block with partial sums then has at most half as many threads, each with twice the registers.
    let most = capacity(&folding, needs.heavy, 0).min(2 * capacity(&folding, needs.heavy, words));
    let mut held: SmallVec<_> = folding.inputs().map(|input| is_held(&folding, input)).collect();
    let wide = target == Target::Cpu || !folding.nest.is_narrow();
    let (rows, warp) = (folding.outputs(), target.warp_size());
    let fixed = |blocks: usize, threads: usize, shared: usize, division: &[usize]| {
        if blocks > i32::MAX as usize {
            bail!(Shape, "{rows} rows need {blocks} blocks, more than a launch can have");
        }
        let grid =
            Grid { shared: shared as u32, ..Grid::of_schedule(blocks as u32, threads as u32) };
        Ok(RowsLaunch::Fixed(grid, division.into()))
    };
    let (schedule, walks, launch) = if target == Target::Cpu {
        held.fill(false);
        let area = (folding.nest.len() / 256).clamp(1 << 10, 1 << 16);
        let blocks = needs.teams.unwrap_or(rows.div_ceil(area.div_ceil(folding.length())));
        let launch = fixed(blocks, 1, 0, &[rows.div_ceil(blocks)])?;
        let has_room =
            |bytes| folding.reduced().len() == 1 && bytes * folding.length() <= CACHED_BYTES;
        (
            Schedule::Cached {
                independent: !needs.scatters,
                carries: needs.carried_bytes.is_some_and(has_room),
            },
            in_loops(&folding.nest, Observes::Values),
            launch,
        )
    } else if let Some((sheeting, walks)) = sheets::choose(&folding, needs, warp) {
        held.iter_mut().zip(&walks).for_each(|(is_held, walk)| *is_held &= *walk == Walk::Dense);
        let sheets::Sheeting { lanes, spacing, rows: height, shared_bytes } = sheeting;
        (
            Schedule::Sheets,
            walks,
            fixed(rows.div_ceil(height), THREADS, shared_bytes, &[lanes, spacing, height])?,
        )
    } else if is_staged(&folding, needs, most) {
        let (width, ragged) = staged::vectors(&folding, needs);
        let walks = folding.walks(width);
        let load = staged::Load::new(&folding, width, &walks, &mut held, needs.stage_bytes);
        (Schedule::Staged { width: width as u8, ragged }, walks, RowsLaunch::Staged(load))
    } else {
        let large = folding.nest.len() >= FILLS_THE_GPU;
        let [width, lanes, columns] = if large {
            seats(&folding, needs, most, warp)
        } else {
            few_seats(&folding, most, warp)
        };
        let (threads, step) = ((lanes * columns).max(THREADS), width * lanes);
        let [runs, full] = match large {
            true => {
                run_counts(folding.length().div_ceil(step), folding.length().is_multiple_of(step))
            }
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
        let mut walks =
            if large { folding.walks(width) } else { uniform(&folding.nest, Observes::Values) };
        // A run of partial sums may take several vectors.
        let last = folding.nest.rank() - 1;
        for (sum, walk) in folding.nest.operands[sums.clone()].iter().zip(&mut walks[sums]) {
            let has_vectors =
                sum.strides[last] == 1 && folding.aligned_width(sum, last, width) == width;
            *walk = if has_vectors { Walk::Rows } else { Walk::Strided };
        }
        let teams = needs.teams.unwrap_or(rows);
        (schedule, walks, fixed(teams.div_ceil(threads / lanes), threads, 0, &[teams])?)
    };
    Ok(RowsPlan { schedule, wide, folding, walks, held, launch })
}

/// Whether a program is likely to keep to this length of a row. People choose round numbers for their sizes; but a square
/// is apt to be the scores of a prompt's tokens, whose length passes through all of them.
fn is_round(nest: &Nest, length: usize) -> bool {
    let is_square = nest.shape.iter().filter(|&&extent| extent == length).count() > 1;
    length.is_power_of_two()
        || length.is_multiple_of(1024)
        || matches!(length, 768 | 1536)
        || (!is_square && (length.is_multiple_of(128) || length.is_multiple_of(100)))
}

/// Registers are faster, but need a variant for about every length. So they serve the short rows and the round lengths.
/// Those that come and go, such as a prompt's, share one variant.
fn is_staged(folding: &Folding, needs: RowsNeeds, capacity: usize) -> bool {
    let length = folding.length();
    let is_better = match folding.nest.len() {
        ..FILLS_THE_GPU => length > MOST_THREADS * FEW_RUNS,
        _ => length >= SHORT_ROW && !is_round(&folding.nest, length),
    };
    needs.partials == 0
        && (length > MOST_THREADS * capacity
            || (is_better && staged::suits(folding) && !needs.has_structs))
}

/// How many runs a thread may have, and how many it is sure to. They are rounded to three binary digits,
/// so that few lengths need a variant of their own.
fn run_counts(needed: usize, is_exact: bool) -> [usize; 2] {
    let unit = (needed.next_power_of_two() / 8).max(1);
    let runs = needed.next_multiple_of(unit);
    [runs, if is_exact && runs == needed { runs } else { runs - unit }]
}

/// The width of the vectors, the lanes and the columns. A thread can hold at `most` so many elements of each array.
fn seats(folding: &Folding, needs: RowsNeeds, most: usize, warp: usize) -> [usize; 3] {
    let length = folding.length().next_power_of_two();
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
fn few_seats(folding: &Folding, most: usize, warp: usize) -> [usize; 3] {
    let values = most.min(FEW_RUNS);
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
            let needs = RowsNeeds { heavy, scatters: false, has_structs: false, total_bytes: 8, stage_bytes: 8, carried_bytes: None, partials: 0, teams: None };
            let RowsPlan { schedule, launch, .. } = plan(Target::Sim, nest, 2, 0, needs).unwrap();
            let Schedule::Held { width, runs, full, lanes, threads, .. } = schedule else { return Ok(()) };
            let RowsLaunch::Fixed(grid, _) = launch else { panic!("{launch:?}") };
            let tile = usize::from(threads / lanes);
            let held = |runs: u8| usize::from(runs) * usize::from(width) * usize::from(lanes);
            proptest::prop_assert!((held(full)..=held(runs)).contains(&length), "{schedule:?}");
            proptest::prop_assert!(length.is_multiple_of(width.into()) && usize::from(runs * width) <= MOST_WORDS);
            proptest::prop_assert!(usize::from(threads) <= MOST_THREADS && tile * grid.blocks[0] as usize >= rows);
        }
    }
}
