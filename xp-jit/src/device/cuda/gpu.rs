use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use parking_lot::Mutex;

use super::driver::{self, check, fetch};
use super::memory::Pool;
use super::stream::Stream;
use crate::device::Log;
use crate::device::check::Record;
use crate::error::counted;
use crate::{Result, bail};

/// One GPU, in its primary context. It is never closed, so nothing runs after the driver has quit.
pub(in crate::device) struct Gpu {
    ordinal: usize,
    arch: u32,
    driver: u32,
    context: sys::CUcontext,
    pub(super) multiprocessors: u32,
    /// The most that a block can have, in bytes.
    pub(super) shared_limit: usize,
    /// Where kernels report a failed check.
    record: OnceLock<&'static Record>,
    /// Where they print, once one has been loaded that does.
    log: OnceLock<&'static Log>,
    pool: OnceLock<Pool>,
    stream: OnceLock<Arc<Stream>>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Gpu {}
// SAFETY: as above.
unsafe impl Sync for Gpu {}

impl Gpu {
    pub(in crate::device) fn open(ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&Gpu>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock();
        if let Some(gpu) = open.iter().find(|gpu| gpu.ordinal == ordinal) {
            return Ok(gpu);
        }
        let gpu = &*Box::leak(Box::new(Self::retain(ordinal)?));
        let _current = gpu.enter()?;
        // SAFETY: zeros are an empty record.
        let _ = gpu.record.set(unsafe { mapped() }?);
        // The stream refers to the GPU, so these two come second.
        let _ = gpu.pool.set(Pool::new(ordinal)?);
        let _ = gpu.stream.set(Arc::new(Stream::new(gpu)?));
        open.push(gpu);
        Ok(gpu)
    }

    fn retain(ordinal: usize) -> Result<Self> {
        let driver = driver::start()?;
        let doing = "opening the device";
        // SAFETY: the driver is initialised, and each call fills in its first argument.
        unsafe {
            let count = fetch(doing, |count| sys::cuDeviceGetCount(count))? as usize;
            if ordinal >= count {
                bail!(Device, "this machine has {}", counted(count, "GPU"));
            }
            let device = fetch(doing, |device| sys::cuDeviceGet(device, ordinal as i32))?;
            let attribute = |which| fetch(doing, |to| sys::cuDeviceGetAttribute(to, which, device));
            if attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
                bail!(Device, "it has no stream-ordered memory pools, which xp needs");
            }
            let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            Ok(Self {
                ordinal,
                arch: (10 * major + minor) as u32,
                driver,
                context: fetch(doing, |context| sys::cuDevicePrimaryCtxRetain(context, device))?,
                multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?
                    as u32,
                shared_limit: attribute(
                    Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                )? as usize,
                record: OnceLock::new(),
                log: OnceLock::new(),
                pool: OnceLock::new(),
                stream: OnceLock::new(),
            })
        }
    }

    pub(in crate::device) fn ordinal(&self) -> usize {
        self.ordinal
    }

    pub(in crate::device) fn arch(&self) -> u32 {
        self.arch
    }

    pub(super) fn driver(&self) -> u32 {
        self.driver
    }

    pub(in crate::device) fn record(&self) -> &'static Record {
        self.record.wait()
    }

    pub(in crate::device) fn log(&self) -> Result<&'static Log> {
        if self.log.get().is_none() {
            let _current = self.enter()?;
            // SAFETY: zeros are an empty log.
            let _ = self.log.set(unsafe { mapped() }?);
        }
        Ok(self.log.wait())
    }

    /// Turns the outcome of a wait, and any check that has failed meanwhile, into a result.
    pub(super) fn waited(&self, outcome: sys::CUresult) -> Result<()> {
        check("waiting for the GPU", outcome)?;
        self.log.get().inspect(|log| log.print());
        self.record().take()
    }

    pub(super) fn pool(&self) -> &Pool {
        self.pool.wait()
    }

    /// The stream for threads that chose none.
    pub(in crate::device) fn stream(&self) -> &Arc<Stream> {
        self.stream.wait()
    }

    /// Makes the context current. If the thread had another, it gets that back afterwards.
    #[inline]
    pub(super) fn enter(&self) -> Result<Entered> {
        let doing = "selecting the GPU's context";
        // SAFETY: the context is retained for good, and the first call fills in its argument.
        unsafe {
            let current = fetch(doing, |context| sys::cuCtxGetCurrent(context))?;
            if current != self.context {
                check(doing, sys::cuCtxSetCurrent(self.context))?;
            }
            Ok(Entered((current != self.context && !current.is_null()).then_some(current)))
        }
    }

    pub(in crate::device) fn synchronize(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the context is current.
        self.waited(unsafe { sys::cuCtxSynchronize() })
    }
}

/// In pinned memory that the GPU can reach, so that reading it costs the host no copy.
///
/// # Safety
///
/// Zeros are a value of `T`.
unsafe fn mapped<T>() -> Result<&'static T> {
    const PORTABLE_AND_MAPPED: u32 = 3;
    // SAFETY: the call fills in the address of whole pages, which are never freed.
    unsafe {
        let allocate = |to| sys::cuMemHostAlloc(to, size_of::<T>(), PORTABLE_AND_MAPPED);
        let memory = fetch("making room for the kernels' reports", allocate)?.cast::<T>();
        memory.write_bytes(0, 1);
        Ok(&*memory)
    }
}

pub(super) struct Entered(Option<sys::CUcontext>);

impl Drop for Entered {
    fn drop(&mut self) {
        if let Some(previous) = self.0 {
            // SAFETY: it was current on this thread a moment ago.
            unsafe { sys::cuCtxSetCurrent(previous) };
        }
    }
}

impl PartialEq for Gpu {
    fn eq(&self, other: &Self) -> bool {
        self.ordinal == other.ordinal
    }
}

impl Eq for Gpu {}

impl Hash for Gpu {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.ordinal.hash(state);
    }
}
