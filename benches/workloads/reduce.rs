//! The reduction rows.

use std::hint::black_box;

use ndarray::Axis;
use rayon::prelude::*;
use xp::{Array, ArrayView, Element, ReductionKernel, Result, f16};

use crate::data::{on_host, random};
use crate::timing::Bench;

fn kernel(inputs: &str, [map, reduce, post]: [&str; 3]) -> Result<ReductionKernel> {
    ReductionKernel::new(inputs, "Y y", map, reduce, post, "0", "workload")
}

fn l2() -> Result<ReductionKernel> {
    kernel("Y x", ["x * x", "a + b", "y = sqrt(a)"])
}

/// The sums of `map` over `axes`, which ascend, of values in C order.
fn sums<T: Copy>(x: &[T], shape: &[usize], axes: &[usize], map: fn(T) -> f64) -> Vec<f64> {
    let (&axis, others) = axes.split_last().expect("some axis is reduced");
    let (extent, inner) = (shape[axis], shape[axis + 1..].iter().product());
    let mut totals = vec![0.0; x.len() / extent];
    for (totals, plane) in totals.chunks_mut(inner).zip(x.chunks(extent * inner)) {
        for row in plane.chunks(inner) {
            totals.iter_mut().zip(row).for_each(|(total, &x)| *total += map(x));
        }
    }
    let left = [&shape[..axis], &shape[axis + 1..]].concat();
    if others.is_empty() { totals } else { sums(&totals, &left, others, |sum| sum) }
}

/// Checks the result of `call`, and times it.
fn row<Y: Element>(
    bench: &Bench,
    (id, bytes_read): (&str, usize),
    expected: impl IntoIterator<Item = f64>,
    widen: fn(Y) -> f64,
    call: impl Fn() -> Result<Array<Y>>,
) -> Result<()> {
    let found = call()?.to_vec()?;
    let tolerance = if size_of::<Y>() == 2 { 1e-3 } else { 1e-5 };
    let near =
        |(&found, expected): (&Y, f64)| (widen(found) - expected).abs() <= tolerance * expected;
    assert_eq!(found.iter().zip(expected).filter(|&pair| near(pair)).count(), found.len(), "{id}");
    bench.time(id, bytes_read + size_of_val(&found[..]), call)
}

fn norms_of(
    bench: &Bench,
    id: &str,
    x: ArrayView<f32>,
    host: &[f32],
    axes: &[usize],
) -> Result<()> {
    let (l2, squares) = (l2()?, sums(host, x.shape(), axes, |x| f64::from(x).powi(2)));
    row(bench, (id, 4 * x.len()), squares.into_iter().map(f64::sqrt), f32::into, || {
        l2.axis(axes).call(&x)
    })
}

fn norms(bench: &Bench, id: &str, shape: &[usize], axes: &[usize]) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let x = random::<f32>(shape)?;
    norms_of(bench, id, x.view(), &x.to_vec()?, axes)
}

/// The sum of `x * w`, with the axes of `w` reversed if it is `transposed`.
fn dot(
    bench: &Bench,
    id: &str,
    shapes: [&[usize]; 2],
    transposed: bool,
    axes: &[usize],
) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let (x, w) = (random::<f32>(shapes[0])?, random::<f32>(shapes[1])?);
    let (view, host) = match transposed {
        true => (w.t(), on_host(&w)?.reversed_axes()),
        false => (w.view(), on_host(&w)?),
    };
    let (xs, host) = (x.to_vec()?, host.broadcast(shapes[0]).expect("the shapes fit"));
    let products: Vec<_> = xs.iter().zip(host.as_standard_layout()).map(|(x, w)| x * w).collect();
    let dot = kernel("Y x, Y w", ["x * w", "a + b", "y = a"])?;
    let (expected, bytes) = (sums(&products, shapes[0], axes, f64::from), 4 * (x.len() + w.len()));
    row(bench, (id, bytes), expected, f32::into, || dot.axis(axes).call((&x, &view)))
}

/// Those that the peers run too.
pub fn peers_rows(bench: &Bench) -> Result<()> {
    let (m, n) = bench.sizes();
    norms(bench, "reduce/all-5m", &[5_000_000], &[0])?;
    norms(bench, "reduce/all", &[128 * m], &[0])?;
    norms(bench, "reduce/rows", &[n, n], &[1])?;
    norms(bench, "reduce/columns", &[n, n], &[0])?;
    norms(bench, "reduce/short-rows", &[16 * m, 3], &[1])?;
    norms(bench, "reduce/few-rows", &[8, 8 * m], &[1])?;
    norms(bench, "reduce/few-columns", &[4 * m, 16], &[0])?;
    norms(bench, "reduce/middle", &[m >> 12, 512, 512], &[1])?;
    norms(bench, "reduce/per-channel", &[m >> 14, 256, 56, 56], &[0, 2, 3])?;
    dot(bench, "reduce/dot", [&[64 * m]; 2], false, &[0])?;
    if bench.wants("reduce/max-u8") {
        let (max, x) = (kernel("Y x", ["x", "max(a, b)", "y = a"])?, random::<u8>(&[256 * m])?);
        let expected = x.to_vec()?.into_iter().max().map(f64::from);
        row(bench, ("reduce/max-u8", x.len()), expected, u8::into, || max.call(&x))?;
    }
    norms(bench, "call/reduce", &[32, 32], &[1])
}

/// The sums of `X` as `Y`, accumulated in the C++ type `wide`.
fn typed<X: Element + Into<f64>, Y: Element + Into<f64>>(
    bench: &Bench,
    id: &str,
    (shape, axis): (&[usize], usize),
    wide: &str,
) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let (sum, x) = (kernel("X x", ["x", "a + b", "y = a"])?.reduce_type(wide), random::<X>(shape)?);
    let expected = sums(&x.to_vec()?, shape, &[axis], X::into);
    row(bench, (id, x.len() * size_of::<X>()), expected, Y::into, || sum.axis(axis).call(&x))
}

fn argmax(bench: &Bench, id: &str, shape: &[usize], axis: usize) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let better = "b.value > a.value || (b.value == a.value && b.at < a.at) ? b : a";
    let argmax =
        ReductionKernel::new("T x", "int32 y", "(Best{x, _J})", better, "y = a.at", "", "argmax")?
            .reduce_type("Best")
            .preamble("struct Best { T value; IndexT at; };");
    let x = random::<f32>(shape)?;
    let expected = on_host(&x)?.map_axis(Axis(axis), |lane| {
        let most = lane.fold(0.0, |most, &x| x.max(most));
        lane.iter().position(|&x| x == most).expect("the lane has its maximum") as f64
    });
    row(bench, (id, 4 * x.len()), expected, i32::into, || argmax.axis(axis).call(&x))
}

/// Other dtypes, awkward layouts and struct accumulators.
pub fn other_rows(bench: &Bench) -> Result<()> {
    let (m, n) = bench.sizes();
    typed::<f16, f16>(bench, "fold/rows-f16", (&[2 * n, n], 1), "float")?;
    typed::<f16, f16>(bench, "fold/columns-f16", (&[n, 2 * n], 0), "float")?;
    typed::<f64, f64>(bench, "fold/columns-f64", (&[n, n / 2], 0), "double")?;
    typed::<u8, u32>(bench, "fold/columns-u8", (&[2 * n, 2 * n], 0), "Y")?;
    typed::<u8, u32>(bench, "fold/odd-rows-u8", (&[2 * n, 2 * n + 1], 1), "Y")?;
    typed::<u8, u32>(bench, "fold/odd-columns-u8", (&[2 * n, 2 * n + 1], 0), "Y")?;
    typed::<u8, u32>(bench, "fold/channels-u8", (&[64 * m, 3], 0), "Y")?;
    typed::<u8, u16>(bench, "fold/pixels-u8", (&[64 * m, 3], 1), "Y")?;
    norms(bench, "fold/points", &[m / 4, 100, 3], &[1])?;
    norms(bench, "fold/small-planes", &[m >> 9, 512, 7, 7], &[0, 2, 3])?;
    norms(bench, "fold/outer-and-inner", &[2 * m, 16, 2], &[0, 2])?;
    dot(bench, "fold/matrix-vector", [&[n, n], &[n]], false, &[1])?;
    dot(bench, "fold/vector-matrix", [&[n, n], &[n, 1]], false, &[0])?;
    dot(bench, "fold/rows-by-columns", [&[n, n]; 2], true, &[1])?;
    dot(bench, "fold/all-transposed", [&[n, n]; 2], true, &[0, 1])?;
    argmax(bench, "fold/argmax-rows", &[n, n], 1)?;
    argmax(bench, "fold/argmax-columns", &[n, n], 0)
}

/// The shapes of benches/peers/workloads.py's `SWEEP`.
pub fn sweep(bench: &Bench) -> Result<()> {
    let bits = (64 * bench.sizes().0).ilog2();
    let mut data = None;
    for (kind, k, axis) in ["even", "odd"]
        .into_iter()
        .flat_map(|kind| (0..=bits).flat_map(move |k| [(kind, k, 0), (kind, k, 1)]))
    {
        let id = format!("sweep/{kind}-{axis}-{k:02}");
        if !bench.wants(&id) {
            continue;
        }
        let (all, host) = match &data {
            Some(data) => data,
            None => {
                let all = random::<f32>(&[(1 << bits) + (2 << (bits / 2))])?;
                let host = all.to_vec()?;
                data.insert((all, host))
            }
        };
        let [rows, columns] = match kind {
            "even" => [1 << k, 1 << (bits - k)],
            _ if 2 * k <= bits => odd_extents(k, bits),
            _ => {
                let [short, long] = odd_extents(bits - k, bits);
                [long, short]
            }
        };
        let x = all.slice(xp::s![..rows * columns])?.reshape([rows, columns])?;
        norms_of(bench, &id, x, &host[..rows * columns], &[axis])?;
    }
    Ok(())
}

/// The first is just above 2^k, or 1, and the product is near 2^bits.
fn odd_extents(k: u32, bits: u32) -> [usize; 2] {
    let short = 1 << k | 1;
    [short, ((1 << bits) / short) | 1]
}

/// Hand-written loops beside the CPU's schedule.
pub fn rayon_rows(bench: &Bench) -> Result<()> {
    let n = bench.sizes().1;
    if !bench.wants("rayon/row-norms") {
        return Ok(());
    }
    let (l2, x) = (l2()?, random::<f32>(&[n, n])?);
    let host = x.to_vec()?;
    let norm = |row: &[f32]| {
        let mut sums = [0.0; 32];
        for run in row.as_chunks::<32>().0 {
            sums.iter_mut().zip(run).for_each(|(sum, x)| *sum += x * x);
        }
        sums.iter().sum::<f32>().sqrt()
    };
    let by_hand = || black_box(host.par_chunks(n).map(norm).collect::<Vec<_>>());
    bench.beside_rayon("rayon/row-norms", || l2.axis(1).call::<Array<f32>>(&x), by_hand)
}
