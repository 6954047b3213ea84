//! The axes that a call names, and what they make of a shape.

use std::ops::RangeFull;

use smallvec::{SmallVec, smallvec};
use xp_device::message::counted;

use crate::layout::{Shape, Strides};
use crate::{Layout, Result, bail};

/// Wide enough for any integer that a user can pass.
pub(crate) type AxisList = SmallVec<[i128; 2]>;

/// One axis, a list of them in any order, `..` for all, or an [`Axis`](struct@crate::Axis). Negative ones count from the last.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name axes",
    note = "pass an integer, `..`, an `Axis`, or an array, slice or `Vec` of integers"
)]
pub trait Axes {
    #[doc(hidden)]
    fn is_all(&self) -> bool {
        false
    }

    #[doc(hidden)]
    fn append_to(&self, list: &mut impl Extend<i128>);
}

/// The axes as [`Reduction::new`] takes them, where `None` stands for all.
pub(crate) fn listed<A: Axes>(axes: A) -> Option<AxisList> {
    let mut list = AxisList::new();
    axes.append_to(&mut list);
    (!axes.is_all()).then_some(list)
}

impl Axes for RangeFull {
    fn is_all(&self) -> bool {
        true
    }

    fn append_to(&self, _: &mut impl Extend<i128>) {}
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Axes for $integer {
            fn append_to(&self, list: &mut impl Extend<i128>) {
                list.extend([*self as i128]);
            }
        }
    )*};
}

integers!(i32 i64 isize u32 u64 usize);

macro_rules! lists {
    ($($list:ty $(, const $len:ident)?;)*) => {$(
        impl<A: Axes $(, const $len: usize)?> Axes for $list {
            fn is_all(&self) -> bool {
                self.iter().any(A::is_all)
            }

            fn append_to(&self, list: &mut impl Extend<i128>) {
                self.iter().for_each(|axis| axis.append_to(list));
            }
        }
    )*};
}

lists! { Vec<A>; &Vec<A>; &[A]; [A; N], const N; &[A; N], const N; }

/// A shape, some of whose axes are reduced.
#[derive(Debug)]
pub(crate) struct Reduction {
    pub shape: Shape,
    /// Bit `k` stands for axis `k`.
    pub reduced: u64,
    /// Whether those stay in the result, with the extent 1.
    keepdims: bool,
}

impl Reduction {
    /// The reduction of `shape` along `axes`, or along all axes if there is no list.
    pub(crate) fn new(shape: Shape, axes: Option<&[i128]>, keepdims: bool) -> Result<Self> {
        let rank = shape.len() as i128;
        let mut reduced = if axes.is_some() { 0 } else { ((1u128 << rank) - 1) as u64 };
        for &axis in axes.unwrap_or_default() {
            if !(-rank..rank).contains(&axis) {
                let has = counted(shape.len(), "dimension");
                bail!(Shape, "there is no axis {axis}: shape {shape:?} has {has}");
            }
            let at = if axis < 0 { axis + rank } else { axis };
            if reduced >> at & 1 == 1 {
                bail!(
                    Shape,
                    "{:?} names axis {at} of shape {shape:?} twice",
                    axes.unwrap_or_default()
                );
            }
            reduced |= 1 << at;
        }
        Ok(Self { shape, reduced, keepdims })
    }

    pub(crate) fn keeping(shape: Shape, reduced: u64) -> Self {
        Self { shape, reduced, keepdims: true }
    }

    /// The axes that are reduced, or with `false` the axes that are kept.
    pub(super) fn axes(&self, reduced: bool) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.shape.len()).filter(move |&axis| self.is_reduced(axis) == reduced)
    }

    fn is_reduced(&self, axis: usize) -> bool {
        self.reduced >> axis & 1 == 1
    }

    /// The number of elements for each output.
    pub(crate) fn length(&self) -> usize {
        self.axes(true).map(|axis| self.shape[axis]).product()
    }

    pub(crate) fn result_shape(&self) -> Shape {
        let extents = self.shape.iter().enumerate();
        let extent = |(axis, &extent)| match self.is_reduced(axis) {
            true => self.keepdims.then_some(1),
            false => Some(extent),
        };
        extents.filter_map(extent).collect()
    }

    /// The strides, for all axes of the shape, of an array that broadcasts to the result.
    pub(crate) fn spread(&self, layout: &Layout) -> Strides {
        if self.keepdims {
            return layout.strides_over(&self.shape);
        }
        let mut spread: Strides = smallvec![0; self.shape.len()];
        self.axes(false).zip(layout.strides()).for_each(|(axis, &stride)| spread[axis] = stride);
        spread
    }

    /// The strides that count in C order through the reduced axes, or through the others.
    pub(crate) fn counting(&self, reduced: bool) -> Strides {
        let (mut strides, mut step): (Strides, _) = (smallvec![0; self.shape.len()], 1);
        for axis in self.axes(reduced).rev() {
            strides[axis] = step;
            step *= self.shape[axis].max(1) as isize;
        }
        strides
    }
}
