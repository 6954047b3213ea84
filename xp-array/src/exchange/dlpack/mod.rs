//! DLPack: arrays to and from other libraries, without copying.
//!
//! [`to_dlpack`](crate::ArrayBase::to_dlpack) and
//! [`to_dlpack_mut`](crate::ArrayBase::to_dlpack_mut) make a [`Tensor`], and `from_dlpack` of
//! [`Array`](crate::Array) and [`ArrayView`](crate::ArrayView) take one.

mod abi;
mod export;
mod import;

#[doc(hidden)]
pub use import::describe;

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use xp_jit::{Device, Result, Target, bail};

/// Which of DLPack's two C structs a pointer refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// `DLManagedTensorVersioned`; in Python, a capsule named `dltensor_versioned`.
    Versioned,
    /// `DLManagedTensor`, which cannot be marked read-only; in Python, a capsule named `dltensor`.
    Legacy,
}

/// Owns a managed tensor: dropping it calls the deleter.
#[derive(Debug)]
pub struct Tensor {
    raw: NonNull<c_void>,
    abi: Abi,
}

// SAFETY: the struct is only read, and DLPack lets any thread call the deleter.
unsafe impl Send for Tensor {}

impl Tensor {
    /// Takes over a producer's tensor.
    ///
    /// # Safety
    ///
    /// `raw` points to a struct of that kind. It stays valid and unchanged, with its shape and
    /// strides, until its deleter is called. Any thread may call that, and nobody else will.
    pub unsafe fn from_raw(raw: NonNull<c_void>, abi: Abi) -> Self {
        Self { raw, abi }
    }

    /// The struct, for a consumer who will call its deleter once.
    #[must_use = "the memory is held until the deleter is called"]
    pub fn into_raw(self) -> NonNull<c_void> {
        ManuallyDrop::new(self).raw
    }
}

impl Drop for Tensor {
    fn drop(&mut self) {
        let versioned = self.raw.cast::<abi::Versioned>().as_ptr();
        let legacy = self.raw.cast::<abi::Legacy>().as_ptr();
        // SAFETY: the struct is of that kind and still valid, and this is its only owner. Every
        // version has the deleter in the same place.
        unsafe {
            match self.abi {
                Abi::Versioned => (*versioned).deleter.map(|delete| delete(versioned)),
                Abi::Legacy => (*legacy).deleter.map(|delete| delete(legacy)),
            };
        }
    }
}

fn is_amds(device: Device) -> bool {
    matches!(device.target(), Target::Hip(_))
}

/// DLPack's type and number for a device, as Python's `__dlpack_device__` returns them.
pub fn encode_device(device: Device) -> (i32, i32) {
    let kind = if is_amds(device) { abi::ROCM } else { abi::CUDA };
    device.ordinal().map_or((abi::CPU, 0), |ordinal| (kind, ordinal as i32))
}

/// The device on which xp uses memory of this type and number. Plain and pinned host memory
/// are the [current](Device::current) device's if that is `sim`, and otherwise `cpu`'s.
///
/// Every GPU can use managed memory, and DLPack gives it the number 0 wherever it was allocated. So it
/// is the current device's if that is a GPU, and otherwise the first GPU's. Some producers give it
/// another number, and then it is that GPU's.
///
/// # Errors
///
/// If it is another kind of memory, or the GPU cannot be had.
pub fn decode_device((kind, number): (i32, i32)) -> Result<Device> {
    match (kind, usize::try_from(number)) {
        (abi::CPU | abi::PINNED | abi::ROCM_PINNED, _) => {
            Device::current().map(|now| if now.ordinal().is_some() { Device::cpu() } else { now })
        }
        (abi::MANAGED, Ok(0)) => Device::current()
            .and_then(|now| Device::cuda(now.ordinal().filter(|_| !is_amds(now)).unwrap_or(0))),
        (abi::ROCM, Ok(ordinal)) => Device::hip(ordinal),
        (abi::CUDA | abi::MANAGED, Ok(ordinal)) => Device::cuda(ordinal),
        _ => bail!(
            Device,
            "device {number} of type {kind} is neither the host nor a CUDA or ROCm GPU"
        ),
    }
}
