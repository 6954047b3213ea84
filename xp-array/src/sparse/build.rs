//! From triplets to rows. Their positions are checked and sorted, and one scan then sums and packs
//! those that are equal.

use std::sync::LazyLock;

use xp_jit::{DType, Element, Error, ReductionKernel, Result, ScanKernel, Strided, bail, error};

use super::{BUILD, CsrMatrix, Product};
use crate::builtin::{Map, PLAIN, WELL_FORMED, accumulator, map, preamble};
use crate::{Array, ArrayLike, ArrayView, Integer, reduce};

/// Of rows, of columns and of triplets.
const MOST: usize = i32::MAX as usize;

impl<T: Element> CsrMatrix<T> {
    /// The matrix that has `data[k]` in row `rows[k]` and column `columns[k]`, on the arrays' device.
    /// Values at one position are summed, and zeros are kept as entries.
    #[doc = example!(
        "let a = sparse::CsrMatrix::from_triplets([2, 2], array![1i32, 2, 4]?, array![0, 1, 1]?, array![1, 0, 0]?)?;",
        "assert_eq!(a.to_dense()?.to_vec()?, [0, 1, 6, 0]);"
    )]
    /// # Errors
    ///
    /// Unless the arrays have one axis, one length and one device, and each index is within `shape`:
    /// negative ones are refused. Also if an extent or the length exceeds `i32::MAX`.
    #[track_caller]
    #[doc(alias = "csr_matrix", alias = "coo_matrix")]
    pub fn from_triplets(
        shape: [usize; 2],
        data: impl ArrayLike<Element = T>,
        rows: impl ArrayLike<Element: Integer>,
        columns: impl ArrayLike<Element: Integer>,
    ) -> Result<Self> {
        let (data, rows, columns) =
            (list("data", &data)?, list("rows", &rows)?, list("columns", &columns)?);
        let lengths @ [len, ..] = [data.len(), rows.len(), columns.len()];
        let devices @ [device, ..] = [data.device(), rows.device(), columns.device()];
        if lengths != [len; 3] {
            bail!(
                Shape,
                "`from_triplets`: `data`, `rows` and `columns` differ in length: {lengths:?}"
            );
        } else if devices != [device; 3] {
            let [_, of_rows, of_columns] = devices;
            bail!(
                Device,
                "`from_triplets`: `data` is on {device}, `rows` on {of_rows} and `columns` on \
                 {of_columns}; arrays never move by themselves"
            );
        } else if len > MOST {
            bail!(Unsupported, "a sparse matrix takes at most {MOST} entries, not {len}");
        }
        check_limits(shape)?;
        // The sort takes a pass for each byte of its keys.
        let (positions, order) = match bits(shape[0]) + bits(shape[1]) <= u32::BITS {
            true => sort::<u32, _, _>(shape, &rows, &columns)?,
            false => sort::<u64, _, _>(shape, &rows, &columns)?,
        };
        Self::merge(shape, &data, &positions, &order)
    }

    /// `positions` and `order` come from [`sort`].
    #[track_caller]
    fn merge(
        shape: [usize; 2],
        values: &ArrayView<T>,
        positions: &Array<u64>,
        order: &Array<i64>,
    ) -> Result<Self> {
        static MERGE: LazyLock<ScanKernel> = LazyLock::new(|| {
            let kernel = ScanKernel::new(
                "int64 source, raw T values, raw uint64 positions, S zero",
                "raw T data, raw int32 rows, raw int32 columns",
                "_type_reduce{S(values[source]), i == 0 || positions[i - 1] != positions[i]}",
                "a.then(b)",
                "if (i + 1 == positions.size() || positions[i + 1] != positions[i]) {
                     data[a.positions - 1] = T(a.sum);
                     rows[a.positions - 1] = positions[i] >> 32;
                     columns[a.positions - 1] = unsigned(positions[i]);
                 }",
                "csr_merge",
            );
            kernel.expect(WELL_FORMED).reduce_type("op::Merged<S>").preamble(&preamble(BUILD))
        });
        static INDPTR: Map = Map::new(|| {
            let code =
                "first = op::first_that(rows.size(), [&](unsigned at) { return rows[at] >= i; })";
            map("csr_indptr", ["raw int32 rows", "int32 first"], code, BUILD)
        });
        let (device, nnz) = (values.device(), count_distinct(positions)?);
        let mut data = Array::unfilled(device, T::DTYPE, &[nnz])?;
        let mut rows = Array::<i32>::unfilled(device, DType::I32, &[nnz])?;
        let mut indices = Array::unfilled(device, DType::I32, &[nnz])?;
        let inputs = (order, values, positions, accumulator(T::DTYPE));
        MERGE.call_into(inputs, (&mut data, &mut rows, &mut indices))?;
        let indptr = INDPTR.size(shape[0] + 1).call(&rows)?;
        let product = Product::new(T::DTYPE, &indptr, nnz)?;
        Ok(Self { shape, data, indices, indptr, product })
    }
}

pub(super) fn check_limits(shape: [usize; 2]) -> Result<()> {
    if shape.iter().any(|&extent| extent > MOST) {
        bail!(
            Unsupported,
            "a sparse matrix has at most {MOST} rows and columns, not shape {shape:?}"
        );
    }
    Ok(())
}

fn list<'a, A: ArrayLike>(name: &str, operand: &'a A) -> Result<ArrayView<'a, A::Element>> {
    let shape = operand.given().shape();
    match operand.given().array() {
        Some(array) if shape.len() == 1 => Ok(ArrayView::from_raw(array.clone())),
        _ => bail!(Shape, "`from_triplets`: `{name}` needs one axis, not shape {shape:?}"),
    }
}

/// How many an index below `extent` needs.
fn bits(extent: usize) -> u32 {
    extent.next_power_of_two().ilog2()
}

/// The positions in ascending order, each as `row << 32 | column`, and the triplet that each came
/// from. `K` has room for the bits of both indices.
#[track_caller]
fn sort<K: Element, R: Integer, C: Integer>(
    shape: [usize; 2],
    rows: &ArrayView<R>,
    columns: &ArrayView<C>,
) -> Result<(Array<u64>, Array<i64>)> {
    // The indices are read only here, so that what is checked is what is used. A negative one becomes
    // huge. `stray` is left with the complement of the first bad one's number, among rows and columns
    // in turn.
    static PACK: Map = Map::new(|| {
        let inputs = "R row, C column, uint64 height, uint64 width, uint32 shift";
        let code = "const unsigned long long down = row, across = column;
            if (down >= height || across >= width) atomicMax(&stray[0], ~unsigned(2 * i + (down < height)));
            key = down << shift | across";
        map("csr_pack", [inputs, "K key, raw uint32 stray"], code, PLAIN)
    });
    static GATHER: Map = Map::new(|| {
        let code = "const unsigned long long key = keys[source];
            position = key >> shift << 32 | (key & ((1ull << shift) - 1))";
        let inputs = "int64 source, raw K keys, uint32 shift";
        map("csr_gather", [inputs, "uint64 position"], code, PLAIN)
    });
    let (device, shift) = (rows.device(), bits(shape[1]));
    let mut keys = Array::<K>::unfilled(device, K::DTYPE, rows.shape())?;
    let mut stray = Array::<u32>::from_raw(Strided::zeros(device, DType::U32, &[1])?);
    PACK.call_into((rows, columns, shape[0], shape[1], shift), (&mut keys, &mut stray))?;
    match !stray.item()? {
        u32::MAX => {}
        number if number % 2 == 0 => return Err(out_of_range("row", rows, number / 2, shape)?),
        number => return Err(out_of_range("column", columns, number / 2, shape)?),
    }
    let order = keys.argsort(0)?;
    Ok((GATHER.call((&order, &keys, shift))?, order))
}

fn out_of_range<I: Integer>(
    axis: &str,
    indices: &ArrayView<I>,
    entry: u32,
    shape: [usize; 2],
) -> Result<Error> {
    let index = indices.view().narrow(0, entry as usize..entry as usize + 1)?.item()?;
    Ok(error!(
        Shape,
        "`from_triplets`: entry {entry} has {axis} {index}, which is out of range for shape {shape:?}"
    ))
}

#[track_caller]
fn count_distinct(sorted: &Array<u64>) -> Result<usize> {
    static CHANGES: LazyLock<ReductionKernel> = LazyLock::new(|| {
        reduce::kernel(["csr_count", "T x, T next", "Z", "x != next", "a + b", "0", "a"], PLAIN)
    });
    let len @ 2.. = sorted.len() else { return Ok(sorted.len()) };
    let pairs = (sorted.view().narrow(0, 0..len - 1)?, sorted.view().narrow(0, 1..len)?);
    Ok(CHANGES.call::<Array<u32>>(pairs)?.item()? as usize + 1)
}
