//! A reduction's loops, arranged to follow its memory.

use std::cmp::Reverse;
use std::ops::Range;

use crate::engine::loops::nest::spacing;
use crate::engine::loops::walk::{VECTOR_BYTES, Walks};
use crate::engine::loops::{Nest, Operand, Role, Walk};
use crate::layout::Shape;

/// A nest whose axes are in two groups, the kept and the reduced, each with at least one.
#[derive(Clone, Debug)]
pub(crate) struct Folding {
    /// An output does not move along the reduced axes.
    pub nest: Nest,
    /// The number of axes in the first group.
    pub outer: usize,
    /// Whether the kept axes are the second group, where vectors lie.
    pub across: bool,
    /// The positions of the outputs among the operands.
    outputs: Range<usize>,
    /// The position of the first of the inputs with the most bytes.
    leader: Option<usize>,
}

impl Folding {
    /// The kept axes come first. Each group follows the leader's memory from low to high, and is
    /// merged as far as it can be.
    pub(in crate::engine) fn new(mut nest: Nest, reduced: u64, outputs: Range<usize>) -> Self {
        let inputs = nest.operands[..outputs.start].iter().enumerate();
        let leader = inputs
            .min_by_key(|(_, input)| (input.role == Role::Count, Reverse(footprint(&nest, input))))
            .map(|one| one.0);
        let is_reduced = |axis: &usize| reduced >> axis & 1 == 1;
        let mut order: Shape = (0..nest.rank()).collect();
        match leader.map(|at| nest.operands[at].strides.clone()) {
            Some(leading) if !nest.shape.contains(&0) => {
                let backwards = order.iter().filter(|&&axis| leading[axis] < 0);
                backwards.for_each(|&axis| nest.reverse(axis));
                order.sort_by_key(|axis| (is_reduced(axis), Reverse(spacing(leading[*axis]))));
            }
            _ => order.sort_by_key(is_reduced),
        }
        if !order.is_sorted() {
            nest.permute(&order);
        }
        let mut outer = nest.merge_apart(nest.rank() - reduced.count_ones() as usize);
        if outer == nest.rank() {
            nest.insert_axis(outer);
        }
        if outer == 0 {
            nest.insert_axis(0);
            outer = 1;
        }
        Self { nest, outer, across: false, outputs, leader }
    }

    /// Makes the kept axes the second group.
    pub(in crate::engine) fn turn_across(&mut self) {
        let order: Shape = (self.outer..self.nest.rank()).chain(0..self.outer).collect();
        self.nest.permute(&order);
        (self.outer, self.across) = (self.nest.rank() - self.outer, true);
    }

    /// Where another large array runs along a different axis of the group that the leader runs along,
    /// cuts both axes into patches of at most this height and width, so that a few steps use whole
    /// sectors of both arrays.
    pub(in crate::engine) fn interleave(&mut self, [tallest, widest]: [usize; 2]) {
        let Some(leader) = self.leader() else { return };
        let is_kept = self.runs_across(leader);
        let group = if is_kept { self.kept() } else { self.reduced() };
        let last = group.end - 1;
        let arrays = self.nest.operands[..self.outputs.end].iter().filter(|one| self.is_large(one));
        let closest = |array: &Operand| {
            (0..self.nest.rank()).min_by_key(|&axis| spacing(array.strides[axis]))
        };
        let Some(other) =
            arrays.filter_map(closest).find(|axis| (group.start..last).contains(axis))
        else {
            return;
        };
        let side = |axis: usize, most: usize| 1 << (self.nest.shape[axis] | most).trailing_zeros();
        let (height, width) = (side(other, tallest), side(last, widest));
        if height < 4 || width < 4 {
            return;
        }
        self.nest.split(last, width);
        self.nest.split(other, height);
        let mut order: Shape = (0..self.nest.rank()).collect();
        order[other + 1..last + 2].rotate_left(1);
        self.nest.permute(&order);
        self.outer += if is_kept { 2 } else { 0 };
    }

    pub(in crate::engine) fn kept(&self) -> Range<usize> {
        if self.across { self.outer..self.nest.rank() } else { 0..self.outer }
    }

    pub(in crate::engine) fn reduced(&self) -> Range<usize> {
        if self.across { 0..self.outer } else { self.outer..self.nest.rank() }
    }

    pub(crate) fn outputs(&self) -> usize {
        self.nest.shape[self.kept()].iter().product()
    }

    /// The number of elements for each output.
    pub(in crate::engine) fn length(&self) -> usize {
        self.nest.shape[self.reduced()].iter().product()
    }

    /// The extents of the innermost kept axis and the innermost reduced one.
    pub(in crate::engine) fn innermost(&self) -> [usize; 2] {
        [self.kept(), self.reduced()].map(|axes| self.nest.shape[axes.end - 1])
    }

    pub(in crate::engine) fn inputs(&self) -> std::slice::Iter<'_, Operand> {
        self.nest.operands[..self.outputs.start].iter()
    }

    pub(in crate::engine) fn output_arrays(&self) -> &[Operand] {
        &self.nest.operands[self.outputs.clone()]
    }

    pub(in crate::engine) fn leader(&self) -> Option<&Operand> {
        self.leader.map(|at| &self.nest.operands[at])
    }

    /// Whether the array has at least an eighth of the leader's bytes.
    pub(in crate::engine) fn is_large(&self, array: &Operand) -> bool {
        self.leader()
            .is_some_and(|leader| footprint(&self.nest, array) >= footprint(&self.nest, leader) / 8)
    }

    /// Whether neighbouring outputs have their elements closer together in `input` than one
    /// output's neighbouring elements are.
    pub(in crate::engine) fn runs_across(&self, input: &Operand) -> bool {
        let closest = |axes: Range<usize>| axes.map(|axis| spacing(input.strides[axis])).min();
        closest(self.kept()) < closest(self.reduced())
    }

    /// The widest vectors, up to `widest`, that fill an axis along which `array` is contiguous.
    pub(in crate::engine) fn aligned_width(
        &self,
        array: &Operand,
        axis: usize,
        widest: usize,
    ) -> usize {
        let others = array.strides.iter().enumerate().filter(|&(other, _)| other != axis);
        let starts =
            others.map(|(_, stride)| stride.unsigned_abs()).chain([array.address / array.size]);
        1 << starts.fold(widest | self.nest.shape[axis], |all, one| all | one).trailing_zeros()
    }

    /// An operand gets vectors if they begin where the leader's do.
    pub(in crate::engine) fn walks(&self, width: usize) -> Walks {
        let last = self.nest.rank() - 1;
        let start = |operand: &Operand| (operand.address / operand.size) as isize;
        let in_phase = |operand: &Operand, leader: &Operand| {
            let steps = operand.strides[..last].iter().zip(&leader.strides);
            let mut gaps =
                steps.map(|(own, its)| own - its).chain([start(operand) - start(leader)]);
            operand.size * width <= VECTOR_BYTES && gaps.all(|gap| gap % width as isize == 0)
        };
        let is_aligned = |operand: &Operand| self.aligned_width(operand, last, width) == width;
        let leader = self.leader();
        let walk = |operand: &Operand| match (operand.strides[last], operand.role) {
            (0, Role::Read | Role::Count | Role::Bundle(_)) if width > 1 => Walk::Splat,
            (1, Role::Count)
                if width > 1 && is_aligned(operand) && leader.is_some_and(is_aligned) =>
            {
                Walk::Counted
            }
            (1, Role::Count) => Walk::Rows,
            (1, _) if leader.is_some_and(|leader| in_phase(operand, leader)) => Walk::Rows,
            _ => Walk::Strided,
        };
        self.nest.operands.iter().map(walk).collect()
    }
}

/// The bytes of its different elements.
pub(in crate::engine) fn footprint(nest: &Nest, operand: &Operand) -> usize {
    let moved = nest.shape.iter().zip(&operand.strides).filter(|(_, stride)| **stride != 0);
    operand.size * moved.map(|(extent, _)| extent).product::<usize>()
}
