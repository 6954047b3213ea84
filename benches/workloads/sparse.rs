//! Sparse matrices. benches/peers/sparse.py makes the same ones.

use xp::sparse::CsrMatrix;
use xp::{Array, Result};

use crate::data::random;
use crate::timing::Bench;

/// The rows and the columns of a square matrix's triplets.
type Positions = (Vec<i32>, Vec<i32>);

/// 32 well-mixed bits.
fn mixed(seed: usize) -> usize {
    let bits = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as usize
}

/// The five-point stencil on a square grid.
fn laplacian(side: usize) -> Positions {
    let stencil = |at: usize| {
        let (down, across) = (at / side, at % side);
        let near = [
            (down > 0).then(|| at - side),
            (across > 0).then(|| at - 1),
            Some(at),
            (across + 1 < side).then_some(at + 1),
            (down + 1 < side).then_some(at + side),
        ];
        near.into_iter().flatten().map(move |column| (at as i32, column as i32))
    };
    (0..side * side).flat_map(stencil).unzip()
}

/// Triplets in random columns, and in the row that `row` makes of two random numbers.
fn scattered(size: usize, count: usize, row: impl Fn(usize, usize) -> usize) -> Positions {
    let position = |at| (row(mixed(3 * at), mixed(3 * at + 1)), mixed(3 * at + 2));
    (0..count)
        .map(position)
        .map(|(row, column)| ((row % size) as i32, (column % size) as i32))
        .unzip()
}

pub fn rows(bench: &Bench) -> Result<()> {
    let (m, side) = bench.sizes();
    let (grid, nodes) = (side / 2, 4 * m);
    let uniform = |count| scattered(m, count, |any, _| any);
    // The row of rank r has about 1/r of the first one's triplets. The factor spreads the ranks.
    let by_rank = |any, shift| ((any % nodes) >> (shift % 22)) * 40_503;
    row(bench, "sparse/laplacian", grid * grid, Timed::Product, || laplacian(grid))?;
    row(bench, "sparse/uniform", m, Timed::Product, || uniform(64 * m))?;
    row(bench, "sparse/power-law", nodes, Timed::Product, || scattered(nodes, 64 * m, by_rank))?;
    row(bench, "sparse/build", m, Timed::Building, || uniform(16 * m))
}

enum Timed {
    Product,
    Building,
}

/// Checks a product against a loop over the triplets. The bytes count each array once.
fn row(
    bench: &Bench,
    id: &str,
    size: usize,
    timed: Timed,
    positions: impl Fn() -> Positions,
) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let (rows, columns) = positions();
    let (data, x) = (random::<f32>(&[rows.len()])?, random::<f32>(&[size])?);
    let (mut expected, factors) = (vec![0.0; size], x.to_vec()?);
    for ((&row, &column), value) in rows.iter().zip(&columns).zip(data.to_vec()?) {
        expected[row as usize] += f64::from(value) * f64::from(factors[column as usize]);
    }
    let (rows, columns) = (Array::from_vec(rows)?, Array::from_vec(columns)?);
    let build = || CsrMatrix::from_triplets([size; 2], &data, &rows, &columns);
    let matrix = build()?;
    let near =
        |(found, expected): (f32, f64)| (f64::from(found) - expected).abs() <= 1e-4 * expected;
    let is_right = matrix.dot(&x)?.to_vec()?.into_iter().zip(expected).all(near);
    assert!(is_right, "{id}: the result is wrong");
    let stored = 8 * matrix.nnz() + 4 * size;
    match timed {
        Timed::Product => bench.time(id, stored + 8 * size, || matrix.dot(&x)),
        Timed::Building => bench.time(id, stored + 12 * data.len(), build),
    }
}
