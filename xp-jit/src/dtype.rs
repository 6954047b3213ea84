use std::any::{TypeId, type_name};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use parking_lot::Mutex;

use crate::storable::{Anatomy, Byte, Field, survey};
use crate::{
    Complex32, Complex64, Device, Error, Result, Storable, bail, bf16, error, f8e4m3, f8e5m2, f16,
};

/// What is known at run time of a struct with `#[derive(Storable)]`, or of an array `[T; N]` that is an element.
pub struct StructType {
    id: fn() -> TypeId,
    name: fn() -> &'static str,
    /// What each byte is, if some are bools.
    survey: Option<fn() -> Vec<Byte>>,
    anatomy: fn() -> Anatomy,
    size: usize,
    alignment: usize,
}

impl PartialEq for StructType {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || ((self.id)(), self.size) == ((other.id)(), other.size)
    }
}

impl Eq for StructType {}

impl Hash for StructType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        ((self.id)(), self.size).hash(state);
    }
}

impl fmt::Debug for StructType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str((self.name)())
    }
}

impl StructType {
    #[doc(hidden)]
    pub const fn of<T: Field>() -> Self {
        assert!(T::FILLED > 0, "a struct in an array cannot be empty");
        assert!(align_of::<T>() <= 64, "a struct in an array can be aligned to at most 64 bytes");
        let survey = if T::HAS_BOOLS { Some(survey::<T> as fn() -> _) } else { None };
        Self {
            id: TypeId::of::<T>,
            name: type_name::<T>,
            survey,
            anatomy: T::anatomy,
            size: size_of::<T>(),
            alignment: align_of::<T>(),
        }
    }

    /// A struct of this size that only kernels see. Each size is made once, so that functions which are built and
    /// dropped at run time leave nothing behind.
    pub(crate) fn of_bytes(size: usize) -> &'static Self {
        static MADE: Mutex<BTreeMap<usize, &StructType>> = Mutex::new(BTreeMap::new());
        let new = || {
            &*Box::leak(Box::new(Self {
                id: TypeId::of::<()>,
                name: || "bytes",
                survey: None,
                anatomy: || Anatomy::Struct(Vec::new()),
                size,
                alignment: 16,
            }))
        };
        let _no_fork = Device::cpu().postpone_forks();
        MADE.lock().entry(size).or_insert_with(new)
    }
}

macro_rules! dtypes {
    ($($variant:ident, $rust:ty, $name:literal, $cpp:literal, [$($alias:literal),*];)*) => {
        /// The type of an array's elements, known at run time. It displays as NumPy's name, and
        /// parses from any of NumPy's spellings, in which `float` and `int` have 64 bits.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`; in C++, `", $cpp, "`.")] $variant,)*
            /// A struct or an array `[T; N]`, which snippets can only copy.
            Struct(&'static StructType),
        }

        impl DType {
            /// The size of one element, in bytes.
            pub const fn size(self) -> usize {
                match self {
                    $(Self::$variant => size_of::<$rust>(),)*
                    Self::Struct(ty) => ty.size,
                }
            }

            /// What a device needs, which for a complex number is more than Rust does.
            pub(crate) const fn alignment(self) -> usize {
                if let Self::Struct(ty) = self { ty.alignment } else { self.size() }
            }

            /// Whether it is a float of 8 or 16 bits, which computes in `f32`.
            #[doc(hidden)]
            pub const fn is_narrow_float(self) -> bool {
                matches!(self, Self::F8E4M3 | Self::F8E5M2 | Self::F16 | Self::BF16)
            }

            /// What an element is made of.
            #[doc(hidden)]
            pub fn anatomy(self) -> Anatomy {
                if let Self::Struct(ty) = self { (ty.anatomy)() } else { Anatomy::Number(self) }
            }

            /// Where the bools lie within an element.
            pub(crate) fn bools(self) -> Vec<usize> {
                let bytes = match self {
                    Self::Bool => vec![Byte::Bool],
                    Self::Struct(StructType { survey: Some(survey), .. }) => survey(),
                    _ => Vec::new(),
                };
                (0..bytes.len()).filter(|&at| bytes[at] == Byte::Bool).collect()
            }

            pub(crate) fn is_struct(self) -> bool {
                matches!(self, Self::Struct(_))
            }

            /// The type of its elements in [the IR](xp_ir), or `None` for a struct.
            pub fn ir_type(self) -> Option<xp_ir::Type> {
                match self {
                    $(Self::$variant => Some(xp_ir::Type::$variant),)*
                    Self::Struct(_) => None,
                }
            }

            /// The dtype of a number in the IR.
            pub(crate) fn of_ir(ty: &xp_ir::Type) -> Option<Self> {
                match ty {
                    $(xp_ir::Type::$variant => Some(Self::$variant),)*
                    _ => None,
                }
            }

            #[doc(hidden)]
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Struct(ty) => (ty.name)(),
                }
            }

            /// Its name in C++.
            #[doc(hidden)]
            pub fn cpp(self) -> Cow<'static, str> {
                match self {
                    $(Self::$variant => $cpp.into(),)*
                    Self::Struct(ty) => format!("xp::Struct<{}, {}>", ty.size, ty.alignment).into(),
                }
            }

            /// The header that declares its C++ type, if that is not built in.
            #[doc(hidden)]
            pub fn header(self) -> Option<&'static str> {
                match self {
                    Self::F8E4M3 | Self::F8E5M2 => Some("xp/float8.cuh"),
                    Self::F16 | Self::BF16 => Some("xp/float16.cuh"),
                    Self::C64 | Self::C128 => Some("xp/complex.cuh"),
                    _ => None,
                }
            }

            fn spelled(word: &str) -> Option<Self> {
                match word {
                    $($name $(| $alias)* => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        $(
            // SAFETY: it is a number.
            unsafe impl Storable for $rust {
                const DTYPE: DType = DType::$variant;
            }
        )*
    };
}

dtypes! {
    Bool, bool, "bool", "bool", ["bool_", "bool8", "b1"];
    I8, i8, "int8", "signed char", ["byte", "i1"];
    I16, i16, "int16", "short", ["short", "i2"];
    I32, i32, "int32", "int", ["intc", "i4"];
    I64, i64, "int64", "long long", ["int", "int_", "intp", "long", "longlong", "i8"];
    U8, u8, "uint8", "unsigned char", ["ubyte", "u1"];
    U16, u16, "uint16", "unsigned short", ["ushort", "u2"];
    U32, u32, "uint32", "unsigned int", ["uintc", "u4"];
    U64, u64, "uint64", "unsigned long long", ["uint", "uintp", "ulong", "ulonglong", "u8"];
    F8E4M3, f8e4m3, "float8_e4m3fn", "float8_e4m3fn", [];
    F8E5M2, f8e5m2, "float8_e5m2", "float8_e5m2", [];
    F16, f16, "float16", "float16", ["half", "f2"];
    BF16, bf16, "bfloat16", "bfloat16", [];
    F32, f32, "float32", "float", ["single", "f4"];
    F64, f64, "float64", "double", ["double", "float", "float_", "f8"];
    C64, Complex32, "complex64", "thrust::complex<float>", ["csingle", "c8"];
    C128, Complex64, "complex128", "thrust::complex<double>", ["cdouble", "complex", "cfloat", "c16"];
}

/// Refuses an array of `found` where one of `wanted` is needed.
#[inline]
pub fn expect_dtype(found: DType, wanted: DType) -> Result<()> {
    if found != wanted {
        bail!(DType, "the array holds {found}, not {wanted}");
    }
    Ok(())
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DType {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        Self::spelled(word.strip_prefix(['<', '=', '|']).unwrap_or(word)).ok_or_else(|| {
            error!(
                DType,
                "`{word}` is not a dtype; the dtypes are bool, int8 to int64, uint8 to uint64, \
                 float8_e4m3fn, float8_e5m2, float16, bfloat16, float32, float64, complex64 and complex128"
            )
        })
    }
}
