//! The type of xp's limits, and the limit that devices set. docs/limits.md lists the figures.

use std::fmt::Display;

use crate::{Error, ErrorKind, Result};

/// The most that xp takes of something.
#[derive(Clone, Copy)]
pub struct Limit {
    /// The largest value that is accepted.
    pub most: usize,
    /// What is counted, in the plural.
    pub unit: &'static str,
    /// The kind of the error for a larger value.
    pub kind: ErrorKind,
}

/// CUDA's own limit, which `cpu` and `sim` keep to so that what runs there runs on a GPU.
pub const PARAMETER_BYTES: Limit =
    Limit { most: 32_764, unit: "bytes of parameters", kind: ErrorKind::Argument };

impl Limit {
    /// Refuses a `value` above the limit. The message calls whatever has that value `subject`.
    #[inline]
    pub fn check(self, subject: impl Display, value: usize) -> Result<()> {
        if value > self.most { Err(self.refusal(&subject, value)) } else { Ok(()) }
    }

    #[cold]
    fn refusal(self, subject: &dyn Display, value: usize) -> Error {
        let Self { most, unit, kind } = self;
        Error::new(kind, format!("{subject} has {value} {unit}, and the limit is {most}"))
    }
}
