//! A static value that a forked child can use, whatever the parent's other threads were doing.
//!
//! A fork does not wait for threads that work for a GPU. In the child, a `LazyLock` that such a thread
//! was filling would stay locked for ever.

use std::ops::Deref;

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
