//! Arrays as tensors for other libraries.

use std::ptr::{self, NonNull};

use xp_jit::{Loan, Result, Stream, Strided, bail};

use super::abi::{self, DataType, Description, Legacy, Versioned};
use super::{Abi, Tensor, encode_device};
use crate::ArrayBase;
use crate::ownership::Mutable;

impl<T, O> ArrayBase<T, O> {
    /// A read-only tensor over these elements. It keeps their memory alive until its deleter is
    /// called, unless that memory was never xp's to free, as after `from_raw_parts`.
    ///
    /// `stream` is the consumer's. It is made to wait for the array's pending work, and is kept
    /// until the deleter is called, so that the memory is freed behind all that was queued on it.
    /// With `None` the elements are ready on the device's current stream, and the deleter waits for
    /// the whole GPU.
    #[doc = example!(
        "let tensor = array![1, 2]?.to_dlpack(None)?;",
        "// SAFETY: nothing else writes the memory.",
        "assert_eq!(unsafe { ArrayView::<i32>::from_dlpack(tensor) }?.to_vec()?, [1, 2]);"
    )]
    /// # Errors
    ///
    /// If the elements are structs, or `stream` is another device's.
    pub fn to_dlpack(&self, stream: Option<&Stream>) -> Result<Tensor> {
        export(&self.raw, Abi::Versioned, stream, abi::READ_ONLY)
    }

    /// As [`to_dlpack`](Self::to_dlpack), for a consumer that may write the elements or knows only
    /// the legacy struct. xp's next use on each stream waits for the consumer's writes; once it has
    /// begun, synchronise before the consumer writes again.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "let tensor = x.to_dlpack_mut(None, dlpack::Abi::Versioned)?;",
        "// SAFETY: `x` is not used meanwhile.",
        "unsafe { Array::<i32>::from_dlpack(tensor) }?.fill(7)?;",
        "assert_eq!(x.to_vec()?, [7, 7, 7]);"
    )]
    /// # Errors
    ///
    /// As there, and if the layout overlaps itself.
    pub fn to_dlpack_mut(&mut self, stream: Option<&Stream>, abi: Abi) -> Result<Tensor>
    where
        O: Mutable,
    {
        if self.layout().may_overlap() {
            bail!(Shape, "{}, so is read-only", self.layout().describe_overlap());
        }
        export(&self.raw, abi, stream, 0)
    }

    /// As [`to_dlpack_mut`](Self::to_dlpack_mut), over a new copy in C order that belongs to the
    /// consumer alone. The versioned struct says so with DLPack's flag `IS_COPIED`.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "let tensor = x.to_dlpack_copy(None, dlpack::Abi::Legacy)?;",
        "x.fill(7)?;",
        "// SAFETY: nothing else has the copy.",
        "assert_eq!(unsafe { Array::<i32>::from_dlpack(tensor) }?.to_vec()?, [1, 2, 3]);"
    )]
    /// # Errors
    ///
    /// As for [`to_dlpack`](Self::to_dlpack), and if there is no room for the copy.
    pub fn to_dlpack_copy(&self, stream: Option<&Stream>, abi: Abi) -> Result<Tensor> {
        export(&self.to_owned()?.raw, abi, stream, abi::IS_COPIED)
    }
}

/// One of DLPack's structs, and all that it points to. A pointer to this is one to the struct.
#[repr(C)]
struct Exported<M> {
    managed: M,
    _shape_and_strides: Vec<i64>,
    _loan: Loan,
}

fn export(array: &Strided, abi: Abi, stream: Option<&Stream>, flags: u64) -> Result<Tensor> {
    let (layout, dtype) = (array.layout(), DataType::of(array.dtype())?);
    let loan = array.lend(stream, flags & abi::READ_ONLY == 0)?;
    let extents = layout.shape().iter().map(|&extent| extent as i64);
    let lists: Vec<_> = extents.chain(layout.strides().iter().map(|&step| step as i64)).collect();
    let (shape, strides) = lists.split_at(layout.shape().len());
    let (device_type, device_id) = encode_device(array.device());
    let description = Description {
        data: ptr::with_exposed_provenance_mut(if layout.is_empty() { 0 } else { array.address() }),
        device_type,
        device_id,
        ndim: shape.len() as i32,
        dtype,
        shape: shape.as_ptr(),
        strides: strides.as_ptr(),
        // Several consumers ignore it.
        byte_offset: 0,
    };
    let context = ptr::null_mut();
    let raw = match abi {
        Abi::Versioned => {
            let (major, deleter) = (abi::MAJOR, Some(delete as _));
            let managed = Versioned { major, minor: 0, context, deleter, flags, description };
            leak(managed, lists, loan).cast()
        }
        Abi::Legacy => {
            leak(Legacy { description, context, deleter: Some(delete) }, lists, loan).cast()
        }
    };
    Ok(Tensor { raw, abi })
}

fn leak<M>(managed: M, lists: Vec<i64>, loan: Loan) -> NonNull<Exported<M>> {
    Box::leak(Box::new(Exported { managed, _shape_and_strides: lists, _loan: loan })).into()
}

/// # Safety
///
/// `managed` came from [`leak`], and is not used again.
unsafe extern "C" fn delete<M>(managed: *mut M) {
    if !managed.is_null() {
        // SAFETY: the caller promises it; all parts may be dropped on any thread.
        drop(unsafe { Box::from_raw(managed.cast::<Exported<M>>()) });
    }
}
