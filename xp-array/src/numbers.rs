//! Which element types an operation takes, and which go together.

use std::fmt::Display;
use std::ops::Shl;

use xp_jit::{Complex32, Complex64, Element, bf16, f16};

use crate::ArrayLike;

/// Element types that an operation takes together: any with itself, a real float with the complex number of its precision,
/// and a real float with `bool` or an integer, which gives that float. All others need a [`cast`](crate::ArrayBase::cast).
#[diagnostic::on_unimplemented(
    message = "an operation cannot take `{Self}` together with `{Other}`",
    note = "convert one side with `cast`"
)]
pub trait Promote<Other>: Element {
    /// The type that holds both.
    type Common: Element;
}

impl<T: Element> Promote<T> for T {
    type Common = T;
}

macro_rules! real_with_complex {
    ($($real:ty, $complex:ty;)*) => {$(
        impl Promote<$complex> for $real {
            type Common = $complex;
        }

        impl Promote<$real> for $complex {
            type Common = $complex;
        }
    )*};
}

real_with_complex! { f32, Complex32; f64, Complex64; }

/// `bool` or an integer.
pub trait Whole: Element {}

/// A real float of 16 bits or more.
pub trait Fractional: Element {}

/// Each type has one `impl` for all of the other kind, so that rustc knows a result's type before it has settled a literal's.
macro_rules! floats_with_wholes {
    ($($float:ty),*; $($whole:ty),*) => {
        $(
            impl Fractional for $float {}

            #[diagnostic::do_not_recommend]
            impl<W: Whole> Promote<W> for $float {
                type Common = Self;
            }
        )*
        $(
            impl Whole for $whole {}

            #[diagnostic::do_not_recommend]
            impl<F: Fractional> Promote<F> for $whole {
                type Common = F;
            }
        )*
    };
}

floats_with_wholes!(f16, bf16, f32, f64; bool, i8, i16, i32, i64, u8, u16, u32, u64);

/// The type that holds the elements of both operands.
pub type Common<A, B> = <<A as ArrayLike>::Element as Promote<<B as ArrayLike>::Element>>::Common;

/// `f32`, `f64`, [`Complex32`] and [`Complex64`]: what solvers and Fourier transforms take.
#[diagnostic::on_unimplemented(
    message = "this needs `f32`, `f64` or complex numbers, not `{Self}`",
    note = "convert the array with `cast`"
)]
pub trait Field: Element {
    /// The complex type of the same precision.
    type Complex: Field<Real = Self::Real, Complex = Self::Complex>;
}

macro_rules! fields {
    ($($($ty:ty),* => $complex:ty;)*) => {$($(
        impl Field for $ty {
            type Complex = $complex;
        }
    )*)*};
}

fields! { f32, Complex32 => Complex32; f64, Complex64 => Complex64; }

/// The integers of 8 to 64 bits.
#[diagnostic::on_unimplemented(
    message = "this needs integers, not `{Self}`",
    note = "for several, pass an array: `array![0, 2]?`"
)]
pub trait Integer: Element + Ord + Display + Into<i128> + Shl<Output = Self> {
    /// The least.
    const MIN: Self;
    /// The greatest.
    const MAX: Self;
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Integer for $ty {
            const MIN: Self = Self::MIN;
            const MAX: Self = Self::MAX;
        }
    )*};
}

integers!(i8 i16 i32 i64 u8 u16 u32 u64);
