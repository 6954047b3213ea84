use std::ffi::CString;
use std::{mem, ptr};

use super::calls::{Code, NOT_FOUND, RawModule};
use super::{Gpu, Queue};
use crate::checks::outcome::Check;
use crate::runtime::interface::{BackendFunction, BackendModule, BackendQueue};
use crate::runtime::retired::InUse;
use crate::{Params, Result, Stream, bail, error};

/// A module on a GPU. It is unloaded once it has been dropped and its launches have run.
pub(crate) struct Module {
    gpu: &'static Gpu,
    raw: RawModule,
    /// Whether the compiler may have left any check in it.
    has_checks: bool,
    in_use: InUse,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

/// Unloads a module when it is dropped.
struct Unload(&'static Gpu, RawModule);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Unload {}

impl Drop for Unload {
    fn drop(&mut self) {
        if let Ok(_current) = self.0.enter() {
            // SAFETY: no function, queued launch or graph refers to the module any more.
            unsafe { (self.0.calls.unload_module)(self.1) };
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.in_use.retire(Unload(self.gpu, self.raw));
    }
}

impl Module {
    /// # Safety
    ///
    /// `image` is a whole binary.
    pub(super) unsafe fn load(gpu: &'static Gpu, image: &[u8]) -> Result<Self> {
        let _current = gpu.enter()?;
        // SAFETY: the caller promises the same.
        let raw = gpu.with_room(|| unsafe { gpu.driver.load(gpu, image) })?;
        let has_checks = gpu.driver.may_have_checks(image);
        Ok(Self { gpu, raw, has_checks, in_use: InUse::default() })
    }

    fn find(&self, sort: &str, symbol: &str, look_up: impl FnOnce(CString) -> Code) -> Result<()> {
        let name = CString::new(symbol)
            .map_err(|why| error!(Definition, "{symbol:?}: {why}").caused_by(why))?;
        let _current = self.gpu.enter()?;
        let outcome = look_up(name);
        if outcome == NOT_FOUND {
            bail!(Definition, "the module has no {sort} with the symbol `{symbol}`");
        }
        self.gpu.calls.check("looking into the module", outcome)
    }
}

impl BackendModule for Module {
    fn function(&self, symbol: &str) -> Result<Box<dyn BackendFunction>> {
        let mut raw = ptr::null_mut();
        // SAFETY: the module is loaded, and its context current.
        self.find("kernel", symbol, |name| unsafe {
            (self.gpu.calls.find_function)(&mut raw, self.raw, name.as_ptr())
        })?;
        let _current = self.gpu.enter()?;
        // SAFETY: the driver has just returned it.
        unsafe { self.gpu.driver.function(self.gpu, raw) }
    }

    fn variable(&self, symbol: &str) -> Result<(usize, usize)> {
        let (mut address, mut size) = (0, 0);
        // SAFETY: the module is loaded, and its context current.
        self.find("variable", symbol, |name| unsafe {
            (self.gpu.calls.find_variable)(&mut address, &mut size, self.raw, name.as_ptr())
        })?;
        Ok((address as usize, size))
    }

    fn arm(&self, stream: &Stream, params: &mut Params) -> Result<Option<Check>> {
        let queue = Queue::behind(stream);
        self.in_use.note(queue);
        if !params.wants_record() {
            return Ok(None);
        }
        let (mut check, mut address) = (None, self.gpu.stray_record().address());
        if self.has_checks {
            let sites = params.sites.clone();
            match &queue.builder {
                Some(builder) => {
                    let mut builder = builder.lock();
                    let record = builder.record()?;
                    record.sites.extend(sites);
                    address = record.address();
                }
                // The sites stay, as the module does.
                None if queue.is_capturing() => mem::forget(sites),
                None => {
                    let own = Check::of_launch(self.gpu.lend_record()?, sites);
                    (check, address) = (Some(own.0), own.1);
                }
            }
        }
        params.set_record(address);
        Ok(check)
    }
}
