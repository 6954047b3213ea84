use std::error::Error;
use std::ffi::c_void;
use std::io::Write;
use std::mem::{self, ManuallyDrop};
use std::path::Path;
use std::sync::Arc;

use libloading::Library;

use super::block::Entry;
use super::function::Function;
use super::races::Binary;
use crate::checks::outcome::Check;
use crate::checks::record::{ON_HOST, Record};
use crate::runtime::fork;
use crate::runtime::interface::{BackendFunction, BackendModule};
use crate::{Params, Result, Stream, error};

/// A shared library, which is unloaded when it is dropped. Launches on the host are over by then.
pub(crate) struct Module {
    library: ManuallyDrop<Library>,
    /// What the race detector knows of the library, if that was compiled to be watched.
    watched: Option<Arc<Binary>>,
}

impl Drop for Module {
    fn drop(&mut self) {
        let _no_fork = fork::postpone();
        // SAFETY: nothing uses the field after this.
        unsafe { ManuallyDrop::drop(&mut self.library) };
    }
}

/// Mirrors the struct in xp-jit/include/host/entry.h.
#[repr(C)]
#[derive(Clone, Copy)]
struct Export {
    address: *mut c_void,
    /// The size of a variable, or 0 for a kernel.
    size: usize,
}

impl Module {
    pub(crate) fn load(binary: &[u8]) -> Result<Self> {
        let _no_fork = fork::postpone();
        let loaded = Self::load_from_temporary_file(binary);
        // The temporary directory may be full, read-only, or mounted noexec.
        #[cfg(target_os = "linux")]
        let loaded = loaded.or_else(|why| Self::load_from_memory(binary).map_err(|_| why));
        let mut module = loaded.map_err(|why| {
            let cause = why.source().map(|cause| format!(": {cause}")).unwrap_or_default();
            error!(Device, "loading the compiled kernel: {why}{cause}").caused_by(why)
        })?;
        module.watched = Binary::attach(&module.library, binary)?.map(Arc::new);
        Ok(module)
    }

    /// The loader hands back the old library for a path that it has seen, hence the long name.
    fn load_from_temporary_file(binary: &[u8]) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let mut file =
            tempfile::Builder::new().prefix("xp-").rand_bytes(20).suffix(".so").tempfile()?;
        file.write_all(binary)?;
        Self::open(file.path())
    }

    #[cfg(target_os = "linux")]
    fn load_from_memory(binary: &[u8]) -> Result<Self, Box<dyn Error + Send + Sync>> {
        use std::os::fd::FromRawFd;
        use std::sync::atomic::{AtomicU64, Ordering};

        static LOADS: AtomicU64 = AtomicU64::new(0);

        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"xp".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(std::io::Error::last_os_error().into());
        }
        // SAFETY: the descriptor is open, and nobody else has it.
        let mut file = unsafe { std::fs::File::from_raw_fd(descriptor) };
        file.write_all(binary)?;
        // Descriptors are reused and the loader's paths must not be, so each load spells the folder differently.
        let digits = format!("{:b}", LOADS.fetch_add(1, Ordering::Relaxed));
        let detour = digits.replace('1', "./").replace('0', ".//");
        Self::open(format!("/proc/self/fd/{detour}{descriptor}").as_ref())
    }

    fn open(path: &Path) -> Result<Self, Box<dyn Error + Send + Sync>> {
        // SAFETY: C++ text is trusted, as a linked library is.
        Ok(Self { library: ManuallyDrop::new(unsafe { Library::new(path) }?), watched: None })
    }

    fn export(&self, sort: &str, symbol: &str, is_of_sort: fn(&Export) -> bool) -> Result<Export> {
        // SAFETY: `XP_EXPORT` makes every symbol that begins so, as an `Export`.
        let export = unsafe {
            self.library.get::<*const Export>(format!("_xp_export_{symbol}")).map(|export| **export)
        };
        let export = export.ok().filter(is_of_sort);
        export.ok_or_else(|| {
            error!(Definition, "the module has no {sort} with the symbol `{symbol}`")
        })
    }
}

impl BackendModule for Module {
    fn function(&self, symbol: &str) -> Result<Box<dyn BackendFunction>> {
        let export = self.export("kernel", symbol, |export| export.size == 0)?;
        // SAFETY: a kernel's export is a `run_thread`, which has this type.
        let entry = unsafe { mem::transmute::<*mut c_void, Entry>(export.address) };
        Ok(Box::new(Function { entry, watched: self.watched.clone() }))
    }

    fn variable(&self, symbol: &str) -> Result<(usize, usize)> {
        let export = self.export("variable", symbol, |export| export.size != 0)?;
        Ok((export.address.expose_provenance(), export.size))
    }

    fn arm(&self, _: &Stream, params: &mut Params) -> Result<Option<Check>> {
        params.set_record(ON_HOST.with(Record::address));
        Ok(None)
    }
}
