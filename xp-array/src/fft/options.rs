//! What a transform goes over, and how it is scaled.

use xp_jit::Axes;

use crate::IntoShape;
use crate::axes::{List, numbers};

/// The settings of a Fourier transform. Axes alone convert to one.
#[doc = example!(
    "let padded = fft::Fft::over(0).lengths(4).norm(fft::Norm::Ortho);",
    "assert_eq!(array![2.0f32]?.fft(padded)?.to_vec()?, [Complex32::ONE; 4]);"
)]
#[derive(Clone, Debug)]
pub struct Fft {
    /// `None` for all.
    pub(super) axes: Option<List<i128>>,
    pub(super) lengths: Option<List<usize>>,
    pub(super) norm: Norm,
}

/// Which of a transform of `n` points and its inverse is scaled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Norm {
    /// The inverse, by `1 / n`.
    #[default]
    Backward,
    /// Both, by `1 / sqrt(n)`.
    Ortho,
    /// The transform, by `1 / n`.
    Forward,
}

impl Fft {
    /// Along one axis, a list of them, or `..` for all.
    pub fn over<A: Axes>(axes: A) -> Self {
        Self {
            axes: (!axes.is_all()).then(|| numbers(&axes)),
            lengths: None,
            norm: Norm::default(),
        }
    }

    /// The number of points along each of those axes: NumPy's `n` and `s`. The input is cut short, or
    /// continued with zeros.
    #[must_use]
    pub fn lengths(self, lengths: impl IntoShape) -> Self {
        Self { lengths: Some(lengths.extents().into()), ..self }
    }

    /// The scaling, if not [`Norm::Backward`].
    #[must_use]
    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }

    /// The settings for computing a transform by the opposite one.
    pub(super) fn with_other_side_scaled(self) -> Self {
        let norm = match self.norm {
            Norm::Backward => Norm::Forward,
            Norm::Ortho => Norm::Ortho,
            Norm::Forward => Norm::Backward,
        };
        self.norm(norm)
    }
}

impl<A: Axes> From<A> for Fft {
    fn from(axes: A) -> Self {
        Self::over(axes)
    }
}
