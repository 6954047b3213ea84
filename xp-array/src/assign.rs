//! Overwriting the elements of an array.

use xp_jit::{Arg, Result, bail};

use crate::builtin::{Map, PLAIN, map};
use crate::operand::Given;
use crate::ownership::Mutable;
use crate::{ArrayBase, ArrayLike, Slice};

impl<T, O: Mutable> ArrayBase<T, O> {
    /// Overwrites the elements with `value`, an array that is broadcast or a number.
    #[doc = example!(
        "let mut x = array![[1, 2], [3, 4]]?;",
        "x.assign(array![7, 8]?)?;",
        "assert_eq!(x.to_vec()?, [7, 8, 7, 8]);"
    )]
    /// # Errors
    ///
    /// If `value` does not broadcast to this shape, or is on another device.
    pub fn assign(&mut self, value: impl ArrayLike<Element = T>) -> Result<()> {
        value.given().expect_fit("assign", self.shape())?;
        self.write(value.given())
    }

    /// Sets every element to `value`, a number or an array without axes.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "x.fill(7)?;",
        "assert_eq!(x.to_vec()?, [7, 7, 7]);"
    )]
    /// # Errors
    ///
    /// If `value` has axes, or is on another device.
    pub fn fill(&mut self, value: impl ArrayLike<Element = T>) -> Result<()> {
        if let shape @ [_, ..] = value.given().shape() {
            bail!(Shape, "`fill` takes one value, not shape {shape:?}; `assign` takes that");
        }
        self.write(value.given())
    }

    /// Overwrites the element at an index along each axis. Negative indices count from the end.
    #[doc = example!("let mut x = array![[1, 2], [3, 4]]?;", "x.set([0, -1], 9)?;", "assert_eq!(x.to_vec()?, [1, 9, 3, 4]);")]
    /// # Errors
    ///
    /// Unless there is an index for each axis, and each is in range.
    pub fn set<I: Into<Slice>, const N: usize>(
        &mut self,
        index: [I; N],
        value: impl ArrayLike<Element = T>,
    ) -> Result<()> {
        self.view_mut().element("set", &index.map(I::into))?.assign(value)
    }

    pub(crate) fn write(&mut self, value: Given) -> Result<()> {
        static ASSIGN: Map =
            Map::new(|| map("assign", ["T value", "T self"], "self = value", PLAIN));
        ASSIGN.call_into(value.arg(), Arg::from(self))
    }
}
