//! The typed representation of xp's kernels and fused functions. It knows no device.
//!
//! A [`Function`] is a tree of [`Block`]s of [`Instruction`]s. Each [`Value`] is assigned once and has a [`Type`].
//! Branches and loops are instructions that hold blocks. What an instruction may read, write or report follows from
//! its [`Op`] and the types of its operands. The macros make functions from Rust, and a [`Builder`] makes them at run
//! time:
//!
//! ```
//! use xp_ir::{Binary, Builder, Math, Type};
//!
//! let mut builder = Builder::new("length");
//! let x = builder.param("x", Type::F32);
//! let square = builder.binary(Binary::Mul, x, x)?;
//! let root = builder.math(Math::Sqrt, &[square])?;
//! let function = builder.finish(&[root])?;
//! assert_eq!(
//!     function.to_string(),
//!     "fn length(x: f32) {\n    %1: f32 = mul x, x\n    %2: f32 = sqrt %1\n    yield %2\n}\n"
//! );
//! # Ok::<(), xp_ir::Error>(())
//! ```

mod boundary;
mod builder;
mod constant;
mod cpp;
#[doc(hidden)]
pub mod dependence;
mod error;
mod function;
mod math;
mod op;
pub mod passes;
mod print;
mod rule;
mod types;
mod typing;
mod verify;

pub use boundary::Boundary;
pub use builder::Builder;
pub use constant::{Constant, Data};
#[doc(hidden)]
pub use cpp::Cpp;
pub use error::{Error, Result};
pub use function::{Block, Function, Instruction, Label, Position, Value};
pub use math::Math;
pub use op::{Across, Atomic, Binary, Message, Op, Reason, Reducer, Thread, Unary};
pub use rule::Rule;
pub use types::{Struct, Type};
pub use verify::verify;
