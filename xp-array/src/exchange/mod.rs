//! Arrays to and from files and other libraries.

#[cfg(feature = "cudarc")]
mod cudarc;
pub mod dlpack;
mod file;
#[cfg(feature = "ndarray")]
mod ndarray;
mod npy;
mod npz;
mod safetensors;
mod save;

pub use self::safetensors::{SafetensorsReader, SafetensorsWriter};
pub use npz::{NpzReader, NpzWriter};

use xp_jit::{DType, Fresh, Result};

/// Refuses elements that an `A` cannot hold.
fn expect_dtype<A: Fresh>(found: DType) -> Result<()> {
    A::DTYPE.map_or(Ok(()), |wanted| xp_jit::expect_dtype(found, wanted))
}

/// The first few names of a file's arrays, for a message.
fn listed(names: &[String]) -> String {
    const SHOWN: usize = 20;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{shown:?} and {} more", rest.len()),
        _ => format!("{names:?}"),
    }
}
