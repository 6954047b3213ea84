//! Products on cuBLAS or faer: the dtypes that the library works in, and the copies that it needs.

use xp_jit::math::{Finish, can_multiply, is_matrix_layout, multiply};
use xp_jit::{DType, Device, Result};

use super::{in_stacks, sum_dtype, through_sums};
use crate::builtin::is_whole;
use crate::{ArrayView, ArrayViewMut, Dyn};

/// With operands of 8 bits, all sides, addresses and strides but that of the sum are multiples of this.
const GRAIN: usize = 16;

/// The dtypes in which a library takes a product.
#[derive(Clone, Copy)]
pub(super) struct Route {
    operands: [DType; 2],
    result: DType,
}

impl Route {
    /// The route with the fewest conversions, for matrices with the sides `[m, k, n]`.
    pub(super) fn find(
        device: Device,
        given: [DType; 2],
        result: DType,
        sides: [usize; 3],
    ) -> Option<Self> {
        let (sum, are_bytes) = (sum_dtype(result), given.iter().all(|dtype| dtype.size() == 1));
        let fit_as_given = !are_bytes || sides.iter().all(|side| side.is_multiple_of(GRAIN));
        let are_floats = !given.into_iter().any(is_whole);
        let routes = [
            (fit_as_given, given, result),
            (fit_as_given, given, sum),
            // `bf16` holds all numbers of 8 bits, and has tensor cores at any shape.
            (are_bytes, [DType::BF16; 2], sum),
            (are_floats, [result; 2], result),
            (true, [sum; 2], sum),
        ];
        let mut open = routes.into_iter().filter(|&(is_open, operands, result)| {
            is_open && can_multiply(device, operands, result)
        });
        open.next().map(|(_, operands, result)| Self { operands, result })
    }

    /// `a` and `b` hold matrices that fit together, in stacks that broadcast to that of `out`.
    pub(super) fn multiply(
        self,
        a: ArrayView<Dyn>,
        b: ArrayView<Dyn>,
        out: ArrayViewMut<Dyn>,
        finish: Finish,
    ) -> Result<()> {
        let are_bytes = self.operands[0].size() == 1;
        let lies_well = |array: &ArrayView<Dyn>, dtype| {
            let is_aligned = |axis: usize| match array.strides()[axis].unsigned_abs() {
                1 if axis >= array.ndim() - 2 => true,
                step => array.shape()[axis] == 1 || step.is_multiple_of(GRAIN),
            };
            let suits_bytes =
                array.raw.address().is_multiple_of(GRAIN) && (0..array.ndim()).all(is_aligned);
            array.dtype() == dtype
                && is_matrix_layout(array.layout())
                && (!are_bytes || suits_bytes)
        };
        // An operand or its copy. One of 8 bits is given with the axis of the sum as its last, which has to be contiguous.
        let suited = |rows: ArrayView<Dyn>, dtype| -> Result<ArrayView<Dyn>> {
            if lies_well(&rows, dtype) && (!are_bytes || rows.strides()[rows.ndim() - 1] == 1) {
                return Ok(ArrayView::from_raw(rows.raw));
            }
            Ok(ArrayView::from_raw(rows.converted(dtype)?.raw))
        };
        let a = suited(a, self.operands[0])?;
        let b = if are_bytes {
            suited(b.matrix_transpose()?, self.operands[1])?.matrix_transpose()?
        } else {
            suited(b, self.operands[1])?
        };
        let run = |out: ArrayViewMut<Dyn>, finish| {
            // SAFETY: `Product` has checked the shapes and the devices, the dtypes and layouts are seen to here, and each output
            // is new or borrowed mutably.
            let multiply = |a: &_, b: &_, c: &_| unsafe { multiply(a, b, c, finish) };
            in_stacks(&multiply, a.view(), b.view(), out)
        };
        if lies_well(&out.view(), self.result) && !out.layout().may_overlap() {
            return run(out, finish);
        }
        // Only sums that have not been rounded yet are scaled and added to.
        let is_plain = !finish.adds && finish.scale == 1.0;
        let dtype = if is_plain { self.result } else { sum_dtype(self.result) };
        through_sums(out, dtype, finish, |sums| {
            run(sums, Finish { scale: 1.0, adds: false, ..finish })
        })
    }
}
