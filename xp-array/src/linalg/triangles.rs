//! Triangular factors, the systems that they solve, and determinants.

use std::sync::LazyLock;

use xp_jit::math::Task;
use xp_jit::{Arg, ReductionKernel, Result, bail};

use super::work::{Part, Work, turn_diagonal_positive};
use super::{common_stack, doubled, matrix_name, side, stacked};
use crate::builtin::{COPIES, Map, PARTS, accumulator, map};
use crate::reduce::{SCALED_PROD, kernel};
use crate::{Array, ArrayBase, ArrayLike, ArrayView, Dyn, DynArray, Field};

kernels! {
    IS_ZERO = "has_zero", "T x", "bool", "x == T()", "a || b", "false", "a", PARTS;
    SIGN = "slogdet", "T x", "T", "op::sign(T(x))", "a * b", "1", "op::sign(a)", PARTS;
    LOGARITHM = "slogdet", "T x", "double", "log(double(op::magnitude(x)))", "a + b", "0", "a", PARTS;
}

/// The matrices are in the last two axes. One that holds a NaN or an infinity gives NaNs. Each call waits for the device.
///
/// # Errors
///
/// If there are fewer than two axes, or a GPU needs cuSOLVER and it is missing. All but `qr` need square matrices.
impl<T: Field, O> ArrayBase<T, O> {
    /// The lower triangular `l` whose product with its conjugate transpose is `self`. Only the lower triangle is read.
    #[doc = example!("assert_eq!(array![[4.0f32, 2.0], [2.0, 10.0]]?.cholesky()?.to_vec()?, [2.0, 0.0, 1.0, 3.0]);")]
    /// # Errors
    ///
    /// Of the kind [`Singular`](xp_jit::ErrorKind::Singular) if a matrix is not positive definite.
    #[track_caller]
    pub fn cholesky(&self) -> Result<Array<T>> {
        side("cholesky", self.shape())?;
        let mut work = Work::new("cholesky", Task::Cholesky, self.view().into_dyn(), 0)?;
        if let Some((at, order)) =
            work.run(&mut [])?.into_iter().enumerate().find(|code| code.1 != 0)
        {
            let matrix = matrix_name(at, &work.stack);
            bail!(
                Singular,
                "`cholesky`: {matrix} is not positive definite: its leading block of {order} by {order} is the first that is not"
            );
        }
        work.copy_out(&work.a, Part::Hermitian)
    }

    /// `(q, r)`, whose product is `self`. `q` has `min(m, n)` orthonormal columns, and `r` is upper triangular. Its diagonal
    /// is real and not negative, so a matrix of full rank has the same factors on every device.
    #[doc = example!(
        "let (q, r) = array![[3.0f64], [4.0]]?.qr()?;",
        "assert!(ops::allclose(&q, array![[0.6, 0.8]]?.t(), Default::default())? && (r.item()? - 5.0).abs() < 1e-12);"
    )]
    #[track_caller]
    pub fn qr(&self) -> Result<(Array<T>, Array<T>)> {
        let [rows, columns] = self.matrix_shape("qr")?;
        self.orthogonalised("qr", rows.min(columns))
    }

    /// As [`qr`](Self::qr), with a square `q` and an `r` of this array's shape.
    #[doc = example!(
        "let (q, r) = array![[3.0f64], [4.0]]?.qr_complete()?;",
        "assert_eq!((q.shape(), r.shape(), r.get([1, 0])?), (&[2, 2][..], &[2, 1][..], 0.0));"
    )]
    #[track_caller]
    pub fn qr_complete(&self) -> Result<(Array<T>, Array<T>)> {
        self.orthogonalised("qr_complete", self.matrix_shape("qr_complete")?[0])
    }

    #[track_caller]
    fn orthogonalised(
        &self,
        operation: &'static str,
        width: usize,
    ) -> Result<(Array<T>, Array<T>)> {
        let mut work = Work::new(operation, Task::Qr, self.view().into_dyn(), width)?;
        let mut q = work.basis(self.shape()[self.ndim() - 2], width)?;
        work.run(&mut [&mut q])?;
        turn_diagonal_positive(&mut work.a, &mut q)?;
        let r = work.a.view().matrix_transpose()?.narrow(self.ndim() - 2, 0..width)?;
        Ok((
            work.copy_out(&q, Part::Whole)?,
            work.result(r, T::DTYPE, Part::Upper, true)?.into_typed()?,
        ))
    }

    /// As [`solve`](Self::solve), for lower triangular matrices. Nothing above the diagonal is read.
    #[doc = example!("assert_eq!(array![[2.0f32, 0.0], [1.0, 4.0]]?.solve_lower(array![2.0, 9.0]?)?.to_vec()?, [1.0, 2.0]);")]
    /// # Errors
    ///
    /// If the shapes do not fit. Of the kind [`Singular`](xp_jit::ErrorKind::Singular) if there is a 0 on a diagonal.
    #[track_caller]
    #[doc(alias = "solve_triangular", alias = "cho_solve", alias = "trsm")]
    pub fn solve_lower(&self, b: impl ArrayLike<Element = T>) -> Result<Array<T>> {
        substitute("solve_lower", self.view().into_dyn(), b.given().view(self.device())?, false)?
            .into_typed()
    }

    /// As [`solve_lower`](Self::solve_lower), for upper triangular matrices.
    #[doc = example!("assert_eq!(array![[2.0f32, 1.0], [0.0, 4.0]]?.solve_upper(array![4.0, 8.0]?)?.to_vec()?, [1.0, 2.0]);")]
    #[track_caller]
    pub fn solve_upper(&self, b: impl ArrayLike<Element = T>) -> Result<Array<T>> {
        substitute("solve_upper", self.view().into_dyn(), b.given().view(self.device())?, true)?
            .into_typed()
    }

    /// The determinant. As in NumPy, it is computed in double precision. The product of the pivots does not overflow on the way.
    #[doc = example!("assert_eq!(array![[1.0f32, 3.0], [2.0, 4.0]]?.det()?.item()?, -2.0);")]
    #[track_caller]
    pub fn det(&self) -> Result<Array<T>> {
        let pivots = pivots("det", self.view().into_dyn())?;
        SCALED_PROD.axis(-1).call([Arg::from(&pivots), accumulator(pivots.dtype())])
    }

    /// The sign of the determinant, and the natural logarithm of its absolute value. They are 0 and minus infinity if the
    /// determinant is 0. A complex sign has the absolute value 1.
    #[doc = example!(
        "let (sign, logarithm) = array![[0.0f32, 1e30], [1e30, 0.0]]?.slogdet()?;",
        "assert_eq!((sign.item()?, logarithm.item()?.round()), (-1.0, 138.0));"
    )]
    #[track_caller]
    pub fn slogdet(&self) -> Result<(Array<T>, Array<T::Real>)> {
        let pivots = pivots("slogdet", self.view().into_dyn())?;
        Ok((SIGN.axis(-1).call(&pivots)?, LOGARITHM.axis(-1).call(&pivots)?))
    }
}

/// For each matrix, a row of numbers whose product is its determinant.
#[track_caller]
fn pivots(operation: &'static str, a: ArrayView<Dyn>) -> Result<DynArray> {
    static SIGNED: Map = Map::new(|| {
        let code = "z = whole == op::NOT_FINITE ? op::not_a_number<T>() : has_zero ? T() : i % side == 0 && swaps % 2 ? -T(x) : T(x)";
        map(
            "pivots",
            ["T x, int32 whole, bool has_zero, int32 swaps, int64 side", "T z"],
            code,
            COPIES,
        )
    });
    let side = side(operation, a.shape())?;
    let mut work = Work::new(operation, Task::Lu, doubled(&a)?.view(), 0)?;
    let mut swaps = work.run(&mut [])?;
    swaps.resize(work.stack.iter().product(), 0);
    let swaps =
        work.a.device().scope(|| Array::from_slice(&stacked(&work.stack, &[1])[..], &swaps))?;
    let diagonal = work.a.view().diagonal(0)?;
    let has_zero: Array<bool> = IS_ZERO.axis(-1).keepdims().call(&diagonal)?;
    SIGNED.call((&diagonal, work.whole.view().squeeze(-1)?, &has_zero, &swaps, side))
}

#[track_caller]
fn substitute(
    operation: &'static str,
    a: ArrayView<Dyn>,
    b: ArrayView<Dyn>,
    is_upper: bool,
) -> Result<DynArray> {
    let (size, stack, is_vector) =
        (side(operation, a.shape())?, common_stack(operation, &a, &b)?, b.ndim() == 1);
    let b = if is_vector { b.insert_axis(-1)? } else { b };
    let (dtype, width) = (a.dtype(), b.shape()[b.ndim() - 1]);
    // With its rows and columns in reverse, an upper triangle is a lower one.
    let (lower, b) = if is_upper { (a.view().flip([-2, -1])?, b.flip(-2)?) } else { (a.view(), b) };
    // One matrix takes all right-hand sides as its own.
    let lower = match a.shape()[..a.ndim() - 2].iter().all(|&extent| extent == 1) {
        true => lower.reshape([size, size])?,
        false => lower.stretched(&stacked(&stack, &[size, size]))?,
    };
    let mut work = Work::new(operation, Task::Substitute, lower, 0)?;
    expect_no_zero(operation, a.view().diagonal(0)?)?;
    let mut x = DynArray::unfilled(a.device(), work.a.dtype(), &stacked(&stack, &[width, size]))?;
    x.convert_from(&b.matrix_transpose()?)?;
    work.run(&mut [&mut x])?;
    let x = x.view().matrix_transpose()?;
    let x = work.result(if is_upper { x.flip(-2)? } else { x }, dtype, Part::Whole, false)?;
    if is_vector { x.squeeze(-1) } else { Ok(x) }
}

#[track_caller]
fn expect_no_zero(operation: &str, diagonals: ArrayView<Dyn>) -> Result<()> {
    if !IS_ZERO.call::<Array<bool>>(&diagonals)?.item()? {
        return Ok(());
    }
    let zeros: Array<bool> = IS_ZERO.axis(-1).call(diagonals.view().insert_axis(-1)?)?;
    let (first, (&size, stack)) = (
        zeros.argmax(..)?.item()? as usize,
        zeros.shape().split_last().expect("a diagonal has an axis"),
    );
    bail!(
        Singular,
        "`{operation}`: {} is singular: its diagonal has a 0 in row {}",
        matrix_name(first / size, stack),
        first % size
    )
}
