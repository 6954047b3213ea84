//! The distinct elements of an array. They are the first of each run in its sorted elements.

use xp_jit::{Arg, DType, Element, Result};

use crate::builtin::{Map, PLAIN, map};
use crate::{Array, ArrayBase, ops, s};

/// What [`unique_all`](ArrayBase::unique_all) gives.
#[derive(Debug)]
pub struct Distinct<T> {
    /// The distinct elements, in ascending order.
    pub values: Array<T>,
    /// Where each value first occurs in the flattened array.
    pub indices: Array<i64>,
    /// For each element of the array, the index of its value. It has the array's shape.
    pub inverse: Array<i64>,
    /// How often each value occurs.
    pub counts: Array<i64>,
}

/// Each goes through the flattened array, and waits for the number of distinct elements. All NaNs count as one value, and
/// so do the two zeros.
impl<T: Element, O> ArrayBase<T, O> {
    /// The distinct elements, in ascending order.
    #[doc = example!("assert_eq!(array![5, 1, 5]?.unique()?.to_vec()?, [1, 5]);")]
    #[track_caller]
    #[doc(alias = "unique_values")]
    pub fn unique(&self) -> Result<Array<T>> {
        let sorted = self.sorted(..)?;
        sorted.masked_select(sorted.starts_of_runs()?)
    }

    /// The distinct elements, and how often each occurs.
    #[doc = example!("let (values, counts) = array![5, 1, 5]?.unique_counts()?;", "assert_eq!((values.to_vec()?, counts.to_vec()?), (vec![1, 5], vec![1, 2]));")]
    #[track_caller]
    pub fn unique_counts(&self) -> Result<(Array<T>, Array<i64>)> {
        let sorted = self.sorted(..)?;
        let starts = sorted.starts_of_runs()?.nonzero()?.remove(0);
        Ok((sorted.take(&starts, 0)?, lengths_of_runs(&starts, self.len())?))
    }

    /// The distinct elements, and all that is known of where they occur.
    #[doc = example!(
        "let found = array![5, 1, 5]?.unique_all()?;",
        "assert_eq!((found.indices.to_vec()?, found.inverse.to_vec()?), (vec![1, 0], vec![1, 0, 1]));"
    )]
    #[track_caller]
    #[doc(alias = "unique_inverse")]
    pub fn unique_all(&self) -> Result<Distinct<T>> {
        let order = self.argsort(..)?;
        let sorted = self.take(&order, ..)?;
        let is_start = sorted.starts_of_runs()?;
        let mut inverse = Array::unfilled(self.device(), DType::I64, self.shape())?;
        inverse.scatter(&order, ops::sub(is_start.cumsum(0)?, 1)?, ..)?;
        let starts = is_start.nonzero()?.remove(0);
        Ok(Distinct {
            values: sorted.take(&starts, 0)?,
            indices: order.take(&starts, 0)?,
            inverse,
            counts: lengths_of_runs(&starts, self.len())?,
        })
    }

    /// Whether each element of an array with one axis differs from the one before it.
    fn starts_of_runs(&self) -> Result<Array<bool>> {
        static DIFFERS: Map = Map::new(|| {
            map("differs", ["T a, T b", "bool z"], "z = a != b && (a == a || b == b)", PLAIN)
        });
        let mut is_start = Array::unfilled(self.device(), DType::Bool, self.shape())?;
        if !self.is_empty() {
            let (mut first, mut rest) = is_start.view_mut().split_at(0, 1)?;
            first.fill(true)?;
            DIFFERS.call_into(
                [Arg::from(&self.slice(s![..-1])?), (&self.slice(s![1..])?).into()],
                &mut rest,
            )?;
        }
        Ok(is_start)
    }
}

fn lengths_of_runs(starts: &Array<i64>, end: usize) -> Result<Array<i64>> {
    starts.pad_constant([(0, 1)], end as i64)?.diff(1, 0)
}
