use std::ptr::NonNull;

use crate::device::Buffer;
use crate::element::as_bytes;
use crate::{DType, Device, Layout, Result, Storable, Stream, bail};

/// Elements of one dtype, laid out in a buffer on a device: what typed arrays and views wrap.
///
/// The layout always lies within the buffer. Clones share the buffer, which orders every access to
/// it, so sharing can confuse results but cannot race.
#[derive(Clone, Debug)]
pub struct Strided {
    buffer: Buffer,
    dtype: DType,
    layout: Layout,
}

impl Strided {
    /// Contiguous, with unspecified but initialised contents.
    pub(crate) fn fresh(stream: &Stream, dtype: DType, shape: &[usize]) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        let Some(bytes) = layout.len().checked_mul(dtype.size()).filter(|&bytes| bytes < 1 << 62)
        else {
            bail!(OutOfMemory, "no device has room for shape {shape:?} of {dtype}")
        };
        Ok(Self { buffer: Buffer::new(stream, bytes)?, dtype, layout })
    }

    /// Contiguous zeros.
    pub fn zeros(device: Device, dtype: DType, shape: &[usize]) -> Result<Self> {
        let stream = device.stream();
        let array = Self::fresh(&stream, dtype, shape)?;
        array.buffer.clear(&stream, array.buffer.len())?;
        Ok(array)
    }

    /// A contiguous copy of `values`, which are in C order.
    pub fn from_slice<T: Storable>(device: Device, shape: &[usize], values: &[T]) -> Result<Self> {
        let len = Layout::contiguous(shape)?.len();
        if len != values.len() {
            bail!(Shape, "shape {shape:?} holds {len} values, but {} were given", values.len());
        }
        let stream = device.stream();
        let array = Self::fresh(&stream, T::DTYPE, shape)?;
        array.buffer.write(&stream, as_bytes(values))?;
        Ok(array)
    }

    /// Memory that xp neither frees nor tracks, with its first element at `first`.
    ///
    /// # Safety
    ///
    /// For as long as the value or a clone is used, and until the work queued on it has run, all
    /// memory from its lowest element to its highest is initialised and valid on `device`. The
    /// caller orders that work against every other access, and makes only read-only arguments of
    /// memory that may not be written.
    pub unsafe fn from_raw_parts(
        device: Device,
        dtype: DType,
        first: *mut u8,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let below = -Layout::new(shape, strides, 0)?.span().start;
        let layout = Layout::new(shape, strides, below)?;
        let (size, alignment) = (dtype.size(), dtype.alignment());
        if !layout.is_empty() && (first.is_null() || !first.addr().is_multiple_of(alignment)) {
            bail!(
                Argument,
                "a {dtype} pointer must be a multiple of {alignment} and not null: {first:p}"
            );
        }
        let base = first.expose_provenance().wrapping_sub(below as usize * size);
        let buffer = Buffer::foreign(device, base, layout.span().len() * size);
        Ok(Self { buffer, dtype, layout })
    }

    /// All of a buffer, along one axis.
    pub(crate) fn over(buffer: Buffer, dtype: DType) -> Result<Self> {
        Ok(Self { layout: Layout::contiguous(&[buffer.len() / dtype.size()])?, buffer, dtype })
    }

    /// The bytes of the layout's span.
    pub(crate) fn read_bytes(&self) -> Result<Vec<u8>> {
        let (span, size) = (self.layout.span(), self.dtype.size());
        let layout = Layout::new(&[span.len() * size], &[1], span.start * size as isize)?;
        Self { buffer: self.buffer.clone(), dtype: DType::U8, layout }.read_span()
    }

    /// A copy with the same strides.
    pub(crate) fn copy_to(&self, device: Device) -> Result<Self> {
        let bytes = self.read_bytes()?;
        let Self { buffer, .. } = Self::from_slice(device, &[bytes.len()], &bytes)?;
        let offset = self.layout.offset() - self.layout.span().start;
        let layout = Layout::new(self.layout.shape(), self.layout.strides(), offset)?;
        Ok(Self { buffer, dtype: self.dtype, layout })
    }

    /// Other elements of the same buffer.
    pub fn with_layout(self, layout: Layout) -> Result<Self> {
        let (span, len) = (layout.span(), self.buffer.len() / self.dtype.size());
        if span.start < 0 || span.end > len as isize {
            bail!(Shape, "a view reaches elements {span:?} of a buffer that has {len}");
        }
        Ok(Self { layout, ..self })
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Where the elements lie.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The device that holds them.
    pub fn device(&self) -> Device {
        self.buffer.device()
    }

    /// The address of the first element, on the device.
    pub fn address(&self) -> usize {
        self.buffer.address() + self.layout.offset() as usize * self.dtype.size()
    }

    pub(crate) fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// Waits for queued work, and copies all of the layout's [`span`](Layout::span) to the host.
    pub fn read_span<T: Storable>(&self) -> Result<Vec<T>> {
        if T::DTYPE != self.dtype {
            bail!(DType, "the array holds {}, not {}", self.dtype, T::DTYPE);
        }
        let span = self.layout.span();
        let bytes = span.len() * size_of::<T>();
        let mut values = Vec::<T>::new();
        if values.try_reserve_exact(span.len()).is_err() {
            bail!(OutOfMemory, "the host has no room for a copy of {bytes} bytes");
        }
        let target = NonNull::from(values.spare_capacity_mut()).cast::<u8>();
        let start = span.start as usize * size_of::<T>();
        // SAFETY: the vector has room for `bytes`, and the span lies within the buffer. Afterwards
        // those bytes are initialised; any of them make a `T`, once bools are normalised.
        unsafe {
            self.buffer.read(&self.device().stream(), start, target, bytes)?;
            if T::DTYPE == DType::Bool {
                for byte in NonNull::slice_from_raw_parts(target, bytes).as_mut() {
                    *byte = u8::from(*byte != 0);
                }
            }
            values.set_len(span.len());
        }
        Ok(values)
    }
}
