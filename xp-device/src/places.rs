//! Searches folders for a maker's libraries, without loading or running anything.

use std::path::{Path, PathBuf};

/// Where a library is below the root of a toolkit, a conda environment, or a folder of wheels.
const LIBRARY_DIRS: [&str; 6] =
    [".", "lib64", "lib", "targets/*/lib", "nvidia/cu[0-9]*/lib", "nvidia/*/lib"];

/// The places to look in, as glob patterns, best first.
pub struct Places(Vec<String>);

/// The pattern for the packages of the Python that has this prefix.
pub(crate) fn packages(prefix: String) -> String {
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
    /// These patterns, each once.
    pub(crate) fn new(mut roots: Vec<String>) -> Self {
        let mut seen = std::collections::HashSet::new();
        roots.retain(|root| seen.insert(root.clone()));
        Self(roots)
    }

    /// This place alone, which may be a library, a toolkit or the prefix of a Python.
    pub fn only(place: &Path) -> Self {
        Self(vec![literal(place), packages(literal(place))])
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
