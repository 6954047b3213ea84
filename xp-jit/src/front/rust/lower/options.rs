//! The methods of `Option` and `Result`. The value of either is its second part, so most are written once for both.

use xp_ir::{Message, Op, Reason, Type, Value};

use super::Lowering;
use super::enums::result_type;
use super::places::Place;
use crate::{Result, bail};

#[derive(Clone, Copy)]
pub(crate) enum OfOption {
    /// `is_some` and `is_ok`, or their opposites.
    Is(bool),
    /// `is_some_and` and `is_ok_and`; or `is_none_or`, which is true without a value.
    Test {
        without: bool,
    },
    Unwrap,
    UnwrapOr,
    UnwrapOrElse,
    Copied,
    AsRef,
    Map,
    MapOr,
    MapOrElse,
    And,
    AndThen,
    Or,
    OrElse,
    Filter,
    Zip,
    Flatten,
    Take,
    Replace,
    OkOr,
    OkOrElse,
    Ok,
    Err,
    MapErr,
}

impl OfOption {
    /// Whether the method needs its receiver's place, and not only its value.
    pub(super) fn borrows(self) -> bool {
        matches!(self, Self::Is(_) | Self::AsRef | Self::Take | Self::Replace)
    }
}

/// The type of an `Option` or a `Result` with another type of value.
fn holding(ty: &Type, value: Type) -> Type {
    match ty.part(2) {
        Some(error) => result_type(value, error),
        None => Type::Option(value.into()),
    }
}

impl Lowering<'_> {
    /// Whether an option is `Some`; or with `wanted` false, whether it is `None`.
    pub(super) fn is_some(&mut self, option: &Place, wanted: bool) -> Result<Value> {
        let is_some = self.has_value(option)?;
        if wanted { Ok(is_some) } else { self.not(is_some) }
    }

    /// Whether it is `Some` or `Ok`.
    pub(super) fn has_value(&mut self, place: &Place) -> Result<Value> {
        match self.type_at(place) {
            Type::Option(_) => self.read_part(place, 0),
            _ => self.is_variant(place, "Ok"),
        }
    }

    /// `holds.then(value)`
    pub(super) fn some_if(
        &mut self,
        holds: Value,
        value: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let value = self.only_if(holds, value)?;
        self.op(Op::Aggregate(Type::Option(self.ty(value).into())), &[holds, value])
    }

    /// A value that is computed only if the condition holds, and otherwise means nothing.
    fn only_if(
        &mut self,
        holds: Value,
        value: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let then = self.block(|this| Ok(vec![value(this)?]))?;
        let ty = self.ty(then.yields[0]);
        let otherwise = self.block(|this| Ok(vec![this.undefined(ty)]))?;
        Ok(self.push(Op::If, &[holds], vec![then, otherwise])?[0])
    }

    pub(super) fn none(&mut self, ty: &Type) -> Result<Value> {
        let parts = [self.constant(false), self.undefined(ty.part(1).expect("it is an option"))];
        self.op(Op::Aggregate(ty.clone()), &parts)
    }

    /// The `None` or the `Err` of the type `ty` that stands for the one in the place.
    pub(super) fn same_failure(&mut self, place: &Place, ty: &Type) -> Result<Value> {
        match ty {
            Type::Option(_) => self.none(ty),
            _ => self.read_part(place, 2).and_then(|error| self.variant(ty, "Err", &[error])),
        }
    }

    /// `as_ref` of an option.
    pub(super) fn lent_value(&mut self, option: &Place) -> Result<Value> {
        let is_some = self.has_value(option)?;
        self.some_if(is_some, |this| this.part(option, 1).and_then(|value| this.borrow(&value)))
    }

    /// Calls a function with the part at this position, if there is one: the value, or the error.
    fn call_with_part(&mut self, function: Value, place: &Place, at: usize) -> Result<Value> {
        let part = self.type_at(place).part(at).map(|_| self.read_part(place, at)).transpose()?;
        self.invoke(&Place::Value(function), part.as_slice())
    }

    /// The same `Option` or `Result`, with another value.
    fn with_value(
        &mut self,
        own: &Place,
        value: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let (ty, has_value) = (self.type_at(own), self.has_value(own)?);
        let mut parts = vec![self.read_part(own, 0)?, self.only_if(has_value, value)?];
        parts.extend(ty.part(2).map(|_| self.read_part(own, 2)).transpose()?);
        self.op(Op::Aggregate(holding(&ty, self.ty(parts[1]))), &parts)
    }

    /// What `next` gives if there is a value, and otherwise the failure, in the type of that.
    fn and_then(
        &mut self,
        own: &Place,
        next: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let has_value = self.has_value(own)?;
        let found = self.only_if(has_value, next)?;
        self.choose(has_value, |_| Ok(found), |this| this.same_failure(own, &this.ty(found)))
    }

    /// The same value in a `Result` whose error is what `error` gives.
    fn with_error(
        &mut self,
        own: &Place,
        error: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let (has_failed, value) = (self.is_some(own, false)?, self.read_part(own, 1)?);
        let (tag, error) =
            (self.op(Op::Cast(Type::U32), &[has_failed])?, self.only_if(has_failed, error)?);
        self.op(Op::Aggregate(result_type(self.ty(value), self.ty(error))), &[tag, value, error])
    }

    pub(super) fn of_option(
        &mut self,
        method: OfOption,
        own: &Place,
        arguments: &[Value],
    ) -> Result<Value> {
        let (has_value, ty) = (self.has_value(own)?, self.type_at(own));
        let item = ty.part(1).expect("it has a value");
        let value = |this: &mut Self| this.read_part(own, 1);
        let of_value = |function| move |this: &mut Self| this.call_with_part(function, own, 1);
        let of_error = |function| move |this: &mut Self| this.call_with_part(function, own, 2);
        match (method, arguments) {
            (OfOption::Is(wanted), []) => self.is_some(own, wanted),
            (OfOption::Test { without }, &[test]) => {
                self.choose(has_value, of_value(test), |this| Ok(this.constant(without)))
            }
            (OfOption::Unwrap, []) if ty.variants().is_empty() => {
                self.op(Op::Check(Reason::NoValue), &[has_value]).and_then(|_| value(self))
            }
            (OfOption::Unwrap, []) => self
                .require(has_value, Message::plain("`unwrap` was called on an `Err`"))
                .and_then(|()| value(self)),
            (OfOption::UnwrapOr, &[other]) => {
                self.choose(has_value, value, |this| this.coerce(other, &item))
            }
            (OfOption::UnwrapOrElse, &[other]) => self.choose(has_value, value, of_error(other)),
            (OfOption::Copied, []) => {
                self.with_value(own, |this| value(this).and_then(|to| this.load(to)))
            }
            (OfOption::AsRef, []) => self.lent_value(own),
            (OfOption::Map, &[function]) => self.with_value(own, of_value(function)),
            (OfOption::MapOr, &[other, function]) => {
                self.choose(has_value, of_value(function), |_| Ok(other))
            }
            (OfOption::MapOrElse, &[other, function]) => {
                self.choose(has_value, of_value(function), of_error(other))
            }
            (OfOption::And, &[other]) => self.and_then(own, |_| Ok(other)),
            (OfOption::AndThen, &[function]) => self.and_then(own, of_value(function)),
            (OfOption::Flatten, []) => self.and_then(own, value),
            (OfOption::Or, &[other]) => {
                self.choose(has_value, |this| this.read(own), |_| Ok(other))
            }
            (OfOption::OrElse, &[other]) => {
                self.choose(has_value, |this| this.read(own), of_error(other))
            }
            (OfOption::Filter, &[test]) => {
                let passes = self.and(has_value, |this| {
                    value(this)
                        .and_then(|value| this.invoke_on_reference(&Place::Value(test), value))
                })?;
                self.some_if(passes, value)
            }
            (OfOption::Zip, &[other]) => {
                let other = Place::Value(other);
                let both = self.and(has_value, |this| this.has_value(&other))?;
                self.some_if(both, |this| {
                    let pair = [value(this)?, this.read_part(&other, 1)?];
                    this.tuple(&pair)
                })
            }
            (OfOption::Take | OfOption::Replace, _) => {
                let (old, yes) = (self.read(own)?, self.constant(true));
                let new = match arguments {
                    &[new] => self
                        .coerce(new, &item)
                        .and_then(|new| self.op(Op::Aggregate(ty), &[yes, new]))?,
                    _ => self.none(&ty)?,
                };
                self.write(own, new).map(|()| old)
            }
            (OfOption::OkOr, &[error]) => self.with_error(own, |_| Ok(error)),
            (OfOption::OkOrElse | OfOption::MapErr, &[function]) => {
                self.with_error(own, of_error(function))
            }
            (OfOption::Ok, []) => self.some_if(has_value, value),
            (OfOption::Err, []) => self
                .not(has_value)
                .and_then(|has_failed| self.some_if(has_failed, |this| this.read_part(own, 2))),
            _ => bail!(Definition, "device code cannot call a trait's method"),
        }
    }

    /// Calls a function with a reference to a copy of the value.
    pub(super) fn invoke_on_reference(&mut self, function: &Place, value: Value) -> Result<Value> {
        self.variable(value).and_then(|reference| self.invoke(function, &[reference]))
    }
}
