//! What rustc says of code that is outside the subset. `TRYBUILD=overwrite` stores its words anew.

mod common;

use std::os::unix::process::CommandExt;
use std::process::Command;

use common::trials;
use libtest_mimic::Arguments;

/// Another version puts some of its notes differently.
const STORED_WITH: &str = "rustc 1.95.";

/// trybuild finds this program's features by the hash in its name, and without one takes the default
/// features. That spares it building MPI's bindings again.
const UNHASHED: &str = "refusals-with-default-features";

fn main() {
    let mut words = std::env::args_os();
    if cfg!(feature = "mpi") && words.next().is_some_and(|name| name != UNHASHED) {
        let program = std::env::current_exe().unwrap();
        panic!("{}", Command::new(program).arg0(UNHASHED).args(words).exec());
    }
    let version = Command::new("rustc").arg("--version").output();
    let same = version.is_ok_and(|output| output.stdout.starts_with(STORED_WITH.as_bytes()));
    let mut tests = trials![each_mistake_gives_one_error];
    tests.extend(
        trials![rustc_gives_the_stored_errors]
            .into_iter()
            .map(|test| test.with_ignored_flag(!same)),
    );
    libtest_mimic::run(&Arguments::from_args(), tests).exit();
}

fn rustc_gives_the_stored_errors() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}

fn each_mistake_gives_one_error() {
    let files = std::fs::read_dir("tests/refused").unwrap().map(|file| file.unwrap().path());
    for source in files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let stored = std::fs::read_to_string(source.with_extension("stderr")).unwrap();
        let reports =
            stored.lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
        assert_eq!(reports.count(), 1, "{}", source.display());
    }
}
