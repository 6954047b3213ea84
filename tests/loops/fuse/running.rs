//! Running totals within fused functions.

use ndarray::{ArrayD, Axis as Along};
use proptest::prelude::*;
use xp::ir::{Builder, Constant, Reducer, Type};
use xp::{Array, Axis, ErrorKind, FusedFunction, array, device, f16, fuse, reduce, running};

use crate::common::assert_shows;
use crate::common::views::{large_shape, recipe, runner, small_shape};
use crate::fuse::host::{assert_near, assert_within, on_device, values};

fn so_far(x: &ArrayD<f64>, axis: usize, step: fn(f64, f64) -> f64) -> ArrayD<f64> {
    let mut totals = x.clone();
    totals.accumulate_axis_inplace(Along(axis), |&before, own| *own = step(before, *own));
    totals
}

fn sums(x: &ArrayD<f64>, axis: usize) -> ArrayD<f64> {
    so_far(x, axis, |a, b| a + b)
}

#[fuse]
fn drawdown(x: f32, axis: Axis) -> f32 {
    running::max(x, axis) - x + running::sum(x.abs(), axis)
}

#[test]
fn they_take_any_axis_of_any_view() {
    for (shapes, cases) in [(small_shape().boxed(), 12), (large_shape().boxed(), 8)] {
        let shapes = shapes.prop_filter("no axes", |shape| !shape.is_empty());
        let case =
            shapes.prop_flat_map(|shape| (0..shape.len(), recipe(shape.clone()), recipe(shape)));
        let outcome = runner(cases, 1).run(&case, |(axis, input, output)| {
            let make = |bits: u32| (bits % 9) as f32 - 4.0;
            let ((mut x, mut on_x), (mut y, mut on_y)) =
                (input.memory(1, make), output.memory(2, make));
            assert!(drawdown::plan(input.view(&mut on_x), Axis(axis)).unwrap().kernel_count() <= 1);
            drawdown::call_into(input.view(&mut on_x), Axis(axis), output.view(&mut on_y)).unwrap();
            let x = input.host_view(&mut x).mapv(f64::from);
            let expected = so_far(&x, axis, f64::max) - &x + sums(&x.abs(), axis);
            output.host_view(&mut y).assign(&expected.mapv(|value| value as f32));
            assert_within(&on_y, &y.mapv(f64::from), 0.0, 0.0);
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn several_axes_are_gone_through_in_c_order() {
    #[fuse]
    fn totals(x: i32) -> (i32, i32, i32) {
        (running::sum(x, ..), running::prod(x, 0), running::min(-x, [0, 1]))
    }
    let (sums, products, least) = totals(array![[1, 4], [2, 3]].unwrap().t()).unwrap();
    assert_eq!(sums.to_vec().unwrap(), [1, 3, 7, 10]);
    assert_eq!(products.to_vec().unwrap(), [1, 2, 4, 6]);
    assert_eq!(least.to_vec().unwrap(), [-1, -2, -4, -4]);
}

#[test]
fn they_come_before_and_after_reductions_and_each_other() {
    /// The first position at which a row's probabilities add up to `share`.
    #[fuse]
    fn quantile(x: f32, share: f32) -> (f32, i32) {
        let cumulative = running::sum(x / reduce::sum(x, -1), -1);
        (cumulative, reduce::sum(i32::from(cumulative < share), -1))
    }
    #[fuse]
    fn summed_areas(x: f32) -> f32 {
        running::sum(running::sum(x, 0), 1)
    }
    for shape in [[3, 8], [5, 65536], [1024, 256]] {
        let (cumulative, before) = quantile(Array::<f32>::ones(shape).unwrap(), 0.5).unwrap();
        let ones = ArrayD::ones(&shape[..]);
        assert_within(&cumulative, &(sums(&ones, 1) / shape[1] as f64), 0.0, 0.0);
        assert_eq!(before.to_vec().unwrap(), vec![shape[1] as i32 / 2 - 1; shape[0]]);
        let x = values(&shape, 1).0.floor();
        assert_near(&summed_areas(on_device::<f32>(&x)).unwrap(), &sums(&sums(&x, 0), 1));
    }
}

#[test]
fn a_recurrence_keeps_its_order_and_can_be_updated_in_place() {
    #[device]
    fn follow(a: (f32, f32), b: (f32, f32)) -> (f32, f32) {
        (a.0 * b.0, a.1 * b.0 + b.1)
    }
    #[fuse]
    fn smooth(x: &mut f32, decay: f32) {
        *x = running::with((decay, *x), -1, follow).1;
    }
    for shape in [[2, 9], [3, 100_000], [40_000, 7]] {
        let (x, mut on_x) = values(&shape, 1);
        assert_eq!(smooth::plan(&mut on_x, 0.75).unwrap().kernel_count(), 1);
        smooth(&mut on_x, 0.75).unwrap();
        assert_near(&on_x, &so_far(&x, 1, |before, own| 0.75 * before + own));
    }
}

#[test]
fn halves_are_added_in_f32() {
    #[fuse]
    fn count(x: f16) -> f16 {
        running::sum(x, 0)
    }
    let found = count(Array::<f16>::ones(10_000).unwrap()).unwrap();
    assert_within(&found, &sums(&ArrayD::ones(vec![10_000]), 0), 5e-4, 0.0);
}

#[test]
fn a_failed_check_on_either_side_is_reported() {
    /// Moves the positive numbers of `table[at]` to the front of `kept`.
    #[fuse]
    fn compact(at: u32, table: &[f32], kept: &mut [f32]) {
        let value = table[at as usize];
        let end = running::sum(usize::from(value > 0.0), 0);
        if value > 0.0 {
            kept[end - 1] = value;
        }
    }
    let (table, on_table) = values(&[300_000], 1);
    let positive: Vec<_> =
        table.iter().filter(|&&value| value > 0.0).map(|&value| value as f32).collect();
    let (at, mut kept) =
        (Array::<u32>::arange(300_000).unwrap(), Array::zeros(positive.len()).unwrap());
    compact(&at, &on_table, &mut kept).unwrap();
    assert_eq!(kept.to_vec().unwrap(), positive);
    for [table, room] in [[1000, 300_000], [300_000, 1000]] {
        let mut kept = Array::zeros(room).unwrap();
        let outcome =
            compact(&at, Array::ones(table).unwrap(), &mut kept).and_then(|()| kept.to_vec());
        assert_shows(&outcome.unwrap_err().to_string(), "1000");
    }
}

#[test]
fn a_closure_that_may_fail_or_a_large_total_is_refused() {
    #[fuse]
    fn remainders(x: u32) -> u32 {
        running::with(x, 0, |a, b| a % b)
    }
    #[fuse]
    fn large(x: f64) -> f64 {
        running::with([x; 9], 0, |a, _| a)[0]
    }
    let failure = remainders(array![1u32].unwrap()).unwrap_err();
    assert_eq!(failure.kind(), ErrorKind::Definition);
    assert_shows(&failure.to_string(), "may fail, which that of a running total must not");
    assert_shows(
        &large(1.0).unwrap_err().to_string(),
        "has a total of 72 bytes, but the most is 64",
    );
}

#[test]
fn a_single_number_and_no_elements_have_their_totals() {
    #[fuse]
    fn is_positive(x: f32) {
        assert!(running::sum(x, ..) > 0.0, "the total is not positive");
    }
    assert_eq!(drawdown(-2.0, Axis(..)).unwrap().item().unwrap(), 2.0);
    assert_eq!(drawdown(Array::zeros([3, 0]).unwrap(), Axis(1)).unwrap().shape(), [3, 0]);
    is_positive(1.0).unwrap();
}

#[test]
fn the_builder_has_them() {
    let mut builder = Builder::new("totals");
    let (x, axes) = (builder.param("x", Type::F32), builder.constant(Constant::axes(&[0])));
    let sums = builder.running(Reducer::Sum, x, axes).unwrap();
    let first = builder.running_with(x, axes, |_, earlier, _| Ok(earlier)).unwrap();
    let next = builder.neighbour(sums, axes, &[1], xp::Boundary::Constant(-1.0)).unwrap();
    assert!(builder.running(Reducer::Mean, x, axes).is_err());
    let function = FusedFunction::new(builder.finish(&[first, next]).unwrap()).unwrap();
    let found: (Array<f32>, Array<f32>) = function.call(array![2f32, 3.0, 4.0].unwrap()).unwrap();
    assert_eq!(
        (found.0.to_vec().unwrap(), found.1.to_vec().unwrap()),
        (vec![2.0; 3], vec![5.0, 9.0, -1.0])
    );
}
