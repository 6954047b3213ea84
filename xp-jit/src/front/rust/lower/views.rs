//! The elements and the rows of views.

use xp_ir::{Binary, Op, Reason, Type, Value};

use super::places::Place;
use super::{Lowering, Sort};
use crate::{Result, bail};

#[derive(Clone, Copy)]
pub(crate) enum OfView {
    Shape,
    Get,
    GetUnchecked,
    Row { mutable: bool },
    Iter,
}

impl Lowering<'_> {
    pub(super) fn of_view(
        &mut self,
        method: OfView,
        view: &Place,
        arguments: &[Value],
    ) -> Result<Value> {
        let Type::View { item, rank, .. } = self.type_at(view) else {
            unreachable!("only views have these methods")
        };
        let unchecked = |this: &mut Self, index| {
            this.view_item(view, rank, index, false).and_then(|item| this.borrow(&item))
        };
        match (method, arguments) {
            (OfView::Shape, []) => self.read_part(view, 1),
            (OfView::GetUnchecked, &[index]) => unchecked(self, index),
            (OfView::Get, &[index]) => {
                let always = self.constant(true);
                let fits = (0..rank).try_fold(always, |fits, axis| {
                    let (at, extent) =
                        (self.op(Op::Part(axis), &[index])?, self.along_axis(view, axis)?[0]);
                    self.binary(Binary::Lt, at, extent)
                        .and_then(|own| self.binary(Binary::BitAnd, fits, own))
                })?;
                self.some_if(fits, |this| unchecked(this, index))
            }
            (OfView::Row { mutable }, &[index]) => {
                let (step, first) =
                    (self.step_along(view, 0, index, true)?, self.read_part(view, 0)?);
                let mut parts = vec![self.moved_by(first, step)?];
                let axes = (1..rank)
                    .map(|axis| self.along_axis(view, axis))
                    .collect::<Result<Vec<_>>>()?;
                for (at, ty) in [Type::U64, Type::I64].into_iter().enumerate() {
                    let numbers: Vec<_> = axes.iter().map(|axis| axis[at]).collect();
                    parts.push(self.op(Op::Aggregate(Type::Array(ty.into(), rank - 1)), &numbers)?);
                }
                self.op(Op::Aggregate(Type::View { item, rank: rank - 1, mutable }), &parts)
            }
            (OfView::Iter, []) => {
                let ([len, stride], zero) = (self.along_axis(view, 0)?, self.constant(0usize));
                let fields =
                    [self.make(Sort::Range, &[zero, len])?, self.read_part(view, 0)?, stride];
                self.make(Sort::Spaced, &fields)
            }
            _ => bail!(Definition, "device code cannot call a trait's method"),
        }
    }

    /// The extent and the stride of an axis.
    fn along_axis(&mut self, view: &Place, axis: usize) -> Result<[Value; 2]> {
        let (shape, strides) = (self.part(view, 1)?, self.part(view, 2)?);
        Ok([self.read_part(&shape, axis)?, self.read_part(&strides, axis)?])
    }

    /// A position times a stride. Unsigned arithmetic wraps to the same bits, and needs no function in C++.
    pub(super) fn strides(&mut self, at: Value, stride: Value) -> Result<Value> {
        self.op(Op::Cast(Type::U64), &[stride])
            .and_then(|stride| self.binary(Binary::Mul, at, stride))
    }

    /// The reference that lies a sum of such steps further on.
    pub(super) fn moved_by(&mut self, first: Value, steps: Value) -> Result<Value> {
        self.op(Op::Cast(Type::I64), &[steps])
            .and_then(|offset| self.op(Op::Offset, &[first, offset]))
    }

    fn step_along(
        &mut self,
        view: &Place,
        axis: usize,
        at: Value,
        is_checked: bool,
    ) -> Result<Value> {
        let [extent, stride] = self.along_axis(view, axis)?;
        let at = if is_checked {
            let operands = [self.binary(Binary::Lt, at, extent)?, at, extent, self.constant(axis)];
            self.op(Op::Check(Reason::AxisIndex), &operands)?
        } else {
            self.op(Op::Assume, &[at, extent])?
        };
        self.strides(at, stride)
    }

    pub(super) fn view_item(
        &mut self,
        view: &Place,
        rank: usize,
        index: Value,
        is_checked: bool,
    ) -> Result<Place> {
        let mut offset = None;
        for axis in 0..rank {
            let at = if self.ty(index) == Type::U64 {
                index
            } else {
                self.op(Op::Part(axis), &[index])?
            };
            let step = self.step_along(view, axis, at, is_checked)?;
            offset =
                Some(offset.map_or(Ok(step), |offset| self.binary(Binary::Add, offset, step))?);
        }
        let first = self.read_part(view, 0)?;
        offset.map_or(Ok(first), |offset| self.moved_by(first, offset)).map(Place::Memory)
    }
}
