//! A device, as callers hold it.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::{fmt, ptr};

use super::interface::BackendDevice;
use super::stream::StreamState;
use super::{Stream, Target, fork, recording, release_retired};
use crate::{OnDrop, Result};

/// Where arrays live and kernels run. It parses from, and displays as, its name:
///
/// | name | runs kernels |
/// |---|---|
/// | `cuda`, `cuda:N` | on one of NVIDIA's GPUs |
/// | `hip`, `hip:N` | on one of AMD's GPUs |
/// | `cpu` | in threaded, vectorised loops |
/// | `sim` | on the CPU, from the source and grid that a GPU would get |
/// | `sim:N` | the same, with each block's threads in a random order that has the seed N |
/// | `sim64`, `sim64:N` | as `sim` and `sim:N`, for a GPU with wavefronts of 64 lanes, 64 KiB of shared memory and no clusters |
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Device {
    pub(crate) opened: &'static OpenDevice,
    /// For `sim`, the seed of its order of threads, if that order is random.
    pub(crate) seed: Option<u32>,
}

/// What a back end tells of a device that it has opened. Each device has one, so its address is its identity.
pub(crate) struct OpenDevice {
    /// The device's name without its number.
    pub name: &'static str,
    /// The number of a GPU, or `None` for a device that runs on the host.
    pub ordinal: Option<usize>,
    pub target: Target,
    pub backend: &'static dyn BackendDevice,
    /// The stream of all threads that chose none.
    pub shared_stream: &'static StreamState,
}

impl PartialEq for OpenDevice {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self, other)
    }
}

impl Eq for OpenDevice {}

impl Hash for OpenDevice {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        ptr::hash(self, state);
    }
}

thread_local! {
    static SCOPED: Cell<Option<Device>> = const { Cell::new(None) };
}

impl Device {
    /// The number of a GPU; `None` for `cpu` and `sim`.
    #[inline]
    pub fn ordinal(self) -> Option<usize> {
        self.opened.ordinal
    }

    /// What the device's kernels are compiled for.
    #[doc(hidden)]
    #[inline]
    pub fn target(self) -> Target {
        self.opened.target
    }

    #[inline]
    pub(crate) fn backend(self) -> &'static dyn BackendDevice {
        self.opened.backend
    }

    /// The device of the thread's innermost [`scope`](Self::scope), if it is in one.
    #[inline]
    pub(crate) fn scoped() -> Option<Self> {
        SCOPED.get()
    }

    /// Runs `work` with this as the thread's [`current`](Self::current) device.
    pub fn scope<R>(self, work: impl FnOnce() -> R) -> R {
        let outer = SCOPED.replace(Some(self));
        let _restore = OnDrop(|| SCOPED.set(outer));
        work()
    }

    /// The stream on which this thread queues work for this device: that of the innermost
    /// [`Stream::scope`] on it, or else one that all threads share.
    #[inline]
    pub fn stream(self) -> Stream {
        Stream::current(self)
    }

    /// Waits until all work on the device, on any stream, is done.
    ///
    /// # Errors
    ///
    /// If the device has failed, or a check in the work of this thread or of one that has ended.
    pub fn synchronize(self) -> Result<()> {
        host_wait("waiting for a device", || self.backend().synchronize())
    }

    /// If the device runs on the host, makes a fork by another thread wait until the result is dropped. Whoever
    /// holds a lock for long, as around a compilation, calls this first.
    #[doc(hidden)]
    #[inline]
    pub fn postpone_forks(self) -> impl Sized {
        self.ordinal().is_none().then(fork::postpone)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ordinal().or(self.seed.map(|seed| seed as usize)) {
            Some(number) => write!(f, "{}:{number}", self.opened.name),
            None => f.write_str(self.opened.name),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Runs a `wait` that the user has asked for, and then lets go of the memory that it has left idle.
pub(super) fn host_wait(doing: &str, wait: impl FnOnce() -> Result<()>) -> Result<()> {
    recording::refuse(doing)?;
    let outcome = wait();
    release_retired();
    outcome
}
