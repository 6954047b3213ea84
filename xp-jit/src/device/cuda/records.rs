//! The records in which kernels on a GPU report a failed check. Each launch that can fail has its own, so a
//! failure is always known by its launch. The launches of a graph share one.

use std::mem;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::Gpu;
use crate::device::check::Record;
use crate::device::sites::Sites;
use crate::{Error, Result};

/// Pinning memory is slow, so records are made this many at a time. They are reused, and never freed.
const BATCH: usize = 512;

/// An empty record, lent by a GPU. It is dropped only when no queued kernel has its address.
struct Lent {
    gpu: &'static Gpu,
    record: &'static Record,
}

impl Lent {
    #[inline]
    fn new(gpu: &'static Gpu) -> Result<Self> {
        let mut free = gpu.free_records.lock();
        if free.is_empty() {
            // SAFETY: zeros are an empty record.
            free.extend(unsafe { gpu.mapped::<[Record; BATCH]>() }?);
        }
        Ok(Self { gpu, record: free.pop().expect("there is one now") })
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        self.gpu.free_records.lock().push(self.record);
    }
}

/// The record of a graph. Replays that are queued together cannot be told apart in it, so a failure counts
/// for all that were queued before the host found it.
pub(super) struct GraphRecord {
    lent: Lent,
    /// Where the next failure will be put, for the replays that have been queued since the last.
    next_failure: Mutex<Arc<OnceLock<Error>>>,
    /// A failure may be read after the graph and its kernels are gone.
    pub(super) sites: Vec<Arc<Sites>>,
}

impl GraphRecord {
    pub(super) fn new(gpu: &'static Gpu) -> Result<Self> {
        Ok(Self { lent: Lent::new(gpu)?, next_failure: Mutex::default(), sites: Vec::new() })
    }

    pub(super) fn address(&self) -> usize {
        self.lent.record.address()
    }
}

/// Tells whether one launch or one replay has failed.
pub(in crate::device) struct Check(Place);

enum Place {
    Launch { lent: Lent, _sites: Option<Arc<Sites>> },
    Replay { record: Arc<GraphRecord>, failure: Arc<OnceLock<Error>> },
}

impl Check {
    /// The check of a launch, and the address of its record.
    #[inline]
    pub(super) fn of_launch(gpu: &'static Gpu, sites: Option<Arc<Sites>>) -> Result<(Self, usize)> {
        let lent = Lent::new(gpu)?;
        let address = lent.record.address();
        Ok((Self(Place::Launch { lent, _sites: sites }), address))
    }

    pub(super) fn of_replay(record: &Arc<GraphRecord>) -> Self {
        Self(Place::Replay { record: record.clone(), failure: record.next_failure.lock().clone() })
    }

    /// The work has ended.
    pub(in crate::device) fn outcome(self) -> Result<()> {
        match &self.0 {
            Place::Launch { lent, .. } => lent.record.take(),
            Place::Replay { record, failure } => {
                let mut next = record.next_failure.lock();
                if let Err(why) = record.lent.record.take() {
                    let _ = mem::take(&mut *next).set(why);
                }
                failure.get().cloned().map_or(Ok(()), Err)
            }
        }
    }
}
