//! `ScanKernel` against a plain loop, over random shapes, views and axes, until every schedule is
//! reached.

use std::cell::RefCell;

use crate::common::views::{self, Recipe};
use crate::common::{array, assert_shows, noise, refused};
use ndarray::{ArrayD, ArrayViewD};
use proptest::prelude::*;
use xp::{ArgSpec, Array, Device, ErrorKind, ScanKernel, f16};

fn scan([inputs, outputs, map, reduce, post]: [&str; 5]) -> ScanKernel {
    ScanKernel::new(inputs, outputs, map, reduce, post, "probe").unwrap()
}

/// Composes the maps `v -> factor * v + term` of 16-bit numbers, which do not commute. The factor is in
/// the high half, and odd, so that no element is ever forgotten.
fn compose(a: u32, b: u32) -> u32 {
    ((a >> 16) * (b >> 16)) << 16 | ((a & 0xffff) * (b >> 16) + (b & 0xffff)) & 0xffff
}

const COMPOSE: &str =
    "(a >> 16) * (b >> 16) << 16 | ((a & 0xffff) * (b >> 16) + (b & 0xffff)) & 0xffff";
const IDENTITY: u32 = 1 << 16;

fn expected(x: ArrayViewD<u32>, axes: &[usize], exclusive: bool) -> Vec<u32> {
    let (kept, scanned): (Vec<_>, Vec<_>) = (0..x.ndim()).partition(|axis| !axes.contains(axis));
    let (order, length) = ([kept, scanned].concat(), axes.iter().map(|&axis| x.shape()[axis]));
    let (length, mut total) = (length.product::<usize>(), IDENTITY);
    let mut y = ArrayD::zeros(x.shape());
    let pairs = x.permuted_axes(order.clone()).into_iter().zip(y.view_mut().permuted_axes(order));
    for (at, (&x, y)) in pairs.enumerate() {
        let before = if at % length == 0 { IDENTITY } else { total };
        total = compose(before, x | IDENTITY);
        *y = if exclusive { before } else { total };
    }
    y.into_iter().collect()
}

/// Returns the source.
fn check(from: &Recipe, to: &Recipe, axes: &[usize], exclusive: bool) -> String {
    let kernel = scan(["T x", "T y", "x | 1 << 16", COMPOSE, "y = a"]);
    let kernel = if exclusive { kernel.exclusive("1 << 16") } else { kernel };
    let (mut host_x, mut x) = from.memory(1, |bits| bits.wrapping_mul(0x9e37_79b9));
    let (mut host_y, mut y) = to.memory(2, |bits| bits);
    let wanted = expected(from.host_view(&mut host_x).view(), axes, exclusive);
    to.host_view(&mut host_y).iter_mut().zip(wanted).for_each(|(y, wanted)| *y = wanted);

    let specs = [ArgSpec::of(from.view(&mut x)).unwrap(), ArgSpec::of(to.view(&mut y)).unwrap()];
    kernel.axis(axes).call_into(from.view(&mut x), to.view(&mut y)).unwrap();
    let wrong = y.to_vec().unwrap().iter().zip(&host_y).position(|(ours, theirs)| ours != theirs);
    assert_eq!(wrong, None, "{from:?} {to:?} {axes:?} {exclusive}");
    kernel.axis(axes).source("sim", &specs).unwrap_or_default()
}

fn check_random(shapes: impl Strategy<Value = Vec<usize>>, cases: u32) -> String {
    let calls = shapes.prop_flat_map(|shape| {
        let axes = prop::sample::subsequence((0..shape.len()).collect::<Vec<_>>(), 0..=shape.len());
        (views::recipe(shape.clone()), views::recipe(shape), axes, any::<bool>())
    });
    let sources = RefCell::new(String::new());
    let run = views::runner(cases, 3).run(&calls, |(from, to, axes, exclusive)| {
        *sources.borrow_mut() += &check(&from, &to, &axes, exclusive);
        Ok(())
    });
    run.map(|()| sources.into_inner()).unwrap()
}

#[test]
fn small_layouts_agree_with_a_loop() {
    let sources = check_random(views::small_shape(), 30);
    views::assert_reached(&sources, &["xp::tiles<1, 1, 4,", "xp::tiles<4, 1, 4,"]);
}

#[test]
fn large_layouts_agree_with_a_loop() {
    let sources = check_random(views::large_shape(), 10);
    views::assert_reached(&sources, &["xp::tiles<1, 4, 8,", "xp::tiles<1, 1, 16,"]);
}

/// Rows end anywhere in a tile, and span groups of tiles at several levels.
#[test]
fn long_rows_cross_tiles_in_every_schedule() {
    let cases: [(&[usize], usize, &str); 8] = [
        (&[2_200_003], 0, "tiles<1, 4, 8,"),
        (&[7, 41_001], 1, "tiles<1, 4, 8,"),
        (&[100_003, 3], 1, "tiles<1, 4, 8,"),
        (&[3, 2_700, 31], 1, "tiles<32, 1, 4,"),
        (&[18_001, 33], 0, "tiles<32, 1, 32,"),
        (&[2, 50_001, 3], 1, "tiles<4, 1, 32,"),
        (&[3, 7, 50], 1, "columns<"),
        (&[32, 35], 0, "columns<"),
    ];
    for (number, (shape, axis, schedule)) in cases.into_iter().enumerate() {
        let whole = Recipe::whole(shape);
        assert_shows(&check(&whole, &whole, &[axis], number % 2 == 1), schedule);
    }
}

#[test]
fn a_struct_accumulates_and_post_sees_the_inputs() {
    let average = scan([
        "T x, T decay",
        "T y",
        "Step{decay, x}",
        "Step{a.keep * b.keep, a.add * b.keep + b.add}",
        "y = a.add - x",
    ]);
    let average = average.reduce_type("Step").preamble("struct Step { T keep, add; };");
    let y: Array<f64> = average.call((array(&vec![1.0; 3000]), 0.5)).unwrap();
    let y = y.to_vec().unwrap();
    assert_eq!((&y[..4], y[2999]), (&[0.0, 0.5, 0.75, 0.875][..], 1.0));
}

#[test]
fn an_exclusive_scan_packs_into_a_raw_output() {
    let odd = scan(["T x", "raw int64 places", "x & 1", "a + b", "if (x & 1) places[a] = i"]);
    let (x, mut places) =
        (Array::<i32>::arange(300_000).unwrap(), Array::<i64>::zeros(150_000).unwrap());
    odd.exclusive("0").call_into(&x, &mut places).unwrap();
    assert!(places.to_vec().unwrap().into_iter().eq((1..300_000).step_by(2)));
}

#[test]
fn float_sums_repeat_their_bits_and_stay_accurate() {
    let x = noise(400_000);
    let sums = || x.cumsum(..).unwrap().to_vec().unwrap();
    let (first, mut exact) = (sums(), 0.0);
    assert!(first == sums());
    for (x, sum) in x.to_vec().unwrap().into_iter().zip(first) {
        exact += f64::from(x);
        assert!((f64::from(sum) / exact - 1.0).abs() < 5e-5, "{sum} for {exact}");
    }
    let halves = array(&[f16::ONE; 5000]).cumsum(0).unwrap().to_vec().unwrap();
    assert_eq!(halves[4999].to_f32(), 5000.0, "they accumulate in f32");
}

#[test]
fn mistakes_are_named() {
    let new = |inputs, outputs| ScanKernel::new(inputs, outputs, "x", "a + b", "y = a", "probe");
    refused(new("T x", ""), ErrorKind::Definition, "it needs an output");
    refused(
        new("_non_const T x", "T y"),
        ErrorKind::Definition,
        "a scan cannot write its input `x`",
    );
    assert_shows(&new("T x, T a", "T y").unwrap_err().to_string(), "the running total");

    let (sum, x) = (new("T x", "T y").unwrap(), array(&[1, 2]));
    let wrong_axis = sum.axis(1).call::<Array<i32>>(&x);
    refused(wrong_axis, ErrorKind::Shape, "there is no axis 1: shape [2] has 1 dimension");
    let message = "the output `y` has shape [3], but the inputs broadcast to [2]";
    refused(sum.call_into(&x, &mut array(&[0; 3])), ErrorKind::Shape, message);
    let message = "there is nothing to scan: some input must be an array that is not raw";
    refused(sum.call::<Array<i32>>(1), ErrorKind::Argument, message);
    let broken = scan(["T x", "T y", "x", "a + c", "y = a"]).call::<Array<i32>>(&x);
    assert_shows(&broken.unwrap_err().to_string(), "reduce:1:");
}

/// Later tiles would wait for ever for one that has failed.
#[test]
fn a_failed_block_ends_the_scan_on_the_host() {
    let sum = scan(["T x", "T y", "assert(x != 5); x", "a + b", "y = a"]);
    for device in [Device::cpu(), Device::sim()] {
        let failed = device.scope(|| sum.call::<Array<i32>>(Array::<i32>::arange(100_000)?));
        assert_eq!(failed.unwrap_err().kind(), ErrorKind::Fault);
    }
}
