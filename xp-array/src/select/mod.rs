//! Order statistics that need no whole sort: quantiles, the greatest few, and partitions.
//!
//! Each makes its axes the last of a contiguous array, whose rows go to the kernels of include/sort/select.cu. Short rows are
//! sorted instead, since a block then takes several of them.

mod partition;
mod quantile;
mod top;

use std::sync::Arc;

pub use quantile::{Between, Quantiles};
use xp_jit::{Arg, DType, Device, Launch, Null, RawKernel, Result};

use crate::builtin::Made;
use crate::sort::{expect_sortable, module_with_keys};
use crate::{Array, ArrayView, Dyn, DynArray};

/// Rows up to this length are sorted.
const SORTED: usize = 512;
/// The most elements that the kernel `keep` puts in order by itself.
const RANKED: usize = 256;
/// So many blocks fill a GPU.
const BLOCKS: usize = 1024;
/// A block that shares its row with others gets at least so many elements.
const LEAST_TILE: usize = 1 << 14;

struct Kernels {
    /// Finds the two elements of a row between which a quantile lies.
    bracket: RawKernel,
    /// Keeps the least or the greatest few of each tile of a row.
    keep: RawKernel,
    threads: usize,
    /// The bits of a key that one pass decides.
    bits: usize,
}

impl Kernels {
    fn of(dtype: DType, device: Device) -> Result<Arc<Self>> {
        static KERNELS: Made<(DType, bool), Kernels> = Made::new();
        let on_cpu = device == Device::cpu();
        KERNELS.get((dtype, on_cpu), || {
            let (threads, bits) =
                (if on_cpu { 1 } else { 256 }, if dtype.size() <= 2 { 8 } else { 11 });
            let options = [
                format!("-DTHREADS={threads}"),
                format!("-DBITS={bits}"),
                format!("-DRANKED={RANKED}"),
            ];
            let module =
                module_with_keys(dtype, include_str!("../../include/sort/select.cu"), &options);
            Ok(Self {
                bracket: module.kernel("bracket")?,
                keep: module.kernel("keep")?,
                threads,
                bits,
            })
        })
    }

    fn launch(&self, blocks: usize) -> Launch {
        Launch::grid(blocks).block(self.threads)
    }
}

/// Which elements of each row are looked for.
#[derive(Clone, Copy)]
enum Targets<'a> {
    /// Those at these shares of the way from the least to the greatest. Unless NaNs are skipped, a row with one has no result.
    Shares { shares: &'a Array<f64>, skips_nans: bool },
    /// The one at this index in the sorted row.
    Rank(usize),
}

/// Each array has a row for each row that was searched, and a column for each target.
struct Bracket {
    /// The index in the sorted row, with its fraction. It is NaN where there is no result.
    positions: Array<f64>,
    /// The element at that index, rounded down.
    lower: DynArray,
    /// The element after that, if there is one.
    upper: DynArray,
}

impl Bracket {
    fn unfilled(rows: &ArrayView<Dyn>, targets: usize) -> Result<Self> {
        let (device, shape) = (rows.device(), [rows.shape()[0], targets]);
        let values = || DynArray::unfilled(device, rows.dtype(), &shape);
        Ok(Self {
            positions: Array::unfilled(device, DType::F64, &shape)?,
            lower: values()?,
            upper: values()?,
        })
    }

    /// `rows` is contiguous, and has two axes and some elements.
    fn search(rows: &ArrayView<Dyn>, targets: Targets) -> Result<Self> {
        let (shares, count, rank, skips_nans) = match targets {
            Targets::Shares { shares, skips_nans } => {
                (Arg::from(shares), shares.len(), 0, skips_nans)
            }
            Targets::Rank(rank) => (Null.into(), 1, rank, false),
        };
        let (kernels, length) =
            (Kernels::of(rows.dtype(), rows.device())?, expect_sortable(rows.shape()[1])?);
        let (mut found, searches) = (Self::unfilled(rows, count)?, rows.shape()[0] * count);
        let tile = length.div_ceil((BLOCKS / searches).clamp(1, (length / LEAST_TILE).max(1)));
        let passes =
            if tile < length { (8 * rows.dtype().size()).div_ceil(kernels.bits) } else { 0 };
        // A `Tally` has two counts of 64 bits, and one of 32 for each value of a digit.
        let mut tallies = (passes > 0)
            .then(|| rows.zeros_beside::<u64>(&[searches, passes, 2 + (1 << kernels.bits) / 2]))
            .transpose()?;
        for pass in 0..=passes {
            let tiles = if pass < passes { length.div_ceil(tile) } else { 1 };
            let Self { positions, lower, upper } = &mut found;
            let args = [
                rows.into(),
                length.into(),
                tile.into(),
                tiles.into(),
                shares,
                count.into(),
                rank.into(),
                skips_nans.into(),
                tallies.as_mut().map_or(Null.into(), Arg::from),
                pass.into(),
                lower.into(),
                upper.into(),
                positions.into(),
            ];
            // SAFETY: a block reads one tile of a row and its own search's tallies, and writes those or its search's results.
            unsafe { kernels.bracket.launch(kernels.launch(searches * tiles), args) }?;
        }
        Ok(found)
    }
}
