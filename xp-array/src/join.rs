//! New arrays that are put together from parts of others. Each part is one copy.

use xp_jit::{Axes, Result, bail};

use crate::axes::{List, new_position, one_or_flat, positions};
use crate::operand::{Given, expect_together};
use crate::{Array, ArrayBase, ArrayLike, ArrayView, ArrayViewMut, Dyn, DynArray};

/// The arrays one after another along `axis`; with `..`, all their elements along one axis.
#[doc = example!("assert_eq!(concatenate([array![1, 2]?, array![3]?], 0)?.to_vec()?, [1, 2, 3]);")]
/// # Errors
///
/// If there are none, they differ along another axis, or they are on different devices.
pub fn concatenate<A: ArrayLike>(
    arrays: impl IntoIterator<Item = A>,
    axis: impl Axes,
) -> Result<Array<A::Element>> {
    let arrays: Vec<_> = arrays.into_iter().collect();
    let parts = views("concatenate", arrays.iter().map(A::given).collect())?;
    let axis = one_or_flat("concatenate", &axis, parts[0].shape())?;
    Ok(Array::from_raw(join(&parts, axis)?.raw))
}

/// The arrays one after another along a new axis, which is `axis` of the result.
#[doc = example!("assert_eq!(stack([array![1, 2]?, array![3, 4]?], 1)?.to_vec()?, [1, 3, 2, 4]);")]
/// # Errors
///
/// If there are none, they differ in shape, or they are on different devices.
pub fn stack<A: ArrayLike>(
    arrays: impl IntoIterator<Item = A>,
    axis: isize,
) -> Result<Array<A::Element>> {
    let arrays: Vec<_> = arrays.into_iter().collect();
    let parts = views("stack", arrays.iter().map(A::given).collect())?;
    let first = parts[0].shape();
    if let Some(other) = parts.iter().find(|part| part.shape() != first) {
        bail!(Shape, "`stack`: shapes {first:?} and {:?} differ", other.shape());
    }
    let at = new_position("stack", axis, first)?;
    let parts: Vec<_> =
        parts.into_iter().map(|part| part.insert_axis(axis)).collect::<Result<_>>()?;
    Ok(Array::from_raw(join(&parts, Some(at))?.raw))
}

/// At least one, and all of one dtype on one device.
pub(crate) fn views<'a>(operation: &str, given: Vec<Given<'a>>) -> Result<Vec<ArrayView<'a, Dyn>>> {
    let Some(first) = given.first() else {
        bail!(Argument, "`{operation}` needs at least one array")
    };
    let (dtype, device) = (first.dtype(), first.device()?);
    let view = |part: &Given<'a>| match part.view(device)? {
        view if view.dtype() != dtype => {
            bail!(DType, "`{operation}`: the arrays hold {dtype} and {}; cast one", view.dtype())
        }
        view => expect_together(operation, device, view.device()).map(|()| view),
    };
    given.iter().map(view).collect()
}

/// Without an axis, each part is flattened.
fn join(parts: &[ArrayView<Dyn>], axis: Option<usize>) -> Result<DynArray> {
    let shape = joined_shape(parts, axis)?;
    let mut joined = DynArray::unfilled(parts[0].device(), parts[0].dtype(), &shape)?;
    let mut end = 0;
    for part in parts {
        let start = end;
        end += axis.map_or(part.len(), |axis| part.shape()[axis]);
        let mut place = match axis {
            Some(axis) => joined.view_mut().narrow(axis, start..end)?,
            None => joined.view_mut().narrow(0, start..end)?.reshape(part.shape())?,
        };
        place.assign(part)?;
    }
    joined.raw.renew();
    Ok(joined)
}

fn joined_shape(parts: &[ArrayView<Dyn>], axis: Option<usize>) -> Result<List<usize>> {
    let Some(axis) = axis else {
        let len = parts.iter().map(ArrayView::len).fold(0, usize::saturating_add);
        return Ok(List::from_slice(&[len]));
    };
    let first = parts[0].shape();
    let mut shape = List::from(first);
    shape[axis] = 0;
    for own in parts.iter().map(ArrayView::shape) {
        if own.len() != first.len() || (0..own.len()).any(|at| at != axis && own[at] != first[at]) {
            bail!(Shape, "`concatenate`: shapes {first:?} and {own:?} differ outside axis {axis}");
        }
        shape[axis] = shape[axis].saturating_add(own[axis]);
    }
    Ok(shape)
}

impl<T, O> ArrayBase<T, O> {
    /// A copy whose elements have moved on by `shift` along each of `axes`; those that leave at one
    /// end come in at the other. With `..` they move through the flattened array.
    #[doc = example!("assert_eq!(array![1, 2, 3]?.roll(1, 0)?.to_vec()?, [3, 1, 2]);")]
    /// # Errors
    ///
    /// If an axis is out of range or named twice.
    pub fn roll<A: Axes>(&self, shift: isize, axes: A) -> Result<Array<T>> {
        match axes.is_all() {
            true => self.flatten()?.rolled(&[0], &|_| shift)?.reshape(self.shape()),
            false => self.rolled(&positions("roll", &axes, self.shape())?, &|_| shift),
        }
    }

    /// `shift` gives an axis's shift from its extent.
    pub(crate) fn rolled(
        &self,
        axes: &[usize],
        shift: &dyn Fn(isize) -> isize,
    ) -> Result<Array<T>> {
        let mut rolled = Array::unfilled(self.device(), self.dtype(), self.shape())?;
        let (source, target) = (self.view().into_dyn(), rolled.view_mut().into_dyn());
        match axes.split_at_checked(4) {
            // Each axis doubles the number of launches.
            Some((first, others @ [_, ..])) => {
                roll(source.rolled(others, shift)?.view(), target, shift, first)?
            }
            _ => roll(source, target, shift, axes)?,
        }
        Ok(rolled)
    }
}

fn roll(
    from: ArrayView<Dyn>,
    mut to: ArrayViewMut<Dyn>,
    shift: &dyn Fn(isize) -> isize,
    axes: &[usize],
) -> Result<()> {
    if from.is_empty() {
        return Ok(());
    }
    let [axis, others @ ..] = axes else { return to.assign(from) };
    let extent = from.shape()[*axis];
    let wrapped = shift(extent as isize).rem_euclid(extent as isize) as usize;
    let (front, back) = from.split_at(*axis as isize, extent - wrapped)?;
    let (before, after) = to.split_at(*axis as isize, wrapped)?;
    roll(back, before, shift, others)?;
    roll(front, after, shift, others)
}
