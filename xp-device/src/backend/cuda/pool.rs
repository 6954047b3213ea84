//! The driver's stream-ordered pool.

use super::Gpu;
use super::driver::{self, check, fetch};
use super::sys::{self, CUmemPool_attribute as Attribute, CUresult, CUstream};
use crate::backend::gpu::driver::DriverPool;
use crate::{PoolUsage, Result};

/// The value in the driver's structs for memory that is located on a device.
const ON_DEVICE: i32 = 1;

/// A pool of xp's own: raising the threshold of the default one would affect other libraries. It lives for good.
pub(super) struct Pool(sys::CUmemoryPool);

impl Pool {
    pub(super) fn new(ordinal: usize) -> Result<Self> {
        let doing = "creating a memory pool";
        const PINNED: u32 = 1;
        let props = sys::CUmemPoolProps {
            allocation_type: PINNED,
            location: [ON_DEVICE, ordinal as i32],
            ..Default::default()
        };
        // Otherwise the pool gives its free memory back to the system at each synchronisation.
        let threshold = Attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
        // SAFETY: the call fills in its first argument, and the attribute is a `u64`.
        unsafe {
            let raw = fetch(doing, |pool| sys::cuMemPoolCreate(pool, &props))?;
            check(doing, sys::cuMemPoolSetAttribute(raw, threshold, &u64::MAX)).map(|()| Self(raw))
        }
    }
}

impl DriverPool for Pool {
    unsafe fn allocate(&self, address: &mut u64, size: usize, stream: CUstream) -> CUresult {
        // SAFETY: the caller vouches for the stream and the context.
        unsafe { sys::cuMemAllocFromPoolAsync(address, size, self.0, stream) }
    }

    unsafe fn free(&self, address: u64, stream: CUstream) {
        // SAFETY: the caller vouches for the stream, the context and the memory.
        unsafe { sys::cuMemFreeAsync(address, stream) };
    }

    fn usage(&self) -> Result<PoolUsage> {
        // SAFETY: the call fills in a `u64` for these attributes.
        let bytes = |which| unsafe {
            let ask = |to| sys::cuMemPoolGetAttribute(self.0, which, to);
            fetch("asking about the memory pool", ask).map(|bytes| bytes as usize)
        };
        Ok(PoolUsage {
            used_bytes: bytes(Attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?,
            total_bytes: bytes(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?,
        })
    }

    fn trim(&self) -> Result<()> {
        // SAFETY: this releases only memory that nothing uses.
        check("releasing memory", unsafe { sys::cuMemPoolTrimTo(self.0, 0) })
    }

    fn grant_to_peers(&self, own: &Gpu) {
        const READ_AND_WRITE: i32 = 3;
        let others = (0..driver::gpu_count().unwrap_or(0)).filter(|&at| at != own.ordinal());
        for ordinal in others.map(|ordinal| ordinal as i32) {
            let (mut peer, mut can) = (0, 0);
            // SAFETY: the calls fill in their first arguments, and a grant is a location and its flags.
            // A peer that cannot be given access stays without it.
            unsafe {
                sys::cuDeviceGet(&mut peer, ordinal);
                sys::cuDeviceCanAccessPeer(&mut can, peer, own.handle);
                if can != 0 {
                    sys::cuMemPoolSetAccess(self.0, &[ON_DEVICE, ordinal, READ_AND_WRITE], 1);
                }
            }
        }
    }
}
