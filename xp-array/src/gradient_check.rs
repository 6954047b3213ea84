//! Compares a gradient with central differences, for users' tests.

use std::fmt;

use xp_jit::{Element, Float, Result, bail};

use crate::{Array, ArrayBase, ArrayLike};

/// Each element costs at least two calls of the function.
const MOST_ELEMENTS: usize = 1 << 16;

/// The steps that are tried for an element until one agrees, as multiples of the usual step. A shorter one suits a function
/// that bends quickly or has a kink nearby, and a longer one a function with large rounding errors.
const STEPS: [f64; 5] = [1.0, 1.0 / 16.0, 16.0, 1.0 / 256.0, 1.0 / 4096.0];

/// The element in which a gradient is farthest from central differences. [`check_gradient`] gives it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GradientCheck {
    /// The element's index.
    pub index: Vec<usize>,
    /// The gradient that was given for it.
    pub gradient: f64,
    /// The nearest of its central differences.
    pub difference: f64,
    /// The distance between those two, as a share of the distance that is allowed.
    pub error: f64,
}

impl fmt::Display for GradientCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { index, gradient, difference, .. } = self;
        write!(
            f,
            "at {index:?} the gradient is {gradient:e}, and central differences give {difference:e}"
        )
    }
}

/// Checks the gradient of `sum(function(x) * cotangent)` at `x`, by moving each element of `x` a little both ways.
///
/// An element passes if it is within 10⁻⁶ of a central difference, relative to their size, or within what rounding can do to
/// the function's results. If `x` or those results are `f32`, the share is 10⁻², so prefer a generic function and `f64`. The
/// steps are relative to the element, or to 1 if that is larger. Several are tried, but an element that lies on a kink may still fail.
///
/// ```
/// # use xp_array::{array, check_gradient};
/// let x = array![1f64, 2.0, 3.0]?;
/// let square = |x: &xp_array::Array<f64>| Ok(x * x);
/// assert!(check_gradient(&x, &array![2f64, 4.0, 6.0]?, 1.0, square)?.error < 1.0);
///
/// let why = check_gradient(&x, &array![2f64, 4.5, 6.0]?, 1.0, square).unwrap_err();
/// assert!(why.to_string().contains("at [1] the gradient is 4.5e0"));
/// # Ok::<(), xp_jit::Error>(())
/// ```
///
/// # Errors
///
/// With the kind [`Mismatch`](xp_jit::ErrorKind::Mismatch) and the worst element, if any element fails. Also if the shapes do
/// not fit, if `x` has more than 65,536 elements, for 16-bit floats, if no result is finite, and with any error of `function`.
pub fn check_gradient<T: Float, U: Float, O, P>(
    x: &ArrayBase<T, O>,
    gradient: &ArrayBase<T, P>,
    cotangent: impl ArrayLike<Element = U>,
    mut function: impl FnMut(&Array<T>) -> Result<Array<U>>,
) -> Result<GradientCheck> {
    let shape = x.shape();
    if [T::DTYPE, U::DTYPE].iter().any(|dtype| dtype.is_narrow_float()) {
        bail!(DType, "`check_gradient`: 16-bit floats are too coarse for differences; use f64");
    } else if gradient.shape() != shape {
        bail!(
            Shape,
            "`check_gradient`: the array has shape {shape:?}, and its gradient {:?}",
            gradient.shape()
        );
    } else if x.len() > MOST_ELEMENTS {
        bail!(
            Argument,
            "`check_gradient` takes up to {MOST_ELEMENTS} elements, not {}; check a smaller case",
            x.len()
        );
    }
    let mut moved = x.to_owned()?;
    let results = function(&moved)?;
    // A cotangent may have kept the axes that the function has reduced.
    let (own, given) = (results.shape(), cotangent.given().shape());
    let is_kept =
        given.iter().filter(|&&extent| extent != 1).eq(own.iter().filter(|&&extent| extent != 1));
    let is_broadcast = cotangent.given().fits(own);
    if !is_broadcast && !is_kept {
        bail!(
            Shape,
            "`check_gradient`: the result has shape {own:?}, but the cotangent has shape {given:?}"
        );
    }
    let shaped = results.view().reshape(if is_broadcast { own } else { given })?;
    let weights = wide(&shaped.full_like(cotangent)?)?;
    let epsilon = T::EPSILON.cast::<f64>().max(U::EPSILON.cast());
    let tolerance = if epsilon > f64::EPSILON { 1e-2 } else { 1e-6 };

    let results = wide(&results)?;
    if !results.is_empty() && !results.iter().any(|result| result.is_finite()) {
        bail!(
            Argument,
            "`check_gradient`: none of the function's results is finite, so it has no differences"
        );
    }
    let [_, size] = compare(&results, &results, &weights)?;

    let (mut values, mut worst) = (x.to_vec()?, None::<GradientCheck>);
    for (position, found) in wide(gradient)?.into_iter().enumerate() {
        let own = values[position];
        let mut results_at = |value: T| {
            values[position] = value;
            let on_host = xp_jit::Device::cpu().scope(|| Array::from_slice(shape, &values))?;
            moved.copy_from(&on_host)?;
            wide(&function(&moved)?)
        };
        // Large results have large rounding errors, which a longer step makes up for.
        let scale = own.cast::<f64>().abs().max(1.0);
        let usual_step = scale * epsilon.cbrt() * (size / scale).cbrt().clamp(1.0, 32.0);
        let (mut best, mut usual) = (None::<GradientCheck>, None);
        for step in STEPS {
            let step = step * usual_step;
            let [low, high] = [-step, step].map(|by| (own.cast::<f64>() + by).cast::<T>());
            let width = high.cast::<f64>() - low.cast::<f64>();
            let [change, size] = compare(&results_at(low)?, &results_at(high)?, &weights)?;
            let (difference, noise) = (change / width, 4.0 * epsilon * size / width);
            let [usual_difference, usual_noise] = *usual.get_or_insert([difference, noise]);
            // A shorter step has more noise. That may not excuse more, and may not swallow the difference.
            if noise > usual_noise && noise > 0.1 * usual_difference.abs() {
                continue;
            }
            let noise = noise.min(usual_noise);
            let allowed = tolerance * found.abs().max(difference.abs()) + noise;
            let error =
                if found == difference { 0.0 } else { (found - difference).abs() / allowed };
            let error = if error.is_nan() { f64::INFINITY } else { error };
            if best.as_ref().is_none_or(|best| error < best.error) {
                best = Some(GradientCheck {
                    index: index_of(position, shape),
                    gradient: found,
                    difference,
                    error,
                });
            }
            if error <= 1.0 {
                break;
            }
        }
        values[position] = own;
        worst = best.into_iter().chain(worst).max_by(|a, b| a.error.total_cmp(&b.error));
    }
    match worst.unwrap_or_default() {
        worst if worst.error > 1.0 => bail!(Mismatch, "`check_gradient`: {worst}"),
        worst => Ok(worst),
    }
}

fn wide<T: Element, O>(array: &ArrayBase<T, O>) -> Result<Vec<f64>> {
    Ok(array.to_vec()?.into_iter().map(Element::cast).collect())
}

/// The weighted sum of the results' changes, and the root of the sum of the squares of the weighted results, to which their
/// rounding errors are proportional. A result that stays infinite or NaN has no part in either.
fn compare(low: &[f64], high: &[f64], weights: &[f64]) -> Result<[f64; 2]> {
    if [low.len(), high.len()] != [weights.len(); 2] {
        bail!(Shape, "`check_gradient`: the function's results do not always have the same shape");
    }
    let (mut change, mut size) = (0.0, 0f64);
    for ((&low, &high), &weight) in low.iter().zip(high).zip(weights) {
        if weight != 0.0 && (low.is_finite() || high.is_finite()) {
            change += weight * (high - low);
            size = size.hypot(weight * low.abs().max(high.abs()));
        }
    }
    Ok([change, size])
}

fn index_of(mut position: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (at, &extent) in index.iter_mut().zip(shape).rev() {
        (*at, position) = (position % extent, position / extent);
    }
    index
}
