//! Random shapes, strides, offsets and broadcasts against ndarray, on the current device.

use std::cell::RefCell;
use std::collections::HashSet;

use crate::common::kernel;
use crate::common::views::{
    Makers, assert_reached, input, large_shape, recipe, runner, small_shape,
};
use ndarray::{ArrayD, Zip};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;
use xp::{ArgSpec, DType, Element, ElementwiseKernel};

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
