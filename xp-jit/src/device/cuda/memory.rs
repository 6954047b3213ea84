//! Blocks of GPU memory, which are freed behind all their uses.

use std::sync::Arc;

use super::driver::check;
use super::{Queue, Stream, Users, sys};
use crate::Result;

pub(super) struct Allocation {
    address: u64,
    size: usize,
    users: Users,
}

impl Allocation {
    /// Frees it after all of its uses. False if a capture forbids that for now.
    pub(super) fn free(&self) -> bool {
        let writer = &self.users[0];
        let Ok(_current) = writer.gpu().enter() else { return true };
        let open = writer.keep_open();
        let queue = if open.is_some() { writer } else { writer.gpu().stream().queue() };
        if queue.is_capturing() {
            return false;
        }
        let mut others = self.users.iter().filter(|user| !Arc::ptr_eq(user, queue));
        if others.any(|user| queue.wait_for(user).is_err()) {
            return false;
        }
        // SAFETY: the stream is open, not being captured, and now behind every use.
        unsafe { queue.gpu().pool().take_back(queue, self.size, self.address) };
        true
    }
}

/// Memory from the pool.
pub(in crate::device) struct Block(Allocation);

impl Block {
    pub(in crate::device) fn new(queue: &Arc<Queue>, len: usize) -> Result<Self> {
        let gpu = queue.gpu();
        let _current = gpu.enter()?;
        // 16-bit atomics touch the whole word around their element.
        let size = len.next_multiple_of(4);
        let address = if queue.is_capturing() {
            // On this stream the memory would be the graph's, which could then be launched only once.
            let aside = Stream::new(gpu)?;
            let address = gpu.pool().allocate(aside.queue(), size)?;
            aside.queue().wait().map(|()| address)?
        } else {
            gpu.pool().free_postponed();
            let spare = queue.spares.as_ref().and_then(|spares| spares.take(size));
            spare.map_or_else(|| gpu.pool().allocate(queue, size), Ok)?
        };
        Ok(Self(Allocation { address, size, users: Users::of(queue) }))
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
        unsafe {
            if let Some(builder) = &self.builder {
                return builder.lock().clear(address, len);
            }
            check("clearing memory", sys::cuMemsetD8Async(address as u64, 0, len, self.raw()))
        }
    }

    /// Either address may be the host's.
    pub(in crate::device) unsafe fn copy(&self, to: usize, from: usize, len: usize) -> Result<()> {
        let _current = self.gpu().enter()?;
        // SAFETY: see above.
        unsafe {
            if let Some(builder) = &self.builder {
                return builder.lock().copy(to, from, len);
            }
            check("copying", sys::cuMemcpyAsync(to as u64, from as u64, len, self.raw()))
        }
    }
}
