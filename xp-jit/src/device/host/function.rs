use std::error::Error;
use std::ffi::c_void;
use std::io::Write;
use std::mem;
use std::path::Path;

use super::block::{Entry, Kernel};
use super::grid;
use crate::device::Grid;
use crate::{Result, error};

/// A kernel in a shared library that is never unloaded.
#[derive(Clone, Copy)]
pub(crate) struct Function(Entry);

impl Function {
    pub(in crate::device) fn load(binary: &[u8]) -> Result<Self> {
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        super::division::survive_division_by_zero();
        let loaded = Self::load_from_temporary_file(binary);
        // The temporary directory may be full, read-only, or mounted noexec.
        #[cfg(target_os = "linux")]
        let loaded = loaded.or_else(|why| Self::load_from_memory(binary).map_err(|_| why));
        loaded.map_err(|why| {
            let cause = why.source().map(|cause| format!(": {cause}")).unwrap_or_default();
            error!(Device, "loading the compiled kernel: {why}{cause}")
        })
    }

    /// The loader hands back the old library for a path that it has seen, hence the long name.
    fn load_from_temporary_file(binary: &[u8]) -> Result<Self, Box<dyn Error>> {
        let mut file =
            tempfile::Builder::new().prefix("xp-").rand_bytes(20).suffix(".so").tempfile()?;
        file.write_all(binary)?;
        Self::open(file.path())
    }

    /// The descriptor stays open, so that its path is never seen twice.
    #[cfg(target_os = "linux")]
    fn load_from_memory(binary: &[u8]) -> Result<Self, Box<dyn Error>> {
        use std::os::fd::FromRawFd;

        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"xp".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(std::io::Error::last_os_error().into());
        }
        // SAFETY: the descriptor is open, and nobody else has it.
        let mut file = unsafe { std::fs::File::from_raw_fd(descriptor) };
        file.write_all(binary)?;
        let function = Self::open(format!("/proc/self/fd/{descriptor}").as_ref())?;
        mem::forget(file);
        Ok(function)
    }

    fn open(path: &Path) -> Result<Self, Box<dyn Error>> {
        // SAFETY: C++ text is trusted, as a linked library is. `XP_ENTRY` gives the symbol this
        // type, and the library stays loaded.
        unsafe {
            let library = libloading::Library::new(path)?;
            let entry = *library.get::<Entry>("xp_entry")?;
            mem::forget(library);
            Ok(Self(entry))
        }
    }

    /// # Safety
    ///
    /// As for [`crate::device::Function::launch`]; `params` points to each parameter.
    pub(in crate::device) unsafe fn launch(
        self,
        grid: Grid,
        params: &[*const c_void],
    ) -> Result<()> {
        // SAFETY: the caller's promises hold until this returns.
        unsafe { grid::run(Kernel { entry: self.0, params: params.as_ptr(), grid }) }
    }
}
