//! What `#[kernel]`, `#[device]` and `#[fuse]` need at run time.
//!
//! A macro knows a function's syntax, but none of its types. So it writes the body down as a `tree` with holes, and emits
//! code that fills them: with the types that rustc has inferred (`probe`), with constants, and with the functions that
//! are called, which are added to the same [`Program`]. `lower` makes IR of the two, once for each instance of a generic
//! function. Then `launch` runs a kernel, and `call` a fused function.

mod atomic;
mod axis;
mod call;
mod copies;
mod cpp;
mod elements;
mod enums;
pub mod gpu;
mod gradient;
mod indexing;
mod instance;
mod iterators;
mod launch;
mod library;
mod lower;
mod methods;
mod neighbours;
mod operators;
mod optional;
mod packer;
mod printed;
mod probe;
mod program;
pub mod reduce;
mod rivals;
pub mod running;
mod span;
mod traits;
pub mod tree;
mod value;
mod view;

pub use crate::__no_device_trait as no_device_trait;
pub use atomic::Atomic;
pub use axis::coordinate;
pub use call::Arguments;
pub(crate) use call::untyped_dtype;
pub use copies::{ClonedByCopy, expect_clone};
pub use elements::{Elements, Stores, Updates, Widens};
pub use enums::propagated;
pub use gradient::{Wanted, stop_gradient};
pub use indexing::{IndexedBy, Unchangeable, expect_index};
pub use instance::{Admitted, Entry, Instance, NotAdmitted, ir};
pub use iterators::NoIterator;
pub use launch::{attributes, compile, launch, source};
pub use lower::Standard;
pub use methods::{Method, Numbers, Receiver, name_hash};
pub use neighbours::{Offsets, neighbour};
pub use operators::{Compared, Operand, Operator, ops};
pub use packer::{Packer, Reads, Single, Writes};
pub use printed::{Printed, Reader};
pub use probe::{
    Constructor, IsDevice, NoConstructor, NotDevice, Owner, Probe, expect_repeatable, never, same,
};
pub use program::{Called, Callee, Holes, Program};
pub use rivals::{Settled, held, takes};
pub use span::{Span, SpanMut};
pub use traits::{Differing, Has, IsListed, Listed, Lookup, Missing, Namesakes, Peeled, Sibling};
pub use value::{Plain, Value};
pub use view::{View, ViewMut};
pub use xp_ir::passes::gradient::Form;
pub use xp_ir::{Constant, Cpp, Function, Position, Type};
pub use xp_jit_macros::device;

pub use crate::dtype::StructType;
pub use crate::storable::{Anatomy, Byte, Field};
pub use crate::{
    Arithmetic, Attributes, Complex32, Complex64, DType, Element, Float, Fusion, Input, Launch,
    Result, Storable, bf16, f8e4m3, f8e5m2, f16,
};
