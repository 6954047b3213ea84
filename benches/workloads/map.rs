//! The elementwise rows.

use std::hint::black_box;
use std::ops::Add;

use ndarray::{ArrayViewD, Axis};
use rayon::prelude::*;
use xp::{Array, ArrayView, Complex32, ElementwiseKernel, Result, f16, s};

use crate::data::{Checked, check, on_host, random};
use crate::timing::Bench;

type Snippet = [&'static str; 3];

const SAXPY: Snippet = ["T x, T y", "T z", "z = 2.5f * x + y"];
const BRANCH: Snippet =
    ["float32 x, float32 y", "float32 z", "if (x - 0.1f > y) z = x * y; else z = x + y"];

fn saxpy(x: f32, y: f32) -> f32 {
    2.5 * x + y
}

fn branch(x: f32, y: f32) -> f32 {
    if x - 0.1 > y { x * y } else { x + y }
}

fn kernel([inputs, outputs, operation]: Snippet) -> Result<ElementwiseKernel> {
    ElementwiseKernel::new(inputs, outputs, operation, "workload")
}

/// The views that are taken of a workload's two inputs.
#[derive(Clone, Copy)]
enum Views {
    Whole,
    /// The axes of the first, in this order.
    Permuted(&'static [usize]),
    Interior,
}

impl Views {
    fn of<'a, T>(
        self,
        x: &'a Array<T>,
        y: &'a Array<T>,
    ) -> Result<(ArrayView<'a, T>, ArrayView<'a, T>)> {
        Ok(match self {
            Self::Whole => (x.view(), y.view()),
            Self::Permuted(axes) => (x.view().permute(axes)?, y.view()),
            Self::Interior => (x.slice(s![1..-1, 1..-1])?, y.slice(s![2.., 2..])?),
        })
    }

    fn on_host<'a, T>(
        self,
        x: ArrayViewD<'a, T>,
        y: ArrayViewD<'a, T>,
    ) -> (ArrayViewD<'a, T>, ArrayViewD<'a, T>) {
        let cut = |mut view: ArrayViewD<'a, T>, start, end| {
            (0..2).for_each(|axis| {
                view.slice_axis_inplace(Axis(axis), ndarray::Slice::new(start, end, 1))
            });
            view
        };
        match self {
            Self::Whole => (x, y),
            Self::Permuted(axes) => (x.permuted_axes(axes), y),
            Self::Interior => (cut(x, 1, Some(-1)), cut(y, 2, None)),
        }
    }
}

fn binary<T: Checked>(
    bench: &Bench,
    id: &str,
    (shapes, views): ([&[usize]; 2], Views),
    snippet: Snippet,
    formula: fn(T, T) -> T,
) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let (kernel, x, y) = (kernel(snippet)?, random::<T>(shapes[0])?, random::<T>(shapes[1])?);
    let (x_view, y_view) = views.of(&x, &y)?;
    let call = || kernel.call::<Array<T>>((&x_view, &y_view));
    let z = call()?;
    check(id, &z, views.on_host(on_host(&x)?.view(), on_host(&y)?.view()), formula)?;
    bench.time(id, (x_view.len() + y_view.len() + z.len()) * size_of::<T>(), call)
}

fn add<T: Checked + Add<Output = T>>(
    bench: &Bench,
    id: &str,
    shapes: [&[usize]; 2],
    views: Views,
) -> Result<()> {
    binary(bench, id, (shapes, views), ["T x, T y", "T z", "z = x + y"], T::add)
}

/// Those that the peers run too.
pub fn peers_rows(bench: &Bench) -> Result<()> {
    use Views::*;
    let (m, n) = bench.sizes();
    let square: &[usize] = &[n, n];
    binary(bench, "map/saxpy", ([&[64 * m]; 2], Whole), SAXPY, saxpy)?;
    let norm = ["float32 x, float32 y", "float32 z", "z = sqrtf((x - y) * (x - y) + 1e-6f)"];
    let formula = |x: f32, y: f32| ((x - y) * (x - y) + 1e-6).sqrt();
    binary(bench, "map/robust-norm-2m", ([&[2_000_000]; 2], Whole), norm, formula)?;
    binary(bench, "map/branch-row-broadcast", ([square, &[n]], Whole), BRANCH, branch)?;
    add::<u8>(bench, "map/add-u8", [&[256 * m]; 2], Whole)?;
    add::<f16>(bench, "map/add-f16", [&[128 * m]; 2], Whole)?;
    add::<f64>(bench, "map/add-f64", [&[32 * m]; 2], Whole)?;
    let product = ["T x, T y", "T z", "z = x * y"];
    binary(bench, "map/mul-c64", ([&[32 * m]; 2], Whole), product, |x: Complex32, y| x * y)?;
    add::<f32>(bench, "map/column-broadcast", [square, &[n, 1]], Whole)?;
    add::<f32>(bench, "map/outer", [&[n, 1], &[1, n]], Whole)?;
    add::<f32>(bench, "map/nchw-bias", [&[m >> 14, 256, 56, 56], &[256, 1, 1]], Whole)?;
    add::<f32>(bench, "map/rgb-offset", [&[n / 2, n / 2, 3], &[3]], Whole)?;
    add::<f32>(bench, "map/transposed", [square; 2], Permuted(&[1, 0]))?;
    add::<f32>(bench, "map/interior", [square; 2], Interior)?;
    gather(bench, "map/gather", 64 * m)?;
    add::<f32>(bench, "call/map", [&[32, 32], &[32]], Whole)
}

fn gather(bench: &Bench, id: &str, len: usize) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let kernel = kernel(["raw T table, int32 j", "T z", "z = table[j]"])?;
    let (table, j) = (random::<f32>(&[4096])?, random::<i32>(&[len])?);
    let call = || kernel.call::<Array<f32>>((&table, &j));
    let (values, indices) = (table.to_vec()?, on_host(&j)?);
    check(id, &call()?, (indices.view(), indices.view()), |j, _| values[j as usize])?;
    bench.time(id, 4 * (table.len() + 2 * len), call)
}

/// Other ways to write saxpy. Each should cost what map/saxpy does.
pub fn saxpy_rows(bench: &Bench) -> Result<()> {
    type Call = fn(&ElementwiseKernel, &Array<f32>, &Array<f32>, &mut Array<f32>) -> Result<()>;
    let given: Call = |kernel, x, y, z| kernel.call_into((x, y), z);
    let rows: [(_, Snippet, Call); 4] = [
        ("saxpy/given", SAXPY, given),
        ("saxpy/in-place", ["T x", "T z", "z = 2.5f * x + z"], |kernel, x, _, z| {
            kernel.call_into(x, z)
        }),
        ("saxpy/by-address", ["T x, T y", "T z", "*&z = 2.5f * x + y"], given),
        (
            "saxpy/raw",
            ["raw T x, raw T y", "raw T z", "z[i] = 2.5f * x[i] + y[i]"],
            |kernel, x, y, z| kernel.size(x.len()).call_into((x, y), z),
        ),
    ];
    let len = 64 * bench.sizes().0;
    for (id, snippet, call) in rows.into_iter().filter(|row| bench.wants(row.0)) {
        let (kernel, x, y) = (kernel(snippet)?, random::<f32>(&[len])?, random::<f32>(&[len])?);
        let mut z = y.to_owned()?;
        call(&kernel, &x, &y, &mut z)?;
        check(id, &z, (on_host(&x)?.view(), on_host(&y)?.view()), saxpy)?;
        bench.time(id, 3 * 4 * len, || call(&kernel, &x, &y, &mut z))?;
    }
    Ok(())
}

/// Awkward layouts that the peers' list leaves out, to be compared with the floor.
pub fn layout_rows(bench: &Bench) -> Result<()> {
    use Views::*;
    let (m, n) = bench.sizes();
    add::<f32>(bench, "layout/odd-rows", [&[n + 1, n - 1], &[n - 1]], Whole)?;
    add::<u8>(bench, "layout/rgb-u8", [&[n, n, 3], &[3]], Whole)?;
    add::<u8>(bench, "layout/interior-u8", [&[2 * n, 2 * n]; 2], Interior)?;
    add::<f16>(bench, "layout/transposed-f16", [&[n, 2 * n], &[2 * n, n]], Permuted(&[1, 0]))?;
    add::<f64>(bench, "layout/transposed-f64", [&[n, n / 2], &[n / 2, n]], Permuted(&[1, 0]))?;
    add::<f32>(bench, "layout/pixels-to-planes", [&[16 * m, 3], &[3, 1]], Permuted(&[1, 0]))?;
    add::<f32>(bench, "layout/planes-to-pixels", [&[3, 16 * m], &[3]], Permuted(&[1, 0]))?;
    add::<f32>(
        bench,
        "layout/nchw-to-nhwc",
        [&[m >> 14, 256, 56, 56], &[256]],
        Permuted(&[0, 2, 3, 1]),
    )
}

/// xp against loops written by hand, which write to memory that they already have.
pub fn rayon_rows(bench: &Bench) -> Result<()> {
    fn versus(
        bench: &Bench,
        id: &str,
        y_shape: &[usize],
        snippet: Snippet,
        formula: impl Fn(f32, f32) -> f32 + Sync,
    ) -> Result<()> {
        if !bench.wants(id) {
            return Ok(());
        }
        let n = bench.sizes().1;
        let (kernel, x, y) = (kernel(snippet)?, random::<f32>(&[n, n])?, random::<f32>(y_shape)?);
        let (xs, ys, mut zs) = (x.to_vec()?, y.to_vec()?, vec![0.0; n * n]);
        let by_hand = || {
            zs.par_chunks_mut(n).zip(xs.par_chunks(n)).enumerate().for_each(|(row, (zs, xs))| {
                let inputs = xs.iter().zip(&ys[row * n % ys.len()..]);
                zs.iter_mut().zip(inputs).for_each(|(z, (&x, &y))| *z = formula(x, y));
            });
            black_box(&zs);
        };
        let by_xp = || kernel.call::<Array<f32>>((&x, &y));
        let found = by_xp()?.to_vec()?;
        bench.beside_rayon(id, by_xp, by_hand)?;
        assert!(
            found.iter().zip(&zs).all(|(z, &expected)| z.is_near(expected)),
            "{id}: the result is wrong"
        );
        Ok(())
    }
    let n = bench.sizes().1;
    versus(bench, "rayon/saxpy", &[n, n], SAXPY, saxpy)?;
    versus(bench, "rayon/branch-row-broadcast", &[n], BRANCH, branch)
}
