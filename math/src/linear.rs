//! Products and linear systems, on faer.

use std::ptr::with_exposed_provenance_mut;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::lu::partial_pivoting::{factor, solve};
use faer::linalg::matmul::matmul;
use faer::traits::ComplexField;
use faer::{Accum, Conj, MatMut, MatRef, Par, c32, c64};

use crate::memory::{NoRoom, reserve};
use crate::{Number, packing, threads};

/// A stack of matrices.
#[derive(Clone, Copy, Debug)]
pub struct Matrices {
    /// Of the first element.
    pub address: usize,
    /// The numbers of matrices, rows and columns. None is 0.
    pub shape: [usize; 3],
    /// Along those, in elements.
    pub strides: [isize; 3],
}

impl Matrices {
    fn first<T>(&self, at: usize) -> *mut T {
        with_exposed_provenance_mut::<T>(self.address)
            .wrapping_offset(at as isize * self.strides[0])
    }

    /// # Safety
    ///
    /// That matrix holds values of `T`, which nobody writes meanwhile.
    unsafe fn get<T>(&self, at: usize) -> MatRef<'_, T> {
        let ([_, rows, columns], [_, down, across]) = (self.shape, self.strides);
        // SAFETY: see above.
        unsafe { MatRef::from_raw_parts(self.first(at), rows, columns, down, across) }
    }

    /// # Safety
    ///
    /// That matrix holds distinct values of `T`, which nobody else uses meanwhile.
    unsafe fn get_mut<T>(&self, at: usize) -> MatMut<'_, T> {
        let ([_, rows, columns], [_, down, across]) = (self.shape, self.strides);
        // SAFETY: see above.
        unsafe { MatMut::from_raw_parts_mut(self.first(at), rows, columns, down, across) }
    }
}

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

/// Overwrites each matrix of `c` with the product of those of `a` and `b`.
///
/// # Safety
///
/// The shapes fit together, and all three are valid for `number`. Nobody else writes them, and nothing
/// else overlaps an element of `c` or reads it.
pub unsafe fn multiply(number: Number, [a, b, c]: [Matrices; 3]) -> Result<(), NoRoom> {
    unsafe fn of<T: ComplexField>([a, b, c]: [Matrices; 3]) -> Result<(), NoRoom> {
        let cost = (c.shape[1] * c.shape[2]).saturating_mul(a.shape[2]);
        each(
            c.shape[0],
            cost,
            |_| Ok(()),
            |(), at, threads| {
                // SAFETY: the caller's promises, and each matrix of `c` has one task.
                let (a, b, c) = unsafe { (a.get::<T>(at), b.get::<T>(at), c.get_mut::<T>(at)) };
                matmul(c, Accum::Replace, a, b, T::one_impl(), threads);
            },
        )
    }
    // SAFETY: the caller promises the same.
    unsafe { typed!(number, of([a, b, c])) }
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
            let scratch =
                MemBuffer::try_new(both).map_err(|_| NoRoom { bytes: both.size_bytes() })?;
            let mut orders = reserve(2 * size)?;
            orders.resize(2 * size, 0usize);
            Ok((scratch, orders))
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

/// Runs `count` tasks of `cost` each. The threads share the tasks if there are enough, and else each task.
/// A task gets some `memory` to itself. All of that is taken first, so a failure has written nothing. If
/// there is no room for every thread, one does the work.
fn each<M: Send>(
    count: usize,
    cost: usize,
    memory: impl Fn(Par) -> Result<M, NoRoom> + Sync,
    task: impl Fn(&mut M, usize, Par) + Sync,
) -> Result<(), NoRoom> {
    threads::run(count.saturating_mul(cost), |shared| {
        packing::prepare(cost)?;
        let shared = shared && packing::prepare_pool(cost).is_ok();
        let (workers, threads) = match shared && count < 2 * rayon::current_num_threads() {
            true => (1, Par::rayon(0)),
            false => (threads::workers(count, shared), Par::Seq),
        };
        let mut states = vec![memory(threads)?];
        states.extend((1..workers).map_while(|_| memory(threads).ok()));
        threads::for_each(count, &mut states, |state, at| task(state, at, threads));
        Ok(())
    })
}
