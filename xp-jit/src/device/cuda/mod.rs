//! The GPU back end, on cudarc's bindings of the driver API.
//!
//! It uses the bindings directly, and only those that every 12.x and 13.x driver has. cudarc's safe
//! layer panics where a driver or a symbol is missing, and its event tracking costs more than a
//! launch does.

mod driver;
mod function;
mod gpu;
mod memory;
mod module;
mod stream;

pub(crate) use driver::driver_version;
pub(super) use driver::is_absent;
pub(crate) use function::Function;
pub(super) use gpu::Gpu;
pub(super) use memory::Block;
pub(crate) use module::Module;
pub(super) use stream::{Queue, Stream};
