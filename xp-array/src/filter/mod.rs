//! Filters for images and signals, as in `scipy.ndimage` and `scipy.signal`. They are methods of arrays, such as
//! [`convolve`](ArrayBase::convolve), [`gaussian_filter`](ArrayBase::gaussian_filter) and [`zoom`](ArrayBase::zoom).

mod boxes;
mod convolve;
mod gaussian;
mod pass;
mod per_axis;
mod resample;

use xp_jit::{Axis, Element, Result, Storable, bail, reduce};
use xp_jit_macros::fuse;

pub use convolve::Overlap;
pub use gaussian::Gaussian;
pub use per_axis::PerAxis;
pub use resample::Interpolation;
pub use xp_jit::Boundary;

use crate::axes::position;
use crate::builtin::is_whole;
use crate::operand::expect_together;
use crate::{Array, ArrayBase, ArrayView, Pad};

/// How the weights of [`correlate1d`](ArrayBase::correlate1d) slide over an array. An axis alone converts
/// to one.
#[doc = example!(
    "let behind = filter::Window::along(0).boundary(filter::Boundary::Wrap).origin(1);",
    "assert_eq!(array![1.0f32, 2.0, 4.0]?.correlate1d(&array![0.0f32, 1.0, 0.0]?, behind)?.to_vec()?, [4.0, 1.0, 2.0]);"
)]
#[derive(Clone, Copy, Debug)]
pub struct Window {
    axis: isize,
    boundary: Boundary,
    origin: isize,
}

impl Window {
    /// Along this axis.
    pub fn along(axis: isize) -> Self {
        Self { axis, boundary: Boundary::default(), origin: 0 }
    }

    /// What lies beyond the ends, if not [`Boundary::Reflect`].
    #[must_use]
    pub fn boundary(self, boundary: Boundary) -> Self {
        Self { boundary, ..self }
    }

    /// Which weight meets the element itself, counted from the middle one.
    #[must_use]
    pub fn origin(self, origin: isize) -> Self {
        Self { origin, ..self }
    }
}

impl From<isize> for Window {
    fn from(axis: isize) -> Self {
        Self::along(axis)
    }
}

impl From<i32> for Window {
    fn from(axis: i32) -> Self {
        Self::along(axis as isize)
    }
}

impl<T: Element, O> ArrayBase<T, O> {
    /// Weighted sums of neighbours along one axis: element `i` of the result is the sum of
    /// `weights[j] * self[i + j - weights.len() / 2]`. `window` is the axis, or a [`Window`] with more
    /// settings.
    #[doc = example!("assert_eq!(array![1.0f32, 2.0, 4.0]?.correlate1d(&array![-1.0f32, 0.0, 1.0]?, filter::Window::along(0))?.to_vec()?, [1.0, 3.0, 2.0]);")]
    /// # Errors
    ///
    /// If the array holds bools, the weights are not a vector of at least one, or the axis or the origin is out
    /// of range. If the weights sum to zero, as a derivative's do, and the array's integers cannot hold a
    /// result. The device finds that out, so on a GPU that error comes from the next wait.
    pub fn correlate1d<W: Element<Real = W>, P>(
        &self,
        weights: &ArrayBase<W, P>,
        window: impl Into<Window>,
    ) -> Result<Array<T>> {
        let (Window { axis, boundary, origin }, name) = (window.into(), "correlate1d");
        let (axis, sum) =
            (position(name, axis, self.shape())?, pass::sum_type(name, self.dtype())?);
        expect_together(name, self.device(), weights.device())?;
        let &[taps @ (1..)] = weights.shape() else {
            bail!(
                Shape,
                "`{name}` needs a vector of at least one weight, not shape {:?}",
                weights.shape()
            );
        };
        let Some(before) = (taps / 2).checked_add_signed(origin).filter(|&before| before < taps)
        else {
            let (least, most) = (-(taps as isize / 2), (taps - 1) / 2);
            bail!(
                Argument,
                "`{name}`: with weights of shape [{taps}] the origin is from {least} to {most}, not {origin}"
            );
        };
        let converted = (weights.dtype() != sum || !weights.is_contiguous()).then(|| {
            let mut converted = Array::unfilled(self.device(), sum, &[taps])?;
            converted.convert_from(weights).map(|()| converted)
        });
        let converted = converted.transpose()?;
        let weights = converted.as_ref().map_or(weights.view().into_dyn(), Array::view);
        let x = self.view().into_dyn();
        if !is_whole(self.dtype()) {
            return pass::correlate(x, weights, before, axis, boundary, None)?.into_typed();
        }
        let mut misfit = Array::<f64>::unfilled(self.device(), f64::DTYPE, &[])?;
        misfit.fill(0.0)?;
        let result = pass::correlate(x, weights.view(), before, axis, boundary, Some(&mut misfit))?;
        correlate1d(ArrayView::<f64>::from_raw(weights.raw), &misfit)?;
        result.into_typed()
    }

    /// A new array that continues this one by so many elements before and after each axis.
    fn continued(&self, widths: &[(usize, usize)], boundary: Boundary) -> Result<Array<T>> {
        match boundary {
            Boundary::Reflect => self.pad(widths, Pad::Symmetric),
            Boundary::Mirror => self.pad(widths, Pad::Reflect),
            Boundary::Nearest => self.pad(widths, Pad::Edge),
            Boundary::Wrap => self.pad(widths, Pad::Wrap),
            constant => self.pad_constant(widths, T::of(constant.parts().1)),
        }
    }
}

/// Fails if the weights are a derivative's and a sum has saturated, since an edge would lose its sign or its
/// height. `misfit` is such a sum, or else 0. The kernel's name is shown in the error.
#[fuse(crate = crate)]
fn correlate1d(weight: f64, misfit: f64) {
    let is_derivative =
        reduce::sum(weight, Axis(..)).abs() < 1e-6 * reduce::sum(weight.abs(), Axis(..));
    assert!(
        !is_derivative || misfit == 0.0,
        "the array's integers cannot hold the derivative {misfit}; `cast` it to floats"
    );
}
