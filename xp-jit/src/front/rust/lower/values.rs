//! Expressions whose value is needed where they stand.

use xp_ir::{Op, Type, Value};

use super::Lowering;
use super::enums::member_position;
use super::flow::Sink;
use super::places::Place;
use crate::Result;
use crate::front::rust::program::Filling;
use crate::front::rust::tree::{Expr, Inner, Kind};

impl Lowering<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Result<Value> {
        let line = expr.0;
        self.at(line);
        match expr.1 {
            Kind::Local(_)
            | Kind::Stored(_)
            | Kind::Field(..)
            | Kind::Index(..)
            | Kind::Deref(_) => self.place(expr).and_then(|place| self.read(&place)),
            Kind::Constant(hole) if matches!(self.fillings[hole], Filling::Constant(_)) => {
                Ok(self.constant(self.hole_constant(hole)))
            }
            Kind::Constant(hole) => self.function_value(hole, None),
            Kind::Named(hole, told) => self.function_value(hole, told),
            Kind::Lambda(closure) => self.closure(line, closure),
            Kind::Invoke(callee, arguments) => {
                let callee = self.place(callee)?;
                let arguments = self.values(arguments)?;
                self.at(line);
                self.invoke(&callee, &arguments)
            }
            Kind::Try(inner) => self.value(inner).and_then(|value| self.propagate(value)),
            Kind::Expect(hole, inner) => {
                let (place, fillings) = (
                    self.place(inner).and_then(|place| self.behind_references(place))?,
                    self.fillings,
                );
                let Filling::Message(message) = &fillings[hole] else {
                    unreachable!("it is for a message")
                };
                self.at(line);
                let has_value = self.has_value(&place)?;
                self.require(has_value, message.clone()).and_then(|()| self.read_part(&place, 1))
            }
            Kind::Borrow(place) => self.place(place).and_then(|place| self.borrow(&place)),
            Kind::Prefix(operator, hole, operand) => {
                let operand = self.value(operand)?;
                self.at(line);
                self.prefix((operator, hole), operand)
            }
            Kind::Infix(operator, hole, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.at(line);
                self.infix((operator, hole), left, right)
            }
            Kind::And(left, right) => {
                self.value(left).and_then(|left| self.and(left, |this| this.value(right)))
            }
            Kind::Or(left, right) => {
                self.value(left).and_then(|left| self.or(left, |this| this.value(right)))
            }
            Kind::Cast(hole, operand) => {
                let (operand, to) = (self.value(operand)?, self.hole_type(hole));
                if to.is_number() {
                    let operand = self.discriminant_or_number(operand)?;
                    self.op(Op::Cast(to), &[operand])
                } else {
                    self.coerce(operand, &to)
                }
            }
            Kind::Call(callee, told, arguments) => self.call(line, (callee, told), None, arguments),
            Kind::Method(callee, told, receiver, arguments) => {
                self.call(line, (callee, told), Some(receiver), arguments)
            }
            Kind::List(hole, parts) => {
                let ty = self.hole_type(hole);
                let parts = self.values_as(parts, ty.parts())?;
                self.op(Op::Aggregate(ty), &parts)
            }
            Kind::Wrap(hole, value) => {
                let ty = self.hole_type(hole);
                let parts = [
                    self.constant(true),
                    self.value_as(value, &ty.part(1).expect("it is an option"))?,
                ];
                self.op(Op::Aggregate(ty), &parts)
            }
            Kind::Repeat(hole, item) => {
                let Type::Array(ty, len) = self.hole_type(hole) else {
                    unreachable!("it is an array")
                };
                self.value_as(item, &ty).and_then(|item| self.op(Op::Repeat(len), &[item]))
            }
            Kind::Struct(hole, name, fields, base) => {
                self.structure(self.hole_type(hole), name, fields, base)
            }
            Kind::Range(start, end, is_inclusive) => {
                let start = start.map(|start| self.value(start)).transpose()?;
                let end = end.map(|end| self.value(end)).transpose()?;
                self.range(start, end, is_inclusive)
            }
            Kind::Typed(hole, inner) if inner.is_statement() => {
                let variable = self.op(Op::Variable(self.hole_type(hole)), &[])?;
                self.deliver(inner, Sink::Variable(variable))?;
                self.op(Op::Load, &[variable])
            }
            Kind::Typed(hole, inner) => self.value_as(inner, &self.hole_type(hole)),
            _ => unreachable!(
                "a statement is an operand only within `Typed`, and a combiner only of `reduce::with`"
            ),
        }
    }

    pub(super) fn values(&mut self, exprs: &[Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    /// The value of an expression, coerced to a type.
    pub(super) fn value_as(&mut self, expr: &Expr, ty: &Type) -> Result<Value> {
        self.value(expr).and_then(|value| self.coerce(value, ty))
    }

    pub(super) fn values_as(
        &mut self,
        exprs: &[Expr],
        types: impl IntoIterator<Item = Type>,
    ) -> Result<Vec<Value>> {
        exprs.iter().zip(types).map(|(expr, ty)| self.value_as(expr, &ty)).collect()
    }

    /// The values that the expressions lead to through any references.
    pub(super) fn owned_values(&mut self, exprs: &[Expr]) -> Result<Vec<Value>> {
        exprs.iter().map(|expr| self.place(expr).and_then(|place| self.owned(place))).collect()
    }

    /// The fields are evaluated as they are written, and then the base.
    fn structure(
        &mut self,
        ty: Type,
        variant: &str,
        fields: &[(&str, Expr)],
        base: Option<Inner>,
    ) -> Result<Value> {
        let mut given = vec![None; ty.part_count().unwrap_or(0)];
        if !ty.variants().is_empty() {
            given = self.blank_variant(&ty, variant)?.into_iter().map(Some).collect();
        }
        for (name, expr) in fields {
            let position = member_position(&ty, variant, name)?;
            given[position] =
                Some(self.value_as(expr, &ty.part(position).expect("the field is there"))?);
        }
        let base: Option<Place> = base.map(|base| self.place(base)).transpose()?;
        let part = |(position, given): (usize, Option<Value>)| {
            given.map_or_else(
                || {
                    self.read_part(
                        base.as_ref().expect("rustc has seen that no field is missing"),
                        position,
                    )
                },
                Ok,
            )
        };
        let parts = given.into_iter().enumerate().map(part).collect::<Result<Vec<_>>>()?;
        self.op(Op::Aggregate(ty), &parts)
    }
}
