//! What operations take, and which element types go together.

use std::fmt::Display;
use std::ops::Shl;

use xp_jit::{
    Arg, Complex32, Complex64, DType, Device, Element, Result, Scalar, Strided, bail, covers,
};

use crate::ownership::Ownership;
use crate::{ArrayBase, ArrayView, Dyn, DynArray};

/// An operand: a number, `&array`, an array or a view. A number counts as an array without axes,
/// which is on any device.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a number nor an array",
    note = "pass a number, `&array`, an array or a view; copy host data with `Array::from_slice` first"
)]
pub trait ArrayLike {
    /// The type of the number, or of the elements.
    type Element;

    #[doc(hidden)]
    fn given(&self) -> Given<'_>;

    #[doc(hidden)]
    fn as_number(&self) -> Option<Self::Element> {
        None
    }
}

/// An [`ArrayLike`] without its type. It cannot be named outside, which seals that trait.
#[derive(Clone, Copy)]
pub enum Given<'a> {
    Scalar(Scalar),
    Borrowed(&'a Strided),
    /// An array that the caller has given up.
    Owned(&'a Strided),
}

impl<T: Element> ArrayLike for T {
    type Element = T;

    fn given(&self) -> Given<'_> {
        Given::Scalar((*self).into())
    }

    fn as_number(&self) -> Option<T> {
        Some(*self)
    }
}

impl<T, O: Ownership> ArrayLike for ArrayBase<T, O> {
    type Element = T;

    fn given(&self) -> Given<'_> {
        if O::OWNED { Given::Owned(&self.raw) } else { Given::Borrowed(&self.raw) }
    }
}

impl<T, O> ArrayLike for &ArrayBase<T, O> {
    type Element = T;

    fn given(&self) -> Given<'_> {
        Given::Borrowed(&self.raw)
    }
}

impl<'a> Given<'a> {
    pub(crate) fn array(self) -> Option<&'a Strided> {
        match self {
            Self::Scalar(_) => None,
            Self::Borrowed(array) | Self::Owned(array) => Some(array),
        }
    }

    pub(crate) fn arg(self) -> Arg<'a> {
        match self {
            Self::Scalar(scalar) => scalar.into(),
            Self::Borrowed(array) | Self::Owned(array) => Arg::array(array, false),
        }
    }

    pub(crate) fn dtype(self) -> DType {
        match self {
            Self::Scalar(scalar) => scalar.dtype(),
            Self::Borrowed(array) | Self::Owned(array) => array.dtype(),
        }
    }

    pub(crate) fn shape(self) -> &'a [usize] {
        self.array().map_or(&[], |array| array.layout().shape())
    }

    /// The array's, or else the current one.
    pub(crate) fn device(self) -> Result<Device> {
        self.array().map_or_else(Device::current, |array| Ok(array.device()))
    }

    /// A number is first put on `device`.
    pub(crate) fn view(self, device: Device) -> Result<ArrayView<'a, Dyn>> {
        Ok(ArrayView::from_raw(match self.array() {
            Some(array) => array.clone(),
            None => DynArray::filled(device, &[], self)?.raw,
        }))
    }

    /// Whether it broadcasts to `shape`.
    pub(crate) fn fits(self, shape: &[usize]) -> bool {
        covers(shape, self.shape())
    }

    /// As [`fits`](Self::fits), with an error that names `operation`.
    pub(crate) fn expect_fit(self, operation: &str, shape: &[usize]) -> Result<()> {
        if !self.fits(shape) {
            bail!(Shape, "`{operation}`: shape {:?} does not broadcast to {shape:?}", self.shape());
        }
        Ok(())
    }

    /// The array, if a result of this dtype may take its place, which is so only if nobody could
    /// tell. `other` is the operand beside it.
    pub(crate) fn spare(self, dtype: DType, other: Option<Given>) -> Option<&'a Strided> {
        let Self::Owned(array) = self else { return None };
        let suits = array.dtype() == dtype
            && array.layout().is_contiguous()
            && other.is_none_or(|other| other.fits(self.shape()));
        (suits && array.is_sole_owner()).then_some(array)
    }
}

pub(crate) fn expect_together(operation: &str, one: Device, other: Device) -> Result<()> {
    if one != other {
        bail!(
            Device,
            "`{operation}`: the arrays are on {one} and {other}; arrays never move by themselves"
        );
    }
    Ok(())
}

impl<T, O> ArrayBase<T, O> {
    /// For an array that is given to take a result of this shape, on this device.
    pub(crate) fn expect_result(
        &self,
        operation: &str,
        shape: &[usize],
        device: Device,
    ) -> Result<()> {
        if self.shape() != shape {
            bail!(
                Shape,
                "`{operation}`: the result has shape {shape:?}, and the output {:?}",
                self.shape()
            );
        }
        expect_together(operation, device, self.device())
    }
}

/// Element types that an operation takes together: any with itself, and a real one with the complex
/// one of its precision. All others need a [`cast`](ArrayBase::cast).
#[diagnostic::on_unimplemented(
    message = "an operation cannot take `{Self}` together with `{Other}`",
    note = "convert one side with `cast`; a literal must be of the array's kind, as `2.0` is for floats"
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
