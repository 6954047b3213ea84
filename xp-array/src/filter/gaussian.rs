//! The Gaussian filter: a correlation along each axis in turn.

use xp_jit::{DType, Device, Element, Result, bail, counted};

use super::per_axis::{PerAxis, Setting};
use super::{Boundary, pass};
use crate::axes::List;
use crate::builtin::{Map, PLAIN, is_whole, map};
use crate::{Array, ArrayBase, DynArray};

/// A narrower filter leaves its axis alone.
const LEAST_SIGMA: f64 = 1e-15;
const LONGEST_RADIUS: usize = 1 << 24;
const HIGHEST_ORDER: u32 = 100;

/// The settings of [`gaussian_filter`](ArrayBase::gaussian_filter). Sigmas alone convert to one.
#[doc = example!(
    "let slope = filter::Gaussian::sigma(1.0).order(1).truncate(5.0).boundary(filter::Boundary::Nearest);",
    "assert!((Array::<f32>::arange(11)?.gaussian_filter(slope)?.get([5])? - 1.0).abs() < 1e-3);"
)]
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

    /// Takes this derivative of the smoothed array. That needs floats or complex numbers, and a sigma of
    /// at least 0.4 for the first derivative, and `0.45 * sqrt(order)` for higher ones.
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
    #[doc = example!(
        "let smooth = array![0.0f32, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]?.gaussian_filter(1.0)?;",
        "assert!((smooth.get([4])? - 0.3989).abs() < 1e-4);"
    )]
    /// # Errors
    ///
    /// If the array holds bools, a list has another length than the shape, or a setting is out of range.
    /// If a derivative is asked of integers, or of a filter that is too narrow for it. If the array's
    /// integers cannot hold the constant of a boundary.
    #[doc(alias = "blur", alias = "gaussian_filter1d")]
    pub fn gaussian_filter(&self, filter: impl Into<Gaussian>) -> Result<Array<T>> {
        let (filter, shape) = (filter.into(), self.shape());
        let sum = pass::sum_type("gaussian_filter", self.dtype())?;
        let (sigmas, orders) = (
            filter.sigma.over("gaussian_filter", "sigma", shape)?,
            filter.order.over("gaussian_filter", "order", shape)?,
        );
        let boundaries = filter.boundary.over("gaussian_filter", "boundary", shape)?;
        let radii = (0..shape.len()).map(|axis| {
            let radius = radius(sigmas[axis], orders[axis], filter.truncate)?;
            expect_derivative(self.dtype(), axis, sigmas[axis], orders[axis], radius)?;
            expect_constant::<T>(boundaries[axis]).map(|()| radius)
        });
        let radii = radii.collect::<Result<List<_>>>()?;
        // The passes so far have filtered the constant beyond the array too, and multiplied it by this.
        let mut gain = 1.0;
        let mut result: Option<DynArray> = None;
        for axis in (0..shape.len()).filter(|&axis| sigmas[axis] > LEAST_SIGMA) {
            let bell = Bell::new(sigmas[axis], orders[axis], radii[axis]);
            let boundary = match boundaries[axis] {
                Boundary::Constant(value) => Boundary::Constant(value * gain),
                other => other,
            };
            let weights = bell.weights(self.device(), sum)?;
            let from = result.as_ref().map_or(self.view().into_dyn(), Array::view);
            result =
                Some(pass::correlate(from, weights.view(), bell.radius, axis, boundary, None)?);
            gain *= bell.gain();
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

/// The samples of a narrower bell miss its flanks. They would give less than half of a slope, and for a higher
/// order their weights would fail to cancel by more than 1%, so that a flat array would seem curved.
fn least_sigma(order: u32) -> f64 {
    if order == 1 { 0.4 } else { (45.0 * f64::from(order).sqrt()).floor() / 100.0 }
}

/// Refuses a derivative that would be lost, in whole or in part.
fn expect_derivative(
    dtype: DType,
    axis: usize,
    sigma: f64,
    order: u32,
    radius: usize,
) -> Result<()> {
    let least = least_sigma(order);
    if order == 0 {
        return Ok(());
    } else if is_whole(dtype) {
        bail!(
            DType,
            "`gaussian_filter`: {dtype} cannot hold a derivative, which has signs and fractions; `cast` the array to floats"
        );
    } else if sigma < least {
        bail!(
            Argument,
            "`gaussian_filter`: the derivative along axis {axis} needs a sigma of at least {least}, not {sigma}; for plain differences, use `correlate1d`"
        );
    } else if 2 * radius < order as usize {
        bail!(
            Argument,
            "`gaussian_filter`: the derivative of order {order} along axis {axis} needs {} weights, and sigma and truncate give {}",
            order + 1,
            2 * radius + 1
        );
    }
    Ok(())
}

/// Refuses a constant with which sums of integers would saturate.
fn expect_constant<T: Element>(boundary: Boundary) -> Result<()> {
    if let Boundary::Constant(value) = boundary
        && is_whole(T::DTYPE)
        && (T::of(value).cast::<f64>() != value.trunc())
    {
        bail!(
            Argument,
            "`gaussian_filter`: {} cannot hold the boundary's constant {value}; `cast` the array to floats",
            T::DTYPE
        );
    }
    Ok(())
}

/// The filter along one axis. A derivative of the bell is the bell times a Hermite polynomial.
struct Bell {
    sigma: f64,
    order: u32,
    radius: usize,
    /// The factor that all weights have.
    scale: f64,
}

impl Bell {
    fn new(sigma: f64, order: u32, radius: usize) -> Self {
        let smoothing = Self { sigma, order: 0, radius, scale: 1.0 };
        Self { order, scale: sigma.powi(-(order as i32)) / smoothing.even_sum(), ..smoothing }
    }

    /// What the filter makes of an array of ones.
    fn gain(&self) -> f64 {
        match self.order {
            0 => 1.0,
            order if order % 2 == 1 => 0.0,
            _ => self.even_sum(),
        }
    }

    /// The sum of the weights, for an even order.
    fn even_sum(&self) -> f64 {
        let weight = |at: usize| {
            let t = at as f64 / self.sigma;
            let next = |(before, hermite), n| (hermite, t * hermite - f64::from(n) * before);
            (0..self.order).fold((0.0, 1.0), next).1 * (-0.5 * t * t).exp()
        };
        self.scale * (weight(0) + 2.0 * (1..=self.radius).rev().map(weight).sum::<f64>())
    }

    /// The weights are made on the device, so that a call neither copies nor waits.
    fn weights(&self, device: Device, dtype: DType) -> Result<DynArray> {
        static WEIGHTS: Map = Map::new(|| {
            let code = "
                const double t = (i - radius) / sigma;
                double before = 0, hermite = 1;
                for (int n = 0; n < order; ++n) {
                    const double next = t * hermite - n * before;
                    before = hermite, hermite = next;
                }
                z = scale * hermite * exp(-0.5 * t * t)";
            let inputs = "int64 radius, float64 sigma, int32 order, float64 scale";
            map("gaussian", [inputs, "Z z"], code, PLAIN)
        });
        let mut weights = DynArray::unfilled(device, dtype, &[2 * self.radius + 1])?;
        WEIGHTS.call_into((self.radius, self.sigma, self.order, self.scale), &mut weights)?;
        Ok(weights)
    }
}
