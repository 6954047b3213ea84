//! The usual functions of rows, at every length and in every layout.

use std::cell::RefCell;

use ndarray::ArrayD;
use proptest::prelude::*;
use xp::{Array, Axis, Element, Float, f16, fuse, reduce};

use crate::common::views::{assert_reached, large_shape, recipe, runner, small_shape};
use crate::fuse::host::{self, assert_near, assert_within, on_device, values, without};

#[fuse]
pub fn softmax(x: f32, axis: Axis) -> f32 {
    let e = (x - reduce::max(x, axis)).exp();
    e / reduce::sum(e, axis)
}

#[fuse]
fn log_sum_exp(x: f32) -> f32 {
    let most = reduce::max(x, Axis(-1));
    most + reduce::sum((x - most).exp(), Axis(-1)).ln()
}

#[fuse]
fn moments(x: f32) -> (f32, f32) {
    let mean = reduce::mean(x, Axis(-1));
    (mean, reduce::mean((x - mean).powi(2), Axis(-1)))
}

#[fuse]
fn layer_norm(x: f32, gain: f32, bias: f32) -> f32 {
    let (mean, variance) = moments(x);
    (x - mean) / (variance + 1e-5).sqrt() * gain + bias
}

#[fuse]
fn rms_norm<T: Float>(x: T, gain: T) -> T {
    let x: f32 = x.cast();
    (x / (reduce::mean(x * x, Axis(-1)) + 1e-6).sqrt()).cast::<T>() * gain
}

#[fuse]
fn cosine_similarity(x: f32, y: f32) -> f32 {
    let rows = Axis(-1);
    reduce::sum(x * y, rows) / (reduce::sum(x * x, rows) * reduce::sum(y * y, rows)).sqrt()
}

#[test]
fn softmax_takes_rows_of_any_length() {
    let powers = (0..=20).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]);
    for length in powers.filter(|length| (1..=1 << 20).contains(length)) {
        let (x, on_x) = values(&[if length < 1 << 16 { 3 } else { 1 }, length], 1);
        assert_within(&softmax(&on_x, Axis(-1)).unwrap(), &host::softmax(&x, &[1]), 1e-5, 0.0);
    }
}

#[test]
fn so_it_does_where_they_fill_a_gpu() {
    for length in [1, 3, 10, 32, 47, 100, 129, 255, 1001, 4096, 5000, 32767, 32768] {
        let (x, on_x) = values(&[(1 << 18) / length + 1, length], 1);
        assert_eq!(softmax::plan(&on_x, Axis(1)).unwrap().on("sm_90").unwrap().kernel_count(), 1);
        assert_within(&softmax(&on_x, Axis(1)).unwrap(), &host::softmax(&x, &[1]), 1e-5, 0.0);
    }
}

#[test]
fn norms_and_similarities_are_right() {
    for shape in [[5, 1], [6, 77], [260, 1024], [2, 1 << 17 | 1]] {
        let ((x, on_x), (gain, on_gain), (bias, on_bias)) =
            (values(&shape, 1), values(&shape[1..], 2), values(&shape[1..], 3));
        assert_near(&log_sum_exp(&on_x).unwrap(), &without(host::sum(&x.exp(), &[1]).ln(), &[1]));

        let d = &x - host::mean(&x, &[1]);
        let expected = &d / (host::mean(&d.pow2(), &[1]) + 1e-5).sqrt() * &gain + &bias;
        assert_near(&layer_norm(&on_x, &on_gain, &on_bias).unwrap(), &expected);

        let expected = &x / (host::mean(&x.pow2(), &[1]) + 1e-6).sqrt() * &gain;
        assert_within(
            &rms_norm(on_device::<f16>(&x), on_device::<f16>(&gain)).unwrap(),
            &expected,
            3e-3,
            0.01,
        );

        let lengths = (host::sum(&x.pow2(), &[1]) * gain.pow2().sum()).sqrt();
        let expected = without(host::sum(&(&x * &gain), &[1]) / lengths, &[1]);
        assert_near(&cosine_similarity(&on_x, &on_gain).unwrap(), &expected);
    }
}

#[test]
fn a_nan_spoils_only_its_own_row() {
    for length in [5, 100_000] {
        let mut x = values(&[4, length], 1).0;
        (x[[0, length - 1]], x[[1, 2]], x[[2, 0]]) = (f64::NAN, f64::NEG_INFINITY, 1e4);
        let (on_x, expected) = (on_device(&x), host::softmax(&x, &[1]));
        assert_eq!(expected.iter().filter(|value| value.is_nan()).count(), length);
        assert_within(&softmax(&on_x, Axis(1)).unwrap(), &expected, 1e-5, 1e-30);
        let found = log_sum_exp(&on_x).unwrap().to_vec().unwrap();
        assert!(found[0].is_nan() && found[1].is_finite() && found[2] == 1e4, "{found:?}");
    }
}

#[test]
fn a_row_is_updated_in_place_along_with_what_belongs_to_it() {
    #[fuse]
    fn centre(x: &mut f32, offset: &mut f32) {
        let shift = reduce::mean(*x, Axis(-1)) + *offset;
        *x -= shift;
        *offset = shift;
    }

    for shape in [[7, 300], [1027, 256], [7001, 39], [801, 333], [3, 100_000]] {
        let ((x, mut on_x), (offset, mut on_offset)) =
            (values(&shape, 1), values(&[shape[0], 1], 2));
        centre(&mut on_x, &mut on_offset).unwrap();
        let shift = host::mean(&x, &[1]) + offset;
        assert_near(&on_x, &(x - &shift));
        assert_near(&on_offset, &shift);
    }
}

#[test]
fn short_rows_that_fill_no_vectors_pass_through_sheets() {
    #[fuse]
    fn scale(x: u8, gain: f32, wide: f64) -> (f16, usize, f64) {
        let v = x as f32 * gain;
        ((v / reduce::max(v, -1)).cast(), reduce::argmax(x, -1), wide - reduce::mean(wide, -1))
    }
    for length in [3, 7, 27, 68] {
        let shape = [(1 << 18) / length + 5, length];
        let (x, gain) =
            ((values(&shape, 1).0 * 60.0 + 125.0).floor(), values(&[length], 2).0 + 3.0);
        let (wide, on_x, on_gain) =
            (values(&shape, 3).0, on_device::<u8>(&x), on_device::<f32>(&gain));
        let on_wide = on_device::<f64>(&wide);
        let sources = scale::plan(&on_x, &on_gain, &on_wide).unwrap().on("sim").unwrap().sources();
        assert_reached(&sources.unwrap().concat(), &["xp::sheets<"]);
        let (scaled, at, centred) = scale(&on_x, &on_gain, &on_wide).unwrap();
        assert_within(&scaled, &(&x * &gain / host::max(&(&x * &gain), &[1])), 1e-3, 0.0);
        assert_near(&centred, &(&wide - host::mean(&wide, &[1])));
        let first_greatest = |row: ndarray::ArrayView1<f64>| {
            row.iter().position(|&one| row.iter().all(|&other| one >= other)).unwrap() as u64
        };
        assert!(at.to_vec().unwrap().into_iter().eq(x.rows().into_iter().map(first_greatest)));
    }
}

#[test]
fn dividing_a_row_by_its_total_rounds_as_any_division_does() {
    #[fuse]
    fn divide(x: f32, divisor: f32) -> f32 {
        x / reduce::max(if xp::coordinate(x, -1) == 0 { divisor } else { f32::NEG_INFINITY }, -1)
    }
    let mut random = fastrand::Rng::with_seed(1);
    let special = [
        0.0,
        1.0,
        3.0,
        1e-45,
        4e-45,
        1e-39,
        f32::MIN_POSITIVE,
        1e-31,
        1e30,
        f32::MAX,
        f32::INFINITY,
        f32::NAN,
    ];
    let mut number = |is_tame: bool| match random.u8(..if is_tame { 60 } else { 4 }) {
        0 => special[random.usize(..special.len())] * if random.bool() { 1.0 } else { -1.0 },
        1 => f32::from_bits(random.u32(..)),
        // The reciprocals of numbers that end in many ones are the hardest to round.
        2 => f32::from_bits(random.u32(..) | 0x7f_fff8),
        _ => f32::from_bits(random.u32(0x3000_0000..0x5000_0000)),
    };
    for length in [256, 300] {
        let x: Vec<_> = (0..4096 * length).map(|_| number(true)).collect();
        let divisors: Vec<_> = (0..4096).map(|_| number(false)).collect();
        let on_x = Array::from_slice([4096, length], &x).unwrap();
        let on_divisors = Array::from_slice([4096, 1], &divisors).unwrap();
        assert_reached(
            &divide::plan(&on_x, &on_divisors).unwrap().sources().unwrap()[0],
            &["rs::quotient("],
        );
        for (at, found) in
            divide(&on_x, &on_divisors).unwrap().to_vec().unwrap().into_iter().enumerate()
        {
            let (a, b) = (x[at], divisors[at / length]);
            assert!(
                found.to_bits() == (a / b).to_bits() || found.is_nan() && (a / b).is_nan(),
                "{a:e} / {b:e} is not {found:e}"
            );
        }
    }
}

/// Softmax over random axes of random views, into such views. Returns the sources for a GPU.
fn in_random_layouts(shapes: impl Strategy<Value = Vec<usize>>, cases: u32) -> String {
    let sources = RefCell::new(String::new());
    let case =
        shapes.prop_filter("no elements", |shape| !shape.contains(&0)).prop_flat_map(|shape| {
            let axes = prop::sample::subsequence(
                (0..shape.len()).collect::<Vec<_>>(),
                shape.len().min(1)..=shape.len().min(2),
            );
            (recipe(shape.clone()), recipe(shape), axes)
        });
    let outcome = runner(cases, 1).run(&case, |(input, output, axes)| {
        let make = |bits: u32| (bits % 4096) as f32 / 1024.0;
        let ((mut x, mut on_x), (mut y, mut on_y)) =
            (input.memory(1, make), output.memory(2, make));
        let plan = softmax::plan(input.view(&mut on_x), Axis(&axes)).unwrap();
        sources.borrow_mut().extend(plan.on("sm_90").unwrap().sources().unwrap());
        softmax::call_into(input.view(&mut on_x), Axis(&axes), output.view(&mut on_y)).unwrap();
        let expected: ArrayD<f64> = host::softmax(&input.host_view(&mut x).mapv(f64::from), &axes);
        output.host_view(&mut y).assign(&expected.mapv(|value| value as f32));
        assert_within(&on_y, &y.mapv(f64::from), 1e-5, 0.0);
        Ok(())
    });
    outcome.unwrap();
    sources.into_inner()
}

#[test]
fn small_views_take_any_axes() {
    assert_reached(
        &in_random_layouts(small_shape(), 12),
        &["xp::held<1, 4, 0, 1,", "xp::held<1, 4, 0, 32,"],
    );
}

#[test]
fn large_views_take_any_axes() {
    let sources = in_random_layouts(large_shape(), 16);
    assert_reached(&sources, &["xp::held<1,", "xp::held<4,", ", 32, 256>", "xp::teams<"]);
}

#[test]
fn many_threads_share_a_function() {
    std::thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || {
                // More shapes than there are plans kept.
                for length in 5 + thread..40 {
                    let found = softmax(Array::zeros([2, length]).unwrap(), Axis(-1)).unwrap();
                    assert_eq!(found.to_vec().unwrap(), vec![1.0 / length as f32; 2 * length]);
                }
            });
        }
    });
}
