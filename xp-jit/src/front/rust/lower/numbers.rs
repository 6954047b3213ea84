//! Operators, and the methods of numbers that are no single operation of the IR.

use xp_ir::{Binary, Label, Math, Op, Type, Unary, Value};

use super::Lowering;
use super::places::Place;
use crate::{Result, bail};

/// Arrays with more items than this are compared in a loop.
const MOST_WRITTEN_OUT: usize = 8;

#[derive(Clone, Copy)]
pub(crate) enum OfNumber {
    Same,
    Operator(Binary),
    Negate,
    /// To the type of the result.
    Convert,
    /// The same, but rounded to `f32` first.
    ThroughF32,
    ToF32,
    ToF64,
    FromBits,
    /// A pair of two functions' results.
    Both(Math, Math),
    NewComplex,
    ImaginaryUnit,
    /// From an angle, with or without a radius before it.
    FromPolar,
}

impl Lowering<'_> {
    /// `told` is the type of the result, if the macro has asked rustc for it.
    pub(super) fn of_number(
        &mut self,
        method: OfNumber,
        told: Option<Type>,
        operands: &[Value],
    ) -> Result<Value> {
        match (method, told, operands) {
            (OfNumber::Same, _, &[value]) => Ok(value),
            (OfNumber::Operator(operator), _, _) => self.op(Op::Binary(operator), operands),
            (OfNumber::Negate, _, _) => self.op(Op::Unary(Unary::Neg), operands),
            // A conversion from or to any other type is a `From` of the user's.
            (OfNumber::Convert, Some(to), &[from])
                if to.is_number() && self.ty(from).is_number() =>
            {
                self.op(Op::Cast(to), operands)
            }
            (OfNumber::ThroughF32, Some(to), _) => self
                .op(Op::Cast(Type::F32), operands)
                .and_then(|single| self.op(Op::Cast(to), &[single])),
            (OfNumber::ToF32, _, _) => self.op(Op::Cast(Type::F32), operands),
            (OfNumber::ToF64, _, _) => self.op(Op::Cast(Type::F64), operands),
            (OfNumber::FromBits, Some(to), _) => self.op(Op::FromBits(to), operands),
            (OfNumber::Both(first, second), _, _) => {
                let parts =
                    [self.op(Op::Math(first), operands)?, self.op(Op::Math(second), operands)?];
                self.tuple(&parts)
            }
            (OfNumber::NewComplex, Some(ty), _) => self.op(Op::Aggregate(ty), operands),
            (OfNumber::ImaginaryUnit, Some(ty), []) => {
                let parts = [0u8, 1].map(|part| self.constant(part));
                let parts =
                    ty.parts().zip(parts).map(|(real, part)| self.op(Op::Cast(real), &[part]));
                parts
                    .collect::<Result<Vec<_>>>()
                    .and_then(|parts| self.op(Op::Aggregate(ty), &parts))
            }
            (OfNumber::FromPolar, Some(ty), &[ref radius @ .., angle]) => {
                let parts = [
                    self.op(Op::Math(Math::Cos), &[angle])?,
                    self.op(Op::Math(Math::Sin), &[angle])?,
                ];
                let unit = self.op(Op::Aggregate(ty), &parts)?;
                radius.first().map_or(Ok(unit), |&radius| self.binary(Binary::Mul, radius, unit))
            }
            _ => bail!(Definition, "device code cannot call a trait's method"),
        }
    }

    /// An operator on numbers, or a comparison of what is made of them. It looks through references.
    pub(super) fn operator(
        &mut self,
        operator: Binary,
        left: Value,
        right: Value,
    ) -> Result<Value> {
        let [left, right] = [
            self.behind_references(Place::Value(left))?,
            self.behind_references(Place::Value(right))?,
        ];
        if self.type_at(&left).is_number() {
            let (left, right) = (self.read(&left)?, self.read(&right)?);
            return self.binary(operator, left, right);
        }
        let if_equal = self.constant(matches!(operator, Binary::Eq | Binary::Le | Binary::Ge));
        let result = self.variable(if_equal)?;
        self.scope(|this, decided| {
            this.first_difference((operator, result, decided), left, right)
        })?;
        self.op(Op::Load, &[result])
    }

    /// At the first two numbers that differ, stores their comparison in the variable and leaves by the label.
    fn first_difference(
        &mut self,
        goal: (Binary, Value, Label),
        left: Place,
        right: Place,
    ) -> Result<()> {
        let (left, right) = (self.behind_references(left)?, self.behind_references(right)?);
        let of_part = |this: &mut Self, at: usize| {
            let (left, right) = (this.part(&left, at)?, this.part(&right, at)?);
            this.first_difference(goal, left, right)
        };
        match self.type_at(&left) {
            ty if ty.is_number() => {
                let ((operator, result, decided), left, right) =
                    (goal, self.read(&left)?, self.read(&right)?);
                let decide = |this: &mut Self| {
                    this.binary(operator, left, right)
                        .and_then(|holds| this.write(&Place::Memory(result), holds))?;
                    this.exit(decided)
                };
                self.binary(Binary::Ne, left, right)
                    .and_then(|differ| self.branch(differ, decide, |_| Ok(())))
            }
            Type::Option(_) => {
                of_part(self, 0)?;
                self.is_some(&left, true)
                    .and_then(|is_some| self.branch(is_some, |this| of_part(this, 1), |_| Ok(())))
            }
            Type::Array(_, len) if len > MOST_WRITTEN_OUT => {
                let ([left, _], [right, len]) = (self.items(&left)?, self.items(&right)?);
                self.for_each_index(len, |this, at| {
                    let (left, right) =
                        (this.op(Op::Offset, &[left, at])?, this.op(Op::Offset, &[right, at])?);
                    this.first_difference(goal, Place::Memory(left), Place::Memory(right))
                })
            }
            ty => (0..ty.part_count().unwrap_or(0)).try_for_each(|at| of_part(self, at)),
        }
    }
}
