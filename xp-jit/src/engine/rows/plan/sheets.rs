//! The schedule for short rows that do not fill whole vectors: when it suits, and how a block's threads share its rows.

use super::{RowsNeeds, SHORT_ROW, THREADS, is_round};
use crate::engine::loops::folding::Folding;
use crate::engine::loops::walk::{FILLS_THE_GPU, VECTOR_BYTES, Walks};
use crate::engine::loops::{Operand, Role, Walk};
use crate::layout::is_contiguous;

/// The most shared memory that a thread takes, and the elements that it takes if its rows are short.
const THREAD_BYTES: usize = 184;
const THREAD_ELEMENTS: usize = 16;
/// With at most so many lanes for a row, a block has enough rows for each sheet to begin with a vector.
const MOST_LANES: usize = THREADS / VECTOR_BYTES;

/// How a block's threads share its rows. `xp::Sheeting` has the first three fields.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sheeting {
    /// The threads that work on one row, which are a power of two.
    pub lanes: usize,
    /// How far apart the rows of one warp lie, so that its lanes meet in few banks of shared memory.
    pub spacing: usize,
    /// The rows of a block.
    pub rows: usize,
    pub shared_bytes: usize,
}

/// The division of the rows and each operand's walk, if the schedule suits. The dense operands are those that get sheets.
pub(super) fn choose(
    folding: &Folding,
    needs: RowsNeeds,
    warp: usize,
) -> Option<(Sheeting, Walks)> {
    let (leader, length) = (folding.leader()?, folding.length());
    let is_dense = |operand: &Operand| {
        matches!(operand.role, Role::Read | Role::Write)
            && is_contiguous(&folding.nest.shape, &operand.strides)
            && operand.address.is_multiple_of(VECTOR_BYTES)
    };
    let bytes: usize =
        folding.inputs().filter(|input| is_dense(input)).map(|input| input.size).sum();
    // Registers do not take such rows, and among staged rows they would leave many lanes idle.
    let has_uneven_vectors =
        length >= SHORT_ROW && !is_round(&folding.nest, length) && leader.size >= 4;
    let suits = folding.nest.len() >= FILLS_THE_GPU
        && !needs.has_structs
        && needs.partials == 0
        && is_dense(leader)
        && length > 2
        && (!(length * leader.size).is_multiple_of(VECTOR_BYTES) || has_uneven_vectors);
    let elements = (THREAD_BYTES / bytes.max(1)).min(2 * THREAD_ELEMENTS);
    if !suits || length > elements * MOST_LANES {
        return None;
    }
    let lanes = length.div_ceil(elements).next_power_of_two();
    let spacing = (lanes >> length.trailing_zeros()).clamp(1, THREADS / warp);
    let rows = THREADS / lanes * (elements.min(THREAD_ELEMENTS) / length.div_ceil(lanes)).max(1);
    let walk = |operand: &Operand| if is_dense(operand) { Walk::Dense } else { Walk::Strided };
    let outputs = folding.output_arrays().iter().map(|_| Walk::Strided);
    let sheeting = Sheeting { lanes, spacing, rows, shared_bytes: rows * length * bytes };
    Some((sheeting, folding.inputs().map(walk).chain(outputs).collect()))
}
