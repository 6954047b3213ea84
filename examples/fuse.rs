//! Times a formula as one kernel and as a kernel for each operation, and then softmax.

use std::time::Instant;

use xp::{Array, Axis, Device, Result, coordinate, gpu, reduce};

#[xp::fuse]
fn damped_norm(x: f32, y: f32, z: f32) -> f32 {
    (x * x + y * y + z * z).sqrt() * (-0.5 * (x + y + z)).exp()
}

#[xp::fuse]
fn softmax(x: f32) -> f32 {
    let e = (x - reduce::max(x, Axis(-1))).exp();
    e / reduce::sum(e, Axis(-1))
}

/// The same a step at a time, as an array library runs them.
mod unfused {
    use xp::{Array, Axis, Result, reduce};

    macro_rules! steps {
        ($($name:ident($($param:ident),*) = $body:expr;)*) => {$(
            #[xp::fuse]
            fn $name($($param: f32),*) -> f32 {
                $body
            }
        )*};
    }

    steps! {
        add(a, b) = a + b;
        sub(a, b) = a - b;
        mul(a, b) = a * b;
        div(a, b) = a / b;
        sqrt(a) = a.sqrt();
        exp(a) = a.exp();
        max(a) = reduce::max(a, Axis(-1));
        sum(a) = reduce::sum(a, Axis(-1));
    }

    pub fn damped_norm(x: &Array<f32>, y: &Array<f32>, z: &Array<f32>) -> Result<Array<f32>> {
        let norm = sqrt(add(add(mul(x, x)?, mul(y, y)?)?, mul(z, z)?)?)?;
        mul(norm, exp(mul(-0.5, add(add(x, y)?, z)?)?)?)
    }

    pub fn softmax(x: &Array<f32>) -> Result<Array<f32>> {
        let column = [x.shape()[0], 1];
        let e = exp(sub(x, max(x)?.reshape(column)?)?)?;
        div(&e, sum(&e)?.reshape(column)?)
    }
}

#[xp::fuse]
fn randomize(x: &mut f32, seed: u64) {
    *x = gpu::random::normal(seed, coordinate(*x, Axis(..)) as u64);
}

fn random(shape: &[usize], seed: u64) -> Result<Array<f32>> {
    let mut x = Array::zeros(shape)?;
    randomize(&mut x, seed)?;
    Ok(x)
}

/// Checks both against the host's result, and prints their times.
fn compare(
    title: &str,
    expected: &[f32],
    ways: [&dyn Fn() -> Result<Array<f32>>; 2],
) -> Result<()> {
    let mut micros = Vec::new();
    for way in ways {
        let found = way()?.to_vec()?;
        let is_near = |(found, expected): (&f32, &f32)| (found - expected).abs() <= 1e-5 * expected;
        assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near));
        let start = Instant::now();
        let mut calls = 0.0;
        while calls == 0.0 || start.elapsed().as_millis() < 200 {
            way()?;
            calls += 1.0;
        }
        Device::current()?.synchronize()?;
        micros.push(start.elapsed().as_secs_f64() * 1e6 / calls);
    }
    let [fused, unfused] = micros[..] else { unreachable!("there are two ways") };
    println!(
        "{title}: fused {fused:.0} µs, unfused {unfused:.0} µs, {:.1}x; both are right",
        unfused / fused
    );
    Ok(())
}

fn main() -> Result<()> {
    println!("on {}", Device::current()?);
    let len = 4_000_000;
    let (x, y, z) = (random(&[len], 1)?, random(&[len], 2)?, random(&[len], 3)?);
    let points = x.to_vec()?.into_iter().zip(y.to_vec()?).zip(z.to_vec()?);
    let expected: Vec<_> = points
        .map(|((x, y), z)| (x * x + y * y + z * z).sqrt() * (-0.5 * (x + y + z)).exp())
        .collect();
    let ways: [&dyn Fn() -> _; 2] =
        [&|| damped_norm(&x, &y, &z), &|| unfused::damped_norm(&x, &y, &z)];
    compare("damped norm of 4,000,000 points", &expected, ways)?;

    let x = random(&[4000, 1000], 4)?;
    let mut expected = x.to_vec()?;
    for row in expected.chunks_mut(1000) {
        let sum: f64 = row.iter().map(|&x| f64::from(x).exp()).sum();
        row.iter_mut().for_each(|x| *x = (f64::from(*x).exp() / sum) as f32);
    }
    compare(
        "softmax of 4000 rows of 1000",
        &expected,
        [&|| softmax(&x), &|| unfused::softmax(&x)],
    )?;
    println!("the fused softmax is {} kernel", softmax::plan(&x)?.kernel_count());
    Ok(())
}
