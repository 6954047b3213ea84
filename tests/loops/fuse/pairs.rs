//! Short reductions within other kernels, and the schedules for pairs of points.

use ndarray::{ArrayD, Axis as Along};
use xp::{ArgSpec, Array, DType, Fusion, bf16, coordinate, fuse, reduce, s};

use crate::common::assert_shows;
use crate::fuse::host::{self, assert_near, assert_within, on_device, values, without};

#[fuse]
fn squared_distance(x: f32, y: f32) -> f32 {
    reduce::sum((x - y) * (x - y), -1)
}

#[fuse]
fn gauss_sum(x: f32, y: f32, weight: f32) -> f32 {
    reduce::sum((-squared_distance(x, y)).exp() * weight, -2)
}

#[fuse]
fn nearest(x: f32, y: f32) -> (usize, f32) {
    let distance = squared_distance(x, y);
    (reduce::argmin(distance, -2), reduce::min(distance, -2))
}

#[fuse]
fn force(x: f32, y: f32, mass: f32) -> f32 {
    let softened = squared_distance(x, y) + 0.25;
    reduce::sum((y - x) * (mass / (softened * softened.sqrt())), -2)
}

fn squared_distances(x: &ArrayD<f64>, y: &ArrayD<f64>) -> ArrayD<f64> {
    host::sum(&(x - y).pow2(), &[x.ndim() - 1])
}

/// The call needs no memory for each pair, and has this schedule on a GPU.
#[track_caller]
fn assert_plan(plan: xp::Result<Fusion>, kernels: usize, schedule: &str) {
    let plan = plan.unwrap();
    for plan in [plan.on("cpu").unwrap(), plan.on("sm_90").unwrap()] {
        assert_eq!(plan.kernel_count(), kernels);
        assert!(kernels > 1 || plan.temporary_bytes() == 0);
    }
    assert_shows(&plan.on("sm_90").unwrap().sources().unwrap().concat(), schedule);
}

#[test]
fn kernel_sums_and_nearest_neighbours_are_right_for_any_counts() {
    for [batch, n, m, d] in
        [[1, 517, 300, 3], [3, 40, 131, 2], [1, 33, 1500, 16], [1, 130, 129, 70]]
    {
        let ((x, on_x), (y, on_y), (weight, on_weight)) =
            (values(&[batch, n, 1, d], 1), values(&[batch, 1, m, d], 2), values(&[m, 1], 3));
        let distances = squared_distances(&x, &y);
        let expected = without(host::sum(&((-&distances).exp() * weight), &[2]), &[2]);
        assert_plan(gauss_sum::plan(&on_x, &on_y, &on_weight), 1, "_short0");
        assert_near(&gauss_sum(&on_x, &on_y, &on_weight).unwrap(), &expected);

        let (places, least) = nearest(&on_x, &on_y).unwrap();
        let rows = distances.remove_axis(Along(3));
        let picked = rows.rows().into_iter().zip(places.to_vec().unwrap());
        let picked: Vec<_> = picked.map(|(row, place)| row[place as usize]).collect();
        assert_near(&least, &ArrayD::from_shape_vec(vec![batch, n], picked).unwrap());
        assert_near(&least, &without(-host::max(&-rows, &[2]), &[2]));
    }
}

#[test]
fn a_million_points_on_each_side_need_no_temporary() {
    let [x, y, weight] = [[1_000_000, 1, 3], [1, 1_000_000, 3], [1, 1_000_000, 1]]
        .map(|shape| ArgSpec::array(DType::F32, shape).unwrap());
    assert_plan(gauss_sum::plan(&x, &y, &weight), 1, "xp::pairs<2, 1,");
    assert_plan(nearest::plan(&x, &y), 1, "xp::pairs<2, 1,");
    assert_plan(force::plan(&x, &y, &weight), 1, "xp::pairs<2, 3,");
}

#[test]
fn forces_are_summed_for_each_component_in_any_layout() {
    for [n, d] in [[300, 3], [45, 12]] {
        let ((x, on_x), (mass, on_mass)) = (values(&[n, d], 1), values(&[n, 1], 2));
        let (here, there) = (x.clone().insert_axis(Along(1)), x.clone().insert_axis(Along(0)));
        let softened = squared_distances(&here, &there) + 0.25;
        let expected = host::sum(&((&there - &here) * &mass / softened.powf(1.5)), &[1]);
        let by_columns =
            on_device::<f32>(&x.t().slice(ndarray::s![..;-1, ..]).to_owned().into_dyn());
        for points in [on_x.view(), by_columns.slice(s![..;-1]).unwrap().t()] {
            let [here, there] = [1, 0].map(|axis| points.view().insert_axis(axis).unwrap());
            assert_plan(force::plan(&here, &there, &on_mass), 1, "xp::varying(");
            assert_within(
                &force(here, there, &on_mass).unwrap(),
                &without(expected.clone(), &[1]),
                1e-5,
                10.0,
            );
        }
    }
}

#[test]
fn a_table_of_distances_is_one_kernel_of_tiles() {
    for [batch, n, m, d] in [[1, 150, 512, 3], [2, 21, 77, 40], [1, 9, 1000, 2]] {
        let ((x, on_x), (y, on_y)) = (values(&[batch, n, 1, d], 1), values(&[batch, 1, m, d], 2));
        assert_plan(squared_distance::plan(&on_x, &on_y), 1, "xp/map/pairs.cuh");
        let expected = without(squared_distances(&x, &y), &[3]);
        assert_near(&squared_distance(&on_x, &on_y).unwrap(), &expected);
        let narrow = [&x, &y].map(on_device::<bf16>);
        let found: Array<f32> = squared_distance::widened(&narrow[0], &narrow[1]).unwrap();
        assert_within(&found, &expected, 0.02, 1.0);
    }
}

#[test]
fn short_reductions_take_coordinates_other_reductions_and_each_other() {
    #[fuse]
    fn spread(x: f32, y: f32) -> f32 {
        let gap = x - reduce::mean(x, 0) - y * coordinate(y, 2) as f32;
        let deviation = gap - reduce::mean(gap, 2);
        let score = reduce::max(deviation, 2) + reduce::argmax(y, 2) as f32;
        let most = reduce::max(score, 1);
        most + reduce::sum((score - most).exp(), 1).ln()
    }
    let ((x, on_x), (y, on_y)) = (values(&[140, 1, 4], 1), values(&[1, 150, 4], 2));
    let gap = &x - host::mean(&x, &[0]) - &y * ndarray::arr1(&[0.0, 1.0, 2.0, 3.0]);
    let place = |row: ndarray::ArrayView1<f64>| {
        (0..4).rev().max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap() as f64
    };
    let score = host::max(&(&gap - host::mean(&gap, &[2])), &[2])
        + y.map_axis(Along(2), place).insert_axis(Along(2));
    assert!(spread::plan(&on_x, &on_y).unwrap().temporary_bytes() < 2000);
    let expected = without(host::sum(&score.exp(), &[1]).ln(), &[1, 2]);
    assert_near(&spread(&on_x, &on_y).unwrap(), &expected);
}

#[test]
fn a_short_reduction_of_a_whole_array_has_no_temporary() {
    #[fuse]
    fn total_length(v: f32) -> f32 {
        reduce::sum(reduce::sum(v * v, -1).sqrt(), 0)
    }
    for shape in [[2000, 1, 3], [600, 500, 2]] {
        let (v, on_v) = values(&shape, 1);
        assert_plan(total_length::plan(&on_v), 1, "xp::teams<");
        let expected = without(host::sum(&host::sum(&v.pow2(), &[2]).sqrt(), &[0]), &[0, 2]);
        assert_near(&total_length(&on_v).unwrap(), &expected);
    }
}

#[test]
fn points_that_move_are_all_read_before_any_is_written() {
    #[fuse]
    fn pull(x: &mut f32, y: f32) {
        *x += reduce::mean((y - *x) * (-squared_distance(*x, y)).exp(), 1);
    }
    let ((x, mut on_x), (y, on_y)) = (values(&[200, 1, 3], 1), values(&[1, 100, 3], 2));
    pull(&mut on_x, &on_y).unwrap();
    assert_near(&on_x, &(&x + host::mean(&((&y - &x) * (-squared_distances(&x, &y)).exp()), &[1])));
}

#[test]
fn a_failed_check_in_a_pair_is_reported_and_spoils_no_later_call() {
    #[fuse]
    fn potential(x: f32, y: f32) -> f32 {
        let distance = squared_distance(x, y);
        assert!(distance > 0.0, "two points coincide");
        reduce::sum(1.0 / distance, 1)
    }
    let ((x, on_x), (y, on_y)) = (values(&[64, 1, 3], 1), values(&[1, 2000, 3], 2));
    let zeros = [[64, 1, 3], [1, 2000, 3]].map(|shape| Array::<f32>::zeros(shape).unwrap());
    let failure = potential(&zeros[0], &zeros[1]).and_then(|sums| sums.to_vec()).unwrap_err();
    assert_shows(&failure.to_string(), "two points coincide");
    let expected = without(host::sum(&squared_distances(&x, &y).recip(), &[1]), &[1, 2]);
    assert_near(&potential(&on_x, &on_y).unwrap(), &expected);
}
