//! Stencils: the neighbours of parameters and of computed values, and shifted views of one array.

use std::cell::RefCell;

use ndarray::{ArrayD, Dimension};
use proptest::prelude::*;
use xp::Boundary::{self, Constant, Mirror, Nearest, Reflect, Wrap};
use xp::{Array, Axis, ErrorKind, array, bf16, coordinate, fuse, neighbour, reduce, running, s};

use crate::common::assert_shows;
use crate::common::views::{assert_reached, input, large_shape, recipe, runner, small_shape};
use crate::fuse::host::{self, assert_near, assert_within, on_device, values, without};

const BOUNDARIES: [Boundary; 5] = [Reflect, Mirror, Nearest, Wrap, Constant(7.0)];

/// Where a position leads on an axis, found one turn at a time. `None` stands for the constant.
fn fold_back(mut at: isize, extent: isize, boundary: Boundary) -> Option<usize> {
    while !(0..extent).contains(&at) {
        at = match boundary {
            Constant(_) => return None,
            Wrap => at - at.signum() * extent,
            Reflect => -1 - at + if at < 0 { 0 } else { 2 * extent },
            Mirror if extent > 1 => -at + if at < 0 { 0 } else { 2 * extent - 2 },
            _ => at.clamp(0, extent - 1),
        };
    }
    Some(at as usize)
}

fn shifted(x: &ArrayD<f64>, axis: usize, offset: isize, boundary: Boundary) -> ArrayD<f64> {
    let (mut result, along) = (x.clone(), ndarray::Axis(axis));
    for (at, mut plane) in result.axis_iter_mut(along).enumerate() {
        match (
            fold_back(at as isize + offset, x.raw_dim().slice()[axis] as isize, boundary),
            boundary,
        ) {
            (None, Constant(fill)) => plane.fill(fill),
            (from, _) => plane.assign(&x.index_axis(along, from.unwrap())),
        }
    }
    result
}

fn on_host_laplacian(u: &ArrayD<f64>, boundary: Boundary) -> ArrayD<f64> {
    let pair = |axis| shifted(u, axis, -1, boundary) + shifted(u, axis, 1, boundary);
    pair(u.ndim() - 2) + pair(u.ndim() - 1) - 4.0 * u
}

#[fuse]
fn laplacian(u: f32, boundary: Boundary) -> f32 {
    let across = neighbour(u, -1, -1, boundary) + neighbour(u, -1, 1, boundary);
    across + neighbour(u, -2, -1, boundary) + neighbour(u, -2, 1, boundary) - 4.0 * u
}

fn whole_numbers(shape: &[usize], salt: u32) -> (ArrayD<f64>, Array<f32>) {
    let host = (values(shape, salt).0 * 4.0).floor();
    let device = on_device(&host);
    (host, device)
}

#[test]
fn the_boundaries_are_those_of_filters() {
    #[fuse]
    fn far(x: i32, boundary: Boundary) -> (i32, i32, i32, i32) {
        let near = (neighbour(x, 0, -2, boundary), neighbour(x, 0, 2, boundary));
        (near.0, near.1, neighbour(x, 0, -7, boundary), neighbour(x, 0, 9, boundary))
    }
    for (length, boundary) in
        (1..=11).flat_map(|length| BOUNDARIES.map(|boundary| (length, boundary)))
    {
        let x = Array::<i32>::arange(length).unwrap();
        let (a, b, c, d) = far(&x, boundary).unwrap();
        for (found, offset) in [(a, -2), (b, 2), (c, -7), (d, 9)] {
            let weights: Vec<_> = (-9..=9).map(|at| f64::from(at == offset)).collect();
            let window = xp::filter::Window::along(0).boundary(boundary);
            let expected = x.correlate1d(&Array::from_vec(weights).unwrap(), window).unwrap();
            assert_eq!(
                found.to_vec().unwrap(),
                expected.to_vec().unwrap(),
                "{length} {offset} {boundary:?}"
            );
        }
    }
}

#[test]
fn computed_values_have_neighbours_in_any_layout() {
    #[fuse]
    fn mixed(x: f32, w: f32, axes: Axis, boundary: Boundary) -> f32 {
        let v = x * w + coordinate(x, -1) as f32;
        let inner = neighbour(v, axes, [1, -2], boundary) - v;
        neighbour(inner, -1, 3, Wrap) + 2.0 * neighbour(inner, 0, -1, Boundary::Constant(5.0)) + w
    }
    let sources = RefCell::new(String::new());
    for (shapes, cases) in [(small_shape().boxed(), 12), (large_shape().boxed(), 10)] {
        let case =
            shapes.prop_filter("too few axes", |shape| shape.len() > 1).prop_flat_map(|shape| {
                let axes =
                    prop::sample::subsequence(Vec::from_iter(0..shape.len()), 2).prop_shuffle();
                (
                    recipe(shape.clone()),
                    input(shape.clone()),
                    recipe(shape),
                    axes,
                    prop::sample::select(&BOUNDARIES[..]),
                )
            });
        let outcome = runner(cases, 1).run(&case, |(first, second, output, axes, boundary)| {
            let make = |bits: u32| (bits % 16) as f32;
            let [(mut x, mut on_x), (mut w, mut on_w), (mut y, mut on_y)] =
                [(&first, 1), (&second, 2), (&output, 3)]
                    .map(|(recipe, salt)| recipe.memory(salt, make));
            let (on_x, on_w) = (first.view(&mut on_x), second.view(&mut on_w));
            let plan = mixed::plan(&on_x, &on_w, Axis(&axes), boundary).unwrap();
            assert!(plan.kernel_count() <= 1);
            sources.borrow_mut().extend(plan.on("sim").unwrap().sources().unwrap());
            mixed::call_into(&on_x, &on_w, Axis(&axes), boundary, output.view(&mut on_y)).unwrap();

            let (x, w) =
                (first.host_view(&mut x).mapv(f64::from), second.host_view(&mut w).mapv(f64::from));
            let last = x.ndim() - 1;
            let v = &x * &w + ArrayD::from_shape_fn(x.raw_dim(), |at| at[last] as f64);
            let inner = shifted(&shifted(&v, axes[0], 1, boundary), axes[1], -2, boundary) - &v;
            let expected =
                shifted(&inner, last, 3, Wrap) + 2.0 * shifted(&inner, 0, -1, Constant(5.0)) + w;
            output.host_view(&mut y).assign(&expected.mapv(|value| value as f32));
            assert_within(&on_y, &y.mapv(f64::from), 0.0, 0.0);
            Ok(())
        });
        outcome.unwrap();
    }
    assert_reached(
        &sources.into_inner(),
        &["xp::single<", "xp::shifts<", "xp::with_margins<", "neighbours::Off"],
    );
}

#[test]
fn two_stages_are_one_kernel_and_many_store_some() {
    #[fuse]
    fn twice(u: f32, boundary: Boundary) -> f32 {
        laplacian(laplacian(u, boundary), boundary)
    }
    #[fuse]
    fn six_times(u: f32) -> f32 {
        twice(twice(twice(u, Wrap), Mirror), Wrap)
    }
    for shape in [&[5, 4][..], &[515, 513], &[3, 301, 300], &[40, 66, 101]] {
        let (u, on_u) = whole_numbers(shape, 1);
        let on_host =
            |u: &_, boundary| on_host_laplacian(&on_host_laplacian(u, boundary), boundary);
        for boundary in BOUNDARIES {
            assert_eq!(twice::plan(&on_u, boundary).unwrap().kernel_count(), 1);
            assert_within(&twice(&on_u, boundary).unwrap(), &on_host(&u, boundary), 0.0, 0.0);
        }
        if shape.len() == 2 {
            assert!((2..=3).contains(&six_times::plan(&on_u).unwrap().kernel_count()));
            assert_within(
                &six_times(&on_u).unwrap(),
                &on_host(&on_host(&on_host(&u, Wrap), Mirror), Wrap),
                0.0,
                0.0,
            );
        }
    }
}

#[test]
fn an_array_that_is_updated_shows_its_old_neighbours() {
    #[fuse]
    fn step(u: &mut f32, edge: f64) -> f32 {
        *u += 0.25 * laplacian(*u, Boundary::Constant(edge));
        reduce::max(*u - neighbour(*u, 0, 1, Nearest), ..)
    }
    for shape in [[4, 5], [600, 500]] {
        let (u, mut on_u) = whole_numbers(&shape, 1);
        let steepest = step(&mut on_u, 3.0).unwrap();
        let new = &u + 0.25 * on_host_laplacian(&u, Constant(3.0));
        assert_within(&on_u, &new, 0.0, 0.0);
        assert_near(
            &steepest,
            &without(host::max(&(&new - shifted(&new, 0, 1, Nearest)), &[0, 1]), &[0, 1]),
        );
    }
}

#[test]
fn they_stand_within_and_around_reductions_and_running_totals() {
    #[fuse]
    fn variation(x: f32) -> (f32, f32) {
        let centred = x - reduce::mean(x, -1);
        let rise = (neighbour(centred, -1, 1, Nearest) - x).abs();
        (rise / reduce::sum(rise, -1), reduce::sum(rise, -1))
    }
    #[fuse]
    fn between_rows(x: f32) -> (f32, f32, f32) {
        let most = reduce::max(x, -1);
        let before =
            neighbour(running::sum(neighbour(x, 0, 1, Wrap), 1), 1, -1, Boundary::Constant(0.0));
        (neighbour(x - most, 0, 1, Reflect) + most, neighbour(most, 0, -1, Wrap), before)
    }
    for shape in [[3, 5], [300, 1000], [9000, 33], [3, 100_000]] {
        let (x, on_x) = whole_numbers(&shape, 1);
        assert_eq!(variation::plan(&on_x).unwrap().on("sm_90").unwrap().kernel_count(), 1);
        let rise = (shifted(&(&x - host::mean(&x, &[1])), 1, 1, Nearest) - &x).abs();
        let (shares, totals) = variation(&on_x).unwrap();
        assert_near(&shares, &(&rise / host::sum(&rise, &[1])));
        assert_near(&totals, &without(host::sum(&rise, &[1]), &[1]));

        let (most, found, mut sums) =
            (host::max(&x, &[1]), between_rows(&on_x).unwrap(), shifted(&x, 0, 1, Wrap));
        sums.accumulate_axis_inplace(ndarray::Axis(1), |&before, own| *own += before);
        assert_near(&found.0, &(shifted(&(&x - &most), 0, 1, Reflect) + &most));
        assert_near(&found.1, &without(shifted(&most, 0, -1, Wrap), &[1]));
        assert_near(&found.2, &shifted(&sums, 1, -1, Constant(0.0)));
    }
}

#[test]
fn a_reduction_takes_neighbours_of_a_flipped_array() {
    #[fuse]
    fn products(x: f32) -> f32 {
        reduce::sum(x * neighbour(x, 1, 1, Wrap), -1)
    }
    let (x, on_x) = whole_numbers(&[4, 256, 256], 1);
    for [a, b, c] in [[-1, 1, 1], [1, -1, 1], [1, 1, -1], [-1, -1, -1]] {
        let x = x.slice(ndarray::s![..;a, ..;b, ..;c]).into_owned().into_dyn();
        let expected = without(host::sum(&(&x * shifted(&x, 1, 1, Wrap)), &[2]), &[2]);
        assert_near(&products(on_x.slice(s![..;a, ..;b, ..;c]).unwrap()).unwrap(), &expected);
    }
}

#[test]
fn loops_with_constant_counts_go_through_the_offsets() {
    #[fuse]
    fn life(cell: bool) -> bool {
        let mut around = 0;
        for down in -1..=1 {
            for right in -1..=1 {
                if down != 0 || right != 0 {
                    around += u8::from(neighbour(cell, [0, 1], [down, right], Wrap));
                }
            }
        }
        around == 3 || cell && around == 2
    }
    #[fuse]
    fn repeated(x: f32, count: u32) -> f32 {
        let mut sum = 0.0;
        for _ in 0..count {
            sum += neighbour(x, 0, 1, Wrap);
        }
        sum
    }
    let cells = |alive: [usize; 3]| Vec::from_iter((0..25).map(|at| alive.contains(&at)));
    let blinker = Array::from_slice([5, 5], &cells([4, 0, 1])).unwrap();
    assert_eq!(life(&blinker).unwrap().to_vec().unwrap(), cells([20, 0, 5]));
    let failure = repeated(array![1f32].unwrap(), 2).unwrap_err();
    assert_shows(&failure.to_string(), "looks along axes in a branch or a loop");
}

#[test]
fn sixteen_bit_arrays_are_widened() {
    let u = whole_numbers(&[7, 9], 1).0;
    let found = laplacian::widened::<f32>(on_device::<bf16>(&u), Mirror).unwrap();
    assert_within(&found, &on_host_laplacian(&u, Mirror), 0.0, 0.0);
}

#[test]
fn a_check_runs_for_an_element_that_is_nobodys_neighbour() {
    #[fuse]
    fn next_share(x: i32) -> i32 {
        neighbour(12 / x, 0, 1, Nearest)
    }
    assert_eq!(next_share(array![1, 2, 3].unwrap()).unwrap().to_vec().unwrap(), [6, 4, 4]);
    let outcome = next_share(array![0, 2, 3].unwrap()).and_then(|found| found.to_vec());
    assert_shows(&outcome.unwrap_err().to_string(), "the divisor is zero");
}

#[test]
fn offsets_are_constants_with_one_for_each_axis() {
    #[fuse]
    fn chosen(x: f32, offset: i32) -> f32 {
        neighbour(x, 0, offset, Wrap)
    }
    #[fuse]
    fn diagonal(x: f32, axes: Axis) -> f32 {
        neighbour(x, axes, [1, 1], Wrap)
    }
    let x = array![[1f32, 2.0], [3.0, 4.0]].unwrap();
    assert_eq!(diagonal(&x, Axis(..)).unwrap().to_vec().unwrap(), [4.0, 3.0, 2.0, 1.0]);
    for (outcome, kind, message) in [
        (chosen(&x, 1), ErrorKind::Definition, "must be constants"),
        (diagonal(&x, Axis(0)), ErrorKind::Shape, "the axes [0] and the offsets [1, 1]"),
        (diagonal(&x, Axis([0, 2])), ErrorKind::Shape, "there is no axis 2"),
        (diagonal(&x, Axis([1, -1])), ErrorKind::Shape, "twice"),
    ] {
        let failure = outcome.unwrap_err();
        assert_eq!(failure.kind(), kind);
        assert_shows(&failure.to_string(), message);
    }
}

#[test]
fn shifted_views_of_one_array_share_their_loads() {
    #[fuse]
    fn weigh(centre: f32, behind: f32, above: f32, right: f32, other: f32) -> f32 {
        centre + 2.0 * behind + 3.0 * above + 4.0 * right + 5.0 * other
    }
    for shape in [[23, 119, 131], [3, 1000, 150], [300, 4, 600]] {
        let ((u, on_u), (v, on_v)) = (whole_numbers(&shape, 1), whole_numbers(&shape, 2));
        let views =
            [s![1.., 2.., ..-1], s![..-1, 2.., ..-1], s![1.., ..-2, ..-1], s![1.., 2.., 1..]];
        let [a, b, c, d] = views.map(|part| on_u.slice(part).unwrap());
        let e = on_v.slice(s![1.., 2.., 1..]).unwrap();
        let plan = weigh::plan(&a, &b, &c, &d, &e).unwrap().on("sim").unwrap();
        assert_shows(&plan.sources().unwrap()[0], "xp::shifts<");
        let part = |x: &ArrayD<f64>, [plane, row, column]: [usize; 3]| {
            let [planes, rows, columns] = [shape[0] - 1, shape[1] - 2, shape[2] - 1];
            x.slice(ndarray::s![plane..plane + planes, row..row + rows, column..column + columns])
                .to_owned()
                .into_dyn()
        };
        let expected = part(&u, [1, 2, 0])
            + 2.0 * part(&u, [0, 2, 0])
            + 3.0 * part(&u, [1, 0, 0])
            + 4.0 * part(&u, [1, 2, 1])
            + 5.0 * part(&v, [1, 2, 1]);
        assert_within(&weigh(a, b, c, d, e).unwrap(), &expected, 0.0, 0.0);
    }
}
