//! Convolutions and correlations in any number of axes. Each continues the array past its ends, and then takes the results
//! whose windows lie within that copy.

use std::ops::Sub;

use xp_jit::{Arg, DType, Float, Launch, RawKernel, RawModule, Result, bail};

use super::Boundary;
use crate::axes::List;
use crate::builtin::Made;
use crate::fft::Fft;
use crate::operand::expect_together;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, DynArray, Field, ops};

/// So many weights of a row are applied to one set of loads.
const CHUNK: usize = 16;

/// Which results of a convolution or a correlation are given. These are the modes of `scipy.signal`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overlap {
    /// Those where some weight meets the array, which has zeros beyond its ends.
    Full,
    /// The middle ones of those, in the array's own shape. The boundary says what lies beyond the ends; SciPy has zeros there.
    Same(Boundary),
    /// Those where all weights meet the array.
    Valid,
}

/// How the weights lie over the array.
struct Placement {
    /// How far the array is continued along each axis, before and after.
    widths: List<(usize, usize)>,
    boundary: Boundary,
    /// The shape of the result.
    shape: List<usize>,
}

impl Placement {
    fn new(operation: &str, own: &[usize], weights: &[usize], overlap: Overlap) -> Result<Self> {
        if own.is_empty() || own.len() != weights.len() || weights.contains(&0) {
            bail!(
                Shape,
                "`{operation}` needs an array with axes, and some weights with as many; not shapes {own:?} and {weights:?}"
            );
        } else if overlap == Overlap::Valid
            && own.iter().zip(weights).any(|(extent, taps)| extent < taps)
        {
            bail!(
                Shape,
                "`{operation}`: weights of shape {weights:?} never lie within shape {own:?}"
            );
        }
        let width = |&taps: &usize| match overlap {
            Overlap::Full => (taps - 1, taps - 1),
            Overlap::Same(_) => (taps / 2, (taps - 1) / 2),
            Overlap::Valid => (0, 0),
        };
        let widths: List<_> = weights.iter().map(width).collect();
        let shape = (0..own.len())
            .map(|axis| own[axis] + widths[axis].0 + widths[axis].1 + 1 - weights[axis])
            .collect();
        let boundary =
            if let Overlap::Same(boundary) = overlap { boundary } else { Boundary::Constant(0.0) };
        Ok(Self { widths, boundary, shape })
    }
}

/// The weights have as many axes as the array. An extent of 1 leaves its axis alone.
///
/// # Errors
///
/// If there are no axes or no weights, the ranks differ, or with [`Overlap::Valid`] the weights are longer than the array along an axis.
impl<T: Field + Sub, O> ArrayBase<T, O> {
    /// The sums of the weights' conjugates times the elements that they lie over, as they slide across the array.
    #[doc = example!("assert_eq!(array![1.0f32, 2.0, 4.0]?.correlate(array![-1.0, 1.0]?, filter::Overlap::Valid)?.to_vec()?, [1.0, 2.0]);")]
    pub fn correlate(
        &self,
        weights: impl ArrayLike<Element = T>,
        overlap: Overlap,
    ) -> Result<Array<T>> {
        self.directly("correlate", self.beside(&weights)?.conj()?, overlap)
    }

    /// The convolution, which is a correlation with the weights in reverse. It takes a product for each weight and each result.
    #[doc = example!("assert_eq!(array![1.0f32, 2.0]?.convolve(array![1.0, 10.0]?, filter::Overlap::Full)?.to_vec()?, [1.0, 12.0, 20.0]);")]
    pub fn convolve(
        &self,
        weights: impl ArrayLike<Element = T>,
        overlap: Overlap,
    ) -> Result<Array<T>> {
        self.directly("convolve", self.beside(&weights)?.flip(..)?.to_owned()?, overlap)
    }

    /// As [`convolve`](Self::convolve), by Fourier transforms, whose time hardly depends on the number of weights. Each result then
    /// has a rounding error in proportion to the greatest results, and a NaN or an infinity spreads to all that share a transform.
    #[doc = example!(
        "let y = array![1.0f32, 2.0]?.fftconvolve(array![1.0, 10.0]?, filter::Overlap::Full)?;",
        "assert!(ops::allclose(y, array![1.0f32, 12.0, 20.0]?, Default::default())?);"
    )]
    pub fn fftconvolve(
        &self,
        weights: impl ArrayLike<Element = T>,
        overlap: Overlap,
    ) -> Result<Array<T>> {
        let weights = self.beside(&weights)?;
        let Placement { widths, boundary, shape } =
            Placement::new("fftconvolve", self.shape(), weights.shape(), overlap)?;
        let axes: List<_> = (0..self.ndim()).filter(|&axis| weights.shape()[axis] > 1).collect();
        if axes.is_empty() || self.is_empty() {
            return self.convolve(weights, overlap);
        }
        let padded = self.continued(&widths, boundary)?;
        let over = Fft::over(&axes[..])
            .lengths(Vec::from_iter(axes.iter().map(|&axis| smooth_length(padded.shape()[axis]))));
        let circular = match T::DTYPE {
            DType::F32 => of_reals::<f32>(padded.into_dyn(), weights.view().into_dyn(), over)?,
            DType::F64 => of_reals::<f64>(padded.into_dyn(), weights.view().into_dyn(), over)?,
            _ => ops::mul(padded.fft(over.clone())?, weights.fft(over.clone())?)?
                .ifft(over)?
                .into_dyn(),
        };
        // The first results have wrapped round.
        let unwrapped = |rest: DynArray, &axis: &usize| {
            rest.narrow(axis, weights.shape()[axis] - 1..weights.shape()[axis] - 1 + shape[axis])
        };
        axes.iter().try_fold(circular, unwrapped)?.to_owned()?.into_typed()
    }

    /// `weights` is contiguous.
    fn directly(&self, operation: &str, weights: Array<T>, overlap: Overlap) -> Result<Array<T>> {
        static KERNELS: Made<(DType, usize), RawKernel> = Made::new();
        expect_together(operation, self.device(), weights.device())?;
        let Placement { mut widths, boundary, shape } =
            Placement::new(operation, self.shape(), weights.shape(), overlap)?;
        if self.is_empty() {
            return self.zeros_beside(&shape);
        }
        let (last, run) = (self.ndim() - 1, 16 / size_of::<T>());
        let (length, taps) = (shape[last], weights.shape()[last]);
        // Each row consists of whole runs, up to the last one that a thread loads.
        let pitch = length.div_ceil(run) + (taps - 1).div_ceil(run);
        widths[last].1 += pitch * run - (length + taps - 1);
        let padded = self.continued(&widths, boundary)?;
        let numbers = self
            .device()
            .scope(|| Array::<i64>::arange(padded.len() / (pitch * run)))?
            .reshape(&padded.shape()[..last])?;
        let corner = |shape: &[usize]| {
            (0..last)
                .try_fold(numbers.view(), |rest, axis| rest.narrow(axis, 0..shape[axis]))?
                .contiguous()
        };
        let (firsts, steps) = (corner(&shape)?, corner(weights.shape())?);

        let kernel = KERNELS.get((T::DTYPE, taps % CHUNK), || {
            let (header, name) = (T::DTYPE.header().unwrap_or("xp/prelude.cuh"), T::DTYPE.cpp());
            let source = format!(
                "#include <xp/prelude.cuh>\n#include <{header}>\ntypedef {name} T;\n{}",
                include_str!("../../include/filter/dense.cu")
            );
            RawModule::new(&source)
                .options([format!("-DCHUNK={CHUNK}"), format!("-DREST={}", taps % CHUNK)])
                .kernel("correlate")
        })?;
        // A block has several rows where it can, which share most of their windows' rows in the cache.
        let width = (256 / firsts.len().min(8).next_power_of_two())
            .min(length.div_ceil(run).next_power_of_two());
        let (across, mut result) =
            (length.div_ceil(run * width), Array::unfilled(self.device(), T::DTYPE, &shape)?);
        let launch =
            Launch::grid(across * firsts.len().div_ceil(256 / width)).block([width, 256 / width]);
        let args = [
            Arg::from(&padded),
            pitch.into(),
            (&firsts).into(),
            firsts.len().into(),
            length.into(),
            (&weights).into(),
            (&steps).into(),
            steps.len().into(),
            taps.into(),
            across.into(),
            (&mut result).into(),
        ];
        // SAFETY: each window lies within the padded array, which is new and so aligned, and a thread writes only its own run.
        unsafe { kernel.launch(launch, args) }.map(|()| result)
    }
}

fn of_reals<R: Field + Float>(
    x: DynArray,
    weights: ArrayView<crate::Dyn>,
    over: Fft,
) -> Result<DynArray> {
    let product = ops::mul(
        x.into_typed::<R>()?.rfft(over.clone())?,
        weights.into_typed::<R>()?.rfft(over.clone())?,
    )?;
    Ok(product.irfft(over)?.into_dyn())
}

/// The least length from `least` on that is a power of two times a small odd number, which is quick to transform.
fn smooth_length(least: usize) -> usize {
    [1, 3, 5, 9, 15]
        .map(|odd| odd * least.div_ceil(odd).next_power_of_two())
        .into_iter()
        .fold(usize::MAX, usize::min)
}
