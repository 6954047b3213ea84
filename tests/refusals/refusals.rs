//! What rustc says of code that is outside the subset. `TRYBUILD=overwrite` stores its words anew.

use std::process::Command;

use libtest_mimic::{Arguments, Trial};

/// Another version puts some of its notes differently.
const STORED_WITH: &str = "rustc 1.95.";

fn main() {
    let version = Command::new("rustc").arg("--version").output();
    let same = version.is_ok_and(|output| output.stdout.starts_with(STORED_WITH.as_bytes()));
    let trial = |name, test: fn()| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let tests = vec![
        trial("each_mistake_gives_one_error", each_mistake_gives_one_error),
        trial("rustc_gives_the_stored_errors", rustc_gives_the_stored_errors)
            .with_ignored_flag(!same),
    ];
    libtest_mimic::run(&Arguments::from_args(), tests).exit();
}

fn rustc_gives_the_stored_errors() {
    trybuild::TestCases::new().compile_fail("refused/*.rs");
}

fn each_mistake_gives_one_error() {
    let files = std::fs::read_dir("refused").unwrap().map(|file| file.unwrap().path());
    for source in files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let stored = std::fs::read_to_string(source.with_extension("stderr")).unwrap();
        let reports =
            stored.lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
        assert_eq!(reports.count(), 1, "{}", source.display());
    }
}
