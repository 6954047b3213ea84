//! A GPU, and its context.

use std::any::Any;
use std::ffi::c_void;
use std::fmt;
use std::ops::Deref;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};

use super::calls::{ALREADY_PEERS, RawContext, Relaxed};
use super::driver::Hardware;
use super::module::Module;
use super::pool::Pool;
use super::unpooled::{Pinned, Unpooled};
use super::{Calls, Driver, Queue, Stream, memory};
use crate::checks::failure::{self, Wait};
use crate::checks::outcome::{FreeRecords, LentRecord};
use crate::checks::record::Record;
use crate::message::counted;
use crate::runtime::budget::Budget;
use crate::runtime::device::OpenDevice;
use crate::runtime::interface::{BackendDevice, BackendGraph, BackendModule};
use crate::runtime::pooled::Allocation;
use crate::runtime::stream::StreamState;
use crate::{Log, Owner, PoolUsage, Properties, Result, bail, release_retired};

/// One GPU, in its primary context. It is never closed, so nothing runs after the driver has quit.
pub(crate) struct Gpu {
    pub(super) driver: &'static dyn Driver,
    pub(super) calls: &'static Calls,
    ordinal: usize,
    /// Its place among the open GPUs of all makers.
    pub(super) number: usize,
    hardware: Hardware,
    free_records: FreeRecords,
    watched_memory: OnceLock<&'static WatchedMemory>,
    /// The numbers of the GPUs that a copy has come from, each with whether this one can reach its memory.
    peers: Mutex<Vec<(usize, bool)>>,
    /// The queues whose journals have had entries.
    pub(super) watched: Mutex<Vec<Arc<Queue>>>,
    /// Where kernels print, once one has been loaded that does.
    log: OnceLock<&'static Log>,
    pool: OnceLock<Pool>,
    stream: OnceLock<StreamState<Stream>>,
    opened: OnceLock<OpenDevice>,
    /// Written while xp captures a library's call, which a wait for the whole device would ruin.
    pub(in crate::backend) capturing: RwLock<()>,
}

/// The host's memory that any kernel on a GPU may write.
#[repr(C)]
struct WatchedMemory {
    /// Where kernels in other libraries' graphs report a failed check. xp does not see their launches.
    stray_record: Record,
    alarm: AtomicU32,
}

struct Name(&'static str, usize);

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0, self.1)
    }
}

impl Deref for Gpu {
    type Target = Hardware;

    #[inline]
    fn deref(&self) -> &Hardware {
        &self.hardware
    }
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Gpu {}
// SAFETY: as above.
unsafe impl Sync for Gpu {}

impl Gpu {
    pub(crate) fn open(driver: &'static dyn Driver, ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&Gpu>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock();
        if let Some(gpu) = open.iter().find(|gpu| gpu.ordinal == ordinal && gpu.is_of(driver)) {
            return Ok(gpu);
        }
        let count = driver.gpu_count()?;
        if ordinal >= count {
            bail!(Device, "this machine has {}", counted(count, "GPU"));
        }
        let _relaxed = Relaxed::new(driver.calls());
        let gpu = &*Box::leak(Box::new(Self {
            driver,
            calls: driver.calls(),
            ordinal,
            number: open.len(),
            hardware: driver.retain(ordinal)?,
            free_records: FreeRecords::default(),
            watched_memory: OnceLock::new(),
            peers: Mutex::default(),
            watched: Mutex::default(),
            log: OnceLock::new(),
            pool: OnceLock::new(),
            stream: OnceLock::new(),
            opened: OnceLock::new(),
            capturing: RwLock::default(),
        }));
        let _current = gpu.enter()?;
        // SAFETY: zeros are an empty record and a number.
        let memory: &WatchedMemory = unsafe { gpu.mapped() }?;
        memory.stray_record.wire_to(&memory.alarm);
        let _ = gpu.watched_memory.set(memory);
        // The stream refers to the GPU, so these two come second.
        let _ = gpu.pool.set(Pool::new(driver.new_pool(gpu)?));
        let _ = gpu.stream.set(Stream::new(gpu)?.into_state());
        open.push(gpu);
        Ok(gpu)
    }

    /// The GPU behind a device, if that is one.
    pub(crate) fn behind(device: &'static dyn BackendDevice) -> Option<&'static Self> {
        let device: &dyn Any = device;
        device.downcast_ref()
    }

    pub(crate) fn is_of(&self, driver: &dyn Driver) -> bool {
        self.driver.name() == driver.name()
    }

    pub(crate) fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// The name of its device.
    pub(super) fn name(&self) -> impl fmt::Display {
        Name(self.driver.name(), self.ordinal)
    }

    pub(super) fn stray_record(&self) -> &'static Record {
        &self.watched_memory.wait().stray_record
    }

    /// A number that changes whenever a kernel on this GPU fails a check.
    pub(crate) fn alarm(&self) -> &'static AtomicU32 {
        &self.watched_memory.wait().alarm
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
    pub(super) fn stream(&self) -> &Stream {
        &self.stream.wait().backend
    }

    pub(crate) fn opened(&'static self) -> &'static OpenDevice {
        self.opened.get_or_init(|| OpenDevice {
            name: self.driver.name(),
            ordinal: Some(self.ordinal),
            target: self.target,
            backend: self,
            shared_stream: self.stream.wait(),
        })
    }

    /// An empty record for a launch or a graph.
    #[inline]
    pub(crate) fn lend_record(&'static self) -> Result<LentRecord> {
        // SAFETY: zeros are empty records.
        self.free_records.lend(self.alarm(), || unsafe { self.mapped() })
    }

    /// Makes the context current, and the thread's calls [`Relaxed`]. If the thread had another context, it
    /// gets that back afterwards.
    #[inline]
    pub(crate) fn enter(&self) -> Result<Entered> {
        let (calls, doing) = (self.calls, "selecting the GPU's context");
        // SAFETY: the context is retained for good, and the first call fills in its argument.
        unsafe {
            let current = calls.fetch(doing, |context| (calls.get_context)(context))?;
            if current != self.context {
                calls.check(doing, (calls.set_context)(self.context))?;
            }
            let previous = (current != self.context && !current.is_null()).then_some(current);
            Ok(Entered { previous, relaxed: Relaxed::new(calls) })
        }
    }

    /// Held around anything that may wait for the whole device, as libraries do unasked. It must not be nested.
    pub(crate) fn hold_off_captures(&self) -> impl Drop {
        self.capturing.read()
    }

    /// Whole pages of the host's memory that every GPU can reach. They are not initialised.
    pub(crate) fn pin(&self, len: usize) -> Result<*mut u8> {
        let (_current, doing) =
            (self.enter()?, format!("pinning {len} bytes of the host's memory"));
        // SAFETY: the context is current, and the call fills in its first argument.
        unsafe { self.calls.fetch(&doing, |to| (self.calls.allocate_pinned)(to, len)) }
            .map(|memory| memory.cast())
    }

    /// Pinned, so that reading it costs the host no copy.
    ///
    /// # Safety
    ///
    /// Zeros are a value of `T`.
    pub(crate) unsafe fn mapped<T>(&self) -> Result<&'static T> {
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
        let _current = self.enter()?;
        self.driver.properties(self)
    }

    fn synchronize(&self) -> Result<()> {
        let no_capture = self.hold_off_captures();
        // SAFETY: the context is current.
        self.wait(|_| true, || unsafe { (self.calls.synchronize)() })?;
        drop(no_capture);
        self.report(Wait::Device(self.number))
    }

    fn drain(&self) -> Result<()> {
        let _current = self.enter()?;
        self.driver.drain(self)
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

    fn reach(&self, other: &'static dyn BackendDevice) -> bool {
        let Some(other) = Self::behind(other).filter(|other| other.is_of(self.driver)) else {
            return false;
        };
        let mut peers = self.peers.lock();
        if let Some(known) = peers.iter().find(|peer| peer.0 == other.number) {
            return known.1;
        }
        let mut can = 0;
        // SAFETY: the first call fills in its first argument, and this GPU's context is current for the second.
        let is_peer = self.enter().is_ok_and(|_current| unsafe {
            (self.calls.can_reach)(&mut can, self.handle, other.handle);
            can != 0 && matches!((self.calls.enable_peer)(other.context), 0 | ALREADY_PEERS)
        });
        if is_peer {
            other.grant_peer_access();
        }
        peers.push((other.number, is_peer));
        is_peer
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
        // SAFETY: the caller promises the same.
        Ok(Box::new(unsafe { Module::load(self, image) }?))
    }

    fn build_graph(
        &'static self,
        queue_work: &dyn Fn(Arc<StreamState>) -> Result<()>,
    ) -> Result<Option<Box<dyn BackendGraph>>> {
        let _current = self.enter()?;
        let Some(builder) = self.driver.new_builder(self)? else { return Ok(None) };
        let stream = Arc::new(Stream::building(self, builder)?.into_state());
        queue_work(stream.clone())?;
        let builder = stream.backend.queue().builder.as_ref().expect("it was given one above");
        builder.lock().finish().map(Some)
    }
}

/// While it lives, the GPU's context is current.
pub(crate) struct Entered {
    previous: Option<RawContext>,
    relaxed: Relaxed,
}

impl Drop for Entered {
    fn drop(&mut self) {
        if let Some(previous) = self.previous {
            // SAFETY: it was current on this thread a moment ago.
            unsafe { (self.relaxed.calls.set_context)(previous) };
        }
    }
}
