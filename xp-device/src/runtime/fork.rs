//! Keeps `cpu` and `sim` working in a forked child.
//!
//! A child has only the thread that forked. Whatever another thread had locked would stay locked, and the
//! array that it was writing half written. So a fork waits until no other thread is working on the host.
//! This uses bare atomics, since unlocking a real lock in the child could hand it to a thread that is gone.

use std::cell::Cell;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

/// The threads that are postponing a fork.
static WORKING: AtomicUsize = AtomicUsize::new(0);
/// The threads that want to fork.
static FORKING: AtomicUsize = AtomicUsize::new(0);
/// How many forks lie between the first process that used xp and this one.
static GENERATION: AtomicUsize = AtomicUsize::new(0);

const PAUSE: Duration = Duration::from_micros(100);

thread_local! {
    /// How many of [`Postponed`] this thread has.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

pub(crate) struct Postponed(());

/// Until the result is dropped, a fork by another thread waits.
#[inline]
pub(crate) fn postpone() -> Postponed {
    static HANDLERS: Once = Once::new();
    // SAFETY: the handlers touch only atomics and a thread-local without a destructor.
    HANDLERS.call_once(|| unsafe {
        libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child));
    });
    if DEPTH.replace(DEPTH.get() + 1) == 0 {
        WORKING.fetch_add(1, SeqCst);
        while FORKING.load(SeqCst) > 0 {
            WORKING.fetch_sub(1, SeqCst);
            thread::sleep(PAUSE);
            WORKING.fetch_add(1, SeqCst);
        }
    }
    Postponed(())
}

impl Drop for Postponed {
    #[inline]
    fn drop(&mut self) {
        if DEPTH.replace(DEPTH.get() - 1) == 1 {
            WORKING.fetch_sub(1, SeqCst);
        }
    }
}

/// A number that is 0 in the first process, and differs between a child and its parent.
pub(crate) fn generation() -> usize {
    GENERATION.load(SeqCst)
}

extern "C" fn before_fork() {
    FORKING.fetch_add(1, SeqCst);
    // A fork from within a launch cannot wait: the others may be waiting for that launch's arrays.
    while DEPTH.get() == 0 && WORKING.load(SeqCst) > 0 {
        thread::sleep(PAUSE);
    }
}

extern "C" fn in_parent() {
    FORKING.fetch_sub(1, SeqCst);
}

extern "C" fn in_child() {
    FORKING.store(0, SeqCst);
    WORKING.store(DEPTH.get().min(1), SeqCst);
    GENERATION.fetch_add(1, SeqCst);
}
