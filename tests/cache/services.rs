//! Compiling in programs that handle their children themselves, fork, or are profiled.
//! Each of these runs as a child, since it changes its whole process.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use libtest_mimic::Trial;
use xp::{ArgSpec, Array, DType, RawModule, Result};

use crate::common::{array, assert_shows, kernel, lacks_nvrtc, launch, one_thread, trials};
use crate::{Sandbox, said};

pub const TASK: &str = "TEST_SERVICE";
const FOLDER: &str = "TEST_FOLDER";

pub fn tests() -> Vec<Trial> {
    let mut tests = trials![
        a_program_may_ignore_or_reap_its_children,
        a_forked_child_compiles_what_another_thread_was_compiling,
    ];
    let with_nvrtc = trials![a_line_table_names_files_that_exist];
    tests.extend(with_nvrtc.into_iter().map(|test| test.with_ignored_flag(lacks_nvrtc())));
    tests
}

fn run_in(sandbox: &Sandbox, task: &str) -> String {
    let mut command = sandbox.command("");
    said(command.env_remove(crate::OPERATION).env(TASK, task).env(FOLDER, sandbox.path("")))
}

pub fn run(task: &str) -> Result<String> {
    let folder = PathBuf::from(std::env::var_os(FOLDER).unwrap());
    match task {
        "ignore" | "reap" => with_own_children(task == "reap"),
        "fork" => fork_in_a_compilation(&folder),
        _ => files_in_line_table(&folder),
    }
}

fn value(operation: &str) -> Result<i32> {
    kernel("", "int32 y", operation).size(1).call::<Array<i32>>(())?.item()
}

fn with_own_children(reaps: bool) -> Result<String> {
    if reaps {
        thread::spawn(|| {
            loop {
                // SAFETY: a null status is allowed.
                if unsafe { libc::wait(std::ptr::null_mut()) } < 0 {
                    thread::sleep(Duration::from_micros(100));
                }
            }
        });
    } else {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    }
    Ok(format!("{} {:?}", value("y = 7")?, value("y = nope").unwrap_err().kind()))
}

fn a_program_may_ignore_or_reap_its_children() {
    for task in ["ignore", "reap"] {
        assert_eq!(run_in(&Sandbox::new(), task), "7 Compile");
    }
}

/// Forks while another thread is in the stalled compiler, and has the child ask for the same kernel and
/// for a new one.
fn fork_in_a_compilation(folder: &Path) -> Result<String> {
    let put = RawModule::new("__global__ void put(int* y) { *y = 7; }").kernel("put")?;
    let call = || {
        let mut y = array(&[0]);
        launch(&put, one_thread(), &mut y).and_then(|()| y.item())
    };
    fs::write(folder.join("stall"), "").unwrap();
    thread::scope(|scope| {
        let other = scope.spawn(call);
        while !folder.join("runs").exists() {
            thread::sleep(Duration::from_millis(5));
        }
        scope.spawn(|| {
            thread::sleep(Duration::from_millis(300));
            fs::remove_file(folder.join("stall")).unwrap();
        });
        // SAFETY: the child makes its calls and leaves, or is ended by the alarm if it hangs.
        unsafe {
            match libc::fork() {
                0 => {
                    libc::alarm(45);
                    println!("child {:?} {:?}", call(), value("y = 8"));
                    libc::_exit(0)
                }
                child => libc::waitpid(child, std::ptr::null_mut(), 0),
            };
        }
        Ok(format!("parent {}", other.join().unwrap()?))
    })
}

fn a_forked_child_compiles_what_another_thread_was_compiling() {
    assert_eq!(run_in(&Sandbox::new(), "fork"), "child Ok(7) Ok(8)\nparent 7");
}

/// Checks the `.file` lines in the PTX of a snippet that has a header.
fn files_in_line_table(folder: &Path) -> Result<String> {
    let options = ["-lineinfo", "-arch=compute_90", "-I", folder.to_str().unwrap()];
    let with =
        |operation| kernel("T x", "T y", operation).preamble("#include <own.h>").options(options);
    let specs = [ArgSpec::array(DType::F32, [8])?];
    let mistake = with("y = nope").compile("sm_90", &specs).unwrap_err();
    assert_shows(&mistake.to_string(), "--> operation:1:5\n");

    let ptx = String::from_utf8(with("y = twice(x) / 3").compile("sm_90", &specs)?).unwrap();
    let lines = ptx.lines().filter(|line| line.trim_start().starts_with(".file"));
    let paths: Vec<_> = lines.map(|line| line.split('"').nth(1).unwrap()).collect();
    let texts: Vec<_> = paths.iter().map(|path| fs::read_to_string(path).expect(path)).collect();
    assert!(texts.iter().any(|text| text == "y = twice(x) / 3"), "{paths:?}");
    assert!(paths.contains(&folder.join("own.h").to_str().unwrap()), "{paths:?}");
    assert!(paths.iter().any(|path| path.ends_with("single.cuh")), "{paths:?}");
    Ok(format!("compiles={}", xp::cache_stats().compiles))
}

fn a_line_table_names_files_that_exist() {
    let (sandbox, moved) = (Sandbox::new(), Sandbox::new());
    for place in [&sandbox, &moved] {
        fs::write(place.path("own.h"), "float twice(float x) { return x * x; }").unwrap();
    }
    assert_eq!(run_in(&sandbox, "lines"), "compiles=1");
    // The copies may be evicted before the binary is.
    let files = fs::read_dir(sandbox.path("cache")).unwrap().map(|file| file.unwrap().path());
    let copies = files.filter(|path| path.to_string_lossy().contains(".copy-"));
    copies.for_each(|path| fs::remove_file(path).unwrap());
    assert_eq!(run_in(&sandbox, "lines"), "compiles=0");
    fs::rename(sandbox.path("cache"), moved.path("cache")).unwrap();
    assert_eq!(run_in(&moved, "lines"), "compiles=1");
}
