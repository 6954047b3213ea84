//! Reductions along any axes. None waits: one over all axes gives an array without any.

use std::sync::LazyLock;

use xp_jit::{Arg, DType, Element, ReducedAxes, ReductionCall, ReductionKernel, Result, Storable};

use crate::axes::{List, distinct, positions};
use crate::builtin::{ORDER, PARTS, PLAIN, PRODUCT, SUMS, WELL_FORMED};
use crate::builtin::{accumulator, is_whole, preamble, real_beside};
use crate::{Array, ArrayBase, ArrayView, Dyn, DynArray};

/// The axes of one reduction.
#[derive(Clone)]
pub(crate) struct Over {
    axes: List<usize>,
    keep: bool,
    /// The number of elements for each result.
    count: usize,
}

impl Over {
    pub(crate) fn new(axes: &dyn ReducedAxes, operation: &str, shape: &[usize]) -> Result<Self> {
        let (numbers, keep) = axes.reduced();
        let axes = numbers.map_or_else(
            || positions(operation, &.., shape),
            |numbers| distinct(operation, &numbers, shape),
        )?;
        Ok(Self { count: axes.iter().map(|&axis| shape[axis]).product(), axes, keep })
    }

    pub(crate) fn of<'a>(&self, kernel: &'a ReductionKernel) -> ReductionCall<'a> {
        let call = kernel.axis(&self.axes[..]);
        if self.keep { call.keepdims() } else { call }
    }

    /// The same axes, which stay in the result with the extent 1.
    pub(crate) fn kept(&self) -> Self {
        Self { keep: true, ..self.clone() }
    }

    pub(crate) fn result_shape(&self, shape: &[usize]) -> List<usize> {
        let extent = |axis| {
            if self.axes.contains(&axis) { self.keep.then_some(1) } else { Some(shape[axis]) }
        };
        (0..shape.len()).filter_map(extent).collect()
    }

    /// A contiguous matrix with a row for each result. The array has some elements.
    pub(crate) fn rows_of<'a>(&self, x: ArrayView<'a, Dyn>) -> Result<ArrayView<'a, Dyn>> {
        let (reduced, kept): (List<_>, List<_>) =
            (0..x.ndim()).partition(|axis| self.axes.contains(axis));
        let rows = x.len() / self.count;
        x.permute([&kept[..], &reduced].concat())?.contiguous()?.reshape([rows, self.count])
    }
}

pub(crate) fn kernel(parts: [&str; 7], header: &str) -> ReductionKernel {
    let [name, inputs, accumulator, map, reduce, identity, result] = parts;
    let post = format!("z = Z({result})");
    let kernel = ReductionKernel::new(inputs, "Z z", map, reduce, &post, identity, name);
    kernel.expect(WELL_FORMED).reduce_type(accumulator).preamble(&preamble(header))
}

// An accumulator that is a placeholder, such as `S`, gets wider loads than a type expression would.
kernels! {
    pub(crate) SUM = "sum", "T x, S zero", "S", "x", "a + b", "0", "a", PLAIN;
    PROD = "prod", "T x, S zero", "S", "x", "a * b", "1", "a", PLAIN;
    MEAN = "mean", "T x, S zero, R count", "S", "x", "a + b", "0", "a / count", PLAIN;
    VAR = "var", "T x, M mean, R count", "R", "op::squared_magnitude(M(x) - mean)", "a + b", "0",
        "a / count", PARTS;
    STD = "std", "T x, M mean, R count", "R", "op::squared_magnitude(M(x) - mean)", "a + b", "0",
        "sqrt(a / count)", PARTS;
    NORM = "norm", "T x, S zero", "S", "op::squared_magnitude(x)", "a + b", "0", "sqrt(a)", PARTS;

    // These keep what they accumulate in range, and so have larger accumulators than the ones above.
    pub(crate) SCALED_PROD = "prod", "T x, S zero", "op::Product<S>", "op::factor(S(x))", "a * b", "1",
        "op::product<S>(a)", PRODUCT;
    SCALED_MEAN = "mean", "T x, S zero, R count", "xp::Sums<S, R>", "S(x)", "a + b", "S()",
        "a.mean(count)", SUMS;
    SCALED_VAR = "var", "T x, M mean, R count", "xp::Squares<R>",
        "op::squared_distance<R>(M(x), mean)", "a + b", "0, 0, 0", "a.mean(count)", SUMS;
    SCALED_STD = "std", "T x, M mean, R count", "xp::Squares<R>",
        "op::squared_distance<R>(M(x), mean)", "a + b", "0, 0, 0", "a.root_of_mean(count)", SUMS;
    SCALED_NORM = "norm", "T x, S zero", "xp::Squares<S>", "op::squared_distance<S>(op::Wide<T>(x))",
        "a + b", "0, 0, 0", "a.root_of_mean(1)", SUMS;

    // These read floats of up to 32 bits only once.
    QUICK_VAR = "var", "T x, T origin, float64 count, float64 divisor", "op::Moments",
        "op::Moments::of(x, origin)", "a + b", "0, 0", "a.variance(count, divisor)", SUMS;
    QUICK_STD = "std", "T x, T origin, float64 count, float64 divisor", "op::Moments",
        "op::Moments::of(x, origin)", "a + b", "0, 0", "sqrt(a.variance(count, divisor))", SUMS;

    MIN = "min", "Z x", "Z", "x", "op::lesser(a, b)", "", "a", ORDER;
    MAX = "max", "Z x", "Z", "x", "op::greater(a, b)", "", "a", ORDER;
    ARGMIN = "argmin", "T x", "op::Best<T, IndexT>", "op::candidate<false>(x, IndexT(_J))",
        "op::first_extreme<false>(a, b)", "", "op::position(a)", ORDER;
    ARGMAX = "argmax", "T x", "op::Best<T, IndexT>", "op::candidate<true>(x, IndexT(_J))",
        "op::first_extreme<true>(a, b)", "", "op::position(a)", ORDER;
    ANY = "any", "T x", "unsigned char", "x != T()", "a | b", "0", "a", PLAIN;
    ALL = "all", "T x", "unsigned char", "x != T()", "a & b", "1", "a", PLAIN;
    COUNT = "count_nonzero", "T x", "Z", "x != T()", "a + b", "0", "a", PLAIN;
}

/// Whether sums of such elements, or of their squares, can leave the range of the type that they are
/// added in. Integers are added in `f64`, and `f16` and the 8-bit floats in `f32`.
fn needs_scaling(dtype: DType) -> bool {
    !is_whole(dtype) && !matches!(dtype, DType::F8E4M3 | DType::F8E5M2 | DType::F16)
}

/// Each takes the axes to reduce: `..` for all, `0`, `[0, -1]`, or one of those in [`KeepDims`](xp_jit::KeepDims). It is
/// an error if one is out of range or named twice. 16-bit floats accumulate in `f32`. A product, mean,
/// variance, deviation or norm that fits its type does not overflow or underflow on the way.
impl<T: Element, O> ArrayBase<T, O> {
    /// The sum. Integers are widened to 64 bits, and then wrap.
    #[doc = example!("assert_eq!(array![[1i32, 2], [3, 4]]?.sum(0)?.to_vec()?, [4, 6]);")]
    pub fn sum(&self, axes: impl ReducedAxes) -> Result<Array<T::Sum>> {
        Over::new(&axes, "sum", self.shape())?
            .of(&SUM)
            .call([self.into(), accumulator(T::Sum::DTYPE)])
    }

    /// The product. Integers are widened to 64 bits, and then wrap.
    #[doc = example!("assert_eq!(array![[1i32, 2], [3, 4]]?.prod(..)?.item()?, 24);")]
    #[doc(alias = "product")]
    pub fn prod(&self, axes: impl ReducedAxes) -> Result<Array<T::Sum>> {
        let kernel = if is_whole(T::DTYPE) { &PROD } else { &SCALED_PROD };
        Over::new(&axes, "prod", self.shape())?
            .of(kernel)
            .call([self.into(), accumulator(T::Sum::DTYPE)])
    }

    /// The mean, which for no elements is NaN.
    #[doc = example!("assert_eq!(array![[1i32, 2], [3, 4]]?.mean(-1)?.to_vec()?, [1.5, 3.5]);")]
    pub fn mean(&self, axes: impl ReducedAxes) -> Result<Array<T::Quotient>> {
        self.mean_as(&Over::new(&axes, "mean", self.shape())?)
    }

    /// The sum of the squared distances from the mean, over the number of elements less `ddof`. That
    /// is 0 for a population and 1 for a sample. A large mean costs no precision. Floats of up to 32 bits
    /// are read once, and other elements twice.
    #[doc = example!("assert_eq!(array![1.0f32, 3.0]?.var(.., 1)?.item()?, 2.0);")]
    pub fn var(&self, axes: impl ReducedAxes, ddof: usize) -> Result<Array<T::Norm>> {
        let kernel = if needs_scaling(T::DTYPE) { &SCALED_VAR } else { &VAR };
        self.spread([&QUICK_VAR, kernel], &Over::new(&axes, "var", self.shape())?, ddof)
    }

    /// The square root of [`var`](Self::var).
    #[doc = example!("assert_eq!(array![1.0f32, 5.0]?.std(.., 0)?.item()?, 2.0);")]
    pub fn std(&self, axes: impl ReducedAxes, ddof: usize) -> Result<Array<T::Norm>> {
        let kernel = if needs_scaling(T::DTYPE) { &SCALED_STD } else { &STD };
        self.spread([&QUICK_STD, kernel], &Over::new(&axes, "std", self.shape())?, ddof)
    }

    /// The square root of the sum of the squared absolute values.
    #[doc = example!("assert_eq!(array![3.0f32, 4.0]?.norm(..)?.item()?, 5.0);")]
    pub fn norm(&self, axes: impl ReducedAxes) -> Result<Array<T::Norm>> {
        let kernel = if needs_scaling(T::DTYPE) { &SCALED_NORM } else { &NORM };
        Over::new(&axes, "norm", self.shape())?
            .of(kernel)
            .call([self.into(), accumulator(T::Norm::DTYPE)])
    }

    /// The least element, or NaN if there is one. That of no elements is an error.
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.min(1)?.to_vec()?, [1, 3]);")]
    pub fn min(&self, axes: impl ReducedAxes) -> Result<Array<T>> {
        self.fold(&MIN, "min", &axes)
    }

    /// The greatest element, or NaN if there is one. That of no elements is an error.
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.max(KeepDims(1))?.to_string(), \"[[2]\\n [4]]\");")]
    pub fn max(&self, axes: impl ReducedAxes) -> Result<Array<T>> {
        self.fold(&MAX, "max", &axes)
    }

    /// The position of the first element that is the [`min`](Self::min), in C order among the reduced
    /// axes.
    #[doc = example!("assert_eq!(array![3, 1, 1]?.argmin(0)?.item()?, 1);")]
    pub fn argmin(&self, axes: impl ReducedAxes) -> Result<Array<i64>> {
        self.fold(&ARGMIN, "argmin", &axes)
    }

    /// The position of the first element that is the [`max`](Self::max), in C order among the reduced
    /// axes.
    #[doc = example!("assert_eq!(array![3, 9, 9]?.argmax(0)?.item()?, 1);")]
    pub fn argmax(&self, axes: impl ReducedAxes) -> Result<Array<i64>> {
        self.fold(&ARGMAX, "argmax", &axes)
    }

    /// Whether some element is not zero.
    #[doc = example!("assert_eq!(array![[0, 1], [0, 0]]?.any(1)?.to_vec()?, [true, false]);")]
    pub fn any(&self, axes: impl ReducedAxes) -> Result<Array<bool>> {
        self.fold(&ANY, "any", &axes)
    }

    /// Whether no element is zero.
    #[doc = example!("assert_eq!(array![[1, 1], [1, 0]]?.all(1)?.to_vec()?, [true, false]);")]
    pub fn all(&self, axes: impl ReducedAxes) -> Result<Array<bool>> {
        self.fold(&ALL, "all", &axes)
    }

    /// How many elements are not zero.
    #[doc = example!("assert_eq!(array![5, 0, 6]?.count_nonzero(..)?.item()?, 2);")]
    pub fn count_nonzero(&self, axes: impl ReducedAxes) -> Result<Array<i64>> {
        self.fold(&COUNT, "count_nonzero", &axes)
    }

    pub(crate) fn fold<Z: Element>(
        &self,
        kernel: &ReductionKernel,
        name: &str,
        axes: &dyn ReducedAxes,
    ) -> Result<Array<Z>> {
        Over::new(axes, name, self.shape())?.of(kernel).call([Arg::from(self)])
    }

    fn mean_as<Z: Element>(&self, over: &Over) -> Result<Array<Z>> {
        let count = real_beside(Z::DTYPE, over.count as f64);
        let kernel = if needs_scaling(T::DTYPE) { &SCALED_MEAN } else { &MEAN };
        over.of(kernel).call([self.into(), accumulator(Z::DTYPE), count])
    }

    /// The first kernel needs one element of each result, and the second their mean.
    fn spread(
        &self,
        [quick, kernel]: [&ReductionKernel; 2],
        over: &Over,
        ddof: usize,
    ) -> Result<Array<T::Norm>> {
        let divisor = over.count.saturating_sub(ddof) as f64;
        if (T::DTYPE.is_narrow_float() || T::DTYPE == DType::F32) && over.count > 0 {
            let first =
                over.axes.iter().try_fold(self.view(), |view, &axis| view.narrow(axis, 0..1))?;
            return over.of(quick).call([
                Arg::from(self),
                (&first).into(),
                (over.count as f64).into(),
                divisor.into(),
            ]);
        }
        let kept = over.kept();
        let mean: DynArray = match T::DTYPE {
            DType::F16 | DType::BF16 => self.mean_as::<f32>(&kept)?.into_dyn(),
            _ => self.mean_as::<T::Quotient>(&kept)?.into_dyn(),
        };
        let count = real_beside(mean.dtype(), divisor);
        over.of(kernel).call([self.into(), (&mean).into(), count])
    }
}
