//! Products and systems, over stacks of matrices.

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

    /// How far apart the columns are, if each is contiguous and they follow each other.
    pub(crate) fn pitch(&self) -> Option<usize> {
        let ([_, rows, columns], [_, down, across]) = (self.shape, self.strides);
        let pitch = if columns == 1 { rows as isize } else { across };
        ((rows == 1 || down == 1) && pitch >= rows as isize).then_some(pitch as usize)
    }
}

/// Whether [`multiply`] takes such elements on this device.
pub fn can_multiply(libraries: Libraries, number: Number) -> bool {
    libraries.0.can_multiply(number)
}

/// For the `matrices` `[a, b, c]`, overwrites each matrix of `c` with the product of those of `a` and `b`.
///
/// # Safety
///
/// The stacks lie in these `buffers`, which share a device for which [`can_multiply`] accepts `number`. They have
/// the shapes `[count, m, k]`, `[count, k, n]` and `[count, m, n]` without a 0, and no negative stride. Each
/// stack [lies by rows or columns](Matrices::lies_by_rows_or_columns). `c` may be written, and overlaps neither
/// itself nor the others.
pub unsafe fn multiply(
    libraries: Libraries,
    number: Number,
    buffers: [&Buffer; 3],
    matrices: [Matrices; 3],
) -> Result<()> {
    let (device, [a, b, c]) = (buffers[2].device(), buffers);
    let uses = [(a, false), (b, false), (c, true)].map(|(buffer, writes)| Use { buffer, writes });
    // SAFETY: the caller promises the same.
    unsafe { libraries.0.multiply(&device.stream(), number, uses, matrices) }
}

/// For the `matrices` `[a, b]`, overwrites each matrix of `a` with its LU factors, after partial pivoting, and
/// each of `b` with the solution of `a x = b`. A pivot of 0 stays on the diagonal. This waits for the device.
///
/// # Safety
///
/// The stacks lie in these `buffers`, which share a device, and `number` has 32 or 64 bits a part. They are
/// contiguous by columns, with the shapes `[count, n, n]` and `[count, n, columns]` without a 0. They may be
/// written, and do not overlap.
pub unsafe fn solve(
    libraries: Libraries,
    number: Number,
    buffers: [&Buffer; 2],
    matrices: [Matrices; 2],
) -> Result<()> {
    let (stream, uses) =
        (buffers[0].device().stream(), buffers.map(|buffer| Use { buffer, writes: true }));
    stream.refuse_captures("`solve`, which waits for its result,")?;
    // SAFETY: the caller promises the same.
    unsafe { libraries.0.solve(&stream, number, uses, matrices) }
}
