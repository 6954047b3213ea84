//! Chooses the schedule of an elementwise call. The schedules are in engine/map/schedules/.

use xp_device::{Grid, Target};

use crate::Result;
use crate::engine::loops::walk::{FILLS_THE_GPU, VECTOR_BYTES, Walks, in_loops, uniform, walk};
use crate::engine::loops::{Nest, Observes, Operand, Role, Walk};

const SHARED_BYTES: usize = 48 << 10;
/// CuPy's, which snippets that look at their thread may count on.
const PLAIN_THREADS: u32 = 128;
const LANE_THREADS: usize = 256;

/// What the planner needs to know about a body and a call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MapNeeds {
    pub observes: Observes,
    /// The body is long, so few copies of it should be made.
    pub heavy: bool,
    /// The body writes to arrays that it indexes itself.
    pub scatters: bool,
    pub block_size: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Schedule {
    Plain,
    Lanes { width: u16, runs: u16, threads: u16 },
    Tiles { height: u16, width: u16, threads: u16 },
    Loops { independent: bool },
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
    let Choice { schedule, walks, tile, blocks, threads } = match needs.observes {
        Observes::Threads => plain(&nest, needs),
        _ if target == Target::Cpu => loops(&mut nest, needs),
        _ if nest.len() < FILLS_THE_GPU => lanes(&nest, [1, 1], uniform(&nest, needs.observes)),
        Observes::Addresses => {
            lanes(&nest, [1, if needs.heavy { 1 } else { 4 }], uniform(&nest, needs.observes))
        }
        Observes::Values => tiles(&mut nest).unwrap_or_else(|| vectors(&nest, needs)),
    };
    nest.check_blocks(blocks)?;
    let wide = target == Target::Cpu || !nest.is_narrow();
    Ok(MapPlan {
        schedule,
        wide,
        nest,
        walks,
        tile,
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
    let most = if needs.heavy { 4 } else { VECTOR_BYTES };
    let mut width = (VECTOR_BYTES / size).min(most);

    let scalar = |operand: &&Operand, width| walk(nest, operand, width) == Walk::Strided;
    let repeats = |operand: &&Operand| operand.strides.contains(&0);
    // Single loads that lie a long run apart would each need a cache line of their own.
    if in_memory().any(|operand| scalar(&operand, width) && !repeats(&operand)) {
        width = width.min(4);
    }
    // Neighbouring threads must store to neighbouring memory, and without any vector nothing is won.
    if in_memory().any(|operand| scalar(&operand, width) && operand.role == Role::Write)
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
    let area = (nest.len() / 256).next_power_of_two().clamp(64, 16384);
    // Where memory runs down the columns, a tile is as tall as it can be.
    let tall = (area / nest.shape[last - 1]).max(16);
    let width = nest.shape[last].min(if crosswise || by_columns { tall } else { area });
    let walks = in_loops(nest, needs.observes);
    let independent = needs.observes == Observes::Values && !needs.scatters;
    tiled(nest, Schedule::Loops { independent }, walks, [area / width, width], 1)
}

#[cfg(test)]
mod tests;
