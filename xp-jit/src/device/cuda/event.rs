use std::time::Duration;

use super::driver::{check, fetch, is_ready};
use super::{Gpu, Queue, sys};
use crate::{ErrorKind, Result};

const DISABLE_TIMING: u32 = 2;
const WAIT_EXTERNAL: u32 = 1;

pub(in crate::device) struct Event {
    gpu: &'static Gpu,
    raw: sys::CUevent,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    /// `queue` is open, here and below.
    pub(in crate::device) fn at_end_of(queue: &Queue, timed: bool) -> Result<Self> {
        let (gpu, flags) = (queue.gpu(), if timed { 0 } else { DISABLE_TIMING });
        let _current = gpu.enter()?;
        // SAFETY: the context is current, and the call fills in its first argument.
        let raw = unsafe { fetch("creating an event", |to| sys::cuEventCreate(to, flags)) }?;
        let event = Self { gpu, raw };
        event.move_to_end_of(queue).map(|()| event)
    }

    pub(super) fn move_to_end_of(&self, queue: &Queue) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: both handles are valid, and the context is current.
        check("recording an event", unsafe { sys::cuEventRecord(self.raw, queue.raw()) })
    }

    /// Makes later work on `queue` wait. With `from_graph`, a capture of it waits at each replay.
    pub(in crate::device) fn hold_up(&self, queue: &Queue, from_graph: bool) -> Result<()> {
        let (_current, flags) = (queue.gpu().enter()?, if from_graph { WAIT_EXTERNAL } else { 0 });
        // SAFETY: both handles are valid, and the queue's context is current.
        check("ordering two streams", unsafe {
            sys::cuStreamWaitEvent(queue.raw(), self.raw, flags)
        })
    }

    pub(in crate::device) fn is_done(&self) -> Result<bool> {
        let _current = self.gpu.enter()?;
        // SAFETY: the handle is valid until the drop, and the context is current.
        is_ready(unsafe { sys::cuEventQuery(self.raw) })
    }

    /// Whether the work before the event is known to be done, or will never run since the context is lost.
    pub(super) fn has_passed(&self) -> bool {
        self.is_done().unwrap_or_else(|why| why.kind() == ErrorKind::Fault)
    }

    pub(in crate::device) fn wait(&self) -> Result<()> {
        // SAFETY: the handle is valid until the drop, and the context is current.
        self.gpu.wait(|_| false, || unsafe { sys::cuEventSynchronize(self.raw) })
    }

    /// Both are timed, and done.
    pub(in crate::device) fn duration_since(&self, start: &Self) -> Result<Duration> {
        let _current = self.gpu.enter()?;
        // SAFETY: both handles are valid, and the call fills in its first argument.
        let milliseconds = unsafe {
            fetch("timing two events", |to| sys::cuEventElapsedTime(to, start.raw, self.raw))?
        };
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if let Ok(_current) = self.gpu.enter() {
            // SAFETY: this is the only owner. Waits that are already queued are not affected.
            unsafe { sys::cuEventDestroy_v2(self.raw) };
        }
    }
}
