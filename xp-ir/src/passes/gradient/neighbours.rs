//! Goes back through a neighbour. An element gets the cotangents of all those whose neighbour it is: the one that lies as far
//! the other way, and near an end those that the boundary has sent to it. That is a stencil too, so it needs no atomics.

use super::Pass;
use super::terms::{Guard, Term};
use crate::Binary::{Add, BitAnd, BitOr, Eq, Ge, Gt, Le, Lt, Mul, Rem, Sub};
use crate::{Block, Boundary, Instruction, Op, Reducer, Type, Value};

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
    /// The element's coordinate and the axis's extent, as `i64`.
    place: Value,
    extent: Value,
}

impl Pass<'_> {
    pub(super) fn back_through_neighbour(&mut self, instruction: &Instruction, term: Term) {
        let [operand, _, _, kind, fill] = instruction.operands[..] else {
            unreachable!("the function has been verified")
        };
        let known = self.activity.constant(kind).and_then(crate::Constant::integer);
        let steps = &self.shapes.along[&instruction.results[0]];
        let (long, short): (Vec<_>, Vec<_>) =
            steps.iter().partition(|&&(axis, _)| self.shape(operand)[axis] != 1);
        for boundary in KINDS {
            let number = boundary.parts().0;
            let term = match known {
                Some(known) if known != number.into() => continue,
                Some(_) => term,
                None => {
                    let is_this = self.with_number(Eq, self.copy_of(kind), number.into());
                    self.only(term, is_this)
                }
            };
            // Any step along an axis of one element goes beyond an end.
            if boundary == ZEROS && !short.is_empty() {
                self.give(fill, 0, term);
                continue;
            }
            let (mut share, mut is_beyond) = (term, self.builder.constant(false));
            for &(axis, offset) in &long {
                let value = self.filled(share).value;
                let [place, extent] =
                    self.place(value, &[axis]).map(|one| self.cast(one, &Type::I64));
                let step = Step { axis, offset, place, extent };
                let leaves = self.leaves(step);
                is_beyond = self.binary(BitOr, is_beyond, leaves);
                // Under most boundaries some elements are nobody's neighbours.
                let is_whole = boundary == Boundary::Wrap && share.guard == Guard::None;
                let guard = if is_whole { Guard::None } else { Guard::Nonzero };
                share = Term { value: self.transposed(value, step, boundary), guard, ..share };
            }
            self.give(operand, 0, share);
            if boundary == ZEROS {
                let beyond = self.only(term, is_beyond);
                self.give(fill, 0, beyond);
            }
        }
    }

    /// Whether the step goes beyond an end.
    fn leaves(&mut self, Step { offset, place, extent, .. }: Step) -> Value {
        let to = self.with_number(Add, place, offset as f64);
        if offset < 0 { self.with_number(Lt, to, 0.0) } else { self.binary(Ge, to, extent) }
    }

    /// For each element, the sum of the values of the elements from which the step leads to it.
    fn transposed(&mut self, value: Value, step: Step, boundary: Boundary) -> Value {
        let Step { axis, offset, place, extent } = step;
        let zero = self.number(&self.ty(value), 0.0);
        let (straight, turned) = match boundary {
            Boundary::Wrap | Boundary::Constant(_) => {
                return self.shifted(value, &[axis], -offset, boundary);
            }
            Boundary::Nearest => {
                let end = match offset < 0 {
                    true => self.number(&Type::I64, 0.0),
                    false => self.with_number(Sub, extent, 1.0),
                };
                let (is_end, beyond) = (self.binary(Eq, place, end), self.sum_beyond(value, step));
                (self.shifted(value, &[axis], -offset, ZEROS), self.select(is_end, beyond, zero))
            }
            // The axis repeats as itself and its mirror image. The element has a place in each, and one step can lead to each.
            _ => {
                let (twice, last) =
                    (self.with_number(Mul, extent, 2.0), self.with_number(Sub, extent, 1.0));
                let is_mirror = boundary == Boundary::Mirror;
                let period = if is_mirror { self.with_number(Sub, twice, 2.0) } else { twice };
                let [from, image] = [-offset, offset].map(|by| self.phase(place, by, period));
                let (arrives, mut turns) =
                    (self.binary(Le, from, last), self.binary(Gt, image, last));
                if is_mirror {
                    // The ends are their own images.
                    let (is_end, is_image_end) =
                        (self.is_end(place, last), self.is_end(image, last));
                    let (is_inner, reached) =
                        (self.not(is_end), self.binary(BitOr, turns, is_image_end));
                    turns = self.binary(BitAnd, is_inner, reached);
                }
                let [back, ahead] =
                    [-offset, offset].map(|by| self.shifted(value, &[axis], by, boundary));
                (self.select(arrives, back, zero), self.select(turns, ahead, zero))
            }
        };
        self.binary(Add, straight, turned)
    }

    fn is_end(&mut self, place: Value, last: Value) -> Value {
        let (is_first, is_last) = (self.with_number(Eq, place, 0.0), self.binary(Eq, place, last));
        self.binary(BitOr, is_first, is_last)
    }

    /// `(place + by).rem_euclid(period)`, for a place within the period. Only a step as long as that needs a division.
    fn phase(&mut self, place: Value, by: i64, period: Value) -> Value {
        let length = self.number(&Type::I64, by.abs() as f64);
        // A remainder of floats is exact here, and unlike one of integers it brings no check into the kernel.
        let wide = [length, period].map(|one| self.cast(one, &Type::F64));
        let is_far = self.binary(Gt, length, period);
        let far = self.block(&[], |this, _| {
            let rest = this.binary(Rem, wide[0], wide[1]);
            Ok(vec![this.cast(rest, &Type::I64)])
        });
        let far = far.expect("a neighbour stands outside branches and loops");
        let near = Block { yields: vec![length], ..Block::default() };
        let length = self.emit_with(Op::If, &[is_far], vec![far, near])[0];
        let forward = if by < 0 { self.binary(Sub, period, length) } else { length };
        let to = self.binary(Add, place, forward);
        let (wraps, wrapped) = (self.binary(Ge, to, period), self.binary(Sub, to, period));
        self.select(wraps, wrapped, to)
    }

    /// At the end that the step goes towards: the sum of the values of the elements from which it goes beyond that end.
    fn sum_beyond(&mut self, value: Value, step: Step) -> Value {
        let Step { axis, offset, .. } = step;
        if offset.unsigned_abs() > MOST_ADDED {
            let (leaves, zero) = (self.leaves(step), self.number(&self.ty(value), 0.0));
            let beyond = self.select(leaves, value, zero);
            return self.reduce(Reducer::Sum, beyond, &[axis]);
        }
        (1..offset.abs()).fold(value, |sum, distance| {
            let inner = self.shifted(value, &[axis], -offset.signum() * distance, ZEROS);
            self.binary(Add, sum, inner)
        })
    }
}
