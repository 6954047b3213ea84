//! Each queue's list of the launches whose [`Verdict`] is still open, and the waits that settle them.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use super::calls::Code;
use super::{Event, Gpu, Queue};
use crate::Result;
use crate::checks::verdict::Verdict;
use crate::runtime::interface::{BackendQueue, Fence};

/// One entry in so many has a fence behind it, so that a journal stays short even if nobody waits.
const FENCE_EVERY: u64 = 256;

#[derive(Default)]
pub(super) struct Journal {
    open: VecDeque<Arc<Verdict>>,
    /// How many entries have been settled and removed.
    settled: u64,
    /// The fences, each with the number of entries that it is behind.
    fences: VecDeque<(u64, Event)>,
}

impl Journal {
    pub(super) fn has_open_entries(&self) -> bool {
        !self.open.is_empty()
    }

    fn end(&self) -> u64 {
        self.settled + self.open.len() as u64
    }

    /// The work of the first `end` entries is done.
    fn settle(&mut self, end: u64) {
        while self.settled < end {
            self.open.pop_front().expect("no end is past the last entry").settle();
            self.settled += 1;
        }
        self.fences.retain(|fence| fence.0 > end);
    }
}

/// How far a queue's journal had come at some moment.
pub(crate) struct Progress(Arc<Queue>, u64);

impl Progress {
    pub(crate) fn of(queue: &Arc<Queue>) -> Self {
        Self(queue.clone(), queue.journal.lock().end())
    }

    pub(crate) fn queue(&self) -> &Queue {
        &self.0
    }

    /// The work that the queue had at that moment is done.
    pub(crate) fn settle(&self) {
        self.0.journal.lock().settle(self.1);
    }
}

impl Queue {
    /// Adds the verdict on work that has just been queued.
    pub(crate) fn add_to_journal(&self, verdict: Arc<Verdict>) {
        let mut journal = self.journal.lock();
        journal.open.push_back(verdict);
        let end = journal.end();
        if end.is_multiple_of(FENCE_EVERY) {
            let passed = journal.fences.iter().take_while(|fence| fence.1.has_passed()).last();
            let done = passed.map_or(0, |fence| fence.0);
            journal.settle(done);
            journal.fences.extend(Event::at_end_of(self, false).map(|event| (end, event)));
        }
        drop(journal);
        self.watched.call_once(|| {
            self.gpu().settle_ended(false);
            self.gpu().watched.lock().push(self.to_arc());
        });
    }
}

impl Gpu {
    /// Runs a `wait` for all work of the queues that it `covers`, and settles that work. Failures are left
    /// for the caller to collect.
    pub(super) fn wait(
        &self,
        covers: impl Fn(&Queue) -> bool,
        wait: impl FnOnce() -> Code,
    ) -> Result<()> {
        let _current = self.enter()?;
        let covered: SmallVec<[_; 2]> =
            self.watched.lock().iter().filter(|queue| covers(queue)).map(Progress::of).collect();
        self.calls.check("waiting for the GPU", wait())?;
        covered.iter().for_each(Progress::settle);
        self.settle_ended(true);
        self.print_log();
        Ok(())
    }

    /// Settles and forgets the queues whose streams are gone and whose work is done. Unless it looks at
    /// `all`, it stops at the first that is still busy, since a program may wrap a stream for each call.
    fn settle_ended(&self, all: bool) {
        let mut goes_on = true;
        self.watched.lock().retain(|queue| {
            if !goes_on || !queue.is_closed() {
                return true;
            }
            let has_ended = queue.has_ended();
            match has_ended {
                true => Progress::of(queue).settle(),
                false => goes_on = all,
            }
            !has_ended
        });
    }
}
