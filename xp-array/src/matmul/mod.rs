//! Matrix products. Those of floats go to a library, and those of integers to a kernel. Those with a
//! vector, and all others, are reductions.

mod general;
mod integers;
mod library;

pub use general::Matmul;
use library::Route;
use xp_jit::math::Finish;
use xp_jit::{DType, Result, Storable, Strided, bail, broadcast, counted};

use crate::axes::List;
use crate::builtin::{Map, PLAIN, accumulator, map, real_beside};
use crate::dot::DOT;
use crate::operand::expect_together;
use crate::ownership::Mutable;
use crate::{Array, ArrayBase, ArrayLike, ArrayView, ArrayViewMut, Dyn, DynArray, Promote, REST};

/// The product overwrites its output as it is.
const PLAINLY: Finish = Finish { scale: 1.0, adds: false, allows_tf32: false };

/// A library gives each matrix at least one block. That is wasted on a stack of at least so many, if each
/// takes at most so many products.
const MANY_AND_TINY: [usize; 2] = [256, 512];

impl<T, O> ArrayBase<T, O> {
    /// NumPy's `@`: the products of the matrices in the last two axes. The other axes are broadcast. A
    /// vector counts as a row on the left and as a column on the right, and the result lacks that axis.
    ///
    /// Views by rows or by columns, such as transposes and blocks, are not copied. [`Matmul`] has more options.
    #[doc = example!("assert_eq!(array![[1i32, 2], [3, 4]]?.matmul(array![10i32, 1]?)?.to_vec()?, [12, 34]);")]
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
        product.write(result.view_mut().into_dyn(), PLAINLY)?;
        Ok(result)
    }

    /// As [`matmul`](Self::matmul), over the elements of `out`, which has the result's shape.
    #[doc = example!(
        "let mut out = Array::zeros(2)?;",
        "array![[1i32, 2], [3, 4]]?.matmul_into(array![10i32, 1]?, &mut out)?;",
        "assert_eq!(out.to_vec()?, [12, 34]);"
    )]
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
        product.write(out.view_mut().into_dyn(), PLAINLY)
    }
}

/// The product of arrays of one dtype.
pub(crate) fn product(a: ArrayView<Dyn>, b: ArrayView<Dyn>) -> Result<DynArray> {
    let (device, dtype, product) = (a.device(), a.dtype(), Product::of(a, b)?);
    let mut result = DynArray::unfilled(device, dtype, &product.shape)?;
    product.write(result.view_mut(), PLAINLY)?;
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

    fn write(self, out: ArrayViewMut<Dyn>, finish: Finish) -> Result<()> {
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
                a = ArrayView::from_raw(a.to_owned()?.raw);
            }
            if a.view().reshape([REST, k]).is_ok() {
                (a, b, out) = (a.reshape([REST, k])?, b.reshape([k, n])?, out.reshape([REST, n])?);
            }
        }
        let m = out.shape()[out.ndim() - 2];
        let is_tiny =
            out.len() / (m * n) >= MANY_AND_TINY[0] && k.saturating_mul(m * n) <= MANY_AND_TINY[1];
        // With a vector, each element of the matrix is read once, which is what reductions are fast at.
        let suits_library = k > 0 && m > 1 && n > 1 && !is_tiny;
        if let Some(route) =
            Route::find(device, [a.dtype(), b.dtype()], dtype, [m, k, n]).filter(|_| suits_library)
        {
            return route.multiply(a, b, out, finish);
        }
        let own = |mut out: ArrayViewMut<Dyn>| {
            if k > 0 && integers::suit(device, dtype, [m, n]) {
                let [a, b] = [a, b].map(|given| {
                    if given.dtype() == dtype {
                        Ok(given.raw)
                    } else {
                        given.converted(dtype).map(|copy| copy.raw)
                    }
                });
                // SAFETY: the shapes and devices have been checked, and the output is new or borrowed mutably.
                let multiply =
                    |a: &Strided, b: &Strided, c: &Strided| unsafe { integers::multiply(a, b, c) };
                return in_stacks(&multiply, ArrayView::from_raw(a?), ArrayView::from_raw(b?), out);
            }
            let (a, b) = (a.insert_axis(-2)?, b.matrix_transpose()?.insert_axis(-3)?);
            DOT.axis(-1).call_into([(&a).into(), (&b).into(), accumulator(dtype)], &mut out)
        };
        if finish.adds || finish.scale != 1.0 {
            through_sums(out, sum_dtype(dtype), finish, own)
        } else {
            own(out)
        }
    }
}

/// The dtype in which the products for such a result are added.
fn sum_dtype(result: DType) -> DType {
    if result.is_narrow_float() { DType::F32 } else { result }
}

/// Has `multiply` write the product to a new array of this dtype, and then scales it into `out`, or adds it.
fn through_sums(
    mut out: ArrayViewMut<Dyn>,
    dtype: DType,
    Finish { scale, adds, .. }: Finish,
    multiply: impl FnOnce(ArrayViewMut<Dyn>) -> Result<()>,
) -> Result<()> {
    static FINISH: Map = Map::new(|| {
        let code = "typedef op::Ring<S> W; W total = W(sum);
            if constexpr (!op::is_whole<S>) total = total * scale;
            z = Z(adds ? W(z) + total : total)";
        map("matmul_finish", ["S sum, R scale, bool adds", "Z z"], code, PLAIN)
    });
    let mut sums = DynArray::unfilled(out.device(), dtype, out.shape())?;
    multiply(sums.view_mut())?;
    if adds || scale != 1.0 {
        FINISH.call_into((&sums, real_beside(dtype, scale), adds), &mut out)
    } else {
        out.convert_from(&sums)
    }
}

fn has_one_matrix(stack: &ArrayView<Dyn>) -> bool {
    stack.shape()[..stack.ndim() - 2].iter().all(|&extent| extent == 1)
}

/// The stacks of `a` and `b` broadcast to that of `out`, in any number of axes. `multiply` takes stacks of one axis.
fn in_stacks(
    multiply: &dyn Fn(&Strided, &Strided, &Strided) -> Result<()>,
    a: ArrayView<Dyn>,
    b: ArrayView<Dyn>,
    mut out: ArrayViewMut<Dyn>,
) -> Result<()> {
    let stack = out.ndim() - 2;
    let [a, b] = [a, b].map(|given| {
        let shape: List<_> = out.shape()[..stack]
            .iter()
            .chain(&given.shape()[given.ndim() - 2..])
            .copied()
            .collect();
        given.stretched(&shape)
    });
    let (a, b) = (a?, b?);
    let merged = [a.view(), b.view(), out.view()].map(|array| {
        let shape = [REST, array.shape()[stack], array.shape()[stack + 1]];
        array.reshape(shape)
    });
    if let [Ok(a), Ok(b), Ok(out)] = merged {
        return multiply(&a.raw, &b.raw, &out.raw);
    }
    let long = (0..stack).map(|axis| (out.shape()[axis], axis)).filter(|axis| axis.0 > 1);
    let (extent, axis) = long.min().expect("a stack of one matrix can be reshaped");
    (0..extent).try_for_each(|at| {
        let (a, b) = (a.view().narrow(axis, at..at + 1)?, b.view().narrow(axis, at..at + 1)?);
        in_stacks(multiply, a, b, out.view_mut().narrow(axis, at..at + 1)?)
    })
}
