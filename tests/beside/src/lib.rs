//! tests/run checks that this compiles with each of its features.

use cudarc::driver::{CudaSlice, sys};
use xp::{Array, Stream};

const _: () = assert!(sys::CUDA_VERSION == if cfg!(feature = "newest") { 13040 } else { 12080 });

#[xp::fuse]
fn square(x: f32) -> f32 {
    x * x
}

/// It compiles only if this crate's cudarc is the one that xp uses.
pub fn squares(x: CudaSlice<f32>) -> xp::Result<Array<f32>> {
    Stream::from_cudarc(x.stream())?.scope(|| square(Array::from_cudarc(x)?))
}
