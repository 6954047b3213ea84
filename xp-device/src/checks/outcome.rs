//! The records in which kernels on a GPU report a failed check. Each launch that can fail has its own, so a
//! failure is always known by its launch. The launches of a graph share one.

use std::mem;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::record::Record;
use super::sites::Sites;
use crate::{Error, Result};

/// Pinning memory is slow, so records are made this many at a time. They are reused, and never freed.
const BATCH: usize = 512;

/// The empty records of one GPU that no launch has.
#[derive(Default)]
pub(crate) struct FreeRecords(Mutex<Vec<&'static Record>>);

impl FreeRecords {
    /// Takes a record. If there is none, `make` gives empty ones that the GPU can reach.
    #[inline]
    pub(crate) fn lend(
        &'static self,
        alarm: &'static AtomicU32,
        make: impl FnOnce() -> Result<&'static [Record; BATCH]>,
    ) -> Result<LentRecord> {
        let mut free = self.0.lock();
        if free.is_empty() {
            free.extend(make()?.iter().inspect(|record| record.wire_to(alarm)));
        }
        Ok(LentRecord { home: self, record: free.pop().expect("there is one now") })
    }
}

/// An empty record, lent by a GPU. It is dropped only when no queued kernel has its address.
pub(crate) struct LentRecord {
    home: &'static FreeRecords,
    record: &'static Record,
}

impl Drop for LentRecord {
    fn drop(&mut self) {
        self.home.0.lock().push(self.record);
    }
}

/// The record of a graph. Replays that are queued together cannot be told apart in it, so a failure counts
/// for all that were queued before the host found it.
pub(crate) struct GraphRecord {
    lent: LentRecord,
    /// Where the next failure will be put, for the replays that have been queued since the last.
    next_failure: Mutex<Arc<OnceLock<Error>>>,
    /// A failure may be read after the graph and its kernels are gone.
    pub(crate) sites: Vec<Arc<Sites>>,
    /// Those of the links that the graph's work goes through.
    pub(crate) breakdowns: Vec<Arc<dyn Breakdown>>,
}

/// Tells whether something that queued work relies on, such as a link to other ranks, has broken for good.
pub trait Breakdown: Send + Sync {
    /// The error, if it has.
    fn outcome(&self) -> Result<()>;

    /// Breaks it, and returns the first reason for that.
    fn fail(&self, why: Error) -> Error;
}

impl GraphRecord {
    pub(crate) fn new(lent: LentRecord) -> Self {
        Self { lent, next_failure: Mutex::default(), sites: Vec::new(), breakdowns: Vec::new() }
    }

    pub(crate) fn expect_no_breakdown(&self) -> Result<()> {
        self.breakdowns.iter().try_for_each(|breakdown| breakdown.outcome())
    }

    pub(crate) fn address(&self) -> usize {
        self.lent.record.address()
    }
}

/// Tells whether one launch or one replay has failed.
pub(crate) struct Check(Checked);

enum Checked {
    Launch { lent: LentRecord, _sites: Option<Arc<Sites>> },
    Replay { record: Arc<GraphRecord>, failure: Arc<OnceLock<Error>> },
    Breakdown(Arc<dyn Breakdown>),
    All(Arc<Mutex<Vec<Check>>>),
}

impl Check {
    /// The check of a launch, and the address of its record.
    #[inline]
    pub(crate) fn of_launch(lent: LentRecord, sites: Option<Arc<Sites>>) -> (Self, usize) {
        let address = lent.record.address();
        (Self(Checked::Launch { lent, _sites: sites }), address)
    }

    pub(crate) fn of_replay(record: &Arc<GraphRecord>) -> Self {
        Self(Checked::Replay {
            record: record.clone(),
            failure: record.next_failure.lock().clone(),
        })
    }

    pub(crate) fn of_breakdown(breakdown: Arc<dyn Breakdown>) -> Self {
        Self(Checked::Breakdown(breakdown))
    }

    /// The check of several launches, whose own are put in the list as they are queued.
    pub(crate) fn of_all(list: Arc<Mutex<Vec<Self>>>) -> Self {
        Self(Checked::All(list))
    }

    /// Returns the failed check of the work, which has ended.
    pub(crate) fn outcome(self) -> Result<()> {
        match &self.0 {
            Checked::Launch { lent, .. } => lent.record.take(),
            Checked::Replay { record, failure } => {
                let mut next = record.next_failure.lock();
                if let Err(why) = record.lent.record.take() {
                    let _ = mem::take(&mut *next).set(why);
                }
                failure.get().cloned().map_or_else(|| record.expect_no_breakdown(), Err)
            }
            Checked::Breakdown(breakdown) => breakdown.outcome(),
            // Each outcome is asked for, since that empties its record.
            Checked::All(list) => {
                let outcomes: Vec<_> = list.lock().drain(..).map(Self::outcome).collect();
                outcomes.into_iter().collect()
            }
        }
    }
}
