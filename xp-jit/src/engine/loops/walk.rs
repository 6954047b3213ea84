//! The ways in which a schedule gets at an operand's elements. Their C++ is in include/xp/walk/.

use smallvec::SmallVec;

use super::{Nest, Operand, Role};
use crate::layout::is_contiguous;

/// Below this many elements a GPU is not full, so each gets a thread of its own. Such calls then
/// share one variant for each rank, which is also the quickest to compile.
pub(in crate::engine) const FILLS_THE_GPU: usize = 1 << 18;
pub(in crate::engine) const VECTOR_BYTES: usize = 16;
/// The size of a line in the caches.
pub(in crate::engine) const LINE_BYTES: usize = 128;

/// What a body may be able to tell about the way it is run, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Observes {
    /// The body's elements may be copies.
    Values,
    /// The body's elements must be references into memory.
    Addresses,
    /// The elements must be references, and element `i` must be thread `i`'s only one.
    Threads,
}

/// How a schedule gets at one operand's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Walk {
    /// The elements are consecutive all through the loop, and aligned for vectors.
    Dense,
    /// The elements are consecutive along the last axis; on a GPU, aligned for vectors too.
    Rows,
    /// As `Rows`, for a count of which each run begins with a multiple of its width.
    Counted,
    /// The element does not change along the last axis.
    Splat,
    /// The elements are copied one by one, at any strides.
    Strided,
    /// The elements pass through shared memory, or on the CPU through a buffer.
    Staged,
    /// A thread loads its elements once, and keeps them while it goes through their pairs.
    Owned,
    /// The body gets references to the elements, at any strides.
    InPlace,
}

pub(crate) type Walks = SmallVec<[Walk; 8]>;

/// The walk that suits any layout, for every operand.
pub(in crate::engine) fn uniform(nest: &Nest, observes: Observes) -> Walks {
    let walk = if observes == Observes::Values { Walk::Strided } else { Walk::InPlace };
    SmallVec::from_elem(walk, nest.operands.len())
}

/// The walks for the CPU's loops along the last axis.
pub(in crate::engine) fn in_loops(nest: &Nest, observes: Observes) -> Walks {
    let last = nest.rank() - 1;
    let walks = nest.operands.iter().map(|operand| match (observes, operand.strides[last]) {
        (Observes::Values, 1) => Walk::Rows,
        (Observes::Values, 0) if operand.role != Role::Write => Walk::Splat,
        (Observes::Values, _) => Walk::Strided,
        _ => Walk::InPlace,
    });
    walks.collect()
}

/// The best walk of `operand` for runs of `width` elements.
pub(in crate::engine) fn walk(nest: &Nest, operand: &Operand, width: usize) -> Walk {
    let (&inner, outer) = operand.strides.split_last().expect("the nest was padded");
    let aligned = operand.address.is_multiple_of(width * operand.size);
    let runs_within_rows = nest.rank() == 1 || nest.shape[outer.len()].is_multiple_of(width);
    if aligned && is_contiguous(&nest.shape, &operand.strides) {
        Walk::Dense
    } else if width == 1 {
        Walk::Strided
    } else if inner == 0 && (runs_within_rows || outer.iter().all(|&stride| stride == 0)) {
        Walk::Splat
    } else if inner == 1
        && aligned
        && runs_within_rows
        && outer.iter().all(|stride| stride.unsigned_abs().is_multiple_of(width))
    {
        if operand.role == Role::Count { Walk::Counted } else { Walk::Rows }
    } else {
        Walk::Strided
    }
}
