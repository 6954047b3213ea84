//! Memory from a device's pool, which is freed behind all its uses.

use std::mem;

use super::interface::BackendDevice;
use super::users::Users;

/// What a back end needs in order to free some of its pool's memory.
#[derive(Default)]
pub(crate) struct Allocation {
    pub start: usize,
    pub size: usize,
    /// The queues that have used the memory. The host's pool leaves this empty.
    pub users: Users,
}

/// Owns an allocation, and gives it back to its device when it is dropped.
pub(crate) struct Pooled {
    device: &'static dyn BackendDevice,
    allocation: Allocation,
    /// The address of the bytes that were asked for, which may lie past the allocation's start.
    address: usize,
}

impl Pooled {
    /// # Safety
    ///
    /// `device` can free the allocation, and nothing else will.
    #[inline]
    pub(crate) unsafe fn new(
        device: &'static dyn BackendDevice,
        allocation: Allocation,
        address: usize,
    ) -> Self {
        Self { device, allocation, address }
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        self.address
    }

    /// The queues that have used the memory, if its pool keeps track of them.
    #[inline]
    pub(super) fn users(&mut self) -> Option<&mut Users> {
        Some(&mut self.allocation.users).filter(|users| !users.is_empty())
    }
}

impl Drop for Pooled {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the caller of `new` vouches for the allocation, and this was its only owner.
        unsafe { self.device.free(mem::take(&mut self.allocation)) };
    }
}
