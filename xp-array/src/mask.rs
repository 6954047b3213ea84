//! Masks. The running count of one gives each chosen element its place, and its last value, which the
//! host has to wait for, gives the shape.

use xp_jit::{Arg, Axis, DType, Element, Result, View, ViewMut, bail, coordinate};
use xp_jit_macros::fuse;

use crate::axes::List;
use crate::builtin::{Map, PLAIN, map};
use crate::index::span;
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, ops, s};

#[fuse(crate = crate)]
fn masked_select<T: Element>(array: T, mask: bool, count: i64, rest: Axis, mut to: ViewMut<T, 2>) {
    let column = coordinate(array, rest);
    if mask {
        to[[count as usize - 1, column]] = array;
    }
}

#[fuse(crate = crate)]
fn masked_assign<T: Element>(
    array: &mut T,
    mask: bool,
    count: i64,
    rest: Axis,
    values: View<T, 2>,
) {
    let column = coordinate(*array, rest);
    if mask {
        *array = values[[count as usize - 1, column]];
    }
}

#[fuse(crate = crate)]
fn nonzero(mask: bool, count: i64, axis: Axis, to: &mut [i64]) {
    let index = coordinate(mask, axis);
    if mask {
        to[count as usize - 1] = index as i64;
    }
}

/// The running count in the mask's own shape, and the total.
#[track_caller]
fn count(mask: &ArrayView<bool>) -> Result<(Array<i64>, usize)> {
    let running = mask.cumsum(..)?;
    let total = if running.is_empty() { 0 } else { running.slice(s![-1])?.item()? };
    Ok((running.reshape(mask.shape())?, total as usize))
}

impl<T: Element, O> ArrayBase<T, O> {
    /// NumPy's `x[mask]`: the elements where `mask` holds, in C order. A mask that has only the leading
    /// axes chooses whole rows. It waits for their number.
    ///
    /// # Errors
    ///
    /// Unless this shape begins with the mask's.
    #[track_caller]
    #[doc(alias = "compress", alias = "extract")]
    pub fn masked_select(&self, mask: impl ArrayLike<Element = bool>) -> Result<Array<T>> {
        let (mask, row) = self.masking("masked_select", &mask)?;
        let (running, total) = count(&mask)?;
        let shape: List<_> = [total].iter().chain(&row).copied().collect();
        let mut chosen = Array::unfilled(self.device(), T::DTYPE, &shape)?;
        let to = chosen.view_mut().reshape([total, row.iter().product()])?;
        let rest = span(self.ndim() - row.len()..self.ndim());
        masked_select(self, &mask, &running, rest, to)?;
        Ok(chosen)
    }

    /// NumPy's `x[mask] = values`: overwrites what [`masked_select`](Self::masked_select) would give, to
    /// whose shape `values` is broadcast. It waits only if `values` has one for each that is chosen.
    ///
    /// # Errors
    ///
    /// Unless this shape begins with the mask's, and `values` broadcasts.
    #[track_caller]
    pub fn masked_assign(
        &mut self,
        mask: impl ArrayLike<Element = bool>,
        values: impl ArrayLike<Element = T>,
    ) -> Result<()>
    where
        O: Mutable,
    {
        static ALIKE: Map = Map::new(|| {
            let params = ["bool mask, T values", "T self"];
            map("masked_assign", params, "self = mask ? T(values) : T(self)", PLAIN)
        });
        let (mask, row) = self.masking("masked_assign", &mask)?;
        let mut shape: List<_> = [1].iter().chain(&row).copied().collect();
        if values.given().fits(&row) {
            return ALIKE.call_into([(&mask).into(), values.given().arg()], Arg::from(self));
        }
        let values = self.beside(&values)?;
        if values.given().fits(&shape) {
            return ALIKE.call_into((&mask, values.squeeze(0)?), Arg::from(self));
        }
        let (running, total) = count(&mask)?;
        shape[0] = total;
        if !values.given().fits(&shape) {
            let its = values.shape();
            bail!(Shape, "`masked_assign`: shape {its:?} does not broadcast to {shape:?}");
        }
        let values = values.stretched(&shape)?.viewed_as(&[total, row.iter().product()])?;
        let rest = span(self.ndim() - row.len()..self.ndim());
        masked_assign(self, &mask, &running, rest, values)
    }

    /// For each axis, the indices of the elements that are not zero, in C order. It waits for their
    /// number.
    ///
    /// # Errors
    ///
    /// If there are no axes.
    #[track_caller]
    pub fn nonzero(&self) -> Result<Vec<Array<i64>>> {
        if self.ndim() == 0 {
            bail!(Shape, "`nonzero` needs an axis, and shape [] has none");
        }
        let mask = ArrayView::from_raw(match T::DTYPE {
            DType::Bool => self.raw.clone(),
            _ => ops::ne(self, T::default())?.raw,
        });
        let (running, total) = count(&mask)?;
        let along = |axis| {
            let mut indices = Array::unfilled(self.device(), DType::I64, &[total])?;
            nonzero(&mask, &running, Axis(axis), &mut indices).map(|()| indices)
        };
        (0..self.ndim()).map(along).collect()
    }

    /// The mask with this array's rank, and the shape of what each of its elements chooses.
    fn masking<'a>(
        &self,
        operation: &str,
        mask: &'a impl ArrayLike<Element = bool>,
    ) -> Result<(ArrayView<'a, bool>, List<usize>)> {
        let (own, mask) = (self.shape(), self.beside(mask)?);
        let Some(row) = own.strip_prefix(mask.shape()) else {
            let its = mask.shape();
            bail!(Shape, "`{operation}`: shape {own:?} does not begin with the mask's, {its:?}");
        };
        Ok((row.iter().try_fold(mask, |mask, _| mask.insert_axis(-1))?, row.into()))
    }
}
