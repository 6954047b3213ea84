//! Functions without reductions: their arguments, their results, and what their bodies can do.

use ndarray::{Zip, s};
use xp::{
    ArgSpec, Array, Atomic, Axis, Complex32, Float, Storable, Value, View, coordinate, device, f16,
    fuse, gpu,
};

use crate::common::array;
use crate::fuse::host::{assert_near, assert_within, values};

#[fuse]
fn axpy<T: Float>(a: T, x: T, y: T) -> T {
    a * x + y
}

#[test]
fn arrays_views_and_scalars_go_in_any_position() {
    let ((x, on_x), (y, on_y)) = (values(&[5, 3], 1), values(&[3], 2));
    assert_near(&axpy(2.0, &on_x, &on_y).unwrap(), &(2.0 * &x + &y));
    assert_near(&axpy(&on_y, 0.5, on_x.view()).unwrap(), &(&y * 0.5 + &x));
    let column = on_x.slice(xp::s![..;-1, 1..2]).unwrap();
    let expected = &x.slice(s![..;-1, 1..2]).into_dyn() * &y + 1.0;
    assert_near(&axpy(column, on_y, 1.0).unwrap(), &expected);

    let six = axpy(2.0f32, 2.0, 2.0).unwrap();
    assert_eq!((six.shape(), six.item().unwrap()), (&[][..], 6.0));
    assert_near(&axpy(&six, &on_x, 0.0).unwrap(), &(6.0 * &x));
    assert_eq!(axpy(1.0, Array::<f32>::zeros([4, 0]).unwrap(), 1.0).unwrap().shape(), [4, 0]);
}

#[test]
fn generic_functions_serve_each_type() {
    let halves = array(&[f16::ONE, f16::MAX]);
    let doubled = axpy(f16::ONE, &halves, &halves).unwrap();
    assert_eq!(doubled.to_vec().unwrap(), [f16::from_f32(2.0), f16::INFINITY]);
    assert_eq!(axpy(1e200, array(&[1e100]), 0.0).unwrap().to_vec().unwrap(), [1e300]);
}

#[test]
fn scalars_are_no_part_of_the_source() {
    let x = array(&[1.0f32]);
    let [one, other] = [1.5, 2.5].map(|a| axpy::plan(a, &x, &x).unwrap().sources().unwrap());
    assert_eq!(one, other);
    let found = [1.5, 2.5].map(|a| axpy(a, &x, &x).unwrap().to_vec().unwrap()[0]);
    assert_eq!(found, [2.5, 3.5]);
}

#[device]
fn collatz_steps(mut n: u64) -> u32 {
    let mut steps = 0;
    while n > 1 {
        n = if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

#[test]
fn bodies_branch_loop_and_call() {
    #[fuse]
    fn wander(n: u64, limit: u32) -> i32 {
        if n == 0 {
            return -1;
        }
        let mut total = 0;
        for k in n..n + 3 {
            match collatz_steps(k) {
                steps if steps > limit => break,
                steps => total += steps as i32,
            }
        }
        total
    }

    let expected = |n: u64| match n {
        0 => -1,
        _ => (n..n + 3).map(collatz_steps).take_while(|&steps| steps <= 100).sum::<u32>() as i32,
    };
    let found = wander(Array::arange(300).unwrap(), 100).unwrap();
    assert_eq!(found.to_vec().unwrap(), (0..300).map(expected).collect::<Vec<_>>());
}

#[derive(Clone, Copy, Value)]
struct Rates {
    step: f32,
    decay: [f32; 2],
}

#[fuse]
fn blend(average: &mut f32, new: f32, decay: f32) {
    *average = decay * *average + (1.0 - decay) * new;
}

#[fuse]
fn adam(p: &mut f32, g: f32, m: &mut f32, v: &mut f32, rates: Rates, t: i32) {
    let [first, second] = rates.decay;
    blend(m, g, first);
    blend(v, g * g, second);
    *p -= rates.step * (*m / (1.0 - first.powi(t))) / ((*v / (1.0 - second.powi(t))).sqrt() + 1e-8);
}

#[test]
fn adam_runs_in_place() {
    for len in [7, 1 << 18 | 5] {
        let (mut p, mut on_p) = values(&[len], 1);
        let (mut m, mut v) = (0.0 * &p, 0.0 * &p);
        let (mut on_m, mut on_v) = (Array::zeros(len).unwrap(), Array::zeros(len).unwrap());
        let rates = Rates { step: 0.125, decay: [0.875, 0.96875] };
        for t in 1..4 {
            let (g, on_g) = values(&[len], 1 + t as u32);
            adam(&mut on_p, &on_g, &mut on_m, on_v.view_mut(), rates, t).unwrap();
            Zip::from(&mut p).and(&g).and(&mut m).and(&mut v).for_each(|p, g, m, v| {
                (*m, *v) = (0.875 * *m + 0.125 * g, 0.96875 * *v + 0.03125 * g * g);
                *p -= 0.125 * (*m / (1.0 - 0.875f64.powi(t)))
                    / ((*v / (1.0 - 0.96875f64.powi(t))).sqrt() + 1e-8);
            });
        }
        [(on_p, p), (on_m, m), (on_v, v)]
            .iter()
            .for_each(|(found, expected)| assert_near(found, expected));
    }
}

#[test]
fn a_fused_function_without_reductions_can_be_called_in_a_loop() {
    #[fuse]
    fn settle(x: f32, rounds: u8) -> f32 {
        let mut average = 0.0;
        for _ in 0..rounds {
            blend(&mut average, axpy(2.0, x, 1.0), 0.5);
        }
        average
    }

    assert_eq!(settle(array(&[1.5, 3.5]), array(&[1, 3])).unwrap().to_vec().unwrap(), [2.0, 7.0]);
}

#[fuse]
fn polar(z: Complex32) -> (f32, f32, bool) {
    let (radius, angle) = z.to_polar();
    (radius, angle, radius > 1.0)
}

#[test]
fn tuples_give_several_arrays_or_fill_given_ones() {
    let z = array(&[Complex32::new(3.0, 4.0), Complex32::new(0.0, -0.5)]);
    let (radius, angle, mut outside) = polar(&z).unwrap();
    let both = ndarray::array![[5.0, 4f64.atan2(3.0)], [0.5, -std::f64::consts::FRAC_PI_2]];
    assert_near(&radius, &both.column(0).to_owned().into_dyn());
    assert_near(&angle, &both.column(1).to_owned().into_dyn());
    assert_eq!(outside.to_vec().unwrap(), [true, false]);

    let (mut table, mut backwards) = (Array::zeros([2, 2]).unwrap(), Array::zeros(2).unwrap());
    let outputs = (
        table.slice_mut(xp::s![.., 1]).unwrap(),
        backwards.slice_mut(xp::s![..;-1]).unwrap(),
        &mut outside,
    );
    polar::call_into(&z, outputs).unwrap();
    assert_near(&table, &ndarray::array![[0.0, 5.0], [0.0, 0.5]].into_dyn());
    assert_near(&backwards, &both.slice(s![..;-1, 1]).to_owned().into_dyn());
}

#[test]
fn a_result_is_broadcast_to_its_output() {
    let mut out = Array::<f32>::zeros([2, 3]).unwrap();
    axpy::call_into(2.0, array(&[1.0, 2.0, 3.0]), 1.0, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [3.0, 5.0, 7.0, 3.0, 5.0, 7.0]);
}

#[derive(Clone, Copy, Debug, PartialEq, Storable)]
#[repr(C)]
struct Pixel([u8; 3]);

#[test]
fn structs_are_elements_too() {
    #[fuse]
    fn turn(Pixel([r, g, b]): Pixel, tint: Pixel) -> Pixel {
        Pixel([g + tint.0[0], b + tint.0[1], r + tint.0[2]])
    }

    let pixels = Array::from_vec(vec![Pixel([1, 2, 3]), Pixel([4, 5, 6])]).unwrap();
    let turned = turn(&pixels, Pixel([10, 20, 30])).unwrap();
    assert_eq!(turned.to_vec().unwrap(), [Pixel([12, 23, 31]), Pixel([15, 26, 34])]);

    let (many, one) = (ArgSpec::array(Pixel::DTYPE, [9]).unwrap(), ArgSpec::scalar(Pixel::DTYPE));
    assert_eq!(turn::plan(&many, &one).unwrap().kernel_count(), 1);
    let copy = xp::ElementwiseKernel::new("T x", "T y", "y = x", "copy").unwrap();
    let refusal = copy.source("sm_90", &[one]).unwrap_err();
    assert_eq!(refusal.to_string(), "kernel `copy`: `x` takes a number or an array");
}

#[test]
fn coordinates_are_logical_whatever_the_layout() {
    #[fuse]
    fn places(x: f32, row: f32) -> (usize, usize, usize, usize) {
        (
            coordinate(x, Axis(0)),
            coordinate(x, Axis([-1, 0])),
            coordinate(x, Axis(..)),
            coordinate(row, Axis(0)),
        )
    }

    for [a, b, c] in [[2, 3, 4], [64, 65, 64]] {
        let memory = Array::<f32>::zeros([c, b, a]).unwrap();
        let x = memory.slice(xp::s![..;-1]).unwrap().transpose();
        let (first, outer, flat, along) = places(x, Array::zeros(c).unwrap()).unwrap();
        let expected = |place: fn([usize; 3], [usize; 3]) -> usize| {
            ndarray::Array3::from_shape_fn([a, b, c], |at| place(at.into(), [a, b, c]) as f64)
                .into_dyn()
        };
        assert_within(&first, &expected(|[i, _, _], _| i), 0.0, 0.0);
        assert_within(&outer, &expected(|[i, _, k], [_, _, c]| i * c + k), 0.0, 0.0);
        assert_within(&flat, &expected(|[i, j, k], [_, b, c]| (i * b + j) * c + k), 0.0, 0.0);
        assert_eq!(along.to_vec().unwrap(), (0..c as u64).collect::<Vec<_>>());
    }
}

#[test]
fn whole_arrays_are_gathered_from() {
    #[fuse]
    fn slope(x: f32, all: View<f32, 2>, weights: &[f32]) -> f32 {
        let (row, column) = (coordinate(x, Axis(0)), coordinate(x, Axis(1)));
        weights[row % weights.len()] * (all[[row, (column + 1) % all.shape()[1]]] - x)
    }

    let (x, on_x) = values(&[9, 5], 1);
    let expected = ndarray::Array2::from_shape_fn([5, 9], |(i, j)| {
        [1.0, -2.0][i % 2] * (x[[(j + 1) % 9, i]] - x[[j, i]])
    });
    assert_near(&slope(on_x.t(), on_x.t(), array(&[1.0, -2.0])).unwrap(), &expected.into_dyn());
}

#[test]
fn a_scatter_runs_once_for_each_element_of_the_call() {
    #[fuse]
    fn tally(bin: u8, weight: u32, bins: &[Atomic<u32>], calls: &[Atomic<u32>]) -> (u32, u8) {
        bins[bin as usize].fetch_add(weight);
        (calls[0].fetch_add(1), bin + 1)
    }

    let (mut bins, mut calls) = (Array::zeros(3).unwrap(), Array::zeros(1).unwrap());
    let weights = array(&[1, 100]).reshape([2, 1]).unwrap();
    let (turns, next) = tally(array(&[2, 0, 2]), weights, &mut bins, &mut calls).unwrap();
    assert_eq!((bins.to_vec().unwrap(), calls.to_vec().unwrap()), (vec![101, 0, 202], vec![6]));
    let mut turns = turns.to_vec().unwrap();
    turns.sort_unstable();
    assert_eq!((turns, next.to_vec().unwrap()), (vec![0, 1, 2, 3, 4, 5], vec![3, 1, 3]));
}

#[test]
fn a_struct_carries_views() {
    #[derive(Value)]
    struct Tables<'a> {
        weights: View<'a, f32, 1>,
        totals: View<'a, Atomic<f32>, 1>,
    }

    #[fuse]
    fn weigh(kind: u8, tables: Tables<'_>) {
        tables.totals[kind as usize].fetch_add(tables.weights[kind as usize]);
    }

    let (weights, mut totals) = (array(&[0.5, 3.0]), Array::zeros(2).unwrap());
    let tables = Tables {
        weights: View::new(&weights).unwrap(),
        totals: View::atomic(&mut totals).unwrap(),
    };
    weigh(array(&[1, 0, 1]), tables).unwrap();
    assert_eq!(totals.to_vec().unwrap(), [0.5, 6.0]);
}

#[test]
fn random_numbers_are_the_hosts() {
    #[fuse]
    fn dropout(x: f32, seed: u64) -> f32 {
        if gpu::random::uniform(seed, coordinate(x, Axis(..)) as u64) < 0.5 { 0.0 } else { x }
    }

    let kept = |at| if gpu::random::uniform(7, at) < 0.5 { 0.0 } else { at as f32 };
    let found = dropout(Array::arange(100).unwrap(), 7).unwrap();
    assert_eq!(found.to_vec().unwrap(), (0..100).map(kept).collect::<Vec<_>>());
}

#[test]
fn another_crates_function_can_be_called_and_fused() {
    #[fuse]
    fn twice(x: f64) -> f64 {
        2.0 * xp_test_library::share(x)
    }

    let x = array(&[1.0, 3.0]);
    assert_eq!(xp_test_library::share(&x).unwrap().to_vec().unwrap(), [0.25, 0.75]);
    assert_eq!(twice(&x).unwrap().to_vec().unwrap(), [0.5, 1.5]);
}

#[test]
fn a_negated_mul_add_keeps_the_sign_of_its_zero() {
    #[xp::fuse]
    fn negated(a: f32, b: f64) -> (f32, f64) {
        (-a.mul_add(a, -4.0), -b.mul_add(b, -4.0))
    }
    let (single, double) =
        negated(xp::Array::full(1000, 2.0).unwrap(), xp::Array::full(1000, 2.0).unwrap()).unwrap();
    assert!(single.to_vec().unwrap().iter().all(|zero| zero.to_bits() == (-0f32).to_bits()));
    assert!(double.to_vec().unwrap().iter().all(|zero| zero.to_bits() == (-0f64).to_bits()));
}
