//! The buffers that are made during one capture. The graph will use their addresses, so none is freed. But one
//! that the program drops can serve a later array of its size.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Buffer;
use crate::Result;

#[derive(Default)]
pub(crate) struct Temporaries(Mutex<Lists>);

#[derive(Default)]
struct Lists {
    /// All buffers that the capture has made, by their ids.
    all: FxHashMap<usize, Buffer>,
    /// The ids of the buffers that the program has let go of, by their lengths.
    dropped: FxHashMap<usize, Vec<usize>>,
}

impl Temporaries {
    /// A buffer of this length that has been dropped, or else a `new` one, which is told whom to notify.
    pub(crate) fn allocate(
        self: &Arc<Self>,
        len: usize,
        new: impl FnOnce(Weak<Self>) -> Result<Buffer>,
    ) -> Result<Buffer> {
        let spare = || {
            let Lists { all, dropped } = &mut *self.0.lock();
            let ids = dropped.get_mut(&len)?;
            std::iter::from_fn(|| ids.pop()).map(|id| &all[&id]).find(|one| one.is_sole()).cloned()
        };
        if let Some(spare) = spare() {
            return Ok(spare);
        }
        let buffer = new(Arc::downgrade(self))?;
        self.0.lock().all.insert(buffer.id(), buffer.clone());
        Ok(buffer)
    }

    /// The program's last clone of `buffer` is being dropped.
    pub(crate) fn note_drop(&self, buffer: &Buffer) {
        self.0.lock().dropped.entry(buffer.len()).or_default().push(buffer.id());
    }

    pub(crate) fn has_made(&self, buffer: &Buffer) -> bool {
        self.0.lock().all.contains_key(&buffer.id())
    }

    pub(crate) fn all(&self) -> Vec<Buffer> {
        self.0.lock().all.values().cloned().collect()
    }
}
