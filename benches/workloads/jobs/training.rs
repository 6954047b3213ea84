//! A layer's forward pass and then its gradient. benches/peers/training.py has the same for the peers.
//!
//! Each gradient is checked against the same function in `f64`, which the tests compare with PyTorch's.

use xp::{Array, Element, Result, Rng, bf16, reduce};

use super::layers::{
    bias_gelu, cross_entropy, gauss_sum, layer_norm, rms_norm, rotary, softmax, swiglu,
};
use super::models::{HIDDEN, TOKENS, VOCABULARY, WIDTH};
use super::{Job, Listed, OF_BF16, random};

pub(super) const JOBS: &[Listed] = &[
    ("train/rms-norm", train_rms_norm),
    ("train/layer-norm", train_layer_norm),
    ("train/softmax", train_softmax),
    ("train/cross-entropy", train_cross_entropy),
    ("train/swiglu", train_swiglu),
    ("train/bias-gelu", train_bias_gelu),
    ("train/rotary", train_rotary),
    ("train/gauss-sum", train_gauss_sum),
];

type Narrow = Array<bf16>;

/// The largest error, relative to the exact value or to a hundredth of the largest such value.
#[xp::fuse]
fn worst_error(found: f64, exact: f64) -> f64 {
    let unit = reduce::max(exact.abs(), ..) / 100.0;
    reduce::max((found - exact).abs() / exact.abs().max(unit), ..)
}

fn check<T: Element>(job: Job, found: &Array<T>, exact: Array<f64>) -> Result<()> {
    let error = worst_error(found.cast::<f64>()?, exact)?.item()?;
    assert!(error <= OF_BF16, "{}: a gradient is wrong by {error}", job.id);
    Ok(())
}

fn wide<T: Element>(array: &Array<T>) -> Array<f64> {
    array.cast().expect("there is room for a copy")
}

/// Arrays of one shape.
fn several<const N: usize>(shape: &[usize]) -> Result<[Narrow; N]> {
    let all = (1..=N as u64).map(|seed| random(seed, shape)).collect::<Result<Vec<_>>>()?;
    Ok(all.try_into().expect("there are so many"))
}

fn train_rms_norm(job: Job) -> Result<()> {
    let ([x, dy], [w]) = (several(&[job.first(TOKENS), WIDTH])?, several(&[WIDTH])?);
    let step = || -> Result<(Narrow, (Narrow, Narrow))> {
        Ok((rms_norm::<f32>::widened(&x, &w)?, rms_norm::<f32>::widened_grad(&x, &w, &dy)?))
    };
    let (found, exact) = (step()?.1, rms_norm::<f64>::grad(wide(&x), wide(&w), wide(&dy))?);
    check(job, &found.0, exact.0).and(check(job, &found.1, exact.1))?;
    job.time(10 * x.len(), step)
}

fn train_layer_norm(job: Job) -> Result<()> {
    let ([x, dy], [w, b]) = (several(&[job.first(TOKENS), WIDTH])?, several(&[WIDTH])?);
    let step = || -> Result<(Narrow, (Narrow, Narrow, Narrow))> {
        Ok((
            layer_norm::<f32>::widened(&x, &w, &b)?,
            layer_norm::<f32>::widened_grad(&x, &w, &b, &dy)?,
        ))
    };
    let (found, exact) =
        (step()?.1, layer_norm::<f64>::grad(wide(&x), wide(&w), wide(&b), wide(&dy))?);
    check(job, &found.0, exact.0)
        .and(check(job, &found.1, exact.1))
        .and(check(job, &found.2, exact.2))?;
    job.time(10 * x.len(), step)
}

fn train_softmax(job: Job) -> Result<()> {
    let [x, dy] = several(&[job.first(TOKENS), WIDTH])?;
    let step = || -> Result<(Narrow, Narrow)> {
        Ok((softmax::<f32>::widened(&x)?, softmax::<f32>::widened_grad(&x, &dy)?))
    };
    check(job, &step()?.1, softmax::<f64>::grad(wide(&x), wide(&dy))?)?;
    job.time(10 * x.len(), step)
}

fn train_cross_entropy(job: Job) -> Result<()> {
    let ([x], dy) =
        (several(&[job.first(2048), VOCABULARY])?, random::<f32>(2, &[job.first(2048)])?);
    let targets = Rng::new(3).integers(0..VOCABULARY as i64, [dy.len(), 1])?;
    let step = || -> Result<(Array<f32>, Narrow)> {
        Ok((
            cross_entropy::<f32>::widened(&x, &targets)?,
            cross_entropy::<f32>::widened_grad(&x, &targets, &dy)?,
        ))
    };
    check(job, &step()?.1, cross_entropy::<f64>::grad(wide(&x), &targets, wide(&dy))?)?;
    let temporaries =
        cross_entropy::<f32>::widened_grad_plan::<bf16>(&x, &targets, &dy)?.temporary_bytes();
    assert!(temporaries <= 8 * dy.len(), "{}: more than the rows' totals is stored", job.id);
    job.time(6 * x.len(), step)
}

fn train_swiglu(job: Job) -> Result<()> {
    let [a, b, dy] = several(&[job.first(4096), HIDDEN])?;
    let step = || -> Result<(Narrow, (Narrow, Narrow))> {
        Ok((swiglu::<f32>::widened(&a, &b)?, swiglu::<f32>::widened_grad(&a, &b, &dy)?))
    };
    let (found, exact) = (step()?.1, swiglu::<f64>::grad(wide(&a), wide(&b), wide(&dy))?);
    check(job, &found.0, exact.0).and(check(job, &found.1, exact.1))?;
    job.time(16 * a.len(), step)
}

fn train_bias_gelu(job: Job) -> Result<()> {
    let ([x, dy], [bias]) = (several(&[job.first(4096), HIDDEN])?, several(&[HIDDEN])?);
    let step = || -> Result<(Narrow, (Narrow, Narrow))> {
        Ok((bias_gelu::<f32>::widened(&x, &bias)?, bias_gelu::<f32>::widened_grad(&x, &bias, &dy)?))
    };
    let (found, exact) = (step()?.1, bias_gelu::<f64>::grad(wide(&x), wide(&bias), wide(&dy))?);
    check(job, &found.0, exact.0).and(check(job, &found.1, exact.1))?;
    job.time(10 * x.len(), step)
}

/// Each token has 32 heads of 128 values, of which the two halves are turned together.
fn train_rotary(job: Job) -> Result<()> {
    let ([a, b, da, db], [cos, sin]) =
        (several(&[job.first(TOKENS), 32, 64])?, several(&[job.first(TOKENS), 1, 64])?);
    let step = || -> Result<[(Narrow, Narrow); 2]> {
        Ok([
            rotary::<f32>::widened(&a, &b, &cos, &sin)?,
            rotary::<f32>::widened_grad(&a, &b, &cos, &sin, (&da, &db))?,
        ])
    };
    let exact =
        rotary::<f64>::grad(wide(&a), wide(&b), wide(&cos), wide(&sin), (wide(&da), wide(&db)))?;
    let [_, found] = step()?;
    check(job, &found.0, exact.0).and(check(job, &found.1, exact.1))?;
    job.time(16 * a.len() + 8 * cos.len(), step)
}

fn train_gauss_sum(job: Job) -> Result<()> {
    let (targets, sources) = (job.first(30000), 30000);
    let (x, dy) = (random::<f32>(1, &[targets, 1, 3])?, random::<f32>(4, &[targets, 1])?);
    let (y, b) = (random::<f32>(2, &[1, sources, 3])?, random::<f32>(3, &[1, sources, 1])?);
    let step = || Ok((gauss_sum(&x, &y, &b)?, gauss_sum::grad(&x, &y, &b, &dy)?));
    let (found, exact) =
        (step()?.1, gauss_sum::<f64>::grad(wide(&x), wide(&y), wide(&b), wide(&dy))?);
    check(job, &found.0, exact.0)
        .and(check(job, &found.1, exact.1))
        .and(check(job, &found.2, exact.2))?;
    job.time(48 * (targets + sources), step)
}
