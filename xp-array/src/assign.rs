//! Overwriting the elements of an array.

use xp_jit::{Arg, Result, bail};

use crate::builtin::{Map, PLAIN, map};
use crate::operand::Given;
use crate::ownership::Mutable;
use crate::{ArrayBase, ArrayLike};

impl<T, O: Mutable> ArrayBase<T, O> {
    /// Overwrites the elements with `value`, an array that is broadcast or a number.
    ///
    /// # Errors
    ///
    /// If `value` does not broadcast to this shape, or is on another device.
    pub fn assign(&mut self, value: impl ArrayLike<Element = T>) -> Result<()> {
        value.given().expect_fit("assign", self.shape())?;
        self.write(value.given())
    }

    /// Sets every element to `value`, a number or an array without axes.
    ///
    /// # Errors
    ///
    /// If `value` has axes, or is on another device.
    pub fn fill(&mut self, value: impl ArrayLike<Element = T>) -> Result<()> {
        if let shape @ [_, ..] = value.given().shape() {
            bail!(Shape, "`fill` takes one value, not shape {shape:?}; `assign` takes that");
        }
        self.write(value.given())
    }

    pub(crate) fn write(&mut self, value: Given) -> Result<()> {
        static ASSIGN: Map =
            Map::new(|| map("assign", ["T value", "T self"], "self = value", PLAIN));
        ASSIGN.call_into(value.arg(), Arg::from(self))
    }
}
