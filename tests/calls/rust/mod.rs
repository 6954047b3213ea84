//! Kernels in Rust, on the current device. What their bodies mean is in tests/answers/differential.

mod arrays;
mod cpp;
mod mma;
mod parameters;
mod random;
mod threads;
