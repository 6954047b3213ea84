//! The threads that help with a launch: rayon's global pool, or in a forked child, where that pool has no
//! threads any more, one of xp's own.

use std::error::Error;
use std::sync::LazyLock;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::runtime::fork;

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

/// Whether rayon has threads for the caller. Its first use would panic if it could start none, as under a limit on
/// memory. An error without a cause only says that the global pool is there already.
fn has_rayon() -> bool {
    static HAS_STARTED: LazyLock<bool> = LazyLock::new(|| {
        ThreadPoolBuilder::new().build_global().err().is_none_or(|why| why.source().is_none())
    });
    rayon::current_thread_index().is_some() || *HAS_STARTED
}

/// How many threads a launch can use.
pub(crate) fn thread_count() -> usize {
    match pool_of_child() {
        None if has_rayon() => rayon::current_num_threads(),
        None => 1,
        Some(pool) => pool.map_or(1, ThreadPool::current_num_threads),
    }
}

/// Has some other thread run `task`, sooner or later. [`thread_count`] has said that there is one.
pub(super) fn spawn(task: impl FnOnce() + Send + 'static) {
    match pool_of_child() {
        None => rayon::spawn(task),
        Some(Some(pool)) => pool.spawn(task),
        Some(None) => {}
    }
}
