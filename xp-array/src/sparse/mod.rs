//! Sparse matrices, with the semantics of `scipy.sparse`.

mod build;
mod convert;
mod iterative;
mod matmul;
mod product;
mod schedule;

use std::fmt;

use xp_jit::Device;

use crate::{Array, ArrayView};
pub use iterative::{Iterative, Operator, Solution};
use product::Product;

/// The header of the snippets that make a matrix.
const BUILD: &str = include_str!("../../include/sparse/build.cuh");

/// A matrix in compressed sparse row form, on a device. It never changes once it is made.
///
/// The entries of row `r` are those from `indptr[r]` up to `indptr[r + 1]`, and their columns rise
/// strictly. There are at most `i32::MAX` rows, columns and entries.
///
/// Making one waits for the device, so that is an error while a graph is captured.
#[doc = example!(
    "let a = sparse::CsrMatrix::from_dense(array![[0i32, 5, 6], [7, 0, 0]]?)?;",
    "assert_eq!((a.shape(), a.nnz(), a.device()), ([2, 3], 3, Device::current()?));",
    "assert_eq!([a.data().to_vec()?, a.indices().to_vec()?, a.indptr().to_vec()?], [[5, 6, 7], [1, 2, 0], [0, 2, 3]]);"
)]
// The product's kernels rest on that form. It holds since the arrays are derived from a checked copy
// of the indices, outside any graph, and are lent only for reading.
pub struct CsrMatrix<T> {
    shape: [usize; 2],
    data: Array<T>,
    indices: Array<i32>,
    indptr: Array<i32>,
    product: Product,
}

impl<T> CsrMatrix<T> {
    /// The numbers of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The number of entries, with those that are zero.
    pub fn nnz(&self) -> usize {
        self.data.len()
    }

    /// The device that holds it.
    pub fn device(&self) -> Device {
        self.data.device()
    }

    /// The value of each entry, row by row.
    pub fn data(&self) -> ArrayView<'_, T> {
        self.data.view()
    }

    /// The column of each entry.
    pub fn indices(&self) -> ArrayView<'_, i32> {
        self.indices.view()
    }

    /// The first entry of each row, and then [`nnz`](Self::nnz).
    pub fn indptr(&self) -> ArrayView<'_, i32> {
        self.indptr.view()
    }
}

/// Shows no entries, so it never waits for the device.
impl<T> fmt::Debug for CsrMatrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (dtype, shape, nnz) = (self.data.dtype(), self.shape, self.nnz());
        write!(f, "CsrMatrix({dtype}, shape {shape:?}, nnz {nnz}, on {})", self.device())
    }
}
