//! The shapes of results, and how a call is divided among kernels.

use xp::{ArgSpec, Array, Atomic, Axis, DType, Fusion, Value, device, fuse, reduce};

use crate::common::{array, assert_shows};
use crate::fuse::host::{self, assert_near, assert_within, values, without};
use crate::fuse::rows::softmax;

/// The kernels and the temporary bytes on a GPU.
fn cost(plan: xp::Result<Fusion>) -> (usize, usize) {
    let plan = plan.unwrap().on("sm_90").unwrap();
    assert_eq!(plan.sources().unwrap().len(), plan.kernel_count());
    (plan.kernel_count(), plan.temporary_bytes())
}

fn floats(shape: &[usize]) -> ArgSpec {
    ArgSpec::array(DType::F32, shape).unwrap()
}

#[test]
fn only_reduced_values_pass_between_kernels() {
    assert_eq!(cost(softmax::plan(&floats(&[1 << 20, 32768]), Axis(1))), (1, 0));
    assert_eq!(cost(softmax::plan(&floats(&[1000, 2_000_000]), Axis(1))), (3, 2 * 1000 * 4));
    assert_eq!(cost(softmax::plan(&floats(&[64, 21, 256, 256]), Axis(1))), (1, 0));
    assert_eq!(cost(softmax::plan(&floats(&[1 << 20, 64]), Axis(0))), (3, 2 * 64 * 4));
    assert_eq!(cost(softmax::plan(&floats(&[0, 64]), Axis(1))), (0, 0));
    let source = softmax::plan(&floats(&[2, 3]), Axis(1)).unwrap().sources().unwrap().remove(0);
    assert_shows(&source, "f32 e = _carry.keep(::exp(");
    assert_shows(&source, "\"tests/loops/fuse/rows.rs\"");
}

#[test]
fn an_update_and_its_own_sum_are_one_kernel() {
    #[fuse]
    fn descend(p: &mut f32, g: f32, rate: f32) -> f32 {
        *p -= rate * g;
        reduce::sum(*p * *p, Axis(..))
    }

    for len in [10, 1 << 19 | 3] {
        let ((p, mut on_p), (g, on_g)) = (values(&[len], 1), values(&[len], 2));
        assert_eq!(cost(descend::plan(&on_p, &on_g, 0.5)), (1, 0));
        let (found, p) = (descend(&mut on_p, &on_g, 0.5).unwrap(), p - 0.5 * g);
        assert_near(&found, &ndarray::arr0(p.pow2().sum()).into_dyn());
        assert_near(&on_p, &p);
    }
}

#[test]
fn an_update_is_written_once_though_several_passes_compute_it() {
    #[fuse]
    fn batch_norm(x: &mut f32, running: &mut f32) {
        *x += *running;
        let mean = reduce::mean(*x, Axis(0));
        *running = 0.5 * (*running + mean);
        *x = (*x - mean) / reduce::max((*x - mean).abs(), Axis(..)) + *running;
    }

    let ((x, mut on_x), (running, mut on_running)) = (values(&[50, 7], 1), values(&[7], 2));
    batch_norm(&mut on_x, &mut on_running).unwrap();
    let mean = without(host::mean(&(&x + &running), &[0]), &[0]);
    let (d, running) = (&x + &running - &mean, 0.5 * (running + mean));
    assert_near(&on_x, &(&d / host::max(&d.abs(), &[0, 1]) + &running));
    assert_near(&on_running, &running);
}

#[test]
fn each_result_has_the_shape_that_it_would_have_unfused() {
    #[fuse]
    fn several(x: f32, row: f32, other: f32) -> (f32, f32, f32, f32, f32, f32, f32) {
        let sums = reduce::sum(x, Axis(1));
        let mut most = x * row;
        most = reduce::max(most, Axis(0));
        (
            x / sums,
            sums,
            most,
            reduce::sum(sums, Axis(0)),
            -row,
            reduce::sum(other, Axis(0)),
            sums * row,
        )
    }

    let ((x, on_x), (row, on_row), (other, on_other)) =
        (values(&[4, 6], 1), values(&[6], 2), values(&[5, 3], 3));
    let (found, sums) = (several(&on_x, &on_row, &on_other).unwrap(), host::sum(&x, &[1]));
    assert_near(&found.0, &(&x / &sums));
    assert_near(&found.1, &without(sums.clone(), &[1]));
    assert_near(&found.2, &without(host::max(&(&x * &row), &[0]), &[0]));
    assert_near(&found.3, &ndarray::arr0(x.sum()).into_dyn());
    assert_near(&found.4, &-&row);
    assert_near(&found.5, &without(host::sum(&other, &[0]), &[0]));
    assert_near(&found.6, &(&sums * &row));
    assert_eq!(cost(several::plan(&on_x, &on_row, &on_other)), (4, 4 * 4));
}

#[test]
fn the_parts_of_a_tuple_keep_their_shapes_through_patterns() {
    #[fuse]
    fn centred(x: f32) -> (f32, f32) {
        let mean = reduce::mean(x, Axis(-1));
        (x - mean, mean)
    }

    #[fuse]
    fn second((_, (part, axis)): (f32, (f32, Axis))) -> f32 {
        reduce::sum(part, axis)
    }

    #[fuse]
    fn totals(x: f32, other: f32) -> (f32, f32, f32) {
        let (_, mean) = centred(x);
        let (mut a, mut b) = (x, other);
        (a, b) = (b, a);
        (reduce::sum(mean, Axis(..)), second((x, (a, Axis(..)))), reduce::sum(b, Axis(..)))
    }

    let found =
        totals(Array::arange(6).unwrap().reshape([2, 3]).unwrap(), Array::arange(5).unwrap())
            .unwrap();
    assert_eq!([found.0, found.1, found.2].map(|total| total.item().unwrap()), [5.0, 10.0, 15.0]);
}

#[test]
fn reading_through_a_reference_leaves_a_shape_alone() {
    #[fuse]
    fn totals(x: f32, limit: &mut f32) -> (f32, usize) {
        assert!(x < *limit, "{x} is not below {limit}");
        *limit += 1.0;
        let mut sums = reduce::sum(x, Axis(1));
        let lent = &mut sums;
        *lent += 1.0;
        let is_small = x / *lent < 0.3;
        (reduce::sum(sums, Axis(..)), reduce::sum(is_small as usize, Axis(..)))
    }

    let mut limit = array(&[7.0, 8.0, 9.0]);
    let (sum, small) =
        totals(Array::arange(6).unwrap().reshape([2, 3]).unwrap(), &mut limit).unwrap();
    assert_eq!((sum.item().unwrap(), small.item().unwrap()), (17.0, 3));
    assert_eq!(limit.to_vec().unwrap(), [8.0, 9.0, 10.0]);
}

#[test]
fn a_reduced_result_goes_into_a_given_view() {
    #[fuse]
    fn total(x: f32) -> f32 {
        reduce::sum(x, Axis(1))
    }

    let ((x, on_x), mut out) = (values(&[3, 4, 5], 1), Array::zeros([5, 3]).unwrap());
    total::call_into(&on_x, out.view_mut().transpose()).unwrap();
    assert_near(&out, &without(host::sum(&x, &[1]), &[1]).reversed_axes());
    let mut kept = Array::zeros([3, 1, 5]).unwrap();
    total::call_into(&on_x, &mut kept).unwrap();
    assert_near(&kept, &host::sum(&x, &[1]));
}

#[test]
fn the_order_of_the_axes_that_needs_the_fewest_passes_is_found() {
    /// Rows first would need rows again.
    #[fuse]
    fn scaled(x: f32) -> f32 {
        let most = reduce::max(x, Axis(1));
        let centred = x - reduce::mean(x, Axis(0));
        centred / reduce::sum(centred.abs(), Axis(1)) + most
    }

    let (x, on_x) = values(&[40, 30], 1);
    let centred = &x - host::mean(&x, &[0]);
    assert_near(
        &scaled(&on_x).unwrap(),
        &(&centred / host::sum(&centred.abs(), &[1]) + host::max(&x, &[1])),
    );
    assert_eq!(cost(scaled::plan(&on_x)), (2, 30 * 4));
}

#[test]
fn what_nothing_needs_is_not_computed() {
    #[fuse]
    fn both(x: f32) -> (f32, f32) {
        (reduce::sum(x, Axis(0)), reduce::sum(x, Axis(1)) / 2.0)
    }

    #[fuse]
    fn first(x: f32, limit: f32) -> f32 {
        assert!(limit > 0.0 && x < limit);
        both(x).0
    }

    assert_eq!(cost(both::plan(&floats(&[9, 9]))), (2, 0));
    assert_eq!(cost(first::plan(&floats(&[9, 9]), 1.0)), (1, 0));
}

#[test]
fn a_histogram_finds_its_own_range() {
    #[fuse]
    fn histogram(x: f32, bins: &[Atomic<u32>]) -> f32 {
        let scaled = x * bins.len() as f32;
        let (low, high) = (reduce::min(scaled, Axis(..)), reduce::max(scaled, Axis(..)));
        let bin = ((scaled - low) / (high - low) * bins.len() as f32) as usize;
        bins[bin.min(bins.len() - 1)].fetch_add(1);
        high - low
    }

    for len in [400, 400_000] {
        let mut bins = Array::zeros(4).unwrap();
        let range = histogram(Array::arange(len).unwrap(), &mut bins).unwrap();
        assert_eq!(
            (range.item().unwrap(), bins.to_vec().unwrap()),
            (4.0 * (len - 1) as f32, vec![len as u32 / 4; 4])
        );
    }
}

#[derive(Value)]
struct Tally {
    total: f32,
}

#[device]
impl Tally {
    fn add(&mut self, x: f32) -> f32 {
        self.total += x;
        self.total
    }
}

#[test]
fn writes_through_references_reach_every_pass_that_needs_them() {
    #[fuse]
    fn tangled(x: f32, row: f32) -> (f32, f32, f32) {
        let (mut tally, mut pair) = (Tally { total: 1.0 }, [row, 0.0]);
        let wide = tally.add(row) * x;
        let late = tally.total;
        let [_, second] = &mut pair;
        *second += reduce::sum(wide, Axis(0));
        *second *= 2.0;
        let block = {
            let rows = reduce::mean(x * pair[1], Axis(1));
            if rows > 0.0 { rows } else { -rows }
        };
        (late, pair[0] + pair[1], block)
    }

    let ((x, on_x), (row, on_row)) = (values(&[4, 6], 1), values(&[6], 2));
    let (late, pair, block) = tangled(&on_x, &on_row).unwrap();
    let second = 2.0 * without(host::sum(&((1.0 + &row) * &x), &[0]), &[0]);
    assert_near(&late, &(1.0 + &row));
    assert_near(&pair, &(&row + &second));
    assert_near(&block, &without(host::mean(&(&x * &second), &[1]).abs(), &[1]));
}

#[test]
fn a_reduction_can_decide_a_branch_a_loop_or_a_gather() {
    #[fuse]
    fn decide(x: f32, names: &[i16]) -> i16 {
        let mut name = names[reduce::argmax(x, Axis(1))];
        for _ in 0..reduce::count(x, Axis(1)) {
            name *= 10;
        }
        if reduce::any(x < 0.0, Axis(1)) {
            return -name;
        }
        name
    }

    let x = Array::from_slice([3, 2], &[1.0, 2.0, 4.0, 3.0, -1.0, 0.0]).unwrap();
    let expected = ndarray::array![800.0, 700.0, -800.0].into_dyn();
    assert_within(&decide(&x, array(&[7, 8])).unwrap(), &expected, 0.0, 0.0);
}
