//! Puts an array's elements where MPI can reach them, after the work that is queued on them.
//!
//! | the array | MPI gets |
//! |---|---|
//! | contiguous on `cpu` | its own memory, unless a graph or an export could race for that |
//! | otherwise on `cpu` | a temporary |
//! | on a GPU | pinned memory, which is kept |
//! | on a GPU, for a CUDA-aware MPI | memory on that GPU, which is kept. The array's own is the pool's, for which CUDA's IPC handles fail |
//!
//! `sim` counts as a GPU, so that it runs the same code.

use std::marker::PhantomData;
use std::ptr;

use xp_jit::{Arg, DType, Device, ErrorKind, Result, Strided};

use super::label::byte_len;
use super::refuse_captures;
use crate::DynArray;
use crate::create::COPY;
use crate::group::expect_writable;

/// Buffers grow by doubling between these sizes, and then in steps of the second.
const STEPS: [usize; 2] = [64 << 10, 64 << 20];

/// What a call may hand to MPI.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Host,
    Device,
}

/// The buffers for one direction: bytes, for each device and reach that has been used.
#[derive(Default)]
pub(super) struct Staging(Vec<(Device, Reach, Strided)>);

/// An array's bytes in C order. While it lives they are valid, and nothing but MPI writes them. If they
/// are a [`target`](Staging::target), nothing else reads them either.
pub(super) struct Staged<'a> {
    pub first: *mut u8,
    pub len: usize,
    /// The array, and the copy that stands in for it.
    copied: Option<(&'a Strided, Strided)>,
    _staging: PhantomData<&'a mut Staging>,
}

impl Staging {
    /// For MPI to read. The caller borrows the array.
    #[track_caller]
    pub(super) fn source<'a>(&'a mut self, array: &'a Strided, reach: Reach) -> Result<Staged<'a>> {
        match Staged::in_place(array, false)? {
            Some(staged) => Ok(staged),
            None => self.copy_of(array, reach),
        }
    }

    /// As [`source`](Self::source), but never the array's own memory.
    #[track_caller]
    pub(super) fn copy_of<'a>(
        &'a mut self,
        array: &'a Strided,
        reach: Reach,
    ) -> Result<Staged<'a>> {
        let (buffer, copy) = self.room_for(array, reach)?;
        transfer(array, &copy)?;
        Staged::once_idle(&buffer, array, copy)
    }

    /// For MPI to write. The caller borrows the array mutably, and then [delivers](Staged::deliver).
    pub(super) fn target<'a>(&'a mut self, array: &'a Strided, reach: Reach) -> Result<Staged<'a>> {
        expect_writable(array)?;
        if let Some(staged) = Staged::in_place(array, true)? {
            return Ok(staged);
        }
        let (buffer, copy) = self.room_for(array, reach)?;
        Staged::once_idle(&buffer, array, copy)
    }

    /// Enough bytes, and the same as an array like this one.
    fn room_for(&mut self, array: &Strided, reach: Reach) -> Result<(Strided, Strided)> {
        let buffer = self.buffer(array.device(), reach, byte_len(array))?;
        let copy = buffer.recast(array.dtype(), array.layout().shape())?;
        Ok((buffer, copy))
    }

    fn buffer(&mut self, device: Device, reach: Reach, len: usize) -> Result<Strided> {
        if device == Device::cpu() {
            return Strided::fresh(&device.stream(), DType::U8, &[len]);
        }
        if let Some(at) = self.0.iter().position(|kept| (kept.0, kept.1) == (device, reach)) {
            if byte_len(&self.0[at].2) >= len {
                return Ok(self.0[at].2.clone());
            }
            self.0.swap_remove(at);
        }
        let step = len.clamp(STEPS[0], STEPS[1]).next_power_of_two();
        let len = len.max(1).checked_next_multiple_of(step).unwrap_or(len);
        let buffer = match reach {
            Reach::Host => Strided::pinned(device, DType::U8, &[len])?,
            Reach::Device => Strided::unpooled(device, len)?,
        };
        self.0.push((device, reach, buffer.clone()));
        Ok(buffer)
    }
}

impl<'a> Staged<'a> {
    fn at(address: usize, array: &'a Strided, copy: Option<Strided>) -> Self {
        let (first, copied) =
            (ptr::with_exposed_provenance_mut(address), copy.map(|copy| (array, copy)));
        Self { first, len: byte_len(array), copied, _staging: PhantomData }
    }

    fn in_place(array: &'a Strided, writes: bool) -> Result<Option<Self>> {
        refuse_captures(array.device())?;
        if array.layout().is_empty() {
            return Ok(Some(Self::at(0, array, None)));
        } else if array.device() != Device::cpu() || !array.layout().is_contiguous() {
            return Ok(None);
        }
        match array.host_address(writes) {
            Ok(address) => Ok(Some(Self::at(address, array, None))),
            // The host cannot borrow it, but a copy takes its turn with all other work.
            Err(why) if why.kind() == ErrorKind::Argument => Ok(None),
            Err(why) => Err(why),
        }
    }

    /// Waits for the copies to and from `buffer`, since MPI knows nothing of streams.
    fn once_idle(buffer: &Strided, array: &'a Strided, copy: Strided) -> Result<Self> {
        if buffer.device() == Device::cpu() {
            buffer.host_address(true)?;
        } else {
            let stream = buffer.device().stream();
            let _behind_other_streams = buffer.lend(Some(&stream), true)?;
            stream.synchronize()?;
        }
        Ok(Self::at(buffer.address(), array, Some(copy)))
    }

    /// Queues the copy of what MPI has written into the array.
    #[track_caller]
    pub(super) fn deliver(self) -> Result<()> {
        match self.copied {
            Some((array, copy)) => transfer(&copy, array),
            None => Ok(()),
        }
    }
}

#[track_caller]
fn transfer(from: &Strided, to: &Strided) -> Result<()> {
    let is_plain = from.layout().is_contiguous() && to.layout().is_contiguous();
    if from.device() == to.device() && !is_plain {
        return COPY.call_into(Arg::array(from, false), Arg::array(to, true));
    }
    DynArray::from_raw(to.clone()).copy_from(&DynArray::from_raw(from.clone()))
}
