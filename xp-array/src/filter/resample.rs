//! Reading an array between its elements.

use xp_jit::{Axis, Element, Float, Result, View, bail, coordinate};
use xp_jit_macros::{device, fuse};

use super::{Boundary, PerAxis};
use crate::axes::List;
use crate::{Array, ArrayBase, ArrayLike, REST};

/// The most axes of an array for `map_coordinates`, which reads 2 to the power of their number of elements for each result.
const MOST_AXES: usize = 8;

/// How an array is read between its elements. SciPy calls these the orders 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolation {
    /// The nearest element, and of two the later.
    Nearest,
    /// A straight line between the two neighbours along each axis.
    Linear,
}

/// The index at or before a position, and the weight of the element after that.
#[device(crate = crate)]
fn neighbours(position: f64, is_linear: bool) -> (i64, f64) {
    let whole = (if is_linear { position } else { position + 0.5 }).floor();
    (whole as i64, if is_linear { position - whole } else { 0.0 })
}

/// Stretches the middle axis of `x`, so that the first and the last elements stay where they are.
#[fuse(crate = crate)]
fn zoom<T: Float>(out: &mut T, x: View<T, 3>, step: f64, is_linear: bool) {
    let (outer, at, inner) =
        (coordinate(*out, Axis(0)), coordinate(*out, Axis(1)), coordinate(*out, Axis(2)));
    let (before, share) = neighbours((at as f64 * step).min((x.shape()[1] - 1) as f64), is_linear);
    let (low, high) = (
        x[[outer, before as usize, inner]],
        x[[outer, before as usize + usize::from(share > 0.0), inner]],
    );
    *out = if share > 0.0 {
        (low.cast::<f64>() * (1.0 - share) + high.cast::<f64>() * share).cast()
    } else {
        low
    };
}

/// The index that stands for one beyond the ends of an axis, or `None` for the constant. `mode` is from [`Boundary::parts`].
#[device(crate = crate)]
fn within(at: i64, len: i64, mode: u32) -> Option<i64> {
    if 0 <= at && at < len {
        return Some(at);
    }
    let folded = |period: i64, last: i64| at.rem_euclid(period).min(last - at.rem_euclid(period));
    match mode {
        0 => Some(folded(2 * len, 2 * len - 1)),
        1 => Some(folded((2 * len - 2).max(1), 2 * len - 2)),
        2 => Some(at.clamp(0, len - 1)),
        3 => Some(at.rem_euclid(len)),
        _ => None,
    }
}

/// `x` is in C order. A corner without weight is not read, so a NaN there does not spread.
#[fuse(crate = crate)]
fn map_coordinates<T: Float, C: Float>(
    out: &mut T,
    x: &[T],
    shape: [i64; MOST_AXES],
    points: View<C, 2>,
    is_linear: bool,
    boundary: (u32, f64),
) {
    let (point, rank, mut sum) = (coordinate(*out, Axis(0)), points.shape()[0], 0.0);
    for corner in 0..if is_linear { 1usize << rank } else { 1 } {
        let (mut offset, mut weight, mut is_inside) = (0, 1.0, true);
        for axis in 0..rank {
            let position = points[[axis, point]].cast::<f64>();
            let ((before, share), is_after) =
                (neighbours(position, is_linear), corner >> axis & 1 == 1);
            let found = within(before + i64::from(is_after), shape[axis], boundary.0);
            weight *= if !position.is_finite() {
                f64::NAN
            } else if is_after {
                share
            } else {
                1.0 - share
            };
            (offset, is_inside) =
                (offset * shape[axis] + found.unwrap_or(0), is_inside && found.is_some());
        }
        if weight != 0.0 {
            sum += weight * if is_inside { x[offset as usize].cast() } else { boundary.1 };
        }
    }
    *out = sum.cast();
}

impl<T: Float, O> ArrayBase<T, O> {
    /// A copy whose extents are multiplied by a factor, or by one for each axis, and rounded. The first and the last elements
    /// along each axis keep their values. Shrinking skips elements, so smooth the array before that.
    #[doc = example!("assert_eq!(array![0.0f32, 4.0, 6.0]?.zoom(1.7, filter::Interpolation::Linear)?.to_vec()?, [0.0, 2.0, 4.0, 5.0, 6.0]);")]
    /// # Errors
    ///
    /// If there is not one factor for each axis, or a factor is negative or not finite.
    #[doc(alias = "resize")]
    pub fn zoom(
        &self,
        factors: impl PerAxis<f64>,
        interpolation: Interpolation,
    ) -> Result<Array<T>> {
        let factors = factors.setting().over("zoom", "factor", self.shape())?;
        if factors.iter().any(|factor| !(0.0..f64::INFINITY).contains(factor)) {
            bail!(Argument, "`zoom` cannot have the factors {factors:?}");
        }
        let wanted: List<_> = self
            .shape()
            .iter()
            .zip(&factors)
            .map(|(&extent, factor)| (extent as f64 * factor).round_ties_even() as usize)
            .collect();
        if wanted.contains(&0) || wanted[..] == *self.shape() {
            return if wanted.contains(&0) { self.zeros_beside(&wanted) } else { self.to_owned() };
        }
        // With the axes that shrink first, no array on the way is larger than both the first and the last.
        let mut axes: List<_> =
            (0..self.ndim()).rev().filter(|&axis| wanted[axis] != self.shape()[axis]).collect();
        axes.sort_by(|&a, &b| factors[a].total_cmp(&factors[b]));
        let mut so_far = self.view();
        for axis in axes {
            let (mut shape, extent) = (List::from(so_far.shape()), so_far.shape()[axis]);
            shape[axis] = wanted[axis];
            let (mut next, outer) =
                (Array::unfilled(self.device(), T::DTYPE, &shape)?, shape[..axis].iter().product());
            let step = (extent - 1) as f64 / (wanted[axis] - 1).max(1) as f64;
            let (to, from) = (
                next.view_mut().reshape([outer, wanted[axis], REST])?,
                so_far.viewed_as(&[outer, extent, REST])?,
            );
            zoom::<T>(to, from, step, interpolation == Interpolation::Linear)?;
            so_far = ArrayBase::from_raw(next.raw);
        }
        Ok(Array::from_raw(so_far.raw))
    }

    /// The array's values at points whose coordinates may have fractions. The first axis of `points` has a coordinate for each
    /// axis of the array, and the result has its other axes. A coordinate that is not finite gives NaN.
    #[doc = example!(
        "use filter::{Boundary, Interpolation};",
        "let (x, points) = (array![[0.0f32, 2.0], [4.0, 6.0]]?, array![[0.5f32, 9.0], [0.5, 0.0]]?);",
        "assert_eq!(x.map_coordinates(points, Interpolation::Linear, Boundary::Nearest)?.to_vec()?, [3.0, 4.0]);"
    )]
    /// # Errors
    ///
    /// If the array is empty or has more than 8 axes, or the first extent of `points` is not their number.
    pub fn map_coordinates<C: Float>(
        &self,
        points: impl ArrayLike<Element = C>,
        interpolation: Interpolation,
        boundary: Boundary,
    ) -> Result<Array<T>> {
        let (points, own) = (self.beside(&points)?, self.shape());
        if self.is_empty() || own.len() > MOST_AXES {
            bail!(
                Shape,
                "`map_coordinates` needs an array with some elements and at most {MOST_AXES} axes, not shape {own:?}"
            );
        }
        let Some(shape) = points.shape().strip_prefix(&[own.len()]) else {
            bail!(
                Shape,
                "`map_coordinates`: points in shape {own:?} need the first extent {}, not shape {:?}",
                own.len(),
                points.shape()
            );
        };
        let mut result = Array::unfilled(self.device(), T::DTYPE, shape)?;
        let (len, extents) = (
            result.len(),
            std::array::from_fn(|axis| own.get(axis).map_or(1, |&extent| extent as i64)),
        );
        let (out, points) =
            (result.view_mut().reshape(len)?, points.clone().viewed_as(&[own.len(), len])?);
        map_coordinates::<T, C>(
            out,
            self.view().contiguous()?,
            extents,
            points,
            interpolation == Interpolation::Linear,
            boundary.parts(),
        )?;
        Ok(result)
    }
}
