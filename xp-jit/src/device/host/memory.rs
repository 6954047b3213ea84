//! Host memory. Large blocks are pooled, since faulting in fresh pages costs several times more
//! than a kernel that fills them.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::fork;
use crate::{PoolUsage, Result, error};

const ALIGNMENT: usize = 64;
/// Below this, the C allocator reuses memory by itself.
const POOLED_FROM: usize = 64 << 10;
const POOL_LIMIT: usize = 1 << 30;
const POOL_ENTRIES: usize = 64;

/// The most recently freed are last.
static POOL: Mutex<VecDeque<Allocation>> = Mutex::new(VecDeque::new());

/// The capacity of all blocks.
static USED: AtomicUsize = AtomicUsize::new(0);

pub(in crate::device) fn pool_usage() -> PoolUsage {
    let _no_fork = fork::postpone();
    let (kept, used_bytes) = (bytes(&POOL.lock()), USED.load(Relaxed));
    PoolUsage { used_bytes, total_bytes: used_bytes + kept }
}

pub(super) fn release() {
    let _no_fork = fork::postpone();
    POOL.lock().clear();
}

fn bytes(pool: &VecDeque<Allocation>) -> usize {
    pool.iter().map(|free| free.capacity).sum()
}

struct Allocation {
    start: usize,
    capacity: usize,
}

impl Allocation {
    /// Zeroed, so that the bytes count as initialised. For large sizes that costs nothing.
    fn new(capacity: usize) -> Option<Self> {
        // SAFETY: `calloc` has no preconditions.
        let start = unsafe { libc::calloc(capacity + ALIGNMENT, 1) }.expose_provenance();
        #[cfg(target_os = "linux")]
        if start != 0 && capacity >= 4 << 20 {
            let pages = ptr::with_exposed_provenance_mut(start.next_multiple_of(4096));
            // SAFETY: the range is within the allocation, and the advice changes no contents.
            unsafe { libc::madvise(pages, capacity - 4096, libc::MADV_HUGEPAGE) };
        }
        (start != 0).then(|| Self { start, capacity })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it came from `calloc`, and this is its only owner.
        unsafe { libc::free(ptr::with_exposed_provenance_mut::<c_void>(self.start)) };
    }
}

/// At least the bytes that were asked for, aligned to a cache line. `None` only while dropped.
pub(in crate::device) struct Block(Option<Allocation>);

impl Block {
    pub(in crate::device) fn new(len: usize) -> Result<Self> {
        // Eight sizes to an octave: similar arrays share blocks, and waste at most an eighth.
        let capacity = len.next_multiple_of((1usize << len.ilog2() >> 3).max(ALIGNMENT));
        let pooled = || {
            let _no_fork = (capacity >= POOLED_FROM).then(fork::postpone)?;
            let mut pool = POOL.lock();
            let at = pool.iter().rposition(|free| free.capacity == capacity)?;
            pool.remove(at)
        };
        let allocation = pooled().or_else(|| Allocation::new(capacity)).or_else(|| {
            super::release_memory();
            Allocation::new(capacity)
        });
        let allocation = allocation
            .ok_or_else(|| error!(OutOfMemory, "the host has no room for {len} bytes"))?;
        USED.fetch_add(capacity, Relaxed);
        Ok(Self(Some(allocation)))
    }

    pub(in crate::device) fn address(&self) -> usize {
        self.0.as_ref().map_or(0, |allocation| allocation.start.next_multiple_of(ALIGNMENT))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        USED.fetch_sub(self.0.as_ref().map_or(0, |used| used.capacity), Relaxed);
        let worth_keeping = |free: &Allocation| (POOLED_FROM..=POOL_LIMIT).contains(&free.capacity);
        let Some(allocation) = self.0.take().filter(worth_keeping) else { return };
        let _no_fork = fork::postpone();
        let mut pool = POOL.lock();
        pool.push_back(allocation);
        while pool.len() > POOL_ENTRIES || bytes(&pool) > POOL_LIMIT {
            pool.pop_front();
        }
    }
}
