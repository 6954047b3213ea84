//! Streams, and making one wait for another.
//!
//! Buffers remember the [`Queue`]s that they were used on, and may outlive the streams. So a stream
//! that goes away leaves an event behind in its queue, for later work to wait on.
//!
//! The handle of the per-thread stream means another stream on each thread. So a queue for it is open only
//! to the thread that made it, and moves its event after all work, for the other threads to wait on.

use std::any::Any;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Once, OnceLock, Weak};
use std::thread::{self, ThreadId};
use std::{mem, ptr};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::calls::{NON_BLOCKING, PER_THREAD, RawStream};
use super::driver::GraphBuilder;
use super::event::TimedEvent;
use super::journal::Journal;
use super::pool::Spares;
use super::{Event, Gpu, memory};
use crate::checks::failure::{StreamId, StreamName, Wait};
use crate::checks::verdict::Verdict;
use crate::runtime::foreign_graph::ForeignGraph;
use crate::runtime::interface::{BackendEvent, BackendQueue, BackendStream, Fence};
use crate::runtime::pooled::Pooled;
use crate::runtime::stream::StreamState;
use crate::{Log, Owner, Result, bail};

/// A driver's stream, which keeps its queue open.
pub(crate) struct Stream {
    queue: Arc<Queue>,

    /// What keeps another library's stream alive, if this stream is one.
    owner: Option<Arc<Owner>>,
}

/// The work on one stream. Its handle may be used while the [`Stream`] or [`Queue::keep_open`]'s
/// guard is held.
pub(crate) struct Queue {
    /// The queue itself, for those who have only a reference and must remember it.
    this: Weak<Self>,
    gpu: &'static Gpu,
    raw: RawStream,
    name: StreamName,
    event: OnceLock<Arc<Event>>,
    open: RwLock<bool>,
    /// `None` for a foreign stream, whose wrapper may last for one call only.
    pub(super) spares: Option<Spares>,
    pub(super) journal: Mutex<Journal>,
    /// Puts the queue in its GPU's list of those with a journal.
    pub(super) watched: Once,
    /// If this is there, work is added to its graph instead of being queued.
    pub(in crate::backend) builder: Option<Mutex<Box<dyn GraphBuilder>>>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Stream {
    pub(crate) fn new(gpu: &'static Gpu) -> Result<Self> {
        Self::create(gpu, None)
    }

    /// A stream whose work makes a graph, and does not run.
    pub(super) fn building(gpu: &'static Gpu, builder: Box<dyn GraphBuilder>) -> Result<Self> {
        Self::create(gpu, Some(builder))
    }

    fn create(gpu: &'static Gpu, builder: Option<Box<dyn GraphBuilder>>) -> Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let _current = gpu.enter()?;
        // SAFETY: the context is current, and the call fills in its first argument.
        let raw = gpu.with_room(|| unsafe {
            gpu.calls.fetch("creating a stream", |to| (gpu.calls.create_stream)(to, NON_BLOCKING))
        })?;
        let queue = Arc::new_cyclic(|this| Queue {
            this: this.clone(),
            spares: Some(Spares::default()),
            builder: builder.map(Mutex::new),
            ..Queue::new(gpu, raw, StreamName::Own(MADE.fetch_add(1, Ordering::Relaxed)))
        });
        gpu.pool().enrol(&queue);
        Ok(Self { queue, owner: None })
    }

    /// # Safety
    ///
    /// `raw` is a stream of this GPU's context while `owner` lives.
    pub(crate) unsafe fn foreign(gpu: &'static Gpu, raw: *mut c_void, owner: Arc<Owner>) -> Self {
        let mut queue = Queue::new(gpu, raw.cast(), StreamName::Handle(raw.addr()));
        let mut number = 0;
        if raw.addr() == PER_THREAD {
            queue.name = StreamName::OfThread(thread::current().id());
        } else if raw.addr() > PER_THREAD && !queue.is_capturing() {
            // SAFETY: the stream is open, and the call fills in its last argument.
            if unsafe { (gpu.calls.stream_number)(queue.raw, &mut number) } == 0 {
                queue.name = StreamName::Foreign(number);
            }
        }
        let queue = Arc::new_cyclic(|this| Queue { this: this.clone(), ..queue });
        Self { queue, owner: Some(owner) }
    }

    pub(super) fn queue(&self) -> &Queue {
        &self.queue
    }

    pub(super) fn into_state(self) -> StreamState<Self> {
        let queue = self.queue.clone();
        StreamState::new(self, Some(queue))
    }
}

impl BackendStream for Stream {
    fn raw(&self) -> *mut c_void {
        self.queue.raw.cast()
    }

    fn on_this_thread(&self) -> Option<Arc<StreamState>> {
        let owner = self.owner.as_ref().filter(|_| !self.queue.is_reachable())?;
        // SAFETY: the per-thread stream is there on every thread.
        let stream = unsafe { Self::foreign(self.queue.gpu, self.queue.raw.cast(), owner.clone()) };
        Some(Arc::new(stream.into_state()))
    }

    fn allocate(&self, len: usize) -> Result<Pooled> {
        memory::allocate(&self.queue, len)
    }

    unsafe fn clear(&self, address: usize, len: usize) -> Result<()> {
        // SAFETY: the caller promises the same.
        unsafe { self.queue.clear(address, len) }
    }

    unsafe fn copy(&self, to: usize, from: usize, len: usize) -> Result<()> {
        // SAFETY: the caller promises the same.
        unsafe { self.queue.copy(to, from, len) }
    }

    fn wait(&self) -> Result<()> {
        self.queue.wait()
    }

    fn poll(&self) -> Result<()> {
        let queue = &self.queue;
        if queue.journal.lock().has_open_entries() && !queue.is_capturing() {
            let _current = queue.gpu.enter()?;
            if queue.is_idle()? {
                queue.wait()?;
            }
        }
        queue.gpu.report(Wait::Stream(queue.id()))
    }

    fn report_result(&self) -> Result<()> {
        self.queue.gpu.report(Wait::Result(self.queue.id()))
    }

    fn synchronize(&self) -> Result<()> {
        self.queue.wait().and_then(|()| self.queue.gpu.report(Wait::Stream(self.queue.id())))
    }

    fn record(&self) -> Result<Arc<dyn BackendEvent>> {
        Ok(Arc::new(TimedEvent::at_end_of(&self.queue)?))
    }

    fn wait_for(&self, event: &crate::Event) -> Result<()> {
        match event.downcast::<TimedEvent>() {
            Some(timed) if timed.event.gpu.is_of(self.queue.gpu.driver) => {
                timed.event.hold_up(&self.queue, false)
            }
            _ => event.synchronize(),
        }
    }

    fn log(&self) -> Result<&'static Log> {
        self.queue.gpu.log()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let queue = &self.queue;
        let mut open = queue.open.write();
        *open = false;
        let Ok(_current) = queue.gpu.enter() else { return };
        let remembered = Arc::strong_count(queue) > 1;
        if remembered && queue.is_reachable() && !queue.is_capturing() && queue.mark().is_err() {
            // SAFETY: the stream is still there.
            unsafe { (queue.gpu.calls.synchronize_stream)(queue.raw) };
        }
        if let Some(spares) = &queue.spares {
            spares.release(queue);
            // SAFETY: the queue is closed, so nobody uses the handle again. Queued work still runs.
            unsafe { (queue.gpu.calls.destroy_stream)(queue.raw) };
        }
    }
}

impl Queue {
    fn new(gpu: &'static Gpu, raw: RawStream, name: StreamName) -> Self {
        let (event, open, journal) = (OnceLock::new(), RwLock::new(true), Mutex::default());
        Self {
            this: Weak::new(),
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

    /// The queue of a stream of this back end.
    #[inline]
    pub(crate) fn behind(stream: &crate::Stream) -> &Self {
        &stream.downcast::<Stream>().queue
    }

    /// A queue of this back end, as its own type.
    #[inline]
    pub(super) fn of(queue: &dyn BackendQueue) -> &Self {
        let queue: &dyn Any = queue;
        queue.downcast_ref().expect("only a GPU has queues")
    }

    pub(super) fn to_arc(&self) -> Arc<Self> {
        self.this.upgrade().expect("a queue is used only within its `Arc`")
    }

    pub(crate) fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    pub(crate) fn raw(&self) -> RawStream {
        self.raw
    }

    /// The thread whose own stream this is, if it is the per-thread one.
    #[inline]
    fn thread(&self) -> Option<ThreadId> {
        if let StreamName::OfThread(thread) = self.name { Some(thread) } else { None }
    }

    /// Keeps the stream from going away, if it has not yet and this thread can reach it.
    pub(super) fn keep_open(&self) -> Option<RwLockReadGuard<'_, bool>> {
        Some(self.open.read_recursive()).filter(|open| **open && self.is_reachable())
    }

    /// Whether the stream has gone away.
    pub(super) fn is_closed(&self) -> bool {
        !*self.open.read_recursive()
    }

    /// Moves the event to the end of the work queued so far.
    fn mark(&self) -> Result<()> {
        if self.event.get().is_none() {
            let _ = self.event.set(Arc::new(Event::at_end_of(self, false)?));
        }
        self.event.wait().move_to_end_of(self)
    }

    /// Whether all work is done. The stream is open, and the context is current.
    fn is_idle(&self) -> Result<bool> {
        // SAFETY: see above.
        self.gpu.calls.is_ready(unsafe { (self.gpu.calls.query_stream)(self.raw) })
    }

    fn refuse_capture(&self) -> Result<()> {
        if self.is_capturing() {
            bail!(Device, "an array is in use on another stream, which is being captured");
        }
        Ok(())
    }

    /// Waits for the stream if it is open and not being captured, or for the event that it has left.
    pub(super) fn observe(&self) -> Result<()> {
        match (self.keep_open(), self.event.get()) {
            (Some(_), _) if self.is_capturing() => Ok(()),
            (Some(_open), _) => {
                // SAFETY: the stream stays open meanwhile.
                self.gpu.calls.check("waiting for the GPU", unsafe {
                    (self.gpu.calls.synchronize_stream)(self.raw)
                })
            }
            (None, event) => event.map_or(Ok(()), |event| event.wait()),
        }
    }

    /// Waits for the work queued so far, and leaves its failed checks to be reported.
    pub(crate) fn wait(&self) -> Result<()> {
        // Several queues may wrap one foreign stream. The handle of a closed one may have been reused.
        let covers = |other: &Self| {
            other.raw == self.raw && other.thread() == self.thread() && !other.is_closed()
        };
        // SAFETY: the stream is open, and the context is current.
        self.gpu.wait(covers, || unsafe { (self.gpu.calls.synchronize_stream)(self.raw) })
    }

    /// Waits on the way to a result, and returns a failed check of this thread's work here.
    pub(crate) fn finish(&self) -> Result<()> {
        self.wait().and_then(|()| self.gpu.report(Wait::Result(self.id())))
    }
}

impl BackendQueue for Queue {
    fn share(&self) -> Arc<dyn BackendQueue> {
        self.to_arc()
    }

    fn id(&self) -> StreamId {
        let is_shared = self.name == self.gpu.stream().queue.name || self.raw.addr() < PER_THREAD;
        StreamId { gpu: self.gpu.number, name: self.name, is_shared }
    }

    #[inline]
    fn is_reachable(&self) -> bool {
        self.thread().is_none_or(|own| own == thread::current().id())
    }

    fn has_ended(&self) -> bool {
        self.is_closed() && self.event.get().is_none_or(|event| event.has_passed())
    }

    #[inline]
    fn is_capturing(&self) -> bool {
        // The legacy stream, which is PyTorch's default, can never be captured.
        if self.raw.addr() < PER_THREAD {
            return false;
        }
        // The handle of the per-thread stream means that of the current context.
        let _current = (self.raw.addr() == PER_THREAD).then(|| self.gpu.enter());
        let mut status = 0;
        // SAFETY: the stream is open, and the call fills in its last argument.
        unsafe { (self.gpu.calls.is_capturing)(self.raw, &mut status) == 0 && status != 0 }
    }

    #[inline]
    fn publish(&self) -> Result<()> {
        if self.thread().is_some() && !self.is_capturing() { self.mark() } else { Ok(()) }
    }

    fn wait_for(&self, other: &dyn BackendQueue) -> Result<()> {
        let other = Self::of(other);
        if !other.gpu.is_of(self.gpu.driver) {
            // Pinned memory may pass between the GPUs of two makers, whose drivers know nothing of each other.
            return other.fence()?.map_or(Ok(()), |fence| fence.wait());
        }
        if let Some(_open) = other.keep_open() {
            if other.raw == self.raw && ptr::eq(other.gpu, self.gpu) {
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

    fn fence(&self) -> Result<Option<Arc<dyn Fence>>> {
        let _current = self.gpu.enter()?;
        let Some(_open) = self.keep_open() else {
            return Ok(self.event.get().map(|event| event.clone() as _));
        };
        self.refuse_capture()?;
        match self.is_idle()? {
            true => Ok(None),
            false => Event::at_end_of(self, false).map(|event| Some(Arc::new(event) as _)),
        }
    }

    fn is_open(&self) -> bool {
        self.keep_open().is_some()
    }

    #[inline]
    fn is_building(&self) -> bool {
        self.builder.is_some()
    }

    fn foreign_graph(&self) -> Result<Arc<ForeignGraph>> {
        let _current = self.gpu.enter()?;
        self.gpu.driver.foreign_graph(self)
    }

    fn with_device(&self, work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let _current = self.gpu.enter()?;
        work()
    }

    fn watch(&self, verdict: Arc<Verdict>) {
        self.add_to_journal(verdict);
    }

    fn print_log(&self) {
        self.gpu.print_log();
    }
}
