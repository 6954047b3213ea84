//! Elementwise functions of one array. Each gives a new array in C order, on the same device.

use std::ops::Sub;

use xp_jit::{Arg, DType, Element, Result, bail};

use crate::builtin::{CAST, Formula, Map, PARTS, PLAIN, POWER, map};
use crate::operand::Given;
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayView};

/// A row has the bounds on the elements, the type of the result, and the expression and header of a
/// `Formula`. All elements but `bool` have `Sub`, and all but the complex ones `PartialOrd`.
macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident: [$($bound:tt)*] -> $result:tt = $code:literal, $header:ident;)*) => {
        impl<T: Element, O> ArrayBase<T, O> {$(
            $(#[$doc])*
            pub fn $name(&self) -> Result<Array<result!($result of T)>>
            where
                T: $($bound)*,
            {
                static FORMULA: Formula = Formula::new(stringify!($name), $code, $header);
                FORMULA.unary(Given::Borrowed(&self.raw))
            }
        )*}
    };
}

unary! {
    /// The absolute value. That of the least signed integer is itself.
    #[doc = example!("assert_eq!(array![-2i32, 3]?.abs()?.to_vec()?, [2, 3]);")]
    abs: [] -> Real = "op::magnitude(a)", PARTS;
    /// -1, 0, 1 or NaN. For a complex number other than 0 it is `z / |z|`.
    #[doc = example!("assert_eq!(array![-2, 0, 3]?.sign()?.to_vec()?, [-1, 0, 1]);")]
    sign: [Sub] -> Same = "op::sign(a)", PARTS;
    /// `x * x`.
    #[doc = example!("assert_eq!(array![-2, 3]?.square()?.to_vec()?, [4, 9]);")]
    square: [Sub] -> Same = "op::Ring<A>(a) * op::Ring<A>(a)", PLAIN;
    /// `1 / x`.
    #[doc = example!("assert_eq!(array![4i32, -2]?.recip()?.to_vec()?, [0.25, -0.5]);")]
    #[doc(alias = "reciprocal")]
    recip: [] -> Quotient = "op::Wide<Z>(1) / op::Wide<Z>(a)", PLAIN;

    /// The square root.
    #[doc = example!("assert!((array![2.0f32]?.sqrt()?.item()? - 1.4142).abs() < 1e-4);")]
    sqrt: [] -> Inexact = "sqrt(op::Wide<Z>(a))", PLAIN;
    /// The cube root.
    #[doc = example!("assert!((array![-8.0f32]?.cbrt()?.item()? + 2.0).abs() < 1e-4);")]
    cbrt: [PartialOrd] -> Inexact = "cbrt(op::Wide<Z>(a))", PLAIN;
    /// e to the power of each element.
    #[doc = example!("assert!((array![2.0f32]?.exp()?.item()? - 7.3891).abs() < 1e-4);")]
    exp: [] -> Inexact = "exp(op::Wide<Z>(a))", PLAIN;
    /// 2 to the power of each element.
    #[doc = example!("assert!((array![3.0f32]?.exp2()?.item()? - 8.0).abs() < 1e-4);")]
    exp2: [PartialOrd] -> Inexact = "exp2(op::Wide<Z>(a))", PLAIN;
    /// `exp(x) - 1`, which is accurate near 0 too.
    #[doc = example!("assert!((array![0.1f32]?.exp_m1()?.item()? - 0.1052).abs() < 1e-4);")]
    #[doc(alias = "expm1")]
    exp_m1: [] -> Inexact = "expm1(op::Wide<Z>(a))", PLAIN;
    /// The natural logarithm.
    #[doc = example!("assert!((array![5.0f32]?.ln()?.item()? - 1.6094).abs() < 1e-4);")]
    #[doc(alias = "log")]
    ln: [] -> Inexact = "log(op::Wide<Z>(a))", PLAIN;
    /// `ln(1 + x)`, which is accurate near 0 too.
    #[doc = example!("assert!((array![0.1f32]?.ln_1p()?.item()? - 0.0953).abs() < 1e-4);")]
    #[doc(alias = "log1p")]
    ln_1p: [] -> Inexact = "log1p(op::Wide<Z>(a))", PLAIN;
    /// The logarithm to the base 2.
    #[doc = example!("assert!((array![8.0f32]?.log2()?.item()? - 3.0).abs() < 1e-4);")]
    log2: [] -> Inexact = "log2(op::Wide<Z>(a))", PLAIN;
    /// The logarithm to the base 10.
    #[doc = example!("assert!((array![1000.0f32]?.log10()?.item()? - 3.0).abs() < 1e-4);")]
    log10: [] -> Inexact = "log10(op::Wide<Z>(a))", PLAIN;

    /// The sine of radians.
    #[doc = example!("assert!((array![0.5f32]?.sin()?.item()? - 0.4794).abs() < 1e-4);")]
    sin: [] -> Inexact = "sin(op::Wide<Z>(a))", PLAIN;
    /// The cosine of radians.
    #[doc = example!("assert!((array![0.5f32]?.cos()?.item()? - 0.8776).abs() < 1e-4);")]
    cos: [] -> Inexact = "cos(op::Wide<Z>(a))", PLAIN;
    /// The tangent of radians.
    #[doc = example!("assert!((array![0.5f32]?.tan()?.item()? - 0.5463).abs() < 1e-4);")]
    tan: [] -> Inexact = "tan(op::Wide<Z>(a))", PLAIN;
    /// The inverse sine.
    #[doc = example!("assert!((array![0.5f32]?.asin()?.item()? - 0.5236).abs() < 1e-4);")]
    asin: [] -> Inexact = "asin(op::Wide<Z>(a))", PLAIN;
    /// The inverse cosine.
    #[doc = example!("assert!((array![0.5f32]?.acos()?.item()? - 1.0472).abs() < 1e-4);")]
    acos: [] -> Inexact = "acos(op::Wide<Z>(a))", PLAIN;
    /// The inverse tangent.
    #[doc = example!("assert!((array![0.5f32]?.atan()?.item()? - 0.4636).abs() < 1e-4);")]
    atan: [] -> Inexact = "atan(op::Wide<Z>(a))", PLAIN;
    /// The hyperbolic sine.
    #[doc = example!("assert!((array![0.5f32]?.sinh()?.item()? - 0.5211).abs() < 1e-4);")]
    sinh: [] -> Inexact = "sinh(op::Wide<Z>(a))", PLAIN;
    /// The hyperbolic cosine.
    #[doc = example!("assert!((array![0.5f32]?.cosh()?.item()? - 1.1276).abs() < 1e-4);")]
    cosh: [] -> Inexact = "cosh(op::Wide<Z>(a))", PLAIN;
    /// The hyperbolic tangent.
    #[doc = example!("assert!((array![0.5f32]?.tanh()?.item()? - 0.4621).abs() < 1e-4);")]
    tanh: [] -> Inexact = "tanh(op::Wide<Z>(a))", PLAIN;
    /// The inverse hyperbolic sine.
    #[doc = example!("assert!((array![0.5f32]?.asinh()?.item()? - 0.4812).abs() < 1e-4);")]
    asinh: [] -> Inexact = "asinh(op::Wide<Z>(a))", PLAIN;
    /// The inverse hyperbolic cosine.
    #[doc = example!("assert!((array![2.0f32]?.acosh()?.item()? - 1.317).abs() < 1e-4);")]
    acosh: [] -> Inexact = "acosh(op::Wide<Z>(a))", PLAIN;
    /// The inverse hyperbolic tangent.
    #[doc = example!("assert!((array![0.5f32]?.atanh()?.item()? - 0.5493).abs() < 1e-4);")]
    atanh: [] -> Inexact = "atanh(op::Wide<Z>(a))", PLAIN;

    /// Rounded down.
    #[doc = example!("assert_eq!(array![-1.5f32, 2.5]?.floor()?.to_vec()?, [-2.0, 2.0]);")]
    floor: [PartialOrd] -> Same = "op::is_whole<A> ? a : Z(floor(op::Wide<A>(a)))", PLAIN;
    /// Rounded up.
    #[doc = example!("assert_eq!(array![-1.5f32, 2.5]?.ceil()?.to_vec()?, [-1.0, 3.0]);")]
    ceil: [PartialOrd] -> Same = "op::is_whole<A> ? a : Z(ceil(op::Wide<A>(a)))", PLAIN;
    /// Rounded towards 0.
    #[doc = example!("assert_eq!(array![-1.5f32, 2.5]?.trunc()?.to_vec()?, [-1.0, 2.0]);")]
    trunc: [PartialOrd] -> Same = "op::is_whole<A> ? a : Z(trunc(op::Wide<A>(a)))", PLAIN;
    /// The nearest whole number, and of two the even one: NumPy's `round`.
    #[doc = example!("assert_eq!(array![-1.5f32, 2.5]?.round_ties_even()?.to_vec()?, [-2.0, 2.0]);")]
    #[doc(alias = "round", alias = "rint")]
    round_ties_even: [Sub] -> Same = "op::is_whole<A> ? a : Z(rint(op::Wide<A>(a)))", PLAIN;

    /// Whether it is NaN, or either of its parts is.
    #[doc = example!("assert_eq!(array![1.0f32, f32::INFINITY, f32::NAN]?.is_nan()?.to_vec()?, [false, false, true]);")]
    #[doc(alias = "isnan")]
    is_nan: [] -> bool = "a != a", PLAIN;
    /// Whether it is infinite, or either of its parts is.
    #[doc = example!("assert_eq!(array![1.0f32, f32::INFINITY, f32::NAN]?.is_infinite()?.to_vec()?, [false, true, false]);")]
    #[doc(alias = "isinf")]
    is_infinite: [] -> bool = "!op::is_whole<A> && isinf(op::Wide<A>(a))", PLAIN;
    /// Whether it is neither infinite nor NaN.
    #[doc = example!("assert_eq!(array![1.0f32, f32::INFINITY, f32::NAN]?.is_finite()?.to_vec()?, [true, false, false]);")]
    #[doc(alias = "isfinite")]
    is_finite: [] -> bool = "op::is_whole<A> || isfinite(op::Wide<A>(a))", PLAIN;
    /// Whether the sign is negative, as that of -0.0 is.
    #[doc = example!("assert_eq!(array![-0.0f32, 0.0]?.is_sign_negative()?.to_vec()?, [true, false]);")]
    #[doc(alias = "signbit")]
    is_sign_negative: [PartialOrd] -> bool = "signbit(op::Wide<A>(a))", PLAIN;

    /// A copy of the real parts.
    #[doc = example!("assert_eq!(array![Complex32::new(3.0, -4.0)]?.real()?.to_vec()?, [3.0]);")]
    real: [] -> Real = "op::re(a)", PARTS;
    /// A copy of the imaginary parts, which for real numbers are 0.
    #[doc = example!("assert_eq!(array![Complex32::new(3.0, -4.0)]?.imag()?.to_vec()?, [-4.0]);")]
    imag: [] -> Real = "op::im(a)", PARTS;
    /// The complex conjugate.
    #[doc = example!("assert_eq!(array![Complex32::new(3.0, -4.0)]?.conj()?.to_vec()?, [Complex32::new(3.0, 4.0)]);")]
    conj: [Sub] -> Same = "op::conjugate(a)", PARTS;
    /// The angle from the positive real axis, from -π to π.
    #[doc = example!("assert!((array![Complex32::I]?.angle()?.item()?.to_degrees() - 90.0).abs() < 1e-4);")]
    #[doc(alias = "arg")]
    angle: [Sub] -> Angle = "atan2(op::Wide<Z>(op::im(a)), op::Wide<Z>(op::re(a)))", PARTS;
}

impl<T: Element, O> ArrayBase<T, O> {
    /// Each element to a whole power. Integers wrap, and a negative power of one is truncated.
    #[doc = example!("assert_eq!(array![2.0f32, -4.0]?.powi(-2)?.to_vec()?, [0.25, 0.0625]);")]
    pub fn powi(&self, exponent: i32) -> Result<Array<T>>
    where
        T: Sub,
    {
        static POWI: Map = Map::new(|| {
            map(
                "powi",
                ["T x, int32 exponent", "T z"],
                "z = T(op::whole_power<T>(x, exponent))",
                POWER,
            )
        });
        POWI.call([Arg::from(self), exponent.into()])
    }
}

impl<T, O> ArrayBase<T, O> {
    /// A copy with each element converted as [`Element::cast`] converts it: a float that an integer
    /// cannot hold saturates, and NaN becomes 0.
    #[doc = example!("assert_eq!(array![-1.5f32, 300.0]?.cast::<u8>()?.to_vec()?, [0, 255]);")]
    /// # Errors
    ///
    /// If the elements are structs.
    #[doc(alias = "astype")]
    pub fn cast<To: Element>(&self) -> Result<Array<To>> {
        match self.dtype() {
            dtype if dtype == To::DTYPE => Ok(Array::from_raw(self.to_owned()?.raw)),
            dtype @ DType::Struct(_) => {
                bail!(DType, "`cast` cannot turn the struct {dtype} into {}", To::DTYPE)
            }
            _ => CAST_TO.unary(Given::Borrowed(&self.raw)),
        }
    }

    /// The elements as `To`. The view shows a copy unless they have that dtype already.
    pub(crate) fn viewed_as_type<To: Element>(&self) -> Result<ArrayView<'_, To>> {
        Ok(ArrayView::from_raw(if self.dtype() == To::DTYPE {
            self.raw.clone()
        } else {
            self.cast::<To>()?.raw
        }))
    }

    /// As [`cast`](Self::cast), to a dtype that is known only at run time.
    pub(crate) fn converted(&self, dtype: xp_jit::DType) -> Result<crate::DynArray> {
        let mut copy = crate::DynArray::unfilled(self.device(), dtype, self.shape())?;
        copy.convert_from(self).map(|()| copy)
    }

    /// Overwrites the elements with those of `source`, converted as by [`cast`](Self::cast).
    pub(crate) fn convert_from<S, P>(&mut self, source: &ArrayBase<S, P>) -> Result<()>
    where
        O: Mutable,
    {
        CAST_TO.unary_into(source.into(), self.into())
    }
}

static CAST_TO: Formula = Formula::new("cast", "op::convert<Z, A>(a)", CAST);
