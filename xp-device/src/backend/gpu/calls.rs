//! The functions that every maker's driver has, and the codes and flags on which the drivers agree.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::mem::MaybeUninit;

use crate::{Error, Result};

/// What each function of a driver returns. Success is 0.
pub(crate) type Code = u32;

pub(crate) const OUT_OF_MEMORY: Code = 2;
pub(crate) const NO_DEVICE: Code = 100;
pub(crate) const NOT_FOUND: Code = 500;
pub(crate) const NOT_READY: Code = 600;
pub(crate) const ALREADY_PEERS: Code = 704;
pub(crate) const NOT_SUPPORTED: Code = 801;

/// The mode of capture in which a thread may make any call on a stream that is not being captured.
pub(crate) const RELAXED: c_uint = 2;
pub(crate) const NON_BLOCKING: c_uint = 1;
pub(crate) const DISABLE_TIMING: c_uint = 2;
/// The handle that means another stream on each thread. Those below it are the default streams.
pub(crate) const PER_THREAD: usize = 2;

/// Declares pointers to objects that only a driver looks into.
macro_rules! handles {
    ($($handle:ident to $object:ident),*) => {$(
        pub(crate) enum $object {}
        pub(crate) type $handle = *mut $object;
    )*};
}
pub(crate) use handles;

handles!(
    RawContext to ContextObject, RawEvent to EventObject, RawFunction to FunctionObject,
    RawModule to ModuleObject, RawStream to StreamObject
);

/// Declares functions of the library in the `LazyLock<Option<Library>>` named `$library`, which all return a [`Code`].
/// Each is looked up on its first call, and one that the library lacks returns [`NOT_SUPPORTED`].
macro_rules! functions {
    ($library:ident; $($name:ident($($param:ident: $ty:ty),*);)*) => {$(
        #[inline]
        #[allow(clippy::too_many_arguments, reason = "the library decides that")]
        pub(super) unsafe fn $name($($param: $ty),*) -> $crate::backend::gpu::calls::Code {
            type Function = unsafe extern "C" fn($($ty),*) -> $crate::backend::gpu::calls::Code;
            static FOUND: std::sync::LazyLock<Option<Function>> = std::sync::LazyLock::new(|| {
                // SAFETY: the library's header gives the symbol this type.
                unsafe { $library.as_ref()?.get(stringify!($name)) }.ok().map(|symbol| *symbol)
            });
            // SAFETY: the caller keeps the function's contract.
            FOUND.map_or($crate::backend::gpu::calls::NOT_SUPPORTED, |function| unsafe { function($($param),*) })
        }
    )*};
}
pub(crate) use functions;

/// The plain functions of one driver. A first argument that is a `*mut` to a result is filled in.
///
/// # Safety
///
/// Each has the contract of the driver's function that it stands for, which mostly asks for a current context.
pub(crate) struct Calls {
    /// Makes the error for a code, given what xp was doing.
    pub describe: fn(&str, Code) -> Error,
    /// Gives null if the thread has none.
    pub get_context: unsafe fn(*mut RawContext) -> Code,
    pub set_context: unsafe fn(RawContext) -> Code,
    pub exchange_capture_mode: unsafe fn(*mut c_uint) -> Code,
    pub synchronize: unsafe fn() -> Code,
    /// Whether the first device can reach the memory of the second.
    pub can_reach: unsafe fn(*mut c_int, c_int, c_int) -> Code,
    /// Lets the current context reach the plain allocations of this one.
    pub enable_peer: unsafe fn(RawContext) -> Code,

    pub allocate: unsafe fn(*mut u64, usize) -> Code,
    pub free: unsafe fn(u64) -> Code,
    /// The pages can be reached by all the driver's GPUs, whose writes the host sees while a kernel runs.
    pub allocate_pinned: unsafe fn(*mut *mut c_void, usize) -> Code,
    pub free_pinned: unsafe fn(*mut c_void) -> Code,
    /// To, from, and the size. The driver tells from the addresses what memory they are in.
    pub copy: unsafe fn(u64, u64, usize, RawStream) -> Code,
    pub clear: unsafe fn(u64, usize, RawStream) -> Code,

    pub create_stream: unsafe fn(*mut RawStream, c_uint) -> Code,
    pub destroy_stream: unsafe fn(RawStream) -> Code,
    /// A number that, unlike the handle, is never reused.
    pub stream_number: unsafe fn(RawStream, *mut u64) -> Code,
    pub query_stream: unsafe fn(RawStream) -> Code,
    pub synchronize_stream: unsafe fn(RawStream) -> Code,
    pub wait_for_event: unsafe fn(RawStream, RawEvent, c_uint) -> Code,
    pub is_capturing: unsafe fn(RawStream, *mut c_uint) -> Code,

    pub create_event: unsafe fn(*mut RawEvent, c_uint) -> Code,
    pub destroy_event: unsafe fn(RawEvent) -> Code,
    pub record_event: unsafe fn(RawEvent, RawStream) -> Code,
    pub query_event: unsafe fn(RawEvent) -> Code,
    pub synchronize_event: unsafe fn(RawEvent) -> Code,
    pub milliseconds_between: unsafe fn(*mut f32, RawEvent, RawEvent) -> Code,

    pub unload_module: unsafe fn(RawModule) -> Code,
    pub find_function: unsafe fn(*mut RawFunction, RawModule, *const c_char) -> Code,
    pub find_variable: unsafe fn(*mut u64, *mut usize, RawModule, *const c_char) -> Code,
}

impl Calls {
    #[inline]
    pub(crate) fn check(&self, doing: &str, outcome: Code) -> Result<()> {
        if outcome == 0 { Ok(()) } else { Err((self.describe)(doing, outcome)) }
    }

    /// The answer of a query about a stream or an event.
    pub(super) fn is_ready(&self, outcome: Code) -> Result<bool> {
        match outcome {
            NOT_READY => Ok(false),
            _ => self.check("waiting for the GPU", outcome).map(|()| true),
        }
    }

    /// Makes a call that fills in a value.
    ///
    /// # Safety
    ///
    /// `call` initialises the value whenever it succeeds.
    #[inline]
    pub(crate) unsafe fn fetch<T>(
        &self,
        doing: &str,
        call: impl FnOnce(*mut T) -> Code,
    ) -> Result<T> {
        let mut value = MaybeUninit::uninit();
        self.check(doing, call(value.as_mut_ptr()))?;
        // SAFETY: it succeeded.
        Ok(unsafe { value.assume_init() })
    }
}

/// While it lives, this thread's calls do not ruin a capture of some other stream.
///
/// In the mode that PyTorch and cudarc capture in, any thread that allocates, frees or asks about an event
/// would else be refused, and end the capture with it.
pub(crate) struct Relaxed {
    pub(super) calls: &'static Calls,
    earlier: c_uint,
}

impl Relaxed {
    /// The driver has been started.
    #[inline]
    pub(crate) fn new(calls: &'static Calls) -> Self {
        let mut mode = RELAXED;
        // SAFETY: the call swaps this thread's mode with the one given.
        unsafe { (calls.exchange_capture_mode)(&mut mode) };
        Self { calls, earlier: mode }
    }
}

impl Drop for Relaxed {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this gives the thread its earlier mode back.
        unsafe { (self.calls.exchange_capture_mode)(&mut self.earlier) };
    }
}
