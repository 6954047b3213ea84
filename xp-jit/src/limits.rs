//! The most that xp takes of each thing. docs/limits.md lists the same figures.

use xp_device::limits::Limit;

use crate::ErrorKind::{Definition, Shape};

/// A set of axes is the bits of a `u64`.
pub(crate) const RANK: Limit = Limit { most: 64, unit: "axes", kind: Shape };

pub(crate) const PARAMETERS: Limit = Limit { most: 256, unit: "parameters", kind: Definition };

pub(crate) const OPTIONS: Limit = Limit { most: 4096, unit: "options", kind: Definition };

/// Of one fragment, source or header.
pub(crate) const TEXT: Limit = Limit { most: 16 << 20, unit: "bytes", kind: Definition };

/// Of all that one compilation has. The CUDA toolkit's headers have 19 MB, in 1,800 files.
pub(crate) const ALL_TEXT: Limit = Limit { most: 64 << 20, unit: "bytes", kind: Definition };

pub(crate) const HEADERS: Limit = Limit { most: 8192, unit: "headers", kind: Definition };

/// g++ and clang++ stop at 200, and xp's own headers need some of those.
pub(crate) const INCLUDE_DEPTH: Limit = Limit { most: 128, unit: "levels", kind: Definition };

/// NVRTC takes up to 8 KB of its stack for each. See compile/depth.rs for how these two are counted.
pub(crate) const BRACKETS: Limit =
    Limit { most: 4096, unit: "levels of brackets", kind: Definition };

/// NVRTC takes up to 5 KB of its stack for each.
pub(crate) const OPERATORS: Limit =
    Limit { most: 100_000, unit: "operators in one expression", kind: Definition };

/// Of PTX or a cubin.
pub(crate) const IMAGE: Limit = Limit { most: 1 << 30, unit: "bytes", kind: Definition };

/// On the host: a fiber's stack, less room for the C library. A GPU's driver refuses more than 512 KiB.
pub(crate) const STACK: Limit =
    Limit { most: 960 << 10, unit: "bytes of local variables", kind: Definition };
