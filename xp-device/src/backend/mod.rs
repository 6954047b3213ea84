//! The back ends, each of which implements the traits of `runtime::interface`.
//!
//! `host` runs its work at once. `gpu` has all that queues have in common, and `cuda` and `hip` supply its drivers. Files
//! that do the same job have the same name in each. A new back end needs a folder here, its names in `choice`, its libraries below, and a [`Target`](crate::Target).

mod choice;
pub mod cuda;
mod gpu;
pub mod hip;
mod host;

pub use choice::KernelSupply;
pub use host::RaceMode;

use crate::Device;
use crate::math::Libraries;

impl Libraries {
    /// Those of a device.
    pub fn of(device: Device) -> Self {
        Self(match gpu::Gpu::behind(device.backend()) {
            Some(gpu) if gpu.is_of(&cuda::Cuda) => gpu,
            Some(_) => &hip::Hip,
            None => &host::Host,
        })
    }
}
