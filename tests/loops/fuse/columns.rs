//! Sums along the columns in the pass that goes along the rows.

use xp::{ArgSpec, Array, Axis, DType, Fusion, bf16, fuse, reduce};

use crate::common::assert_shows;
use crate::fuse::host::{self, assert_near, assert_within, on_device, values, without};

#[fuse]
fn rms_backward(x: f32, w: f32, dy: f32) -> (f32, f32) {
    let r = 1.0 / (reduce::mean(x * x, -1) + 1e-6).sqrt();
    let (h, gw) = (x * r, dy * w);
    ((gw - h * reduce::mean(gw * h, -1)) * r, reduce::sum(dy * h, [0, 1]))
}

#[track_caller]
fn assert_joined(plan: xp::Result<Fusion>) {
    let plan = plan.unwrap();
    for target in ["sim", "cpu"] {
        let sources = plan.on(target).unwrap().sources().unwrap();
        assert_eq!(sources.len(), 2);
        assert_shows(&sources[0], "xp::summed(");
        assert!(!sources[1].contains("_in_x"), "the second kernel reads the input again");
    }
}

#[test]
fn the_backward_pass_of_a_norm_reads_its_inputs_once() {
    for shape in [[2, 131, 1024], [3, 2901, 32], [1, 1303, 203], [5, 17, 4096], [7, 613, 68]] {
        let ((x, on_x), (w, on_w), (dy, on_dy)) =
            (values(&shape, 1), values(&shape[2..], 2), values(&shape, 3));
        assert_joined(rms_backward::plan(&on_x, &on_w, &on_dy));
        let r = 1.0 / (host::mean(&x.pow2(), &[2]) + 1e-6).sqrt();
        let (h, gw) = (&x * &r, &dy * &w);
        let (dx, dw) = rms_backward(&on_x, &on_w, &on_dy).unwrap();
        assert_near(&dx, &((&gw - &h * host::mean(&(&gw * &h), &[2])) * r));
        assert_within(&dw, &without(host::sum(&(dy * h), &[0, 1]), &[0, 1]), 1e-5, 100.0);
        assert_eq!(
            dw.to_vec().unwrap(),
            rms_backward(&on_x, &on_w, &on_dy).unwrap().1.to_vec().unwrap()
        );
    }
}

#[test]
fn the_partial_sums_are_small_beside_the_input() {
    let [x, w] =
        [&[4, 4096, 4096][..], &[4096]].map(|shape| ArgSpec::array(DType::BF16, shape).unwrap());
    let plan = rms_backward::widened_plan::<bf16, f32>(&x, &w, &x).unwrap().on("sm_90").unwrap();
    assert_shows(&plan.sources().unwrap()[0], "xp::summed(");
    assert!(plan.temporary_bytes() <= 2 * 4 * 4096 * 4096 / 8, "{plan:?}");
}

#[test]
fn the_margins_of_a_table_take_one_pass_in_either_order() {
    #[fuse]
    fn margins(x: bf16, rows: Axis, columns: Axis) -> (f32, i32, bf16) {
        (
            reduce::mean(x.to_f32(), columns),
            reduce::sum(x.to_f32() as i32, columns),
            reduce::max(x, rows),
        )
    }
    let x = (values(&[1030, 264], 1).0 * 8.0).floor();
    let on_x = on_device::<bf16>(&x);
    for (view, rows, columns) in [(on_x.view(), Axis(1), Axis(0)), (on_x.t(), Axis(0), Axis(1))] {
        assert_joined(margins::plan(&view, rows, columns));
        let (means, sums, greatest) = margins(&view, rows, columns).unwrap();
        assert_near(&means, &without(host::mean(&x, &[0]), &[0]));
        assert_near(&sums, &without(host::sum(&x, &[0]), &[0]));
        assert_near(&greatest, &without(host::max(&x, &[1]), &[1]));
    }
}

#[test]
fn flipped_axes_keep_their_sums() {
    #[fuse]
    fn sums(x: f32) -> (f32, f32) {
        (reduce::sum(x, 1), reduce::sum(x, 0))
    }
    let x = (values(&[512, 1024], 1).0 * 8.0).floor();
    let on_x = on_device::<f32>(&x);
    for [down, across] in [[1, -1], [-1, 1], [-1, -1]] {
        let view = on_x.slice(xp::s![..;down, ..;across]).unwrap();
        assert_joined(sums::plan(&view));
        let (found, x) =
            (sums(view).unwrap(), x.slice(ndarray::s![..;down, ..;across]).into_owned().into_dyn());
        assert_near(&found.0, &without(host::sum(&x, &[1]), &[1]));
        assert_near(&found.1, &without(host::sum(&x, &[0]), &[0]));
    }
}

#[test]
fn updates_and_checks_go_along() {
    #[fuse]
    fn balance(x: &mut f32, total: &mut f32) {
        let share = *x / reduce::sum(*x, -1);
        assert!(share > 0.0, "a share is not positive");
        *x = share;
        *total += reduce::sum(share, 0);
    }
    for shape in [[2051, 128], [263, 1000]] {
        let (x, (total, mut on_total)) = (values(&shape, 1).0 + 3.0, values(&[1, shape[1]], 2));
        let (mut on_x, shares) = (on_device::<f32>(&x), &x / host::sum(&x, &[1]));
        assert_joined(balance::plan(&mut on_x, &mut on_total));
        balance(&mut on_x, &mut on_total).unwrap();
        assert_within(&on_x, &shares, 1e-5, 0.0);
        assert_near(&on_total, &(total + host::sum(&shares, &[0])));

        let mut bad = x;
        bad[[200, 7]] = -1.0;
        let (mut on_x, mut on_total) =
            (on_device::<f32>(&bad), Array::zeros([1, shape[1]]).unwrap());
        let failure =
            balance(&mut on_x, &mut on_total).and_then(|()| on_total.to_vec()).unwrap_err();
        assert_shows(&failure.to_string(), "a share is not positive");
    }
}
