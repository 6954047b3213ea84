//! The kinds of kernel, and the binding of a call's arguments to their parameters.

mod bind;
mod elementwise;
pub(crate) mod map;
mod observe;
pub(crate) mod params;
mod spec;

pub use elementwise::{ElementwiseCall, ElementwiseKernel};
pub use spec::ArgSpec;
