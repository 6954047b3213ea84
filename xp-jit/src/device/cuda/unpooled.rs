//! GPU memory from outside the pool. Unlike the pool's, other processes can map it with CUDA's IPC
//! handles, as a CUDA-aware MPI does.

use std::ptr;

use super::driver::fetch;
use super::{Gpu, sys};
use crate::device::Kind;
use crate::{DType, Device, Result, Strided};

struct Unpooled {
    gpu: &'static Gpu,
    address: u64,
}

impl Unpooled {
    fn new(gpu: &'static Gpu, len: usize) -> Result<Self> {
        let (_current, doing) = (gpu.enter()?, format!("allocating {len} bytes outside the pool"));
        // SAFETY: the context is current, and the call fills in its first argument.
        let address = unsafe { fetch(&doing, |to| sys::cuMemAlloc_v2(to, len)) }?;
        Ok(Self { gpu, address })
    }
}

impl Drop for Unpooled {
    fn drop(&mut self) {
        if let Ok(_current) = self.gpu.enter() {
            // SAFETY: this is the only owner, and is dropped once no stream uses the memory.
            unsafe { sys::cuMemFree_v2(self.address) };
        }
    }
}

impl Strided {
    /// `len` unspecified bytes, which on a GPU are not the pool's. Making and dropping them is slow.
    pub fn unpooled(device: Device, len: usize) -> Result<Self> {
        let (Kind::Cuda(gpu), 1..) = (device.0, len) else {
            return Self::fresh(&device.stream(), DType::U8, &[len]);
        };
        let owner = gpu.with_room(|| Unpooled::new(gpu, len))?;
        let first = ptr::with_exposed_provenance_mut(owner.address as usize);
        // SAFETY: the owner holds that many bytes on the device, and nothing else knows of them.
        unsafe { Self::adopt(device, DType::U8, first, &[len], &[1], owner) }
    }
}
