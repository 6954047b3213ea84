//! The types that callers hold, and the order of their work. Nothing here names a back end: each is reached
//! through the traits of [`interface`].

pub(crate) mod budget;
mod buffer;
mod contents;
mod copy;
pub(crate) mod device;
mod event;
pub(crate) mod foreign_graph;
pub(crate) mod fork;
mod graph;
pub(crate) mod interface;
pub(crate) mod kept;
mod loan;
mod log;
pub mod math;
mod module;
pub(crate) mod order;
mod params;
pub(crate) mod pooled;
mod properties;
pub mod ranks;
pub mod recording;
pub(crate) mod retired;
mod scratch;
pub(crate) mod stream;
mod target;
mod temporaries;
pub mod trace;
pub(crate) mod users;

pub use buffer::Buffer;
pub use device::Device;
pub use event::Event;
pub use graph::Graph;
pub use loan::Loan;
pub use log::Log;
pub use module::{Attributes, Function, Module};
pub use order::Use;
pub use params::{ParamPlace, Params, WHOLE};
pub use properties::{PoolUsage, Properties};
pub use retired::{Owner, release_retired};
pub use scratch::Scratch;
pub use stream::Stream;
pub use target::Target;
