//! Kernels in Rust, on the current device. What their bodies mean is in tests/answers/differential.

mod parameters;
mod threads;
