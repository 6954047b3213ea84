//! Clearing buffers, and copies between them and to and from the host's own memory.

use std::ptr::NonNull;

use super::order::{Effects, ordered, ordered_with};
use super::recording::{self, submit, unrecorded};
use super::{Buffer, Device, Stream, Use, release_retired};
use crate::{Result, bail};

/// Copies between any two kinds of memory. On a GPU the copy is only queued.
///
/// # Safety
///
/// Both ranges are valid until the copy has run, and their uses have been put in order.
unsafe fn copy(stream: &Stream, to: usize, from: usize, len: usize) -> Result<()> {
    // SAFETY: the caller promises the same.
    if len == 0 { Ok(()) } else { unsafe { stream.backend().copy(to, from, len) } }
}

/// Refuses a copy with the host while another library captures the stream. That library's graph would keep the
/// host's address, and use it at times that xp does not know of, or long after the memory is gone.
pub(crate) fn refuse_foreign_capture(stream: &Stream) -> Result<()> {
    if stream.is_capturing() {
        bail!(Device, "copying to or from the host: the stream is being captured into a graph");
    }
    Ok(())
}

/// As [`copy`], and waits, so that the host's memory need not outlive the call.
///
/// # Safety
///
/// Both ranges are valid, and `uses` lists the buffers that they are in.
unsafe fn copy_now(stream: &Stream, uses: &mut [Use], ends: [usize; 2], len: usize) -> Result<()> {
    refuse_foreign_capture(stream)?;
    let effects = Effects { is_awaited: true, ..Effects::default() };
    let outcome = ordered_with(stream, uses, effects, || {
        // SAFETY: the caller vouches for the ranges, and the copy is over before this returns.
        unsafe { copy(stream, ends[0], ends[1], len) }?;
        stream.backend().wait()
    });
    release_retired();
    outcome?;
    stream.backend().report_result()
}

impl Buffer {
    /// Zeros on `cpu` that `partner` can copy while the host goes on.
    pub fn pinned_zeros(partner: Device, len: usize) -> Result<Self> {
        recording::refuse("making a pinned array")?;
        let buffer = Self::pinned(partner, len)?;
        buffer.clear(&buffer.device().stream(), len).map(|()| buffer)
    }

    /// Zeroes the first `len` bytes.
    pub fn clear(&self, stream: &Stream, len: usize) -> Result<()> {
        assert!(len <= self.len() && stream.device() == self.device());
        let address = self.address();
        submit(stream, &mut [Use { buffer: self, writes: true }], move |stream| {
            // SAFETY: these are the buffer's own bytes, to which `submit` gives sole access.
            if len == 0 { Ok(()) } else { unsafe { stream.backend().clear(address, len) } }
        })
    }

    /// Fills the whole buffer. A graph keeps a copy of the bytes on the device.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), self.len());
        let stream = self.device().stream();
        if recording::is_on() {
            let constant = unrecorded(|| Self::new(&stream, self.len()))?;
            unrecorded(|| constant.write(bytes))?;
            return self.copy_from(0, &constant, 0, self.len());
        }
        let ends = [self.address(), bytes.as_ptr().expose_provenance()];
        // SAFETY: both have this length.
        unsafe { copy_now(&stream, &mut [Use { buffer: self, writes: true }], ends, bytes.len()) }
    }

    /// Copies `len` bytes from `start` on, and waits for them.
    ///
    /// # Safety
    ///
    /// `target` is valid for writing `len` bytes.
    pub unsafe fn read(&self, start: usize, target: NonNull<u8>, len: usize) -> Result<()> {
        assert!(start + len <= self.len());
        recording::refuse("reading an array on the host")?;
        let ends = [target.as_ptr().expose_provenance(), self.address() + start];
        let uses = &mut [Use { buffer: self, writes: false }];
        // SAFETY: the source is in bounds, and the caller vouches for the target.
        unsafe { copy_now(&self.device().stream(), uses, ends, len) }
    }

    /// Copies `size` bytes from each of `starts`, and none between them, where the host may have lent a
    /// slice. The buffer is the host's.
    ///
    /// # Safety
    ///
    /// `target` is valid for writing all of them, one after another.
    pub unsafe fn gather(
        &self,
        starts: impl Iterator<Item = usize>,
        size: usize,
        target: NonNull<u8>,
    ) -> Result<()> {
        recording::refuse("reading an array on the host")?;
        let (stream, to) = (self.device().stream(), target.as_ptr().expose_provenance());
        ordered(&stream, &mut [Use { buffer: self, writes: false }], || {
            starts.enumerate().try_for_each(|(at, start)| {
                assert!(start + size <= self.len() && stream.queue().is_none());
                // SAFETY: the source is in bounds, and the caller vouches for the target.
                unsafe { copy(&stream, to + at * size, self.address() + start, size) }
            })
        })
    }

    /// Copies `len` bytes from a buffer on any device. The host waits only if the devices differ, are not peers, and
    /// neither buffer is pinned.
    pub fn copy_from(&self, at: usize, from: &Self, start: usize, len: usize) -> Result<()> {
        assert!(at + len <= self.len() && start + len <= from.len());
        let (to, source) = (self.address() + at, from.address() + start);
        let uses = &mut [Use { buffer: self, writes: true }, Use { buffer: from, writes: false }];
        let devices = [self.device(), from.device()];
        let are_gpus = devices.iter().all(|device| device.ordinal().is_some());
        // Between two GPUs the copy is the target's work, so a buffer is only ever written by its own GPU.
        let device = devices
            .into_iter()
            .rev()
            .max_by_key(|&of| (of.ordinal().is_some(), of != Device::cpu()));
        let stream = device.unwrap_or(devices[0]).stream();
        let are_peers = || are_gpus && devices[0].backend().reach(devices[1].backend());
        if devices[0] == devices[1] || are_peers() || self.is_pinned() || from.is_pinned() {
            if devices[0] != devices[1] && !are_gpus {
                refuse_foreign_capture(&stream)?;
            }
            // SAFETY: the ranges are in bounds, and both buffers keep track of the stream.
            return submit(&stream, uses, move |stream| unsafe { copy(stream, to, source, len) });
        }
        recording::refuse(
            "copying between devices, other than between peers or with a pinned array,",
        )?;
        if are_gpus {
            let between = Self::new(&Device::cpu().stream(), len)?;
            between.copy_from(0, from, start, len)?;
            return self.copy_from(at, &between, 0, len);
        }
        // SAFETY: the ranges are in bounds.
        unsafe { copy_now(&stream, uses, [to, source], len) }
    }
}
