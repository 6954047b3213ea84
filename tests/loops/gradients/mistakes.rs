//! What has no gradient, and is refused at the first call. What rustc refuses is in tests/refusals.

use xp::{Complex, device, fuse, reduce, running, stop_gradient};

use super::{draw, values};
use crate::common::{array, assert_shows};

/// The message names a line of this file, and has the part.
#[track_caller]
fn refused_at<T: std::fmt::Debug>(outcome: xp::Result<T>, line: u32, part: &str) {
    let message = outcome.unwrap_err().to_string();
    assert_shows(&message, &format!("mistakes.rs:{line}"));
    assert_shows(&message, part);
}

#[test]
fn a_reduction_with_a_closure_needs_a_rule() {
    #[fuse(grad(x))]
    fn combined(x: f64) -> f64 {
        reduce::with(x, -1, |a, b| a + b)
    }
    refused_at(combined::grad(draw(1, 3), 1.0), line!() - 2, "a fused function that has a rule");

    #[fuse(grad(x))]
    fn constant(x: f64) -> f64 {
        x * stop_gradient(reduce::with(x, -1, |a, b| a + b))
    }
    assert_eq!(values(&constant::grad(array(&[1.0, 2.0]), 1.0).unwrap()), [3.0; 2]);

    #[fuse(grad(x))]
    fn wide(x: f64) -> f64 {
        running::with([x; 3], -1, |a, b| [a[0] + b[0], a[1] * b[1], b[2]])[0]
    }
    refused_at(wide::grad(draw(1, 3), 1.0), line!() - 2, "has 3 floats in its total");
}

#[test]
fn bits_and_complex_numbers_are_refused() {
    #[fuse(grad(x))]
    fn rough_root(x: f32) -> f32 {
        f32::from_bits((x.to_bits() >> 1) + 0x1fc0_0000)
    }
    refused_at(rough_root::grad(4.0, 1.0), line!() - 2, "made from the bits of another");

    #[fuse(grad(x))]
    fn rough_logarithm(x: f32) -> f32 {
        x.to_bits() as f32 / 8_388_608.0 - 127.0
    }
    refused_at(rough_logarithm::grad(4.0, 1.0), line!() - 2, "use `stop_gradient`");

    #[fuse(grad(x))]
    fn next_up(x: f32, steps: u32) -> f32 {
        f32::from_bits(x.to_bits().checked_add(steps).unwrap())
    }
    refused_at(next_up::grad(4.0, 1, 1.0), line!() - 2, "made from the bits of another");

    #[fuse(grad(x))]
    fn wave(x: f32) -> f32 {
        Complex::new(0.0, x).exp().re
    }
    refused_at(wave::grad(1.0, 1.0), line!() - 2, "`exp` at");
}

#[test]
fn large_arrays_in_memory_are_refused() {
    #[fuse(grad(x))]
    fn through(x: f32, at: u32) -> f32 {
        let mut items = [0.0; 300];
        items[at as usize] = x;
        items[3]
    }
    refused_at(through::grad(1.0, 3, 1.0), line!() - 2, "comes from a large local array");

    #[fuse(grad(x))]
    fn beside(x: f32, rounds: u32) -> f32 {
        let (mut counts, mut product) = ([0u8; 300], 1.0);
        for at in 0..rounds as usize {
            counts[at % 2] += 1;
            product *= x * counts[0] as f32;
        }
        product
    }
    refused_at(beside::grad(1.0, 3, 1.0), line!() - 5, "has to run the branch or the loop");
}

#[test]
fn references_that_a_gradient_cannot_follow_are_refused() {
    let table = array(&[1f32, 2.0]);
    #[fuse(grad(first))]
    fn either(first: &[f32], second: &[f32], flag: bool) -> f32 {
        (if flag { first } else { second })[0]
    }
    refused_at(either::grad(&table, &table, true, 1.0), line!() - 2, "either of two arrays");

    #[device(rule = of_item)]
    fn item(table: &[f32], x: f32) -> f32 {
        table[0] * x
    }
    #[device]
    fn of_item(table: &[f32], _: f32, cotangent: f32) -> f32 {
        table[0] * cotangent
    }
    #[fuse(grad(table))]
    fn ruled(table: &[f32], x: f32) -> f32 {
        item(table, x)
    }
    refused_at(ruled::grad(&table, 1.0, 1.0), line!() - 2, "index the array before the call");
}

#[test]
fn wrong_shapes_are_named_and_nothing_is_written() {
    #[fuse(grad(x, table))]
    fn total(x: f64, table: &[f64]) -> f64 {
        reduce::sum(x * table[0], -1)
    }
    let (x, table) = (draw(1, [2, 3]), array(&[1.0]));
    let why = total::grad(&x, &table, draw(1, 3)).unwrap_err();
    assert_shows(&why.to_string(), "a result has shape [2], but its cotangent has shape [3]");

    let mut dtable = array(&[7.0]);
    let why =
        total::grad_into(&x, &table, 1.0, (&mut draw(1, [4, 2, 3]), &mut dtable)).unwrap_err();
    assert_shows(
        &why.to_string(),
        "`x` has shape [2, 3], but the array for its gradient has shape [4, 2, 3]",
    );
    assert_eq!(values(&dtable), [7.0]);
}

#[test]
fn a_stopped_gradient_never_changes_a_sum() {
    #[fuse(grad(w))]
    fn frozen(w: f64, is_frozen: bool) -> f64 {
        reduce::sum(if is_frozen { stop_gradient(w) } else { w }, ..)
    }
    #[fuse(grad(w))]
    fn among_others(w: f64, is_frozen: bool) -> f64 {
        frozen(w, is_frozen) + reduce::sum(w * w, ..) + reduce::sum(w * is_frozen as u8 as f64, ..)
    }
    let why = among_others::grad(1.0, array(&[true, false]), 1.0).unwrap_err();
    assert_shows(&why.to_string(), "differ only in their gradients");
    assert_eq!(values(&frozen::grad(draw(1, 2), array(&[true, false]), 1.0).unwrap()), [0.0, 1.0]);
}

#[test]
fn a_rule_cannot_be_lent_a_variable() {
    #[device(rule = of_pick)]
    fn pick(items: &[f32], at: u32, scale: f32) -> f32 {
        items[at as usize] * scale
    }
    #[device]
    fn of_pick(items: &[f32], at: u32, _: f32, cotangent: f32) -> f32 {
        items[at as usize] * cotangent
    }
    #[fuse(grad(x))]
    fn lends<const N: usize>(x: f32, at: u32) -> f32 {
        let mut items = [0.0; N];
        items[at as usize] = x;
        pick(&items, at, 2.0)
    }
    refused_at(lends::<3>::grad(1.0, 1, 1.0), line!() - 2, "lends it a variable");
    refused_at(lends::<300>::grad(1.0, 1, 1.0), line!() - 3, "lends it a variable");

    #[fuse(grad(x))]
    fn stopped(x: f32) -> f32 {
        x * stop_gradient(pick(&[x], 0, 2.0))
    }
    assert_eq!(values(&stopped::grad(3.0, 1.0).unwrap()), [6.0]);
}

#[test]
fn a_rule_must_sum_along_the_axes_that_its_function_reduces() {
    #[fuse(rule = each)]
    fn total(x: f64, bias: f64) -> f64 {
        reduce::sum(x + bias, -1)
    }
    #[fuse]
    fn each(_x: f64, _bias: f64, cotangent: f64) -> (f64, f64) {
        (cotangent, cotangent)
    }
    #[fuse(grad(bias))]
    fn outer(x: f64, bias: f64) -> f64 {
        total(x, bias)
    }
    refused_at(outer::grad(draw(1, [2, 3]), 1.0, 1.0), line!() - 2, "summed along the axis");
    assert_eq!(values(&outer::grad(draw(1, [2, 3]), draw(2, 3), 1.0).unwrap()), [2.0; 3]);
}

#[test]
fn an_argument_that_only_a_rule_needs_must_have_a_shape() {
    #[device(rule = both)]
    fn first(x: f64, _other: f64) -> f64 {
        x
    }
    #[device]
    fn both(_: f64, _: f64, cotangent: f64) -> (f64, f64) {
        (cotangent, cotangent)
    }
    #[fuse(grad(x))]
    fn outer(x: f64) -> f64 {
        first(x, xp::neighbour(x, 3, 1, xp::Boundary::Wrap))
    }
    refused_at(outer::grad(draw(1, 2), 1.0), line!() - 2, "axis 3");
}
