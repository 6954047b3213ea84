//! Systems and factorisations.
//!
//! Each operation copies its matrices into the form that the libraries take (work.rs). A library then does one of its tasks on
//! that copy, or a kernel of xp's does if the matrices are small (small.rs). The results are copied out in C order.

mod least_squares;
mod small;
mod solve;
mod spectra;
mod triangles;
mod work;

pub(crate) use solve::inverse;
use xp_jit::{DType, Result, bail, broadcast};

use crate::axes::List;
use crate::builtin::part_count;
use crate::operand::expect_together;
use crate::{ArrayView, Dyn, DynArray};

fn is_single(dtype: DType) -> bool {
    matches!(dtype, DType::F32 | DType::C64)
}

/// A copy in double precision.
fn doubled(a: &ArrayView<Dyn>) -> Result<DynArray> {
    a.converted(if part_count(a.dtype()) == 2 { DType::C128 } else { DType::F64 })
}

pub(crate) fn epsilon(dtype: DType) -> f64 {
    if is_single(dtype) { f32::EPSILON.into() } else { f64::EPSILON }
}

/// The side of the square matrices in the last two axes.
fn side(operation: &str, shape: &[usize]) -> Result<usize> {
    match shape {
        &[.., rows, columns] if rows == columns => Ok(rows),
        _ => bail!(
            Shape,
            "`{operation}` needs square matrices in the last two axes, not shape {shape:?}"
        ),
    }
}

/// How a message names the matrix at this position, in C order, of a stack with this shape.
fn matrix_name(mut position: usize, stack: &[usize]) -> String {
    if stack.iter().all(|&extent| extent == 1) {
        return "the matrix".into();
    }
    let mut index = List::from(stack);
    for extent in index.iter_mut().rev() {
        (position, *extent) = (position / *extent, position % *extent);
    }
    format!("the matrix at {index:?}")
}

/// Checks the right-hand sides `b` of systems with the matrices `a`, and gives the shape that both stacks broadcast to.
fn common_stack(operation: &str, a: &ArrayView<Dyn>, b: &ArrayView<Dyn>) -> Result<List<usize>> {
    expect_together(operation, a.device(), b.device())?;
    let ([rows, _], left, right) = (a.matrix_shape(operation)?, a.shape(), b.shape());
    let (its_stack, sides) = right.split_at(right.len().saturating_sub(2));
    let mut stack = List::from(&left[..left.len() - 2]);
    if sides.first() != Some(&rows) {
        bail!(
            Shape,
            "`{operation}`: shape {left:?} needs right-hand sides of the shape [{rows}] or [.., {rows}, k], not {right:?}"
        );
    } else if !broadcast(&mut stack, its_stack) {
        bail!(Shape, "`{operation}`: the stacks of shapes {left:?} and {right:?} do not broadcast");
    }
    Ok(stack)
}

/// The shape of a stack whose items have the shape `item`.
fn stacked(stack: &[usize], item: &[usize]) -> List<usize> {
    stack.iter().chain(item).copied().collect()
}
