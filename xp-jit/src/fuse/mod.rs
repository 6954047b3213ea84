//! Runs a function of single elements over whole arrays, in as few kernels as it can.
//!
//! | module | turns | into | once for each |
//! |---|---|---|---|
//! | `dataflow`, `stored`, `bins` | a function in IR | a flat function, and what each of its values needs | function |
//! | `shapes`, `effects` | the arguments' shapes | that of every value | layout of the arguments |
//! | `passes`, `short`, `columns`, `neighbours` | those shapes | what each kernel does | layout of the arguments |
//! | `stages`, `windows`, `repeats`, `kernel` | one `pass` | a body for an engine | kernel |
//! | `call` | arguments | the launches of a `plan` | call |
//! | `gradient` | a function, and the arguments' shapes | the function of its gradient, and a call of that | way in which the arguments broadcast |
//!
//! A kernel gets nothing from an earlier one but the results of reductions. Whatever else it needs it computes again, from
//! the arguments. Here a running total counts as a reduction, and so does a value that is stored for its neighbours.

mod axis;
mod bins;
mod call;
mod columns;
mod dataflow;
mod definition;
mod effects;
mod fusion;
mod gradient;
mod kernel;
mod neighbours;
mod pass;
mod passes;
mod plan;
mod repeats;
mod shapes;
mod short;
mod stages;
mod stored;
mod windows;

pub use axis::{Axis, KeepDims, ReducedAxes};
pub(crate) use call::{FusedCall, Given};
pub(crate) use dataflow::{Param, ill_formed};
pub(crate) use definition::Definition;
pub use fusion::Fusion;
pub(crate) use gradient::{Differentiable, GradientCall};
