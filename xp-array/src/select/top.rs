//! The greatest or the least few elements along an axis.

use xp_jit::{Arg, Axes, DType, Element, Null, Result, bail};

use super::{BLOCKS, Kernels, LEAST_TILE, RANKED, SORTED};
use crate::axes::one_or_flat;
use crate::sort::{Lines, expect_sortable};
use crate::{Array, ArrayBase, ArrayView, Dyn, DynArray};

/// Each takes one axis, or `..` for the flattened array, and gives the elements and their indices. Equal elements keep their
/// order, and NaN counts as the greatest value.
///
/// # Errors
///
/// If there is no such axis, or it has fewer than `count` elements.
impl<T: Element + PartialOrd, O> ArrayBase<T, O> {
    /// The `count` greatest elements, in descending order.
    #[doc = example!(
        "let (values, indices) = array![3, 9, 1, 9, 5]?.topk(3, 0)?;",
        "assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![9, 9, 5], vec![1, 3, 4]));"
    )]
    pub fn topk(&self, count: usize, axis: impl Axes) -> Result<(Array<T>, Array<i64>)> {
        self.few("topk", count, &axis, true)
    }

    /// The `count` least elements, in ascending order.
    #[doc = example!(
        "let (values, indices) = array![3, 9, 1, 9, 5]?.bottomk(2, 0)?;",
        "assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![1, 3], vec![2, 0]));"
    )]
    pub fn bottomk(&self, count: usize, axis: impl Axes) -> Result<(Array<T>, Array<i64>)> {
        self.few("bottomk", count, &axis, false)
    }

    fn few(
        &self,
        operation: &str,
        count: usize,
        axis: &impl Axes,
        is_greatest: bool,
    ) -> Result<(Array<T>, Array<i64>)> {
        let lines = Lines::new(self.shape(), one_or_flat(operation, axis, self.shape())?);
        if count > lines.length {
            bail!(
                Shape,
                "`{operation}` cannot take {count} elements of {}, in shape {:?}",
                lines.length,
                self.shape()
            );
        }
        let Candidates { values, indices, are_final } =
            Candidates::of(lines.rows(self.view().into_dyn())?, count, is_greatest)?;
        let values = values.into_typed::<T>()?;
        let (values, indices) = match indices {
            Some(indices) if are_final => (Array::from_raw(values.raw), indices),
            _ => {
                let order =
                    if is_greatest { values.argsort_descending(1)? } else { values.argsort(1)? };
                let order = order.narrow(1, 0..count)?;
                (
                    values.take_along_axis(&order, 1)?,
                    indices
                        .map_or_else(|| order.to_owned(), |own| own.take_along_axis(&order, 1))?,
                )
            }
        };
        Ok((lines.restored(values)?, lines.restored(indices)?))
    }
}

/// Some elements of each row, among which are all that are wanted.
struct Candidates<'a> {
    values: ArrayView<'a, Dyn>,
    /// Their indices in the whole row, unless they still are that row.
    indices: Option<Array<i64>>,
    /// Whether they are just those that are wanted, in their final order. Otherwise they have the order of the row.
    are_final: bool,
}

impl<'a> Candidates<'a> {
    /// Thins the rows out until the candidates are final, or are few enough to be sorted.
    fn of(rows: ArrayView<'a, Dyn>, count: usize, is_greatest: bool) -> Result<Self> {
        if count == 0 || rows.is_empty() {
            return Ok(Self { values: rows.narrow(1, 0..count)?, indices: None, are_final: false });
        }
        let mut left = Self { values: rows, indices: None, are_final: false };
        while !left.are_final
            && (left.values.shape()[1] > SORTED.max(4 * count)
                || (left.indices.is_some() && count <= RANKED))
        {
            left = left.thinned(count, is_greatest)?;
        }
        Ok(left)
    }

    fn thinned(self, count: usize, is_greatest: bool) -> Result<Self> {
        let Self { values, indices, .. } = self;
        let (device, rows, length) =
            (values.device(), values.shape()[0], expect_sortable(values.shape()[1])?);
        let kernels = Kernels::of(values.dtype(), device)?;
        // A tile is read several times, so it stays small enough for the cache. Where there are few, small ones end sooner.
        let tile = (values.len() / BLOCKS)
            .clamp(LEAST_TILE / 4, 2 * LEAST_TILE)
            .max(16 * count)
            .min(length);
        let tiles = length.div_ceil(tile);
        let (new_length, are_final) = (
            (tiles - 1) * count + count.min(length - (tiles - 1) * tile),
            tiles == 1 && count <= RANKED,
        );
        let mut kept = DynArray::unfilled(device, values.dtype(), &[rows, new_length])?;
        let mut places = Array::<i64>::unfilled(device, DType::I64, &[rows, new_length])?;
        let args = [
            Arg::from(&values),
            indices.as_ref().map_or(Null.into(), Arg::from),
            length.into(),
            tile.into(),
            tiles.into(),
            count.into(),
            is_greatest.into(),
            are_final.into(),
            new_length.into(),
            (&mut kept).into(),
            (&mut places).into(),
        ];
        // SAFETY: a block reads one tile of a row, and writes that tile's part of the new row.
        unsafe { kernels.keep.launch(kernels.launch(rows * tiles), args) }?;
        Ok(Self { values: ArrayView::from_raw(kept.raw), indices: Some(places), are_final })
    }
}
