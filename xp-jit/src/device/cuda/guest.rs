//! Sharing streams and memory with cudarc's safe layer.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};

use super::Gpu;
use super::driver::check;
use crate::device::Loan;
use crate::{DType, Device, Result, Storable, Stream, Strided, bail, expect_dtype};

fn device_of(stream: &CudaStream) -> Result<Device> {
    if !stream.context().is_primary() {
        bail!(Device, "xp works in a GPU's primary context; make cudarc's with `CudaContext::new`");
    }
    Device::cuda(stream.context().ordinal())
}

impl Stream {
    /// The same stream as cudarc's, which it keeps alive.
    ///
    /// # Errors
    ///
    /// If it is not in a primary context.
    pub fn from_cudarc(stream: &Arc<CudaStream>) -> Result<Self> {
        // SAFETY: it is a stream of that primary context for as long as the clone lives.
        unsafe { Self::adopt(device_of(stream)?, stream.cu_stream().cast(), Arc::clone(stream)) }
    }
}

/// Frees a slice with its context current, which cudarc leaves to the thread that drops it.
struct Adopted<T>(ManuallyDrop<CudaSlice<T>>);

impl<T> Drop for Adopted<T> {
    fn drop(&mut self) {
        let _current = Gpu::open(self.0.ordinal()).and_then(Gpu::enter);
        // SAFETY: nothing uses the field after this.
        unsafe { ManuallyDrop::drop(&mut self.0) };
    }
}

impl Strided {
    /// Takes over a slice, whose pending work comes before all of xp's.
    pub fn from_cudarc<T: Storable>(mut slice: CudaSlice<T>) -> Result<Self> {
        let (theirs, len) = (slice.stream().clone(), slice.len());
        let stream = Stream::from_cudarc(&theirs)?;
        let first = ready(slice.device_ptr_mut(&theirs), &theirs)?;
        let owner = Adopted(ManuallyDrop::new(slice));
        // SAFETY: the slice owns that many initialised elements, and nobody else can reach them.
        // Its own stream is behind all earlier work on them.
        stream
            .scope(|| unsafe { Self::adopt(stream.device(), T::DTYPE, first, &[len], &[1], owner) })
    }

    /// A slice's elements, ready to be read on its own stream.
    ///
    /// # Safety
    ///
    /// As for [`from_raw_parts`](Self::from_raw_parts).
    pub unsafe fn over_cudarc<T: Storable>(slice: &impl DevicePtr<T>) -> Result<Self> {
        let (theirs, device) = (slice.stream(), device_of(slice.stream())?);
        let first = ready(slice.device_ptr(theirs), theirs)?;
        // SAFETY: the caller promises the same.
        unsafe { Self::from_raw_parts(device, T::DTYPE, first, &[slice.len()], &[1]) }
    }

    /// A slice's elements, ready to be written on its own stream.
    ///
    /// # Safety
    ///
    /// As for [`from_raw_parts`](Self::from_raw_parts).
    pub unsafe fn over_cudarc_mut<T: Storable>(slice: &mut impl DevicePtrMut<T>) -> Result<Self> {
        let (theirs, device) = (slice.stream().clone(), device_of(slice.stream())?);
        let first = ready(slice.device_ptr_mut(&theirs), &theirs)?;
        // SAFETY: the caller promises the same.
        unsafe { Self::from_raw_parts(device, T::DTYPE, first, &[slice.len()], &[1]) }
    }

    /// The elements as a slice of `stream`. Unless it `writes`, the caller lets it only be read.
    pub fn lend_to_cudarc<T: Storable>(
        &self,
        stream: &Arc<CudaStream>,
        writes: bool,
    ) -> Result<impl DevicePtr<T> + DevicePtrMut<T> + use<T>> {
        let layout = self.layout();
        expect_dtype(self.dtype(), T::DTYPE)?;
        if self.dtype() == DType::Bool {
            bail!(
                DType,
                "a bool in an array may be any byte, which cudarc would copy into a `bool`"
            );
        } else if !layout.is_contiguous() {
            bail!(Shape, "cudarc needs a contiguous array, not strides {:?}", layout.strides());
        } else if self.device() != device_of(stream)? {
            bail!(
                Device,
                "the array is on {}, and the stream on {}",
                self.device(),
                device_of(stream)?
            );
        }
        let loan = Loan::new(self, Some(&Stream::from_cudarc(stream)?), writes)?;
        Ok(Lent { loan, stream: stream.clone(), marker: PhantomData })
    }
}

/// The address that cudarc gave, unless it failed to make `stream` wait: it only notes that.
fn ready((address, _): (u64, SyncOnDrop), stream: &CudaStream) -> Result<*mut u8> {
    stream
        .context()
        .check_err()
        .or_else(|why| check("waiting for a cudarc slice", why.0 as u32))?;
    Ok(ptr::with_exposed_provenance_mut(address as usize))
}

struct Lent<T> {
    loan: Loan,
    stream: Arc<CudaStream>,
    marker: PhantomData<T>,
}

impl<T> DeviceSlice<T> for Lent<T> {
    fn len(&self) -> usize {
        self.loan.array.layout().len()
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

impl<T> DevicePtr<T> for Lent<T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        let address = self.loan.array.address() as u64;
        if *stream == *self.stream {
            return (address, SyncOnDrop::Sync(None));
        }
        // xp does not know of this stream, so its work must be over before the borrow is.
        stream.context().record_err(stream.join(&self.stream));
        (address, SyncOnDrop::sync_stream(stream))
    }
}

impl<T> DevicePtrMut<T> for Lent<T> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        self.device_ptr(stream)
    }
}
