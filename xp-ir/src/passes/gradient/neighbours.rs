//! Goes back through a neighbour. An element gets the cotangents of all those whose neighbour it is: the one that lies as far
//! the other way, and near an end those that the boundary has sent to it. That is a stencil too, so it needs no atomics.
//!
//! The code is written for any kind of boundary. Where the kind is a constant, all that belongs to the others is dropped later.

use super::Pass;
use super::terms::{Guard, Term};
use crate::Binary::{Add, BitAnd, BitOr, Eq, Ge, Gt, Le, Lt, Mul, Rem, Sub};
use crate::{Block, Boundary, Constant, Instruction, Op, Reducer, Type, Value};

const ZEROS: Boundary = Boundary::Constant(0.0);
const KINDS: [Boundary; 5] =
    [Boundary::Reflect, Boundary::Mirror, Boundary::Nearest, Boundary::Wrap, ZEROS];

/// The most neighbours that are added up for an end under [`Boundary::Nearest`]. A reduction does it for more.
const MOST_ADDED: u64 = 8;

/// A neighbour's step along one axis, for an element of the cotangents.
#[derive(Clone, Copy)]
struct Step {
    axis: usize,
    offset: i64,
    /// The number of the boundary's kind, which is the same all along the axis.
    kind: Value,
    /// The element's coordinate and the axis's extent, as `i64`.
    place: Value,
    extent: Value,
}

impl Pass<'_> {
    pub(super) fn back_through_neighbour(&mut self, instruction: &Instruction, term: Term) {
        let kind = instruction.operands[3];
        let steps = &self.shapes.along[&instruction.results[0]];
        if steps.iter().all(|&(axis, _)| self.shape(kind)[axis] == 1) {
            return self.back_under_boundary(instruction, term, self.copy_of(kind));
        }
        for boundary in KINDS {
            let is_this = self.is_kind(self.copy_of(kind), boundary);
            let (own, kind) = (self.only(term, is_this), self.builder.constant(boundary.parts().0));
            self.back_under_boundary(instruction, own, kind);
        }
    }

    fn is_kind(&mut self, kind: Value, boundary: Boundary) -> Value {
        self.with_number(Eq, kind, boundary.parts().0.into())
    }

    fn back_under_boundary(&mut self, instruction: &Instruction, term: Term, kind: Value) {
        let (operand, fill) = (instruction.operands[0], instruction.operands[4]);
        let steps = &self.shapes.along[&instruction.results[0]];
        let (long, short): (Vec<_>, Vec<_>) =
            steps.iter().partition(|&&(axis, _)| self.shape(operand)[axis] != 1);
        // The taps of a filter multiply one cotangent by their weights. If they share its neighbours, it is computed once.
        let product = self.products.get(&term.value).copied().filter(|product| {
            product.term.domain == term.domain
                && product.guard == term.guard
                && long.iter().all(|&(axis, _)| self.shape(product.source)[axis] == 1)
        });
        let mut share = product.map_or(term, |product| product.term);
        // Any step along an axis of one element goes beyond an end.
        let mut is_beyond = self.builder.constant(!short.is_empty());
        let wraps = self.builder.constant_of(kind) == Some(&Boundary::Wrap.parts().0.into());
        for &(axis, offset) in &long {
            let value = self.filled(share).value;
            let [place, extent] = self.place(value, &[axis]).map(|one| self.cast(one, &Type::I64));
            let step = Step { axis, offset, kind, place, extent };
            let leaves = self.leaves(step, offset);
            is_beyond = self.binary(BitOr, is_beyond, leaves);
            // Under the other boundaries, some elements are nobody's neighbours.
            let guard =
                if wraps && share.guard == Guard::None { Guard::None } else { Guard::Nonzero };
            share = Term { value: self.transposed(value, step), guard, ..share };
        }
        if let Some(product) = product {
            share = self.times(share, product.factor);
        }
        let is_filled = self.is_kind(kind, ZEROS);
        if !short.is_empty() {
            share = self.unless(share, is_filled);
        }
        self.give(operand, 0, share);
        let takes_fill = self.binary(BitAnd, is_filled, is_beyond);
        let beyond = self.only(term, takes_fill);
        self.give(fill, 0, beyond);
    }

    /// Whether a step by this offset goes beyond an end.
    fn leaves(&mut self, Step { place, extent, .. }: Step, offset: i64) -> Value {
        let to = self.with_number(Add, place, offset as f64);
        if offset < 0 { self.with_number(Lt, to, 0.0) } else { self.binary(Ge, to, extent) }
    }

    /// For each element, the sum of the values of the elements from which the step leads to it.
    fn transposed(&mut self, value: Value, step: Step) -> Value {
        let Step { axis, offset, kind, place, extent } = step;
        let [reflects, mirrors, clamps, ..] = KINDS.map(|boundary| self.is_kind(kind, boundary));
        let (zero, last) = (self.number(&self.ty(value), 0.0), self.with_number(Sub, extent, 1.0));
        let [back, ahead] = [-offset, offset].map(|by| {
            let (axes, by) = (self.axes(&[axis]), self.builder.constant(Constant::axes(&[by])));
            self.emit(Op::Neighbour, &[value, axes, by, kind, zero])
        });

        // Under `Nearest`, one end gets all that goes beyond it.
        let end = if offset < 0 { self.number(&Type::I64, 0.0) } else { last };
        let (has_no_source, is_end) = (self.leaves(step, -offset), self.binary(Eq, place, end));
        let beyond = self.sum_beyond(value, step);
        let (inner, piled) =
            (self.select(has_no_source, zero, back), self.select(is_end, beyond, zero));
        let clamped = self.binary(Add, inner, piled);

        // Otherwise the axis may repeat as itself and its mirror image. The element has a place in each, and one step can
        // lead to each. Under `Mirror` the ends are their own images.
        let [twice, shorter] = [extent, last].map(|one| self.with_number(Mul, one, 2.0));
        let period = self.select(mirrors, shorter, twice);
        let [from, image] = [-offset, offset].map(|by| self.phase(place, by, period));
        let (arrives, turns) = (self.binary(Le, from, last), self.binary(Gt, image, last));
        let (is_end, is_image_end) = (self.is_end(place, last), self.is_end(image, last));
        let (is_inner, reached) = (self.not(is_end), self.binary(BitOr, turns, is_image_end));
        let turns_within = self.binary(BitAnd, is_inner, reached);
        let turns = self.select(mirrors, turns_within, turns);
        let (straight, turned) =
            (self.select(arrives, back, zero), self.select(turns, ahead, zero));
        let (folds, folded) =
            (self.binary(BitOr, reflects, mirrors), self.binary(Add, straight, turned));

        let unfolded = self.select(clamps, clamped, back);
        self.select(folds, folded, unfolded)
    }

    fn is_end(&mut self, place: Value, last: Value) -> Value {
        let (is_first, is_last) = (self.with_number(Eq, place, 0.0), self.binary(Eq, place, last));
        self.binary(BitOr, is_first, is_last)
    }

    /// `(place + by).rem_euclid(period)`, for a place within the period. Only a step that is longer than that needs a division.
    fn phase(&mut self, place: Value, by: i64, period: Value) -> Value {
        let mut length = self.number(&Type::I64, by.abs() as f64);
        // No period is shorter than 2.
        if by.abs() > 2 {
            // A remainder of floats is exact here, and unlike one of integers it brings no check into the kernel.
            let wide = [length, period].map(|one| self.cast(one, &Type::F64));
            let is_far = self.binary(Gt, length, period);
            let far = self.block(&[], |this, _| {
                let rest = this.binary(Rem, wide[0], wide[1]);
                Ok(vec![this.cast(rest, &Type::I64)])
            });
            let far = far.expect("a neighbour stands outside branches and loops");
            let near = Block { yields: vec![length], ..Block::default() };
            length = self.emit_with(Op::If, &[is_far], vec![far, near])[0];
        }
        let forward = if by < 0 { self.binary(Sub, period, length) } else { length };
        let to = self.binary(Add, place, forward);
        let (wraps, wrapped) = (self.binary(Ge, to, period), self.binary(Sub, to, period));
        self.select(wraps, wrapped, to)
    }

    /// At the end that the step goes towards: the sum of the values of the elements from which it goes beyond that end.
    fn sum_beyond(&mut self, value: Value, step: Step) -> Value {
        let Step { axis, offset, .. } = step;
        if offset.unsigned_abs() > MOST_ADDED {
            let (leaves, zero) = (self.leaves(step, offset), self.number(&self.ty(value), 0.0));
            let beyond = self.select(leaves, value, zero);
            return self.reduce(Reducer::Sum, beyond, &[axis]);
        }
        (1..offset.abs()).fold(value, |sum, distance| {
            let inner = self.shifted(value, &[axis], -offset.signum() * distance, ZEROS);
            self.binary(Add, sum, inner)
        })
    }
}
