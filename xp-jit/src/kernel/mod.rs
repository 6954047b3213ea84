//! The kinds of kernel, and the binding of a call's arguments to their parameters.

mod accumulation;
pub(crate) mod bind;
pub(crate) mod body;
mod elements;
mod elementwise;
pub(crate) mod fields;
pub(crate) mod guards;
mod launchable;
pub(crate) mod map;
pub(crate) mod observe;
pub(crate) mod params;
pub(crate) mod raw;
pub(crate) mod reduce;
mod reduction;
pub(crate) mod rows;
pub(crate) mod scan;
mod snippet;
mod spec;
mod variants;

pub use elementwise::{ElementwiseCall, ElementwiseKernel};
pub(crate) use launchable::Launchable;
pub use raw::{HostCall, RawKernel, RawModule};
pub use reduce::Axes;
pub use reduction::{ReductionCall, ReductionKernel};
pub use scan::{ScanCall, ScanKernel};
pub use spec::ArgSpec;
