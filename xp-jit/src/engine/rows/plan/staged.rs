//! The schedule for rows of any length, which wait in shared memory: its vectors, and the size of a row's team.

use xp_device::{Grid, Target};

use super::{MOST_THREADS, RowsNeeds, is_held, runs_across};
use crate::engine::loops::folding::Folding;
use crate::engine::loops::walk::VECTOR_BYTES;
use crate::engine::loops::{Role, Walk};
use crate::{Result, bail};

const LARGEST_CLUSTER: usize = 16;
/// Any row of up to so many elements can stay on chip.
const LONGEST: usize = 1 << 18;
/// A longer row can too, if it has at most so many bytes and there are enough rows to fill the GPU with clusters.
const MOST_BYTES: usize = 4 << 20;
/// The fewest rows that fill a GPU, with a cluster for each or with a block.
const ENOUGH_ROWS: [usize; 2] = [16, 64];
/// The shared memory that a thread takes, where the teams can be large enough for that. Within a cluster it takes more, since
/// each total costs more there.
const THREAD_BYTES: [usize; 2] = [128, 256];
/// The most inputs that wait in shared memory take so many bytes for each vector.
const MOST_VECTOR_BYTES: usize = 128;
/// The threads of a block of small teams, or of one in a cluster that can still grow.
const THREADS: usize = 128;
/// The most threads of a block that has a row to itself.
const LARGEST_BLOCK: usize = 256;
/// Fewer lanes would not read a whole line together.
const FEWEST_LANES: usize = 8;
/// The most shared memory for the totals of a team's warps.
const BOARD_BYTES: usize = 16 << 10;
/// This many threads keep a GPU busy.
const BUSY_THREADS: usize = 1 << 17;

/// Whether memory runs along the rows, for long enough to load vectors.
pub(super) fn suits(folding: &Folding) -> bool {
    let last = folding.nest.rank() - 1;
    runs_across(folding).is_none()
        && folding.leader().is_some_and(|leader| leader.strides[last] == 1)
        && folding.innermost()[1] >= 32
}

/// Whether rows that are too long for registers are better kept on chip than read again by several kernels.
pub(super) fn pays(target: Target, folding: &Folding) -> bool {
    let held = folding.inputs().filter(|input| is_held(folding, input));
    let bytes = held.map(|input| input.size).sum::<usize>().max(1).saturating_mul(folding.length());
    let (rows, is_usual) = (folding.outputs(), folding.length() <= LONGEST);
    suits(folding)
        && match target.has_clusters() {
            false => is_usual && rows >= ENOUGH_ROWS[1],
            true => is_usual || (bytes <= MOST_BYTES && rows >= ENOUGH_ROWS[0]),
        }
}

/// The width of the vectors, and whether rows may begin and end within one.
pub(super) fn vectors(folding: &Folding, needs: RowsNeeds) -> (usize, bool) {
    let last = folding.nest.rank() - 1;
    let Some(leader) = folding.leader().filter(|_| suits(folding) && !needs.has_structs) else {
        return (1, false);
    };
    let moving = folding.inputs().filter(|one| one.role != Role::Count && one.strides[last] != 0);
    let size = moving.map(|input| input.size).max().unwrap_or(leader.size);
    let widest = (VECTOR_BYTES / size).min(if needs.heavy { 4 } else { VECTOR_BYTES });
    match folding.reduced().len() {
        1 => (widest, widest > 1),
        _ => (folding.aligned_width(leader, last, widest), false),
    }
}

/// What the size of a team depends on, of one call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Load {
    rows: usize,
    /// The most vectors in a row.
    vectors: usize,
    /// The bytes of one vector of each input that waits in shared memory.
    bytes: usize,
    /// The bytes that each warp of a team takes on the board where they leave their totals.
    board_bytes: usize,
}

/// What a compiled kernel can have on its device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Room {
    pub shared_bytes: usize,
    pub cluster_blocks: usize,
}

/// How threads share the rows. This is `xp::Teaming`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Teaming {
    /// The threads of one block that work on one row: a power of two within a warp, or else the whole block.
    pub lanes: usize,
    /// The blocks that work on one row, which are a power of two.
    pub blocks: usize,
    /// How many of its vectors a thread has in shared memory at a time.
    pub kept: usize,
}

impl Load {
    /// `walks` and `held` have an entry for each input. Only those that are loaded as vectors stay held.
    pub(super) fn new(
        folding: &Folding,
        width: usize,
        walks: &[Walk],
        held: &mut [bool],
        stage_bytes: usize,
    ) -> Self {
        let mut bytes = 0;
        for ((input, walk), is_held) in folding.inputs().zip(walks).zip(held) {
            *is_held &= *walk == Walk::Rows && width > 1 && bytes < MOST_VECTOR_BYTES;
            bytes += usize::from(*is_held) * width * input.size;
        }
        Self {
            rows: folding.outputs(),
            vectors: folding.length() / width,
            bytes,
            board_bytes: 2 * stage_bytes,
        }
    }

    pub(crate) fn teaming(self, target: Target, room: Room) -> Result<(Teaming, Grid)> {
        let Self { rows, vectors, bytes, board_bytes } = self;
        // On `sim`, one block stands for a cluster.
        let (warp, is_simulated) = (target.warp_size(), target.is_simulated());
        let busy_steps = rows.saturating_mul(vectors) / BUSY_THREADS;
        let [few, many] =
            THREAD_BYTES.map(|most| busy_steps.min(most / bytes.max(VECTOR_BYTES)).max(2));
        let is_alone = vectors.div_ceil(few) <= LARGEST_BLOCK;
        let team = vectors.div_ceil(if is_alone { few } else { many });
        let (lanes, blocks, threads) = if team <= warp {
            (team.next_power_of_two().max(FEWEST_LANES), 1, THREADS)
        } else {
            let fitting = room.shared_bytes.saturating_sub(BOARD_BYTES) / bytes.max(1);
            let of_block = (MOST_THREADS.min(fitting) / warp).max(2);
            let of_team = (BOARD_BYTES / board_bytes)
                .clamp(2, if is_simulated { of_block } else { usize::MAX });
            let most_blocks = room.cluster_blocks.min(LARGEST_CLUSTER).min(of_team / 2);
            let wanted = if is_alone { 1 } else { team.div_ceil(THREADS).next_power_of_two() };
            let blocks = wanted.min(1 << most_blocks.ilog2());
            let most = of_block.min(of_team / blocks) * warp;
            let lanes = team.div_ceil(blocks).next_multiple_of(warp).min(most);
            (lanes, blocks, if is_simulated { lanes * blocks } else { lanes })
        };
        let needed = vectors.div_ceil(lanes * blocks);
        let board = (lanes / warp * blocks * board_bytes).next_multiple_of(VECTOR_BYTES);
        let fitting = (room.shared_bytes - board).checked_div(threads * bytes).unwrap_or(needed);
        // If a row does not fit, it passes through in pieces. Those may as well be small.
        let kept = if needed <= fitting { needed } else { fitting.clamp(1, few) };
        let count = rows
            .div_ceil((threads / (lanes * blocks)).max(1))
            .saturating_mul(if is_simulated { 1 } else { blocks });
        if count > i32::MAX as usize {
            bail!(Shape, "{rows} rows need {count} blocks, more than a launch can have");
        }
        let mut grid = Grid::of_schedule(count as u32, threads as u32);
        grid.shared = (board + kept * threads * bytes) as u32;
        grid.cluster = (blocks > 1 && !is_simulated).then_some([blocks as u32, 1, 1]);
        Ok((Teaming { lanes, blocks, kept }, grid))
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::proptests::seeded())]

    #[test]
    fn a_team_fits_the_device(
        (rows, vectors, shift, bytes) in (1usize..100_000, 4usize..1 << 20, 0u32..18, 0usize..40),
        (shared_bytes, cluster_blocks) in (40usize << 10..227 << 10, 1usize..19),
        name in proptest::sample::select(&["sim", "sim64", "sm_90", "gfx942"][..]),
    ) {
        let target: Target = name.parse().unwrap();
        let warp = target.warp_size();
        let load = Load { rows, vectors: (vectors >> shift).max(4), bytes: 2 * bytes, board_bytes: 8 << (shift % 9) };
        let (Teaming { lanes, blocks, .. }, grid) = load.teaming(target, Room { shared_bytes, cluster_blocks }).unwrap();
        let threads = grid.thread_count() as usize;
        proptest::prop_assert!(threads <= MOST_THREADS && threads.is_multiple_of(warp) && grid.shared as usize <= shared_bytes);
        proptest::prop_assert!(blocks.is_power_of_two() && blocks <= cluster_blocks && (lanes > warp || blocks == 1));
        proptest::prop_assert!(grid.block_count() as usize * threads >= rows * lanes * blocks);
    }
}
