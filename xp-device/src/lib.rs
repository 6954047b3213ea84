//! Buffers, streams, graphs and modules for xp, on GPUs and on the host. This crate moves bytes and launches
//! binaries: it knows no dtype, no shape and no compiler. Programs use it through the `xp-kernels` crate, and
//! whatever that crate does not re-export may change in any version.
//!
//! Each folder imports only those below it:
//!
//! | folder | job |
//! |---|---|
//! | `backend` | opens devices by name; `host` and `gpu`, with its drivers `cuda` and `hip`, implement the traits of `runtime::interface` |
//! | `runtime` | the types that callers hold, and the order of their work, which all back ends share |
//! | `checks` | how a kernel reports a failed check, and who is told of it |

mod backend;
mod checks;
pub mod environment;
mod error;
mod grid;
pub mod limits;
pub mod message;
mod on_drop;
pub mod places;
mod runtime;

#[cfg(feature = "cudarc")]
pub use cudarc;

pub use backend::{KernelSupply, RaceMode, cuda, hip};
pub use checks::failure::peeking;
pub use checks::mode::CheckMode;
pub use checks::sites::{Describe, Payload, Sites};
pub use error::{Error, ErrorKind, Result};
pub use grid::Grid;
pub use on_drop::OnDrop;
pub use runtime::{
    Attributes, Buffer, Device, Event, Function, Graph, Loan, Log, Module, Owner, ParamPlace,
    Params, PoolUsage, Properties, Scratch, Stream, Target, Use, WHOLE, math, ranks, recording,
    release_retired, trace,
};
