//! The most that xp takes of each thing. docs/limits.md lists the same figures.

use std::fmt::Display;

use crate::ErrorKind::{self, Argument, Definition, Shape};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub most: usize,
    /// In the plural.
    unit: &'static str,
    kind: ErrorKind,
}

/// A set of axes is the bits of a `u64`.
pub(crate) const RANK: Limit = Limit { most: 64, unit: "axes", kind: Shape };

pub(crate) const PARAMETERS: Limit = Limit { most: 256, unit: "parameters", kind: Definition };

/// CUDA's own, which `cpu` and `sim` keep to so that what runs there runs on a GPU.
pub(crate) const PARAMETER_BYTES: Limit =
    Limit { most: 32_764, unit: "bytes of parameters", kind: Argument };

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

impl Limit {
    /// `subject` is what has `value` of the unit.
    #[inline]
    pub(crate) fn check(self, subject: impl Display, value: usize) -> Result<()> {
        if value > self.most { Err(self.refusal(&subject, value)) } else { Ok(()) }
    }

    #[cold]
    fn refusal(self, subject: &dyn Display, value: usize) -> Error {
        let Self { most, unit, kind } = self;
        Error::new(kind, format!("{subject} has {value} {unit}, and the limit is {most}"))
    }
}
