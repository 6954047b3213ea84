//! Cases whose answers come from elsewhere: CuPy, NumPy and SciPy, rustc, NVRTC and hiprtc.

#[path = "../common/mod.rs"]
mod common;
mod compiled;
mod conformance;
mod differential;
mod hiprtc;
mod numpy;
mod nvrtc;

use libtest_mimic::Arguments;

fn main() {
    println!("device: {}", xp::Device::current().unwrap());
    let all = [
        conformance::tests(),
        differential::tests(),
        hiprtc::tests(),
        numpy::tests(),
        nvrtc::tests(),
    ];
    libtest_mimic::run(&Arguments::from_args(), all.into_iter().flatten().collect()).exit();
}
