//! Failed checks: those of checked mode, and those that Rust kernels always make. The kernel writes
//! a [`Record`] and ends the thread; the host reads it when it next waits. The kernel's side is
//! include/xp/record.cuh.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use super::Params;
use super::grid::place;
use super::sites::{Describe, Payload, Sites, describe};
use crate::compile::variable;
use crate::{Result, bail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Off,
    On,
    /// Besides, each launch is waited for.
    Sync,
}

impl Mode {
    #[inline]
    pub(crate) fn current() -> Result<Self> {
        static MODE: LazyLock<Result<Mode>> = LazyLock::new(|| match variable("XP_CHECK") {
            None => Ok(Mode::On),
            Some(text) if text == "0" => Ok(Mode::Off),
            Some(text) if text == "1" => Ok(Mode::On),
            Some(text) if text == "sync" => Ok(Mode::Sync),
            Some(text) => bail!(Environment, "XP_CHECK is {text:?}; use 0, 1 or sync"),
        });
        MODE.clone()
    }

    pub(crate) fn is_on(self) -> bool {
        self != Self::Off
    }
}

/// Ends a message about an axis that is not there.
pub(crate) const MERGED_AXES: &str =
    "; the axes of a loop are merged unless the kernel has `reduce_dims(false)`";

/// The site of an array or an indexer; include/xp/guard.cuh sends its numbers.
fn indexed_site(name: String, is_merged: bool) -> Describe {
    const POSITION: i64 = -1;
    const AXIS: i64 = -2;
    Arc::new(move |payload| match [0, 1, 2].map(|at| payload[at] as i64) {
        [index, length, POSITION] => {
            format!("{name} has length {length}, but was given index {index}")
        }
        [axis, rank, AXIS] => {
            let advice = if is_merged { MERGED_AXES } else { "" };
            format!("{name} has rank {rank}, but was asked for axis {axis}{advice}")
        }
        [index, length, axis] => {
            format!("{name} has length {length} along axis {axis}, but was given index {index}")
        }
    })
}

/// What a kernel's arrays and indexers need in order to report a failed check.
#[derive(Debug)]
pub(crate) struct Guards(Arc<Sites>);

impl Guards {
    /// The size of an `xp::Guard`.
    pub(crate) const BYTES: usize = 16;

    /// `None` unless checks are on. `subjects` has how a message calls each array or indexer, and whether its
    /// axes may have been merged.
    pub(crate) fn new(kernel: &str, subjects: Vec<(String, bool)>) -> Result<Option<Self>> {
        let site =
            |(name, is_merged)| indexed_site(format!("kernel `{kernel}`: {name}"), is_merged);
        let sites = subjects.into_iter().map(site);
        Ok(Mode::current()?.is_on().then(|| Self(Arc::new(Sites::new(sites)))))
    }

    /// Appends the `xp::Guard` for the subject at this position. With `carry_on`, a failed check does not end
    /// its thread.
    pub(crate) fn push(&self, to: &mut Params, position: usize, carry_on: bool) {
        to.push_record();
        to.push_bytes(&(self.0.first() + position as u32).to_ne_bytes());
        to.push_bytes(&u32::from(carry_on).to_ne_bytes());
        to.sites.get_or_insert_with(|| self.0.clone());
    }
}

thread_local! {
    /// For launches on the host, which are over before this thread makes another.
    pub(super) static ON_HOST: Record = const { Record::new() };
}

pub(super) const EMPTY: u32 = 0;
const CLAIMED: u32 = 1;
pub(super) const WRITTEN: u32 = 2;

#[repr(C, align(16))]
pub(super) struct Record {
    state: AtomicU32,
    site: AtomicU32,
    details: UnsafeCell<Details>,
    sink: UnsafeCell<[u128; 16]>,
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
    pub(super) const fn new() -> Self {
        let details = Details { block: [0; 3], thread: [0; 3], payload: [0; 32] };
        Self {
            state: AtomicU32::new(EMPTY),
            site: AtomicU32::new(0),
            details: UnsafeCell::new(details),
            sink: UnsafeCell::new([0; 16]),
        }
    }

    pub(super) fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    /// The first check that has failed since this was last called.
    pub(super) fn take(&self) -> Result<()> {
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
