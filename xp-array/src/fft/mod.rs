//! Fourier transforms. They are methods of arrays: [`fft`](ArrayBase::fft), [`ifft`](ArrayBase::ifft),
//! [`rfft`](ArrayBase::rfft) and [`irfft`](ArrayBase::irfft), along one axis or several.

mod cosine;
mod frequencies;
mod lines;
mod options;
mod short_time;
mod transform;

use std::ops::Sub;

use xp_jit::math::Direction;
use xp_jit::{Float, Result, Storable};

pub use frequencies::{fftfreq, rfftfreq};
pub use options::{Fft, Norm};
pub use short_time::Taper;

use crate::ownership::Mutable;
use crate::{Array, ArrayBase, Field};
use transform::Transform;

macro_rules! transforms {
    ($($(#[$doc:meta])* $name:ident, $into:ident: $direction:ident -> $result:ty $(, where T: $bound:path)?;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, over: impl Into<Fft>) -> Result<Array<$result>> $(where T: $bound)? {
            let transform = Transform::new(stringify!($name), Direction::$direction, over.into(), self.shape())?;
            let mut result = Array::unfilled(self.device(), <$result>::DTYPE, transform.result_shape())?;
            transform.run(self.view().into_dyn(), result.view_mut().into_dyn(), T::Complex::DTYPE)?;
            result.raw.renew();
            Ok(result)
        }

        #[doc = concat!("As [`", stringify!($name), "`](Self::", stringify!($name), "), over the elements of `out`, which has the result's shape.")]
        #[doc = example!(
            "let x = array![3.0f32, 1.0]?;",
            "let mut out = Array::zeros(2)?;",
            concat!("x.", stringify!($into), "(0, &mut out)?;"),
            concat!("assert_eq!(out.to_vec()?, x.", stringify!($name), "(0)?.to_vec()?);")
        )]
        pub fn $into(&self, over: impl Into<Fft>, out: &mut ArrayBase<$result, impl Mutable>) -> Result<()>
        $(where T: $bound)?
        {
            let transform = Transform::new(stringify!($into), Direction::$direction, over.into(), self.shape())?;
            out.expect_result(stringify!($into), transform.result_shape(), self.device())?;
            transform.run(self.view().into_dyn(), out.view_mut().into_dyn(), T::Complex::DTYPE)
        }
    )*};
}

/// Each takes one axis, a list of them, `..` for all, or an [`Fft`] with more settings. So `x.fft(-1)` is
/// NumPy's `fft`, `x.fft([-2, -1])` its `fft2`, and `x.fft(..)` its `fftn`.
///
/// # Errors
///
/// If an axis is out of range or named twice, a length is 0, or a GPU needs cuFFT and it is missing.
impl<T: Field, O> ArrayBase<T, O> {
    transforms! {
        /// The discrete Fourier transform.
        #[doc = example!("assert_eq!(array![3.0f32, 1.0]?.fft(0)?.to_vec()?, [4.0, 2.0].map(Complex32::from));")]
        #[doc(alias = "fft2", alias = "fftn")]
        fft, fft_into: Forward -> T::Complex;

        /// The inverse of [`fft`](Self::fft).
        #[doc = example!("assert_eq!(array![4.0f32, 2.0]?.ifft(0)?.to_vec()?, [3.0, 1.0].map(Complex32::from));")]
        #[doc(alias = "ifft2", alias = "ifftn")]
        ifft, ifft_into: Inverse -> T::Complex;

        /// The transform of real numbers. Along the last of the named axes only the first `n / 2 + 1`
        /// terms are given, since the others are their conjugates.
        #[doc = example!("assert_eq!(array![1.0f32, 0.0, 1.0, 0.0]?.rfft(0)?.to_vec()?, [2.0, 0.0, 2.0].map(Complex32::from));")]
        #[doc(alias = "rfft2", alias = "rfftn")]
        rfft, rfft_into: FromReal -> T::Complex, where T: Float;

        /// The inverse of [`rfft`](Self::rfft). From `m` terms it gives `2 (m - 1)` numbers, so an odd
        /// number of them must be given in [`Fft::lengths`].
        #[doc = example!("assert_eq!(array![2.0f32, 0.0, 2.0]?.irfft(0)?.to_vec()?, [1.0, 0.0, 1.0, 0.0]);")]
        #[doc(alias = "irfft2", alias = "irfftn")]
        irfft, irfft_into: ToReal -> T::Real;
    }

    /// The transform of a signal with Hermitian symmetry, of which this is the first half. The result is real, and its
    /// length is chosen as for [`irfft`](Self::irfft).
    #[doc = example!("assert_eq!(array![1.0f32, 2.0, 3.0]?.hfft(-1)?.to_vec()?, [8.0, -2.0, 0.0, -2.0]);")]
    pub fn hfft(&self, over: impl Into<Fft>) -> Result<Array<T::Real>>
    where
        T: Sub,
    {
        self.conj()?.irfft(over.into().with_other_side_scaled())
    }

    /// The inverse of [`hfft`](Self::hfft).
    #[doc = example!("assert_eq!(array![8.0f32, -2.0, 0.0, -2.0]?.ihfft(-1)?.real()?.to_vec()?, [1.0, 2.0, 3.0]);")]
    pub fn ihfft(&self, over: impl Into<Fft>) -> Result<Array<T::Complex>>
    where
        T: Float,
        T::Complex: Sub,
    {
        self.rfft(over.into().with_other_side_scaled())?.conj()
    }
}
