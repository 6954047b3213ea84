//! Finds NVRTC and the toolkit's headers, without loading or running anything.

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use super::Installation;
use crate::compile::toolkit::{Places, literal, matches};
use crate::compile::{identify, search_path};
use crate::device::driver_version;
use crate::{Result, error};

/// Where the headers are, from the library's directory. The wheels of CUDA 12 have a folder each.
const INCLUDE_DIRS: [&str; 6] = [
    "../include",
    "../targets/*/include",
    "../../cuda_runtime/include",
    "../../cuda_cccl/include",
    "../../cuda_nvcc/include",
    "../../include",
];

const OLDEST_ARCH_OF_13: u32 = 75;

fn places() -> Places {
    Places::chosen_by("XP_NVRTC")
}

fn installation((path, major): (PathBuf, u32)) -> Option<Installation> {
    Some(Installation { identity: identify(&path)?, path, major, library: OnceLock::new() })
}

/// The last major version of CUDA whose binaries the driver loads. Without a driver any will do.
fn newest_for_driver() -> u32 {
    driver_version().map(|version| version / 1000).filter(|&major| major >= 12).unwrap_or(u32::MAX)
}

/// False if `identity` is that of an NVRTC whose binaries the driver cannot load.
pub(in crate::compile) fn suits_driver(identity: &str) -> bool {
    major_in(identity).is_none_or(|major| major <= newest_for_driver())
}

fn major_in(identity: &str) -> Option<u32> {
    identity.strip_prefix("libnvrtc.so.")?.split(['.', ' ']).next()?.parse().ok()
}

/// The first installation whose output both the GPU and the driver can run.
pub(crate) fn find(arch: u32) -> Result<&'static Installation> {
    static FOUND: LazyLock<Vec<Installation>> = LazyLock::new(|| {
        places().libraries("nvrtc").into_iter().filter_map(installation).collect()
    });
    let newest = if arch < OLDEST_ARCH_OF_13 { 12 } else { newest_for_driver() };
    FOUND.iter().find(|one| (12..=newest).contains(&one.major)).ok_or_else(|| {
        let unsuitable = FOUND.first().map(|one| {
            format!(
                "\n{} is of CUDA {}, which does not suit this GPU or driver.",
                one.path.display(),
                one.major
            )
        });
        error!(
            Toolchain,
            "NVRTC, the CUDA compiler library, was not found. Looked in:{}{}\nInstall it with \
             `{}`, or set XP_NVRTC to the folder that holds it.",
            places().listed(),
            unsuitable.unwrap_or_default(),
            install_command(newest),
        )
    })
}

fn install_command(major: u32) -> &'static str {
    if major == 12 {
        "pip install nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12"
    } else {
        "pip install nvidia-cuda-nvrtc nvidia-cuda-runtime nvidia-cuda-cccl nvidia-cuda-crt"
    }
}

impl Installation {
    pub(crate) fn include_patterns(&self) -> Vec<String> {
        let beside = literal(self.path.parent().unwrap_or(&self.path));
        let chosen = search_path("XP_CUDA_INCLUDE").into_iter().map(|dir| literal(&dir));
        chosen.chain(INCLUDE_DIRS.map(|dir| format!("{beside}/{dir}"))).collect()
    }

    /// The directories of the toolkit's headers. Only sources that include one need any.
    pub(crate) fn include_dirs(&self) -> Vec<PathBuf> {
        let is_cuda = |dir: &PathBuf| {
            ["cuda_fp16.h", "cuda/std", "crt"].iter().any(|sign| dir.join(sign).exists())
        };
        let dirs = self.include_patterns().into_iter().flat_map(|pattern| matches(&pattern));
        dirs.flat_map(|dir| [dir.join("cccl"), dir]).filter(is_cuda).collect()
    }

    pub(super) fn header_advice(&self) -> String {
        format!(
            "headers are looked for in the options' `-I` directories, and the toolkit's in:\n  {}\n\
             install the toolkit's with `{}`, or set XP_CUDA_INCLUDE to their folder",
            self.include_patterns().join("\n  "),
            self.install_command(),
        )
    }

    /// It installs the headers too.
    pub(crate) fn install_command(&self) -> &'static str {
        install_command(self.major)
    }
}

#[test]
fn an_identity_tells_the_version_of_cuda() {
    let identities =
        ["libnvrtc.so.13.0.88 (9 bytes)", "libnvrtc.so.12 (9 bytes)", "g++-12 (9 bytes)"];
    assert_eq!(identities.map(major_in), [Some(13), Some(12), None]);
}
