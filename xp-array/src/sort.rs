//! Stable sorts. The axis becomes the last of a contiguous array, whose rows the kernels in
//! include/sort/ then sort: short ones in one launch, and long ones by radix, a byte at a time.

use std::sync::Arc;

use xp_jit::{Arg, Axes, DType, Device, Element, Launch, Null, RawKernel, RawModule, Result, bail};

use crate::axes::{List, one_or_flat};
use crate::builtin::{Made, accumulator, part_count};
use crate::ownership::Mutable;
use crate::scan::CUMSUM;
use crate::{Array, ArrayBase, ArrayView, Dyn, DynArray};

/// The longest row that one block sorts by itself.
const SHORT: usize = 2048;
/// Positions in a row, up to the end of its last tile, have 32 bits.
const LONGEST: usize = (1 << 32) - (1 << 16);
const DIGITS: usize = 256;

/// Each takes one axis, or `..` for the flattened array. Equal elements keep their order, and NaNs come
/// last. Complex numbers go by their real parts first.
impl<T: Element, O> ArrayBase<T, O> {
    /// A copy in ascending order.
    pub fn sorted(&self, axis: impl Axes) -> Result<Array<T>> {
        let axis = one_or_flat("sorted", &axis, self.shape())?;
        sort_along(self.view().into_dyn(), axis, Wanted::Values)?.into_typed()
    }

    /// The positions of the elements that [`sorted`](Self::sorted) would give.
    pub fn argsort(&self, axis: impl Axes) -> Result<Array<i64>> {
        let axis = one_or_flat("argsort", &axis, self.shape())?;
        sort_along(self.view().into_dyn(), axis, Wanted::Indices)?.into_typed()
    }

    /// As [`sorted`](Self::sorted), in place.
    pub fn sort(&mut self, axis: impl Axes) -> Result<()>
    where
        O: Mutable,
    {
        one_or_flat("sort", &axis, self.shape())?;
        self.assign(self.sorted(axis)?.reshape(self.shape())?)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Wanted {
    Values,
    Indices,
}

fn sort_along(x: ArrayView<Dyn>, axis: Option<usize>, wanted: Wanted) -> Result<DynArray> {
    let Some(axis) = axis else {
        return sort_rows(x.view(), x.len(), wanted)?.reshape(x.len());
    };
    // Exchanging two axes is its own inverse.
    let mut order: List<usize> = (0..x.ndim()).collect();
    order.swap(axis, x.ndim() - 1);
    let sorted = sort_rows(x.view().permute(&order[..])?, x.shape()[axis], wanted)?;
    sorted.permute(&order[..])?.in_c_order()
}

/// Sorts each `length` elements that follow each other in C order.
fn sort_rows(x: ArrayView<Dyn>, length: usize, wanted: Wanted) -> Result<DynArray> {
    let new = |dtype| DynArray::unfilled(x.device(), dtype, x.shape());
    let result = || new(if wanted == Wanted::Values { x.dtype() } else { DType::I64 });
    if x.is_empty() {
        return result();
    } else if length > LONGEST {
        bail!(Unsupported, "a sort takes at most {LONGEST} elements along its axis, not {length}");
    }
    let (kernels, rows) = (Kernels::of(x.dtype(), wanted, x.device())?, x.len() / length);
    let launch = |blocks: usize| Launch::grid(blocks).block(kernels.threads);
    let mut values = (!x.is_contiguous()).then(|| x.to_owned()).transpose()?;
    if length <= SHORT {
        let (mut result, padded) = (result()?, length.next_power_of_two());
        let mut targets = [Arg::from(&mut result), Null.into()];
        targets.rotate_left(usize::from(wanted == Wanted::Indices));
        let from = values.as_ref().map_or(x.view(), Array::view);
        let args = (from, rows, length, padded, targets[0], targets[1]);
        // SAFETY: each array has that many rows, and each block takes `SHORT / padded` of them.
        unsafe { kernels.sort_rows.launch(launch(rows.div_ceil(SHORT / padded)), args) }?;
        return Ok(result);
    }
    let (tiles, mut indices) = (length.div_ceil(kernels.tile), None);
    for byte in 0..x.dtype().size() {
        let from = values.as_ref().map_or(x.view(), Array::view);
        let mut counts = Array::<u32>::unfilled(x.device(), DType::U32, &[rows, tiles, DIGITS])?;
        let args = (&from, length, tiles, byte, &mut counts);
        // SAFETY: a block reads one tile of a row, and writes that tile's counts.
        unsafe { kernels.count_digits.launch(launch(rows * tiles), args) }?;
        let counts: Array<u32> = CUMSUM.axis(1).call((&counts, accumulator(DType::U32)))?;

        let is_last = byte + 1 == x.dtype().size();
        let new_if = |needed: bool, dtype| needed.then(|| new(dtype)).transpose();
        let mut to = [
            new_if(wanted == Wanted::Values || !is_last, x.dtype())?,
            new_if(wanted == Wanted::Indices && !is_last, DType::U32)?,
            new_if(wanted == Wanted::Indices && is_last, DType::I64)?,
        ];
        let [a, b, c] = to.each_mut().map(|array| array.as_mut().map_or(Null.into(), Arg::from));
        let from_indices = indices.as_ref().map_or(Null.into(), Arg::from);
        let args = (&from, from_indices, length, tiles, byte, &counts, a, b, c);
        // SAFETY: a block writes within its own row, even if a graph has changed the elements since they
        // were counted.
        unsafe { kernels.distribute.launch(launch(rows * tiles), args) }?;
        let [to_values, to_indices, to_long_indices] = to;
        (values, indices) = (to_values, to_indices.or(to_long_indices));
    }
    Ok(values.or(indices).expect("the last pass makes one of them"))
}

struct Kernels {
    /// Sorts rows of up to [`SHORT`] elements.
    sort_rows: RawKernel,
    /// Counts how often each value of one byte of the keys occurs in each tile.
    count_digits: RawKernel,
    /// Orders the rows by that byte, given the running sums of the counts.
    distribute: RawKernel,
    /// Of a block.
    threads: usize,
    /// The elements that a block takes in a radix pass.
    tile: usize,
}

impl Kernels {
    fn of(dtype: DType, wanted: Wanted, device: Device) -> Result<Arc<Self>> {
        static KERNELS: Made<(DType, Wanted, bool), Kernels> = Made::new();
        let on_cpu = device == Device::cpu();
        KERNELS.get((dtype, wanted, on_cpu), || Self::new(dtype, wanted, on_cpu))
    }

    fn new(dtype: DType, wanted: Wanted, on_cpu: bool) -> Result<Self> {
        let (kind, infinity) = match dtype {
            DType::Bool => ("truth", 0),
            DType::I8 | DType::I16 | DType::I32 | DType::I64 => ("integer", 0),
            // All that is greater than this is NaN, also in the format that has no infinity.
            DType::F8E4M3 => ("real", 0x7e),
            DType::F8E5M2 => ("real", 0x7c),
            DType::F16 => ("real", 0x7c00),
            DType::BF16 => ("real", 0x7f80),
            DType::F32 | DType::C64 => ("real", f32::INFINITY.to_bits().into()),
            DType::F64 | DType::C128 => ("real", f64::INFINITY.to_bits()),
            _ => ("natural", 0),
        };
        let parts = part_count(dtype);
        let word = ["char", "short", "int", "long long"][(dtype.size() / parts).ilog2() as usize];
        let (source, threads, tile) = match on_cpu {
            true => (include_str!("../include/sort/cpu.cu"), 1, 1 << 16),
            // A tile fills 32 KB of shared memory.
            false => {
                (include_str!("../include/sort/gpu.cu"), 512, (32 << 10) / dtype.size().max(4))
            }
        };
        let module =
            RawModule::new(&format!("{}{source}", include_str!("../include/sort/keys.cuh")));
        let module = module.options([
            format!("-DWORD=unsigned {word}"),
            format!("-DPARTS={parts}"),
            format!("-DKIND={kind}"),
            format!("-DINFINITY_BITS={infinity}ull"),
            format!("-DINDICES={}", wanted == Wanted::Indices),
            format!("-DSHORT={SHORT}"),
            format!("-DTHREADS={threads}"),
            format!("-DTILE={tile}"),
        ]);
        Ok(Self {
            sort_rows: module.kernel("sort_rows")?,
            count_digits: module.kernel("count_digits")?,
            distribute: module.kernel("distribute")?,
            threads,
            tile,
        })
    }
}
