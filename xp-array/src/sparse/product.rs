//! Products with dense vectors and matrices: one launch of a kernel in include/sparse/.

use std::sync::Arc;

use xp_jit::{
    Arg, DType, Device, Element, Launch, Null, RawKernel, RawModule, Result, Strided, bail,
};

use super::CsrMatrix;
use super::schedule::{ALIGNMENT, Schedule, TILE};
use crate::axes::List;
use crate::builtin::{Made, module_for};
use crate::operand::{Given, expect_together};
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayLike};

/// Of a GPU's block.
const THREADS: usize = TILE / 8;

impl<T: Element> CsrMatrix<T> {
    /// The product with a vector, or with each column of a dense matrix. It is one kernel, which gives
    /// the same bits every time. Integers wrap, and 16-bit floats accumulate in `f32`.
    #[doc = example!(
        "let a = sparse::CsrMatrix::from_dense(array![[0i32, 5, 6], [7, 0, 0]]?)?;",
        "assert_eq!(a.dot(array![1, 10, 100]?)?.to_vec()?, [650, 7]);"
    )]
    /// # Errors
    ///
    /// Unless `x` is on this device, and has the shape `[columns]` or `[columns, k]`.
    #[doc(alias = "matvec", alias = "spmv")]
    pub fn dot(&self, x: impl ArrayLike<Element = T>) -> Result<Array<T>> {
        let shape = self.product_shape("dot", x.given())?;
        let mut y = Array::unfilled(self.device(), T::DTYPE, &shape)?;
        self.multiply(x.given(), &mut y)?;
        Ok(y)
    }

    /// As [`dot`](Self::dot), overwriting `y`.
    #[doc = example!(
        "let a = sparse::CsrMatrix::from_dense(array![[0i32, 5, 6], [7, 0, 0]]?)?;",
        "let mut y = Array::zeros(2)?;",
        "a.dot_into(array![1, 10, 100]?, &mut y)?;",
        "assert_eq!(y.to_vec()?, [650, 7]);"
    )]
    /// # Errors
    ///
    /// As for `dot`, and unless `y` is on this device and has the product's shape.
    pub fn dot_into(
        &self,
        x: impl ArrayLike<Element = T>,
        y: &mut ArrayBase<T, impl Mutable>,
    ) -> Result<()> {
        let shape = self.product_shape("dot_into", x.given())?;
        y.expect_result("dot_into", &shape, self.device())?;
        self.multiply(x.given(), y)
    }

    fn product_shape(&self, operation: &str, x: Given) -> Result<List<usize>> {
        let ([rows, columns], its) = (self.shape, x.shape());
        if its.first() != Some(&columns) || its.len() > 2 {
            bail!(
                Shape,
                "`{operation}`: a matrix of shape {:?} takes shape [{columns}] or [{columns}, k], \
                 not {its:?}",
                self.shape
            );
        }
        expect_together(operation, self.device(), x.device()?)?;
        Ok([rows].iter().chain(&its[1..]).copied().collect())
    }

    /// `y` has the shape that `product_shape` gives for `x`.
    fn multiply(&self, x: Given, y: &mut ArrayBase<T, impl Mutable>) -> Result<()> {
        if y.is_empty() {
            return Ok(());
        }
        let (mut x, mut y) = (x.view(self.device())?, y.view_mut());
        if y.ndim() == 1 {
            (x, y) = (x.insert_axis(1)?, y.insert_axis(1)?);
        }
        let (Product { schedule, kernel, threads, ledger }, width) = (&self.product, y.shape()[1]);
        // xp cannot put the launches of other libraries' graphs in order, so no graph shares the matrix's ledger.
        let own = ledger
            .as_ref()
            .filter(|_| width > 1 || self.device().stream().is_captured())
            .map(|one| Strided::zeros(self.device(), one.dtype(), &[width, one.layout().len()]));
        let own = own.transpose()?;
        let ledger = own.as_ref().or(ledger.as_ref());
        let ledger = ledger.map_or(Null.into(), |ledger| Arg::array(ledger, true));
        let launch = Launch::grid(schedule.tiles().saturating_mul(width)).block(*threads);
        let args = (&schedule.boundaries, &self.indptr, &self.indices, &self.data, x, y, ledger);
        // SAFETY: there is a block for each tile and column, and a place in the ledger if it needs one.
        // The schedule is that of `indptr`, so a tile's rows and entries exist and fit in a block. `x` has
        // a row for each of `indices`, and `y` for each row.
        unsafe { kernel.launch(launch, args) }
    }
}

/// What a matrix keeps for its products.
pub(super) struct Product {
    schedule: Schedule,
    kernel: Arc<RawKernel>,
    /// Of a block.
    threads: usize,
    /// Where the blocks that share a row meet, in a product with one column. Launches write it, so they
    /// follow each other even across streams.
    ledger: Option<Strided>,
}

impl Product {
    #[track_caller]
    pub(super) fn new(dtype: DType, indptr: &Array<i32>, nnz: usize) -> Result<Self> {
        let (schedule, device) = (Schedule::new(indptr, nnz)?, indptr.device());
        let on_cpu = device == Device::cpu();
        // The `Parts` of gpu.cu: two sums and a counter.
        let words = 2 * dtype.size().div_ceil(size_of::<u32>()) + 1;
        let ledger = (schedule.cuts_rows && !on_cpu)
            .then(|| Strided::scratch(device, DType::U32, &[schedule.tiles(), words]));
        Ok(Self {
            kernel: kernel(dtype, on_cpu)?,
            threads: if on_cpu { 1 } else { THREADS },
            ledger: ledger.transpose()?,
            schedule,
        })
    }
}

fn kernel(dtype: DType, on_cpu: bool) -> Result<Arc<RawKernel>> {
    static KERNELS: Made<(DType, bool), RawKernel> = Made::new();
    KERNELS.get((dtype, on_cpu), || module(dtype, on_cpu).kernel("csr_dot"))
}

fn module(dtype: DType, on_cpu: bool) -> RawModule {
    let own = match on_cpu {
        true => include_str!("../../include/sparse/cpu.cu"),
        false => include_str!("../../include/sparse/gpu.cu"),
    };
    module_for(dtype, &[include_str!("../../include/sparse/common.cuh"), own]).options([
        format!("-DTILE={TILE}"),
        format!("-DTHREADS={THREADS}"),
        format!("-DALIGNMENT={ALIGNMENT}"),
    ])
}
