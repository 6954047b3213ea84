//! Finds the copies that make a loop wait for its device.

use std::cell::Cell;
use std::fmt;
use std::panic::Location;

use xp_device::OnDrop;

thread_local! {
    static FORBIDDEN_AT: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) };
}

/// Runs `work`, which is to copy no elements to or from the host, or between devices. On `cpu` and
/// `sim` the same calls count as on a GPU. Only this thread is watched.
///
/// # Panics
///
/// At the first such copy, before it is made, naming the line that asked for it.
#[track_caller]
pub fn assert_no_transfers<R>(work: impl FnOnce() -> R) -> R {
    let outer = FORBIDDEN_AT.replace(Some(Location::caller()));
    let _restore = OnDrop(|| FORBIDDEN_AT.set(outer));
    work()
}

/// Announces a copy of `len` bytes. All functions between this and the user's code track their caller.
#[track_caller]
pub(crate) fn note(len: usize, way: impl fmt::Display) {
    if let Some(assertion) = FORBIDDEN_AT.get() {
        let (bytes, line) = (if len == 1 { "byte is" } else { "bytes are" }, Location::caller());
        panic!(
            "{len} {bytes} copied {way} at {line}, within the `assert_no_transfers` at {assertion}"
        );
    }
}
