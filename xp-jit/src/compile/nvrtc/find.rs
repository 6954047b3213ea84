//! Finds NVRTC and the toolkit's headers, without loading or running anything.

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use xp_device::cuda::toolkit::{CudaNeeds, install_advice, install_command, places_chosen_by};
use xp_device::environment::{search_path, variable};
use xp_device::places::{literal, matches};

use super::Installation;
use crate::compile::identify;
use crate::{Result, error};

/// Where the headers are, from the library's directory. The wheels of CUDA 12 have a folder each. PyTorch brings no libcu++,
/// but CuPy has a copy.
const INCLUDE_DIRS: [&str; 7] = [
    "../include",
    "../targets/*/include",
    "../../cuda_runtime/include",
    "../../cuda_cccl/include",
    "../../cuda_nvcc/include",
    "../../include",
    "../../../cupy/_core/include/cupy/_cccl/*",
];

const VARIABLE: &str = "XP_NVRTC";

fn installation((path, major): (PathBuf, u32)) -> Option<Installation> {
    Some(Installation { identity: identify(&path)?, path, major, library: OnceLock::new() })
}

/// False if `identity` is that of an NVRTC whose binaries the driver cannot load.
pub(in crate::compile) fn suits_driver(identity: &str) -> bool {
    major_in(identity).is_none_or(|major| CudaNeeds::of(None).allow(major))
}

fn major_in(identity: &str) -> Option<u32> {
    identity.strip_prefix("libnvrtc.so.")?.split(['.', ' ']).next()?.parse().ok()
}

/// The first installation whose output both the GPU and the driver can run.
pub(crate) fn find(arch: u32) -> Result<&'static Installation> {
    static FOUND: LazyLock<Vec<Installation>> = LazyLock::new(|| {
        let libraries = places_chosen_by(VARIABLE).libraries("nvrtc");
        libraries.into_iter().filter_map(installation).collect()
    });
    let needs = CudaNeeds::of(Some(arch));
    FOUND.iter().find(|one| needs.allow(one.major)).ok_or_else(|| {
        let unsuitable = FOUND.first().and_then(|Installation { path, major, .. }| {
            let objection = needs.objection(*major)?;
            Some(format!("\n{} is of CUDA {major}, which {objection}.", path.display()))
        });
        error!(
            Toolchain,
            "NVRTC, the CUDA compiler library, was not found. Looked in:{}{}\n{}",
            places_chosen_by(VARIABLE).listed(),
            unsuitable.unwrap_or_default(),
            install_advice(needs.best(), VARIABLE),
        )
    })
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
            ["cuda_fp16.h", "cuda/std", "crt", "cub", "thrust"]
                .iter()
                .any(|sign| dir.join(sign).exists())
        };
        let dirs = self.include_patterns().into_iter().flat_map(|pattern| matches(&pattern));
        dirs.flat_map(|dir| [dir.join("cccl"), dir]).filter(is_cuda).collect()
    }

    pub(super) fn header_advice(&self) -> String {
        format!(
            "headers are looked for in the options' `-I` directories, and the toolkit's in:\n  {}\n\
             for the toolkit's, {}",
            self.include_patterns().join("\n  "),
            self.header_remedy(),
        )
    }

    /// Tells how to get the toolkit's headers, as the end of a sentence.
    pub(crate) fn header_remedy(&self) -> String {
        let unset =
            variable(VARIABLE).map(|_| format!(" and unset {VARIABLE}")).unwrap_or_default();
        let command = install_command(self.major);
        format!("run `{command}`{unset}, or set XP_CUDA_INCLUDE to their folder")
    }
}

#[test]
fn an_identity_tells_the_version_of_cuda() {
    let identities =
        ["libnvrtc.so.13.0.88 (9 bytes)", "libnvrtc.so.12 (9 bytes)", "g++-12 (9 bytes)"];
    assert_eq!(identities.map(major_in), [Some(13), Some(12), None]);
}
