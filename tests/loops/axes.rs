//! Reductions over random shapes, axes, strides and broadcasts against plain loops, on the current
//! device. The values are integers, so that any order of combination gives the same answer.

use std::cell::RefCell;
use std::collections::HashSet;

use crate::common::reduction;
use crate::common::views::{
    Makers, assert_reached, input, large_shape, recipe, runner, small_shape,
};
use ndarray::Dimension;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use xp::{ArgSpec, Array, DType, Element, ErrorKind, ReductionKernel};

/// A reduction of `x` and `y` into `z`, in C++ and in Rust.
struct Job<X, Z> {
    kernel: ReductionKernel,
    makers: Makers<X, Z>,
    /// Of x, y, `_J` and `_i`.
    map: fn(X, Z, usize, usize) -> Z,
    reduce: fn(Z, Z) -> Z,
    identity: Option<Z>,
    /// Of z, a and `_i`.
    post: fn(Z, Z, usize) -> Z,
}

impl<X: Element, Z: Element> Job<X, Z> {
    /// Compares all of `z`'s memory. Returns the sources that a GPU and the CPU get for these cases.
    fn check(&self, mut runner: TestRunner, shapes: impl Strategy<Value = Vec<usize>>) -> String {
        let axes = shapes
            .prop_flat_map(|shape| (vec(any::<bool>(), shape.len()), any::<bool>(), Just(shape)));
        let cases = axes.prop_flat_map(|(reduced, keepdims, shape)| {
            let left = shape.iter().zip(&reduced);
            let left =
                left.filter_map(|(&n, &gone)| if gone { keepdims.then_some(1) } else { Some(n) });
            let z = recipe(left.collect());
            (recipe(shape.clone()), input(shape), z, Just((reduced, keepdims)))
        });
        let sources = RefCell::new(String::new());
        let outcome = runner.run(&cases, |(x, y, z, (reduced, keepdims))| {
            let (mut host_x, mut xs) = x.memory(1, self.makers.0);
            let (mut host_y, mut ys) = y.memory(2 << 20, self.makers.1);
            let (mut host_z, mut zs) = z.memory(3 << 22, self.makers.1);
            let (xs, ys, mut z_view) = (x.view(&mut xs), y.view(&mut ys), z.view(&mut zs));
            let axes: Vec<_> = (0..reduced.len()).filter(|&axis| reduced[axis]).rev().collect();
            let call = self.kernel.axis(axes);
            let call = if keepdims { call.keepdims() } else { call };
            let specs =
                [ArgSpec::of(&xs), ArgSpec::of(&ys), ArgSpec::of(&z_view)].map(Result::unwrap);
            for target in ["sm_90", "cpu"] {
                sources.borrow_mut().push_str(&call.source(target, &specs).unwrap_or_default());
            }
            let outcome = call.call_into((&xs, &ys), &mut z_view);

            let (host_x, host_y) = (x.host_view(&mut host_x), y.host_view(&mut host_y));
            let mut expected = z.host_view(&mut host_z);
            let mut totals = vec![self.identity; expected.len()];
            for ((at, &x), &y) in
                host_x.indexed_iter().zip(host_y.broadcast(host_x.shape()).unwrap())
            {
                let mut position = [0, 0];
                for ((&at, &extent), &gone) in at.slice().iter().zip(host_x.shape()).zip(&reduced) {
                    position[usize::from(gone)] = position[usize::from(gone)] * extent + at;
                }
                let [i, j] = position;
                let value = (self.map)(x, y, j, i);
                totals[i] = Some(totals[i].map_or(value, |total| (self.reduce)(total, value)));
            }
            match totals.into_iter().collect::<Option<Vec<_>>>() {
                Some(totals) => {
                    outcome.unwrap();
                    for (i, (z, total)) in expected.iter_mut().zip(totals).enumerate() {
                        *z = (self.post)(*z, total, i);
                    }
                }
                None => prop_assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Shape),
            }
            prop_assert!(z_view.to_vec().unwrap().iter().eq(expected.iter()), "the view is wrong");
            prop_assert!(
                zs.to_vec().unwrap().iter().eq(host_z.iter()),
                "memory outside it changed"
            );
            Ok(())
        });
        outcome.unwrap();
        sources.into_inner()
    }
}

fn dot() -> Job<u32, u32> {
    Job {
        kernel: reduction(["T x, T y", "T z", "x * y", "a + b", "z += a", "0"]),
        makers: (|bits| bits, |bits| bits),
        map: |x, y, _, _| x.wrapping_mul(y),
        reduce: u32::wrapping_add,
        identity: Some(0),
        post: |z, a, _| z.wrapping_add(a),
    }
}

fn with_positions() -> Job<u32, u32> {
    Job {
        kernel: reduction([
            "T x, T y",
            "T z",
            "(x + _J) * (y ^ _i)",
            "a + b",
            "if (_i % 3) z = a",
            "0",
        ]),
        map: |x, y, j, i| x.wrapping_add(j as u32).wrapping_mul(y ^ i as u32),
        post: |z, a, i| if i % 3 > 0 { a } else { z },
        ..dot()
    }
}

/// Zero is not neutral in it, and an element that is taken twice shows.
fn without_identity() -> Job<u32, u32> {
    Job {
        kernel: reduction(["T x, T y", "T z", "2 * (x + y) + 1", "a * b", "z = a", ""]),
        map: |x, y, _, _| 2 * (x + y) + 1,
        reduce: u32::wrapping_mul,
        identity: None,
        post: |_, a, _| a,
        ..dot()
    }
}

#[test]
fn small_arrays() {
    with_positions().check(runner(60, 1), small_shape());
    without_identity().check(runner(60, 2), small_shape());
}

#[test]
fn large_arrays_reach_every_schedule() {
    let sources = dot().check(runner(90, 3), large_shape());
    // The width of the vectors, and the slots and loads of a thread.
    assert_reached(
        &sources,
        &["teams<4, 1,", "teams<4, 2,", "teams<2,", "teams<1, 1,", "teams<1, 2,"],
    );
    // Whether rows are ragged, and who works on one.
    let teams = ["false, xp::a_thread", "false, xp::in_a_block", "false, xp::across_blocks"];
    assert_reached(&sources, &teams);
    assert_reached(&sources, &["true, xp::in_a_block", "true, xp::across_blocks"]);
    // The ranks of the groups of axes, and whether vectors lie across the outputs.
    assert_reached(&sources, &["unsigned, 1, 1, true>", "unsigned, 2, 1,", "unsigned, 1, 2,"]);
    assert_reached(&sources, &["long, 1, 1, true>", "long, 1, 1, false>", "xp::splat"]);
}

/// Arrays that run along different axes are read in patches, which doubles those axes.
#[test]
fn large_arrays_in_different_orders() {
    let x = Array::<i32>::arange(1 << 19).unwrap().reshape([2, 512, 512]).unwrap();
    let (values, turned) = (x.to_vec().unwrap(), x.view().permute([0, 2, 1]).unwrap());
    let product = |at: usize| {
        values[at].wrapping_mul(values[at >> 18 << 18 | (at & 511) << 9 | (at >> 9 & 511)])
    };
    let kernel = reduction(["T x, T y", "T z", "x * y + _J", "a + b", "z = a", "0"]);
    let specs = [ArgSpec::of(&x).unwrap(), ArgSpec::of(&turned).unwrap()];

    assert_reached(&kernel.axis([1, 2]).source("sim", &specs).unwrap(), &["unsigned, 1, 4, false"]);
    let planes: Array<i32> = kernel.axis([1, 2]).call((&x, &turned)).unwrap();
    let plane = |first: usize| {
        (0..1 << 18)
            .fold(0i32, |sum, j| sum.wrapping_add(product(first + j)).wrapping_add(j as i32))
    };
    assert_eq!(planes.to_vec().unwrap(), [plane(0), plane(1 << 18)]);

    assert_reached(&kernel.axis(0).source("sim", &specs).unwrap(), &["unsigned, 1, 4, true"]);
    let pairs: Array<i32> = kernel.axis(0).call((&x, &turned)).unwrap();
    let pair = |at| product(at).wrapping_add(product(at + (1 << 18))).wrapping_add(1);
    assert!(pairs.to_vec().unwrap().into_iter().eq((0..1 << 18).map(pair)));
}

#[test]
fn large_arrays_with_positions() {
    with_positions().check(runner(30, 4), large_shape());
}

#[test]
fn large_arrays_without_an_identity() {
    without_identity().check(runner(30, 5), large_shape());
}

#[test]
fn large_arrays_of_bytes() {
    let job = Job::<u8, u8> {
        kernel: reduction(["T x, T y", "T z", "x ^ y", "a + b", "z = a", "0"]),
        makers: (|bits| bits as u8, |bits| (bits >> 8) as u8),
        map: |x, y, _, _| x ^ y,
        reduce: u8::wrapping_add,
        identity: Some(0),
        post: |_, a, _| a,
    };
    assert_reached(&job.check(runner(30, 6), large_shape()), &["teams<16"]);
}

/// The struct has an odd size and no default constructor, and is too large to move in one piece.
#[test]
fn large_arrays_with_a_struct() {
    let preamble = "
        struct Tally {
            unsigned char counts[37] = {};
            __device__ Tally(int bin, int count) { counts[bin % 37] = count; }
        };";
    let reduce = "for (int k = 0; k < 37; ++k) a.counts[k] += b.counts[k]; return a;";
    let post =
        "unsigned char sum = 0; for (int k = 0; k < 37; ++k) sum += k * a.counts[k]; z = sum";
    let kernel = reduction(["uint16 x, Z y", "Z z", "Tally(x, y)", reduce, post, "0, 0"]);
    let job = Job::<u16, u64> {
        kernel: kernel.reduce_type("Tally").preamble(preamble),
        makers: (|bits| bits as u16, u64::from),
        map: |x, y, _, _| u64::from(x % 37) * y % 256,
        reduce: |a, b| (a + b) % 256,
        identity: Some(0),
        post: |_, a, _| a,
    };
    job.check(runner(12, 7), large_shape());
}

#[test]
fn snippets_that_take_addresses() {
    let kernel = reduction(["T x, T y", "T z", "*&x * y", "a + b", "atomicAdd(&z, a)", "0"]);
    let shapes = prop_oneof![small_shape(), large_shape()];
    assert_reached(&Job { kernel, ..dot() }.check(runner(16, 8), shapes), &["xp::in_place"]);
}

#[test]
fn a_written_input_is_updated_once() {
    let kernel = reduction(["_non_const T x", "T y", "x += 1", "a + b", "y = a", "0"]);
    let cases = large_shape().prop_flat_map(|shape| (0..shape.len(), recipe(shape)));
    let outcome = runner(12, 9).run(&cases, |(axis, x)| {
        let (mut host, mut memory) = x.memory(1, u64::from);
        let sums: Array<u64> = kernel.axis(axis).call(x.view(&mut memory)).unwrap();
        let mut expected = x.host_view(&mut host);
        expected += 1;
        prop_assert!(sums.to_vec().unwrap().iter().eq(&expected.sum_axis(ndarray::Axis(axis))));
        prop_assert!(memory.to_vec().unwrap().iter().eq(&host));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_thousand_shapes_need_few_variants() {
    let sum = reduction(["T x", "T y", "x", "a + b", "y = a", "0"]);
    let extent = || (0u32..16).prop_flat_map(|bits| 1usize << bits..2 << bits);
    let sources = RefCell::new([HashSet::new(), HashSet::new()]);
    let outcome = runner(1000, 10).run(&(extent(), extent(), 0..2), |(rows, columns, axis)| {
        let specs = [ArgSpec::array(DType::F32, [rows, columns]).unwrap()];
        for (seen, target) in sources.borrow_mut().iter_mut().zip(["sm_90", "cpu"]) {
            seen.insert(sum.axis(axis).source(target, &specs).unwrap());
        }
        Ok(())
    });
    outcome.unwrap();
    let counts = sources.into_inner().map(|seen| seen.len());
    assert!(counts[0] <= 24 && counts[1] <= 8, "{counts:?}");
}
