//! Looking values up in a sorted array, by bisection.

use xp_jit::{Arg, Element, Float, Result, bail};
use xp_jit_macros::fuse;

use crate::builtin::{Map, SEARCH, map};
use crate::{Array, ArrayBase, ArrayLike, ArrayView, s};

/// Where [`searchsorted`](ArrayBase::searchsorted) puts a value among equal elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Before them.
    Left,
    /// After them.
    Right,
}

impl<T: Element + PartialOrd, O> ArrayBase<T, O> {
    /// For each value, the index at which it would be inserted into this array, which has one axis and is
    /// [sorted](Self::sorted). For an array that is not sorted, the indices are unspecified.
    #[doc = example!("assert_eq!(array![1, 3, 3, 8]?.searchsorted(array![3, 9]?, Side::Left)?.to_vec()?, [1, 4]);")]
    /// # Errors
    ///
    /// Unless the array has one axis.
    #[doc(alias = "digitize", alias = "bucketize")]
    pub fn searchsorted(
        &self,
        values: impl ArrayLike<Element = T>,
        side: Side,
    ) -> Result<Array<i64>> {
        static PLACE: Map = Map::new(|| {
            let code = "z = op::place_among<T>(&sorted[0], sorted.size(), value, is_right)";
            map("searchsorted", ["raw T sorted, T value, bool is_right", "int64 z"], code, SEARCH)
        });
        let (sorted, values) = (self.as_line("searchsorted", "array")?, self.beside(&values)?);
        PLACE.call([Arg::from(&sorted), (&values).into(), (side == Side::Right).into()])
    }

    /// Whether each element is equal to one of `set`, which has any shape and any order. NaN is equal to nothing.
    #[doc = example!("assert_eq!(array![1, 2, 3]?.isin(array![3, 1]?)?.to_vec()?, [true, false, true]);")]
    pub fn isin(&self, set: impl ArrayLike<Element = T>) -> Result<Array<bool>> {
        static IS_IN: Map = Map::new(|| {
            let code = "const auto at = op::place_among<T>(&sorted[0], sorted.size(), x, false);
                        z = at < (long long)sorted.size() && sorted[at] == x";
            map("isin", ["raw T sorted, T x", "bool z"], code, SEARCH)
        });
        IS_IN.call([Arg::from(&self.beside(&set)?.sorted(..)?), self.into()])
    }
}

impl<T, O> ArrayBase<T, O> {
    /// A contiguous view of an array that must have one axis. `role` says what the array is to `operation`.
    pub(crate) fn as_line(&self, operation: &str, role: &str) -> Result<ArrayView<'_, T>> {
        if self.ndim() != 1 {
            bail!(
                Shape,
                "`{operation}`: the {role} must have one axis, not shape {:?}",
                self.shape()
            );
        }
        self.view().contiguous()
    }
}

/// Gives `after` back, so that all that is made from the result is spoilt if the check fails.
#[fuse(crate = crate)]
fn ascending<T: Float>(before: T, after: T) -> T {
    assert!(before <= after, "the points must be in ascending order, but {after} follows {before}");
    after
}

impl<T: Float, O> ArrayBase<T, O> {
    /// A copy of an array that has one axis and some elements. The device checks that they ascend.
    pub(crate) fn checked_ascending(&self) -> Result<Array<T>> {
        let rest = ascending(self.slice(s![..-1])?, self.slice(s![1..])?)?;
        crate::concatenate([self.slice(s![..1])?, rest.view()], 0)
    }

    /// At each element, the height of the straight lines through the points that `knots` and `heights` give. Beyond the
    /// first knot and the last, it is that knot's height.
    #[doc = example!(
        "let (knots, heights) = (array![0.0f32, 2.0]?, array![10.0f32, 20.0]?);",
        "assert_eq!(array![0.5f32, 7.0]?.interp(&knots, &heights)?.to_vec()?, [12.5, 20.0]);"
    )]
    /// # Errors
    ///
    /// Unless `knots` and `heights` have one axis and the same length, which is not 0. The device checks that the knots
    /// ascend, so on a GPU that error comes from the next wait.
    pub fn interp(
        &self,
        knots: impl ArrayLike<Element = T>,
        heights: impl ArrayLike<Element = T>,
    ) -> Result<Array<T>> {
        let (knots, heights) = (self.beside(&knots)?, self.beside(&heights)?);
        let (knots, heights) =
            (knots.as_line("interp", "knots")?, heights.as_line("interp", "heights")?);
        if knots.len() != heights.len() || knots.is_empty() {
            bail!(
                Shape,
                "`interp` needs a height for each of its knots, and some knots; it has {} for {}",
                heights.len(),
                knots.len()
            );
        }
        interp(self, &knots.checked_ascending()?, &heights)
    }
}

#[fuse(crate = crate)]
fn interp<T: Float>(x: T, knots: &[T], heights: &[T]) -> T {
    let after = knots.partition_point(|&knot| knot <= x);
    let before = after.saturating_sub(1);
    if x.is_nan() {
        x
    } else if after == 0
        || after == knots.len()
        || knots[before] == x
        || heights[before] == heights[after]
    {
        heights[before]
    } else {
        // Halves cannot overflow when they are subtracted.
        let half = |value: T| value.cast::<f64>() * 0.5;
        let share = (half(x) - half(knots[before])) / (half(knots[after]) - half(knots[before]));
        let (low, high) = (half(heights[before]), half(heights[after]));
        let is_finite = low.is_finite() && high.is_finite();
        (2.0 * if is_finite { low + share * (high - low) } else { low + high }).cast()
    }
}
