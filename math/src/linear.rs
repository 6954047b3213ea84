//! Products and linear systems, on faer.

use faer::dyn_stack::MemStack;
use faer::linalg::lu::partial_pivoting::{factor, solve};
use faer::linalg::matmul::matmul;
use faer::traits::ComplexField;
use faer::traits::math_utils::from_f64;
use faer::{Accum, Conj, c32, c64};

use crate::Number;
use crate::memory::{NoRoom, reserve};
use crate::stack::{Matrices, each, scratch};

macro_rules! typed {
    ($number:expr, $function:ident $args:tt) => {
        match $number {
            Number::Single => $function::<f32> $args,
            Number::Double => $function::<f64> $args,
            Number::SingleComplex => $function::<c32> $args,
            Number::DoubleComplex => $function::<c64> $args,
        }
    };
}

/// Multiplies the matrices of `a` and `b` and the `scale`. It `adds` each product to a matrix of `c`, or overwrites that.
///
/// # Safety
///
/// The shapes fit together, and all three are valid for `number`. Nobody else writes them, and nothing
/// else overlaps an element of `c` or reads it.
pub unsafe fn multiply(
    number: Number,
    [a, b, c]: [Matrices; 3],
    scale: f64,
    adds: bool,
) -> Result<(), NoRoom> {
    unsafe fn of<T: ComplexField>(
        [a, b, c]: [Matrices; 3],
        scale: f64,
        how: Accum,
    ) -> Result<(), NoRoom> {
        let cost = (c.shape[1] * c.shape[2]).saturating_mul(a.shape[2]);
        each(
            c.shape[0],
            cost,
            |_| Ok(()),
            |(), at, threads| {
                // SAFETY: the caller's promises, and each matrix of `c` has one task.
                let (a, b, c) = unsafe { (a.get::<T>(at), b.get::<T>(at), c.get_mut::<T>(at)) };
                matmul(c, how, a, b, from_f64::<T>(scale), threads);
            },
        )
    }
    // SAFETY: the caller promises the same.
    unsafe { typed!(number, of([a, b, c], scale, if adds { Accum::Add } else { Accum::Replace })) }
}

/// Overwrites each square matrix of `a` with its LU factors, after partial pivoting, and each matrix of
/// `b` with the solution of `a x = b`. A pivot of 0 stays on the diagonal.
///
/// # Safety
///
/// The shapes fit together, and both are valid for `number`. Nothing else overlaps or uses an element.
pub unsafe fn solve(number: Number, [a, b]: [Matrices; 2]) -> Result<(), NoRoom> {
    unsafe fn of<T: ComplexField>([a, b]: [Matrices; 2]) -> Result<(), NoRoom> {
        let [count, size, columns] = b.shape;
        let memory = |threads| {
            let to_factor =
                factor::lu_in_place_scratch::<usize, T>(size, size, threads, Default::default());
            let both =
                to_factor.or(solve::solve_in_place_scratch::<usize, T>(size, columns, threads));
            let mut orders = reserve(2 * size)?;
            orders.resize(2 * size, 0usize);
            Ok((scratch(both)?, orders))
        };
        let cost = (size * size).saturating_mul(size / 3 + columns);
        each(count, cost, memory, |(scratch, orders), at, threads| {
            // SAFETY: the caller's promises, and each pair of matrices has one task.
            let (mut a, b) = unsafe { (a.get_mut::<T>(at), b.get_mut::<T>(at)) };
            let (stack, (order, inverse)) = (MemStack::new(scratch), orders.split_at_mut(size));
            let (_, rows) =
                factor::lu_in_place(a.as_mut(), order, inverse, threads, stack, Default::default());
            solve::solve_in_place_with_conj(
                a.as_ref(),
                a.as_ref(),
                rows,
                Conj::No,
                b,
                threads,
                stack,
            );
        })
    }
    // SAFETY: the caller promises the same.
    unsafe { typed!(number, of([a, b])) }
}
