//! What `#[kernel]`, `#[device]` and `#[fuse]` need at run time.
//!
//! The macros turn a function into C++ with holes, and a function that fills them: with types that
//! rustc has inferred (`probe`), constants, and the names of other functions, which it adds to the
//! same [`Program`]. So there is one C++ function for each instance of a generic one. The C++ side is
//! include/xp/rust/.

mod arguments;
mod atomic;
pub(crate) mod fuse;
pub mod gpu;
mod launch;
mod methods;
mod probe;
mod program;
mod site;
mod stack;
mod value;
mod view;

pub use arguments::{Packer, Reads, Writes};
pub use atomic::Atomic;
pub use fuse::{
    Arguments, Called, Elements, Fused, Fusion, Returns, Step, StepKind, Stored, Template,
};
pub use launch::{Entry, Kernel, attributes, compile, launch, source};
pub use methods::{Method, Numbers, Receiver, Takes, name_hash};
pub use probe::{IsDevice, NotDevice, Operand, Owner, Probe, never, operands};
pub use program::{Callee, Program};
pub use site::{Printed, Reader};
pub use value::{Field, Plain, Value, field_size};
pub use view::{View, ViewMut};

pub use crate::dtype::StructType;
pub use crate::{Attributes, DType, Launch, Result, Storable};
