//! NVIDIA's driver, as the code that all GPUs share reaches it.

use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::sync::Arc;

use super::driver::{self, CALLS, check, driver_version, fetch};
use super::graph::Builder;
use super::pool::Pool;
use super::sys::{self, CUdevice_attribute as Attribute, CUjit_option};
use super::{Function, Gpu, Queue, foreign_graph};
use crate::backend::gpu::driver::{DriverPool, GraphBuilder, Hardware};
use crate::backend::gpu::{Calls, Driver};
use crate::runtime::foreign_graph::ForeignGraph;
use crate::runtime::interface::BackendFunction;
use crate::{Properties, Result, Target};

/// Every check that fails calls a function with this in its name; see xp-jit/include/xp/record.cuh.
const REPORTER: &[u8] = b"report_failure";
const ASKING: &str = "asking about the GPU";

pub(in crate::backend) struct Cuda;

impl Gpu {
    /// The architecture of one of NVIDIA's GPUs: 90 for `sm_90`.
    pub(super) fn arch(&self) -> u32 {
        let Target::Cuda(arch) = self.target else { unreachable!("the GPU is NVIDIA's") };
        arch
    }
}

/// The driver's handle for the GPU with this number. The driver has been started.
fn handle(ordinal: usize) -> Result<sys::CUdevice> {
    // SAFETY: the call fills in its first argument.
    unsafe { fetch(ASKING, |device| sys::cuDeviceGet(device, ordinal as i32)) }
}

fn attribute(device: sys::CUdevice, which: Attribute) -> Result<c_int> {
    // SAFETY: the call fills in its first argument.
    unsafe { fetch(ASKING, |to| sys::cuDeviceGetAttribute(to, which, device)) }
}

fn arch_of(device: sys::CUdevice) -> Result<u32> {
    let major = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    Ok((10 * major + minor) as u32)
}

/// The architecture of each GPU that the driver can tell of. None of them is opened.
pub(super) fn gpu_archs() -> Vec<u32> {
    (0..driver::gpu_count().unwrap_or(0)).flat_map(|ordinal| arch_of(handle(ordinal)?)).collect()
}

impl Driver for Cuda {
    fn name(&self) -> &'static str {
        "cuda"
    }

    fn calls(&self) -> &'static Calls {
        &CALLS
    }

    fn gpu_count(&self) -> Result<usize> {
        driver::gpu_count()
    }

    fn retain(&self, ordinal: usize) -> Result<Hardware> {
        let handle = handle(ordinal)?;
        let processors = Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
        let shared = Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        Ok(Hardware {
            target: Target::Cuda(arch_of(handle)?),
            handle,
            // SAFETY: the call fills in its first argument.
            context: unsafe {
                fetch("opening the device", |to| sys::cuDevicePrimaryCtxRetain(to, handle))
            }?,
            multiprocessors: attribute(handle, processors)? as u32,
            shared_limit: attribute(handle, shared)? as usize,
        })
    }

    fn properties(&self, gpu: &Gpu) -> Result<Properties> {
        let (mut name, mut free_bytes, mut memory_bytes) = ([0u8; 256], 0, 0);
        // SAFETY: the context is current, and each call fills in what it is given.
        unsafe {
            check(ASKING, sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, gpu.handle))?;
            check(ASKING, sys::cuMemGetInfo_v2(&mut free_bytes, &mut memory_bytes))?;
        }
        Ok(Properties {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into(),
            memory_bytes,
            free_bytes,
            processors: gpu.multiprocessors as usize,
            max_shared_bytes: gpu.shared_limit,
            compute_capability: Some((gpu.arch() / 10, gpu.arch() % 10)),
            l2_bytes: Some(
                attribute(gpu.handle, Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize
            ),
            cuda_version: driver_version().map(|version| (version / 1000, version % 1000 / 10)),
        })
    }

    /// `cuCtxSynchronize` would ruin any capture in the process. Freeing pinned memory makes the driver wait
    /// just as well, since any kernel could be using that memory, and it passes over the captured streams.
    fn drain(&self, gpu: &Gpu) -> Result<()> {
        let page = gpu.pin(1)?;
        // SAFETY: nothing else knows of the page.
        check("waiting for the GPU", unsafe { sys::cuMemFreeHost(page.cast()) })
    }

    /// Some GPUs have no pools, such as a fraction of a virtual one.
    fn new_pool(&self, gpu: &Gpu) -> Result<Option<Box<dyn DriverPool>>> {
        if attribute(gpu.handle, Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
            return Ok(None);
        }
        Ok(Some(Box::new(Pool::new(gpu.ordinal())?)))
    }

    /// `image` is a cubin, or PTX with a final NUL.
    unsafe fn load(&self, gpu: &Gpu, image: &[u8]) -> Result<sys::CUmodule> {
        let mut log = [0u8; 2048];
        let mut options = [
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values: [*mut c_void; 2] =
            [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        let (image, options, values) =
            (image.as_ptr().cast(), options.as_mut_ptr(), values.as_mut_ptr());
        // SAFETY: the driver reads the image without knowing its length, but this one is whole. The
        // log has the stated size, and the call fills in its first argument.
        let loaded = unsafe {
            fetch(&format!("loading it on sm_{}", gpu.arch()), |to| {
                sys::cuModuleLoadDataEx(to, image, 2, options, values)
            })
        };
        loaded.map_err(|why| {
            let log =
                String::from_utf8_lossy(log.split(|&byte| byte == 0).next().unwrap_or_default());
            why.restated(why.kind(), format!("{why}\n{log}").trim_end())
        })
    }

    fn may_have_checks(&self, image: &[u8]) -> bool {
        memchr::memmem::find(image, REPORTER).is_some()
    }

    unsafe fn function(
        &self,
        gpu: &'static Gpu,
        raw: sys::CUfunction,
    ) -> Result<Box<dyn BackendFunction>> {
        // SAFETY: the caller promises the same.
        Ok(Box::new(unsafe { Function::new(gpu, raw) }?))
    }

    fn new_builder(&self, gpu: &'static Gpu) -> Result<Option<Box<dyn GraphBuilder>>> {
        Ok(Some(Box::new(Builder::new(gpu)?)))
    }

    fn foreign_graph(&self, queue: &Queue) -> Result<Arc<ForeignGraph>> {
        foreign_graph::of(queue)
    }
}
