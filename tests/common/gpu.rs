//! For the tests of order between a GPU's streams.

use libtest_mimic::{Arguments, Trial};
use xp::{Array, Device, ElementwiseKernel, Stream};

use super::{array, kernel};

/// One at a time: a wait for the whole device is illegal during a capture, and would hide a missing
/// order in another test. Without a GPU they are ignored.
pub fn run(tests: Vec<Trial>) {
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    let ignored = Device::cuda(0).is_err();
    let tests = tests.into_iter().map(|test| test.with_ignored_flag(ignored));
    libtest_mimic::run(&arguments, tests.collect()).exit();
}

/// NVIDIA's first GPU, unless `XP_DEVICE` asks for AMD's.
pub fn gpu() -> Device {
    let is_hip = std::env::var("XP_DEVICE").is_ok_and(|name| name.starts_with("hip"));
    if is_hip { Device::hip(0) } else { Device::cuda(0) }.unwrap()
}

pub fn stream() -> Stream {
    Stream::new(gpu()).unwrap()
}

/// `y = x + 1`, after a pause that is long enough for anything unordered to overtake it. It is
/// warmed, as is `quick`, since loading a module makes the device wait.
pub fn slow() -> ElementwiseKernel {
    let pause = "for (const long long start = clock64(); clock64() - start < 40000000;) {}";
    warmed(kernel("T x", "T y", &format!("{pause} y = *(const volatile T*)&x + 1")))
}

pub fn quick() -> ElementwiseKernel {
    warmed(kernel("T x", "T y", "y = x + 1"))
}

fn warmed(kernel: ElementwiseKernel) -> ElementwiseKernel {
    gpu().scope(|| kernel.call::<Array<i32>>(array(&[0, 0]))).unwrap().to_vec().unwrap();
    kernel
}
