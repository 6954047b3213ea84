//! To and from dense arrays, and the transpose.

use xp_jit::{Element, Result, Strided, bail};

use super::build::check_limits;
use super::{BUILD, CsrMatrix};
use crate::builtin::{Map, PLAIN, map};
use crate::{Array, ArrayLike, ArrayView, ops};

impl<T: Element> CsrMatrix<T> {
    /// The elements of `dense` that are not zero, on its device.
    #[doc = example!(
        "let a = sparse::CsrMatrix::from_dense(array![[0i32, 5, 6], [7, 0, 0]]?)?;",
        "assert_eq!(a.nnz(), 3);"
    )]
    /// # Errors
    ///
    /// Unless it has two axes.
    #[track_caller]
    pub fn from_dense(dense: impl ArrayLike<Element = T>) -> Result<Self> {
        let shape = dense.given().shape();
        let (Some(array), Ok(shape)) = (dense.given().array(), shape.try_into()) else {
            bail!(Shape, "`from_dense` needs two axes, not shape {shape:?}");
        };
        check_limits(shape)?;
        let dense = ArrayView::<T>::from_raw(array.clone());
        let mask = ops::ne(&dense, T::default())?;
        let indices = mask.nonzero()?;
        Self::from_triplets(shape, dense.masked_select(&mask)?, &indices[0], &indices[1])
    }

    /// All elements, in C order.
    #[doc = example!(
        "let a = sparse::CsrMatrix::from_dense(array![[0i32, 5, 6], [7, 0, 0]]?)?;",
        "assert_eq!(a.to_dense()?.to_vec()?, [0, 5, 6, 7, 0, 0]);"
    )]
    #[doc(alias = "toarray", alias = "todense")]
    pub fn to_dense(&self) -> Result<Array<T>> {
        static PLACE: Map = Map::new(|| {
            let params = ["T value, int32 row, int32 column, int64 width", "raw T dense"];
            map("csr_to_dense", params, "dense[row * width + column] = value", PLAIN)
        });
        let mut dense = Array::from_raw(Strided::zeros(self.device(), T::DTYPE, &self.shape)?);
        PLACE.call_into((&self.data, self.rows()?, &self.indices, self.shape[1]), &mut dense)?;
        dense.raw.renew();
        Ok(dense)
    }

    /// A new matrix, with rows and columns exchanged. It costs as much as
    /// [`from_triplets`](Self::from_triplets), so keep it.
    #[doc = example!(
        "let a = sparse::CsrMatrix::from_dense(array![[0i32, 5, 6], [7, 0, 0]]?)?;",
        "assert_eq!(a.transpose()?.data().to_vec()?, [7, 5, 6]);"
    )]
    #[track_caller]
    pub fn transpose(&self) -> Result<Self> {
        Self::from_triplets([self.shape[1], self.shape[0]], &self.data, &self.indices, self.rows()?)
    }

    /// The row of each entry.
    pub(super) fn rows(&self) -> Result<Array<i32>> {
        static ROWS: Map = Map::new(|| {
            let code = "row = op::first_that(indptr.size() - 1,
                [&](unsigned at) { return indptr[at + 1] > i; })";
            map("csr_rows", ["raw int32 indptr", "int32 row"], code, BUILD)
        });
        ROWS.size(self.nnz()).call(&self.indptr)
    }
}
