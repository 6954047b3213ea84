//! Factorisations by their residuals, which the host computes. On a GPU and on `sim`, the small matrices and the stacks of
//! larger ones go to xp's kernels, and the rest to a library.

use ndarray::{Array2, Axis, s as part};
use xp::{
    Array, ArrayBase, Complex32, Complex64, Element, ErrorKind, Field, Graph, Result, array, s,
};

use crate::operations::refused;

type Matrix = Array2<Complex64>;

/// The count, the rows and the columns of stacks that between them take every route.
const SHAPES: [[usize; 3]; 9] = [
    [1, 1, 1],
    [23, 3, 3],
    [5, 16, 16],
    [2, 7, 4],
    [2, 2, 9],
    [8, 33, 33],
    [8, 70, 3],
    [2, 45, 45],
    [1, 34, 90],
];

fn noise(seed: &mut u64) -> f64 {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*seed >> 40) as f64 / f64::from(1 << 23) - 1.0
}

fn random<T: Element>(shape: [usize; 3], mut seed: u64) -> Result<Array<T>> {
    let values = (0..shape.iter().product())
        .map(|_| Complex64::new(noise(&mut seed), noise(&mut seed)).cast());
    Array::from_slice(shape, &values.collect::<Vec<T>>())
}

fn matrices<T: Element, O>(stack: &ArrayBase<T, O>) -> Vec<Matrix> {
    let &[.., rows, columns] = stack.shape() else { panic!("{stack:?} holds no matrices") };
    let values: Vec<Complex64> = stack.to_vec().unwrap().into_iter().map(Element::cast).collect();
    values
        .chunks(rows * columns)
        .map(|one| Matrix::from_shape_vec((rows, columns), one.to_vec()).unwrap())
        .collect()
}

fn upload<T: Element>(all: &[Matrix]) -> Result<Array<T>> {
    let values: Vec<T> = all.iter().flatten().map(|x| x.cast()).collect();
    Array::from_slice([all.len(), all[0].nrows(), all[0].ncols()], &values)
}

/// Each row of values as a diagonal matrix.
fn diagonals<T: Element>(values: &Array<T>) -> Vec<Matrix> {
    let rows = matrices(&values.view().insert_axis(-2).unwrap());
    rows.iter().map(|row| Matrix::from_diag(&row.row(0))).collect()
}

fn adjoint(a: &Matrix) -> Matrix {
    a.t().mapv(|x| x.conj())
}

fn largest(a: &Matrix) -> f64 {
    a.iter().map(|x| if x.is_nan() { f64::INFINITY } else { x.norm() }).fold(0.0, f64::max)
}

/// The two agree to a few epsilons for each row and column, relative to the largest element.
#[track_caller]
fn assert_near<T: Field>(found: &Matrix, expected: &Matrix) {
    let epsilon = if size_of::<T::Real>() == 4 { f32::EPSILON.into() } else { f64::EPSILON };
    let (miss, size) = (largest(&(found - expected)), largest(expected));
    let limit = 4.0 * (expected.nrows() + expected.ncols()) as f64 * epsilon * size;
    assert!(
        miss <= limit,
        "{:?} of {} is off by {miss:e}, more than {limit:e}",
        expected.shape(),
        T::DTYPE
    );
}

#[track_caller]
fn assert_orthonormal<T: Field>(columns: &Matrix) {
    assert_near::<T>(&adjoint(columns).dot(columns), &Matrix::eye(columns.ncols()));
}

fn check_qr<T: Field>(a: &Array<T>, is_complete: bool) -> Result<()> {
    let (q, r) = if is_complete { a.qr_complete()? } else { a.qr()? };
    assert!(q.is_contiguous() && r.is_contiguous());
    for ((a, q), r) in matrices(a).iter().zip(matrices(&q)).zip(matrices(&r)) {
        assert_eq!(q.ncols(), if is_complete { a.nrows() } else { a.nrows().min(a.ncols()) });
        assert_orthonormal::<T>(&q);
        // Each column is as accurate as its own size allows.
        for (found, expected) in q.dot(&r).columns().into_iter().zip(a.columns()) {
            assert_near::<T>(
                &found.insert_axis(Axis(1)).to_owned(),
                &expected.insert_axis(Axis(1)).to_owned(),
            );
        }
        assert!(r.indexed_iter().all(|((row, column), x)| row < column
            || (x.im == 0.0 && x.re >= 0.0 && (row == column || x.re == 0.0))));
    }
    Ok(())
}

fn check_svd<T: Field>(a: &Array<T>, is_complete: bool) -> Result<()> {
    let (u, values, vh) = if is_complete { a.svd_complete()? } else { a.svd()? };
    let values = diagonals(&values).into_iter().zip(diagonals(&a.svdvals()?));
    for (((a, u), vh), (values, alone)) in
        matrices(a).iter().zip(matrices(&u)).zip(matrices(&vh)).zip(values)
    {
        let count = a.nrows().min(a.ncols());
        assert_eq!((u.ncols(), vh.nrows()), if is_complete { a.dim() } else { (count, count) });
        assert_orthonormal::<T>(&u);
        assert_orthonormal::<T>(&adjoint(&vh));
        assert_near::<T>(
            &u.slice(part![.., ..count]).dot(&values).dot(&vh.slice(part![..count, ..])),
            a,
        );
        assert_near::<T>(&alone, &values);
        assert!(
            values.diag().iter().map(|x| x.re).chain([0.0]).is_sorted_by(|one, next| one >= next)
        );
    }
    Ok(())
}

fn check_eigh<T: Field>(a: &Array<T>) -> Result<()> {
    let ((values, vectors), alone) = (a.eigh()?, a.eigvalsh()?);
    for (((a, v), values), alone) in
        matrices(a).iter().zip(matrices(&vectors)).zip(diagonals(&values)).zip(diagonals(&alone))
    {
        let whole = Matrix::from_shape_fn(a.dim(), |(row, column)| match row.cmp(&column) {
            std::cmp::Ordering::Less => a[(column, row)].conj(),
            std::cmp::Ordering::Equal => a[(row, row)].re.into(),
            std::cmp::Ordering::Greater => a[(row, column)],
        });
        assert_orthonormal::<T>(&v);
        assert_near::<T>(&v.dot(&values).dot(&adjoint(&v)), &whole);
        assert_near::<T>(&alone, &values);
        assert!(values.diag().iter().map(|x| x.re).is_sorted());
    }
    Ok(())
}

/// Cholesky factors, and the solutions, inverses and determinants that can be told from them.
fn check_triangles<T: Field>(roots: &Array<T>) -> Result<()> {
    let size = roots.shape()[1];
    let definite: Vec<_> = matrices(roots)
        .iter()
        .map(|x| x.dot(&adjoint(x)) + Matrix::eye(size) * Complex64::from(size as f64))
        .collect();
    let (a, b) = (upload::<T>(&definite)?, random::<T>([definite.len(), size, 2], 5)?);
    let (lower, sides) = (a.cholesky()?, matrices(&b));
    let upper = upload::<T>(&matrices(&lower).iter().map(adjoint).collect::<Vec<_>>())?;
    let (solutions, inverses) =
        (matrices(&upper.solve_upper(lower.solve_lower(&b)?)?), matrices(&a.inv()?));
    // Turning the rows over changes the sign once for each pair of them.
    let (signs, logarithms) = a.view().flip(1)?.slogdet()?;
    let (signs, logarithms) = (signs.to_vec()?, logarithms.to_vec()?);
    for (at, (a, l)) in matrices(&a).iter().zip(matrices(&lower)).enumerate() {
        assert!(l.indexed_iter().all(|((row, column), x)| row >= column || x.norm() == 0.0));
        assert_near::<T>(&l.dot(&adjoint(&l)), a);
        assert_near::<T>(&a.dot(&solutions[at]), &sides[at]);
        assert_near::<T>(&a.dot(&inverses[at]), &Matrix::eye(size));
        let expected: f64 = l.diag().iter().map(|x| 2.0 * x.re.ln()).sum();
        assert!((logarithms[at].cast::<f64>() - expected).abs() < 1e-5 * size as f64);
        assert!((signs[at].cast::<Complex64>() - (-1f64).powi(size as i32 / 2)).norm() < 1e-4);
    }
    Ok(())
}

fn check_all<T: Field>(shapes: &[[usize; 3]]) -> Result<()> {
    for (seed, &shape) in shapes.iter().enumerate() {
        let (a, is_square) = (random::<T>(shape, seed as u64)?, shape[1] == shape[2]);
        for &is_complete in if is_square { &[false][..] } else { &[false, true] } {
            check_qr(&a, is_complete)?;
            check_svd(&a, is_complete)?;
        }
        if is_square {
            check_eigh(&a)?;
            check_triangles(&a)?;
        }
    }
    Ok(())
}

#[test]
fn real_factors_have_small_residuals() -> Result<()> {
    check_all::<f32>(&SHAPES)
}

#[test]
fn complex_factors_have_small_residuals() -> Result<()> {
    check_all::<Complex64>(&[[2, 6, 6], [2, 3, 7], [2, 35, 35], [2, 40, 34]])
}

/// Only a GPU's libraries have code of their own for these.
#[test]
fn the_other_precisions_have_small_residuals() -> Result<()> {
    check_all::<f64>(&[[2, 5, 5], [2, 36, 36]])
        .and(check_all::<Complex32>(&[[2, 5, 5], [2, 36, 36]]))
}

#[test]
fn tied_deficient_and_extreme_matrices_have_factors() -> Result<()> {
    for size in [6, 40] {
        let x = matrices(&random::<f32>([1, size, size], 1)?).remove(0);
        let columns = x.slice(part![.., ..2]);
        let times = |factor: f64| x.mapv(|x| x * factor);
        let graded = Matrix::from_shape_fn(x.dim(), |(row, column)| {
            x[(row, column)] * 1e-25f64.powi(column as i32 % 3 - 1)
        });
        let mut one_element = Matrix::zeros(x.dim());
        one_element[(size - 1, 1)] = (-3.0).into();
        let all = [
            Matrix::zeros(x.dim()),
            Matrix::eye(size),
            Matrix::ones(x.dim()),
            columns.dot(&columns.t()),
            one_element,
            times(1e36),
            times(1e-36),
        ];
        let stack = upload::<f32>(&all)?;
        check_qr(&stack, false).and(check_svd(&stack, false)).and(check_eigh(&stack))?;
        check_qr(&upload::<f32>(&[graded, x.clone()])?, false)?;
        assert_eq!(
            stack.matrix_rank(None)?.to_vec()?,
            [0, size, 1, 2, 1, size, size].map(|rank| rank as i64)
        );
    }
    let wide = array![[1e30f32, 0.0, 0.0], [0.0, 1e30, 0.0], [0.0, 0.0, 1e-30]]?;
    assert!((array![[1e30f32, 1e30], [1e-30, 2e-30]]?.det()?.item()? - 1.0).abs() < 1e-6);
    assert!((wide.det()?.item()? / 1e30 - 1.0).abs() < 1e-6);
    Ok(())
}

#[test]
fn a_matrix_that_is_not_finite_spoils_only_its_own_results() -> Result<()> {
    for (size, bad) in [(3, f64::NAN), (40, f64::NEG_INFINITY)] {
        let mut all = [Matrix::eye(size), Matrix::eye(size)];
        all[0][(2, 1)] = bad.into();
        let a = upload::<f32>(&all)?;
        let ((q, r), (u, s, vh), (w, v), (sign, logarithm)) =
            (a.qr()?, a.svd()?, a.eigh()?, a.slogdet()?);
        let others = [
            a.cholesky()?,
            a.inv()?,
            a.det()?,
            a.pinv(None)?,
            a.solve_lower(&a)?,
            a.matrix_norm(2.0)?,
        ];
        for (at, result) in
            [q, r, u, s, vh, w, v, sign, logarithm].into_iter().chain(others).enumerate()
        {
            let values = result.to_vec()?;
            let (spoilt, sound) = values.split_at(values.len() / 2);
            assert!(
                spoilt.iter().all(|x| x.is_nan()) && sound.iter().all(|x| x.is_finite()),
                "result {at}: {values:?}"
            );
        }
        refused! { Argument: a.matrix_rank(None) => "`matrix_rank`: the matrix at [0] holds a NaN or an infinity", }
    }
    Ok(())
}

#[test]
fn least_squares_keep_columns_of_any_size() -> Result<()> {
    // In single precision, and with a cutoff that grows with the rows, the constant would be lost.
    let years: Vec<f32> = (0..3000).map(|at| 2000.0 + (at % 25) as f32).collect();
    let a = Array::from_slice(
        [years.len(), 2],
        &years.iter().flat_map(|&year| [1.0, year]).collect::<Vec<_>>(),
    )?;
    let line =
        a.lstsq(Array::from_vec(years.iter().map(|year| 0.5 * year - 900.0).collect())?, None)?;
    assert_eq!(line.to_vec()?, [-900.0, 0.5]);

    // The columns differ by less than 16 epsilons for each row.
    let signs: Vec<f64> = (0..4096).map(|at| if at % 2 == 0 { 1.0 } else { -1.0 }).collect();
    let close = Array::from_slice(
        [signs.len(), 2],
        &signs.iter().flat_map(|sign| [1.0, 1.0 + sign * 2f64.powi(-37)]).collect::<Vec<_>>(),
    )?;
    let ((q, r), weights) = (close.qr()?, close.lstsq(Array::from_vec(signs)?, None)?);
    assert!(
        (q.get([7, 1])? * 64.0 + 1.0).abs() < 0.05
            && (r.get([1, 1])? * 2f64.powi(31) - 1.0).abs() < 0.05,
        "{q} {r}"
    );
    assert!((weights.get([1])? * 2f64.powi(-37) - 1.0).abs() < 0.05, "{weights}");

    let halves = Array::full([2, 2], 1e308f64)?.lstsq(array![1e308, 1e308]?, None)?;
    assert!(halves.to_vec()?.iter().all(|x| (x - 0.5).abs() < 1e-12), "{halves}");
    Ok(())
}

#[test]
fn matrices_without_such_factors_are_named() -> Result<()> {
    for size in [3, 40] {
        let mut all = [Matrix::eye(size), Matrix::eye(size)];
        (all[1][(2, 1)], all[1][(1, 2)]) = (Complex64::ONE, Complex64::ONE);
        let mut a = upload::<f32>(&all)?;
        refused! { Singular:
            a.cholesky() => "`cholesky`: the matrix at [1] is not positive definite: its leading block of 3 by 3 is the first that is not",
            a.inv() => "`inv`: the matrix at [1] is singular: to within rounding, column 2 is a combination of those before it",
        }
        assert_eq!(a.det()?.to_vec()?, [1.0, 0.0]);
        a.set([1, 1, 1], 0.0)?;
        refused! { Singular:
            a.solve_upper(&a) => "`solve_upper`: the matrix at [1] is singular: its diagonal has a 0 in row 1",
            a.slice(s![1])?.cholesky() => "`cholesky`: the matrix is not positive definite: its leading block of 2 by 2 is the first that is not",
        }
    }
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let (a, vector) = (Array::<f32>::ones([2, 3])?, Array::<f32>::ones(3)?);
    refused! { Shape:
        a.cholesky() => "`cholesky` needs square matrices in the last two axes, not shape [2, 3]",
        a.eigh() => "`eigh` needs square matrices in the last two axes, not shape [2, 3]",
        a.det() => "`det` needs square matrices in the last two axes, not shape [2, 3]",
        vector.qr() => "`qr` needs two axes, not shape [3]",
        vector.svd() => "`svd` needs two axes, not shape [3]",
        a.lstsq(&vector, None) => "`lstsq`: shape [2, 3] needs right-hand sides of the shape [2] or [.., 2, k], not [3]",
        a.slice(s![..0])?.matrix_norm(-2.0) => "`matrix_norm`: the matrices of shape [0, 3] have no norm of the order -2",
    }
    refused! { Argument:
        a.pinv(-1.0) => "`pinv` needs an `rtol` of at least 0, not -1",
        a.matrix_norm(3.0) => "`matrix_norm` has the orders 1, 2 and infinity, and their negatives, not 3",
    }
    refused! { DType: Array::<i32>::eye(2)?.matrix_power(-1) => "`matrix_power` has no negative powers of int32; cast the array to float32 or float64", }
    let error = Graph::capture(|| a.qr()).map(drop).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Device
            && error.to_string().starts_with("`qr`, which waits for its result,"),
        "{error}"
    );
    Ok(())
}

#[test]
fn a_subnormal_pivot_gives_a_determinant() -> xp::Result<()> {
    let a = xp::array![[1e-310, 3.0, 0.0], [2e-310, 1.0, 0.0], [0.0, 1.0, 1e10]]?;
    let found: f64 = a.to_device(xp::Device::cpu())?.det()?.item()?;
    assert!((found / -5e-300 - 1.0).abs() < 1e-10, "{found}");
    Ok(())
}
