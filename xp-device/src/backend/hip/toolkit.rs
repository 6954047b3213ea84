//! Finds the libraries of AMD's ROCm, without loading or running anything.

use std::path::PathBuf;

use crate::environment::{search_path, variable};
use crate::places::{Places, literal, packages};
use crate::{Result, bail};

const VARIABLE: &str = "ROCM_PATH";
/// The bindings follow the headers of this major version. Its predecessor numbers and lays out some things differently.
const OLDEST_ROCM: u32 = 6;

fn places() -> Places {
    if let Some(chosen) = variable(VARIABLE) {
        return Places::only(chosen.as_ref());
    }
    let from = |name| search_path(name).iter().map(|path| literal(path)).collect::<Vec<_>>();
    let mut roots = [from("HIP_PATH"), from("CONDA_PREFIX"), from("LD_LIBRARY_PATH")].concat();
    let pythons = from("VIRTUAL_ENV").into_iter().chain(from("CONDA_PREFIX")).map(packages);
    roots.extend(pythons.map(|packages| packages + "/_rocm_sdk_core"));
    roots.extend(
        ["/opt/rocm", "/opt/rocm-*", "/usr/lib/*-linux-gnu", "/usr/lib64"].map(String::from),
    );
    Places::new(roots)
}

/// The real path of `lib{stem}.so`, which messages call `title`.
///
/// # Errors
///
/// If there is no copy that is new enough.
pub fn find(stem: &str, title: &str) -> Result<PathBuf> {
    let places = places();
    let copies = places.libraries(stem);
    if let Some((path, _)) = copies.iter().find(|copy| copy.1 >= OLDEST_ROCM) {
        return Ok(path.clone());
    }
    let too_old =
        copies.first().map(|(path, _)| format!("\n{} is too old for xp.", path.display()));
    bail!(
        Toolchain,
        "{title} was not found. Looked in:{}{}\nInstall ROCm {OLDEST_ROCM} or later, or set {VARIABLE} to its folder.",
        places.listed(),
        too_old.unwrap_or_default()
    )
}
