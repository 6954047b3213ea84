//! Random shapes, and random views of the same values on the host and on the device.

use ndarray::{ArrayD, ArrayViewMutD, Axis};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use xp::{Array, ArrayViewMut, Element, Slice};

pub fn runner(cases: u32, seed: u64) -> TestRunner {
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
pub struct Recipe {
    order: Vec<usize>,
    cuts: Vec<Cut>,
}

impl Recipe {
    /// All of an array in C order.
    pub fn whole(shape: &[usize]) -> Self {
        let cuts = shape.iter().map(|&extent| Cut { extent, step: 1, before: 0, after: 0 });
        Self { order: (0..shape.len()).collect(), cuts: cuts.collect() }
    }

    /// The same made-up values, on the host and on the device.
    pub fn memory<T: Element>(&self, salt: u32, convert: fn(u32) -> T) -> (ArrayD<T>, Array<T>) {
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

    pub fn host_view<'a, T>(&self, memory: &'a mut ArrayD<T>) -> ArrayViewMutD<'a, T> {
        let mut view = memory.view_mut().permuted_axes(self.order.clone());
        for (axis, cut) in self.cuts.iter().enumerate() {
            view.slice_axis_inplace(
                Axis(axis),
                ndarray::Slice::from(cut.before..cut.end()).step_by(cut.step),
            );
        }
        view
    }

    pub fn view<'a, T>(&self, memory: &'a mut Array<T>) -> ArrayViewMut<'a, T> {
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
pub fn recipe(shape: Vec<usize>) -> impl Strategy<Value = Recipe> {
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
pub fn input(shape: Vec<usize>) -> impl Strategy<Value = Recipe> {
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

pub fn small_shape() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![1 => Just(0), 12 => 1usize..6, 2 => 30usize..36], 0..5)
        .prop_filter("too large", |shape| shape.iter().product::<usize>() < 5000)
}

/// Just enough elements for the schedules that fill a GPU.
pub fn large_shape() -> impl Strategy<Value = Vec<usize>> {
    let extent = prop::sample::select(&[2, 3, 4, 7, 16, 33, 48, 64, 100, 257, 512][..]);
    (vec(extent, 0..3), 0usize..40, any::<bool>()).prop_flat_map(|(mut shape, extra, round)| {
        let rest =
            (1usize << 18).div_ceil(shape.iter().product()) + extra / (1 + shape.len().pow(4));
        shape.push(if round && rest > 16 { rest.next_multiple_of(16) } else { rest });
        Just(shape).prop_shuffle()
    })
}

pub fn assert_reached(sources: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(sources.contains(part), "no case reached {part}"));
}

/// What turns random bits into the elements of `x`, and into those of `y` and `z`.
pub type Makers<X, Z> = (fn(u32) -> X, fn(u32) -> Z);
