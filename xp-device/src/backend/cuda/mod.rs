//! The back end of NVIDIA's GPUs, on the driver's API.
//!
//! It needs only the functions that every 12.x and 13.x driver has. It does not use cudarc's safe layer,
//! whose event tracking costs more than a launch does.

mod archs;
mod capture;
mod device;
mod driver;
mod event;
mod foreign_graph;
mod function;
mod graph;
#[cfg(feature = "cudarc")]
pub mod guest;
mod journal;
mod math;
mod memory;
mod module;
mod pool;
mod stream;
mod sys;
pub mod toolkit;
mod unpooled;

use archs::gpu_archs;
pub(super) use device::Gpu;
pub use driver::{driver_version, gpu_count, is_absent};
use event::Event;
use function::Function;
pub use math::vendor_libraries;
use stream::{Queue, Stream};
