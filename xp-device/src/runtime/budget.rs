//! The bytes that a pool has lent, and the limit on them.

use std::fmt::Display;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Result, bail};

pub(crate) struct Budget {
    used: AtomicUsize,
    /// It is `usize::MAX` if there is none.
    limit: AtomicUsize,
}

impl Budget {
    pub(crate) const fn new() -> Self {
        Self { used: AtomicUsize::new(0), limit: AtomicUsize::new(usize::MAX) }
    }

    pub(crate) fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub(crate) fn limit(&self) -> Option<usize> {
        Some(self.limit.load(Relaxed)).filter(|&limit| limit < usize::MAX)
    }

    pub(crate) fn set_limit(&self, bytes: Option<usize>) {
        self.limit.store(bytes.unwrap_or(usize::MAX), Relaxed);
    }

    /// Counts `size` bytes as used. If they pass the limit, `collect` first frees what has been dropped. `owner` names the device.
    pub(crate) fn take(
        &self,
        size: usize,
        owner: impl Display,
        collect: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let limit = self.limit.load(Relaxed);
        let attempt = || {
            self.used.fetch_update(Relaxed, Relaxed, |used| {
                used.checked_add(size).filter(|&sum| sum <= limit)
            })
        };
        if attempt().is_ok() {
            return Ok(());
        }
        collect()?;
        match (attempt(), self.limit()) {
            (Ok(_), _) => Ok(()),
            (Err(_), None) => bail!(OutOfMemory, "{owner} has no room for {size} bytes"),
            (Err(used), Some(_)) => bail!(
                OutOfMemory,
                "{owner} has no room for {size} bytes: its pool has a limit of {limit}, and {used} are in use"
            ),
        }
    }

    pub(crate) fn give_back(&self, size: usize) {
        self.used.fetch_sub(size, Relaxed);
    }
}
