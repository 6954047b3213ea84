//! What the back ends of all makers' GPUs share: streams and their order, events, the pool, and modules.
//!
//! A maker's back end supplies a [`Driver`], whose [`Calls`] are the functions that all drivers have alike.

pub(super) mod calls;
mod device;
pub(super) mod driver;
mod event;
mod journal;
mod memory;
mod module;
mod pool;
mod stream;
mod unpooled;

pub(super) use calls::Calls;
pub(super) use device::Gpu;
pub(super) use driver::Driver;
use event::Event;
pub(super) use stream::Queue;
use stream::Stream;
