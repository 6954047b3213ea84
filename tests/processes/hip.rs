//! The back end for AMD's GPUs, against the stand-in of hip.c. With one of NVIDIA's GPUs beneath that, kernels really run.

use std::process::{Command, Output};

use xp::{Array, Device, ErrorKind, Launch, dlpack};

use crate::common::children::{Child, children};
use crate::common::gpu::gpu;
use crate::common::{array, assert_shows, lacks_nvrtc};
use crate::{spoilt, stand_in};

pub fn tests() -> Vec<Child> {
    let own = children![over_the_stand_in_driver =>
        a_card_is_described_and_never_the_default,
        what_needs_a_library_is_refused_by_name,
        a_launch_that_amd_cannot_make_is_refused,
        arrays_pass_between_the_gpus_of_two_makers,
    ];
    let strange = children![with_other_wavefronts => a_card_with_unexpected_wavefronts_is_refused];
    let all = [
        own,
        strange,
        stand_in::for_any_gpu(over_the_stand_in_driver),
        spoilt::under(over_any_driver),
    ];
    let is_ignored = lacks_nvrtc();
    let renamed = |child: Child| {
        let name = format!("hip::{}", child.name.trim_start_matches("hip::"));
        Child { name, is_ignored, ..child }
    };
    let absent = children![without_a_run_time => a_missing_run_time_says_where_it_was_looked_for];
    all.into_iter().flatten().map(renamed).chain(absent).collect()
}

fn with_hip(command: &mut Command, run: fn(&mut Command) -> Output) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let [run_time, compiler] =
        ["libamdhip64.so.6", "libhiprtc.so.6"].map(|name| folder.path().join(name));
    stand_in::build(include_str!("hip.c"), &run_time);
    std::fs::copy(run_time, compiler).unwrap();
    let gpu = Device::cuda(0).and_then(Device::properties).ok();
    let (major, minor) = gpu.and_then(|gpu| gpu.compute_capability).unwrap_or((9, 0));
    command.env("TEST_NVRTC", xp_jit::tools::nvrtc(10 * major + minor).unwrap().path);
    command.env("TEST_NVRTC_TARGET", format!("-arch=sm_{major}{minor}"));
    // NVIDIA's binaries must not reach a cache in which they would pass for AMD's.
    command.env("XP_CACHE_DIR", folder.path().join("cache"));
    run(command.env("ROCM_PATH", folder.path()).env("XP_DEVICE", "hip"))
}

fn over_the_stand_in_driver(command: &mut Command) -> Output {
    with_hip(command, stand_in::with_driver)
}

fn over_any_driver(command: &mut Command) -> Output {
    with_hip(
        command,
        if Device::gpu_count() == 0 {
            stand_in::with_driver
        } else {
            |command| command.output().unwrap()
        },
    )
}

fn with_other_wavefronts(command: &mut Command) -> Output {
    over_the_stand_in_driver(command.env("TEST_ARCHITECTURE", "gfx90a"))
}

fn without_a_run_time(command: &mut Command) -> Output {
    let empty = tempfile::tempdir().unwrap();
    command.env("ROCM_PATH", empty.path()).env("XP_DEVICE", "hip").output().unwrap()
}

fn a_missing_run_time_says_where_it_was_looked_for() {
    let message = Device::current().unwrap_err().to_string();
    assert_shows(
        &message,
        "XP_DEVICE: hip:0 is unavailable: AMD's HIP run time was not found. Looked in:",
    );
    assert_shows(&message, "Install ROCm 6 or later, or set ROCM_PATH to its folder.");
}

fn a_card_with_unexpected_wavefronts_is_refused() {
    assert_shows(
        &Device::hip(0).unwrap_err().to_string(),
        "the architecture `gfx90a` with wavefronts of 32",
    );
}

fn a_card_is_described_and_never_the_default() {
    // SAFETY: this process has no other thread.
    unsafe { std::env::remove_var("XP_DEVICE") };
    assert_eq!(Device::current().unwrap().to_string(), "cuda:0");
    let card: Device = "hip:2".parse().unwrap();
    assert!(card == Device::hip(2).unwrap() && !Device::all().contains(&card));
    let properties = card.properties().unwrap();
    assert_eq!(
        (&*properties.name, properties.memory_bytes, properties.compute_capability),
        ("A stand-in", 1 << 30, None)
    );
    assert_eq!((card.to_string(), card.ordinal()), ("hip:2".into(), Some(2)));
    assert_eq!(
        Device::hip(3).unwrap_err().to_string(),
        "hip:3 is unavailable: this machine has 3 GPUs"
    );
    assert_eq!(
        (dlpack::encode_device(card), dlpack::decode_device((10, 2)).unwrap()),
        ((10, 2), card)
    );
}

fn what_needs_a_library_is_refused_by_name() {
    let matrix = Array::<f32>::zeros([200, 200]).unwrap();
    for (error, library) in
        [(matrix.inv().unwrap_err(), "hipSOLVER"), (matrix.fft(-1).unwrap_err(), "hipFFT")]
    {
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
        assert_shows(&error.to_string(), library);
    }
    assert_eq!(matrix.matmul(&matrix).unwrap().device(), gpu());
}

#[xp::kernel]
fn clear(y: &mut [i32]) {
    y[0] = 0;
}

fn a_launch_that_amd_cannot_make_is_refused() {
    let mut y = array(&[1]);
    let error = clear(Launch::grid(1 << 23).block(1024), &mut y).unwrap_err();
    assert_shows(&error.to_string(), "a launch has fewer than 2^32 threads along each axis");
    stand_in::variable(c"test_launch_code").store(700, std::sync::atomic::Ordering::SeqCst);
    let error = clear(Launch::grid(1).block(1), &mut y).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Fault);
    assert_shows(&error.to_string(), "(HIP error 700)");
}

fn arrays_pass_between_the_gpus_of_two_makers() {
    let (other, mut pinned) = (Device::cuda(0).unwrap(), Array::<i32>::pinned(2).unwrap());
    let x = array(&[1, 2]).to_device(other).unwrap();
    pinned.copy_from(&x).unwrap();
    assert_eq!(pinned.to_device(gpu()).unwrap().to_vec().unwrap(), [1, 2]);
    gpu().stream().wait(&other.stream().record().unwrap()).unwrap();
    // Neither driver has been given the other's event.
    assert_eq!(
        stand_in::variable(c"test_stream_waits").load(std::sync::atomic::Ordering::SeqCst),
        0
    );
    assert_eq!(x.to_dlpack(Some(&gpu().stream())).unwrap_err().kind(), ErrorKind::Device);
}
