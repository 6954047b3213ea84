//! The schedules for a body that goes over each row several times, while the row stays on chip: in a
//! GPU's registers, or in a CPU's cache. The numbers were measured on an H100.

use smallvec::SmallVec;

use super::folding::{Folding, footprint};
use crate::device::{Grid, Target};
use crate::plan::walk::{FILLS_THE_GPU, LINE_BYTES, VECTOR_BYTES, WARP, Walks, in_loops, uniform};
use crate::plan::{Nest, Observes, Operand, Role};
use crate::{Result, bail};

const MOST_THREADS: usize = 1024;
/// The registers in which a thread holds elements: half of what it can have in the largest block.
const MOST_WORDS: usize = 32;
/// For the totals of a block's warps.
const SHARED_BYTES: usize = 32 << 10;
/// The least that memory is read in.
const SECTOR_BYTES: usize = 32;
/// A longer row leaves a core's cache, and is better shared between cores.
const CACHED_BYTES: usize = 256 << 10;
/// The CPU's loops run along a row. If they are shorter than this, it is faster to go across.
const SHORT_RUN: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Needs {
    /// The body is long, so few copies of it should be made.
    pub heavy: bool,
    /// It writes to arrays that it indexes itself.
    pub scatters: bool,
    /// Some elements are structs, which vectors do not suit.
    pub has_structs: bool,
    /// Of all its accumulators.
    pub total_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Schedule {
    /// A row has `lanes` threads, each with `runs` vectors of `width` elements. `columns` rows lie side
    /// by side among neighbouring threads.
    Held {
        width: u8,
        runs: u8,
        lanes: u16,
        columns: u8,
        threads: u16,
    },
    Cached {
        independent: bool,
    },
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub schedule: Schedule,
    /// Whether indices need 64 bits.
    pub wide: bool,
    pub folding: Folding,
    /// One of each for each of the nest's operands.
    pub walks: Walks,
    pub held: SmallVec<[bool; 8]>,
    /// The rows of one block.
    pub tile: usize,
    pub grid: Grid,
}

/// Those that are small are read again where they are needed, from a cache.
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
        length * bytes.max(4) <= CACHED_BYTES
            && (is_small || (across.is_none() && reduced_run >= SHORT_RUN))
    } else {
        let abreast = across
            .filter(|_| !is_small)
            .map_or(1, |leader| (SECTOR_BYTES / leader.size).clamp(1, kept_run));
        length * abreast.next_power_of_two() <= MOST_THREADS * capacity(&folding, heavy)
            && total_bytes * WARP <= SHARED_BYTES
    };
    fits && length > 0
}

/// The operands are those of the elements, then `once`, those of the rows. [`stay_on_chip`] has agreed.
pub(crate) fn plan(
    target: Target,
    nest: Nest,
    reduced: u64,
    once: usize,
    needs: Needs,
) -> Result<Plan> {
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
            let large = folding.nest.len() >= FILLS_THE_GPU;
            let [width, values, lanes, columns] =
                if large { seats(&folding, needs) } else { few_seats(&folding, needs) };
            let threads = (lanes * columns).max(tune("THREADS", 128));
            let schedule = Schedule::Held {
                width: width as u8,
                runs: (values / width) as u8,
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
    Ok(Plan { schedule, wide, folding, walks, held, tile, grid })
}

fn tune(name: &str, default: usize) -> usize {
    std::env::var(format!("XP_TUNE_{name}")).map_or(default, |text| text.parse().unwrap())
}

/// The width of the vectors, a thread's elements, the lanes and the columns.
fn seats(folding: &Folding, needs: Needs) -> [usize; 4] {
    let (length, most) = (folding.length().next_power_of_two(), capacity(folding, needs.heavy));
    let last = folding.nest.rank() - 1;
    let size = folding.leader().map_or(4, |leader| leader.size);
    let usual = (tune("BYTES", 64) / size).clamp(1, most);
    let (width, fewest_lanes, columns) = match (runs_across(folding), folding.leader()) {
        (Some(_), _) => {
            let for_totals = SHARED_BYTES / (WARP * needs.total_bytes);
            let columns = folding.innermost()[0]
                .next_power_of_two()
                .min(WARP)
                .min(MOST_THREADS * most / length)
                .min(for_totals);
            (1, 1, 1 << columns.max(1).ilog2())
        }
        (None, Some(leader)) if leader.strides[last] == 1 && !needs.has_structs => {
            let moving = folding
                .inputs()
                .filter(|input| input.role != Role::Count && input.strides[last] != 0);
            let widest = VECTOR_BYTES / moving.map(|input| input.size).max().unwrap_or(size);
            let width = folding.aligned_width(leader, last, widest.min(most));
            // Neighbouring threads should read whole lines, unless the rows are shorter than that.
            (
                width,
                (tune("LINE", LINE_BYTES) / (width * size))
                    .min(WARP)
                    .min(length / width / tune("MINRUNS", 1))
                    .max(1),
                1,
            )
        }
        _ => (1, WARP.min(length), 1),
    };
    let mut lanes = (length / usual.max(width)).max(fewest_lanes);
    // A large block waits long for its last warp, so its threads take more instead.
    while lanes * columns > tune("BLOCK", 256) && 2 * length / lanes <= most
        || lanes * columns > MOST_THREADS
    {
        lanes /= 2;
    }
    [width, length / lanes, lanes, columns]
}

/// As [`seats`], for a call that does not fill the GPU. It has few variants, and they compile quickly.
fn few_seats(folding: &Folding, needs: Needs) -> [usize; 4] {
    let values = capacity(folding, needs.heavy).min(4);
    let lanes = [1, WARP, 256].into_iter().find(|lanes| lanes * values >= folding.length());
    let lanes = lanes.unwrap_or(MOST_THREADS);
    [1, folding.length().div_ceil(lanes).next_power_of_two().max(values), lanes, 1]
}
