//! The threads that help with a launch: rayon's global pool, or in a forked child, where that pool has no
//! threads any more, one of xp's own.

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::fork;

/// `None` in the first process. A child that can start no threads has `Some(None)`.
fn pool_of_child() -> Option<Option<&'static ThreadPool>> {
    static POOL: Mutex<(usize, Option<&ThreadPool>)> = Mutex::new((0, None));
    let _no_fork = fork::postpone();
    let generation = Some(fork::generation()).filter(|&generation| generation > 0)?;
    let mut pool = POOL.lock();
    if pool.0 != generation {
        // The parent's pool cannot be dropped here, since that would signal its threads.
        let new = ThreadPoolBuilder::new().build().ok();
        *pool = (generation, new.map(|new| &*Box::leak(Box::new(new))));
    }
    Some(pool.1)
}

/// How many threads a launch can use.
pub(in crate::device) fn thread_count() -> usize {
    match pool_of_child() {
        None => rayon::current_num_threads(),
        Some(pool) => pool.map_or(1, ThreadPool::current_num_threads),
    }
}

/// Has some other thread run `task`, sooner or later.
pub(super) fn spawn(task: impl FnOnce() + Send + 'static) {
    match pool_of_child() {
        None => rayon::spawn(task),
        Some(Some(pool)) => pool.spawn(task),
        Some(None) => {}
    }
}
