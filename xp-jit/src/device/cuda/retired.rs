//! Dropping a value only when the GPU is done with it, without waiting for that.
//!
//! The pool's memory is freed in a stream's order. Pinned and adopted memory, modules and plans cannot be.
//! So their owners are retired: dropped at once if their work has run, and else at a later wait.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::driver::Relaxed;
use super::{Event, Queue, foreign_graph};
use crate::device::Owner;

/// An owner, and the work that it waits for.
struct Retired {
    /// The queues that have no fence yet, as when they were being captured.
    queues: Vec<Arc<Queue>>,
    fences: Vec<Arc<Event>>,
    owner: Owner,
}

static RETIRED: Mutex<Vec<Retired>> = Mutex::new(Vec::new());
/// Whether [`release_retired`] may have something to do.
pub(super) static ANY_RETIRED: AtomicBool = AtomicBool::new(false);

/// Drops `owner` once the work that these queues have now is done.
pub(super) fn retire(queues: Vec<Arc<Queue>>, owner: Owner) {
    Retired { queues, fences: Vec::new(), owner }.release();
}

impl Retired {
    /// Drops the owner if the work is done, and else leaves it for later.
    fn release(mut self) {
        self.queues.retain(|queue| queue.fence().map(|fence| self.fences.extend(fence)).is_err());
        self.fences.retain(|fence| !fence.has_passed());
        if self.queues.is_empty() && self.fences.is_empty() {
            // Another library's deleter calls the driver, and must not ruin a capture either.
            let _relaxed = Relaxed::if_started();
            drop(self.owner);
        } else {
            RETIRED.lock().push(self);
            ANY_RETIRED.store(true, Ordering::Release);
        }
    }
}

/// Drops the owners whose work is done. They may run any code, so the caller holds no lock. Returns false
/// if there were none at all.
pub(crate) fn release_retired() -> bool {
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
pub(in crate::device) struct InUse {
    /// The queues, and the length at which the list is next cleared of those that have ended.
    queues: Mutex<(Vec<Arc<Queue>>, usize)>,
    /// The address of the queue that was noted last, which spares a repeated launch the lock.
    last: AtomicUsize,
    /// Whether another library's graph refers to the code.
    is_captured: AtomicBool,
}

impl InUse {
    /// Notes that `queue` is about to get such work.
    #[inline]
    pub(in crate::device) fn note(&self, queue: &Arc<Queue>) {
        if queue.builder.is_some() {
            // A graph of xp's holds all that it runs.
        } else if queue.is_capturing() {
            self.is_captured.store(true, Ordering::Relaxed);
        } else if self.last.load(Ordering::Acquire) != Arc::as_ptr(queue).addr() {
            self.add(queue);
        }
    }

    #[cold]
    fn add(&self, queue: &Arc<Queue>) {
        let (queues, limit) = &mut *self.queues.lock();
        if queues.len() >= *limit {
            queues.sort_unstable_by_key(Arc::as_ptr);
            queues.dedup_by_key(|known| Arc::as_ptr(known));
            queues.retain(|known| !known.has_ended());
            *limit = 2 * queues.len() + 16;
        }
        queues.push(queue.clone());
        self.last.store(Arc::as_ptr(queue).addr(), Ordering::Release);
    }

    /// Drops the code's `owner` once that work is done; never, if another library has captured some.
    pub(in crate::device) fn retire(&mut self, owner: impl Send + 'static) {
        if *self.is_captured.get_mut() {
            return mem::forget(owner);
        }
        // A program that never waits would else keep all code that it ever dropped.
        release_retired();
        retire(mem::take(&mut self.queues.get_mut().0), Owner::new(owner));
    }
}
