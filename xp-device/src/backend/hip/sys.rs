//! The functions, constants and structs of the HIP run time that xp uses. A test compares them with AMD's header.
//!
//! # Safety
//!
//! Each function has the contract that hip_runtime_api.h gives it.
#![allow(non_snake_case, non_upper_case_globals, reason = "the names are those of the header")]

#[cfg(test)]
mod tests;

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::path::PathBuf;
use std::sync::LazyLock;

use libloading::Library;

use super::toolkit;
use crate::backend::gpu::calls::{Code, RawEvent, RawFunction, RawModule, RawStream, functions};
use crate::{Error, Result};

/// The run time and its path, or why it cannot be had. It is never unloaded.
pub(super) static LOADED: LazyLock<Result<(Library, PathBuf)>> = LazyLock::new(|| {
    let path = toolkit::find("amdhip64", "AMD's HIP run time")?;
    // SAFETY: the file is the run time, going by its name.
    match unsafe { Library::new(&path) } {
        Ok(library) => Ok((library, path)),
        Err(why) => Err(Error::cannot_load(&path, why)),
    }
});

static LIBRARY: LazyLock<Option<&Library>> =
    LazyLock::new(|| LOADED.as_ref().ok().map(|loaded| &loaded.0));

/// An enum of the header.
type Choice = c_uint;
type Pointer = *mut c_void;

/// `hipDeviceProp_t`, as ROCm 6.0 has fixed it.
#[repr(C, align(8))]
pub(super) struct DeviceProperties {
    pub name: [u8; 256],
    between: [u8; 904],
    /// Such as `gfx90a:sramecc+:xnack-`.
    pub architecture: [u8; 256],
    after: [u8; 56],
}

/// Declares the constants and the functions, and lists them for the test.
macro_rules! bindings {
    ({ $($constant:ident = $value:literal,)* } $($name:ident($($param:ident: $ty:ty),*);)*) => {
        $(pub(super) const $constant: u32 = $value;)*
        functions! { LIBRARY; $($name($($param: $ty),*);)* }

        #[cfg(test)]
        const CONSTANTS: &[(&str, u32)] = &[$((stringify!($constant), $value)),*];
        #[cfg(test)]
        const FUNCTIONS: &[(&str, &[&str])] = &[$((stringify!($name), &[$(stringify!($ty)),*])),*];
    };
}

bindings! {
    {
        hipErrorECCNotCorrectable = 214,
        hipErrorIllegalAddress = 700,
        hipErrorLaunchTimeOut = 702,
        hipErrorAssert = 710,
        hipErrorLaunchFailure = 719,
        hipDeviceAttributeL2CacheSize = 19,
        hipDeviceAttributeMultiprocessorCount = 63,
        hipDeviceAttributeMaxSharedMemoryPerBlock = 74,
        hipDeviceAttributeWarpSize = 87,
        HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0,
        HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
        HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES = 3,
        HIP_FUNC_ATTRIBUTE_NUM_REGS = 4,
        hipHostMallocPortable = 1,
        hipHostMallocMapped = 2,
        hipHostMallocCoherent = 0x4000_0000,
        hipMemcpyDefault = 4,
    }
    hipRuntimeGetVersion(version: *mut c_int);
    hipDrvGetErrorString(code: Code, text: *mut *const c_char);
    hipThreadExchangeStreamCaptureMode(mode: *mut Choice);

    hipGetDeviceCount(count: *mut c_int);
    hipGetDevice(device: *mut c_int);
    hipSetDevice(device: c_int);
    hipDeviceGetAttribute(value: *mut c_int, which: Choice, device: c_int);
    hipGetDevicePropertiesR0600(properties: *mut DeviceProperties, device: c_int);
    hipDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int);
    hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint);
    hipDeviceSynchronize();

    hipMemGetInfo(free: *mut usize, total: *mut usize);
    hipMalloc(address: *mut Pointer, size: usize);
    hipFree(address: Pointer);
    hipHostMalloc(address: *mut Pointer, size: usize, flags: c_uint);
    hipHostFree(address: Pointer);
    hipMemcpyAsync(to: Pointer, from: *const c_void, size: usize, kind: Choice, stream: RawStream);
    hipMemsetAsync(address: Pointer, value: c_int, size: usize, stream: RawStream);

    hipStreamCreateWithFlags(stream: *mut RawStream, flags: c_uint);
    hipStreamDestroy(stream: RawStream);
    hipStreamQuery(stream: RawStream);
    hipStreamSynchronize(stream: RawStream);
    hipStreamWaitEvent(stream: RawStream, event: RawEvent, flags: c_uint);
    hipStreamIsCapturing(stream: RawStream, status: *mut Choice);

    hipEventCreateWithFlags(event: *mut RawEvent, flags: c_uint);
    hipEventDestroy(event: RawEvent);
    hipEventRecord(event: RawEvent, stream: RawStream);
    hipEventQuery(event: RawEvent);
    hipEventSynchronize(event: RawEvent);
    hipEventElapsedTime(milliseconds: *mut f32, start: RawEvent, end: RawEvent);

    hipModuleLoadData(module: *mut RawModule, image: *const c_void);
    hipModuleUnload(module: RawModule);
    hipModuleGetFunction(function: *mut RawFunction, module: RawModule, name: *const c_char);
    hipModuleGetGlobal(address: *mut Pointer, size: *mut usize, module: RawModule, name: *const c_char);
    hipFuncGetAttribute(value: *mut c_int, which: Choice, function: RawFunction);
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks: *mut c_int, function: RawFunction, threads: c_int, shared: usize);
    hipModuleLaunchKernel(
        function: RawFunction, blocks_x: c_uint, blocks_y: c_uint, blocks_z: c_uint, threads_x: c_uint, threads_y: c_uint,
        threads_z: c_uint, shared: c_uint, stream: RawStream, params: *mut Pointer, extra: *mut Pointer);
    hipModuleLaunchCooperativeKernel(
        function: RawFunction, blocks_x: c_uint, blocks_y: c_uint, blocks_z: c_uint, threads_x: c_uint, threads_y: c_uint,
        threads_z: c_uint, shared: c_uint, stream: RawStream, params: *mut Pointer);
}
