//! Writes an array of any layout as a header and its elements in C order.

use std::io::Write;

use xp_jit::{DType, Layout, Result};

use super::records::{Arrangement, Descr};
use super::{PIECE, header};
use crate::exchange::file::failed;
use crate::{ArrayView, Dyn};

/// An array that the format can hold.
pub struct Outgoing<'a> {
    header: Vec<u8>,
    array: ArrayView<'a, Dyn>,
    /// It is `None` for numbers, which are stored as they are.
    arrangement: Option<Arrangement>,
}

impl<'a> Outgoing<'a> {
    pub fn of(array: ArrayView<'a, Dyn>) -> Result<Self> {
        let (dtype, anatomy) = (array.dtype(), array.dtype().anatomy());
        let (descr, within) = Descr::of(&anatomy)?;
        let arrangement = matches!(dtype, DType::Struct(_))
            .then(|| Arrangement::new(dtype, &anatomy, (&descr, &within)))
            .transpose()?;
        Ok(Self {
            header: header::encode(&descr, &[array.shape(), &within].concat())?,
            array,
            arrangement,
        })
    }

    /// Only the elements, for another format.
    pub fn without_header(array: ArrayView<'a, Dyn>) -> Self {
        Self { header: Vec::new(), array, arrangement: None }
    }

    /// The size of its file.
    pub fn len(&self) -> usize {
        let size =
            self.arrangement.as_ref().map_or(self.array.dtype().size(), |parts| parts.stored_size);
        self.header.len() + self.array.len() * size
    }

    #[track_caller]
    pub fn write(&self, writer: &mut dyn Write) -> Result<()> {
        let raw = &self.array.raw;
        // The header waits for the first piece, so that an array which cannot be read writes nothing.
        let mut header = Some(&self.header);
        for layout in pieces(raw.layout(), (PIECE / raw.dtype().size()).max(1)) {
            let piece = ArrayView::<Dyn>::from_raw(raw.clone().with_layout(layout?)?);
            let bytes = if piece.is_contiguous() {
                piece.raw.read_bytes()?
            } else {
                piece.to_owned()?.raw.read_bytes()?
            };
            let bytes = match &self.arrangement {
                Some(parts) => parts.pack(&bytes),
                None => bytes,
            };
            for part in header.take().into_iter().chain([&bytes]) {
                writer.write_all(part).map_err(failed)?;
            }
        }
        Ok(())
    }
}

/// Cuts a layout into one or more, of at most `most` elements each, that follow each other in C order.
fn pieces(layout: &Layout, most: usize) -> Box<dyn Iterator<Item = Result<Layout>> + '_> {
    if layout.len() <= most {
        return Box::new(std::iter::once(Ok(layout.clone())));
    }
    // A piece has one index along each axis before `cut`, a range along `cut`, and all of the later axes.
    let (shape, strides) = (layout.shape(), layout.strides());
    let (mut cut, mut inner) = (shape.len() - 1, 1);
    while inner * shape[cut] <= most {
        (cut, inner) = (cut - 1, inner * shape[cut]);
    }
    let step = most / inner;
    let outer_offset = move |mut position: usize| {
        let mut offset = layout.offset();
        for axis in (0..cut).rev() {
            offset += (position % shape[axis]) as isize * strides[axis];
            position /= shape[axis];
        }
        offset
    };
    let offsets = (0..shape[..cut].iter().product()).map(outer_offset);
    Box::new(offsets.flat_map(move |offset| {
        (0..shape[cut]).step_by(step).map(move |start| {
            let piece = [&[step.min(shape[cut] - start)], &shape[cut + 1..]].concat();
            Layout::new(&piece, &strides[cut..], offset + start as isize * strides[cut])
        })
    }))
}
