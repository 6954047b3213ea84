//! QR factors, from faer's Householder reflections.
//!
//! faer's own QR drops what remains of a column if that is below 16 epsilons for each row. In a tall matrix that can be most of
//! what tells two columns apart.

use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_with_conj as apply_all,
    apply_block_householder_transpose_on_the_left_in_place_with_conj as undo,
    make_householder_in_place, upgrade_householder_factor,
};
use faer::linalg::qr::no_pivoting::factor::recommended_block_size;
use faer::linalg::{temp_mat_scratch, temp_mat_zeroed};
use faer::mat::AsMatMut;
use faer::traits::ComplexField;
use faer::traits::math_utils::{from_real, one, zero};
use faer::{Conj, MatMut, Par};

/// The working memory for a matrix with these rows and columns, and a Q with `width` columns.
pub(crate) fn needs<T: ComplexField>([m, n]: [usize; 2], width: usize) -> StackReq {
    let block = recommended_block_size::<T>(m, n);
    temp_mat_scratch::<T>(block, m.min(n)).and(temp_mat_scratch::<T>(block, n.max(width)))
}

/// Leaves R in the upper triangle of `a`, and the first columns of Q in `q`.
pub(crate) fn factor<T: ComplexField>(
    mut a: MatMut<T>,
    mut q: MatMut<T>,
    threads: Par,
    memory: &mut MemStack,
) {
    let (m, n) = a.shape();
    let (block, steps) = (recommended_block_size::<T>(m, n), m.min(n));
    let (mut weights, memory) = temp_mat_zeroed::<T, _, _>(block, steps, memory);
    let mut weights = weights.as_mat_mut();
    for first in (0..steps).step_by(block) {
        let count = block.min(steps - first);
        reflect(
            a.as_mut().get_mut(first.., first..),
            weights.as_mut().submatrix_mut(0, first, count, count),
            threads,
            memory,
        );
    }
    q.fill(zero());
    q.as_mut().diagonal_mut().fill(one());
    apply_all(a.as_ref().subcols(0, steps), weights.as_ref(), Conj::No, q, threads, memory);
}

/// Finds a reflection for each of the first columns of `a`, and applies them all to the others. The square `weights` says how many
/// there are, and gets what faer needs to apply them at once. Each reflection's vector takes the place of the zeros that it makes.
fn reflect<T: ComplexField>(
    a: MatMut<T>,
    mut weights: MatMut<T>,
    threads: Par,
    memory: &mut MemStack,
) {
    let (count, half) = (weights.ncols(), weights.ncols() / 2);
    let (mut own, others) = a.split_at_col_mut(count);
    if count == 1 {
        let (mut head, tail) = own.as_mut().col_mut(0).split_at_row_mut(1);
        weights[(0, 0)] = from_real(&make_householder_in_place(&mut head[0], tail).tau);
    } else {
        reflect(own.as_mut(), weights.as_mut().get_mut(..half, ..half), threads, memory);
        reflect(
            own.as_mut().get_mut(half.., half..),
            weights.as_mut().get_mut(half.., half..),
            threads,
            memory,
        );
        upgrade_householder_factor(weights.as_mut(), own.as_ref(), count, 1, threads);
    }
    if others.ncols() > 0 {
        undo(own.as_ref(), weights.as_ref(), Conj::Yes, others, threads, memory);
    }
}
