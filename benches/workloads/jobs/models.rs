//! The jobs of training and serving models.

use ndarray::{Array2, Axis as Along};
use xp::{Array, Result, Rng, bf16, s};

use super::{Job, Listed, OF_BF16, OF_F32, column, formulas, random, row_sums, sample, table};

pub(super) const JOBS: &[Listed] = &[
    ("job/rms-norm", rms_norm),
    ("job/add-rms-norm", add_rms_norm),
    ("job/rms-backward", rms_backward),
    ("job/quantize", quantize),
    ("job/embed", embed),
    ("job/softmax-vocabulary", |job| softmax(job, 2048)),
    ("job/cross-entropy", cross_entropy),
    ("job/softmax-decode", |job| softmax(job, 8)),
    ("job/swiglu", swiglu),
    ("job/gemv-i8", gemv_i8),
    ("job/batch-norm", batch_norm),
    ("serve/dropout", dropout),
    ("serve/causal-softmax", causal_softmax),
    ("serve/times-bf16", times_bf16),
    ("serve/times-int4", times_int4),
    ("serve/last-token", last_token),
];

pub(super) const TOKENS: usize = 16384;
pub(super) const WIDTH: usize = 4096;
pub(super) const VOCABULARY: usize = 128_256;
pub(super) const HIDDEN: usize = 14336;

fn activations(job: Job, seed: u64) -> Result<Array<bf16>> {
    random(seed, &[job.first(TOKENS), WIDTH])
}

/// What each row is divided by in a norm.
fn root_mean_squares(x: &Array2<f64>) -> Array2<f64> {
    (row_sums(x.pow2().view()) / x.ncols() as f64 + 1e-6).sqrt()
}

fn rms_norm(job: Job) -> Result<()> {
    let (x, w) = (activations(job, 1)?, random::<bf16>(2, &[WIDTH])?);
    let v = sample(&x)?;
    job.check(
        &formulas::rms_norm(&x, &w)?,
        &v / root_mean_squares(&v) * table(&w)?.t(),
        [OF_BF16, 0.0],
    )?;
    job.time(4 * x.len(), || formulas::rms_norm(&x, &w))
}

fn add_rms_norm(job: Job) -> Result<()> {
    let (x, r, w) = (activations(job, 1)?, activations(job, 2)?, random::<bf16>(3, &[WIDTH])?);
    let (v, (sum, y)) = (sample(&x)? + sample(&r)?, formulas::add_rms_norm(&x, &r, &w)?);
    job.check(&y, &v / root_mean_squares(&v) * table(&w)?.t(), [OF_BF16, 0.0])?;
    job.check(&sum, v, [OF_BF16, 0.0])?;
    job.time(8 * x.len(), || formulas::add_rms_norm(&x, &r, &w))
}

fn rms_backward(job: Job) -> Result<()> {
    let (x, w, dy) = (activations(job, 1)?, random::<bf16>(2, &[WIDTH])?, activations(job, 3)?);
    let (dx, dw) = formulas::rms_backward(&x, &w, &dy)?;
    let (v, gw) = (sample(&x)?, sample(&dy)? * table(&w)?.t());
    let h = &v / root_mean_squares(&v);
    let expected =
        (&gw - &h * (row_sums((&gw * &h).view()) / WIDTH as f64)) / root_mean_squares(&v);
    job.check(&dx, expected, [OF_BF16, 0.01])?;
    let v = table(&x)?;
    let sums = (&v / root_mean_squares(&v) * table(&dy)?).sum_axis(Along(0)).insert_axis(Along(0));
    job.check(&dw.reshape([1, WIDTH])?, sums, [OF_F32, 0.0])?;
    job.time(6 * x.len(), || formulas::rms_backward(&x, &w, &dy))
}

fn quantize(job: Job) -> Result<()> {
    let x = activations(job, 1)?;
    let (v, (codes, scales)) = (sample(&x)?, formulas::quantize(&x)?);
    let scale = column(
        v.rows().into_iter().map(|row| row.fold(0.0, |most: f64, v| most.max(v.abs())) / 127.0),
    );
    job.check(&codes, v / &scale, [0.5001 / 127.0, 127.0])?;
    job.check(&scales, scale, [OF_F32, 0.0])?;
    job.time(3 * x.len(), || formulas::quantize(&x))
}

fn embed(job: Job) -> Result<()> {
    let (x, vectors) = (activations(job, 1)?, random::<bf16>(2, &[50000, WIDTH])?);
    let ids = Rng::new(3).integers(0..50000, [x.shape()[0], 1])?;
    let mut expected = sample(&x)?;
    for (mut row, &id) in expected.rows_mut().into_iter().zip(&sample(&ids)?) {
        row += &table(&vectors.slice(s![id as usize])?)?.column(0);
    }
    job.check(&formulas::embed(&ids, &x, &vectors)?, expected, [OF_BF16, 0.0])?;
    job.time(6 * x.len(), || formulas::embed(&ids, &x, &vectors))
}

fn softmax(job: Job, rows: usize) -> Result<()> {
    let x = random::<bf16>(1, &[job.first(rows), VOCABULARY])?;
    let e = sample(&x)?.exp();
    job.check(&formulas::softmax(&x)?, &e / row_sums(e.view()), [OF_BF16, 0.0])?;
    job.time(4 * x.len(), || formulas::softmax(&x))
}

fn cross_entropy(job: Job) -> Result<()> {
    let x = random::<bf16>(1, &[job.first(2048), VOCABULARY])?;
    let targets = Rng::new(2).integers(0..VOCABULARY as i32, [x.shape()[0], 1])?;
    let (v, picks) = (sample(&x)?, sample(&targets)?);
    let losses = v
        .rows()
        .into_iter()
        .zip(picks)
        .map(|(row, pick)| row.exp().sum().ln() - row[pick as usize]);
    job.check(&formulas::cross_entropy(&x, &targets)?, column(losses), [OF_F32, 0.0])?;
    job.time(2 * x.len(), || formulas::cross_entropy(&x, &targets))
}

fn swiglu(job: Job) -> Result<()> {
    let x = random::<bf16>(1, &[job.first(4096), 2 * HIDDEN])?;
    let (a, b) = (x.slice(s![.., ..HIDDEN])?, x.slice(s![.., HIDDEN..])?);
    let expected = sample(&a)?.mapv(|a| a / (1.0 + (-a).exp())) * sample(&b)?;
    job.check(&formulas::swiglu(&a, &b)?, expected, [OF_BF16, 0.0])?;
    job.time(3 * x.len(), || {
        formulas::swiglu(x.slice(s![.., ..HIDDEN])?, x.slice(s![.., HIDDEN..])?)
    })
}

fn gemv_i8(job: Job) -> Result<()> {
    let (w, x) =
        (Rng::new(1).integers(-100..100i8, [job.first(28672), 8192])?, random::<bf16>(2, &[8192])?);
    job.check(&formulas::gemv_i8(&w, &x)?, sample(&w)?.dot(&table(&x)?), [OF_F32, 1000.0])?;
    job.time(w.len(), || formulas::gemv_i8(&w, &x))
}

fn batch_norm(job: Job) -> Result<()> {
    let (x, gain) =
        (random::<f32>(1, &[job.first(256), 64, 56, 56])?, random::<f32>(2, &[64, 1, 1])?);
    let y = formulas::batch_norm(&x, &gain, &gain)?;
    for channel in [0, 37, 63] {
        let (all, g) = (table(&x.slice(s![.., channel])?)?, table(&gain)?[[channel, 0]]);
        let d = sample(&x.slice(s![.., channel])?)? - all.mean().expect("it is not empty");
        let expected = (d / (all.var(0.0) + 1e-5).sqrt() * g + g).mapv(|y| y.max(0.0));
        job.check(&y.slice(s![.., channel])?.to_owned()?, expected, [OF_F32, 1.0])?;
    }
    job.time(8 * x.len(), || formulas::batch_norm(&x, &gain, &gain))
}

fn dropout(job: Job) -> Result<()> {
    let x = random::<bf16>(1, &[job.first(2048), VOCABULARY])?;
    let y = formulas::dropout(&x, 0.1, 1)?;
    let kept = sample(&y)?.mapv(|y| f64::from(y != 0.0));
    assert!(
        (kept.mean().expect("it is not empty") - 0.9).abs() < 0.002,
        "{}: the share is wrong",
        job.id
    );
    job.check(&y, sample(&x)? * kept / 0.9, [OF_BF16, 0.0])?;
    job.time(4 * x.len(), || formulas::dropout(&x, 0.1, 1))
}

fn causal_softmax(job: Job) -> Result<()> {
    const LENGTH: usize = 1688;
    let x = random::<bf16>(1, &[job.first(32), LENGTH, LENGTH])?;
    let y = formulas::causal_softmax(&x, 0.088)?.slice(s![-1..])?.to_owned()?;
    let mut e = (table(&x.slice(s![-1])?)? * 0.088).exp();
    e.indexed_iter_mut().filter(|((row, column), _)| column > row).for_each(|(_, e)| *e = 0.0);
    let expected = (&e / row_sums(e.view())).into_shape_with_order((1, LENGTH * LENGTH));
    job.check(&y, expected.expect("the lengths agree"), [OF_BF16, 0.0])?;
    job.time(4 * x.len(), || formulas::causal_softmax(&x, 0.088))
}

fn times_bf16(job: Job) -> Result<()> {
    let (x, w) = (random::<bf16>(1, &[1, WIDTH])?, random::<bf16>(2, &[job.first(HIDDEN), WIDTH])?);
    job.check(
        &x.matmul(w.t())?.reshape([w.shape()[0]])?,
        sample(&w)?.dot(&table(&x)?.t()),
        [OF_BF16, 0.0],
    )?;
    job.time(2 * w.len(), || x.matmul(w.t()))
}

fn times_int4(job: Job) -> Result<()> {
    let (x, scales) =
        (random::<bf16>(1, &[1, 32, 16, 8])?, random::<bf16>(2, &[job.first(HIDDEN), 32, 1, 1])?);
    let words = Rng::new(3).integers(0..=u32::MAX, [scales.shape()[0], 32, 16, 1])?;
    let (packed, shared) = (sample(&words)?, sample(&scales)?);
    let weights = Array2::from_shape_fn((packed.nrows(), WIDTH), |(row, at)| {
        (f64::from(packed[[row, at / 8]] as u32 >> (4 * (at % 8)) & 15) - 8.0)
            * shared[[row, at / 128]]
    });
    job.check(
        &formulas::times_int4(&x, &words, &scales)?,
        weights.dot(&table(&x)?.t()),
        [OF_F32, 1000.0],
    )?;
    job.time(4 * words.len() + 2 * scales.len(), || formulas::times_int4(&x, &words, &scales))
}

/// A model's head on the last token of each prompt, whose axis is kept.
fn last_token(job: Job) -> Result<()> {
    let (x, w) = (
        random::<bf16>(1, &[16, 100, WIDTH])?,
        random::<bf16>(2, &[job.first(VOCABULARY), WIDTH])?,
    );
    let logits = || x.slice(s![.., -1..])?.matmul(w.t());
    let expected = sample(&w)?.dot(&table(&x.slice(s![.., -1])?)?.t());
    job.check(&logits()?.t().to_owned()?, expected, [OF_BF16, 0.0])?;
    job.time(2 * w.len(), logits)
}
