//! Sharing streams and memory with cudarc's safe layer.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};

use super::driver::check;
use super::{Cuda, Gpu};
use crate::{Device, Loan, Result, Stream, bail};

/// The GPU of a stream of cudarc's, which must be in the primary context.
pub fn device_of(stream: &CudaStream) -> Result<Device> {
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
pub struct Adopted<T>(ManuallyDrop<CudaSlice<T>>);

impl<T> Adopted<T> {
    /// Takes over the slice.
    pub fn new(slice: CudaSlice<T>) -> Self {
        Self(ManuallyDrop::new(slice))
    }
}

impl<T> Drop for Adopted<T> {
    fn drop(&mut self) {
        let _current = Gpu::open(&Cuda, self.0.ordinal()).and_then(Gpu::enter);
        // SAFETY: nothing uses the field after this.
        unsafe { ManuallyDrop::drop(&mut self.0) };
    }
}

/// The address that cudarc gave, unless it failed to make `stream` wait: it only notes that.
pub fn ready((address, _): (u64, SyncOnDrop), stream: &CudaStream) -> Result<*mut u8> {
    stream
        .context()
        .check_err()
        .or_else(|why| check("waiting for a cudarc slice", why.0 as u32))?;
    Ok(ptr::with_exposed_provenance_mut(address as usize))
}

/// Elements that xp lends to cudarc, as a slice of one stream.
pub struct Lent<T> {
    _loan: Loan,
    address: usize,
    len: usize,
    stream: Arc<CudaStream>,
    marker: PhantomData<T>,
}

impl<T> Lent<T> {
    /// The `len` elements from `address` on.
    ///
    /// # Safety
    ///
    /// The elements lie in the loan's buffer, and are values of `T`. The loan was made for `stream`.
    pub unsafe fn new(loan: Loan, address: usize, len: usize, stream: Arc<CudaStream>) -> Self {
        Self { _loan: loan, address, len, stream, marker: PhantomData }
    }
}

impl<T> DeviceSlice<T> for Lent<T> {
    fn len(&self) -> usize {
        self.len
    }

    fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }
}

impl<T> DevicePtr<T> for Lent<T> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (u64, SyncOnDrop<'a>) {
        let address = self.address as u64;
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
