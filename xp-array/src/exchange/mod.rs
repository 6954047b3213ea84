//! Arrays to and from files and other libraries.

mod cudarc;
pub mod dlpack;
mod file;
#[cfg(feature = "ndarray")]
mod ndarray;
mod npy;
mod npz;

pub use npz::{NpzReader, NpzWriter};

use xp_jit::{DType, Fresh, Result, bail};

/// Refuses elements that an `A` cannot hold.
fn expect_dtype<A: Fresh>(found: DType) -> Result<()> {
    match A::DTYPE {
        Some(wanted) if wanted != found => bail!(DType, "the array holds {found}, not {wanted}"),
        _ => Ok(()),
    }
}
