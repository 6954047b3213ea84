//! Fused functions on the current device, against plain Rust over ndarray. What their statements mean
//! is in tests/answers/differential, and failed checks are in tests/processes.

mod elements;
mod host;
mod mistakes;
mod passes;
mod reductions;
mod rows;
