//! NumPy's .npy files. Their elements pass through the host in pieces, so that an array is never in
//! memory twice.

mod header;
mod incoming;
mod outgoing;
mod records;

use std::io::{Read, Write};
use std::path::Path;

use xp_jit::{Fresh, Result};

pub(super) use header::Header;
pub(super) use incoming::{read, read_elements};
pub(super) use outgoing::Outgoing;

use super::file::{self, failed, within};
use super::save::Destination;
use crate::{Array, ArrayBase};

/// The most bytes in a piece, unless one element has more.
const PIECE: usize = 1 << 20;

/// `T` is an element type, or [`Dyn`](crate::Dyn) for whichever the file holds. Nothing is cast. A struct takes a
/// structured array whose fields have the same names and types, and an array `[T; N]` takes the last axis.
impl<T> Array<T>
where
    Self: Fresh,
{
    /// The array in a .npy file, on the [current](xp_jit::Device::current) device. One that was saved in
    /// Fortran order keeps that order in its strides.
    #[doc = example!(
        "let folder = tempfile::tempdir().unwrap();",
        "let path = folder.path().join(\"x.npy\");",
        "array![1, 2]?.save_npy(&path)?;",
        "assert_eq!(Array::<i32>::load_npy(&path)?.to_vec()?, [1, 2]);"
    )]
    /// # Errors
    ///
    /// If the file cannot be read, is damaged, or holds another dtype. The message names the file.
    /// Nothing is allocated for elements that the file is too short to hold.
    #[track_caller]
    pub fn load_npy(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let named = |why| within(path.display(), why);
        let (mut file, len) = file::open(path).map_err(named)?;
        read(&mut file, len).map_err(named)
    }

    /// As [`load_npy`](Self::load_npy). It reads nothing beyond the array, so another may follow,
    /// and takes memory only in proportion to the bytes that have arrived.
    #[doc = example!(
        "let mut bytes = Vec::new();",
        "array![1, 2]?.write_npy(&mut bytes)?;",
        "assert_eq!(Array::<i32>::read_npy(&bytes[..])?.to_vec()?, [1, 2]);"
    )]
    #[track_caller]
    pub fn read_npy(mut reader: impl Read) -> Result<Self> {
        read(&mut reader, None)
    }
}

impl<T, O> ArrayBase<T, O> {
    /// Waits for queued work, and writes a .npy file in C order. An old file at `path` stays as it
    /// is until the new one is whole, and passes on its mode, its group and, where that is permitted,
    /// its owner. Symbolic links are followed.
    #[doc = example!(
        "let folder = tempfile::tempdir().unwrap();",
        "let path = folder.path().join(\"x.npy\");",
        "array![1, 2]?.save_npy(&path)?;",
        "assert_eq!(Array::<i32>::load_npy(&path)?.to_vec()?, [1, 2]);"
    )]
    /// # Errors
    ///
    /// If the file cannot be written or replaced, or NumPy has no dtype for the elements or a field, as for `bf16`.
    #[track_caller]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let named = |why| within(path.display(), why);
        let array = Outgoing::of(self.view().into_dyn()).map_err(named)?;
        let mut new = Destination::open(path).map_err(failed).map_err(named)?;
        array.write(&mut new.file).map_err(named)?;
        new.commit().map_err(failed).map_err(named)
    }

    /// As [`save_npy`](Self::save_npy), to any writer, which it flushes.
    #[doc = example!(
        "let mut bytes = Vec::new();",
        "array![1, 2]?.write_npy(&mut bytes)?;",
        "assert_eq!(Array::<i32>::read_npy(&bytes[..])?.to_vec()?, [1, 2]);"
    )]
    #[track_caller]
    pub fn write_npy(&self, mut writer: impl Write) -> Result<()> {
        Outgoing::of(self.view().into_dyn())?.write(&mut writer)?;
        writer.flush().map_err(failed)
    }
}
