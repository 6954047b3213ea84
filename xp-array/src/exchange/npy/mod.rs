//! NumPy's .npy files.

mod header;

use std::io::{Read, Write};
use std::path::Path;

use xp_jit::{Device, Fresh, Layout, Result, Strided, bail, error};

use super::expect_dtype;
use super::file::{self, Replacement, failed, within};
use crate::builtin::part_count;
use crate::{Array, ArrayBase, ArrayView, Dyn};
use header::Header;

/// `T` is an element type, or [`Dyn`] for whichever the file holds. Nothing is cast.
impl<T> Array<T>
where
    Self: Fresh,
{
    /// The array in a .npy file, on the [current](Device::current) device. One that was saved in
    /// Fortran order keeps that order in its strides.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is damaged, or holds another dtype. The message names the file.
    /// Nothing is allocated for elements that the file is too short to hold.
    #[track_caller]
    pub fn load_npy(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let named = |why| within(path.display(), why);
        let (mut file, len) = file::open(path).map_err(named)?;
        Contents::read::<Self>(&mut file, len).map_err(named)?.upload().map_err(named)
    }

    /// As [`load_npy`](Self::load_npy). It reads nothing beyond the array, so another may follow,
    /// and takes memory only as bytes arrive.
    #[track_caller]
    pub fn read_npy(mut reader: impl Read) -> Result<Self> {
        Contents::read::<Self>(&mut reader, None)?.upload()
    }
}

impl<T, O> ArrayBase<T, O> {
    /// Waits for queued work, and writes a .npy file in C order. An old file at `path` stays as it
    /// is until the new one is whole.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or the elements are `bf16` or structs.
    #[track_caller]
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let named = |why| within(path.display(), why);
        let array = Outgoing::of(self.view().into_dyn()).map_err(named)?;
        let mut new = Replacement::begin(path).map_err(failed).map_err(named)?;
        array.write(&mut new.file).map_err(named)?;
        new.commit().map_err(failed).map_err(named)
    }

    /// As [`save_npy`](Self::save_npy), to any writer, which it flushes.
    #[track_caller]
    pub fn write_npy(&self, mut writer: impl Write) -> Result<()> {
        Outgoing::of(self.view().into_dyn())?.write(&mut writer)?;
        writer.flush().map_err(failed)
    }
}

/// A file's array on the host, in the host's byte order.
pub(super) struct Contents {
    header: Header,
    bytes: Vec<u8>,
}

impl Contents {
    /// For an array of the type `A`. `len` is the most that `reader` can give, where that is known.
    pub fn read<A: Fresh>(reader: &mut dyn Read, len: Option<u64>) -> Result<Self> {
        let (header, taken) = Header::read(reader)?;
        let Header { dtype, ref shape, .. } = header;
        expect_dtype::<A>(dtype)?;
        let layout = Layout::contiguous(shape).map_err(|why| error!(Format, "{why}"))?;
        let needed = layout.len() * dtype.size();
        let cut_short = |found| {
            error!(
                Format,
                "it is cut short: shape {shape:?} of {dtype} takes {needed} bytes, but {found} \
                 follow the header"
            )
        };
        let mut bytes = Vec::new();
        if let Some(left) = len.map(|len| len.saturating_sub(taken)) {
            if left < needed as u64 {
                return Err(cut_short(left));
            } else if bytes.try_reserve_exact(needed).is_err() {
                bail!(OutOfMemory, "the host has no room for its {needed} bytes");
            }
        }
        if reader.take(needed as u64).read_to_end(&mut bytes).map_err(failed)? < needed {
            return Err(cut_short(bytes.len() as u64));
        }
        if header.swapped {
            bytes.chunks_exact_mut(dtype.size() / part_count(dtype)).for_each(<[u8]>::reverse);
        }
        Ok(Self { header, bytes })
    }

    /// `T` is the one that they were read for.
    #[track_caller]
    pub fn upload<T>(self) -> Result<Array<T>> {
        let Header { dtype, fortran_order, mut shape, .. } = self.header;
        if fortran_order {
            shape.reverse();
        }
        let array =
            Array::from_raw(Strided::from_bytes(Device::current()?, dtype, &shape, &self.bytes)?);
        Ok(if fortran_order { array.transpose() } else { array })
    }
}

/// An array that the format can hold.
pub(super) struct Outgoing<'a> {
    header: Vec<u8>,
    array: ArrayView<'a, Dyn>,
}

impl<'a> Outgoing<'a> {
    pub fn of(array: ArrayView<'a, Dyn>) -> Result<Self> {
        Ok(Self { header: header::encode(array.dtype(), array.shape())?, array })
    }

    /// The size of its file.
    pub fn len(&self) -> usize {
        self.header.len() + self.array.len() * self.array.dtype().size()
    }

    #[track_caller]
    pub fn write(&self, writer: &mut dyn Write) -> Result<()> {
        let bytes = if self.array.is_contiguous() {
            self.array.raw.read_bytes()?
        } else {
            self.array.to_owned()?.raw.read_bytes()?
        };
        writer.write_all(&self.header).and_then(|()| writer.write_all(&bytes)).map_err(failed)
    }
}
