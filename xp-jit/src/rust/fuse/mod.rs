//! What `#[fuse]` needs at run time.
//!
//! | module | turns | into | once for each |
//! |---|---|---|---|
//! | `build` | the macro's `template`, and those of the fused functions that it calls | a `graph` | function |
//! | `shapes` | the arguments' shapes | that of every value | layout of the arguments |
//! | `passes` | those | what each kernel does | the same |
//! | `stages`, `code` | one `pass` | a body for an engine | kernel |
//! | `call` | arguments | launches | call |
//!
//! A kernel holds nothing from an earlier one but reduced values. Whatever else it needs it computes
//! again, from the arguments.

mod axis;
mod build;
mod call;
mod code;
mod function;
mod fusion;
mod graph;
mod marks;
mod pass;
mod passes;
mod plan;
pub mod reduce;
mod shapes;
mod stages;
mod template;
mod variables;

pub use axis::{Axis, coordinate};
pub use call::{Arguments, Elements};
pub use fusion::Fusion;
pub use template::{Called, Fused, Returns, Step, StepKind, Stored, Template};
