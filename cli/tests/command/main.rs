//! The `xp` command, run as a user runs it. `XP_TEST_COMMAND` names a copy of it on another machine.

mod cache;
mod check;
mod doctor;
mod install;

use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::{Arguments, Trial};
use serde_json::Value;
use tempfile::TempDir;

/// A test for each function, ignored if the flag is set.
macro_rules! trials {
    ($ignored:expr; $($test:ident),* $(,)?) => {{
        let ignored = $ignored;
        vec![$(libtest_mimic::Trial::test(stringify!($test), || {
            $test();
            Ok(())
        }).with_ignored_flag(ignored)),*]
    }};
}
use trials;

fn main() {
    if std::env::var_os(cache::FILLING).is_some() {
        return cache::fill();
    }
    let own = trials![false; output_that_cannot_be_written_is_no_panic];
    let tests: Vec<Trial> =
        [own, cache::tests(), check::tests(), doctor::tests(), install::tests()]
            .into_iter()
            .flatten()
            .collect();
    libtest_mimic::run(&Arguments::from_args(), tests).exit();
}

/// Tests that need NVRTC are ignored without it, unless `XP_NVRTC` says that it should be there.
fn lacks_nvrtc() -> bool {
    std::env::var_os("XP_NVRTC").is_none() && xp_jit::tools::nvrtc(90).is_err()
}

/// A working directory, with the cache in `cache`.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// `line` has the arguments, with a space between them.
    fn xp(&self, line: &str) -> Command {
        let program = std::env::var("XP_TEST_COMMAND").unwrap_or(env!("CARGO_BIN_EXE_xp").into());
        let mut command = Command::new(std::path::absolute(program).unwrap());
        command.args(line.split(' ')).current_dir(self.0.path());
        command.env("XP_CACHE_DIR", self.path("cache")).env_remove("XP_CACHE_LIMIT");
        command.env_remove("XP_DEVICE");
        command
    }
}

/// Its standard error, then its standard output.
#[track_caller]
fn text(command: &mut Command, code: i32) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

#[track_caller]
fn json(command: &mut Command, code: i32) -> Value {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_shows(text: &str, part: &str) {
    assert!(text.contains(part), "{part}\nis not in:\n{text}");
}

fn output_that_cannot_be_written_is_no_panic() {
    let sandbox = Sandbox::new();
    let closed = || std::io::pipe().unwrap().1;
    for (line, code) in
        [("cache list", 0), ("cache list --json", 0), ("cache show 00", 2), ("--help", 0)]
    {
        let status = sandbox.xp(line).stdout(closed()).stderr(closed()).status().unwrap();
        assert_eq!(status.code(), Some(code), "{line}");
    }
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    assert_shows(&text(sandbox.xp("cache list").stdout(full), 3), "cannot write the output");
}

/// With `ROCM_PATH` set, the tests that need hiprtc run, and fail without it.
fn lacks_hiprtc() -> bool {
    std::env::var_os("ROCM_PATH").is_none() && xp_jit::tools::hiprtc().is_err()
}
