//! Sharing memory with cudarc's safe layer.

use std::sync::Arc;

use xp_device::cuda::guest::{Adopted, Lent, device_of, ready};
use xp_device::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut};

use crate::{Result, Storable, Stream, Strided, bail, expect_dtype};

impl Strided {
    /// Takes over a slice, whose pending work comes before all of xp's.
    pub fn from_cudarc<T: Storable>(mut slice: CudaSlice<T>) -> Result<Self> {
        let (theirs, len) = (slice.stream().clone(), slice.len());
        let stream = Stream::from_cudarc(&theirs)?;
        let first = ready(slice.device_ptr_mut(&theirs), &theirs)?;
        let owner = Adopted::new(slice);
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
        if T::HAS_BOOLS {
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
        let loan = self.lend(Some(&Stream::from_cudarc(stream)?), writes)?;
        // SAFETY: the array is contiguous, has the dtype of `T`, and is lent to this stream.
        Ok(unsafe { Lent::new(loan, self.address(), layout.len(), stream.clone()) })
    }
}
