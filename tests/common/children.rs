//! Tests that each run in a process of their own, since they change it, measure it, or could kill it.

use std::process::{Command, Output};

use libtest_mimic::Trial;

const CHILD: &str = "XP_TEST_CHILD";
/// A child that hangs is killed after this long.
const SECONDS: u32 = 600;

/// Sets up the command, runs it and returns what it did. It may check that further.
pub type Parent = fn(&mut Command) -> Output;

pub struct Child {
    pub name: &'static str,
    pub test: fn(),
    pub parent: Parent,
    pub is_ignored: bool,
}

/// Makes a [`Child`] of each function, with the [`Parent`] that stands before the arrow.
#[allow(unused_macros)]
macro_rules! children {
    ($parent:expr => $($test:path),* $(,)?) => {
        vec![$($crate::common::children::Child {
            name: stringify!($test),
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
    let trial = |Child { name, parent, is_ignored, .. }| {
        let run = move || {
            let output = parent(Command::new(std::env::current_exe()?).env(CHILD, name));
            let said = String::from_utf8_lossy(&output.stderr);
            if output.status.success() {
                Ok(())
            } else {
                Err(format!("{}\n{said}", output.status).into())
            }
        };
        Trial::test(name, run).with_ignored_flag(is_ignored)
    };
    children.into_iter().map(trial).collect()
}
