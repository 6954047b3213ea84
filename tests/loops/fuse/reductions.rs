//! Each reduction, and the ways to name axes.

use ndarray::{ArrayD, Axis as Along};
use xp::{Array, Axis, Complex64, Element, Float, Storable, bf16, device, f16, fuse, reduce};

use crate::common::array;
use crate::fuse::host::{self, assert_near, assert_within, on_device, values, without};

#[fuse]
fn summary(x: f32, axis: Axis) -> (f32, f32, f32, f32, f32, bool, bool, usize) {
    (
        reduce::sum(x, axis),
        reduce::prod(1.0 + x / 1024.0, axis),
        reduce::mean(x, axis),
        reduce::min(x, axis),
        reduce::max(x, axis),
        reduce::any(x > 1.9, axis),
        reduce::all(x > -1.9, axis),
        reduce::count(x, axis),
    )
}

#[test]
fn each_runs_over_one_several_or_all_axes() {
    let small = [
        (Axis(-1), &[2][..]),
        (Axis(0), &[0]),
        (Axis([2, -3]), &[0, 2]),
        (Axis(..), &[0, 1, 2]),
        (Axis([0; 0]), &[]),
    ];
    let small = small.into_iter().map(|axes| ([4, 5, 6], axes));
    for (shape, (axis, axes)) in small.chain([([64, 65, 64], (Axis([0, 1]), &[0, 1][..]))]) {
        let (x, on_x) = values(&shape, 1);
        let found = summary(&on_x, axis).unwrap();
        let (least, most) = (-host::max(&-&x, axes), host::max(&x, axes));
        let count = (x.len() / most.len()) as f64;
        let lost = |x| without(x, axes);
        assert_within(&found.0, &lost(host::sum(&x, axes)), 1e-5, count.sqrt());
        assert_near(
            &found.1,
            &lost(host::fold(
                (1.0 + &x / 1024.0).mapv(|x| x as f32 as f64).view(),
                axes,
                1.0,
                |a, b| a * b,
            )),
        );
        assert_near(&found.2, &lost(host::mean(&x, axes)));
        assert_near(&found.5, &lost(most.mapv(|x| (x > 1.9).cast())));
        assert_near(&found.6, &lost(least.mapv(|x| (x > -1.9).cast())));
        assert_near(&found.7, &lost(most.mapv(|_| count)));
        assert_within(&found.3, &lost(least), 0.0, 0.0);
        assert_within(&found.4, &lost(most), 0.0, 0.0);
    }
}

#[fuse]
fn extremes<T: Element + PartialOrd>(x: T, axis: Axis) -> (T, T, usize, usize) {
    (reduce::min(x, axis), reduce::max(x, axis), reduce::argmin(x, axis), reduce::argmax(x, axis))
}

#[test]
fn the_first_nan_wins_and_then_the_first_of_equals() {
    let (nan, infinity) = (f32::NAN, f32::INFINITY);
    let rows = [[2.0, 5.0, 2.0, 5.0], [1.0, nan, 9.0, nan], [infinity; 4], [-infinity; 4]];
    let x = Array::from_slice([4, 4], rows.as_flattened()).unwrap();
    let (least, most, first, second) = extremes(&x, Axis(1)).unwrap();
    assert_eq!(format!("{:?}", least.to_vec().unwrap()), "[2.0, NaN, inf, -inf]");
    assert_eq!(format!("{:?}", most.to_vec().unwrap()), "[5.0, NaN, inf, -inf]");
    assert_eq!(
        (first.to_vec().unwrap(), second.to_vec().unwrap()),
        (vec![0, 1, 0, 0], vec![1, 1, 0, 0])
    );
}

#[test]
fn places_are_logical_in_a_large_reversed_view() {
    let x = values(&[600, 500], 1).0.mapv(|x| (63.0 * x).round());
    let on_x = on_device::<i8>(&x);
    let view = on_x.slice(xp::s![..;-1, ..;-1]).unwrap().transpose();
    let x = x.slice(ndarray::s![..;-1, ..;-1]).reversed_axes();
    fn place<'a>(of: f64, all: impl IntoIterator<Item = &'a f64>) -> u64 {
        all.into_iter().position(|&x| x == of).unwrap() as u64
    }

    let (least, most, first, second) = extremes(&view, Axis(..)).unwrap();
    assert_eq!((least.item().unwrap(), most.item().unwrap()), (-126, 126));
    assert_eq!(
        [first.item().unwrap(), second.item().unwrap()],
        [-126.0, 126.0].map(|of| place(of, x))
    );
    let expected = x.map_axis(Along(1), |row| place(row.fold(f64::MIN, |a, &b| a.max(b)), row));
    assert_eq!(extremes(&view, Axis(1)).unwrap().3.to_vec().unwrap(), expected.to_vec());
}

#[test]
fn halves_are_added_in_f32() {
    #[fuse]
    fn totals<T: Float>(x: T) -> (T, T) {
        (reduce::sum(x, Axis(..)), reduce::mean(x * T::of(60.0), Axis(..)))
    }

    // In their own types the sums would stick at 2048 and 256, and the mean's would overflow.
    let (sum, mean) = totals(Array::from_vec(vec![f16::ONE; 40_000]).unwrap()).unwrap();
    assert_eq!([sum, mean].map(|one| one.item().unwrap().to_f32()), [40_000.0, 60.0]);
    let (sum, mean) = totals(Array::from_vec(vec![bf16::ONE; 1 << 16]).unwrap()).unwrap();
    assert_eq!([sum, mean].map(|one| one.item().unwrap().to_f32()), [65_536.0, 60.0]);
}

#[test]
fn integers_wrap_and_complex_numbers_multiply() {
    #[fuse]
    fn mixed(n: u8, z: Complex64) -> (u8, u64, Complex64, Complex64) {
        let all = Axis(..);
        (reduce::sum(n, all), reduce::sum(n as u64, all), reduce::sum(z, all), reduce::prod(z, all))
    }

    let z = [Complex64::new(1.0, 2.0), Complex64::new(3.0, -1.0)];
    let found = mixed(array(&[200, 100, 7]), array(&z)).unwrap();
    assert_eq!((found.0.item().unwrap(), found.1.item().unwrap()), (51, 307));
    assert_eq!((found.2.item().unwrap(), found.3.item().unwrap()), (z[0] + z[1], z[0] * z[1]));
}

#[test]
fn no_elements_give_the_identities() {
    #[fuse]
    fn nothing(x: f32) -> (f32, f32, f32, bool, bool) {
        let total = reduce::sum(x, Axis(0));
        let (any, all) = (reduce::any(x > 0.0, Axis(0)), reduce::all(x > 0.0, Axis(0)));
        (total, reduce::prod(x - total, Axis(0)), reduce::mean(x, Axis(0)), any, all)
    }

    let (sum, prod, mean, any, all) = nothing(Array::zeros([0, 2]).unwrap()).unwrap();
    for (found, expected) in [(sum, 0.0), (prod, 1.0), (mean, f64::NAN)] {
        assert_near(&found, &ArrayD::from_elem(&[2][..], expected));
    }
    assert_eq!((any.to_vec().unwrap(), all.to_vec().unwrap()), (vec![false; 2], vec![true; 2]));
    assert_eq!(nothing(Array::zeros([3, 0]).unwrap()).unwrap().0.shape(), [0]);
}

#[derive(Clone, Copy, Storable)]
#[repr(C)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

#[device]
fn merge(a: Moments, b: Moments) -> Moments {
    let (count, gap) = (a.count + b.count, b.mean - a.mean);
    let squares = a.squares + b.squares + gap * gap * a.count * b.count / count;
    Moments { count, mean: a.mean + gap * b.count / count, squares }
}

#[test]
fn a_function_combines_structs() {
    #[fuse]
    fn standardize(x: f32, axis: Axis) -> f64 {
        let all = reduce::with(Moments { count: 1.0, mean: x as f64, squares: 0.0 }, axis, merge);
        (x as f64 - all.mean) / (all.squares / all.count).sqrt()
    }

    for (shape, axis) in [([5, 300], 1), ([100_001, 3], 0)] {
        let (x, on_x) = values(&shape, 1);
        let d = &x - host::mean(&x, &[axis]);
        let expected = &d / host::mean(&d.pow2(), &[axis]).sqrt();
        assert_within(&standardize(&on_x, Axis(axis)).unwrap(), &expected, 1e-12, 1.0);
    }
}

#[test]
fn a_closure_combines_tuples_and_sees_scalars() {
    #[fuse]
    fn softmax(x: f32) -> f32 {
        let (most, sum) = reduce::with((x, 1.0), Axis(-1), |(a, s), (b, t)| {
            if a < b {
                return (b, t + s * (a - b).exp());
            }
            (a, s + t * (b - a).exp())
        });
        (x - most).exp() / sum
    }

    #[fuse]
    fn product(n: u64, modulus: u64) -> u64 {
        let modulus = modulus + 1;
        reduce::with(n, Axis(..), |a, b| a * b % modulus)
    }

    let (x, on_x) = values(&[3, 100_001], 1);
    assert_within(&softmax(&on_x).unwrap(), &host::softmax(&x, &[1]), 1e-5, 0.0);
    assert_eq!(softmax::plan(&on_x).unwrap().on("cpu").unwrap().kernel_count(), 2);
    // By Wilson's theorem.
    assert_eq!(
        product(Array::from_vec((1..1009).collect()).unwrap(), 1008).unwrap().item().unwrap(),
        1008
    );
}

#[test]
fn axes_are_those_of_the_value_that_is_reduced() {
    #[fuse]
    fn weighted<const AXIS: usize>(x: f32, weight: f32) -> f32 {
        use reduce::sum;
        const FIRST: isize = 0;
        sum(x * weight, Axis(AXIS)) / sum(weight.abs(), Axis(FIRST))
    }

    let ((x, on_x), (weight, on_weight)) = (values(&[4, 6], 1), values(&[6], 2));
    let expected = without(host::sum(&(&x * &weight), &[1]), &[1]) / weight.abs().sum();
    assert_near(&weighted::<1>(&on_x, &on_weight).unwrap(), &expected);
}

#[test]
fn the_work_after_a_reduction_reads_arrays_of_its_own() {
    #[fuse]
    fn scaled(x: f32, w: f32, w_row: f32) -> f32 {
        reduce::sum(x * w_row, Axis(0)) * w
    }

    for shape in [[3, 4], [600, 512]] {
        let ((x, on_x), (w, on_w)) = (values(&shape, 1), values(&shape[1..], 2));
        let expected = without(host::sum(&(&x * &w), &[0]), &[0]) * &w;
        assert_within(&scaled(&on_x, &on_w, &on_w).unwrap(), &expected, 1e-5, 50.0);
    }
}

#[test]
fn the_few_channels_of_narrow_pixels_are_loaded_as_vectors() {
    #[fuse]
    fn weigh(x: u8, weight: i16, axis: Axis) -> (i32, u8) {
        (reduce::sum(i32::from(x) * i32::from(weight), axis), reduce::max(x, axis))
    }
    for shape in [[87_403, 3], [52_480, 5], [200_001, 7]] {
        let x = (values(&shape, 1).0 * 60.0 + 125.0).floor();
        let weights = (values(&shape[1..], 2).0 * 9.0).floor();
        let (bytes, halves, on_weights) =
            (on_device::<u8>(&x), on_device::<xp::f16>(&x), on_device::<i16>(&weights));
        for axis in [0, 1] {
            let plan = weigh::plan(&bytes, &on_weights, Axis(axis)).unwrap().on("sim").unwrap();
            crate::common::assert_shows(&plan.sources().unwrap()[0], "xp::pixels<");
            let (sums, greatest) = weigh(&bytes, &on_weights, Axis(axis)).unwrap();
            assert_within(&sums, &without(host::sum(&(&x * &weights), &[axis]), &[axis]), 0.0, 0.0);
            assert_near(&greatest, &without(host::max(&x, &[axis]), &[axis]));
            assert_within(
                &halves.mean(axis).unwrap(),
                &without(host::mean(&x, &[axis]), &[axis]),
                1e-3,
                0.0,
            );
            let first_greatest = x.map_axis(ndarray::Axis(axis), |lane| {
                let most = lane.fold(0.0, |most: f64, &one| most.max(one));
                lane.iter().position(|&one| one == most).unwrap() as f64
            });
            assert_within(&bytes.argmax(axis).unwrap(), &first_greatest, 0.0, 0.0);
        }
    }
}

#[test]
fn a_variance_in_one_read_is_exact_beside_a_large_mean_and_an_outlier() {
    let mut x = (values(&[3, 100_000], 1).0 * 4.0).floor() + 1e7;
    (x[[1, 0]], x[[2, 5]]) = (0.0, f64::INFINITY);
    let expected = without(host::mean(&(&x - host::mean(&x, &[1])).pow2(), &[1]), &[1]);
    let on_x = on_device::<f32>(&x);
    assert_within(&on_x.var(1, 0).unwrap(), &expected, 2e-7, 0.0);
    assert_within(&on_x.t().std(0, 0).unwrap(), &expected.sqrt(), 2e-7, 0.0);
}
