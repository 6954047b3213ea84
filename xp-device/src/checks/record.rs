//! Failed checks: those of checked mode, and those that Rust kernels always make. The kernel writes
//! a [`Record`] and ends the thread; the host reads it when it next waits. The kernel's side is
//! xp-jit/include/xp/record.cuh.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use super::sites::{Payload, describe};
use crate::grid::place;
use crate::{Result, bail};

thread_local! {
    /// The record of this thread's launches on the host, each of which is over before the next begins.
    pub(crate) static ON_HOST: Record = const { Record::new() };
}

pub(crate) const EMPTY: u32 = 0;
const CLAIMED: u32 = 1;
pub(crate) const WRITTEN: u32 = 2;

#[repr(C, align(16))]
pub(crate) struct Record {
    state: AtomicU32,
    site: AtomicU32,
    details: UnsafeCell<Details>,
    sink: UnsafeCell<[u128; 16]>,
    /// Null, or a number that a kernel changes as it writes the record.
    alarm: AtomicPtr<u32>,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Details {
    block: [u32; 3],
    thread: [u32; 3],
    payload: Payload,
}

// SAFETY: the details are touched only by whoever has moved the state to CLAIMED, and the host never
// touches the sink.
unsafe impl Sync for Record {}

impl Record {
    pub(crate) const fn new() -> Self {
        let details = Details { block: [0; 3], thread: [0; 3], payload: [0; 32] };
        Self {
            state: AtomicU32::new(EMPTY),
            site: AtomicU32::new(0),
            details: UnsafeCell::new(details),
            sink: UnsafeCell::new([0; 16]),
            alarm: AtomicPtr::new(std::ptr::null_mut()),
        }
    }

    /// Has a kernel change `alarm`, which it can reach, whenever it writes this record.
    pub(crate) fn wire_to(&self, alarm: &'static AtomicU32) {
        self.alarm.store(alarm.as_ptr(), Ordering::Release);
    }

    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    /// The first check that has failed since this was last called.
    pub(crate) fn take(&self) -> Result<()> {
        if self
            .state
            .compare_exchange(WRITTEN, CLAIMED, Ordering::Acquire, Ordering::Relaxed)
            .is_err()
        {
            return Ok(());
        }
        // SAFETY: this thread has claimed the record.
        let Details { block, thread, payload } = unsafe { self.details.get().read_volatile() };
        let site = self.site.load(Ordering::Relaxed);
        self.state.store(EMPTY, Ordering::Release);
        let failure = describe(site, &payload);
        bail!(Fault, "{failure}, by thread {}, in block {}", place(thread), place(block))
    }
}
