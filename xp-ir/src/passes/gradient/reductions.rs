//! Goes back through a reduction.

use super::terms::Term;
use super::{Old, Pass};
use crate::error::bail;
use crate::{Binary, Instruction, Math, Reducer, Result, Value};

impl Pass<'_> {
    /// The axes of a reduction or a running total along which its operand has several elements.
    pub(super) fn long_axes(&self, result: Old, operand: Old) -> Vec<usize> {
        let axes = self.shapes.along[&result].iter().map(|&(axis, _)| axis);
        axes.filter(|&axis| self.shape(operand)[axis] != 1).collect()
    }

    pub(super) fn back_through_reduction(
        &mut self,
        instruction: &Instruction,
        reducer: Reducer,
    ) -> Result<()> {
        let (operand, result) = (instruction.operands[0], instruction.results[0]);
        if reducer == Reducer::With {
            bail!(
                "`reduce::with` at {} has no gradient of its own; use the built-in reductions, or move it into a fused \
                 function that has a rule",
                instruction.position
            );
        }
        let terms = self.take_each(result);
        if self.old.type_of(result).is_complex() && reducer != Reducer::Sum {
            return self.back_through_arithmetic(instruction, terms[0].1);
        }
        let is_extreme = matches!(reducer, Reducer::Min | Reducer::Max);
        if self.shape(operand).contains(&0) || (is_extreme && self.is_invariant_to(result)) {
            return Ok(());
        }
        let (axes, x) = (self.long_axes(result, operand), self.widen(self.copy_of(operand)));
        for own in terms.chunk_by(|first, second| first.0 == second.0) {
            let total = self.summed(own.iter().map(|one| one.1).collect(), result);
            let term = Term { domain: self.domain_of(operand), ..total.expect("there is a term") };
            let share = match reducer {
                _ if axes.is_empty() => term,
                Reducer::Sum => term,
                Reducer::Mean => {
                    let [_, count] = self.place(x, &axes);
                    let count = self.cast(count, &self.ty(x));
                    Term { value: self.binary(Binary::Div, term.value, count), ..term }
                }
                Reducer::Prod => {
                    let others = self.product_of_others(x, &axes);
                    self.times(term, others)
                }
                _ => {
                    let extreme = self.widen(self.copy_of(result));
                    let is_tied = self.reaches(x, extreme);
                    let ones = self.cast(is_tied, &self.ty(x));
                    let count = self.reduce(Reducer::Sum, ones, &axes);
                    let share = self.over(term, count);
                    self.only(share, is_tied)
                }
            };
            self.give(operand, own[0].0, share);
        }
        Ok(())
    }

    /// Whether an element is one of those that make an extreme. A NaN beats all numbers.
    pub(super) fn reaches(&mut self, x: Value, extreme: Value) -> Value {
        let (is_equal, is_nan) =
            (self.binary(Binary::Eq, x, extreme), self.math(Math::IsNan, &[x]));
        self.binary(Binary::BitOr, is_equal, is_nan)
    }

    /// For each element, the product of all others. The whole product divided by the element would fail for a zero, and
    /// where the whole product is out of range. There the element that is most to blame is taken out first.
    fn product_of_others(&mut self, x: Value, axes: &[usize]) -> Value {
        let [zero, one] = [0.0, 1.0].map(|number| self.number(&self.ty(x), number));
        let (whole, size) = (self.reduce(Reducer::Prod, x, axes), self.math(Math::Abs, &[x]));
        let (is_too_large, opposite) =
            (self.math(Math::IsInfinite, &[whole]), self.binary(Binary::Sub, zero, size));
        let innocence = self.select(is_too_large, opposite, size);
        let ([place, _], worst_place) =
            (self.place(x, axes), self.reduce(Reducer::ArgMin, innocence, axes));
        let is_worst = self.binary(Binary::Eq, place, worst_place);
        let (alone, without) = (self.select(is_worst, x, zero), self.select(is_worst, one, x));
        let (worst, rest) =
            (self.reduce(Reducer::Sum, alone, axes), self.reduce(Reducer::Prod, without, axes));

        let without_both = self.binary(Binary::Div, rest, x);
        let with_worst = self.binary(Binary::Mul, without_both, worst);
        let has_zero = self.binary(Binary::Eq, worst, zero);
        let of_another = self.select(has_zero, zero, with_worst);
        let careful = self.select(is_worst, rest, of_another);
        let (fits, plain) =
            (self.math(Math::IsNormal, &[whole]), self.binary(Binary::Div, whole, x));
        self.select(fits, plain, careful)
    }
}
