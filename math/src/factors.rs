//! Factorisations, on faer. They take only double precision, which halves the code that faer generates.

use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::lu::partial_pivoting::factor as lu;
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::linalg::{temp_mat_scratch, temp_mat_zeroed};
use faer::mat::AsMatMut;
use faer::traits::ComplexField;
use faer::traits::math_utils;
use faer::traits::math_utils::{conj, real};
use faer::{Auto, MatMut, Par, Spec, c64};

use crate::memory::{NoRoom, reserve};
use crate::qr;
use crate::stack::{Matrices, each, scratch};

/// What [`factor`] does. `xp_device::math::Task` describes the stacks and the codes of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Factoring {
    /// LU factors with partial pivoting.
    Lu,
    /// The solution of a lower triangular system.
    Substitute,
    /// The Cholesky factor.
    Cholesky,
    /// Q and R.
    Qr,
    /// The eigenvalues of a Hermitian matrix, and its eigenvectors if this is `true`.
    Eigen(bool),
    /// The singular values, and the singular vectors if there are stacks for them.
    Svd,
}

/// Does the `job` for each matrix of the first stack, and gives a code for each.
///
/// # Safety
///
/// The stacks are those that the job takes. They hold `f64`, or `Complex<f64>` if `is_complex` and they are no eigenvalues
/// or singular values. Nothing else overlaps or uses an element.
pub unsafe fn factor(
    job: Factoring,
    is_complex: bool,
    stacks: &[Matrices],
) -> Result<Vec<i32>, NoRoom> {
    // SAFETY: the caller promises the same.
    unsafe { if is_complex { all::<c64>(job, stacks) } else { all::<f64>(job, stacks) } }
}

/// # Safety
///
/// As for [`factor`], with elements of `T`.
unsafe fn all<T: ComplexField<Real = f64>>(
    job: Factoring,
    stacks: &[Matrices],
) -> Result<Vec<i32>, NoRoom> {
    let [count, rows, columns] = stacks[0].shape;
    let widest = stacks.iter().fold(0, |widest, stack| stack.shape[2].max(widest));
    let mut codes = reserve(count)?;
    codes.resize_with(count, AtomicI32::default);
    let memory = |threads| scratch(needs::<T>(job, stacks, threads));
    each(count, (rows * columns).saturating_mul(widest), memory, |memory, at, threads| {
        // SAFETY: the caller's promises. Each matrix has one task, which takes it once.
        let matrix = |which: usize| unsafe { stacks[which].get_mut::<T>(at) };
        // SAFETY: the same.
        let values = || unsafe { stacks[1].get_mut::<f64>(at) };
        let (a, memory) = (matrix(0), MemStack::new(memory));
        let code = match job {
            Factoring::Lu => row_swaps(a, threads, memory),
            Factoring::Substitute => {
                solve_lower_triangular_in_place(a.as_ref(), matrix(1), threads);
                0
            }
            Factoring::Cholesky => {
                llt::cholesky_in_place(a, Default::default(), threads, memory, Default::default())
                    .map_or_else(|llt::LltError::NonPositivePivot { index }| index + 1, |_| 0)
            }
            Factoring::Qr => {
                qr::factor(a, matrix(1), threads, memory);
                0
            }
            Factoring::Eigen(has_vectors) => eigen(a, values(), has_vectors, threads, memory),
            Factoring::Svd => {
                let vectors = (stacks.len() > 2).then(|| (matrix(2), matrix(3)));
                singular(a, values(), vectors, threads, memory)
            }
        };
        codes[at].store(code as i32, Relaxed);
    })?;
    Ok(codes.into_iter().map(AtomicI32::into_inner).collect())
}

/// The working memory for one matrix.
fn needs<T: ComplexField>(job: Factoring, stacks: &[Matrices], threads: Par) -> StackReq {
    let [_, m, n] = stacks[0].shape;
    match job {
        Factoring::Lu => StackReq::new::<usize>(2 * n)
            .and(temp_mat_scratch::<T>(n, n))
            .and(lu::lu_in_place_scratch::<usize, T>(n, n, threads, Default::default())),
        Factoring::Substitute => StackReq::EMPTY,
        Factoring::Cholesky => llt::cholesky_in_place_scratch::<T>(n, threads, Default::default()),
        Factoring::Qr => qr::needs::<T>([m, n], stacks[1].shape[2]),
        Factoring::Eigen(has_vectors) => {
            let (vectors, columns) = match has_vectors {
                true => (ComputeEigenvectors::Yes, n + 1),
                false => (ComputeEigenvectors::No, 1),
            };
            temp_mat_scratch::<T>(n, columns).and(evd::self_adjoint_evd_scratch::<T>(
                n,
                vectors,
                threads,
                Default::default(),
            ))
        }
        Factoring::Svd => {
            let vectors = match stacks.get(2) {
                None => ComputeSvdVectors::No,
                Some(u) if u.shape[2] == m => ComputeSvdVectors::Full,
                Some(_) => ComputeSvdVectors::Thin,
            };
            temp_mat_scratch::<T>(n, n + 1).and(svd::svd_scratch::<T>(
                m,
                n,
                vectors,
                vectors,
                threads,
                without_qr(),
            ))
        }
    }
}

/// faer would first take a tall matrix through its own QR, which qr.rs has reason to avoid.
fn without_qr<T: ComplexField>() -> Spec<SvdParams, T> {
    Spec::new(SvdParams { qr_ratio_threshold: f64::INFINITY, ..<SvdParams as Auto<T>>::auto() })
}

/// Leaves the LU factors in `a`, and gives the number of row swaps.
fn row_swaps<T: ComplexField<Real = f64>>(
    mut a: MatMut<T>,
    threads: Par,
    memory: &mut MemStack,
) -> usize {
    let n = a.nrows();
    let (mut orders, memory) = memory.make_with(2 * n, |_| 0usize);
    let (order, inverse) = orders.split_at_mut(n);
    let (mut original, memory) = temp_mat_zeroed::<T, _, _>(n, n, memory);
    original.as_mat_mut().copy_from(a.as_ref());
    let swaps = lu::lu_in_place(a.as_mut(), order, inverse, threads, memory, Default::default())
        .0
        .transposition_count;
    // faer multiplies by the reciprocal of each pivot, which overflows for a subnormal one.
    let is_tiny =
        |at| (f64::from_bits(1)..4.0 * f64::MIN_POSITIVE).contains(&math_utils::abs1(&a[(at, at)]));
    if !(0..n).any(is_tiny) {
        return swaps;
    }
    a.copy_from(original.as_mat_mut().as_ref());
    eliminate(a)
}

/// The same, slowly, for pivots of any size.
fn eliminate<T: ComplexField<Real = f64>>(mut a: MatMut<T>) -> usize {
    use math_utils::{abs1, mul, mul_real, recip, sub};
    let (n, mut swaps) = (a.nrows(), 0);
    for at in 0..n {
        let size = |row: &usize| abs1(&a[(*row, at)]);
        let best = (at..n).max_by(|one, other| size(one).total_cmp(&size(other))).unwrap_or(at);
        if size(&best) == 0.0 {
            continue;
        }
        let scale = if size(&best) < 1.0 { 2f64.powi(500) } else { 1.0 };
        if best != at {
            faer::perm::swap_rows_idx(a.as_mut(), at, best);
            swaps += 1;
        }
        let reciprocal = recip(&mul_real(&a[(at, at)], &scale));
        for row in at + 1..n {
            a[(row, at)] = mul(&mul_real(&a[(row, at)], &scale), &reciprocal);
        }
        for column in at + 1..n {
            for row in at + 1..n {
                a[(row, column)] = sub(&a[(row, column)], &mul(&a[(row, at)], &a[(at, column)]));
            }
        }
    }
    swaps
}

/// Gives 1 if the iteration does not converge.
fn eigen<T: ComplexField<Real = f64>>(
    mut a: MatMut<T>,
    mut values: MatMut<f64>,
    has_vectors: bool,
    threads: Par,
    memory: &mut MemStack,
) -> usize {
    let n = a.nrows();
    let (mut room, memory) =
        temp_mat_zeroed::<T, _, _>(n, if has_vectors { n + 1 } else { 1 }, memory);
    let (mut found, mut vectors) = room.as_mat_mut().split_at_col_mut(1);
    let (diagonal, wanted) =
        (found.as_mut().col_mut(0).as_diagonal_mut(), has_vectors.then(|| vectors.as_mut()));
    let outcome =
        evd::self_adjoint_evd(a.as_ref(), diagonal, wanted, threads, memory, Default::default());
    (0..n).for_each(|at| values[(at, 0)] = real(&found[(at, 0)]));
    if has_vectors {
        a.copy_from(vectors.as_ref());
    }
    outcome.is_err().into()
}

/// Gives 1 if the iteration does not converge.
fn singular<T: ComplexField<Real = f64>>(
    a: MatMut<T>,
    mut values: MatMut<f64>,
    vectors: Option<(MatMut<T>, MatMut<T>)>,
    threads: Par,
    memory: &mut MemStack,
) -> usize {
    let (n, (u, adjoint)) = (a.ncols(), vectors.unzip());
    let (mut room, memory) = temp_mat_zeroed::<T, _, _>(n, n + 1, memory);
    let (mut found, mut v) = room.as_mat_mut().split_at_col_mut(1);
    let (diagonal, wanted) =
        (found.as_mut().col_mut(0).as_diagonal_mut(), u.is_some().then(|| v.as_mut()));
    let outcome = svd::svd(a.as_ref(), diagonal, u, wanted, threads, memory, without_qr());
    (0..n).for_each(|at| values[(at, 0)] = real(&found[(at, 0)]));
    if let Some(mut adjoint) = adjoint {
        (0..n * n).for_each(|at| adjoint[(at % n, at / n)] = conj(&v[(at / n, at % n)]));
    }
    outcome.is_err().into()
}
