//! The steps that reach the items of a whole array of any rank. Each checks its indices, which have the type
//! [`U64`](Type::U64). An index that is out of range fails the call.

use super::Builder;
use crate::error::bail;
use crate::{Atomic, Binary, Op, Reason, Result, Type, Value};

impl Builder {
    /// The item of a [`View`](Type::View) of numbers, at an index for each axis.
    pub fn gather_at(&mut self, view: Value, indices: &[Value]) -> Result<Value> {
        let item = self.item("gather_at", view, indices, |item, _| item.is_number())?;
        self.one(Op::Load, &[item])
    }

    /// Overwrites such an item of a mutable view. Of several values for one item, any may stay.
    pub fn scatter(&mut self, view: Value, indices: &[Value], value: Value) -> Result<()> {
        let item =
            self.item("scatter", view, indices, |item, mutable| mutable && item.is_number())?;
        self.one(Op::Store, &[item, value]).map(drop)
    }

    /// Adds to such an item of a view or a slice of [`Atomic`](Type::Atomic) numbers.
    pub fn scatter_add(&mut self, view: Value, indices: &[Value], value: Value) -> Result<()> {
        let item =
            self.item("scatter_add", view, indices, |item, _| matches!(item, Type::Atomic(_)))?;
        self.one(Op::Atomic(Atomic::FetchAdd), &[item, value]).map(drop)
    }

    /// A reference to the item. `suits` takes the type of the view's items, and whether it is mutable.
    fn item(
        &mut self,
        step: &str,
        view: Value,
        indices: &[Value],
        suits: fn(&Type, bool) -> bool,
    ) -> Result<Value> {
        self.expect_own(&[view])?;
        match self.type_of(view) {
            Type::Slice(item) if suits(item, false) && indices.len() == 1 => {
                return self.slice_item(view, indices[0]);
            }
            Type::View { item, rank, mutable }
                if suits(item, *mutable) && *rank == indices.len() => {}
            other => bail!("`{step}` cannot take {other} with {} indices", indices.len()),
        }
        let (shape, strides) = (self.one(Op::Part(1), &[view])?, self.one(Op::Part(2), &[view])?);
        let mut steps = None;
        for (axis, &index) in indices.iter().enumerate() {
            let (extent, stride) =
                (self.one(Op::Part(axis), &[shape])?, self.one(Op::Part(axis), &[strides])?);
            let details =
                [self.binary(Binary::Lt, index, extent)?, index, extent, self.constant(axis)];
            let (index, stride) =
                (self.one(Op::Check(Reason::AxisIndex), &details)?, self.cast(stride, Type::U64)?);
            let step = self.binary(Binary::Mul, index, stride)?;
            steps = Some(steps.map_or(Ok(step), |steps| self.binary(Binary::Add, steps, step))?);
        }
        let first = self.one(Op::Part(0), &[view])?;
        steps.map_or(Ok(first), |steps| {
            self.cast(steps, Type::I64).and_then(|offset| self.one(Op::Offset, &[first, offset]))
        })
    }
}
