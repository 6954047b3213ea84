//! The same elements under another shape or order of axes.

use xp_jit::{Layout, Result, bail};

use crate::ownership::Ownership;
use crate::{ArrayBase, ArrayView, IntoShape};

impl<T, O: Ownership> ArrayBase<T, O> {
    /// The elements, in C order, under a new shape. To keep the array, reshape a view of it.
    ///
    /// # Errors
    ///
    /// If the number of elements differs. Where no strides can express the result, an owned array
    /// is copied, and a view is an error.
    pub fn reshape(self, shape: impl IntoShape) -> Result<Self> {
        let (old, new) = (self.shape(), Layout::contiguous(shape.extents())?);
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
            None if O::OWNED => Self::from_raw(self.to_owned()?.raw).reshape(shape),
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
    #[must_use]
    pub fn transpose(self) -> Self {
        let reversed: Vec<_> = (0..self.ndim()).rev().collect();
        self.permute(reversed).expect("that is a permutation")
    }

    /// A view with the order of the axes reversed.
    pub fn t(&self) -> ArrayView<'_, T> {
        self.view().transpose()
    }

    /// Reorders the axes: axis `k` of the result is `axes[k]` of this.
    ///
    /// # Errors
    ///
    /// Unless `axes` names each axis once.
    pub fn permute(self, axes: impl AsRef<[usize]>) -> Result<Self> {
        let axes = axes.as_ref();
        if axes.len() != self.ndim() || (0..self.ndim()).any(|axis| !axes.contains(&axis)) {
            bail!(Shape, "{axes:?} does not name each axis of shape {:?} once", self.shape());
        }
        let (shape, strides): (Vec<_>, Vec<_>) =
            axes.iter().map(|&axis| (self.shape()[axis], self.strides()[axis])).unzip();
        self.relaid(&shape, &strides, 0)
    }

    /// Any layout over the elements of a contiguous array. `strides` and `offset` count elements.
    /// The result may overlap itself, as sliding windows do; then it can only be read.
    ///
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
