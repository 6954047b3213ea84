//! Memory that is not the pool's, and so cannot be freed in a stream's order: another library's, or
//! pinned. Its owner is dropped only when the streams are done with it, and nobody waits for that.

use std::sync::Arc;

use super::retired::{release_retired, retire};
use super::{Gpu, Queue, Users, sys};
use crate::Result;
use crate::device::Owner;

pub(in crate::device) struct Kept {
    pub users: Users,
    /// `None` only while dropped.
    owner: Option<Owner>,
}

impl Kept {
    /// The memory is ready on `queue`, or else now.
    pub(in crate::device) fn new(owner: Owner, queue: Option<&Arc<Queue>>) -> Self {
        release_retired();
        Self { users: queue.map(Users::of).unwrap_or_default(), owner: Some(owner) }
    }
}

/// Pages of the host's memory, which begin uninitialised.
pub(in crate::device) struct Pinned {
    gpu: &'static Gpu,
    pub address: usize,
}

impl Pinned {
    pub(in crate::device) fn new(gpu: &'static Gpu, len: usize) -> Result<Self> {
        Ok(Self { gpu, address: gpu.pin(len)?.expose_provenance() })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        if let Ok(_current) = self.gpu.enter() {
            // SAFETY: this is the only owner, and no stream uses the memory any more.
            unsafe { sys::cuMemFreeHost(std::ptr::with_exposed_provenance_mut(self.address)) };
        }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if let Some(owner) = self.owner.take() {
            retire(self.users.to_vec(), owner);
        }
    }
}
