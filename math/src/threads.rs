//! The threads that large jobs run on.
//!
//! A caller holds the locks of its arrays. The tasks of rayon's global pool may be waiting for those, so
//! a job can neither wait for that pool's threads nor let its caller run their tasks meanwhile.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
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
pub(crate) fn run<R: Send>(cost: usize, job: impl Fn(bool) -> R + Sync) -> R {
    match (cost >= WORTH_SHARING).then(pool).flatten() {
        None => job(false),
        Some(pool) if rayon::current_thread_index().is_none() => pool.install(|| job(true)),
        Some(pool) => std::thread::scope(|scope| {
            match std::thread::Builder::new().spawn_scoped(scope, || pool.install(|| job(true))) {
                Ok(thread) => thread.join().unwrap_or_else(|why| std::panic::resume_unwind(why)),
                Err(_) => job(false),
            }
        }),
    }
}

/// How many threads should take `count` tasks, in a job that was told whether it is `shared`.
pub(crate) fn workers(count: usize, shared: bool) -> usize {
    if shared { count.min(rayon::current_num_threads()) } else { 1 }
}

/// Calls `task` with each number below `count`, on as many threads as there are `states`. Each has one
/// of those to itself.
pub(crate) fn for_each<S: Send>(
    count: usize,
    states: &mut [S],
    task: impl Fn(&mut S, usize) + Sync,
) {
    use rayon::prelude::*;
    if let [state] = states {
        return (0..count).for_each(|at| task(state, at));
    }
    // A thread takes several tasks at a time, so that small ones do not contend for the counter.
    let (next, batch) = (AtomicUsize::new(0), count.div_ceil(16 * states.len()));
    states.par_iter_mut().with_max_len(1).for_each(|state| {
        let firsts = std::iter::repeat_with(|| next.fetch_add(batch, Relaxed));
        for first in firsts.take_while(|&first| first < count) {
            (first..count.min(first + batch)).for_each(|at| task(state, at));
        }
    });
}
