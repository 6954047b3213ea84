//! Fused functions: the peers' rows, softmax over rows of every length, and a few more layouts.

use ndarray::{ArrayD, ArrayViewD, Axis as Along, Zip};
use xp::{Array, Axis, Element, Float, Result, f16, reduce};

use crate::data::{on_host, random};
use crate::timing::Bench;

#[xp::fuse]
fn damped_norm(x: f32, y: f32, z: f32) -> f32 {
    (x * x + y * y + z * z).sqrt() * (-0.5 * (x + y + z)).exp()
}

#[xp::device]
fn gelu(v: f32) -> f32 {
    0.5 * v * (1.0 + (0.797_884_6 * (v + 0.044715 * v * v * v)).tanh())
}

#[xp::fuse]
fn bias_gelu(x: f16, bias: f16) -> f16 {
    f16::from_f32(gelu(x.to_f32() + bias.to_f32()))
}

#[xp::fuse]
fn adam(p: f32, g: f32, m: f32, v: f32) -> (f32, f32, f32) {
    let m = 0.9 * m + 0.1 * g;
    let v = 0.999 * v + 0.001 * g * g;
    (p - 0.001 * m / (v.sqrt() + 1e-8), m, v)
}

#[xp::fuse]
fn squared_error(x: f32, y: f32) -> f32 {
    reduce::sum((x - y) * (x - y), Axis(..))
}

#[xp::fuse]
fn softmax<T: Float>(x: T, axis: Axis) -> T {
    let x: f32 = x.cast();
    let e = (x - reduce::max(x, axis)).exp();
    (e / reduce::sum(e, axis)).cast()
}

#[xp::fuse]
fn standardize(x: f32, epsilon: f32, axis: Axis) -> f32 {
    let d = x - reduce::mean(x, axis);
    d / (reduce::mean(d * d, axis) + epsilon).sqrt()
}

#[xp::fuse]
fn layer_norm(x: f32, gain: f32, bias: f32) -> f32 {
    standardize(x, 1e-5, Axis(-1)) * gain + bias
}

fn wide<T: Element>(array: &Array<T>) -> Result<ArrayD<f64>> {
    Ok(on_host(array)?.mapv(Element::cast))
}

/// Panics unless all is within `tolerance`, relative to the expected value or to `unit`.
fn check<T: Element>(
    id: &str,
    found: &Array<T>,
    expected: &ArrayD<f64>,
    [tolerance, unit]: [f64; 2],
) -> Result<()> {
    let is_near = |found: &T, expected: &f64| {
        (found.cast::<f64>() - expected).abs() <= tolerance * expected.abs().max(unit)
    };
    assert!(Zip::from(&on_host(found)?).and(expected).all(is_near), "{id}: the result is wrong");
    Ok(())
}

fn standardized(x: ArrayViewD<f64>, epsilon: f64, axis: usize) -> ArrayD<f64> {
    let mean = |x: ArrayViewD<f64>| {
        x.mean_axis(Along(axis)).expect("it is not empty").insert_axis(Along(axis))
    };
    let d = &x - mean(x.view());
    &d / (mean(d.pow2().view()) + epsilon).sqrt()
}

fn damped_norms(bench: &Bench, id: &str, len: usize) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let (x, y, z) = (random::<f32>(&[len])?, random(&[len])?, random(&[len])?);
    let formula =
        |x: &f64, y: &f64, z: &f64| (x * x + y * y + z * z).sqrt() * (-0.5 * (x + y + z)).exp();
    let expected = Zip::from(&wide(&x)?).and(&wide(&y)?).and(&wide(&z)?).map_collect(formula);
    check(id, &damped_norm(&x, &y, &z)?, &expected, [1e-6, 0.0])?;
    bench.time(id, 16 * len, || damped_norm(&x, &y, &z))
}

fn softmaxes<T: Float>(bench: &Bench, id: &str, shape: &[usize], axis: usize) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let x = random::<T>(shape)?;
    let e = wide(&x)?.mapv_into(f64::exp);
    let sums = e.sum_axis(Along(axis)).insert_axis(Along(axis));
    let bounds = [(8.0 * T::EPSILON.cast::<f64>()).max(3e-6), T::MIN_POSITIVE.cast()];
    check(id, &softmax(&x, Axis(axis))?, &(e / sums), bounds)?;
    bench.time(id, 2 * x.len() * size_of::<T>(), || softmax(&x, Axis(axis)))
}

/// The rows of `FUSED` in benches/peers/workloads.py, and `call/fuse`.
pub fn peers_rows(bench: &Bench) -> Result<()> {
    let (m, n) = bench.sizes();
    damped_norms(bench, "fuse/damped-norm-4m", 4_000_000)?;
    damped_norms(bench, "fuse/damped-norm", 64 * m)?;
    if let id = "fuse/bias-gelu-f16"
        && bench.wants(id)
    {
        let (x, bias) = (random::<f16>(&[2 * n, n])?, random::<f16>(&[n])?);
        let expected = (wide(&x)? + wide(&bias)?).mapv_into(|v| gelu(v as f32).into());
        check(id, &bias_gelu(&x, &bias)?, &expected, [1e-3, 0.0])?;
        bench.time(id, 4 * x.len() + 2 * n, || bias_gelu(&x, &bias))?;
    }
    if let id = "fuse/adam"
        && bench.wants(id)
    {
        let shape = [32 * m];
        let (p, g, m, v) =
            (random::<f32>(&shape)?, random(&shape)?, random(&shape)?, random(&shape)?);
        let (new_m, new_v) =
            (0.9 * wide(&m)? + 0.1 * wide(&g)?, 0.999 * wide(&v)? + 0.001 * wide(&g)?.pow2());
        let new_p = wide(&p)? - 0.001 * &new_m / (new_v.sqrt() + 1e-8);
        let found = adam(&p, &g, &m, &v)?;
        for (found, expected) in [(found.0, new_p), (found.1, new_m), (found.2, new_v)] {
            check(id, &found, &expected, [1e-6, 0.0])?;
        }
        bench.time(id, 28 * p.len(), || adam(&p, &g, &m, &v))?;
    }
    if let id = "fuse/squared-error"
        && bench.wants(id)
    {
        let (x, y) = (random::<f32>(&[n, n])?, random(&[n, n])?);
        let expected = ndarray::arr0((wide(&x)? - wide(&y)?).pow2().sum()).into_dyn();
        check(id, &squared_error(&x, &y)?, &expected, [1e-6, 0.0])?;
        bench.time(id, 8 * n * n, || squared_error(&x, &y))?;
    }
    softmaxes::<f32>(bench, "fuse/softmax", &[2 * n, n / 2], 1)?;
    if let id = "fuse/layer-norm"
        && bench.wants(id)
    {
        let (x, gain, bias) =
            (random::<f32>(&[2 * n, n / 2])?, random(&[n / 2])?, random(&[n / 2])?);
        let expected = standardized(wide(&x)?.view(), 1e-5, 1) * wide(&gain)? + wide(&bias)?;
        check(id, &layer_norm(&x, &gain, &bias)?, &expected, [1e-5, 1.0])?;
        bench.time(id, 8 * x.len() + 4 * n, || layer_norm(&x, &gain, &bias))?;
    }
    if let id = "fuse/standardize-columns"
        && bench.wants(id)
    {
        let x = random::<f32>(&[m, 64])?;
        check(
            id,
            &standardize(&x, 0.0, Axis(0))?,
            &standardized(wide(&x)?.view(), 0.0, 0),
            [1e-5, 1.0],
        )?;
        bench.time(id, 8 * x.len(), || standardize(&x, 0.0, Axis(0)))?;
    }
    damped_norms(bench, "call/fuse", 1024)
}

pub fn softmax_rows(bench: &Bench) -> Result<()> {
    let len = 64 * bench.sizes().0;
    let powers = (5..=15).map(|bits| 1 << bits);
    for length in powers
        .chain([3, 10, 100, 1000, 1001, 5000, 20001, 50000, 7, 33, 129, 513, 131_072, 262_144])
    {
        softmaxes::<f32>(bench, &format!("softmax/rows-{length:05}"), &[len / length, length], 1)?;
    }
    softmaxes::<f16>(bench, "softmax/f16-00128", &[2 * len / 128, 128], 1)?;
    softmaxes::<f16>(bench, "softmax/f16-04096", &[2 * len / 4096, 4096], 1)?;
    softmaxes::<f32>(bench, "softmax/channels", &[len / (21 << 16), 21, 256, 256], 1)?;
    softmaxes::<f32>(bench, "softmax/columns", &[1024, len / 1024], 0)
}
