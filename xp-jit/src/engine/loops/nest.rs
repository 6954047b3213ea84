//! A nest of loops over several operands, and the rearrangements that leave its meaning alone:
//! after each, the same sets of elements are still visited together.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::walk::VECTOR_BYTES;
use crate::layout::{Shape, Strides, is_contiguous, reach};
use crate::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Read,
    Write,
    /// Not an array, but a number such as each element's position in C order, which moves about like one. It is never
    /// negative, and its least value is 0.
    Count,
    /// It is read, and each of its elements is a bundle of so many items, which lie apart.
    Bundle(u8),
}

#[derive(Clone, Debug)]
pub(crate) struct Operand {
    pub role: Role,
    /// The size of one element in bytes, or of one item of a bundle. It is 1 for a count.
    pub size: usize,
    /// The address of the first element that is visited.
    pub address: usize,
    /// The stride along each axis of the nest, in elements.
    pub strides: Strides,
}

impl Operand {
    pub(crate) fn count(strides: Strides) -> Self {
        Self { role: Role::Count, size: 1, address: 0, strides }
    }

    pub(in crate::engine) fn is_bundle(&self) -> bool {
        matches!(self.role, Role::Bundle(_))
    }

    /// Whether each bundle would fill whole, aligned vectors, if its items lay side by side.
    pub(in crate::engine) fn has_aligned_bundles(&self) -> bool {
        let Role::Bundle(items) = self.role else { return false };
        let bytes = self.size * usize::from(items);
        let vector = bytes.min(VECTOR_BYTES);
        let starts = self.strides.iter().map(|stride| stride.unsigned_abs() * self.size);
        vector.is_power_of_two()
            && starts.chain([self.address, bytes]).all(|start| start.is_multiple_of(vector))
    }

    /// The size of what the body is handed, or more. A count moves by 1 and has 8 bytes, also within a bundle.
    pub(in crate::engine) fn bytes(&self) -> usize {
        let items = if let Role::Bundle(items) = self.role { items.into() } else { 1 };
        items * if self.size == 1 { size_of::<usize>() } else { self.size }
    }
}

/// The last axis is the innermost loop. Only a reduction's can have no elements.
#[derive(Clone, Debug)]
pub(crate) struct Nest {
    pub shape: Shape,
    pub operands: SmallVec<[Operand; 4]>,
}

impl Nest {
    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Refuses to cover it with more blocks than a grid has.
    #[inline]
    pub(in crate::engine) fn check_blocks(&self, blocks: usize) -> Result<()> {
        if blocks > i32::MAX as usize {
            let len = self.len();
            bail!(Shape, "{len} elements need {blocks} blocks, more than a launch can have");
        }
        Ok(())
    }

    /// Whether every position and every offset from an operand's address fits in 31 bits.
    pub(in crate::engine) fn is_narrow(&self) -> bool {
        let reaches = self.operands.iter().map(|operand| reach(&self.shape, &operand.strides));
        reaches.chain([self.len()]).all(|far| far <= i32::MAX as usize)
    }

    /// Drops axes of extent 1, and joins neighbours that every operand steps through evenly.
    pub(crate) fn merge(&mut self) {
        self.merge_apart(0);
    }

    /// Merges the first `first` axes and the rest, each among themselves. Returns how many of the
    /// first are left.
    pub(in crate::engine) fn merge_apart(&mut self, first: usize) -> usize {
        let (mut rank, mut left) = (0, 0);
        for axis in 0..self.rank() {
            let extent = self.shape[axis];
            if extent == 1 {
                continue;
            }
            let continues = |operand: &Operand| {
                operand.strides[axis].checked_mul(extent as isize)
                    == Some(operand.strides[rank - 1])
            };
            let begins_group = rank == 0 || (axis >= first && rank == left);
            if !begins_group && self.operands.iter().all(continues) {
                self.shape[rank - 1] *= extent;
            } else {
                self.shape[rank] = extent;
                rank += 1;
                left += usize::from(axis < first);
            }
            self.operands.iter_mut().for_each(|one| one.strides[rank - 1] = one.strides[axis]);
        }
        self.shape.truncate(rank);
        self.operands.iter_mut().for_each(|operand| operand.strides.truncate(rank));
        left
    }

    /// Adds outer axes of extent 1 until there are `rank`.
    pub(in crate::engine) fn pad(&mut self, rank: usize) {
        while self.rank() < rank {
            self.insert_axis(0);
        }
    }

    /// Adds an axis of extent 1.
    pub(in crate::engine) fn insert_axis(&mut self, at: usize) {
        self.shape.insert(at, 1);
        self.operands.iter_mut().for_each(|operand| operand.strides.insert(at, 0));
    }

    /// Makes two axes of one. `inner` divides its extent, and is that of the second.
    pub(in crate::engine) fn split(&mut self, axis: usize, inner: usize) {
        self.shape[axis] /= inner;
        self.shape.insert(axis + 1, inner);
        for Operand { strides, .. } in &mut self.operands {
            strides.insert(axis, strides[axis] * inner as isize);
        }
    }

    /// Turns and sorts the axes so that one operand's memory is walked from low to high: the first
    /// output's; without one, that of `i`, which raw outputs tend to follow; or the largest input's.
    pub(in crate::engine) fn follow_memory(&mut self) {
        let spread = |operand: &Operand| operand.strides.iter().filter(|&&step| step != 0).count();
        let leader = self.operands.iter().min_by_key(|operand| match operand.role {
            Role::Write => (0, Reverse(0)),
            Role::Count => (1, Reverse(0)),
            Role::Read | Role::Bundle(_) => (2, Reverse(spread(operand))),
        });
        let Some(leader) = leader.filter(|one| !is_contiguous(&self.shape, &one.strides)) else {
            return;
        };
        let leading = leader.strides.clone();
        (0..self.rank()).filter(|&axis| leading[axis] < 0).for_each(|axis| self.reverse(axis));
        let mut order: Shape = (0..self.rank()).collect();
        order.sort_by_key(|&axis| Reverse(spacing(leading[axis])));
        self.permute(&order);
    }

    /// Makes `axis` the last but one.
    pub(in crate::engine) fn bring_inward(&mut self, axis: usize) {
        let mut order: Shape = (0..self.rank()).collect();
        order[axis..self.rank() - 1].rotate_left(1);
        self.permute(&order);
    }

    /// Exchanges the last two axes.
    pub(in crate::engine) fn swap_inner(&mut self) {
        let mut order: Shape = (0..self.rank()).collect();
        order[self.rank() - 2..].reverse();
        self.permute(&order);
    }

    pub(in crate::engine) fn reverse(&mut self, axis: usize) {
        for operand in &mut self.operands {
            let to_last = operand.strides[axis] * (self.shape[axis] as isize - 1);
            operand.address = operand.address.wrapping_add_signed(to_last * operand.size as isize);
            operand.strides[axis] *= -1;
        }
    }

    pub(crate) fn permute(&mut self, order: &[usize]) {
        self.shape = order.iter().map(|&axis| self.shape[axis]).collect();
        for operand in &mut self.operands {
            operand.strides = order.iter().map(|&axis| operand.strides[axis]).collect();
        }
    }
}

/// Orders strides by size, with 0 as the largest: an axis that is not moved along goes outermost.
pub(in crate::engine) fn spacing(stride: isize) -> usize {
    stride.unsigned_abs().wrapping_sub(1)
}
