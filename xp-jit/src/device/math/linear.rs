//! Products and systems, over stacks of matrices.

use super::{host, reads, writes};
use crate::device::cuda::vendor::{self, Blas};
use crate::device::order::ordered;
use crate::device::recording::submit;
use crate::device::{Buffer, Use};
use crate::{DType, Device, Layout, Result, Strided};

/// An array of three axes.
#[derive(Clone, Copy)]
pub(in crate::device) struct Matrices {
    pub address: usize,
    pub shape: [usize; 3],
    pub strides: [isize; 3],
}

impl Matrices {
    fn of(array: &Strided) -> Self {
        let (shape, strides) = (array.layout().shape(), array.layout().strides());
        let (shape, strides) =
            shape.try_into().ok().zip(strides.try_into().ok()).expect("it has three axes");
        Self { address: array.address(), shape, strides }
    }

    pub(in crate::device) fn transposed(mut self) -> Self {
        self.shape.swap(1, 2);
        self.strides.swap(1, 2);
        self
    }

    /// How far apart the columns are, if each is contiguous and they follow each other.
    pub(in crate::device) fn pitch(&self) -> Option<usize> {
        let ([_, rows, columns], [_, down, across]) = (self.shape, self.strides);
        let pitch = if columns == 1 { rows as isize } else { across };
        ((rows == 1 || down == 1) && pitch >= rows as isize).then_some(pitch as usize)
    }
}

/// Whether [`multiply`] takes this dtype on this device.
pub fn can_multiply(device: Device, dtype: DType) -> bool {
    match dtype {
        DType::F16 | DType::BF16 => device.ordinal().is_some(),
        DType::F32 | DType::F64 | DType::C64 | DType::C128 => {
            device.ordinal().is_some() || host::IS_BUILT
        }
        _ => false,
    }
}

/// Whether [`multiply`] takes the matrices in the last two axes as they lie: by rows or by columns, with
/// no stride negative.
pub fn is_matrix_layout(layout: &Layout) -> bool {
    let (&[.., rows, columns], &[.., down, across]) = (layout.shape(), layout.strides()) else {
        return false;
    };
    let one = Matrices { address: 0, shape: [1, rows, columns], strides: [0, down, across] };
    layout.span().start == layout.offset() && one.pitch().or(one.transposed().pitch()).is_some()
}

/// Overwrites each matrix of `c` with the product of those of `a` and `b`.
///
/// # Safety
///
/// They have the shapes `[count, m, k]`, `[count, k, n]` and `[count, m, n]` without a 0, and layouts that
/// [`is_matrix_layout`] accepts. They share a device and a dtype that [`can_multiply`] accepts. `c` may be
/// written, and overlaps neither itself nor the others.
pub unsafe fn multiply(a: &Strided, b: &Strided, c: &Strided) -> Result<()> {
    let (stream, dtype, matrices) = (c.device().stream(), c.dtype(), [a, b, c].map(Matrices::of));
    let Some(queue) = stream.queue() else {
        // SAFETY: the caller's promises, and `submit` keeps other work off the arrays.
        let product = move |_: &_| unsafe { host::multiply(dtype, matrices) };
        return submit(&stream, &mut [reads(a), reads(b), writes(c)], product);
    };
    let blas = Blas::of(queue.gpu())?;
    let workspace = Buffer::new(&stream, blas.workspace)?;
    let address = workspace.address();
    let uses = &mut [reads(a), reads(b), writes(c), Use { buffer: &workspace, writes: true }];
    // SAFETY: as above, and the workspace is this call's own.
    submit(&stream, uses, move |stream| unsafe {
        blas.multiply(stream.queue().expect("it is a GPU's"), dtype, matrices, address)
    })?;
    stream.after_launch()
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
    let (stream, mut uses) = (a.device().stream(), [writes(a), writes(b)]);
    stream.refuse_captures("`solve`, which waits for its result,")?;
    let matrices = [a, b].map(|array| Matrices::of(array).transposed());
    // SAFETY: the caller's promises, and `ordered` keeps other work off the arrays.
    unsafe {
        match stream.queue() {
            Some(_) => vendor::solve(&stream, a.dtype(), uses, matrices),
            None => ordered(&stream, &mut uses, || host::solve(a.dtype(), matrices)),
        }
    }
}
