//! Runs a few lines of C++ or Rust over arrays on a GPU, at the speed of its memory, with no build step
//! beyond `cargo build`. Without a GPU the same program runs on the CPU.
//!
//! ```
//! use xp::{Array, ElementwiseKernel};
//!
//! let x = Array::<f32>::arange(6)?.reshape([2, 3])?;
//! let y = Array::<f32>::arange(3)?;
//! let pick = ElementwiseKernel::new(
//!     "float32 x, float32 y",
//!     "float32 z",
//!     "if (x - 2 > y) { z = x * y; } else { z = x + y; }",
//!     "pick",
//! )?;
//!
//! let mut z: Array<f32> = pick.call((&x, &y))?;
//! assert_eq!(z.to_vec()?, [0.0, 2.0, 4.0, 0.0, 4.0, 10.0]);
//!
//! pick.call_into((&x, 1.0), &mut z)?;
//! assert_eq!(z.to_string(), "[[1. 2. 3.]\n [4. 4. 5.]]");
//! # Ok::<(), xp::Error>(())
//! ```
//!
//! Start at [`ElementwiseKernel`], [`ReductionKernel`], [`ScanKernel`], [`RawModule`], [`macro@kernel`],
//! [`macro@fuse`], [`Array`] and [`Device`].

#[doc(hidden)]
pub use xp_array::__private;
#[cfg(feature = "mpi")]
pub use xp_array::mpi;
pub use xp_array::sparse;
pub use xp_array::{
    Array, ArrayBase, ArrayView, ArrayViewMut, Dyn, DynArray, IntoShape, NewAxis, REST, Slice,
    ownership, s,
};
pub use xp_array::{
    ArrayLike, Common, Field, Integer, MeshIndex, Pad, Promote, Rng, array, concatenate, meshgrid,
    ops, stack,
};
pub use xp_array::{Between, Bins, Choice, Distinct, Matmul, Quantiles, Side};
pub use xp_array::{GradientCheck, broadcast_arrays, broadcast_shapes, check_gradient, einsum};
pub use xp_array::{
    NpzReader, NpzWriter, SafetensorsReader, SafetensorsWriter, dlpack, fft, filter, group,
};
#[cfg(feature = "cudarc")]
pub use xp_jit::cudarc;
pub use xp_jit::{
    Arg, ArgSpec, Atomic, Attributes, Axes, Axis, ByValue, CacheStats, Complex, Complex32,
    Complex64, DType, Device, Element, Elements, ElementwiseCall, ElementwiseKernel, Error,
    ErrorKind, Event, Extent, Float, Fresh, Fusion, Graph, HostCall, Input, Inputs, KernelList,
    Launch, Null, Output, Outputs, PoolUsage, Properties, RawKernel, RawModule, Reads,
    ReductionCall, ReductionKernel, Result, Results, Scalar, ScanCall, ScanKernel, Single, Span,
    SpanMut, Storable, Stream, StructType, Timing, Value, View, ViewMut, Writes,
    assert_no_transfers, benchmark, bf16, cache_stats, coordinate, f8e4m3, f8e5m2, f16, gpu, range,
    reduce,
};
pub use xp_jit::{Arithmetic, FusedFunction, KeepDims, ReducedAxes, Stores, Updates, Widens};
pub use xp_jit::{Boundary, Offsets, ir, neighbour, running};
pub use xp_jit::{FusedGradient, stop_gradient};
pub use xp_jit_macros::{Storable, Value, device, fuse, kernel};

/// Runs the manual's examples as tests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/arrays.md")]
#[doc = include_str!("../docs/builder.md")]
#[doc = include_str!("../docs/cupy.md")]
#[doc = include_str!("../docs/deployment.md")]
#[doc = include_str!("../docs/devices.md")]
#[doc = include_str!("../docs/elementwise.md")]
#[doc = include_str!("../docs/exchange.md")]
#[doc = include_str!("../docs/fft.md")]
#[doc = include_str!("../docs/filters.md")]
#[doc = include_str!("../docs/fuse.md")]
#[doc = include_str!("../docs/gradients.md")]
#[cfg_attr(feature = "mpi", doc = include_str!("../docs/groups.md"))]
#[doc = include_str!("../docs/linalg.md")]
#[doc = include_str!("../docs/limits.md")]
#[cfg_attr(feature = "mpi", doc = include_str!("../docs/mpi.md"))]
#[doc = include_str!("../docs/operations.md")]
#[doc = include_str!("../docs/raw.md")]
#[doc = include_str!("../docs/reductions.md")]
#[doc = include_str!("../docs/rust.md")]
#[doc = include_str!("../docs/scans.md")]
#[doc = include_str!("../docs/sparse.md")]
#[doc = include_str!("../docs/statistics.md")]
#[doc = include_str!("../docs/streams.md")]
#[doc = include_str!("../docs/tensor-cores.md")]
struct Manual;
