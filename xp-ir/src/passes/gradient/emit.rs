//! Short ways to add instructions to the new function. Their operands always have the right types, so only the steps that
//! open a block can fail.

use super::Pass;
use crate::{Binary, Block, Boundary, Constant, Math, Op, Reducer, Result, Type, Unary, Value};

impl Pass<'_> {
    pub(super) fn ty(&self, value: Value) -> Type {
        self.builder.type_of(value).clone()
    }

    pub(super) fn emit_with(
        &mut self,
        op: Op,
        operands: &[Value],
        blocks: Vec<Block>,
    ) -> Vec<Value> {
        let added = self.builder.add(self.builder.depth(), op, operands, blocks);
        added.expect("the gradient's instructions have the right types")
    }

    pub(super) fn emit(&mut self, op: Op, operands: &[Value]) -> Value {
        self.emit_with(op, operands, Vec::new())[0]
    }

    /// A block with such parameters, which yields what `fill` gives.
    pub(super) fn block(
        &mut self,
        params: &[Type],
        fill: impl FnOnce(&mut Self, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<Block> {
        let params = self.builder.open(params)?;
        let yields = fill(self, &params)?;
        Ok(self.builder.close(&yields))
    }

    /// Runs what `fill` adds if the condition holds.
    pub(super) fn when(
        &mut self,
        condition: Value,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let then = self.block(&[], |this, _| fill(this).map(|()| Vec::new()))?;
        self.emit_with(Op::If, &[condition], vec![then, Block::default()]);
        Ok(())
    }

    pub(super) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let sides = [then, otherwise].map(|one| Block { yields: vec![one], ..Block::default() });
        self.emit_with(Op::If, &[condition], sides.into())[0]
    }

    pub(super) fn binary(&mut self, operator: Binary, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(operator), &[left, right])
    }

    /// An operator whose right operand is a constant of the left one's type.
    pub(super) fn with_number(&mut self, operator: Binary, left: Value, right: f64) -> Value {
        let right = self.number(&self.ty(left), right);
        self.binary(operator, left, right)
    }

    /// An operator whose left operand is a constant of the right one's type.
    pub(super) fn number_with(&mut self, operator: Binary, left: f64, right: Value) -> Value {
        let left = self.number(&self.ty(right), left);
        self.binary(operator, left, right)
    }

    pub(super) fn math(&mut self, function: Math, operands: &[Value]) -> Value {
        self.emit(Op::Math(function), operands)
    }

    pub(super) fn not(&mut self, condition: Value) -> Value {
        self.emit(Op::Unary(Unary::Not), &[condition])
    }

    /// A constant of a widened float's type, or of an integer's.
    pub(super) fn number(&mut self, ty: &Type, number: f64) -> Value {
        let bits = match ty {
            Type::F32 => (number as f32).to_bits().into(),
            Type::F64 => number.to_bits(),
            _ => number as i64 as u64,
        };
        self.builder.constant(Constant::from_bits(ty.clone(), bits).expect("it is a real number"))
    }

    pub(super) fn cast(&mut self, value: Value, to: &Type) -> Value {
        if self.ty(value) == *to { value } else { self.emit(Op::Cast(to.clone()), &[value]) }
    }

    pub(super) fn widen(&mut self, value: Value) -> Value {
        self.cast(value, &self.ty(value).widened())
    }

    pub(super) fn fit(&mut self, value: Value, other: Value) -> Value {
        self.emit(Op::Fit, &[value, other])
    }

    /// The floats in a value, in order.
    pub(super) fn floats(&mut self, value: Value) -> Vec<Value> {
        let (ty, mut found) = (self.ty(value), Vec::new());
        for (at, _) in ty.parts().enumerate().filter(|(_, part)| part.has_floats()) {
            let part = self.emit(Op::Part(at), &[value]);
            found.extend(self.floats(part));
        }
        found.extend(ty.is_float().then_some(value));
        found
    }

    /// A value of the type that holds the next floats. Its other numbers are those of `model`, or else zeros.
    pub(super) fn assemble(
        &mut self,
        ty: &Type,
        model: Option<Value>,
        floats: &mut impl Iterator<Item = Value>,
    ) -> Value {
        match model {
            _ if ty.is_float() => self.cast(floats.next().expect("there is one for each"), ty),
            Some(model) if !ty.has_floats() => model,
            _ if ty.is_number() && !ty.is_complex() => self.number(ty, 0.0),
            _ if ty.part_count().is_none() => {
                self.builder.constant(Constant::undefined(ty.clone()))
            }
            _ => {
                let mut part = |(at, part): (usize, Type)| {
                    let model = model.map(|model| self.emit(Op::Part(at), &[model]));
                    self.assemble(&part, model, floats)
                };
                let parts: Vec<_> = ty.parts().enumerate().map(&mut part).collect();
                self.emit(Op::Aggregate(ty.clone()), &parts)
            }
        }
    }

    /// Names some axes of the call. They are counted from the last, which means the same for values of any rank.
    pub(super) fn axes(&mut self, axes: &[usize]) -> Value {
        let rank = self.shapes.of.iter().flatten().next().map_or(0, Vec::len);
        let numbers: Vec<_> = axes.iter().map(|&axis| axis as i64 - rank as i64).collect();
        self.builder.constant(Constant::axes(&numbers))
    }

    pub(super) fn reduce(&mut self, reducer: Reducer, value: Value, axes: &[usize]) -> Value {
        let axes = self.axes(axes);
        self.sums += 1;
        self.emit(Op::Reduce { reducer, keep: true }, &[value, axes])
    }

    /// The coordinate of the value's element along the axes, and the number of its elements along them.
    pub(super) fn place(&mut self, value: Value, axes: &[usize]) -> [Value; 2] {
        let axes = self.axes(axes);
        [Op::Coordinate, Op::Count { keep: true }].map(|op| self.emit(op, &[value, axes]))
    }

    /// The neighbour that lies `offset` further along each of the axes.
    pub(super) fn shifted(
        &mut self,
        value: Value,
        axes: &[usize],
        offset: i64,
        boundary: Boundary,
    ) -> Value {
        let (offsets, axes) = (vec![offset; axes.len()], self.axes(axes));
        self.builder.neighbour(value, axes, &offsets, boundary).expect("the value is a number")
    }

    /// A variable that lasts for the open block at this depth.
    pub(super) fn variable_at(&mut self, depth: usize, start: Value) -> Value {
        let added = self.builder.add(depth, Op::Variable(self.ty(start)), &[start], Vec::new());
        added.expect("the start has the variable's type")[0]
    }

    pub(super) fn variable(&mut self, start: Value) -> Value {
        self.variable_at(self.builder.depth(), start)
    }

    pub(super) fn load(&mut self, reference: Value) -> Value {
        self.emit(Op::Load, &[reference])
    }

    pub(super) fn store(&mut self, reference: Value, value: Value) {
        self.emit(Op::Store, &[reference, value]);
    }
}
