//! The kinds of kernel, and the binding of a call's arguments to their parameters.

mod bind;
mod elementwise;
pub(crate) mod map;
mod observe;
pub(crate) mod params;
mod raw;
mod spec;

pub use elementwise::{ElementwiseCall, ElementwiseKernel};
pub use raw::{HostCall, RawKernel, RawModule};
pub use spec::ArgSpec;
