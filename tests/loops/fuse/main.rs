//! Fused functions on the current device, against plain Rust over ndarray. What their statements mean
//! is in tests/differential, and failed checks are in tests/failures.rs.

#[path = "../../common/mod.rs"]
mod common;
mod elements;
mod host;
mod mistakes;
mod passes;
mod reductions;
mod rows;
