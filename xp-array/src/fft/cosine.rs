//! The discrete cosine transform of type II and its inverse, by real Fourier transforms of twice the length.

use xp_jit::{Arg, Float, Result, Storable, bail};

use super::{Fft, Norm};
use crate::axes::{distinct, positions};
use crate::builtin::{Map, PARTS, PLAIN, map};
use crate::{Array, ArrayBase, ArrayView, Field, ops};

/// Each takes axes, lengths and a scaling as [`fft`](Self::fft) does.
///
/// # Errors
///
/// As for `fft`.
impl<T: Field + Float, O> ArrayBase<T, O> {
    /// The cosine transform that SciPy calls type 2: twice the sum of `x[j] * cos(π k (2 j + 1) / 2 n)`.
    #[doc = example!("assert_eq!(array![3.0f32, 3.0]?.dct(0)?.get([0])?, 12.0);")]
    #[doc(alias = "dctn")]
    pub fn dct(&self, over: impl Into<Fft>) -> Result<Array<T>> {
        static REAL_PART: Map =
            Map::new(|| map("dct", ["C term, C turn", "T z"], "z = op::re(term * turn)", PARTS));
        self.along_each("dct", over.into(), |rows, len, norm| {
            let terms = rows
                .rfft(Fft::over(-1).lengths(len.saturating_mul(2)))?
                .narrow(rows.ndim() - 1, 0..len)?;
            REAL_PART.call([Arg::from(&terms), (&rows.turns(len, norm, -1.0)?).into()])
        })
    }

    /// The inverse of [`dct`](Self::dct).
    #[doc = example!("assert_eq!(array![12.0f32, 0.0]?.idct(0)?.to_vec()?, [3.0, 3.0]);")]
    #[doc(alias = "idctn")]
    pub fn idct(&self, over: impl Into<Fft>) -> Result<Array<T>> {
        self.along_each("idct", over.into(), |rows, len, norm| {
            let last = rows.ndim() - 1;
            let terms = ops::mul(
                rows.cast::<T::Complex>()?,
                rows.turns(len, norm, 1.0)?.narrow(0, 0..rows.shape()[last])?,
            )?;
            terms
                .irfft(Fft::over(-1).lengths(len.saturating_mul(2)))?
                .into_dyn()
                .into_typed()?
                .narrow(last, 0..len)
        })
    }

    /// The factors that turn the terms of a Fourier transform into those of a cosine transform, or with the `sign` 1 turn them back.
    fn turns(&self, len: usize, norm: Norm, sign: f64) -> Result<Array<T::Complex>> {
        static TURNS: Map = Map::new(|| {
            let code = "const double angle = sign * double(i) / (2 * len), size = pow(i == 0 ? first : others, -sign);
                z = Z(size * cospi(angle), size * sinpi(angle))";
            map(
                "dct",
                ["float64 len, float64 sign, float64 first, float64 others", "Z z"],
                code,
                PLAIN,
            )
        });
        let n = len as f64;
        let [first, others] = match norm {
            Norm::Backward => [2.0; 2],
            Norm::Ortho => [(1.0 / n).sqrt(), (2.0 / n).sqrt()],
            Norm::Forward => [1.0 / n; 2],
        };
        // The inverse Fourier transform has the factor of 2 already.
        let share = if sign > 0.0 { 0.5 } else { 1.0 };
        let mut turns = Array::unfilled(self.device(), T::Complex::DTYPE, &[len])?;
        TURNS.call_into((n, sign, first * share, others * share), &mut turns).map(|()| turns)
    }

    /// `transform` is given the array with one of the axes last and cut to at most its length, and that length.
    fn along_each(
        &self,
        operation: &str,
        over: Fft,
        transform: impl Fn(ArrayView<T>, usize, Norm) -> Result<Array<T>>,
    ) -> Result<Array<T>> {
        let axes = over.axes.map_or_else(
            || positions(operation, &.., self.shape()),
            |axes| distinct(operation, &axes, self.shape()),
        )?;
        let lengths =
            over.lengths.unwrap_or_else(|| axes.iter().map(|&axis| self.shape()[axis]).collect());
        if axes.is_empty() || lengths.len() != axes.len() || lengths.contains(&0) {
            bail!(
                Shape,
                "`{operation}` needs some axes, and a length other than 0 for each; not the axes {axes:?} and the lengths {lengths:?}"
            );
        }
        let mut so_far = self.view();
        for (axis, len) in axes.into_iter().zip(lengths) {
            let kept = len.min(so_far.shape()[axis]);
            let rows = transform(
                so_far.narrow(axis, 0..kept)?.swap_axes(axis as isize, -1)?,
                len,
                over.norm,
            )?;
            so_far = ArrayView::from_raw(rows.swap_axes(axis as isize, -1)?.raw);
        }
        Array::from_raw(so_far.raw).in_c_order()
    }
}
