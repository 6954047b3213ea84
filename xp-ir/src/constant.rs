//! Values that are known when a function is built.

use std::sync::Arc;

use crate::Type;

/// A value that is known when the function is built. Numbers convert to it with `into()`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    ty: Type,
    data: Data,
}

/// What a [`Constant`] holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    /// The bits of a `Bool`, an integer or a real float, with zeros above them.
    Bits(u64),
    /// The parts of an aggregate.
    Parts(Arc<[Constant]>),
    /// A reference to the first of these values, which lie side by side while the kernel runs.
    Stored(Arc<[Constant]>),
    /// The numbers of some axes, or `None` for all.
    Axes(Option<Arc<[i64]>>),
    /// A value that the program never looks at, such as that in a `None`.
    Undefined,
}

impl Constant {
    /// Puts a constant together from its type and its data.
    ///
    /// # Safety
    ///
    /// The data is that of a value of the type. If it is [`Data::Undefined`], no reference in it is followed.
    pub unsafe fn new(ty: Type, data: Data) -> Self {
        Self { ty, data }
    }

    /// The `Bool`, integer or real float of the type `ty` that has the low bits of `bits`, or `None` for another type.
    pub fn from_bits(ty: Type, bits: u64) -> Option<Self> {
        let mask =
            if ty == Type::Bool { 1 } else { u64::MAX >> 64usize.checked_sub(8 * ty.size())? };
        (ty.is_number() && !ty.is_complex()).then_some(Self { ty, data: Data::Bits(bits & mask) })
    }

    /// The axes that have these numbers. Negative ones count from the last.
    pub fn axes(numbers: &[i64]) -> Self {
        Self { ty: Type::Axes, data: Data::Axes(Some(numbers.into())) }
    }

    /// All axes.
    pub fn all_axes() -> Self {
        Self { ty: Type::Axes, data: Data::Axes(None) }
    }

    pub(crate) fn undefined(ty: Type) -> Self {
        Self { ty, data: Data::Undefined }
    }

    /// The type of the constant.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// What the constant holds.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// The value of an integer, or 0 or 1 for a `Bool`.
    pub fn integer(&self) -> Option<i128> {
        let Data::Bits(bits) = self.data else { return None };
        let unused = 64 - 8 * self.ty.size();
        match &self.ty {
            ty if ty.is_float() => None,
            ty if ty.is_signed() => Some(((bits << unused) as i64 >> unused).into()),
            _ => Some(bits.into()),
        }
    }

    /// One part of an aggregate.
    pub(crate) fn part(&self, position: usize) -> Option<Self> {
        match &self.data {
            Data::Parts(parts) => parts.get(position).cloned(),
            _ => self.ty.part(position).map(Self::undefined),
        }
    }
}

macro_rules! from_numbers {
    ($($rust:ty => $ty:ident, $bits:expr;)*) => {$(
        impl From<$rust> for Constant {
            fn from(number: $rust) -> Self {
                let bits: fn($rust) -> u64 = $bits;
                Self::from_bits(Type::$ty, bits(number)).expect("the type is a real number")
            }
        }
    )*};
}

from_numbers! {
    bool => Bool, u64::from;
    i8 => I8, |n| n as u64;
    i16 => I16, |n| n as u64;
    i32 => I32, |n| n as u64;
    i64 => I64, |n| n as u64;
    isize => I64, |n| n as u64;
    u8 => U8, u64::from;
    u16 => U16, u64::from;
    u32 => U32, u64::from;
    u64 => U64, |n| n;
    usize => U64, |n| n as u64;
    f32 => F32, |x| x.to_bits().into();
    f64 => F64, f64::to_bits;
}
