//! Matrix products, factorisations and Fourier transforms of strided arrays, on the device's libraries.
//!
//! xp-array reduces NumPy's forms to these, and checks their arguments first.

use xp_device::math::{self, Libraries, Matrices, Multiplication, Number, Signal};
pub use xp_device::math::{Direction, Task};

use crate::{DType, Device, Layout, Result, Strided};

/// The dtypes that the libraries take, with their names for them.
const NUMBERS: [(DType, Number); 10] = [
    (DType::I8, Number::I8),
    (DType::I32, Number::I32),
    (DType::F8E4M3, Number::F8E4M3),
    (DType::F8E5M2, Number::F8E5M2),
    (DType::F16, Number::F16),
    (DType::BF16, Number::BF16),
    (DType::F32, Number::F32),
    (DType::F64, Number::F64),
    (DType::C64, Number::C64),
    (DType::C128, Number::C128),
];

fn number(dtype: DType) -> Option<Number> {
    NUMBERS.iter().find(|known| known.0 == dtype).map(|known| known.1)
}

fn number_of(array: &Strided) -> Number {
    number(array.dtype()).expect("the libraries take the dtype")
}

fn matrices_of(array: &Strided) -> Matrices {
    let (shape, strides) = (array.layout().shape(), array.layout().strides());
    let (shape, strides) =
        shape.try_into().ok().zip(strides.try_into().ok()).expect("it has three axes");
    Matrices { address: array.address(), shape, strides }
}

/// Whether [`multiply`] takes operands of these dtypes to such a result, on this device.
pub fn can_multiply(device: Device, [a, b]: [DType; 2], result: DType) -> bool {
    let [Some(a), Some(b), Some(result)] = [a, b, result].map(number) else { return false };
    math::can_multiply(Libraries::of(device), [a, b], result)
}

/// What [`multiply`] does with a product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finish {
    /// The factor of the product. For integers it is 1.
    pub scale: f64,
    /// Whether the product is added to the result, which is otherwise overwritten.
    pub adds: bool,
    /// Whether operands of single precision may be rounded to TF32.
    pub allows_tf32: bool,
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

/// Puts the product of each matrix of `a` and of `b` in that of `c`.
///
/// # Safety
///
/// They have the shapes `[count, m, k]`, `[count, k, n]` and `[count, m, n]` without a 0, and layouts that
/// [`is_matrix_layout`] accepts. They share a device, and have dtypes that [`can_multiply`] accepts. `c` may be
/// written, and overlaps neither itself nor the others. Operands of 8 bits are contiguous along `k`, and then all
/// addresses, sides and other strides are multiples of 16.
pub unsafe fn multiply(a: &Strided, b: &Strided, c: &Strided, finish: Finish) -> Result<()> {
    let (Finish { scale, adds, allows_tf32 }, all) = (finish, [a, b, c]);
    let (operands, result) = ([a, b].map(number_of), number_of(c));
    let how = Multiplication { operands, result, scale, adds, allows_tf32 };
    // SAFETY: the caller promises the same, and each array's layout lies within its buffer.
    unsafe {
        math::multiply(
            Libraries::of(c.device()),
            how,
            all.map(Strided::buffer),
            all.map(matrices_of),
        )
    }
}

/// The dtype in which [`factor`] does this task for matrices of floats or complex numbers with 32 or 64 bits a part.
pub fn working_dtype(device: Device, task: Task, dtype: DType) -> DType {
    let working = number(dtype).map(|own| math::working_number(Libraries::of(device), task, own));
    NUMBERS.iter().find(|known| Some(known.1) == working).expect("the libraries take the dtype").0
}

/// Does a task for each matrix of a stack, and waits for it. It gives the code of each matrix, or no codes if the task has none.
///
/// # Safety
///
/// The `stacks` are those of the task. Each is contiguous, and holds its matrices transposed, with the shape
/// `[count, columns, rows]` without a 0. They share a device whose stream is not being captured, and a dtype that
/// [`working_dtype`] has given, except that eigenvalues and singular values are real. They may be written, and do not overlap.
pub unsafe fn factor(task: Task, stacks: &[&Strided]) -> Result<Vec<i32>> {
    let all: Vec<_> =
        stacks.iter().map(|stack| (stack.buffer(), matrices_of(stack).transposed())).collect();
    // SAFETY: the caller promises the same, and each array's layout lies within its buffer.
    unsafe { math::factor(Libraries::of(stacks[0].device()), task, number_of(stacks[0]), &all) }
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
