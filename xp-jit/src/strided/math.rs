//! Matrix products, linear systems and Fourier transforms of strided arrays, on the device's libraries.
//!
//! xp-array reduces NumPy's forms to these, and checks their arguments first.

pub use xp_device::math::Direction;
use xp_device::math::{self, Libraries, Matrices, Number, Signal};

use crate::{DType, Device, Layout, Result, Strided};

/// The libraries' name for a dtype, if they take it.
fn number(dtype: DType) -> Option<Number> {
    match dtype {
        DType::F16 => Some(Number::F16),
        DType::BF16 => Some(Number::BF16),
        DType::F32 => Some(Number::F32),
        DType::F64 => Some(Number::F64),
        DType::C64 => Some(Number::C64),
        DType::C128 => Some(Number::C128),
        _ => None,
    }
}

fn number_of(array: &Strided) -> Number {
    number(array.dtype()).expect("the array holds floats or complex numbers")
}

fn matrices_of(array: &Strided) -> Matrices {
    let (shape, strides) = (array.layout().shape(), array.layout().strides());
    let (shape, strides) =
        shape.try_into().ok().zip(strides.try_into().ok()).expect("it has three axes");
    Matrices { address: array.address(), shape, strides }
}

/// Whether [`multiply`] takes this dtype on this device.
pub fn can_multiply(device: Device, dtype: DType) -> bool {
    number(dtype).is_some_and(|number| math::can_multiply(Libraries::of(device), number))
}

/// Whether [`multiply`] takes the matrices in the last two axes as they lie: by rows or by columns, with
/// no stride negative.
pub fn is_matrix_layout(layout: &Layout) -> bool {
    let (&[.., rows, columns], &[.., down, across]) = (layout.shape(), layout.strides()) else {
        return false;
    };
    let one = Matrices { address: 0, shape: [1, rows, columns], strides: [0, down, across] };
    layout.span().start == layout.offset() && one.lies_by_rows_or_columns()
}

/// Overwrites each matrix of `c` with the product of those of `a` and `b`.
///
/// # Safety
///
/// They have the shapes `[count, m, k]`, `[count, k, n]` and `[count, m, n]` without a 0, and layouts that
/// [`is_matrix_layout`] accepts. They share a device and a dtype that [`can_multiply`] accepts. `c` may be
/// written, and overlaps neither itself nor the others.
pub unsafe fn multiply(a: &Strided, b: &Strided, c: &Strided) -> Result<()> {
    // SAFETY: the caller promises the same, and each array's layout lies within its buffer.
    unsafe {
        math::multiply(
            Libraries::of(c.device()),
            number_of(c),
            [a, b, c].map(Strided::buffer),
            [a, b, c].map(matrices_of),
        )
    }
}

/// Overwrites each matrix of `a` with its LU factors, after partial pivoting, and each of `b` with the
/// solution of `a x = b`. A pivot of 0 stays on the diagonal. It waits for the device.
///
/// # Safety
///
/// Both hold their matrices transposed, and are contiguous, with the shapes `[count, n, n]` and
/// `[count, columns, n]` without a 0. They share a device, and a dtype of 32 or 64 bits a part that is a
/// float or complex. They may be written, and do not overlap.
pub unsafe fn solve(a: &Strided, b: &Strided) -> Result<()> {
    let matrices = [a, b].map(|array| matrices_of(array).transposed());
    // SAFETY: the caller promises the same, and each array's layout lies within its buffer.
    unsafe {
        math::solve(Libraries::of(a.device()), number_of(a), [a, b].map(Strided::buffer), matrices)
    }
}

/// Transforms `from` into `to` along all axes but the first and the last. [`Direction::ToReal`] ruins
/// `from`.
///
/// # Safety
///
/// Both are contiguous, on one device, with addresses that are aligned as complex numbers are. They have
/// at least three axes, the middle ones longer than 1 on the longer side, no extent of 0, and the dtypes and
/// shapes that `direction` takes and gives. Where one is real, the last extent is 1, or else the first is
/// and there are three. What is written may be, and they do not overlap, unless they are the same.
pub unsafe fn transform(direction: Direction, from: &Strided, to: &Strided) -> Result<()> {
    let [from, to] = [from, to].map(|array| Signal {
        buffer: array.buffer(),
        address: array.address(),
        number: number_of(array),
        shape: array.layout().shape(),
    });
    // SAFETY: the caller promises the same, and each array's layout lies within its buffer.
    unsafe { math::transform(Libraries::of(to.buffer.device()), direction, &from, &to) }
}
