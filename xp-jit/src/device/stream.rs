use std::cell::RefCell;
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::check::Mode;
use super::cuda::{self, Queue};
use super::failure::Wait;
use super::{Device, Kind, OnDrop, Owner, Scratch, host, host_wait, recording};
use crate::{Result, bail};

/// A queue of work on one device. Work on different streams may overlap, except where it touches
/// the same array: xp orders that by itself. On `cpu` and `sim` all work is done at once.
#[derive(Clone)]
pub struct Stream {
    device: Device,
    cuda: Option<Arc<cuda::Stream>>,
}

thread_local! {
    static SCOPED: RefCell<Vec<Stream>> = const { RefCell::new(Vec::new()) };
}

impl Stream {
    /// A new stream on `device`.
    pub fn new(device: Device) -> Result<Self> {
        let cuda = match device.0 {
            Kind::Cuda(gpu) => Some(Arc::new(cuda::Stream::new(gpu)?)),
            Kind::Cpu | Kind::Sim(_) => None,
        };
        Ok(Self { device, cuda })
    }

    /// Somebody else's `CUstream`, which xp will not destroy. `CU_STREAM_PER_THREAD` means, as it does in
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
        let Kind::Cuda(gpu) = device.0 else {
            bail!(Device, "{device} has no CUDA streams to adopt");
        };
        // SAFETY: the caller promises the same.
        let stream = unsafe { cuda::Stream::foreign(gpu, raw, Arc::new(Owner::new(owner))) };
        Ok(Self { device, cuda: Some(Arc::new(stream)) })
    }

    /// The `CUstream`, valid while this value exists; null on `cpu` and `sim`.
    pub fn as_raw(&self) -> *mut c_void {
        self.queue().map_or(std::ptr::null_mut(), |queue| queue.raw().cast())
    }

    /// The device that it belongs to.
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
        host_wait("waiting for a stream", || {
            self.here().queue().map_or_else(host::synchronize, |queue| {
                queue.wait().and_then(|()| queue.gpu().report(Wait::Stream(queue.id())))
            })
        })
    }

    /// A stream whose work is added to a new CUDA graph.
    pub(super) fn building(gpu: &'static cuda::Gpu) -> Result<Self> {
        let cuda = Some(Arc::new(cuda::Stream::building(gpu)?));
        Ok(Self { device: Device(Kind::Cuda(gpu)), cuda })
    }

    /// The stream that this one means on the calling thread, which differs only for CUDA's per-thread stream.
    pub(super) fn here(&self) -> Self {
        Self { device: self.device, cuda: self.cuda.as_ref().map(cuda::Stream::here) }
    }

    /// Whether work on this stream goes into a graph now, be it xp's or another library's.
    #[doc(hidden)]
    pub fn is_captured(&self) -> bool {
        recording::is_on() || self.is_capturing()
    }

    /// For work that has to happen now: refuses xp's captures, and other libraries'.
    #[doc(hidden)]
    pub fn refuse_captures(&self, doing: &str) -> Result<()> {
        recording::refuse(doing)?;
        if self.is_capturing() {
            bail!(Device, "{doing} is not possible while the stream is captured into a graph");
        }
        Ok(())
    }

    /// Whether CUDA is capturing it into a graph.
    pub(super) fn is_capturing(&self) -> bool {
        self.queue().is_some_and(|queue| queue.is_capturing())
    }

    /// Waits, if `XP_CHECK` says so and the launch has really been made.
    #[inline]
    pub(super) fn after_launch(&self) -> Result<()> {
        if Mode::current()? == Mode::Sync && !self.is_captured() {
            self.synchronize()
        } else {
            Ok(())
        }
    }

    pub(super) fn current(device: Device) -> Self {
        let Kind::Cuda(gpu) = device.0 else { return Self { device, cuda: None } };
        // The list is gone, and no scope open, if another thread-local's destructor calls this.
        let scoped = SCOPED.try_with(|streams| {
            streams.borrow().iter().rev().find(|stream| stream.device == device).cloned()
        });
        scoped.ok().flatten().unwrap_or_else(|| Self { device, cuda: Some(gpu.stream().clone()) })
    }

    /// Where the stream keeps its scratch memory, unless it is the host's or is being captured.
    pub(super) fn kept_scratch(&self) -> Option<&Mutex<Option<Scratch>>> {
        let stream = self.cuda.as_ref().filter(|stream| !stream.queue().is_capturing())?;
        Some(&stream.scratch)
    }

    pub(super) fn queue(&self) -> Option<&Arc<Queue>> {
        self.cuda.as_ref().map(|stream| stream.queue())
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({}, {:p})", self.device, self.as_raw())
    }
}
