//! `xp install`, with stand-ins for pip and for the driver.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use libtest_mimic::Trial;

use crate::doctor::expect;
use crate::{Sandbox, assert_shows, json, text, trials};

pub fn tests() -> Vec<Trial> {
    trials![false;
        install_chooses_by_the_driver_and_the_oldest_gpu,
        install_is_found_by_the_searches,
        install_fetches_only_what_is_lacking,
        install_that_stops_halfway_changes_nothing,
        install_waits_for_another,
        install_explains_what_stops_it,
        install_warns_if_xp_will_not_use_it,
    ]
}

const ALL_OF_12: &str = "cuda-toolkit[nvrtc,cudart,cccl,nvcc,cublas,cusolver,cufft,cusparse,nvjitlink]==12.9.* nvidia-nccl-cu12==2.28.*";
const ALL_OF_13: &str = "cuda-toolkit[nvrtc,cudart,cccl,crt,cublas,cusolver,cufft,cusparse,nvjitlink]==13.0.* nvidia-nccl-cu13==2.28.*";
const COMPILER_OF_13: &str = "cuda-toolkit[nvrtc,cudart,cccl,crt]==13.0.*";

/// A machine with a driver for CUDA 13 and an sm_90 GPU, unless a command's variables say otherwise.
struct Machine(Sandbox);

impl Machine {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("driver.c", include_str!("../../../tests/cache/driver.c"));
        sandbox.write("pip.sh", include_str!("pip.sh"));
        // A file that this process has just written may still be open in another test's child.
        let build = "mkdir bin && install pip.sh bin/python3 && \
            c++ -x c -shared -fPIC driver.c -o libcuda.so.1 && ln -s libcuda.so.1 libcuda.so";
        text(Command::new("sh").args(["-c", build]).current_dir(sandbox.path("")), 0);
        Self(sandbox)
    }

    fn xp(&self, line: &str) -> Command {
        let (mut command, here) = (self.0.xp(line), self.0.path(""));
        let path = format!("{}bin:{}", here.display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).env("LD_LIBRARY_PATH", &here).env("XP_DEVICE", "cpu");
        command.env("TEST_DRIVER", "13000").env("TEST_ARCH", "90").env("HOME", &here);
        for variable in ["XP_NVRTC", "XP_CUDA_LIBRARIES", "XP_INSTALL_DIR", "XDG_DATA_HOME"] {
            command.env_remove(variable);
        }
        command
    }

    /// What pip has been asked for since this was last called.
    fn asked(&self) -> Vec<String> {
        let asked = fs::read_to_string(self.0.path("asked")).unwrap_or_default();
        self.0.write("asked", "");
        asked.lines().map(String::from).collect()
    }

    /// The folders within the default place.
    fn folders(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path(".local/share/xp")).unwrap().flatten();
        let folders = entries.filter(|entry| entry.path().is_dir());
        folders.map(|entry| entry.file_name().into_string().unwrap()).collect()
    }
}

fn install_chooses_by_the_driver_and_the_oldest_gpu() {
    let machine = Machine::new();
    let cases: [(&[_], _); 6] = [
        (&[("TEST_ARCH", "75")], ALL_OF_13),
        (&[("TEST_DRIVER", "14010")], ALL_OF_13),
        (&[("TEST_DRIVER", "12020")], ALL_OF_12),
        (&[("TEST_ARCH", "70")], ALL_OF_12),
        (&[("TEST_SECOND_ARCH", "61")], ALL_OF_12),
        (&[("TEST_SECOND_ARCH", "120")], ALL_OF_13),
    ];
    for (number, (variables, requirement)) in cases.into_iter().enumerate() {
        let mut command = machine.xp("install");
        command.envs(variables.iter().copied()).env("XP_INSTALL_DIR", format!("a [{number}]; b"));
        assert_shows(&text(&mut command, 0), "Installed CUDA 1");
        assert_eq!(machine.asked(), [requirement], "{variables:?}");
    }
    let said = text(machine.xp("install").env("TEST_ARCH", "70"), 0);
    assert_shows(&said, "has an sm_70 GPU and a driver for CUDA 13, so xp takes CUDA 12.");
}

/// The libraries are empty files, so the one that a search takes is the one that cannot be loaded.
fn install_is_found_by_the_searches() {
    let machine = Machine::new();
    text(&mut machine.xp("install"), 0);
    text(&mut machine.xp("install --cuda 12"), 0);
    for (second_arch, folder) in [("75", "cuda-13"), ("70", "cuda-12")] {
        let output = machine.xp("doctor --json").env("TEST_SECOND_ARCH", second_arch).output();
        let report = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        let part = format!(".local/share/xp/{folder}/nvidia/");
        expect(&report, "NVRTC", "error", &part);
        for library in ["cuBLAS", "cuSOLVER", "cuFFT"] {
            expect(&report, library, "absent", &part);
        }
        // A newer GPU could use either copy.
        expect(&report, "NCCL", "absent", ".local/share/xp/cuda-12/nvidia/nccl/");
    }

    let only_13 = machine.0.path(".local/share/xp/cuda-13");
    let mut doctor = machine.xp("doctor --json");
    doctor.env("TEST_ARCH", "70").env("XP_NVRTC", &only_13).env("XP_CUDA_LIBRARIES", &only_13);
    let report = json(&mut doctor, 1);
    let advice =
        "is of CUDA 13, which no longer supports sm_70.\nInstall it with `xp install --cuda 12`";
    expect(&report, "NVRTC", "error", advice);
    expect(&report, "cuBLAS", "absent", advice);
    expect(&report, "NCCL", "absent", "Install it with `xp install --cuda 12`");
    // The newer GPU can still use the libraries.
    expect(&json(doctor.env("TEST_SECOND_ARCH", "90"), 1), "cuBLAS", "absent", "cannot load /");
}

fn install_fetches_only_what_is_lacking() {
    let machine = Machine::new();
    let install = |options: &str, cuda: &str, libraries: bool| {
        let report = json(&mut machine.xp(&format!("install --json{options}")), 0);
        let asked = machine.asked();
        assert!(report["cuda"] == cuda && report["libraries"] == libraries, "{report}");
        assert_eq!(report["fetched"], !asked.is_empty());
        assert_eq!(machine.folders(), ["cuda-13"]);
        asked.concat()
    };
    assert_eq!(install(" --no-libraries", "13.0", false), COMPILER_OF_13);
    assert_eq!(install(" --no-libraries", "13.0", false), "");
    assert_eq!(install("", "13.0", true), ALL_OF_13);
    assert_eq!(install(" --no-libraries", "13.0", true), "");
    let newer = ALL_OF_13.replace("13.0", "13.2");
    assert_eq!(install(" --cuda 13.2 --no-libraries", "13.2", true), newer);
    assert_eq!(install("", "13.2", true), "");
    fs::remove_file(machine.0.path(".local/share/xp/cuda-13/nvidia/cu13/lib/libcufft.so.12"))
        .unwrap();
    assert_eq!(install("", "13.2", true), newer);
}

fn install_that_stops_halfway_changes_nothing() {
    let machine = Machine::new();
    text(&mut machine.xp("install --no-libraries"), 0);
    let said = text(machine.xp("install").env("TEST_PIP", "fails"), 3);
    assert_shows(&said, "the network is down\nerror: pip failed (exit status: 1)");
    let said = text(machine.xp("install").env("TEST_PIP", "forgets"), 3);
    assert_shows(&said, "pip has not installed all of CUDA 13.0's NVRTC, headers, cuBLAS");
    assert_eq!(machine.folders(), ["cuda-13"]);

    let killed = machine.xp("install").env("TEST_PIP", "is-killed").output().unwrap();
    assert_eq!((killed.status.code(), machine.folders().len()), (None, 2));
    let report = json(&mut machine.xp("install --no-libraries --json"), 0);
    assert!(report["fetched"] == false && report["libraries"] == false, "{report}");
    assert_eq!(machine.folders(), ["cuda-13"]);
    assert_eq!(json(&mut machine.xp("install --json"), 0)["libraries"], true);
}

fn install_waits_for_another() {
    let machine = Machine::new();
    let start = |pip: &str, until: &str| -> Child {
        let mut command = machine.xp("install");
        command.env("TEST_PIP", pip).stdin(Stdio::piped());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().starts_with(until)));
        child
    };
    let (first, second) = (start("waits", "waiting"), start("", "Waiting for another"));
    // The first goes on when its standard input is closed.
    for (child, part) in [(first, "Installed"), (second, "already")] {
        assert_shows(&String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap(), part);
    }
    assert_eq!(machine.asked(), [ALL_OF_13]);
}

fn install_explains_what_stops_it() {
    let machine = Machine::new();
    machine.0.write("toolkits/cuda-13/bin/nvcc", "");
    for (variable, value, part) in [
        ("PATH", "nowhere", "cannot run python3: No such file or directory"),
        ("TEST_PIP", "absent", "No module named pip\n`xp install` needs Python 3 with pip"),
        ("TEST_DRIVER", "11080", "name the version of CUDA with --cuda"),
        ("XP_INSTALL_DIR", "driver.c", "set XP_INSTALL_DIR to another folder"),
        ("XP_INSTALL_DIR", "toolkits", "cuda-13 was not made by `xp install`"),
    ] {
        assert_shows(&text(machine.xp("install").env(variable, value), 3), part);
    }
    for (version, part) in
        [("11.8", "12.2 or later"), ("12.1", "12.2 or later"), ("12;a", "such as")]
    {
        assert_shows(&text(&mut machine.xp(&format!("install --cuda {version}")), 2), part);
    }
    assert!(machine.asked().is_empty() && machine.0.path("toolkits/cuda-13/bin/nvcc").exists());
}

fn install_warns_if_xp_will_not_use_it() {
    let machine = Machine::new();
    let said = text(machine.xp("install --cuda 13").env("TEST_ARCH", "60"), 0);
    assert_shows(&said, "warning: CUDA 13 no longer supports sm_60; this machine needs CUDA 12");
    let said = text(&mut machine.xp("install --cuda 12"), 0);
    assert_shows(&said, "warning: CUDA 13 is installed too, and xp prefers it");
    let said = text(machine.xp("install").env("XP_NVRTC", "elsewhere"), 0);
    assert_shows(&said, "warning: XP_NVRTC is set, so xp looks only in elsewhere");
}
