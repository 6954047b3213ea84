//! Streams, and making one wait for another.
//!
//! Buffers remember the [`Queue`]s that they were used on, and may outlive the streams. So a stream
//! that goes away leaves an event behind in its queue, for later work to wait on.
//!
//! The handle of CUDA's per-thread stream means another stream on each thread. So a queue for it is open only
//! to the thread that made it, and moves its event after all work, for the other threads to wait on.

use std::ffi::c_void;
use std::mem;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once, OnceLock};
use std::thread::{self, ThreadId};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::driver::{check, fetch, is_ready};
use super::graph::Builder;
use super::journal::Journal;
use super::pool::Spares;
use super::{Event, Gpu, sys};
use crate::device::failure::{StreamId, StreamName, Wait};
use crate::device::{Owner, Scratch};
use crate::{Result, bail};

const PER_THREAD: usize = 2;
const NON_BLOCKING: u32 = 1;

/// Keeps its queue open.
pub(in crate::device) struct Stream {
    queue: Arc<Queue>,
    pub(in crate::device) scratch: Mutex<Option<Scratch>>,
    /// Of a foreign stream.
    owner: Option<Arc<Owner>>,
}

/// The work on one stream. Its handle may be used while the [`Stream`] or [`Queue::keep_open`]'s
/// guard is held.
pub(in crate::device) struct Queue {
    gpu: &'static Gpu,
    raw: sys::CUstream,
    name: StreamName,
    event: OnceLock<Arc<Event>>,
    open: RwLock<bool>,
    /// `None` for a foreign stream, whose wrapper may last for one call only.
    pub(super) spares: Option<Spares>,
    pub(super) journal: Mutex<Journal>,
    /// Puts the queue in its GPU's list of those with a journal.
    pub(super) watched: Once,
    /// If this is there, work is added to its graph instead of being queued.
    pub(super) builder: Option<Mutex<Builder>>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Stream {
    pub(in crate::device) fn new(gpu: &'static Gpu) -> Result<Self> {
        Self::create(gpu, None)
    }

    /// A stream whose work makes a [`Graph`](super::Graph), and does not run.
    pub(in crate::device) fn building(gpu: &'static Gpu) -> Result<Self> {
        let _current = gpu.enter()?;
        Self::create(gpu, Some(Builder::new(gpu)?))
    }

    fn create(gpu: &'static Gpu, builder: Option<Builder>) -> Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let _current = gpu.enter()?;
        // SAFETY: the context is current, and the call fills in its first argument.
        let raw = gpu.with_room(|| unsafe {
            fetch("creating a stream", |to| sys::cuStreamCreate(to, NON_BLOCKING))
        })?;
        let queue = Arc::new(Queue {
            spares: Some(Spares::default()),
            builder: builder.map(Mutex::new),
            ..Queue::new(gpu, raw, StreamName::Own(MADE.fetch_add(1, Ordering::Relaxed)))
        });
        gpu.pool().enrol(&queue);
        Ok(Self { queue, scratch: Mutex::default(), owner: None })
    }

    /// # Safety
    ///
    /// `raw` is a stream of this GPU's context while `owner` lives.
    pub(in crate::device) unsafe fn foreign(
        gpu: &'static Gpu,
        raw: *mut c_void,
        owner: Arc<Owner>,
    ) -> Self {
        let mut queue = Queue::new(gpu, raw.cast(), StreamName::Handle(raw.addr()));
        let mut number = 0;
        if raw.addr() == PER_THREAD {
            queue.name = StreamName::OfThread(thread::current().id());
        } else if raw.addr() > PER_THREAD && !queue.is_capturing() {
            // SAFETY: the stream is open, and the call fills in its last argument.
            if unsafe { sys::cuStreamGetId(queue.raw, &mut number) } == 0 {
                queue.name = StreamName::Foreign(number);
            }
        }
        let queue = Arc::new(queue);
        Self { queue, scratch: Mutex::default(), owner: Some(owner) }
    }

    /// The stream that this one's handle means on the calling thread.
    pub(in crate::device) fn here(self: &Arc<Self>) -> Arc<Self> {
        match self.owner.as_ref().filter(|_| !self.queue.is_reachable()) {
            // SAFETY: the per-thread stream is there on every thread.
            Some(owner) => Arc::new(unsafe {
                Self::foreign(self.queue.gpu, self.queue.raw.cast(), owner.clone())
            }),
            None => self.clone(),
        }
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
        if remembered && queue.is_reachable() && !queue.is_capturing() && queue.mark().is_err() {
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
    fn new(gpu: &'static Gpu, raw: sys::CUstream, name: StreamName) -> Self {
        let (event, open, journal) = (OnceLock::new(), RwLock::new(true), Mutex::default());
        Self {
            gpu,
            raw,
            name,
            event,
            open,
            spares: None,
            journal,
            watched: Once::new(),
            builder: None,
        }
    }

    pub(in crate::device) fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    pub(in crate::device) fn raw(&self) -> sys::CUstream {
        self.raw
    }

    /// What failed checks know the stream by.
    pub(in crate::device) fn id(&self) -> StreamId {
        let is_shared = self.name == self.gpu.stream().queue.name || self.raw.addr() < PER_THREAD;
        StreamId { gpu: self.gpu.ordinal(), name: self.name, is_shared }
    }

    /// The thread whose own stream this is, if it is the per-thread one.
    #[inline]
    fn thread(&self) -> Option<ThreadId> {
        if let StreamName::OfThread(thread) = self.name { Some(thread) } else { None }
    }

    /// Whether the handle means this queue's stream on the calling thread.
    #[inline]
    pub(in crate::device) fn is_reachable(&self) -> bool {
        self.thread().is_none_or(|own| own == thread::current().id())
    }

    /// Keeps the stream from going away, if it has not yet and this thread can reach it.
    pub(super) fn keep_open(&self) -> Option<RwLockReadGuard<'_, bool>> {
        Some(self.open.read_recursive()).filter(|open| **open && self.is_reachable())
    }

    /// Whether the stream has gone away.
    pub(super) fn is_closed(&self) -> bool {
        !*self.open.read_recursive()
    }

    /// Whether the stream has gone away, and its work is done.
    pub(super) fn has_ended(&self) -> bool {
        self.is_closed() && self.event.get().is_none_or(|event| event.has_passed())
    }

    /// Whether somebody is recording the stream's work into a graph.
    #[inline]
    pub(in crate::device) fn is_capturing(&self) -> bool {
        // The handles of the default streams mean those of the current context.
        let _current = (self.raw.addr() <= PER_THREAD).then(|| self.gpu.enter());
        let mut status = 0;
        // SAFETY: the stream is open, and the call fills in its last argument.
        unsafe { sys::cuStreamIsCapturing(self.raw, &mut status) == 0 && status != 0 }
    }

    /// Lets other threads wait for the work queued so far, where they cannot reach the stream to ask for that.
    #[inline]
    pub(in crate::device) fn publish(&self) -> Result<()> {
        if self.thread().is_some() && !self.is_capturing() { self.mark() } else { Ok(()) }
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

    /// Waits for the stream if it is open and not being captured, or for the event that it has left.
    pub(super) fn observe(&self) -> Result<()> {
        match (self.keep_open(), self.event.get()) {
            (Some(_), _) if self.is_capturing() => Ok(()),
            (Some(_open), _) => {
                // SAFETY: the stream stays open meanwhile.
                check("waiting for the GPU", unsafe { sys::cuStreamSynchronize(self.raw) })
            }
            (None, event) => event.map_or(Ok(()), |event| event.wait()),
        }
    }

    /// Waits for the work queued so far, and leaves its failed checks to be reported.
    pub(in crate::device) fn wait(&self) -> Result<()> {
        // Several queues may wrap one foreign stream. The handle of a closed one may have been reused.
        let covers = |other: &Self| {
            other.raw == self.raw && other.thread() == self.thread() && !other.is_closed()
        };
        // SAFETY: the stream is open, and the context is current.
        self.gpu.wait(covers, || unsafe { sys::cuStreamSynchronize(self.raw) })
    }

    /// Waits on the way to a result, and returns a failed check of this thread's work here.
    pub(in crate::device) fn finish(&self) -> Result<()> {
        self.wait().and_then(|()| self.gpu.report(Wait::Result(self.id())))
    }
}
