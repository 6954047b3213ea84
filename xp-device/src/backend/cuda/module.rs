use std::ffi::{CString, c_void};
use std::{mem, ptr};

use super::driver::{check, fetch};
use super::sys::{self, CUjit_option};
use super::{Function, Gpu, Queue};
use crate::checks::outcome::Check;
use crate::runtime::interface::{BackendFunction, BackendModule, BackendQueue};
use crate::runtime::retired::InUse;
use crate::{Params, Result, Stream, bail, error};

const NOT_FOUND: u32 = 500;
/// Every check that fails calls a function with this in its name; see xp-jit/include/xp/record.cuh.
const REPORTER: &[u8] = b"report_failure";

/// A module on a GPU. It is unloaded once it has been dropped and its launches have run.
pub(crate) struct Module {
    gpu: &'static Gpu,
    raw: sys::CUmodule,
    /// Whether the compiler has left any check in it.
    has_checks: bool,
    in_use: InUse,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

/// Unloads a module when it is dropped.
struct Unload(&'static Gpu, sys::CUmodule);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Unload {}

impl Drop for Unload {
    fn drop(&mut self) {
        if let Ok(_current) = self.0.enter() {
            // SAFETY: no function, queued launch or graph refers to the module any more.
            unsafe { sys::cuModuleUnload(self.1) };
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.in_use.retire(Unload(self.gpu, self.raw));
    }
}

impl Module {
    /// `image` is a whole cubin, or PTX with a final NUL.
    pub(crate) fn load(gpu: &'static Gpu, image: &[u8]) -> Result<Self> {
        let _current = gpu.enter()?;
        let raw = gpu.with_room(|| Self::load_image(gpu, image))?;
        let has_checks = memchr::memmem::find(image, REPORTER).is_some();
        Ok(Self { gpu, raw, has_checks, in_use: InUse::default() })
    }

    fn load_image(gpu: &Gpu, image: &[u8]) -> Result<sys::CUmodule> {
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

    fn find(
        &self,
        sort: &str,
        symbol: &str,
        look_up: impl FnOnce(CString) -> sys::CUresult,
    ) -> Result<()> {
        let name = CString::new(symbol)
            .map_err(|why| error!(Definition, "{symbol:?}: {why}").caused_by(why))?;
        let _current = self.gpu.enter()?;
        let outcome = look_up(name);
        if outcome == NOT_FOUND {
            bail!(Definition, "the module has no {sort} with the symbol `{symbol}`");
        }
        check("looking into the module", outcome)
    }
}

impl BackendModule for Module {
    fn function(&self, symbol: &str) -> Result<Box<dyn BackendFunction>> {
        let mut raw = ptr::null_mut();
        // SAFETY: the module is loaded, and its context current.
        self.find("kernel", symbol, |name| unsafe {
            sys::cuModuleGetFunction(&mut raw, self.raw, name.as_ptr())
        })?;
        // SAFETY: the driver has just returned it.
        Ok(Box::new(unsafe { Function::new(self.gpu, raw) }?))
    }

    fn variable(&self, symbol: &str) -> Result<(usize, usize)> {
        let (mut address, mut size) = (0, 0);
        // SAFETY: the module is loaded, and its context current.
        self.find("variable", symbol, |name| unsafe {
            sys::cuModuleGetGlobal_v2(&mut address, &mut size, self.raw, name.as_ptr())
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
                Some(builder) => address = builder.lock().record_for(sites)?,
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
