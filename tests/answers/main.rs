//! Cases whose answers come from elsewhere: CuPy, NumPy and SciPy, rustc, and NVRTC.

#[path = "../common/mod.rs"]
mod common;
mod conformance;
mod differential;
mod numpy;
mod nvrtc;

use libtest_mimic::Arguments;

fn main() {
    println!("device: {}", xp::Device::current().unwrap());
    let all = [conformance::tests(), differential::tests(), numpy::tests(), nvrtc::tests()];
    libtest_mimic::run(&Arguments::from_args(), all.into_iter().flatten().collect()).exit();
}
