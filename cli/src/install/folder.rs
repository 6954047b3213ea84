//! The folders that hold the installed packages: what is in one, and how it is replaced.
//!
//! Packages are installed beside their folder, and renamed once they are whole. So a program never finds
//! half of an installation, and an interrupted one leaves only what the next one removes.

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use xp_jit::tools::holds_library;

use super::release::Release;
use super::{tell, unable};
use crate::report::Failure;

/// How the names of the folders begin in which installations are put together.
const PARTIAL: &str = ".xp-partial-";

/// cuSOLVER needs cuSPARSE and nvJitLink. Each has the name of its file, and of its part of the package.
const LIBRARIES: [&str; 5] = ["cublas", "cusolver", "cufft", "cusparse", "nvJitLink"];

/// The version of NCCL that xp is tested with. NCCL is no part of the toolkit, and has a package for each major version of that.
const NCCL: &str = "2.28";

/// What an installation has. NVRTC and the headers are in every one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Contents {
    pub release: Release,
    pub libraries: bool,
}

/// The release that pip has recorded in `folder`, under a name such as cuda_toolkit-13.0.2.dist-info.
fn release_in(folder: &Path) -> Option<Release> {
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| {
        let name = entry.file_name();
        let mut numbers = name.to_str()?.strip_prefix("cuda_toolkit-")?.split('.');
        let mut next = || numbers.next()?.parse().ok();
        Some(Release { major: next()?, minor: next()? })
    })
}

impl Contents {
    /// What `folder` has, or `None` if that is not even NVRTC.
    pub fn of(folder: &Path) -> Option<Self> {
        let release = release_in(folder)?;
        let libraries = LIBRARIES.iter().chain(&["nccl"]).all(|name| holds_library(folder, name));
        holds_library(folder, "nvrtc").then_some(Self { release, libraries })
    }

    /// What to ask pip for. NVIDIA's package `cuda-toolkit` picks the versions that belong to a release.
    pub fn requirements(self) -> Vec<String> {
        // Before CUDA 13, the headers in crt/ came with nvcc.
        let crt = if self.release.major == 12 { "nvcc" } else { "crt" };
        let mut parts = vec!["nvrtc", "cudart", "cccl", crt];
        if self.libraries {
            parts.extend(LIBRARIES);
        }
        let toolkit =
            format!("cuda-toolkit[{}]=={}.*", parts.join(",").to_lowercase(), self.release);
        let nccl = format!("nvidia-nccl-cu{}=={NCCL}.*", self.release.major);
        [toolkit].into_iter().chain(self.libraries.then_some(nccl)).collect()
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rest = if self.libraries {
            ", headers, cuBLAS, cuSOLVER, cuFFT and NCCL"
        } else {
            " and headers"
        };
        write!(f, "CUDA {}'s NVRTC{rest}", self.release)
    }
}

/// The folder that has an installation for each major version of CUDA.
pub struct Installations(PathBuf);

/// The right to change [`Installations`], which one process has at a time.
pub struct Lock<'a> {
    installations: &'a Installations,
    _file: File,
}

impl Installations {
    pub fn at(root: PathBuf) -> Self {
        Self(root)
    }

    pub fn folder(&self, major: u32) -> PathBuf {
        self.0.join(format!("cuda-{major}"))
    }

    /// Waits for any other `xp install`, and removes what interrupted ones have left.
    pub fn lock(&self) -> Result<Lock<'_>, Failure> {
        let locked = || {
            fs::create_dir_all(&self.0)?;
            let file = File::options().create(true).append(true).open(self.0.join(".xp-lock"))?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                tell("Waiting for another `xp install` to finish.");
                file.lock()?;
            }
            for entry in fs::read_dir(&self.0)?.flatten() {
                if entry.file_name().to_string_lossy().starts_with(PARTIAL) {
                    // Its pip may still be writing; then the next installation removes the rest.
                    let _ = fs::remove_dir_all(entry.path());
                }
            }
            Ok(Lock { installations: self, _file: file })
        };
        locked().map_err(|why| self.cannot_write(why))
    }

    fn cannot_write(&self, why: io::Error) -> Failure {
        let root = self.0.display();
        unable(format_args!("cannot write in {root}: {why}; set XP_INSTALL_DIR to another folder"))
    }
}

impl Lock<'_> {
    /// Has `fill` make a new folder, which then takes the place of `folder`. `fill` gets the new folder's
    /// path, and an existing folder for temporary files.
    pub fn replace(
        &self,
        folder: &Path,
        fill: impl FnOnce(&Path, &Path) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let cannot_write = |why| self.installations.cannot_write(why);
        // XP_INSTALL_DIR may be a place such as /usr/local, where the name could be a real toolkit's.
        let is_empty = fs::read_dir(folder).into_iter().flatten().next().is_none();
        if !is_empty && release_in(folder).is_none() {
            return Err(unable(format_args!(
                "{} was not made by `xp install`; move it, or set XP_INSTALL_DIR to another folder",
                folder.display()
            )));
        }
        let partial = tempfile::Builder::new().prefix(PARTIAL).tempdir_in(&self.installations.0);
        let partial = partial.map_err(cannot_write)?;
        let [new, old] = ["new", "old"].map(|name| partial.path().join(name));
        fill(&new, partial.path())?;
        if folder.is_dir() {
            fs::rename(folder, old).map_err(cannot_write)?;
        }
        fs::rename(new, folder).map_err(cannot_write)
    }
}
