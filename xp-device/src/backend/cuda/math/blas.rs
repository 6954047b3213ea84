//! cuBLAS: products, triangular systems, and many systems at once.

use std::ffi::c_int;
use std::ptr::null_mut;

use parking_lot::Mutex;

use super::library::{Vendor, functions};
use super::{Handle, LOWER, PerGpu, Pointer, data_type, float8, pointer};
use crate::backend::cuda::sys::CUstream;
use crate::backend::cuda::{Gpu, Queue};
use crate::math::{Matrices, Multiplication, Number};
use crate::{ErrorKind, Result};

pub(super) const CUBLAS: Vendor = Vendor {
    name: "cuBLAS",
    lag: 0,
    codes: &[
        (1, ErrorKind::Device, "the library could not start"),
        (3, ErrorKind::OutOfMemory, "out of memory"),
        (7, ErrorKind::Argument, "an argument was refused"),
        (8, ErrorKind::Unsupported, "this GPU lacks a feature that it needs"),
        (13, ErrorKind::Device, "a kernel could not be launched"),
        (15, ErrorKind::Unsupported, "it is not supported"),
    ],
};

functions! {
    CUBLAS,
    create = "cublasCreate_v2"(*mut Pointer);
    set_math_mode = "cublasSetMathMode"(Pointer, c_int);
    set_stream = "cublasSetStream_v2"(Pointer, Pointer);
    set_workspace = "cublasSetWorkspace_v2"(Pointer, Pointer, usize);
    multiply = "cublasGemmStridedBatchedEx_64"(
        Pointer, c_int, c_int, i64, i64, i64, *const Factor, Pointer, c_int, i64, i64, Pointer, c_int, i64, i64,
        *const Factor, Pointer, c_int, i64, i64, i64, c_int, c_int);
    substitute_s = "cublasStrsm_v2_64"(Pointer, c_int, c_int, c_int, c_int, i64, i64, *const Factor, Pointer, i64, Pointer, i64);
    substitute_d = "cublasDtrsm_v2_64"(Pointer, c_int, c_int, c_int, c_int, i64, i64, *const Factor, Pointer, i64, Pointer, i64);
    substitute_c = "cublasCtrsm_v2_64"(Pointer, c_int, c_int, c_int, c_int, i64, i64, *const Factor, Pointer, i64, Pointer, i64);
    substitute_z = "cublasZtrsm_v2_64"(Pointer, c_int, c_int, c_int, c_int, i64, i64, *const Factor, Pointer, i64, Pointer, i64);
    factor_s = "cublasSgetrfBatched"(Pointer, c_int, Pointer, c_int, Pointer, Pointer, c_int);
    factor_d = "cublasDgetrfBatched"(Pointer, c_int, Pointer, c_int, Pointer, Pointer, c_int);
    factor_c = "cublasCgetrfBatched"(Pointer, c_int, Pointer, c_int, Pointer, Pointer, c_int);
    factor_z = "cublasZgetrfBatched"(Pointer, c_int, Pointer, c_int, Pointer, Pointer, c_int);
    solve_s = "cublasSgetrsBatched"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, Pointer, c_int, *mut c_int, c_int);
    solve_d = "cublasDgetrsBatched"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, Pointer, c_int, *mut c_int, c_int);
    solve_c = "cublasCgetrsBatched"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, Pointer, c_int, *mut c_int, c_int);
    solve_z = "cublasZgetrsBatched"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, Pointer, c_int, *mut c_int, c_int);
}

/// Partial sums of 16-bit floats stay in `f32`.
const NO_REDUCED_PRECISION: c_int = 16;
pub(super) const COMPUTE_32F: c_int = 68;
const COMPUTE_64F: c_int = 70;
const COMPUTE_32I: c_int = 72;
const COMPUTE_TF32: c_int = 77;
const ANY_ALGORITHM: c_int = -1;

/// The bits of a real number and then zeros, which are that number as a complex one too.
#[repr(C, align(16))]
struct Factor(u128);

impl Factor {
    /// `value` in the type in which elements of `number` are added.
    fn of(value: f64, number: Number) -> Self {
        Self(match number.real() {
            Number::F64 => value.to_bits().into(),
            Number::I32 => (value as i32).cast_unsigned().into(),
            _ => (value as f32).to_bits().into(),
        })
    }
}

/// The one handle of a GPU. Each call brings its stream and its own workspace, so calls on different
/// streams share nothing, and one in a graph allocates nothing.
pub(crate) struct Blas {
    functions: &'static Functions,
    handle: Mutex<Handle>,
    /// The bytes of workspace that NVIDIA recommends for the GPU.
    pub workspace: usize,
}

impl Blas {
    pub(crate) fn of(gpu: &Gpu) -> Result<&'static Self> {
        static MADE: PerGpu<Blas> = PerGpu::new();
        MADE.get(gpu, || {
            let (functions, mut handle, doing) =
                (Functions::get(gpu)?, null_mut(), "starting cuBLAS");
            // SAFETY: the context is current, and the first call fills in the handle.
            unsafe {
                CUBLAS.check(doing, (functions.create)(&mut handle))?;
                CUBLAS.check(doing, (functions.set_math_mode)(handle, NO_REDUCED_PRECISION))?;
            }
            let workspace = if gpu.arch() >= 90 { 32 << 20 } else { 4 << 20 };
            Ok(Self { functions, handle: Mutex::new(Handle(handle)), workspace })
        })
    }

    /// # Safety
    ///
    /// The GPU's context is current, the stream is open, and `workspace` is the address of that much memory, for this call
    /// alone.
    unsafe fn call(
        &self,
        (doing, stream, workspace): (&str, CUstream, usize),
        call: impl FnOnce(Pointer) -> c_int,
    ) -> Result<()> {
        let handle = self.handle.lock();
        // SAFETY: the handle is locked and the stream is open. Setting a stream forgets the workspace.
        unsafe {
            CUBLAS.check(doing, (self.functions.set_stream)(handle.0, stream.cast()))?;
            CUBLAS.check(
                doing,
                (self.functions.set_workspace)(handle.0, pointer(workspace), self.workspace),
            )?;
        }
        CUBLAS.check(doing, call(handle.0))
    }

    /// Queues the product of `a` and `b`, into `c`.
    ///
    /// # Safety
    ///
    /// As for [`crate::math::multiply`] and [`call`](Self::call), and the uses have been put in order.
    #[rustfmt::skip]
    pub(crate) unsafe fn multiply(
        &self,
        queue: &Queue,
        mut how: Multiplication,
        [a, b, c]: [Matrices; 3],
        workspace: usize,
    ) -> Result<()> {
        // cuBLAS writes by columns, and a result by rows is the transpose of one.
        let [a, b, c] = if c.pitch().is_some() { [a, b, c] } else {
            how.operands.reverse();
            [b, a, c].map(Matrices::transposed)
        };
        let (gpu, _current) = (queue.gpu(), queue.gpu().enter()?);
        if matches!(how.operands[0], Number::F8E4M3 | Number::F8E5M2) {
            // SAFETY: the caller's promises, and the handle stays locked for the call.
            let product = |stream| unsafe {
                float8::multiply((gpu, self.handle.lock().0, stream), how, [a, b, c], (workspace, self.workspace))
            };
            return gpu.with_room(|| queue.call_library(product));
        }
        let [(turn_a, lda), (turn_b, ldb), (_, ldc)] = [a, b, c].map(|one| {
            let turned = || one.transposed().pitch().map(|pitch| (1, pitch as i64));
            one.pitch().map(|pitch| (0, pitch as i64)).or_else(turned).expect("the layouts suit")
        });
        let ([count, m, n], k) = (c.shape.map(|extent| extent as i64), a.shape[2] as i64);
        let compute = match how.operands[0].real() {
            Number::F64 => COMPUTE_64F,
            Number::I8 => COMPUTE_32I,
            Number::F32 if how.allows_tf32 => COMPUTE_TF32,
            _ => COMPUTE_32F,
        };
        let [scale, kept] = [how.scale, how.adds.into()].map(|value| Factor::of(value, how.result));
        let (ty, result) = (data_type(how.operands[0]), data_type(how.result));
        // SAFETY: the caller's promises.
        let product = |stream| unsafe {
            self.call(("multiplying matrices", stream, workspace), |handle| {
                (self.functions.multiply)(
                    handle, turn_a, turn_b, m, n, k, &scale,
                    pointer(a.address), ty, lda, a.strides[0] as i64,
                    pointer(b.address), ty, ldb, b.strides[0] as i64, &kept,
                    pointer(c.address), result, ldc, c.strides[0] as i64,
                    count, compute, ANY_ALGORITHM,
                )
            })
        };
        // cuBLAS loads each of its kernels on its first use.
        gpu.with_room(|| queue.call_library(product))
    }

    /// Queues the solution of each lower triangular system `a x = b`, in the place of `b`.
    ///
    /// # Safety
    ///
    /// As for [`crate::math::factor`] and [`call`](Self::call), and the uses have been put in order.
    pub(super) unsafe fn substitute(
        &self,
        queue: &Queue,
        number: Number,
        [a, b]: [Matrices; 2],
        workspace: usize,
    ) -> Result<()> {
        const ON_THE_LEFT: c_int = 0;
        const AS_IT_LIES: c_int = 0;
        const READS_THE_DIAGONAL: c_int = 0;
        let (all, _current) = (self.functions, queue.gpu().enter()?);
        let substitute =
            number.pick([all.substitute_s, all.substitute_d, all.substitute_c, all.substitute_z]);
        let ([count, size, columns], one) = (b.shape, Factor::of(1.0, number));
        let (size, columns) = (size as i64, columns as i64);
        (0..count).try_for_each(|at| {
            let [a, b] = [a, b].map(|stack| pointer(stack.address_of(at, number)));
            // SAFETY: the caller's promises.
            unsafe {
                self.call(("solving a triangular system", queue.raw(), workspace), |handle| {
                    substitute(
                        handle,
                        ON_THE_LEFT,
                        LOWER,
                        AS_IT_LIES,
                        READS_THE_DIAGONAL,
                        size,
                        columns,
                        &one,
                        a,
                        size,
                        b,
                        size,
                    )
                })
            }
        })
    }

    /// Queues the solution of `count` systems of `size` equations, with `columns` right-hand sides each.
    ///
    /// # Safety
    ///
    /// As for [`multiply`](Self::multiply). `a` and `b` list the addresses of contiguous matrices by
    /// columns; `pivots` has room for `size` of `i32` for each system, and `codes` for one.
    pub(super) unsafe fn solve(
        &self,
        queue: &Queue,
        number: Number,
        [count, size, columns]: [c_int; 3],
        [a, b, pivots, codes, workspace]: [usize; 5],
    ) -> Result<()> {
        let all = self.functions;
        let factor = number.pick([all.factor_s, all.factor_d, all.factor_c, all.factor_z]);
        let solve = number.pick([all.solve_s, all.solve_d, all.solve_c, all.solve_z]);
        let [a, b, pivots, codes] = [a, b, pivots, codes].map(pointer);
        let (_current, on) =
            (queue.gpu().enter()?, ("solving linear systems", queue.raw(), workspace));
        // SAFETY: the caller's promises.
        unsafe {
            self.call(on, |handle| factor(handle, size, a, size, pivots, codes, count))?;
            self.call(on, |handle| {
                solve(handle, 0, size, columns, a, size, pivots, b, size, &mut 0, count)
            })
        }
    }
}
