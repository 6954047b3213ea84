//! Gradients of whole arrays.

use xp::{Array, Storable, View, bf16, coordinate, fuse, reduce, s};

use super::{check, check_two, draw, values};
use crate::common::array;

#[fuse(grad(table, scale))]
fn embed(table: View<f64, 2>, scale: f64, id: u32) -> f64 {
    table[[id as usize, coordinate(scale, -1)]].sin() * scale
}

#[test]
fn a_gather_becomes_a_scatter() {
    let (table, scale, ids) = (draw(1, [5, 3]), draw(2, 3), xp::array![[4u32], [0], [4]].unwrap());
    check_two!(embed(&table, &scale, &ids));

    // The gradient follows the view's indices, and not its memory.
    let (expected, _) = embed::grad(&table, &scale, &ids, 1.0).unwrap();
    let turned = table.t().flip(1).unwrap().to_owned().unwrap();
    let (found, _) = embed::grad(turned.t().flip(0).unwrap(), &scale, &ids, 1.0).unwrap();
    assert_eq!(values(&found), values(&expected));
}

#[test]
fn slices_may_be_cut_walked_and_chosen_from() {
    #[fuse(grad(x, weights))]
    fn polynomial(x: f64, weights: &[f64]) -> f64 {
        let mut value = weights[0];
        for weight in weights[1..].iter() {
            value = value * x + weight;
        }
        let half = if x > 0.0 { &weights[..2] } else { &weights[2..] };
        let mut sum = reduce::sum(x, ..);
        for &weight in half {
            sum += weight * weight;
        }
        value * sum + weights.get((x * 9.0) as usize).copied().unwrap_or(1.0)
    }
    check_two!(polynomial(&draw(1, [2, 4]), &draw(2, 5)));
}

#[test]
fn an_item_is_counted_once_for_each_element_that_takes_it() {
    #[fuse(grad(table))]
    fn two_shapes(table: &[f64], row: u32, x: f64) -> (f64, f64) {
        let item = table[row as usize];
        (item, if x > 0.0 { table[0] * item } else { x })
    }
    let (table, rows, x) = (draw(1, 3), xp::array![[1u32], [2]].unwrap(), draw(2, [2, 5]));
    let gradient = two_shapes::grad(&table, &rows, &x, (1.0, 1.0)).unwrap();
    check(&table, &gradient, &Array::scalar(1.0).unwrap(), |table| {
        let (first, second) = two_shapes(table, &rows, &x)?;
        Ok(first.sum(..)? + second.sum(..)?)
    });
}

#[test]
fn sixteen_bit_tables_are_summed_in_f32() {
    #[fuse(grad(table))]
    fn look_up(table: &[bf16], id: u8) -> bf16 {
        table[id as usize]
    }
    let (table, ids) = (Array::<bf16>::zeros(3).unwrap(), Array::<u8>::ones(40_960).unwrap());
    let mut gradient = look_up::grad(&table, &ids, bf16::ONE).unwrap();
    assert_eq!(values(&gradient), [0.0, 40_960.0, 0.0]);
    look_up::grad_add_into(&table, &ids, bf16::ONE, &mut gradient).unwrap();
    assert_eq!(values(&gradient), [0.0, 81_920.0, 0.0]);
    let plan = look_up::grad_plan(&table, &ids, bf16::ONE).unwrap();
    assert_eq!((plan.on("sm_90").unwrap().kernel_count(), plan.temporary_bytes()), (2, 12));
}

#[test]
fn given_arrays_are_cleared_or_added_to() {
    let (table, scale, ids) = (Array::<f64>::zeros([2, 1]).unwrap(), array(&[3.0]), array(&[1u32]));
    let (mut both, mut dscale) = (Array::full([2, 2], 10.0).unwrap(), array(&[0.0]));
    embed::grad_into(
        &table,
        &scale,
        &ids,
        1.0,
        (both.slice_mut(s![.., ..1]).unwrap(), &mut dscale),
    )
    .unwrap();
    embed::grad_add_into(
        &table,
        &scale,
        &ids,
        1.0,
        (both.slice_mut(s![.., 1..]).unwrap(), &mut dscale),
    )
    .unwrap();
    assert_eq!(values(&both), [0.0, 10.0, 3.0, 13.0]);

    let mut four = Array::full([4, 1], 10.0).unwrap();
    embed::grad_into(&table, &scale, &ids, 1.0, (four.slice_mut(s![1..3]).unwrap(), &mut dscale))
        .unwrap();
    embed::grad_add_into(
        &table,
        &scale,
        &ids,
        1.0,
        (four.slice_mut(s![2..]).unwrap(), &mut dscale),
    )
    .unwrap();
    assert_eq!(values(&four), [10.0, 0.0, 3.0, 13.0]);
}

#[test]
fn tables_may_hold_structs() {
    #[derive(Clone, Copy, Debug, PartialEq, Storable)]
    #[repr(C)]
    struct Point {
        mass: f32,
        tags: [u8; 4],
        place: [f32; 2],
    }
    #[fuse(grad(points))]
    fn moment(points: &[Point], which: u8) -> f32 {
        let copy = points[which as usize];
        copy.mass * points[1].place[which as usize]
    }
    let point = |mass, place| Point { mass, tags: [0; 4], place };
    let mut points = Array::from_vec(vec![point(2.0, [3.0, 4.0]), point(5.0, [6.0, 7.0])]).unwrap();
    let expected = [point(6.0, [0.0; 2]), point(14.0, [2.0, 10.0])];
    let (which, copy) = (array(&[0u8, 1, 1]), points.to_owned().unwrap());
    assert_eq!(moment::grad(&copy, &which, 1.0).unwrap().to_vec().unwrap(), expected);
    moment::grad_into(&copy, &which, 1.0, &mut points).unwrap();
    assert_eq!(points.to_vec().unwrap(), expected);
}

#[test]
fn an_index_out_of_range_fails_the_gradient() {
    let outcome = embed::grad(draw(1, [5, 3]), draw(2, 3), 5, 1.0).and_then(|both| both.0.to_vec());
    crate::common::assert_shows(&outcome.unwrap_err().to_string(), "index 5");
}
