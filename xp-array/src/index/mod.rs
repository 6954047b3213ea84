//! Arrays of indices. The kernels are fused functions, since those check an index in every build.

mod segments;
mod widened;

use std::ops::{Add, Range};

use xp_jit::{
    Atomic, Axes, Axis, Complex64, DType, Element, Result, Storable, View, ViewMut, bail,
    coordinate,
};
use xp_jit_macros::{device, fuse};

use crate::axes::{List, one_or_flat, position};
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, ArrayViewMut, Integer};

/// From this many indices on, single precision is added in double, since an `f32` stops counting at 2^24.
const MANY_INDICES: usize = 1 << 20;

/// The position that an index stands for, which may be out of range.
#[device(crate = crate)]
fn unchecked<I: Integer>(index: I, len: usize) -> usize {
    let at = index.cast::<u64>() as usize;
    if index < I::of(0.0) { at.wrapping_add(len) } else { at }
}

#[device(crate = crate)]
fn checked<I: Integer>(index: I, len: usize) -> usize {
    let at = unchecked(index, len);
    assert!(at < len, "index {index} is out of range for length {len}");
    at
}

#[fuse(crate = crate)]
fn take<T: Storable, I: Integer>(array: View<T, 3>, indices: I, before: Axis, after: Axis) -> T {
    let (outer, inner) = (coordinate(indices, before), coordinate(indices, after));
    array[[outer, checked(indices, array.shape()[1]), inner]]
}

#[fuse(crate = crate)]
fn scatter_add<T: Element + Add<Output = T>, I: Integer>(
    array: View<Atomic<T>, 3>,
    indices: I,
    values: T,
    before: Axis,
    after: Axis,
) {
    let (outer, inner) = (coordinate(indices, before), coordinate(indices, after));
    array[[outer, checked(indices, array.shape()[1]), inner]].fetch_add(values);
}

#[fuse(crate = crate, racy)]
fn scatter<T: Storable, I: Integer>(
    mut array: ViewMut<T, 3>,
    indices: I,
    values: T,
    before: Axis,
    after: Axis,
) {
    let (outer, inner) = (coordinate(indices, before), coordinate(indices, after));
    let at = checked(indices, array.shape()[1]);
    array[[outer, at, inner]] = values;
}

/// How indices along one axis meet an array.
struct Lookup<'a, I> {
    /// The array's shape, with the axes before that one merged, and those after it.
    merged: [usize; 3],
    /// Broadcast to the shape that the indices pick.
    indices: ArrayView<'a, I>,
    /// The axes of that shape which were merged.
    before: Axis,
    after: Axis,
    /// The axes between those.
    own: Axis,
}

impl<'a, I> Lookup<'a, I> {
    /// All lines along the axis have the same indices, whose own axes take its place.
    fn new(shape: &[usize], axis: Option<usize>, indices: ArrayView<'a, I>) -> Result<Self> {
        let parts @ [before, _, after] = around(shape, axis);
        let picked: List<_> =
            [before, indices.shape(), after].into_iter().flatten().copied().collect();
        let indices = after.iter().try_fold(indices, |indices, _| indices.insert_axis(-1))?;
        Self::picking(parts, indices, &picked)
    }

    /// `parts` are those of [`around`]. `picked` begins with the first of them, and ends with the last.
    fn picking(parts: [&[usize]; 3], indices: ArrayView<'a, I>, picked: &[usize]) -> Result<Self> {
        let [before, _, after] = parts;
        Ok(Self {
            merged: parts.map(|extents| extents.iter().product()),
            indices: indices.stretched(picked)?,
            before: span(0..before.len()),
            after: span(picked.len() - after.len()..picked.len()),
            own: span(before.len()..picked.len() - after.len()),
        })
    }

    fn take_from<T: Storable>(self, array: ArrayView<T>) -> Result<Array<T>>
    where
        I: Integer,
    {
        take(array.viewed_as(&self.merged)?, self.indices, self.before, self.after)
    }
}

/// The extents before `axis`, its own, and those after it. Without one, all count as its own.
fn around(shape: &[usize], axis: Option<usize>) -> [&[usize]; 3] {
    match axis {
        Some(axis) => [&shape[..axis], &shape[axis..=axis], &shape[axis + 1..]],
        None => [&[], shape, &[]],
    }
}

fn span(axes: Range<usize>) -> Axis {
    Axis(&axes.collect::<List<_>>()[..])
}

impl<T: Storable, O> ArrayBase<T, O> {
    /// The elements at `indices` along `axis`, whose place in the shape the indices' own axes take.
    /// With `..` they index the flattened array. Negative ones count from the end.
    #[doc = example!("assert_eq!(array![10, 20, 30]?.take(array![-1, 0]?, 0)?.to_vec()?, [30, 10]);")]
    /// # Errors
    ///
    /// If there is no such axis, or an index is out of range. The device checks the indices, so on a GPU
    /// that error comes from the next wait.
    #[doc(alias = "select")]
    pub fn take(
        &self,
        indices: impl ArrayLike<Element: Integer>,
        axis: impl Axes,
    ) -> Result<Array<T>> {
        let axis = one_or_flat("take", &axis, self.shape())?;
        Lookup::new(self.shape(), axis, self.beside(&indices)?)?.take_from(self.view())
    }

    /// As [`take`](Self::take), with indices of its own for each line along `axis`, such as those of
    /// [`argsort`](Self::argsort). `indices` has this array's rank, and is broadcast along the other axes.
    #[doc = example!("assert_eq!(array![[1, 2], [3, 4]]?.take_along_axis(array![[1], [0]]?, 1)?.to_vec()?, [2, 3]);")]
    /// # Errors
    ///
    /// As for `take`, and if `indices` does not broadcast so.
    #[doc(alias = "gather")]
    pub fn take_along_axis(
        &self,
        indices: impl ArrayLike<Element: Integer>,
        axis: isize,
    ) -> Result<Array<T>> {
        let (own, axis) = (self.shape(), position("take_along_axis", axis, self.shape())?);
        let (indices, mut picked) = (self.beside(&indices)?, List::from_slice(own));
        picked[axis] = indices.shape().get(axis).copied().unwrap_or(1);
        if indices.ndim() != own.len() || !indices.given().fits(&picked) {
            let its = indices.shape();
            bail!(
                Shape,
                "`take_along_axis`: indices of shape {its:?} do not suit axis {axis} of shape {own:?}"
            );
        }
        Lookup::picking(around(own, Some(axis)), indices, &picked)?.take_from(self.view())
    }

    /// NumPy's `x[indices] = values`: overwrites the elements that [`take`](Self::take) would give, to whose
    /// shape `values` is broadcast. For an index that occurs twice the result is unspecified.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "x.scatter(array![2, 0]?, array![7, 8]?, 0)?;",
        "assert_eq!(x.to_vec()?, [8, 2, 7]);"
    )]
    /// # Errors
    ///
    /// As for [`scatter_add`](Self::scatter_add).
    #[doc(alias = "put")]
    pub fn scatter(
        &mut self,
        indices: impl ArrayLike<Element: Integer>,
        values: impl ArrayLike<Element = T>,
        axis: impl Axes,
    ) -> Result<()>
    where
        O: Mutable,
    {
        self.update("scatter", &indices, &values, &axis, |target, at| match values.as_number() {
            Some(number) => scatter(target, &at.indices, number, at.before, at.after),
            None => scatter(target, &at.indices, at.indices.beside(&values)?, at.before, at.after),
        })
    }

    /// Adds `values` to the elements that [`take`](Self::take) would give, to whose shape they are
    /// broadcast. An index that occurs twice is added to twice, in no fixed order.
    ///
    /// 16-bit floats are added in `f32`, and rounded once. With 2^20 indices or more, all floats are added
    /// in `f64`. Both take room for the sums of the elements that are picked.
    #[doc = example!(
        "let mut x = array![1, 2, 3]?;",
        "x.scatter_add(array![0, 0, 2]?, 10, 0)?;",
        "assert_eq!(x.to_vec()?, [21, 2, 13]);"
    )]
    /// # Errors
    ///
    /// As for `take`, and if `values` does not broadcast. After an index out of range, any of the other
    /// values may have been added.
    #[doc(alias = "add_at", alias = "index_add")]
    pub fn scatter_add(
        &mut self,
        indices: impl ArrayLike<Element: Integer>,
        values: impl ArrayLike<Element = T>,
        axis: impl Axes,
    ) -> Result<()>
    where
        T: Element + Add<Output = T>,
        O: Mutable,
    {
        self.update("scatter_add", &indices, &values, &axis, |target, at| {
            let is_many = indices.given().shape().iter().product::<usize>() >= MANY_INDICES;
            // The constants keep kernels from being built for dtypes that never use them.
            if const { matches!(T::DTYPE, DType::F16 | DType::BF16 | DType::F32) } && is_many {
                return widened::add::<T, f64, _>(target, &indices, &values, at);
            } else if const { matches!(T::DTYPE, DType::C64) } && is_many {
                return widened::add::<T, Complex64, _>(target, &indices, &values, at);
            } else if const { matches!(T::DTYPE, DType::F16 | DType::BF16) } {
                return widened::add::<T, f32, _>(target, &indices, &values, at);
            }
            match values.as_number() {
                Some(number) => scatter_add(target, &at.indices, number, at.before, at.after),
                None => scatter_add(
                    target,
                    &at.indices,
                    at.indices.beside(&values)?,
                    at.before,
                    at.after,
                ),
            }
        })
    }

    /// Checks the arguments of `operation`, and has `write` change this array under the merged shape.
    fn update<I: ArrayLike>(
        &mut self,
        operation: &str,
        indices: &I,
        values: &impl ArrayLike,
        axis: &impl Axes,
        write: impl FnOnce(ArrayViewMut<T>, &Lookup<I::Element>) -> Result<()>,
    ) -> Result<()>
    where
        O: Mutable,
    {
        let axis = one_or_flat(operation, axis, self.shape())?;
        let lookup = Lookup::new(self.shape(), axis, self.beside(indices)?)?;
        values.given().expect_fit(operation, lookup.indices.shape())?;
        match self.view_mut().reshape(lookup.merged) {
            Ok(target) => write(target, &lookup),
            Err(_) => {
                let mut copy = self.to_owned()?;
                write(copy.view_mut().reshape(lookup.merged)?, &lookup)?;
                self.assign(copy)
            }
        }
    }
}

impl<T, O> ArrayBase<T, O> {
    /// A view of `operand`. A number is first put on this array's device.
    pub(crate) fn beside<'a, A: ArrayLike>(
        &self,
        operand: &'a A,
    ) -> Result<ArrayView<'a, A::Element>> {
        Ok(ArrayView::from_raw(operand.given().view(self.device())?.raw))
    }
}
