//! The schedule for narrow elements whose last axis is a few channels, as in an RGB image.

use super::{Choice, Division, FoldNeeds, Folding, Schedule, Seating, THREADS};
use crate::engine::loops::walk::{FILLS_THE_GPU, VECTOR_BYTES};
use crate::engine::loops::{Observes, Operand, Role, Walk};
use crate::layout::is_contiguous;

/// The numbers of channels that no vector suits, and that a thread has the registers for.
const CHANNELS: [usize; 4] = [3, 5, 6, 7];
/// So many blocks keep a GPU's memory busy, where all pixels go into each total.
const SHARES: usize = 1024;
/// No thread takes more vectors for one total, which bounds the growth of rounding errors.
const LONGEST_CHAIN: usize = 1024;

/// Turns the folding so that its axes are the pixels and then the channels, if the schedule suits.
pub(super) fn choose(folding: &mut Folding, needs: FoldNeeds) -> Option<Choice> {
    let (&[outputs, length], Some(leader)) = (&folding.nest.shape[..], folding.leader()) else {
        return None;
    };
    let across = outputs < length;
    let (pixels, channels) = (outputs.max(length), outputs.min(length));
    let lies_in_order = |operand: &Operand| {
        let [kept, reduced] = [operand.strides[0], operand.strides[1]];
        operand.role == Role::Read
            && operand.address.is_multiple_of(VECTOR_BYTES)
            && is_contiguous(
                &[pixels, channels],
                &if across { [reduced, kept] } else { [kept, reduced] },
            )
    };
    let suits = CHANNELS.contains(&channels)
        && leader.size <= 2
        && lies_in_order(leader)
        && folding.nest.len() >= FILLS_THE_GPU
        && needs.observes == Observes::Values
        && !needs.heavy
        && folding.inputs().all(|input| matches!(input.role, Role::Read | Role::Count))
        && !folding.output_arrays().iter().any(Operand::is_bundle);
    if !suits {
        return None;
    }
    // A thread's results should not lie much further apart than its inputs do.
    let written =
        folding.output_arrays().iter().filter(|_| !across).map(|output| output.size.div_ceil(2));
    let read = folding.inputs().filter(|input| lies_in_order(input)).map(|input| input.size);
    let width =
        VECTOR_BYTES / read.chain(written).chain([if needs.compound { 4 } else { 1 }]).max()?;
    let inputs = folding.inputs().len();
    let walk = |(at, operand): (usize, &Operand)| {
        let is_dense = match at.checked_sub(inputs) {
            None => lies_in_order(operand),
            Some(_) => {
                let is_aligned = operand.address.is_multiple_of(VECTOR_BYTES);
                !across && operand.role != Role::Count && operand.strides[0] == 1 && is_aligned
            }
        };
        if is_dense { Walk::Dense } else { Walk::Strided }
    };
    let walks = folding.nest.operands.iter().enumerate().map(walk).collect();
    let blocks = (pixels / width).div_ceil(THREADS);
    if across {
        folding.turn_across();
    }
    Some(Choice {
        schedule: Schedule::Pixels { channels: channels as u8, width: width as u8 },
        walks,
        division: Division::Seats(Seating { extents: [1, THREADS, 1] }),
        groups: if across { 1 } else { blocks },
        shares: if across { (blocks / 4).min(SHARES).max(blocks / LONGEST_CHAIN) } else { 1 },
        threads: THREADS,
    })
}
