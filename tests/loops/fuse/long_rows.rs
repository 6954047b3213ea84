//! Rows that wait in shared memory: long ones across a cluster, and those whose lengths come and go.

use std::collections::HashSet;

use ndarray::{ArrayD, Axis as Along, s};
use xp::{ArgSpec, Array, Axis, DType, Element, bf16, coordinate, fuse, reduce};

use crate::common::assert_shows;
use crate::fuse::host::{self, assert_near, assert_within, on_device, values, without};
use crate::fuse::rows::softmax;

#[fuse]
fn causal_softmax(x: bf16, scale: f32) -> bf16 {
    let is_seen = coordinate(x, -1) <= coordinate(x, -2);
    let score = if is_seen { x.to_f32() * scale } else { f32::NEG_INFINITY };
    let e = (score - reduce::max(score, -1)).exp();
    (e / reduce::sum(e, -1)).cast()
}

#[test]
fn rows_of_up_to_262_144_values_take_one_kernel() {
    for (shape, target, kernels) in [
        ([1, 262_144], "sm_90", 1),
        ([2048, 128_256], "sm_90", 1),
        ([2048, 262_144], "sm_80", 1),
        ([64, 1_000_000], "sm_90", 1),
        // Too few blocks or clusters would be at work.
        ([8, 128_256], "sm_80", 3),
        ([2, 1_000_000], "sm_90", 3),
    ] {
        let plan = softmax::plan(&ArgSpec::array(DType::F32, shape).unwrap(), Axis(-1)).unwrap();
        assert_eq!(plan.on(target).unwrap().kernel_count(), kernels, "{shape:?} on {target}");
    }
}

#[test]
fn changing_lengths_share_few_variants() {
    let variants = |lengths: &mut dyn Iterator<Item = usize>| {
        let source = |length| {
            let x = ArgSpec::array(DType::BF16, [32, length, length]).unwrap();
            causal_softmax::plan(&x, 1.0).unwrap().on("sm_90").unwrap().sources().unwrap()
        };
        let mut seen = HashSet::new();
        lengths.filter(|&length| seen.insert(source(length))).collect::<Vec<_>>()
    };
    let compiled = variants(&mut (1..=4096));
    assert!(compiled.len() <= 16, "{compiled:?}");
    let compiled = variants(&mut (0..40).map(|k| 100 + k * 397 % 1900));
    assert!(compiled.len() <= 6, "{compiled:?}");
}

#[test]
fn a_causal_softmax_is_right_wherever_its_rows_begin() {
    for [heads, length] in [[64, 65], [27, 100], [5, 233], [1, 520], [1, 1099]] {
        let mut x = values(&[heads, length, length], 1).0.mapv(|x| bf16::from_f64(x).to_f64());
        let on_x = on_device::<bf16>(&x);
        x.indexed_iter_mut()
            .filter(|(at, _)| at[2] > at[1])
            .for_each(|(_, x)| *x = f64::NEG_INFINITY);
        let expected = host::softmax(&(x * 0.5), &[2]);
        assert_within(&causal_softmax(&on_x, 0.5).unwrap(), &expected, 4e-3, 0.0);
    }
}

#[test]
fn long_rows_take_several_arrays_views_and_results() {
    #[fuse]
    fn weigh(x: f32, y: f64, gain: f32) -> (f32, usize, f64) {
        let centred = x - reduce::mean(x, -1);
        let moment = reduce::mean(f64::from(centred) * y, -1);
        (centred * gain + moment as f32, reduce::argmax(centred * gain, -1), moment)
    }
    for [rows, length] in [[3, 5003], [2, 40_001], [1, 262_143]] {
        let ((x, on_x), (gain, on_gain)) = (values(&[rows, length + 3], 1), values(&[length], 2));
        let (x, y) =
            (x.slice(s![.., 1..=length]).to_owned().into_dyn(), values(&[rows, length], 3).0);
        let centred = &x - host::mean(&x, &[1]);
        let (scaled, moment) = (&centred * &gain, host::mean(&(&centred * &y), &[1]));
        let found =
            weigh(on_x.slice(xp::s![.., 1..-2]).unwrap(), on_device::<f64>(&y), &on_gain).unwrap();
        assert_near(&found.0, &(&scaled + &moment));
        assert_near(&found.2, &without(moment, &[1]));
        let picked = scaled.axis_iter(Along(0)).zip(found.1.to_vec().unwrap());
        let picked =
            ArrayD::from_shape_vec(vec![rows], picked.map(|(row, at)| row[at as usize]).collect());
        assert_near(&on_device::<f64>(&picked.unwrap()), &without(host::max(&scaled, &[1]), &[1]));
    }
}

#[test]
fn a_channel_in_several_pieces_is_one_row() {
    for shape in [[9, 3, 60, 100], [50, 2, 31, 33]] {
        let (x, on_x) = values(&shape, 1);
        let plan = softmax::plan(&on_x, Axis([0, 2, 3])).unwrap().on("sm_90").unwrap();
        assert_shows(&plan.sources().unwrap()[0], "xp::staged_rows<");
        assert_within(
            &softmax(&on_x, Axis([0, 2, 3])).unwrap(),
            &host::softmax(&x, &[0, 2, 3]),
            1e-5,
            0.0,
        );
    }
}

#[test]
fn a_check_that_ends_whole_blocks_of_a_cluster_is_reported() {
    #[fuse]
    fn normalised(x: f32) -> f32 {
        assert!(x >= 0.0, "a weight is negative");
        x / reduce::sum(x / reduce::max(x, -1), -1)
    }
    for bad in [0..100_000, 0..20_000, 99_999..100_000] {
        let x = (0..400_000).map(|at| if bad.contains(&(at % 100_000)) { -1.0 } else { 1.0 });
        let x = Array::from_vec(x.collect()).unwrap().reshape([4, 100_000]).unwrap();
        assert_shows(
            &normalised(&x).and_then(|y| y.to_vec()).unwrap_err().to_string(),
            "a weight is negative",
        );
    }
    assert!(
        normalised(Array::ones([4, 100_000]).unwrap()).unwrap().to_vec().unwrap()
            == vec![1e-5; 400_000]
    );
}

#[test]
fn rows_of_any_length_take_short_reductions_and_their_checks() {
    #[fuse]
    fn shares(at: u32, table: &[f32]) -> f32 {
        let sum = reduce::sum(table[at as usize], 0);
        sum / reduce::sum(sum, -1)
    }
    let table = Array::from_vec(vec![1.0, 2.0, 3.0, 4.0]).unwrap();
    for shape in [[3, 8192, 33], [3, 14, 20_001]] {
        let mut at = (values(&shape, 1).0 + 2.0).floor();
        let sums = host::sum(&(&at + 1.0), &[0]);
        let expected = without(&sums / host::sum(&sums, &[2]), &[0]);
        assert_within(&shares(on_device::<u32>(&at), &table).unwrap(), &expected, 1e-5, 0.0);
        at[[0, 0, 0]] = 77.0;
        let outcome = shares(on_device::<u32>(&at), &table).and_then(|found| found.to_vec());
        assert_shows(&outcome.unwrap_err().to_string(), "77");
    }
}

#[test]
fn an_empty_axis_is_no_short_one() {
    #[fuse]
    fn total(w: f32, y: f32) -> f32 {
        reduce::sum(w * y, ..)
    }
    let (w, y) = (Array::ones([16384, 1]).unwrap(), Array::zeros(0).unwrap());
    assert!(!total::plan(&w, &y).unwrap().sources().unwrap()[0].contains("xp::Items"));
    assert_eq!(total(&w, &y).unwrap().item().unwrap(), 0.0);
}

#[test]
fn each_call_gives_the_same_bits() {
    for shape in [[3, 100_001], [601, 513], [9001, 33]] {
        let x = values(&shape, 1).1;
        let call = || softmax(&x, Axis(-1)).unwrap().to_vec().unwrap();
        let first = call();
        assert!((0..2).all(|_| call() == first), "{shape:?}");
    }
}
