//! Failed checks: those of checked mode, and those that Rust kernels always make. The kernel writes
//! a [`Record`] and ends the thread; the host reads it when it next waits. The kernel's side is
//! include/xp/record.cuh.

use std::cell::UnsafeCell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use super::grid::place;
use super::{Params, Stream, recording};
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
            None => Ok(if cfg!(debug_assertions) { Mode::On } else { Mode::Off }),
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

/// The numbers that a kernel sends from a site, and what makes text of them.
pub(crate) type Payload = [u64; 32];
pub(crate) type Describe = Arc<dyn Fn(&Payload) -> String + Send + Sync>;

static SITES: Mutex<Vec<Describe>> = Mutex::new(Vec::new());

/// Numbers the sites, and returns the number of the first.
pub(crate) fn add_sites(sites: impl Iterator<Item = Describe>) -> u32 {
    let mut all = SITES.lock();
    let first = all.len() as u32;
    all.extend(sites);
    first
}

pub(super) fn describe(site: u32, payload: &Payload) -> String {
    let describe = SITES.lock().get(site as usize).cloned();
    describe.map_or("a check failed".into(), |describe| describe(payload))
}

/// That of the record for launches on `stream`. Without a stream nothing will be launched.
#[inline]
pub(crate) fn record_address(stream: Option<&Stream>) -> usize {
    match stream.and_then(Stream::queue) {
        Some(queue) => queue.gpu().record().address(),
        None if recording::is_on() => recording::record_address(),
        None => ON_HOST.with(Record::address),
    }
}

/// The site of an array parameter; include/xp/guard.cuh sends its numbers.
fn array_site(array: String) -> Describe {
    Arc::new(move |payload| {
        let [index, length, axis] = [0, 1, 2].map(|at| payload[at] as i64);
        let along = if axis < 0 { String::new() } else { format!(" along axis {axis}") };
        format!("{array} has length {length}{along}, but was given index {index}")
    })
}

/// What a kernel's array parameters need in order to report a failed check.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guards {
    first_site: u32,
}

impl Guards {
    /// The size of an `xp::Guard`.
    pub(crate) const BYTES: usize = 16;

    /// `None` unless checks are on. `params` says how a message calls each parameter.
    pub(crate) fn new(kernel: &str, params: impl Iterator<Item = String>) -> Result<Option<Self>> {
        /// The first number of each list that has been seen.
        static KNOWN: LazyLock<Mutex<HashMap<Vec<String>, u32>>> = LazyLock::new(Mutex::default);
        Ok(Mode::current()?.is_on().then(|| {
            let list = params.map(|param| format!("kernel `{kernel}`: {param}")).collect();
            let add = |list: &Vec<_>| add_sites(list.iter().cloned().map(array_site));
            let first_site = *KNOWN.lock().entry(list).or_insert_with_key(add);
            Self { first_site }
        }))
    }

    /// Appends the `xp::Guard` of one parameter.
    pub(crate) fn push(
        self,
        to: &mut Params,
        param: usize,
        stream: Option<&Stream>,
        cooperative: bool,
    ) {
        to.push_words([record_address(stream)]);
        to.push_bytes(&(self.first_site + param as u32).to_ne_bytes());
        to.push_bytes(&u32::from(cooperative).to_ne_bytes());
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
