//! What the `xp` command needs of the library's insides, so that it reports the library's own searches.
//! It may change in any version.

use std::path::{Path, PathBuf};

pub use crate::compile::Label;
pub use crate::compile::store::{configured as cache, parse_size, source_in};
pub use crate::front::raw::examine::{Examined, ExaminedKernel, Usage, examine};
pub use xp_device::Target;
pub use xp_device::cuda::toolkit::{CudaNeeds, install_dir};
pub use xp_device::cuda::{driver_version, vendor_libraries};

pub use xp_device::hip::{gpu_count as hip_gpu_count, runtime_version as hip_runtime};

use crate::{Device, Result, compile};
use xp_device::{CheckMode, cuda};

/// The number of GPUs.
///
/// # Errors
///
/// If the machine seems to have some, and the driver does not work.
pub fn gpu_count() -> Result<usize> {
    if cuda::is_absent() { Ok(0) } else { cuda::gpu_count() }
}

/// The copy of NVRTC that xp takes.
#[derive(Debug)]
pub struct Nvrtc {
    /// Of the library.
    pub path: &'static Path,
    /// Major and minor.
    pub version: (i32, i32),
    /// The folders in which the toolkit's headers were found.
    pub include_dirs: Vec<PathBuf>,
    /// Those in which they were looked for, as patterns.
    pub include_patterns: Vec<String>,
    /// How to get them, as the end of a sentence.
    pub header_remedy: String,
}

/// Finds and loads the NVRTC for `sm_{arch}`.
///
/// # Errors
///
/// If there is none that suits, or it cannot be loaded.
pub fn nvrtc(arch: u32) -> Result<Nvrtc> {
    let found = compile::nvrtc::find(arch)?;
    Ok(Nvrtc {
        path: &found.path,
        version: found.version()?,
        include_dirs: found.include_dirs(),
        include_patterns: found.include_patterns(),
        header_remedy: found.header_remedy(),
    })
}

/// Finds and loads hiprtc, and gives its path.
///
/// # Errors
///
/// If there is none, or it cannot be loaded.
pub fn hiprtc() -> Result<&'static Path> {
    let found = compile::hiprtc::find()?;
    found.library().map(|_| &*found.path)
}

/// Whether a search in `folder` would find `lib{name}.so`.
pub fn holds_library(folder: &Path, name: &str) -> bool {
    !xp_device::places::Places::only(folder).libraries(name).is_empty()
}

/// The host's C++ compiler.
///
/// # Errors
///
/// If there is none.
pub fn host_compiler() -> Result<&'static Path> {
    Ok(&compile::host::find()?.path)
}

/// Whether there is a compiler for the device. Without one it runs only what is in the cache.
///
/// # Errors
///
/// If there is neither a compiler nor a binary for it in the cache; or `XP_CHECK` is malformed.
pub fn compiles_for(device: Device) -> Result<bool> {
    CheckMode::current()?;
    compile::has_kernels_for(device.target())?;
    Ok(compile::find_compiler(device.target()).is_ok())
}

/// A target's name, as labels spell it.
///
/// # Errors
///
/// If it names none.
pub fn target_name(name: &str) -> Result<String> {
    name.parse::<Target>().map(|target| target.to_string())
}
