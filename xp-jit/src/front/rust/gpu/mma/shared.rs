//! The matrices in shared memory that feed tensor cores.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use xp_jit_macros::{Value, device};

use super::{Factor, Left, Right, expect_whole_warps, in_cpp};
use crate::front::rust::Plain;
use crate::gpu::barrier;
use crate::{Element, View};

/// The gap puts neighbouring rows in different banks.
#[derive(Debug, Value)]
#[xp(crate = crate)]
#[repr(C, align(16))]
struct Row<T, const COLUMNS: usize> {
    items: [T; COLUMNS],
    gap: [u8; 16],
}

/// A matrix in shared memory, from which warps load their factors at full speed. It is indexed as `matrix[[row, column]]`.
///
/// Only [`gpu::shared`](crate::gpu::shared) and [`gpu::dynamic_shared`](crate::gpu::dynamic_shared) give one. Each row takes
/// 16 bytes more than its elements do. A load panics unless its factor lies within the matrix, and begins at a multiple of 16
/// bytes within its row.
#[derive(Debug, Value)]
#[xp(crate = crate)]
#[repr(C)]
pub struct SharedMatrix<T, const ROWS: usize, const COLUMNS: usize> {
    rows: [Row<T, COLUMNS>; ROWS],
}

#[diagnostic::do_not_recommend]
// SAFETY: it holds nothing but numbers.
unsafe impl<T: Element, const ROWS: usize, const COLUMNS: usize> Plain
    for SharedMatrix<T, ROWS, COLUMNS>
{
}

in_cpp! {
    /// The matrix is in shared memory.
    fn copy[T: Element, const ROWS: usize, const COLUMNS: usize](rows: &mut [Row<T, COLUMNS>; ROWS], view: View<T, 2>, corner: [usize; 2]) =
        "copies": "rs::mma::copy<ROWS, COLUMNS, sizeof rows->items[0]>((T*)rows, view, corner);";

    /// It is sound for all arguments.
    fn wait[](pending: usize) = "copies": "rs::mma::wait_for_copies(pending);";

    /// The block has whole warps. The matrix is in shared memory, and has all of the factor. The corner's column is at a
    /// multiple of 16 bytes.
    fn words[T: Factor, const ROWS: usize, const COLUMNS: usize, const IS_RIGHT: bool, const LINES_ARE_ROWS: bool](
        rows: &[Row<T, COLUMNS>; ROWS],
        corner: [usize; 2]
    ) -> [u32; 4] = "fragments": "return rs::mma::from_shared<T, IS_RIGHT, LINES_ARE_ROWS, sizeof rows->items[0]>(_site, (T*)rows, corner);";
}

#[device(crate = crate)]
impl<T: Element, const ROWS: usize, const COLUMNS: usize> SharedMatrix<T, ROWS, COLUMNS> {
    /// Begins to fill the matrix with the part of a view that begins at a corner, and with zeros where the view ends. All
    /// threads of the block make the call, and none may use the matrix until [`wait_for_copies`] has waited for it.
    ///
    /// The copy runs beside the threads' work where the view's rows are contiguous and begin at multiples of 16 bytes. It is
    /// fastest in a block of 128 or 256 threads.
    #[track_caller]
    pub fn copy_async(&mut self, view: View<T, 2>, corner: [usize; 2]) {
        // SAFETY: there is no way to get a matrix but in shared memory.
        unsafe { copy::<T, ROWS, COLUMNS>(&mut self.rows, view, corner) }
    }
}

/// The words of a factor whose lines are the matrix's rows, or else its columns.
#[device(crate = crate)]
#[track_caller]
fn loaded<
    T: Factor,
    const ROWS: usize,
    const COLUMNS: usize,
    const IS_RIGHT: bool,
    const LINES_ARE_ROWS: bool,
>(
    matrix: &SharedMatrix<T, ROWS, COLUMNS>,
    [row, column]: [usize; 2],
) -> [u32; 4] {
    let (height, width) = if LINES_ARE_ROWS { (16, T::DEPTH) } else { (T::DEPTH, 16) };
    let (rows, columns) = (ROWS, COLUMNS);
    assert!(
        height <= rows && row <= rows - height && width <= columns && column <= columns - width,
        "{height} rows and {width} columns from [{row}, {column}] on are not within a matrix of {rows} by {columns}"
    );
    assert!(
        column.is_multiple_of(T::DEPTH / 2),
        "a factor begins at a multiple of 16 bytes, and so not in column {column}"
    );
    expect_whole_warps();
    // SAFETY: there is no way to get a matrix but in shared memory, and the rest has been checked.
    unsafe { words::<T, ROWS, COLUMNS, IS_RIGHT, LINES_ARE_ROWS>(&matrix.rows, [row, column]) }
}

#[device(crate = crate)]
impl<T: Factor, const ROWS: usize, const COLUMNS: usize> SharedMatrix<T, ROWS, COLUMNS> {
    /// The left factor that begins at a corner.
    #[track_caller]
    pub fn left(&self, corner: [usize; 2]) -> Left<T> {
        Left { words: loaded::<T, ROWS, COLUMNS, false, true>(self, corner), items: PhantomData }
    }

    /// The right factor that begins at a corner.
    #[track_caller]
    pub fn right(&self, corner: [usize; 2]) -> Right<T> {
        Right { words: loaded::<T, ROWS, COLUMNS, true, false>(self, corner), items: PhantomData }
    }

    /// The left factor whose transpose begins at a corner.
    #[track_caller]
    pub fn transposed_left(&self, corner: [usize; 2]) -> Left<T> {
        Left { words: loaded::<T, ROWS, COLUMNS, false, false>(self, corner), items: PhantomData }
    }

    /// The right factor whose transpose begins at a corner, as for the keys of attention or the weights of a linear layer.
    #[track_caller]
    pub fn transposed_right(&self, corner: [usize; 2]) -> Right<T> {
        Right { words: loaded::<T, ROWS, COLUMNS, true, true>(self, corner), items: PhantomData }
    }
}

#[device(crate = crate)]
impl<T: Element, const ROWS: usize, const COLUMNS: usize> Index<[usize; 2]>
    for SharedMatrix<T, ROWS, COLUMNS>
{
    type Output = T;

    #[track_caller]
    fn index(&self, [row, column]: [usize; 2]) -> &T {
        &self.rows[row].items[column]
    }
}

#[device(crate = crate)]
impl<T: Element, const ROWS: usize, const COLUMNS: usize> IndexMut<[usize; 2]>
    for SharedMatrix<T, ROWS, COLUMNS>
{
    #[track_caller]
    fn index_mut(&mut self, [row, column]: [usize; 2]) -> &mut T {
        &mut self.rows[row].items[column]
    }
}

/// Waits until all the block's [copies](SharedMatrix::copy_async) are over, except for the `pending` latest ones. All threads of
/// the block make the call, which is a [`barrier`] too.
#[device(crate = crate)]
#[track_caller]
pub fn wait_for_copies(pending: usize) {
    // SAFETY: it only waits.
    unsafe { wait(pending) };
    barrier();
}
