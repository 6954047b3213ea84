//! Lets a square plate cool, with its edges held at zero. Each rank has a band of its rows. In each step it gets the rows
//! next to that from its neighbours, while it computes the rows that do not need them.
//!
//! ```sh
//! cargo build --release --features mpi --example heat
//! mpirun -n 4 target/release/examples/heat [field.npy]
//! ```

use std::f64::consts::PI;
use std::ops::Range;

use xp::group::{Group, Op};
use xp::{Array, ArrayView, Axis, Result, Stream, reduce, s};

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
fn band(group: &Group, rank: usize) -> Range<usize> {
    SIDE * rank / group.size()..SIDE * (rank + 1) / group.size()
}

/// Fetches the rows above and below the band. At the plate's edge there is no neighbour, and that row stays zero.
fn exchange_halos(
    group: &Group,
    u: &Array<f64>,
    [top, bottom]: &mut [Array<f64>; 2],
) -> Result<()> {
    let above = group.rank().checked_sub(1);
    let below = Some(group.rank() + 1).filter(|&rank| rank < group.size());
    group.send_receive(&u.slice(s![0, 1..-1])?, above, bottom, below)?;
    group.send_receive(&u.slice(s![-1, 1..-1])?, below, top, above)
}

/// Advances some rows of the band, given the rows above and below those.
fn advance(
    u: &Array<f64>,
    rows: Range<usize>,
    [up, down]: [ArrayView<f64>; 2],
    next: &mut Array<f64>,
) -> Result<()> {
    let part = |first: usize| u.slice(s![rows.clone(), first..first + SIDE]);
    let (left, centre, right) = (part(0)?, part(1)?, part(2)?);
    diffuse::call_into(centre, up, down, left, right, next.slice_mut(s![rows, 1..-1])?)
}

fn simulate(group: &Group) -> Result<Array<f64>> {
    let mut u = exact(band(group, group.rank()), 0)?.pad_constant([(0, 0), (1, 1)], 0.0)?;
    let (mut next, last) = (u.zeros_like()?, u.shape()[0] - 1);
    // xp keeps the work on each array in order. So the halos are arrays of their own, and only the two outer rows wait for them.
    let mut halos = [Array::zeros(SIDE)?, Array::zeros(SIDE)?];
    let aside = Stream::new(group.device())?;
    for _ in 0..STEPS {
        aside.scope(|| exchange_halos(group, &u, &mut halos))?;
        let rows = |rows: Range<usize>| u.slice(s![rows, 1..-1]);
        advance(&u, 1..last, [rows(0..last - 1)?, rows(2..last + 1)?], &mut next)?;
        advance(&u, 0..1, [halos[0].view(), rows(1..2)?], &mut next)?;
        advance(&u, last..last + 1, [rows(last - 1..last)?, halos[1].view()], &mut next)?;
        std::mem::swap(&mut u, &mut next);
    }
    u.slice_move(s![.., 1..-1])
}

/// Rank 0 collects the bands, and writes them.
fn save(group: &Group, own: &Array<f64>, path: &str) -> Result<()> {
    if group.rank() > 0 {
        return group.send(own, 0);
    }
    let mut field = Array::zeros([SIDE, SIDE])?;
    field.slice_mut(s![band(group, 0)])?.copy_from(own)?;
    for rank in 1..group.size() {
        group.receive(&mut field.slice_mut(s![band(group, rank)])?, rank)?;
    }
    field.save_npy(path)
}

fn main() -> Result<()> {
    xp::mpi::run(|world| {
        let group = &Group::new(world)?;
        assert!(2 * group.size() <= SIDE, "each rank needs two rows");
        let (rank, rows, u) = (group.rank(), band(group, group.rank()), simulate(group)?);
        let heat =
            group.all_reduce(&u.sum(..)?, Op::Sum)?.item()? / ((SIDE + 1) * (SIDE + 1)) as f64;
        let error = largest_difference(&u, exact(rows.clone(), STEPS)?)?;
        let error = group.all_reduce(&error, Op::Max)?.item()?;
        if let Some(path) = std::env::args().nth(1) {
            save(group, &u, &path)?;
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
