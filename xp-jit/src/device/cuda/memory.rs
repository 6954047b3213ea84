//! Blocks of GPU memory, which are freed behind all their uses.

use std::sync::Arc;

use cudarc::driver::sys;

use super::driver::check;
use super::{Queue, Users};
use crate::Result;

pub(super) struct Allocation {
    address: u64,
    size: usize,
    /// Whether it was made during a capture, and so belongs to that graph.
    in_graph: bool,
    users: Users,
}

impl Allocation {
    /// Frees it after all of its uses. False if a capture forbids that for now.
    pub(super) fn free(&self) -> bool {
        let writer = &self.users[0];
        let Ok(_current) = writer.gpu().enter() else { return true };
        let open = writer.keep_open();
        let queue = if open.is_some() { writer } else { writer.gpu().stream().queue() };
        if !self.in_graph && queue.is_capturing() {
            return false;
        }
        let mut others = self.users.iter().filter(|user| !Arc::ptr_eq(user, queue));
        if others.any(|user| queue.wait_for(user).is_err()) {
            return false;
        }
        let spares = queue.spares.as_ref().filter(|_| !self.in_graph);
        if let Some(address) =
            spares.map_or(Some(self.address), |spares| spares.keep(self.size, self.address))
        {
            // SAFETY: the stream is open and behind every use. A failure means that the context is lost.
            unsafe { sys::cuMemFreeAsync(address, queue.raw()) };
        }
        true
    }
}

/// Memory from the pool.
pub(in crate::device) struct Block(Allocation);

impl Block {
    pub(in crate::device) fn new(queue: &Arc<Queue>, len: usize) -> Result<Self> {
        let gpu = queue.gpu();
        let _current = gpu.enter()?;
        let in_graph = queue.is_capturing();
        if !in_graph {
            gpu.pool().free_postponed();
        }
        // 16-bit atomics touch the whole word around their element.
        let size = len.next_multiple_of(4);
        let spare =
            queue.spares.as_ref().filter(|_| !in_graph).and_then(|spares| spares.take(size));
        let address = spare.map_or_else(|| gpu.pool().allocate(queue, size, in_graph), Ok)?;
        Ok(Self(Allocation { address, size, in_graph, users: Users::of(queue) }))
    }

    pub(in crate::device) fn address(&self) -> usize {
        self.0.address as usize
    }

    pub(in crate::device) fn users(&mut self) -> &mut Users {
        &mut self.0.users
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if !self.0.free() {
            let pool = self.0.users[0].gpu().pool();
            let users = std::mem::take(&mut self.0.users);
            pool.postponed.lock().push(Allocation { users, ..self.0 });
        }
    }
}

/// # Safety
///
/// For each of these, the ranges are valid until the work has run, and their uses have been put in order.
impl Queue {
    pub(in crate::device) unsafe fn clear(&self, address: usize, len: usize) -> Result<()> {
        let _current = self.gpu().enter()?;
        // SAFETY: see above.
        check("clearing memory", unsafe {
            sys::cuMemsetD8Async(address as u64, 0, len, self.raw())
        })
    }

    /// Either address may be the host's.
    pub(in crate::device) unsafe fn copy(&self, to: usize, from: usize, len: usize) -> Result<()> {
        let _current = self.gpu().enter()?;
        // SAFETY: see above.
        check("copying", unsafe { sys::cuMemcpyAsync(to as u64, from as u64, len, self.raw()) })
    }
}
