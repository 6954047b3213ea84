//! The special functions of floats. Narrow floats compute in `f32`.

use xp_jit::{Float, Result};

use crate::builtin::{Formula, PLAIN, SPECIAL};
use crate::operand::Given;
use crate::{Array, ArrayBase};

/// A row has the C++ function, its header, and an argument and its result for the example.
macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident = $function:literal, $header:ident, $given:literal => $result:literal;)*) => {
        impl<T: Float, O> ArrayBase<T, O> {$(
            $(#[$doc])*
            #[doc = example!(concat!(
                "let y = Array::<f64>::scalar(", stringify!($given), ")?.", stringify!($name), "()?;\n",
                "assert!((y.item()? - ", stringify!($result), ").abs() < 1e-4);"
            ))]
            pub fn $name(&self) -> Result<Array<T>> {
                static FORMULA: Formula = Formula::new(stringify!($name), concat!($function, "(op::Wide<A>(a))"), $header);
                FORMULA.unary(Given::Borrowed(&self.raw))
            }
        )*}
    };
}

functions! {
    /// The error function.
    erf = "erf", PLAIN, 1.0 => 0.8427;
    /// `1 - erf(x)`, which is accurate for large `x` too.
    erfc = "erfc", PLAIN, 1.0 => 0.1573;
    /// The inverse of [`erf`](Self::erf).
    #[doc(alias = "erfinv")]
    erf_inv = "erfinv", PLAIN, 0.5 => 0.4769;
    /// The chance that a standard normal variable is below `x`.
    #[doc(alias = "ndtr")]
    normal_cdf = "normcdf", PLAIN, 1.0 => 0.8413;
    /// The inverse of [`normal_cdf`](Self::normal_cdf).
    #[doc(alias = "ndtri")]
    normal_cdf_inv = "normcdfinv", PLAIN, 0.975 => 1.96;
    /// The gamma function.
    gamma = "tgamma", PLAIN, 5.0 => 24.0;
    /// The logarithm of the gamma function's absolute value.
    #[doc(alias = "gammaln", alias = "lgamma")]
    ln_gamma = "lgamma", PLAIN, 3.0 => 0.6931;
    /// The derivative of [`ln_gamma`](Self::ln_gamma).
    #[doc(alias = "psi")]
    digamma = "op::digamma", SPECIAL, 2.0 => 0.4228;
    /// `1 / (1 + exp(-x))`.
    #[doc(alias = "expit")]
    sigmoid = "op::sigmoid", SPECIAL, 0.0 => 0.5;
    /// The inverse of [`sigmoid`](Self::sigmoid).
    logit = "op::logit", SPECIAL, 0.75 => 1.0986;
    /// `sin(πx) / (πx)`, which is 1 at 0.
    sinc = "op::sinc", SPECIAL, 0.5 => 0.6366;
    /// The Bessel function of the first kind and the order 0.
    bessel_j0 = "j0", PLAIN, 1.0 => 0.7652;
    /// The Bessel function of the first kind and the order 1.
    bessel_j1 = "j1", PLAIN, 1.0 => 0.4401;
    /// The Bessel function of the second kind and the order 0.
    bessel_y0 = "y0", PLAIN, 1.0 => 0.0883;
    /// The Bessel function of the second kind and the order 1.
    bessel_y1 = "y1", PLAIN, 3.0 => 0.3247;
    /// The modified Bessel function of the first kind and the order 0.
    bessel_i0 = "cyl_bessel_i0", PLAIN, 1.0 => 1.2661;
    /// The modified Bessel function of the first kind and the order 1.
    bessel_i1 = "cyl_bessel_i1", PLAIN, 1.0 => 0.5652;
}
