//! The Gaussian filter: a correlation along each axis in turn.

use xp_jit::{DType, Device, Element, Result, bail, counted};

use super::{Boundary, pass};
use crate::axes::List;
use crate::builtin::{Map, PLAIN, map};
use crate::{Array, ArrayBase, DynArray};

/// A narrower filter leaves its axis alone.
const LEAST_SIGMA: f64 = 1e-15;
const LONGEST_RADIUS: usize = 1 << 24;
const HIGHEST_ORDER: u32 = 100;

/// One `T` for all axes, or an array, slice or `Vec` with one for each.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither one `{T}` nor a list of them")]
pub trait PerAxis<T> {
    #[doc(hidden)]
    fn setting(self) -> Setting<T>;
}

/// It cannot be named outside, which seals [`PerAxis`].
#[derive(Clone, Debug)]
pub enum Setting<T> {
    All(T),
    Each(Vec<T>),
}

macro_rules! per_axis {
    ($($ty:ty),*) => {$(
        impl PerAxis<$ty> for $ty {
            fn setting(self) -> Setting<$ty> {
                Setting::All(self)
            }
        }
    )*};
    (lists $($list:ty $(, const $len:ident)?;)*) => {$(
        impl<T: Copy $(, const $len: usize)?> PerAxis<T> for $list {
            fn setting(self) -> Setting<T> {
                Setting::Each(self.to_vec())
            }
        }
    )*};
}

per_axis! { lists [T; N], const N; &[T]; Vec<T>; }
per_axis!(f64, u32, Boundary);

impl<T: Copy> Setting<T> {
    fn over(&self, what: &str, shape: &[usize]) -> Result<List<T>> {
        match self {
            Self::All(value) => Ok(List::from_elem(*value, shape.len())),
            Self::Each(values) if values.len() == shape.len() => Ok(values[..].into()),
            Self::Each(values) => bail!(
                Shape,
                "`gaussian_filter` needs one {what}, or one for each axis of shape {shape:?}, and has a list of {}",
                values.len()
            ),
        }
    }
}

/// The settings of [`gaussian_filter`](ArrayBase::gaussian_filter). Sigmas alone convert to one.
#[derive(Clone, Debug)]
pub struct Gaussian {
    sigma: Setting<f64>,
    order: Setting<u32>,
    boundary: Setting<Boundary>,
    truncate: f64,
}

impl Gaussian {
    /// With this standard deviation, in elements. An axis for which it is 0 is left alone.
    pub fn sigma(sigma: impl PerAxis<f64>) -> Self {
        let boundary = Setting::All(Boundary::default());
        Self { sigma: sigma.setting(), order: Setting::All(0), boundary, truncate: 4.0 }
    }

    /// Takes this derivative of the smoothed array.
    #[must_use]
    pub fn order(self, order: impl PerAxis<u32>) -> Self {
        Self { order: order.setting(), ..self }
    }

    /// What lies beyond the ends, if not [`Boundary::Reflect`].
    #[must_use]
    pub fn boundary(self, boundary: impl PerAxis<Boundary>) -> Self {
        Self { boundary: boundary.setting(), ..self }
    }

    /// How many standard deviations the filter reaches to either side, if not 4.
    #[must_use]
    pub fn truncate(self, truncate: f64) -> Self {
        Self { truncate, ..self }
    }
}

impl<S: PerAxis<f64>> From<S> for Gaussian {
    fn from(sigma: S) -> Self {
        Self::sigma(sigma)
    }
}

impl<T: Element, O> ArrayBase<T, O> {
    /// A copy that is smoothed along every axis. `filter` is a sigma, one for each axis, or a
    /// [`Gaussian`] with more settings.
    ///
    /// # Errors
    ///
    /// If the array holds bools, a list has another length than the shape, or a setting is out of range.
    #[doc(alias = "blur", alias = "gaussian_filter1d")]
    pub fn gaussian_filter(&self, filter: impl Into<Gaussian>) -> Result<Array<T>> {
        let (filter, shape) = (filter.into(), self.shape());
        let sum = pass::sum_type("gaussian_filter", self.dtype())?;
        let (sigmas, orders) =
            (filter.sigma.over("sigma", shape)?, filter.order.over("order", shape)?);
        let boundaries = filter.boundary.over("boundary", shape)?;
        let mut result: Option<DynArray> = None;
        for axis in 0..shape.len() {
            let radius = radius(sigmas[axis], orders[axis], filter.truncate)?;
            if sigmas[axis] > LEAST_SIGMA {
                let weights = weights(self.device(), sum, sigmas[axis], orders[axis], radius)?;
                let from = result.as_ref().map_or(self.view().into_dyn(), Array::view);
                result =
                    Some(pass::correlate(from, weights.view(), radius, axis, boundaries[axis])?);
            }
        }
        result.map_or_else(|| self.to_owned(), Array::into_typed)
    }
}

fn radius(sigma: f64, order: u32, truncate: f64) -> Result<usize> {
    for (name, value) in [("sigma", sigma), ("truncate", truncate)] {
        if !(value.is_finite() && value >= 0.0) {
            bail!(
                Argument,
                "`gaussian_filter`: {name} is {value}, and must be finite and not negative"
            );
        }
    }
    match (truncate * sigma + 0.5) as usize {
        _ if order > HIGHEST_ORDER => {
            bail!(
                Argument,
                "`gaussian_filter`: the order is {order}, and the limit is {HIGHEST_ORDER}"
            )
        }
        radius @ ..=LONGEST_RADIUS => Ok(radius),
        radius => bail!(
            Argument,
            "`gaussian_filter`: sigma {sigma} reaches {} to either side, and the limit is {LONGEST_RADIUS}",
            counted(radius, "element")
        ),
    }
}

/// They are made on the device, so that a call neither copies nor waits. A derivative of the bell is the
/// bell times a Hermite polynomial.
fn weights(
    device: Device,
    dtype: DType,
    sigma: f64,
    order: u32,
    radius: usize,
) -> Result<DynArray> {
    static WEIGHTS: Map = Map::new(|| {
        let code = "
            const double t = (i - radius) / sigma;
            double before = 0, hermite = 1;
            for (int n = 0; n < order; ++n) {
                const double next = t * hermite - n * before;
                before = hermite, hermite = next;
            }
            z = scale * hermite * exp(-0.5 * t * t)";
        map(
            "gaussian",
            ["int64 radius, float64 sigma, int32 order, float64 scale", "Z z"],
            code,
            PLAIN,
        )
    });
    let side: f64 = (1..=radius).rev().map(|at| (-0.5 * (at as f64 / sigma).powi(2)).exp()).sum();
    let scale = sigma.powi(-(order as i32)) / (1.0 + 2.0 * side);
    let mut weights = DynArray::unfilled(device, dtype, &[2 * radius + 1])?;
    WEIGHTS.call_into((radius, sigma, order, scale), &mut weights)?;
    Ok(weights)
}
