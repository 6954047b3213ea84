//! The copies that a factorisation works on.
//!
//! A copy is contiguous by columns, so its array holds the transposed matrices. A matrix that is not finite is replaced by the
//! identity, since libraries differ in what they make of a NaN, and its results become NaN. For the tasks that square elements,
//! a matrix is scaled by a power of two so that its largest is about 1.

use std::sync::LazyLock;

use xp_jit::math::{self, Task};
use xp_jit::{Arg, DType, ReductionKernel, Result, Storable, bail};

use super::{is_single, matrix_name, small, stacked};
use crate::axes::List;
use crate::builtin::{COPIES, Map, PARTS, map, real_beside};
use crate::operand::Given;
use crate::reduce::kernel;
use crate::{Array, ArrayView, Dyn, DynArray, REST};

/// The part of a matrix that counts. The rest is taken to be 0.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Whole,
    Lower,
    /// The lower triangle, with a real diagonal.
    Hermitian,
    /// The upper triangle, with a real diagonal.
    Upper,
}

/// The exponent of the largest element, or 0 unless the task `scales`.
static EXPONENT: LazyLock<ReductionKernel> = LazyLock::new(|| {
    let inputs = "T x, R zero, int32 part, int64 side, bool scales";
    let map = "op::reach(part == op::WHOLE ? x : op::within(part, _J / side, _J % side, x))";
    let result = "isinf(a) ? op::NOT_FINITE : scales && a > 0 ? ilogb(a) : 0";
    kernel(["exponent", inputs, "R", map, "fmax(a, b)", "0", result], COPIES)
});

static COPY_IN: Map = Map::new(|| {
    let code = "const long long row = i % rows, column = i / rows % columns;
        z = exponent == op::NOT_FINITE ? Z(row == column) : op::times_power_of_two(Z(op::within(part, row, column, X(x))), -exponent)";
    map(
        "factor_in",
        ["X x, int32 exponent, int32 part, int64 rows, int64 columns", "Z z"],
        code,
        COPIES,
    )
});

static COPY_OUT: Map = Map::new(|| {
    let code = "const X kept = part == op::WHOLE ? X(x) : op::within(part, i / columns % rows, i % columns, X(x));
        z = whole == op::NOT_FINITE ? op::not_a_number<Z>() : Z(op::times_power_of_two(kept, scales ? exponent : 0))";
    let inputs =
        "X x, int32 whole, int32 exponent, bool scales, int32 part, int64 rows, int64 columns";
    map("factor_out", [inputs, "Z z"], code, COPIES)
});

/// A task, with its copy of the matrices.
pub(super) struct Work {
    operation: &'static str,
    task: Task,
    /// Whether xp's own kernels do the task.
    is_small: bool,
    /// The shape of the stack.
    pub stack: List<usize>,
    /// The transposed matrices, in the dtype that the task is done in.
    pub a: DynArray,
    /// The power of two by which each matrix was divided, with the shape `[.., 1, 1]`. For QR, each column has its own.
    exponents: Array<i32>,
    /// The greatest of those for each matrix, which is `op::NOT_FINITE` for one that is not finite.
    pub whole: ArrayView<'static, i32>,
}

impl Work {
    /// `given` has at least two axes. Q, U or the eigenvectors will have `width` columns.
    pub(super) fn new(
        operation: &'static str,
        task: Task,
        given: ArrayView<Dyn>,
        width: usize,
    ) -> Result<Self> {
        let (device, dtype, [rows, columns]) =
            (given.device(), given.dtype(), given.matrix_shape(operation)?);
        refuse_captures(operation, &given)?;
        let stack = List::from(&given.shape()[..given.ndim() - 2]);
        let is_small =
            small::suit(device, task, dtype, [stack.iter().product(), rows, columns], width)?;
        let (part, scales) = match task {
            Task::Solve | Task::Lu => (Part::Whole, false),
            Task::Substitute => (Part::Lower, false),
            Task::Cholesky => (Part::Hermitian, false),
            Task::Eigenvalues | Task::Eigenvectors => (Part::Hermitian, true),
            Task::Qr | Task::Svd => (Part::Whole, true),
        };
        let axes: &[isize] = if task == Task::Qr { &[-2] } else { &[-2, -1] };
        let inputs = (&given, real_beside(dtype, 0.0), part as i32, columns, scales);
        let exponents: Array<i32> = EXPONENT.axis(axes).keepdims().call(inputs)?;
        let whole = ArrayView::from_raw(match exponents.shape().last() {
            Some(0) => exponents.zeros_beside::<i32>(&stacked(&stack, &[1, 1]))?.raw,
            Some(1) => exponents.raw.clone(),
            _ => exponents.max(xp_jit::KeepDims(-1))?.raw,
        });
        let working = if is_small { dtype } else { math::working_dtype(device, task, dtype) };
        let mut a = DynArray::unfilled(device, working, &stacked(&stack, &[columns, rows]))?;
        let inputs = (
            given.matrix_transpose()?,
            exponents.view().matrix_transpose()?,
            part as i32,
            rows,
            columns,
        );
        COPY_IN.call_into(inputs, &mut a)?;
        Ok(Self { operation, task, is_small, stack, a, exponents, whole })
    }

    /// Room for a transposed matrix of orthonormal columns beside each of the stack. If those are empty, it is the identity.
    pub(super) fn basis(&self, rows: usize, columns: usize) -> Result<DynArray> {
        let mut basis = DynArray::unfilled(
            self.a.device(),
            self.a.dtype(),
            &stacked(&self.stack, &[columns, rows]),
        )?;
        if self.a.is_empty() {
            basis.write(Given::Scalar(0f32.into()))?;
            basis.view_mut().diagonal(0)?.write(Given::Scalar(1f32.into()))?;
        }
        Ok(basis)
    }

    /// Room for a row of eigenvalues or singular values beside each matrix.
    pub(super) fn values(&self, count: usize) -> Result<DynArray> {
        let real = if is_single(self.a.dtype()) { DType::F32 } else { DType::F64 };
        DynArray::unfilled(self.a.device(), real, &stacked(&self.stack, &[1, count]))
    }

    /// Does the task, with these as its stacks after the first. They come from [`basis`](Self::basis) and
    /// [`values`](Self::values), or are a contiguous copy of right-hand sides. It gives the task's codes.
    pub(super) fn run(&mut self, others: &mut [&mut DynArray]) -> Result<Vec<i32>> {
        if self.a.is_empty() || others.iter().any(|other| other.is_empty()) {
            return Ok(Vec::new());
        }
        let count = self.stack.iter().product();
        let merged = |array: &DynArray| {
            Ok(array.view().reshape([count, REST, array.shape()[array.ndim() - 1]])?.raw)
        };
        let all = [&self.a].into_iter().chain(others.iter().map(|other| &**other));
        let stacks = all.map(merged).collect::<Result<Vec<_>>>()?;
        // SAFETY: the stacks are new, contiguous and borrowed mutably, in the dtype that was chosen for the route.
        let codes =
            unsafe { factor(self.task, self.is_small, &stacks.iter().collect::<Vec<_>>()) }?;
        let iterates = matches!(self.task, Task::Eigenvalues | Task::Eigenvectors | Task::Svd);
        if let Some(at) = codes.iter().position(|&code| iterates && code != 0) {
            let matrix = matrix_name(at, &self.stack);
            bail!(
                Convergence,
                "`{}`: the iteration for {matrix} does not converge",
                self.operation
            );
        }
        Ok(codes)
    }

    /// A copy in C order of matrices that the task has given. If they grow with the matrices that were factored, it `scales`
    /// them back.
    pub(super) fn result(
        &self,
        x: ArrayView<Dyn>,
        dtype: DType,
        part: Part,
        scales: bool,
    ) -> Result<DynArray> {
        let ([rows, columns], mut result) =
            (x.matrix_shape(self.operation)?, DynArray::unfilled(x.device(), dtype, x.shape())?);
        let exponents = if scales { self.exponents.view() } else { self.whole.view() };
        let inputs: [Arg; 7] = [
            (&x).into(),
            (&self.whole).into(),
            (&exponents).into(),
            scales.into(),
            (part as i32).into(),
            rows.into(),
            columns.into(),
        ];
        COPY_OUT.call_into(inputs, &mut result).map(|()| result)
    }

    /// As [`result`](Self::result), for transposed matrices that are not scaled.
    pub(super) fn copy_out<T: Storable>(
        &self,
        transposed: &DynArray,
        part: Part,
    ) -> Result<Array<T>> {
        self.result(transposed.view().matrix_transpose()?, T::DTYPE, part, false)?.into_typed()
    }
}

/// No operation here can be captured, whichever route it takes.
pub(super) fn refuse_captures(operation: &str, a: &ArrayView<Dyn>) -> Result<()> {
    a.device().stream().refuse_captures(&format!("`{operation}`, which waits for its result,"))
}

/// # Safety
///
/// As for [`math::factor`], or for [`small::factor`] if the matrices are small.
pub(super) unsafe fn factor(
    task: Task,
    is_small: bool,
    stacks: &[&xp_jit::Strided],
) -> Result<Vec<i32>> {
    // SAFETY: the caller promises the same.
    unsafe { if is_small { small::factor(task, stacks) } else { math::factor(task, stacks) } }
}

/// Moves the signs of the diagonal of R into the columns of Q, which makes both the same whoever has computed them. Each array
/// holds its matrices transposed.
pub(super) fn turn_diagonal_positive(r: &mut DynArray, q: &mut DynArray) -> Result<()> {
    static SIGN: Map =
        Map::new(|| map("qr_signs", ["T x", "T z"], "z = x == T() ? T(1) : op::sign(T(x))", PARTS));
    static TURN: Map = Map::new(|| {
        map(
            "qr_turn",
            ["T sign, bool is_undone", "T x"],
            "x *= is_undone ? op::conjugate(T(sign)) : T(sign)",
            PARTS,
        )
    });
    let signs: DynArray = SIGN.call(r.view().diagonal(0)?)?;
    let (last, count) = (r.ndim() - 1, signs.shape()[signs.ndim() - 1]);
    TURN.call_into((signs.view().insert_axis(-2)?, true), r.view_mut().narrow(last, 0..count)?)?;
    TURN.call_into((signs.view().insert_axis(-1)?, false), q.view_mut().narrow(last - 1, 0..count)?)
}
