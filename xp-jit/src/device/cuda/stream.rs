//! Streams, and making one wait for another.
//!
//! Buffers remember the [`Queue`]s that they were used on, and may outlive the streams. So a stream
//! that goes away leaves an event behind in its queue, for later work to wait on.

use std::ffi::c_void;
use std::mem;
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::Gpu;
use super::driver::{check, fetch};
use super::memory::Spares;
use crate::device::Scratch;
use crate::{Result, bail};

const PER_THREAD: usize = 2;
const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;
const WAIT_EXTERNAL: u32 = 1;

/// Keeps its queue open.
pub(in crate::device) struct Stream {
    queue: Arc<Queue>,
    pub(in crate::device) scratch: Mutex<Option<Scratch>>,
}

/// The work on one stream. Its handle may be used while the [`Stream`] or [`Queue::keep_open`]'s
/// guard is held.
pub(in crate::device) struct Queue {
    gpu: &'static Gpu,
    raw: sys::CUstream,
    event: OnceLock<sys::CUevent>,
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
        Ok(Self::of(gpu, raw, true))
    }

    /// # Safety
    ///
    /// `raw` is a stream of this GPU's context while the value lives.
    pub(in crate::device) unsafe fn foreign(gpu: &'static Gpu, raw: *mut c_void) -> Result<Self> {
        if raw.addr() == PER_THREAD {
            bail!(Argument, "CU_STREAM_PER_THREAD differs between threads; pass a created stream");
        }
        Ok(Self::of(gpu, raw.cast(), false))
    }

    fn of(gpu: &'static Gpu, raw: sys::CUstream, owned: bool) -> Self {
        let queue = Queue {
            gpu,
            raw,
            event: OnceLock::new(),
            open: RwLock::new(true),
            spares: owned.then(Spares::default),
        };
        Self { queue: Arc::new(queue), scratch: Mutex::default() }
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
        let doing = "ordering two streams";
        // SAFETY: the stream is open, the context current, and an event is destroyed only once.
        unsafe {
            if self.event.get().is_none() {
                let event = fetch(doing, |event| sys::cuEventCreate(event, DISABLE_TIMING))?;
                if let Err(spare) = self.event.set(event) {
                    sys::cuEventDestroy_v2(spare);
                }
            }
            check(doing, sys::cuEventRecord(*self.event.wait(), self.raw))
        }
    }

    /// Makes later work on this queue wait for all that `other` has so far. The context is current.
    pub(super) fn wait_for(&self, other: &Arc<Self>) -> Result<()> {
        if let Some(_open) = other.keep_open() {
            if other.raw == self.raw {
                return Ok(());
            }
            if other.is_capturing() {
                bail!(Device, "an array is in use on another stream, which is being captured");
            }
            other.mark()?;
        }
        let Some(&event) = other.event.get() else { return Ok(()) };
        let mut flags = 0;
        if self.is_capturing() {
            // The graph will refer to the event for as long as its owner likes.
            mem::forget(Arc::clone(other));
            flags = WAIT_EXTERNAL;
        }
        // SAFETY: this stream is open, and the event lives as long as `other`.
        check("ordering two streams", unsafe { sys::cuStreamWaitEvent(self.raw, event, flags) })
    }

    pub(in crate::device) fn synchronize(&self) -> Result<()> {
        let _current = self.gpu.enter()?;
        // SAFETY: the stream is open.
        self.gpu.waited(unsafe { sys::cuStreamSynchronize(self.raw) })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let (Some(&event), Ok(_current)) = (self.event.get(), self.gpu.enter()) {
            // SAFETY: this is the only owner. Waits that are already queued are not affected.
            unsafe { sys::cuEventDestroy_v2(event) };
        }
    }
}
