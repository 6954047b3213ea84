//! GPU memory from the pool, which is freed behind all its uses; and clearing and copying.

use std::ptr;
use std::sync::Arc;

use super::{Queue, Stream};
use crate::Result;
use crate::runtime::interface::BackendQueue;
use crate::runtime::pooled::{Allocation, Pooled};
use crate::runtime::users::Users;

/// Takes `len` bytes from the pool, which are ready on `queue`.
pub(super) fn allocate(queue: &Arc<Queue>, len: usize) -> Result<Pooled> {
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
    let allocation = Allocation { start: address as usize, size, users: Users::of(queue.clone()) };
    // SAFETY: the memory is from this GPU's pool, and nothing else has it.
    Ok(unsafe { Pooled::new(gpu, allocation, address as usize) })
}

/// Frees the allocation after all of its uses. Returns false if a capture forbids that for now.
pub(super) fn try_free(Allocation { start, size, users }: &Allocation) -> bool {
    let writer = Queue::of(&*users[0]);
    let Ok(_current) = writer.gpu().enter() else { return true };
    let open = writer.keep_open();
    let queue = if open.is_some() { writer } else { writer.gpu().stream().queue() };
    if queue.is_capturing() {
        return false;
    }
    let mut others = users.iter().filter(|user| !ptr::addr_eq(Arc::as_ptr(user), queue));
    if others.any(|user| queue.wait_for(&**user).is_err()) {
        return false;
    }
    // SAFETY: the stream is open, not being captured, and now behind every use.
    unsafe { queue.gpu().pool().take_back(queue, *size, *start as u64) };
    true
}

/// # Safety
///
/// For each of these, the ranges are valid until the work has run, and their uses have been put in order.
impl Queue {
    pub(crate) unsafe fn clear(&self, address: usize, len: usize) -> Result<()> {
        let (calls, _current) = (self.gpu().calls, self.gpu().enter()?);
        // SAFETY: see above.
        unsafe {
            if let Some(builder) = &self.builder {
                return builder.lock().clear(address, len);
            }
            calls.check("clearing memory", (calls.clear)(address as u64, len, self.raw()))
        }
    }

    /// Either address may be the host's.
    pub(crate) unsafe fn copy(&self, to: usize, from: usize, len: usize) -> Result<()> {
        let (calls, _current) = (self.gpu().calls, self.gpu().enter()?);
        // SAFETY: see above.
        unsafe {
            if let Some(builder) = &self.builder {
                return builder.lock().copy(to, from, len);
            }
            calls.check("copying", (calls.copy)(to as u64, from as u64, len, self.raw()))
        }
    }
}
