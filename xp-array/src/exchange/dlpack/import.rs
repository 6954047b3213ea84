//! Other libraries' tensors as arrays.

use std::ffi::c_void;

use xp_jit::{DType, Fresh, Layout, Result, Strided, bail, error};

use super::abi::{self, Description};
use super::{Abi, Tensor, decode_device};
use crate::exchange::expect_dtype;
use crate::exchange::file::within;
use crate::{Array, ArrayView};

/// `T` is an element type, or [`Dyn`](crate::Dyn) for whichever the tensor holds.
impl<T> Array<T>
where
    Self: Fresh,
{
    /// An array over the tensor's memory, on the device that [`decode_device`] gives. xp orders its
    /// own uses across streams, and calls the deleter once the array is gone and the work queued on
    /// it has run.
    #[doc = example!(
        "let tensor = array![1, 2]?.to_dlpack_copy(None, dlpack::Abi::Versioned)?;",
        "// SAFETY: nothing else has the copy.",
        "assert_eq!(unsafe { Array::<i32>::from_dlpack(tensor) }?.to_vec()?, [1, 2]);"
    )]
    /// # Errors
    ///
    /// If the tensor is read-only, malformed or misaligned, or has another dtype, device type or
    /// major version than xp can take. The deleter is called then too.
    ///
    /// # Safety
    ///
    /// All memory from the tensor's lowest element to its highest is initialised, writable and
    /// valid until the deleter is called. Earlier work on it is done, or comes before what the
    /// device's [current stream](xp_jit::Device::stream) gets next: name that stream to the
    /// producer. The caller orders all later accesses, other than through this array, against xp's.
    pub unsafe fn from_dlpack(tensor: Tensor) -> Result<Self> {
        // SAFETY: the caller promises the same.
        unsafe { adopt::<Self>(tensor, true) }.map(Self::from_raw)
    }
}

impl<T> ArrayView<'static, T>
where
    Array<T>: Fresh,
{
    /// As [`Array::from_dlpack`], for memory that xp must not write. It takes read-only tensors
    /// too. The view and its clones keep the tensor alive.
    #[doc = example!(
        "let tensor = array![1, 2]?.to_dlpack(None)?;",
        "// SAFETY: nothing else writes the memory.",
        "assert_eq!(unsafe { ArrayView::<i32>::from_dlpack(tensor) }?.to_vec()?, [1, 2]);"
    )]
    /// # Safety
    ///
    /// The same, except that others may read the memory at any time, and it need not be writable.
    pub unsafe fn from_dlpack(tensor: Tensor) -> Result<Self> {
        // SAFETY: the caller promises the same, and this kind of view is never written.
        unsafe { adopt::<Array<T>>(tensor, false) }.map(Self::from_raw)
    }
}

/// # Safety
///
/// As for [`Array::from_dlpack`]; the result is written only if `writes` says so.
unsafe fn adopt<A: Fresh>(tensor: Tensor, writes: bool) -> Result<Strided> {
    let adopted = tensor.description(writes).and_then(|described| {
        // SAFETY: a `Tensor` keeps its shape and strides valid.
        let (device, dtype, first, layout) = unsafe { describe((&raw const described).cast()) }?;
        expect_dtype::<A>(dtype)?;
        let device = decode_device(device)?;
        // SAFETY: the caller vouches for the memory for as long as the tensor lives.
        unsafe { Strided::adopt(device, dtype, first, layout.shape(), layout.strides(), tensor) }
    });
    adopted.map_err(|why| within("a DLPack tensor", why))
}

/// What a `DLTensor` says: the code of its device, its dtype, its first element and its layout.
///
/// # Safety
///
/// `tensor` points to a `DLTensor`, whose shape and strides are valid.
#[doc(hidden)]
pub unsafe fn describe(tensor: *const c_void) -> Result<((i32, i32), DType, *mut u8, Layout)> {
    // SAFETY: the caller's promises.
    unsafe {
        let described = &*tensor.cast::<Description>();
        let (dtype, first) =
            (described.dtype.dtype()?, described.data.wrapping_add(described.byte_offset as usize));
        let layout = layout_of(described, dtype.size() as isize)?;
        if described.data.is_null() && !layout.is_empty() {
            bail!(Format, "it has shape {:?}, but its data pointer is null", layout.shape());
        }
        Ok(((described.device_type, described.device_id), dtype, first, layout))
    }
}

impl Tensor {
    fn description(&self, writes: bool) -> Result<Description> {
        if self.abi == Abi::Legacy {
            // SAFETY: the struct is of this kind, and valid while `self` is.
            return Ok(unsafe { self.raw.cast::<abi::Legacy>().as_ref() }.description);
        }
        let raw = self.raw.cast::<abi::Versioned>().as_ptr();
        // SAFETY: as above; every version starts with these two.
        let (major, minor) = unsafe { ((*raw).major, (*raw).minor) };
        if major != abi::MAJOR {
            bail!(Format, "its version is {major}.{minor}; xp reads {}.x", abi::MAJOR);
        }
        // SAFETY: in this major version the struct has all of these fields.
        let versioned = unsafe { &*raw };
        if writes && versioned.flags & abi::READ_ONLY != 0 {
            bail!(Argument, "it is read-only; take it with `ArrayView::from_dlpack`");
        }
        Ok(versioned.description)
    }
}

/// # Safety
///
/// The shape and the strides are null, or point to `ndim` numbers.
unsafe fn layout_of(described: &Description, size: isize) -> Result<Layout> {
    let Ok(ndim @ 0..=64) = usize::try_from(described.ndim) else {
        bail!(Shape, "it claims {} axes, and xp takes 0 to 64", described.ndim);
    };
    let numbers = |list: *const i64| {
        // SAFETY: the list is read only if it is not null, and then it is that long.
        (ndim == 0 || !list.is_null()).then(|| (0..ndim).map(move |k| unsafe { *list.add(k) }))
    };
    let extents = numbers(described.shape);
    let extents = extents.ok_or_else(|| error!(Format, "it has {ndim} axes, but no shape"))?;
    let Ok(shape) = extents.clone().map(usize::try_from).collect::<Result<Vec<_>, _>>() else {
        bail!(Shape, "its shape {:?} has a negative extent", extents.collect::<Vec<_>>());
    };
    // A producer that divides strides in bytes as unsigned numbers gives negative ones as huge
    // values, which are right in the wrapping arithmetic of addresses.
    let signed = |stride: i64| (stride as isize).wrapping_mul(size) / size;
    match numbers(described.strides) {
        Some(strides) => Layout::new(&shape, &strides.map(signed).collect::<Vec<_>>(), 0),
        // Before version 1.2 that meant C order.
        None => Layout::contiguous(&shape),
    }
}
