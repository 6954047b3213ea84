//! cudarc's slices as arrays, and arrays as its slices. Nothing is copied.

use std::sync::Arc;

use xp_jit::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut};
use xp_jit::{Result, Storable, Strided};

use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayView, ArrayViewMut};

impl<T: Storable> Array<T> {
    /// Takes over a cudarc slice, as an array with one axis. It can be used on any stream, after the
    /// slice's pending work. The slice is dropped once the array is gone and its work has run.
    #[doc = example!(no_run:
        "let stream = xp_jit::cudarc::driver::CudaContext::new(0).unwrap().default_stream();",
        "assert_eq!(Array::from_cudarc(stream.clone_htod(&[1, 2]).unwrap())?.to_vec()?, [1, 2]);"
    )]
    /// # Errors
    ///
    /// As for [`Stream::from_cudarc`](xp_jit::Stream::from_cudarc) of the slice's stream.
    pub fn from_cudarc(slice: CudaSlice<T>) -> Result<Self> {
        Strided::from_cudarc(slice).map(Self::from_raw)
    }
}

impl<'a, T: Storable> ArrayView<'a, T> {
    /// A view with one axis of a cudarc slice or view, which xp neither frees nor tracks.
    ///
    /// # Errors
    ///
    /// If the slice is not in a primary context, or is misaligned.
    ///
    /// # Safety
    ///
    /// All work on the view is queued on the slice's own stream: see
    /// [`Stream::from_cudarc`](xp_jit::Stream::from_cudarc). cudarc's events do not cover that work,
    /// so the caller orders it before writes on other streams. The slice outlives any graph or
    /// export that holds the view.
    pub unsafe fn from_cudarc(slice: &'a impl DevicePtr<T>) -> Result<Self> {
        // SAFETY: the slice is borrowed, and is later freed on the stream that has xp's work. The
        // caller promises the rest.
        unsafe { Strided::over_cudarc(slice) }.map(Self::from_raw)
    }
}

impl<'a, T: Storable> ArrayViewMut<'a, T> {
    /// As [`ArrayView::from_cudarc`], for a slice that kernels may write.
    ///
    /// # Safety
    ///
    /// The same; besides, the caller orders reads on other streams too, and lets cudarc read only
    /// those bools that are 0 or 1.
    pub unsafe fn from_cudarc(slice: &'a mut impl DevicePtrMut<T>) -> Result<Self> {
        // SAFETY: as above.
        unsafe { Strided::over_cudarc_mut(slice) }.map(Self::from_raw)
    }
}

impl<T: Storable, O> ArrayBase<T, O> {
    /// The elements as something that cudarc's copies and libraries can read. `stream` waits for the
    /// array's pending work, and later writes and the free wait for `stream`. Using the result on
    /// any other stream makes the host wait for that one.
    #[doc = example!(no_run:
        "let stream = xp_jit::cudarc::driver::CudaContext::new(0).unwrap().default_stream();",
        "let x = array![1, 2]?;",
        "assert_eq!(stream.clone_dtoh(&x.as_cudarc(&stream)?).unwrap(), [1, 2]);"
    )]
    /// # Errors
    ///
    /// If the array is not contiguous or not on the stream's GPU, or holds `bool`, which in an array
    /// may be any byte.
    pub fn as_cudarc<'a>(
        &'a self,
        stream: &Arc<CudaStream>,
    ) -> Result<impl DevicePtr<T> + use<'a, T, O>> {
        self.raw.lend_to_cudarc(stream, false)
    }

    /// As [`as_cudarc`](Self::as_cudarc), for writing too. Later reads also wait for `stream`.
    #[doc = example!(no_run:
        "let stream = xp_jit::cudarc::driver::CudaContext::new(0).unwrap().default_stream();",
        "let mut x = array![1, 2, 3]?;",
        "stream.memcpy_htod(&[7, 8, 9], &mut x.as_cudarc_mut(&stream)?).unwrap();",
        "assert_eq!(x.to_vec()?, [7, 8, 9]);"
    )]
    pub fn as_cudarc_mut<'a>(
        &'a mut self,
        stream: &Arc<CudaStream>,
    ) -> Result<impl DevicePtr<T> + DevicePtrMut<T> + use<'a, T, O>>
    where
        O: Mutable,
    {
        self.raw.lend_to_cudarc(stream, true)
    }
}
