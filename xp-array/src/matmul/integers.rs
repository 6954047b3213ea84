//! Products of integers on a GPU, for which there is no library: the kernel in include/matmul.cu.

use xp_jit::{Arg, DType, Device, Launch, RawKernel, Result, Strided};

use crate::builtin::{Made, module_for};

/// The rows and the columns of a block's tile, and those of its threads.
const TILE: usize = 64;
const SIDE: usize = 16;

/// Whether the kernel is faster than a reduction, for matrices with these rows and columns.
pub(super) fn suit(device: Device, dtype: DType, sides: [usize; 2]) -> bool {
    use DType::{I8, I16, I32, I64, U8, U16, U32, U64};
    matches!(dtype, I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64)
        && device != Device::cpu()
        && sides.iter().all(|&side| side >= SIDE)
}

/// # Safety
///
/// They have the shapes `[count, m, k]`, `[count, k, n]` and `[count, m, n]`, and `c` may be written.
pub(super) unsafe fn multiply(a: &Strided, b: &Strided, c: &Strided) -> Result<()> {
    static KERNELS: Made<DType, RawKernel> = Made::new();
    let (dtype, shape) = (c.dtype(), c.layout().shape());
    let kernel = KERNELS.get(dtype, || {
        let sum = if dtype.size() > 4 { DType::U64 } else { DType::U32 };
        let sizes =
            format!("typedef {} Sum;\nconstexpr int TILE = {TILE}, SIDE = {SIDE};\n", sum.cpp());
        module_for(dtype, &[&sizes, include_str!("../../include/matmul.cu")]).kernel("matmul")
    })?;
    let tiles = shape[0] * shape[1].div_ceil(TILE) * shape[2].div_ceil(TILE);
    let args = [(a, false), (b, false), (c, true)].map(|(one, writes)| Arg::array(one, writes));
    // SAFETY: the kernel stays within those shapes, with a grid of any size.
    unsafe { kernel.launch(Launch::grid(tiles.min(1 << 20)).block(SIDE * SIDE), args) }
}
