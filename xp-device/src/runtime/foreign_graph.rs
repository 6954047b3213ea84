//! The graphs that other libraries capture xp's work into.
//!
//! Such a graph knows only addresses. So xp holds the buffers that the graph uses, until the back end says that
//! the graph, its copies and their launches are all gone.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Buffer;
use super::retired::ANY_RETIRED;
use super::temporaries::Temporaries;
use crate::Result;

static ALL: Mutex<Vec<Arc<ForeignGraph>>> = Mutex::new(Vec::new());

/// What one stream has added to one capture.
pub(crate) struct ForeignGraph {
    /// The capture's number, and the stream's handle.
    id: (u64, usize),
    is_destroyed: Arc<AtomicBool>,
    /// The buffers that were made during the capture.
    pub(super) temporaries: Arc<Temporaries>,
    /// The other buffers that it uses, by their ids.
    held: Mutex<FxHashMap<usize, Buffer>>,
}

impl ForeignGraph {
    /// The graph with this `id`. For a new graph, `watch` arranges that [`note_destroyed`] gets the flag one day.
    pub(crate) fn of(
        id: (u64, usize),
        watch: impl FnOnce(Arc<AtomicBool>) -> Result<()>,
    ) -> Result<Arc<Self>> {
        let mut all = ALL.lock();
        if let Some(known) = all.iter().rfind(|known| known.id == id) {
            return Ok(known.clone());
        }
        let is_destroyed = Arc::<AtomicBool>::default();
        watch(is_destroyed.clone())?;
        let new = Self { id, is_destroyed, temporaries: Arc::default(), held: Mutex::default() };
        let new = Arc::new(new);
        all.push(new.clone());
        Ok(new)
    }

    /// Keeps the buffer for as long as the graph lives.
    pub(crate) fn hold(&self, buffer: &Buffer) {
        if !self.temporaries.has_made(buffer) {
            self.held.lock().entry(buffer.id()).or_insert_with(|| buffer.clone());
        }
    }
}

/// Notes that the graph with this flag is gone. Its buffers are freed later, so a driver's thread may call this.
pub(crate) fn note_destroyed(flag: &AtomicBool) {
    flag.store(true, Ordering::Release);
    ANY_RETIRED.store(true, Ordering::Release);
}

/// Lets go of the buffers of the graphs that are gone.
pub(super) fn release_destroyed() {
    let is_gone = |graph: &mut Arc<ForeignGraph>| graph.is_destroyed.load(Ordering::Acquire);
    let gone: Vec<_> = ALL.lock().extract_if(.., is_gone).collect();
    drop(gone);
}
