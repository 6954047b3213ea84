//! A GPU, and its context.

use std::ffi::{CStr, c_void};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};

use super::capture::GreenStream;
use super::driver::{self, Relaxed, check, fetch};
use super::graph::Graph;
use super::memory;
use super::module::Module;
use super::pool::Pool;
use super::stream::{Queue, Stream};
use super::sys::{self, CUdevice_attribute as Attribute};
use super::unpooled::{Pinned, Unpooled};
use crate::checks::failure::{self, Wait};
use crate::checks::outcome::{FreeRecords, LentRecord};
use crate::checks::record::Record;
use crate::message::counted;
use crate::runtime::budget::Budget;
use crate::runtime::device::OpenDevice;
use crate::runtime::interface::{BackendDevice, BackendGraph, BackendModule};
use crate::runtime::pooled::Allocation;
use crate::runtime::stream::StreamState;
use crate::{Log, Owner, PoolUsage, Properties, Result, Target, bail, release_retired};

/// One GPU, in its primary context. It is never closed, so nothing runs after the driver has quit.
pub(crate) struct Gpu {
    ordinal: usize,
    arch: u32,
    driver: u32,
    pub(super) handle: sys::CUdevice,
    pub(super) context: sys::CUcontext,
    pub(super) multiprocessors: u32,
    /// The most that a block can have, in bytes.
    pub(super) shared_limit: usize,
    has_pools: bool,
    free_records: FreeRecords,
    /// Where kernels in other libraries' graphs report a failed check. xp does not see their launches.
    stray_record: OnceLock<&'static Record>,
    /// The queues whose journals have had entries.
    pub(super) watched: Mutex<Vec<Arc<Queue>>>,
    /// Where kernels print, once one has been loaded that does.
    log: OnceLock<&'static Log>,
    pool: OnceLock<Pool>,
    stream: OnceLock<StreamState<Stream>>,
    opened: OnceLock<OpenDevice>,
    /// Written while xp captures a library's call, which a wait for the whole device would ruin.
    pub(super) capturing: RwLock<GreenStream>,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Gpu {}
// SAFETY: as above.
unsafe impl Sync for Gpu {}

impl Gpu {
    pub(crate) fn open(ordinal: usize) -> Result<&'static Self> {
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
        let _ = gpu.stream.set(Stream::new(gpu)?.into_state());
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
                free_records: FreeRecords::default(),
                stray_record: OnceLock::new(),
                watched: Mutex::default(),
                log: OnceLock::new(),
                pool: OnceLock::new(),
                stream: OnceLock::new(),
                opened: OnceLock::new(),
                capturing: RwLock::default(),
            })
        }
    }

    pub(crate) fn ordinal(&self) -> usize {
        self.ordinal
    }

    pub(crate) fn arch(&self) -> u32 {
        self.arch
    }

    pub(super) fn driver(&self) -> u32 {
        self.driver
    }

    pub(super) fn stray_record(&self) -> &'static Record {
        self.stray_record.wait()
    }

    pub(crate) fn log(&self) -> Result<&'static Log> {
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
    pub(crate) fn report(&self, wait: Wait) -> Result<()> {
        failure::collect(wait)?;
        if failure::is_peeking() { Ok(()) } else { self.stray_record().take() }
    }

    pub(super) fn pool(&self) -> &Pool {
        self.pool.wait()
    }

    /// The stream for threads that chose none.
    pub(crate) fn stream(&self) -> &Stream {
        &self.stream.wait().backend
    }

    pub(crate) fn opened(&'static self) -> &'static OpenDevice {
        self.opened.get_or_init(|| OpenDevice {
            name: "cuda",
            ordinal: Some(self.ordinal),
            target: Target::Cuda(self.arch),
            backend: self,
            shared_stream: self.stream.wait(),
        })
    }

    /// An empty record for a launch or a graph.
    #[inline]
    pub(super) fn lend_record(&'static self) -> Result<LentRecord> {
        // SAFETY: zeros are empty records.
        self.free_records.lend(|| unsafe { self.mapped() })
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

    /// Held around anything that may wait for the whole device, as libraries do unasked. It must not be nested.
    pub(super) fn hold_off_captures(&self) -> impl Drop {
        self.capturing.read()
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

impl BackendDevice for Gpu {
    fn properties(&self) -> Result<Properties> {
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

    fn synchronize(&self) -> Result<()> {
        let no_capture = self.hold_off_captures();
        // SAFETY: the context is current.
        self.wait(|_| true, || unsafe { sys::cuCtxSynchronize() })?;
        drop(no_capture);
        self.report(Wait::Device(self.ordinal))
    }

    /// `cuCtxSynchronize` would ruin any capture in the process. Freeing pinned memory makes the driver wait
    /// just as well, since any kernel could be using that memory, and it passes over the captured streams.
    fn drain(&self) -> Result<()> {
        let (_current, page) = (self.enter()?, self.pin(1)?);
        // SAFETY: nothing else knows of the page.
        check("waiting for the GPU", unsafe { sys::cuMemFreeHost(page.cast()) })
    }

    fn budget(&self) -> &Budget {
        &self.pool().budget
    }

    fn pool_usage(&self) -> Result<PoolUsage> {
        let _current = self.enter()?;
        self.pool().collect();
        self.pool().usage()
    }

    fn release_memory(&self) -> Result<()> {
        // Memory that was waiting for the GPU's work is let go of first.
        self.drain()?;
        release_retired();
        self.trim_pool()
    }

    fn share_with_peers(&self) {
        self.grant_peer_access();
    }

    unsafe fn free(&self, allocation: Allocation) {
        if !memory::try_free(&allocation) {
            self.pool().postponed.lock().push(allocation);
        }
    }

    fn pinned(&'static self, len: usize) -> Result<(usize, Owner)> {
        Pinned::new(self, len).map(|pages| (pages.address, Owner::new(pages)))
    }

    fn unpooled(&'static self, len: usize) -> Result<Option<(usize, Owner)>> {
        let memory = self.with_room(|| Unpooled::new(self, len))?;
        Ok(Some((memory.address as usize, Owner::new(memory))))
    }

    fn new_stream(&'static self) -> Result<Arc<StreamState>> {
        Ok(Arc::new(Stream::new(self)?.into_state()))
    }

    unsafe fn adopt_stream(
        &'static self,
        raw: *mut c_void,
        owner: Owner,
    ) -> Option<Arc<StreamState>> {
        // SAFETY: the caller promises the same.
        let stream = unsafe { Stream::foreign(self, raw, Arc::new(owner)) };
        Some(Arc::new(stream.into_state()))
    }

    unsafe fn load(&'static self, image: &[u8]) -> Result<Box<dyn BackendModule>> {
        Ok(Box::new(Module::load(self, image)?))
    }

    fn build_graph(
        &'static self,
        queue_work: &dyn Fn(Arc<StreamState>) -> Result<()>,
    ) -> Result<Option<Box<dyn BackendGraph>>> {
        let stream = Arc::new(Stream::building(self)?.into_state());
        queue_work(stream.clone())?;
        Ok(Some(Box::new(Graph::new(stream.backend.queue())?)))
    }
}

/// While it lives, the GPU's context is current.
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
