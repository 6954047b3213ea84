//! Dropping a value only when the GPU is done with it, without waiting for that.
//!
//! The pool's memory is freed in a stream's order. Pinned and adopted memory, modules and plans cannot be.
//! So their owners are retired: dropped at once if their work has run, and else at a later wait.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::{mem, ptr};

use parking_lot::Mutex;

use super::foreign_graph;
use super::interface::{BackendQueue, Fence};

/// Keeps something of another library's alive.
pub struct Owner {
    _value: Mutex<Box<dyn Send>>,
}

impl Owner {
    /// Takes over `value`, which is dropped along with the result.
    pub fn new(value: impl Send + 'static) -> Self {
        Self { _value: Mutex::new(Box::new(value)) }
    }
}

/// How owners are dropped once a GPU's driver has started. Another library's deleter calls that driver, and the
/// back end sees to it that this ruins no capture.
pub(crate) static DROP_OWNER: OnceLock<fn(Owner)> = OnceLock::new();

/// An owner, and the work that it waits for.
struct Retired {
    /// The queues that have no fence yet, as when they were being captured.
    queues: Vec<Arc<dyn BackendQueue>>,
    fences: Vec<Arc<dyn Fence>>,
    owner: Owner,
}

static RETIRED: Mutex<Vec<Retired>> = Mutex::new(Vec::new());
/// Whether [`release_retired`] may have something to do.
pub(crate) static ANY_RETIRED: AtomicBool = AtomicBool::new(false);

/// Drops `owner` once the work that these queues have now is done.
pub(crate) fn retire(queues: Vec<Arc<dyn BackendQueue>>, owner: Owner) {
    Retired { queues, fences: Vec::new(), owner }.release();
}

impl Retired {
    /// Drops the owner if the work is done, and else leaves it for later.
    fn release(mut self) {
        self.queues.retain(|queue| queue.fence().map(|fence| self.fences.extend(fence)).is_err());
        self.fences.retain(|fence| !fence.has_passed());
        if self.queues.is_empty() && self.fences.is_empty() {
            DROP_OWNER.get().copied().unwrap_or(drop)(self.owner);
        } else {
            RETIRED.lock().push(self);
            ANY_RETIRED.store(true, Ordering::Release);
        }
    }
}

/// Drops the owners whose work is done. They may run any code, so the caller holds no lock. Returns false
/// if there were none at all.
pub fn release_retired() -> bool {
    let any = ANY_RETIRED.swap(false, Ordering::AcqRel);
    if any {
        foreign_graph::release_destroyed();
        let all = mem::take(&mut *RETIRED.lock());
        all.into_iter().for_each(Retired::release);
    }
    any
}

/// Remembers which queues have been given work that needs some code: a module, a plan or a graph.
#[derive(Default)]
pub(crate) struct InUse {
    /// The queues, and the length at which the list is next cleared of those that have ended.
    queues: Mutex<(Vec<Arc<dyn BackendQueue>>, usize)>,
    /// The address of the queue that was noted last, which spares a repeated launch the lock.
    last: AtomicUsize,
    /// Whether another library's graph refers to the code.
    is_captured: AtomicBool,
}

impl InUse {
    /// Notes that `queue` is about to get such work.
    #[inline]
    pub(crate) fn note(&self, queue: &(impl BackendQueue + ?Sized)) {
        if queue.is_building() {
            // A graph of xp's holds all that it runs.
        } else if queue.is_capturing() {
            self.is_captured.store(true, Ordering::Relaxed);
        } else if self.last.load(Ordering::Acquire) != ptr::from_ref(queue).addr() {
            self.add(queue.share());
        }
    }

    #[cold]
    fn add(&self, queue: Arc<dyn BackendQueue>) {
        let (queues, limit) = &mut *self.queues.lock();
        if queues.len() >= *limit {
            queues.sort_unstable_by_key(|known| Arc::as_ptr(known).addr());
            queues.dedup_by_key(|known| Arc::as_ptr(known).addr());
            queues.retain(|known| !known.has_ended());
            *limit = 2 * queues.len() + 16;
        }
        let address = Arc::as_ptr(&queue).addr();
        queues.push(queue);
        self.last.store(address, Ordering::Release);
    }

    /// Drops the code's `owner` once that work is done; never, if another library has captured some.
    pub(crate) fn retire(&mut self, owner: impl Send + 'static) {
        if *self.is_captured.get_mut() {
            return mem::forget(owner);
        }
        // A program that never waits would else keep all code that it ever dropped.
        release_retired();
        retire(mem::take(&mut self.queues.get_mut().0), Owner::new(owner));
    }
}
