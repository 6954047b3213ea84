//! Device arrays and views for xp. Programs use them through the `xp-kernels` crate.
//!
//! Every operation here is written with xp-jit's public kernels, or with the libraries in its `math`.

#[macro_use]
mod example;
#[macro_use]
mod builtin;

mod args;
mod array;
mod assign;
mod axes;
mod contraction;
mod create;
mod disjoint;
mod display;
mod dot;
mod exchange;
pub mod fft;
pub mod filter;
mod foreign;
mod gradient_check;
pub mod group;
mod histogram;
mod host;
mod index;
mod join;
mod linalg;
mod literal;
mod mask;
mod math;
mod matmul;
mod matrices;
#[cfg(feature = "mpi")]
pub mod mpi;
mod nan;
mod numbers;
mod operand;
pub mod ops;
mod optional;
mod pad;
mod random;
mod ranges;
mod rearrange;
mod reduce;
mod reinterpret;
mod repeat;
mod reshape;
mod scan;
mod search;
mod select;
mod slice;
mod sort;
pub mod sparse;
mod special;
mod statistics;
mod transfer;
mod unique;

pub use array::{Array, ArrayBase, ArrayView, ArrayViewMut, Dyn, DynArray, ownership};
pub use contraction::einsum;
pub use create::IntoShape;
pub use exchange::{NpzReader, NpzWriter, SafetensorsReader, SafetensorsWriter, dlpack};
pub use gradient_check::{GradientCheck, check_gradient};
pub use histogram::Bins;
pub use join::{concatenate, stack};
pub use matmul::Matmul;
pub use numbers::{Common, Field, Integer, Promote};
pub use operand::ArrayLike;
pub use pad::Pad;
pub use random::{Choice, Rng};
pub use ranges::{MeshIndex, meshgrid};
pub use rearrange::{broadcast_arrays, broadcast_shapes};
pub use reshape::REST;
pub use search::Side;
pub use select::{Between, Quantiles};
pub use slice::{NewAxis, Slice};
pub use unique::Distinct;

/// What the macros' code refers to. It may change in any version.
#[doc(hidden)]
pub mod __private {
    pub use xp_jit::__private::*;

    pub use crate::literal::{Nested, Row, literal};
    pub use crate::optional::{MayRead, MayWrite, OptionalElements, OptionalWidens};
    pub use crate::{Array, DynArray};
}
