//! Linear systems: on cuSOLVER one at a time, or on cuBLAS where there are several small ones.

use std::ffi::c_int;
use std::ptr::null_mut;

use parking_lot::Mutex;

use super::library::{Vendor, functions};
use super::{Blas, Handle, PerGpu, Pointer, data_type, pointer};
use crate::backend::cuda::Queue;
use crate::math::{Matrices, Number};
use crate::runtime::order::ordered;
use crate::runtime::{Buffer, Stream, Use};
use crate::{ErrorKind, Result};

const CUSOLVER: Vendor = Vendor {
    name: "cuSOLVER",
    lag: 1,
    codes: &[
        (1, ErrorKind::Device, "the library could not start"),
        (2, ErrorKind::OutOfMemory, "out of memory"),
        (3, ErrorKind::Argument, "an argument was refused"),
        (4, ErrorKind::Unsupported, "this GPU lacks a feature that it needs"),
        (6, ErrorKind::Device, "a kernel could not be launched"),
        (9, ErrorKind::Unsupported, "it is not supported"),
    ],
};

functions! {
    CUSOLVER,
    create = "cusolverDnCreate"(*mut Pointer);
    create_settings = "cusolverDnCreateParams"(*mut Pointer);
    set_stream = "cusolverDnSetStream"(Pointer, Pointer);
    measure = "cusolverDnXgetrf_bufferSize"(
        Pointer, Pointer, i64, i64, c_int, Pointer, i64, c_int, *mut usize, *mut usize);
    factor = "cusolverDnXgetrf"(
        Pointer, Pointer, i64, i64, c_int, Pointer, i64, Pointer, c_int, Pointer, usize, Pointer, usize, Pointer);
    solve = "cusolverDnXgetrs"(
        Pointer, Pointer, c_int, i64, i64, c_int, Pointer, i64, Pointer, c_int, Pointer, i64, Pointer);
}

/// cuBLAS gives a system one block, which is the slower way for larger ones.
const LARGEST_IN_A_BATCH: usize = 256;

/// Solves the systems, and waits for that: cuSOLVER's handle and the host's workspace are in use till then.
///
/// # Safety
///
/// As for [`crate::math::solve`]. `uses` are those of `a` and `b`.
pub(crate) unsafe fn solve(
    stream: &Stream,
    number: Number,
    uses: [Use; 2],
    [a, b]: [Matrices; 2],
) -> Result<()> {
    let systems = Systems { stream, queue: Queue::behind(stream), number, uses, a, b };
    // SAFETY: the caller promises the same.
    unsafe {
        match b.shape.map(c_int::try_from) {
            [Ok(count @ 2..), Ok(size), Ok(columns)] if size as usize <= LARGEST_IN_A_BATCH => {
                systems.together([count, size, columns])
            }
            _ => systems.one_by_one(),
        }
    }
}

struct Systems<'a> {
    stream: &'a Stream,
    queue: &'a Queue,
    number: Number,
    uses: [Use<'a>; 2],
    a: Matrices,
    b: Matrices,
}

/// # Safety
///
/// For each of these, as for [`solve`].
impl Systems<'_> {
    fn addresses(&self, of: Matrices) -> impl Iterator<Item = usize> {
        let step = of.strides[0] as usize * self.number.size();
        (0..of.shape[0]).map(move |at| of.address + at * step)
    }

    /// Runs `work` with new memory of these sizes, and waits for it. The memory is freed on the stream.
    fn run<const N: usize>(
        &self,
        sizes: [usize; N],
        work: impl FnOnce([usize; N]) -> Result<()>,
    ) -> Result<()> {
        let memory =
            sizes.iter().map(|&size| Buffer::new(self.stream, size)).collect::<Result<Vec<_>>>()?;
        self.queue.gpu().leave_room()?;
        ordered(self.stream, &mut { self.uses }, || {
            let queued = work(std::array::from_fn(|at| memory[at].address()));
            self.queue.finish().and(queued)
        })
    }

    unsafe fn together(&self, extents: [c_int; 3]) -> Result<()> {
        let (blas, [count, size, _]) = (Blas::of(self.queue.gpu())?, self.b.shape);
        let addresses: Vec<_> = self.addresses(self.a).chain(self.addresses(self.b)).collect();
        let lists = Buffer::new(self.stream, size_of_val(&addresses[..]))?;
        lists.write(bytemuck::cast_slice(&addresses))?;
        let [a, b] = [lists.address(), lists.address() + lists.len() / 2];
        self.run([4 * count * size, 4 * count, blas.workspace], |[pivots, codes, workspace]| {
            // SAFETY: the lists are of the caller's matrices, and the rest has those sizes.
            unsafe {
                blas.solve(self.queue, self.number, extents, [a, b, pivots, codes, workspace])
            }
        })
    }

    #[rustfmt::skip]
    unsafe fn one_by_one(&self) -> Result<()> {
        static HANDLES: PerGpu<Mutex<[Handle; 2]>> = PerGpu::new();
        let (functions, gpu) = (Functions::get(self.queue.gpu())?, self.queue.gpu());
        let handles = HANDLES.get(gpu, || {
            let (mut handle, mut settings, doing) = (null_mut(), null_mut(), "starting cuSOLVER");
            // SAFETY: the context is current, and each call fills in its argument.
            unsafe {
                CUSOLVER.check(doing, (functions.create)(&mut handle))?;
                CUSOLVER.check(doing, (functions.create_settings)(&mut settings))?;
            }
            Ok(Mutex::new([Handle(handle), Handle(settings)]))
        })?;
        let (_current, locked) = (gpu.enter()?, handles.lock());
        let (handle, settings, ty) = (locked[0].0, locked[1].0, data_type(self.number));
        let [_, n, columns] = self.b.shape.map(|extent| extent as i64);
        let check = |code| CUSOLVER.check("solving a linear system", code);
        let (mut on_gpu, mut on_host) = (0, 0);
        // SAFETY: the handle is locked, the stream is open, and measuring reads no matrix.
        unsafe {
            check((functions.set_stream)(handle, self.queue.raw().cast()))?;
            let a = pointer(self.a.address);
            check((functions.measure)(handle, settings, n, n, ty, a, n, ty, &mut on_gpu, &mut on_host))?;
        }
        let mut host_memory = vec![0u128; on_host.div_ceil(size_of::<u128>())];
        let host = host_memory.as_mut_ptr().cast();
        self.run([8 * n as usize, 4, on_gpu], |memory| {
            let ([pivots, code, work], _no_capture) = (memory.map(pointer), gpu.hold_off_captures());
            self.addresses(self.a).zip(self.addresses(self.b)).try_for_each(|(a, b)| {
                let (a, b) = (pointer(a), pointer(b));
                // SAFETY: the matrices are the caller's, and the rest has the sizes that were measured.
                unsafe {
                    check((functions.factor)(
                        handle, settings, n, n, ty, a, n, pivots, ty, work, on_gpu, host, on_host, code,
                    ))?;
                    check((functions.solve)(handle, settings, 0, n, columns, ty, a, n, pivots, ty, b, n, code))
                }
            })
        })
    }
}
