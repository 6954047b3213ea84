//! NVRTC's C interface. cudarc's binding of it cannot be told which file to load, and panics where
//! there is none.

use std::ffi::c_int;
use std::mem;
use std::path::Path;

use super::negation::{REMEDY, is_at_risk};
use crate::compile::names::Built;
use crate::compile::rtc::{Functions, Output, Request};
use crate::{Error, Result};

pub(super) struct Library {
    pub version: (c_int, c_int),
    functions: Functions,
    count_archs: unsafe extern "C" fn(*mut c_int) -> c_int,
    list_archs: unsafe extern "C" fn(*mut u32) -> c_int,
    cubin: Output,
    ptx: Output,
}

impl Library {
    pub(super) fn load(path: &Path) -> Result<Self> {
        // SAFETY: the file is NVRTC, going by its name.
        unsafe { Self::bind(path) }.map_err(|why| Error::cannot_load(path, why))
    }

    /// # Safety
    ///
    /// `path` is NVRTC 12 or later.
    unsafe fn bind(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: each symbol has the type that nvrtc.h gives it, and nothing is ever unloaded.
        unsafe {
            let library = &*Box::leak(Box::new(libloading::Library::new(path)?));
            let functions = Functions::bind(library, "nvrtc")?;
            let version = functions.version();
            // Some wheels cannot find this part of themselves unless it is loaded already.
            let builtins = format!("libnvrtc-builtins.so.{}.{}", version.0, version.1);
            mem::forget(libloading::Library::new(path.with_file_name(builtins)));
            Ok(Self {
                version,
                functions,
                count_archs: *library.get("nvrtcGetNumSupportedArchs")?,
                list_archs: *library.get("nvrtcGetSupportedArchs")?,
                cubin: Output::bind(library, "nvrtcGetCUBIN")?,
                ptx: Output::bind(library, "nvrtcGetPTX")?,
            })
        }
    }

    pub(super) fn architectures(&self) -> Vec<u32> {
        let mut count = 0;
        // SAFETY: the list has as many items as NVRTC says it will write.
        unsafe {
            (self.count_archs)(&mut count);
            let mut list = vec![0; count as usize];
            (self.list_archs)(list.as_mut_ptr());
            list
        }
    }

    /// The cubin, or PTX where the options ask for that, and the symbol of each of the expressions; or
    /// else the log of a refusal.
    pub(super) fn compile(&self, request: Request) -> Result<Result<Built, String>> {
        let compiled = self.functions.compile("NVRTC", request)?;
        let ptx = compiled.output(&self.ptx).unwrap_or_default();
        if !request.options.iter().any(|option| option == REMEDY)
            && is_at_risk(&String::from_utf8_lossy(&ptx))
        {
            drop(compiled);
            let options = &[request.options, &[REMEDY.into()]].concat();
            return self.compile(Request { options, ..request });
        }
        compiled.outcome(&[&self.cubin, &self.ptx])
    }
}
