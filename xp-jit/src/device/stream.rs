use std::cell::RefCell;
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

use super::cuda::{self, Queue};
use super::{Device, Kind, OnDrop, Scratch, host};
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

    /// Somebody else's `CUstream`, which xp will not destroy.
    ///
    /// # Errors
    ///
    /// If `device` is not a GPU, or `raw` is `CU_STREAM_PER_THREAD`, which is no one stream.
    ///
    /// # Safety
    ///
    /// `raw` is a stream in the primary context of `device`, and stays one while this value or a
    /// clone exists. Arrays that were used on it may live longer.
    pub unsafe fn from_raw(device: Device, raw: *mut c_void) -> Result<Self> {
        let Kind::Cuda(gpu) = device.0 else {
            bail!(Device, "{device} has no CUDA streams to adopt");
        };
        // SAFETY: the caller promises the same.
        let stream = unsafe { cuda::Stream::foreign(gpu, raw) }?;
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
        SCOPED.with_borrow_mut(|streams| streams.push(self.clone()));
        let _restore = OnDrop(|| drop(SCOPED.with_borrow_mut(Vec::pop)));
        self.device.scope(work)
    }

    /// Waits until the work queued so far is done.
    ///
    /// # Errors
    ///
    /// If some of that work failed.
    pub fn synchronize(&self) -> Result<()> {
        self.queue().map_or_else(host::synchronize, |queue| queue.synchronize())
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
