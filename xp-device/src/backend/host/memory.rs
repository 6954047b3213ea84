//! Host memory. Large blocks are pooled, since faulting in fresh pages costs several times more
//! than a kernel that fills them.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr;

use parking_lot::Mutex;

use super::device::Host;
use crate::runtime::budget::Budget;
use crate::runtime::fork;
use crate::runtime::pooled::{Allocation, Pooled};
use crate::{PoolUsage, Result, bail};

const ALIGNMENT: usize = 64;
/// The smallest block that is pooled. The C allocator reuses smaller ones by itself.
const POOLED_FROM: usize = 64 << 10;
const POOL_LIMIT: usize = 1 << 30;
const POOL_ENTRIES: usize = 64;

/// The most recently freed are last.
static POOL: Mutex<VecDeque<Block>> = Mutex::new(VecDeque::new());

/// It counts the capacity of all blocks that are in use.
pub(super) static BUDGET: Budget = Budget::new();

pub(crate) fn pool_usage() -> PoolUsage {
    let _no_fork = fork::postpone();
    let (kept, used_bytes) = (bytes(&POOL.lock()), BUDGET.used());
    PoolUsage { used_bytes, total_bytes: used_bytes + kept }
}

pub(super) fn release() {
    let _no_fork = fork::postpone();
    POOL.lock().clear();
}

fn bytes(pool: &VecDeque<Block>) -> usize {
    pool.iter().map(|free| free.capacity).sum()
}

/// Frees the oldest blocks that are kept, until the pool is within its limits.
fn shrink(pool: &mut VecDeque<Block>) {
    let room = BUDGET
        .limit()
        .map_or(POOL_LIMIT, |limit| limit.saturating_sub(BUDGET.used()).min(POOL_LIMIT));
    while pool.len() > POOL_ENTRIES || bytes(pool) > room {
        pool.pop_front();
    }
}

struct Block {
    start: usize,
    capacity: usize,
}

impl Block {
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

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it came from `calloc`, and this is its only owner.
        unsafe { libc::free(ptr::with_exposed_provenance_mut::<c_void>(self.start)) };
    }
}

/// Takes at least `len` bytes, aligned to a cache line. `len` is not 0.
pub(super) fn allocate(len: usize) -> Result<Pooled> {
    // Eight sizes to an octave: similar arrays share blocks, and waste at most an eighth.
    let capacity = len.next_multiple_of((1usize << len.ilog2() >> 3).max(ALIGNMENT));
    BUDGET.take(capacity, "the host", || {
        super::release_memory();
        Ok(())
    })?;
    let pooled = || {
        let _no_fork = (capacity >= POOLED_FROM).then(fork::postpone)?;
        let mut pool = POOL.lock();
        let found =
            pool.iter().rposition(|free| free.capacity == capacity).and_then(|at| pool.remove(at));
        shrink(&mut pool);
        found
    };
    let block = pooled().or_else(|| Block::new(capacity)).or_else(|| {
        super::release_memory();
        Block::new(capacity)
    });
    let Some(block) = block else {
        BUDGET.give_back(capacity);
        bail!(OutOfMemory, "the host has no room for {len} bytes");
    };
    let start = ManuallyDrop::new(block).start;
    let allocation = Allocation { start, size: capacity, ..Allocation::default() };
    // SAFETY: `free` makes the same block of these numbers, and nothing else owns that block.
    Ok(unsafe { Pooled::new(&Host, allocation, start.next_multiple_of(ALIGNMENT)) })
}

/// Frees a block, or keeps it for reuse.
///
/// # Safety
///
/// [`allocate`] made the allocation, which is freed only once.
pub(super) unsafe fn free(allocation: &Allocation) {
    let block = Block { start: allocation.start, capacity: allocation.size };
    BUDGET.give_back(block.capacity);
    if !(POOLED_FROM..=POOL_LIMIT).contains(&block.capacity) {
        return;
    }
    let _no_fork = fork::postpone();
    let mut pool = POOL.lock();
    pool.push_back(block);
    shrink(&mut pool);
}
