//! Histograms, order statistics, contractions and filters of images. Each result is checked against one that comes by another way.

use xp::filter::{Boundary, Interpolation, Overlap};
use xp::ops::{self, Tolerance};
use xp::{Array, ArrayBase, Element, Pad, Result, Rng, Side, einsum, s};

use crate::timing::Bench;

fn assert_same<T: Element, O, P>(
    id: &str,
    found: &ArrayBase<T, O>,
    expected: &ArrayBase<T, P>,
) -> Result<()> {
    let tolerance = Tolerance { rtol: 1e-5, atol: 0.0, equal_nan: false };
    assert!(
        found.shape() == expected.shape() && ops::allclose(found, expected, tolerance)?,
        "{id}: the result is wrong"
    );
    Ok(())
}

fn uniform(seed: u64, shape: &[usize]) -> Result<Array<f32>> {
    Rng::new(seed).uniform(0.0, 1.0, shape)
}

/// Checks and times a call on one array. `bytes` are those that it must move for each element.
fn row<Y: Element>(
    bench: &Bench,
    (id, shape, bytes): (&str, &[usize], usize),
    call: impl Fn(&Array<f32>) -> Result<Array<Y>>,
    expected: impl Fn(&Array<f32>) -> Result<Array<Y>>,
) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let x = uniform(1, shape)?;
    assert_same(id, &call(&x)?, &expected(&x)?)?;
    bench.time(id, bytes * x.len(), || call(&x))
}

fn median_by_sorting(x: &Array<f32>) -> Result<Array<f32>> {
    let half = x.shape()[x.ndim() - 1] / 2;
    x.sorted(-1)?.slice(s![..., half - 1..=half])?.mean(-1)
}

pub fn rows(bench: &Bench) -> Result<()> {
    let (m, side) = bench.sizes();
    let flat = &[64 * m][..];
    row(
        bench,
        ("data/histogram", flat, 4),
        |x| Ok(x.histogram(256)?.0),
        |x| {
            let inner = x.histogram(256)?.1.slice_move(s![1..-1])?;
            inner.searchsorted(x, Side::Right)?.bincount(256)
        },
    )?;
    row(bench, ("data/median", flat, 4), |x| x.median(..), median_by_sorting)?;
    row(bench, ("data/row-medians", &[side, side], 4), |x| x.median(1), median_by_sorting)?;
    row(bench, ("data/unique", flat, 4), |x| x.unique(), |x| Ok(x.unique_all()?.values))?;
    row(bench, ("data/nanmean", flat, 4), |x| x.nanmean(..), |x| x.mean(..))?;
    row(
        bench,
        ("data/repeat", flat, 12),
        |x| x.repeat(2, 0),
        |x| xp::stack([x, x], 1)?.reshape(xp::REST),
    )?;
    row(
        bench,
        ("data/topk", &[128_256], 4),
        |x| Ok(x.topk(50, 0)?.0),
        |x| x.sorted_descending(0)?.slice_move(s![..50]),
    )?;
    if bench.wants("data/searchsorted") {
        // These are the multiples of a power of two, so a product tells each value's place.
        let table = Array::<f32>::arange(m)? / m as f32;
        row(
            bench,
            ("data/searchsorted", flat, 12),
            |x| table.searchsorted(x, Side::Left),
            |x| (x * m as f32).ceil()?.cast(),
        )?;
    }
    if bench.wants("data/einsum") {
        let n = side / 32;
        let (b, c) = (uniform(2, &[n; 3])?, uniform(3, &[n; 2])?);
        row(
            bench,
            ("data/einsum", &[n; 3], 12),
            |a| einsum("bij,bjk,kl->bil", [a, &b, &c]),
            |a| a.matmul(&b)?.matmul(&c),
        )?;
    }
    image_rows(bench, side / 2)
}

fn image_rows(bench: &Bench, side: usize) -> Result<()> {
    let (image, edge) = (&[side; 2][..], Boundary::Reflect);
    if bench.wants("data/convolve") {
        let (weights, same) = (uniform(2, &[9, 9])?, Overlap::Same(edge));
        row(
            bench,
            ("data/convolve", image, 8),
            |x| x.convolve(&weights, same),
            |x| x.fftconvolve(&weights, same),
        )?;
    }
    row(
        bench,
        ("data/median-filter", image, 8),
        |x| x.median_filter(5, edge),
        |x| {
            let pitch = side as isize + 4;
            x.pad([(2, 2)], Pad::Symmetric)?
                .as_strided([side, side, 5, 5], [pitch, 1, pitch, 1], 0)?
                .median([2, 3])
        },
    )?;
    row(
        bench,
        ("data/zoom", image, 20),
        |x| x.zoom(2.0, Interpolation::Linear),
        |x| {
            let line = Array::linspace(0.0, side as f64 - 1.0, 2 * side)?;
            let points = xp::stack(xp::meshgrid([&line, &line], xp::MeshIndex::IJ)?, 0)?;
            x.map_coordinates(points, Interpolation::Linear, edge)
        },
    )
}
