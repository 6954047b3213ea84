//! Divides a matrix into tiles of equal work, once, for all its products.
//!
//! Think of one list in which each row's entries are followed by a mark for its end. A tile is a stretch
//! of [`STEP`] items of that list, so it has a bounded number of entries and of rows. A boundary within a
//! short row moves back to the row's start. Only longer rows are cut, and shared between tiles.

use xp_jit::{DType, Result, Strided};

use super::BUILD;
use crate::Array;
use crate::builtin::{Map, map};

/// The items that a block has room for.
pub(super) const TILE: usize = 2048;
/// A block's loads begin at a multiple of this many entries.
pub(super) const ALIGNMENT: usize = 32;
/// The longest row that is never cut.
const SHORT: usize = 128;
const STEP: usize = TILE - SHORT - ALIGNMENT;

pub(super) struct Schedule {
    /// One more than there are tiles, each a `Boundary` of include/sparse/common.cuh.
    pub boundaries: Array<u32>,
    pub cuts_rows: bool,
}

impl Schedule {
    #[track_caller]
    pub(super) fn new(indptr: &Array<i32>, nnz: usize) -> Result<Self> {
        static DIVIDE: Map = Map::new(|| {
            let code = "const long long rows = indptr.size() - 1, item = min(i * step, rows + indptr[rows]);
                const auto mark_of = [&](long long row) { return row + indptr[row + 1]; };
                const long long row = op::first_that(rows, [&](unsigned at) { return mark_of(at) >= item; });
                const long long start = row + indptr[row];
                const bool cuts = start < item && mark_of(row) - start > short_row;
                boundaries[4 * i] = row;
                boundaries[4 * i + 1] = (cuts ? item : start) - row;
                boundaries[4 * i + 2] = cuts ? start / step : 0;
                boundaries[4 * i + 3] = cuts ? mark_of(row) / step : 0;
                if (cuts) atomicOr(&any_cut[0], 1u)";
            let inputs = "raw int32 indptr, int64 step, int64 short_row";
            map("csr_divide", [inputs, "raw uint32 boundaries, raw uint32 any_cut"], code, BUILD)
        });
        let (device, count) = (indptr.device(), (indptr.len() - 1 + nnz).div_ceil(STEP) + 1);
        let mut boundaries = Array::unfilled(device, DType::U32, &[count, 4])?;
        let mut any_cut = Array::<u32>::from_raw(Strided::zeros(device, DType::U32, &[1])?);
        DIVIDE.size(count).call_into((indptr, STEP, SHORT), (&mut boundaries, &mut any_cut))?;
        Ok(Self { boundaries, cuts_rows: any_cut.item()? != 0 })
    }

    pub(super) fn tiles(&self) -> usize {
        self.boundaries.shape()[0] - 1
    }
}
