//! Compilation and kernels for xp, over untyped strided operands. Programs use it through the `xp-kernels`
//! crate, which adds typed arrays.
//!
//! A call flows one way, through a folder for each step, and then to the crate `xp-device`:
//!
//! | folder | turns | into |
//! |---|---|---|
//! | `front` | a user's kernel and arguments | a body, dtypes, a broadcast shape, outputs |
//! | `fuse` | a function in IR, and the arguments' shapes | the bodies of as few kernels as will do |
//! | `cpp` | IR | C++ |
//! | `engine` | a body and layouts | a schedule, its grid and parameter, and source text |
//! | `compile` | source | a loaded binary, through the disk cache |
//!
//! A repeated call finds its kernel in the engine's table: it builds no text and hashes no source.

mod args;
mod benchmark;
mod compile;
mod cpp;
#[cfg(test)]
mod damage;
mod dtype;
mod element;
mod engine;
mod float;
mod float8;
mod front;
mod fuse;
mod layout;
mod limits;
#[cfg(test)]
mod proptests;
mod scalar;
mod stack;
mod storable;
mod strided;
#[doc(hidden)]
pub mod tools;
mod transfers;

pub use half::{bf16, f16};
pub use num_complex::{Complex, Complex32, Complex64};
#[cfg(feature = "cudarc")]
pub use xp_device::cudarc;

pub use args::{Arg, ByValue, Fresh, Input, Inputs, Null, Output, Outputs, Results};
pub use benchmark::{Timing, benchmark};
pub use compile::{CacheStats, KernelList, cache_stats};
pub use cpp::Arithmetic;
pub use dtype::{DType, StructType};
pub use element::Element;
pub use engine::axes::Axes;
pub use float::Float;
pub use float8::{f8e4m3, f8e5m2};
pub use front::rust::{
    Atomic, Elements, Offsets, Reads, Single, Span, SpanMut, Stores, Updates, Value, View, ViewMut,
    Widens, Writes, coordinate, gpu, neighbour, reduce, running, stop_gradient,
};
pub use front::{
    ArgSpec, ElementwiseCall, ElementwiseKernel, Extent, FusedFunction, FusedGradient, HostCall,
    Launch, RawKernel, RawModule, ReductionCall, ReductionKernel, ScanCall, ScanKernel,
};
pub use fuse::{Axis, Fusion, KeepDims, ReducedAxes};
pub use scalar::Scalar;
#[doc(hidden)]
pub use storable::Anatomy;
pub use storable::Storable;
pub use transfers::assert_no_transfers;
pub use xp_device::trace::range;
pub use xp_device::{Attributes, Device, Event, Graph, PoolUsage, Properties, Stream};
pub use xp_device::{Error, ErrorKind, Result};
pub use xp_ir::{self as ir, Boundary};

// What only xp's other crates need. It may change in any version.
#[doc(hidden)]
pub use {
    dtype::expect_dtype,
    layout::{Layout, broadcast, covers},
    strided::{Strided, math, ranks},
    xp_device::{
        Loan, Target, bail,
        cuda::toolkit::also_look_in,
        error,
        message::{counted, warn},
        peeking,
    },
};

/// What the macros' code refers to. It may change in any version.
#[doc(hidden)]
pub mod __private {
    pub use crate::front::rust::*;
}
