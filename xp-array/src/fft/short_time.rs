//! Window functions, and the transforms of a signal's successive frames.

use xp_jit::{Float, Result, bail};

use crate::builtin::{Map, PLAIN, map};
use crate::{Array, ArrayBase, ArrayLike, Field, ops};

/// A window function, which tapers a frame towards its ends.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Taper {
    /// A raised cosine that ends in zeros.
    Hann,
    /// A raised cosine that ends in 0.08.
    Hamming,
    /// Two cosines, with lower side lobes.
    Blackman,
    /// A triangle that ends in zeros.
    Bartlett,
    /// Kaiser's window with this beta, from 0 to 700.
    Kaiser(f64),
}

impl Taper {
    /// The window with both of its ends, as NumPy gives it, for designing filters.
    #[doc = example!("assert_eq!(fft::Taper::Bartlett.symmetric::<f32>(3)?.to_vec()?, [0.0, 1.0, 0.0]);")]
    /// # Errors
    ///
    /// If Kaiser's beta is out of range.
    #[doc(
        alias = "hanning",
        alias = "hamming",
        alias = "blackman",
        alias = "bartlett",
        alias = "kaiser"
    )]
    pub fn symmetric<T: Float>(self, len: usize) -> Result<Array<T>> {
        self.sampled(len, len.saturating_sub(1))
    }

    /// One period of the window, without its last end, for spectra.
    #[doc = example!("assert_eq!(fft::Taper::Hann.periodic::<f32>(4)?.to_vec()?, [0.0, 0.5, 1.0, 0.5]);")]
    /// # Errors
    ///
    /// If Kaiser's beta is out of range.
    #[doc(alias = "get_window")]
    pub fn periodic<T: Float>(self, len: usize) -> Result<Array<T>> {
        self.sampled(len, if len > 1 { len } else { 0 })
    }

    fn sampled<T: Float>(self, len: usize, span: usize) -> Result<Array<T>> {
        // `x` goes from -1 to 1.
        static WINDOW: Map = Map::new(|| {
            let code = "const double x = span > 0 ? (2 * double(i) - span) / span : 0;
                z = T(kind == 0 ? a + b * cospi(x) + c * cospi(2 * x) : kind == 1 ? 1 - fabs(x) : cyl_bessel_i0(a * sqrt(1 - x * x)) / cyl_bessel_i0(a))";
            map(
                "window",
                ["int32 kind, float64 a, float64 b, float64 c, float64 span", "T z"],
                code,
                PLAIN,
            )
        });
        let (kind, [a, b, c]) = match self {
            Self::Hann => (0, [0.5, 0.5, 0.0]),
            Self::Hamming => (0, [0.54, 0.46, 0.0]),
            Self::Blackman => (0, [0.42, 0.5, 0.08]),
            Self::Bartlett => (1, [0.0; 3]),
            Self::Kaiser(beta @ 0.0..=700.0) => (2, [beta, 0.0, 0.0]),
            Self::Kaiser(beta) => {
                bail!(Argument, "Kaiser's window takes a beta from 0 to 700, not {beta}")
            }
        };
        WINDOW.size(len).call((kind, a, b, c, span as f64))
    }
}

impl<T: Field + Float, O> ArrayBase<T, O> {
    /// The [`rfft`](Self::rfft) of each frame of the signals along the last axis, after it has been multiplied by `window`. A frame
    /// has the window's length, and begins `hop` samples after the one before it. Only whole frames count, so `pad` a signal to
    /// centre them. The result's last two axes are the frames and the frequencies.
    #[doc = example!("assert_eq!(Array::<f32>::ones(100)?.stft(fft::Taper::Hann.periodic(16)?, 4)?.shape(), [22, 9]);")]
    /// # Errors
    ///
    /// If the window does not have one axis, it is empty or longer than the signals, or `hop` is 0.
    #[doc(alias = "spectrogram")]
    pub fn stft(
        &self,
        window: impl ArrayLike<Element = T>,
        hop: usize,
    ) -> Result<Array<T::Complex>> {
        let (own, its) = (self.shape(), window.given().shape());
        let (Some((&samples, stack)), &[len @ (1..)]) = (own.split_last(), its) else {
            bail!(
                Shape,
                "`stft` needs signals with an axis and a window with one axis and some weights, not shapes {own:?} and {its:?}"
            );
        };
        if len > samples || hop == 0 {
            bail!(
                Argument,
                "`stft` cannot move a window of {len} by {hop} at a time through {samples} samples"
            );
        }
        let (strides, frames) = (self.strides(), (samples - len) / hop + 1);
        let steps = [strides[stack.len()] * hop.min(samples) as isize, strides[stack.len()]];
        let frames = self.view().relaid(
            &[stack, &[frames, len]].concat(),
            &[&strides[..stack.len()], &steps].concat(),
            0,
        )?;
        ops::mul(frames, self.beside(&window)?)?.rfft(-1)
    }
}
