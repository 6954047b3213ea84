//! Eigenvalues and singular values, and the norms and ranks that follow from them.

use std::sync::LazyLock;

use xp_jit::math::Task;
use xp_jit::{DType, ReductionKernel, Result, Storable, bail};

use super::work::{Part, Work};
use super::{epsilon, is_single, matrix_name, side};
use crate::builtin::PLAIN;
use crate::reduce::kernel;
use crate::{Array, ArrayBase, ArrayView, Dyn, DynArray, Field};

/// `(u, s, vh)`.
type Decomposition<T> = (Array<T>, Array<<T as xp_jit::Element>::Real>, Array<T>);

/// The matrices are in the last two axes. One that holds a NaN or an infinity has NaNs for its values and vectors. Each call waits for the device.
/// The sign of a vector is arbitrary, and may differ between devices.
///
/// # Errors
///
/// If there are fewer than two axes, or a GPU needs cuSOLVER and it is missing. Of the kind
/// [`Convergence`](xp_jit::ErrorKind::Convergence) if an iteration does not converge.
impl<T: Field, O> ArrayBase<T, O> {
    /// The eigenvalues of square matrices that are symmetric or Hermitian, in ascending order, and their eigenvectors as
    /// orthonormal columns. Only the lower triangle is read.
    #[doc = example!(
        "let (values, vectors) = array![[3.0f32, 0.0], [0.0, 1.0]]?.eigh()?;",
        "assert_eq!((values.to_vec()?, vectors.abs()?.to_vec()?), (vec![1.0, 3.0], vec![0.0, 1.0, 1.0, 0.0]));"
    )]
    #[track_caller]
    pub fn eigh(&self) -> Result<(Array<T::Real>, Array<T>)> {
        let (work, values) = eigen("eigh", Task::Eigenvectors, self.view().into_dyn())?;
        Ok((values.into_typed()?, work.copy_out(&work.a, Part::Whole)?))
    }

    /// The eigenvalues of [`eigh`](Self::eigh) alone.
    #[doc = example!("assert_eq!(array![[2.0f32, 1.0], [1.0, 2.0]]?.eigvalsh()?.round_ties_even()?.to_vec()?, [1.0, 3.0]);")]
    #[track_caller]
    pub fn eigvalsh(&self) -> Result<Array<T::Real>> {
        eigen("eigvalsh", Task::Eigenvalues, self.view().into_dyn())?.1.into_typed()
    }

    /// `(u, s, vh)`, for which `(u * s).matmul(vh)` is a matrix of `self`. `s` has its `min(m, n)` singular values in descending
    /// order. `u` has as many orthonormal columns, and `vh` as many orthonormal rows. This is NumPy's `full_matrices=False`.
    #[doc = example!(
        "let a = array![[1.0f64, 2.0], [3.0, 4.0], [5.0, 6.0]]?;",
        "let (u, s, vh) = a.svd()?;",
        "assert!(ops::allclose((u * s).matmul(vh)?, &a, Default::default())?);"
    )]
    #[track_caller]
    pub fn svd(&self) -> Result<Decomposition<T>> {
        svd("svd", self.view().into_dyn(), false)
    }

    /// As [`svd`](Self::svd), with `u` and `vh` both square. This is NumPy's `full_matrices=True`.
    #[doc = example!(
        "let (u, s, vh) = Array::<f32>::ones([3, 2])?.svd_complete()?;",
        "assert_eq!([u.shape(), s.shape(), vh.shape()], [&[3, 3][..], &[2], &[2, 2]]);"
    )]
    #[track_caller]
    pub fn svd_complete(&self) -> Result<Decomposition<T>> {
        svd("svd_complete", self.view().into_dyn(), true)
    }

    /// The singular values of [`svd`](Self::svd) alone.
    #[doc = example!("assert_eq!(array![[0.0f32, -2.0], [4.0, 0.0]]?.svdvals()?.to_vec()?, [4.0, 2.0]);")]
    #[track_caller]
    pub fn svdvals(&self) -> Result<Array<T::Real>> {
        singular_values("svdvals", self.view().into_dyn())?.into_typed()
    }

    /// How many singular values are above `rtol` times the greatest. With `None` that is `max(m, n)` epsilons of the dtype.
    #[doc = example!("assert_eq!(array![[1.0f32, 2.0], [2.0, 4.0]]?.matrix_rank(None)?.item()?, 1);")]
    /// # Errors
    ///
    /// If `rtol` is negative or NaN, or a matrix is not finite.
    #[track_caller]
    pub fn matrix_rank(&self, rtol: impl Into<Option<f64>>) -> Result<Array<i64>> {
        kernels! {
            RANK = "matrix_rank", "T s, T top, float64 rtol", "int", "s == s ? s > rtol * top : -1", "a + b", "0", "a", PLAIN;
        }
        let [rows, columns] = self.matrix_shape("matrix_rank")?;
        let rtol =
            cutoff("matrix_rank", rtol.into(), rows.max(columns) as f64 * epsilon(T::DTYPE))?;
        let (work, values) = scaled_singular_values("matrix_rank", self.view().into_dyn())?;
        // They stay scaled, since the greatest may be beyond the dtype's range.
        let values = work.result(values.view(), values.dtype(), Part::Whole, false)?.squeeze(-2)?;
        let ranks: Array<i64> = RANK.axis(-1).call((&values, greatest(&values)?, rtol))?;
        if !ranks.is_empty() && ranks.min(..)?.item()? < 0 {
            let matrix = matrix_name(ranks.argmin(..)?.item()? as usize, &work.stack);
            bail!(Argument, "`matrix_rank`: {matrix} holds a NaN or an infinity");
        }
        Ok(ranks)
    }

    /// The norm of this order. 1 is the greatest sum of a column's absolute values, infinity that of a row's, and 2 the greatest
    /// singular value. The negative orders give the least instead. The Frobenius norm is `norm([-2, -1])`.
    #[doc = example!("assert_eq!(array![[1.0f32, -2.0], [3.0, 4.0]]?.matrix_norm(1.0)?.item()?, 6.0);")]
    /// # Errors
    ///
    /// For any other order, and for a negative one if there is nothing to take the least of.
    #[track_caller]
    pub fn matrix_norm(&self, order: f64) -> Result<Array<T::Norm>> {
        self.matrix_shape("matrix_norm")?;
        let sizes: Array<T::Norm> = match order.abs() {
            1.0 => self.vector_norm(1.0, -2)?,
            f64::INFINITY => self.vector_norm(1.0, -1)?,
            2.0 => singular_values("matrix_norm", self.view().into_dyn())?.into_typed()?,
            _ => bail!(
                Argument,
                "`matrix_norm` has the orders 1, 2 and infinity, and their negatives, not {order}"
            ),
        };
        if order < 0.0 && sizes.shape().last() == Some(&0) {
            bail!(
                Shape,
                "`matrix_norm`: the matrices of shape {:?} have no norm of the order {order}",
                self.shape()
            );
        }
        sizes.vector_norm(f64::INFINITY.copysign(order), -1)?.into_dyn().into_typed()
    }

    /// The sum of the singular values.
    #[doc = example!("assert_eq!(array![[0.0f32, -2.0], [4.0, 0.0]]?.nuclear_norm()?.item()?, 6.0);")]
    #[track_caller]
    pub fn nuclear_norm(&self) -> Result<Array<T::Norm>> {
        let values: Array<T::Norm> =
            singular_values("nuclear_norm", self.view().into_dyn())?.into_typed()?;
        values.sum(-1)?.into_dyn().into_typed()
    }
}

/// The share of the greatest singular value up to which others count as 0.
pub(super) fn cutoff(operation: &str, given: Option<f64>, default: f64) -> Result<f64> {
    match given.unwrap_or(default) {
        rtol if rtol >= 0.0 => Ok(rtol),
        rtol => bail!(Argument, "`{operation}` needs an `rtol` of at least 0, not {rtol}"),
    }
}

/// What [`decompose`] finds, as typed arrays and with the singular values scaled back.
#[track_caller]
fn svd<T: Field>(
    operation: &'static str,
    a: ArrayView<Dyn>,
    is_complete: bool,
) -> Result<Decomposition<T>> {
    let (work, [u, s, vh]) = decompose(operation, a, is_complete)?;
    Ok((u.into_typed()?, restored(&work, &s, T::DTYPE)?.into_typed()?, vh.into_typed()?))
}

/// The first of each row of singular values, which broadcasts to the row.
pub(super) fn greatest(values: &DynArray) -> Result<ArrayView<'_, Dyn>> {
    let last = values.ndim() - 1;
    values.view().narrow(last, 0..values.shape()[last].min(1))
}

/// The values that the task has found, scaled back, for matrices of this dtype.
fn restored(work: &Work, values: &DynArray, dtype: DType) -> Result<DynArray> {
    let real = if is_single(dtype) { f32::DTYPE } else { f64::DTYPE };
    work.result(values.view(), real, Part::Whole, true)?.squeeze(-2)
}

#[track_caller]
fn eigen(operation: &'static str, task: Task, a: ArrayView<Dyn>) -> Result<(Work, DynArray)> {
    let (side, dtype) = (side(operation, a.shape())?, a.dtype());
    let mut work =
        Work::new(operation, task, a, if task == Task::Eigenvectors { side } else { 0 })?;
    let mut values = work.values(side)?;
    work.run(&mut [&mut values])?;
    restored(&work, &values, dtype).map(|values| (work, values))
}

/// The matrices, transposed if they have more columns than rows, and then their sides.
fn upright<'a>(operation: &str, a: ArrayView<'a, Dyn>) -> Result<(ArrayView<'a, Dyn>, [usize; 2])> {
    let [rows, columns] = a.matrix_shape(operation)?;
    Ok(if rows < columns { (a.matrix_transpose()?, [columns, rows]) } else { (a, [rows, columns]) })
}

#[track_caller]
fn scaled_singular_values(operation: &'static str, a: ArrayView<Dyn>) -> Result<(Work, DynArray)> {
    let (tall, [_, n]) = upright(operation, a)?;
    let mut work = Work::new(operation, Task::Svd, tall, 0)?;
    let mut values = work.values(n)?;
    work.run(&mut [&mut values]).map(|_| (work, values))
}

#[track_caller]
fn singular_values(operation: &'static str, a: ArrayView<Dyn>) -> Result<DynArray> {
    let (dtype, (work, values)) = (a.dtype(), scaled_singular_values(operation, a.view())?);
    restored(&work, &values, dtype)
}

/// Gives `[u, s, vh]`, and the work. `s` is as the task has left it: a row for each matrix, and not yet scaled back.
#[track_caller]
pub(super) fn decompose(
    operation: &'static str,
    a: ArrayView<Dyn>,
    is_complete: bool,
) -> Result<(Work, [DynArray; 3])> {
    let (tall, [m, n]) = upright(operation, a.view())?;
    let (width, is_transposed) = (if is_complete { m } else { n }, tall.shape() != a.shape());
    let mut work = Work::new(operation, Task::Svd, tall, width)?;
    let (mut values, mut u, mut vh) = (work.values(n)?, work.basis(m, width)?, work.basis(n, n)?);
    work.run(&mut [&mut values, &mut u, &mut vh])?;
    // The arrays hold transposes, which are the factors of the transposed matrix in reverse.
    let [left, right] = match is_transposed {
        true => [vh.view(), u.view()],
        false => [u.view().matrix_transpose()?, vh.view().matrix_transpose()?],
    }
    .map(|basis| work.result(basis, a.dtype(), Part::Whole, false));
    Ok((work, [left?, values, right?]))
}
