//! Runs a function of single elements over whole arrays, in as few kernels as it can.
//!
//! | module | turns | into | once for each |
//! |---|---|---|---|
//! | `dataflow` | a function in IR | a flat function, and what each of its values needs | function |
//! | `shapes` | the arguments' shapes | that of every value | layout of the arguments |
//! | `passes` | those shapes | what each kernel does | layout of the arguments |
//! | `stages`, `kernel` | one `pass` | a body for an engine | kernel |
//! | `call` | arguments | the launches of a `plan` | call |
//!
//! A kernel gets nothing from an earlier one but reduced values. Whatever else it needs it computes again, from the
//! arguments.

mod axis;
mod call;
mod dataflow;
mod definition;
mod fusion;
mod kernel;
mod pass;
mod passes;
mod plan;
mod shapes;
mod stages;

pub use axis::{Axis, KeepDims, ReducedAxes};
pub(crate) use call::{FusedCall, Given};
pub(crate) use dataflow::{Param, ill_formed};
pub(crate) use definition::Definition;
pub use fusion::Fusion;
