//! The functions of numbers. Each means what Rust's method of its name does.

use crate::Type;

/// Hands the table of functions to a macro. It is grouped by the types that the first operand can have. A row gives
/// the variant, the name, the types of the further operands, and that of the result.
#[doc(hidden)]
#[macro_export]
macro_rules! with_math_table {
    ($then:ident) => {
        $then! {
            Inexact {
                Acos acos() Same; Acosh acosh() Same; Asin asin() Same; Asinh asinh() Same; Atan atan() Same;
                Atanh atanh() Same; Cbrt cbrt() Same; Cos cos() Same; Cosh cosh() Same; Exp exp() Same;
                Exp2 exp2() Same; Ln ln() Same; Log log(Real) Same; Log10 log10() Same; Log2 log2() Same;
                Powf powf(Real) Same; Powi powi(I32) Same; Sin sin() Same; Sinh sinh() Same; Sqrt sqrt() Same;
                Tan tan() Same; Tanh tanh() Same; IsFinite is_finite() Bool; IsInfinite is_infinite() Bool;
                IsNan is_nan() Bool; IsNormal is_normal() Bool;
            }
            Floats {
                Atan2 atan2(Same) Same; Ceil ceil() Same; Copysign copysign(Same) Same; Erf erf() Same;
                Erfc erfc() Same; ExpM1 exp_m1() Same; Floor floor() Same; Fract fract() Same; Hypot hypot(Same) Same;
                Ln1p ln_1p() Same; MulAdd mul_add(Same, Same) Same; Recip recip() Same; Round round() Same;
                RoundTiesEven round_ties_even() Same; ToDegrees to_degrees() Same; ToRadians to_radians() Same;
                Trunc trunc() Same; ToBits to_bits() Unsigned; IsSignNegative is_sign_negative() Bool;
                IsSignPositive is_sign_positive() Bool; IsSubnormal is_subnormal() Bool;
                Digamma digamma() Same; ErfInv erf_inv() Same; LnGamma ln_gamma() Same; Rsqrt rsqrt() Same;
                Sigmoid sigmoid() Same;
            }
            Ordered { Clamp clamp(Same, Same) Same; Max max(Same) Same; Min min(Same) Same; }
            Reals { DivEuclid div_euclid(Same) Same; RemEuclid rem_euclid(Same) Same; }
            SignedReals { Abs abs() Same; Signum signum() Same; }
            Integers {
                AbsDiff abs_diff(Same) Unsigned; CheckedAdd checked_add(Same) Checked;
                CheckedDiv checked_div(Same) Checked; CheckedMul checked_mul(Same) Checked;
                CheckedNeg checked_neg() Checked; CheckedRem checked_rem(Same) Checked;
                CheckedSub checked_sub(Same) Checked; CountOnes count_ones() U32; CountZeros count_zeros() U32;
                Ilog10 ilog10() U32; Ilog2 ilog2() U32; Isqrt isqrt() Same; LeadingOnes leading_ones() U32;
                LeadingZeros leading_zeros() U32; OverflowingAdd overflowing_add(Same) Flagged;
                OverflowingMul overflowing_mul(Same) Flagged; OverflowingSub overflowing_sub(Same) Flagged;
                Pow pow(U32) Same; ReverseBits reverse_bits() Same; RotateLeft rotate_left(U32) Same;
                RotateRight rotate_right(U32) Same; SaturatingAdd saturating_add(Same) Same;
                SaturatingMul saturating_mul(Same) Same; SaturatingSub saturating_sub(Same) Same;
                SwapBytes swap_bytes() Same; TrailingOnes trailing_ones() U32; TrailingZeros trailing_zeros() U32;
                WrappingDiv wrapping_div(Same) Same; WrappingRem wrapping_rem(Same) Same;
            }
            SignedIntegers {
                CastUnsigned cast_unsigned() Unsigned; IsNegative is_negative() Bool; IsPositive is_positive() Bool;
                UnsignedAbs unsigned_abs() Unsigned; WrappingAbs wrapping_abs() Same;
            }
            UnsignedIntegers {
                CastSigned cast_signed() Signed; DivCeil div_ceil(Same) Same; IsMultipleOf is_multiple_of(Same) Bool;
                IsPowerOfTwo is_power_of_two() Bool; NextMultipleOf next_multiple_of(Same) Same;
                NextPowerOfTwo next_power_of_two() Same; WrappingAddSigned wrapping_add_signed(Signed) Same;
            }
            Complexes {
                Arg arg() Real; Conj conj() Same; Inv inv() Same; L1Norm l1_norm() Real; Norm norm() Real;
                NormSqr norm_sqr() Real; Powc powc(Same) Same; Powu powu(U32) Same; Scale scale(Real) Same;
                Unscale unscale(Real) Same;
            }
        }
    };
}

/// The types that a function's first operand can have.
#[derive(Clone, Copy)]
enum Domain {
    Inexact,
    Floats,
    Ordered,
    Reals,
    SignedReals,
    Integers,
    SignedIntegers,
    UnsignedIntegers,
    Complexes,
}

impl Domain {
    fn has(self, ty: &Type) -> bool {
        match self {
            Self::Inexact => ty.is_float() || ty.is_complex(),
            Self::Floats => ty.is_float(),
            Self::Ordered => ty.is_number() && !ty.is_complex(),
            Self::Reals => ty.is_float() || ty.is_integer(),
            Self::SignedReals => ty.is_float() || ty.is_signed(),
            Self::Integers => ty.is_integer(),
            Self::SignedIntegers => ty.is_signed(),
            Self::UnsignedIntegers => ty.is_unsigned(),
            Self::Complexes => ty.is_complex(),
        }
    }
}

/// How the type of a further operand, or of the result, follows from that of the first operand.
#[derive(Clone, Copy)]
enum Derived {
    Same,
    Real,
    Signed,
    Unsigned,
    Bool,
    I32,
    U32,
    Checked,
    Flagged,
}

impl Derived {
    fn from(self, first: &Type) -> Type {
        match self {
            Self::Same => first.clone(),
            Self::Real => first.real(),
            Self::Signed => first.integer(true),
            Self::Unsigned => first.integer(false),
            Self::Bool => Type::Bool,
            Self::I32 => Type::I32,
            Self::U32 => Type::U32,
            Self::Checked => Type::Option(first.clone().into()),
            Self::Flagged => Type::Tuple([first.clone(), Type::Bool].into()),
        }
    }
}

macro_rules! define {
    ($($domain:ident { $($variant:ident $name:ident($($more:ident),*) $result:ident;)* })*) => {
        /// A function of numbers, which means what Rust's method of its name does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Math {
            $($(#[doc = concat!("`", stringify!($name), "`")] $variant,)*)*
        }

        impl Math {
            /// The function that has the name of this method of Rust's, such as `"sqrt"`.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($(stringify!($name) => Some(Self::$variant),)*)*
                    _ => None,
                }
            }

            /// The name of Rust's method.
            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => stringify!($name),)*)*
                }
            }

            fn signature(self) -> (Domain, &'static [Derived], Derived) {
                match self {
                    $($(Self::$variant => (Domain::$domain, &[$(Derived::$more),*], Derived::$result),)*)*
                }
            }
        }
    };
}

with_math_table!(define);

impl Math {
    /// The type of the result, or `None` if the function does not take such operands.
    pub(crate) fn result(self, operands: &[&Type]) -> Option<Type> {
        let ((domain, more, result), (first, others)) = (self.signature(), operands.split_first()?);
        let fit = || more.iter().map(|rule| rule.from(first)).eq(others.iter().copied().cloned());
        (domain.has(first) && fit()).then(|| result.from(first))
    }

    pub(crate) fn may_fail(self, first: &Type) -> bool {
        use Math::*;
        match self {
            DivEuclid | RemEuclid => first.is_integer(),
            Clamp | Ilog10 | Ilog2 | Isqrt => true,
            _ => matches!(self, WrappingDiv | WrappingRem | DivCeil | NextMultipleOf),
        }
    }
}
