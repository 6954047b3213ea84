//! Each number keeps its own shape, wherever the code puts it. `x` has the shape [4, 3] and `w` has [3], so the sum of the
//! squares of `w` is 14, and would be 56 if it took on the shape of `x`.

#![allow(clippy::unnecessary_literal_unwrap, reason = "a case wraps a value only to unwrap it")]

use xp::{Array, Axis, Complex32, ErrorKind, Value, array, coordinate, device, fuse, reduce};

use crate::common::assert_shows;

fn arguments() -> (Array<f32>, Array<f32>) {
    (Array::ones([4, 3]).unwrap(), array![1f32, 2.0, 3.0].unwrap())
}

#[derive(Clone, Copy, Value)]
struct Sample {
    value: f32,
    weight: f32,
}

#[device]
impl Sample {
    fn expected_mutations(&self, n: f32) -> f32 {
        self.weight * n
    }

    fn add(&mut self, x: f32) {
        self.value += x;
    }
}

#[device]
fn clip_both(x: f32, w: f32) -> (f32, f32) {
    (x.min(9.0), w.min(9.0))
}

#[device]
fn leave_early(x: f32, w: f32) -> (f32, f32) {
    if x < 0.0 {
        return (0.0, w.abs());
    }
    (x.sqrt(), w.abs())
}

/// Each body gives `w` back, after it has been beside `x`.
macro_rules! keeps_its_shape {
    ($(fn $name:ident($x:ident, $w:ident, $n:ident) $body:block)*) => {$(
        #[test]
        fn $name() {
            #[fuse]
            fn penalty($x: f32, $w: f32, $n: usize) -> (f32, f32) {
                let _ = $n;
                let kept: f32 = $body;
                (kept, reduce::sum(kept * kept, ..))
            }
            let (x, w) = arguments();
            let (kept, sum) = penalty(&x, &w, 2).unwrap();
            assert_eq!((kept.shape(), sum.item().unwrap()), (&[3][..], 14.0));
        }
    )*};
}

keeps_its_shape! {
    fn in_a_branch_on_a_scalar(x, w, n) { (if n > 5 { (x.min(9.0), w.min(9.0)) } else { (x, w) }).1 }
    fn in_a_branch_that_does_not_choose_it(x, w, n) { (if x > 5.0 { (x, w.min(9.0)) } else { (-x, w.min(9.0)) }).1 }
    fn in_a_helper(x, w, n) { clip_both(x, w).1 }
    fn in_a_helper_that_returns_early(x, w, n) { leave_early(x, w).1 }
    fn in_a_complex_number(x, w, n) { Complex32::new(x, w).im }
    fn in_an_option(x, w, n) { Some((x, w)).unwrap().1 }
    fn in_a_struct_that_is_lent(x, w, n) {
        let mut sample = Sample { value: 0.0, weight: w };
        sample.add(sample.expected_mutations(x));
        sample.weight
    }
    fn after_an_item_is_replaced(x, w, n) {
        let mut both = [x; 2];
        both[1] = w;
        both.swap(0, 1);
        both[0]
    }
    fn in_a_loop_over_an_array(x, w, n) {
        let (from, mut to) = ([x, w], [0.0; 2]);
        for (to, from) in to.iter_mut().zip(from) {
            *to = from.abs();
        }
        to[1]
    }
    fn in_a_loop_with_a_scalar_count(x, w, n) {
        let (mut total, mut other) = (0.0, 0.0);
        for _ in 0..n {
            other += x;
            total += w / 2.0;
        }
        let _ = other;
        total
    }
    fn in_a_loop_that_it_does_not_take_part_in(x, w, n) {
        let mut pair = (x, w);
        while pair.0 < 100.0 {
            pair.0 *= 2.0;
        }
        pair.1
    }
    fn after_a_long_loop_has_overwritten_it(x, w, n) {
        let mut value = x.abs();
        for _ in 0..1000 {
            value = w;
        }
        value
    }
    fn after_an_assertion_about_another(x, w, n) { if x > 0.0 { w.abs() } else { panic!("{x} is not positive") } }
}

#[test]
fn a_loss_is_not_divided_by_the_vocabulary() {
    /// The mean of `-x` at the labels, without the rows whose label is -100.
    #[fuse]
    fn mean_loss(x: f32, label: i64) -> f32 {
        let is_label = coordinate(x, Axis(-1)) as i64 == label;
        let (loss, rows) =
            if label == -100 { (0.0, 0.0) } else { (if is_label { -x } else { 0.0 }, 1.0f32) };
        reduce::sum(loss, Axis(..)) / reduce::sum(rows, Axis(..))
    }
    let loss = mean_loss(Array::full([2, 5], -2f32).unwrap(), array![[1i64], [-100]].unwrap());
    assert_eq!(loss.unwrap().item().unwrap(), 2.0);
}

#[test]
fn a_condition_gives_its_shape_to_what_it_chooses() {
    #[fuse]
    fn chosen(x: f32, w: f32) -> (f32, f32, f32) {
        let (mut rounds, mut low, mut high) = (0.0, w, w);
        while rounds < x {
            rounds += 1.0;
        }
        *(if x < 0.0 { &mut low } else { &mut high }) += 1.0;
        (
            reduce::sum(if x > 0.0 { w } else { 0.0 }, ..),
            reduce::sum(rounds, ..),
            reduce::sum(low, ..) + high * 0.0,
        )
    }
    let (x, w) = arguments();
    let (branch, count, reference) = chosen(&x, &w).unwrap();
    assert_eq!(
        [branch.item().unwrap(), count.item().unwrap(), reference.to_vec().unwrap()[0]],
        [24.0, 12.0, 24.0]
    );
}

#[test]
fn arguments_that_never_meet_need_not_broadcast() {
    #[fuse]
    fn both(x: f32, w: f32) -> (f32, f32) {
        clip_both(x, w)
    }
    let (x, w) = both(Array::ones(4).unwrap(), arguments().1).unwrap();
    assert_eq!((x.shape(), w.shape()), (&[4][..], &[3][..]));
}

#[test]
fn an_updated_element_keeps_the_shape_of_its_array() {
    #[fuse]
    fn reset(p: &mut f32) -> f32 {
        *p = 0.5;
        reduce::sum(*p, ..)
    }
    let mut p = arguments().0;
    assert_eq!((reset(&mut p).unwrap().item().unwrap(), p.to_vec().unwrap()), (6.0, vec![0.5; 12]));
}

#[test]
fn a_store_at_a_varying_index_is_refused_only_where_the_shape_would_show() {
    #[fuse]
    fn filled<const N: usize>(x: f32, start: f32, at: usize) -> f32 {
        let mut items = [start; N];
        items[at] = x;
        reduce::sum(items[1], ..)
    }
    let ((x, w), line) = (arguments(), line!() - 3);
    // The first array is split into its items, and the second stays in memory.
    type Filled = fn(&Array<f32>, &Array<f32>, usize) -> xp::Result<Array<f32>>;
    let both: [Filled; 2] =
        [|x, start, at| filled::<2>(x, start, at), |x, start, at| filled::<99>(x, start, at)];
    for filled in both {
        assert_eq!(filled(&x, &Array::zeros([]).unwrap(), 1).unwrap().item().unwrap(), 12.0);
        assert_eq!(filled(&x, &(&x * 2.0), 0).unwrap().item().unwrap(), 24.0);
        let refusal = filled(&x, &w, 0).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Shape);
        assert_shows(
            &refusal.to_string(),
            &format!("at tests/loops/fuse/shapes.rs:{} may have shape [3] or [4, 3]", line + 1),
        );
    }
}

#[test]
fn a_long_constant_loop_that_exchanges_shapes_is_refused() {
    #[fuse]
    fn swapped<const N: usize>(x: f32, w: f32) -> f32 {
        let (mut a, mut b) = (x, w);
        for _ in 0..N {
            (a, b) = (b, a);
        }
        reduce::sum(b, ..)
    }
    #[fuse]
    fn mixed(x: f32, w: f32) -> f32 {
        let (mut previous, mut current, mut newest) = (x, w, w);
        for _ in 0..100 {
            (previous, current, newest) = (current, newest, newest.max(previous));
        }
        reduce::sum(previous, ..)
    }
    let ((x, w), line) = (arguments(), line!() - 13);
    assert_eq!(swapped::<4>(&x, &w).unwrap().item().unwrap(), 6.0);
    assert_eq!(swapped::<100>(&w, &w * 2.0).unwrap().item().unwrap(), 12.0);
    assert_eq!(mixed(&x, &w).unwrap().item().unwrap(), 24.0);
    let refusal = swapped::<100>(&x, &w).unwrap_err().to_string();
    assert_shows(&refusal, &format!("shapes.rs:{line} exchanges values of different shapes"));
}

#[test]
fn a_contracted_difference_has_the_shapes_of_both_factors() {
    #[xp::fuse(contract)]
    fn rest(x: f32, y: f32) -> f32 {
        xp::reduce::sum(10.0 - x * y, ..)
    }
    let (x, y) = (xp::array![[1f32], [2.0]].unwrap(), xp::array![1f32, 2.0, 3.0].unwrap());
    assert_eq!(rest(&x, &y).unwrap().item().unwrap(), 42.0);
    assert_eq!(rest(&y, &x).unwrap().item().unwrap(), 42.0);
}
