//! Lets a square plate cool, with its edges held at zero. Each rank has a band of its rows, and gets the
//! rows next to that from its neighbours before each step.
//!
//! ```sh
//! cargo build --release --features mpi --example heat
//! mpirun -n 4 target/release/examples/heat [field.npy]
//! ```

use std::f64::consts::PI;
use std::ops::Range;

use xp::mpi::{Comm, Op};
use xp::{Array, Axis, Result, reduce, s};

/// The points along a side, without the edges.
const SIDE: usize = 101;
const STEPS: usize = 400;
/// The step in time, over the square of that in space. Above 0.25 the scheme is unstable.
const RATE: f64 = 0.2;

#[xp::fuse]
fn diffuse(centre: f64, up: f64, down: f64, left: f64, right: f64) -> f64 {
    centre + RATE * (up + down + left + right - 4.0 * centre)
}

#[xp::fuse]
fn largest_difference(a: f64, b: f64) -> f64 {
    reduce::max((a - b).abs(), Axis(..))
}

/// The analytic solution on these rows: two standing waves, which fade at different speeds.
fn exact(rows: Range<usize>, steps: usize) -> Result<Array<f64>> {
    let spacing = 1.0 / (SIDE + 1) as f64;
    let time = steps as f64 * RATE * spacing * spacing;
    let wave = |n: f64, at: usize| {
        (n * PI * (at + 1) as f64 * spacing).sin() * (-(n * PI).powi(2) * time).exp()
    };
    let point = |y, x| wave(1.0, y) * wave(1.0, x) + 0.3 * wave(2.0, y) * wave(3.0, x);
    let values: Vec<_> = rows.clone().flat_map(|y| (0..SIDE).map(move |x| point(y, x))).collect();
    Array::from_slice([rows.len(), SIDE], &values)
}

/// The bands differ by at most one row.
fn band(world: &Comm, rank: usize) -> Range<usize> {
    SIDE * rank / world.size()..SIDE * (rank + 1) / world.size()
}

/// Fills the first and the last row. At the plate's edge there is no neighbour, and they stay zero.
fn exchange_halos(world: &Comm, u: &mut Array<f64>) -> Result<()> {
    let above = world.rank().checked_sub(1);
    let below = Some(world.rank() + 1).filter(|&rank| rank < world.size());
    let [mut top, own, mut bottom] = u.multi_slice_mut([s![0], s![1..-1], s![-1]])?;
    world.send_receive(&own.slice(s![0])?, above, &mut bottom, below, 0)?;
    world.send_receive(&own.slice(s![-1])?, below, &mut top, above, 0)
}

fn simulate(world: &Comm) -> Result<Array<f64>> {
    let mut u = exact(band(world, world.rank()), 0)?.pad_constant([(1, 1)], 0.0)?;
    let mut next = u.zeros_like()?;
    let inner = s![1..-1, 1..-1];
    for _ in 0..STEPS {
        exchange_halos(world, &mut u)?;
        let [centre, up, down, left, right] =
            [inner, s![..-2, 1..-1], s![2.., 1..-1], s![1..-1, ..-2], s![1..-1, 2..]]
                .map(|part| u.slice(part));
        diffuse::call_into(centre?, up?, down?, left?, right?, next.slice_mut(inner)?)?;
        std::mem::swap(&mut u, &mut next);
    }
    u.slice_move(inner)
}

/// Rank 0 collects the bands, and writes them.
fn save(world: &Comm, own: &Array<f64>, path: &str) -> Result<()> {
    if world.rank() > 0 {
        return world.send(own, 0, 1);
    }
    let mut field = Array::zeros([SIDE, SIDE])?;
    field.slice_mut(s![band(world, 0)])?.copy_from(own)?;
    for rank in 1..world.size() {
        world.receive(&mut field.slice_mut(s![band(world, rank)])?, rank, 1)?;
    }
    field.save_npy(path)
}

fn main() -> Result<()> {
    xp::mpi::run(|world| {
        assert!(world.size() <= SIDE, "each rank needs a row");
        let (rank, rows, u) = (world.rank(), band(world, world.rank()), simulate(world)?);
        let heat =
            world.all_reduce(&u.sum(..)?, Op::Sum)?.item()? / ((SIDE + 1) * (SIDE + 1)) as f64;
        let error = largest_difference(&u, exact(rows.clone(), STEPS)?)?;
        let error = world.all_reduce(&error, Op::Max)?.item()?;
        if let Some(path) = std::env::args().nth(1) {
            save(world, &u, &path)?;
        }

        let stats = xp::cache_stats();
        let (device, compiled, used) = (u.device(), stats.compiles, stats.hits + stats.misses);
        println!(
            "rank {rank} has rows {rows:?} on {device}, and compiled {compiled} of its {used} kernels"
        );
        if rank == 0 {
            println!(
                "after {STEPS} steps the heat is {heat:.9}, and the largest error {error:.1e}"
            );
        }
        assert!(error < 1e-4);
        Ok(())
    })
}
