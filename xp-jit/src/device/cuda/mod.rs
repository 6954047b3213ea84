//! The GPU back end, on cudarc's bindings of the driver API.
//!
//! It uses the bindings directly, and only those that every 12.x and 13.x driver has. cudarc's safe
//! layer panics where a driver or a symbol is missing, and its event tracking costs more than a
//! launch does.

mod archs;
mod driver;
mod event;
mod function;
mod gpu;
mod graph;
mod guest;
mod kept;
mod memory;
mod module;
mod pool;
mod stream;
mod unpooled;
mod users;
pub(super) mod vendor;

pub(crate) use archs::gpu_archs;
pub(crate) use driver::{driver_version, gpu_count, is_absent};
pub(super) use event::Event;
pub(crate) use function::Function;
pub(super) use gpu::Gpu;
pub(super) use graph::Graph;
pub(crate) use kept::release_retired;
pub(super) use kept::{Kept, Pinned};
pub(super) use memory::Block;
pub(crate) use module::Module;
pub(super) use stream::{Queue, Stream};
use users::Users;
