//! Stencils: with neighbours in a fused function, and on the CPU as a `#[kernel]` beside a loop written by hand.

use std::hint::black_box;

use rayon::prelude::*;
use xp::Boundary::Wrap;
use xp::{Array, Launch, Result, View, coordinate, gpu, neighbour};

use crate::data::random;
use crate::timing::Bench;

#[xp::fuse]
fn periodic_3d(u: f32) -> f32 {
    neighbour(u, 0, -1, Wrap)
        + neighbour(u, 0, 1, Wrap)
        + neighbour(u, 1, -1, Wrap)
        + neighbour(u, 1, 1, Wrap)
        + neighbour(u, 2, -1, Wrap)
        + neighbour(u, 2, 1, Wrap)
        - 6.0 * u
}

#[xp::fuse]
fn periodic_2d(u: f32) -> f32 {
    neighbour(u, 0, -1, Wrap)
        + neighbour(u, 0, 1, Wrap)
        + neighbour(u, 1, -1, Wrap)
        + neighbour(u, 1, 1, Wrap)
        - 4.0 * u
}

#[xp::fuse]
fn twice_2d(u: f32) -> f32 {
    periodic_2d(periodic_2d(u))
}

#[xp::fuse]
fn gathered_2d(u: f32, grid: View<f32, 2>) -> f32 {
    let (row, column, [rows, columns]) = (coordinate(u, 0), coordinate(u, 1), grid.shape());
    let (above, below) =
        (if row == 0 { rows } else { row } - 1, if row + 1 == rows { 0 } else { row + 1 });
    let (left, right) = (
        if column == 0 { columns } else { column } - 1,
        if column + 1 == columns { 0 } else { column + 1 },
    );
    grid[[above, column]] + grid[[below, column]] + grid[[row, left]] + grid[[row, right]] - 4.0 * u
}

/// The periodic Laplacian at one flat position of a grid in C order.
fn laplacian_at(u: impl Fn(usize) -> f32, shape: &[usize], at: usize) -> f32 {
    let (mut sum, mut stride) = (0.0, 1);
    for &extent in shape.iter().rev() {
        let own = at / stride % extent;
        let around = [extent - 1, 1]
            .map(|step| u(at - own * stride + (own + step) % extent * stride) - u(at));
        (sum, stride) = (sum + around[0] + around[1], stride * extent);
    }
    sum
}

/// Times a function that applies the Laplacian once or twice.
fn row(
    bench: &Bench,
    id: &str,
    shape: &[usize],
    is_twice: bool,
    call: impl Fn(&Array<f32>) -> Result<Array<f32>>,
) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let u = random::<f32>(shape)?;
    let (host, found) = (u.to_vec()?, call(&u)?.to_vec()?);
    let once = |at| laplacian_at(|at| host[at], shape, at);
    let expected = |at| if is_twice { laplacian_at(once, shape, at) } else { once(at) };
    let is_right = (0..host.len()).step_by(1021).all(|at| (found[at] - expected(at)).abs() < 1e-4);
    assert!(is_right, "{id}: the result is wrong");
    bench.time(id, 8 * host.len(), || call(&u))
}

pub fn rows(bench: &Bench) -> Result<()> {
    let (planes, side) = (if bench.on_gpu() { 512 } else { 32 }, bench.sizes().1);
    row(bench, "stencil/periodic-3d", &[planes, 512, 512], false, |u| periodic_3d(u))?;
    row(bench, "stencil/periodic-2d", &[side, side], false, |u| periodic_2d(u))?;
    row(bench, "stencil/twice-2d", &[side, side], true, |u| twice_2d(u))?;
    row(bench, "stencil/gathered-2d", &[side, side], false, |u| gathered_2d(u, u))
}

#[xp::device]
fn five_points(u: &[f32], side: usize, row: usize, column: usize) -> f32 {
    let at = row * side + column;
    if row == 0 || column == 0 || row + 1 == side || column + 1 == side {
        return u[at];
    }
    u[at] + 0.1 * (u[at - 1] + u[at + 1] + u[at - side] + u[at + side] - 4.0 * u[at])
}

#[xp::kernel]
fn heat(u: &[f32], next: &mut [f32], side: usize) {
    let [column, row, _] = gpu::position();
    if row < side && column < side {
        next[row * side + column] = five_points(u, side, row, column);
    }
}

pub fn rayon_rows(bench: &Bench) -> Result<()> {
    let side = bench.sizes().1;
    for (id, block) in [("rayon/kernel-stencil", [256, 1]), ("rayon/kernel-stencil-tiles", [32, 8])]
    {
        if !bench.wants(id) {
            continue;
        }
        let (u, mut next) = (random::<f32>(&[side, side])?, Array::zeros([side, side])?);
        let (host, mut expected) = (u.to_vec()?, vec![0.0; side * side]);
        let by_hand = || {
            expected.par_chunks_mut(side).enumerate().for_each(|(row, next)| {
                next.iter_mut()
                    .enumerate()
                    .for_each(|(column, next)| *next = five_points(&host, side, row, column));
            });
            black_box(&expected);
        };
        let launch = Launch::grid([side / block[0], side / block[1]]).block(block);
        bench.beside_rayon(id, || heat(launch, &u, &mut next, side), by_hand)?;
        assert!(next.to_vec()? == expected, "{id}: the result is wrong");
    }
    Ok(())
}
