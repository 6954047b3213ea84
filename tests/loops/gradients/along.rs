//! Broadcasts, reductions, running totals and neighbours.

use xp::{Array, Axis, Boundary, KeepDims, array, fuse, neighbour, reduce, running};

use super::{between, check, check_one, check_two, draw, values};
use crate::common::array;

#[test]
fn a_broadcast_is_summed_back_to_each_shape() {
    #[fuse(grad(x, y))]
    fn mixed(x: f64, y: f64) -> f64 {
        x * y + y.sin() + x
    }
    let shapes: [[&[usize]; 2]; 4] =
        [[&[3, 4], &[4]], [&[3, 1], &[1, 1, 4]], [&[], &[2]], [&[2], &[2]]];
    for [x, y] in shapes {
        check_two!(mixed(&draw(1, x), &draw(2, y)));
    }
    let (dx, dy) = mixed::grad(draw(1, [0, 3]), draw(2, [3]), 1.0).unwrap();
    assert_eq!((dx.shape(), values(&dy)), (&[0, 3][..], vec![0.0; 3]));
}

#[test]
fn values_of_unrelated_shapes_keep_their_own_sums() {
    #[fuse(grad(x, y))]
    fn apart(x: f64, y: f64, scale: f64) -> f64 {
        reduce::sum(x * scale, ..) * reduce::mean(y + scale, ..) + reduce::sum(x * x, ..)
    }
    for length in [5, 3] {
        check_two!(apart(&draw(1, 3), &draw(2, length), 0.5));
    }
}

#[test]
fn each_reduction_agrees_with_differences() {
    #[fuse(grad(x))]
    fn all(x: f64, axes: Axis) -> f64 {
        let is_first = xp::coordinate(x, axes) == reduce::argmax(x, axes);
        let first = reduce::sum(if is_first { x * x } else { 0.0 }, axes);
        let rest = reduce::mean(x.sin(), axes) * reduce::count(x, axes) as f64;
        reduce::sum(x, axes) * reduce::max(x, axes)
            + reduce::min(x, axes) * reduce::prod(x, axes)
            + first
            + rest
    }
    for axes in [Axis(1), Axis([0, 2])] {
        check_one!(all(&draw(1, [2, 3, 2]), axes));
    }
}

#[test]
fn ties_share_equally() {
    #[fuse(grad(x))]
    fn extremes(x: f64) -> (f64, f64) {
        (reduce::max(x, -1), running::max(x, -1))
    }
    let x = array![[1.0, 5.0, 5.0, 2.0, 5.0], [0.0, f64::NAN, 9.0, 0.0, 0.0]].unwrap();
    let dx = extremes::grad(&x, (array(&[6.0, 1.0]), 0.0)).unwrap();
    assert_eq!(values(&dx), [0.0, 2.0, 2.0, 0.0, 2.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
    let dx = extremes::grad(&x, (0.0, 6.0)).unwrap();
    assert_eq!(values(&dx), [6.0, 14.0, 8.0, 0.0, 2.0, 6.0, 24.0, 0.0, 0.0, 0.0]);
}

#[test]
fn a_product_may_have_zeros_or_leave_the_range() {
    #[fuse(grad(x))]
    fn products(x: f64) -> (f64, f64) {
        (reduce::prod(x, -1), running::prod(x, -1))
    }
    let (tiny, huge) = (2f64.powi(-600), 2f64.powi(600));
    let x = array![[2.0, 0.0, 3.0], [0.0, 5.0, 0.0], [tiny, 2.0, tiny], [huge, huge, 1.0]].unwrap();
    let dx = values(&products::grad(&x, (1.0, 0.0)).unwrap());
    assert_eq!(dx[..9], [0.0, 6.0, 0.0, 0.0, 0.0, 0.0, 2.0 * tiny, 0.0, 2.0 * tiny]);
    assert_eq!(dx[9..11], [huge; 2]);
    assert_eq!(
        values(&products::grad(&x, (0.0, 1.0)).unwrap())[..6],
        [1.0, 8.0, 0.0, 6.0, 0.0, 0.0]
    );
}

#[test]
fn a_maximum_gets_a_gradient_unless_it_cancels() {
    #[fuse(grad(x))]
    fn shifted(x: f64) -> (f64, f64, f64) {
        // Only the first cancels. The second is not added back, and the third differs within its sum.
        let (a, b, c) = (reduce::max(x, -1), reduce::max(x * 2.0, -1), reduce::max(x, 0));
        let (e, f, g) = ((x - a).exp(), (x - b).exp(), (x - c).exp());
        (reduce::sum(e, -1).ln() + a, reduce::sum(f, -1).ln(), g / reduce::sum(g, -1))
    }
    let (x, row, all) = (draw(1, [3, 4]), draw(2, 3), draw(3, [3, 4]));
    let dx = shifted::grad(&x, (&row, &row, &all)).unwrap();
    check(&x, &dx, &Array::scalar(1.0).unwrap(), |x| {
        let (first, second, third) = shifted(x)?;
        Ok((first + second).vdot(&row)? + third.vdot(&all)?)
    });
}

#[test]
fn a_cotangent_has_the_shape_of_its_result() {
    #[fuse(grad(x))]
    fn sums(x: f64) -> (f64, f64) {
        (reduce::sum(x, 1), reduce::sum(x, KeepDims(0)))
    }
    let (x, rows) = (draw(1, [2, 2]), array(&[1.0, 2.0]));
    let expected = [11.0, 21.0, 12.0, 22.0];
    assert_eq!(values(&sums::grad(&x, (&rows, array(&[10.0, 20.0]))).unwrap()), expected);
    let kept = rows.view().insert_axis(1).unwrap();
    assert_eq!(values(&sums::grad(&x, (kept, array![[10.0, 20.0]].unwrap())).unwrap()), expected);
}

#[test]
fn running_totals_agree_with_differences() {
    #[fuse(grad(x))]
    fn totals(x: f64, axes: Axis) -> f64 {
        running::sum(x * x, axes) + running::prod(x, axes) * running::min(x, axes)
    }
    for axes in [Axis(0), Axis([1, 2])] {
        check_one!(totals(&between(1, [3, 2, 3], 0.5, 1.5), axes));
    }

    #[fuse(grad(x, decay))]
    fn average(x: f64, decay: f64) -> f64 {
        running::with((decay, (1.0 - decay) * x), -1, |a, b| (a.0 * b.0, a.1 * b.0 + b.1)).1
    }
    check_two!(average(&draw(1, [2, 7]), &between(2, [2, 1], 0.5, 0.9)));

    #[fuse(grad(x, bend))]
    fn curved(x: f64, bend: f64) -> f64 {
        running::with(x, -1, |a, b| a + b + bend * a * b)
    }
    let (x, dy) = (draw(1, 6), draw(2, 6));
    let (dx, dbend) = curved::grad(&x, 0.3, &dy).unwrap();
    check(&x, &dx, &dy, |x| curved(x, 0.3));
    check(&Array::scalar(0.3).unwrap(), &dbend, &dy, |bend| curved(&x, bend.item()?));
}

#[test]
fn a_long_running_sum_is_summed_from_its_end() {
    #[fuse(grad(x))]
    fn total(x: f32) -> f32 {
        running::sum(x, -1)
    }
    let length = 150_000;
    let dx = values(&total::grad(Array::<f32>::zeros([2, length]).unwrap(), 1.0).unwrap());
    assert!(dx.iter().enumerate().all(|(at, &found)| found == (length - at % length) as f64));
}

#[test]
fn neighbours_agree_with_differences_at_every_boundary() {
    #[fuse(grad(x))]
    fn near(x: f64, edge: Boundary) -> f64 {
        neighbour(x * x, [0, 1], [-1, 2], edge) * x
    }
    #[fuse(grad(x))]
    fn far(x: f64, edge: Boundary) -> f64 {
        neighbour(x, 0, 11, edge) + 2.0 * neighbour(x, 0, -4, edge)
    }
    use Boundary::*;
    for edge in [Reflect, Mirror, Nearest, Wrap, Constant(0.5)] {
        check_one!(near(&draw(1, [3, 5]), edge));
        for length in [5, 13] {
            check_one!(far(&draw(2, length), edge));
        }
        if edge != Constant(0.5) {
            check_one!(near(&draw(3, [1, 2]), edge));
        }
    }
}

#[test]
fn a_boundarys_constant_has_a_gradient() {
    #[fuse(grad(x, outside))]
    fn diffuse(x: f64, outside: f64) -> f64 {
        let edge = Boundary::Constant(outside);
        let half_way = x + neighbour(x, [0, 1], [1, -1], edge).sin();
        half_way * neighbour(half_way, 1, 1, edge)
    }
    check_two!(diffuse(&draw(1, [3, 4]), &draw(2, [])));
}

#[test]
fn a_filter_stores_its_cotangent_once() {
    #[fuse(grad(x, taps))]
    fn filter(x: f64, taps: &[f64], edge: Boundary) -> f64 {
        let mut sum = 0.0;
        for at in 0..9 {
            sum += taps[at as usize] * neighbour(x, [0, 1], [at / 3 - 1, at % 3 - 1], edge);
        }
        sum.tanh()
    }
    let (x, taps) = (draw(1, [4, 5]), draw(2, 9));
    check_two!(filter(&x, &taps, Boundary::Mirror));
    let bytes = filter::grad_plan(&x, &taps, Boundary::Wrap, &x).unwrap().temporary_bytes();
    assert!(bytes <= 8 * (x.len() + taps.len()), "{bytes}");
}

#[test]
fn each_element_may_have_a_boundary_of_its_own() {
    #[fuse(grad(x))]
    fn chosen(x: f64) -> f64 {
        neighbour(x, 0, 2, if x > 0.0 { Boundary::Wrap } else { Boundary::Nearest })
    }
    check_one!(chosen(&array(&[0.5, -0.5, 0.3, -0.2, 0.9])));
}
