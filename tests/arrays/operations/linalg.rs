//! Products and systems that are large or laid out oddly, and those that are refused.

use ndarray::Array2;
use xp::{Array, ArrayView, Complex64, Device, ErrorKind, Graph, Result, Rng, array, f16, s};

use crate::operations::{counting, refused};

/// Small whole numbers, whose products are exact in any order.
fn whole(shape: &[usize], seed: u64) -> Result<Array<f32>> {
    let mut state = seed;
    let values = std::iter::repeat_with(|| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 61) as f32 - 4.0
    });
    Array::from_slice(shape, &values.take(shape.iter().product()).collect::<Vec<_>>())
}

fn matrix(x: ArrayView<f32>) -> Result<Array2<f32>> {
    x.to_ndarray()
}

#[test]
fn any_layout_gives_the_same_product() -> Result<()> {
    let (m, k, n) = (130, 90, 110);
    let (wide, tall) = (whole(&[m + 3, m + 5], 1)?, whole(&[2 * n, 2 * n], 2)?);
    let lefts = [wide.slice(s![..m, ..k])?, wide.t().slice_move(s![1..m + 1, 3..k + 3])?];
    let rights = [
        tall.slice(s![1..k + 1, 1..n + 1])?,
        tall.slice(s![..k, ..;2])?,
        tall.t().slice_move(s![..k, ..n])?,
    ];
    for (a, b) in lefts.iter().flat_map(|a| rights.iter().map(move |b| (a, b))) {
        let expected = matrix(a.view())?.dot(&matrix(b.view())?);
        assert_eq!(matrix(a.matmul(b)?.view())?, expected);
        assert_eq!(matrix(a.dot(b)?.view())?, expected);

        // A block by columns, and every other column; nothing around them changes.
        let (mut turned, mut stepped) =
            (Array::<f32>::zeros([n + 1, m + 2])?, Array::<f32>::zeros([m, 2 * n])?);
        for (whole, part) in
            [(turned.view_mut().transpose(), s![1..m + 1, 1..]), (stepped.view_mut(), s![.., ..;2])]
        {
            let mut whole = whole;
            a.matmul_into(b, &mut whole.slice_mut(part)?)?;
            assert_eq!(matrix(whole.slice(part)?)?, expected);
            assert_eq!(matrix(whole.view())?.abs().sum(), expected.abs().sum());
        }
    }
    Ok(())
}

#[test]
fn stacks_broadcast_and_may_be_interleaved() -> Result<()> {
    // As attention has them: the heads' axis lies between the rows and the columns.
    let (queries, keys) = (whole(&[3, 40, 5, 64], 3)?, whole(&[1, 50, 5, 64], 4)?);
    let (a, b) = (queries.view().permute([0, 2, 1, 3])?, keys.view().permute([0, 2, 3, 1])?);
    let mut interleaved = Array::<f32>::zeros([3, 40, 5, 50])?;
    let mut out = interleaved.view_mut().permute([0, 2, 1, 3])?;
    a.matmul_into(&b, &mut out)?;
    let (fresh, backwards) = (a.matmul(&b)?, a.view().flip(1)?.matmul(b.view().flip(1)?)?.flip(1)?);
    for (batch, head) in (0..3).flat_map(|batch| (0..5).map(move |head| (batch, head))) {
        let expected = matrix(a.slice(s![batch, head])?)?.dot(&matrix(b.slice(s![0, head])?)?);
        for found in [fresh.view(), out.view(), backwards.view()] {
            assert_eq!(matrix(found.slice(s![batch, head])?)?, expected);
        }
    }
    Ok(())
}

#[test]
fn integers_wrap_in_any_layout() -> Result<()> {
    let (left, right) = (whole(&[2, 1, 70, 37], 9)? * 31.0, whole(&[3, 130, 37], 10)?);
    let exact = left.matmul(right.view().matrix_transpose()?)?.cast::<i64>()?.flip(-1)?;
    let b = right.cast::<i8>()?.matrix_transpose()?.flip(-1)?;
    assert_eq!(left.cast::<i8>()?.matmul(&b)?.to_vec()?, exact.cast::<i8>()?.to_vec()?);
    let mut turned = Array::<i64>::zeros([130, 70, 3, 2])?.transpose();
    (left.cast::<i64>()? << 40).matmul_into(b.cast::<i64>()?, &mut turned)?;
    assert_eq!(turned.to_vec()?, (exact << 40).to_vec()?);
    Ok(())
}

#[test]
fn many_tiny_products_agree_with_few() -> Result<()> {
    let (a, b) = (whole(&[300, 2, 3], 11)?, whole(&[300, 3, 4], 12)?);
    let half = |at| a.slice(s![at..at + 150])?.matmul(b.slice(s![at..at + 150])?)?.to_vec();
    assert_eq!(a.matmul(&b)?.to_vec()?, [half(0)?, half(150)?].concat());
    Ok(())
}

#[test]
fn short_floats_are_summed_as_f32() -> Result<()> {
    let ones = Array::<f16>::ones([2, 60_000])?;
    assert_eq!(ones.matmul(ones.t())?.to_vec()?, [f16::from_f32(60_000.0); 4]);
    Ok(())
}

#[test]
fn a_graph_replays_products_and_refuses_to_solve() -> Result<()> {
    let mut a = whole(&[40, 40], 5)?;
    let (graph, cube) = Graph::capture(|| a.matmul(&a)?.matmul(a.t()))?;
    for seed in [6, 7] {
        a.assign(whole(&[40, 40], seed)?)?;
        graph.replay()?;
        let host = matrix(a.view())?;
        assert_eq!(matrix(cube.view())?, host.dot(&host).dot(&host.t()));
    }
    refused! { Device: Graph::capture(|| a.solve(&a)) =>
        "`solve`, which waits for its result, is not possible while a graph is captured: nothing runs until a replay",
    }
    Ok(())
}

#[test]
fn products_within_rayon_share_arrays_without_deadlock() -> Result<()> {
    use rayon::prelude::*;
    let (a, device) = (whole(&[128, 128], 8)?, Device::current()?);
    let expected = a.matmul(&a)?.to_vec()?;
    let mut halves = Array::<f32>::zeros([2, 128, 128])?;
    let outs = halves.multi_slice_mut([s![0], s![1]])?;
    outs.into_par_iter().try_for_each(|mut out| {
        device.scope(|| (0..8).try_for_each(|_| a.matmul_into(&a, &mut out)))
    })?;
    assert_eq!(halves.to_vec()?, expected.repeat(2));
    Ok(())
}

#[test]
fn large_systems_have_small_residuals() -> Result<()> {
    let mut rng = Rng::new(1);
    for (count, size) in [(1, 400), (2, 260), (300, 20)] {
        let (a, b) = (
            rng.normal(0.0f64, 1.0, [count, size, size])?,
            rng.normal(0.0f64, 1.0, [count, size, 3])?,
        );
        let kept = (a.to_vec()?, b.to_vec()?);
        let x = a.solve(&b)?;
        let residual = (a.matmul(&x)? - &b).norm(..)?.item()?;
        assert!(residual < 1e-13 * size as f64 * x.norm(..)?.item()?, "{residual}");
        assert!(x.is_contiguous() && kept == (a.to_vec()?, b.to_vec()?));
    }
    Ok(())
}

#[test]
fn singular_matrices_are_errors() -> Result<()> {
    let solved = |a: Array<f64>| a.solve(Array::ones(a.shape()[1])?);
    let unsolved = |a: Array<f64>| a.solve(Array::arange(a.shape()[1])?.square()?);
    let column =
        |at| format!("to within rounding, column {at} is a combination of those before it");
    let mut repeated = Rng::new(2).normal(0.0f64, 1.0, [200, 200])?;
    repeated.copy_within(s![3], s![150])?;
    let stack =
        array![[[1.0f64, 0.0], [0.0, 1.0]], [[1.0, 2.0], [2.0, 4.0]], [[0.0, 0.0], [0.0, 0.0]]]?;
    refused! { Singular:
        solved(Array::zeros([3, 3])?) => "`solve`: the matrix is singular: its first column is zero",
        unsolved(array![[49.0, 1.0], [49.0, 1.0]]?) => &*format!("`solve`: the matrix is singular: {}", column(1)),
        unsolved(counting(&[3, 3]).cast::<f64>()? + 1.0) => &*format!("`solve`: the matrix is singular: {}", column(2)),
        unsolved(repeated) => &*format!("`solve`: the matrix is singular: {}", column(199)),
        solved(stack) => &*format!("`solve`: the matrix at [1] is singular: {}", column(1)),
    }
    let (one, i) = (Complex64::ONE, Complex64::I);
    let error = array![[one, i], [i, -one]]?.solve(array![one, one]?).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Singular);

    // Scale and a poor condition are no reason.
    assert_eq!(
        solved(array![[2f64.powi(500), 0.0], [0.0, 2f64.powi(-500)]]?)?.to_vec()?,
        [2f64.powi(-500), 2f64.powi(500)]
    );
    assert_eq!(solved(array![[1.0, 1.0], [1.0, 1.0 + 1e-13]]?)?.to_vec()?, [1.0, 0.0]);
    Ok(())
}

#[test]
fn a_pivot_out_of_range_gives_no_wrong_solution() -> Result<()> {
    let huge = array![[1e308f64, 1e308], [-1e308, 1e308]]?;
    refused! { Singular:
        huge.solve(array![1e308, 0.0]?) => "`solve`: the matrix is singular or needs scaling: the pivot of column 1 is out of the normal range of float64",
    }
    // One library divides by a pivot, and another multiplies by its reciprocal.
    match array![[1f32, 0.0], [0.0, 1e-39]]?.solve(array![1.0, 2.0 * 1e-39]?) {
        Ok(x) => assert_eq!(x.to_vec()?, [1.0, 2.0]),
        Err(error) => assert!(error.to_string().contains("needs scaling"), "{error}"),
    }
    Ok(())
}

#[test]
fn a_lost_pivot_is_no_error_if_the_residual_is_small() -> Result<()> {
    let t = Array::linspace(0f32, 5.0, 500)?;
    let bell = (-0.5 * (t.view().insert_axis(1)? - &t).square()?).exp()?;
    for jitter in [1e-7, 1e-6, 1e-5] {
        let (covariance, y) = (&bell + jitter * Array::<f32>::eye(500)?, t.sin()?);
        let residual = covariance.matmul(covariance.solve(&y)?)? - &y;
        assert!(residual.abs()?.max(..)?.item()? < 0.02);
    }
    // Rounding leaves each of these a last pivot, which is often many epsilons.
    let mut rng = Rng::new(3);
    let factors = rng.normal(0f64, 1.0, [20, 50, 49])?;
    let deficient = factors.matmul(rng.normal(0f64, 1.0, [49, 50])?)?;
    let b = rng.normal(0f64, 1.0, [50, 4])?;
    assert_eq!(deficient.solve_each(&b)?.1.to_vec()?, [true; 20]);
    assert_eq!(deficient.solve(&b).unwrap_err().kind(), ErrorKind::Singular);
    Ok(())
}

#[test]
fn a_singular_matrix_does_not_cost_the_other_solutions() -> Result<()> {
    let stack =
        array![[[2.0f32, 0.0], [0.0, 1.0]], [[1.0, 2.0], [2.0, 4.0]], [[0.0, 1.0], [1.0, 0.0]]]?;
    let (x, singular) = stack.solve_each(array![2.0, 3.0]?)?;
    assert_eq!(singular.to_vec()?, [false, true, false]);
    assert_eq!(format!("{:?}", x.to_vec()?), "[1.0, 3.0, NaN, NaN, 3.0, 2.0]");

    let (x, singular) = stack.solve_each(Array::eye(2)?.broadcast_to([2, 1, 2, 2])?)?;
    assert_eq!((x.shape(), singular.shape()), (&[2, 3, 2, 2][..], &[2, 3][..]));
    assert_eq!(x.is_nan()?.all([2, 3])?.to_vec()?, singular.to_vec()?);
    assert_eq!(singular.to_vec()?, [false, true, false].repeat(2));

    for at in 0..2 {
        let (x, singular) = stack.slice(s![at])?.solve_each(Array::ones([4, 2, 1])?)?;
        assert_eq!(
            (singular.to_vec()?, x.is_nan()?.to_vec()?),
            (vec![at == 1; 4], vec![at == 1; 8])
        );
    }
    assert_eq!(stack.slice(s![..0])?.solve_each(array![2.0, 3.0]?)?.1.shape(), [0]);
    Ok(())
}

#[test]
fn a_matrix_that_is_not_finite_gives_nans() -> Result<()> {
    for bad in [f64::NAN, f64::INFINITY] {
        for at in 0..4 {
            let mut values = [1.0, 0.0, 2.0, 1.0, 1.0, 0.0, 2.0, 1.0];
            values[at] = bad;
            let (stack, b) = (Array::from_slice([2, 2, 2], &values)?, array![1.0, 5.0]?);
            let (alone, both) =
                (stack.slice(s![0])?.solve(&b)?.to_vec()?, stack.solve(&b)?.to_vec()?);
            assert!(alone.iter().chain(&both[..2]).all(|x| x.is_nan()), "{alone:?} {both:?}");
            assert_eq!(both[2..], [1.0, 3.0]);
        }
    }
    let x = array![[Complex64::new(1.0, f64::NAN)]]?.solve(array![Complex64::ONE]?)?.item()?;
    assert!(x.re.is_nan() && x.im.is_nan());
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let zeros = |shape: &[usize]| Array::<f32>::zeros(shape).unwrap();
    let (a, mut out) = (zeros(&[2, 3]), Array::<f32>::ones([2, 3])?);
    refused! { Shape:
        a.matmul(&a) => "`matmul`: shape [2, 3] has 3 columns, and shape [2, 3] has 2 rows",
        a.matmul(zeros(&[1])) => "`matmul`: shape [2, 3] has 3 columns, and shape [1] has 1 row",
        a.matmul(2.0f32) => "`matmul` needs axes on both sides, not shapes [2, 3] and []; `*` takes a number",
        zeros(&[2, 2, 3]).matmul(zeros(&[4, 3, 2])) => "`matmul`: the stacks of shapes [2, 2, 3] and [4, 3, 2] do not broadcast",
        a.matmul_into(a.t(), &mut out) => "`matmul_into`: the result has shape [2, 2], and the output [2, 3]",
        a.solve(zeros(&[2])) => "`solve` needs square matrices in the last two axes, not shape [2, 3]",
        zeros(&[2, 2]).solve(zeros(&[3, 2])) => "`solve`: shape [2, 2] needs right-hand sides of the shape [2] or [.., 2, k], not [3, 2]",
        zeros(&[2, 2]).solve(1.0f32) => "`solve`: shape [2, 2] needs right-hand sides of the shape [2] or [.., 2, k], not []",
        zeros(&[2, 1, 1]).solve(zeros(&[3, 1, 1])) => "`solve`: the stacks of shapes [2, 1, 1] and [3, 1, 1] do not broadcast",
        zeros(&[2]).matrix_transpose() => "`matrix_transpose` needs two axes, not shape [2]",
    }
    let mut overlapping = out.view_mut().as_strided([2, 2], [1, 1], 0)?;
    assert!(a.matmul_into(a.t(), &mut overlapping).is_err());
    assert_eq!(out.to_vec()?, [1.0; 6]);

    let elsewhere = a.t().to_device("sim:99".parse()?)?;
    let message = format!(
        "`matmul`: the arrays are on {} and sim:99; arrays never move by themselves",
        a.device()
    );
    refused! { Device: a.matmul(&elsewhere) => &*message, }
    Ok(())
}

#[test]
fn a_stack_of_single_rows_or_columns_is_one_product() -> Result<()> {
    let (x, w) = (whole(&[3, 4, 5, 40], 1)?, whole(&[70, 40], 2)?);
    for part in [s![.., .., -1..], s![.., 1..3, 2..3], s![..;-1, ..;2, ..1]] {
        let rows = x.slice(part)?;
        let (flat, outer) = (rows.to_owned()?.reshape([xp::REST, 40])?, &rows.shape()[..2]);
        let expected = flat.matmul(w.t())?.to_vec()?;
        let (as_rows, as_columns) =
            (rows.matmul(w.t())?, w.matmul(rows.view().matrix_transpose()?)?);
        assert_eq!(as_rows.shape(), [outer, &[1, 70]].concat());
        assert_eq!(as_columns.shape(), [outer, &[70, 1]].concat());
        assert_eq!((as_rows.to_vec()?, as_columns.to_vec()?), (expected.clone(), expected));
    }
    Ok(())
}
