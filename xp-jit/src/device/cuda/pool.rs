//! The stream-ordered pool that GPU arrays come from.

use std::mem::MaybeUninit;
use std::sync::{Arc, Weak};

use cudarc::driver::sys::{self, CUmemPool_attribute as Attribute};
use parking_lot::Mutex;

use super::driver::{OUT_OF_MEMORY, check, fetch};
use super::memory::Allocation;
use super::{Gpu, Queue};
use crate::{PoolUsage, Result, bail};

/// A pool of xp's own: raising the threshold of the default one would affect other libraries.
pub(super) struct Pool {
    raw: sys::CUmemoryPool,
    /// Allocations that were dropped during a graph capture, where they cannot be freed.
    pub(super) postponed: Mutex<Vec<Allocation>>,
    /// Those that may have spares.
    queues: Mutex<Vec<Weak<Queue>>>,
}

impl Pool {
    pub(super) fn new(ordinal: usize) -> Result<Self> {
        let doing = "creating a memory pool";
        // The struct's Rust fields differ between CUDA versions. Its first four ints do not: pinned
        // memory, no shared handle, located on a device, and which.
        let mut props = MaybeUninit::<sys::CUmemPoolProps>::zeroed();
        // Otherwise the pool gives its free memory back to the system at each synchronisation.
        let mut keep = u64::MAX;
        let threshold = Attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        // SAFETY: the struct is larger than four ints, and zero is the default for the rest. The
        // attribute is a `u64`.
        unsafe {
            props.as_mut_ptr().cast::<[i32; 4]>().write([1, 0, 1, ordinal as i32]);
            let raw = fetch(doing, |pool| sys::cuMemPoolCreate(pool, props.as_ptr()))?;
            check(doing, sys::cuMemPoolSetAttribute(raw, threshold, (&raw mut keep).cast()))?;
            Ok(Self { raw, postponed: Mutex::default(), queues: Mutex::default() })
        }
    }

    pub(super) fn enrol(&self, queue: &Arc<Queue>) {
        let mut queues = self.queues.lock();
        queues.retain(|known| known.strong_count() > 0);
        queues.push(Arc::downgrade(queue));
    }

    /// Takes back all that is dropped but not yet freed. The context is current.
    fn collect(&self) {
        self.free_postponed();
        let queues: Vec<_> = self.queues.lock().iter().filter_map(Weak::upgrade).collect();
        for queue in queues {
            if let Some(_open) = queue.keep_open().filter(|_| !queue.is_capturing()) {
                queue.spares.iter().for_each(|spares| spares.release(&queue));
            }
        }
    }

    #[inline]
    pub(super) fn free_postponed(&self) {
        self.postponed.lock().retain(|allocation| !allocation.free());
    }

    /// The queue is open, its context current, and the size not zero.
    pub(super) fn allocate(&self, queue: &Queue, size: usize, in_graph: bool) -> Result<u64> {
        let (gpu, mut address) = (queue.gpu(), 0);
        // SAFETY: see above; the pool lives for good.
        let mut allocate =
            || unsafe { sys::cuMemAllocFromPoolAsync(&mut address, size, self.raw, queue.raw()) };
        let mut outcome = allocate();
        if outcome as u32 == OUT_OF_MEMORY && !in_graph {
            // Frees that are still queued, or scattered over the pool, may make room.
            gpu.release_memory()?;
            outcome = allocate();
        }
        if outcome as u32 == OUT_OF_MEMORY {
            bail!(OutOfMemory, "cuda:{} has no room for {size} bytes", gpu.ordinal());
        }
        check("allocating GPU memory", outcome).map(|()| address)
    }
}

impl Gpu {
    pub(in crate::device) fn pool_usage(&self) -> Result<PoolUsage> {
        let (_current, pool) = (self.enter()?, self.pool());
        pool.collect();
        // SAFETY: the call fills in a `u64` for these attributes.
        let bytes = |which| unsafe {
            let ask = |to: *mut u64| sys::cuMemPoolGetAttribute(pool.raw, which, to.cast());
            fetch("asking about the memory pool", ask).map(|bytes| bytes as usize)
        };
        Ok(PoolUsage {
            used_bytes: bytes(Attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?,
            total_bytes: bytes(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?,
        })
    }

    pub(in crate::device) fn release_memory(&self) -> Result<()> {
        let _current = self.enter()?;
        self.pool().collect();
        self.synchronize()?;
        // SAFETY: this releases only memory that nothing uses.
        check("releasing memory", unsafe { sys::cuMemPoolTrimTo(self.pool().raw, 0) })
    }
}

/// Small allocations that were freed on one stream, for it to take again. A round trip through the
/// driver's pool would cost a quarter of a small call.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<(usize, u64)>>);

impl Spares {
    const LARGEST: usize = 1 << 20;
    const MOST: usize = 16;

    pub(super) fn take(&self, size: usize) -> Option<u64> {
        let mut spares = self.0.lock();
        let at = spares.iter().rposition(|spare| spare.0 == size)?;
        Some(spares.remove(at).1)
    }

    /// Returns what has to be freed after all: this allocation, or the oldest spare.
    pub(super) fn keep(&self, size: usize, address: u64) -> Option<u64> {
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
