//! Matrix products, linear systems and Fourier transforms, in the forms that the libraries take: NVIDIA's
//! on a GPU, and faer and rustfft on the host. They are queued, ordered and captured as launches are.

mod fourier;
mod linear;
pub(crate) mod recent;

pub(crate) use fourier::FourierStep;
pub use fourier::{Direction, Signal, transform};
pub use linear::{Matrices, can_multiply, multiply, solve};

use super::interface::BackendMath;

/// The libraries of one device, which `Libraries::of` gives. The functions here take those of the arrays' device.
#[derive(Clone, Copy)]
pub struct Libraries(pub(crate) &'static dyn BackendMath);

/// The types of element that the libraries take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// An IEEE float of 16 bits.
    F16,
    /// The upper 16 bits of an `f32`.
    BF16,
    /// An `f32`.
    F32,
    /// An `f64`.
    F64,
    /// A complex number of two `f32`.
    C64,
    /// A complex number of two `f64`.
    C128,
}

impl Number {
    /// The size of one element, in bytes.
    pub(crate) fn size(self) -> usize {
        match self {
            Self::F16 | Self::BF16 => 2,
            Self::F32 => 4,
            Self::F64 | Self::C64 => 8,
            Self::C128 => 16,
        }
    }
}
