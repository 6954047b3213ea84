//! Starts the HIP run time, gives its functions the forms that all GPUs share, and turns its codes into errors.

use std::ffi::{CStr, c_int, c_void};
use std::path::Path;
use std::ptr::{null, without_provenance_mut};

use super::sys;
use crate::backend::gpu::Calls;
use crate::backend::gpu::calls::{Code, NO_DEVICE, NOT_SUPPORTED, OUT_OF_MEMORY, RawContext};
use crate::{Error, ErrorKind, Result};

/// A kernel writes a failed check to pinned memory with atomics, which only coherent pages allow.
const PINNED: u32 =
    sys::hipHostMallocPortable | sys::hipHostMallocMapped | sys::hipHostMallocCoherent;

/// HIP has no contexts, only a current device. Its number plus one stands for a context, which is never null.
pub(super) fn context_of(device: c_int) -> RawContext {
    without_provenance_mut(device as usize + 1)
}

fn device_of(context: RawContext) -> c_int {
    context.addr() as c_int - 1
}

fn pointer(address: u64) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

pub(super) static CALLS: Calls = Calls {
    describe,
    // SAFETY: the caller passes the place for a context.
    get_context: |context| unsafe {
        let mut device = 0;
        let outcome = sys::hipGetDevice(&mut device);
        context.write(context_of(device));
        outcome
    },
    // SAFETY: the caller keeps the function's contract.
    set_context: |context| unsafe { sys::hipSetDevice(device_of(context)) },
    exchange_capture_mode: sys::hipThreadExchangeStreamCaptureMode,
    synchronize: sys::hipDeviceSynchronize,
    can_reach: sys::hipDeviceCanAccessPeer,
    // SAFETY: the caller keeps the function's contract.
    enable_peer: |peer| unsafe { sys::hipDeviceEnablePeerAccess(device_of(peer), 0) },
    // SAFETY: as above, and a pointer has 64 bits.
    allocate: |to, len| unsafe { sys::hipMalloc(to.cast(), len) },
    // SAFETY: the caller keeps the function's contract.
    free: |address| unsafe { sys::hipFree(pointer(address)) },
    // SAFETY: as above.
    allocate_pinned: |to, len| unsafe { sys::hipHostMalloc(to, len, PINNED) },
    free_pinned: sys::hipHostFree,
    // SAFETY: as above.
    copy: |to, from, len, stream| unsafe {
        sys::hipMemcpyAsync(pointer(to), pointer(from), len, sys::hipMemcpyDefault, stream)
    },
    // SAFETY: as above.
    clear: |address, len, stream| unsafe { sys::hipMemsetAsync(pointer(address), 0, len, stream) },
    stream_number: |_, _| NOT_SUPPORTED,
    create_stream: sys::hipStreamCreateWithFlags,
    destroy_stream: sys::hipStreamDestroy,
    query_stream: sys::hipStreamQuery,
    synchronize_stream: sys::hipStreamSynchronize,
    wait_for_event: sys::hipStreamWaitEvent,
    is_capturing: sys::hipStreamIsCapturing,
    create_event: sys::hipEventCreateWithFlags,
    destroy_event: sys::hipEventDestroy,
    record_event: sys::hipEventRecord,
    query_event: sys::hipEventQuery,
    synchronize_event: sys::hipEventSynchronize,
    milliseconds_between: sys::hipEventElapsedTime,
    unload_module: sys::hipModuleUnload,
    find_function: sys::hipModuleGetFunction,
    // SAFETY: as above, and a pointer has 64 bits.
    find_variable: |address, size, module, name| unsafe {
        sys::hipModuleGetGlobal(address.cast(), size, module, name)
    },
};

/// The run time's major and minor version, and its path. This loads it.
///
/// # Errors
///
/// If it is missing, or cannot be loaded.
pub fn runtime_version() -> Result<((u32, u32), &'static Path)> {
    let (_, path) = sys::LOADED.as_ref().map_err(Clone::clone)?;
    // SAFETY: the call fills in its argument.
    let version =
        unsafe { CALLS.fetch("starting HIP", |to| sys::hipRuntimeGetVersion(to)) }? as u32;
    Ok(((version / 10_000_000, version / 100_000 % 100), path))
}

/// The number of AMD's GPUs. This starts the run time, and opens none of them.
///
/// # Errors
///
/// If the run time is missing, or does not work.
pub fn gpu_count() -> Result<usize> {
    sys::LOADED.as_ref().map_err(Clone::clone)?;
    let mut count = 0;
    // SAFETY: the call fills in its argument.
    match unsafe { sys::hipGetDeviceCount(&mut count) } {
        NO_DEVICE => Ok(0),
        outcome => CALLS.check("counting the GPUs", outcome).map(|()| count as usize),
    }
}

#[cold]
fn describe(doing: &str, code: Code) -> Error {
    let mut text = null();
    // SAFETY: the call leaves `text` null, or sets it to a static string.
    let text = unsafe {
        sys::hipDrvGetErrorString(code, &mut text);
        if text.is_null() { "unknown error".into() } else { CStr::from_ptr(text).to_string_lossy() }
    };
    let kind = match code {
        OUT_OF_MEMORY => ErrorKind::OutOfMemory,
        sys::hipErrorECCNotCorrectable
        | sys::hipErrorIllegalAddress
        | sys::hipErrorLaunchTimeOut
        | sys::hipErrorAssert
        | sys::hipErrorLaunchFailure => ErrorKind::Fault,
        _ => ErrorKind::Device,
    };
    Error::new(kind, format!("{doing}: {text} (HIP error {code})"))
}
