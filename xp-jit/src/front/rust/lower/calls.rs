//! Calls of functions and methods, the methods of atomics, and what looks along axes.

use xp_ir::{Atomic, Constant, Math, Op, Position, Struct, Thread, Type, Value};

use super::places::Place;
use super::{
    Consumer, Lowering, OfIterator, OfNumber, OfOption, OfSequence, OfView, Standard, range_full,
};
use crate::front::rust::program::{Filling, Target};
use crate::front::rust::tree::{Expr, Hole, Inner, Kind};
use crate::{Result, bail};

/// A method or an associated function of one of Rust's own types, or of xp's.
#[derive(Clone, Copy)]
pub(crate) enum Builtin {
    Math(Math),
    Number(OfNumber),
    Sequence(OfSequence),
    View(OfView),
    Option(OfOption),
    Atomic(Atomic),
    Iterator(OfIterator),
    Consumer(Consumer),
    Standard(Standard),
}

/// The type of `KeepDims` around axes of this type. No struct of the user's has a name with colons.
pub(crate) fn keeping(axes: Type) -> Type {
    let fields = vec![("0".into(), axes)];
    Type::Struct(Struct { name: "xp::KeepDims".into(), fields, ..Struct::default() }.into())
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
        let (op, operands) = match &called.0 {
            Target::Thread(thread) => (Op::Thread(thread.clone()), self.owned_values(arguments)?),
            Target::Neighbour => self.neighbour(arguments)?,
            Target::Reduce(_) | Target::Running(_) | Target::Count | Target::Coordinate => {
                return self.along(line, &called.0, arguments);
            }
            target => {
                let receiver = receiver
                    .map(|receiver| self.receiver(target, receiver, *changes_receiver))
                    .transpose()?;
                let values = self.values(arguments)?;
                self.at(line);
                return self.apply(
                    target,
                    told.map(|hole| self.hole_type(hole)),
                    receiver,
                    &values,
                );
            }
        };
        self.at(line);
        self.op(op, &operands)
    }

    /// The place of a method's receiver. One that is passed by value is read here, before the arguments can change it.
    fn receiver(&mut self, target: &Target, receiver: &Expr, changes: bool) -> Result<Place> {
        let outside = std::mem::replace(&mut self.is_changing, changes);
        let mut place = self.place(receiver)?;
        self.is_changing = outside;
        // A mutable reference to an iterator is an iterator too, and one to an array has other items than the array.
        if !matches!(target, Target::Builtin(Builtin::Iterator(_) | Builtin::Consumer(_))) {
            place = self.behind_references(place)?;
        }
        // As in Rust, a constant is copied before it is changed.
        let is_copied = changes && receiver.is_in_constant();
        if is_copied && matches!(place, Place::Items(_)) {
            bail!(
                Definition,
                "this changes a range of a constant; copy the constant with `let mut` first"
            );
        }
        let is_lent = match target {
            Target::Builtin(Builtin::Sequence(_) | Builtin::View(_) | Builtin::Atomic(_)) => true,
            Target::Builtin(Builtin::Option(method)) => method.borrows(),
            Target::Builtin(_) => changes,
            _ => matches!(
                self.param_types(target).first(),
                Some(Some(Type::Ref(_) | Type::Slice(_)))
            ),
        };
        if is_lent && !is_copied { Ok(place) } else { self.read(&place).map(Place::Value) }
    }

    /// The types of the parameters of a function in Rust. One that takes a closure has none.
    fn param_types(&self, target: &Target) -> Vec<Option<Type>> {
        match target {
            Target::Function(function) => function
                .body()
                .params
                .iter()
                .map(|&param| Some(function.type_of(param).clone()))
                .collect(),
            Target::Template(template) => template.param_types(),
            Target::Construct(ty) => ty.parts().map(Some).collect(),
            _ => Vec::new(),
        }
    }

    /// Calls anything that needs only the values of its arguments.
    pub(super) fn apply(
        &mut self,
        target: &Target,
        told: Option<Type>,
        receiver: Option<Place>,
        arguments: &[Value],
    ) -> Result<Value> {
        match target {
            Target::Builtin(builtin) => return self.builtin(*builtin, told, receiver, arguments),
            Target::Variant(ty, name) => return self.variant(ty, name, arguments),
            Target::GridStride => return self.grid_stride(arguments[0]),
            Target::StopGradient => return self.op(Op::StopGradient, arguments),
            Target::Thread(thread) => return self.op(Op::Thread(thread.clone()), arguments),
            _ => {}
        }
        let types = self.param_types(target);
        let first = receiver.map(|place| match types.first() {
            Some(Some(Type::Ref(_) | Type::Slice(_))) => self.borrow(&place),
            _ => self.read(&place),
        });
        let given = [&Vec::from_iter(first.transpose()?), arguments].concat();
        if given.len() != types.len() {
            bail!(Definition, "this is a method of a trait that has no `#[device]`");
        }
        let coerced =
            |(value, ty): (Value, Option<Type>)| ty.map_or(Ok(value), |ty| self.coerce(value, &ty));
        let given = given.into_iter().zip(types).map(coerced).collect::<Result<Vec<_>>>()?;
        let here = Position { file: self.tree.file.into(), line: self.line };
        let op = match target {
            Target::Function(function) => Op::Call(function.called_at(&here)),
            Target::Template(template) => {
                Op::Call(self.instance(template, &given)?.called_at(&here))
            }
            Target::Construct(ty) => Op::Aggregate(ty.clone()),
            _ => unreachable!("only a fused function's own calls look along axes"),
        };
        self.op(op, &given)
    }

    /// Without a receiver, the first argument stands for it.
    fn builtin(
        &mut self,
        builtin: Builtin,
        told: Option<Type>,
        mut receiver: Option<Place>,
        mut values: &[Value],
    ) -> Result<Value> {
        if let Builtin::Standard(function) = builtin {
            return self.standard(function, told, values);
        }
        if receiver.is_none()
            && let Some(&first) = values.split_off_first()
        {
            let mut owner = self.ty(first);
            while let Type::Ref(target) = owner {
                owner = Type::clone(&target);
            }
            receiver = Some(match (builtin, owner) {
                // An array only borrows the methods of a slice, so such a path can name a trait of the user's.
                (Builtin::Sequence(_), Type::Array(..)) => bail!(
                    Definition,
                    "device code cannot call a trait's methods; call a method of an array with a dot"
                ),
                (Builtin::Iterator(_) | Builtin::Consumer(_), _) => Place::Value(first),
                _ => self.behind_references(Place::Value(first))?,
            });
        }
        let numbers = |this: &mut Self| {
            let places =
                receiver.clone().into_iter().chain(values.iter().copied().map(Place::Value));
            places.map(|place| this.owned(place)).collect::<Result<Vec<_>>>()
        };
        match (builtin, &receiver) {
            (Builtin::Math(function), _) => {
                numbers(self).and_then(|operands| self.op(Op::Math(function), &operands))
            }
            // The argument of these methods may be a reference, which stays one.
            (Builtin::Number(method @ (OfNumber::Then | OfNumber::ThenSome)), Some(holds)) => self
                .read(holds)
                .and_then(|holds| self.of_number(method, told, &[&[holds], values].concat())),
            (Builtin::Number(method), _) => {
                numbers(self).and_then(|operands| self.of_number(method, told, &operands))
            }
            (Builtin::Sequence(method), Some(place)) => self.of_sequence(method, place, values),
            (Builtin::View(method), Some(place)) => self.of_view(method, place, values),
            (Builtin::Option(method), Some(place)) => self.of_option(method, place, values),
            (Builtin::Iterator(method), Some(place)) => self.of_iterator(method, place, values),
            (Builtin::Consumer(method), Some(place)) => self.consume(method, told, place, values),
            (Builtin::Atomic(atomic), Some(place)) => {
                let operands = [&[self.borrow(place)?], values].concat();
                self.op(Op::Atomic(atomic), &operands)
            }
            _ => bail!(Definition, "device code cannot call a trait's function"),
        }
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
            Kind::Combiner(patterns, body) => self.combiner(&self.ty(value), patterns, body),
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
