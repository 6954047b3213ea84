//! Generic code over the floating-point types.

use std::f64::consts::FRAC_2_SQRT_PI;
use std::fmt::Display;
use std::ops::{
    Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign,
};

use crate::{Element, bf16, f16};

/// `$wide` is the type that `$ty` computes in.
macro_rules! floats {
    ($constants:tt $methods:tt $tests:tt) => {
        floats!(@trait $constants $methods $tests);
        floats!(@impl f16, f32, $constants $methods $tests);
        floats!(@impl bf16, f32, $constants $methods $tests);
        floats!(@impl f32, f32, $constants $methods $tests);
        floats!(@impl f64, f64, $constants $methods $tests);
    };
    (@trait [$($constant:ident)*] [$($method:ident($($more:ident),*))*] [$($test:ident)*]) => {
        /// [`f16`](struct@f16), [`bf16`], `f32` and `f64`, with the constants and methods of `f32`.
        /// The 16-bit types compute in `f32`, and round the result.
        pub trait Float:
            Element<Sum = Self, Quotient = Self, Inexact = Self, Real = Self, Norm = Self>
            + PartialOrd + Display + Neg<Output = Self>
            + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
            + Rem<Output = Self> + AddAssign + SubAssign + MulAssign + DivAssign + RemAssign
        {
            $(
                #[doc = concat!("As [`f32::", stringify!($constant), "`].")]
                const $constant: Self;
            )*
            $(
                #[doc = concat!("As [`f32::", stringify!($method), "`].")]
                fn $method(self $(, $more: Self)*) -> Self;
            )*
            $(
                #[doc = concat!("As [`f32::", stringify!($test), "`].")]
                fn $test(self) -> bool;
            )*

            /// As [`f32::powi`].
            fn powi(self, exponent: i32) -> Self;

            /// As [`f32::sin_cos`].
            fn sin_cos(self) -> (Self, Self) {
                (self.sin(), self.cos())
            }

            /// The error function.
            fn erf(self) -> Self {
                libm::erf(self.cast()).cast()
            }

            /// `1 - self.erf()`, without the cancellation.
            fn erfc(self) -> Self {
                libm::erfc(self.cast()).cast()
            }

            /// The inverse of [`erf`](Self::erf). It is infinite at -1 and 1, and NaN beyond.
            fn erf_inv(self) -> Self {
                erf_inv(self.cast()).cast()
            }

            /// The logarithm of the absolute value of the gamma function.
            fn ln_gamma(self) -> Self {
                libm::lgamma(self.cast()).cast()
            }

            /// `1 / self.sqrt()`, which is a single instruction for a GPU's `f32`.
            fn rsqrt(self) -> Self {
                self.cast::<f64>().sqrt().recip().cast()
            }

            /// `1 / (1 + exp(-self))`.
            fn sigmoid(self) -> Self {
                (1.0 + (-self.cast::<f64>()).exp()).recip().cast()
            }
        }
    };
    (@impl $ty:ty, $wide:ty, [$($constant:ident)*] [$($method:ident($($more:ident),*))*] [$($test:ident)*]) => {
        impl Float for $ty {
            $(const $constant: Self = Self::$constant;)*
            $(fn $method(self $(, $more: Self)*) -> Self {
                Narrow::narrow(<$wide>::from(self).$method($($more.into()),*))
            })*
            $(fn $test(self) -> bool {
                Self::$test(self)
            })*

            fn powi(self, exponent: i32) -> Self {
                Narrow::narrow(<$wide>::from(self).powi(exponent))
            }
        }
    };
}

floats! {
    [EPSILON INFINITY MAX MIN MIN_POSITIVE NAN NEG_INFINITY]
    [
        abs() acos() acosh() asin() asinh() atan() atan2(other) atanh() cbrt() ceil() clamp(low, high)
        copysign(sign) cos() cosh() div_euclid(divisor) exp() exp2() exp_m1() floor() fract()
        hypot(other) ln() ln_1p() log(base) log10() log2() max(other) min(other) mul_add(by, plus)
        powf(exponent) recip() rem_euclid(divisor) round() round_ties_even() signum() sin() sinh()
        sqrt() tan() tanh() to_degrees() to_radians() trunc()
    ]
    [is_finite is_infinite is_nan is_normal is_sign_negative is_sign_positive]
}

/// By Newton's method. Near 1 it works on the logarithm of `erfc`, which keeps the digits and is nearly a parabola.
fn erf_inv(y: f64) -> f64 {
    let size = y.abs();
    if size >= 1.0 {
        return if size == 1.0 { y * f64::INFINITY } else { f64::NAN };
    }
    let is_central = size <= 0.5;
    let start = if is_central { size / FRAC_2_SQRT_PI } else { (-(1.0 - size).ln()).sqrt() };
    let step = |x: f64, _| {
        let (slope, rest) = (FRAC_2_SQRT_PI * (-x * x).exp(), libm::erfc(x));
        let excess =
            if is_central { libm::erf(x) - size } else { ((1.0 - size) / rest).ln() * rest };
        x - excess / slope
    };
    (0..7).fold(start, step).copysign(y)
}

trait Narrow<To> {
    fn narrow(self) -> To;
}

impl<T> Narrow<T> for T {
    fn narrow(self) -> T {
        self
    }
}

impl Narrow<f16> for f32 {
    fn narrow(self) -> f16 {
        f16::from_f32(self)
    }
}

impl Narrow<bf16> for f32 {
    fn narrow(self) -> bf16 {
        bf16::from_f32(self)
    }
}
