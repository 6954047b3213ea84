//! Products, systems, Fourier transforms and filters, beyond those of examples/tour. Each result is checked
//! by another way to it.

use xp::filter::Window;
use xp::{Array, ArrayBase, Complex32, Complex64, Element, Pad, Result, Slice, f16};

use crate::data::random;
use crate::timing::Bench;

fn assert_near<T: Element, O, P>(
    id: &str,
    found: &ArrayBase<T, O>,
    expected: &ArrayBase<T, P>,
) -> Result<()> {
    let (found, expected) = (found.cast::<Complex64>()?, expected.cast::<Complex64>()?);
    let limit = if size_of::<T>() == 2 { 1e-3 } else { 1e-5 } * expected.norm(..)?.item()?;
    assert!((found - expected).norm(..)?.item()? <= limit, "{id}: the result is wrong");
    Ok(())
}

pub fn rows(bench: &Bench) -> Result<()> {
    let (m, side) = (bench.sizes().0, bench.sizes().1 / 2);
    let (square, half) = (&[side, side][..], &[side / 2, side / 2][..]);
    product::<f32>(bench, "matmul/small", [&[32, 32]; 2], false)?;
    product::<f32>(bench, "matmul/transposed", [half; 2], true)?;
    product::<f32>(bench, "matmul/stack", [&[256, 256, 64], &[256, 64, 256]], false)?;
    product::<f32>(bench, "matmul/tiny-stack", [&[m, 3, 3]; 2], false)?;
    product::<f16>(bench, "matmul/f16", [square; 2], false)?;
    product::<i32>(bench, "matmul/i32", [&[side / 4, side / 4]; 2], false)?;
    systems(bench, "solve/stack", m / 64, 16)?;

    for (id, shape, axis) in [
        ("fft/rows", square, 1),
        ("fft/columns", square, 0),
        ("fft/middle", &[64, 512, side / 8], 1),
    ] {
        transform(bench, id, || random::<Complex32>(shape), |x| x.fft(axis), |y| y.ifft(axis))?;
    }
    transform(
        bench,
        "fft/inverse-2d",
        || random::<Complex32>(square),
        |x| x.ifft(..),
        |y| y.fft(..),
    )?;
    transform(bench, "fft/real-2d", || random::<f32>(square), |x| x.rfft(..), |y| y.irfft(..))?;
    transform(
        bench,
        "fft/to-real-2d",
        || random::<f32>(square)?.rfft(..),
        |x| x.irfft(..),
        |y| y.rfft(..),
    )?;

    filter(bench, "filter/rows", square, 1, 41)?;
    filter(bench, "filter/columns", square, 0, 41)?;
    filter(bench, "filter/three-taps", square, 1, 3)?;
    filter(bench, "filter/signal", &[16 * m], 0, 257)?;
    filter(bench, "filter/rgb", &[side / 2, side / 2, 3], 1, 41)?;
    filter(bench, "filter/short", &[m, 16], 1, 5)
}

fn product<T: Element>(
    bench: &Bench,
    id: &str,
    shapes: [&[usize]; 2],
    transposed: bool,
) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let (a, b) = (random::<T>(shapes[0])?, random::<T>(shapes[1])?);
    let a = if transposed { a.transpose() } else { a };
    let c = a.matmul(&b)?;
    // The last row alone is a reduction.
    let mut last = vec![Slice::from(..); a.ndim() - 2];
    last.push(Slice::from(-1..));
    assert_near(id, &c.slice(&last)?, &a.slice(&last)?.matmul(&b)?)?;
    bench.time(id, size_of::<T>() * (a.len() + b.len() + c.len()), || a.matmul(&b))
}

fn systems(bench: &Bench, id: &str, count: usize, size: usize) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let a = random::<f32>(&[count, size, size])? + Array::<f32>::eye(size)? * size as f32;
    let b = random::<f32>(&[count, size, 1])?;
    assert_near(id, &a.matmul(a.solve(&b)?)?, &b)?;
    bench.time(id, 4 * (a.len() + 2 * b.len()), || a.solve(&b))
}

fn transform<X: Element, Y: Element>(
    bench: &Bench,
    id: &str,
    input: impl Fn() -> Result<Array<X>>,
    there: impl Fn(&Array<X>) -> Result<Array<Y>>,
    back: impl Fn(&Array<Y>) -> Result<Array<X>>,
) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let x = input()?;
    let y = there(&x)?;
    assert_near(id, &back(&y)?, &x)?;
    bench.time(id, size_of::<X>() * x.len() + size_of::<Y>() * y.len(), || there(&x))
}

fn filter(bench: &Bench, id: &str, shape: &[usize], axis: usize, taps: usize) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let (x, weights) = (random::<f32>(shape)?, random::<f32>(&[taps])?);
    let widths: Vec<_> =
        (0..shape.len()).map(|at| if at == axis { (taps / 2, taps / 2) } else { (0, 0) }).collect();
    let padded = x.pad(widths, Pad::Symmetric)?;
    let strides = [padded.strides(), &[padded.strides()[axis]]].concat();
    let windows = padded.as_strided([shape, &[taps]].concat(), strides, 0)?;
    let call = || x.correlate1d(&weights, Window::along(axis as isize));
    assert_near(id, &call()?, &windows.dot(&weights)?)?;
    bench.time(id, 8 * x.len(), call)
}
