//! Inputs on both sides, and the host's answers, in `f64`.

use ndarray::{ArrayD, ArrayViewD, Axis};
use xp::{Array, Element};

/// Made-up values between -2 and 2.
pub fn values(shape: &[usize], salt: u32) -> (ArrayD<f64>, Array<f32>) {
    let value = |at: usize| {
        let bits = (at as u32 ^ salt << 24).wrapping_mul(2_654_435_761);
        ((bits ^ bits >> 15).wrapping_mul(2_246_822_519) >> 16) as f64 / 16384.0 - 2.0
    };
    let host =
        ArrayD::from_shape_vec(shape, (0..shape.iter().product()).map(value).collect()).unwrap();
    let device = on_device(&host);
    (host, device)
}

pub fn on_device<T: Element>(host: &ArrayD<f64>) -> Array<T> {
    let values: Vec<T> = host.iter().map(|value| value.cast()).collect();
    Array::from_slice(host.shape(), &values).unwrap()
}

/// The axes stay, with the extent 1.
pub fn fold(
    x: ArrayViewD<f64>,
    axes: &[usize],
    start: f64,
    step: fn(f64, f64) -> f64,
) -> ArrayD<f64> {
    let along = |x: ArrayD<f64>, &axis| {
        x.fold_axis(Axis(axis), start, |&a, &b| step(a, b)).insert_axis(Axis(axis))
    };
    axes.iter().fold(x.to_owned(), along)
}

pub fn sum(x: &ArrayD<f64>, axes: &[usize]) -> ArrayD<f64> {
    fold(x.view(), axes, 0.0, |a, b| a + b)
}

pub fn mean(x: &ArrayD<f64>, axes: &[usize]) -> ArrayD<f64> {
    sum(x, axes) / axes.iter().map(|&axis| x.shape()[axis] as f64).product::<f64>()
}

pub fn max(x: &ArrayD<f64>, axes: &[usize]) -> ArrayD<f64> {
    fold(x.view(), axes, f64::NEG_INFINITY, |a, b| if b > a || b.is_nan() { b } else { a })
}

pub fn softmax(x: &ArrayD<f64>, axes: &[usize]) -> ArrayD<f64> {
    let e = (x - max(x, axes)).exp();
    &e / sum(&e, axes)
}

/// Removes axes of extent 1, which are listed in order.
pub fn without(x: ArrayD<f64>, axes: &[usize]) -> ArrayD<f64> {
    axes.iter().rev().fold(x, |x, &axis| x.remove_axis(Axis(axis)))
}

/// The shapes agree, and the values to within `tolerance` times the larger of theirs and `unit`.
#[track_caller]
pub fn assert_within<T: Element>(
    found: &Array<T>,
    expected: &ArrayD<f64>,
    tolerance: f64,
    unit: f64,
) {
    assert_eq!(found.shape(), expected.shape());
    for (at, (found, &expected)) in found.to_vec().unwrap().into_iter().zip(expected).enumerate() {
        let found: f64 = found.cast();
        let is_near = (found - expected).abs() <= tolerance * expected.abs().max(unit)
            && expected.is_finite();
        assert!(
            is_near || found == expected || (found.is_nan() && expected.is_nan()),
            "element {at} is {found}, not {expected}"
        );
    }
}

#[track_caller]
pub fn assert_near<T: Element>(found: &Array<T>, expected: &ArrayD<f64>) {
    assert_within(found, expected, 1e-5, 1.0);
}
