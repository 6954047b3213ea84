//! What Rust kernels print. They send numbers, and the host makes the text when it next waits. The
//! kernel's side is `rs::print` in xp-jit/include/xp/rust/report.cuh.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;

use super::Stream;
use crate::Result;
use crate::checks::record::{EMPTY, WRITTEN};
use crate::checks::sites::{Payload, describe};

const LENGTH: usize = 4096;

/// The messages that the kernels of one device have sent. Memory that is all zeros is an empty log.
#[repr(C)]
pub struct Log {
    sent: AtomicU32,
    lost: AtomicU32,
    entries: [Slot; LENGTH],
    /// How many sent messages, and how many lost ones, the host has dealt with.
    seen: [AtomicU32; 2],
}

#[repr(C)]
struct Slot {
    state: AtomicU32,
    site: AtomicU32,
    message: UnsafeCell<Message>,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Message {
    number: u64,
    payload: Payload,
}

// SAFETY: a kernel writes an entry only after it has claimed it, and the host reads it only between
// its being marked as written and as empty, under a lock.
unsafe impl Sync for Log {}

impl Log {
    /// The log of the stream's device. The first call for a GPU allocates it.
    pub fn of(stream: &Stream) -> Result<&'static Self> {
        stream.backend().log()
    }

    /// The address that kernels are given.
    #[inline]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    /// Prints the messages of a launch on `stream` if that launch has ended already, as it has on the host.
    pub fn print_if_over(&self, stream: &Stream) {
        if stream.queue().is_none() {
            self.print();
        }
    }

    /// Prints the messages that have arrived, in the order in which they were sent.
    pub fn print(&self) {
        static PRINTING: Mutex<()> = Mutex::new(());
        let [sent, lost] = [&self.sent, &self.lost].map(|count| count.load(Ordering::Relaxed));
        if sent == self.seen[0].load(Ordering::Acquire) {
            return;
        }
        let _only_printer = PRINTING.lock();
        let written =
            self.entries.iter().filter(|one| one.state.load(Ordering::Acquire) == WRITTEN);
        let take = |entry: &Slot| {
            // SAFETY: no kernel touches a written entry, and only the holder of the lock empties one.
            let Message { number, payload } = unsafe { entry.message.get().read_volatile() };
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
