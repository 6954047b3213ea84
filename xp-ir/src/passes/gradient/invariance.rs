//! Finds an extreme on which no result depends, as the maximum that a softmax subtracts only to keep its exponentials in
//! range. Its cotangent is zero. Computing that would take a further pass over each row, and give mere rounding errors.
//!
//! The analysis adds a small `h` to the extreme, and follows what that does to each later value.

use std::collections::HashMap;

use super::{Old, Pass};
use crate::{Binary, Block, Data, Instruction, Math, Op, Reducer, Type, Unary};

#[derive(Clone, Copy, PartialEq)]
enum Change {
    None,
    /// The value grows by so many times `h`.
    Shift(f64),
    /// The value is multiplied by the exponential of so many times `h`.
    Scale(f64),
    Unknown,
}

impl Change {
    fn times(self, factor: f64) -> Self {
        match self {
            Self::Shift(rate) if factor.is_normal() => Self::Shift(rate * factor),
            Self::Shift(_) => Self::Unknown,
            other => other,
        }
    }

    fn of_reciprocal(self) -> Self {
        match self {
            Self::Scale(rate) => Self::Scale(-rate),
            Self::Shift(_) => Self::Unknown,
            other => other,
        }
    }

    fn of_sum(self, other: Self) -> Self {
        match (self, other) {
            (Self::Shift(a), Self::Shift(b)) if a == -b => Self::None,
            (Self::Shift(a), Self::Shift(b)) => Self::Shift(a + b),
            (shift @ Self::Shift(_), Self::None) | (Self::None, shift @ Self::Shift(_)) => shift,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }

    fn of_product(self, other: Self) -> Self {
        match (self, other) {
            (Self::Scale(a), Self::Scale(b)) if a == -b => Self::None,
            (Self::Scale(a), Self::Scale(b)) => Self::Scale(a + b),
            (scale @ (Self::Scale(_) | Self::None), Self::None)
            | (Self::None, scale @ Self::Scale(_)) => scale,
            _ => Self::Unknown,
        }
    }
}

struct Analysis<'p, 'a> {
    pass: &'p Pass<'a>,
    extreme: Old,
    changes: HashMap<Old, Change>,
}

impl Pass<'_> {
    pub(super) fn is_invariant_to(&self, extreme: Old) -> bool {
        // The analysis follows no value through memory.
        let mut has_stores = false;
        self.old.body.walk(&mut |instruction| has_stores |= instruction.op == Op::Store);
        let changes = [(extreme, Change::Shift(1.0))].into();
        let mut analysis = Analysis { pass: self, extreme, changes };
        analysis.block(&self.old.body);
        !has_stores
            && self.old.body.yields.iter().all(|&result| analysis.of(result) == Change::None)
    }
}

impl Analysis<'_, '_> {
    fn of(&self, value: Old) -> Change {
        self.changes.get(&value).copied().unwrap_or(Change::None)
    }

    fn number(&self, value: Old) -> Option<f64> {
        let constant = self.pass.activity.constant(value)?;
        match (constant.ty(), constant.data()) {
            (Type::F32, &Data::Bits(bits)) => Some(f32::from_bits(bits as u32).into()),
            (Type::F64, &Data::Bits(bits)) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    fn block(&mut self, block: &Block) {
        for instruction in &block.instructions {
            let Instruction { op, operands, blocks, results, .. } = instruction;
            blocks.iter().for_each(|inner| self.block(inner));
            let is_same = |values: &[Old]| values.iter().all(|&one| self.of(one) == Change::None);
            if is_same(operands) && blocks.iter().all(|inner| is_same(&inner.yields)) {
                continue;
            }
            for (at, &result) in results.iter().enumerate() {
                let change = match (op, &blocks[..]) {
                    (Op::If, [then, otherwise]) if self.of(operands[0]) == Change::None => {
                        self.of_choice(then.yields[at], otherwise.yields[at])
                    }
                    (_, []) if self.pass.old.type_of(result).is_float() => {
                        self.of_step(instruction)
                    }
                    _ => Change::Unknown,
                };
                self.changes.insert(result, change);
            }
        }
    }

    /// A zero stays the same under any scale, as a masked element's does.
    fn of_choice(&self, first: Old, second: Old) -> Change {
        match (self.of(first), self.of(second)) {
            (a, b) if a == b => a,
            (scale @ Change::Scale(_), _) if self.number(second) == Some(0.0) => scale,
            (_, scale @ Change::Scale(_)) if self.number(first) == Some(0.0) => scale,
            _ => Change::Unknown,
        }
    }

    fn of_product(&self, first: Old, second: Old) -> Change {
        match (self.number(first), self.number(second)) {
            (Some(factor), _) => self.of(second).times(factor),
            (_, Some(factor)) => self.of(first).times(factor),
            _ => self.of(first).of_product(self.of(second)),
        }
    }

    fn of_step(&self, Instruction { op, operands, results, .. }: &Instruction) -> Change {
        let first = self.of(operands[0]);
        match (op, &operands[..], first) {
            (Op::Cast(_), _, _) => first,
            (Op::Unary(Unary::Neg), _, _) => first.times(-1.0),
            (Op::Binary(Binary::Add), &[_, b], _) => first.of_sum(self.of(b)),
            (Op::Binary(Binary::Sub), &[_, b], _) => first.of_sum(self.of(b).times(-1.0)),
            (Op::Binary(Binary::Mul), &[a, b], _) => self.of_product(a, b),
            (Op::Contracted, &[a, b, c], _) => self.of_product(a, b).of_sum(self.of(c)),
            (Op::Binary(Binary::Div), &[_, b], _) => match self.number(b) {
                Some(divisor) => first.times(1.0 / divisor),
                None => first.of_product(self.of(b).of_reciprocal()),
            },
            (Op::Math(Math::Recip), _, _) => first.of_reciprocal(),
            (Op::Math(Math::Exp), _, Change::Shift(rate)) => Change::Scale(rate),
            (Op::Math(Math::Ln), _, Change::Scale(rate)) => Change::Shift(rate),
            // Each of the extreme's elements has an `h` of its own, so the sum must not mix those.
            (Op::Reduce { reducer: Reducer::Sum | Reducer::Mean, .. }, _, Change::Scale(_))
                if self.pass.shapes.along.contains_key(&results[0])
                    && self.pass.long_axes(results[0], self.extreme).is_empty() =>
            {
                first
            }
            _ => Change::Unknown,
        }
    }
}
