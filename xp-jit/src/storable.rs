//! The Rust types that arrays hold, and their bytes.

use std::borrow::Cow;

use crate::front::rust::{Plain, Printed};
use crate::{Complex, DType, StructType, bf16, f8e4m3, f8e5m2, f16};

/// A type that arrays can hold: an [`Element`](crate::Element), a struct with `#[derive(Storable)]`, or an array `[T; N]` of
/// such types.
///
/// # Safety
///
/// Only xp and that derive implement it. Its dtype has its size and alignment.
#[diagnostic::on_unimplemented(
    message = "arrays cannot hold `{Self}`",
    note = "use a number, an array of numbers, or a `#[repr(C)]` struct with `#[derive(xp::Storable)]`"
)]
pub unsafe trait Storable: Field {
    /// Its dtype.
    const DTYPE: DType;
}

/// What one byte of a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Byte {
    /// It belongs to no field, so Rust may not read it.
    Padding,
    /// It is part of a number, and may have any value.
    Free,
    /// It is a `bool`, which on the host is 0 or 1, and on a device anything.
    Bool,
}

/// What a value is made of.
#[derive(Debug)]
pub enum Anatomy {
    /// It is one number.
    Number(DType),
    /// It is an array.
    Array {
        /// What each item is made of.
        item: Box<Anatomy>,
        /// The number of items.
        len: usize,
        /// The size of an item, in bytes.
        step: usize,
    },
    /// It has fields, each with its name and its offset in bytes. Those of a tuple struct are `f0`, `f1` and so on, as in NumPy.
    Struct(Vec<(&'static str, usize, Anatomy)>),
}

/// A type that a [`Storable`] one can be made of.
///
/// # Safety
///
/// C++ lays it out as Rust does, and `mark` tells what each of its bytes is.
#[diagnostic::on_unimplemented(
    message = "an element of an array cannot have a part of the type `{Self}`",
    note = "use numbers, structs with `#[derive(xp::Storable)]`, and arrays of them"
)]
pub unsafe trait Field: Copy + Send + Sync + Plain + Printed<Read = Self> + 'static {
    /// How many of its bytes are no padding. It is a compile error to ask that of an empty type, which C++ does not have.
    const FILLED: usize = size_of::<Self>();

    /// Whether some byte is a `bool`.
    const HAS_BOOLS: bool = false;

    /// Marks the bytes that are no padding, for a value that begins where `bytes` does.
    fn mark(bytes: &mut [Byte]) {
        bytes[..size_of::<Self>()].fill(Byte::Free);
    }

    /// What it is made of.
    fn anatomy() -> Anatomy;
}

macro_rules! fields {
    ($($ty:ty => $dtype:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: it is a number other than `bool`.
        unsafe impl Field for $ty {
            fn anatomy() -> Anatomy {
                Anatomy::Number(DType::$dtype)
            }
        }
    )*};
}

fields!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, isize => I64);
fields!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, usize => U64);
fields!(f8e4m3 => F8E4M3, f8e5m2 => F8E5M2, f16 => F16, bf16 => BF16, f32 => F32, f64 => F64);
fields!(Complex<f32> => C64, Complex<f64> => C128);

#[diagnostic::do_not_recommend]
// SAFETY: it is one byte, which is marked.
unsafe impl Field for bool {
    const HAS_BOOLS: bool = true;

    fn mark(bytes: &mut [Byte]) {
        bytes[0] = Byte::Bool;
    }

    fn anatomy() -> Anatomy {
        Anatomy::Number(DType::Bool)
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: its items are such, and nothing lies between them.
unsafe impl<T: Field, const N: usize> Field for [T; N] {
    const FILLED: usize = {
        assert!(N > 0, "an element of an array cannot have an empty part; remove it");
        N * T::FILLED
    };
    const HAS_BOOLS: bool = T::HAS_BOOLS;

    fn mark(bytes: &mut [Byte]) {
        (0..N).for_each(|at| T::mark(&mut bytes[at * size_of::<T>()..]));
    }

    fn anatomy() -> Anatomy {
        Anatomy::Array { item: Box::new(T::anatomy()), len: N, step: size_of::<T>() }
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: the dtype is made from the type.
unsafe impl<T: Field, const N: usize> Storable for [T; N] {
    const DTYPE: DType = DType::Struct(&const { StructType::of::<Self>() });
}

/// What each byte of a `T` is.
pub(crate) fn survey<T: Field>() -> Vec<Byte> {
    let mut bytes = vec![Byte::Padding; size_of::<T>()];
    T::mark(&mut bytes);
    bytes
}

/// The bytes of some values, with zeros for their padding.
pub(crate) fn bytes_of<T: Field>(values: &[T]) -> Cow<'_, [u8]> {
    let first = values.as_ptr().cast::<u8>();
    if T::FILLED == size_of::<T>() {
        // SAFETY: the values have no padding.
        return unsafe { std::slice::from_raw_parts(first, size_of_val(values)) }.into();
    }
    let kinds = survey::<T>();
    let kinds = kinds.iter().cycle().take(size_of_val(values)).enumerate();
    // SAFETY: it is called only for the bytes of the values that are part of a field.
    let read = |at: usize| unsafe { first.add(at).read() };
    kinds.map(|(at, &kind)| if kind == Byte::Padding { 0 } else { read(at) }).collect()
}

/// Makes each `bool` 0 or 1 among the bytes of `len` elements.
///
/// # Safety
///
/// The elements begin at `first`, all but their padding is initialised, and nothing else uses them meanwhile.
pub(crate) unsafe fn normalise_bools(dtype: DType, first: *mut u8, len: usize) {
    for offset in dtype.bools() {
        for at in 0..len {
            // SAFETY: the byte is a field of one of the elements.
            let byte = unsafe { &mut *first.add(at * dtype.size() + offset) };
            *byte = u8::from(*byte != 0);
        }
    }
}
