//! The modules that were loaded last, for kernels that are made anew with the same source.
//!
//! A kernel holds on to its own modules. This table only saves a trip to the disk cache, so it can
//! be short, and a program that makes and drops kernels for days does not grow.

use std::collections::VecDeque;
use std::sync::Arc;

use xp_cache::Key;

use super::Loaded;
use super::fork::ProcessMutex;
use crate::Device;

const MOST_KEPT: usize = 64;

/// It is locked while its module is compiled, which holds up only those who want the same module.
pub(super) type Slot = Arc<ProcessMutex<Option<Arc<Loaded>>>>;

pub(super) fn empty_slot() -> Slot {
    Arc::new(ProcessMutex::new())
}

/// The slot for the binary with this key, on this device.
pub(super) fn slot(device: Device, key: Key) -> Slot {
    /// The most recently used comes first.
    static SLOTS: ProcessMutex<VecDeque<((Device, Key), Slot)>> = ProcessMutex::new();

    let mut slots = SLOTS.lock();
    let known = slots.iter().position(|(id, _)| *id == (device, key));
    let slot = known.and_then(|at| slots.remove(at)).map_or_else(empty_slot, |(_, slot)| slot);
    slots.push_front(((device, key), slot.clone()));
    // The oldest module is dropped after the lock, since unloading it may take a while.
    let _oldest = (slots.len() > MOST_KEPT).then(|| slots.pop_back());
    drop(slots);
    slot
}
