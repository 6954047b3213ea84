//! Linear systems.

use std::sync::LazyLock;

use xp_jit::math::Task;
use xp_jit::{Arg, DType, ReductionKernel, Result, Strided, bail};

use super::work::{factor, refuse_captures};
use super::{common_stack, epsilon, is_single, matrix_name, side, small, stacked};
use crate::axes::List;
use crate::builtin::{COPIES, Map, PARTS, map, real_beside};
use crate::matmul::product;
use crate::operand::Given;
use crate::reduce::kernel;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, Dyn, DynArray, Field, REST, ops, s};

/// A pivot is what remains of an element once a sum of products has been taken from it. One that is no more
/// than this many epsilons of their magnitudes may be only rounding error. For random matrices that lack one
/// rank, it is typically below 4, and rarely above 200.
const EPSILONS: f64 = 256.0;

/// With such a pivot, a solution counts if its residual is at most this share of the right-hand side.
const RESIDUAL: f64 = 0.05;

/// Whether each pivot is such, or has overflowed, or is below `least`, where its reciprocal may overflow. It
/// takes LU factors, their transpose, and whether the matrix was finite.
static IS_LOST: LazyLock<ReductionKernel> = LazyLock::new(|| {
    let map = "!finite ? -1 : _J < _i % size ? share * op::magnitude(x) * op::magnitude(y) \
        : _J == _i % size && !(op::magnitude(x) < least) ? -op::magnitude(x) : 0";
    let inputs = "T x, T y, bool finite, R share, R least, int64 size";
    kernel(["lost_pivots", inputs, "R", map, "a + b", "0", "a >= 0 || !isfinite(a)"], PARTS)
});

/// The greatest magnitude, or NaN if there is one.
static LARGEST: LazyLock<ReductionKernel> = LazyLock::new(|| {
    let reduce = "(a < b) | (b != b) ? b : a";
    kernel(["largest", "T x", "double", "op::magnitude(x)", reduce, "0", "a"], PARTS)
});

/// Whether a solution `x` misses a finite right-hand side. `reach` is the largest element of the column
/// that an element of `x` multiplies. If the rounding of their product is large, a small residual is luck.
static MISSES: LazyLock<ReductionKernel> = LazyLock::new(|| {
    let inputs = "T x, T found, T wanted, float64 reach, float64 size, float64 epsilon, float64 share, bool doubted";
    let map = "doubted && isfinite(size) && !(op::magnitude(found - wanted) <= share * size \
        && epsilon * reach * op::magnitude(x) <= share * size)";
    kernel(["misses", inputs, "bool", map, "a || b", "false", "a"], PARTS)
});

static IS_FINITE: LazyLock<ReductionKernel> = LazyLock::new(|| {
    let map = "isfinite(op::re(x)) && isfinite(op::im(x))";
    kernel(["all_finite", "T x", "bool", map, "a && b", "true", "a"], PARTS)
});

/// Libraries differ in what they make of a NaN, and cuSOLVER may lose one in its search for a pivot.
static SPOIL: Map = LazyLock::new(|| {
    map("spoil", ["bool finite", "T x"], "if (!finite) x = op::not_a_number<T>()", COPIES)
});

impl<T: Field, O> ArrayBase<T, O> {
    /// The `x` for which `self.matmul(x)` is `b`, by LU factors with partial pivoting. The last two axes of
    /// `self` hold square matrices. `b` is a vector if it has one axis, and else holds matrices of
    /// right-hand sides. The other axes are broadcast. A matrix that holds a NaN or an infinity gives
    /// NaNs. It waits for the device.
    #[doc = example!("assert_eq!(array![[4.0f32, 2.0], [2.0, 3.0]]?.solve(array![8.0, 8.0]?)?.to_vec()?, [1.0, 2.0]);")]
    /// # Errors
    ///
    /// If the shapes do not fit, or a GPU needs cuSOLVER and it is missing. Of the kind
    /// [`Singular`](xp_jit::ErrorKind::Singular) if a pivot is lost in rounding errors, and the solution
    /// misses a right-hand side by more than 5% of that side's largest element. A pivot that overflows or
    /// is subnormal counts as lost.
    #[track_caller]
    pub fn solve(&self, b: impl ArrayLike<Element = T>) -> Result<Array<T>> {
        let solved = solve("solve", self.view().into_dyn(), b.given().view(self.device())?)?;
        solved.expect_regular("solve")?;
        solved.x.into_typed()
    }

    /// The inverse of each square matrix in the last two axes. To multiply by it, [`solve`](Self::solve) is faster and more accurate.
    #[doc = example!("assert_eq!(array![[2.0f32, 0.0], [2.0, 4.0]]?.inv()?.to_vec()?, [0.5, 0.0, -0.25, 0.25]);")]
    /// # Errors
    ///
    /// As for `solve`, with the identity for the right-hand sides.
    #[track_caller]
    pub fn inv(&self) -> Result<Array<T>> {
        inverse("inv", self.view().into_dyn())?.into_typed()
    }

    /// As [`solve`](Self::solve), but a singular matrix in a stack does not cost the other solutions. Its
    /// own are NaN. The second array has the shape of the broadcast stack, and is `true` for those systems.
    #[doc = example!(
        "let (x, singular) = array![[[2.0f32]], [[0.0]]]?.solve_each(array![6.0]?)?;",
        "assert_eq!((x.get([0, 0])?, singular.to_vec()?), (3.0, vec![false, true]));"
    )]
    /// # Errors
    ///
    /// If the shapes do not fit, or a GPU needs cuSOLVER and it is missing.
    #[track_caller]
    #[doc(alias = "solve_ex")]
    pub fn solve_each(&self, b: impl ArrayLike<Element = T>) -> Result<(Array<T>, Array<bool>)> {
        let (x, singular) =
            solve("solve_each", self.view().into_dyn(), b.given().view(self.device())?)?
                .marked()?;
        Ok((x.into_typed()?, singular))
    }
}

#[track_caller]
pub(crate) fn inverse(operation: &str, a: ArrayView<Dyn>) -> Result<DynArray> {
    let size = side(operation, a.shape())?;
    let mut identity = DynArray::from_raw(Strided::zeros(a.device(), a.dtype(), &[size, size])?);
    identity.view_mut().diagonal(0)?.write(Given::Scalar(1f32.into()))?;
    let solved = solve(operation, a, identity.view())?;
    solved.expect_regular(operation).map(|()| solved.x)
}

/// The solutions of a stack of systems.
struct Solved {
    x: DynArray,
    /// The shape of the stack.
    stack: List<usize>,
    /// It is `None` if all pivots are sound.
    doubts: Option<Doubts>,
}

struct Doubts {
    /// The LU factors of each matrix that was factored.
    factors: DynArray,
    /// Whether each pivot may be rounding error, with a row for each matrix that was factored.
    is_lost: Array<bool>,
    /// Whether each system has such a pivot and is not solved.
    is_singular: Array<bool>,
}

impl Solved {
    #[track_caller]
    fn expect_regular(&self, operation: &str) -> Result<()> {
        let Some(Doubts { factors, is_lost, is_singular }) = &self.doubts else { return Ok(()) };
        if !is_singular.any(..)?.item()? {
            return Ok(());
        }
        let (matrix, row) = match is_lost.shape()[0] {
            1 => ("the matrix".into(), 0),
            _ => {
                let at = is_singular.argmax(..)?.item()? as usize;
                (matrix_name(at, &self.stack), at)
            }
        };
        let column = is_lost.view().narrow(0, row..row + 1)?.argmax(..)?.item()? as usize;
        let pivot = factors.slice(s![row, column, column])?;
        let (pivot, dtype) = (LARGEST.call::<Array<f64>>(&pivot)?.item()?, factors.dtype());
        if pivot != 0.0 && !(least_normal(dtype)..f64::INFINITY).contains(&pivot) {
            bail!(
                Singular,
                "`{operation}`: {matrix} is singular or needs scaling: the pivot of column {column} is out of the normal range of {dtype}"
            );
        }
        let why = match column {
            0 => "its first column is zero".into(),
            _ => format!("to within rounding, column {column} is a combination of those before it"),
        };
        bail!(Singular, "`{operation}`: {matrix} is singular: {why}");
    }

    /// The solutions, with NaNs for the singular systems, and which those are.
    fn marked(self) -> Result<(DynArray, Array<bool>)> {
        let Self { mut x, stack, doubts } = self;
        let Some(Doubts { is_singular, .. }) = doubts else {
            let mut none = Array::unfilled(x.device(), DType::Bool, &stack)?;
            return none.fill(false).map(|()| (x, none));
        };
        let is_regular = ops::not(&is_singular)?.reshape([REST, 1])?;
        SPOIL.call_into(&is_regular, x.view_mut().reshape([is_regular.len(), REST])?)?;
        Ok((x, is_singular))
    }
}

#[track_caller]
fn solve(operation: &str, a: ArrayView<Dyn>, b: ArrayView<Dyn>) -> Result<Solved> {
    let (size, stack) = (side(operation, a.shape())?, common_stack(operation, &a, &b)?);
    let sides = &b.shape()[b.ndim().saturating_sub(2)..];
    let shape = stacked(&stack, sides);
    refuse_captures(operation, &a)?;
    if shape.contains(&0) {
        return Ok(Solved {
            x: DynArray::unfilled(a.device(), a.dtype(), &shape)?,
            stack,
            doubts: None,
        });
    }
    // The libraries take matrices by columns, and overwrite them. One matrix is factored only once.
    let is_one = a.len() == size * size;
    let all = stacked(&stack, &[size, size]);
    let matrices = if is_one { a.view() } else { a.view().stretched(&all)? };
    let factors = matrices.view().matrix_transpose()?.to_owned()?.reshape([REST, size, size])?;
    let columns = b.view().stretched(&shape)?;
    let columns =
        if sides.len() == 1 { columns } else { columns.matrix_transpose()? }.to_owned()?;
    let systems = columns.view().reshape([factors.shape()[0], REST, size])?;
    let is_small =
        small::suit(a.device(), Task::Solve, a.dtype(), [factors.shape()[0], size, size], 0)?;
    // SAFETY: both are new, contiguous and of those shapes. Every device solves in a `Field`'s own dtype.
    unsafe { factor(Task::Solve, is_small, &[&factors.raw, &systems.raw]) }?;
    // xp's kernel carries a value that is not finite into a pivot, so sound pivots settle both questions.
    let mut is_lost = None;
    if !is_small || lost_pivots(&factors, true.into())?.any(..)?.item()? {
        let finite =
            IS_FINITE.axis([-2, -1]).call::<Array<bool>>(&matrices)?.reshape([REST, 1, 1])?;
        SPOIL.call_into(&finite, Arg::array(&systems.raw, true))?;
        let lost = lost_pivots(&factors, (&finite).into())?;
        is_lost = lost.any(..)?.item()?.then_some(lost);
    }
    let x = if sides.len() == 1 { columns } else { columns.matrix_transpose()?.in_c_order()? };
    let Some(is_lost) = is_lost else { return Ok(Solved { x, stack, doubts: None }) };
    let [found, wanted] = [x.view(), b.view()]
        .map(|side| if sides.len() == 1 { side.insert_axis(-1) } else { Ok(side) });
    let doubted = is_lost.any(-1)?.reshape(if is_one { &[] } else { &stack[..] })?;
    let is_singular = misses(a.view(), found?, wanted?, doubted)?;
    Ok(Solved { x, stack, doubts: Some(Doubts { factors, is_lost, is_singular }) })
}

fn least_normal(dtype: DType) -> f64 {
    if is_single(dtype) { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
}

fn lost_pivots(factors: &DynArray, finite: Arg) -> Result<Array<bool>> {
    let (dtype, size) = (factors.dtype(), factors.shape()[1]);
    let transposed = factors.view().matrix_transpose()?;
    let share = real_beside(dtype, EPSILONS * epsilon(dtype));
    let least = real_beside(dtype, least_normal(dtype));
    IS_LOST.axis(-1).call((factors, &transposed, finite, share, least, size))
}

/// Whether each of the `doubted` systems is left unsolved. `x` and `b` hold matrices.
fn misses(
    a: ArrayView<Dyn>,
    x: ArrayView<Dyn>,
    b: ArrayView<Dyn>,
    doubted: Array<bool>,
) -> Result<Array<bool>> {
    let largest = |of: &ArrayView<Dyn>| LARGEST.axis(-2).keepdims().call::<Array<f64>>(of);
    let (reach, size) = (largest(&a)?.matrix_transpose()?, largest(&b)?);
    let (found, doubted) = (product(a, x.view())?, doubted.insert_axis(-1)?.insert_axis(-1)?);
    MISSES.axis([-2, -1]).call((
        &x,
        &found,
        &b,
        &reach,
        &size,
        epsilon(x.dtype()),
        RESIDUAL,
        &doubted,
    ))
}
