use std::ffi::CStr;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};

use super::driver::{self, Relaxed, check, fetch};
use super::pool::Pool;
use super::stream::{Queue, Stream};
use super::sys::{self, CUdevice_attribute as Attribute};
use crate::device::Log;
use crate::device::check::Record;
use crate::device::failure::{self, Wait};
use crate::error::counted;
use crate::{Properties, Result, bail};

/// One GPU, in its primary context. It is never closed, so nothing runs after the driver has quit.
pub(in crate::device) struct Gpu {
    ordinal: usize,
    arch: u32,
    driver: u32,
    pub(super) handle: sys::CUdevice,
    pub(super) context: sys::CUcontext,
    pub(super) multiprocessors: u32,
    /// The most that a block can have, in bytes.
    pub(super) shared_limit: usize,
    has_pools: bool,
    /// The records that no launch has.
    pub(super) free_records: Mutex<Vec<&'static Record>>,
    /// Where kernels in other libraries' graphs report a failed check. xp does not see their launches.
    stray_record: OnceLock<&'static Record>,
    /// The queues whose journals have had entries.
    pub(super) watched: Mutex<Vec<Arc<Queue>>>,
    /// Where kernels print, once one has been loaded that does.
    log: OnceLock<&'static Log>,
    pool: OnceLock<Pool>,
    stream: OnceLock<Arc<Stream>>,
    /// Written while xp captures a library's call, which a wait for the whole device would ruin.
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
        let _ = gpu.stray_record.set(unsafe { gpu.mapped() }?);
        // The stream refers to the GPU, so these two come second.
        let _ = gpu.pool.set(Pool::new(ordinal, gpu.has_pools)?);
        let _ = gpu.stream.set(Arc::new(Stream::new(gpu)?));
        open.push(gpu);
        Ok(gpu)
    }

    fn retain(ordinal: usize) -> Result<Self> {
        let driver = driver::start()?;
        let (_relaxed, doing) = (Relaxed::new(), "opening the device");
        // SAFETY: the driver is initialised, and each call fills in its first argument.
        unsafe {
            let count = driver::gpu_count()?;
            if ordinal >= count {
                bail!(Device, "this machine has {}", counted(count, "GPU"));
            }
            let device = fetch(doing, |device| sys::cuDeviceGet(device, ordinal as i32))?;
            let attribute = |which| fetch(doing, |to| sys::cuDeviceGetAttribute(to, which, device));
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
                has_pools: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
                free_records: Mutex::default(),
                stray_record: OnceLock::new(),
                watched: Mutex::default(),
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

    pub(super) fn stray_record(&self) -> &'static Record {
        self.stray_record.wait()
    }

    pub(in crate::device) fn log(&self) -> Result<&'static Log> {
        if self.log.get().is_none() {
            // SAFETY: zeros are an empty log.
            let _ = self.log.set(unsafe { self.mapped() }?);
        }
        Ok(self.log.wait())
    }

    /// Prints what kernels have sent.
    pub(super) fn print_log(&self) {
        self.log.get().inspect(|log| log.print());
    }

    /// Returns the first failed check that is this wait's to report.
    pub(in crate::device) fn report(&self, wait: Wait) -> Result<()> {
        failure::collect(wait)?;
        if failure::is_peeking() { Ok(()) } else { self.stray_record().take() }
    }

    pub(super) fn pool(&self) -> &Pool {
        self.pool.wait()
    }

    /// The stream for threads that chose none.
    pub(in crate::device) fn stream(&self) -> &Arc<Stream> {
        self.stream.wait()
    }

    /// Makes the context current, and the thread's calls [`Relaxed`]. If the thread had another context, it
    /// gets that back afterwards.
    #[inline]
    pub(super) fn enter(&self) -> Result<Entered> {
        let doing = "selecting the GPU's context";
        // SAFETY: the context is retained for good, and the first call fills in its argument.
        unsafe {
            let current = fetch(doing, |context| sys::cuCtxGetCurrent(context))?;
            if current != self.context {
                check(doing, sys::cuCtxSetCurrent(self.context))?;
            }
            let previous = (current != self.context && !current.is_null()).then_some(current);
            Ok(Entered { previous, _relaxed: Relaxed::new() })
        }
    }

    pub(in crate::device) fn synchronize(&self) -> Result<()> {
        let no_capture = self.hold_off_captures();
        // SAFETY: the context is current.
        self.wait(|_| true, || unsafe { sys::cuCtxSynchronize() })?;
        drop(no_capture);
        self.report(Wait::Device(self.ordinal))
    }

    /// Held around anything that may wait for the whole device, as libraries do unasked. It must not be nested.
    pub(super) fn hold_off_captures(&self) -> impl Drop {
        self.capturing.read()
    }

    /// Waits for all work that is running, where the user has not asked for a wait.
    ///
    /// `cuCtxSynchronize` would ruin any capture in the process. Freeing pinned memory makes the driver wait
    /// just as well, since any kernel could be using that memory, and it passes over the captured streams.
    pub(in crate::device) fn drain(&self) -> Result<()> {
        let (_current, page) = (self.enter()?, self.pin(1)?);
        // SAFETY: nothing else knows of the page.
        check("waiting for the GPU", unsafe { sys::cuMemFreeHost(page.cast()) })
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
    pub(super) unsafe fn mapped<T>(&self) -> Result<&'static T> {
        let memory = self.pin(size_of::<T>())?.cast::<T>();
        // SAFETY: the pages are large and aligned enough, and are never freed.
        unsafe {
            memory.write_bytes(0, 1);
            Ok(&*memory)
        }
    }
}

pub(super) struct Entered {
    previous: Option<sys::CUcontext>,
    _relaxed: Relaxed,
}

impl Drop for Entered {
    fn drop(&mut self) {
        if let Some(previous) = self.previous {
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
