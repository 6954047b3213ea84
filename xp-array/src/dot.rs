//! Sums of products. Each is one reduction over views of the operands, or a matrix product.

use std::sync::LazyLock;

use xp_jit::{ReductionKernel, Result, Storable, bail};

use crate::axes::List;
use crate::builtin::{PARTS, PLAIN, accumulator};
use crate::reduce::kernel;
use crate::{Array, ArrayBase, ArrayLike, Promote, ops};

pub(crate) static DOT: LazyLock<ReductionKernel> = LazyLock::new(|| {
    kernel(["dot", "X x, Y y, S zero", "S", "S(x) * S(y)", "a + b", "0", "a"], PLAIN)
});
pub(crate) static VDOT: LazyLock<ReductionKernel> = LazyLock::new(|| {
    let map = "op::conjugate(S(x)) * S(y)";
    kernel(["vdot", "X x, Y y, S zero", "S", map, "a + b", "0", "a"], PARTS)
});

impl<T, O> ArrayBase<T, O> {
    /// The sum of the products along the last axis of `self` and the last but one of `other`, or its
    /// only one. So it is the product of vectors and matrices, and if either has no axes, `self * other`.
    /// Nothing is conjugated. For stacks of matrices, [`matmul`](Self::matmul) is usually what is wanted.
    #[doc = example!("assert_eq!(array![1i32, 2]?.dot(array![3i32, 4]?)?.item()?, 11);")]
    /// # Errors
    ///
    /// If those two axes differ in extent.
    pub fn dot<B: ArrayLike>(&self, other: B) -> Result<Array<T::Common>>
    where
        T: Promote<B::Element>,
    {
        let (own, its) = (self.shape(), other.given().shape());
        let (Some(extent), Some(its_last)) = (own.last(), its.len().checked_sub(1)) else {
            return ops::mul(self, other);
        };
        let summed = its_last.saturating_sub(1);
        if *extent != its[summed] {
            let own_last = own.len() - 1;
            bail!(
                Shape,
                "`dot`: axis {own_last} of shape {own:?} and axis {summed} of shape {its:?} differ"
            );
        } else if its_last == 1 {
            return self.matmul(other);
        }
        let (mut x, mut y) = (self.view().into_dyn(), other.given().view(self.device())?);
        if its_last > 0 {
            let order: List<_> = (0..summed).chain([its_last, summed]).collect();
            y = y.permute(&order[..])?;
            x = (0..its_last).try_fold(x, |x, _| x.insert_axis(-2))?;
        }
        DOT.axis(-1).call([(&x).into(), (&y).into(), accumulator(T::Common::DTYPE)])
    }

    /// The sum of the products of all elements, in C order, with those of `self` conjugated.
    #[doc = example!(
        "let z = array![Complex32::new(3.0, 4.0)]?;",
        "assert_eq!(z.vdot(&z)?.item()?, Complex32::from(25.0));"
    )]
    /// # Errors
    ///
    /// If the numbers of elements differ.
    pub fn vdot<B: ArrayLike>(&self, other: B) -> Result<Array<T::Common>>
    where
        T: Promote<B::Element>,
    {
        let (mut x, mut y) = (self.view().into_dyn(), other.given().view(self.device())?);
        if x.len() != y.len() {
            let (own, its) = (x.shape(), y.shape());
            bail!(Shape, "`vdot`: shapes {own:?} and {its:?} differ in their number of elements");
        } else if x.shape() != y.shape() && x.is_contiguous() {
            x = x.reshape(y.shape())?;
        } else if x.shape() != y.shape() {
            y = y.viewed_as(x.shape())?;
        }
        VDOT.call([(&x).into(), (&y).into(), accumulator(T::Common::DTYPE)])
    }
}
