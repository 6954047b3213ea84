//! Linear systems.

use std::sync::LazyLock;

use xp_jit::{Arg, DType, ReductionKernel, Result, bail, broadcast, math};

use crate::axes::List;
use crate::builtin::{Map, PARTS, PLAIN, map, real_beside};
use crate::operand::expect_together;
use crate::reduce::kernel;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, Dyn, DynArray, Field, REST};

/// A pivot is what remains of an element once a sum of products has been taken from it. One that is no more
/// than this many epsilons of their magnitudes is only their rounding error.
const EPSILONS: f64 = 4.0;

/// Whether each pivot is such. It takes LU factors, their transpose, and whether the matrix was finite.
static IS_LOST: LazyLock<ReductionKernel> = LazyLock::new(|| {
    let map = "!finite ? -1 : _J < _i % size ? share * op::magnitude(x) * op::magnitude(y) \
        : _J == _i % size ? -op::magnitude(x) : 0";
    let inputs = "T x, T y, bool finite, R share, int64 size";
    kernel(["lost_pivots", inputs, "R", map, "a + b", "0", "a >= 0 && isfinite(a)"], PARTS)
});

static IS_FINITE: LazyLock<ReductionKernel> = LazyLock::new(|| {
    let map = "isfinite(op::re(x)) && isfinite(op::im(x))";
    kernel(["all_finite", "T x", "bool", map, "a && b", "true", "a"], PARTS)
});

/// Libraries differ in what they make of a NaN, and cuSOLVER may lose one in its search for a pivot.
static SPOIL: Map = LazyLock::new(|| {
    map("spoil", ["bool finite", "T x"], "if (!finite) x = T(0) * T(nanf(\"\"))", PLAIN)
});

impl<T: Field, O> ArrayBase<T, O> {
    /// The `x` for which `self.matmul(x)` is `b`, by LU factors with partial pivoting. The last two axes of
    /// `self` hold square matrices. `b` is a vector if it has one axis, and else holds matrices of
    /// right-hand sides. The other axes are broadcast. A matrix that holds a NaN or an infinity gives
    /// NaNs. It waits for the device.
    ///
    /// # Errors
    ///
    /// If the shapes do not fit, or a GPU needs cuSOLVER and it is missing. Of the kind
    /// [`Singular`](xp_jit::ErrorKind::Singular) if a pivot is zero, or no larger than its own rounding
    /// error.
    #[track_caller]
    pub fn solve(&self, b: impl ArrayLike<Element = T>) -> Result<Array<T>> {
        solve(self.view().into_dyn(), b.given().view(self.device())?)?.into_typed()
    }
}

#[track_caller]
fn solve(a: ArrayView<Dyn>, b: ArrayView<Dyn>) -> Result<DynArray> {
    expect_together("solve", a.device(), b.device())?;
    let (left, right) = (a.shape(), b.shape());
    let (own_stack, size) = match left.split_last_chunk() {
        Some((stack, &[rows, columns])) if rows == columns => (stack, rows),
        _ => bail!(Shape, "`solve` needs square matrices in the last two axes, not shape {left:?}"),
    };
    let (its_stack, sides) = right.split_at(right.len().saturating_sub(2));
    let mut shape = List::from(own_stack);
    if sides.first() != Some(&size) {
        bail!(
            Shape,
            "`solve`: shape {left:?} needs right-hand sides of the shape [{size}] or [.., {size}, k], not {right:?}"
        );
    } else if !broadcast(&mut shape, its_stack) {
        bail!(Shape, "`solve`: the stacks of shapes {left:?} and {right:?} do not broadcast");
    }
    let stack = shape.clone();
    shape.extend_from_slice(sides);
    if shape.contains(&0) {
        return DynArray::unfilled(a.device(), a.dtype(), &shape);
    }
    // The libraries take matrices by columns, and overwrite them. One matrix is factored only once.
    let is_one = a.len() == size * size;
    let all: List<_> = stack.iter().copied().chain([size, size]).collect();
    let matrices = if is_one { a.view() } else { a.view().stretched(&all)? };
    let factors = matrices.matrix_transpose()?.to_owned()?.reshape([REST, size, size])?;
    let columns = b.view().stretched(&shape)?;
    let columns =
        if sides.len() == 1 { columns } else { columns.matrix_transpose()? }.to_owned()?;
    let systems = columns.view().reshape([factors.shape()[0], REST, size])?;
    let finite: Array<bool> = IS_FINITE.axis([1, 2]).keepdims().call(&factors)?;
    // SAFETY: both are new, contiguous, of those shapes, and of a `Field`'s dtype.
    unsafe { math::solve(&factors.raw, &systems.raw) }?;
    SPOIL.call_into(&finite, Arg::array(&systems.raw, true))?;

    if let Some(at) = first_lost_pivot(&factors, &finite)? {
        let matrix = match is_one {
            true => "the matrix".into(),
            false => format!("the matrix at {:?}", coordinates(at / size, &stack)),
        };
        let why = match at % size {
            0 => "its first column is zero".into(),
            column => {
                format!("to within rounding, column {column} is a combination of those before it")
            }
        };
        bail!(Singular, "`solve`: {matrix} is singular: {why}");
    }
    if sides.len() == 1 { Ok(columns) } else { columns.matrix_transpose()?.in_c_order() }
}

/// Its position among the pivots of all the matrices.
#[track_caller]
fn first_lost_pivot(factors: &DynArray, finite: &Array<bool>) -> Result<Option<usize>> {
    let (dtype, size) = (factors.dtype(), factors.shape()[1]);
    let epsilon =
        if matches!(dtype, DType::F32 | DType::C64) { f32::EPSILON.into() } else { f64::EPSILON };
    let transposed = factors.view().matrix_transpose()?;
    let args = (factors, &transposed, finite, real_beside(dtype, EPSILONS * epsilon), size);
    let is_lost: Array<bool> = IS_LOST.axis(-1).call(args)?;
    Ok(if is_lost.any(..)?.item()? { Some(is_lost.argmax(..)?.item()? as usize) } else { None })
}

fn coordinates(mut position: usize, shape: &[usize]) -> List<usize> {
    let mut found = List::from(shape);
    for extent in found.iter_mut().rev() {
        (position, *extent) = (position / *extent, position % *extent);
    }
    found
}
