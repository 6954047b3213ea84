//! Finds the driver, and turns its codes into errors.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUresult};

use crate::{Error, ErrorKind, Result, bail};

pub(super) const OUT_OF_MEMORY: u32 = 2;
const STUB_LIBRARY: u32 = 34;
const NO_DEVICE: u32 = 100;
const NOT_READY: u32 = 600;

/// For the functions that only newer drivers have.
pub(super) fn library() -> Option<&'static libloading::Library> {
    static LIBRARY: OnceLock<Option<libloading::Library>> = OnceLock::new();
    // SAFETY: this is NVIDIA's driver, which is safe to load, and it is never unloaded.
    LIBRARY.get_or_init(|| unsafe { libloading::Library::new("libcuda.so.1") }.ok()).as_ref()
}

/// The driver's CUDA version, 12040 for 12.4, if there is a driver. Until this has returned one,
/// any call into cudarc may panic.
pub(crate) fn driver_version() -> Option<u32> {
    static VERSION: OnceLock<Option<u32>> = OnceLock::new();
    *VERSION.get_or_init(|| {
        library()?;
        let mut version = 0;
        // SAFETY: the library is there, and this call needs no initialisation.
        unsafe { sys::cuDriverGetVersion(&mut version) };
        Some(version as u32)
    })
}

fn init() -> Option<CUresult> {
    static OUTCOME: OnceLock<Option<CUresult>> = OnceLock::new();
    // SAFETY: the library is there.
    *OUTCOME.get_or_init(|| driver_version().map(|_| unsafe { sys::cuInit(0) }))
}

/// Whether the machine has no GPU at all, as opposed to one that does not work.
pub(crate) fn is_absent() -> bool {
    init().is_none_or(|outcome| matches!(outcome as u32, NO_DEVICE | STUB_LIBRARY))
}

/// Initialises the driver, and returns its version.
pub(super) fn start() -> Result<u32> {
    let (Some(version), Some(outcome)) = (driver_version(), init()) else {
        bail!(
            Device,
            "no NVIDIA driver is installed (libcuda.so.1 was not found); install version 525 or later, \
             as with `sudo ubuntu-drivers install`, or start a container with `--gpus all`"
        );
    };
    check("starting the driver", outcome)?;
    if version < 12000 {
        bail!(Device, "the driver is for CUDA {}; xp needs version 525 or later", version / 1000);
    }
    Ok(version)
}

#[inline]
pub(super) fn check(doing: &str, outcome: CUresult) -> Result<()> {
    if outcome as u32 == 0 { Ok(()) } else { Err(describe(doing, outcome)) }
}

/// The answer of a query about a stream or an event.
pub(super) fn is_ready(outcome: CUresult) -> Result<bool> {
    match outcome as u32 {
        NOT_READY => Ok(false),
        _ => check("waiting for the GPU", outcome).map(|()| true),
    }
}

pub(crate) fn gpu_count() -> Result<usize> {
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
    let mut value = MaybeUninit::uninit();
    check(doing, call(value.as_mut_ptr()))?;
    // SAFETY: it succeeded.
    Ok(unsafe { value.assume_init() })
}

#[cold]
fn describe(doing: &str, outcome: CUresult) -> Error {
    let code = outcome as u32;
    let mut text = std::ptr::null();
    // SAFETY: a code came from the driver, so it is there. It sets `text` to null or to a static
    // string.
    let text = unsafe {
        sys::cuGetErrorString(outcome, &mut text);
        if text.is_null() { "unknown error".into() } else { CStr::from_ptr(text).to_string_lossy() }
    };
    let (kind, note) = match code {
        OUT_OF_MEMORY => (ErrorKind::OutOfMemory, ""),
        700 | 702 | 710 | 714..=719 => (
            ErrorKind::Fault,
            ". A kernel has ruined the GPU's context, and nothing will run on it until the process \
             ends. XP_CHECK=sync makes the launch at fault return this error",
        ),
        _ => (ErrorKind::Device, ""),
    };
    Error::new(kind, format!("{doing}: {text} (CUDA error {code}){note}"))
}
