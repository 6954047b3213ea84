//! `xp install`: fetches the parts of NVIDIA's toolkit that xp uses, into a folder that xp searches.

mod folder;
mod pip;
mod release;

use std::fmt::Display;
use std::io::{self, Write};

use serde_json::json;
use xp_jit::tools::{self, CudaNeeds};

use crate::report::{Exit, Failure, Report};
use folder::{Contents, Installations};
use release::{Release, Version};

#[derive(clap::Args)]
pub struct Arguments {
    /// The version of CUDA, such as 12 or 12.8 [default: the one that suits the driver and the GPUs]
    #[arg(long, value_name = "VERSION")]
    cuda: Option<Version>,
    /// Leave out cuBLAS, cuSOLVER, cuFFT and NCCL, which are large and which compiling does not need
    #[arg(long)]
    no_libraries: bool,
}

pub fn run(arguments: &Arguments) -> Result<Report, Failure> {
    let version = choose_version(arguments.cuda)?;
    let Some(root) = tools::install_dir() else {
        return Err(unable("there is no home folder to install into; set XP_INSTALL_DIR"));
    };
    let installations = Installations::at(root);
    let (folder, libraries) = (installations.folder(version.major), !arguments.no_libraries);
    // A folder that has all that is wanted need not be writable, so a failure to lock may not matter.
    let lock = installations.lock();
    let wanted = lacking(Contents::of(&folder), version, libraries);
    if let Some(wanted) = wanted {
        lock?.replace(&folder, |new, scratch| {
            tell(format_args!("Fetching {wanted} into {}", folder.display()));
            pip::install(&wanted.requirements(), new, scratch)?;
            // pip only warns of a part that a release does not have.
            if Contents::of(new) != Some(wanted) {
                return Err(unable(format_args!("pip has not installed all of {wanted}")));
            }
            Ok(())
        })?;
    }

    let shown = folder.display();
    let contents = Contents::of(&folder).ok_or_else(|| unable(format_args!("{shown} is gone")))?;
    let text = match wanted {
        Some(_) => format!("Installed {contents} in {shown}\n`xp doctor` tries it.\n"),
        None => format!("{shown} has {contents} already.\nRemove that folder to fetch it anew.\n"),
    };
    let warnings = warnings(&installations, version.major, libraries);
    let json = json!({
        "folder": folder.to_string_lossy(),
        "cuda": contents.release.to_string(),
        "libraries": contents.libraries,
        "fetched": wanted.is_some(),
        "warnings": warnings,
    });
    let remarks = warnings.iter().map(|warning| format!("warning: {warning}\n")).collect();
    Ok(Report { remarks, ..Report::new(text, json) })
}

fn choose_version(named: Option<Version>) -> Result<Version, Failure> {
    if let Some(version) = named {
        return Ok(version);
    }
    // A driver that does not work hides the GPUs, and a guess could fetch gigabytes in vain.
    let gpus = tools::gpu_count().map_err(|why| {
        unable(format_args!("{why}\nMend the driver, or name the version of CUDA with --cuda."))
    })?;
    let needs = CudaNeeds::of_machine();
    let major = needs.best();
    tell(format_args!("This machine has {needs}, so xp takes CUDA {major}."));
    if gpus == 0 && major > 12 {
        tell("Drivers before version 580, and GPUs before sm_75, need `--cuda 12`.");
    }
    Ok(Version { major, minor: None })
}

/// What to install in place of `present`, or `None` if that will do. Libraries that are there are kept.
fn lacking(present: Option<Contents>, version: Version, libraries: bool) -> Option<Contents> {
    let kept = present.map(|present| present.release.minor);
    let wanted = Contents {
        release: Release::of(version.major, version.minor.or(kept)),
        libraries: libraries || present.is_some_and(|present| present.libraries),
    };
    (present != Some(wanted)).then_some(wanted)
}

/// The reasons for which xp would not use this major version here, although it is installed.
fn warnings(installations: &Installations, major: u32, libraries: bool) -> Vec<String> {
    let (needs, mut warnings) = (CudaNeeds::of_machine(), Vec::new());
    if let Some(objection) = needs.objection(major) {
        warnings
            .push(format!("CUDA {major} {objection}; this machine needs CUDA {}", needs.best()));
    } else if needs.best() > major && Contents::of(&installations.folder(needs.best())).is_some() {
        warnings.push(format!(
            "CUDA {} is installed too, and xp prefers it; to compile with CUDA {major}, set XP_NVRTC to {}",
            needs.best(),
            installations.folder(major).display()
        ));
    }
    for variable in ["XP_NVRTC"].into_iter().chain(libraries.then_some("XP_CUDA_LIBRARIES")) {
        if let Some(place) = std::env::var_os(variable).filter(|place| !place.is_empty()) {
            warnings.push(format!("{variable} is set, so xp looks only in {}", place.display()));
        }
    }
    warnings
}

/// Says what is being done, on standard error, which `--json` leaves free.
fn tell(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

fn unable(why: impl Display) -> Failure {
    Failure(Exit::Unable, why.to_string())
}
