use std::fmt;

use bytemuck::pod_read_unaligned as read;

use crate::storable::bytes_of;
use crate::{Complex32, Complex64, DType, Element, bf16, f8e4m3, f8e5m2, f16};

/// One number of any dtype, made with `From`. Kernels take it by value.
#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    dtype: DType,
    bytes: [u8; 16],
}

/// A value in a type that is wide enough for every dtype of its kind.
pub enum Wide {
    Integer(i128),
    Real(f64),
    Complex(Complex64),
}

impl Scalar {
    /// The dtype of the value that it was made from.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub(crate) fn zero(dtype: DType) -> Self {
        Self { dtype, bytes: [0; 16] }
    }

    /// `bytes` are those of one element.
    #[doc(hidden)]
    pub fn from_bytes(dtype: DType, bytes: &[u8]) -> Self {
        if dtype == DType::Bool {
            return Self::of(bytes[0] != 0);
        }
        let mut scalar = Self::zero(dtype);
        scalar.bytes[..dtype.size()].copy_from_slice(bytes);
        scalar
    }

    /// The value, if it is of this very type.
    pub(crate) fn get<T: Element>(&self) -> Option<T> {
        // SAFETY: the bytes are those of a `T`.
        (self.dtype == T::DTYPE)
            .then(|| unsafe { self.bytes.as_ptr().cast::<T>().read_unaligned() })
    }

    /// Whether a float is within `tolerance * (1 + |other|)` of `other`, or an integer equals it.
    /// NaN matches NaN.
    pub(crate) fn is_near(&self, other: &Self, tolerance: f64) -> bool {
        let near = |a: f64, b: f64| {
            a == b
                || (a.is_nan() && b.is_nan())
                || (b.is_finite() && (a - b).abs() <= tolerance * (1.0 + b.abs()))
        };
        match (self.widen(), other.widen()) {
            (Wide::Real(a), Wide::Real(b)) => near(a, b),
            (Wide::Complex(z), Wide::Complex(w)) => near(z.re, w.re) && near(z.im, w.im),
            _ => self == other,
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.dtype.size()]
    }

    fn of<T: Element>(value: T) -> Self {
        let mut scalar = Self::zero(T::DTYPE);
        scalar.bytes[..size_of::<T>()].copy_from_slice(&bytes_of(&[value]));
        scalar
    }

    pub(crate) fn widen(&self) -> Wide {
        let bytes = self.bytes();
        let unsigned = i128::from_le_bytes(self.bytes);
        let spare_bits = 128 - 8 * bytes.len();
        match self.dtype {
            DType::Bool | DType::U8 | DType::U16 | DType::U32 | DType::U64 => {
                Wide::Integer(unsigned)
            }
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => {
                Wide::Integer(unsigned << spare_bits >> spare_bits)
            }
            DType::F8E4M3 => Wide::Real(read::<f8e4m3>(bytes).into()),
            DType::F8E5M2 => Wide::Real(read::<f8e5m2>(bytes).into()),
            DType::F16 => Wide::Real(read::<f16>(bytes).into()),
            DType::BF16 => Wide::Real(read::<bf16>(bytes).into()),
            DType::F32 => Wide::Real(read::<f32>(bytes).into()),
            DType::F64 => Wide::Real(read(bytes)),
            DType::C64 => {
                let z: Complex32 = read(bytes);
                Wide::Complex(Complex64::new(z.re.into(), z.im.into()))
            }
            DType::C128 => Wide::Complex(read(bytes)),
            DType::Struct(_) => unreachable!("a scalar is a number"),
        }
    }

    /// The value as another dtype. Floats round, and anything but zero is true. `None` where an
    /// integer cannot hold the value exactly, or an imaginary part would be lost.
    #[inline]
    pub(crate) fn convert(self, to: DType) -> Option<Self> {
        match (self.dtype, to) {
            (from, to) if from == to => Some(self),
            // What a literal such as 2.5 mostly needs.
            (DType::F64, DType::F32) => self.get::<f64>().map(|x| Self::of(x as f32)),
            _ => self.convert_through_wide(to),
        }
    }

    fn convert_through_wide(self, to: DType) -> Option<Self> {
        let (z, whole) = match self.widen() {
            Wide::Integer(n) => (Complex64::from(n as f64), Some(n)),
            Wide::Real(x) => (x.into(), None),
            Wide::Complex(z) => (z, None),
        };
        let real = (z.im == 0.0).then_some(z.re);
        // The cast saturates far outside the range of every dtype.
        let integer = || whole.or(real.filter(|x| x.fract() == 0.0).map(|x| x as i128));
        // Going through f64 would round a large integer twice.
        let single = whole.map_or(z.re as f32, |n| n as f32);
        Some(match to {
            DType::Bool => Self::of(z.re != 0.0 || z.im != 0.0),
            DType::I8 => Self::of(i8::try_from(integer()?).ok()?),
            DType::I16 => Self::of(i16::try_from(integer()?).ok()?),
            DType::I32 => Self::of(i32::try_from(integer()?).ok()?),
            DType::I64 => Self::of(i64::try_from(integer()?).ok()?),
            DType::U8 => Self::of(u8::try_from(integer()?).ok()?),
            DType::U16 => Self::of(u16::try_from(integer()?).ok()?),
            DType::U32 => Self::of(u32::try_from(integer()?).ok()?),
            DType::U64 => Self::of(u64::try_from(integer()?).ok()?),
            DType::F8E4M3 => Self::of(f8e4m3::from_f32(round_to_odd(real?))),
            DType::F8E5M2 => Self::of(f8e5m2::from_f32(round_to_odd(real?))),
            DType::F16 => Self::of(f16::from_f32(round_to_odd(real?))),
            DType::BF16 => Self::of(bf16::from_f32(round_to_odd(real?))),
            DType::F32 => Self::of(real.and(Some(single))?),
            DType::F64 => Self::of(real?),
            DType::C64 => Self::of(Complex32::new(single, z.im as f32)),
            DType::C128 => Self::of(z),
            DType::Struct(_) => return None,
        })
    }
}

/// An `f32` that rounds to 16 bits or fewer as `x` itself would: an inexact one is marked in its last bit,
/// so that it cannot land on a tie.
pub(crate) fn round_to_odd(x: f64) -> f32 {
    let nearest = x as f32;
    if f64::from(nearest) == x || x.is_nan() {
        return nearest;
    }
    f32::from_bits((nearest.to_bits() - u32::from(f64::from(nearest).abs() > x.abs())) | 1)
}

macro_rules! scalar_from {
    ($($from:ty $(as $dtype:ty)?),*) => {$(
        impl From<$from> for Scalar {
            fn from(value: $from) -> Self {
                Self::of(value $(as $dtype)?)
            }
        }
    )*};
}

scalar_from!(bool, i8, i16, i32, i64, u8, u16, u32, u64, isize as i64, usize as u64);
scalar_from!(f8e4m3, f8e5m2, f16, bf16, f32, f64, Complex32, Complex64);

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.widen() {
            Wide::Integer(n) if self.dtype == DType::Bool => write!(f, "{}", n != 0),
            Wide::Integer(n) => write!(f, "{n}"),
            Wide::Real(x) if self.dtype == DType::F64 => write!(f, "{x:?}"),
            Wide::Real(x) => write!(f, "{:?}", x as f32),
            Wide::Complex(z) => write!(f, "{z}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn convert<T: Element>(value: impl Into<Scalar>) -> Option<Scalar> {
        value.into().convert(T::DTYPE)
    }

    #[test]
    fn integers_take_only_what_they_hold_exactly() {
        assert_eq!(convert::<u8>(255), Some(255u8.into()));
        assert_eq!(convert::<i64>(-3i8), Some((-3i64).into()));
        assert_eq!(convert::<i32>(-2.0), Some((-2).into()));
        assert_eq!(convert::<i64>(i64::MAX as u64), Some(i64::MAX.into()));
        assert_eq!(convert::<u8>(256), None);
        assert_eq!(convert::<u64>(-1), None);
        for inexact in [2.7, f64::NAN, f64::INFINITY, 2f64.powi(63), 1e300] {
            assert_eq!(convert::<i64>(inexact), None, "{inexact}");
        }
    }

    #[test]
    fn floats_round_once() {
        let just_over_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(convert::<f16>(just_over_a_tie), Some(f16::from_bits(0x3c01).into()));
        assert_eq!(convert::<f16>(1e300), Some(f16::INFINITY.into()));
        let large = (1i64 << 60) + (1 << 36) + 1;
        assert_eq!(convert::<f32>(large), Some((2f32.powi(60) + 2f32.powi(37)).into()));
    }

    #[test]
    fn an_imaginary_part_is_never_dropped() {
        assert_eq!(convert::<f32>(Complex64::new(1.0, 2.0)), None);
        assert_eq!(convert::<f32>(Complex64::new(1.0, 0.0)), Some(1f32.into()));
        assert_eq!(convert::<bool>(Complex64::new(0.0, 2.0)), Some(true.into()));
    }
}
