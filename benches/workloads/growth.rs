//! Jobs whose time must grow no faster than their size. Each row is the time for one item, at two sizes. For the array operations it is
//! the time for a million values, and they also print the memory that they take for one value.

use std::io::Cursor;
use std::time::Instant;

use xp::filter::{Boundary, Interpolation, Overlap};
use xp::sparse::{CsrMatrix, Iterative};
use xp::{Array, Graph, NpzReader, NpzWriter, REST, Result, Rng, Side, s};

use crate::timing::{Bench, report};

pub fn rows(bench: &Bench) -> Result<()> {
    let x = Array::<f32>::ones(4)?;
    pair(bench, "growth/capture", 20_000, |count| {
        let start = Instant::now();
        let (graph, kept) =
            Graph::capture(|| Ok((0..count).map(|_| &x + 1.0).collect::<Vec<_>>()))?;
        let seconds = start.elapsed().as_secs_f64();
        graph.replay()?;
        assert_eq!(kept[count - 1].to_vec()?, [2.0; 4]);
        Ok(seconds)
    })?;
    pair(bench, "growth/npz", 70_000, |count| {
        let (names, mut file): (Vec<_>, _) =
            ((0..count).map(|at| format!("x{at}")).collect(), Vec::new());
        names
            .iter()
            .fold(NpzWriter::new(), |all, name| all.array(name, &x))
            .write(Cursor::new(&mut file))?;
        let start = Instant::now();
        let mut archive = NpzReader::new(Cursor::new(&file))?;
        for name in &names {
            assert_eq!(archive.by_name::<f32>(name)?.len(), 4);
        }
        Ok(start.elapsed().as_secs_f64())
    })?;
    operations(bench)
}

type Operation = fn(&Array<f32>) -> Result<()>;

fn squares(x: &Array<f32>) -> Result<xp::ArrayView<'_, f32>> {
    x.view().reshape([REST, 16, 16])
}

fn image(x: &Array<f32>) -> Result<xp::ArrayView<'_, f32>> {
    x.view().reshape([REST, 4096])
}

/// A matrix with these values and 4 entries in each row, next to the diagonal.
fn banded(x: &Array<f32>) -> Result<CsrMatrix<f32>> {
    let (at, rows) = (Array::<i32>::arange(x.len())?, x.len() / 4);
    CsrMatrix::from_triplets([rows; 2], x, &at >> 2, ((&at >> 2) + (&at & 3)) % rows as i32)
}

/// Each takes uniform values. The numbers are how many, in the peers' "M", as in the other rows of the benchmark.
const OPERATIONS: [(&str, usize, Operation); 18] = [
    ("histogram", 64, |x| x.histogram(256).map(drop)),
    ("median", 64, |x| x.median(..).map(drop)),
    ("unique", 64, |x| x.unique().map(drop)),
    ("nanmean", 64, |x| x.nanmean(..).map(drop)),
    ("repeat", 64, |x| x.repeat(2, 0).map(drop)),
    ("topk", 64, |x| x.topk(50, 0).map(drop)),
    ("searchsorted", 64, |x| {
        Array::linspace(0.0, 1.0, 1 << 20)?.searchsorted(x, Side::Left).map(drop)
    }),
    ("convolve", 16, |x| {
        image(x)?
            .convolve(image(x)?.slice(s![..9, ..9])?, Overlap::Same(Boundary::Reflect))
            .map(drop)
    }),
    ("median-filter", 16, |x| image(x)?.median_filter(5, Boundary::Reflect).map(drop)),
    ("zoom", 16, |x| image(x)?.zoom(2.0, Interpolation::Linear).map(drop)),
    ("cholesky", 4, |x| (squares(x)? + Array::<f32>::eye(16)? * 16.0).cholesky().map(drop)),
    ("qr", 4, |x| squares(x)?.qr().map(drop)),
    ("svd", 4, |x| squares(x)?.svd().map(drop)),
    ("eigh", 4, |x| squares(x)?.eigh().map(drop)),
    ("lstsq", 4, |x| x.view().reshape([REST, 16])?.lstsq(x.slice(s![..;16])?, None).map(drop)),
    ("einsum", 16, |x| {
        xp::einsum("bij,bjk,kl->bil", [squares(x)?, squares(x)?, squares(x)?.slice_move(s![0])?])
            .map(drop)
    }),
    ("sparse-product", 4, |x| banded(x).and_then(|a| a.matmul(&a)).map(drop)),
    ("gmres", 4, |x| {
        Iterative::new(&banded(x)?)
            .max_iterations(20)
            .allow_unconverged()
            .gmres(x.slice(s![..;4])?)
            .map(drop)
    }),
];

fn operations(bench: &Bench) -> Result<()> {
    let unit = if bench.on_gpu() { 1 << 20 } else { 1 << 15 };
    for (name, size, operation) in OPERATIONS {
        pair(bench, &format!("growth/{name}"), 10 * size * unit, |count| {
            let x = Rng::new(1).uniform(0f32, 1.0, count)?;
            // What the pool holds after a call is the most that the call has needed.
            bench.device.release_memory()?;
            let before = bench.device.pool_usage()?.total_bytes;
            operation(&x)?;
            let taken = bench.device.pool_usage()?.total_bytes.saturating_sub(before);
            eprintln!("growth/{name}-{count}: {:.1} bytes a value", taken as f64 / count as f64);
            bench.device.synchronize()?;
            Ok(1e6 * bench.batch(1, &mut || operation(&x))?)
        })?;
    }
    Ok(())
}

/// Runs `job`, which gives its own time, on a tenth of `count` items and on all.
fn pair(bench: &Bench, id: &str, count: usize, job: impl Fn(usize) -> Result<f64>) -> Result<()> {
    for count in [count / 10, count].into_iter().filter(|_| bench.wants(id)) {
        let seconds = (0..3).map(|_| Ok(job(count)? / count as f64)).collect::<Result<_>>()?;
        report(&format!("{id}-{count}"), "xp", seconds, None);
    }
    Ok(())
}
