//! Arrays to and from files and other libraries.

mod cudarc;
pub mod dlpack;
mod file;
#[cfg(feature = "ndarray")]
mod ndarray;
mod npy;
mod npz;
mod save;

pub use npz::{NpzReader, NpzWriter};

use xp_jit::{DType, Fresh, Result};

/// Refuses elements that an `A` cannot hold.
fn expect_dtype<A: Fresh>(found: DType) -> Result<()> {
    A::DTYPE.map_or(Ok(()), |wanted| xp_jit::expect_dtype(found, wanted))
}
