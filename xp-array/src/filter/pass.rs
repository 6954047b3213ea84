//! One correlation along one axis, by the kernels in include/filter/. They see the array as
//! `[outer, length, inner]`, with a complex number's parts as two columns.

use xp_jit::{DType, Device, Launch, Null, RawKernel, RawModule, Result, bail};

use super::Boundary;
use crate::builtin::{CAST, Made, part_count, preamble};
use crate::{Array, ArrayView, Dyn, DynArray};

/// The lanes of a warp in include/filter/tiles.cu, on every device.
const WARP: usize = 32;
/// Of a GPU's block.
const THREADS: usize = 256;
/// A thread's run of outputs holds this many bytes of sums.
const RUN_BYTES: usize = 64;
/// A shorter axis would leave most of a tile empty.
const SHORT: usize = 24;
/// The outputs of a thread along such an axis.
const EACH: usize = 4;
/// With fewer columns than this, a warp's loads go along the axis and not across it.
const NARROW: usize = 8;
/// The outputs of a tile on `cpu`, and the most columns that it has.
const CPU_TILE: [usize; 2] = [4096, 64];

/// The dtype of the weights and of the sums.
pub(super) fn sum_type(operation: &str, dtype: DType) -> Result<DType> {
    match dtype {
        DType::Bool => bail!(DType, "`{operation}` does not take bools; `cast` them to floats"),
        DType::F32 | DType::C64 => Ok(DType::F32),
        _ if dtype.is_narrow_float() => Ok(DType::F32),
        _ => Ok(DType::F64),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Schedule {
    Cpu,
    Short,
    Along,
    Across,
}

/// `weights` are contiguous, at least one, and of the [`sum_type`]. `before` of them precede the one that
/// meets the element itself. The one element of `misfit` is set to a sum that saturates, if there is any.
pub(super) fn correlate(
    x: ArrayView<Dyn>,
    weights: ArrayView<Dyn>,
    before: usize,
    axis: usize,
    boundary: Boundary,
    misfit: Option<&mut Array<f64>>,
) -> Result<DynArray> {
    let mut result = DynArray::unfilled(x.device(), x.dtype(), x.shape())?;
    if x.is_empty() {
        return Ok(result);
    }
    let (x, parts) = (x.contiguous()?, part_count(result.dtype()));
    let (outer, length) = (x.shape()[..axis].iter().product::<usize>(), x.shape()[axis]);
    let inner = parts * x.shape()[axis + 1..].iter().product::<usize>();
    let schedule = match () {
        () if x.device() == Device::cpu() => Schedule::Cpu,
        () if length < SHORT => Schedule::Short,
        () if inner < NARROW => Schedule::Along,
        () => Schedule::Across,
    };
    let launch = match schedule {
        Schedule::Cpu => {
            let columns = inner.min(CPU_TILE[1]);
            let tiles = outer * length.div_ceil(CPU_TILE[0] / columns) * inner.div_ceil(columns);
            Launch::grid(tiles.min(1 << 16)).block(1)
        }
        Schedule::Short => Launch::over((outer * length * inner).div_ceil(EACH)).block(THREADS),
        Schedule::Along | Schedule::Across => {
            let piece = THREADS / WARP * RUN_BYTES / weights.dtype().size();
            Launch::grid((outer * length.div_ceil(piece) * inner).div_ceil(WARP)).block(THREADS)
        }
    };
    let (mode, outside) = boundary.parts();
    static KERNELS: Made<(DType, Schedule), RawKernel> = Made::new();
    let kernel =
        KERNELS.get((x.dtype(), schedule), || kernel(x.dtype(), weights.dtype(), schedule))?;
    let (to, taps) = (&mut result, weights.len());
    // SAFETY: both arrays have that shape, the weights that length, and the kernels ignore surplus threads.
    unsafe {
        match misfit {
            Some(misfit) => kernel.launch(
                launch,
                (&x, to, &weights, taps, before, outer, length, inner, mode, outside, misfit),
            ),
            None => kernel.launch(
                launch,
                (&x, to, &weights, taps, before, outer, length, inner, mode, outside, Null),
            ),
        }
    }?;
    Ok(result)
}

fn kernel(dtype: DType, sum: DType, schedule: Schedule) -> Result<RawKernel> {
    let parts = part_count(dtype);
    let part = if parts == 1 { dtype } else { sum };
    let header = part.header().unwrap_or("xp/prelude.cuh");
    let code = match schedule {
        Schedule::Cpu => include_str!("../../include/filter/cpu.cu"),
        Schedule::Short => include_str!("../../include/filter/short.cu"),
        Schedule::Along | Schedule::Across => include_str!("../../include/filter/tiles.cu"),
    };
    let lines = include_str!("../../include/filter/lines.cuh");
    let source =
        format!("#include <xp/prelude.cuh>\n#include <{header}>\n{}{lines}{code}", preamble(CAST));
    let module = RawModule::new(&source).options([
        format!("-DVALUE={}", part.cpp()),
        format!("-DSUM={}", sum.cpp()),
        format!("-DPARTS={parts}"),
        format!("-DALONG={}", schedule == Schedule::Along),
        format!("-DTHREADS={THREADS}"),
        format!("-DEACH={EACH}"),
        format!("-DRUN_BYTES={RUN_BYTES}"),
        format!("-DTILE={}", CPU_TILE[0]),
        format!("-DTILE_COLUMNS={}", CPU_TILE[1]),
    ]);
    module.kernel("correlate")
}
