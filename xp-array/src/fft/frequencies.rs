//! Which frequency stands where in a spectrum.

use xp_jit::{Axes, Float, Result, bail};

use crate::axes::positions;
use crate::builtin::{Map, PLAIN, map};
use crate::{Array, ArrayBase};

/// The frequency of each term of the [`fft`](ArrayBase::fft) of `length` points that are `spacing` apart:
/// from 0 upwards, and then the negative ones.
#[doc = example!("assert_eq!(fft::fftfreq::<f64>(4, 0.5)?.to_vec()?, [0.0, 0.5, -1.0, -0.5]);")]
/// # Errors
///
/// If `length` is 0.
pub fn fftfreq<T: Float>(length: usize, spacing: f64) -> Result<Array<T>> {
    frequencies("fftfreq", length, spacing, [length, length.div_ceil(2)])
}

/// The same for [`rfft`](ArrayBase::rfft), whose `length / 2 + 1` frequencies are not negative.
#[doc = example!("assert_eq!(fft::rfftfreq::<f64>(4, 0.5)?.to_vec()?, [0.0, 0.5, 1.0]);")]
/// # Errors
///
/// If `length` is 0.
pub fn rfftfreq<T: Float>(length: usize, spacing: f64) -> Result<Array<T>> {
    frequencies("rfftfreq", length, spacing, [length / 2 + 1; 2])
}

fn frequencies<T: Float>(
    operation: &str,
    length: usize,
    spacing: f64,
    [count, rising]: [usize; 2],
) -> Result<Array<T>> {
    static FREQUENCIES: Map = Map::new(|| {
        let params = ["int64 rising, int64 length, float64 step", "Z z"];
        map("fftfreq", params, "z = Z((i < rising ? i : i - length) * step)", PLAIN)
    });
    if length == 0 {
        bail!(Shape, "`{operation}` needs at least one point");
    }
    FREQUENCIES.size(count).call((rising, length, 1.0 / (length as f64 * spacing)))
}

/// Each takes one axis, a list of them, or `..` for all.
///
/// # Errors
///
/// If an axis is out of range or named twice.
impl<T, O> ArrayBase<T, O> {
    /// A copy of a spectrum, with the frequency 0 moved to the middle.
    #[doc = example!("assert_eq!(array![0, 1, -1]?.fftshift(..)?.to_vec()?, [-1, 0, 1]);")]
    pub fn fftshift(&self, axes: impl Axes) -> Result<Array<T>> {
        self.rolled(&positions("fftshift", &axes, self.shape())?, &|extent| extent / 2)
    }

    /// The inverse of [`fftshift`](Self::fftshift), from which it differs for odd extents.
    #[doc = example!("assert_eq!(array![-1, 0, 1]?.ifftshift(..)?.to_vec()?, [0, 1, -1]);")]
    pub fn ifftshift(&self, axes: impl Axes) -> Result<Array<T>> {
        self.rolled(&positions("ifftshift", &axes, self.shape())?, &|extent| -(extent / 2))
    }
}
