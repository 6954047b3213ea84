//! Matrix products. Those of floats go to a library, and those of integers to a kernel. Those with a
//! vector, and all others, are reductions.

mod integers;

use xp_jit::math::{can_multiply, is_matrix_layout, multiply};
use xp_jit::{DType, Result, Storable, Strided, bail, broadcast, counted};

use crate::axes::List;
use crate::builtin::accumulator;
use crate::dot::DOT;
use crate::operand::expect_together;
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, ArrayViewMut, Dyn, DynArray, Promote, REST};

/// A library gives each matrix at least one block. That is wasted on a stack of at least so many, if each
/// takes at most so many products.
const MANY_AND_TINY: [usize; 2] = [256, 512];

impl<T, O> ArrayBase<T, O> {
    /// NumPy's `@`: the products of the matrices in the last two axes. The other axes are broadcast. A
    /// vector counts as a row on the left and as a column on the right, and the result lacks that axis.
    ///
    /// Views by rows or by columns, such as transposes and blocks, are not copied.
    ///
    /// # Errors
    ///
    /// If either has no axes, the shapes do not fit, or a GPU needs cuBLAS and it is missing.
    #[doc(alias = "gemm", alias = "bmm")]
    pub fn matmul<B: ArrayLike>(&self, other: B) -> Result<Array<T::Common>>
    where
        T: Promote<B::Element>,
    {
        let product = Product::of(self.view().into_dyn(), other.given().view(self.device())?)?;
        let mut result = Array::unfilled(self.device(), T::Common::DTYPE, &product.shape)?;
        product.write(result.view_mut().into_dyn())?;
        Ok(result)
    }

    /// As [`matmul`](Self::matmul), over the elements of `out`, which has the result's shape.
    pub fn matmul_into<B: ArrayLike>(
        &self,
        other: B,
        out: &mut ArrayBase<T::Common, impl Mutable>,
    ) -> Result<()>
    where
        T: Promote<B::Element>,
    {
        let product = Product::of(self.view().into_dyn(), other.given().view(self.device())?)?;
        out.expect_result("matmul_into", &product.shape, self.device())?;
        product.write(out.view_mut().into_dyn())
    }
}

/// The product of arrays of one dtype.
pub(crate) fn product(a: ArrayView<Dyn>, b: ArrayView<Dyn>) -> Result<DynArray> {
    let (device, dtype, product) = (a.device(), a.dtype(), Product::of(a, b)?);
    let mut result = DynArray::unfilled(device, dtype, &product.shape)?;
    product.write(result.view_mut())?;
    Ok(result)
}

struct Product<'a> {
    /// Both have at least two axes.
    a: ArrayView<'a, Dyn>,
    b: ArrayView<'a, Dyn>,
    /// The result's.
    shape: List<usize>,
    /// The same, with the axes of extent 1 that vectors leave out.
    full: List<usize>,
}

impl<'a> Product<'a> {
    fn of(a: ArrayView<'a, Dyn>, b: ArrayView<'a, Dyn>) -> Result<Self> {
        expect_together("matmul", a.device(), b.device())?;
        let (left, right) = (a.shape(), b.shape());
        let (Some(&k), [_, ..]) = (left.last(), right) else {
            bail!(
                Shape,
                "`matmul` needs axes on both sides, not shapes {left:?} and {right:?}; `*` takes a number"
            );
        };
        let (row, summed) = (left.len().saturating_sub(2), right.len().saturating_sub(2));
        let mut shape = List::from(&left[..row]);
        if k != right[summed] {
            let (first, second) = (counted(k, "column"), counted(right[summed], "row"));
            bail!(Shape, "`matmul`: shape {left:?} has {first}, and shape {right:?} has {second}");
        } else if !broadcast(&mut shape, &right[..summed]) {
            bail!(Shape, "`matmul`: the stacks of shapes {left:?} and {right:?} do not broadcast");
        }
        let mut full = shape.clone();
        let sides = [(left.len() > 1).then(|| left[row]), right.get(summed + 1).copied()];
        shape.extend(sides.into_iter().flatten());
        full.extend(sides.map(|side| side.unwrap_or(1)));
        let a = if a.ndim() == 1 { a.insert_axis(0)? } else { a };
        let b = if b.ndim() == 1 { b.insert_axis(1)? } else { b };
        Ok(Self { a, b, shape, full })
    }

    fn write(self, out: ArrayViewMut<Dyn>) -> Result<()> {
        let (Self { mut a, mut b, full, .. }, device, dtype) = (self, out.device(), out.dtype());
        let mut out = out.reshape(&full[..])?;
        if out.is_empty() {
            return Ok(());
        } else if b.shape()[b.ndim() - 1] == 1 && has_one_matrix(&a) && !has_one_matrix(&b) {
            // A stack of columns on the right is, in the transposed product, a stack of rows on the left.
            (a, b, out) = (b.matrix_transpose()?, a.matrix_transpose()?, out.matrix_transpose()?);
        }
        let (k, n) = (b.shape()[b.ndim() - 2], b.shape()[b.ndim() - 1]);
        // With one matrix on the right, a stack on the left is one tall matrix.
        if k > 0 && has_one_matrix(&b) && out.view().reshape([REST, n]).is_ok() {
            // Single rows are worth a copy, since each would otherwise read the whole matrix on the right.
            if a.view().reshape([REST, k]).is_err() && a.shape()[a.ndim() - 2] == 1 && n > 1 {
                let mut copy = DynArray::unfilled(device, a.dtype(), a.shape())?;
                copy.convert_from(&a)?;
                a = ArrayView::from_raw(copy.raw);
            }
            if a.view().reshape([REST, k]).is_ok() {
                (a, b, out) = (a.reshape([REST, k])?, b.reshape([k, n])?, out.reshape([REST, n])?);
            }
        }
        let widened = if dtype.is_narrow_float() { DType::F32 } else { dtype };
        let in_library = [dtype, widened].into_iter().find(|&dtype| can_multiply(device, dtype));
        let (m, stack) = (out.shape()[out.ndim() - 2], List::from(&out.shape()[..out.ndim() - 2]));
        let stacked = |given: &ArrayView<Dyn>| -> List<_> {
            stack.iter().chain(&given.shape()[given.ndim() - 2..]).copied().collect()
        };
        if k > 0 && integers::suit(device, dtype, [m, n]) {
            let (left, right) = (stacked(&a), stacked(&b));
            return in_stacks(integers::multiply, a.stretched(&left)?, b.stretched(&right)?, out);
        }
        let is_tiny =
            out.len() / (m * n) >= MANY_AND_TINY[0] && k.saturating_mul(m * n) <= MANY_AND_TINY[1];
        // With a vector, each element of the matrix is read once, which is what reductions are fast at.
        let Some(dtype) = in_library.filter(|_| k > 0 && m > 1 && n > 1 && !is_tiny) else {
            let (a, b) = (a.insert_axis(-2)?, b.matrix_transpose()?.insert_axis(-3)?);
            return DOT
                .axis(-1)
                .call_into([(&a).into(), (&b).into(), accumulator(dtype)], &mut out);
        };
        let suits =
            |array: ArrayView<Dyn>| array.dtype() == dtype && is_matrix_layout(array.layout());
        let [a, b] = [a, b].map(|given| {
            let shape = stacked(&given);
            if suits(given.view()) {
                return given.stretched(&shape);
            }
            let mut copy = DynArray::unfilled(device, dtype, given.shape())?;
            copy.convert_from(&given)?;
            ArrayView::from_raw(copy.raw).stretched(&shape)
        });
        if suits(out.view()) && !out.layout().may_overlap() {
            return in_stacks(multiply, a?, b?, out);
        }
        let mut result = DynArray::unfilled(device, dtype, out.shape())?;
        in_stacks(multiply, a?, b?, result.view_mut())?;
        out.convert_from(&result)
    }
}

fn has_one_matrix(stack: &ArrayView<Dyn>) -> bool {
    stack.shape()[..stack.ndim() - 2].iter().all(|&extent| extent == 1)
}

/// The arrays suit `multiply`, and have the same stack, in any number of axes. It takes one axis.
fn in_stacks(
    multiply: unsafe fn(&Strided, &Strided, &Strided) -> Result<()>,
    a: ArrayView<Dyn>,
    b: ArrayView<Dyn>,
    mut out: ArrayViewMut<Dyn>,
) -> Result<()> {
    let stack = out.ndim() - 2;
    let merged = [a.view(), b.view(), out.view()].map(|array| {
        let shape = [REST, array.shape()[stack], array.shape()[stack + 1]];
        array.reshape(shape)
    });
    if let [Ok(a), Ok(b), Ok(out)] = merged {
        // SAFETY: `Product` has checked the shapes, devices, dtypes and layouts, and `out` is borrowed mutably.
        return unsafe { multiply(&a.raw, &b.raw, &out.raw) };
    }
    let long = (0..stack).map(|axis| (out.shape()[axis], axis)).filter(|axis| axis.0 > 1);
    let (extent, axis) = long.min().expect("a stack of one matrix can be reshaped");
    (0..extent).try_for_each(|at| {
        let (a, b) = (a.view().narrow(axis, at..at + 1)?, b.view().narrow(axis, at..at + 1)?);
        in_stacks(multiply, a, b, out.view_mut().narrow(axis, at..at + 1)?)
    })
}
