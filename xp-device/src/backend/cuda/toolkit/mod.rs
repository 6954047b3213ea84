//! Finds the libraries of NVIDIA's toolkit, without loading or running anything.

mod needs;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use needs::CudaNeeds;
pub use needs::install_command;

use crate::environment::{search_path, variable};

/// Where a library is below the root of a toolkit, a conda environment, or a folder of wheels.
const LIBRARY_DIRS: [&str; 6] =
    [".", "lib64", "lib", "targets/*/lib", "nvidia/cu[0-9]*/lib", "nvidia/*/lib"];

static HOST_PROGRAM_PLACES: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Has searches look in these folders next after xp's own, as for the packages of the Python that has loaded xp. Only the
/// first call counts.
pub fn also_look_in(folders: Vec<PathBuf>) {
    let _ = HOST_PROGRAM_PLACES.set(folders);
}

/// The places to look in, as glob patterns, best first.
pub struct Places(Vec<String>);

/// Where `xp install` puts a folder for each major version of CUDA, such as `cuda-13`. It is `None` if
/// the user has no home and has named no other place.
pub fn install_dir() -> Option<PathBuf> {
    let chosen = variable("XP_INSTALL_DIR").map(PathBuf::from);
    std::path::absolute(chosen.or_else(|| Some(dirs::data_dir()?.join("xp")))?).ok()
}

/// Tells how to get a part of this major version of CUDA. The environment variable `chooser` names the
/// only place to look for that part, so it would hide what is installed.
pub fn install_advice(major: u32, chooser: &str) -> String {
    let unset = variable(chooser).map(|_| format!(" and unset {chooser}")).unwrap_or_default();
    format!(
        "Install it with `{}` (from the crate xp-cli){unset}, or set {chooser} to the folder that \
         holds it.",
        install_command(major)
    )
}

fn packages(prefix: String) -> String {
    format!("{prefix}/lib/python3*/*-packages")
}

/// The glob pattern that matches only this path.
pub fn literal(path: &Path) -> String {
    glob::Pattern::escape(&path.to_string_lossy())
}

/// The paths that match a glob pattern.
pub fn matches(pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    glob::glob(pattern).into_iter().flatten().flatten()
}

impl Places {
    /// The place that the environment variable `name` holds, or else the usual places.
    pub fn chosen_by(name: &str) -> Self {
        variable(name).map_or_else(Self::usual, |chosen| Self::only(chosen.as_ref()))
    }

    /// This place alone, which may be a library, a toolkit or the prefix of a Python.
    pub fn only(place: &Path) -> Self {
        Self(vec![literal(place), packages(literal(place))])
    }

    fn usual() -> Self {
        let from = |name| search_path(name).iter().map(|path| literal(path)).collect::<Vec<_>>();
        let prefixes_of = |program| {
            let dirs =
                search_path("PATH").into_iter().filter(move |dir| dir.join(program).is_file());
            dirs.filter_map(|dir| dir.parent().map(literal))
        };
        let home = |below| from("HOME").into_iter().map(move |home| format!("{home}/{below}"));
        // This comes first, so that `xp install` also mends a copy elsewhere that is old or not whole.
        let mut roots = Vec::from_iter(install_dir().map(|dir| literal(&dir) + "/cuda-*"));
        roots.extend(HOST_PROGRAM_PLACES.get().into_iter().flatten().map(|folder| literal(folder)));
        roots.extend([from("CUDA_PATH"), from("CUDA_HOME"), from("CONDA_PREFIX")].concat());
        roots.extend(from("VIRTUAL_ENV").into_iter().chain(from("CONDA_PREFIX")).map(packages));
        roots.extend(prefixes_of("nvcc").chain(from("LD_LIBRARY_PATH")).chain(from("PYTHONPATH")));
        roots.extend(["/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"].map(String::from));
        let pythons = prefixes_of("python3").chain(home(".local")).chain(home(".pyenv/versions/*"));
        roots.extend(pythons.chain(["/usr/local".into()]).map(packages));
        roots.extend(["/usr/lib/*-linux-gnu", "/usr/lib64"].map(String::from));
        let mut seen = std::collections::HashSet::new();
        roots.retain(|root| seen.insert(root.clone()));
        Self(roots)
    }

    /// The real paths of `lib{name}.so`, with their major versions: 13 for `libnvrtc.so.13.0.88`. Within a
    /// place the newest comes first.
    pub fn libraries(&self, name: &str) -> Vec<(PathBuf, u32)> {
        let stem = format!("lib{name}.so.");
        let versioned = |path: PathBuf| {
            let real = path.canonicalize().ok().filter(|real| real.is_file())?;
            let version = real.file_name()?.to_str()?.strip_prefix(&stem)?;
            let major = version.split('.').next()?.parse().ok()?;
            Some((real, major))
        };
        let mut found = Vec::new();
        for root in &self.0 {
            let files = LIBRARY_DIRS.iter().map(|dir| format!("{root}/{dir}/{stem}[0-9]*"));
            let files = [root.clone()].into_iter().chain(files).flat_map(|files| matches(&files));
            let start = found.len();
            found.extend(files.filter_map(versioned));
            found[start..].sort_by_key(|one| std::cmp::Reverse(one.1));
        }
        found
    }

    /// The places for a message, each on a line of its own.
    pub fn listed(&self) -> String {
        self.0.iter().flat_map(|place| ["\n  ", place]).collect()
    }
}
