//! Who is told of a check that has failed on a GPU, where a launch returns before its kernel has run.
//!
//! A failure belongs to the launch's stream, and to the thread that made the launch. It is kept here until
//! a [`Wait`] of theirs returns it, or a read of an array that it has spoilt.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread::ThreadId;

use parking_lot::Mutex;

use crate::{Error, OnDrop, Result};

/// Beyond this many failures that nobody has asked for, the oldest is left to its arrays alone.
const MOST_KEPT: usize = 1024;

static UNREPORTED: Mutex<Vec<(LaunchOrigin, Failure)>> = Mutex::new(Vec::new());

thread_local! {
    /// Stands for the thread: its address tells threads apart, and it is dropped when the thread ends.
    static THIS_THREAD: Arc<()> = Arc::new(());
    static IS_PEEKING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StreamName {
    /// A stream that xp made, by its number.
    Own(u64),
    /// Another library's stream, by the driver's number for it, which unlike its handle is never reused.
    Foreign(u64),
    /// CUDA's default stream, or one whose number could not be asked for.
    Handle(usize),
    /// CUDA's per-thread stream.
    OfThread(ThreadId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct StreamId {
    pub gpu: usize,
    pub name: StreamName,
    /// Whether the stream is that of all threads that chose none: xp's, or CUDA's default one.
    pub is_shared: bool,
}

/// Where a launch was made.
pub(crate) struct LaunchOrigin {
    stream: StreamId,
    thread: Weak<()>,
}

impl LaunchOrigin {
    /// The calling thread, on this stream.
    pub(crate) fn here(stream: StreamId) -> Self {
        Self { stream, thread: THIS_THREAD.try_with(Arc::downgrade).unwrap_or_default() }
    }

    fn is_this_thread(&self) -> bool {
        THIS_THREAD.try_with(|own| Arc::as_ptr(own) == self.thread.as_ptr()).unwrap_or(false)
    }
}

/// What the calling thread has waited for.
#[derive(Clone, Copy)]
pub(crate) enum Wait {
    /// A copy or a result, on this stream.
    Result(StreamId),
    /// This stream, or one of its events.
    Stream(StreamId),
    /// All work on the GPU with this number.
    Device(usize),
}

impl Wait {
    /// Whether a failure from there is this wait's to return. Where threads only happen to share a stream or
    /// a device, each gets its own failures, and those of threads that can no longer ask.
    fn reports(self, origin: &LaunchOrigin) -> bool {
        let is_own_or_orphaned = || origin.is_this_thread() || origin.thread.strong_count() == 0;
        match self {
            Self::Result(stream) => stream == origin.stream && origin.is_this_thread(),
            Self::Stream(stream) => {
                stream == origin.stream && (!stream.is_shared || is_own_or_orphaned())
            }
            Self::Device(gpu) => gpu == origin.stream.gpu && is_own_or_orphaned(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Failure {
    error: Error,
    /// Failures that one thread has on one stream between two waits share this, since only one is returned.
    is_returned: Arc<AtomicBool>,
}

impl Failure {
    /// A failure that the host has just found, which is kept until somebody is told.
    pub(crate) fn found(error: Error, origin: LaunchOrigin) -> Self {
        let mut unreported = UNREPORTED.lock();
        unreported.retain(|(_, failure)| !failure.is_returned());
        let is_twin = |other: &LaunchOrigin| {
            other.stream == origin.stream && other.thread.ptr_eq(&origin.thread)
        };
        if let Some((_, earlier)) = unreported.iter().find(|(other, _)| is_twin(other)) {
            return Self { error, is_returned: earlier.is_returned.clone() };
        }
        if unreported.len() == MOST_KEPT {
            unreported.remove(0);
        }
        let new = Self { error, is_returned: Arc::default() };
        unreported.push((origin, new.clone()));
        new
    }

    /// A failure that its own call returns.
    pub(crate) fn returned(error: Error) -> Self {
        Self { error, is_returned: Arc::new(true.into()) }
    }

    pub(crate) fn error(&self) -> &Error {
        &self.error
    }

    pub(crate) fn is_returned(&self) -> bool {
        self.is_returned.load(Ordering::Acquire)
    }

    /// The error, for a call that is about to return it.
    pub(crate) fn hand_over(&self) -> Error {
        self.is_returned.fetch_or(!is_peeking(), Ordering::AcqRel);
        self.error.clone()
    }
}

/// Returns the first of the failures that are this wait's to report, and counts them all as returned.
pub(crate) fn collect(wait: Wait) -> Result<()> {
    let mut first = None;
    UNREPORTED.lock().retain(|(origin, failure)| {
        if !failure.is_returned() && !is_peeking() && wait.reports(origin) {
            first.get_or_insert(failure.hand_over());
        }
        !failure.is_returned()
    });
    first.map_or(Ok(()), Err)
}

pub(crate) fn is_peeking() -> bool {
    IS_PEEKING.get()
}

/// Runs `work` for a caller that cannot return an error, as `Display` cannot. Reading a spoilt array still
/// fails in it, but the failure stays to be returned, and no other failure is met.
pub fn peeking<R>(work: impl FnOnce() -> R) -> R {
    let was_peeking = IS_PEEKING.replace(true);
    let _restore = OnDrop(|| IS_PEEKING.set(was_peeking));
    work()
}
