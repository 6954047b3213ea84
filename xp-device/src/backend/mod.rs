//! The back ends, each of which implements the traits of `runtime::interface`.
//!
//! Files that do the same job have the same name in each: `device`, `stream`, `event`, `memory`, `module`,
//! `function` and `math`. A new back end needs a folder here, its names in `choice`, and a [`Target`](crate::Target).

mod choice;
pub mod cuda;
mod host;

pub use choice::KernelSupply;
