//! The derivatives of operators and of functions of floats. Those of 16-bit floats are computed in `f32`.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LOG2_E, LOG10_E, PI};

use super::terms::{Product, Term};
use super::{Old, Pass};
use crate::Binary::{Add, BitAnd, BitOr, Div, Eq, Gt, Lt, Mul, Ne, Rem, Sub};
use crate::error::bail;
use crate::print::op_name;
use crate::{Instruction, Math, Op, Reducer, Result, Unary, Value};

impl Pass<'_> {
    pub(super) fn back_through_arithmetic(
        &mut self,
        instruction: &Instruction,
        term: Term,
    ) -> Result<()> {
        let (Instruction { op, operands, results, position, .. }, old) = (instruction, self.old);
        if let Op::Cpp(cpp) = op {
            bail!(
                "`{}`, which is called at {position}, is C++ and has no gradient; give it a rule, or use `stop_gradient`",
                cpp.name
            );
        } else if *op == Op::Math(Math::Digamma) {
            bail!("`digamma` at {position} has no gradient; give its function a rule");
        } else if operands.iter().chain(results).any(|&value| old.type_of(value).is_complex()) {
            bail!(
                "`{}` at {position} works on complex numbers, which have no gradients; write it for the real and the \
                 imaginary part, or give its function a rule",
                op_name(op)
            );
        } else if !old.type_of(operands[0]).is_float() {
            bail!(
                "the float at {position} is made from the bits of another, and no gradient passes through those; give \
                 its function a rule, or use `stop_gradient`"
            );
        }
        let wide: Vec<_> = operands.iter().map(|&one| self.widen(self.copy_of(one))).collect();
        let is_narrow = self.ty(wide[0]) != *old.type_of(operands[0]);
        let result = match is_narrow && !matches!(op, Op::Cast(_)) {
            true => self.emit(op.clone(), &wide),
            false => self.copy_of(results[0]),
        };
        for (at, &operand) in operands.iter().enumerate() {
            if !self.activity.is_active(operand) || !old.type_of(operand).is_float() {
                continue;
            }
            let share = match (op, at) {
                (Op::Binary(Add), _) | (Op::Binary(Sub | Rem), 0) => term,
                (Op::Contracted | Op::Math(Math::MulAdd), 2) => term,
                (Op::Unary(Unary::Neg) | Op::Binary(Sub), _) => self.negated(term),
                (Op::Binary(Mul) | Op::Contracted | Op::Math(Math::MulAdd), _) => {
                    // Both factors of a square get their shares at once.
                    let term = match at {
                        _ if operands[0] != operands[1] => term,
                        0 => self.times_number(term, 2.0),
                        _ => continue,
                    };
                    let factor = self.as_factor(operands[1 - at]).unwrap_or(wide[1 - at]);
                    let (share, source) = (self.times(term, factor), operands[1 - at]);
                    self.products
                        .insert(share.value, Product { term, source, factor, guard: share.guard });
                    share
                }
                (Op::Binary(Div), 0) => self.divided(term, operand, operands[1]),
                (Op::Binary(Div), _) => self.share_of_divisor(term, instruction, result),
                (Op::Binary(Rem), _) => self.share_of_modulus(term, &wide, result),
                (Op::Cast(_), _) => {
                    Term { value: self.cast(term.value, &self.ty(wide[0])), ..term }
                }
                (Op::Math(Math::Copysign), 1) => continue,
                (&Op::Math(function), _) => match wide[..] {
                    [x] => self.share_of_only(function, term, x, result),
                    _ => self.share_among_several(function, at, term, &wide, result),
                },
                _ => unreachable!("{op:?} gives no float that varies"),
            };
            self.give(operand, 0, share);
        }
        Ok(())
    }

    fn is_made_by(&self, value: Old, op: Op) -> Option<&[Old]> {
        self.activity.definition(value).filter(|one| one.op == op).map(|one| &one.operands[..])
    }

    /// Whether a divisor is known to be far from both ends of its type's range, so that the factors of its quotient's
    /// derivatives can be put together in any order. That holds for a root, as in a norm, and for the sum in a softmax.
    fn is_moderate(&self, divisor: Old) -> bool {
        let reduced = |value: Old, reducer| {
            let found = |keep| self.is_made_by(value, Op::Reduce { reducer, keep });
            found(false).or(found(true))
        };
        let is_softmax = || {
            let sum = reduced(divisor, Reducer::Sum)?;
            let shifted =
                self.is_made_by(self.is_made_by(sum[0], Op::Math(Math::Exp))?[0], Op::Binary(Sub))?;
            Some(reduced(shifted[1], Reducer::Max)? == [shifted[0], sum[1]])
        };
        self.is_made_by(divisor, Op::Math(Math::Sqrt)).is_some() || is_softmax() == Some(true)
    }

    /// The reciprocal of a moderate divisor that is the same for many elements of a quotient. A product costs much less.
    fn shared_reciprocal(&mut self, dividend: Old, divisor: Old) -> Option<Value> {
        let mut extents = self.shape(dividend).iter().zip(self.shape(divisor));
        (extents.any(|(&many, &one)| one == 1 && many != 1) && self.is_moderate(divisor)).then(
            || {
                let divisor = self.widen(self.copy_of(divisor));
                self.number_with(Div, 1.0, divisor)
            },
        )
    }

    /// A quotient as a product with a shared reciprocal, which is near enough for a factor of a derivative.
    fn as_factor(&mut self, value: Old) -> Option<Value> {
        let division = self.activity.definition(value).filter(|one| one.op == Op::Binary(Div))?;
        let reciprocal = self.shared_reciprocal(division.operands[0], division.operands[1])?;
        let dividend = self.widen(self.copy_of(division.operands[0]));
        Some(self.binary(Mul, dividend, reciprocal))
    }

    fn divided(&mut self, term: Term, dividend: Old, divisor: Old) -> Term {
        match self.shared_reciprocal(dividend, divisor) {
            Some(reciprocal) => self.times(term, reciprocal),
            None => {
                let divisor = self.widen(self.copy_of(divisor));
                self.over(term, divisor)
            }
        }
    }

    fn share_of_divisor(&mut self, term: Term, division: &Instruction, quotient: Value) -> Term {
        let [dividend, divisor] = [0, 1].map(|at| division.operands[at]);
        let [above, below] = [dividend, divisor].map(|one| self.widen(self.copy_of(one)));
        let share = if self.activity.takes_reduction(divisor)
            && self.is_moderate(divisor)
            && self.may_sum(term, divisor)
        {
            // This sum does not need the divisor, so it is made in the same pass over the row as the divisor's own.
            let product = self.times(term, above);
            let sum = self.summed_early(product, divisor);
            let once = self.over(sum, below);
            self.over(once, below)
        } else {
            let once = self.divided(term, dividend, divisor);
            let quotient = self.as_factor(division.results[0]).unwrap_or(quotient);
            self.times(once, quotient)
        };
        let share = self.negated(share);
        self.unless_overflowed(share, below)
    }

    /// A divisor that has overflowed gets nothing. In `1 / (1 + exp(x))` its zero would meet an infinite derivative.
    fn unless_overflowed(&mut self, term: Term, divisor: Value) -> Term {
        let has_overflowed = self.math(Math::IsInfinite, &[divisor]);
        self.unless(term, has_overflowed)
    }

    fn share_of_modulus(&mut self, term: Term, operands: &[Value], rest: Value) -> Term {
        let taken = self.binary(Sub, rest, operands[0]);
        let times = self.binary(Div, taken, operands[1]);
        let times = self.math(Math::Round, &[times]);
        self.times(term, times)
    }

    /// `(1 - x) * (1 + x)`, which keeps its digits near 1 and -1.
    fn one_less_square(&mut self, x: Value) -> Value {
        let [less, more] = [Sub, Add].map(|operator| self.number_with(operator, 1.0, x));
        self.binary(Mul, less, more)
    }

    fn one_more_square(&mut self, x: Value) -> Value {
        let square = self.binary(Mul, x, x);
        self.number_with(Add, 1.0, square)
    }

    /// The share of the operand of `y = function(x)`. It is `term * factor * scale`, or `term / divisor * scale`.
    fn share_of_only(&mut self, function: Math, term: Term, x: Value, y: Value) -> Term {
        use Math::*;
        let sign = if matches!(function, Acos | Erfc) { -1.0 } else { 1.0 };
        let (operator, by, scale) = match function {
            Fract => return term,
            ToDegrees => return self.times_number(term, 180.0 / PI),
            ToRadians => return self.times_number(term, PI / 180.0),
            Abs => {
                let (is_off_zero, sign) = (self.with_number(Ne, x, 0.0), self.math(Signum, &[x]));
                let share = self.times(term, sign);
                return self.only(share, is_off_zero);
            }
            Recip => {
                let once = self.times(term, y);
                let twice = self.times(once, y);
                let share = self.negated(twice);
                return self.unless_overflowed(share, x);
            }
            Exp => (Mul, y, 1.0),
            Exp2 => (Mul, y, LN_2),
            ExpM1 => (Mul, self.math(Exp, &[x]), 1.0),
            Ln => (Div, x, 1.0),
            Log2 => (Div, x, LOG2_E),
            Log10 => (Div, x, LOG10_E),
            Ln1p => (Div, self.number_with(Add, 1.0, x), 1.0),
            Sqrt => (Div, y, 0.5),
            Rsqrt => {
                // The cube of `y` could overflow where the share does not.
                let once = self.times(term, y);
                let square = self.binary(Mul, y, y);
                let share = self.times(once, square);
                return self.times_number(share, -0.5);
            }
            Sigmoid => {
                let rest = self.number_with(Sub, 1.0, y);
                (Mul, self.binary(Mul, y, rest), 1.0)
            }
            LnGamma => (Mul, self.math(Digamma, &[x]), 1.0),
            ErfInv => {
                let square = self.binary(Mul, y, y);
                (Mul, self.math(Exp, &[square]), 1.0 / FRAC_2_SQRT_PI)
            }
            Cbrt => (Div, self.binary(Mul, y, y), 1.0 / 3.0),
            Sin => (Mul, self.math(Cos, &[x]), 1.0),
            Cos => (Mul, self.math(Sin, &[x]), -1.0),
            Tan => (Mul, self.one_more_square(y), 1.0),
            Sinh => (Mul, self.math(Cosh, &[x]), 1.0),
            Cosh => (Mul, self.math(Sinh, &[x]), 1.0),
            Tanh => (Mul, self.one_less_square(y), 1.0),
            Atan => (Div, self.one_more_square(x), 1.0),
            Atanh => (Div, self.one_less_square(x), 1.0),
            Asin | Acos => {
                let square = self.one_less_square(x);
                (Div, self.math(Sqrt, &[square]), sign)
            }
            Asinh => {
                let one = self.number(&self.ty(x), 1.0);
                (Div, self.math(Hypot, &[x, one]), 1.0)
            }
            Acosh => {
                let [less, more] = [Sub, Add].map(|operator| self.with_number(operator, x, 1.0));
                let [less, more] = [less, more].map(|one| self.math(Sqrt, &[one]));
                (Div, self.binary(Mul, less, more), 1.0)
            }
            Erf | Erfc => {
                let opposite = self.emit(Op::Unary(Unary::Neg), &[x]);
                let exponent = self.binary(Mul, opposite, x);
                (Mul, self.math(Exp, &[exponent]), sign * FRAC_2_SQRT_PI)
            }
            _ => unreachable!("{function:?} gives no float that varies"),
        };
        let share = if operator == Mul { self.times(term, by) } else { self.over(term, by) };
        if scale == 1.0 { share } else { self.times_number(share, scale) }
    }

    /// The share of the operand at the position `at` of `y = function(operands..)`.
    fn share_among_several(
        &mut self,
        function: Math,
        at: usize,
        term: Term,
        operands: &[Value],
        y: Value,
    ) -> Term {
        use Math::*;
        let (first, second, own) = (operands[0], operands[1], operands[at]);
        match (function, at) {
            (RemEuclid, 0) => term,
            (RemEuclid, _) => self.share_of_modulus(term, operands, y),
            (Copysign, _) => {
                let one = self.number(&self.ty(y), 1.0);
                let sign = self.math(Copysign, &[one, second]);
                let signed = self.times(term, sign);
                self.share_of_only(Abs, signed, first, y)
            }
            (Min | Max, _) => {
                let is_tie = self.binary(Eq, first, second);
                let half = self.times_number(term, 0.5).value;
                let (is_own, is_nan) = (self.binary(Eq, own, y), self.math(IsNan, &[y]));
                let is_taken = self.binary(BitOr, is_own, is_nan);
                let share = self.only(term, is_taken);
                Term { value: self.select(is_tie, half, share.value), ..share }
            }
            (Clamp, _) => {
                let (is_low, is_high) =
                    (self.binary(Lt, first, second), self.binary(Gt, first, operands[2]));
                let is_outside = self.binary(BitOr, is_low, is_high);
                let is_taken = [self.not(is_outside), is_low, is_high][at];
                self.only(term, is_taken)
            }
            (Hypot, _) => {
                let (is_off_zero, ratio) = (self.with_number(Ne, y, 0.0), self.binary(Div, own, y));
                let share = self.times(term, ratio);
                self.only(share, is_off_zero)
            }
            (Atan2, _) => {
                let radius = self.math(Hypot, operands);
                let ratio = self.binary(Div, operands[1 - at], radius);
                let share = self.times(term, ratio);
                let share = self.over(share, radius);
                if at == 0 { share } else { self.negated(share) }
            }
            (Log, _) => {
                let of_base = self.math(Ln, &[second]);
                let share = self.over(term, own);
                let share = self.over(share, of_base);
                if at == 0 {
                    return share;
                }
                let share = self.times(share, y);
                self.negated(share)
            }
            (Powf | Powi, 0) => self.share_of_base(function, term, [first, second], y),
            (Powf, _) => {
                // A power that is zero stays so for the exponents nearby, although the logarithm of its base is infinite.
                let (is_off_zero, of_base) =
                    (self.with_number(Ne, y, 0.0), self.math(Ln, &[first]));
                let has_base = self.with_number(Ne, first, 0.0);
                let (varies, slope) =
                    (self.binary(BitAnd, is_off_zero, has_base), self.binary(Mul, y, of_base));
                let share = self.times(term, slope);
                self.only(share, varies)
            }
            _ => unreachable!("{function:?} gives no float that varies"),
        }
    }

    fn share_of_base(&mut self, power: Math, term: Term, [x, n]: [Value; 2], y: Value) -> Term {
        let lower = self.with_number(Sub, n, 1.0);
        let mut slope = self.math(power, &[x, lower]);
        if power == Math::Powi {
            // One less than the least integer would wrap.
            let (wraps, quotient) = (self.binary(Gt, lower, n), self.binary(Div, y, x));
            slope = self.select(wraps, quotient, slope);
        }
        let (varies, n) = (self.with_number(Ne, n, 0.0), self.cast(n, &self.ty(x)));
        let slope = self.binary(Mul, n, slope);
        let share = self.times(term, slope);
        self.only(share, varies)
    }
}
