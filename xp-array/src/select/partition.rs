//! Partitions. A search finds the pivot, and a scan gives each element its place on one side of it.

use std::sync::LazyLock;

use xp_jit::{Arg, Axes, DType, Element, ReductionKernel, Result, ScanKernel, bail};

use super::{Bracket, Targets};
use crate::axes::one_or_flat;
use crate::builtin::{SEARCH, WELL_FORMED, preamble};
use crate::reduce::kernel;
use crate::sort::{Lines, SHORT};
use crate::{Array, ArrayBase, ArrayView, Dyn, DynArray};

kernels! {
    SIDES = "partition", "T x, T pivot", "Z", "op::side_of<T>(x, pivot)", "a + b", "0", "a", SEARCH;
}

static VALUES: LazyLock<ScanKernel> = LazyLock::new(|| moving("partition", "raw T moved", "x"));
static INDICES: LazyLock<ScanKernel> =
    LazyLock::new(|| moving("argpartition", "raw int64 moved", "at"));

/// The place is kept within the row, since a graph could change the elements after they have been counted.
fn moving(name: &str, output: &str, value: &str) -> ScanKernel {
    let post = format!(
        "const size_t at = i % length, place = op::partitioned_place(at, op::side_of<T>(x, pivot), a, sides);
         moved[i - at + (place < length ? place : at)] = {value}"
    );
    let kernel = ScanKernel::new(
        "T x, T pivot, uint64 sides, uint64 length",
        output,
        "op::side_of<T>(x, pivot)",
        "a + b",
        &post,
        name,
    );
    kernel
        .expect(WELL_FORMED)
        .reduce_type("unsigned long long")
        .exclusive("0")
        .preamble(&preamble(SEARCH))
}

/// Each takes one axis, or `..` for the flattened array. A negative index counts from the end. NaN counts as the greatest value.
///
/// # Errors
///
/// If the axis or the index is out of range.
impl<T: Element + PartialOrd, O> ArrayBase<T, O> {
    /// A copy that has at `index` what the sorted array would. No element before that one is greater, and none after it is less.
    /// Their order is otherwise unspecified.
    #[doc = example!("assert_eq!(array![7, 9, 1, 4]?.partition(1, 0)?.slice(s![..2])?.to_vec()?, [1, 4]);")]
    pub fn partition(&self, index: isize, axis: impl Axes) -> Result<Array<T>> {
        match self.long_lines("partition", index, &axis)? {
            Some((lines, rank)) => {
                partitioned(self.view().into_dyn(), &lines, rank, &VALUES, T::DTYPE)?.into_typed()
            }
            None => self.sorted(axis),
        }
    }

    /// The positions of the elements that [`partition`](Self::partition) would give.
    #[doc = example!("assert_eq!(array![7, 9, 1, 4]?.argpartition(-1, 0)?.get([-1])?, 1);")]
    pub fn argpartition(&self, index: isize, axis: impl Axes) -> Result<Array<i64>> {
        match self.long_lines("argpartition", index, &axis)? {
            Some((lines, rank)) => {
                partitioned(self.view().into_dyn(), &lines, rank, &INDICES, DType::I64)?
                    .into_typed()
            }
            None => self.argsort(axis),
        }
    }

    /// The lines and the pivot's rank in them, or `None` if one launch can sort them.
    fn long_lines(
        &self,
        operation: &str,
        index: isize,
        axis: &impl Axes,
    ) -> Result<Option<(Lines, usize)>> {
        let lines = Lines::new(self.shape(), one_or_flat(operation, axis, self.shape())?);
        let rank = if index < 0 { lines.length.wrapping_add_signed(index) } else { index as usize };
        if rank >= lines.length {
            bail!(
                Shape,
                "`{operation}`: index {index} is out of range for length {}",
                lines.length
            );
        }
        Ok((lines.length > SHORT && !self.is_empty()).then_some((lines, rank)))
    }
}

fn partitioned(
    x: ArrayView<Dyn>,
    lines: &Lines,
    rank: usize,
    kernel: &ScanKernel,
    dtype: DType,
) -> Result<DynArray> {
    let rows = lines.rows(x)?;
    let pivots = Bracket::search(&rows, Targets::Rank(rank))?.lower;
    let sides: Array<u64> = SIDES.axis(1).keepdims().call((&rows, &pivots))?;
    let mut moved = DynArray::unfilled(rows.device(), dtype, rows.shape())?;
    kernel.axis(1).call_into(
        [Arg::from(&rows), (&pivots).into(), (&sides).into(), (lines.length as u64).into()],
        &mut moved,
    )?;
    lines.restored(moved)
}
