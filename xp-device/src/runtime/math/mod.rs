//! Matrix products, factorisations and Fourier transforms, in the forms that the libraries take: NVIDIA's
//! on a GPU, and faer and rustfft on the host. They are queued, ordered and captured as launches are.

mod factors;
mod fourier;
mod linear;
pub(crate) mod recent;

pub use factors::{Task, factor, working_number};
pub(crate) use fourier::FourierStep;
pub use fourier::{Direction, Signal, transform};
pub use linear::{Matrices, Multiplication, can_multiply, multiply};

use super::interface::BackendMath;

/// The libraries of one device, which `Libraries::of` gives. The functions here take those of the arrays' device.
#[derive(Clone, Copy)]
pub struct Libraries(pub(crate) &'static dyn BackendMath);

/// The types of element that the libraries take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// An `i8`.
    I8,
    /// An `i32`.
    I32,
    /// A float of 8 bits, 4 of which are its exponent.
    F8E4M3,
    /// A float of 8 bits, 5 of which are its exponent.
    F8E5M2,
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
            Self::I8 | Self::F8E4M3 | Self::F8E5M2 => 1,
            Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::F64 | Self::C64 => 8,
            Self::C128 => 16,
        }
    }

    /// The type of a complex number's parts. Any other type is its own.
    pub(crate) fn real(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            real => real,
        }
    }

    /// The choice for this type, among those for `F32`, `F64`, `C64` and `C128`.
    pub(crate) fn pick<T: Copy>(self, choices: [T; 4]) -> T {
        let at = [Self::F32, Self::F64, Self::C64, Self::C128].iter().position(|&one| one == self);
        choices[at.expect("the type has 32 or 64 bits a part, and is a float")]
    }
}
