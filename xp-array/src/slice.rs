//! Slicing, with ndarray's syntax and meaning.

use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

use xp_jit::{Result, bail};

use crate::ownership::Mutable;
use crate::{ArrayBase, ArrayView, ArrayViewMut};

/// Builds the argument of [`slice`](ArrayBase::slice), an item for each axis.
///
/// | item | takes |
/// |---|---|
/// | `2`, `-1` | one index, and drops the axis; negative ones count from the end |
/// | `..`, `1..-1`, `..=3` | a range |
/// | `..;2` | every second index of the range |
/// | `1..5;-1` | the range backwards: 4, 3, 2, 1 |
/// | [`NewAxis`] | nothing, and adds an axis of extent 1 |
#[macro_export]
macro_rules! s {
    ($($item:expr $(; $step:expr)?),* $(,)?) => {{
        #[allow(clippy::reversed_empty_ranges)]
        let items = [$($crate::Slice::from($item)$(.step_by($step as isize))?),*];
        items
    }};
}

/// In [`s!`], adds an axis of extent 1.
#[derive(Clone, Copy, Debug)]
pub struct NewAxis;

/// One item of [`s!`]. It is made with `From`, of an index, a range or [`NewAxis`].
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    take: Take,
    step: isize,
}

/// Positions are wide enough for both `isize` and `usize`.
#[derive(Clone, Copy, Debug)]
enum Take {
    Index(i128),
    Range(i128, Bound<i128>),
    NewAxis,
}

impl Slice {
    /// Takes every `step`th index of a range, starting from its end if `step` is negative.
    #[must_use]
    pub fn step_by(self, step: isize) -> Self {
        Self { step, ..self }
    }
}

impl From<Take> for Slice {
    fn from(take: Take) -> Self {
        Self { take, step: 1 }
    }
}

impl From<NewAxis> for Slice {
    fn from(_: NewAxis) -> Self {
        Take::NewAxis.into()
    }
}

impl From<RangeFull> for Slice {
    fn from(_: RangeFull) -> Self {
        Take::Range(0, Bound::Unbounded).into()
    }
}

macro_rules! slices_of {
    ($($int:ty),*) => {$(
        impl From<$int> for Slice {
            fn from(index: $int) -> Self {
                Take::Index(index as i128).into()
            }
        }

        slices_of!($int: Range RangeFrom RangeTo RangeInclusive RangeToInclusive);
    )*};
    ($int:ty: $($range:ident)*) => {$(
        impl From<$range<$int>> for Slice {
            fn from(range: $range<$int>) -> Self {
                let start = if let Bound::Included(&start) = range.start_bound() { start } else { 0 };
                Take::Range(start as i128, range.end_bound().map(|&end| end as i128)).into()
            }
        }
    )*};
}

slices_of!(i32, isize, usize);

impl<T, O> ArrayBase<T, O> {
    /// A view of the part that [`s!`] describes. Axes without an item are kept whole.
    ///
    /// # Errors
    ///
    /// If there are too many items, an index or a bound is out of range, or a step is 0.
    pub fn slice(&self, items: impl AsRef<[Slice]>) -> Result<ArrayView<'_, T>> {
        self.view().slice_move(items)
    }

    /// As [`slice`](Self::slice), for writing.
    pub fn slice_mut(&mut self, items: impl AsRef<[Slice]>) -> Result<ArrayViewMut<'_, T>>
    where
        O: Mutable,
    {
        self.view_mut().slice_move(items)
    }

    /// As [`slice`](Self::slice), consuming the array or view. Nothing is copied or freed.
    pub fn slice_move(self, items: impl AsRef<[Slice]>) -> Result<Self> {
        let whole = self.shape();
        let mut axes = whole.iter().copied().zip(self.strides().iter().copied()).enumerate();
        let (mut kept, mut offset) = (Vec::new(), 0);
        for &Slice { take, step } in items.as_ref() {
            if step == 0 || (step != 1 && !matches!(take, Take::Range(..))) {
                bail!(Shape, "a step must follow a range, and cannot be 0");
            } else if let Take::NewAxis = take {
                kept.push((1, 0));
                continue;
            }
            let Some((axis, (extent, stride))) = axes.next() else {
                bail!(Shape, "a slice has more items than shape {whole:?} has axes");
            };
            // `spare` is 1 for a bound, which may point just past the end.
            let place = |given: i128, spare: usize| {
                let at = if given < 0 { given + extent as i128 } else { given };
                match usize::try_from(at) {
                    Ok(at) if at < extent + spare => Ok(at),
                    _ => bail!(Shape, "{given} is out of range for axis {axis} of shape {whole:?}"),
                }
            };
            match take {
                Take::Index(index) => offset += place(index, 0)? as isize * stride,
                Take::Range(start, end) => {
                    let start = place(start, 1)?;
                    let end = match end {
                        Bound::Included(last) => place(last, 0)? + 1,
                        Bound::Excluded(end) => place(end, 1)?,
                        Bound::Unbounded => extent,
                    };
                    let len = end.saturating_sub(start).div_ceil(step.unsigned_abs());
                    let first = if step < 0 && len > 0 { end - 1 } else { start };
                    offset += first as isize * stride;
                    kept.push((len, if len > 1 { stride * step } else { stride }));
                }
                Take::NewAxis => {}
            }
        }
        let (shape, strides): (Vec<_>, Vec<_>) =
            kept.into_iter().chain(axes.map(|axis| axis.1)).unzip();
        self.relaid(&shape, &strides, offset)
    }
}
