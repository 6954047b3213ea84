//! Reductions over groups of rows, where an array of indices says which group each row is in.

use std::ops::{Add, Sub};

use xp_jit::{Atomic, Axis, Element, Float, Result, View, bail, coordinate};
use xp_jit_macros::fuse;

use super::checked;
use crate::axes::List;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, Integer, ops};

/// A NaN beats all other values, and nothing beats it.
#[fuse(crate = crate)]
fn segment_extreme<T: Element + PartialOrd, I: Integer>(
    extremes: View<Atomic<T>, 2>,
    x: T,
    group: I,
    is_max: bool,
) {
    let extreme = &extremes[[checked(group, extremes.shape()[0]), coordinate(x, Axis(1))]];
    let mut seen = extreme.load();
    while seen.partial_cmp(&seen).is_some() && !(if is_max { x <= seen } else { x >= seen }) {
        let found = extreme.compare_and_swap(seen, x);
        if found == seen {
            break;
        }
        seen = found;
    }
}

/// `groups` has the array's leading axes, and gives each row an index below `count`. The indices may be in any order, and
/// negative ones count from the end. The result has a row for each index. Sums are made as by [`scatter_add`](Self::scatter_add).
///
/// # Errors
///
/// Unless this shape begins with that of `groups`. The device checks the indices, so on a GPU that error comes from the next wait.
impl<T: Element, O> ArrayBase<T, O> {
    /// The sum of each group's rows, which for no rows is 0.
    #[doc = example!("assert_eq!(array![1i32, 20, 300]?.segment_sum(array![2, 0, 2]?, 3)?.to_vec()?, [20, 0, 301]);")]
    pub fn segment_sum(
        &self,
        groups: impl ArrayLike<Element: Integer>,
        count: usize,
    ) -> Result<Array<T::Sum>>
    where
        T::Sum: Add<Output = T::Sum>,
    {
        self.group_sums("segment_sum", &self.beside(&groups)?, count)
    }

    /// The mean of each group's rows, which for no rows is NaN.
    #[doc = example!(
        "let points = array![[1.0f32, 0.0], [5.0, 5.0], [2.0, 4.0]]?;",
        "assert_eq!(points.segment_mean(array![0, 1, 0]?, 2)?.to_vec()?, [1.5, 2.0, 5.0, 5.0]);"
    )]
    pub fn segment_mean(
        &self,
        groups: impl ArrayLike<Element: Integer>,
        count: usize,
    ) -> Result<Array<T::Quotient>>
    where
        T::Quotient: Float,
    {
        let groups = self.beside(&groups)?;
        let sums = self.group_sums::<f64, _>("segment_mean", &groups, count)?;
        let sizes = (1..sums.ndim())
            .try_fold(groups.occurrences(count)?, |sizes, _| sizes.insert_axis(-1))?;
        ops::div(sums, sizes)?.cast()
    }

    /// The least of each group's rows, or NaN if there is one. For no rows it is infinity, or the type's greatest integer.
    #[doc = example!("assert_eq!(array![4u8, 7, 2]?.segment_min(array![0, 0, 2]?, 3)?.to_vec()?, [4, 255, 2]);")]
    pub fn segment_min(
        &self,
        groups: impl ArrayLike<Element: Integer>,
        count: usize,
    ) -> Result<Array<T>>
    where
        T: Sub + PartialOrd,
    {
        self.group_extremes("segment_min", self.beside(&groups)?, count, false)
    }

    /// The greatest of each group's rows, or NaN if there is one. For no rows it is minus infinity, or the type's least integer.
    #[doc = example!("assert_eq!(array![4u8, 7, 2]?.segment_max(array![0, 0, 2]?, 3)?.to_vec()?, [7, 0, 2]);")]
    pub fn segment_max(
        &self,
        groups: impl ArrayLike<Element: Integer>,
        count: usize,
    ) -> Result<Array<T>>
    where
        T: Sub + PartialOrd,
    {
        self.group_extremes("segment_max", self.beside(&groups)?, count, true)
    }

    fn grouped_shape(
        &self,
        operation: &str,
        groups: &[usize],
        count: usize,
    ) -> Result<List<usize>> {
        let Some(row) = self.shape().strip_prefix(groups) else {
            bail!(
                Shape,
                "`{operation}`: shape {:?} does not begin with that of the groups, {groups:?}",
                self.shape()
            );
        };
        Ok([count].iter().chain(row).copied().collect())
    }

    fn group_sums<S: Element + Add<Output = S>, I: Integer>(
        &self,
        operation: &str,
        groups: &ArrayView<I>,
        count: usize,
    ) -> Result<Array<S>> {
        let mut sums =
            self.zeros_beside(&self.grouped_shape(operation, groups.shape(), count)?)?;
        sums.scatter_add(groups, self.viewed_as_type::<S>()?, 0).map(|()| sums)
    }

    fn group_extremes<I: Integer>(
        &self,
        operation: &str,
        groups: ArrayView<I>,
        count: usize,
        is_max: bool,
    ) -> Result<Array<T>>
    where
        T: PartialOrd,
    {
        let shape = self.grouped_shape(operation, groups.shape(), count)?;
        let start = T::of(if is_max { f64::NEG_INFINITY } else { f64::INFINITY });
        let mut extremes = Array::filled(self.device(), &shape, start.given())?;
        let (rows, width) = (groups.len(), shape[1..].iter().product());
        let (x, groups) = (self.view().viewed_as(&[rows, width])?, groups.viewed_as(&[rows, 1])?);
        segment_extreme::<T, I>(extremes.view_mut().reshape([count, width])?, x, groups, is_max)
            .map(|()| extremes)
    }
}
