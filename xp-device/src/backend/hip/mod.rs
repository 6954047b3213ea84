//! The back end of AMD's GPUs, on the HIP run time. The order of its streams, its events and its modules are those of
//! [`gpu`](super::gpu).

mod device;
mod function;
mod math;
mod runtime;
mod sys;
pub mod toolkit;

pub(super) use device::Hip;
pub use runtime::{gpu_count, runtime_version};
