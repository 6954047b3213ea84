//! The same elements under another shape or order of axes.

use xp_jit::{Axes, Layout, Result, bail};

use crate::axes::{List, new_position, numbers, positions};
use crate::operand::Given;
use crate::ownership::Ownership;
use crate::{Array, ArrayBase, ArrayView, IntoShape};

/// In the shape for [`reshape`](ArrayBase::reshape), the extent that the others leave: NumPy's -1.
pub const REST: usize = usize::MAX;

impl<T, O: Ownership> ArrayBase<T, O> {
    /// The elements, in C order, under a new shape, one of whose extents can be [`REST`]. To keep
    /// the array, reshape a view of it.
    #[doc = example!("assert_eq!(Array::<f32>::zeros([2, 3])?.reshape([REST, 2])?.shape(), [3, 2]);")]
    /// # Errors
    ///
    /// If the number of elements differs. Where no strides can express the result, an owned array
    /// is copied, and a view is an error.
    pub fn reshape(self, shape: impl IntoShape) -> Result<Self> {
        let (old, mut shape) = (self.shape(), List::from_slice(shape.extents()));
        if let Some(open) = shape.iter().position(|&extent| extent == REST) {
            shape.remove(open);
            if shape.contains(&REST) {
                bail!(Shape, "only one extent of a new shape can be `REST`");
            }
            let others = Layout::contiguous(&shape)?.len();
            if others == 0 || !self.len().is_multiple_of(others) {
                bail!(
                    Shape,
                    "shape {old:?} cannot become {shape:?} and a `REST`: it has {} elements",
                    self.len()
                );
            }
            shape.insert(open, self.len() / others);
        }
        let new = Layout::contiguous(&shape)?;
        if new.len() != self.len() {
            bail!(
                Shape,
                "shape {old:?} cannot become {:?}: it has {} elements",
                new.shape(),
                self.len()
            );
        } else if self.is_contiguous() {
            return self.relaid(new.shape(), new.strides(), 0);
        }
        match reshaped_strides(self.layout(), new.shape()) {
            Some(strides) => self.relaid(new.shape(), &strides, 0),
            None if O::OWNED => Self::from_raw(self.to_owned()?.raw).reshape(new.shape()),
            None => bail!(
                Shape,
                "a view of shape {old:?} and strides {:?} cannot become {:?} without a copy; call \
                 `to_owned` first",
                self.strides(),
                new.shape()
            ),
        }
    }
}

impl<T, O> ArrayBase<T, O> {
    /// Reverses the order of the axes.
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.transpose().to_vec()?, [1, 3, 2, 4]);")]
    #[must_use]
    pub fn transpose(self) -> Self {
        let reversed: Vec<_> = (0..self.ndim()).rev().collect();
        self.permute(reversed).expect("that is a permutation")
    }

    /// A view with the order of the axes reversed.
    #[doc = example!("assert_eq!(Array::<f32>::zeros([2, 3])?.t().shape(), [3, 2]);")]
    pub fn t(&self) -> ArrayView<'_, T> {
        self.view().transpose()
    }

    /// Exchanges the last two axes, which transposes each matrix of a stack.
    #[doc = example!("assert_eq!(Array::<f32>::zeros([5, 2, 3])?.matrix_transpose()?.shape(), [5, 3, 2]);")]
    /// # Errors
    ///
    /// If there are fewer than two.
    #[doc(alias = "mT")]
    pub fn matrix_transpose(self) -> Result<Self> {
        self.matrix_shape("matrix_transpose")?;
        self.swap_axes(-2, -1)
    }

    /// Reorders the axes: axis `k` of the result is `axes[k]` of this.
    #[doc = example!("assert_eq!(Array::<f32>::zeros([5, 2, 3])?.permute([2, 0, 1])?.shape(), [3, 5, 2]);")]
    /// # Errors
    ///
    /// Unless `axes` names each axis once.
    pub fn permute(self, axes: impl Axes) -> Result<Self> {
        let order = positions("permute", &axes, self.shape());
        let Some(order) = order.ok().filter(|order| order.len() == self.ndim()) else {
            bail!(
                Shape,
                "{:?} does not name each axis of shape {:?} once",
                numbers(&axes),
                self.shape()
            );
        };
        self.with_axes(order)
    }

    /// Drops these axes, or with `..` all that have the extent 1.
    #[doc = example!("assert_eq!(Array::<f32>::zeros([1, 2, 1])?.squeeze(0)?.shape(), [2, 1]);")]
    /// # Errors
    ///
    /// If a named axis has another extent.
    pub fn squeeze<A: Axes>(self, axes: A) -> Result<Self> {
        let (shape, named) = (self.shape(), positions("squeeze", &axes, self.shape())?);
        if let Some(axis) = named.iter().find(|&&axis| !axes.is_all() && shape[axis] != 1) {
            bail!(Shape, "`squeeze`: axis {axis} of shape {shape:?} does not have the extent 1");
        }
        let kept = (0..shape.len()).filter(|axis| shape[*axis] != 1 || !named.contains(axis));
        let kept = kept.collect();
        self.with_axes(kept)
    }

    /// Adds an axis of extent 1, which is `axis` of the result.
    #[doc = example!("assert_eq!(Array::<f32>::zeros([2, 3])?.insert_axis(-1)?.shape(), [2, 3, 1]);")]
    /// # Errors
    ///
    /// If the result has no such axis.
    #[doc(alias = "expand_dims", alias = "unsqueeze")]
    pub fn insert_axis(self, axis: isize) -> Result<Self> {
        let at = new_position("insert_axis", axis, self.shape())?;
        let (mut shape, mut strides) = (List::from(self.shape()), List::from(self.strides()));
        shape.insert(at, 1);
        strides.insert(at, 0);
        self.relaid(&shape, &strides, 0)
    }

    /// Reverses the elements along these axes.
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.flip(0)?.to_vec()?, [3, 4, 1, 2]);")]
    /// # Errors
    ///
    /// If an axis is out of range or named twice.
    pub fn flip(self, axes: impl Axes) -> Result<Self> {
        let (shape, mut strides, mut offset) =
            (List::from(self.shape()), List::from(self.strides()), 0);
        for axis in positions("flip", &axes, &shape)? {
            offset += (shape[axis] as isize - 1) * strides[axis];
            strides[axis] = -strides[axis];
        }
        self.relaid(&shape, &strides, offset)
    }

    /// A view that repeats the elements to fill `shape`, by NumPy's rules.
    #[doc = example!("assert_eq!(array![1, 2]?.broadcast_to([2, 2])?.to_vec()?, [1, 2, 1, 2]);")]
    /// # Errors
    ///
    /// If this shape does not broadcast to that.
    pub fn broadcast_to(&self, shape: impl IntoShape) -> Result<ArrayView<'_, T>> {
        self.view().stretched(shape.extents())
    }

    /// The elements along one axis, in C order. It shows a copy where no stride can express that.
    #[doc = example!("assert_eq!(Array::<f32>::zeros([2, 3])?.flatten()?.shape(), [6]);")]
    #[doc(alias = "ravel")]
    pub fn flatten(&self) -> Result<ArrayView<'_, T>> {
        self.view().viewed_as(&[self.len()])
    }

    pub(crate) fn with_axes(self, axes: List<usize>) -> Result<Self> {
        let (shape, strides): (List<_>, List<_>) =
            axes.iter().map(|&axis| (self.shape()[axis], self.strides()[axis])).unzip();
        self.relaid(&shape, &strides, 0)
    }

    /// Any layout over the elements of a contiguous array. `strides` and `offset` count elements.
    /// The result may overlap itself, as sliding windows do; then it can only be read.
    #[doc = example!("assert_eq!(array![1, 2, 3]?.as_strided([2, 2], [1, 1], 0)?.to_vec()?, [1, 2, 2, 3]);")]
    /// # Errors
    ///
    /// If this array is not contiguous, or the layout reaches outside it.
    pub fn as_strided(
        self,
        shape: impl IntoShape,
        strides: impl AsRef<[isize]>,
        offset: usize,
    ) -> Result<Self> {
        let offset = isize::try_from(offset).unwrap_or(isize::MAX);
        let layout = Layout::new(shape.extents(), strides.as_ref(), offset)?;
        let span = layout.span();
        if !self.is_contiguous() {
            bail!(Shape, "`as_strided` needs a contiguous array, not strides {:?}", self.strides());
        } else if span.start < 0 || span.end > self.len() as isize {
            bail!(
                Shape,
                "the layout reaches elements {span:?} of an array that has {}",
                self.len()
            );
        }
        self.relaid(layout.shape(), layout.strides(), layout.offset())
    }
}

impl<T> ArrayView<'_, T> {
    /// As `reshape`, but it shows a copy where it must.
    pub(crate) fn viewed_as(self, shape: &[usize]) -> Result<Self> {
        Ok(Self::from_raw(Array::<T>::from_raw(self.raw).reshape(shape)?.raw))
    }

    /// Itself if it is contiguous, and else it shows a copy.
    pub(crate) fn contiguous(self) -> Result<Self> {
        Ok(Self::from_raw(Array::<T>::from_raw(self.raw).in_c_order()?.raw))
    }

    /// As `broadcast_to`, with the view's own lifetime.
    pub(crate) fn stretched(self, shape: &[usize]) -> Result<Self> {
        Given::Borrowed(&self.raw).expect_fit("broadcast_to", shape)?;
        let strides = self.layout().strides_over(shape);
        self.relaid(shape, &strides, 0)
    }
}

/// The strides that visit the elements of `old` in the same order under `shape`, if there are any.
fn reshaped_strides(old: &Layout, shape: &[usize]) -> Option<Vec<isize>> {
    let mut axes = old.shape().iter().zip(old.strides()).rev().filter(|axis| *axis.0 != 1);
    let mut strides = vec![0; shape.len()];
    // A run of old elements, `step` apart, that no new axis has taken yet.
    let (mut left, mut step) = (1, 1);
    for (&extent, stride) in shape.iter().zip(&mut strides).rev() {
        while left % extent != 0 {
            let (&old_extent, &old_stride) = axes.next()?;
            if left == 1 {
                step = old_stride;
            } else if step.checked_mul(left as isize) != Some(old_stride) {
                return None;
            }
            left *= old_extent;
        }
        *stride = if extent == 1 { 0 } else { step };
        left /= extent;
        step *= extent as isize;
    }
    Some(strides)
}
