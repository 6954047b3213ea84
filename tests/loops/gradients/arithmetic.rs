//! Each operator and function, and the points at which one has no derivative.

use xp::{Array, Complex, Float, bf16, coordinate, f16, fuse, gpu};

use super::{between, check_one, check_two, draw, values};
use crate::common::array;

/// Each row has a function of its own. `x` lies between 0.1 and 0.9.
#[fuse(grad(x))]
fn of_one(x: f64) -> f64 {
    match coordinate(x, 0) {
        0 => -x,
        1 => x.acos(),
        2 => (x + 1.0).acosh(),
        3 => x.asin(),
        4 => (x - 0.5).asinh(),
        5 => x.atan(),
        6 => x.atanh(),
        7 => (-x).cbrt(),
        8 => x.cos(),
        9 => x.cosh(),
        10 => x.exp(),
        11 => x.exp2(),
        12 => x.exp_m1(),
        13 => x.ln(),
        14 => x.ln_1p(),
        15 => x.log10(),
        16 => x.log2(),
        17 => x.sin(),
        18 => x.sinh(),
        19 => x.sqrt(),
        20 => x.tan(),
        21 => x.tanh(),
        22 => x.erf(),
        23 => x.erfc(),
        24 => (x * 7.0).fract(),
        25 => x.recip(),
        26 => x.to_degrees(),
        27 => x.to_radians(),
        28 => (x - 0.5).abs(),
        29 => (-x).powi(3) + x.powi(-2) + x.powi(0),
        30 => x.sin_cos().0 * x.sin_cos().1,
        31 => (x * 9.0).floor() + (x * 9.0).ceil() + (x * 9.0).round() + x.signum() * x,
        32 => (x * 9.0).trunc() + (x * 9.0).round_ties_even() + (x * 9.0) as i32 as f64 * x,
        _ => Complex::new(x, x * x).im,
    }
}

#[fuse(grad(x, y))]
fn of_two(x: f64, y: f64) -> f64 {
    match coordinate(x, 0) {
        0 => x + y,
        1 => x - y,
        2 => x * y,
        3 => x / y,
        4 => (x * -5.0) % y,
        5 => (x * -5.0).rem_euclid(y),
        6 => (x * 5.0).div_euclid(y) * y,
        7 => x.powf(y),
        8 => x.log(y),
        9 => (x - 0.5).atan2(y - 0.5),
        10 => x.hypot(-y),
        11 => (x - 0.5).copysign(y - 0.5),
        12 => x.min(y),
        13 => x.max(y),
        14 => x.clamp(y * 0.5, y * 0.5 + 0.3),
        _ => x.mul_add(y, x * y),
    }
}

#[test]
fn every_function_agrees_with_differences() {
    check_one!(of_one(&between(1, [34, 6], 0.1, 0.9)));
    check_two!(of_two(&between(2, [16, 8], 0.1, 0.9), &between(3, [16, 8], 0.1, 0.9)));
}

#[test]
fn contracted_sums_have_gradients() {
    #[fuse(contract, grad(x, y))]
    fn cubic(x: f64, y: f64) -> f64 {
        (x * y - 2.0) * x + y - x * (y * y)
    }
    check_two!(cubic(&draw(1, [3, 4]), &draw(2, [4])));
}

#[test]
fn kinks_follow_the_rules() {
    #[fuse(grad(x, y))]
    fn kinked(x: f64, y: f64) -> f64 {
        match coordinate(x, 0) {
            0 | 1 => x.max(y),
            2 => x.min(y),
            3 => x.abs() + y.abs(),
            4 => x.hypot(y),
            5 => x.clamp(y, 5.0),
            6 | 7 => x.powf(y),
            8 => x.sqrt().max(1.0),
            _ => y / (1.0 + (-x).exp()),
        }
    }
    let x = array(&[1.0, f64::NAN, 2.0, 0.0, 0.0, 3.0, 0.0, 0.0, 0.0, -800.0]);
    let y = array(&[1.0, 7.0, 2.0, -0.0, 0.0, 3.0, 2.0, 0.0, 0.0, 1.0]);
    let (dx, dy) = kinked::grad(&x, &y, 2.0).unwrap();
    assert_eq!(values(&dx), [1.0, 0.0, 1.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0]);
    assert_eq!(values(&dy), [1.0, 2.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn quotients_of_extreme_numbers_keep_their_range() {
    #[fuse(grad(x))]
    fn shares(x: f32) -> f32 {
        x / xp::reduce::sum(x, -1) + x * xp::reduce::sum(x * 2.0, -1).recip()
    }
    for scale in [1e-25f32, 1.0, 1e25] {
        let dx = shares::grad(array(&[scale, 3.0 * scale]), array(&[1f32, 0.0])).unwrap();
        for (found, expected) in values(&dx).into_iter().zip([4.5 / 16.0, -1.5 / 16.0]) {
            assert!(
                (found * f64::from(scale) / expected - 1.0).abs() < 1e-5,
                "{found} for {scale}"
            );
        }
    }
}

#[test]
fn a_quotient_keeps_its_range_whatever_the_cotangent() {
    #[fuse(grad(x))]
    fn shares(x: f32) -> f32 {
        x / xp::reduce::sum(x, -1)
    }
    for (scale, cotangent) in [(1e-37f32, 1e-9f32), (1e35, 65536.0)] {
        let dx = shares::grad(array(&[scale, 3.0 * scale]), array(&[cotangent, 0.0])).unwrap();
        let unit = f64::from(cotangent) / f64::from(scale) / 16.0;
        assert!(
            values(&dx)
                .iter()
                .zip([3.0, -1.0])
                .all(|(found, own)| (found / unit / own - 1.0).abs() < 1e-5)
        );
    }

    #[fuse(grad(w))]
    fn weighted(w: f32, a: f32, b: f32) -> f32 {
        w * (a / b)
    }
    let dw = weighted::grad(array(&[1f32, 1.0]), array(&[1e-39f32, 0.0]), 1e-39, 1.0).unwrap();
    assert_eq!(values(&dw), [1.0, 0.0]);
}

#[test]
fn sixteen_bit_floats_are_differentiated_in_f32() {
    #[fuse(grad(x, scale))]
    fn squashed<T: Float>(x: T, scale: T) -> T {
        x.tanh() * scale
    }
    // The result rounds to 1 in both types, and 3,000 ones cannot be added up in either.
    let slope = 1.0 / 4f64.cosh().powi(2);
    let x = Array::full(3000, bf16::from_f32(4.0)).unwrap();
    let (dx, dscale) = squashed::grad(&x, bf16::ONE, bf16::ONE).unwrap();
    assert!((values(&dx)[0] / slope - 1.0).abs() < 0.004);
    assert_eq!(dscale.item().unwrap(), bf16::from_f32(3000.0));
    let (dx, _) = squashed::grad(f16::from_f32(4.0), f16::ONE, f16::ONE).unwrap();
    assert!((values(&dx)[0] / slope - 1.0).abs() < 0.001);
}

#[test]
fn casts_hand_the_gradient_on() {
    #[fuse(grad(x, y))]
    fn mixed(x: f32, y: f64) -> bf16 {
        bf16::from_f64(x as f64 * y) + bf16::from_f32(y as f32)
    }
    let (dx, dy) = mixed::grad(array(&[2f32, 3.0]), 0.5, bf16::from_f32(4.0)).unwrap();
    assert_eq!((values(&dx), values(&dy)), (vec![2.0, 2.0], vec![28.0]));
}

#[test]
fn dropout_draws_the_same_numbers_again() {
    #[fuse(grad(x))]
    fn dropout(x: f32, seed: u64) -> f32 {
        if gpu::random::uniform(seed, coordinate(x, ..) as u64) < 0.5 { 0.0 } else { x * 2.0 }
    }
    let x = Array::<f32>::ones([9, 31]).unwrap();
    let kept = values(&dropout(&x, 7).unwrap());
    assert_eq!(values(&dropout::grad(&x, 7, 1.0).unwrap()), kept);
    assert!(kept.contains(&0.0) && kept.contains(&2.0));
}
