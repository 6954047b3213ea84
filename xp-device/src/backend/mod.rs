//! The back ends, each of which implements the traits of `runtime::interface`.
//!
//! Files that do the same job have the same name in each: `device`, `stream`, `event`, `memory`, `module`,
//! `function` and `math`. A new back end needs a folder here, its names in `choice`, its libraries below, and a [`Target`](crate::Target).

mod choice;
pub mod cuda;
pub mod hip;
mod host;

pub use choice::KernelSupply;
pub use host::RaceMode;

use std::any::Any;

use crate::Device;
use crate::math::Libraries;

impl Libraries {
    /// Those of a device.
    pub fn of(device: Device) -> Self {
        let backend: &'static dyn Any = device.backend();
        Self(backend.downcast_ref::<cuda::Gpu>().map_or(&host::Host, |gpu| gpu))
    }
}
