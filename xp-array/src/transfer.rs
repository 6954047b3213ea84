//! Moving arrays between devices, and the host arrays that such copies need not wait for.

use std::ptr::{self, NonNull};

use xp_jit::{Device, Result, Storable, Strided};

use crate::ownership::Mutable;
use crate::{Array, ArrayBase, IntoShape};

impl<T: Storable> Array<T> {
    /// Zeros on `cpu`, in memory that a GPU copies at full speed while the host goes on. It is ordinary
    /// memory unless the [current](Device::current) device is a GPU. Making and dropping one is slow,
    /// so keep it.
    #[doc = example!(
        "let mut staging = Array::<i32>::pinned(2)?;",
        "staging.copy_from(&array![1, 2]?)?;",
        "assert_eq!(staging.as_slice()?, [1, 2]);"
    )]
    pub fn pinned(shape: impl IntoShape) -> Result<Self> {
        Strided::pinned(Device::current()?, T::DTYPE, shape.extents()).map(Self::from_raw)
    }
}

impl<T, O> ArrayBase<T, O> {
    /// A copy in C order on `device`, made as by [`copy_from`](Self::copy_from).
    #[doc = example!("assert_eq!(array![1]?.to_device(Device::cpu())?.device(), Device::cpu());")]
    #[track_caller]
    pub fn to_device(&self, device: Device) -> Result<Array<T>> {
        let mut copy = Array::unfilled(device, self.dtype(), self.shape())?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    /// Copies the elements of an array on any device. The copy is queued on the GPU's current stream,
    /// or between two GPUs on the target's. The host waits for it only if one array is the host's and is not contiguous and
    /// [pinned](Array::pinned), or if the two GPUs are not peers.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "x.copy_from(&array![7, 8, 9]?.to_device(Device::cpu())?)?;",
        "assert_eq!(x.to_vec()?, [7, 8, 9]);"
    )]
    /// # Errors
    ///
    /// If the shapes or the dtypes differ.
    #[track_caller]
    pub fn copy_from<P>(&mut self, source: &ArrayBase<T, P>) -> Result<()>
    where
        O: Mutable,
    {
        let packed = (!source.is_contiguous()).then(|| source.to_owned()).transpose()?;
        let source = packed.as_ref().map_or(&source.raw, |packed| &packed.raw);
        if self.is_contiguous() {
            return self.raw.copy_from(source);
        }
        let arrived = Array::<T>::unfilled(self.device(), self.dtype(), self.shape())?;
        arrived.raw.copy_from(source)?;
        crate::create::COPY.call_into(arrived, self)
    }
}

impl<T: Storable, O> ArrayBase<T, O> {
    /// The elements of a contiguous array on the host, where they are. It waits for pending copies.
    #[doc = example!("assert_eq!(array![1, 2]?.to_device(Device::cpu())?.as_slice()?, [1, 2]);")]
    /// # Errors
    ///
    /// If the array is on a GPU or not contiguous, a [`Graph`](xp_jit::Graph) or an export writes it, or it has bools
    /// that no kernel has assigned.
    pub fn as_slice(&self) -> Result<&[T]> {
        // SAFETY: see `on_host`. More work could write them only through a mutable borrow.
        self.on_host(false).map(|elements| unsafe { elements.as_ref() })
    }

    /// As [`as_slice`](Self::as_slice), for writing. No graph or export may use the array at all.
    #[doc = example!(
        "let mut x = array![1, 2]?.to_device(Device::cpu())?;",
        "x.as_slice_mut()?[0] = 7;",
        "assert_eq!(x.to_vec()?, [7, 2]);"
    )]
    pub fn as_slice_mut(&mut self) -> Result<&mut [T]>
    where
        O: Mutable,
    {
        // SAFETY: see `on_host`. More work could reach them only through another borrow.
        self.on_host(true).map(|mut elements| unsafe { elements.as_mut() })
    }

    /// The elements are valid and aligned, and no queued work, graph or export conflicts with this use.
    fn on_host(&self, writes: bool) -> Result<NonNull<[T]>> {
        assert_eq!(self.dtype(), T::DTYPE);
        let first = ptr::with_exposed_provenance_mut(self.raw.host_address(writes)?);
        let first = NonNull::new(first).filter(|_| !self.is_empty());
        Ok(NonNull::slice_from_raw_parts(first.unwrap_or(NonNull::dangling()), self.len()))
    }
}
