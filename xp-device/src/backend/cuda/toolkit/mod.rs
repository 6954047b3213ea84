//! Finds the libraries of NVIDIA's toolkit, without loading or running anything.

mod needs;

use std::path::PathBuf;
use std::sync::OnceLock;

pub use needs::CudaNeeds;
pub use needs::install_command;

use crate::environment::{search_path, variable};
use crate::places::{Places, literal, packages};

/// The environment variable that names the only place to look for cuBLAS, cuSOLVER, cuFFT and NCCL.
pub(super) const LIBRARIES_VARIABLE: &str = "XP_CUDA_LIBRARIES";

static HOST_PROGRAM_PLACES: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Has searches look in these folders next after xp's own, as for the packages of the Python that has loaded xp. Only the
/// first call counts.
pub fn also_look_in(folders: Vec<PathBuf>) {
    let _ = HOST_PROGRAM_PLACES.set(folders);
}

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

/// The place that the environment variable `name` holds, or else the usual places.
pub fn places_chosen_by(name: &str) -> Places {
    variable(name).map_or_else(usual_places, |chosen| Places::only(chosen.as_ref()))
}

fn usual_places() -> Places {
    let from = |name| search_path(name).iter().map(|path| literal(path)).collect::<Vec<_>>();
    let prefixes_of = |program| {
        let dirs = search_path("PATH").into_iter().filter(move |dir| dir.join(program).is_file());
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
    Places::new(roots)
}
