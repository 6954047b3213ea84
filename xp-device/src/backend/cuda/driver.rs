//! Finds the driver, and turns its codes into errors.

use std::ffi::CStr;
use std::sync::OnceLock;

use super::sys::{self, CUresult};
use crate::backend::gpu::Calls;
use crate::backend::gpu::calls::{NO_DEVICE, OUT_OF_MEMORY, Relaxed};
use crate::runtime::retired::DROP_OWNER;
use crate::{Error, ErrorKind, Result, bail};

const STUB_LIBRARY: u32 = 34;
const PORTABLE_AND_MAPPED: u32 = 3;

pub(super) static CALLS: Calls = Calls {
    describe,
    get_context: sys::cuCtxGetCurrent,
    set_context: sys::cuCtxSetCurrent,
    exchange_capture_mode: sys::cuThreadExchangeStreamCaptureMode,
    synchronize: sys::cuCtxSynchronize,
    can_reach: sys::cuDeviceCanAccessPeer,
    // SAFETY: the caller keeps the function's contract.
    enable_peer: |peer| unsafe { sys::cuCtxEnablePeerAccess(peer, 0) },
    allocate: sys::cuMemAlloc_v2,
    free: sys::cuMemFree_v2,
    // SAFETY: as above.
    allocate_pinned: |to, len| unsafe { sys::cuMemHostAlloc(to, len, PORTABLE_AND_MAPPED) },
    free_pinned: sys::cuMemFreeHost,
    copy: sys::cuMemcpyAsync,
    // SAFETY: as above.
    clear: |address, len, stream| unsafe { sys::cuMemsetD8Async(address, 0, len, stream) },
    create_stream: sys::cuStreamCreate,
    stream_number: sys::cuStreamGetId,
    query_stream: sys::cuStreamQuery,
    synchronize_stream: sys::cuStreamSynchronize,
    destroy_stream: sys::cuStreamDestroy_v2,
    is_capturing: sys::cuStreamIsCapturing,
    create_event: sys::cuEventCreate,
    record_event: sys::cuEventRecord,
    wait_for_event: sys::cuStreamWaitEvent,
    query_event: sys::cuEventQuery,
    milliseconds_between: sys::cuEventElapsedTime,
    synchronize_event: sys::cuEventSynchronize,
    destroy_event: sys::cuEventDestroy_v2,
    find_function: sys::cuModuleGetFunction,
    find_variable: sys::cuModuleGetGlobal_v2,
    unload_module: sys::cuModuleUnload,
};

/// The driver's CUDA version, 12040 for 12.4, if there is a driver.
pub fn driver_version() -> Option<u32> {
    static VERSION: OnceLock<Option<u32>> = OnceLock::new();
    *VERSION.get_or_init(|| {
        sys::LIBRARY.as_ref()?;
        let mut version = 0;
        // SAFETY: the library is there, and this call needs no initialisation.
        unsafe { sys::cuDriverGetVersion(&mut version) };
        Some(version as u32)
    })
}

/// What starting the driver gave, once that has been tried; `None` if there is no driver.
static STARTED: OnceLock<Option<CUresult>> = OnceLock::new();

fn init() -> Option<CUresult> {
    *STARTED.get_or_init(|| {
        // SAFETY: the library is there.
        let outcome = driver_version().map(|_| unsafe { sys::cuInit(0) });
        if outcome == Some(0) {
            let _ = DROP_OWNER.set(|owner| {
                let _relaxed = Relaxed::new(&CALLS);
                drop(owner);
            });
        }
        outcome
    })
}

/// Whether the machine has no GPU at all, as opposed to one that does not work.
pub fn is_absent() -> bool {
    init().is_none_or(|outcome| outcome == NO_DEVICE)
}

/// Initialises the driver.
fn start() -> Result<()> {
    let (Some(version), Some(outcome)) = (driver_version(), init()) else {
        bail!(
            Device,
            "no NVIDIA driver is installed (libcuda.so.1 was not found); install version 525 or later, \
             as with `sudo ubuntu-drivers install`, or start a container with `--gpus all`"
        );
    };
    if outcome == STUB_LIBRARY {
        bail!(
            Device,
            "libcuda.so.1 is the CUDA toolkit's stub, and not the driver; take the toolkit's `stubs` \
             folder out of LD_LIBRARY_PATH"
        );
    }
    check("starting the driver", outcome)?;
    if version < 12000 {
        bail!(Device, "the driver is for CUDA {}; xp needs version 525 or later", version / 1000);
    }
    Ok(())
}

#[inline]
pub(super) fn check(doing: &str, outcome: CUresult) -> Result<()> {
    CALLS.check(doing, outcome)
}

/// The number of GPUs. This starts the driver, and opens none of them.
pub fn gpu_count() -> Result<usize> {
    start()?;
    // SAFETY: the driver is initialised, and the call fills in its argument.
    unsafe { fetch("counting the GPUs", |count| sys::cuDeviceGetCount(count)) }.map(|n| n as usize)
}

/// Makes a call that fills in a value.
///
/// # Safety
///
/// `call` initialises the value whenever it succeeds.
#[inline]
pub(super) unsafe fn fetch<T>(doing: &str, call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
    // SAFETY: the caller promises the same.
    unsafe { CALLS.fetch(doing, call) }
}

#[cold]
fn describe(doing: &str, code: CUresult) -> Error {
    let mut text = std::ptr::null();
    // SAFETY: a code came from the driver, so it is there. It sets `text` to null or to a static
    // string.
    let text = unsafe {
        sys::cuGetErrorString(code, &mut text);
        if text.is_null() { "unknown error".into() } else { CStr::from_ptr(text).to_string_lossy() }
    };
    let (kind, note) = match code {
        OUT_OF_MEMORY => (ErrorKind::OutOfMemory, ""),
        226 | 700 | 702 | 710 | 714..=719 | 721 | 810 | 911 => (
            ErrorKind::Fault,
            ". The GPU's context is ruined, and nothing will run on it until the process \
             ends. XP_CHECK=sync makes the launch at fault return this error",
        ),
        _ => (ErrorKind::Device, ""),
    };
    Error::new(kind, format!("{doing}: {text} (CUDA error {code}){note}"))
}
