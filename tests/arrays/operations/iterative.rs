//! Conjugate gradients and GMRES, against direct solutions and true residuals.

use xp::sparse::{CsrMatrix, Iterative};
use xp::{Array, ArrayView, Complex64, Element, ErrorKind, Result, array};

use crate::operations::refused;

/// A tridiagonal matrix. `diagonal` gives each row's element.
fn band<T: Element>(
    size: usize,
    [below, above]: [T; 2],
    diagonal: impl Fn(usize) -> T,
) -> Result<CsrMatrix<T>> {
    let entries =
        (0..size).flat_map(|at| [(at, at, diagonal(at)), (at + 1, at, below), (at, at + 1, above)]);
    let inside = entries.filter(|&(row, column, _)| row.max(column) < size);
    let (rows, (columns, data)): (Vec<_>, (Vec<_>, Vec<_>)) =
        inside.map(|(row, column, value)| (row as i32, (column as i32, value))).unzip();
    CsrMatrix::from_triplets(
        [size; 2],
        Array::from_vec(data)?,
        Array::from_vec(rows)?,
        Array::from_vec(columns)?,
    )
}

fn wave<T: Element>(size: usize, scale: f64) -> Result<Array<T>> {
    Array::from_vec(
        (0..size).map(|at| Complex64::from_polar(scale, 0.1 * at as f64).cast()).collect(),
    )
}

#[track_caller]
fn assert_solves<T: Element>(
    a: &CsrMatrix<T>,
    x: &Array<T>,
    b: &Array<T>,
    residual: f64,
) -> Result<()> {
    let wide = |x: &Array<T>| {
        x.to_vec().map(|all| all.into_iter().map(Element::cast::<Complex64>).collect::<Vec<_>>())
    };
    let (found, wanted) = (wide(&a.dot(x)?)?, wide(b)?);
    let missed = found
        .iter()
        .zip(&wanted)
        .fold(0f64, |sum, (found, wanted)| sum.hypot((found - wanted).norm()));
    let true_residual = missed / wanted.iter().fold(0f64, |sum, x| sum.hypot(x.norm()));
    assert!(
        (true_residual - residual).abs() <= 0.01 * residual + 1e-15,
        "{true_residual:e} is given as {residual:e}"
    );
    Ok(())
}

#[test]
fn both_methods_solve_complex_systems() -> Result<()> {
    let (side, b) = (Complex64::new(-1.0, 0.5), wave::<Complex64>(40, 1e-200)?);
    let diagonal = |at: usize| Complex64::from(3.0 + (at * at) as f64);
    let (hermitian, general) =
        (band(40, [side, side.conj()], diagonal)?, band(40, [side, 2.0 * side], diagonal)?);
    let jacobi = band(40, [Complex64::ZERO; 2], |at| diagonal(at).inv())?;
    for (a, is_cg) in [(&hermitian, true), (&general, false)] {
        let run = |solver: Iterative<_>| {
            if is_cg { solver.rtol(1e-10).cg(&b) } else { solver.rtol(1e-10).restart(40).gmres(&b) }
        };
        let (plain, eased) =
            (run(Iterative::new(a))?, run(Iterative::new(a).preconditioner(&jacobi))?);
        for solution in [&plain, &eased] {
            assert!(solution.residual <= 1e-10);
            assert_solves(a, &solution.x, &b, solution.residual)?;
        }
        assert!(
            2 * eased.iterations < plain.iterations,
            "{} and {}",
            eased.iterations,
            plain.iterations
        );
        assert_eq!(run(Iterative::new(a).start(&plain.x))?.iterations, 0);
    }
    Ok(())
}

#[test]
fn closures_and_dense_matrices_are_operators() -> Result<()> {
    let (a, b) = (band(30, [-1f32, -0.5], |_| 3.0)?, wave::<f32>(30, 1e30)?);
    let (dense, closure) = (a.to_dense()?, |x: ArrayView<f32>| a.dot(x));
    for solver in [Iterative::new(&dense), Iterative::new(closure)] {
        let solution = solver.restart(3).gmres(&b)?;
        assert!(solution.residual <= 1e-5 && solution.iterations > 3, "{solution:?}");
    }
    let nothing = Iterative::new(&a).start(&b).cg(b.zeros_like()?)?;
    assert_eq!(
        (nothing.x.to_vec()?, nothing.iterations, nothing.residual),
        (vec![0.0; 30], 0, 0.0)
    );
    Ok(())
}

#[test]
fn a_residual_that_is_not_reached_is_an_error() -> Result<()> {
    let (a, b) = (band(120, [-1f32; 2], |_| 2.0)?, wave::<f32>(120, 0.3)? + 1.0);
    let why = |outcome: Result<_>| {
        let error = outcome.map(drop).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Convergence);
        error.to_string()
    };
    // By default the solution is as good as rounding allows, and the residual says how good.
    let limited = Iterative::new(&a).cg(&b)?;
    assert!(limited.residual > 1e-5 && limited.residual < 1e-3, "{limited:?}");
    assert!(
        why(Iterative::new(&a).rtol(1e-5).cg(&b))
            .contains("rounding in float32 keeps the residual at")
    );
    assert!(
        why(Iterative::new(&a).max_iterations(5).cg(&b))
            .starts_with("`cg` has not reached 1e-5 after 5 iterations: the residual is still")
    );
    let early = Iterative::new(&a).max_iterations(5).allow_unconverged().gmres(&b)?;
    assert_eq!(early.iterations, 5);
    assert_solves(&a, &early.x, &b, early.residual)?;

    let (singular, ones) = (band(2, [0f32; 2], |at| at as f32)?, array![1.0f32, 1.0]?);
    assert!(
        why(Iterative::new(&singular).gmres(&ones))
            .contains("the residual stays at 7.1e-1; check that the matrix has an inverse")
    );
    assert!(
        why(Iterative::new(&singular).cg(&ones))
            .ends_with("check that the matrix is symmetric and positive definite")
    );
    let spoilt = band(2, [f32::NAN; 2], |_| 1.0)?;
    assert!(
        why(Iterative::new(&spoilt).allow_unconverged().gmres(&ones))
            .contains("the residual is NaN")
    );
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let (a, b) = (Array::<f32>::ones([3, 2])?, array![1.0f32, 1.0]?);
    refused! { Shape:
        Iterative::new(&a).cg(&b) => "an iterative solver needs a square matrix, and this one takes shape [2] to [3]",
        Iterative::new(&a).cg(&a) => "`cg` needs a vector on the right-hand side, not shape [3, 2]",
        Iterative::new(&a).start(&a).gmres(&b) => "`gmres`: the start has shape [3, 2], and the right-hand side [2]",
    }
    refused! { Argument:
        Iterative::new(&a).cg(array![1.0, f32::NAN]?) => "`cg`: the norm of the right-hand side is NaN",
        Iterative::new(&a).rtol(-1.0).cg(&b) => "`cg` needs an `rtol` of at least 0, not -1",
        Iterative::new(&a).restart(0).gmres(&b) => "`gmres` needs a `restart` of at least 1",
    }
    Ok(())
}
