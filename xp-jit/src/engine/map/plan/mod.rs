//! Chooses the schedule of an elementwise call. The schedules are in engine/map/schedules/.

pub(super) mod shifts;

use smallvec::SmallVec;
use xp_device::{Grid, Target};

use self::shifts::Shifts;
use crate::Result;
use crate::engine::loops::walk::{FILLS_THE_GPU, VECTOR_BYTES, Walks, in_loops, uniform, walk};
use crate::engine::loops::{Nest, Observes, Operand, Role, Walk, sides};

const SHARED_BYTES: usize = 48 << 10;
/// CuPy's, which snippets that look at their thread may count on.
const PLAIN_THREADS: u32 = 128;
const LANE_THREADS: usize = 256;
/// A call of fewer elements does not repay the clearing and emptying of bins.
const WORTH_BINS: usize = 1 << 15;
/// The threads of a block with bins, the fewest elements that such a block takes, and the most such blocks.
const SWEEPS: [usize; 3] = [512, 8192, 512];
/// The elements of a CPU's tile that has bins.
const BINNED_AREA: usize = 1 << 16;
/// The height and width of a CPU's tile whose transposed inputs are copied, which loops.cuh has too; and the most bytes
/// that those copies take for each element.
const COPIED_TILE: [usize; 2] = [64, 256];
const COPIED_BYTES: usize = 16;

/// What the planner needs to know about a body and a call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MapNeeds<'a> {
    pub observes: Observes,
    /// The body is long, so few copies of it should be made.
    pub heavy: bool,
    /// The body writes to arrays that it indexes itself.
    pub scatters: bool,
    /// The body can gather its atomic updates in a block's own bins.
    pub has_bins: bool,
    pub block_size: Option<u32>,
    /// The operands that are coordinates along an axis on which the body takes neighbours, with how far it steps.
    pub margins: &'a [(usize, usize)],
}

/// For each axis of the loop, how many elements at either end have neighbours beyond it.
pub(crate) type Margins = SmallVec<[usize; 2]>;

impl MapNeeds<'_> {
    /// The margin of one axis. No other axis can have been merged with one that has a coordinate.
    fn margin(&self, nest: &Nest, axis: usize) -> usize {
        let own = self.margins.iter().find(|(at, _)| nest.operands[*at].strides[axis] != 0);
        own.map_or(0, |&(_, margin)| margin.min(i32::MAX as usize))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Schedule {
    Plain,
    Lanes {
        width: u16,
        runs: u16,
        threads: u16,
    },
    /// As `Lanes`, with few blocks that have bins.
    Sweeps {
        width: u16,
        runs: u16,
        threads: u16,
    },
    Tiles {
        height: u16,
        width: u16,
        threads: u16,
    },
    Shifts {
        depth: u8,
        height: u8,
        width: u16,
        threads: u16,
    },
    Loops {
        independent: bool,
        has_bins: bool,
    },
    Pairs {
        runs: u16,
        height: u16,
        threads: u16,
    },
}

#[derive(Debug)]
pub(crate) struct MapPlan {
    pub schedule: Schedule,
    /// Whether indices need 64 bits.
    pub wide: bool,
    pub nest: Nest,
    /// The walk of each of the nest's operands.
    pub walks: Walks,
    /// The height and width of a block's tile of the last two axes, if the schedule has tiles.
    pub tile: Option<[usize; 2]>,
    /// One for each operand, if the schedule has shifts.
    pub shifts: Shifts,
    /// Empty unless the body has margins and the schedule uses them.
    pub margins: Margins,
    pub grid: Grid,
}

struct Choice {
    schedule: Schedule,
    walks: Walks,
    tile: Option<[usize; 2]>,
    blocks: usize,
    threads: u32,
}

pub(crate) fn plan(target: Target, mut nest: Nest, needs: MapNeeds) -> Result<MapPlan> {
    if needs.observes != Observes::Threads {
        nest.follow_memory();
    }
    nest.merge();
    nest.pad(1);
    let mut shifts = Shifts::new();
    let choice = pairs(target, &mut nest, needs).unwrap_or_else(|| match needs.observes {
        Observes::Threads => plain(&nest, needs),
        _ if target == Target::Cpu => loops(&mut nest, needs),
        Observes::Values if needs.has_bins && nest.len() >= WORTH_BINS => sweeps(&nest, needs),
        _ if nest.len() < FILLS_THE_GPU => lanes(&nest, [1, 1], uniform(&nest, needs.observes)),
        Observes::Addresses => {
            lanes(&nest, [1, if needs.heavy { 1 } else { 4 }], uniform(&nest, needs.observes))
        }
        Observes::Values => tiles(&mut nest).unwrap_or_else(|| {
            let lanes = vectors(&nest, needs);
            let has_vectors = !matches!(lanes.schedule, Schedule::Lanes { width: 1, .. });
            let choice;
            (choice, shifts) =
                shifts::choose(&mut nest, needs, has_vectors).unwrap_or((lanes, Shifts::new()));
            choice
        }),
    });
    let Choice { schedule, walks, tile, blocks, threads } = choice;
    nest.check_blocks(blocks)?;
    let wide = target == Target::Cpu || !nest.is_narrow();
    let has_margins = !needs.margins.is_empty()
        && matches!(schedule, Schedule::Shifts { .. } | Schedule::Loops { .. });
    let margins = (0..if has_margins { nest.rank() } else { 0 })
        .map(|axis| needs.margin(&nest, axis))
        .collect();
    Ok(MapPlan {
        margins,
        schedule,
        wide,
        nest,
        walks,
        tile,
        shifts,
        grid: Grid::of_schedule(blocks as u32, threads),
    })
}

fn plain(nest: &Nest, needs: MapNeeds) -> Choice {
    let threads = nest.len().min(needs.block_size.unwrap_or(PLAIN_THREADS) as usize);
    let (walks, blocks) = (uniform(nest, needs.observes), nest.len().div_ceil(threads));
    Choice { schedule: Schedule::Plain, walks, tile: None, blocks, threads: threads as u32 }
}

fn lanes(nest: &Nest, [width, runs]: [usize; 2], walks: Walks) -> Choice {
    let threads = LANE_THREADS;
    let share = width * runs * threads;
    Choice {
        schedule: Schedule::Lanes {
            width: width as u16,
            runs: runs as u16,
            threads: threads as u16,
        },
        walks,
        tile: None,
        blocks: nest.len() / share + (nest.len() % share).div_ceil(threads),
        threads: threads as u32,
    }
}

/// The widest runs that pay, and enough of them to keep at least 16 bytes of an operand in flight.
fn vectors(nest: &Nest, needs: MapNeeds) -> Choice {
    let in_memory = || nest.operands.iter().filter(|operand| operand.role != Role::Count);
    let moves = |operand: &&Operand| operand.strides[nest.rank() - 1] != 0;
    let size = in_memory().filter(moves).map(|operand| operand.size).max().unwrap_or(4);
    let most = if needs.heavy { 8 } else { VECTOR_BYTES };
    let mut width = (VECTOR_BYTES / size).min(most);

    let scalar = |operand: &&Operand, width| walk(nest, operand, width) == Walk::Strided;
    let repeats = |operand: &&Operand| operand.strides.contains(&0);
    // Single loads that lie a long run apart would each need a cache line of their own.
    if in_memory().any(|operand| scalar(&operand, width) && !repeats(&operand)) {
        width = width.min(4);
    }
    // Neighbouring threads must store to neighbouring memory, and without any vector nothing is won.
    // The neighbours that a body takes are single loads too.
    if in_memory().any(|operand| scalar(&operand, width) && operand.role == Role::Write)
        || !needs.margins.is_empty()
        || in_memory().filter(moves).all(|operand| scalar(&operand, width))
    {
        width = 1;
    }
    // With only one operand of full size, a block would end sooner than the GPU can start the next.
    let is_lone = in_memory().filter(|operand| !repeats(operand)).count() == 1;
    let bytes = if is_lone { 2 * VECTOR_BYTES } else { VECTOR_BYTES };
    let runs = if needs.heavy { 1 } else { (bytes / (width * size)).min(4) };
    lanes(nest, [width, runs], nest.operands.iter().map(|one| walk(nest, one, width)).collect())
}

fn sweeps(nest: &Nest, needs: MapNeeds) -> Choice {
    let ([threads, fewest, most], choice) = (SWEEPS, vectors(nest, needs));
    let Schedule::Lanes { width, runs, .. } = choice.schedule else {
        unreachable!("`vectors` gives lanes")
    };
    let schedule = Schedule::Sweeps { width, runs, threads: threads as u16 };
    Choice { schedule, blocks: (nest.len() / fewest).min(most), threads: threads as u32, ..choice }
}

/// The axis along which an input's elements lie closest, if that is not the last one.
fn crosswise_axis(operand: &Operand) -> Option<usize> {
    let steps = operand.strides.iter().map(|stride| stride.unsigned_abs()).enumerate();
    let (axis, _) = steps.filter(|&(_, step)| step != 0).min_by_key(|&(_, step)| step)?;
    let last = operand.strides.len() - 1;
    (operand.role == Role::Read && axis != last && operand.strides[last] != 0).then_some(axis)
}

/// If some input is transposed, brings its closest axis next to the last. Rows that are short need
/// no such help: one block covers many of them anyway.
fn pair_axes(nest: &mut Nest) -> bool {
    let axis = nest.operands.iter().find_map(crosswise_axis);
    let Some(axis) = axis.filter(|_| nest.shape[nest.rank() - 1] >= 32) else { return false };
    nest.bring_inward(axis);
    true
}

fn tiled(nest: &Nest, schedule: Schedule, walks: Walks, tile: [usize; 2], threads: u32) -> Choice {
    let blocks = tile_counts(&nest.shape, tile).product();
    Choice { schedule, walks, tile: Some(tile), blocks, threads }
}

/// How many tiles there are along each axis.
pub(crate) fn tile_counts(shape: &[usize], tile: [usize; 2]) -> impl Iterator<Item = usize> {
    let (outer, last_two) = shape.split_at(shape.len() - 2);
    outer
        .iter()
        .copied()
        .chain(last_two.iter().zip(tile).map(|(extent, side)| extent.div_ceil(side)))
}

fn tiles(nest: &mut Nest) -> Option<Choice> {
    if !pair_axes(nest) {
        return None;
    }
    let rows = nest.rank() - 2;
    let wants_staging = |operand: &Operand| crosswise_axis(operand) == Some(rows);
    let bytes: usize =
        nest.operands.iter().filter(|one| wants_staging(one)).map(|one| one.size).sum();
    let [height, width, threads] = match (nest.shape[rows], bytes) {
        (..=4, _) => [4, 256, 256],
        (5..=32, _) => [16, 64, 256],
        (_, ..=8) => [64, 64, 512],
        _ => [32, 32, 256],
    };
    // A tile would be mostly empty, and the caches can serve so few columns.
    if 2 * nest.shape[rows + 1] < width {
        return None;
    }
    let mut room = SHARED_BYTES;
    let walks = nest.operands.iter().map(|operand| {
        let needed = (height * (width + 1) * operand.size).next_multiple_of(16);
        match room.checked_sub(needed).filter(|_| wants_staging(operand)) {
            Some(left) => {
                room = left;
                Walk::Staged
            }
            None => Walk::Strided,
        }
    });
    let schedule =
        Schedule::Tiles { height: height as u16, width: width as u16, threads: threads as u16 };
    Some(tiled(nest, schedule, walks.collect(), [height, width], threads as u32))
}

/// For a table whose columns have bundles of their own, which are the same all along some other axis.
fn pairs(target: Target, nest: &mut Nest, needs: MapNeeds) -> Option<Choice> {
    let last = nest.rank() - 1;
    let of_columns =
        || nest.operands.iter().filter(|one| one.is_bundle() && one.strides[last] != 0);
    of_columns().next().filter(|_| needs.observes == Observes::Values && !needs.scatters)?;
    let rows = (0..last).filter(|&axis| of_columns().all(|bundle| bundle.strides[axis] == 0));
    let rows = rows.max_by_key(|&axis| nest.shape[axis]).filter(|_| nest.shape[last] >= 16)?;
    let walk = |operand: &Operand| match [rows, last].map(|axis| operand.strides[axis]) {
        [_, 1] if operand.role == Role::Write => Walk::Rows,
        _ if operand.role == Role::Write => Walk::Strided,
        [0, _] => Walk::Owned,
        [_, 0] => Walk::Staged,
        _ => Walk::Strided,
    };
    let [held, staged] = [Walk::Owned, Walk::Staged].map(|wanted| {
        nest.operands.iter().filter(|one| walk(one) == wanted).map(Operand::bytes).sum::<usize>()
    });
    let (height, runs) =
        (sides::tile(staged)?.min(128), sides::runs(target, held, nest.shape[last]));
    let threads = match (target, nest.shape[last]) {
        (Target::Cpu, _) => 1,
        (_, ..96) => target.warp_size(),
        _ => sides::THREADS,
    };
    let walks = nest.operands.iter().map(walk).collect();
    nest.bring_inward(rows);
    // A small table is cut into lower tiles, so that it still has blocks for the whole device.
    let tile =
        [(nest.len() / (runs * threads * 2048)).clamp(height.min(16), height), runs * threads];
    let schedule =
        Schedule::Pairs { runs: runs as u16, height: height as u16, threads: threads as u16 };
    Some(tiled(nest, schedule, walks, tile, threads as u32))
}

/// Tiles depend on the layouts alone, not on the number of cores. So results do not either, though
/// the last few elements of a row go through the scalar forms of the math functions.
fn loops(nest: &mut Nest, needs: MapNeeds) -> Choice {
    let crosswise = pair_axes(nest);
    nest.pad(2);
    let last = nest.rank() - 1;
    // Rows of a few elements are all overhead, so such a tile is run down its columns.
    let by_columns = nest.shape[last] < 8 && nest.shape[last - 1] > 4 * nest.shape[last];
    if by_columns {
        nest.swap_inner();
    }
    let has_bins = needs.has_bins && nest.len() >= WORTH_BINS;
    let area = if has_bins {
        BINNED_AREA
    } else {
        (nest.len() / 256).next_power_of_two().clamp(64, 16384)
    };
    let mut walks = in_loops(nest, needs.observes);
    // Transposed inputs are first copied to buffers, a tile at a time.
    let mut room =
        if crosswise && !by_columns && nest.len() >= FILLS_THE_GPU { COPIED_BYTES } else { 0 };
    for (operand, walk) in nest.operands.iter().zip(&mut walks) {
        if *walk == Walk::Strided
            && crosswise_axis(operand) == Some(last - 1)
            && operand.size <= room
        {
            (*walk, room) = (Walk::Staged, room - operand.size);
        }
    }
    // Where memory runs down the columns, a tile is otherwise as tall as it can be.
    let tall = (area / nest.shape[last - 1]).max(16);
    let width = nest.shape[last].min(if crosswise || by_columns { tall } else { area });
    let is_copied = walks.contains(&Walk::Staged);
    let tile = if is_copied { COPIED_TILE } else { [area / width, width] };
    let independent = needs.observes == Observes::Values && !needs.scatters;
    tiled(nest, Schedule::Loops { independent, has_bins }, walks, tile, 1)
}

#[cfg(test)]
mod tests;
