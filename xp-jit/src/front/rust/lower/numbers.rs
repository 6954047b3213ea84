//! The methods of numbers that are no single operation of the IR.

use xp_ir::{Binary, Math, Op, Type, Unary, Value};

use super::Lowering;
use super::enums::ordering_type;
use super::places::Place;
use crate::{Result, bail};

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
    /// `cmp`
    Order,
    PartialOrder,
    TotalOrder,
    /// To the integer in the `Result` that is told.
    TryConvert,
    /// Of a `bool`.
    Then,
    ThenSome,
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
            (OfNumber::Then, _, &[holds, function]) => {
                self.some_if(holds, |this| this.invoke(&Place::Value(function), &[]))
            }
            (OfNumber::ThenSome, _, &[holds, value]) => self.some_if(holds, |_| Ok(value)),
            (OfNumber::Order, _, &[a, b]) => self.order(a, b),
            (OfNumber::PartialOrder, _, &[a, b]) => {
                let [is_below, is_above] =
                    [self.binary(Binary::Le, a, b)?, self.binary(Binary::Gt, a, b)?];
                let has_order = self.binary(Binary::BitOr, is_below, is_above)?;
                self.some_if(has_order, |this| this.order(a, b))
            }
            (OfNumber::TotalOrder, _, &[a, b]) => {
                let (a, b) = (self.total_key(a)?, self.total_key(b)?);
                self.order(a, b)
            }
            (OfNumber::TryConvert, Some(ty), &[from]) if self.ty(from).is_integer() => {
                let converted =
                    self.op(Op::Cast(ty.part(1).expect("it is a `Result`")), &[from])?;
                let back = self.op(Op::Cast(self.ty(from)), &[converted])?;
                let signs = [self.is_negative(from)?, self.is_negative(converted)?];
                let same = [
                    self.binary(Binary::Eq, back, from)?,
                    self.binary(Binary::Eq, signs[0], signs[1])?,
                ];
                let fits = self.binary(Binary::BitAnd, same[0], same[1])?;
                self.choose(
                    fits,
                    |this| this.variant(&ty, "Ok", &[converted]),
                    |this| this.variant(&ty, "Err", &[]),
                )
            }
            _ => bail!(Definition, "device code cannot call a trait's method"),
        }
    }

    fn is_negative(&mut self, integer: Value) -> Result<Value> {
        self.number(self.ty(integer), 0).and_then(|zero| self.binary(Binary::Lt, integer, zero))
    }

    /// The `Ordering` of two values that have one. Its variants are in the order `Less`, `Equal`, `Greater`.
    fn order(&mut self, a: Value, b: Value) -> Result<Value> {
        let steps = [Binary::Ge, Binary::Gt].into_iter().map(|operator| {
            self.operator(operator, a, b).and_then(|holds| self.op(Op::Cast(Type::U32), &[holds]))
        });
        let steps = steps.collect::<Result<Vec<_>>>()?;
        self.binary(Binary::Add, steps[0], steps[1])
            .and_then(|tag| self.op(Op::Aggregate(ordering_type()), &[tag]))
    }

    /// An unsigned integer that orders as `total_cmp` does: the bits of a float, all flipped if it is negative, and
    /// otherwise only its sign.
    fn total_key(&mut self, float: Value) -> Result<Value> {
        let (bits, is_negative) = (
            self.op(Op::Math(Math::ToBits), &[float])?,
            self.op(Op::Math(Math::IsSignNegative), &[float])?,
        );
        let ty = self.ty(bits);
        let [all, sign] = [
            self.number(ty.clone(), u64::MAX)?,
            self.number(ty.clone(), 1 << (8 * ty.size() - 1))?,
        ];
        self.choose(is_negative, |_| Ok(all), |_| Ok(sign))
            .and_then(|mask| self.binary(Binary::BitXor, bits, mask))
    }
}
