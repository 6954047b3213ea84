//! Checked mode. A kernel that finds an index out of range writes a [`Record`] and ends the thread;
//! the host reads it when it next waits. The kernel's side is include/xp/guard.cuh.

use std::cell::UnsafeCell;
use std::collections::HashMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;

use super::grid::place;
use super::{Params, Stream};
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

/// The kernel and the parameter that each site's number stands for.
static SITES: LazyLock<Mutex<Sites>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Sites {
    names: Vec<String>,
    /// The first number of each list that has been seen.
    known: HashMap<Vec<String>, u32>,
}

/// What a kernel's array parameters need in order to report a failed check.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Guards {
    first_site: u32,
}

impl Guards {
    /// `None` unless checks are on. `params` says how a message calls each parameter.
    pub(crate) fn new(kernel: &str, params: impl Iterator<Item = String>) -> Result<Option<Self>> {
        Ok(Mode::current()?.is_on().then(|| {
            let list = params.map(|param| format!("kernel `{kernel}`: {param}")).collect();
            let Sites { names, known } = &mut *SITES.lock();
            let first_site = *known.entry(list).or_insert_with_key(|list| {
                names.extend_from_slice(list);
                (names.len() - list.len()) as u32
            });
            Self { first_site }
        }))
    }

    /// Appends the `xp::Guard` of one parameter. Without a stream nothing will be launched.
    pub(crate) fn push(
        self,
        to: &mut Params,
        param: usize,
        stream: Option<&Stream>,
        cooperative: bool,
    ) {
        let record = match stream.and_then(Stream::queue) {
            Some(queue) => queue.gpu().record().map_or(0, Record::address),
            None => ON_HOST.with(Record::address),
        };
        to.push_words([record]);
        to.push_bytes(&(self.first_site + param as u32).to_ne_bytes());
        to.push_bytes(&u32::from(cooperative).to_ne_bytes());
    }
}

thread_local! {
    /// For launches on the host, which are over before this thread makes another.
    pub(super) static ON_HOST: Record = const { Record::new() };
}

const EMPTY: u32 = 0;
const CLAIMED: u32 = 1;
const WRITTEN: u32 = 2;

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
    index: i64,
    length: i64,
    axis: i64,
    block: [u32; 3],
    thread: [u32; 3],
}

// SAFETY: the details are touched only by whoever has moved the state to CLAIMED, and the host never
// touches the sink.
unsafe impl Sync for Record {}

impl Record {
    pub(super) const fn new() -> Self {
        let details = Details { index: 0, length: 0, axis: 0, block: [0; 3], thread: [0; 3] };
        Self {
            state: AtomicU32::new(EMPTY),
            site: AtomicU32::new(0),
            details: UnsafeCell::new(details),
            sink: UnsafeCell::new([0; 16]),
        }
    }

    fn address(&self) -> usize {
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
        let Details { index, length, axis, block, thread } =
            unsafe { self.details.get().read_volatile() };
        let site = self.site.load(Ordering::Relaxed) as usize;
        self.state.store(EMPTY, Ordering::Release);
        let site = SITES.lock().names.get(site).cloned().unwrap_or("an array".into());
        let along = if axis < 0 { String::new() } else { format!(" along axis {axis}") };
        bail!(
            Fault,
            "{site} has length {length}{along}, but was given index {index}, by thread {}, in block {}",
            place(thread),
            place(block)
        )
    }
}
