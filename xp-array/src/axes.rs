//! Turns the axes that a caller names into positions.

use smallvec::SmallVec;
use xp_jit::{Axes, Result, bail};

pub(crate) type List<T> = SmallVec<[T; 4]>;

/// The positions of `axes`, in their order. `operation` is for messages.
pub(crate) fn positions<A: Axes>(
    operation: &str,
    axes: &A,
    shape: &[usize],
) -> Result<List<usize>> {
    if axes.is_all() {
        return Ok((0..shape.len()).collect());
    }
    distinct(operation, &numbers(axes), shape)
}

pub(crate) fn position(operation: &str, axis: isize, shape: &[usize]) -> Result<usize> {
    among(operation, axis as i128, shape, shape.len())
}

/// The position that a new axis would have in the result.
pub(crate) fn new_position(operation: &str, axis: isize, shape: &[usize]) -> Result<usize> {
    among(operation, axis as i128, shape, shape.len() + 1)
}

/// One axis, or `None` for `..`, which stands for the flattened array.
pub(crate) fn one_or_flat<A: Axes>(
    operation: &str,
    axis: &A,
    shape: &[usize],
) -> Result<Option<usize>> {
    match numbers(axis)[..] {
        _ if axis.is_all() => Ok(None),
        [axis] => among(operation, axis, shape, shape.len()).map(Some),
        ref list => bail!(Shape, "`{operation}` takes one axis or `..`, not {list:?}"),
    }
}

pub(crate) fn numbers(axes: &impl Axes) -> List<i128> {
    let mut list = List::new();
    axes.append_to(&mut list);
    list
}

pub(crate) fn distinct(operation: &str, axes: &[i128], shape: &[usize]) -> Result<List<usize>> {
    let mut found = List::new();
    for &axis in axes {
        let at = among(operation, axis, shape, shape.len())?;
        if found.contains(&at) {
            bail!(Shape, "`{operation}`: {axes:?} names axis {at} of shape {shape:?} twice");
        }
        found.push(at);
    }
    Ok(found)
}

fn among(operation: &str, axis: i128, shape: &[usize], count: usize) -> Result<usize> {
    match usize::try_from(if axis < 0 { axis + count as i128 } else { axis }) {
        Ok(at) if at < count => Ok(at),
        _ => bail!(Shape, "`{operation}`: axis {axis} is out of range for shape {shape:?}"),
    }
}
