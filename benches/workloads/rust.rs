//! The examples' Rust kernels, beside the same without bounds checks, and the same in CUDA.

#[path = "../../examples/matmul/kernel.rs"]
pub mod matmul;
#[path = "../../examples/nbody/kernel.rs"]
pub mod nbody;
#[path = "../../examples/saxpy/kernel.rs"]
mod saxpy;

use xp::{Array, Launch, RawModule, Result, Storable};

use crate::data::{Checked, random};
use crate::timing::{Bench, report};
use crate::unchecked;
use nbody::{BLOCK, Body, Vec3};

type Contestant<'a, T> = &'a dyn Fn(&mut Array<T>) -> Result<()>;

/// The three must give the same from zeros. Then they take turns.
fn versus<T: Storable>(
    bench: &Bench,
    (id, len): (&str, usize),
    contestants: [Contestant<T>; 3],
    agree: fn(T, T) -> bool,
) -> Result<()> {
    let mut results = Vec::new();
    for launch in contestants {
        let mut result = Array::zeros(len)?;
        launch(&mut result)?;
        results.push(result.to_vec()?);
    }
    let same = |other: &Vec<T>| other.iter().zip(&results[2]).all(|(&a, &b)| agree(a, b));
    assert!(results.iter().all(same), "{id}: the results differ");

    let (mut result, mut times) = (Array::zeros(len)?, [const { Vec::new() }; 3]);
    let count = ((0.02 / bench.batch(2, &mut || contestants[2](&mut result))?) as usize).max(3);
    for _ in 0..7 {
        for (launch, times) in contestants.iter().zip(&mut times) {
            times.push(bench.batch(count, &mut || launch(&mut result))?);
        }
    }
    let mut names = ["xp", "unchecked", "cuda"].into_iter();
    let [checked, unchecked, cuda] =
        times.map(|times| report(id, names.next().expect("there are three"), times, None));
    eprintln!(
        "{id}: Rust takes {:.3} of CUDA's time, and {:.3} without checks",
        checked / cuda,
        unchecked / cuda
    );
    Ok(())
}

pub fn rows(bench: &Bench) -> Result<()> {
    let twins = RawModule::new(include_str!("twins.cu"));
    for (id, n) in [("rust/saxpy", 64 << 20), ("rust/launch", 1024)] {
        if !bench.wants(id) {
            continue;
        }
        let (x, launch, cuda) = (random::<f32>(&[n])?, Launch::over(n), twins.kernel("saxpy")?);
        let contestants: [Contestant<f32>; 3] = [
            &|y| saxpy::saxpy(launch, 2.5, &x, y),
            // SAFETY: both arrays have `n` elements.
            &|y| unsafe { unchecked::saxpy(launch, 2.5, &x, y) },
            // SAFETY: as above.
            &|y| unsafe { cuda.launch(launch, (2.5f32, &x, y, n)) },
        ];
        versus(bench, (id, n), contestants, f32::is_near)?;
    }
    if bench.wants("rust/matmul") {
        let n = 4096;
        let (a, b, launch) =
            (random::<f32>(&[n, n])?, random::<f32>(&[n, n])?, matmul::launch([n as u32; 3]));
        let cuda = twins.kernel("matmul")?;
        let contestants: [Contestant<f32>; 3] = [
            &|c| matmul::matmul(launch, [n as u32; 3], &a, &b, c),
            // SAFETY: all three matrices have the side `n`, and the block is a tile.
            &|c| unsafe { unchecked::matmul(launch, [n as u32; 3], &a, &b, c) },
            // SAFETY: as above.
            &|c| unsafe { cuda.launch(launch, (n, n, n, &a, &b, c)) },
        ];
        versus(bench, ("rust/matmul", n * n), contestants, f32::is_near)?;
    }
    if bench.wants("rust/nbody") {
        let n = 1 << 17;
        let body =
            |v: &[f32]| Body { place: Vec3 { x: v[0], y: v[1], z: v[2] }, mass: v[3] / n as f32 };
        let bodies =
            Array::from_vec(random::<f32>(&[n, 4])?.to_vec()?.chunks(4).map(body).collect())?;
        let (launch, cuda) = (Launch::over(n).block(BLOCK), twins.kernel("kick")?);
        let contestants: [Contestant<Vec3>; 3] = [
            &|velocities| nbody::kick(launch, 1.0, &bodies, velocities),
            // SAFETY: both arrays have `n` elements, and the block is a tile.
            &|velocities| unsafe { unchecked::kick(launch, 1.0, &bodies, velocities) },
            // SAFETY: as above.
            &|velocities| unsafe { cuda.launch(launch, (1.0f32, &bodies, velocities, n)) },
        ];
        versus(bench, ("rust/nbody", n), contestants, |a, b| (a - b).squared() < 1e-8)?;
    }
    Ok(())
}
