//! Padding. The array is copied once, and then only the borders are written, an axis at a time.

use std::ops::Range;

use xp_jit::{Result, bail};

use crate::axes::List;
use crate::operand::Given;
use crate::{Array, ArrayBase, ArrayLike, ArrayViewMut, Dyn, DynArray};

/// How [`pad`](ArrayBase::pad) continues an array. Each shows `1 2 3` with two more on either side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pad {
    /// `1 1 | 1 2 3 | 3 3`
    Edge,
    /// `3 2 | 1 2 3 | 2 1`
    Reflect,
    /// `2 1 | 1 2 3 | 3 2`
    Symmetric,
    /// `2 3 | 1 2 3 | 1 2`
    Wrap,
}

#[derive(Clone, Copy)]
enum Border<'a> {
    Constant(Given<'a>),
    Continued(Pad),
}

impl<T, O> ArrayBase<T, O> {
    /// A copy that is continued beyond its ends. `widths` says how far, before and after: a pair for
    /// each axis, or one for all.
    #[doc = example!("assert_eq!(array![1, 2, 3]?.pad([(2, 1)], Pad::Reflect)?.to_vec()?, [3, 2, 1, 2, 3, 2]);")]
    /// # Errors
    ///
    /// If there is another number of pairs, or an axis without elements is to be continued.
    pub fn pad(&self, widths: impl AsRef<[(usize, usize)]>, mode: Pad) -> Result<Array<T>> {
        let padded = self.view().into_dyn().padded(widths.as_ref(), Border::Continued(mode))?;
        Ok(Array::from_raw(padded.raw))
    }

    /// As [`pad`](Self::pad), with `value` all around: a number, or an array without axes.
    #[doc = example!("assert_eq!(array![1, 2]?.pad_constant([(1, 2)], 0)?.to_vec()?, [0, 1, 2, 0, 0]);")]
    pub fn pad_constant(
        &self,
        widths: impl AsRef<[(usize, usize)]>,
        value: impl ArrayLike<Element = T>,
    ) -> Result<Array<T>> {
        if let shape @ [_, ..] = value.given().shape() {
            bail!(Shape, "`pad_constant` takes one value, not shape {shape:?}");
        }
        let padded =
            self.view().into_dyn().padded(widths.as_ref(), Border::Constant(value.given()))?;
        Ok(Array::from_raw(padded.raw))
    }
}

impl<O> ArrayBase<Dyn, O> {
    fn padded(&self, widths: &[(usize, usize)], border: Border) -> Result<DynArray> {
        let own = self.shape();
        let widths = match *widths {
            [for_all] => List::from_elem(for_all, own.len()),
            _ if widths.len() == own.len() => widths.into(),
            _ => bail!(
                Shape,
                "`pad`: the widths {widths:?} are not one for each axis of shape {own:?}"
            ),
        };
        let mut shape = List::new();
        for (axis, (&extent, &(before, after))) in own.iter().zip(&widths).enumerate() {
            if extent == 0 && (before, after) != (0, 0) && matches!(border, Border::Continued(_)) {
                bail!(Shape, "`pad`: axis {axis} of shape {own:?} has no elements to continue");
            }
            shape.push(extent.saturating_add(before).saturating_add(after));
        }
        let mut padded = DynArray::unfilled(self.device(), self.dtype(), &shape)?;
        let inner: List<_> =
            own.iter().zip(&widths).map(|(len, (start, _))| *start..start + len).collect();
        within(&mut padded, &inner, 0)?.assign(self)?;
        for (axis, Range { start, end }) in inner.iter().cloned().enumerate() {
            let mut part = within(&mut padded, &inner, axis + 1)?;
            extend(part.view_mut().narrow(axis, start..shape[axis])?, axis, own[axis], border)?;
            extend(part.narrow(axis, 0..end)?.flip(axis)?, axis, own[axis], border)?;
        }
        padded.raw.renew();
        Ok(padded)
    }
}

/// The part that lies in `ranges` along the axes from `first` on.
fn within<'a>(
    array: &'a mut DynArray,
    ranges: &[Range<usize>],
    first: usize,
) -> Result<ArrayViewMut<'a, Dyn>> {
    let mut axes = ranges.iter().cloned().enumerate().skip(first);
    axes.try_fold(array.view_mut(), |part, (axis, range)| part.narrow(axis, range))
}

/// Fills all of `part` that lies after its first `known` positions along `axis`.
fn extend(mut part: ArrayViewMut<Dyn>, axis: usize, known: usize, border: Border) -> Result<()> {
    let (total, mut filled) = (part.shape()[axis], known);
    if total == known {
        return Ok(());
    }
    let (source, mut rest) = part.view_mut().split_at(axis as isize, known)?;
    let period = match border {
        Border::Constant(value) => return rest.write(value),
        Border::Continued(mode) if mode == Pad::Edge || known == 1 => {
            return rest.assign(source.narrow(axis, known - 1..known)?);
        }
        Border::Continued(Pad::Wrap) => known,
        Border::Continued(mode) => {
            let mirrored = known - usize::from(mode == Pad::Reflect);
            let len = mirrored.min(total - known);
            let image = source.narrow(axis, mirrored - len..mirrored)?.flip(axis)?;
            rest.narrow(axis, 0..len)?.assign(image)?;
            filled += len;
            2 * mirrored
        }
    };
    // All further elements repeat earlier ones, and each copy can be twice as long as the last.
    while filled < total {
        let distance = filled / period * period;
        let (start, len) = (filled - distance, distance.min(total - filled));
        let (source, rest) = part.view_mut().split_at(axis as isize, filled)?;
        rest.narrow(axis, 0..len)?.assign(source.narrow(axis, start..start + len)?)?;
        filled += len;
    }
    Ok(())
}
