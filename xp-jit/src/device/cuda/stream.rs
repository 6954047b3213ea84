//! Streams, and making one wait for another.
//!
//! Buffers remember the [`Queue`]s that they were used on, and may outlive the streams. So a stream
//! that goes away leaves an event behind in its queue, for later work to wait on.

use std::ffi::c_void;
use std::mem;
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::driver::{fetch, is_ready};
use super::pool::Spares;
use super::{Event, Gpu};
use crate::device::{Owner, Scratch};
use crate::{Result, bail};

const PER_THREAD: usize = 2;
const NON_BLOCKING: u32 = 1;

/// Keeps its queue open.
pub(in crate::device) struct Stream {
    queue: Arc<Queue>,
    pub(in crate::device) scratch: Mutex<Option<Scratch>>,
    /// Of a foreign stream.
    _owner: Option<Owner>,
}

/// The work on one stream. Its handle may be used while the [`Stream`] or [`Queue::keep_open`]'s
/// guard is held.
pub(in crate::device) struct Queue {
    gpu: &'static Gpu,
    raw: sys::CUstream,
    event: OnceLock<Arc<Event>>,
    open: RwLock<bool>,
    /// `None` for a foreign stream, whose wrapper may last for one call only.
    pub(super) spares: Option<Spares>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Stream {
    pub(in crate::device) fn new(gpu: &'static Gpu) -> Result<Self> {
        let _current = gpu.enter()?;
        // SAFETY: the context is current, and the call fills in its first argument.
        let raw =
            unsafe { fetch("creating a stream", |to| sys::cuStreamCreate(to, NON_BLOCKING)) }?;
        let stream = Self::of(gpu, raw, Some(Spares::default()), None);
        gpu.pool().enrol(&stream.queue);
        Ok(stream)
    }

    /// # Safety
    ///
    /// `raw` is a stream of this GPU's context while the value lives.
    pub(in crate::device) unsafe fn foreign(
        gpu: &'static Gpu,
        raw: *mut c_void,
        owner: Owner,
    ) -> Result<Self> {
        if raw.addr() == PER_THREAD {
            bail!(Argument, "CU_STREAM_PER_THREAD differs between threads; pass a created stream");
        }
        Ok(Self::of(gpu, raw.cast(), None, Some(owner)))
    }

    fn of(
        gpu: &'static Gpu,
        raw: sys::CUstream,
        spares: Option<Spares>,
        owner: Option<Owner>,
    ) -> Self {
        let queue = Queue { gpu, raw, event: OnceLock::new(), open: RwLock::new(true), spares };
        Self { queue: Arc::new(queue), scratch: Mutex::default(), _owner: owner }
    }

    pub(in crate::device) fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // It is freed on this stream, so while that is open.
        *self.scratch.get_mut() = None;
        let queue = &self.queue;
        let mut open = queue.open.write();
        *open = false;
        let Ok(_current) = queue.gpu.enter() else { return };
        let remembered = Arc::strong_count(queue) > 1;
        if remembered && !queue.is_capturing() && queue.mark().is_err() {
            // SAFETY: the stream is still there.
            unsafe { sys::cuStreamSynchronize(queue.raw) };
        }
        if let Some(spares) = &queue.spares {
            spares.release(queue);
            // SAFETY: the queue is closed, so nobody uses the handle again. Queued work still runs.
            unsafe { sys::cuStreamDestroy_v2(queue.raw) };
        }
    }
}

impl Queue {
    pub(in crate::device) fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    pub(in crate::device) fn raw(&self) -> sys::CUstream {
        self.raw
    }

    /// Keeps the stream from going away, if it has not yet.
    pub(super) fn keep_open(&self) -> Option<RwLockReadGuard<'_, bool>> {
        Some(self.open.read_recursive()).filter(|open| **open)
    }

    /// Whether somebody is recording the stream's work into a graph.
    pub(in crate::device) fn is_capturing(&self) -> bool {
        // SAFETY: the stream is open, and the call fills in its last argument.
        let status = unsafe { fetch("", |status| sys::cuStreamIsCapturing(self.raw, status)) };
        status.is_ok_and(|status| status as u32 != 0)
    }

    /// Moves the event to the end of the work queued so far.
    fn mark(&self) -> Result<()> {
        if self.event.get().is_none() {
            let _ = self.event.set(Arc::new(Event::at_end_of(self, false)?));
        }
        self.event.wait().move_to_end_of(self)
    }

    fn refuse_capture(&self) -> Result<()> {
        if self.is_capturing() {
            bail!(Device, "an array is in use on another stream, which is being captured");
        }
        Ok(())
    }

    /// Makes later work on this queue wait for all that `other` has so far. The context is current.
    pub(super) fn wait_for(&self, other: &Self) -> Result<()> {
        if let Some(_open) = other.keep_open() {
            if other.raw == self.raw && other.gpu == self.gpu {
                return Ok(());
            }
            other.refuse_capture()?;
            other.mark()?;
        }
        let Some(event) = other.event.get() else { return Ok(()) };
        let from_graph = self.is_capturing();
        if from_graph {
            // The graph will refer to the event for as long as its owner likes.
            mem::forget(Arc::clone(event));
        }
        event.hold_up(self, from_graph)
    }

    /// An event that stays behind the work queued so far, unless that is known to be done.
    pub(super) fn fence(&self) -> Result<Option<Arc<Event>>> {
        let _current = self.gpu.enter()?;
        let Some(_open) = self.keep_open() else { return Ok(self.event.get().cloned()) };
        self.refuse_capture()?;
        // SAFETY: the stream is open.
        match is_ready(unsafe { sys::cuStreamQuery(self.raw) })? {
            true => Ok(None),
            false => Event::at_end_of(self, false).map(|event| Some(Arc::new(event))),
        }
    }

    pub(in crate::device) fn synchronize(&self) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: the stream is open.
        self.gpu.waited(unsafe { sys::cuStreamSynchronize(self.raw) })
    }
}
