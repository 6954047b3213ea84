//! Axes in device code, and an element's place along them.

use std::ops::RangeFull;

use xp_ir::{Constant, Type};

use super::lower::{keeping, range_full};
use super::program::Target;
use super::reduce::operations;
use super::value::plain_receivers;
use super::{Called, Callee, Packer, Probe, Program, Value};
use crate::engine::axes::listed;
use crate::{Axes, Axis, KeepDims, Result};

plain_receivers!([] Axis, [A] KeepDims<A>, [] RangeFull);

impl Axis {
    /// Device code that makes an `Axis` outside a fused function is then told where it can.
    #[doc(hidden)]
    pub fn __xp_tie<F>(_: Probe<Self>, function: F) -> F {
        function
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: only the host looks into axes, so any four bytes will do on a device.
unsafe impl Value for Axis {
    const ALIGN: usize = 4;

    fn declare(_: &mut Program) -> Type {
        Type::Axes
    }

    fn constant(&self, _: &mut Program) -> Constant {
        let numbers =
            listed(*self).map(|list| list.iter().map(|&number| number as i64).collect::<Vec<_>>());
        numbers.map_or_else(Constant::all_axes, |numbers| Constant::axes(&numbers))
    }

    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
        packer.axis = Some(self);
        packer.push(&[0; 4]);
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: it is an empty struct.
unsafe impl Value for RangeFull {
    const ALIGN: usize = 1;

    fn declare(_: &mut Program) -> Type {
        range_full()
    }

    fn constant(&self, program: &mut Program) -> Constant {
        // SAFETY: it has no parts.
        unsafe { program.aggregate::<Self>(Vec::new()) }
    }

    fn pack(&self, _: &mut Packer) -> Result<()> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: it is declared and packed as a struct with one field.
unsafe impl<A: Value> Value for KeepDims<A> {
    const ALIGN: usize = A::ALIGN;

    fn declare(program: &mut Program) -> Type {
        keeping(A::declare(program))
    }

    fn constant(&self, program: &mut Program) -> Constant {
        let parts = vec![self.0.constant(program)];
        // SAFETY: that is its one field.
        unsafe { program.aggregate::<Self>(parts) }
    }

    fn pack<'a>(&'a self, packer: &mut Packer<'a>) -> Result<()> {
        packer.field(&self.0)
    }
}

#[doc(hidden)]
impl<A: Value> KeepDims<A> {
    pub fn __xp_tie(_: Probe<Self>, function: fn(A) -> Self) -> fn(A) -> Self {
        function
    }

    pub fn __xp_call(_: Probe<Self>) -> fn(A) -> Self {
        Self
    }
}

#[diagnostic::do_not_recommend]
impl<A: Value> Callee for KeepDims<A> {
    fn describe(program: &mut Program) -> Called {
        Called::constructor::<Self>(program)
    }
}

operations! {
    /// Where this element of `value` lies along an axis of `value`. For several axes it is the position among them in C
    /// order, so `..` gives the flat index.
    ///
    /// As a [reduction](crate::reduce), it stands only in a fused function, outside branches and loops.
    fn coordinate[T: Value](value: T, Axes) -> usize = Target::Coordinate;
}
