//! Slicing, with ndarray's syntax and meaning.

use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

use xp_jit::{Result, bail};

use crate::axes::List;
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
/// | `...` | all of the axes that no other item takes |
#[doc = example!("assert_eq!(array![[1, 2, 3], [4, 5, 6]]?.slice(s![..., ..;-2])?.to_vec()?, [3, 1, 6, 4]);")]
#[macro_export]
macro_rules! s {
    (@ [$($done:expr,)*]) => {{
        #[allow(clippy::reversed_empty_ranges)]
        let items = [$($done),*];
        items
    }};
    (@ [$($done:expr,)*] ... $(, $($rest:tt)*)?) => {
        $crate::s!(@ [$($done,)* $crate::Slice::ELLIPSIS,] $($($rest)*)?)
    };
    (@ [$($done:expr,)*] $item:expr $(; $step:expr)? $(, $($rest:tt)*)?) => {
        $crate::s!(@ [$($done,)* $crate::Slice::from($item)$(.step_by($step as isize))?,] $($($rest)*)?)
    };
    (@ $($malformed:tt)*) => {
        ::core::compile_error!("the items of `s![]` are indices, ranges with an optional `;step`, `NewAxis` and `...`, with commas between them")
    };
    ($($items:tt)*) => {
        $crate::s!(@ [] $($items)*)
    };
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
    Ellipsis,
}

impl Slice {
    /// What `...` in [`s!`] stands for.
    pub const ELLIPSIS: Self = Self { take: Take::Ellipsis, step: 1 };

    /// Takes every `step`th index of a range, starting from its end if `step` is negative.
    #[doc = example!("assert_eq!(array![1, 2, 3]?.slice([Slice::from(..).step_by(-2)])?.to_vec()?, [3, 1]);")]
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

slices_of!(i32, i64, isize, u32, u64, usize);

impl<T, O> ArrayBase<T, O> {
    /// A view of the part that [`s!`] describes. Axes without an item are kept whole.
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.slice(s![.., -1])?.to_vec()?, [2, 4]);")]
    /// # Errors
    ///
    /// If there are too many items, an index or a bound is out of range, or a step is 0.
    pub fn slice(&self, items: impl AsRef<[Slice]>) -> Result<ArrayView<'_, T>> {
        self.view().slice_move(items)
    }

    /// As [`slice`](Self::slice), for writing.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "x.slice_mut(s![1..])?.fill(0)?;",
        "assert_eq!(x.to_vec()?, [1, 0, 0]);"
    )]
    pub fn slice_mut(&mut self, items: impl AsRef<[Slice]>) -> Result<ArrayViewMut<'_, T>>
    where
        O: Mutable,
    {
        self.view_mut().slice_move(items)
    }

    /// As [`slice`](Self::slice), consuming the array or view. Nothing is copied or freed.
    #[doc = example!(
        "let rest: Array<i32> = array![1, 2, 3]?.slice_move(s![1..])?;",
        "assert_eq!(rest.to_vec()?, [2, 3]);"
    )]
    pub fn slice_move(self, items: impl AsRef<[Slice]>) -> Result<Self> {
        let cuts = cuts(items.as_ref(), self.shape())?;
        self.cut(&cuts)
    }

    /// The one element that the items name, without axes. `operation` is for the message.
    pub(crate) fn element(self, operation: &str, items: &[Slice]) -> Result<Self> {
        if items.len() != self.ndim()
            || items.iter().any(|item| !matches!(item.take, Take::Index(_)))
        {
            bail!(
                Shape,
                "`{operation}` needs one index for each axis of shape {:?}; `slice` takes others",
                self.shape()
            );
        }
        self.slice_move(items)
    }

    pub(crate) fn cut(self, cuts: &[Cut]) -> Result<Self> {
        let (mut own, mut offset) = (self.strides().iter(), 0);
        let (mut shape, mut strides) = (List::new(), List::new());
        for &cut in cuts {
            let (len, stride) = match cut.run() {
                None => (1, 0),
                Some(Run { first, len, step }) => {
                    let stride = own.next().expect("there is a cut for each axis");
                    offset += first as isize * stride;
                    (len, stride * step)
                }
            };
            if !matches!(cut, Cut::Index(_)) {
                shape.push(len);
                strides.push(stride);
            }
        }
        self.relaid(&shape, &strides, offset)
    }

    /// The part in `range` of one axis. The caller keeps within the shape.
    pub(crate) fn narrow(self, axis: usize, range: Range<usize>) -> Result<Self> {
        let (mut shape, strides) = (List::from(self.shape()), List::from(self.strides()));
        shape[axis] = range.len();
        self.relaid(&shape, &strides, range.start as isize * strides[axis])
    }
}

/// What an item takes from its axis.
#[derive(Clone, Copy)]
pub(crate) enum Cut {
    Index(usize),
    Range(Run),
    NewAxis,
}

/// Evenly spaced indices. With fewer than two, the step is 1.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub first: usize,
    pub len: usize,
    pub step: isize,
}

impl Cut {
    pub(crate) fn run(self) -> Option<Run> {
        match self {
            Self::Index(first) => Some(Run { first, len: 1, step: 1 }),
            Self::Range(run) => Some(run),
            Self::NewAxis => None,
        }
    }
}

/// One for each item, and for each axis that has none.
pub(crate) fn cuts(items: &[Slice], whole: &[usize]) -> Result<List<Cut>> {
    let (mut axes, mut cuts) = (whole.iter().copied().enumerate(), List::new());
    let count = |kind: fn(&Take) -> bool| items.iter().filter(|item| kind(&item.take)).count();
    let all = |(_, len)| Cut::Range(Run { first: 0, len, step: 1 });
    for &Slice { take, step } in items {
        if step == 0 || (step != 1 && !matches!(take, Take::Range(..))) {
            bail!(Shape, "a step must follow a range, and cannot be 0");
        } else if let Take::NewAxis = take {
            cuts.push(Cut::NewAxis);
            continue;
        } else if let Take::Ellipsis = take {
            if count(|take| matches!(take, Take::Ellipsis)) > 1 {
                bail!(Shape, "a slice can have only one `...`");
            }
            let named = count(|take| matches!(take, Take::Index(_) | Take::Range(..)));
            cuts.extend(axes.by_ref().take(whole.len().saturating_sub(named)).map(all));
            continue;
        }
        let Some((axis, extent)) = axes.next() else {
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
            Take::Index(index) => cuts.push(Cut::Index(place(index, 0)?)),
            Take::Range(start, end) => {
                let start = place(start, 1)?;
                let end = match end {
                    Bound::Included(last) => place(last, 0)? + 1,
                    Bound::Excluded(end) => place(end, 1)?,
                    Bound::Unbounded => extent,
                };
                let len = end.saturating_sub(start).div_ceil(step.unsigned_abs());
                let first = if step < 0 && len > 0 { end - 1 } else { start };
                cuts.push(Cut::Range(Run { first, len, step: if len > 1 { step } else { 1 } }));
            }
            Take::NewAxis | Take::Ellipsis => {}
        }
    }
    cuts.extend(axes.map(all));
    Ok(cuts)
}
