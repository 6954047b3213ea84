//! Random shapes, strides, offsets and broadcasts against ndarray, on the current device.

mod common;

use std::cell::RefCell;
use std::collections::HashSet;

use common::kernel;
use ndarray::{ArrayD, ArrayViewMutD, Axis, Zip};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use xp::{ArgSpec, Array, ArrayViewMut, DType, Element, ElementwiseKernel, Slice};

fn runner(cases: u32, seed: u64) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 30,
        ..Config::default()
    })
}

/// How one axis of a view is cut from a larger array.
#[derive(Clone, Copy, Debug)]
struct Cut {
    extent: usize,
    step: isize,
    before: usize,
    after: usize,
}

impl Cut {
    fn end(self) -> usize {
        self.before + self.extent * self.step.unsigned_abs()
    }
}

/// An array in memory is permuted by `order`, and then cut.
#[derive(Clone, Debug)]
struct Recipe {
    order: Vec<usize>,
    cuts: Vec<Cut>,
}

impl Recipe {
    /// The same made-up values, on the host and on the device.
    fn memory<T: Element>(&self, salt: u32, convert: fn(u32) -> T) -> (ArrayD<T>, Array<T>) {
        let mut shape = vec![0; self.order.len()];
        self.order
            .iter()
            .zip(&self.cuts)
            .for_each(|(&axis, cut)| shape[axis] = cut.end() + cut.after);
        let len = shape.iter().product::<usize>() as u32;
        let values: Vec<_> =
            (0..len).map(|at| convert((at + salt).wrapping_mul(2_654_435_761) >> 12)).collect();
        let on_device = Array::from_slice(&shape, &values).unwrap();
        (ArrayD::from_shape_vec(shape, values).unwrap(), on_device)
    }

    fn host_view<'a, T>(&self, memory: &'a mut ArrayD<T>) -> ArrayViewMutD<'a, T> {
        let mut view = memory.view_mut().permuted_axes(self.order.clone());
        for (axis, cut) in self.cuts.iter().enumerate() {
            view.slice_axis_inplace(
                Axis(axis),
                ndarray::Slice::from(cut.before..cut.end()).step_by(cut.step),
            );
        }
        view
    }

    fn view<'a, T>(&self, memory: &'a mut Array<T>) -> ArrayViewMut<'a, T> {
        let items =
            self.cuts.iter().map(|cut| Slice::from(cut.before..cut.end()).step_by(cut.step));
        memory
            .view_mut()
            .permute(&self.order)
            .unwrap()
            .slice_move(items.collect::<Vec<_>>())
            .unwrap()
    }
}

/// Mostly tidy, since the fast paths need that.
fn recipe(shape: Vec<usize>) -> impl Strategy<Value = Recipe> {
    let in_order: Vec<_> = (0..shape.len()).collect();
    let order = prop_oneof![2 => Just(in_order.clone()), 1 => Just(in_order).prop_shuffle()];
    let margin = || prop::sample::select(&[0, 0, 0, 1, 3, 16][..]);
    let cut = prop_oneof![
        3 => Just((1, 0, 0)),
        1 => (prop::sample::select(&[1, 1, 1, -1, 2, -3][..]), margin(), margin()),
    ];
    (order, vec(cut, shape.len())).prop_map(move |(order, cuts)| {
        let cuts = shape.iter().zip(cuts).map(|(&extent, (step, before, after))| {
            // Wide margins on short axes would multiply the memory.
            let most = extent.max(1);
            Cut { extent, step, before: before.min(most), after: after.min(most) }
        });
        Recipe { order, cuts: cuts.collect() }
    })
}

/// A recipe for something that broadcasts to `shape`.
fn input(shape: Vec<usize>) -> impl Strategy<Value = Recipe> {
    let rank = shape.len();
    let dropped = prop_oneof![3 => Just(0), 1 => 0..=rank];
    (vec(prop::bool::weighted(0.2), rank), dropped).prop_flat_map(move |(stretched, dropped)| {
        let extents = shape
            .iter()
            .zip(stretched)
            .map(|(&extent, stretched)| if stretched { 1 } else { extent });
        recipe(extents.skip(dropped).collect())
    })
}

fn small_shape() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![1 => Just(0), 12 => 1usize..6, 2 => 30usize..36], 0..5)
        .prop_filter("too large", |shape| shape.iter().product::<usize>() < 5000)
}

/// Just enough elements for the schedules that fill a GPU.
fn large_shape() -> impl Strategy<Value = Vec<usize>> {
    let extent = prop::sample::select(&[2, 3, 4, 7, 16, 33, 48, 64, 100, 257, 512][..]);
    (vec(extent, 0..3), 0usize..40, any::<bool>()).prop_flat_map(|(mut shape, extra, round)| {
        let rest =
            (1usize << 18).div_ceil(shape.iter().product()) + extra / (1 + shape.len().pow(4));
        shape.push(if round && rest > 16 { rest.next_multiple_of(16) } else { rest });
        Just(shape).prop_shuffle()
    })
}

/// What turns random bits into the elements of `x`, and into those of `y` and `z`.
type Makers<X, Z> = (fn(u32) -> X, fn(u32) -> Z);

/// Runs `kernel` from `x` and `y` into `z`, and compares all of `z`'s memory with what `formula`
/// makes of x, y, z and i. Returns the sources that a GPU gets for these cases.
fn compare<X: Element, Z: Element>(
    kernel: &ElementwiseKernel,
    mut runner: TestRunner,
    shapes: impl Strategy<Value = Vec<usize>>,
    (to_x, to_z): Makers<X, Z>,
    formula: fn(X, Z, Z, usize) -> Z,
) -> String {
    let sources = RefCell::new(String::new());
    let cases =
        shapes.prop_flat_map(|shape| (input(shape.clone()), input(shape.clone()), recipe(shape)));
    let outcome = runner.run(&cases, |(x, y, z)| {
        let ((mut host_x, mut xs), (mut host_y, mut ys)) =
            (x.memory(1, to_x), y.memory(2 << 20, to_z));
        let (mut host_z, mut zs) = z.memory(3 << 22, to_z);
        let (xs, ys, mut z_view) = (x.view(&mut xs), y.view(&mut ys), z.view(&mut zs));
        let specs = [ArgSpec::of(&xs), ArgSpec::of(&ys), ArgSpec::of(&z_view)].map(Result::unwrap);
        sources.borrow_mut().push_str(&kernel.source("sm_90", &specs).unwrap_or_default());
        kernel.call_into((&xs, &ys), &mut z_view).unwrap();

        let mut expected = z.host_view(&mut host_z);
        let positions =
            ArrayD::from_shape_vec(expected.shape(), (0..expected.len()).collect()).unwrap();
        Zip::from(&mut expected)
            .and_broadcast(&x.host_view(&mut host_x))
            .and_broadcast(&y.host_view(&mut host_y))
            .and(&positions)
            .for_each(|z, &x, &y, &i| *z = formula(x, y, *z, i));
        prop_assert!(z_view.to_vec().unwrap().iter().eq(expected.iter()), "the view is wrong");
        prop_assert!(zs.to_vec().unwrap().iter().eq(host_z.iter()), "memory outside it changed");
        Ok(())
    });
    outcome.unwrap();
    sources.into_inner()
}

fn assert_reached(sources: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(sources.contains(part), "no case reached {part}"));
}

const INTEGERS: Makers<i32, i32> = (|bits| bits as i32, |bits| bits as i32);

fn conditional(x: i32, y: i32, z: i32, i: usize) -> i32 {
    if x & 1 == 1 { z + 3 * y + i as i32 } else { z }
}

const CONDITIONAL: &str = "if (!(x & 1)) continue; z += 3 * y + i";

#[test]
fn small_arrays() {
    compare(
        &kernel("T x, T y", "T z", CONDITIONAL),
        runner(150, 1),
        small_shape(),
        INTEGERS,
        conditional,
    );
}

#[test]
fn large_arrays_that_are_read_and_partly_written() {
    let sources = compare(
        &kernel("T x, T y", "T z", CONDITIONAL),
        runner(70, 2),
        large_shape(),
        INTEGERS,
        conditional,
    );
    assert_reached(
        &sources,
        &["lanes<4", "lanes<1", "tiles<", "xp::dense", "xp::rows", "xp::splat"],
    );
}

#[test]
fn large_arrays_of_bytes() {
    let bytes: fn(u32) -> u8 = |bits| bits as u8;
    let kernel = kernel("T x, T y", "T z", "z = x - 2 * y");
    let formula = |x: u8, y: u8, _, _| x.wrapping_sub(y.wrapping_mul(2));
    let sources = compare(&kernel, runner(50, 3), large_shape(), (bytes, bytes), formula);
    assert_reached(&sources, &["lanes<16", "lanes<4", "tiles<"]);
}

#[test]
fn large_arrays_of_mixed_widths() {
    let kernel = kernel("int16 x, T y", "T z", "z = x * y");
    let types: Makers<i16, f64> = (|bits| bits as i16, f64::from);
    let sources =
        compare(&kernel, runner(40, 4), large_shape(), types, |x, y, _, _| f64::from(x) * y);
    assert_reached(&sources, &["lanes<2", "tiles<"]);
}

#[test]
fn snippets_that_take_addresses() {
    let kernel = kernel("T x, T y", "T z", "if (*&x & 1) atomicAdd(&z, 3 * y + i)");
    let shapes = prop_oneof![small_shape(), large_shape()];
    assert_reached(
        &compare(&kernel, runner(30, 5), shapes, INTEGERS, conditional),
        &["xp::in_place"],
    );
}

#[test]
fn snippets_that_look_at_their_thread() {
    let kernel =
        kernel("T x, T y", "T z", "if (x & 1) z += 3 * y + blockIdx.x * blockDim.x + threadIdx.x");
    let shapes = prop_oneof![4 => small_shape(), 1 => large_shape()];
    assert_reached(&compare(&kernel, runner(40, 6), shapes, INTEGERS, conditional), &["xp::plain"]);
}

#[test]
fn raw_arrays_are_indexed_in_c_order() {
    let copy = kernel("raw T x", "raw T y", "y[_ind.size() - 1 - i] = x[i]");
    let cases = small_shape().prop_flat_map(|shape| (recipe(shape.clone()), recipe(shape)));
    let outcome = runner(40, 7).run(&cases, |(x, y)| {
        let ((mut host_x, mut xs), (_, mut ys)) =
            (x.memory(1, INTEGERS.0), y.memory(99, INTEGERS.0));
        let (xs, mut ys) = (x.view(&mut xs), y.view(&mut ys));
        copy.size(xs.len()).call_into(&xs, &mut ys).unwrap();
        prop_assert!(ys.to_vec().unwrap().iter().rev().eq(x.host_view(&mut host_x).iter()));
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_view_is_reshaped_in_c_order_or_refused() {
    let cases = small_shape()
        .prop_flat_map(|shape| (recipe(shape.clone()), Just(shape).prop_shuffle(), 0usize..4));
    let refused = RefCell::new([0, 0]);
    let outcome = runner(300, 8).run(&cases, |(x, mut shape, joined)| {
        let product = shape.drain(..joined.min(shape.len())).product();
        shape.push(product);
        let (mut host, mut memory) = x.memory(1, INTEGERS.0);
        let expected = x.host_view(&mut host);
        let reshaped = x.view(&mut memory).reshape(&shape);
        refused.borrow_mut()[usize::from(reshaped.is_err())] += 1;
        match reshaped {
            Ok(view) => prop_assert!(view.to_vec().unwrap().iter().eq(expected.iter())),
            Err(_) => {
                prop_assert!(!expected.to_shape(shape).unwrap().is_view(), "ndarray needs no copy")
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(refused.borrow().iter().all(|&count| count > 10), "{refused:?}");
}

#[test]
fn a_thousand_shapes_need_few_variants() {
    let add = kernel("T x, T y", "T z", "z = x + y");
    let extent = || (0u32..14).prop_flat_map(|bits| 1usize << bits..2 << bits);
    let sources = RefCell::new([HashSet::new(), HashSet::new()]);
    let outcome = runner(1000, 9).run(&(extent(), extent(), 0usize..3), |(rows, columns, kind)| {
        let other = [[rows, columns], [1, columns], [rows, 1]][kind];
        let specs =
            [[rows, columns], other].map(|shape| ArgSpec::array(DType::F32, shape).unwrap());
        for (seen, target) in sources.borrow_mut().iter_mut().zip(["sm_90", "cpu"]) {
            seen.insert(add.source(target, &specs).unwrap());
        }
        Ok(())
    });
    outcome.unwrap();
    let counts = sources.into_inner().map(|seen| seen.len());
    println!("variants on a GPU and on the CPU: {counts:?}");
    assert!(counts.iter().all(|&count| count <= 12), "{counts:?}");
}
