//! The forms that `grad(..)` adds to a function, and the checker.

use xp::{ArgSpec, Array, DType, ErrorKind, Graph, bf16, check_gradient, fuse, reduce};

use super::{draw, values};
use crate::common::{array, assert_shows};

/// The gradients come in the order of the attribute.
#[fuse(grad(w, x))]
fn weigh(x: f32, w: f32) -> (f32, usize, f32) {
    (x * w, reduce::argmax(x, -1), reduce::sum(x, -1))
}

#[test]
fn all_forms_agree() {
    let (x, w) = (array(&[1f32, 2.0]), 3.0);
    let expected = |times: f64| (vec![3.0 * times], vec![13.0 * times; 2]);
    let (mut dw, mut dx) = weigh::grad(&x, w, (1.0, 10.0)).unwrap();
    assert_eq!((dw.shape(), (values(&dw), values(&dx))), (&[][..], expected(1.0)));

    weigh::grad_add_into(&x, w, (1.0, 10.0), (&mut dw, &mut dx)).unwrap();
    assert_eq!((values(&dw), values(&dx)), expected(2.0));
    weigh::grad_into(&x, w, (3.0, 30.0), (&mut dw, &mut dx)).unwrap();
    assert_eq!((values(&dw), values(&dx)), expected(3.0));

    let ((mut y, mut at, mut sum), (dw2, dx2)) = weigh::value_and_grad(&x, w, (1.0, 10.0)).unwrap();
    assert_eq!((values(&dw2), values(&dx2)), expected(1.0));
    assert_eq!([values(&y), values(&at), values(&sum)], [vec![3.0, 6.0], vec![1.0], vec![3.0]]);
    let outputs = (&mut y, &mut at, &mut sum);
    weigh::value_and_grad_add_into(&x, 4.0, (0.0, 1.0), outputs, (&mut dw, &mut dx)).unwrap();
    assert_eq!([values(&y), values(&dw), values(&dx)], [vec![4.0, 8.0], vec![9.0], vec![40.0; 2]]);
    let outputs = (&mut y, &mut at, &mut sum);
    weigh::value_and_grad_into(&x, w, (1.0, 10.0), outputs, (&mut dw, &mut dx)).unwrap();
    assert_eq!((values(&y), (values(&dw), values(&dx))), (vec![3.0, 6.0], expected(1.0)));
}

#[fuse(grad(x, w))]
fn scale(x: f32, w: f32) -> f32 {
    x * w
}

#[test]
fn widened_forms_round_once() {
    let x = Array::full(1000, bf16::ONE).unwrap();
    let (mut dx, mut dw): (Array<bf16>, Array<f32>) = scale::widened_grad(&x, 3.0, &x).unwrap();
    assert_eq!((values(&dx), values(&dw)), (vec![3.0; 1000], vec![1000.0]));
    scale::widened_grad_add_into(&x, 3.0, &x, (&mut dx, &mut dw)).unwrap();
    assert_eq!((values(&dx), values(&dw)), (vec![6.0; 1000], vec![2000.0]));
}

#[test]
fn plans_need_no_arrays() {
    let [x, w] = [&[4096, 512][..], &[512]].map(|shape| ArgSpec::array(DType::F32, shape).unwrap());
    for plan in [scale::grad_plan(&x, &w, &x), scale::value_and_grad_plan(&x, &w, 1.0)] {
        let plan = plan.unwrap().on("sm_90").unwrap();
        assert_eq!((plan.kernel_count(), plan.temporary_bytes()), (1, 0));
    }
}

#[test]
fn a_graph_repeats_a_gradient() {
    #[fuse(grad(table))]
    fn first(table: &[f32]) -> f32 {
        table[0] * table[0]
    }
    let (table, mut gradient) = (array(&[3f32, 4.0]), array(&[9f32, 9.0]));
    let (graph, ()) = Graph::capture(|| first::grad_into(&table, 1.0, &mut gradient)).unwrap();
    (0..2).for_each(|_| graph.replay().unwrap());
    assert_eq!(values(&gradient), [6.0, 0.0]);
}

#[test]
fn the_checker_names_the_worst_element() {
    let x = draw(1, [2, 3]);
    let sine = |x: &Array<f64>| x.sin();
    let mut slopes = values(&x.cos().unwrap());
    let with = |slopes: &[f64]| Array::from_slice([2, 3], slopes).unwrap();
    assert!(check_gradient(&x, &with(&slopes), 1.0, sine).unwrap().error < 0.01);

    slopes[1] *= 1.00001;
    for wrong in [slopes[5] * 1.001, f64::NAN] {
        slopes[5] = wrong;
        let why = check_gradient(&x, &with(&slopes), 1.0, sine).unwrap_err();
        assert_eq!(why.kind(), ErrorKind::Mismatch);
        assert_shows(&why.to_string(), "at [1, 2] the gradient is");
    }
    let kind = |outcome: xp::Result<_>| outcome.map(drop).unwrap_err().kind();
    assert_eq!(kind(check_gradient(&x, &draw(1, 6), 1.0, sine)), ErrorKind::Shape);
    assert_eq!(kind(check_gradient(&x, &x, draw(1, 2), sine)), ErrorKind::Shape);
    let (sums, kept) = (|x: &Array<f64>| x.sum(1), xp::array![[2.0], [2.0]].unwrap());
    check_gradient(&x, &x.full_like(2.0).unwrap(), &kept, sums).unwrap();
    let large = Array::<f64>::zeros(65_537).unwrap();
    assert_eq!(kind(check_gradient(&large, &large, 1.0, sine)), ErrorKind::Argument);
}

#[test]
fn the_checker_takes_f32() {
    let (x, w) = (draw(1, [5, 4]).cast::<f32>().unwrap(), array(&[1f32, 2.0, 3.0, 4.0]));
    let (dx, dw) = scale::grad(&x, &w, 1.0).unwrap();
    check_gradient(&w, &dw, 1.0, |w| scale(&x, w)).unwrap();
    assert!(check_gradient(&x, &(dx * 1.05), 1.0, |x| scale(x, &w)).is_err());
    // Neither large results nor NaNs excuse a gradient.
    for offset in [1e4, f32::NAN] {
        assert!(check_gradient(&w, &w.zeros_like().unwrap(), 1.0, |w| Ok(w + offset)).is_err());
    }
}
