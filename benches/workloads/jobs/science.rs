//! The jobs of science and statistics.

use ndarray::{Array2, ArrayView1, Zip};
use xp::{Array, ArrayView, Float, Result, Rng, s};

use super::{Job, Listed, OF_F32, column, formulas, random, sample, table};
use crate::timing::report;

pub(super) const JOBS: &[Listed] = &[
    ("job/gauss-sum", |job| gauss_sum(job, job.first(30000), 30000)),
    ("job/nearest", nearest),
    ("job/stencil-3d", stencil),
    ("job/histogram", histogram),
    ("job/black-scholes", black_scholes),
    ("large/gauss-sum", |job| gauss_sum(job, job.first(job.first(1_000_000)), 1_000_000)),
];

fn squared_distance(x: ArrayView1<f64>, y: ArrayView1<f64>) -> f64 {
    x.iter().zip(y).map(|(x, y)| (x - y) * (x - y)).sum()
}

fn gauss_sum(job: Job, targets: usize, sources: usize) -> Result<()> {
    let (x, y, b) = (
        random::<f32>(1, &[targets, 1, 3])?,
        random(2, &[1, sources, 3])?,
        random(3, &[1, sources, 1])?,
    );
    let (points, weights, picked) = (table(&y.slice(s![0])?)?, table(&b)?, sample(&x)?);
    let sums = picked.rows().into_iter().map(|x| {
        points
            .rows()
            .into_iter()
            .zip(&weights)
            .map(|(y, b)| (-squared_distance(x, y)).exp() * b)
            .sum()
    });
    job.check(&formulas::gauss_sum(&x, &y, &b)?, column(sums), [OF_F32, 0.0])?;
    let temporaries = formulas::gauss_sum::plan(&x, &y, &b)?.temporary_bytes();
    assert_eq!(temporaries, 0, "{}: the distances are stored", job.id);
    let (bytes, mut call) = (16 * (targets + sources), || formulas::gauss_sum(&x, &y, &b));
    if job.id.starts_with("large/") {
        // One call takes most of a second.
        report(job.id, "xp", vec![job.bench.batch(2, &mut call)?], Some(bytes));
        return Ok(());
    }
    job.time(bytes, call)
}

fn nearest(job: Job) -> Result<()> {
    let (x, centres) =
        (random::<f32>(1, &[job.first(1 << 20), 1, 16])?, random::<f32>(2, &[1, 256, 16])?);
    let (points, picked) = (table(&centres.slice(s![0])?)?, sample(&x)?);
    let best = picked.rows().into_iter().map(|x| {
        let distance = |at: &usize| squared_distance(x, points.row(*at));
        (0..256).min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there are centres")
            as f64
    });
    job.check(&formulas::nearest(&x, &centres)?, column(best), [0.0, 0.0])?;
    job.time(72 * x.shape()[0], || formulas::nearest(&x, &centres))
}

/// The interior of a grid, and its six neighbours.
fn seven_views(u: &Array<f32>) -> Result<[ArrayView<'_, f32>; 7]> {
    Ok([
        u.slice(s![1..-1, 1..-1, 1..-1])?,
        u.slice(s![1..-1, 1..-1, ..-2])?,
        u.slice(s![1..-1, 1..-1, 2..])?,
        u.slice(s![1..-1, ..-2, 1..-1])?,
        u.slice(s![1..-1, 2.., 1..-1])?,
        u.slice(s![..-2, 1..-1, 1..-1])?,
        u.slice(s![2.., 1..-1, 1..-1])?,
    ])
}

fn stencil(job: Job) -> Result<()> {
    let grid = random::<f32>(1, &[job.first(512), 512, 512])?;
    let step = || {
        let [c, w, e, n, s, u, d] = seven_views(&grid)?;
        formulas::heat(c, w, e, n, s, u, d)
    };
    let [centre, around @ ..] = seven_views(&grid)?;
    let expected = around
        .iter()
        .try_fold(0.4 * sample(&centre)?, |sum, view| sample(view).map(|one| sum + 0.1 * one))?;
    job.check(&step()?, expected, [OF_F32, 0.0])?;
    job.time(8 * grid.len(), step)
}

fn histogram(job: Job) -> Result<()> {
    let bytes = Rng::new(1).integers(0..=255u8, [job.first(64 << 20)])?;
    let count = || {
        let mut bins = Array::<u32>::zeros([256])?;
        formulas::count(&bytes, &mut bins).map(|()| bins)
    };
    let mut expected = Array2::zeros((1, 256));
    bytes.to_vec()?.into_iter().for_each(|byte| expected[[0, byte.into()]] += 1.0);
    job.check(&count()?.reshape([1, 256])?, expected, [0.0, 0.0])?;
    job.time(bytes.len(), count)
}

fn black_scholes(job: Job) -> Result<()> {
    let shape = [job.first(32 << 20)];
    let (s, k, t) = (random::<f32>(1, &shape)?, random(2, &shape)?, random(3, &shape)?);
    let price = |s: &f64, k: &f64, t: &f64| {
        let (root, normal) = (0.3 * t.sqrt(), |x: f64| 0.5 + 0.5 * Float::erf(x / 2f64.sqrt()));
        let d = ((s / k).ln() + 0.065 * t) / root;
        s * normal(d) - k * (-0.02 * t).exp() * normal(d - root)
    };
    let expected = Zip::from(&sample(&s)?).and(&sample(&k)?).and(&sample(&t)?).map_collect(price);
    job.check(&formulas::black_scholes(&s, &k, &t)?, expected, [OF_F32, 0.1])?;
    job.time(16 * s.len(), || formulas::black_scholes(&s, &k, &t))
}
