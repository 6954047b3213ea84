//! Finds the driver, and turns its codes into errors.

use std::ffi::{CStr, c_uint};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use super::sys::{self, CUresult};
use crate::runtime::retired::DROP_OWNER;
use crate::{Error, ErrorKind, Result, bail};

pub(super) const OUT_OF_MEMORY: u32 = 2;
const STUB_LIBRARY: u32 = 34;
const NO_DEVICE: u32 = 100;
const NOT_READY: u32 = 600;

/// The mode of capture in which a thread may make any call on a stream that is not being captured.
pub(super) const RELAXED: c_uint = 2;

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
                let _relaxed = Relaxed::new();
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

/// Initialises the driver, and returns its version.
pub(super) fn start() -> Result<u32> {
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
    Ok(version)
}

/// While it lives, this thread's calls do not ruin a capture of some other stream.
///
/// In the mode that PyTorch and cudarc capture in, any thread that allocates, frees or asks about an event
/// would else be refused, and end the capture with it.
pub(super) struct Relaxed(c_uint);

impl Relaxed {
    /// The driver has been started.
    #[inline]
    pub(super) fn new() -> Self {
        let mut mode = RELAXED;
        // SAFETY: the call swaps this thread's mode with the one given.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut mode) };
        Self(mode)
    }
}

impl Drop for Relaxed {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this gives the thread its earlier mode back.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut self.0) };
    }
}

#[inline]
pub(super) fn check(doing: &str, outcome: CUresult) -> Result<()> {
    if outcome == 0 { Ok(()) } else { Err(describe(doing, outcome)) }
}

/// The answer of a query about a stream or an event.
pub(super) fn is_ready(outcome: CUresult) -> Result<bool> {
    match outcome {
        NOT_READY => Ok(false),
        _ => check("waiting for the GPU", outcome).map(|()| true),
    }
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
    let mut value = MaybeUninit::uninit();
    check(doing, call(value.as_mut_ptr()))?;
    // SAFETY: it succeeded.
    Ok(unsafe { value.assume_init() })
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
