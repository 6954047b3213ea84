//! The libraries' tasks for small matrices on a GPU: the kernels in include/factors/. A team of threads takes each matrix,
//! in shared memory, so a stack is one launch.

use xp_jit::math::Task;
use xp_jit::{Arg, DType, Device, Launch, Null, RawKernel, Result, Strided};

use super::work::turn_diagonal_positive;
use crate::builtin::{Made, PARTS, max_shared_bytes, module_for};
use crate::{Array, DynArray};

/// Up to this side, a kernel is faster than a library even for one matrix.
const ALWAYS_SMALL: usize = 32;
/// From this many matrices on, it is also faster for larger ones, which a library would take one at a time.
const MANY: usize = 8;
/// The most rows and columns of those. A lane adds along a whole column, which must not lose many digits.
const LARGEST: [usize; 2] = [512, 128];
/// A block gets as many teams as fit in so many threads and bytes of shared memory, and at least one.
const BLOCK: [usize; 2] = [64, 32 << 10];

/// The shared memory of a team, in elements: a matrix with these sides, another with `width` columns, and some lists.
fn room([rows, columns]: [usize; 2], width: usize) -> usize {
    (rows | 1) * (columns + width) + 4 * (columns + 1)
}

/// Whether the kernels take a stack of `count` matrices with these sides. Q, U or the eigenvectors have `width` columns.
pub(super) fn suit(
    device: Device,
    task: Task,
    dtype: DType,
    [count, rows, columns]: [usize; 3],
    width: usize,
) -> Result<bool> {
    // cuBLAS has a call for stacks of systems.
    let is_many = count >= MANY
        && task != Task::Solve
        && rows <= LARGEST[0]
        && columns.max(width) <= LARGEST[1];
    Ok(device != Device::cpu()
        && (is_many || rows.max(columns) <= ALWAYS_SMALL)
        && (room([rows, columns], width) + 32) * dtype.size() <= max_shared_bytes(device)?)
}

/// Launches a kernel with a team of `lanes` threads for each of the `jobs`. Its first three parameters describe the teams.
///
/// # Safety
///
/// The kernel stays within its arguments and within `room` elements a team.
unsafe fn launch(
    name: &'static str,
    dtype: DType,
    [jobs, lanes, room]: [usize; 3],
    args: &[Arg],
) -> Result<()> {
    static KERNELS: Made<(DType, &str), RawKernel> = Made::new();
    let kernel = KERNELS.get((dtype, name), || {
        let source = match name {
            "qr" => include_str!("../../include/factors/qr.cu"),
            "eigen" | "singular" => include_str!("../../include/factors/jacobi.cu"),
            _ => include_str!("../../include/factors/triangles.cu"),
        };
        module_for(dtype, &[PARTS, include_str!("../../include/factors/team.cuh"), source])
            .kernel(name)
    })?;
    // Each team begins in the bank where the one before it has ended.
    let room = room + (lanes + 32 - room % 32) % 32;
    let teams = (BLOCK[0] / lanes).min(BLOCK[1] / (room * dtype.size())).clamp(1, jobs);
    let grid = Launch::grid(jobs.div_ceil(teams))
        .block(teams * lanes)
        .shared_bytes(teams * room * dtype.size());
    let all = [&[jobs.into(), int(lanes), int(room)], args].concat();
    // SAFETY: the caller promises the same.
    unsafe { kernel.launch(grid, &all[..]) }
}

fn int(value: usize) -> Arg<'static> {
    (value as i32).into()
}

/// As [`xp_jit::math::factor`], but it waits only for a task that has codes.
///
/// # Safety
///
/// As for that function, and the stacks [`suit`] the kernels.
pub(super) unsafe fn factor(task: Task, stacks: &[&Strided]) -> Result<Vec<i32>> {
    let (device, dtype, shape) =
        (stacks[0].device(), stacks[0].dtype(), stacks[0].layout().shape());
    let (count, sides @ [m, n]) = (shape[0], [shape[2], shape[1]]);
    let (stack, width) =
        (|at: usize| Arg::array(stacks[at], true), |at: usize| stacks[at].layout().shape()[1]);
    let integers = |len| Array::<i32>::unfilled(device, DType::I32, &[len]);
    let mut codes = integers(count)?;
    // SAFETY: each kernel gets stacks of the shapes that it is told, and room for its tiles and lists.
    unsafe {
        let substitute = |orders: Arg| {
            let args = [Arg::array(stacks[0], false), orders, stack(1), width(1).into()];
            launch("substitute", dtype, [count * width(1), n, 2 * n], &args).map(|()| Vec::new())
        };
        let orthogonalise = |q: usize| {
            let args = [stack(0), stack(q), int(m), int(n), int(width(q))];
            launch("qr", dtype, [count, n.max(width(q)), room(sides, width(q))], &args)
        };
        match task {
            Task::Solve | Task::Lu => {
                let mut orders = integers(count * n)?;
                launch(
                    "lu",
                    dtype,
                    [count, n, room(sides, 0)],
                    &[stack(0), (&mut orders).into(), (&mut codes).into()],
                )?;
                if task == Task::Solve {
                    return substitute((&orders).into());
                }
            }
            Task::Substitute => return substitute(Null.into()),
            Task::Cholesky => launch(
                "cholesky",
                dtype,
                [count, n, room(sides, 0)],
                &[stack(0), (&mut codes).into()],
            )?,
            Task::Qr => return orthogonalise(1).map(|()| Vec::new()),
            Task::Eigenvalues | Task::Eigenvectors => {
                let has_vectors = task == Task::Eigenvectors;
                let args = [stack(0), stack(1), has_vectors.into(), (&mut codes).into()];
                launch(
                    "eigen",
                    dtype,
                    [count, n, room(sides, if has_vectors { n } else { 0 })],
                    &args,
                )?;
            }
            Task::Svd => {
                let has_vectors = stacks.len() > 2;
                let (adjoints, beside) = if has_vectors { (stack(3), n) } else { (Null.into(), 0) };
                let args = [stack(0), int(m), stack(1), adjoints, (&mut codes).into()];
                launch("singular", dtype, [count, n, room(sides, beside)], &args)?;
                if has_vectors {
                    // The columns are orthogonal already. Q has their directions, and is whole even where some are 0.
                    orthogonalise(2)?;
                    let [mut r, mut q] = [0, 2].map(|at| DynArray::from_raw(stacks[at].clone()));
                    turn_diagonal_positive(&mut r, &mut q)?;
                }
            }
        }
    }
    codes.to_vec()
}
