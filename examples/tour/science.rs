//! Linear algebra, Fourier transforms, sparse matrices and filters.

use std::f64::consts::TAU;
use std::time::Duration;

use xp::sparse::CsrMatrix;
use xp::{Array, Complex32, Complex64, Device, Element, Result, s};

use crate::guide::{Guide, on_host};

pub fn against_cpu(guide: &mut Guide) -> Result<()> {
    let side = guide.size(4096);
    let (a, b) = (guide.random([side, side])?, guide.random([side, side])?);
    let what = format!("a product of {side}²");
    let c = on_both(guide, "02-matmul", &what, [&a, &b], |[a, b]| a.matmul(b))?;
    guide.check_product(&a, &b, &c)?;

    let len = guide.size(1 << 21);
    let x = (guide.random(len)? - 0.5) + (guide.random(len)? - 0.5) * Complex32::I;
    let spectrum = on_both(guide, "02-fft", &format!("an FFT of {len}"), [&x], |[x]| x.fft(0))?;
    let (x, spectrum) = (x.to_vec()?, spectrum.to_vec()?);
    let term = |k: usize| {
        let turn = |at: usize| Complex64::cis(-TAU * (at * k % len) as f64 / len as f64);
        let sum: Complex64 =
            x.iter().enumerate().map(|(at, x)| x.cast::<Complex64>() * turn(at)).sum();
        [(spectrum[k].re.into(), sum.re), (spectrum[k].im.into(), sum.im)]
    };
    guide.compare(
        "the definition on three terms",
        1e-5,
        [1, 12_345, len - 7].into_iter().flat_map(term),
    );
    Ok(())
}

/// Times `call`. Where that is on a GPU, it runs on the CPU too, and the results are compared.
fn on_both<T: Element, const N: usize>(
    guide: &Guide,
    id: &str,
    what: &str,
    inputs: [&Array<T>; N],
    call: impl Fn([&Array<T>; N]) -> Result<Array<T>>,
) -> Result<Array<T>> {
    let (result, seconds) =
        guide.time(id, &format!("{what} on {}", guide.device), || call(inputs))?;
    if !guide.has_gpu() {
        guide.say("there is no GPU to compare with");
        return Ok(result);
    }
    let cpu = Device::cpu();
    let copies = inputs.iter().map(|x| x.to_device(cpu)).collect::<Result<Vec<_>>>()?;
    let (expected, slow) =
        cpu.scope(|| guide.measure(|| call(std::array::from_fn(|at| &copies[at]))))?;
    guide.say(&format!(
        "on cpu: {:.1?}, or {:.0} times as long",
        Duration::from_secs_f64(slow),
        slow / seconds
    ));
    let parts = |(found, expected): (T, T)| {
        let (found, expected) = (found.cast::<Complex64>(), expected.cast::<Complex64>());
        [(found.re, expected.re), (found.im, expected.im)]
    };
    guide.compare(
        "the CPU's",
        1e-5,
        result.to_vec()?.into_iter().zip(expected.to_vec()?).flat_map(parts),
    );
    Ok(result)
}

pub fn sparse(guide: &mut Guide) -> Result<()> {
    let side = guide.size(8000);
    let count = (5e-4 * (side * side) as f64) as usize;
    let (data, x) = (guide.random(count)?, guide.random(side)?);
    let (rows, columns) =
        (guide.rng.integers(0..side as i32, count)?, guide.rng.integers(0..side as i32, count)?);
    let matrix = CsrMatrix::from_triplets([side, side], &data, &rows, &columns)?;
    let dense = matrix.to_dense()?;
    guide.say(&format!("{side}², with {} entries from {count} triplets", matrix.nnz()));
    let (y, fast) = guide.time("08-sparse", "sparse, times a vector", || matrix.dot(&x))?;
    let (from_dense, slow) = guide.time("08-dense", "dense", || dense.matmul(&x))?;
    guide.say(&format!("sparse, it is {:.1} times as fast", slow / fast));
    guide.compare("the dense product", 1e-6, on_host(&y)?.into_iter().zip(on_host(&from_dense)?));

    let (x, mut expected) = (on_host(&x)?, vec![0.0; side]);
    for ((row, column), value) in
        rows.to_vec()?.into_iter().zip(columns.to_vec()?).zip(on_host(&data)?)
    {
        expected[row as usize] += value * x[column as usize];
    }
    guide.compare("a loop over the triplets", 1e-6, on_host(&y)?.into_iter().zip(expected));
    Ok(())
}

pub fn solve(guide: &mut Guide) -> Result<()> {
    let side = guide.size(2000);
    let (m, b) =
        (guide.rng.normal(0.0f64, 1.0, [side, side])?, guide.rng.normal(0.0f64, 1.0, side)?);
    let a = m.matmul(m.t())? + Array::<f64>::eye(side)? * side as f64;
    let (x, _) = guide.time(
        "09-solve",
        &format!("{side} equations, symmetric and positive definite"),
        || a.solve(&b),
    )?;
    let residual = (a.matmul(&x)? - &b).norm(..)?.item()? / b.norm(..)?.item()?;
    guide.confirm(&format!("the residual |Ax - b| / |b| is {residual:.1e}"), residual < 1e-12);
    Ok(())
}

pub fn gaussian(guide: &mut Guide) -> Result<()> {
    const SIGMA: f64 = 5.0;
    let side = guide.size(4096);
    let image = guide.random([side, side])?;
    let (smooth, _) = guide.time("10-gaussian", &format!("{side}², sigma {SIGMA}"), || {
        image.gaussian_filter(SIGMA)
    })?;

    let (image, last) = (on_host(&image)?, side as isize - 1);
    let bell = |by: isize| (-0.5 * (by as f64 / SIGMA).powi(2)).exp();
    let reflected = |at: isize| at.max(-1 - at).min(2 * last + 1 - at) as usize;
    let around = || {
        (-20..=20).flat_map(|down| {
            (-20..=20).map(move |across| (down, across, bell(down) * bell(across)))
        })
    };
    let total: f64 = around().map(|(.., weight)| weight).sum();
    let mut pairs = Vec::new();
    for row in [0, last / 2, last] {
        let expected = (0..=last).map(|column| {
            let pixel =
                |down, across| image[reflected(row + down) * side + reflected(column + across)];
            around().map(|(down, across, weight)| weight * pixel(down, across)).sum::<f64>() / total
        });
        pairs.extend(smooth.slice(s![row])?.to_vec()?.into_iter().map(f64::from).zip(expected));
    }
    guide.compare("a plain loop on three rows", 1e-6, pairs);
    Ok(())
}
