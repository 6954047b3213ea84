use std::ffi::CStr;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use parking_lot::{Mutex, RwLock};

use super::driver::{self, check, fetch};
use super::pool::Pool;
use super::stream::Stream;
use crate::device::Log;
use crate::device::check::Record;
use crate::error::counted;
use crate::{Properties, Result, bail};

/// One GPU, in its primary context. It is never closed, so nothing runs after the driver has quit.
pub(in crate::device) struct Gpu {
    ordinal: usize,
    arch: u32,
    driver: u32,
    handle: sys::CUdevice,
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
    /// Written while xp builds a graph, which a wait for the whole device would ruin.
    pub(super) capturing: RwLock<()>,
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
        let _ = gpu.record.set(unsafe { gpu.mapped() }?);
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
            let count = driver::gpu_count()?;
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
                handle: device,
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
                capturing: RwLock::default(),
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
            // SAFETY: zeros are an empty log.
            let _ = self.log.set(unsafe { self.mapped() }?);
        }
        Ok(self.log.wait())
    }

    /// Turns the outcome of a wait, and any check that has failed meanwhile, into a result.
    pub(super) fn waited(&self, outcome: sys::CUresult) -> Result<()> {
        check("waiting for the GPU", outcome).and_then(|()| self.reports())
    }

    /// Prints what kernels have sent, and returns any check that has failed.
    pub(super) fn reports(&self) -> Result<()> {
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
        self.drain().and_then(|()| self.reports())
    }

    /// Held around anything that may wait for the whole device, as libraries do unasked. It must not be nested.
    pub(super) fn hold_off_captures(&self) -> impl Drop {
        self.capturing.read()
    }

    /// Waits for all work, and leaves what kernels have reported for the user's next wait.
    pub(in crate::device) fn drain(&self) -> Result<()> {
        let (_current, _no_capture) = (self.enter()?, self.hold_off_captures());
        // SAFETY: the context is current.
        check("waiting for the GPU", unsafe { sys::cuCtxSynchronize() })
    }

    pub(in crate::device) fn properties(&self) -> Result<Properties> {
        let (_current, doing) = (self.enter()?, "asking about the GPU");
        let (mut name, mut free_bytes, mut memory_bytes) = ([0u8; 256], 0, 0);
        let l2 = Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
        // SAFETY: the context is current, and each call fills in what it is given.
        let l2_bytes = unsafe {
            check(doing, sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, self.handle))?;
            check(doing, sys::cuMemGetInfo_v2(&mut free_bytes, &mut memory_bytes))?;
            fetch(doing, |to| sys::cuDeviceGetAttribute(to, l2, self.handle))?
        };
        Ok(Properties {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            memory_bytes,
            free_bytes,
            processors: self.multiprocessors as usize,
            max_shared_bytes: self.shared_limit,
            compute_capability: Some((self.arch / 10, self.arch % 10)),
            l2_bytes: Some(l2_bytes as usize),
            cuda_version: Some((self.driver / 1000, self.driver % 1000 / 10)),
        })
    }

    /// Whole pages of the host's memory that every GPU can reach. They are not initialised.
    pub(super) fn pin(&self, len: usize) -> Result<*mut u8> {
        const PORTABLE_AND_MAPPED: u32 = 3;
        let (_current, doing) =
            (self.enter()?, format!("pinning {len} bytes of the host's memory"));
        // SAFETY: the context is current, and the call fills in its first argument.
        unsafe { fetch(&doing, |to| sys::cuMemHostAlloc(to, len, PORTABLE_AND_MAPPED)) }
            .map(|memory| memory.cast())
    }

    /// Pinned, so that reading it costs the host no copy.
    ///
    /// # Safety
    ///
    /// Zeros are a value of `T`.
    unsafe fn mapped<T>(&self) -> Result<&'static T> {
        let memory = self.pin(size_of::<T>())?.cast::<T>();
        // SAFETY: the pages are large and aligned enough, and are never freed.
        unsafe {
            memory.write_bytes(0, 1);
            Ok(&*memory)
        }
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
