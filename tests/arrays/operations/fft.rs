//! Transforms that are large, that have given outputs, and that are refused.

use std::f64::consts::TAU;

use xp::fft::{Fft, Norm, fftfreq};
use xp::{Array, ArrayView, Complex64, Graph, Result, s};

use crate::operations::refused;

fn noise(shape: &[usize]) -> Result<Array<f64>> {
    let values = (0..shape.iter().product::<usize>()).map(|at| ((at * at) as f64 * 0.37).sin());
    Array::from_slice(shape, &values.collect::<Vec<_>>())
}

fn by_definition(line: ArrayView<f64>, frequency: usize) -> Result<Complex64> {
    let turn = |at: usize| -TAU * (at * frequency % line.len()) as f64 / line.len() as f64;
    Ok(line.to_vec()?.iter().enumerate().map(|(at, &x)| Complex64::from_polar(x, turn(at))).sum())
}

#[track_caller]
fn assert_near<T: xp::Element>(found: ArrayView<T>, expected: ArrayView<T>) {
    assert_eq!(found.shape(), expected.shape());
    let pairs = found.to_vec().unwrap().into_iter().zip(expected.to_vec().unwrap());
    pairs.for_each(|(a, b)| {
        assert!((a.cast::<Complex64>() - b.cast::<Complex64>()).norm() < 1e-9, "{a:?} {b:?}")
    });
}

#[test]
fn long_axes_agree_with_the_definition() -> Result<()> {
    // A prime length; a first axis; and a middle one, with and without enough behind it to stay in place.
    for shape in [[2, 10_007, 1], [1, 300, 70], [3, 50, 40], [2, 64, 8209]] {
        let x = noise(&shape)?;
        let kept = x.to_vec()?;
        let (whole, half) = (x.fft(1)?, x.rfft(1)?);
        for frequency in [0, 1, 17, shape[1] / 2] {
            let expected = by_definition(x.slice(s![-1, .., -1])?, frequency)?;
            for spectrum in [&whole, &half] {
                assert!((spectrum.slice(s![-1, frequency, -1])?.item()? - expected).norm() < 1e-9);
            }
        }
        let terms = half.to_vec()?;
        assert_near(half.irfft(Fft::over(1).lengths(shape[1]))?.view(), x.view());
        assert_near(whole.ifft(1)?.real()?.view(), x.view());
        assert!(kept == x.to_vec()? && terms == half.to_vec()?, "an input has changed");
    }
    Ok(())
}

#[test]
fn given_outputs_may_have_any_layout() -> Result<()> {
    let (x, over) = (noise(&[6, 10])?, Fft::over(..).norm(Norm::Ortho));
    let (half, whole) = (x.rfft(over.clone())?, x.fft(over.clone())?);
    let (mut dense, mut turned) = (Array::zeros([6, 6])?, Array::zeros([10, 6])?);
    x.rfft_into(over.clone(), &mut dense)?;
    assert_near(dense.view(), half.view());
    x.fft_into(over.clone(), &mut turned.view_mut().transpose())?;
    assert_near(turned.t(), whole.view());
    whole.ifft_into(over.clone(), &mut turned.view_mut().transpose())?;
    assert_near(turned.t().real()?.view(), x.view());

    // Contiguous, but not aligned as cuFFT needs it.
    let mut padded = Array::<f64>::zeros(62)?;
    half.irfft_into(over, &mut padded.slice_mut(s![1..61])?.reshape([6, 10])?)?;
    assert_near(padded.view(), x.flatten()?.pad_constant([(1, 1)], 0.0)?.view());
    Ok(())
}

#[test]
fn a_graph_keeps_its_plans_when_the_cache_has_dropped_them() -> Result<()> {
    let (mut x, signal) = (Array::<f64>::zeros([4, 1009])?, noise(&[4, 1009])?);
    let (graph, back) = Graph::capture(|| x.rfft(..)?.irfft(Fft::over(..).lengths([4, 1009])))?;
    for length in 2..40 {
        let ones = Array::from_vec(vec![Complex64::ONE; length])?;
        assert!((ones.fft(0)?.to_vec()?[0] - length as f64).norm() < 1e-12);
    }
    x.copy_from(&signal)?;
    graph.replay()?;
    drop(graph);
    assert_near(back.view(), signal.view());
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let (x, mut out) = (noise(&[2, 1])?, Array::zeros([2, 2])?);
    refused! { Shape:
        x.fft(2) => "`fft`: axis 2 is out of range for shape [2, 1]",
        x.ifft([0, -2]) => "`ifft`: [0, -2] names axis 0 of shape [2, 1] twice",
        x.fft(Fft::over(..).lengths(4)) => "`fft` needs a length for each of the axes [0, 1], and has 1 length",
        x.fft(Fft::over(0).lengths(0)) => "`fft`: along axis 0 of shape [2, 1] there would be no points; give a length of at least 1",
        x.irfft(1) => "`irfft`: along axis 1 of shape [2, 1] there would be no points; give a length of at least 1",
        noise(&[])?.rfft(..) => "`rfft` needs an axis, and has none of shape []",
        x.rfft_into(0, &mut out) => "`rfft_into`: the result has shape [2, 1], and the output [2, 2]",
        x.fft(Fft::over(0).lengths(usize::MAX)) => &*format!("shape [{}, 1] has too many elements", usize::MAX),
        x.fftshift(2) => "`fftshift`: axis 2 is out of range for shape [2, 1]",
        fftfreq::<f32>(0, 1.0) => "`fftfreq` needs at least one point",
    }
    Ok(())
}

#[test]
fn short_middle_axes_agree_with_last_ones() -> Result<()> {
    // On a GPU and on `sim`, these take one, two and three passes of xp's own kernel.
    for length in [2, 32, 512] {
        let shape = [3, length, 11];
        let x = noise(&shape)?.cast::<Complex64>()? * Complex64::new(1.0, 0.5) + Complex64::I;
        let (spectrum, by_rows) = (x.fft(1)?, x.view().swap_axes(1, 2)?.to_owned()?.fft(2)?);
        assert_near(spectrum.view(), by_rows.view().swap_axes(1, 2)?);
        assert_near(spectrum.ifft(1)?.view(), x.view());
    }
    Ok(())
}
