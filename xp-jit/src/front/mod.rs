//! The front ends: the ways in which a user writes a kernel, and the binding of a call's arguments to it.

pub(crate) mod arguments;
mod built;
mod launch;
pub(crate) mod launchable;
pub(crate) mod raw;
pub(crate) mod rust;
mod snippet;
mod spec;

pub use built::{FusedFunction, FusedGradient};
pub use launch::{Extent, Launch};
pub use raw::{HostCall, RawKernel, RawModule};
pub use snippet::{
    ElementwiseCall, ElementwiseKernel, ReductionCall, ReductionKernel, ScanCall, ScanKernel,
};
pub use spec::ArgSpec;
