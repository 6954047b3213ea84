//! Short transforms along a middle axis on a GPU: the kernel in include/fft.cu. cuFFT would need a launch for each index
//! before that axis, or two transposes.

use xp_jit::{Arg, DType, Device, Launch, RawKernel, Result};

use crate::builtin::{Made, max_shared_bytes, module_for, real_beside};
use crate::{ArrayView, ArrayViewMut, Dyn};

const THREADS: usize = 256;
/// A block takes as many neighbouring lines as fill this.
const ROW_BYTES: usize = 128;

/// The shared memory of a block, for its lines and the roots of unity.
fn shared_bytes(length: usize, dtype: DType) -> usize {
    length * ROW_BYTES + length / 2 * dtype.size()
}

/// Whether the kernel is the faster way for complex numbers in a contiguous `[outer, length, inner]`.
pub(super) fn suit(device: Device, dtype: DType, [_, length, inner]: [usize; 3]) -> Result<bool> {
    // With two blocks on a multiprocessor, one computes while the other waits for memory.
    Ok(device != Device::cpu()
        && length.is_power_of_two()
        && 2 * inner * dtype.size() >= ROW_BYTES
        && 2 * shared_bytes(length, dtype) <= max_shared_bytes(device)?)
}

/// Both arrays are contiguous, and have the dtype and the elements of a shape that [`suit`] accepts. The length is at least 2.
pub(super) fn transform(
    x: &ArrayView<Dyn>,
    out: &mut ArrayViewMut<Dyn>,
    [outer, length, inner]: [usize; 3],
    is_forward: bool,
    scale: f64,
) -> Result<()> {
    static KERNELS: Made<(DType, usize), RawKernel> = Made::new();
    let (dtype, width) = (x.dtype(), ROW_BYTES / x.dtype().size());
    let kernel = KERNELS.get((dtype, length), || {
        let sizes = format!(
            "constexpr int N = {length}, BITS = {}, WIDTH = {width}, THREADS = {THREADS};\n",
            length.ilog2()
        );
        module_for(dtype, &[&sizes, include_str!("../../include/fft.cu")]).kernel("fft_lines")
    })?;
    let launch = Launch::grid(outer * inner.div_ceil(width))
        .block(THREADS)
        .shared_bytes(shared_bytes(length, dtype));
    let [sign, scale] =
        [if is_forward { -1.0 } else { 1.0 }, scale].map(|real| real_beside(dtype, real));
    // SAFETY: a block reads and writes only its own lines, and has shared memory for them.
    unsafe { kernel.launch(launch, [Arg::from(x), out.into(), inner.into(), sign, scale]) }
}
