//! Tests that each run in a process of their own, since they change it, measure it, or could kill it.

use std::process::{Command, Output};

use libtest_mimic::Trial;

const CHILD: &str = "XP_TEST_CHILD";
/// A child that hangs is killed after this long.
const SECONDS: u32 = 600;

/// Sets up the command, runs it and returns what it did. It may check that further.
pub type Parent = fn(&mut Command) -> Output;

pub struct Child {
    pub name: String,
    pub test: fn(),
    pub parent: Parent,
    pub is_ignored: bool,
}

/// Makes a [`Child`] of each function, with the [`Parent`] that stands before the arrow.
#[allow(unused_macros)]
macro_rules! children {
    ($parent:expr => $($test:path),* $(,)?) => {
        vec![$($crate::common::children::Child {
            name: $crate::common::test_name(module_path!(), stringify!($test)),
            test: $test,
            parent: $parent,
            is_ignored: false,
        }),*]
    };
}
#[allow(unused_imports)]
pub(crate) use children;

/// The parent of a child that needs nothing special.
pub fn plainly(command: &mut Command) -> Output {
    command.output().unwrap()
}

/// In a child, runs its test and ends the process. Otherwise returns a trial for each child.
pub fn trials(children: Vec<Child>) -> Vec<Trial> {
    if let Ok(name) = std::env::var(CHILD) {
        // SAFETY: this only sets a timer.
        unsafe { libc::alarm(SECONDS) };
        (children.iter().find(|child| child.name == name).unwrap().test)();
        std::process::exit(0);
    }
    let trial = |Child { name, parent, is_ignored, .. }: Child| {
        let title = name.clone();
        let run = move || {
            let output = parent(Command::new(std::env::current_exe()?).env(CHILD, name));
            let said = String::from_utf8_lossy(&output.stderr);
            if output.status.success() {
                Ok(())
            } else {
                Err(format!("{}\n{said}", output.status).into())
            }
        };
        Trial::test(title, run).with_ignored_flag(is_ignored)
    };
    children.into_iter().map(trial).collect()
}

/// For a program with the standard harness: a command that runs the test of this name again, alone in a
/// process. In that process it is `None`.
pub fn in_own_process(test: &str) -> Option<Command> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([test, "--nocapture"]).env(CHILD, test);
    std::env::var_os(CHILD).is_none().then_some(command)
}

/// Runs such a command, and checks that its one test has passed.
#[track_caller]
pub fn assert_passes(command: &mut Command) {
    let output = plainly(command);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"));
}
