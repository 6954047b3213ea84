//! The structs and codes of DLPack 1.

use std::ffi::c_void;

use xp_jit::{DType, Result, bail};

pub(super) const MAJOR: u32 = 1;
pub(super) const READ_ONLY: u64 = 1;
pub(super) const IS_COPIED: u64 = 2;

pub(super) const CPU: i32 = 1;
pub(super) const CUDA: i32 = 2;
pub(super) const PINNED: i32 = 3;
pub(super) const ROCM: i32 = 10;
pub(super) const ROCM_PINNED: i32 = 11;
pub(super) const MANAGED: i32 = 13;

const CODES: [(u8, &[DType]); 8] = [
    (0, &[DType::I8, DType::I16, DType::I32, DType::I64]),
    (1, &[DType::U8, DType::U16, DType::U32, DType::U64]),
    (2, &[DType::F16, DType::F32, DType::F64]),
    (4, &[DType::BF16]),
    (5, &[DType::C64, DType::C128]),
    (6, &[DType::Bool]),
    (10, &[DType::F8E4M3]),
    (12, &[DType::F8E5M2]),
];

/// `DLDataType`.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub(super) struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

/// `DLTensor`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Description {
    pub data: *mut u8,
    pub device_type: i32,
    pub device_id: i32,
    pub ndim: i32,
    pub dtype: DataType,
    pub shape: *const i64,
    pub strides: *const i64,
    pub byte_offset: u64,
}

/// `DLManagedTensorVersioned`. Another major version keeps the fields up to the deleter.
#[repr(C)]
pub(super) struct Versioned {
    pub major: u32,
    pub minor: u32,
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub description: Description,
}

/// `DLManagedTensor`.
#[repr(C)]
pub(super) struct Legacy {
    pub description: Description,
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

impl DataType {
    fn all() -> impl Iterator<Item = (Self, DType)> {
        CODES.iter().flat_map(|&(code, dtypes)| {
            let of = move |dtype: DType| Self { code, bits: (8 * dtype.size()) as u8, lanes: 1 };
            dtypes.iter().map(move |&dtype| (of(dtype), dtype))
        })
    }

    pub fn of(dtype: DType) -> Result<Self> {
        match Self::all().find(|known| known.1 == dtype) {
            Some((found, _)) => Ok(found),
            None => bail!(DType, "DLPack has no type for {dtype}"),
        }
    }

    pub fn dtype(self) -> Result<DType> {
        let Self { code, bits, lanes } = self;
        match Self::all().find(|known| known.0 == self) {
            Some((_, dtype)) => Ok(dtype),
            None => bail!(DType, "xp has no dtype for code {code}, bits {bits}, lanes {lanes}"),
        }
    }
}
