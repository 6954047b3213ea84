//! The threads that large jobs run on.
//!
//! A caller holds the locks of its arrays. The tasks of rayon's global pool may be waiting for those, so
//! a job can neither wait for that pool's threads nor let its caller run their tasks meanwhile.

use std::sync::{Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// About as many multiplications as it takes to wake threads, several times over.
const WORTH_SHARING: usize = 1 << 20;

/// This process's pool. A forked child has none of its parent's threads, so it makes its own.
fn pool() -> Option<&'static ThreadPool> {
    static POOL: Mutex<(u32, Option<&ThreadPool>)> = Mutex::new((0, None));
    let (process, pool) = &mut *POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if std::mem::replace(process, std::process::id()) != *process {
        let new = ThreadPoolBuilder::new().thread_name(|at| format!("xp-math-{at}")).build();
        *pool = new.ok().map(|new| &*Box::leak(Box::new(new)));
    }
    *pool
}

/// Runs a job of about `cost` multiplications, and tells it whether it may use rayon.
pub(crate) fn run(cost: usize, job: impl FnOnce(bool) + Send) {
    match (cost >= WORTH_SHARING).then(pool).flatten() {
        None => job(false),
        Some(pool) if rayon::current_thread_index().is_none() => pool.install(|| job(true)),
        Some(pool) => std::thread::scope(|scope| {
            scope.spawn(|| pool.install(|| job(true)));
        }),
    }
}

/// Calls `task` with each number below `count`, and with some `state` that it has to itself.
pub(crate) fn for_each<S>(
    count: usize,
    shared: bool,
    state: impl Fn() -> S + Sync + Send,
    task: impl Fn(&mut S, usize) + Sync + Send,
) {
    use rayon::prelude::*;
    if shared && count > 1 {
        (0..count).into_par_iter().for_each_init(state, task);
    } else {
        let mut state = state();
        (0..count).for_each(|at| task(&mut state, at));
    }
}
