//! State that a forked child can use, whatever the parent's other threads were doing.
//!
//! A child has only the thread that forked. A lock that another thread held stays locked for ever
//! there, and so does a `LazyLock` that another thread was filling.

use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, PoisonError};

use once_cell::race::OnceBox;

/// A value that is made on its first use. No thread waits for another: each of those that come at
/// once makes a value, and the first one to be ready is kept.
pub(super) struct Lazy<T> {
    value: OnceBox<T>,
    make: fn() -> T,
}

impl<T> Lazy<T> {
    pub(super) const fn new(make: fn() -> T) -> Self {
        Self { value: OnceBox::new(), make }
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.get_or_init(|| Box::new((self.make)()))
    }
}

/// A mutex of which each process has its own. A forked child finds it unlocked, with the default value.
pub(crate) struct ProcessMutex<T>(OnceBox<Generation<T>>);

struct Generation<T> {
    process: u32,
    mutex: Mutex<T>,
    /// It is filled only in a descendant of that process.
    next: ProcessMutex<T>,
}

impl<T: Default> ProcessMutex<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceBox::new())
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        let (process, mut link) = (std::process::id(), self);
        let own = || Box::new(Generation { process, mutex: Mutex::default(), next: Self::new() });
        loop {
            let generation = link.0.get_or_init(own);
            if generation.process == process && generation.next.0.get().is_none() {
                return generation.mutex.lock().unwrap_or_else(PoisonError::into_inner);
            }
            link = &generation.next;
        }
    }
}
