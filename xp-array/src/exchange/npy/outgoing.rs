//! Writes an array of any layout as a header and its elements in C order.

use std::io::Write;

use xp_jit::{Layout, Result};

use super::{PIECE, header};
use crate::exchange::file::failed;
use crate::{ArrayView, Dyn};

/// An array that the format can hold.
pub struct Outgoing<'a> {
    header: Vec<u8>,
    array: ArrayView<'a, Dyn>,
}

impl<'a> Outgoing<'a> {
    pub fn of(array: ArrayView<'a, Dyn>) -> Result<Self> {
        Ok(Self { header: header::encode(array.dtype(), array.shape())?, array })
    }

    /// Only the elements, for another format.
    pub fn without_header(array: ArrayView<'a, Dyn>) -> Self {
        Self { header: Vec::new(), array }
    }

    /// The size of its file.
    pub fn len(&self) -> usize {
        self.header.len() + self.array.len() * self.array.dtype().size()
    }

    #[track_caller]
    pub fn write(&self, writer: &mut dyn Write) -> Result<()> {
        let raw = &self.array.raw;
        // The header waits for the first piece, so that an array which cannot be read writes nothing.
        let mut header = Some(&self.header);
        for layout in pieces(raw.layout(), PIECE / raw.dtype().size()) {
            let piece = ArrayView::<Dyn>::from_raw(raw.clone().with_layout(layout?)?);
            let bytes = if piece.is_contiguous() {
                piece.raw.read_bytes()?
            } else {
                piece.to_owned()?.raw.read_bytes()?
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
