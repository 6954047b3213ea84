//! Memory from outside the pool, which cannot be freed in a stream's order.

use super::Gpu;
use crate::Result;

/// GPU memory that other processes can map with the driver's IPC handles, as a GPU-aware MPI does. The pool's memory
/// has no such handles.
pub(super) struct Unpooled {
    gpu: &'static Gpu,
    pub address: u64,
}

impl Unpooled {
    pub(super) fn new(gpu: &'static Gpu, len: usize) -> Result<Self> {
        let (_current, doing) = (gpu.enter()?, format!("allocating {len} bytes outside the pool"));
        // SAFETY: the context is current, and the call fills in its first argument.
        let address = unsafe { gpu.calls.fetch(&doing, |to| (gpu.calls.allocate)(to, len)) }?;
        Ok(Self { gpu, address })
    }
}

impl Drop for Unpooled {
    fn drop(&mut self) {
        if let Ok(_current) = self.gpu.enter() {
            // SAFETY: this is the only owner, and is dropped once no stream uses the memory.
            unsafe { (self.gpu.calls.free)(self.address) };
        }
    }
}

/// Pages of the host's memory, which begin uninitialised.
pub(crate) struct Pinned {
    gpu: &'static Gpu,
    pub address: usize,
}

impl Pinned {
    pub(crate) fn new(gpu: &'static Gpu, len: usize) -> Result<Self> {
        Ok(Self { gpu, address: gpu.pin(len)?.expose_provenance() })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if let Ok(_current) = self.gpu.enter() {
            // SAFETY: this is the only owner, and no stream uses the memory any more.
            unsafe {
                (self.gpu.calls.free_pinned)(std::ptr::with_exposed_provenance_mut(self.address))
            };
        }
    }
}
