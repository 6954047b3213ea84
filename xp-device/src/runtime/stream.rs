use std::any::Any;
use std::cell::RefCell;
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::device::host_wait;
use super::interface::{BackendQueue, BackendStream};
use super::{Device, Owner, Scratch, recording};
use crate::{CheckMode, OnDrop, Result, bail};

/// A queue of work on one device. Work on different streams may overlap, except where it touches
/// the same array: xp orders that by itself. On `cpu` and `sim` all work is done at once.
#[derive(Clone)]
pub struct Stream {
    device: Device,
    /// `None` stands for the stream that all threads share, which needs no count of its clones.
    state: Option<Arc<StreamState>>,
}

/// A back end's stream, with what all back ends keep beside it. The fields are dropped in this order: the
/// scratch memory is freed on the open stream, and the stream then sees whether anything else remembers its queue.
pub(crate) struct StreamState<S: ?Sized = dyn BackendStream> {
    scratch: Mutex<Option<Scratch>>,
    /// `None` if the stream runs its work at once.
    queue: Option<Arc<dyn BackendQueue>>,
    pub backend: S,
}

impl<S> StreamState<S> {
    pub(crate) const fn new(backend: S, queue: Option<Arc<dyn BackendQueue>>) -> Self {
        Self { scratch: Mutex::new(None), queue, backend }
    }
}

thread_local! {
    static SCOPED: RefCell<Vec<Stream>> = const { RefCell::new(Vec::new()) };
}

impl Stream {
    /// A new stream on `device`.
    pub fn new(device: Device) -> Result<Self> {
        Ok(Self::of(device, device.backend().new_stream()?))
    }

    pub(super) fn of(device: Device, state: Arc<StreamState>) -> Self {
        Self { device, state: Some(state) }
    }

    /// Somebody else's `CUstream` or `hipStream_t`, which xp will not destroy. `CU_STREAM_PER_THREAD` means, as it does in
    /// CUDA, the stream of whichever thread uses it.
    ///
    /// # Errors
    ///
    /// If `device` is not a GPU.
    ///
    /// # Safety
    ///
    /// `raw` is a stream in the primary context of `device`, and stays one while this value or a
    /// clone exists. Arrays that were used on it may live longer.
    pub unsafe fn from_raw(device: Device, raw: *mut c_void) -> Result<Self> {
        // SAFETY: the caller promises the same.
        unsafe { Self::adopt(device, raw, ()) }
    }

    /// As [`from_raw`](Self::from_raw), and keeps `owner` until the last clone is dropped.
    ///
    /// # Safety
    ///
    /// The same.
    #[doc(hidden)]
    pub unsafe fn adopt(
        device: Device,
        raw: *mut c_void,
        owner: impl Send + 'static,
    ) -> Result<Self> {
        // SAFETY: the caller promises the same.
        match unsafe { device.backend().adopt_stream(raw, Owner::new(owner)) } {
            Some(state) => Ok(Self::of(device, state)),
            None => bail!(Device, "{device} has no CUDA streams to adopt"),
        }
    }

    /// The `CUstream` or `hipStream_t`, valid while this value exists; null on `cpu` and `sim`.
    pub fn as_raw(&self) -> *mut c_void {
        self.backend().raw()
    }

    /// The device that it belongs to.
    #[inline]
    pub fn device(&self) -> Device {
        self.device
    }

    /// Runs `work` with this as the thread's stream, and its device as the current one.
    pub fn scope<R>(&self, work: impl FnOnce() -> R) -> R {
        SCOPED.with_borrow_mut(|streams| streams.push(self.here()));
        let _restore = OnDrop(|| drop(SCOPED.with_borrow_mut(Vec::pop)));
        self.device.scope(work)
    }

    /// Waits until the work queued so far is done.
    ///
    /// # Errors
    ///
    /// If some of that work failed. On the stream that all threads share, each gets its own failures.
    pub fn synchronize(&self) -> Result<()> {
        host_wait("waiting for a stream", || self.here().backend().synchronize())
    }

    /// Returns a failed check as [`synchronize`](Self::synchronize) does, but only of work that is known to be done. It does not
    /// wait. It is for programs in which another library reads the results.
    pub fn poll(&self) -> Result<()> {
        self.here().backend().poll()
    }

    /// The stream that this one means on the calling thread, which differs only for CUDA's per-thread stream.
    pub(super) fn here(&self) -> Self {
        let other = self.backend().on_this_thread();
        other.map_or_else(|| self.clone(), |state| Self::of(self.device, state))
    }

    /// Whether work on this stream goes into a graph now, be it xp's or another library's.
    #[doc(hidden)]
    pub fn is_captured(&self) -> bool {
        recording::is_on() || self.is_capturing()
    }

    /// Refuses work that has to happen now, if xp or another library is capturing the stream.
    #[doc(hidden)]
    pub fn refuse_captures(&self, doing: &str) -> Result<()> {
        recording::refuse(doing)?;
        if self.is_capturing() {
            bail!(Device, "{doing} is not possible while the stream is captured into a graph");
        }
        Ok(())
    }

    /// Whether another library is capturing the stream into a graph.
    #[inline]
    pub(crate) fn is_capturing(&self) -> bool {
        self.queue().is_some_and(|queue| queue.is_capturing())
    }

    /// Waits, if `XP_CHECK` says so and the launch has really been made.
    #[inline]
    pub(crate) fn after_launch(&self) -> Result<()> {
        if CheckMode::current()? == CheckMode::Sync && !self.is_captured() {
            self.synchronize()
        } else {
            Ok(())
        }
    }

    #[inline]
    pub(super) fn current(device: Device) -> Self {
        let shared = Self { device, state: None };
        if shared.queue().is_none() {
            // Streams that run their work at once are all alike.
            return shared;
        }
        // The list is gone, and no scope open, if another thread-local's destructor calls this.
        let scoped = SCOPED.try_with(|streams| {
            streams.borrow().iter().rev().find(|stream| stream.device == device).cloned()
        });
        scoped.ok().flatten().unwrap_or(shared)
    }

    /// Where the stream keeps its scratch memory, unless it has no queue or is being captured.
    pub(super) fn kept_scratch(&self) -> Option<&Mutex<Option<Scratch>>> {
        self.queue().filter(|queue| !queue.is_capturing()).map(|_| &self.state().scratch)
    }

    #[inline]
    fn state(&self) -> &StreamState {
        self.state.as_deref().unwrap_or(self.device.opened.shared_stream)
    }

    /// The stream's queue, unless the stream runs its work at once.
    #[inline]
    pub(super) fn queue(&self) -> Option<&dyn BackendQueue> {
        self.state().queue.as_deref()
    }

    #[inline]
    pub(super) fn backend(&self) -> &dyn BackendStream {
        &self.state().backend
    }

    /// The stream as the type that its own back end gave it.
    #[inline]
    pub(crate) fn downcast<S: BackendStream>(&self) -> &S {
        let backend: &dyn Any = self.backend();
        backend.downcast_ref().expect("work goes to a stream of its own device")
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({}, {:p})", self.device, self.as_raw())
    }
}
