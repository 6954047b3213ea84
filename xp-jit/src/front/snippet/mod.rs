//! Kernels that are written as CuPy's C++ snippets. Each kind hands its text to an engine as it is.

mod accumulation;
mod bind;
mod call;
mod definition;
mod elementwise;
mod observe;
mod params;
mod reduction;
mod scan;
mod value_form;

pub use elementwise::{ElementwiseCall, ElementwiseKernel};
pub use reduction::{ReductionCall, ReductionKernel};
pub use scan::{ScanCall, ScanKernel};
