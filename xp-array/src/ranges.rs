//! Evenly spaced numbers, and grids of them.

use std::ops::Sub;

use xp_jit::{Arg, Complex64, DType, Element, Result, Storable, bail};

use crate::axes::List;
use crate::builtin::{CAST, Map, PLAIN, map};
use crate::{Array, ArrayBase, ArrayView};

/// A fused multiply-add would round otherwise than NumPy does, and not on every CPU.
const UNFUSED: [&str; 1] = ["--fmad=false"];

impl<T: Element> Array<T> {
    /// 0, 1, and so on up to `len - 1`, converted to `T` as C++ would.
    #[doc = example!("assert_eq!(Array::<i32>::arange(3)?.to_vec()?, [0, 1, 2]);")]
    pub fn arange(len: usize) -> Result<Self> {
        static ARANGE: Map = Map::new(|| map("arange", ["", "T y"], "y = T(i)", PLAIN));
        ARANGE.size(len).call(())
    }

    /// `start`, `start + step` and so on, up to `stop` but without it. With a fractional step,
    /// rounding decides whether an element next to `stop` is there; [`linspace`](Self::linspace) has
    /// no such doubt.
    #[doc = example!("assert_eq!(Array::range(5, 0, -2)?.to_vec()?, [5, 3, 1]);")]
    /// # Errors
    ///
    /// If `step` is 0, or the number of elements is not finite.
    #[doc(alias = "arange")]
    pub fn range(start: T, stop: T, step: T) -> Result<Self>
    where
        T: Sub + PartialOrd,
    {
        static RANGE: Map = Map::new(|| {
            let code = "y = op::convert<T>((start + W(i) * step) * unit)";
            map("range", ["W start, W step, W unit", "T y"], code, CAST).options(UNFUSED)
        });
        let is_whole = T::Quotient::DTYPE != T::DTYPE;
        let given = [start, stop, step];
        let len = if is_whole { whole_steps(given) } else { float_steps(given) };
        let Some(len) = len.filter(|_| step != T::default()) else {
            bail!(Argument, "`range`: steps of {step:?} do not lead from {start:?} to {stop:?}");
        };
        if is_whole {
            return RANGE.size(len).call((start.cast::<u64>(), step.cast::<u64>(), 1u64));
        }
        let [start, stop, step] = given.map(T::cast::<f64>);
        let unit = if (stop - start).is_infinite() { 2.0 } else { 1.0 };
        RANGE.size(len).call((start / unit, step / unit, unit))
    }

    /// `len` evenly spaced floats or complex numbers. The first is `start`, and the last exactly
    /// `stop`.
    #[doc = example!("assert_eq!(Array::linspace(0.0f32, 1.0, 3)?.to_vec()?, [0.0, 0.5, 1.0]);")]
    pub fn linspace(start: T, stop: T, len: usize) -> Result<Self>
    where
        T: Element<Quotient = T>,
    {
        static LINSPACE: Map = Map::new(|| {
            let code = "y = op::convert<T>(i == last ? stop : (start + double(i) * step) * unit)";
            let inputs = "W start, W stop, W step, float64 unit, uint64 last";
            map("linspace", [inputs, "T y"], code, CAST).options(UNFUSED)
        });
        let [start, stop] = [start, stop].map(T::cast::<Complex64>);
        let last = len.saturating_sub(1).max(1);
        let is_complex = T::Real::DTYPE != T::DTYPE;
        let widen = |z: Complex64| if is_complex { Arg::from(z) } else { z.re.into() };
        let unit = spacing_unit(start, stop);
        let (start, step) = (start / unit, (stop / unit - start / unit) / last as f64);
        LINSPACE.size(len).call([widen(start), widen(stop), widen(step), unit.into(), last.into()])
    }
}

/// A power of two in whose units the distance between the ends does not overflow, and a step is not
/// subnormal.
fn spacing_unit(start: Complex64, stop: Complex64) -> f64 {
    match start.l1_norm() + stop.l1_norm() {
        size if size > f64::MAX / 2.0 => 4.0,
        size if size < 1e-250 => 2f64.powi(-200),
        _ => 1.0,
    }
}

fn whole_steps<T: Element>(given: [T; 3]) -> Option<usize> {
    let [start, stop, step] = given.map(|n| match T::Sum::DTYPE {
        DType::U64 => i128::from(n.cast::<u64>()),
        _ => i128::from(n.cast::<i64>()),
    });
    let len = (stop - start + step - step.signum()).checked_div(step)?;
    usize::try_from(len.max(0)).ok()
}

/// In `f64`, the errors of shorter floats would count: `0.3f32` is more than three times `0.1f32`.
fn float_steps<T: Element>(given: [T; 3]) -> Option<usize> {
    let rounded = |x: f64| if T::DTYPE == DType::F64 { x } else { f64::from(x as f32) };
    let [start, stop, step] = given.map(T::cast::<f64>);
    let unit = if rounded(stop - start).is_infinite() { 2.0 } else { 1.0 };
    let steps = rounded(rounded(stop / unit - start / unit) / step * unit);
    // The quotient may underflow, and then the first element is still there.
    let least = usize::from(if step > 0.0 { start < stop } else { start > stop });
    (steps.is_finite() && step.is_finite()).then_some(least.max(steps.ceil() as usize))
}

/// Which axes the first two arrays of a [`meshgrid`] run along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MeshIndex {
    /// The first along axis 1 and the second along axis 0, as in a picture. It is NumPy's default.
    XY,
    /// Each along the axis of its own number, as in a matrix.
    IJ,
}

/// The coordinates of each point of a grid, given those along its axes. The results repeat the
/// flattened arrays, and take no memory.
#[doc = example!(
    "let (x, y) = (array![1, 2]?, array![7, 8]?);",
    "let [across, down] = meshgrid([&x, &y], MeshIndex::XY)?;",
    "assert_eq!((across.to_vec()?, down.to_vec()?), (vec![1, 2, 1, 2], vec![7, 7, 8, 8]));"
)]
/// # Errors
///
/// If the grid has too many points to count.
pub fn meshgrid<T, O, const N: usize>(
    arrays: [&ArrayBase<T, O>; N],
    indexing: MeshIndex,
) -> Result<[ArrayView<'_, T>; N]> {
    let swaps = indexing == MeshIndex::XY && N >= 2;
    let paired = |at: usize| if swaps && at < 2 { 1 - at } else { at };
    let shape: List<_> = (0..N).map(|axis| arrays[paired(axis)].len()).collect();
    let mut views = Vec::new();
    for (at, array) in arrays.into_iter().enumerate() {
        let mut line = List::from_elem(1, N);
        line[paired(at)] = array.len();
        views.push(array.view().viewed_as(&line)?.stretched(&shape)?);
    }
    Ok(views.try_into().expect("there is a view for each array"))
}
