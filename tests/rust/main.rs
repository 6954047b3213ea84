//! Kernels in Rust, on the current device. What their bodies mean is in tests/differential.

#[path = "../common/mod.rs"]
mod common;
mod parameters;
mod threads;
