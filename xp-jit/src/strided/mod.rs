//! Elements of one dtype in a device's buffer.

mod copy;
#[cfg(feature = "cudarc")]
mod guest;
pub mod math;
pub mod ranks;

use xp_device::{Buffer, Loan, Owner, recording, release_retired};

use crate::{DType, Device, ErrorKind, Layout, Result, Stream, bail};

/// Elements of one dtype, laid out in a buffer on a device: what typed arrays and views wrap.
///
/// The layout always lies within the buffer. Clones share the buffer, which orders all work on it, so
/// sharing can confuse results but cannot race. Typed arrays also lend the host slices, so every way to get
/// at their `Strided`, or to make one of them from a `Strided`, is `unsafe`.
#[derive(Clone, Debug)]
pub struct Strided {
    buffer: Buffer,
    dtype: DType,
    layout: Layout,
}

impl Strided {
    /// Contiguous, in the buffer that `allocate` makes for that many bytes.
    #[inline]
    fn allocated(
        dtype: DType,
        shape: &[usize],
        allocate: impl FnOnce(usize) -> Result<Buffer>,
    ) -> Result<Self> {
        let layout = Layout::contiguous(shape)?;
        let Some(bytes) = layout.len().checked_mul(dtype.size()).filter(|&bytes| bytes < 1 << 62)
        else {
            bail!(OutOfMemory, "no device has room for shape {shape:?} of {dtype}")
        };
        Ok(Self { buffer: allocate(bytes)?, dtype, layout })
    }

    /// Contiguous, with unspecified but initialised contents.
    pub fn fresh(stream: &Stream, dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::allocated(dtype, shape, |len| {
            Buffer::new(stream, len).or_else(|why| {
                // Other libraries' memory may have been waiting for the work that has just ended.
                if why.kind() == ErrorKind::OutOfMemory && release_retired() {
                    Buffer::new(stream, len)
                } else {
                    Err(why)
                }
            })
        })
    }

    /// Contiguous zeros on `cpu`, which `partner` can copy to and from while the host goes on.
    pub fn pinned(partner: Device, dtype: DType, shape: &[usize]) -> Result<Self> {
        Self::allocated(dtype, shape, |len| Buffer::pinned_zeros(partner, len))
    }

    /// `len` unspecified bytes, which on a GPU are not the pool's. Making and dropping them is slow.
    pub fn unpooled(device: Device, len: usize) -> Result<Self> {
        match Buffer::unpooled(device, len)? {
            Some(buffer) => Self::over(buffer, DType::U8),
            None => Self::fresh(&device.stream(), DType::U8, &[len]),
        }
    }

    /// Contiguous zeros.
    pub fn zeros(device: Device, dtype: DType, shape: &[usize]) -> Result<Self> {
        let stream = device.stream();
        let array = Self::fresh(&stream, dtype, shape)?;
        array.buffer.clear(&stream, array.buffer.len())?;
        Ok(array)
    }

    /// Zeros in which kernels keep their own books from launch to launch. They are made at once, even during a
    /// capture, so no replay clears them; and a failure of one launch does not pass through them to the next.
    pub fn scratch(device: Device, dtype: DType, shape: &[usize]) -> Result<Self> {
        let zeros = || Self::zeros(device, dtype, shape);
        let array = match device.stream().is_captured() {
            true => recording::unrecorded(|| Stream::new(device)?.scope(zeros)),
            false => zeros(),
        }?;
        array.buffer.use_as_scratch();
        Ok(array)
    }

    /// Memory that xp neither frees nor tracks, with its first element at `first`.
    ///
    /// # Safety
    ///
    /// All memory from its lowest element to its highest is initialised and valid on `device`: while
    /// the value or a clone is used, until the work queued on it has run, and until any graph that has
    /// captured such work is gone. The caller orders that work against every other access, and makes
    /// only read-only arguments of memory that may not be written.
    pub unsafe fn from_raw_parts(
        device: Device,
        dtype: DType,
        first: *mut u8,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        // SAFETY: the caller promises the same.
        unsafe { Self::foreign(device, dtype, first, shape, strides, None) }
    }

    /// Another library's memory, which is ready on the device's current stream. xp puts its own uses in
    /// order, and drops `owner` once the last clone is gone and their work has run: at once if it has,
    /// and else when some thread next waits for a GPU or adopts memory.
    ///
    /// # Safety
    ///
    /// As for [`from_raw_parts`](Self::from_raw_parts), while `owner` lives.
    pub unsafe fn adopt(
        device: Device,
        dtype: DType,
        first: *mut u8,
        shape: &[usize],
        strides: &[isize],
        owner: impl Send + 'static,
    ) -> Result<Self> {
        // SAFETY: the caller promises the same.
        unsafe { Self::foreign(device, dtype, first, shape, strides, Some(Owner::new(owner))) }
    }

    /// # Safety
    ///
    /// As for [`from_raw_parts`](Self::from_raw_parts), while the owner lives if there is one.
    unsafe fn foreign(
        device: Device,
        dtype: DType,
        first: *mut u8,
        shape: &[usize],
        strides: &[isize],
        owner: Option<Owner>,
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
        // SAFETY: these bytes reach from the lowest element to the highest, for which the caller vouches.
        let buffer = unsafe { Buffer::foreign(device, base, layout.span().len() * size, owner) };
        Ok(Self { buffer, dtype, layout })
    }

    /// All of a buffer, along one axis.
    pub(crate) fn over(buffer: Buffer, dtype: DType) -> Result<Self> {
        Ok(Self { layout: Layout::contiguous(&[buffer.len() / dtype.size()])?, buffer, dtype })
    }

    /// Other elements of the same buffer.
    pub fn with_layout(self, layout: Layout) -> Result<Self> {
        let (span, len) = (layout.span(), self.buffer.len() / self.dtype.size());
        if span.start < 0 || span.end > len as isize {
            bail!(Shape, "a view reaches elements {span:?} of a buffer that has {len}");
        }
        Ok(Self { layout, ..self })
    }

    /// The start of the same buffer, as contiguous elements of any dtype.
    pub fn recast(&self, dtype: DType, shape: &[usize]) -> Result<Self> {
        if !self.buffer.address().is_multiple_of(dtype.alignment()) {
            bail!(Argument, "{:?} are not aligned for {dtype}", self.buffer);
        }
        Self { dtype, ..self.clone() }.with_layout(Layout::contiguous(shape)?)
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

    /// As [`address`](Self::address), for another library, which may use it from another GPU.
    pub fn exposed_address(&self) -> usize {
        self.buffer.share_with_peers();
        self.address()
    }

    /// Lends the memory to another library, and makes it ready on `stream`, or else on its device's current one.
    pub fn lend(&self, stream: Option<&Stream>, writes: bool) -> Result<Loan> {
        Loan::new(&self.buffer, stream, writes)
    }

    /// Marks the end of making a new array in several steps. If a check fails in the work that any of them
    /// depends on, the array stays an error to read, as the output of a single launch does.
    pub fn renew(&self) {
        self.buffer.renew();
    }

    pub(crate) fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    /// Whether nothing else can see the memory, so that a result may take its place. A graph that is
    /// being captured would read it again at each replay.
    pub fn is_sole_owner(&self) -> bool {
        self.buffer.is_sole() && !recording::is_on()
    }
}
