//! Elements on their way to, from and between devices.

use std::ptr::{self, NonNull};

use super::Strided;
use crate::storable::{bytes_of, normalise_bools};
use crate::{DType, Device, Layout, Result, Storable, bail, expect_dtype, transfers};

impl Strided {
    /// A contiguous copy of `values`, which are in C order.
    #[track_caller]
    pub fn from_slice<T: Storable>(device: Device, shape: &[usize], values: &[T]) -> Result<Self> {
        let len = Layout::contiguous(shape)?.len();
        if len != values.len() {
            bail!(Shape, "shape {shape:?} holds {len} values, but {} were given", values.len());
        }
        Self::from_bytes(device, T::DTYPE, shape, &bytes_of(values))
    }

    /// As [`from_slice`](Self::from_slice), for the elements' bytes in the host's order.
    #[track_caller]
    pub fn from_bytes(device: Device, dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        if Layout::contiguous(shape)?.len().checked_mul(dtype.size()) != Some(bytes.len()) {
            bail!(Shape, "shape {shape:?} of {dtype} does not have {} bytes", bytes.len());
        }
        transfers::note(bytes.len(), "from the host");
        let array = Self::fresh(&device.stream(), dtype, shape)?;
        array.buffer.write(bytes).map(|()| array)
    }

    /// Waits for queued work, and copies the elements to the host, in C order. From a GPU that fetches all
    /// of the layout's [`span`](Layout::span).
    #[track_caller]
    pub fn to_vec<T: Storable>(&self) -> Result<Vec<T>> {
        expect_dtype(self.dtype, T::DTYPE)?;
        transfers::note(self.layout.len() * size_of::<T>(), "to the host");
        let (layout, size) = (&self.layout, size_of::<T>());
        let offsets = (0..layout.len()).map(|at| layout.offset_of(at));
        if layout.is_contiguous() {
            self.fetch()
        } else if self.device().ordinal().is_some() {
            let span: Vec<T> = self.fetch()?;
            Ok(offsets.map(|offset| span[(offset - layout.span().start) as usize]).collect())
        } else {
            let starts = offsets.map(|offset| offset as usize * size);
            // SAFETY: that writes one element for each.
            unsafe { self.filled(layout.len(), |target| self.buffer.gather(starts, size, target)) }
        }
    }

    /// Waits for queued work, and copies all of the layout's [`span`](Layout::span) to the host.
    #[track_caller]
    pub fn read_bytes(&self) -> Result<Vec<u8>> {
        transfers::note(self.bytes().len(), "to the host");
        self.fetch()
    }

    /// Where the span lies in the buffer.
    fn bytes(&self) -> std::ops::Range<usize> {
        let (span, size) = (self.layout.span(), self.dtype.size());
        span.start as usize * size..span.end as usize * size
    }

    /// The span. `T` is the type of the elements, or `u8`.
    pub(crate) fn fetch<T: Storable>(&self) -> Result<Vec<T>> {
        let bytes = self.bytes();
        // SAFETY: the span lies within the buffer, and has that many of `T`.
        unsafe {
            self.filled(bytes.len() / size_of::<T>(), |target| {
                self.buffer.read(bytes.start, target, bytes.len())
            })
        }
    }

    /// # Safety
    ///
    /// If it succeeds, `fill` has copied this array's bytes for `len` of `T`, and no more, to its argument.
    unsafe fn filled<T: Storable>(
        &self,
        len: usize,
        fill: impl FnOnce(NonNull<u8>) -> Result<()>,
    ) -> Result<Vec<T>> {
        assert!(T::DTYPE == self.dtype || T::DTYPE == DType::U8);
        let mut values = Vec::<T>::new();
        if values.try_reserve_exact(len).is_err() {
            bail!(OutOfMemory, "the host has no room for a copy of {} bytes", len * size_of::<T>());
        }
        let target = NonNull::from(values.spare_capacity_mut()).cast::<u8>();
        fill(target)?;
        // SAFETY: the bytes are initialised, and any of them make a `T`, once bools are normalised.
        unsafe {
            normalise_bools(self.dtype, target.as_ptr(), len * size_of::<T>() / self.dtype.size());
            values.set_len(len);
        }
        Ok(values)
    }

    /// Waits until the host may use the elements where they are, and returns their address. They stay
    /// usable until more work is queued on them.
    ///
    /// # Errors
    ///
    /// If they are on a GPU or not contiguous, a graph or an export holds them for a use that would conflict, or they
    /// are bools other than 0 and 1.
    pub fn host_address(&self, writes: bool) -> Result<usize> {
        self.expect_contiguous()?;
        self.buffer.when_idle(writes, || {
            // SAFETY: the span is in the host's memory, and `when_idle` keeps writers off it.
            if unsafe { self.has_stray_bytes() } {
                bail!(
                    Argument,
                    "the array has bools that are neither 0 nor 1; `to_vec` normalises them"
                );
            }
            Ok(())
        })?;
        Ok(self.address())
    }

    /// Whether some `bool` in the span is a byte above 1, which Rust may not see.
    ///
    /// # Safety
    ///
    /// The span is in the host's memory, and nothing writes it meanwhile.
    pub(crate) unsafe fn has_stray_bytes(&self) -> bool {
        // SAFETY: see above.
        let is_stray = |at: usize| unsafe { ptr::with_exposed_provenance::<u8>(self.buffer.address() + at).read() } > 1;
        self.dtype
            .bools()
            .into_iter()
            .any(|offset| self.bytes().skip(offset).step_by(self.dtype.size()).any(is_stray))
    }

    fn expect_contiguous(&self) -> Result<()> {
        if !self.layout.is_contiguous() && !self.layout.is_empty() {
            bail!(Shape, "{} is not contiguous", self.layout);
        }
        Ok(())
    }

    /// Copies the elements of `source`, from any device. The host waits only if the devices differ, are not peers, and
    /// neither array is pinned.
    ///
    /// # Errors
    ///
    /// Unless both are contiguous, and have the same dtype and shape.
    #[track_caller]
    pub fn copy_from(&self, source: &Self) -> Result<()> {
        let (to, from) = (self.layout.shape(), source.layout.shape());
        if self.dtype != source.dtype {
            bail!(
                DType,
                "an array of {} cannot be copied into one of {}",
                source.dtype,
                self.dtype
            );
        } else if to != from {
            bail!(Shape, "an array of shape {from:?} cannot be copied into one of shape {to:?}");
        }
        self.expect_contiguous().and(source.expect_contiguous())?;
        let (to, from, len) = (self.device(), source.device(), self.bytes().len());
        if to != from || self.buffer.is_pinned() != source.buffer.is_pinned() {
            transfers::note(len, format_args!("from {from} to {to}"));
        }
        self.buffer.copy_from(self.bytes().start, &source.buffer, source.bytes().start, len)
    }

    /// A copy with the same strides.
    pub(crate) fn copy_span_to(&self, device: Device) -> Result<Self> {
        let (bytes, span) = (self.bytes(), self.layout.span());
        let copy = Self::fresh(&device.stream(), self.dtype, &[span.len()])?;
        copy.buffer.copy_from(0, &self.buffer, bytes.start, bytes.len())?;
        let offset = self.layout.offset() - span.start;
        copy.with_layout(Layout::new(self.layout.shape(), self.layout.strides(), offset)?)
    }
}
