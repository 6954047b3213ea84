//! faer and rustfft behind a few plain functions, for xp's `cpu` and `sim`. It is a crate of its own so
//! that their generic code is compiled once, beside xp and not within it.
//!
//! Memory is given by addresses whose provenance has been exposed.

mod factors;
mod fourier;
mod linear;
mod memory;
mod packing;
mod qr;
mod stack;
mod threads;

pub use factors::{Factoring, factor};
pub use fourier::{Direction, Lanes, Transform};
pub use linear::{multiply, solve};
pub use memory::NoRoom;
pub use stack::Matrices;

/// The types of elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// `f32`
    Single,
    /// `f64`
    Double,
    /// `Complex<f32>`
    SingleComplex,
    /// `Complex<f64>`
    DoubleComplex,
}
