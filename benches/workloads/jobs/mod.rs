//! Whole jobs from machine learning and science. benches/peers/jobs.py has the same for the peers.
//!
//! Without a GPU, each job's first extent is divided by 16. Results are checked on the host, for some thirty rows of each.

mod formulas;
mod layers;
mod models;
mod science;
mod training;

use ndarray::{Array2, ArrayView2, Axis as Along, Zip};
use xp::{Array, ArrayBase, Element, Result, Rng, s};

use crate::timing::Bench;

pub fn rows(bench: &Bench) -> Result<()> {
    let all = [models::JOBS, science::JOBS, training::JOBS];
    let mut wanted = all.into_iter().flatten().filter(|(id, _)| bench.wants(id));
    wanted.try_for_each(|&(id, run)| run(Job { bench, id }))
}

type Listed = (&'static str, fn(Job) -> Result<()>);

#[derive(Clone, Copy)]
struct Job<'a> {
    bench: &'a Bench,
    id: &'a str,
}

/// How far a result may be from the exact one, relative to that.
const OF_BF16: f64 = 0.004;
const OF_F32: f64 = 2e-5;

impl Job<'_> {
    /// The first extent on this device, given that on a GPU.
    fn first(self, extent: usize) -> usize {
        if self.bench.on_gpu() { extent } else { extent.div_ceil(16) }
    }

    /// Panics unless the sample of `found` is within `tolerance`, relative to the expected value or to `unit`.
    fn check<T: Element>(
        self,
        found: &Array<T>,
        expected: Array2<f64>,
        [tolerance, unit]: [f64; 2],
    ) -> Result<()> {
        let is_near = |found: &f64, expected: &f64| {
            (found - expected).abs() <= tolerance * expected.abs().max(unit)
        };
        assert!(
            Zip::from(&sample(found)?).and(&expected).all(is_near),
            "{}: the result is wrong",
            self.id
        );
        Ok(())
    }

    /// `bytes` is what has to be read and written.
    fn time<R>(self, bytes: usize, call: impl FnMut() -> Result<R>) -> Result<()> {
        self.bench.time(self.id, bytes, call)
    }
}

/// Uniform between 0.5 and 1.5.
fn random<T: Element>(seed: u64, shape: &[usize]) -> Result<Array<T>> {
    Rng::new(seed).uniform(0.5f32, 1.5, shape)?.cast()
}

/// The array on the host, with all axes but the first joined into one.
fn table<T: Element, O>(array: &ArrayBase<T, O>) -> Result<Array2<f64>> {
    let values = array.to_vec()?.into_iter().map(Element::cast).collect();
    let shape = (array.shape()[0], array.len() / array.shape()[0]);
    Ok(Array2::from_shape_vec(shape, values).expect("the lengths agree"))
}

/// Evenly spread rows of the [`table`], from the last one upward.
fn sample<T: Element, O>(array: &ArrayBase<T, O>) -> Result<Array2<f64>> {
    let step = -((array.shape()[0] / 29) as isize | 1);
    table(&array.slice(s![..;step])?)
}

fn column(values: impl Iterator<Item = f64>) -> Array2<f64> {
    ndarray::Array1::from_iter(values).insert_axis(Along(1))
}

fn row_sums(x: ArrayView2<f64>) -> Array2<f64> {
    x.sum_axis(Along(1)).insert_axis(Along(1))
}
