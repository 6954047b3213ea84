//! The graphs that other libraries capture xp's work into.
//!
//! Such a graph knows only addresses. So xp holds the buffers that it uses, and gives it an object whose
//! destructor the driver calls once the graph, its copies and their launches are all gone.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::driver::{check, fetch};
use super::retired::ANY_RETIRED;
use super::{Queue, sys};
use crate::device::Buffer;
use crate::device::temporaries::Temporaries;
use crate::{Result, bail};

const ACTIVE: u32 = 1;
const NO_DESTRUCTOR_SYNC: u32 = 1;
const MOVE_REFERENCE: u32 = 1;

static ALL: Mutex<Vec<Arc<ForeignGraph>>> = Mutex::new(Vec::new());

/// What one stream has added to one capture.
pub(in crate::device) struct ForeignGraph {
    /// The capture's number, and the stream's handle.
    id: (u64, usize),
    is_destroyed: Arc<AtomicBool>,
    /// The buffers that were made during the capture.
    pub temporaries: Arc<Temporaries>,
    /// The other buffers that it uses, by their ids.
    held: Mutex<FxHashMap<usize, Buffer>>,
}

impl ForeignGraph {
    /// The graph that `queue`, which is open, is being captured into.
    #[cold]
    pub(in crate::device) fn of(queue: &Queue) -> Result<Arc<Self>> {
        let (_current, doing) = (queue.gpu().enter()?, "joining another library's capture");
        let (mut status, mut number, mut graph) = (0, 0, null_mut());
        // SAFETY: the stream is open, and the call fills in the three values.
        check(doing, unsafe {
            sys::cuStreamGetCaptureInfo_v2(queue.raw(), &mut status, &mut number, &mut graph, 0, 0)
        })?;
        if status != ACTIVE {
            bail!(Device, "{doing}: the capture has failed already");
        }
        let (id, mut all) = ((number, queue.raw().addr()), ALL.lock());
        if let Some(known) = all.iter().rfind(|known| known.id == id) {
            return Ok(known.clone());
        }
        let is_destroyed = Arc::<AtomicBool>::default();
        let flag = Arc::into_raw(is_destroyed.clone()).cast();
        // SAFETY: the object owns that reference to the flag. Its own one reference passes to the graph,
        // which is valid during the capture, or else is released.
        unsafe {
            let create = |to| sys::cuUserObjectCreate(to, flag, destroyed, 1, NO_DESTRUCTOR_SYNC);
            let object = fetch(doing, create)?;
            check(doing, sys::cuGraphRetainUserObject(graph, object, 1, MOVE_REFERENCE))
                .inspect_err(|_| _ = sys::cuUserObjectRelease(object, 1))?;
        }
        let new = Self { id, is_destroyed, temporaries: Arc::default(), held: Mutex::default() };
        let new = Arc::new(new);
        all.push(new.clone());
        Ok(new)
    }

    /// Keeps the buffer for as long as the graph lives.
    pub(in crate::device) fn hold(&self, buffer: &Buffer) {
        if !self.temporaries.has_made(buffer) {
            self.held.lock().entry(buffer.id()).or_insert_with(|| buffer.clone());
        }
    }
}

/// The driver calls this on a thread of its own, where nothing may be freed.
unsafe extern "C" fn destroyed(flag: *const c_void) {
    // SAFETY: this is the reference that `ForeignGraph::of` gave the object, which is destroyed once.
    unsafe { Arc::from_raw(flag.cast::<AtomicBool>()) }.store(true, Ordering::Release);
    ANY_RETIRED.store(true, Ordering::Release);
}

/// Lets go of the buffers of the graphs that are gone.
pub(super) fn release_destroyed() {
    let is_gone = |graph: &mut Arc<ForeignGraph>| graph.is_destroyed.load(Ordering::Acquire);
    let gone: Vec<_> = ALL.lock().extract_if(.., is_gone).collect();
    drop(gone);
}
