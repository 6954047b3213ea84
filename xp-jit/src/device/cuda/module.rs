use std::ffi::{CString, c_void};
use std::ptr;

use cudarc::driver::sys::{self, CUjit_option};

use super::driver::{check, fetch};
use super::{Function, Gpu};
use crate::{Error, Result, bail, error};

const NOT_FOUND: u32 = 500;

/// It is never unloaded: queued work and graphs may refer to it.
#[derive(Clone, Copy)]
pub(crate) struct Module {
    gpu: &'static Gpu,
    raw: sys::CUmodule,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

impl Module {
    /// `image` is a whole cubin, or PTX with a final NUL.
    pub(in crate::device) fn load(gpu: &'static Gpu, image: &[u8]) -> Result<Self> {
        let _current = gpu.enter()?;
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
        loaded.map(|raw| Self { gpu, raw }).map_err(|why| {
            let log =
                String::from_utf8_lossy(log.split(|&byte| byte == 0).next().unwrap_or_default());
            Error::new(why.kind(), format!("{why}\n{log}").trim_end())
        })
    }

    fn find(
        self,
        sort: &str,
        symbol: &str,
        look_up: impl FnOnce(CString) -> sys::CUresult,
    ) -> Result<()> {
        let name = CString::new(symbol).map_err(|why| error!(Definition, "{symbol:?}: {why}"))?;
        let _current = self.gpu.enter()?;
        let outcome = look_up(name);
        if outcome as u32 == NOT_FOUND {
            bail!(Definition, "the module has no {sort} with the symbol `{symbol}`");
        }
        check("looking into the module", outcome)
    }

    pub(in crate::device) fn function(self, symbol: &str) -> Result<Function> {
        let mut raw = ptr::null_mut();
        // SAFETY: the module is loaded, and its context current.
        self.find("kernel", symbol, |name| unsafe {
            sys::cuModuleGetFunction(&mut raw, self.raw, name.as_ptr())
        })?;
        // SAFETY: the driver has just returned it.
        unsafe { Function::new(self.gpu, raw) }
    }

    /// Its address and size.
    pub(in crate::device) fn variable(self, symbol: &str) -> Result<(usize, usize)> {
        let (mut address, mut size) = (0, 0);
        // SAFETY: the module is loaded, and its context current.
        self.find("variable", symbol, |name| unsafe {
            sys::cuModuleGetGlobal_v2(&mut address, &mut size, self.raw, name.as_ptr())
        })?;
        Ok((address as usize, size))
    }
}
