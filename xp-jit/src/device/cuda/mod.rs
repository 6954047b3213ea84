//! The GPU back end, on the driver's API.
//!
//! It needs only the functions that every 12.x and 13.x driver has. It does not use cudarc's safe layer,
//! whose event tracking costs more than a launch does.

mod archs;
mod driver;
mod event;
mod foreign_graph;
mod function;
mod gpu;
mod graph;
mod guest;
mod journal;
mod kept;
mod memory;
mod module;
mod pool;
mod records;
mod retired;
mod stream;
mod sys;
mod unpooled;
mod users;
pub(super) mod vendor;

pub(crate) use archs::gpu_archs;
pub(crate) use driver::{driver_version, gpu_count, is_absent};
pub(super) use event::Event;
pub(super) use foreign_graph::ForeignGraph;
pub(crate) use function::Function;
pub(super) use gpu::Gpu;
pub(super) use graph::Graph;
pub(super) use journal::Progress;
pub(super) use kept::{Kept, Pinned};
pub(super) use memory::Block;
pub(crate) use module::Module;
pub(super) use records::Check;
pub(super) use retired::InUse;
pub(crate) use retired::release_retired;
pub(super) use stream::{Queue, Stream};
use users::Users;
