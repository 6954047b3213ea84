//! Events: points in a queue's work.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use super::calls::{DISABLE_TIMING, RawEvent};
use super::journal::Progress;
use super::{Gpu, Queue};
use crate::checks::failure::Wait;
use crate::runtime::interface::{BackendEvent, BackendQueue, Fence};
use crate::{ErrorKind, Result};

const WAIT_EXTERNAL: u32 = 1;

pub(crate) struct Event {
    pub(super) gpu: &'static Gpu,
    raw: RawEvent,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    /// A new event behind the work that the open `queue` has so far.
    pub(crate) fn at_end_of(queue: &Queue, timed: bool) -> Result<Self> {
        let (gpu, flags) = (queue.gpu(), if timed { 0 } else { DISABLE_TIMING });
        let _current = gpu.enter()?;
        // SAFETY: the context is current, and the call fills in its first argument.
        let raw = unsafe {
            gpu.calls.fetch("creating an event", |to| (gpu.calls.create_event)(to, flags))
        }?;
        let event = Self { gpu, raw };
        event.move_to_end_of(queue).map(|()| event)
    }

    pub(super) fn move_to_end_of(&self, queue: &Queue) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: both handles are valid, and the context is current.
        self.gpu.calls.check("recording an event", unsafe {
            (self.gpu.calls.record_event)(self.raw, queue.raw())
        })
    }

    /// Makes later work on `queue` wait. With `from_graph`, a capture of it waits at each replay.
    pub(crate) fn hold_up(&self, queue: &Queue, from_graph: bool) -> Result<()> {
        let (_current, flags) = (queue.gpu().enter()?, if from_graph { WAIT_EXTERNAL } else { 0 });
        // SAFETY: both handles are valid, and the queue's context is current.
        self.gpu.calls.check("ordering two streams", unsafe {
            (self.gpu.calls.wait_for_event)(queue.raw(), self.raw, flags)
        })
    }

    pub(crate) fn is_done(&self) -> Result<bool> {
        let _current = self.gpu.enter()?;
        // SAFETY: the handle is valid until the drop, and the context is current.
        self.gpu.calls.is_ready(unsafe { (self.gpu.calls.query_event)(self.raw) })
    }

    /// The time since `start`. Both events are timed, and the work before them is done.
    pub(crate) fn duration_since(&self, start: &Self) -> Result<Duration> {
        let _current = self.gpu.enter()?;
        // SAFETY: both handles are valid, and the call fills in its first argument.
        let milliseconds = unsafe {
            self.gpu.calls.fetch("timing two events", |to| {
                (self.gpu.calls.milliseconds_between)(to, start.raw, self.raw)
            })?
        };
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Fence for Event {
    fn has_passed(&self) -> bool {
        self.is_done().unwrap_or_else(|why| why.kind() == ErrorKind::Fault)
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the handle is valid until the drop, and the context is current.
        self.gpu.wait(|_| false, || unsafe { (self.gpu.calls.synchronize_event)(self.raw) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if let Ok(_current) = self.gpu.enter() {
            // SAFETY: this is the only owner. Waits that are already queued are not affected.
            unsafe { (self.gpu.calls.destroy_event)(self.raw) };
        }
    }
}

/// An event that the user has asked for, with its place in its stream's journal.
pub(super) struct TimedEvent {
    pub event: Event,
    progress: Progress,
}

impl TimedEvent {
    pub(super) fn at_end_of(queue: &Arc<Queue>) -> Result<Self> {
        let progress = Progress::of(queue);
        Ok(Self { event: Event::at_end_of(queue, true)?, progress })
    }
}

impl BackendEvent for TimedEvent {
    fn is_done(&self) -> Result<bool> {
        self.event.is_done()
    }

    fn synchronize(&self) -> Result<()> {
        self.event.wait()?;
        self.progress.settle();
        let queue = self.progress.queue();
        queue.gpu().report(Wait::Stream(queue.id()))
    }

    fn duration_since(&self, earlier: &dyn BackendEvent) -> Result<Duration> {
        let earlier: &dyn Any = earlier;
        let earlier: &Self = earlier.downcast_ref().expect("both events are of one device");
        self.event.duration_since(&earlier.event)
    }
}
