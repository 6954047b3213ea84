//! Brings any transform to the form that the libraries take: contiguous arrays, along neighbouring axes.
//!
//! There is at most one copy before, which casts, crops, pads and permutes, and one after. Whichever comes
//! first also scales.

use xp_jit::math::{self, Direction};
use xp_jit::{DType, Result, bail, counted};

use super::{Fft, Norm, lines};
use crate::axes::{List, distinct};
use crate::builtin::{CAST, Map, PLAIN, map, real_beside};
use crate::operand::Given;
use crate::{ArrayView, ArrayViewMut, Dyn, DynArray, Slice};

static SCALED: Map =
    Map::new(|| map("fft_copy", ["X x, R by", "Z z"], "z = op::convert<Z, X>(x) * by", CAST));
static SCALE: Map = Map::new(|| map("fft_scale", ["R by", "Z z"], "z = z * by", PLAIN));

/// Gives each term and its mirror image their mean, one conjugated. It takes `[outer, lengths.., 1 or 2, inner]`.
static MIRROR: Map = Map::new(|| {
    let code = "
        ptrdiff_t rest = i, twin = 0, apart = 1;
        for (int axis = x.ndim - 1; axis >= 0; --axis) {
            const ptrdiff_t extent = x.shape()[axis], at = rest % extent;
            twin += apart * (at > 0 && axis > 0 && axis < x.ndim - 2 ? extent - at : at);
            rest /= extent, apart *= extent;
        }
        if (twin >= i) {
            const T mean = x[i] * half + conj(x[twin]) * half;
            x[twin] = conj(mean), x[i] = mean;
        }";
    map("fft_mirror", ["R half", "raw T x"], code, PLAIN)
});

/// Transforms along a middle axis are one launch for each index before it. That beats two transposes if
/// each has this many elements.
const WORTH_A_LAUNCH: usize = 1 << 19;

#[derive(Clone)]
pub(super) struct Transform {
    direction: Direction,
    /// In the order given.
    axes: List<usize>,
    /// The shape with those axes at their full lengths.
    whole: List<usize>,
    /// The shape on the complex side.
    spectrum: List<usize>,
    scale: f64,
}

impl Transform {
    pub(super) fn new(
        name: &str,
        direction: Direction,
        over: Fft,
        shape: &[usize],
    ) -> Result<Self> {
        let all = || Ok((0..shape.len()).collect());
        let axes: List<_> = over.axes.map_or_else(all, |axes| distinct(name, &axes, shape))?;
        let mut whole = List::from(shape);
        let halved = match (direction, axes.last()) {
            (Direction::Forward | Direction::Inverse, _) => None,
            (_, Some(&last)) => Some(last),
            (_, None) => bail!(Shape, "`{name}` needs an axis, and has none of shape {shape:?}"),
        };
        match (over.lengths, halved) {
            (Some(lengths), _) if lengths.len() != axes.len() => {
                let given = counted(lengths.len(), "length");
                bail!(
                    Shape,
                    "`{name}` needs a length for each of the axes {axes:?}, and has {given}"
                );
            }
            (Some(lengths), _) => axes.iter().zip(lengths).for_each(|(&axis, n)| whole[axis] = n),
            (None, Some(axis)) if direction == Direction::ToReal => {
                whole[axis] = 2 * shape[axis].saturating_sub(1)
            }
            (None, _) => {}
        }
        if let Some(axis) = axes.iter().find(|&&axis| whole[axis] == 0) {
            bail!(
                Shape,
                "`{name}`: along axis {axis} of shape {shape:?} there would be no points; give a length of at least 1"
            );
        }
        let mut spectrum = whole.clone();
        halved.inspect(|&axis| spectrum[axis] = whole[axis] / 2 + 1);
        let points: f64 = axes.iter().map(|&axis| whole[axis] as f64).product();
        let scale = match (over.norm, matches!(direction, Direction::Forward | Direction::FromReal))
        {
            (Norm::Ortho, _) => points.sqrt().recip(),
            (Norm::Forward, true) | (Norm::Backward, false) => points.recip(),
            _ => 1.0,
        };
        Ok(Self { direction, axes, whole, spectrum, scale })
    }

    pub(super) fn result_shape(&self) -> &[usize] {
        if self.direction == Direction::ToReal { &self.whole } else { &self.spectrum }
    }

    fn input_shape(&self) -> &[usize] {
        if self.direction == Direction::ToReal { &self.spectrum } else { &self.whole }
    }

    fn is_real(&self) -> bool {
        matches!(self.direction, Direction::FromReal | Direction::ToReal)
    }

    /// `out` has the result's shape, and is on the device of `x`. `complex` is the spectrum's dtype.
    pub(super) fn run(
        mut self,
        mut x: ArrayView<Dyn>,
        mut out: ArrayViewMut<Dyn>,
        complex: DType,
    ) -> Result<()> {
        for &axis in &self.axes {
            let kept = x.shape()[axis].min(self.input_shape()[axis]);
            x = x.narrow(axis, 0..kept)?;
        }
        // One real point is its own spectrum, and the last copy takes the real part.
        if self.is_real() && self.axes.last().is_some_and(|&last| self.whole[last] == 1) {
            let is_forward = self.direction == Direction::FromReal;
            self.direction = if is_forward { Direction::Forward } else { Direction::Inverse };
        }
        self.axes.retain(|axis| self.whole[*axis] > 1);
        if out.is_empty() {
            return Ok(());
        } else if self.axes.is_empty() {
            return copy(&x, out, self.scale);
        }
        let sorted = self.axes.len() - usize::from(self.is_real());
        self.axes[..sorted].sort_unstable();
        if let (&[axis], false) = (&self.axes[..], self.is_real() || self.can_stay()) {
            let ([outer, inner], is_forward) =
                (self.around(), self.direction == Direction::Forward);
            let shape = [outer, self.whole[axis], inner];
            let is_plain = |array: ArrayView<Dyn>| {
                array.dtype() == complex && array.is_contiguous() && *array.shape() == *self.whole
            };
            if is_plain(x.view())
                && is_plain(out.view())
                && lines::suit(x.device(), complex, shape)?
            {
                return lines::transform(&x, &mut out, shape, is_forward, self.scale);
            }
        }
        let order: List<_> = match self.can_stay() {
            true => (0..x.ndim()).collect(),
            false => (0..x.ndim())
                .filter(|axis| !self.axes.contains(axis))
                .chain(self.axes.clone())
                .collect(),
        };
        for shape in [&mut self.whole, &mut self.spectrum] {
            *shape = order.iter().map(|&axis| shape[axis]).collect();
        }
        self.axes = (0..order.len()).filter(|&at| self.axes.contains(&order[at])).collect();
        self.run_in_order(x.permute(&order[..])?, out.permute(&order[..])?, complex)
    }

    /// The numbers of indices before the first of the axes, and after the last.
    fn around(&self) -> [usize; 2] {
        let (first, last) = (self.axes[0], self.axes[self.axes.len() - 1]);
        [self.whole[..first].iter().product(), self.whole[last + 1..].iter().product()]
    }

    /// Whether the axes suit the libraries where they are.
    fn can_stay(&self) -> bool {
        let follows = |pair: &[usize]| {
            pair[0] < pair[1] && self.whole[pair[0] + 1..pair[1]].iter().all(|&n| n == 1)
        };
        let [outer, inner] = self.around();
        let may_stride = || match self.is_real() {
            true => outer == 1 && self.axes.len() == 1,
            false => {
                outer == 1 || self.whole[self.axes[0]..].iter().product::<usize>() >= WORTH_A_LAUNCH
            }
        };
        self.axes.windows(2).all(follows) && (inner == 1 || may_stride())
    }

    fn run_in_order(
        mut self,
        x: ArrayView<Dyn>,
        mut out: ArrayViewMut<Dyn>,
        complex: DType,
    ) -> Result<()> {
        let from_dtype = if self.direction == Direction::FromReal { x.dtype() } else { complex };
        let to_dtype = if self.direction == Direction::ToReal { out.dtype() } else { complex };
        let suits = |array: ArrayView<Dyn>, dtype| {
            array.dtype() == dtype
                && array.is_contiguous()
                && array.raw.address().is_multiple_of(complex.size())
        };
        let is_direct = suits(out.view(), to_dtype);
        let to = match is_direct {
            true => DynArray::from_raw(out.raw.clone()),
            false => DynArray::unfilled(x.device(), to_dtype, out.shape())?,
        };
        let is_ruined = self.direction == Direction::ToReal;
        let from = if !is_ruined && suits(x.view(), from_dtype) && x.shape() == self.input_shape() {
            DynArray::from_raw(x.raw.clone())
        } else {
            let mut from = match self.is_real() {
                true => DynArray::unfilled(x.device(), from_dtype, self.input_shape())?,
                false => DynArray::from_raw(to.raw.clone()),
            };
            copy(&x, from.view_mut(), std::mem::replace(&mut self.scale, 1.0))?;
            from
        };
        let [outer, inner] = self.around();
        let folded = |array: &DynArray| {
            let lengths = self.axes.iter().map(|&axis| array.shape()[axis]);
            let shape: List<_> = [outer].into_iter().chain(lengths).chain([inner]).collect();
            DynArray::from_raw(array.raw.clone()).reshape(&shape[..])
        };
        let (mut from, folded_to) = (folded(&from)?, folded(&to)?);
        if is_ruined {
            make_hermitian(&mut from, self.whole[self.axes[self.axes.len() - 1]])?;
        }
        // SAFETY: both are contiguous, aligned, folded to those shapes, and placed as `can_stay` allows. `to`
        // is new or borrowed mutably, and `from` is that, or new, or only read.
        unsafe { math::transform(self.direction, &from.raw, &folded_to.raw) }?;
        match is_direct {
            false => copy(&to.view(), out, self.scale),
            true if self.scale != 1.0 => {
                SCALE.call_into(real_beside(complex, self.scale), &mut out)
            }
            true => Ok(()),
        }
    }
}

/// Writes `x` times `scale` to the start of each axis of `to`, and zeros to the rest.
fn copy(x: &ArrayView<Dyn>, mut to: ArrayViewMut<Dyn>, scale: f64) -> Result<()> {
    for (axis, &given) in x.shape().iter().enumerate() {
        let extent = to.shape()[axis];
        if given < extent {
            to.view_mut().narrow(axis, given..extent)?.write(Given::Scalar(0f32.into()))?;
            to = to.narrow(axis, 0..given)?;
        }
    }
    SCALED.call_into((x, real_beside(to.dtype(), scale)), &mut to)
}

/// The terms of the frequency 0, and of the highest one if `length` is even, have their own mirror images
/// beside them. NumPy ignores whatever breaks that symmetry, whereas cuFFT's result would be undefined.
fn make_hermitian(spectrum: &mut DynArray, length: usize) -> Result<()> {
    let (halved, half) = (spectrum.ndim() - 2, real_beside(spectrum.dtype(), 0.5));
    let step = if length.is_multiple_of(2) { length / 2 } else { length };
    let mut items = List::from_elem(Slice::from(..), halved);
    items.push(Slice::from(..).step_by(step as isize));
    let mut edges = spectrum.slice_mut(&items[..])?;
    MIRROR.size(edges.len()).call_into(half, &mut edges)
}
