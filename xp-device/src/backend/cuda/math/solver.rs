//! The bindings of cuSOLVER, which factors one matrix at a time.

use std::ffi::{c_int, c_schar};
use std::ptr::null_mut;

use parking_lot::{Mutex, MutexGuard};

use super::library::{Vendor, functions};
use super::{Handle, LOWER, PerGpu, Pointer, data_type, pointer};
use crate::backend::cuda::Queue;
use crate::math::{Matrices, Number, Task};
use crate::{ErrorKind, Result, bail};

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
    measure_lu = "cusolverDnXgetrf_bufferSize"(
        Pointer, Pointer, i64, i64, c_int, Pointer, i64, c_int, *mut usize, *mut usize);
    lu = "cusolverDnXgetrf"(
        Pointer, Pointer, i64, i64, c_int, Pointer, i64, Pointer, c_int, Pointer, usize, Pointer, usize, Pointer);
    solve = "cusolverDnXgetrs"(
        Pointer, Pointer, c_int, i64, i64, c_int, Pointer, i64, Pointer, c_int, Pointer, i64, Pointer);
    measure_cholesky = "cusolverDnXpotrf_bufferSize"(
        Pointer, Pointer, c_int, i64, c_int, Pointer, i64, c_int, *mut usize, *mut usize);
    cholesky = "cusolverDnXpotrf"(
        Pointer, Pointer, c_int, i64, c_int, Pointer, i64, c_int, Pointer, usize, Pointer, usize, Pointer);
    measure_qr = "cusolverDnXgeqrf_bufferSize"(
        Pointer, Pointer, i64, i64, c_int, Pointer, i64, c_int, Pointer, c_int, *mut usize, *mut usize);
    qr = "cusolverDnXgeqrf"(
        Pointer, Pointer, i64, i64, c_int, Pointer, i64, c_int, Pointer, c_int, Pointer, usize, Pointer, usize, Pointer);
    measure_q_s = "cusolverDnSorgqr_bufferSize"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, *mut c_int);
    measure_q_d = "cusolverDnDorgqr_bufferSize"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, *mut c_int);
    measure_q_c = "cusolverDnCungqr_bufferSize"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, *mut c_int);
    measure_q_z = "cusolverDnZungqr_bufferSize"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, *mut c_int);
    q_s = "cusolverDnSorgqr"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, Pointer, c_int, Pointer);
    q_d = "cusolverDnDorgqr"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, Pointer, c_int, Pointer);
    q_c = "cusolverDnCungqr"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, Pointer, c_int, Pointer);
    q_z = "cusolverDnZungqr"(Pointer, c_int, c_int, c_int, Pointer, c_int, Pointer, Pointer, c_int, Pointer);
    measure_eigen = "cusolverDnXsyevd_bufferSize"(
        Pointer, Pointer, c_int, c_int, i64, c_int, Pointer, i64, c_int, Pointer, c_int, *mut usize, *mut usize);
    eigen = "cusolverDnXsyevd"(
        Pointer, Pointer, c_int, c_int, i64, c_int, Pointer, i64, c_int, Pointer, c_int, Pointer, usize, Pointer, usize, Pointer);
    measure_svd = "cusolverDnXgesvd_bufferSize"(
        Pointer, Pointer, c_schar, c_schar, i64, i64, c_int, Pointer, i64, c_int, Pointer, c_int, Pointer, i64,
        c_int, Pointer, i64, c_int, *mut usize, *mut usize);
    svd = "cusolverDnXgesvd"(
        Pointer, Pointer, c_schar, c_schar, i64, i64, c_int, Pointer, i64, c_int, Pointer, c_int, Pointer, i64,
        c_int, Pointer, i64, c_int, Pointer, usize, Pointer, usize, Pointer);
}

/// The memory that a task needs for one matrix.
#[derive(Clone, Copy)]
pub(super) struct Workspace {
    /// The address and the bytes of the part on the GPU.
    pub on_gpu: (usize, usize),
    /// The same for the part on the host.
    pub on_host: (Pointer, usize),
    /// The address of a pivot of 64 bits, or of an element, for each column.
    pub per_column: usize,
    /// The address of the `i32` for the library's code.
    pub code: usize,
}

/// The GPU's handle, locked and set to a stream, with the task that it is to do. That is never `Substitute`, which cuBLAS does.
pub(super) struct Solver<'a> {
    functions: &'static Functions,
    handles: MutexGuard<'static, [Handle; 2]>,
    queue: &'a Queue,
    task: Task,
    number: Number,
    stacks: &'a [Matrices],
}

/// The arguments that most of the library's functions take, for one matrix of the stacks.
struct Operands {
    handle: Pointer,
    settings: Pointer,
    /// The first element in each stack, or null where there is no such stack.
    first: [Pointer; 4],
    /// The numbers of columns in each stack.
    columns: [i64; 4],
    rows: i64,
    /// The type of the elements, and that of their real parts.
    types: [c_int; 2],
}

impl<'a> Solver<'a> {
    /// The GPU's context is current.
    pub(super) fn new(
        queue: &'a Queue,
        task: Task,
        number: Number,
        stacks: &'a [Matrices],
    ) -> Result<Self> {
        static HANDLES: PerGpu<Mutex<[Handle; 2]>> = PerGpu::new();
        let counts_in_32_bits = !matches!(task, Task::Solve | Task::Lu | Task::Cholesky);
        if let Some([_, rows, columns]) = stacks
            .iter()
            .map(|stack| stack.shape)
            .find(|&[_, rows, columns]| counts_in_32_bits && rows * columns > c_int::MAX as usize)
        {
            bail!(
                Unsupported,
                "cuSOLVER takes at most {} elements in such a matrix or factor, not {rows} by {columns}",
                c_int::MAX
            );
        }
        let functions = Functions::get(queue.gpu())?;
        let handles = HANDLES.get(queue.gpu(), || {
            let (mut handle, mut settings, doing) = (null_mut(), null_mut(), "starting cuSOLVER");
            // SAFETY: the context is current, and each call fills in its argument.
            unsafe {
                CUSOLVER.check(doing, (functions.create)(&mut handle))?;
                CUSOLVER.check(doing, (functions.create_settings)(&mut settings))?;
            }
            Ok(Mutex::new([Handle(handle), Handle(settings)]))
        })?;
        let handles = handles.lock();
        // SAFETY: the handle is locked, and the stream is open.
        check(unsafe { (functions.set_stream)(handles[0].0, queue.raw().cast()) })?;
        Ok(Self { functions, handles, queue, task, number, stacks })
    }

    fn operands(&self, at: usize) -> Operands {
        let (mut first, mut columns) = ([null_mut(); 4], [0; 4]);
        let has_values = matches!(self.task, Task::Eigenvalues | Task::Eigenvectors | Task::Svd);
        for (which, stack) in self.stacks.iter().enumerate() {
            let number = if has_values && which == 1 { self.number.real() } else { self.number };
            first[which] = pointer(stack.address_of(at, number));
            columns[which] = stack.shape[2] as i64;
        }
        let ([Handle(handle), Handle(settings)], rows) =
            (&*self.handles, self.stacks[0].shape[1] as i64);
        let types = [self.number, self.number.real()].map(data_type);
        Operands { handle: *handle, settings: *settings, first, columns, rows, types }
    }

    /// The letters that say how many of the left singular vectors are wanted, and of the right ones.
    fn wanted_vectors(&self) -> [c_schar; 2] {
        match self.stacks.get(2) {
            None => *b"NN",
            Some(u) if u.shape[1] == u.shape[2] => *b"AA",
            Some(_) => *b"SS",
        }
        .map(|letter| letter as c_schar)
    }

    /// The bytes of workspace that one matrix needs on the GPU, and on the host.
    #[rustfmt::skip]
    pub(super) fn measure(&self) -> Result<[usize; 2]> {
        let Operands { handle, settings, first: [a, second, u, vh], columns: [n, wide, ..], rows: m, types: [ty, real] } = self.operands(0);
        let (all, [mut on_gpu, mut on_host]) = (self.functions, [0, 0]);
        let (gpu, host) = (&raw mut on_gpu, &raw mut on_host);
        // SAFETY: the handle is locked, and measuring reads no matrix.
        unsafe {
            match self.task {
                Task::Cholesky => check((all.measure_cholesky)(handle, settings, LOWER, n, ty, a, n, ty, gpu, host))?,
                Task::Qr => {
                    check((all.measure_qr)(handle, settings, m, n, ty, a, m, ty, null_mut(), ty, gpu, host))?;
                    let measure = self.number.pick([all.measure_q_s, all.measure_q_d, all.measure_q_c, all.measure_q_z]);
                    let ([m, wide, reflectors], mut elements) = ([m, wide, m.min(n)].map(|extent| extent as c_int), 0);
                    check(measure(handle, m, wide, reflectors, second, m, null_mut(), &mut elements))?;
                    on_gpu = on_gpu.max(elements as usize * self.number.size());
                }
                Task::Eigenvalues | Task::Eigenvectors => {
                    let vectors = (self.task == Task::Eigenvectors).into();
                    check((all.measure_eigen)(handle, settings, vectors, LOWER, n, ty, a, n, real, second, ty, gpu, host))?;
                }
                Task::Svd => {
                    let [left, right] = self.wanted_vectors();
                    check((all.measure_svd)(handle, settings, left, right, m, n, ty, a, m, real, second, ty, u, m, ty, vh, n, ty, gpu, host))?;
                }
                _ => check((all.measure_lu)(handle, settings, n, n, ty, a, n, ty, gpu, host))?,
            }
        }
        Ok([on_gpu, on_host])
    }

    /// Queues the task for the matrices at this position.
    ///
    /// # Safety
    ///
    /// As for [`crate::math::factor`], and the uses have been put in order. The workspace has the sizes that were
    /// [measured](Self::measure), and lasts until the stream has finished.
    #[rustfmt::skip]
    pub(super) unsafe fn queue(&self, at: usize, workspace: Workspace) -> Result<()> {
        let Operands { handle, settings, first: [a, second, u, vh], columns: [n, wide, ..], rows: m, types: [ty, real] } = self.operands(at);
        let Workspace { on_gpu: (gpu, gpu_bytes), on_host: (host, host_bytes), per_column, code } = workspace;
        let (all, [gpu, per_column, code]) = (self.functions, [gpu, per_column, code].map(pointer));
        // SAFETY: the caller's promises.
        unsafe {
            check(match self.task {
                Task::Cholesky => (all.cholesky)(handle, settings, LOWER, n, ty, a, n, ty, gpu, gpu_bytes, host, host_bytes, code),
                Task::Qr => {
                    check((all.qr)(handle, settings, m, n, ty, a, m, ty, per_column, ty, gpu, gpu_bytes, host, host_bytes, code))?;
                    // Q is made in the place of its reflectors, so it gets a copy of them.
                    self.queue.copy(second.addr(), a.addr(), (m * m.min(n)) as usize * self.number.size())?;
                    let elements = (gpu_bytes / self.number.size()).min(c_int::MAX as usize) as c_int;
                    let [m, wide, reflectors] = [m, wide, m.min(n)].map(|extent| extent as c_int);
                    self.number.pick([all.q_s, all.q_d, all.q_c, all.q_z])(handle, m, wide, reflectors, second, m, per_column, gpu, elements, code)
                }
                Task::Eigenvalues | Task::Eigenvectors => {
                    let vectors = (self.task == Task::Eigenvectors).into();
                    (all.eigen)(handle, settings, vectors, LOWER, n, ty, a, n, real, second, ty, gpu, gpu_bytes, host, host_bytes, code)
                }
                Task::Svd => {
                    let [left, right] = self.wanted_vectors();
                    (all.svd)(handle, settings, left, right, m, n, ty, a, m, real, second, ty, u, m, ty, vh, n, ty, gpu, gpu_bytes, host, host_bytes, code)
                }
                _ => (all.lu)(handle, settings, n, n, ty, a, n, per_column, ty, gpu, gpu_bytes, host, host_bytes, code),
            })?;
            if self.task == Task::Solve {
                check((all.solve)(handle, settings, 0, n, wide, ty, a, n, per_column, ty, second, n, code))?;
            }
        }
        Ok(())
    }
}

fn check(code: c_int) -> Result<()> {
    CUSOLVER.check("factoring a matrix", code)
}
