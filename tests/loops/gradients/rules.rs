//! Stopped gradients, and the user's rules.

use xp::{Array, Element, Float, device, fuse, kernel, reduce, stop_gradient};

use super::{check_two, draw, values};
use crate::common::{array, one_thread};

#[test]
fn a_stopped_value_is_a_constant() {
    #[fuse(grad(x))]
    fn stopped(x: f64) -> f64 {
        let (square, count) = stop_gradient((x * x, 2));
        let bits = f64::from_bits(stop_gradient(x).to_bits() + 1).round();
        x * square * count as f64 + (x + stop_gradient(x.round() - x)) + bits
    }
    let (y, dx) = stopped::value_and_grad(array(&[1.25, 2.0]), 1.0).unwrap();
    assert_eq!((values(&y), values(&dx)), (vec![5.90625, 20.0], vec![4.125, 9.0]));
    assert_eq!(stop_gradient(3), 3);
}

/// Rounds, and lets the gradient through.
#[device(rule = straight_through)]
fn quantize<T: Float>(x: T, steps: u32, scale: T) -> T {
    let steps: T = steps.cast();
    (x * steps).round() / steps * scale
}

#[device]
fn straight_through<T: Float>(x: T, steps: u32, scale: T, cotangent: T) -> (T, T) {
    (cotangent * scale, cotangent * quantize(x, steps, 1.cast::<T>()))
}

#[test]
fn a_rule_stands_for_the_body() {
    #[fuse(grad(x, scale))]
    fn coarse(x: f64, scale: f64, rounds: u32) -> f64 {
        let mut sum = quantize(x, 2, scale);
        for _ in 0..rounds {
            sum += if x > 0.0 { quantize(x.sqrt(), 1, 1.0) } else { 0.0 };
        }
        sum
    }
    let (dx, dscale) = coarse::grad(array(&[4.0, -0.4]), 3.0, 2, 1.0).unwrap();
    assert_eq!((values(&dx), values(&dscale)), (vec![3.5, 3.0], vec![3.5]));

    #[kernel]
    fn in_a_kernel(x: &mut [f32]) {
        x[0] = stop_gradient(quantize(x[0], 2, 1.0));
    }
    let mut x = array(&[0.7f32]);
    in_a_kernel(one_thread(), &mut x).unwrap();
    assert_eq!(values(&x), [0.5]);
}

#[test]
fn a_rule_gets_the_whole_cotangent_of_each_result() {
    #[device(rule = clipped)]
    fn watched(x: f64) -> (f64, bool, f64) {
        (x, x > 0.0, -x)
    }
    #[device]
    fn clipped(_: f64, (plus, minus): (f64, f64)) -> f64 {
        (plus - minus).clamp(-1.0, 1.0)
    }
    #[fuse(grad(w))]
    fn scaled(w: f64, x: f64) -> f64 {
        let (plus, _, minus) = watched(w);
        x * plus + 0.25 * x * minus
    }
    let x = xp::array![[0.25, 1.0], [0.25, 1.0]].unwrap();
    assert_eq!(values(&scaled::grad(array(&[1.0, 1.0]), &x, 1.0).unwrap()), [0.375, 1.0]);

    #[fuse(grad(w))]
    fn twice(w: f64) -> f64 {
        watched(w).0 + watched(w).0
    }
    assert_eq!(values(&twice::grad(1.0, 1.0).unwrap()), [2.0]);
}

#[test]
fn a_rule_may_take_a_boundary() {
    #[fuse(grad(x), rule = from_before)]
    fn next(x: f64, edge: xp::Boundary) -> f64 {
        xp::neighbour(x, 0, 1, edge)
    }
    #[fuse]
    fn from_before(_x: f64, edge: xp::Boundary, cotangent: f64) -> f64 {
        xp::neighbour(cotangent, 0, -1, edge)
    }
    let x = array(&[1.0, 2.0, 3.0]);
    assert_eq!(values(&next::grad(&x, xp::Boundary::Wrap, &x).unwrap()), [3.0, 1.0, 2.0]);
}

#[fuse(rule = softly)]
fn soft_max(x: f64, sharpness: f64) -> f64 {
    reduce::with(x * sharpness, -1, |a, b| a.max(b) + (-(a - b).abs()).exp().ln_1p())
}

#[fuse]
fn softly(x: f64, sharpness: f64, cotangent: f64) -> (f64, f64) {
    let share = cotangent * (x * sharpness - soft_max(x, sharpness)).exp();
    (share * sharpness, reduce::sum(share * x, -1))
}

#[test]
fn a_fused_function_may_have_a_rule() {
    #[fuse(grad(x, sharpness))]
    fn normalised(x: f64, sharpness: f64) -> f64 {
        x - soft_max(x.sin(), sharpness)
    }
    check_two!(normalised(&draw(1, [3, 4]), &draw(2, [])));

    // This rule sums the gradient of `sharpness` along the rows, which suits a number but not a value for each column.
    let outcome: xp::Result<(Array<f64>, _)> = normalised::grad(draw(1, [3, 4]), draw(2, 4), 1.0);
    crate::common::assert_shows(&outcome.unwrap_err().to_string(), "the rule must give");

    #[fuse(grad(x, w), rule = crossed)]
    fn dot(x: f64, w: f64) -> f64 {
        reduce::sum(x * w, -1)
    }
    #[fuse]
    fn crossed(x: f64, w: f64, cotangent: f64) -> (f64, f64) {
        (cotangent * w, cotangent * x)
    }
    check_two!(dot(&draw(1, [3, 1]), &draw(2, 4)));
}
