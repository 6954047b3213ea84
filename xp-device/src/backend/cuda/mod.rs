//! The back end of NVIDIA's GPUs, on the driver's API.
//!
//! It needs only the functions that every 12.x and 13.x driver has. It does not use cudarc's safe layer,
//! whose event tracking costs more than a launch does.

mod capture;
mod device;
mod driver;
mod foreign_graph;
mod function;
mod graph;
#[cfg(feature = "cudarc")]
pub mod guest;
mod math;
pub mod nccl;
mod pool;
mod sys;
pub mod toolkit;

use super::gpu::{Gpu, Queue};
pub(super) use device::Cuda;
use device::gpu_archs;
pub use driver::{driver_version, gpu_count, is_absent};
use function::Function;
pub use math::vendor_libraries;
