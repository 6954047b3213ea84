//! Stands in for division.rs on processors whose integer division does not trap.

pub(super) fn during_launch<R>(launch: impl FnOnce() -> R) -> R {
    launch()
}

pub(super) fn on_this_thread<R>(work: impl FnOnce() -> R) -> R {
    work()
}
