//! Matrix products, linear systems and Fourier transforms, in the forms that the libraries take: NVIDIA's
//! on a GPU, and faer and rustfft on the host. They are queued, ordered and captured as launches are.
//!
//! Arrays reduce NumPy's forms to these, and check their arguments first.

mod fourier;
#[cfg_attr(not(feature = "cpu-math"), path = "absent.rs")]
mod host;
mod linear;
mod recent;

pub(super) use fourier::Step;
pub use fourier::{Direction, transform};
pub(super) use linear::Matrices;
pub use linear::{can_multiply, is_matrix_layout, multiply, solve};

use super::Use;
use crate::Strided;

fn reads(array: &Strided) -> Use<'_> {
    Use { buffer: array.buffer(), writes: false }
}

fn writes(array: &Strided) -> Use<'_> {
    Use { buffer: array.buffer(), writes: true }
}
