//! Goes back through a load from a whole array: its cotangent is added to the array's gradient, atomically.
//!
//! The gradient lies in C order, whatever the strides of the array. So the position in it is computed beside each reference,
//! by the same steps, but from the strides of C order.

use super::activity::Owner;
use super::terms::Term;
use super::{Old, Pass};
use crate::error::bail;
use crate::passes::flatten::MOST_DIFFERENTIATED;
use crate::{Atomic, Binary, Instruction, Op, Result, Type, Value};

/// The type of a whole array's items.
pub(super) fn item_type(ty: &Type) -> Option<&Type> {
    if let Type::Slice(item) | Type::View { item, .. } = ty { Some(item) } else { None }
}

/// The floats in which the gradient of an array of such items is added up, if it can have one.
pub(super) fn sum_type(item: &Type) -> Option<Type> {
    let floats = item.floats();
    let first = floats.first()?;
    let is_alike = floats.iter().all(|one| one == first);
    (item.is_float() || (is_alike && first.widened() == *first)).then(|| first.widened())
}

/// How many bytes come before one of the floats in a value of this type, and how many that float has.
fn bytes_of_float(ty: &Type, mut float: usize) -> [usize; 2] {
    for (at, part) in ty.parts().enumerate() {
        let Some(rest) = float.checked_sub(part.float_count()) else {
            let [before, size] = bytes_of_float(&part, float);
            return [ty.offset(at) + before, size];
        };
        float = rest;
    }
    [0, ty.size()]
}

impl Pass<'_> {
    pub(super) fn has_shadow(&self, value: Old) -> bool {
        let ty = self.old.type_of(value);
        matches!(self.activity.owner(value), Owner::Param(_))
            && (ty.is_integer() || ty.referent().is_some())
    }

    /// An integer without a shadow stands for itself. A reference without one is never followed.
    pub(super) fn shadow_of(&mut self, value: Old) -> Value {
        match self.has_shadow(value) {
            true => self.copies.shadows[&value],
            false if self.old.type_of(value).referent().is_some() => self.builder.constant(0u64),
            false => self.copy_of(value),
        }
    }

    /// The shadow of the result of an instruction that holds no block.
    pub(super) fn new_shadow(&mut self, instruction: &Instruction) -> Value {
        let Instruction { op, operands, .. } = instruction;
        match (op, self.old.type_of(operands[0])) {
            (&Op::Part(axis), &Type::Array(_, rank)) => {
                let view = self.copy_of(self.activity.sources(operands[0])[0]);
                let (shape, one) = (self.emit(Op::Part(1), &[view]), self.builder.constant(1u64));
                let stride = (axis + 1..rank).fold(one, |stride, later| {
                    let extent = self.emit(Op::Part(later), &[shape]);
                    self.binary(Binary::Mul, stride, extent)
                });
                self.cast(stride, &Type::I64)
            }
            (Op::Part(_), _) => self.builder.constant(0u64),
            (&Op::PartOf(part), Type::Ref(whole)) => {
                let first = self.shadow_of(operands[0]);
                self.with_number(Binary::Add, first, whole.offset(part) as f64)
            }
            (Op::Offset, Type::Ref(item)) => {
                let [first, count] = [operands[0], operands[1]].map(|one| self.shadow_of(one));
                let count = self.cast(count, &Type::U64);
                let step = self.with_number(Binary::Mul, count, item.size() as f64);
                self.binary(Binary::Add, first, step)
            }
            _ => {
                let shadows: Vec<_> =
                    operands.iter().map(|&operand| self.shadow_of(operand)).collect();
                self.emit(op.clone(), &shadows)
            }
        }
    }

    pub(super) fn scatter(&mut self, load: &Instruction, float: usize, term: Term) -> Result<()> {
        let (reference, position) = (load.operands[0], &load.position);
        let array = match self.activity.owner(reference) {
            Owner::Param(param) => self.sum_arrays[&param],
            Owner::Several => bail!(
                "the item at {position} may come from either of two arrays, so its gradient has no one place; index \
                 each array within its own branch"
            ),
            Owner::None => bail!(
                "the item at {position} comes from a large local array, through which no gradient passes; use one of up to \
                 {MOST_DIFFERENTIATED} items, or give the function that has the array a rule"
            ),
        };
        let add = |this: &mut Self| {
            // The position belongs to an item that has been loaded, so it lies within the gradient.
            let (first, item) = (this.emit(Op::Part(0), &[array]), this.shadow_of(reference));
            let [before, size] = bytes_of_float(this.old.type_of(load.results[0]), float);
            let bytes = this.with_number(Binary::Add, item, before as f64);
            let place = this.with_number(Binary::Shr, bytes, size.ilog2().into());
            let cell = this.emit(Op::Offset, &[first, place]);
            let value = this.fit(term.value, this.domains[term.domain].witness);
            this.emit(Op::Atomic(Atomic::FetchAdd), &[cell, value]);
            Ok(())
        };
        match self.counts(term) {
            Some(counts) => self.when(counts, add),
            None => add(self),
        }
    }
}
