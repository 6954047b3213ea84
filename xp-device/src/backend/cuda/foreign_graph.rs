//! Learns when a graph that another library has captured xp's work into is gone. The graph gets an object whose
//! destructor the driver calls once the graph, its copies and their launches are all gone.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::driver::{check, fetch};
use super::{Queue, sys};
use crate::runtime::foreign_graph::{ForeignGraph, note_destroyed};
use crate::{Result, bail};

const ACTIVE: u32 = 1;
const NO_DESTRUCTOR_SYNC: u32 = 1;
const MOVE_REFERENCE: u32 = 1;

/// The graph that `queue`, which is open, is being captured into.
#[cold]
pub(super) fn of(queue: &Queue) -> Result<Arc<ForeignGraph>> {
    let doing = "joining another library's capture";
    let (mut status, mut number, mut graph) = (0, 0, null_mut());
    // SAFETY: the stream is open, and the call fills in the three values.
    check(doing, unsafe {
        sys::cuStreamGetCaptureInfo_v2(queue.raw(), &mut status, &mut number, &mut graph, 0, 0)
    })?;
    if status != ACTIVE {
        bail!(Device, "{doing}: the capture has failed already");
    }
    ForeignGraph::of((number, queue.raw().addr()), |is_destroyed| {
        let flag = Arc::into_raw(is_destroyed).cast();
        // SAFETY: the object owns that reference to the flag. Its own one reference passes to the graph,
        // which is valid during the capture, or else is released.
        unsafe {
            let create = |to| sys::cuUserObjectCreate(to, flag, destroyed, 1, NO_DESTRUCTOR_SYNC);
            let object = fetch(doing, create)?;
            check(doing, sys::cuGraphRetainUserObject(graph, object, 1, MOVE_REFERENCE))
                .inspect_err(|_| _ = sys::cuUserObjectRelease(object, 1))?;
        }
        Ok(())
    })
}

/// The driver calls this on a thread of its own, where nothing may be freed.
unsafe extern "C" fn destroyed(flag: *const c_void) {
    // SAFETY: this is the reference that `of` gave the object, which is destroyed once.
    let flag = unsafe { Arc::from_raw(flag.cast::<AtomicBool>()) };
    note_destroyed(&flag);
}
