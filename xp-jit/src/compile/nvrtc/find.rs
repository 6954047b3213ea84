//! Finds NVRTC and the toolkit's headers, without loading or running anything.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use super::Installation;
use crate::compile::{identify, search_path, variable};
use crate::device::driver_version;
use crate::{Result, error};

/// Where the library is below the root of a toolkit, a conda environment, or a folder of wheels.
const LIBRARY_DIRS: [&str; 6] =
    [".", "lib64", "lib", "targets/*/lib", "nvidia/cu[0-9]*/lib", "nvidia/cuda_nvrtc/lib"];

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

/// The places to look in, as glob patterns, best first.
fn roots() -> Vec<String> {
    let literal = |path: &Path| glob::Pattern::escape(&path.to_string_lossy());
    let from = |name| search_path(name).iter().map(|path| literal(path)).collect::<Vec<_>>();
    let packages = |prefix: String| format!("{prefix}/lib/python3*/*-packages");
    if let Some(chosen) = variable("XP_NVRTC") {
        return vec![literal(chosen.as_ref()), packages(literal(chosen.as_ref()))];
    }
    let prefixes_of = |program| {
        let dirs = search_path("PATH").into_iter().filter(move |dir| dir.join(program).is_file());
        dirs.filter_map(|dir| dir.parent().map(literal))
    };
    let home = |below| from("HOME").into_iter().map(move |home| format!("{home}/{below}"));
    let mut roots = [from("CUDA_PATH"), from("CUDA_HOME"), from("CONDA_PREFIX")].concat();
    roots.extend(from("VIRTUAL_ENV").into_iter().chain(from("CONDA_PREFIX")).map(packages));
    roots.extend(prefixes_of("nvcc").chain(from("LD_LIBRARY_PATH")).chain(from("PYTHONPATH")));
    roots.extend(["/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"].map(String::from));
    let pythons = prefixes_of("python3").chain(home(".local")).chain(home(".pyenv/versions/*"));
    roots.extend(pythons.chain(["/usr/local".into()]).map(packages));
    roots.extend(["/usr/lib/*-linux-gnu", "/usr/lib64"].map(String::from));
    let mut seen = std::collections::HashSet::new();
    roots.retain(|root| seen.insert(root.clone()));
    roots
}

fn matches(pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    glob::glob(pattern).into_iter().flatten().flatten()
}

/// `libnvrtc.so.13` and `libnvrtc.so.13.0.88` are of major version 13.
fn installation(path: PathBuf) -> Option<Installation> {
    let real = path.canonicalize().ok()?;
    let version = real.file_name()?.to_str()?.strip_prefix("libnvrtc.so.")?;
    let major = version.split('.').next()?.parse().ok()?;
    Some(Installation { identity: identify(&real)?, path: real, major, library: OnceLock::new() })
}

/// The first installation whose output both the GPU and the driver can run.
pub(in crate::compile) fn find(arch: u32) -> Result<&'static Installation> {
    static FOUND: LazyLock<Vec<Installation>> = LazyLock::new(|| {
        let mut found = Vec::new();
        for root in roots() {
            let files = LIBRARY_DIRS.iter().map(|dir| format!("{root}/{dir}/libnvrtc.so.[0-9]*"));
            let files = [root.clone()].into_iter().chain(files).flat_map(|files| matches(&files));
            let start = found.len();
            found.extend(files.filter_map(installation));
            found[start..].sort_by_key(|one| std::cmp::Reverse(one.major));
        }
        found
    });
    let for_driver = driver_version().map(|version| version / 1000).filter(|&major| major >= 12);
    let newest = if arch < OLDEST_ARCH_OF_13 { 12 } else { for_driver.unwrap_or(u32::MAX) };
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
            "NVRTC, the CUDA compiler library, was not found. Looked in:\n  {}{}\nInstall it with \
             `{}`, or set XP_NVRTC to the folder that holds it.",
            roots().join("\n  "),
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
    fn include_patterns(&self) -> Vec<String> {
        let beside = self.path.parent().unwrap_or(&self.path).to_string_lossy();
        let chosen = search_path("XP_CUDA_INCLUDE").into_iter();
        let chosen = chosen.map(|dir| glob::Pattern::escape(&dir.to_string_lossy()));
        chosen
            .chain(INCLUDE_DIRS.map(|dir| format!("{}/{dir}", glob::Pattern::escape(&beside))))
            .collect()
    }

    /// The directories of the toolkit's headers. Only sources that include one need any.
    pub(super) fn include_dirs(&self) -> Vec<PathBuf> {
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
            install_command(self.major),
        )
    }
}
