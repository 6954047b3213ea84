use libtest_mimic::Trial;
use serde_json::Value;
use xp_jit::{Device, tools};

use crate::{Sandbox, assert_shows, json, lacks_hiprtc, lacks_nvrtc, text, trials};

pub fn tests() -> Vec<Trial> {
    let mut tests = trials![false;
        a_host_compiler_is_enough,
        without_a_compiler_only_a_filled_cache_will_do,
        a_compiler_that_is_there_but_broken_is_found_out,
        bad_settings_are_faults,
        compiling_ahead_is_no_fault,
    ];
    tests.extend(trials![lacks_nvrtc(); nvrtc_and_its_headers_are_found]);
    tests.extend(trials![lacks_hiprtc(); rocm_is_found]);
    tests.extend(trials![Device::gpu_count() == 0; a_gpu_runs_the_test_kernel_and_needs_nvrtc]);
    tests.extend(trials![tools::driver_version().is_some(); without_a_driver_the_advice_is_whole]);
    tests
}

/// As on a machine that has no GPU, and nothing of NVIDIA's or AMD's.
fn without_cuda(sandbox: &Sandbox, line: &str) -> std::process::Command {
    let mut command = sandbox.xp(line);
    command
        .env("CUDA_VISIBLE_DEVICES", "")
        .env("XP_NVRTC", "nowhere")
        .env("XP_CUDA_LIBRARIES", "nowhere")
        .env("ROCM_PATH", "nowhere");
    command
}

fn finding<'a>(report: &'a Value, name: &str) -> &'a Value {
    let found = report["findings"].as_array().unwrap().iter().find(|one| one["name"] == name);
    found.unwrap_or_else(|| panic!("there is no {name} in {report:#}"))
}

#[track_caller]
pub fn expect(report: &Value, name: &str, status: &str, part: &str) {
    let found = finding(report, name);
    assert_eq!(found["status"], status, "{report:#}");
    assert_shows(found["detail"].as_str().unwrap(), part);
}

fn a_host_compiler_is_enough() {
    let sandbox = Sandbox::new();
    let report = json(&mut without_cuda(&sandbox, "doctor --json"), 0);
    assert_eq!(report["healthy"], true);
    expect(&report, "NVRTC", "absent", "`xp install");
    for name in ["cuBLAS", "cuSOLVER", "cuFFT", "NCCL"] {
        expect(&report, name, "absent", "and unset XP_CUDA_LIBRARIES");
    }
    expect(&report, "HIP run time", "absent", "Install ROCm 6 or later");
    expect(&report, "host compiler", "ok", "/");
    expect(&report, "cache", "ok", "cache: 0 entries");
    expect(&report, "test kernel", "ok", "compiled and ran on cpu");
    assert_eq!(std::fs::read_dir(sandbox.path("cache")).unwrap().count(), 0);
}

fn without_a_driver_the_advice_is_whole() {
    let sandbox = Sandbox::new();
    let report = json(without_cuda(&sandbox, "doctor --json").env("XP_DEVICE", "cuda"), 1);
    expect(&report, "test kernel", "error", "install version 525 or later");
    expect(&report, "driver", "absent", "install version 525 or later");
    expect(&report, "NVRTC", "absent", "`xp install`");
    expect(&report, "cuBLAS", "absent", "`xp install`");
}

fn without_a_compiler_only_a_filled_cache_will_do() {
    let sandbox = Sandbox::new();
    let brief = text(without_cuda(&sandbox, "doctor").env("XP_CXX", "absent"), 1);
    assert_shows(&brief, "error   test kernel      on cpu: XP_CXX is absent");
    assert_shows(&brief, "apt install g++");
    assert!(!brief.contains("nowhere"), "{brief}");
    assert_shows(
        &text(without_cuda(&sandbox, "doctor -v").env("XP_CXX", "absent"), 1),
        "  nowhere\n",
    );

    let filled = Sandbox::filled();
    let report = json(without_cuda(&filled, "doctor --json").env("XP_CXX", "absent"), 0);
    expect(&report, "test kernel", "warning", "not run: cpu has no compiler");
}

fn a_compiler_that_is_there_but_broken_is_found_out() {
    let sandbox = Sandbox::new();
    sandbox.write("libs/libnvrtc.so.12", "");
    sandbox.write("libs/libcublas.so.12", "");
    let mut command = without_cuda(&sandbox, "doctor --json");
    command.env("XP_CXX", "false").env("XP_NVRTC", "libs").env("XP_CUDA_LIBRARIES", "libs");
    let report = json(&mut command, 1);
    expect(&report, "NVRTC", "absent", "cannot load /");
    expect(&report, "cuBLAS", "absent", "cannot load /");
    expect(&report, "test kernel", "error", "failed without a word");
}

fn bad_settings_are_faults() {
    let sandbox = Sandbox::new();
    for (name, part) in
        [("XP_DEVICE", "test kernel"), ("XP_CHECK", "test kernel"), ("XP_CACHE_LIMIT", "cache")]
    {
        let mut command = without_cuda(&sandbox, "doctor --json");
        expect(&json(command.env(name, "odd").env("XP_CXX", "false"), 1), part, "error", name);
    }
    let mut command = without_cuda(&sandbox, "doctor --json");
    let report = json(command.env("XP_CACHE_DIR", "/proc/xp"), 0);
    expect(&report, "cache", "warning", "cannot be written");
}

fn nvrtc_and_its_headers_are_found() {
    let report = json(Sandbox::new().xp("doctor --json").env("XP_DEVICE", "sim"), 0);
    expect(&report, "NVRTC", "ok", "/libnvrtc.so.1");
    // A machine need not have them all, but those that it has come first.
    let headers = finding(&report, "toolkit headers")["detail"].as_str().unwrap();
    assert!(std::path::Path::new(headers.lines().next().unwrap()).is_dir(), "{headers}");
    expect(&report, "test kernel", "ok", "on sim");
}

/// This loads AMD's own libraries.
fn rocm_is_found() {
    let report = json(Sandbox::new().xp("doctor --json").env("XP_DEVICE", "cpu"), 0);
    assert_shows(finding(&report, "HIP run time")["detail"].as_str().unwrap(), "/libamdhip64.so.");
    expect(&report, "hiprtc", "ok", "/libhiprtc.so.");
}

fn a_gpu_runs_the_test_kernel_and_needs_nvrtc() {
    let sandbox = Sandbox::new();
    let report = json(&mut sandbox.xp("doctor --json"), 0);
    expect(&report, "driver", "ok", "/libcuda.so");
    expect(&report, "cuda:0", "ok", ", sm_");
    expect(&report, "test kernel", "ok", "compiled and ran on cuda:0");
    let report = json(sandbox.xp("doctor --json").env("XP_NVRTC", "nowhere"), 1);
    expect(&report, "NVRTC", "error", "`xp install");
}

fn compiling_ahead_is_no_fault() {
    let sandbox = Sandbox::new();
    let mut doctor = without_cuda(&sandbox, "doctor --json");
    let report = json(doctor.env("XP_DEVICE", "sim").env("XP_PRECOMPILE", "sm_90"), 0);
    expect(&report, "test kernel", "ok", "compiled and ran on sim");
}
