//! The arrays' own operations, scans and sorts.

use ndarray::{Array1, ArrayD, ArrayViewD, Axis, Zip, arr0, concatenate};
use xp::{Array, Element, Result, Rng, concatenate as join, f16, ops};

use crate::data::{on_host, random};
use crate::timing::Bench;

/// Checks `call` on `N` arrays of one shape against `expected` of the same values, and times it.
fn row<Y: Element, const N: usize>(
    bench: &Bench,
    (id, shape): (&str, &[usize]),
    call: impl Fn([&Array<f32>; N]) -> Result<Array<Y>>,
    expected: impl Fn([ArrayViewD<f64>; N]) -> ArrayD<f64>,
) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let inputs = (0..N).map(|_| random::<f32>(shape)).collect::<Result<Vec<_>>>()?;
    let hosts =
        inputs.iter().map(|x| Ok(on_host(x)?.mapv(f64::from))).collect::<Result<Vec<_>>>()?;
    let inputs = std::array::from_fn(|at| &inputs[at]);
    let (found, expected) =
        (on_host(&call(inputs)?)?, expected(std::array::from_fn(|at| hosts[at].view())));
    let tolerance =
        if ["scan/", "op/"].iter().any(|kind| id.starts_with(kind)) { 1e-4 } else { 0.0 };
    let near =
        |found: &Y, expected: &f64| (found.cast::<f64>() - expected).abs() <= tolerance * expected;
    assert!(Zip::from(&found).and(&expected).all(near), "{id}: the result is wrong");
    bench.time(id, 4 * N * inputs[0].len() + size_of::<Y>() * found.len(), || call(inputs))
}

/// Applies `change` to a copy of each row.
fn by_rows(x: ArrayViewD<f64>, change: impl Fn(&mut [f64])) -> ArrayD<f64> {
    let mut y = x.to_owned();
    y.rows_mut().into_iter().for_each(|row| change(row.into_slice().expect("it is contiguous")));
    y
}

fn places(row: &mut [f64]) {
    let mut pairs: Vec<_> =
        row.iter().enumerate().map(|(at, value)| (value.to_bits(), at)).collect();
    pairs.sort_unstable();
    row.iter_mut().zip(pairs).for_each(|(place, pair)| *place = pair.1 as f64);
}

pub fn rows(bench: &Bench) -> Result<()> {
    let (m, side) = bench.sizes();
    let (flat, square) = (&[64 * m][..], &[side, side][..]);
    for (id, shape, axis) in [
        ("scan/all", flat, 0),
        ("scan/rows", square, 1),
        ("scan/columns", square, 0),
        ("scan/short-rows", &[16 * m, 3], 1),
        ("scan/few-columns", &[4 * m, 16], 0),
        ("scan/few-rows", &[8, 8 * m], 0),
    ] {
        let sums = |[x]: [ArrayViewD<f64>; 1]| {
            let mut y = x.to_owned();
            y.accumulate_axis_inplace(Axis(axis), |before, sum| *sum += before);
            y
        };
        row(bench, (id, shape), |[x]| x.cumsum(axis), sums)?;
    }
    for sort in [("sort/all", flat), ("sort/rows", square), ("sort/short-rows", &[m, 64])] {
        let sorted = |row: &mut [f64]| row.sort_unstable_by(f64::total_cmp);
        row(bench, sort, |[x]| x.sorted(-1), |[x]| by_rows(x, sorted))?;
    }
    row(bench, ("sort/indices", flat), |[x]| x.argsort(-1), |[x]| by_rows(x, places))?;

    row(bench, ("op/add", flat), |[x, y]| Ok(x + y), |[x, y]| &x + &y)?;
    row(bench, ("op/exp", flat), |[x]| x.exp(), |[x]| x.exp())?;
    let less =
        |[x, y]: [ArrayViewD<f64>; 2]| Zip::from(x).and(y).map_collect(|x, y| f64::from(x < y));
    row(bench, ("op/less", flat), |[x, y]| ops::lt(x, y), less)?;
    row(bench, ("op/cast", flat), |[x]| x.cast::<f16>(), |[x]| x.mapv(|x| f16::of(x).cast()))?;
    let joined = |pair: [ArrayViewD<f64>; 2]| concatenate(Axis(1), &pair).expect("they fit");
    row(bench, ("op/concatenate", square), |pair| join(pair, 1), joined)?;
    row(bench, ("op/sum", flat), |[x]| x.sum(..), |[x]| arr0(x.sum()).into_dyn())?;
    let first_greatest = |[x]: [ArrayViewD<f64>; 1]| {
        x.map_axis(Axis(1), |row| {
            (0..side).rev().max_by_key(|&at| row[at].to_bits()).unwrap_or(0) as f64
        })
    };
    row(bench, ("op/argmax", square), |[x]| x.argmax(1), first_greatest)?;
    row(bench, ("op/var", square), |[x]| x.var(0, 0), |[x]| x.var_axis(Axis(0), 0.0))?;
    row(bench, ("op/norm", flat), |[x]| x.norm(..), |[x]| arr0(x.pow2().sum().sqrt()).into_dyn())?;
    let short_rows = &[m, 64][..];
    row(bench, ("op/prod", short_rows), |[x]| x.prod(1), |[x]| x.product_axis(Axis(1)))?;
    let products = |row: &mut [f64]| (1..row.len()).for_each(|at| row[at] *= row[at - 1]);
    row(bench, ("op/cumprod", short_rows), |[x]| x.cumprod(1), |[x]| by_rows(x, products))?;
    row(bench, ("op/dot", flat), |[x, y]| x.dot(y), |[x, y]| arr0((&x * &y).sum()).into_dyn())?;
    let above = |[x]: [ArrayViewD<f64>; 1]| {
        Array1::from_iter(x.iter().copied().filter(|&x| x > 1.0)).into_dyn()
    };
    row(bench, ("op/mask", flat), |[x]| x.masked_select(ops::gt(x, 1.0)?), above)?;
    draws(bench, "op/uniform", 1.0 / 12.0, |rng| rng.uniform(0.0, 1.0, flat))?;
    draws(bench, "op/normal", 1.0, |rng| rng.normal(0.0, 1.0, flat))
}

fn draws(
    bench: &Bench,
    id: &str,
    variance: f32,
    draw: impl Fn(&mut Rng) -> Result<Array<f32>>,
) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let mut rng = Rng::new(1);
    let first = draw(&mut rng)?;
    assert!((first.var(.., 0)?.item()? / variance - 1.0).abs() < 0.01, "{id}: the result is wrong");
    bench.time(id, 4 * first.len(), || draw(&mut rng))
}
