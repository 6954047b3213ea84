//! Memory that is not the pool's, and so cannot be freed in a stream's order: another library's, or
//! pinned. Its owner is dropped only when the streams are done with it, and nobody waits for that.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys;
use parking_lot::Mutex;

use super::{Event, Gpu, Queue, Users};
use crate::Result;
use crate::device::Owner;

pub(in crate::device) struct Kept {
    pub users: Users,
    /// `None` only while dropped.
    owner: Option<Owner>,
}

impl Kept {
    /// The memory is ready on `queue`, or else now.
    pub(in crate::device) fn new(owner: Owner, queue: Option<&Arc<Queue>>) -> Self {
        if !queue.is_some_and(|queue| queue.is_capturing()) {
            release_retired();
        }
        Self { users: queue.map(Users::of).unwrap_or_default(), owner: Some(owner) }
    }
}

/// Pages of the host's memory, which begin uninitialised.
pub(in crate::device) struct Pinned {
    gpu: &'static Gpu,
    pub address: usize,
}

impl Pinned {
    pub(in crate::device) fn new(gpu: &'static Gpu, len: usize) -> Result<Self> {
        Ok(Self { gpu, address: gpu.pin(len)?.expose_provenance() })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if let Ok(_current) = self.gpu.enter() {
            // SAFETY: this is the only owner, and no stream uses the memory any more.
            unsafe { sys::cuMemFreeHost(std::ptr::with_exposed_provenance_mut(self.address)) };
        }
    }
}

/// An owner, and the work that it waits for.
struct Retired {
    /// Those that have no fence yet, as when they were being captured.
    queues: Vec<Arc<Queue>>,
    fences: Vec<Arc<Event>>,
    _owner: Option<Owner>,
}

static RETIRED: Mutex<Vec<Retired>> = Mutex::new(Vec::new());
static ANY_RETIRED: AtomicBool = AtomicBool::new(false);

impl Retired {
    /// Drops the owner if the work is done, and else leaves it for later.
    fn release(mut self) {
        self.queues.retain(|queue| queue.fence().map(|fence| self.fences.extend(fence)).is_err());
        self.fences.retain(|fence| !fence.is_done().unwrap_or(true));
        if !self.queues.is_empty() || !self.fences.is_empty() {
            RETIRED.lock().push(self);
            ANY_RETIRED.store(true, Ordering::Release);
        }
    }
}

/// Drops the owners whose work is done. They may run any code, so the caller holds no lock. False if
/// there were none at all.
pub(crate) fn release_retired() -> bool {
    let any = ANY_RETIRED.swap(false, Ordering::AcqRel);
    if any {
        let all = mem::take(&mut *RETIRED.lock());
        all.into_iter().for_each(Retired::release);
    }
    any
}

impl Drop for Kept {
    fn drop(&mut self) {
        let queues = self.users.to_vec();
        Retired { queues, fences: Vec::new(), _owner: self.owner.take() }.release();
    }
}
