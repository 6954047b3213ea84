//! Chooses the schedule of a scan. The schedules are in engine/scan/schedules/, and `Course` there explains
//! columns, positions and rows.
//!
//! Nothing here depends on the number of cores or multiprocessors, so neither does the order in
//! which elements are combined.

use std::cmp::Reverse;

use xp_device::{Grid, Target};

use crate::Result;
use crate::engine::loops::nest::spacing;
use crate::engine::loops::walk::{FILLS_THE_GPU, VECTOR_BYTES, Walks, uniform, walk};
use crate::engine::loops::{Nest, Observes, Role, Walk};
use crate::engine::reduce::plan::FoldNeeds;
use crate::layout::{Shape, contiguous_strides};

pub(crate) const THREADS: usize = 256;
/// What a thread holds of a tile, going by the widest operand.
const HELD_BYTES: usize = 128;
/// The most tiles on the CPU, where a tile reads the totals of all earlier tiles in its row.
const MOST_CHUNKS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Schedule {
    Tiles { columns: u8, width: u8, runs: u8 },
    Columns { batch: u8 },
    Chunks { columns: u16 },
}

#[derive(Debug)]
pub(crate) struct ScanPlan {
    pub schedule: Schedule,
    /// Whether indices need 64 bits.
    pub wide: bool,
    /// The columns' axes, then the positions'. Each group has at least one.
    pub nest: Nest,
    /// The number of axes in the first group.
    pub across: usize,
    /// The length of a row.
    pub length: usize,
    /// The walk of each of the nest's operands.
    pub walks: Walks,
    /// The length of a tile, in positions.
    pub tile_length: usize,
    /// How many totals the ledger holds. With none, no row crosses from one tile into the next.
    pub entries: usize,
    pub grid: Grid,
}

impl ScanPlan {
    pub(crate) fn positions(&self) -> usize {
        self.nest.shape[self.across..].iter().product()
    }
}

/// Bit `k` of `scanned` stands for axis `k`. No axis has the extent 0.
pub(crate) fn plan(
    target: Target,
    mut nest: Nest,
    scanned: u64,
    needs: FoldNeeds,
) -> Result<ScanPlan> {
    let is_scanned = |axis: &usize| scanned >> axis & 1 == 1;
    let length = (0..nest.rank()).filter(is_scanned).map(|axis| nest.shape[axis]).product();
    let across = arrange(&mut nest, is_scanned);
    let columns: usize = nest.shape[..across].iter().product();
    let positions = nest.len() / columns;
    let mut walks = uniform(&nest, needs.observes);
    let (is_plain, warp) = (!needs.heavy && !needs.compound, target.warp_size());

    // With the columns and positions of a block.
    let (schedule, strip, tile_length) = if target == Target::Cpu {
        let strip = if columns == 1 { 1 } else { 256 };
        let area = (nest.len() / MOST_CHUNKS).max(1 << 14);
        let chunk = area.div_ceil(columns.min(strip));
        // Whole rows need no first pass, and are kept together if that leaves enough blocks.
        let whole = length <= chunk || positions / length * columns.div_ceil(strip) >= 16;
        let tile_length = if whole { chunk.next_multiple_of(length) } else { chunk };
        (Schedule::Chunks { columns: strip as u16 }, strip, tile_length)
    } else if columns >= warp && (length <= 32 || nest.len() / length >= FILLS_THE_GPU / 2) {
        (Schedule::Columns { batch: if is_plain { 4 } else { 1 } }, columns, length)
    } else {
        let strip = columns.next_power_of_two().min(warp);
        let (mut width, mut held) = (1, 4);
        if nest.len() >= FILLS_THE_GPU && !needs.heavy && needs.observes == Observes::Values {
            let size = nest.operands.iter().map(|operand| operand.size).max().unwrap_or(4);
            // A thread holds few accumulators that may be large, but it still loads them as vectors.
            let widest = if needs.compound { held } else { VECTOR_BYTES };
            if columns == 1 {
                width = vectors(&nest, (VECTOR_BYTES / size).min(widest), &mut walks);
            }
            if !needs.compound {
                held = (HELD_BYTES / size).min(if width * strip > 1 { 32 } else { 16 });
            }
        }
        let runs = held / width;
        let schedule =
            Schedule::Tiles { columns: strip as u8, width: width as u8, runs: runs as u8 };
        (schedule, strip, THREADS / strip * held)
    };

    let (tiles, strips) = (positions.div_ceil(tile_length), columns.div_ceil(strip));
    let crosses = tiles > 1 && !tile_length.is_multiple_of(length);
    let (blocks, threads, entries) = match schedule {
        // Each level of look_back.cuh has an entry for each `radix` of the level below. An entry takes whole sectors of the cache.
        Schedule::Tiles { .. } => {
            let radix = THREADS / strip;
            (tiles * strips, THREADS, (tiles + tiles / (radix - 1)) * strips * strip.max(4))
        }
        Schedule::Columns { .. } => ((tiles * columns).div_ceil(THREADS), THREADS, 0),
        Schedule::Chunks { .. } => (tiles * strips, 1, tiles * columns),
    };
    nest.check_blocks(blocks)?;
    let in_order = crosses && target != Target::Cpu;
    let grid = Grid { in_order, ..Grid::of_schedule(blocks as u32, threads as u32) };
    let wide =
        target == Target::Cpu || !nest.is_narrow() || tiles * tile_length > i32::MAX as usize;
    let entries = if crosses { entries } else { 0 };
    Ok(ScanPlan { schedule, wide, nest, across, length, walks, tile_length, entries, grid })
}

/// The kept axes that lie closer than every scanned one become the columns. The other kept axes count
/// the rows, and the scanned ones follow in their own order. Returns how many axes the columns have.
fn arrange(nest: &mut Nest, is_scanned: impl Fn(&usize) -> bool) -> usize {
    let leader =
        nest.operands.iter().min_by_key(|one| (one.role != Role::Write, Reverse(one.size)));
    // Without any array there is one element.
    let strides =
        leader.map_or_else(|| contiguous_strides(&nest.shape), |leader| leader.strides.clone());
    let moving = (0..nest.rank()).filter(|axis| is_scanned(axis) && nest.shape[*axis] > 1);
    let closest = moving.map(|axis| spacing(strides[axis])).min().unwrap_or(0);
    let is_across = |axis: &usize| !is_scanned(axis) && spacing(strides[*axis]) < closest;
    let mut order: Shape = (0..nest.rank()).collect();
    order.sort_by_key(|axis| match is_scanned(axis) {
        true => (2, Reverse(0)),
        false => (u8::from(!is_across(axis)), Reverse(spacing(strides[*axis]))),
    });
    let across = order.iter().filter(|axis| is_across(axis)).count();
    nest.permute(&order);
    let across = nest.merge_apart(across);
    if across == nest.rank() {
        nest.insert_axis(across);
    }
    if across == 0 {
        nest.insert_axis(0);
    }
    across.max(1)
}

/// Sets the walks for runs of `width` positions and returns that, if the outputs can be stored so.
fn vectors(nest: &Nest, width: usize, walks: &mut Walks) -> usize {
    // The one column has an axis of its own, along which nothing moves.
    let mut line = nest.clone();
    line.merge();
    let of = |operand| match walk(&line, operand, width) {
        // A point of the course has no flat position.
        Walk::Dense | Walk::Counted => Walk::Rows,
        other => other,
    };
    let chosen: Walks = line.operands.iter().map(of).collect();
    let scatters = |(walk, role)| walk == Walk::Strided && role == Role::Write;
    if chosen.iter().copied().zip(line.operands.iter().map(|one| one.role)).any(scatters) {
        return 1;
    }
    *walks = chosen;
    width
}
