//! Checked mode, which `XP_CHECK` sets.

use std::sync::LazyLock;

use crate::environment::variable;
use crate::{Result, bail};

/// Whether kernels in C++ check their indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckMode {
    /// Kernels make no such checks.
    Off,
    /// Kernels make the checks, and a later wait returns a failure.
    On,
    /// Kernels make the checks, and the host waits for each launch.
    Sync,
}

impl CheckMode {
    /// The mode of this process.
    ///
    /// # Errors
    ///
    /// If `XP_CHECK` is malformed.
    #[inline]
    pub fn current() -> Result<Self> {
        static MODE: LazyLock<Result<CheckMode>> = LazyLock::new(|| match variable("XP_CHECK") {
            None => Ok(CheckMode::On),
            Some(text) if text == "0" => Ok(CheckMode::Off),
            Some(text) if text == "1" => Ok(CheckMode::On),
            Some(text) if text == "sync" => Ok(CheckMode::Sync),
            Some(text) => bail!(Environment, "XP_CHECK is {text:?}; use 0, 1 or sync"),
        });
        MODE.clone()
    }

    /// Whether kernels make the checks.
    pub fn is_on(self) -> bool {
        self != Self::Off
    }
}
