//! Stacks of matrices, and their products.

use super::{Libraries, Number};
use crate::{Buffer, Result, Use};

/// A stack of matrices in a device's memory.
#[derive(Clone, Copy)]
pub struct Matrices {
    /// The address of the first element.
    pub address: usize,
    /// The numbers of matrices, rows and columns.
    pub shape: [usize; 3],
    /// The strides along those three axes, in elements.
    pub strides: [isize; 3],
}

impl Matrices {
    /// Whether each matrix has contiguous rows that follow each other, or such columns.
    pub fn lies_by_rows_or_columns(&self) -> bool {
        self.pitch().or(self.transposed().pitch()).is_some()
    }

    /// The same memory, with rows and columns swapped.
    #[must_use]
    pub fn transposed(mut self) -> Self {
        self.shape.swap(1, 2);
        self.strides.swap(1, 2);
        self
    }

    /// The address of the matrix at this position, if the elements are of that type and the stack runs forwards.
    pub(crate) fn address_of(&self, at: usize, number: Number) -> usize {
        self.address + at * self.strides[0] as usize * number.size()
    }

    /// How far apart the columns are, if each is contiguous and they follow each other.
    pub(crate) fn pitch(&self) -> Option<usize> {
        let ([_, rows, columns], [_, down, across]) = (self.shape, self.strides);
        let pitch = if columns == 1 { rows as isize } else { across };
        ((rows == 1 || down == 1) && pitch >= rows as isize).then_some(pitch as usize)
    }
}

/// How [`multiply`] makes its result.
#[derive(Clone, Copy, Debug)]
pub struct Multiplication {
    /// The types of the elements on the left and on the right.
    pub operands: [Number; 2],
    /// The type of the result's elements.
    pub result: Number,
    /// The factor of the product. For integers it is 1.
    pub scale: f64,
    /// Whether the product is added to the result, which is otherwise overwritten.
    pub adds: bool,
    /// Whether operands of single precision may be rounded to TF32.
    pub allows_tf32: bool,
}

/// Whether [`multiply`] takes operands of these types to such a result, on this device.
pub fn can_multiply(libraries: Libraries, operands: [Number; 2], result: Number) -> bool {
    libraries.0.can_multiply(operands, result)
}

/// For the `matrices` `[a, b, c]`, puts the product of each matrix of `a` and of `b` in that of `c`.
///
/// # Safety
///
/// The stacks lie in these `buffers`, which share a device for which [`can_multiply`] accepts the types. They have
/// the shapes `[count, m, k]`, `[count, k, n]` and `[count, m, n]` without a 0, and no negative stride. Each
/// stack [lies by rows or columns](Matrices::lies_by_rows_or_columns). `c` may be written, and overlaps neither
/// itself nor the others. Operands of 8 bits are contiguous along `k`, and then all addresses, sides and other strides are
/// multiples of 16.
pub unsafe fn multiply(
    libraries: Libraries,
    how: Multiplication,
    buffers: [&Buffer; 3],
    matrices: [Matrices; 3],
) -> Result<()> {
    let (device, [a, b, c]) = (buffers[2].device(), buffers);
    let uses = [(a, false), (b, false), (c, true)].map(|(buffer, writes)| Use { buffer, writes });
    // SAFETY: the caller promises the same.
    unsafe { libraries.0.multiply(&device.stream(), how, uses, matrices) }
}
