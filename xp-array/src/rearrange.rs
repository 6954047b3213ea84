//! Views that exchange, merge or take apart the axes of an array. None of them copies.

use xp_jit::{Axes, Layout, Result, bail, broadcast};

use crate::axes::{List, position, positions};
use crate::{ArrayBase, ArrayView, IntoShape};

impl<T, O> ArrayBase<T, O> {
    /// Exchanges two axes.
    #[doc = example!("assert_eq!(Array::<u8>::zeros([2, 3, 4])?.swap_axes(0, -1)?.shape(), [4, 3, 2]);")]
    /// # Errors
    ///
    /// If an axis is out of range.
    #[doc(alias = "swapaxes")]
    pub fn swap_axes(self, one: isize, other: isize) -> Result<Self> {
        let mut order: List<_> = (0..self.ndim()).collect();
        let [one, other] = [one, other].map(|axis| position("swap_axes", axis, self.shape()));
        order.swap(one?, other?);
        self.with_axes(order)
    }

    /// Moves each axis in `from` to the place that `to` names for it. The other axes keep their order.
    #[doc = example!("assert_eq!(Array::<u8>::zeros([2, 3, 4])?.move_axes(0, -1)?.shape(), [3, 4, 2]);")]
    /// # Errors
    ///
    /// If the two lists differ in length, or an axis is out of range or named twice.
    #[doc(alias = "moveaxis")]
    pub fn move_axes(self, from: impl Axes, to: impl Axes) -> Result<Self> {
        let from = positions("move_axes", &from, self.shape())?;
        let to = positions("move_axes", &to, self.shape())?;
        if from.len() != to.len() {
            bail!(Shape, "`move_axes`: the axes {from:?} need as many places, and not {to:?}");
        }
        let mut staying = (0..self.ndim()).filter(|axis| !from.contains(axis));
        let source = |place| {
            to.iter().position(|&own| own == place).map(|at| from[at]).or_else(|| staying.next())
        };
        let order = (0..self.ndim()).filter_map(source).collect();
        self.with_axes(order)
    }

    /// A diagonal of each matrix in the last two axes, which become one. The main diagonal has the offset 0, and those
    /// above it have positive offsets. The diagonal of a mutable view can be written.
    #[doc = example!("assert_eq!(array![[1, 2, 3], [4, 5, 6]]?.diagonal(1)?.to_vec()?, [2, 6]);")]
    /// # Errors
    ///
    /// If there are fewer than two axes.
    pub fn diagonal(self, offset: isize) -> Result<Self> {
        let [rows, columns] = self.matrix_shape("diagonal")?;
        let (row, column) = (offset.min(0).unsigned_abs(), offset.max(0).unsigned_abs());
        let len = rows.saturating_sub(row).min(columns.saturating_sub(column));
        let stack = self.ndim() - 2;
        let (mut shape, mut strides) =
            (List::from(&self.shape()[..stack]), List::from(&self.strides()[..stack]));
        let (down, across) = (self.strides()[stack], self.strides()[stack + 1]);
        shape.push(len);
        strides.push(if len > 1 { down + across } else { 0 });
        let first = if len > 0 { row as isize * down + column as isize * across } else { 0 };
        self.relaid(&shape, &strides, first)
    }

    /// A view for each index along an axis, without that axis. It undoes [`stack`](crate::stack).
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.unstack(1)?[0].to_vec()?, [1, 3]);")]
    /// # Errors
    ///
    /// If there is no such axis.
    #[doc(alias = "unbind")]
    pub fn unstack(&self, axis: isize) -> Result<Vec<ArrayView<'_, T>>> {
        let axis = position("unstack", axis, self.shape())?;
        (0..self.shape()[axis])
            .map(|at| self.view().narrow(axis, at..at + 1)?.squeeze(axis))
            .collect()
    }

    /// The extents of the last two axes. `operation` is for the message.
    pub(crate) fn matrix_shape(&self, operation: &str) -> Result<[usize; 2]> {
        let Some(&extents) = self.shape().last_chunk() else {
            bail!(Shape, "`{operation}` needs two axes, not shape {:?}", self.shape());
        };
        Ok(extents)
    }
}

/// The shape that arrays of all these shapes broadcast to.
#[doc = example!("assert_eq!(broadcast_shapes([vec![4, 1], vec![3]])?, [4, 3]);")]
/// # Errors
///
/// If the shapes do not broadcast.
pub fn broadcast_shapes(shapes: impl IntoIterator<Item: IntoShape>) -> Result<Vec<usize>> {
    let mut all = List::new();
    for shape in shapes {
        let (before, own) = (all.clone(), shape.extents());
        if !broadcast(&mut all, own) {
            bail!(Shape, "shapes {before:?} and {own:?} do not broadcast");
        }
    }
    Ok(Layout::contiguous(&all)?.shape().into())
}

/// A view of each array, with the shape that they all broadcast to.
#[doc = example!(
    "let (column, row) = (array![[1], [2]]?, array![7, 8, 9]?);",
    "let [down, across] = broadcast_arrays([column.view(), row.view()])?;",
    "assert_eq!((down.to_vec()?, across.shape()), (vec![1, 1, 1, 2, 2, 2], &[2, 3][..]));"
)]
/// # Errors
///
/// If the shapes do not broadcast.
pub fn broadcast_arrays<T, const N: usize>(
    mut views: [ArrayView<'_, T>; N],
) -> Result<[ArrayView<'_, T>; N]> {
    let shape = broadcast_shapes(views.iter().map(ArrayView::shape))?;
    for view in &mut views {
        *view = view.clone().stretched(&shape)?;
    }
    Ok(views)
}
