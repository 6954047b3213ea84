//! Differences, norms of any order, and covariances.

use std::ops::Sub;
use std::sync::LazyLock;

use xp_jit::{Arg, Element, KeepDims, ReducedAxes, ReductionKernel, Result, Storable, bail};

use crate::axes::position;
use crate::builtin::{Formula, Map, PARTS, PLAIN, accumulator, map};
use crate::reduce::{Over, kernel};
use crate::{Array, ArrayBase, ArrayLike, Field, ops};

kernels! {
    ABSOLUTE_SUM = "vector_norm", "T x, S zero", "S", "abs(op::Wide<T>(x))", "a + b", "0", "a", PLAIN;
    GREATEST = "vector_norm", "T x, S zero", "S", "abs(op::Wide<T>(x))", "a < b || b != b ? b : a", "0", "a", PLAIN;
    LEAST = "vector_norm", "T x, S zero", "S", "abs(op::Wide<T>(x))", "b < a || b != b ? b : a", "", "a", PLAIN;
    // No power is above 1, so the sum stays in range. A unit that is 0 or not finite is itself the norm.
    RELATIVE_POWERS = "vector_norm", "T x, float64 unit, float64 order", "double",
        "pow(abs(op::Wide<T>(x)) / unit, order)", "a + b", "0", "a", PLAIN;
}

impl<T: Element, O> ArrayBase<T, O> {
    /// Each element less the one before it along an axis, done `order` times. For `bool` it is whether the two differ. Integers wrap.
    #[doc = example!("assert_eq!(array![1, 4, 9, 16]?.diff(1, 0)?.to_vec()?, [3, 5, 7]);")]
    /// # Errors
    ///
    /// If there is no such axis.
    pub fn diff(&self, order: usize, axis: isize) -> Result<Array<T>> {
        static DIFF: Formula = Formula::new("diff", "op::Ring<A>(a) - op::Ring<B>(b)", PLAIN);
        let axis = position("diff", axis, self.shape())?;
        let extent = self.shape()[axis];
        if order == 0 || order >= extent || self.is_empty() {
            return self.view().narrow(axis, 0..extent.saturating_sub(order))?.to_owned();
        }
        let mut rest = self.view();
        for len in (extent - order..extent).rev() {
            let (after, before) =
                (rest.clone().narrow(axis, 1..len + 1)?, rest.narrow(axis, 0..len)?);
            rest = ArrayBase::from_raw(DIFF.binary::<T>(after.given(), before.given())?.raw);
        }
        Ok(Array::from_raw(rest.raw))
    }

    /// The norm of this order: the `order`th root of the sum of the absolute values' `order`th powers. The order 0 counts the
    /// elements that are not 0, infinity gives the greatest absolute value, and minus infinity the least.
    #[doc = example!("assert_eq!(array![3.0f32, -4.0]?.vector_norm(1.0, ..)?.item()?, 7.0);")]
    /// # Errors
    ///
    /// As for [`norm`](Self::norm), and if the order is NaN, or is negative for no elements.
    pub fn vector_norm(&self, order: f64, axes: impl ReducedAxes) -> Result<Array<T::Norm>> {
        static ROOT: Map = Map::new(|| {
            let code = "z = Z(unit > 0 && isfinite(unit) ? unit * pow(sum, 1 / order) : unit)";
            map("vector_norm", ["float64 sum, float64 unit, float64 order", "Z z"], code, PLAIN)
        });
        let (over, zero) =
            (Over::new(&axes, "vector_norm", self.shape())?, accumulator(T::Norm::DTYPE));
        let extreme = if order > 0.0 { &GREATEST } else { &LEAST };
        match order {
            _ if order.is_nan() => bail!(Argument, "`vector_norm` cannot have the order NaN"),
            0.0 => self.count_nonzero(axes)?.cast(),
            1.0 => over.of(&ABSOLUTE_SUM).call([self.into(), zero]),
            2.0 => self.norm(axes),
            _ if order.is_infinite() => over.of(extreme).call([self.into(), zero]),
            _ => {
                let unit: Array<f64> =
                    over.kept().of(extreme).call([Arg::from(self), 0f64.into()])?;
                let sum: Array<f64> = over.of(&RELATIVE_POWERS).call([
                    Arg::from(self),
                    (&unit).into(),
                    order.into(),
                ])?;
                ROOT.call((&sum, unit.reshape(sum.shape())?, order))
            }
        }
    }
}

/// Each row of the matrices in the last two axes is a variable, and each column an observation. For a table with a row for
/// each observation, use its transpose.
///
/// # Errors
///
/// If there are fewer than two axes.
impl<T: Field<Quotient = T> + Sub, O> ArrayBase<T, O> {
    /// The covariance of each pair of variables: the sum of the products of their distances from their means, over the number
    /// of observations less `ddof`. NumPy's default for that is 1.
    #[doc = example!("assert_eq!(array![[1.0f32, 2.0, 3.0], [6.0, 4.0, 2.0]]?.cov(1)?.to_vec()?, [1.0, -2.0, -2.0, 4.0]);")]
    pub fn cov(&self, ddof: usize) -> Result<Array<T>> {
        static SHARE: Formula = Formula::new("cov", "op::conjugate(a) / b", PARTS);
        let [_, observations] = self.matrix_shape("cov")?;
        let centred = ops::sub(self, self.mean(KeepDims(-1))?)?;
        let divisor = T::Real::of(observations.saturating_sub(ddof) as f64);
        let shares = SHARE.binary::<T>(centred.view().given(), divisor.given())?;
        centred.matmul(shares.matrix_transpose()?)
    }

    /// Pearson's correlation of each pair of variables. It is NaN for a variable that is constant.
    #[doc = example!("assert_eq!(array![[1.0f32, 1.0, 3.0, 3.0], [6.0, 6.0, 2.0, 2.0]]?.corrcoef()?.to_vec()?, [1.0, -1.0, -1.0, 1.0]);")]
    pub fn corrcoef(&self) -> Result<Array<T>> {
        static UNIT: Formula = Formula::new("corrcoef", "a / b", PLAIN);
        // Rounding can take a correlation just past 1.
        static CAPPED: Formula = Formula::new("corrcoef", "abs(a) > 1 ? a / abs(a) : a", PLAIN);
        self.matrix_shape("corrcoef")?;
        let mut units = ops::sub(self, self.mean(KeepDims(-1))?)?;
        let lengths = units.norm(KeepDims(-1))?;
        UNIT.update(&mut units, lengths.given())?;
        CAPPED.unary(units.matmul(units.conj()?.matrix_transpose()?)?.given())
    }
}
