//! The numbers that arrays hold.

use std::fmt;

use crate::front::rust::{Numbers, Operand, Value};
use crate::scalar::{Wide, round_to_odd};
use crate::{Complex, Float, Scalar, Storable, bf16, f8e4m3, f8e5m2, f16};

/// A number that arrays can hold: `bool`, the integers of 8 to 64 bits, [`f8e4m3`], [`f8e5m2`], [`f16`](struct@f16),
/// [`bf16`], `f32`, `f64`, [`Complex32`](crate::Complex32) and [`Complex64`](crate::Complex64).
pub trait Element:
    Storable
    + PartialEq
    + fmt::Debug
    + Default
    + Into<Scalar>
    + Value<Methods = Numbers, Base = Self>
    + Operand
    + Convert
{
    /// The type of sums and products: `i64` for `bool` and signed integers, `u64` for unsigned ones,
    /// `f32` for 8-bit floats, and otherwise `Self`.
    type Sum: Element;

    /// The type of true quotients and means: `f64` for `bool` and integers, `f32` for 8-bit floats, and otherwise `Self`.
    type Quotient: Element;

    /// The type of roots, logarithms and the like. For `bool` and integers it is a float: `f16` for 8
    /// bits, `f32` for 16, and `f64` for more. For 8-bit floats it is `f32`, and otherwise it is `Self`.
    type Inexact: Element;

    /// The type of a complex number's parts and absolute value, and otherwise `Self`.
    type Real: Element;

    /// The type of norms and variances: the [`Real`](Self::Real) of [`Quotient`](Self::Quotient).
    type Norm: Float;

    /// A constant for generic code: `T::of(0.5)`. It is `value.cast()`.
    fn of(value: f64) -> Self {
        value.cast()
    }

    /// As `as`, for any two types. A complex number loses its imaginary part, and anything but zero
    /// is `true`.
    fn cast<To: Element>(self) -> To {
        To::narrow(Into::<Scalar>::into(self).widen())
    }
}

/// It cannot be named outside, which seals [`Element`].
pub trait Convert {
    fn narrow(wide: Wide) -> Self;
}

macro_rules! elements {
    ($($($ty:ty),* => $sum:ty, $quotient:ty, $inexact:ty, $real:ty, $norm:ty;)*) => {$($(
        impl Element for $ty {
            type Sum = $sum;
            type Quotient = $quotient;
            type Inexact = $inexact;
            type Real = $real;
            type Norm = $norm;
        }
    )*)*};
}

elements! {
    bool, i8 => i64, f64, f16, Self, f64;
    i16 => i64, f64, f32, Self, f64;
    i32, i64 => i64, f64, f64, Self, f64;
    u8 => u64, f64, f16, Self, f64;
    u16 => u64, f64, f32, Self, f64;
    u32, u64 => u64, f64, f64, Self, f64;
    f8e4m3, f8e5m2 => f32, f32, f32, Self, f32;
    f16, bf16, f32, f64 => Self, Self, Self, Self, Self;
    Complex<f32> => Self, Self, Self, f32, f32;
    Complex<f64> => Self, Self, Self, f64, f64;
}

macro_rules! converts {
    ($($ty:ty),*: |$wide:ident| $narrowed:expr) => {$(
        impl Convert for $ty {
            fn narrow($wide: Wide) -> Self {
                $narrowed
            }
        }
    )*};
}

converts!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64: |wide| match wide {
    Wide::Integer(n) => n as Self,
    Wide::Real(re) | Wide::Complex(Complex { re, .. }) => re as Self,
});
converts!(f8e4m3, f8e5m2, f16, bf16: |wide| Self::from_f32(round_to_odd(f64::narrow(wide))));
converts!(Complex<f32>, Complex<f64>: |wide| match wide {
    Wide::Complex(z) => Self::new(z.re.cast(), z.im.cast()),
    real => Self::new(Convert::narrow(real), 0.0),
});
converts!(bool: |wide| Complex::<f64>::narrow(wide) != Complex::ZERO);
