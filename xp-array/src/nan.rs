//! Reductions and running totals that pass over NaNs.

use std::sync::LazyLock;

use xp_jit::{Arg, Axes, DType, Float, ReducedAxes, ReductionKernel, Result};

use crate::builtin::{Formula, NAN, PLAIN, PRODUCT, accumulator, real_beside};
use crate::operand::Given;
use crate::reduce::{Over, kernel};
use crate::{Array, ArrayBase, DynArray};

kernels! {
    SUM = "nansum", "T x, S zero", "S", "x == x ? S(x) : S()", "a + b", "0", "a", PLAIN;
    PROD = "nanprod", "T x, S zero", "op::Product<S>", "op::factor(x == x ? S(x) : S(1))", "a * b", "1", "op::product<S>(a)", PRODUCT;
    MEAN = "nanmean", "T x, S zero", "op::Counted<xp::Sums<S>, S>", "op::counted(S(x))", "a + b", "xp::Sums<S>(0), 0",
        "a.total.mean(a.count)", NAN;
    VAR = "nanvar", "T x, S mean, S ddof", "op::Counted<xp::Squares<S>, S>", "op::counted_square<S>(x, mean)", "a + b",
        "xp::Squares<S>(0, 0, 0), 0", "a.total.mean(op::freedom(a.count, ddof))", NAN;
    STD = "nanstd", "T x, S mean, S ddof", "op::Counted<xp::Squares<S>, S>", "op::counted_square<S>(x, mean)", "a + b",
        "xp::Squares<S>(0, 0, 0), 0", "a.total.root_of_mean(op::freedom(a.count, ddof))", NAN;
    MIN = "nanmin", "Z x", "Z", "x", "op::extreme_number<false>(a, b)", "", "a", NAN;
    MAX = "nanmax", "Z x", "Z", "x", "op::extreme_number<true>(a, b)", "", "a", NAN;
    ARGMIN = "nanargmin", "T x", "op::Candidate<T, IndexT>", "return {x, IndexT(_J)};", "op::first_extreme_number<false>(a, b)", "", "a.at", NAN;
    ARGMAX = "nanargmax", "T x", "op::Candidate<T, IndexT>", "return {x, IndexT(_J)};", "op::first_extreme_number<true>(a, b)", "", "a.at", NAN;
}

/// Each is the method without `nan` in its name, for the elements that are not NaN.
impl<T: Float, O> ArrayBase<T, O> {
    /// As [`sum`](Self::sum), where a NaN counts as 0.
    #[doc = example!("assert_eq!(array![1.0, f32::NAN, 3.0]?.nansum(..)?.item()?, 4.0);")]
    pub fn nansum(&self, axes: impl ReducedAxes) -> Result<Array<T>> {
        Over::new(&axes, "nansum", self.shape())?
            .of(&SUM)
            .call([self.into(), accumulator(T::DTYPE)])
    }

    /// As [`prod`](Self::prod), where a NaN counts as 1.
    #[doc = example!("assert_eq!(array![2.0, f32::NAN, 3.0]?.nanprod(..)?.item()?, 6.0);")]
    pub fn nanprod(&self, axes: impl ReducedAxes) -> Result<Array<T>> {
        Over::new(&axes, "nanprod", self.shape())?
            .of(&PROD)
            .call([self.into(), accumulator(T::DTYPE)])
    }

    /// As [`mean`](Self::mean). It is NaN if all elements are.
    #[doc = example!("assert_eq!(array![1.0, f32::NAN, 3.0]?.nanmean(..)?.item()?, 2.0);")]
    pub fn nanmean(&self, axes: impl ReducedAxes) -> Result<Array<T>> {
        Over::new(&axes, "nanmean", self.shape())?
            .of(&MEAN)
            .call([self.into(), accumulator(T::DTYPE)])
    }

    /// As [`var`](Self::var). It is NaN unless more than `ddof` elements count.
    #[doc = example!("assert_eq!(array![1.0, f32::NAN, 5.0]?.nanvar(.., 0)?.item()?, 4.0);")]
    pub fn nanvar(&self, axes: impl ReducedAxes, ddof: usize) -> Result<Array<T>> {
        self.spread_of_numbers(&VAR, Over::new(&axes, "nanvar", self.shape())?, ddof)
    }

    /// The square root of [`nanvar`](Self::nanvar).
    #[doc = example!("assert_eq!(array![1.0, f32::NAN, 5.0]?.nanstd(.., 0)?.item()?, 2.0);")]
    pub fn nanstd(&self, axes: impl ReducedAxes, ddof: usize) -> Result<Array<T>> {
        self.spread_of_numbers(&STD, Over::new(&axes, "nanstd", self.shape())?, ddof)
    }

    /// As [`min`](Self::min). It is NaN if all elements are.
    #[doc = example!("assert_eq!(array![f32::NAN, 3.0, 1.0]?.nanmin(..)?.item()?, 1.0);")]
    pub fn nanmin(&self, axes: impl ReducedAxes) -> Result<Array<T>> {
        self.fold(&MIN, "nanmin", &axes)
    }

    /// As [`max`](Self::max). It is NaN if all elements are.
    #[doc = example!("assert_eq!(array![f32::NAN, 3.0, 1.0]?.nanmax(..)?.item()?, 3.0);")]
    pub fn nanmax(&self, axes: impl ReducedAxes) -> Result<Array<T>> {
        self.fold(&MAX, "nanmax", &axes)
    }

    /// The position of the first element that is the [`nanmin`](Self::nanmin), which is 0 if all elements are NaN.
    #[doc = example!("assert_eq!(array![f32::NAN, 3.0, 1.0]?.nanargmin(..)?.item()?, 2);")]
    pub fn nanargmin(&self, axes: impl ReducedAxes) -> Result<Array<i64>> {
        self.fold(&ARGMIN, "nanargmin", &axes)
    }

    /// The position of the first element that is the [`nanmax`](Self::nanmax), which is 0 if all elements are NaN.
    #[doc = example!("assert_eq!(array![f32::NAN, 3.0, 1.0]?.nanargmax(..)?.item()?, 1);")]
    pub fn nanargmax(&self, axes: impl ReducedAxes) -> Result<Array<i64>> {
        self.fold(&ARGMAX, "nanargmax", &axes)
    }

    /// As [`cumsum`](Self::cumsum), where a NaN counts as 0.
    #[doc = example!("assert_eq!(array![1.0, f32::NAN, 3.0]?.nancumsum(0)?.to_vec()?, [1.0, 1.0, 4.0]);")]
    pub fn nancumsum(&self, axis: impl Axes) -> Result<Array<T>> {
        self.replace_nan(T::of(0.0))?.cumsum(axis)
    }

    /// As [`cumprod`](Self::cumprod), where a NaN counts as 1.
    #[doc = example!("assert_eq!(array![2.0, f32::NAN, 3.0]?.nancumprod(0)?.to_vec()?, [2.0, 2.0, 6.0]);")]
    pub fn nancumprod(&self, axis: impl Axes) -> Result<Array<T>> {
        self.replace_nan(T::of(1.0))?.cumprod(axis)
    }

    /// A copy with `value` in the place of each NaN. Infinities stay.
    #[doc = example!("assert_eq!(array![1.0, f32::NAN]?.replace_nan(0.0)?.to_vec()?, [1.0, 0.0]);")]
    #[doc(alias = "nan_to_num", alias = "fillna")]
    pub fn replace_nan(&self, value: impl crate::ArrayLike<Element = T>) -> Result<Array<T>> {
        static REPLACE: Formula = Formula::new("replace_nan", "a == a ? Z(a) : Z(b)", PLAIN);
        REPLACE.binary(Given::Borrowed(&self.raw), value.given())
    }

    fn spread_of_numbers(
        &self,
        kernel: &ReductionKernel,
        over: Over,
        ddof: usize,
    ) -> Result<Array<T>> {
        let wide = if T::DTYPE == DType::F64 { DType::F64 } else { DType::F32 };
        let kept = over.kept();
        let mut mean = DynArray::unfilled(self.device(), wide, &kept.result_shape(self.shape()))?;
        kept.of(&MEAN).call_into([self.into(), accumulator(wide)], &mut mean)?;
        over.of(kernel).call([Arg::from(self), (&mean).into(), real_beside(wide, ddof as f64)])
    }
}
