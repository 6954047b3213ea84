//! Stable sorts. The axis becomes the last of a contiguous array, whose rows the kernels in
//! include/sort/ then sort: short ones in one launch, and long ones by radix, a byte at a time.

use std::sync::Arc;

use xp_jit::{Arg, Axes, DType, Device, Element, Launch, Null, RawKernel, RawModule, Result, bail};

use crate::axes::{List, one_or_flat};
use crate::builtin::{Made, accumulator, part_count};
use crate::ownership::Mutable;
use crate::scan::CUMSUM;
use crate::{Array, ArrayBase, ArrayView, Dyn, DynArray, ops};

/// The longest row that one block sorts by itself.
pub(crate) const SHORT: usize = 2048;
/// Positions in a row, up to the end of its last tile, have 32 bits.
const LONGEST: usize = (1 << 32) - (1 << 16);
const DIGITS: usize = 256;

/// Each takes one axis, or `..` for the flattened array. Equal elements keep their order, and NaNs come
/// last. Complex numbers go by their real parts first.
impl<T: Element, O> ArrayBase<T, O> {
    /// A copy in ascending order.
    #[doc = example!("assert_eq!(array![3, 1, 2]?.sorted(0)?.to_vec()?, [1, 2, 3]);")]
    pub fn sorted(&self, axis: impl Axes) -> Result<Array<T>> {
        let axis = one_or_flat("sorted", &axis, self.shape())?;
        sort_along(self.view().into_dyn(), axis, Wanted::Values)?.into_typed()
    }

    /// The positions of the elements that [`sorted`](Self::sorted) would give.
    #[doc = example!("assert_eq!(array![3, 1, 2]?.argsort(0)?.to_vec()?, [1, 2, 0]);")]
    pub fn argsort(&self, axis: impl Axes) -> Result<Array<i64>> {
        let axis = one_or_flat("argsort", &axis, self.shape())?;
        sort_along(self.view().into_dyn(), axis, Wanted::Indices)?.into_typed()
    }

    /// A copy in descending order, in which NaNs come first.
    #[doc = example!("assert_eq!(array![1, 3, 2]?.sorted_descending(0)?.to_vec()?, [3, 2, 1]);")]
    pub fn sorted_descending(&self, axis: impl Axes) -> Result<Array<T>> {
        let axis = one_or_flat("sorted_descending", &axis, self.shape())?;
        sort_backwards(self.view().into_dyn(), axis, Wanted::Values)?.to_owned()?.into_typed()
    }

    /// The positions of the elements that [`sorted_descending`](Self::sorted_descending) would give.
    #[doc = example!("assert_eq!(array![1, 3, 3]?.argsort_descending(0)?.to_vec()?, [1, 2, 0]);")]
    pub fn argsort_descending(&self, axis: impl Axes) -> Result<Array<i64>> {
        let axis = one_or_flat("argsort_descending", &axis, self.shape())?;
        let last = axis.map_or(self.len(), |axis| self.shape()[axis]) as i64 - 1;
        ops::sub(
            last,
            &sort_backwards(self.view().into_dyn(), axis, Wanted::Indices)?.into_typed::<i64>()?,
        )
    }

    /// As [`sorted`](Self::sorted), in place.
    #[doc = example!(
        "let mut x = array![3, 1, 2]?;",
        "x.sort(0)?;",
        "assert_eq!(x.to_vec()?, [1, 2, 3]);"
    )]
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

/// The lines of an array along one axis, or its flattened elements as one line.
pub(crate) struct Lines {
    /// The axes in an order that ends in that one. Since two have been exchanged, it is its own inverse.
    order: Option<List<usize>>,
    /// The extents of the axes before the last, in that order.
    stack: List<usize>,
    pub length: usize,
}

impl Lines {
    pub(crate) fn new(shape: &[usize], axis: Option<usize>) -> Self {
        let Some(axis) = axis else {
            return Self { order: None, stack: List::new(), length: shape.iter().product() };
        };
        let (mut order, last) = ((0..shape.len()).collect::<List<_>>(), shape.len() - 1);
        order.swap(axis, last);
        Self {
            stack: order[..last].iter().map(|&axis| shape[axis]).collect(),
            order: Some(order),
            length: shape[axis],
        }
    }

    /// The array with its lines along the last axis.
    fn turned<'a>(&self, x: ArrayView<'a, Dyn>) -> Result<ArrayView<'a, Dyn>> {
        self.order.iter().try_fold(x, |x, order| x.permute(&order[..]))
    }

    /// A contiguous matrix with a row for each line.
    pub(crate) fn rows<'a>(&self, x: ArrayView<'a, Dyn>) -> Result<ArrayView<'a, Dyn>> {
        self.turned(x)?.contiguous()?.reshape([self.stack.iter().product(), self.length])
    }

    /// Puts the rows of a matrix, which may have a new length, where the lines were.
    pub(crate) fn restored<T>(&self, rows: Array<T>) -> Result<Array<T>> {
        let shape = [&self.stack[..], &rows.shape()[1..]].concat();
        self.order
            .iter()
            .try_fold(rows.reshape(shape)?, |x, order| x.permute(&order[..]))?
            .in_c_order()
    }
}

fn sort_along(x: ArrayView<Dyn>, axis: Option<usize>, wanted: Wanted) -> Result<DynArray> {
    let lines = Lines::new(x.shape(), axis);
    let sorted = sort_rows(lines.turned(x)?, lines.length, wanted)?;
    lines.restored(sorted.reshape([lines.stack.iter().product(), lines.length])?)
}

/// Reverses the lines before and after a sort, which leaves equal elements in their order. Indices then count from the end.
fn sort_backwards(x: ArrayView<Dyn>, axis: Option<usize>, wanted: Wanted) -> Result<DynArray> {
    let reversed = if let Some(axis) = axis { x.flip(axis) } else { x.flip(..) };
    sort_along(reversed?, axis, wanted)?.flip(axis.unwrap_or(0))
}

/// A matrix with each row sorted.
pub(crate) fn sorted_rows(rows: ArrayView<Dyn>) -> Result<DynArray> {
    sort_along(rows, Some(1), Wanted::Values)
}

/// Gives the length of a row back, if the kernels can count that far.
pub(crate) fn expect_sortable(length: usize) -> Result<usize> {
    if length > LONGEST {
        bail!(Unsupported, "a sort takes at most {LONGEST} elements along its axis, not {length}");
    }
    Ok(length)
}

/// Sorts each `length` elements that follow each other in C order.
fn sort_rows(x: ArrayView<Dyn>, length: usize, wanted: Wanted) -> Result<DynArray> {
    let new = |dtype| DynArray::unfilled(x.device(), dtype, x.shape());
    let result = || new(if wanted == Wanted::Values { x.dtype() } else { DType::I64 });
    if x.is_empty() {
        return result();
    }
    expect_sortable(length)?;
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
        let (source, threads, tile) = match on_cpu {
            true => (include_str!("../include/sort/cpu.cu"), 1, 1 << 16),
            // A tile fills 32 KB of shared memory.
            false => {
                (include_str!("../include/sort/gpu.cu"), 512, (32 << 10) / dtype.size().max(4))
            }
        };
        let options = [
            format!("-DINDICES={}", wanted == Wanted::Indices),
            format!("-DSHORT={SHORT}"),
            format!("-DTHREADS={threads}"),
            format!("-DTILE={tile}"),
        ];
        let module = module_with_keys(dtype, source, &options);
        Ok(Self {
            sort_rows: module.kernel("sort_rows")?,
            count_digits: module.kernel("count_digits")?,
            distribute: module.kernel("distribute")?,
            threads,
            tile,
        })
    }
}

/// A module of `source` after include/sort/keys.cuh, which gets the options that describe the dtype.
pub(crate) fn module_with_keys(dtype: DType, source: &str, options: &[String]) -> RawModule {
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
    let own = [
        format!("-DWORD=unsigned {word}"),
        format!("-DPARTS={parts}"),
        format!("-DKIND={kind}"),
        format!("-DINFINITY_BITS={infinity}ull"),
    ];
    RawModule::new(&format!("{}{source}", include_str!("../include/sort/keys.cuh")))
        .options([&own[..], options].concat())
}
