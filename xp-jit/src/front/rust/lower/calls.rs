//! Calls of functions and methods, the methods of options and atomics, and what looks along axes.

use xp_ir::{Atomic, Constant, Math, Op, Reason, Struct, Thread, Type, Unary, Value};

use super::places::Place;
use super::{Lowering, OfIterator, OfNumber, OfSequence, range_full};
use crate::front::rust::program::{Filling, Target};
use crate::front::rust::tree::{Expr, Hole, Inner, Kind};
use crate::{Result, bail};

/// A method or an associated function of one of Rust's own types, or of xp's.
#[derive(Clone, Copy)]
pub(crate) enum Builtin {
    Math(Math),
    Number(OfNumber),
    Sequence(OfSequence),
    Option(OfOption),
    Atomic(Atomic),
    Iterator(OfIterator),
}

#[derive(Clone, Copy)]
pub(crate) enum OfOption {
    /// `is_some` or `is_none`.
    Is(bool),
    Unwrap,
    UnwrapOr,
    Copied,
}

/// The type of `KeepDims` around axes of this type. No struct of the user's has a name with colons.
pub(crate) fn keeping(axes: Type) -> Type {
    Type::Struct(
        Struct { name: "xp::KeepDims".into(), fields: vec![("0".into(), axes)], alignment: 1 }
            .into(),
    )
}

impl Lowering<'_> {
    /// `told` is the hole of the result's type, for a callee that cannot tell it by itself.
    pub(super) fn call(
        &mut self,
        line: u32,
        (callee, told): (Hole, Option<Hole>),
        receiver: Option<Inner>,
        arguments: &[Expr],
    ) -> Result<Value> {
        let Filling::Called(called, changes_receiver) = &self.fillings[callee] else {
            unreachable!("it is for a callee")
        };
        let receiver = receiver.map(|receiver| {
            let place = self.place(receiver).and_then(|place| self.behind_references(place))?;
            // As in Rust, a constant is copied before it is changed.
            if *changes_receiver && receiver.is_in_constant() {
                if matches!(place, Place::Items(_)) {
                    bail!(
                        Definition,
                        "this changes a range of a constant; copy the constant with `let mut` first"
                    );
                }
                self.read(&place).map(Place::Value)
            } else {
                Ok(place)
            }
        });
        let receiver = receiver.transpose()?;
        let (op, operands) = match &called.0 {
            Target::Function(function) => {
                let mut types =
                    function.body().params.iter().map(|&param| function.type_of(param).clone());
                let first = receiver.map(|place| match types.next() {
                    Some(ty @ Type::Ref(_)) => {
                        self.borrow(&place).and_then(|reference| self.coerce(reference, &ty))
                    }
                    Some(ty) => self.read(&place).and_then(|value| self.coerce(value, &ty)),
                    None => bail!(
                        Definition,
                        "`{}` is no method, and device code cannot call a trait's",
                        function.name()
                    ),
                });
                let first = Vec::from_iter(first.transpose()?);
                (Op::Call(function.clone()), [first, self.values_as(arguments, types)?].concat())
            }
            Target::Construct(ty) => {
                (Op::Aggregate(ty.clone()), self.values_as(arguments, ty.parts())?)
            }
            Target::Thread(thread) => (Op::Thread(thread.clone()), self.owned_values(arguments)?),
            Target::StopGradient => (Op::StopGradient, vec![self.value(&arguments[0])?]),
            Target::GridStride => {
                return self.value(&arguments[0]).and_then(|len| self.grid_stride(len));
            }
            Target::Builtin(builtin) => {
                return self.builtin(line, *builtin, told, receiver, arguments);
            }
            Target::Neighbour => self.neighbour(arguments)?,
            Target::Reduce(_) | Target::Running(_) | Target::Count | Target::Coordinate => {
                return self.along(line, &called.0, arguments);
            }
            Target::Refused => unreachable!("a program that has failed lowers nothing more"),
        };
        self.at(line);
        self.op(op, &operands)
    }

    /// Without a receiver, the first argument stands for it.
    fn builtin(
        &mut self,
        line: u32,
        builtin: Builtin,
        told: Option<Hole>,
        mut receiver: Option<Place>,
        mut arguments: &[Expr],
    ) -> Result<Value> {
        if receiver.is_none()
            && let Some(first) = arguments.split_off_first()
        {
            let first = self.value(first)?;
            let mut owner = self.ty(first);
            while let Type::Ref(target) = owner {
                owner = Type::clone(&target);
            }
            // An array only borrows the methods of a slice, so such a path can name a trait of the user's.
            if matches!((builtin, owner), (Builtin::Sequence(_), Type::Array(..))) {
                bail!(
                    Definition,
                    "device code cannot call a trait's methods; call a method of an array with a dot"
                );
            }
            receiver = Some(self.behind_references(Place::Value(first))?);
        }
        // A receiver that is passed by value is read before the arguments can change it.
        if !matches!(builtin, Builtin::Sequence(_) | Builtin::Atomic(_)) {
            receiver = receiver.map(|place| self.read(&place).map(Place::Value)).transpose()?;
        }
        let values =
            arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
        self.at(line);
        let numbers = |this: &mut Self| {
            let places =
                receiver.clone().into_iter().chain(values.iter().copied().map(Place::Value));
            places.map(|place| this.owned(place)).collect::<Result<Vec<_>>>()
        };
        match (builtin, &receiver) {
            (Builtin::Math(function), _) => {
                numbers(self).and_then(|operands| self.op(Op::Math(function), &operands))
            }
            (Builtin::Number(method), _) => numbers(self).and_then(|operands| {
                self.of_number(method, told.map(|hole| self.hole_type(hole)), &operands)
            }),
            (Builtin::Sequence(method), Some(place)) => self.of_sequence(method, place, &values),
            (Builtin::Option(method), Some(place)) => self.of_option(method, place, &values),
            (Builtin::Iterator(method), Some(place)) => {
                self.read(place).and_then(|own| self.of_iterator(method, own, &values))
            }
            (Builtin::Atomic(atomic), Some(place)) => {
                let operands = [vec![self.borrow(place)?], values].concat();
                self.op(Op::Atomic(atomic), &operands)
            }
            (_, None) => bail!(Definition, "device code cannot call a trait's function"),
        }
    }

    /// Whether an option is `Some`; or with `wanted` false, whether it is `None`.
    pub(super) fn is_some(&mut self, option: &Place, wanted: bool) -> Result<Value> {
        let is_some = self.read_part(option, 0)?;
        if wanted { Ok(is_some) } else { self.op(Op::Unary(Unary::Not), &[is_some]) }
    }

    fn of_option(
        &mut self,
        method: OfOption,
        option: &Place,
        arguments: &[Value],
    ) -> Result<Value> {
        let (is_some, ty) =
            (self.is_some(option, !matches!(method, OfOption::Is(false)))?, self.type_at(option));
        let item = ty.part(1).expect("it is an option");
        match method {
            OfOption::Is(_) => Ok(is_some),
            OfOption::Unwrap => self
                .op(Op::Check(Reason::NoValue), &[is_some])
                .and_then(|_| self.read_part(option, 1)),
            OfOption::UnwrapOr => self.choose(
                is_some,
                |this| this.read_part(option, 1),
                |this| this.coerce(arguments[0], &item),
            ),
            OfOption::Copied => self.some_if(is_some, |this| {
                this.read_part(option, 1).and_then(|to| this.op(Op::Load, &[to]))
            }),
        }
    }

    /// `holds.then(value)`
    pub(super) fn some_if(
        &mut self,
        holds: Value,
        value: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let then = self.block(|this| Ok(vec![value(this)?]))?;
        let ty = self.ty(then.yields[0]);
        let otherwise = self.block(|this| Ok(vec![this.undefined(ty.clone())]))?;
        let value = self.push(Op::If, &[holds], vec![then, otherwise])?[0];
        self.op(Op::Aggregate(Type::Option(ty.into())), &[holds, value])
    }

    pub(super) fn thread(&mut self, thread: Thread) -> Result<Value> {
        self.op(Op::Thread(thread), &[])
    }

    fn neighbour(&mut self, arguments: &[Expr]) -> Result<(Op, Vec<Value>)> {
        let given = self.owned_values(arguments)?;
        let (axes, offsets) = (self.axes(given[1])?.0, self.axes(given[2])?.0);
        let boundary = Place::Value(given[3]);
        let (kind, fill) = (self.read_part(&boundary, 0)?, self.read_part(&boundary, 1)?);
        let fill = self.op(Op::Cast(self.ty(given[0])), &[fill])?;
        Ok((Op::Neighbour, vec![given[0], axes, offsets, kind, fill]))
    }

    /// A reduction, a running total, a count or a coordinate.
    fn along(&mut self, line: u32, target: &Target, arguments: &[Expr]) -> Result<Value> {
        let operands = self.owned_values(&arguments[..2])?;
        let (value, (axes, keep)) = (operands[0], self.axes(operands[1])?);
        let closure = arguments.get(2).map(|closure| match closure.1 {
            Kind::Closure(patterns, body) => self.closure(&self.ty(value), patterns, body),
            _ => bail!(Definition, "`with` takes a closure, or the name of a `#[device]` function"),
        });
        let (closure, op) = (
            closure.transpose()?,
            match *target {
                Target::Reduce(reducer) => Op::Reduce { reducer, keep },
                Target::Running(reducer) => Op::Running { reducer, backward: false },
                Target::Count => Op::Count { keep },
                _ => Op::Coordinate,
            },
        );
        self.at(line);
        Ok(self.push(op, &[value, axes], Vec::from_iter(closure))?[0])
    }

    /// The axes that a value names, and whether they are kept.
    fn axes(&mut self, named: Value) -> Result<(Value, bool)> {
        let (ty, place) = (self.ty(named), Place::Value(named));
        let numbers = match &ty {
            Type::Axes => return Ok((named, false)),
            _ if ty == range_full() => return Ok((self.constant(Constant::all_axes()), false)),
            Type::Struct(_) if ty.part(0).is_some_and(|inner| ty == keeping(inner)) => {
                let inner = self.part(&place, 0).and_then(|inner| self.owned(inner))?;
                return Ok((self.axes(inner)?.0, true));
            }
            Type::Array(_, len) => {
                (0..*len).map(|at| self.read_part(&place, at)).collect::<Result<_>>()?
            }
            _ => vec![named],
        };
        Ok((self.op(Op::Axes, &numbers)?, false))
    }
}
