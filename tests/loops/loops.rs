//! Kernels on large arrays, against plain loops on the host.

mod axes;
#[path = "../common/mod.rs"]
mod common;
mod fuse;
mod gradients;
mod layouts;
