//! Products of 8-bit floats, which only cuBLASLt has. cuBLAS depends on that library, so its handle finds these symbols too.

use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};

use super::blas::{COMPUTE_32F, CUBLAS};
use super::library::functions;
use super::{Pointer, data_type, pointer};
use crate::backend::cuda::Gpu;
use crate::backend::cuda::sys::CUstream;
use crate::math::{Matrices, Multiplication, Number};
use crate::{OnDrop, Result};

functions! {
    CUBLAS,
    create_product = "cublasLtMatmulDescCreate"(*mut Pointer, c_int, c_int);
    set_product = "cublasLtMatmulDescSetAttribute"(Pointer, c_int, *const c_void, usize);
    destroy_product = "cublasLtMatmulDescDestroy"(Pointer);
    create_layout = "cublasLtMatrixLayoutCreate"(*mut Pointer, c_int, u64, u64, i64);
    set_layout = "cublasLtMatrixLayoutSetAttribute"(Pointer, c_int, *const c_void, usize);
    destroy_layout = "cublasLtMatrixLayoutDestroy"(Pointer);
    multiply = "cublasLtMatmul"(
        Pointer, Pointer, *const f32, Pointer, Pointer, Pointer, Pointer, *const f32, Pointer, Pointer, Pointer, Pointer,
        *const c_void, Pointer, usize, Pointer);
}

const TRANSPOSES_LEFT: c_int = 3;
const STACK_COUNT: c_int = 5;
const STACK_STRIDE: c_int = 6;

/// Queues the product of `a`, which lies by rows, and `b`, into `c`. These two lie by columns.
///
/// # Safety
///
/// As for [`crate::math::multiply`], and the uses have been put in order. The GPU's context is current, `handle` is cuBLAS's
/// and is locked, and the stream is open. `workspace` has the address and the size of memory for this call alone.
#[rustfmt::skip]
pub(super) unsafe fn multiply(
    (gpu, handle, stream): (&Gpu, Pointer, CUstream),
    how: Multiplication,
    [a, b, c]: [Matrices; 3],
    workspace: (usize, usize),
) -> Result<()> {
    let (all, check) = (Functions::get(gpu)?, |code| CUBLAS.check("multiplying matrices of 8-bit floats", code));
    // SAFETY: each description is filled in before it is used, and is destroyed once. Each attribute has the size that is
    // given with it. The rest is the caller's promise.
    unsafe {
        let describe = |stack: Matrices, number| {
            let ([count, rows, columns], mut layout) = (stack.shape, null_mut());
            let pitch = stack.pitch().expect("the layouts suit") as i64;
            check((all.create_layout)(&mut layout, data_type(number), rows as u64, columns as u64, pitch))?;
            let (owner, count, stride) = (OnDrop(move || _ = (all.destroy_layout)(layout)), count as i32, stack.strides[0] as i64);
            check((all.set_layout)(layout, STACK_COUNT, (&raw const count).cast(), 4))?;
            check((all.set_layout)(layout, STACK_STRIDE, (&raw const stride).cast(), 8)).map(|()| (layout, owner))
        };
        let (left, right) = (describe(a.transposed(), how.operands[0])?, describe(b, how.operands[1])?);
        let (result, mut product, yes) = (describe(c, how.result)?, null_mut(), 1i32);
        check((all.create_product)(&mut product, COMPUTE_32F, data_type(Number::F32)))?;
        let _owner = OnDrop(move || _ = (all.destroy_product)(product));
        check((all.set_product)(product, TRANSPOSES_LEFT, (&raw const yes).cast(), 4))?;
        let ([a, b, c], scale, kept) = ([a, b, c].map(|stack| pointer(stack.address)), how.scale as f32, f32::from(how.adds));
        check((all.multiply)(
            handle, product, &scale, a, left.0, b, right.0, &kept, c, result.0, c, result.0,
            null(), pointer(workspace.0), workspace.1, stream.cast(),
        ))
    }
}
