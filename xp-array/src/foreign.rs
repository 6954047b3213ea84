//! Other libraries' memory in xp, and xp's in theirs.

use std::ptr;

use xp_jit::{Device, Result, Storable, Strided};

use crate::ownership::Mutable;
use crate::{ArrayBase, ArrayView, ArrayViewMut, IntoShape};

impl<T: Storable> ArrayView<'_, T> {
    /// A view of memory on `device` that xp neither frees nor tracks. `first` points to the element
    /// at index zero, and `strides` count elements.
    #[doc = example!(
        "let values = [1, 2, 3];",
        "// SAFETY: `values` outlives the view, and nothing writes it.",
        "let ends = unsafe { ArrayView::from_raw_parts(Device::cpu(), values.as_ptr(), 2, [2]) }?;",
        "assert_eq!(ends.to_vec()?, [1, 3]);"
    )]
    /// # Errors
    ///
    /// If `first` is null or not a multiple of the element's size, or the ranks differ.
    ///
    /// # Safety
    ///
    /// All memory from the lowest element to the highest is initialised, and stays valid for the
    /// view's lifetime, until the work queued on it has run, and while a graph or an export holds
    /// it. Nothing writes to it meanwhile, except in an order that the caller establishes, as by using one stream.
    pub unsafe fn from_raw_parts(
        device: Device,
        first: *const T,
        shape: impl IntoShape,
        strides: impl AsRef<[isize]>,
    ) -> Result<Self> {
        let (first, shape) = (first.cast_mut().cast(), shape.extents());
        // SAFETY: the caller promises the same, and this kind of view is never written.
        unsafe { Strided::from_raw_parts(device, T::DTYPE, first, shape, strides.as_ref()) }
            .map(Self::from_raw)
    }
}

impl<T: Storable> ArrayViewMut<'_, T> {
    /// As [`ArrayView::from_raw_parts`], for memory that kernels may write.
    #[doc = example!(
        "let mut values = [1, 2, 3];",
        "// SAFETY: `values` outlives the view, and nothing else uses it meanwhile.",
        "unsafe { ArrayViewMut::from_raw_parts_mut(Device::cpu(), values.as_mut_ptr(), 2, [1]) }?.fill(7)?;",
        "assert_eq!(values, [7, 7, 3]);"
    )]
    /// # Safety
    ///
    /// The same; besides, the memory is writable, and the caller orders other reads of it too.
    pub unsafe fn from_raw_parts_mut(
        device: Device,
        first: *mut T,
        shape: impl IntoShape,
        strides: impl AsRef<[isize]>,
    ) -> Result<Self> {
        // SAFETY: the caller promises the same, and that the memory may be written.
        Ok(Self::from_raw(unsafe { ArrayView::from_raw_parts(device, first, shape, strides) }?.raw))
    }
}

impl<T: Storable, O> ArrayBase<T, O> {
    /// The address of the first element on its device. xp does not know of accesses through it:
    /// queue them on the stream that last used the array, or synchronise before and after.
    #[doc = example!(
        "let x = array![1, 2, 3]?;",
        "assert_eq!(x.slice(s![2..])?.as_ptr(), x.as_ptr().wrapping_add(2));"
    )]
    pub fn as_ptr(&self) -> *const T {
        ptr::with_exposed_provenance(self.raw.exposed_address())
    }

    /// As [`as_ptr`](Self::as_ptr), for writing.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "assert_eq!(x.as_mut_ptr().cast_const(), x.as_ptr());"
    )]
    pub fn as_mut_ptr(&mut self) -> *mut T
    where
        O: Mutable,
    {
        self.as_ptr().cast_mut()
    }
}
