//! What Rust kernels print. They send numbers, and the host makes the text when it next waits. The
//! kernel's side is `rs::print` in include/xp/rust/report.cuh.

use std::alloc::{Layout, alloc_zeroed, handle_alloc_error};
use std::cell::UnsafeCell;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;

use super::Stream;
use super::check::{EMPTY, WRITTEN};
use super::sites::{Payload, describe};
use crate::Result;

const LENGTH: usize = 4096;

/// All zeros make an empty one.
#[repr(C)]
pub(crate) struct Log {
    sent: AtomicU32,
    lost: AtomicU32,
    entries: [Entry; LENGTH],
    /// How many of the sent and of the lost the host has dealt with.
    seen: [AtomicU32; 2],
}

#[repr(C)]
struct Entry {
    state: AtomicU32,
    site: AtomicU32,
    contents: UnsafeCell<Contents>,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Contents {
    number: u64,
    payload: Payload,
}

// SAFETY: a kernel writes an entry only after it has claimed it, and the host reads it only between
// its being marked as written and as empty, under a lock.
unsafe impl Sync for Log {}

impl Log {
    /// The first call for a GPU allocates.
    pub(crate) fn of(stream: &Stream) -> Result<&'static Self> {
        static ON_HOST: LazyLock<&Log> = LazyLock::new(|| {
            let layout = Layout::new::<Log>();
            // SAFETY: the type is not empty, zeros are a value of it, and it is never freed.
            unsafe { alloc_zeroed(layout).cast::<Log>().as_ref() }
                .unwrap_or_else(|| handle_alloc_error(layout))
        });
        stream.queue().map_or_else(|| Ok(*ON_HOST), |queue| queue.gpu().log())
    }

    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    /// For after a launch, which on the host has ended by then.
    pub(crate) fn print_if_over(&self, stream: &Stream) {
        if stream.queue().is_none() {
            self.print();
        }
    }

    /// Prints the messages that have arrived, in the order in which they were sent.
    pub(crate) fn print(&self) {
        static PRINTING: Mutex<()> = Mutex::new(());
        let [sent, lost] = [&self.sent, &self.lost].map(|count| count.load(Ordering::Relaxed));
        if sent == self.seen[0].load(Ordering::Acquire) {
            return;
        }
        let _only_printer = PRINTING.lock();
        let written =
            self.entries.iter().filter(|one| one.state.load(Ordering::Acquire) == WRITTEN);
        let take = |entry: &Entry| {
            // SAFETY: no kernel touches a written entry, and only the holder of the lock empties one.
            let Contents { number, payload } = unsafe { entry.contents.get().read_volatile() };
            let text = describe(entry.site.load(Ordering::Relaxed), &payload);
            entry.state.store(EMPTY, Ordering::Release);
            (number, text)
        };
        let mut messages: Vec<_> = written.map(take).collect();
        messages.sort_unstable();
        messages.iter().for_each(|(_, text)| print!("{text}"));
        let newly_lost = lost.saturating_sub(self.seen[1].fetch_max(lost, Ordering::Relaxed));
        if newly_lost > 0 {
            eprintln!(
                "xp: {newly_lost} messages were lost; kernels can print {LENGTH} between two waits"
            );
        }
        self.seen[0].fetch_add(messages.len() as u32 + newly_lost, Ordering::Release);
    }
}
