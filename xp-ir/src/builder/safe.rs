//! The steps with which a program builds a function. They check every index, and let no reference be kept or made
//! up, so whatever they build is safe to run.

use std::sync::Arc;

use super::Builder;
use crate::error::bail;
use crate::function::Extent;
use crate::{
    Binary, Block, Boundary, Constant, Function, Math, Message, Op, Reason, Reducer, Result, Type,
    Unary, Value,
};

/// The most parts of a tuple, with the parts of those. Each walk over a type takes a step for each of them.
const PARTS: usize = 1024;

/// The parts of a type at all depths, where the items of an array count once.
fn part_count(ty: &Type) -> usize {
    let distinct = if matches!(ty, Type::Array(..)) { 1 } else { usize::MAX };
    ty.parts().take(distinct).map(|part| 1 + part_count(&part)).sum()
}

impl Builder {
    pub(super) fn one(&mut self, op: Op, operands: &[Value]) -> Result<Value> {
        Ok(self.add(self.depth(), op, operands, Vec::new())?[0])
    }

    /// Refuses values that hold references, which could outlive what they point to.
    fn expect_plain(&self, values: &[Value]) -> Result<()> {
        self.expect_own(values)?;
        match values.iter().map(|&value| self.type_of(value)).find(|ty| ty.has_references()) {
            Some(ty) => bail!("a value of the type {ty} cannot be kept or handed on; load from it"),
            None => Ok(()),
        }
    }

    fn block(
        &mut self,
        params: &[Type],
        fill: impl FnOnce(&mut Self, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<Block> {
        let params = self.open(params)?;
        let yields = fill(self, &params);
        let block = self.close(yields.as_deref().unwrap_or_default());
        self.expect_plain(&yields?).map(|()| block)
    }

    /// Adds a parameter. In a fused function its type says what a call passes:
    ///
    /// | type | argument |
    /// |---|---|
    /// | a number | a number, or an array that is broadcast |
    /// | a [`Ref`](Type::Ref) to a number | an array whose elements are [loaded](Self::load) and [stored](Self::store) in place |
    /// | a [`Slice`](Type::Slice) of numbers | a whole array to [`gather`](Self::gather) from |
    /// | a [`View`](Type::View) of numbers | a whole array of that rank with any strides, to [`gather_at`](Self::gather_at) from, or to [`scatter`](Self::scatter) to if it is mutable |
    /// | a view or a slice of [`Atomic`](Type::Atomic) numbers | the same, to [`scatter_add`](Self::scatter_add) to |
    pub fn param(&mut self, name: &str, ty: Type) -> Value {
        let is_updated = ty.referent().is_some();
        let param = self.fresh(ty);
        self.name(param, name);
        self.open[0].params.push(param);
        self.variables.extend(is_updated.then_some(param));
        self.readable.push(param);
        param
    }

    /// A constant, such as `2.5f32` or [`Constant::axes`]. It can be used in any block of the function.
    pub fn constant(&mut self, constant: impl Into<Constant>) -> Value {
        self.add(0, Op::Constant(constant.into()), &[], Vec::new()).expect("it has no operands")[0]
    }

    /// `-value` or `!value`.
    pub fn unary(&mut self, operator: Unary, value: Value) -> Result<Value> {
        self.one(Op::Unary(operator), &[value])
    }

    /// An operator between two numbers.
    pub fn binary(&mut self, operator: Binary, left: Value, right: Value) -> Result<Value> {
        self.one(Op::Binary(operator), &[left, right])
    }

    /// A function of numbers, such as [`Math::Exp`].
    pub fn math(&mut self, function: Math, operands: &[Value]) -> Result<Value> {
        self.one(Op::Math(function), operands)
    }

    /// A number, converted as `as` does it.
    pub fn cast(&mut self, value: Value, to: Type) -> Result<Value> {
        self.one(Op::Cast(to), &[value])
    }

    /// The value, through which no gradient passes.
    pub fn stop_gradient(&mut self, value: Value) -> Result<Value> {
        self.one(Op::StopGradient, &[value])
    }

    /// The value, broadcast to the shape of `other` too.
    pub fn spread(&mut self, value: Value, other: Value) -> Result<Value> {
        self.expect_plain(&[value, other])?;
        self.one(Op::Spread, &[value, other])
    }

    /// The complex number with these two parts, which are both `f32` or both `f64`.
    pub fn complex(&mut self, real: Value, imaginary: Value) -> Result<Value> {
        self.expect_own(&[real])?;
        let ty = if *self.type_of(real) == Type::F32 { Type::C64 } else { Type::C128 };
        self.one(Op::Aggregate(ty), &[real, imaginary])
    }

    /// A tuple of the values.
    pub fn tuple(&mut self, parts: &[Value]) -> Result<Value> {
        self.expect_plain(parts)?;
        let ty = Type::Tuple(self.function.types_of(parts).into());
        if part_count(&ty) > PARTS {
            bail!("a tuple can have {PARTS} parts, with those of the tuples in it");
        }
        self.one(Op::Aggregate(ty), parts)
    }

    /// One part of a tuple, a struct, an array or a complex number; or the length of a slice, which is its part 1.
    pub fn part(&mut self, whole: Value, position: usize) -> Result<Value> {
        self.expect_own(&[whole])?;
        if self.type_of(whole).part(position).is_some_and(|part| part.has_references()) {
            bail!("part {position} of {} holds a reference; use `gather`", self.type_of(whole));
        }
        self.one(Op::Part(position), &[whole])
    }

    /// The item of a slice at an index of the type [`U64`](Type::U64). An index that is out of range fails the call.
    pub fn gather(&mut self, slice: Value, index: Value) -> Result<Value> {
        self.expect_own(&[slice, index])?;
        let (Type::Slice(_), Type::U64) = (self.type_of(slice), self.type_of(index)) else {
            bail!(
                "`gather` takes a slice and a u64, not ({}, {})",
                self.type_of(slice),
                self.type_of(index)
            );
        };
        let item = self.slice_item(slice, index)?;
        self.one(Op::Load, &[item])
    }

    /// A reference to such an item.
    pub(super) fn slice_item(&mut self, slice: Value, index: Value) -> Result<Value> {
        let (first, len) = (self.one(Op::Part(0), &[slice])?, self.one(Op::Part(1), &[slice])?);
        let fits = self.binary(Binary::Lt, index, len)?;
        let index = self.one(Op::Check(Reason::Index), &[fits, index, len])?;
        self.one(Op::Offset, &[first, index])
    }

    /// A variable that starts with the value. The result is a reference, for [`load`](Self::load) and
    /// [`store`](Self::store).
    pub fn variable(&mut self, start: Value) -> Result<Value> {
        self.expect_plain(&[start])?;
        let variable = self.one(Op::Variable(self.type_of(start).clone()), &[start])?;
        self.variables.push(variable);
        self.readable.push(variable);
        Ok(variable)
    }

    /// The value that a variable, or a parameter that is updated in place, has now.
    pub fn load(&mut self, reference: Value) -> Result<Value> {
        if self.readable.binary_search(&reference).is_err() {
            bail!("`load` takes a variable, or a parameter that is a reference");
        }
        self.one(Op::Load, &[reference])
    }

    /// Gives a new value to a variable, or to a parameter that is updated in place.
    pub fn store(&mut self, reference: Value, value: Value) -> Result<()> {
        self.expect_plain(&[value])?;
        if self.variables.binary_search(&reference).is_err() {
            bail!("`store` takes a variable, or a parameter that is a reference");
        }
        self.one(Op::Store, &[reference, value]).map(drop)
    }

    /// Runs `then` if the condition holds, and otherwise `otherwise`. Both give values of the same types, and the
    /// results are those of the side that ran.
    pub fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Result<Vec<Value>>,
        otherwise: impl FnOnce(&mut Self) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let then = self.block(&[], |builder, _| then(builder))?;
        let otherwise = self.block(&[], |builder, _| otherwise(builder))?;
        self.add(self.depth(), Op::If, &[condition], vec![then, otherwise])
    }

    /// Runs `body` for as long as `condition` gives true. What changes from round to round is kept in variables.
    pub fn repeat_while(
        &mut self,
        condition: impl FnOnce(&mut Self) -> Result<Value>,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let label = self.label();
        let round = self.block(&[], |builder, _| {
            let goes_on = condition(builder)?;
            let leave =
                |builder: &mut Self| builder.add(builder.depth(), Op::Exit(label), &[], Vec::new());
            builder.branch(goes_on, |builder| body(builder).map(|()| Vec::new()), leave)?;
            Ok(vec![builder.constant(true)])
        })?;
        self.add(self.depth(), Op::Loop(label), &[], vec![round]).map(drop)
    }

    /// Fails the call with the message unless the `Bool` holds.
    pub fn assert(&mut self, holds: Value, message: &str) -> Result<()> {
        let fail = |builder: &mut Self| {
            builder.one(Op::Fail(Message::plain(message)), &[]).map(|_| Vec::new())
        };
        self.branch(holds, |_| Ok(Vec::new()), fail).map(drop)
    }

    /// Calls another function, and gives its results. Neither they nor the arguments can hold references.
    pub fn call(&mut self, callee: &Arc<Function>, arguments: &[Value]) -> Result<Vec<Value>> {
        self.expect_plain(arguments)?;
        let called = self.called.saturating_add(callee.extent.operations);
        Extent::expect_room_for(called)?;
        let results = self.add(self.depth(), Op::Call(callee.clone()), arguments, Vec::new())?;
        self.called = called;
        self.expect_plain(&results).map(|()| results)
    }

    /// A reduction along axes, which are a [constant](Constant::axes). With `keep`, a result of the function still
    /// has them, with the extent 1.
    pub fn reduce(
        &mut self,
        reducer: Reducer,
        value: Value,
        axes: Value,
        keep: bool,
    ) -> Result<Value> {
        self.one(Op::Reduce { reducer, keep }, &[value, axes])
    }

    /// A [reduction](Self::reduce) in which `combine` puts two values together. It must be associative and commutative.
    pub fn reduce_with(
        &mut self,
        value: Value,
        axes: Value,
        keep: bool,
        combine: impl FnOnce(&mut Self, Value, Value) -> Result<Value>,
    ) -> Result<Value> {
        self.combining(Op::Reduce { reducer: Reducer::With, keep }, value, axes, combine)
    }

    /// The total of each element and of those before it along axes, which are taken as for a [reduction](Self::reduce).
    /// The reducer is one whose result is a total: not a mean or a position.
    pub fn running(&mut self, reducer: Reducer, value: Value, axes: Value) -> Result<Value> {
        self.one(Op::Running { reducer, backward: false }, &[value, axes])
    }

    /// A [running total](Self::running) in which `combine` puts an earlier value and a later one together. It must be
    /// associative.
    pub fn running_with(
        &mut self,
        value: Value,
        axes: Value,
        combine: impl FnOnce(&mut Self, Value, Value) -> Result<Value>,
    ) -> Result<Value> {
        self.combining(
            Op::Running { reducer: Reducer::With, backward: false },
            value,
            axes,
            combine,
        )
    }

    fn combining(
        &mut self,
        op: Op,
        value: Value,
        axes: Value,
        combine: impl FnOnce(&mut Self, Value, Value) -> Result<Value>,
    ) -> Result<Value> {
        self.expect_plain(&[value])?;
        let ty = self.type_of(value).clone();
        // The closure runs in no fixed order, so it may not change the function's variables.
        let outer = std::mem::take(&mut self.variables);
        let block = self.block(&[ty.clone(), ty], |builder, pair| {
            Ok(vec![combine(builder, pair[0], pair[1])?])
        });
        self.variables = outer;
        Ok(self.add(self.depth(), op, &[value, axes], vec![block?])?[0])
    }

    /// The number of the value's elements along axes, which are taken as for a [reduction](Self::reduce).
    pub fn count(&mut self, value: Value, axes: Value, keep: bool) -> Result<Value> {
        self.one(Op::Count { keep }, &[value, axes])
    }

    /// Where the value's element lies along axes, counted through them in C order.
    pub fn coordinate(&mut self, value: Value, axes: Value) -> Result<Value> {
        self.one(Op::Coordinate, &[value, axes])
    }

    /// The number's element that lies `offsets` further along axes. There is an offset for each axis.
    pub fn neighbour(
        &mut self,
        value: Value,
        axes: Value,
        offsets: &[i64],
        boundary: Boundary,
    ) -> Result<Value> {
        self.expect_plain(&[value])?;
        let (kind, fill) = boundary.parts();
        let [offsets, kind, fill] =
            [Constant::axes(offsets), kind.into(), fill.into()].map(|one| self.constant(one));
        let fill = self.cast(fill, self.type_of(value).clone())?;
        self.one(Op::Neighbour, &[value, axes, offsets, kind, fill])
    }
}
