//! Device arrays and views for xp. Programs use them through the `xp-kernels` crate.
//!
//! Every operation here is written with xp-jit's public kernels.

mod args;
mod array;
mod create;
mod display;
mod foreign;
mod host;
mod reshape;
mod slice;
mod transfer;

pub use array::{Array, ArrayBase, ArrayView, ArrayViewMut, Dyn, DynArray, ownership};
pub use create::IntoShape;
pub use slice::{NewAxis, Slice};

/// What the macros' code refers to. It may change in any version.
#[doc(hidden)]
pub mod __private {
    pub use xp_jit::__private::*;

    pub use crate::Array;
}
