//! The HIP run time, as the code that all GPUs share reaches it.

use std::ffi::{CStr, c_int};
use std::sync::Arc;

use super::function::Function;
use super::runtime::{self, CALLS, context_of};
use super::sys::{self, DeviceProperties};
use crate::backend::gpu::calls::{RawFunction, RawModule};
use crate::backend::gpu::driver::{DriverPool, GraphBuilder, Hardware};
use crate::backend::gpu::{Calls, Driver, Gpu, Queue};
use crate::runtime::foreign_graph::ForeignGraph;
use crate::runtime::interface::BackendFunction;
use crate::{Properties, Result, Target, bail};

const ASKING: &str = "asking about the GPU";

pub(in crate::backend) struct Hip;

fn attribute(device: c_int, which: u32) -> Result<usize> {
    // SAFETY: the call fills in its first argument.
    unsafe { CALLS.fetch(ASKING, |to| sys::hipDeviceGetAttribute(to, which, device)) }
        .map(|value| value as usize)
}

/// The GPU's model, and its architecture without the features that follow that.
fn names(device: c_int) -> Result<[String; 2]> {
    // SAFETY: the struct is all bytes, and the call fills in those that it knows.
    let DeviceProperties { name, architecture, .. } = unsafe {
        let mut properties = std::mem::zeroed();
        CALLS.check(ASKING, sys::hipGetDevicePropertiesR0600(&mut properties, device))?;
        properties
    };
    let text = |bytes: &[u8]| {
        CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned()
    };
    Ok([text(&name), text(&architecture).split(':').next().unwrap_or_default().into()])
}

impl Driver for Hip {
    fn name(&self) -> &'static str {
        "hip"
    }

    fn calls(&self) -> &'static Calls {
        &CALLS
    }

    fn gpu_count(&self) -> Result<usize> {
        runtime::gpu_count()
    }

    fn retain(&self, ordinal: usize) -> Result<Hardware> {
        let handle = ordinal as c_int;
        let ([_, name], lanes) =
            (names(handle)?, attribute(handle, sys::hipDeviceAttributeWarpSize)?);
        // The planners take the width of a wavefront from the target alone.
        let is_known =
            |target: &Target| matches!(target, Target::Hip(_)) && target.warp_size() == lanes;
        let Some(target) = name.parse().ok().filter(is_known) else {
            bail!(
                Unsupported,
                "xp does not know the architecture `{name}` with wavefronts of {lanes}"
            );
        };
        Ok(Hardware {
            target,
            handle,
            context: context_of(handle),
            multiprocessors: attribute(handle, sys::hipDeviceAttributeMultiprocessorCount)? as u32,
            shared_limit: attribute(handle, sys::hipDeviceAttributeMaxSharedMemoryPerBlock)?,
        })
    }

    fn properties(&self, gpu: &Gpu) -> Result<Properties> {
        let ([name, _], mut free_bytes, mut memory_bytes) = (names(gpu.handle)?, 0, 0);
        // SAFETY: the device is current, and the call fills in both numbers.
        CALLS.check(ASKING, unsafe { sys::hipMemGetInfo(&mut free_bytes, &mut memory_bytes) })?;
        Ok(Properties {
            name,
            memory_bytes,
            free_bytes,
            processors: gpu.multiprocessors as usize,
            max_shared_bytes: gpu.shared_limit,
            compute_capability: None,
            l2_bytes: Some(attribute(gpu.handle, sys::hipDeviceAttributeL2CacheSize)?),
            cuda_version: None,
        })
    }

    /// HIP has no wait that passes over a captured stream, so this is an error while another library captures one.
    fn drain(&self, _: &Gpu) -> Result<()> {
        // SAFETY: the device is current.
        CALLS.check("waiting for the GPU", unsafe { sys::hipDeviceSynchronize() })
    }

    /// AMD marks its stream-ordered pools as a beta.
    fn new_pool(&self, _: &Gpu) -> Result<Option<Box<dyn DriverPool>>> {
        Ok(None)
    }

    unsafe fn load(&self, gpu: &Gpu, image: &[u8]) -> Result<RawModule> {
        let doing = format!("loading it on {}", gpu.target);
        // SAFETY: the run time reads the image without knowing its length, but this one is whole. The call fills in its
        // first argument.
        unsafe { CALLS.fetch(&doing, |to| sys::hipModuleLoadData(to, image.as_ptr().cast())) }
    }

    /// A code object need not keep the names of the functions that its kernels call.
    fn may_have_checks(&self, _: &[u8]) -> bool {
        true
    }

    unsafe fn function(
        &self,
        gpu: &'static Gpu,
        raw: RawFunction,
    ) -> Result<Box<dyn BackendFunction>> {
        // SAFETY: the caller promises the same.
        Ok(Box::new(unsafe { Function::new(gpu, raw) }))
    }

    fn new_builder(&self, _: &'static Gpu) -> Result<Option<Box<dyn GraphBuilder>>> {
        Ok(None)
    }

    fn foreign_graph(&self, _: &Queue) -> Result<Arc<ForeignGraph>> {
        bail!(Unsupported, "on AMD's GPUs, another library cannot capture xp's work into a graph")
    }
}
