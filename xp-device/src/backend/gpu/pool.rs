//! The stream-ordered pool that GPU arrays come from.

use std::sync::{Arc, Once, Weak};

use parking_lot::Mutex;

use super::calls::OUT_OF_MEMORY;
use super::driver::DriverPool;
use super::{Gpu, Queue, memory};
use crate::runtime::budget::Budget;
use crate::runtime::interface::{BackendDevice, BackendQueue};
use crate::runtime::pooled::Allocation;
use crate::{ErrorKind, PoolUsage, Result, bail};

pub(super) struct Pool {
    /// Without a pool of the driver's, allocations are plain ones, and freeing one waits.
    source: Option<Box<dyn DriverPool>>,
    pub(super) budget: Budget,
    /// Allocations that were dropped during a graph capture, where they cannot be freed.
    pub(super) postponed: Mutex<Vec<Allocation>>,
    /// The queues of xp's own streams, which may have spares.
    queues: Mutex<Vec<Weak<Queue>>>,
    /// For each foreign stream that has lately freed memory, the queue that did so last.
    foreign_queues: Mutex<Vec<Arc<Queue>>>,
    shared_with_peers: Once,
}

impl Pool {
    pub(super) fn new(source: Option<Box<dyn DriverPool>>) -> Self {
        let (postponed, queues, foreign_queues) = Default::default();
        Self {
            source,
            budget: Budget::new(),
            postponed,
            queues,
            foreign_queues,
            shared_with_peers: Once::new(),
        }
    }

    pub(super) fn enrol(&self, queue: &Arc<Queue>) {
        let mut queues = self.queues.lock();
        queues.retain(|known| known.strong_count() > 0);
        queues.push(Arc::downgrade(queue));
    }

    fn own_queues(&self) -> Vec<Arc<Queue>> {
        self.queues.lock().iter().filter_map(Weak::upgrade).collect()
    }

    fn note_foreign_free(&self, queue: &Queue) {
        const MOST: usize = 64;
        let mut queues = self.foreign_queues.lock();
        queues.retain(|known| known.id() != queue.id());
        if queues.len() == MOST {
            queues.remove(0);
        }
        queues.push(queue.to_arc());
        let _ = queue.publish();
    }

    /// Takes back all that is dropped but not yet freed. The context is current.
    pub(super) fn collect(&self) {
        self.free_postponed();
        for queue in self.own_queues() {
            if let Some(_open) = queue.keep_open().filter(|_| !queue.is_capturing()) {
                queue.spares.iter().for_each(|spares| spares.release(&queue));
            }
        }
    }

    #[inline]
    pub(super) fn free_postponed(&self) {
        self.postponed.lock().retain(|allocation| !memory::try_free(allocation));
    }

    /// The queue is open and not being captured, its context is current, and the size is not zero.
    pub(super) fn allocate(&self, queue: &Queue, size: usize) -> Result<u64> {
        let gpu = queue.gpu();
        self.budget.take(size, format_args!("{}", gpu.name()), || gpu.trim_pool())?;
        let held =
            self.budget.limit().and_then(|limit| Some(limit.max(self.usage().ok()?.total_bytes)));
        let address = self.supply(queue, size).inspect_err(|_| self.budget.give_back(size))?;
        // If the driver's pool has grown past the limit, it gives back what it could not reuse. A failure to do so means that
        // the context is lost, which the next call reports.
        if held.is_some_and(|held| self.usage().is_ok_and(|now| now.total_bytes > held)) {
            let _ = gpu.trim_pool();
        }
        Ok(address)
    }

    /// As [`allocate`](Self::allocate), without regard to the limit.
    fn supply(&self, queue: &Queue, size: usize) -> Result<u64> {
        let (gpu, mut address) = (queue.gpu(), 0);
        // SAFETY: see above; the pool lives for good.
        let mut allocate = || unsafe {
            match &self.source {
                Some(pool) => pool.allocate(&mut address, size, queue.raw()),
                None => (gpu.calls.allocate)(&mut address, size),
            }
        };
        let mut outcome = allocate();
        if outcome == OUT_OF_MEMORY {
            // Frees that are still queued, or scattered over the pool, may make room.
            gpu.trim_pool()?;
            outcome = allocate();
        }
        if outcome == OUT_OF_MEMORY {
            bail!(OutOfMemory, "{} has no room for {size} bytes", gpu.name());
        }
        gpu.calls.check("allocating GPU memory", outcome).map(|()| address)
    }

    /// Frees an allocation, or keeps it among the queue's spares.
    ///
    /// # Safety
    ///
    /// The queue is open, not being captured, and behind every use of the memory. Its context is current.
    #[inline]
    pub(super) unsafe fn take_back(&self, queue: &Queue, size: usize, address: u64) {
        let is_worth_keeping = size <= Spares::LARGEST || self.source.is_none();
        let surplus = match queue.spares.as_ref().filter(|_| is_worth_keeping) {
            Some(spares) => spares.keep(size, address),
            None => Some((size, address)),
        };
        if let Some((size, address)) = surplus {
            // SAFETY: the caller promises the same, as did those who left the spares.
            unsafe { self.free(queue, size, address) };
        }
        if queue.spares.is_none() {
            self.note_foreign_free(queue);
        }
    }

    /// # Safety
    ///
    /// As for [`take_back`](Self::take_back).
    unsafe fn free(&self, queue: &Queue, size: usize, address: u64) {
        self.budget.give_back(size);
        // SAFETY: the caller promises the same. A failure means that the context is lost.
        unsafe {
            match &self.source {
                Some(pool) => pool.free(address, queue.raw()),
                None => {
                    (queue.gpu().calls.synchronize_stream)(queue.raw());
                    (queue.gpu().calls.free)(address);
                }
            }
        }
    }

    pub(super) fn usage(&self) -> Result<PoolUsage> {
        let used_bytes = self.budget.used();
        let plain = PoolUsage { used_bytes, total_bytes: used_bytes };
        self.source.as_ref().map_or(Ok(plain), |pool| pool.usage())
    }
}

impl Gpu {
    /// Gives back what is kept for reuse. This ruins no capture, and leaves failed checks for the next wait.
    pub(crate) fn trim_pool(&self) -> Result<()> {
        let _current = self.enter()?;
        self.pool().collect();
        self.drain()?;
        let Some(pool) = &self.pool().source else { return Ok(()) };
        // The driver counts memory as free only once the host has waited for the very stream that freed it.
        let foreign = std::mem::take(&mut *self.pool().foreign_queues.lock());
        self.pool().own_queues().iter().chain(&foreign).try_for_each(|queue| queue.observe())?;
        pool.trim()
    }

    /// Runs an `attempt` that allocates outside the pool. If it fails, and the pool has memory to give back,
    /// it is repeated. Libraries do not always say that they lacked memory, so any failure of the device counts.
    #[inline]
    pub(crate) fn with_room<T>(&self, attempt: impl Fn() -> Result<T>) -> Result<T> {
        attempt().or_else(|why| {
            let made_room = || -> Result<bool> {
                let before = self.pool().usage()?.total_bytes;
                self.trim_pool()?;
                Ok(self.pool().usage()?.total_bytes < before)
            };
            let may_lack_room = matches!(why.kind(), ErrorKind::OutOfMemory | ErrorKind::Device);
            if may_lack_room && made_room().unwrap_or(false) { attempt() } else { Err(why) }
        })
    }

    /// Gives back what is kept for reuse, if that is much and the GPU has little else. Work that allocates outside
    /// the pool and cannot be repeated calls this first.
    pub(crate) fn leave_room(&self) -> Result<()> {
        const AMPLE: usize = 512 << 20;
        let PoolUsage { used_bytes, total_bytes } = self.pool().usage()?;
        if total_bytes.saturating_sub(used_bytes) > AMPLE && self.properties()?.free_bytes < AMPLE {
            self.trim_pool()?;
        }
        Ok(())
    }

    /// Lets other GPUs reach the pool's memory, where they are peers. Enabling peer access between contexts,
    /// as other libraries do, does not cover a pool. It slows allocations, so it is left until memory is lent, or copied to a peer.
    pub(super) fn grant_peer_access(&self) {
        let Pool { source: Some(pool), shared_with_peers, .. } = self.pool() else { return };
        shared_with_peers.call_once(|| {
            let _current = self.enter();
            pool.grant_to_peers(self);
        });
    }
}

/// Allocations that were freed on one stream, for it to take again, each with its size. A round trip through
/// the driver's pool would cost a quarter of a small call.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<(usize, u64)>>);

impl Spares {
    /// Larger allocations go back to the driver's pool, if there is one.
    const LARGEST: usize = 1 << 20;
    const MOST: usize = 16;

    pub(super) fn take(&self, size: usize) -> Option<u64> {
        let mut spares = self.0.lock();
        let at = spares.iter().rposition(|spare| spare.0 == size)?;
        Some(spares.remove(at).1)
    }

    /// Returns the oldest spare, if there are too many now.
    fn keep(&self, size: usize, address: u64) -> Option<(usize, u64)> {
        let mut spares = self.0.lock();
        spares.push((size, address));
        (spares.len() > Self::MOST).then(|| spares.remove(0))
    }

    /// Frees all spares. They belong to `queue`, which is open and whose context is current.
    pub(super) fn release(&self, queue: &Queue) {
        for (size, address) in self.0.lock().drain(..) {
            // SAFETY: the stream is behind every use.
            unsafe { queue.gpu().pool().free(queue, size, address) };
        }
    }
}
