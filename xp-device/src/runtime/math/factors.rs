//! Factorisations and systems, over stacks of matrices.

use smallvec::SmallVec;

use super::{Libraries, Matrices, Number};
use crate::{Buffer, Result, Use};

/// What [`factor`] does to each matrix `a` of the first stack, which has `m` rows and `n` columns. Each variant lists its
/// stacks. `a` is square unless the variant gives other sides. A code is 0 unless the variant gives another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    /// `[a, b]`: `a` gets its LU factors after partial pivoting, and `b` the solution of `a x = b`. A pivot of 0 stays on the
    /// diagonal, and those after it are unspecified.
    Solve,
    /// `[a]`: `a` gets the same factors. The code is the number of row swaps.
    Lu,
    /// `[a, b]`: `b` gets the solution of `a x = b`, for which only the lower triangle of `a` is read.
    Substitute,
    /// `[a]`: the lower triangle of `a` gets its Cholesky factor. If a leading block is not positive definite, the code is
    /// the order of the first such block.
    Cholesky,
    /// `[a, q]`, for any `m` and `n`: the upper triangle of `a` gets R, and `q` the first `min(m, n)` or all `m` columns of Q.
    Qr,
    /// `[a, values]`: `values` is a column, which gets the eigenvalues of the Hermitian `a` in ascending order. `a` is ruined.
    /// The code is not 0 if the iteration does not converge.
    Eigenvalues,
    /// The same as `Eigenvalues`, and `a` gets the eigenvectors.
    Eigenvectors,
    /// `[a, values]` or `[a, values, u, vh]`, for `m >= n`: the singular values in descending order, and the first `n` or all
    /// `m` columns of U, and the adjoint of V. `a` is ruined. The code is not 0 if the iteration does not converge.
    Svd,
}

/// The type of element in which the libraries do this task for matrices of `number`. It is at least as precise.
pub fn working_number(libraries: Libraries, task: Task, number: Number) -> Number {
    libraries.0.working_number(task, number)
}

/// Does a task for each matrix of a stack, and waits for it. It gives the code of each matrix, or no codes if the task has none.
///
/// # Safety
///
/// The `stacks` are those of the task, each with its buffer. They share a device, whose stream is not being captured.
/// They have one count, no extent of 0, and are contiguous by columns. They may be written, and do not overlap. They hold
/// `number`, which [`working_number`] has given, except that eigenvalues and singular values are real.
pub unsafe fn factor(
    libraries: Libraries,
    task: Task,
    number: Number,
    stacks: &[(&Buffer, Matrices)],
) -> Result<Vec<i32>> {
    let (mut uses, matrices): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) =
        stacks.iter().map(|&(buffer, matrices)| (Use { buffer, writes: true }, matrices)).unzip();
    let stream = stacks[0].0.device().stream();
    // SAFETY: the caller promises the same.
    unsafe { libraries.0.factor(&stream, task, number, &mut uses, &matrices) }
}
