//! The architectures of the machine's GPUs, which are known without opening any.

use super::driver::{fetch, gpu_count};
use super::sys::{self, CUdevice_attribute as Attribute};
use crate::Result;

/// The architecture of each GPU that the driver can tell of: 90 for `sm_90`.
pub(crate) fn gpu_archs() -> Vec<u32> {
    let arch = |ordinal: usize| -> Result<u32> {
        let doing = "asking about the GPU";
        // SAFETY: counting the GPUs has initialised the driver, and each call fills in its first argument.
        unsafe {
            let device = fetch(doing, |device| sys::cuDeviceGet(device, ordinal as i32))?;
            let attribute = |which| fetch(doing, |to| sys::cuDeviceGetAttribute(to, which, device));
            let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            Ok((10 * major + minor) as u32)
        }
    };
    (0..gpu_count().unwrap_or(0)).flat_map(arch).collect()
}
