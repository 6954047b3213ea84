//! Arrays that have the elements of another one several times.

use xp_jit::{Axes, Element, Layout, Result, bail};

use crate::axes::{List, one_or_flat};
use crate::{Array, ArrayBase, ArrayLike, Integer, IntoShape, Side};

impl<T, O> ArrayBase<T, O> {
    /// The whole array so many times along each axis. The shape or the counts, whichever has fewer axes, is taken to begin
    /// with ones.
    #[doc = example!("assert_eq!(array![1, 2]?.tile([2, 2])?.to_string(), \"[[1 2 1 2]\\n [1 2 1 2]]\");")]
    /// # Errors
    ///
    /// If the result is too large.
    pub fn tile(&self, counts: impl IntoShape) -> Result<Array<T>> {
        let rank = self.ndim().max(counts.extents().len());
        let own = (self.ndim()..rank).try_fold(self.view(), |view, _| view.insert_axis(0))?;
        let counts = std::iter::repeat_n(1, rank - counts.extents().len())
            .chain(counts.extents().iter().copied());
        let axes = counts.zip(own.shape().iter().zip(own.strides()));
        own.copied_along(axes.map(|(count, (&extent, &stride))| [(count, 0), (extent, stride)]))
    }

    /// Each element `count` times in a row, along an axis. With `..`, those of the flattened array.
    #[doc = example!("assert_eq!(array![1, 2]?.repeat(3, 0)?.to_vec()?, [1, 1, 1, 2, 2, 2]);")]
    /// # Errors
    ///
    /// If there is no such axis, or the result is too large.
    #[doc(alias = "repeat_interleave")]
    pub fn repeat(&self, count: usize, axis: impl Axes) -> Result<Array<T>> {
        let (own, axis) = match one_or_flat("repeat", &axis, self.shape())? {
            Some(axis) => (self.view(), axis),
            None => (self.flatten()?, 0),
        };
        let axes = own.shape().iter().zip(own.strides()).enumerate();
        own.copied_along(axes.map(|(at, (&extent, &stride))| {
            [(extent, stride), (if at == axis { count } else { 1 }, 0)]
        }))
    }

    /// A copy in which each axis is made of two, each with an extent and a stride.
    fn copied_along(&self, axes: impl Iterator<Item = [(usize, isize); 2]>) -> Result<Array<T>> {
        let axes: List<_> = axes.collect();
        let merged: List<_> =
            axes.iter().map(|[outer, inner]| outer.0.saturating_mul(inner.0)).collect();
        if Layout::contiguous(&merged)?.is_empty() {
            return Array::unfilled(self.device(), self.dtype(), &merged);
        }
        // Without the extents of 1, no array that can exist has too many axes.
        let (shape, strides): (List<_>, List<_>) =
            axes.into_iter().flatten().filter(|axis| axis.0 > 1).unzip();
        self.view().relaid(&shape, &strides, 0)?.to_owned()?.reshape(&merged[..])
    }
}

impl<T: Element, O> ArrayBase<T, O> {
    /// As [`repeat`](Self::repeat), with a count for each index along the axis. It waits for their sum.
    #[doc = example!("assert_eq!(array![7, 8, 9]?.repeat_each(array![2, 0, 1]?, 0)?.to_vec()?, [7, 7, 9]);")]
    /// # Errors
    ///
    /// As for `repeat`, and if a count is negative, or the counts do not broadcast to the axis.
    #[track_caller]
    pub fn repeat_each(
        &self,
        counts: impl ArrayLike<Element: Integer>,
        axis: impl Axes,
    ) -> Result<Array<T>> {
        let extent = one_or_flat("repeat_each", &axis, self.shape())?
            .map_or(self.len(), |axis| self.shape()[axis]);
        counts.given().expect_fit("repeat_each", &[extent])?;
        let counts = self.beside(&counts)?.stretched(&[extent])?;
        let most = counts.greatest_natural("repeat_each")?.unwrap_or(0);
        // The sum of the counts could wrap.
        if most.checked_mul(extent).is_none_or(|bound| bound > isize::MAX as usize)
            && counts.mean(..)?.item()?.cast::<f64>() * extent as f64 > 4e18
        {
            bail!(Shape, "`repeat_each`: the counts add up to more than an array can have");
        }
        let ends = counts.cumsum(0)?.reinterpret::<i64>()?;
        let total = if extent > 0 { ends.get([-1])? as usize } else { 0 };
        let places = self.device().scope(|| Array::arange(total))?;
        self.take(ends.searchsorted(places, Side::Right)?, axis)
    }
}
