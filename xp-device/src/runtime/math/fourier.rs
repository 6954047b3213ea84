//! Fourier transforms, cut into steps that a library can plan.

use smallvec::SmallVec;

use super::{Libraries, Number};
use crate::{Buffer, Result, Stream, Use};

type Extents = SmallVec<[usize; 4]>;

/// A contiguous array at one end of a transform.
pub struct Signal<'a> {
    /// The buffer that the array lies in.
    pub buffer: &'a Buffer,
    /// The address of the first element.
    pub address: usize,
    /// The type of the elements.
    pub number: Number,
    /// The extents, in C order.
    pub shape: &'a [usize],
}

/// What a transform takes and gives. None is scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From complex numbers to their spectrum.
    Forward,
    /// From a spectrum to the complex numbers that have it.
    Inverse,
    /// From real numbers to the first `n / 2 + 1` terms of their spectrum along the last axis.
    FromReal,
    /// From those terms of a spectrum to the real numbers that have it.
    ToReal,
}

/// A transform along the middle axes of `[outer, lengths.., inner]`.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct FourierStep {
    pub direction: Direction,
    /// The element type of the side that is complex.
    pub complex: Number,
    pub outer: usize,
    pub lengths: Extents,
    pub inner: usize,
}

impl FourierStep {
    /// The element type and the middle extents of the input, and of the output.
    pub(crate) fn sides(&self) -> [(Number, Extents); 2] {
        let real = self.complex.real();
        let mut halved = self.lengths.clone();
        halved.last_mut().into_iter().for_each(|last| *last = *last / 2 + 1);
        match self.direction {
            Direction::FromReal => [(real, self.lengths.clone()), (self.complex, halved)],
            Direction::ToReal => [(self.complex, halved), (real, self.lengths.clone())],
            _ => [(); 2].map(|()| (self.complex, self.lengths.clone())),
        }
    }

    /// # Safety
    ///
    /// As for [`transform`], for this step.
    unsafe fn queue(
        self,
        libraries: Libraries,
        stream: &Stream,
        from: &Signal,
        to: &Signal,
    ) -> Result<()> {
        let source = Use { buffer: from.buffer, writes: self.direction == Direction::ToReal };
        let uses = [source, Use { buffer: to.buffer, writes: true }];
        // SAFETY: the caller promises the same.
        unsafe { libraries.0.transform(stream, self, uses, [from.address, to.address]) }
    }
}

/// Transforms `from` into `to` along all axes but the first and the last. [`Direction::ToReal`] ruins
/// `from`.
///
/// # Safety
///
/// Both are contiguous, on one device, with addresses that are aligned as complex numbers are. They have
/// at least three axes, the middle ones longer than 1 on the longer side, no extent of 0, and the element types and
/// shapes that `direction` takes and gives. Where one is real, the last extent is 1, or else the first is
/// and there are three. What is written may be, and they do not overlap, unless they are the same.
pub unsafe fn transform(
    libraries: Libraries,
    direction: Direction,
    from: &Signal,
    to: &Signal,
) -> Result<()> {
    let stream = to.buffer.device().stream();
    let (whole, spectrum) = if direction == Direction::ToReal { (to, from) } else { (from, to) };
    let (lengths, extents) = (whole.shape, spectrum.shape);
    let most = libraries.0.fourier_axes();
    // The step that ends before this axis.
    let step = |direction, end: usize| {
        let start = end.saturating_sub(most).max(1);
        let (outer, inner) = (extents[..start].iter().product(), extents[end..].iter().product());
        FourierStep {
            direction,
            complex: spectrum.number,
            outer,
            lengths: lengths[start..end].into(),
            inner,
        }
    };
    let in_place = match direction {
        Direction::Forward | Direction::FromReal => Direction::Forward,
        Direction::Inverse | Direction::ToReal => Direction::Inverse,
    };
    let last = lengths.len() - 1;
    let mut ends = (2..=last).rev().step_by(most).skip(1);
    // SAFETY: the steps cover the same arrays as the whole.
    unsafe {
        let mut others = || {
            ends.try_for_each(|end| {
                step(in_place, end).queue(libraries, &stream, spectrum, spectrum)
            })
        };
        match direction {
            Direction::ToReal => {
                others().and_then(|()| step(direction, last).queue(libraries, &stream, from, to))
            }
            _ => step(direction, last).queue(libraries, &stream, from, to).and_then(|()| others()),
        }
    }
}
