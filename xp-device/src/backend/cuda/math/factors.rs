//! Factorisations of stacks: which library takes a task, and the memory that it works in.

use std::ffi::c_int;
use std::ptr::NonNull;

use bytemuck::Pod;

use super::Blas;
use super::solver::{Solver, Workspace};
use crate::Result;
use crate::backend::cuda::Queue;
use crate::math::{Matrices, Number, Task};
use crate::runtime::order::ordered;
use crate::runtime::{Buffer, Stream, Use};

/// cuBLAS gives a system of a stack one block, which is the slower way for larger ones.
const LARGEST_IN_A_BATCH: usize = 256;

/// The arguments of [`crate::math::factor`].
pub(super) struct Job<'a, 'b> {
    pub stream: &'a Stream,
    pub task: Task,
    pub number: Number,
    pub uses: &'a mut [Use<'b>],
    pub stacks: &'a [Matrices],
}

/// # Safety
///
/// For each unsafe method, as for [`crate::math::factor`].
impl Job<'_, '_> {
    /// Does the task, and waits for that: cuSOLVER's handle and the host's workspace are in use till then.
    pub(super) unsafe fn run(mut self) -> Result<Vec<i32>> {
        let last = self.stacks[self.stacks.len() - 1];
        // SAFETY: the caller promises the same.
        unsafe {
            match (self.task, last.shape.map(c_int::try_from)) {
                (Task::Solve, [Ok(count @ 2..), Ok(size), Ok(columns)])
                    if size as usize <= LARGEST_IN_A_BATCH =>
                {
                    self.solve_together([count, size, columns]).map(|()| Vec::new())
                }
                (Task::Substitute, _) => self.substitute().map(|()| Vec::new()),
                _ => self.one_by_one(),
            }
        }
    }

    /// Runs `work` with new memory of these sizes, waits for it, and gives that memory.
    fn with_memory<const N: usize>(
        &mut self,
        sizes: [usize; N],
        work: impl FnOnce([usize; N]) -> Result<()>,
    ) -> Result<Vec<Buffer>> {
        let queue = Queue::behind(self.stream);
        let memory =
            sizes.iter().map(|&size| Buffer::new(self.stream, size)).collect::<Result<Vec<_>>>()?;
        queue.gpu().leave_room()?;
        ordered(self.stream, self.uses, || {
            let queued = work(std::array::from_fn(|at| memory[at].address()));
            queue.finish().and(queued)
        })?;
        Ok(memory)
    }

    unsafe fn solve_together(&mut self, extents: [c_int; 3]) -> Result<()> {
        let (queue, number, [count, size, _]) =
            (Queue::behind(self.stream), self.number, self.stacks[0].shape);
        let blas = Blas::of(queue.gpu())?;
        let each = |stack: &Matrices| {
            let stack = *stack;
            (0..count).map(move |at| stack.address_of(at, number))
        };
        let addresses: Vec<_> = self.stacks.iter().flat_map(each).collect();
        let lists = Buffer::new(self.stream, size_of_val(&addresses[..]))?;
        lists.write(bytemuck::cast_slice(&addresses))?;
        let [a, b] = [lists.address(), lists.address() + lists.len() / 2];
        let work = |[pivots, codes, workspace]: [usize; 3]| {
            // SAFETY: the lists are of the caller's matrices, and the rest has those sizes.
            unsafe { blas.solve(queue, number, extents, [a, b, pivots, codes, workspace]) }
        };
        self.with_memory([4 * count * size, 4 * count, blas.workspace], work).map(drop)
    }

    unsafe fn substitute(&mut self) -> Result<()> {
        let (queue, number, stacks) = (Queue::behind(self.stream), self.number, self.stacks);
        let blas = Blas::of(queue.gpu())?;
        // SAFETY: the matrices are the caller's, and the workspace has that size.
        let work = |[workspace]: [usize; 1]| unsafe {
            blas.substitute(queue, number, [stacks[0], stacks[1]], workspace)
        };
        self.with_memory([blas.workspace], work).map(drop)
    }

    unsafe fn one_by_one(&mut self) -> Result<Vec<i32>> {
        let (queue, task, [count, _, columns]) =
            (Queue::behind(self.stream), self.task, self.stacks[0].shape);
        let _current = queue.gpu().enter()?;
        let solver = Solver::new(queue, task, self.number, self.stacks)?;
        let [gpu_bytes, host_bytes] = solver.measure()?;
        let mut host_memory = vec![0u128; host_bytes.div_ceil(size_of::<u128>())];
        let on_host = (host_memory.as_mut_ptr().cast(), host_bytes);
        // The pivots of LU factors are kept for each matrix, since they tell the row swaps.
        let (step, bytes) = match task {
            Task::Lu => (8 * columns, 8 * columns * count),
            _ => (0, 16 * columns),
        };
        let memory =
            self.with_memory([gpu_bytes, bytes, 4 * count], |[on_gpu, per_column, codes]| {
                let _no_capture = queue.gpu().hold_off_captures();
                (0..count).try_for_each(|at| {
                    let (per_column, code) = (per_column + at * step, codes + 4 * at);
                    // SAFETY: the matrices are the caller's, and the rest has the sizes that were measured.
                    unsafe {
                        solver.queue(
                            at,
                            Workspace { on_gpu: (on_gpu, gpu_bytes), on_host, per_column, code },
                        )
                    }
                })
            })?;
        drop(solver);
        match task {
            Task::Solve | Task::Qr => Ok(Vec::new()),
            Task::Lu => {
                // A pivot names the row that took a row's place, counted from 1.
                let swaps = |pivots: &[i64]| {
                    pivots.iter().zip(1..).filter(|&(&pivot, row)| pivot != row).count() as i32
                };
                Ok(download::<i64>(&memory[1])?.chunks(columns).map(swaps).collect())
            }
            _ => download(&memory[2]),
        }
    }
}

fn download<T: Pod>(buffer: &Buffer) -> Result<Vec<T>> {
    let mut values = vec![T::zeroed(); buffer.len() / size_of::<T>()];
    // SAFETY: the vector has as many bytes as the buffer, and any bytes are a `T`.
    unsafe { buffer.read(0, NonNull::from(&mut values[..]).cast(), buffer.len()) }.map(|()| values)
}
