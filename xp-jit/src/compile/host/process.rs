//! Runs the compiler, whatever the program has chosen to do about its children.
//!
//! A program that ignores SIGCHLD, or reaps every child itself, takes the exit status away from xp.
//! So a shell runs the compiler and writes the status to a file. The log goes to a file too: a pipe
//! would stay open in a child that another thread forks meanwhile.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io, mem, ptr};

const SCRIPT: &str = r#""$@" 2>log; echo $? >status"#;

/// Raises the limit on the stack to 768 MiB, or else as far as it goes. The limit is also the size of
/// each thread that a linker starts, and so it is not raised for every source.
const MORE_STACK: &str = r#"ulimit -S -s 786432 || ulimit -S -s "$(ulimit -H -s)";"#;

/// How a compiler has ended.
pub(super) struct Ended {
    /// As a shell gives it: 126 or 127 if it could not be started, and more for a signal.
    pub status: u8,
    pub log: String,
}

/// Runs `program` in `dir`, where it leaves the files `log` and `status`. `is_deep` gives it a large
/// stack. `prepare` adds the arguments and the environment.
pub(super) fn run(
    program: &Path,
    dir: &Path,
    is_deep: bool,
    prepare: impl FnOnce(&mut Command) -> &mut Command,
) -> io::Result<Ended> {
    let mut shell = Command::new("/bin/sh");
    let script = [if is_deep { MORE_STACK } else { "" }, SCRIPT].concat();
    shell.args(["-c", &script, "sh"]).arg(program).current_dir(dir);
    prepare(&mut shell).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // The compiler would inherit that, and could not wait for its own linker. The hook makes the start
    // slower, by a whole fork, and so it is not always there.
    if ignores_children() {
        // SAFETY: `signal` may be called between a fork and an exec.
        unsafe {
            shell.pre_exec(|| {
                libc::signal(libc::SIGCHLD, libc::SIG_DFL);
                Ok(())
            })
        };
    }
    // An earlier run may have left its own.
    let _ = fs::remove_file(dir.join("status"));
    // Even where this fails for want of a child, it returns only after the shell has ended.
    let _ = shell.spawn()?.wait();
    let status = fs::read_to_string(dir.join("status")).ok();
    let status = status.and_then(|text| text.strip_suffix('\n')?.parse().ok());
    let status = status.ok_or_else(|| io::Error::other("it was killed, or its disk is full"))?;
    Ok(Ended { status, log: String::from_utf8_lossy(&fs::read(dir.join("log"))?).into() })
}

fn ignores_children() -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(libc::SIGCHLD, ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
