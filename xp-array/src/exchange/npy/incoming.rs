//! Reads a file's elements into an array on the current device.

use std::io::Read;

use xp_jit::{Device, Fresh, Layout, Result, Strided, error};

use super::PIECE;
use super::header::Header;
use crate::Array;
use crate::builtin::part_count;
use crate::exchange::expect_dtype;
use crate::exchange::file::failed;

/// Where the reader's length is unknown, a header is believed once one in so many of its elements
/// has arrived. Until then the pieces are kept apart, and the array is not allocated.
const BELIEVED_FROM: usize = 16;

/// Reads a header and its elements, and nothing beyond them. `len` is the most bytes that `reader` can
/// give, where that is known.
#[track_caller]
pub fn read<T>(reader: &mut dyn Read, len: Option<u64>) -> Result<Array<T>>
where
    Array<T>: Fresh,
{
    let (header, taken) = Header::read(reader, <Array<T> as Fresh>::DTYPE)?;
    expect_dtype::<Array<T>>(header.dtype)?;
    let elements = read_elements(reader, &header, len.map(|len| len.saturating_sub(taken)))?;
    let array = Array::from_raw(elements);
    Ok(if header.fortran_order { array.transpose() } else { array })
}

/// The result is contiguous. For Fortran order, its axes are reversed.
#[track_caller]
pub fn read_elements(reader: &mut dyn Read, header: &Header, left: Option<u64>) -> Result<Strided> {
    let &Header { dtype, swapped, fortran_order, ref shape, ref arrangement } = header;
    let len = Layout::contiguous(shape).map_err(|why| error!(Format, "{why}"))?.len();
    let size = arrangement.as_ref().map_or(dtype.size(), |parts| parts.stored_size);
    let (needed, most) = (len.saturating_mul(size), (PIECE / size).max(1) * size);
    let cut_short = |found| {
        error!(
            Format,
            "it is cut short: shape {shape:?} of {dtype} takes {needed} bytes, but {found} follow \
             the header"
        )
    };
    if let Some(left) = left.filter(|&left| left < needed as u64) {
        return Err(cut_short(left));
    }
    let mut stored_shape = shape.clone();
    if fortran_order {
        stored_shape.reverse();
    }

    let (device, mut bytes) = (Device::current()?, Vec::with_capacity(needed.min(PIECE)));
    // The pieces that wait for the array, each with the position of its first element.
    let (mut waiting, mut whole, mut arrived) = (Vec::new(), None, 0);
    loop {
        let wanted = most.min(needed - arrived);
        bytes.clear();
        if reader.take(wanted as u64).read_to_end(&mut bytes).map_err(failed)? < wanted {
            return Err(cut_short((arrived + bytes.len()) as u64));
        }
        if swapped {
            bytes.chunks_exact_mut(dtype.size() / part_count(dtype)).for_each(<[u8]>::reverse);
        }
        if let Some(parts) = arrangement {
            bytes = parts.unpack(&bytes);
        }
        if wanted == needed {
            return Strided::from_bytes(device, dtype, &stored_shape, &bytes);
        }
        let piece = Strided::from_bytes(device, dtype, &[wanted / size], &bytes)?;
        waiting.push((arrived / size, piece));
        arrived += wanted;

        if whole.is_none() && (left.is_some() || arrived >= needed / BELIEVED_FROM) {
            whole = Some(Strided::fresh(&device.stream(), dtype, &stored_shape)?);
        }
        let Some(whole) = &whole else { continue };
        for (first, piece) in waiting.drain(..) {
            let place = Layout::new(piece.layout().shape(), &[1], first as isize)?;
            whole.clone().with_layout(place)?.copy_from(&piece)?;
        }
        if arrived == needed {
            return Ok(whole.clone());
        }
    }
}
