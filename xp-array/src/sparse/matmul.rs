//! The product of two sparse matrices. The products of their entries are listed, and summed as triplets are.

use std::ops::Range;

use xp_jit::{DType, Element, Error, Result, bail};

use super::{BUILD, CsrMatrix, Product};
use crate::builtin::{Map, PLAIN, map};
use crate::operand::expect_together;
use crate::{Array, concatenate};

/// The products are listed and summed in pieces of at least so many. There may be far more of them than of sums.
const PIECE: usize = 1 << 22;

impl<T: Element> CsrMatrix<T> {
    /// The product with another sparse matrix. It has an entry wherever two entries meet, even if the sum there is 0. Integers
    /// wrap, and 16-bit floats accumulate in `f32`. Its time grows with the number of products, and its memory with the entries.
    #[doc = example!(
        "let a = sparse::CsrMatrix::from_dense(array![[0i32, 2], [3, 0]]?)?;",
        "assert_eq!(a.matmul(&a)?.to_dense()?.to_vec()?, [6, 0, 0, 6]);"
    )]
    /// # Errors
    ///
    /// Unless `other` is on this device and has a row for each column, or if there would be more than `i32::MAX` entries.
    #[track_caller]
    #[doc(alias = "spgemm")]
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        let (left, right) = (self.shape, other.shape);
        if left[1] != right[0] {
            bail!(
                Shape,
                "`matmul`: the sparse matrices of shapes {left:?} and {right:?} do not fit"
            );
        }
        expect_together("matmul", self.device(), other.device())?;
        if const { !T::DTYPE.is_narrow_float() } {
            return self.sums_with(other);
        }
        let CsrMatrix { shape, data, indices, indptr, .. } = self.sums_with::<f32>(other)?;
        let product = Product::new(T::DTYPE, &indptr, data.len())?;
        Ok(Self { shape, data: data.cast()?, indices, indptr, product })
    }

    #[track_caller]
    fn sums_with<Z: Element>(&self, other: &Self) -> Result<CsrMatrix<Z>> {
        static COUNT: Map = Map::new(|| {
            let params = ["int32 column, raw int32 indptr", "int64 count"];
            map("csr_partners", params, "count = indptr[column + 1] - indptr[column]", PLAIN)
        });
        static LIST: Map = Map::new(|| {
            let inputs = "int64 first, raw int64 ends, raw T left, raw int32 rows, raw int32 inner, \
                raw T right, raw int32 indptr, raw int32 columns";
            let code = "const long long product = first + i;
                const unsigned own = op::first_that(ends.size(), [&](unsigned at) { return ends[at] > product; });
                const long long partner = indptr[inner[own] + 1] - (ends[own] - product);
                value = Z(op::Ring<Z>(left[own]) * op::Ring<Z>(right[partner])), row = rows[own], column = columns[partner]";
            map("csr_products", [inputs, "Z value, int32 row, int32 column"], code, BUILD)
        });
        let (device, shape, rows) = (self.device(), [self.shape[0], other.shape[1]], self.rows()?);
        // The number of products up to each entry of `self`, with its own.
        let ends = COUNT.call::<Array<i64>>((&self.indices, &other.indptr))?.cumsum(0)?;
        let total = if ends.is_empty() { 0 } else { ends.get([-1])? as usize };
        let list = |first: usize, len: usize| {
            let mut values = Array::<Z>::unfilled(device, Z::DTYPE, &[len])?;
            let mut down = Array::<i32>::unfilled(device, DType::I32, &[len])?;
            let mut across = Array::<i32>::unfilled(device, DType::I32, &[len])?;
            let inputs = (
                first,
                &ends,
                &self.data,
                &rows,
                &self.indices,
                &other.data,
                &other.indptr,
                &other.indices,
            );
            LIST.call_into(inputs, (&mut values, &mut down, &mut across))?;
            Ok::<_, Error>(Triplets { values, rows: down, columns: across })
        };
        if total <= PIECE {
            return list(0, total)?.summed(shape);
        }
        // The last row of a piece may go on in the next one, so its sums stay open.
        let (mut finished, mut open, mut first, mut entries) = (Vec::new(), list(0, 0)?, 0, 0);
        while first < total {
            // A piece also takes time for every row, and for what is open.
            let len = PIECE.max(shape[0]).max(open.values.len()).min(total - first);
            let part = Triplets::joined(&[open, list(first, len)?])?.summed(shape)?;
            if entries + part.nnz() > i32::MAX as usize {
                bail!(
                    Unsupported,
                    "`matmul`: the product has more entries than the {} that a sparse matrix takes",
                    i32::MAX
                );
            }
            let sums = Triplets { rows: part.rows()?, values: part.data, columns: part.indices };
            let last_row = part.indptr.get([sums.rows.get([-1])? as usize])? as usize;
            finished.push(sums.copy_of(0..last_row)?);
            (open, first, entries) =
                (sums.copy_of(last_row..sums.values.len())?, first + len, entries + last_row);
        }
        finished.push(open);
        Triplets::joined(&finished)?.summed(shape)
    }
}

struct Triplets<T> {
    values: Array<T>,
    rows: Array<i32>,
    columns: Array<i32>,
}

impl<T: Element> Triplets<T> {
    fn joined(parts: &[Self]) -> Result<Self> {
        Ok(Self {
            values: concatenate(parts.iter().map(|part| &part.values), 0)?,
            rows: concatenate(parts.iter().map(|part| &part.rows), 0)?,
            columns: concatenate(parts.iter().map(|part| &part.columns), 0)?,
        })
    }

    fn copy_of(&self, range: Range<usize>) -> Result<Self> {
        Ok(Self {
            values: self.values.view().narrow(0, range.clone())?.to_owned()?,
            rows: self.rows.view().narrow(0, range.clone())?.to_owned()?,
            columns: self.columns.view().narrow(0, range)?.to_owned()?,
        })
    }

    #[track_caller]
    fn summed(self, shape: [usize; 2]) -> Result<CsrMatrix<T>> {
        CsrMatrix::from_triplets(shape, self.values, self.rows, self.columns)
    }
}
