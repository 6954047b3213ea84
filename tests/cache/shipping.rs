//! A cache is filled in one process, and used in another that has no compiler.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use xp::Device;

use crate::common::{self, assert_shows, trials};
use crate::program::TASK;
use crate::{Sandbox, said};

pub fn tests() -> Vec<Trial> {
    let is_root = tempfile::tempfile().unwrap().metadata().unwrap().uid() == 0;
    let groups = [
        (
            false,
            trials![
                every_kind_of_kernel_ships_for_both_checked_modes,
                a_miss_without_a_compiler_says_what_to_do,
                a_list_reports_a_cache_that_keeps_nothing,
                managed_memory_is_used_on_the_current_gpu,
            ],
        ),
        (!is_root, trials![roots_cache_serves_another_user]),
        (
            common::lacks_nvrtc(),
            trials![
                a_run_on_the_simulator_fills_the_cache_for_a_gpu,
                a_gpu_without_nvrtc_is_chosen_if_the_cache_serves_it,
            ],
        ),
        (common::lacks_hiprtc(), trials![each_width_of_wavefront_is_filled_from_its_own_simulator]),
        (
            Device::cuda(0).is_err(),
            trials![
                a_cache_warmed_on_a_gpu_needs_only_the_driver,
                a_list_for_the_architecture_leaves_a_gpu_nothing_to_compile,
                the_simulator_fills_the_cache_with_a_gpus_array_operations,
            ],
        ),
    ];
    let flagged = groups
        .map(|(ignored, tests)| tests.into_iter().map(move |test| test.with_ignored_flag(ignored)));
    flagged.into_iter().flatten().collect()
}

impl Sandbox {
    fn task_of(&self, program: &Path, task: &str) -> Command {
        let mut command = Command::new(program);
        command.env(TASK, task).env("XP_DEVICE", "cpu").env("XP_CHECK", "1");
        command.env("XP_CACHE_DIR", self.path("cache")).env_remove("XP_CACHE_LIMIT");
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn task(&self, task: &str) -> Command {
        self.task_of(&std::env::current_exe().unwrap(), task)
    }

    /// As on a machine with no compiler of either kind.
    fn bare(&self, task: &str) -> Command {
        let mut command = self.task(task);
        command.env("XP_CXX", self.path("absent")).env("XP_NVRTC", self.path("absent"));
        command
    }

    fn chmod(&self, mode: &str) {
        assert!(
            Command::new("chmod")
                .args(["-R", mode])
                .arg(self.path("cache"))
                .status()
                .unwrap()
                .success()
        );
    }

    /// Runs `work` while the cache is read-only, and sees that it gains and loses no file.
    fn shipped(&self, work: impl FnOnce()) {
        let count = || fs::read_dir(self.path("cache")).unwrap().count();
        let before = count();
        self.chmod("a=rX");
        work();
        self.chmod("u+w");
        assert_eq!(count(), before);
    }

    /// On the default device, with each of these values of `XP_CHECK`.
    fn expect_on_bare_gpu(&self, task: &str, modes: &[&str]) {
        self.shipped(|| {
            for mode in modes {
                let said = said(self.bare(task).env_remove("XP_DEVICE").env("XP_CHECK", mode));
                assert_eq!(said, "cuda:0, 0 compiled", "XP_CHECK={mode}");
            }
        });
    }
}

const GATHERED: &str = "[6, 5, 5, 6], 0 compiled";

fn every_kind_of_kernel_ships_for_both_checked_modes() {
    let sandbox = Sandbox::new();
    // The raw module and the kernel with a raw array have one for each mode.
    assert_eq!(said(&mut sandbox.task("list cpu 100 200")), "8 binaries, 8 compiled");
    sandbox.shipped(|| {
        for mode in ["0", "1"] {
            assert_eq!(said(sandbox.bare("run 100 177").env("XP_CHECK", mode)), "cpu, 0 compiled");
        }
        // It could not keep what it compiled, so it takes the other compiler's work.
        assert_eq!(
            said(sandbox.task("run 200").env("XP_CXX", sandbox.compiler())),
            "cpu, 0 compiled"
        );
        assert_eq!(said(&mut sandbox.bare("list cpu 100 200")), "8 binaries, 0 compiled");
    });
}

fn a_miss_without_a_compiler_says_what_to_do() {
    let sandbox = Sandbox::new();
    let explains = |command: &mut Command, part| {
        let message = said(command);
        assert_shows(&message, part);
        assert_shows(&message, "\nNothing can be compiled here: ");
    };
    assert!(said(&mut sandbox.bare("gather")).starts_with("kernel `probe`: XP_CXX is "));
    assert_eq!(said(&mut sandbox.task("warm-gather")), "1 binaries, 1 compiled");
    assert_eq!(said(&mut sandbox.bare("gather")), GATHERED);
    explains(
        sandbox.bare("gather").env("XP_CHECK", "0"),
        "has this binary only for XP_CHECK=1; set that",
    );
    explains(&mut sandbox.bare("run 4"), "has binaries for cpu, but none for this call; fill it");
    sandbox.chmod("o+w");
    explains(&mut sandbox.bare("gather"), "is not used, since any user may write to it; give it");
    sandbox.chmod("o-w");
    fs::write(&sandbox.entries()[0], "cut").unwrap();
    explains(&mut sandbox.bare("gather"), ".entry, which cannot be used: it is damaged");
}

fn a_list_reports_a_cache_that_keeps_nothing() {
    let sandbox = Sandbox::new();
    let message = said(sandbox.task("warm-gather").env("XP_CACHE_LIMIT", "1K"));
    assert_shows(&message, "has not kept a binary, since it cannot be written, or is too small");
    sandbox
        .shipped(|| assert_shows(&said(&mut sandbox.task("warm-gather")), "since it is read-only"));
}

fn roots_cache_serves_another_user() {
    const NOBODY: u32 = 65534;
    let sandbox = Sandbox::new();
    said(&mut sandbox.task("warm-gather"));
    // The program may lie where only root can reach it. `cp` keeps a descriptor for writing it out of
    // other tests' forks.
    let copy = sandbox.path("program");
    assert!(
        Command::new("cp")
            .args([&std::env::current_exe().unwrap(), &copy])
            .status()
            .unwrap()
            .success()
    );
    assert!(
        Command::new("chmod")
            .arg("755")
            .args([sandbox.0.path(), &copy])
            .status()
            .unwrap()
            .success()
    );
    let run = || {
        let mut command = sandbox.task_of(&copy, "gather");
        said(command.env("XP_CXX", sandbox.path("absent")).uid(NOBODY).gid(NOBODY))
    };
    assert_shows(&run(), "cannot be read: Permission denied (os error 13); `chmod -R a+rX` it");
    sandbox.chmod("a+rX");
    assert_eq!(run(), GATHERED);
}

fn a_run_on_the_simulator_fills_the_cache_for_a_gpu() {
    let sandbox = Sandbox::new();
    let run = |device, list| {
        said(sandbox.task("gather").env("XP_DEVICE", device).env("XP_PRECOMPILE", list))
    };
    assert_eq!(run("sim", "sm_80"), "[6, 5, 5, 6], 3 compiled");
    assert_eq!(said(&mut sandbox.bare("list-gather sm_80")), "2 binaries, 0 compiled");
    assert_shows(&run("sim", "sm_80,cpu"), "give architectures such as sm_80,sm_90");
    assert_shows(&run("cpu", "sm_80"), "XP_PRECOMPILE needs XP_DEVICE=sim or a GPU");
}

fn each_width_of_wavefront_is_filled_from_its_own_simulator() {
    let sandbox = Sandbox::new();
    let run = |device, list| {
        said(sandbox.task("gather").env("XP_DEVICE", device).env("XP_PRECOMPILE", list))
    };
    for (device, arch) in [("sim64", "gfx942"), ("sim", "gfx1100")] {
        assert_eq!(run(device, arch), "[6, 5, 5, 6], 3 compiled");
        let mut bare = sandbox.bare(&format!("list-gather {arch}"));
        assert_eq!(said(bare.env("ROCM_PATH", sandbox.path("absent"))), "2 binaries, 0 compiled");
    }
    assert_shows(&run("sim", "gfx90a"), "in a run of its own, with XP_DEVICE=sim64");
}

/// A sandbox that has a stand-in for libcuda.so.1.
fn with_driver() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("driver.c"), include_str!("driver.c")).unwrap();
    let build = "c++ -x c -shared -fPIC driver.c -o libcuda.so.1 && ln -s libcuda.so.1 libcuda.so";
    assert!(
        Command::new("sh")
            .args(["-c", build])
            .current_dir(sandbox.path(""))
            .status()
            .unwrap()
            .success()
    );
    sandbox
}

fn managed_memory_is_used_on_the_current_gpu() {
    let sandbox = with_driver();
    for (current, expected) in [("cuda:1", "cuda:1"), ("cuda:0", "cuda:0"), ("cpu", "cuda:0")] {
        let mut command = sandbox.bare("managed");
        command.env("XP_DEVICE", current).env("LD_LIBRARY_PATH", sandbox.path(""));
        command.envs([("TEST_DRIVER", "13000"), ("TEST_ARCH", "90"), ("TEST_SECOND_ARCH", "90")]);
        assert_eq!(said(&mut command), expected);
    }
}

fn a_gpu_without_nvrtc_is_chosen_if_the_cache_serves_it() {
    let sandbox = with_driver();
    let device = |arch, driver| {
        let mut command = sandbox.bare("device");
        command.env_remove("XP_DEVICE").env("LD_LIBRARY_PATH", sandbox.path(""));
        said(command.env("TEST_ARCH", arch).env("TEST_DRIVER", driver))
    };
    let falls_back = |said: String, why| {
        assert!(
            said.starts_with("xp: running on the CPU, since") && said.ends_with("\ncpu"),
            "{said}"
        );
        assert_shows(&said, why);
    };
    falls_back(
        device("90", "13000"),
        "cannot be used: NVRTC, the CUDA compiler library, was not found",
    );
    assert_eq!(said(&mut sandbox.task("compile-gather sm_90")), "1 binaries, 1 compiled");
    assert_eq!(device("90", "13000"), "cuda:0");
    falls_back(device("89", "13000"), "has binaries for sm_90, but none for sm_89");
    match String::from_utf8_lossy(&fs::read(&sandbox.entries()[0]).unwrap())
        .contains("libnvrtc.so.12")
    {
        true => assert_eq!(device("90", "12040"), "cuda:0"),
        false => falls_back(device("90", "12040"), "which is of a newer CUDA than this driver"),
    }
}

fn arch() -> String {
    let (major, minor) = common::gpu::gpu().properties().unwrap().compute_capability.unwrap();
    format!("sm_{major}{minor}")
}

const AT_MANY_SIZES: &str = "run 2 31 1000 4097 40000 262143 262144 1000003 4000000";

fn a_cache_warmed_on_a_gpu_needs_only_the_driver() {
    let sandbox = Sandbox::new();
    for task in ["run 1000 1000003", "operations"] {
        assert!(said(sandbox.task(task).env("XP_DEVICE", "cuda")).starts_with("cuda:0, "));
        sandbox.expect_on_bare_gpu(task, &["1"]);
    }
    let miss = said(sandbox.bare("run 1000").env_remove("XP_DEVICE").env("XP_CHECK", "0"));
    assert_shows(&miss, "has this binary only for XP_CHECK=1");
}

fn a_list_for_the_architecture_leaves_a_gpu_nothing_to_compile() {
    let sandbox = Sandbox::new();
    let task = format!("list {} 2 4000000", arch());
    assert_shows(&said(sandbox.task(&task).env("CUDA_VISIBLE_DEVICES", "")), " binaries, ");
    sandbox.expect_on_bare_gpu(AT_MANY_SIZES, &["0", "1"]);
}

fn the_simulator_fills_the_cache_with_a_gpus_array_operations() {
    let sandbox = Sandbox::new();
    let said =
        said(sandbox.task("operations").env("XP_DEVICE", "sim").env("XP_PRECOMPILE", arch()));
    assert!(said.starts_with("sim, "), "{said}");
    sandbox.expect_on_bare_gpu("operations", &["0", "1"]);
}
