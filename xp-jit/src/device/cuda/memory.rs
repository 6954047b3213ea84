//! GPU memory: a stream-ordered pool, blocks that keep their uses in order, and copies.

use std::mem::MaybeUninit;
use std::sync::Arc;

use cudarc::driver::sys;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::Queue;
use super::driver::{OUT_OF_MEMORY, check, fetch};
use crate::{Result, bail};

/// A pool of xp's own: raising the threshold of the default one would affect other libraries.
pub(super) struct Pool {
    raw: sys::CUmemoryPool,
    /// Allocations that were dropped during a graph capture, where they cannot be freed.
    postponed: Mutex<Vec<Allocation>>,
}

impl Pool {
    pub(super) fn new(ordinal: usize) -> Result<Self> {
        let doing = "creating a memory pool";
        // The struct's Rust fields differ between CUDA versions. Its first four ints do not: pinned
        // memory, no shared handle, located on a device, and which.
        let mut props = MaybeUninit::<sys::CUmemPoolProps>::zeroed();
        // Otherwise the pool gives its free memory back to the system at each synchronisation.
        let mut keep = u64::MAX;
        let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        // SAFETY: the struct is larger than four ints, and zero is the default for the rest. The
        // attribute is a `u64`.
        unsafe {
            props.as_mut_ptr().cast::<[i32; 4]>().write([1, 0, 1, ordinal as i32]);
            let raw = fetch(doing, |pool| sys::cuMemPoolCreate(pool, props.as_ptr()))?;
            check(doing, sys::cuMemPoolSetAttribute(raw, threshold, (&raw mut keep).cast()))?;
            Ok(Self { raw, postponed: Mutex::default() })
        }
    }
}

/// Small allocations that were freed on one stream, for it to take again. A round trip through the
/// driver's pool would cost a quarter of a small call.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<(usize, u64)>>);

impl Spares {
    const LARGEST: usize = 1 << 20;
    const MOST: usize = 16;

    fn take(&self, size: usize) -> Option<u64> {
        let mut spares = self.0.lock();
        let at = spares.iter().rposition(|spare| spare.0 == size)?;
        Some(spares.remove(at).1)
    }

    /// Returns what has to be freed after all: this allocation, or the oldest spare.
    fn keep(&self, size: usize, address: u64) -> Option<u64> {
        if size > Self::LARGEST {
            return Some(address);
        }
        let mut spares = self.0.lock();
        spares.push((size, address));
        (spares.len() > Self::MOST).then(|| spares.remove(0).1)
    }

    /// `queue` is the open one that these belong to.
    pub(super) fn release(&self, queue: &Queue) {
        for (_, address) in self.0.lock().drain(..) {
            // SAFETY: the stream is behind every use.
            unsafe { sys::cuMemFreeAsync(address, queue.raw()) };
        }
    }
}

struct Allocation {
    address: u64,
    size: usize,
    /// Whether it was made during a capture, and so belongs to that graph.
    in_graph: bool,
    /// The queue that last wrote or allocated it, then any others that have read it since.
    users: SmallVec<[Arc<Queue>; 2]>,
}

impl Allocation {
    /// Frees it after all of its uses. False if a capture forbids that for now.
    fn free(&self) -> bool {
        let writer = &self.users[0];
        let Ok(_current) = writer.gpu().enter() else { return true };
        let open = writer.keep_open();
        let queue = if open.is_some() { writer } else { writer.gpu().stream().queue() };
        if !self.in_graph && queue.is_capturing() {
            return false;
        }
        let mut others = self.users.iter().filter(|user| !Arc::ptr_eq(user, queue));
        if others.any(|user| queue.wait_for(user).is_err()) {
            return false;
        }
        let spares = queue.spares.as_ref().filter(|_| !self.in_graph);
        if let Some(address) =
            spares.map_or(Some(self.address), |spares| spares.keep(self.size, self.address))
        {
            // SAFETY: the stream is open and behind every use. A failure means that the context is lost.
            unsafe { sys::cuMemFreeAsync(address, queue.raw()) };
        }
        true
    }
}

/// Memory from the pool. It waits for a stream only when a use comes on another.
pub(in crate::device) struct Block(Allocation);

impl Block {
    pub(in crate::device) fn new(queue: &Arc<Queue>, len: usize) -> Result<Self> {
        let gpu = queue.gpu();
        let _current = gpu.enter()?;
        let in_graph = queue.is_capturing();
        if !in_graph {
            gpu.pool().postponed.lock().retain(|allocation| !allocation.free());
        }
        // 16-bit atomics touch the whole word around their element.
        let size = len.next_multiple_of(4);
        let spare =
            queue.spares.as_ref().filter(|_| !in_graph).and_then(|spares| spares.take(size));
        let address = spare.map_or_else(|| Self::allocate(queue, size, in_graph), Ok)?;
        Ok(Self(Allocation {
            address,
            size,
            in_graph,
            users: [queue.clone()].into_iter().collect(),
        }))
    }

    fn allocate(queue: &Queue, size: usize, in_graph: bool) -> Result<u64> {
        let (gpu, mut address) = (queue.gpu(), 0);
        let pool = gpu.pool().raw;
        // SAFETY: the stream is open, the pool lives for good, and the size is not zero.
        let mut allocate =
            || unsafe { sys::cuMemAllocFromPoolAsync(&mut address, size, pool, queue.raw()) };
        let mut outcome = allocate();
        if outcome as u32 == OUT_OF_MEMORY && !in_graph {
            // Frees that are still queued, or scattered over the pool, may make room.
            queue.spares.iter().for_each(|spares| spares.release(queue));
            gpu.synchronize()?;
            // SAFETY: this releases only memory that nothing uses.
            unsafe { sys::cuMemPoolTrimTo(pool, 0) };
            outcome = allocate();
        }
        if outcome as u32 == OUT_OF_MEMORY {
            bail!(OutOfMemory, "cuda:{} has no room for {size} bytes", gpu.ordinal());
        }
        check("allocating GPU memory", outcome).map(|()| address)
    }

    pub(in crate::device) fn address(&self) -> usize {
        self.0.address as usize
    }

    /// Makes `queue` wait for the uses that conflict with the one it is about to get.
    #[inline]
    pub(in crate::device) fn prepare(&mut self, queue: &Arc<Queue>, writes: bool) -> Result<()> {
        let users = &self.0.users;
        let known = users.iter().any(|user| Arc::ptr_eq(user, queue));
        if known && (!writes || users.len() == 1) { Ok(()) } else { self.switch(queue, writes) }
    }

    #[cold]
    fn switch(&mut self, queue: &Arc<Queue>, writes: bool) -> Result<()> {
        let _current = queue.gpu().enter()?;
        let mut kept = SmallVec::new();
        for (position, user) in self.0.users.iter().enumerate() {
            let is_writer = position == 0;
            // A reader takes the place of those whose streams are gone, or the list would only grow.
            let replaced = writes || (!is_writer && user.keep_open().is_none());
            if replaced || is_writer {
                queue.wait_for(user)?;
            }
            if !replaced {
                kept.push(user.clone());
            }
        }
        // Waits that went into a graph have not happened, as far as the stream itself goes.
        if !queue.is_capturing() {
            kept.push(queue.clone());
            self.0.users = kept;
        }
        Ok(())
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if !self.0.free() {
            let pool = self.0.users[0].gpu().pool();
            let users = std::mem::take(&mut self.0.users);
            pool.postponed.lock().push(Allocation { users, ..self.0 });
        }
    }
}

/// # Safety
///
/// For each of these, the range on the GPU is valid, and its uses have been put in order.
impl Queue {
    pub(in crate::device) unsafe fn clear(&self, address: usize, len: usize) -> Result<()> {
        let _current = self.gpu().enter()?;
        // SAFETY: see above.
        check("clearing memory", unsafe {
            sys::cuMemsetD8Async(address as u64, 0, len, self.raw())
        })
    }

    pub(in crate::device) unsafe fn upload(&self, address: usize, bytes: &[u8]) -> Result<()> {
        self.copy("copying to the GPU", |stream| {
            // SAFETY: see above; `copy` waits, so the slice outlives the transfer.
            unsafe {
                sys::cuMemcpyHtoDAsync_v2(
                    address as u64,
                    bytes.as_ptr().cast(),
                    bytes.len(),
                    stream,
                )
            }
        })
    }

    /// `target` must be valid for writing `len` bytes, too.
    pub(in crate::device) unsafe fn download(
        &self,
        address: usize,
        target: *mut u8,
        len: usize,
    ) -> Result<()> {
        self.copy("copying from the GPU", |stream| {
            // SAFETY: see above; `copy` waits, so the target outlives the transfer.
            unsafe { sys::cuMemcpyDtoHAsync_v2(target.cast(), address as u64, len, stream) }
        })
    }

    fn copy(&self, doing: &str, start: impl FnOnce(sys::CUstream) -> sys::CUresult) -> Result<()> {
        let _current = self.gpu().enter()?;
        if self.is_capturing() {
            // The graph would keep the host's address, and use it long after it is gone.
            bail!(Device, "{doing}: the stream is being captured into a graph");
        }
        check(doing, start(self.raw()))?;
        self.synchronize()
    }
}
