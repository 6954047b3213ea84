//! Finds and loads one of the libraries, and turns its codes into errors.

use std::ffi::c_int;
use std::path::PathBuf;

use libloading::Library;
use libloading::os::unix;

use crate::backend::cuda::gpu_archs;
use crate::backend::cuda::toolkit::{
    CudaNeeds, LIBRARIES_VARIABLE, install_advice, places_chosen_by,
};
use crate::environment::variable;
use crate::places::Places;
use crate::{Error, ErrorKind, Result, bail};

pub(super) struct Vendor {
    pub name: &'static str,
    /// How much its major version is below CUDA's.
    pub lag: u32,
    /// The library's error codes, each with its kind and meaning.
    pub codes: &'static [(c_int, ErrorKind, &'static str)],
}

/// A copy of a library on this machine.
#[derive(Debug)]
pub(super) struct Installed {
    pub path: PathBuf,
    /// The major version of CUDA that it belongs to.
    cuda: u32,
}

/// Declares a struct of a library's functions, which all return a code, and `get`, which loads them once.
macro_rules! functions {
    ($vendor:ident, $($field:ident = $symbol:literal ($($param:ty),*);)*) => {
        struct Functions {
            $($field: unsafe extern "C" fn($($param),*) -> std::ffi::c_int,)*
        }

        static LOADED: std::sync::LazyLock<$crate::Result<(Functions, super::library::Installed)>> =
            std::sync::LazyLock::new(|| {
                // SAFETY: each symbol has the type that the library's header gives it.
                $vendor.load(|library| unsafe { Ok(Functions { $($field: *library.get($symbol)?,)* }) })
            });

        impl Functions {
            fn get(gpu: &$crate::backend::cuda::Gpu) -> $crate::Result<&'static Self> {
                let (functions, found) = LOADED.as_ref().map_err(Clone::clone)?;
                let needs = $crate::backend::cuda::toolkit::CudaNeeds::of(Some(gpu.arch()));
                $vendor.expect_suitable(found, needs).map(|()| functions)
            }
        }

        /// Loads the library as its first use would, and gives its name, and its path if it suits every GPU.
        #[allow(dead_code, reason = "a library that has two sets of functions is probed with one")]
        pub(super) fn probe() -> (&'static str, $crate::Result<std::path::PathBuf>) {
            let needs = $crate::backend::cuda::toolkit::CudaNeeds::of_machine();
            let path = LOADED.as_ref().map_err(Clone::clone).and_then(|(_, found)| {
                $vendor.expect_suitable(found, needs).map(|()| found.path.clone())
            });
            ($vendor.name, path)
        }
    };
}
pub(super) use functions;

impl Vendor {
    /// The library stays loaded for good.
    pub(super) fn load<T>(
        &self,
        bind: impl FnOnce(&'static Library) -> Result<T, libloading::Error>,
    ) -> Result<(T, Installed)> {
        // The process loads one copy. Where none suits all GPUs, one that suits the newest is still of use.
        let (all, newest) = (CudaNeeds::of_machine(), CudaNeeds::of(gpu_archs().into_iter().max()));
        let found = self.locate(all).or_else(|why| self.locate(newest).map_err(|_| why))?;
        // SAFETY: the file is NVIDIA's library, going by its name.
        let library = unsafe { Library::new(&found.path) };
        match library.and_then(|library| bind(Box::leak(Box::new(library)))) {
            Ok(functions) => Ok((functions, found)),
            Err(why) => {
                let advice = install_advice(all.best(), LIBRARIES_VARIABLE);
                let why = Error::cannot_load(&found.path, why);
                Err(why.restated(why.kind(), format!("{why}\n{advice}")))
            }
        }
    }

    pub(super) fn expect_suitable(&self, found: &Installed, needs: CudaNeeds) -> Result<()> {
        let Some(objection) = found.objection(needs) else { return Ok(()) };
        let advice = install_advice(needs.best(), LIBRARIES_VARIABLE);
        bail!(Toolchain, "this GPU needs another {}: {objection}\n{advice}", self.name)
    }

    fn locate(&self, needs: CudaNeeds) -> Result<Installed> {
        match self.in_process(needs).filter(|_| variable(LIBRARIES_VARIABLE).is_none()) {
            Some(found) => Ok(found),
            None => self.find(&places_chosen_by(LIBRARIES_VARIABLE), needs),
        }
    }

    /// A copy that another library has loaded. A second one would be bound to the first one's
    /// dependencies, which may be of another version.
    fn in_process(&self, needs: CudaNeeds) -> Option<Installed> {
        let named = |cuda| Installed {
            path: format!("lib{}.so.{}", self.stem(), cuda - self.lag).into(),
            cuda,
        };
        // SAFETY: with this flag nothing is loaded, so nothing runs.
        let is_loaded = |found: &Installed| unsafe {
            unix::Library::open(Some(&found.path), libc::RTLD_NOLOAD | unix::RTLD_LAZY).is_ok()
        };
        needs.versions().map(named).find(is_loaded)
    }

    /// The first copy that suits.
    fn find(&self, places: &Places, needs: CudaNeeds) -> Result<Installed> {
        let mut unsuitable = None;
        for (path, major) in places.libraries(&self.stem()) {
            let found = Installed { path, cuda: major + self.lag };
            let Some(objection) = found.objection(needs) else { return Ok(found) };
            unsuitable.get_or_insert(format!("\n{objection}"));
        }
        let (name, places, unsuitable) =
            (self.name, places.listed(), unsuitable.unwrap_or_default());
        let advice = install_advice(needs.best(), LIBRARIES_VARIABLE);
        bail!(Toolchain, "{name} was not found. Looked in:{places}{unsuitable}\n{advice}")
    }

    fn stem(&self) -> String {
        self.name.to_lowercase()
    }

    pub(super) fn check(&self, doing: &str, code: c_int) -> Result<()> {
        if code == 0 { Ok(()) } else { Err(self.describe(doing, code)) }
    }

    #[cold]
    fn describe(&self, doing: &str, code: c_int) -> Error {
        let known = self.codes.iter().find(|known| known.0 == code);
        let (_, kind, text) = known.unwrap_or(&(0, ErrorKind::Device, "the library failed"));
        Error::new(*kind, format!("{doing}: {text} ({} error {code})", self.name))
    }
}

impl Installed {
    /// A sentence that says why this copy does not suit.
    fn objection(&self, needs: CudaNeeds) -> Option<String> {
        let objection = needs.objection(self.cuda)?;
        Some(format!("{} is of CUDA {}, which {objection}.", self.path.display(), self.cuda))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FFT: Vendor = Vendor { name: "cuFFT", lag: 1, codes: &[] };

    fn folder_with(files: &[&str]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| folder.path().join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        folder
    }

    fn needs(driver: u32, arch: u32) -> CudaNeeds {
        CudaNeeds { driver: Some(driver), arch: Some(arch) }
    }

    #[test]
    fn the_newest_copy_that_suits_the_driver_and_the_gpu_is_taken() {
        let [old, new] = ["nvidia/cufft/lib/libcufft.so.11", "nvidia/cu13/lib/libcufft.so.12"];
        let folder = folder_with(&[old, new, "lib64/libcufftw.so.12", "lib/libcufft.so.10"]);
        for (driver, arch, file) in [(12, 90, old), (13, 75, new), (14, 90, new), (13, 70, old)] {
            let found = FFT.find(&Places::only(folder.path()), needs(driver, arch)).unwrap();
            assert!(found.path.ends_with(file), "{driver}, {arch}: {found:?}");
        }
    }

    #[test]
    fn a_missing_library_names_the_command() {
        let folder = folder_with(&["lib64/libcufft.so.12.0.0.61"]);
        for (needs, objection) in [
            (needs(12, 90), "is newer than this driver"),
            (needs(13, 61), "no longer supports sm_61"),
        ] {
            let message = FFT.find(&Places::only(folder.path()), needs).unwrap_err().to_string();
            assert!(message.starts_with("cuFFT was not found. Looked in:\n  /"), "{message}");
            assert!(
                message.contains(&format!("61 is of CUDA 13, which {objection}.")),
                "{message}"
            );
            assert!(message.contains("`xp install --cuda 12`"), "{message}");
        }
        let nowhere = Places::only(&folder.path().join("none"));
        let message = FFT.find(&nowhere, needs(14, 90)).unwrap_err().to_string();
        assert!(message.contains("`xp install`"), "{message}");
    }
}
