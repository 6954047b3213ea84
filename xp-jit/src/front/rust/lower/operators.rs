//! Operators: those that are built in, and those of the user's `#[device] impl`s.

use xp_ir::{Binary, Label, Op, Type, Unary, Value};

use super::Lowering;
use super::enums::fields_of;
use super::places::Place;
use crate::front::rust::Called;
use crate::front::rust::program::{Filling, Target};
use crate::front::rust::tree::Hole;
use crate::{Result, bail};

/// Arrays with more items than this are compared in a loop.
const MOST_WRITTEN_OUT: usize = 8;

impl<'a> Lowering<'a> {
    /// The user's function in a hole, or `None` if the operation is built in.
    fn own_function(&self, hole: Hole) -> Option<&'a Target> {
        let Filling::Called(called, _) = &self.fillings[hole] else {
            unreachable!("it is for a callee")
        };
        Some(&called.0).filter(|target| matches!(target, Target::Function(_)))
    }

    pub(super) fn prefix(
        &mut self,
        (operator, hole): (Unary, Hole),
        operand: Value,
    ) -> Result<Value> {
        match self.own_function(hole) {
            Some(function) => self.apply(function, None, None, &[operand]),
            None => self
                .owned(Place::Value(operand))
                .and_then(|number| self.op(Op::Unary(operator), &[number])),
        }
    }

    pub(super) fn infix(
        &mut self,
        (operator, hole): (Binary, Hole),
        left: Value,
        right: Value,
    ) -> Result<Value> {
        let Some(function) = self.own_function(hole) else {
            return self.operator(operator, left, right);
        };
        if !operator.compares() {
            return self.apply(function, None, None, &[left, right]);
        }
        // The function is `eq` or `partial_cmp`.
        let operands = [self.borrow(&Place::Value(left))?, self.borrow(&Place::Value(right))?];
        let found = self.apply(function, None, None, &operands)?;
        match operator {
            Binary::Eq => Ok(found),
            Binary::Ne => self.not(found),
            _ => self.is_some(&Place::Value(found), true).and_then(|has_order| {
                self.and(has_order, |this| {
                    let order = this.read_part(&Place::Value(found), 1)?;
                    this.has_order(order, operator)
                })
            }),
        }
    }

    /// Whether an `Ordering` is one for which the comparison holds.
    pub(super) fn has_order(&mut self, order: Value, operator: Binary) -> Result<Value> {
        let (tag, equal) = (self.op(Op::Part(0), &[order])?, self.constant(1u32));
        self.binary(operator, tag, equal)
    }

    /// `place += value` and the like.
    pub(super) fn update(
        &mut self,
        (operator, hole): (Binary, Hole),
        place: &Place,
        value: Value,
    ) -> Result<()> {
        if let Some(function) = self.own_function(hole) {
            let target = self.borrow(place)?;
            return self.apply(function, None, None, &[target, value]).map(drop);
        }
        let new = self.read(place).and_then(|old| self.operator(operator, old, value))?;
        self.write(place, new)
    }

    /// `base[index]`
    pub(super) fn subscript(&mut self, hole: Hole, base: Place, index: Value) -> Result<Place> {
        if matches!(&self.fillings[hole], Filling::Called(Called(Target::Refused), _)) {
            bail!(
                Definition,
                "this changes an item of {}; put `#[xp::device]` on its `IndexMut`",
                self.type_at(&base)
            );
        }
        match self.own_function(hole) {
            Some(function) => self
                .apply(function, None, Some(base), &[index])
                .and_then(|item| self.dereferenced(item)),
            None => self.index(base, index),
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
            ty if !ty.variants().is_empty() => {
                let (first, second) = (self.read(&left)?, self.read(&right)?);
                let tags =
                    [self.discriminant_or_number(first)?, self.discriminant_or_number(second)?];
                self.first_difference(goal, Place::Value(tags[0]), Place::Value(tags[1]))?;
                for (name, _) in
                    ty.variants().iter().filter(|(name, _)| fields_of(&ty, name).next().is_some())
                {
                    let is_this = self.is_variant(&left, name)?;
                    self.when(is_this, |this| {
                        fields_of(&ty, name).try_for_each(|at| of_part(this, at))
                    })?;
                }
                Ok(())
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
