//! Fourier transforms, cut into steps that a library can plan.

use super::recent::Recent;
use super::{host, reads, writes};
use crate::device::cuda::vendor::Plan;
use crate::device::recording::submit;
use crate::device::{Buffer, Stream, Use};
use crate::layout::Shape;
use crate::{DType, Device, Result, Strided, bail};

/// What a transform takes and gives. None is scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From complex numbers to their spectrum.
    Forward,
    /// And back.
    Inverse,
    /// From real numbers to the first `n / 2 + 1` terms of their spectrum along the last axis.
    FromReal,
    /// And back.
    ToReal,
}

/// A transform along the middle axes of `[outer, lengths.., inner]`.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::device) struct Step {
    pub direction: Direction,
    /// The dtype of the side that is complex.
    pub complex: DType,
    pub outer: usize,
    pub lengths: Shape,
    pub inner: usize,
}

impl Step {
    /// The dtype and the middle extents of the input, and of the output.
    pub(in crate::device) fn sides(&self) -> [(DType, Shape); 2] {
        let real = if self.complex == DType::C64 { DType::F32 } else { DType::F64 };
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
    unsafe fn queue(self, stream: &Stream, from: &Strided, to: &Strided) -> Result<()> {
        let source = if self.direction == Direction::ToReal { writes(from) } else { reads(from) };
        let ends = [from.address(), to.address()];
        let Some(queue) = stream.queue() else {
            let plan = host::Plan::of(&self)?;
            // SAFETY: the caller's promises, and `submit` keeps other work off the arrays.
            return submit(stream, &mut [source, writes(to)], move |_| unsafe { plan.run(ends) });
        };
        static PLANS: Recent<(Device, Step), Plan> = Recent::new();
        let plan = PLANS.get((stream.device(), self), |key| {
            if queue.is_capturing() {
                bail!(Device, "a Fourier transform cannot be planned while the stream is captured into a graph; run it once before");
            }
            queue.gpu().with_room(|| Plan::new(queue.gpu(), &key.1))
        })?;
        let workspace = Buffer::new(stream, plan.workspace)?;
        let addresses = [ends[0], ends[1], workspace.address()];
        let uses = &mut [source, writes(to), Use { buffer: &workspace, writes: true }];
        // SAFETY: as above, and the workspace is this call's own.
        submit(stream, uses, move |stream| unsafe {
            plan.run(stream.queue().expect("it is a GPU's"), addresses)
        })?;
        stream.after_launch()
    }
}

/// Transforms `from` into `to` along all axes but the first and the last. [`Direction::ToReal`] ruins
/// `from`.
///
/// # Safety
///
/// Both are contiguous, on one device, with addresses that are aligned as complex numbers are. They have
/// at least three axes, the middle ones longer than 1 on the longer side, no extent of 0, and the dtypes and
/// shapes that `direction` takes and gives. Where one is real, the last extent is 1, or else the first is
/// and there are three. What is written may be, and they do not overlap, unless they are the same.
pub unsafe fn transform(direction: Direction, from: &Strided, to: &Strided) -> Result<()> {
    let stream = to.device().stream();
    let (whole, spectrum) = if direction == Direction::ToReal { (to, from) } else { (from, to) };
    let (lengths, extents) = (whole.layout().shape(), spectrum.layout().shape());
    let most = if stream.queue().is_some() { Plan::AXES } else { 1 };
    // The step that ends before this axis.
    let step = |direction, end: usize| {
        let start = end.saturating_sub(most).max(1);
        let (outer, inner) = (extents[..start].iter().product(), extents[end..].iter().product());
        Step {
            direction,
            complex: spectrum.dtype(),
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
        let mut others =
            || ends.try_for_each(|end| step(in_place, end).queue(&stream, spectrum, spectrum));
        match direction {
            Direction::ToReal => {
                others().and_then(|()| step(direction, last).queue(&stream, from, to))
            }
            _ => step(direction, last).queue(&stream, from, to).and_then(|()| others()),
        }
    }
}
