//! Pseudo-inverses and least squares, from the singular value decomposition in double precision.

use xp_jit::Result;

use super::spectra::{cutoff, decompose, greatest};
use super::{common_stack, doubled};
use crate::builtin::{COPIES, Map, PARTS, map, part_count};
use crate::matmul::product;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, Dyn, DynArray, Field};

/// The matrices are in the last two axes. Singular values of at most `rtol` times the greatest count as 0. As in NumPy, the work
/// is done in double precision, and `None` stands for `max(m, n)` epsilons of `f64`, but at least 1e-15. So single precision
/// that lacks a rank only to within its own rounding needs an `rtol`, such as 1e-6.
///
/// A matrix that holds a NaN or an infinity gives NaNs. Each call waits for the device.
///
/// # Errors
///
/// As for [`svd`](Self::svd), and if `rtol` is negative or NaN.
impl<T: Field, O> ArrayBase<T, O> {
    /// The Moore-Penrose pseudo-inverse.
    #[doc = example!("assert_eq!(array![[2.0f32, 0.0, 0.0], [0.0, 0.0, 0.0]]?.pinv(None)?.to_vec()?, [0.5, 0.0, 0.0, 0.0, 0.0, 0.0]);")]
    #[track_caller]
    pub fn pinv(&self, rtol: impl Into<Option<f64>>) -> Result<Array<T>> {
        let [left, right] = inverse_factors("pinv", self.view().into_dyn(), rtol.into())?;
        product(left.view(), right.view())?.converted(T::DTYPE)?.into_typed()
    }

    /// The `x` that brings `self.matmul(x)` closest to `b`, and the shortest such `x` if there are several. `b` is a vector if it
    /// has one axis, and else holds matrices of right-hand sides. The other axes are broadcast.
    #[doc = example!(
        "let line = array![[1.0f32, 0.0], [1.0, 1.0], [1.0, 2.0]]?.lstsq(array![1.0, 4.0, 5.0]?, None)?;",
        "assert_eq!(line.to_vec()?, [4.0 / 3.0, 2.0]);"
    )]
    #[track_caller]
    pub fn lstsq(
        &self,
        b: impl ArrayLike<Element = T>,
        rtol: impl Into<Option<f64>>,
    ) -> Result<Array<T>> {
        let (a, b) = (self.view().into_dyn(), b.given().view(self.device())?);
        common_stack("lstsq", &a, &b)?;
        let ([left, right], is_vector) = (inverse_factors("lstsq", a, rtol.into())?, b.ndim() == 1);
        let b = if is_vector { b.insert_axis(-1)? } else { b }.converted(left.dtype())?;
        let x = product(left.view(), product(right.view(), b.view())?.view())?;
        let x = if is_vector { x.squeeze(-1)? } else { x };
        x.converted(T::DTYPE)?.into_typed()
    }
}

/// Two stacks whose product is the pseudo-inverse: V over the singular values, and the adjoint of U.
#[track_caller]
fn inverse_factors(
    operation: &'static str,
    a: ArrayView<Dyn>,
    rtol: Option<f64>,
) -> Result<[DynArray; 2]> {
    static DIVIDE: Map = Map::new(|| {
        // The singular values stay scaled until here, since the greatest may be beyond the dtype's range.
        let code = "x = s <= rtol * top ? T() : op::times_power_of_two(op::conjugate(T(x)) / s, -exponent)";
        map("pinv", ["float64 s, float64 top, int32 exponent, float64 rtol", "T x"], code, COPIES)
    });
    static CONJUGATE: Map =
        Map::new(|| map("adjoint", ["", "T x"], "x = op::conjugate(T(x))", PARTS));
    let [rows, columns] = a.matrix_shape(operation)?;
    let rtol = cutoff(operation, rtol, (rows.max(columns) as f64 * f64::EPSILON).max(1e-15))?;
    let (work, [mut u, s, mut vh]) = decompose(operation, doubled(&a)?.view(), false)?;
    DIVIDE.call_into(
        (s.view().matrix_transpose()?, greatest(&s)?.matrix_transpose()?, &work.whole, rtol),
        &mut vh,
    )?;
    if part_count(a.dtype()) == 2 {
        CONJUGATE.call_into((), &mut u)?;
    }
    Ok([vh.matrix_transpose()?, u.matrix_transpose()?])
}
