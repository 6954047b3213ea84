//! Runs pip. The user's own settings for it hold, such as the index and a proxy.

use std::io;
use std::path::Path;
use std::process::Command;

use super::{tell, unable};
use crate::report::Failure;

const GET_PIP: &str = "`xp install` needs Python 3 with pip: apt install python3-pip";

fn pip() -> Command {
    let mut command = Command::new("python3");
    command.args(["-m", "pip", "--disable-pip-version-check"]);
    // Otherwise a pip.py in the working directory would be run.
    command.env("PYTHONSAFEPATH", "1");
    command
}

/// Installs `requirements` into the new folder `target`, and keeps its temporary files in `scratch`.
pub fn install(requirements: &[String], target: &Path, scratch: &Path) -> Result<(), Failure> {
    let cannot_run = |why| unable(format_args!("cannot run python3: {why}\n{GET_PIP}"));
    let trial = pip().arg("--version").output().map_err(cannot_run)?;
    if !trial.status.success() {
        let said = String::from_utf8_lossy(&trial.stderr);
        return Err(unable(format_args!("pip does not run: {}\n{GET_PIP}", said.trim())));
    }
    tell(format_args!("pip install '{}'", requirements.join("' '")));
    let mut command = pip();
    command.args(["install", "--no-user", "--no-compile", "--no-warn-conflicts"]);
    command.args(["--only-binary", ":all:", "--target"]).arg(target).args(requirements);
    // The packages would fill a small /tmp.
    command.env("TMPDIR", scratch);
    // These two guard the system's Python, which is not touched.
    command.env("PIP_ROOT_USER_ACTION", "ignore").env("PIP_REQUIRE_VIRTUALENV", "0");
    let status = command.stdout(io::stderr()).status().map_err(cannot_run)?;
    if !status.success() {
        return Err(unable(format_args!("pip failed ({status}); nothing has been changed")));
    }
    Ok(())
}
