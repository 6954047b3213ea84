//! Sparse matrices that are too large to record, against plain loops; and views, graphs and mistakes.

use std::collections::BTreeMap;

use xp::sparse::CsrMatrix;
use xp::{Array, Complex64, Device, Element, ErrorKind, Graph, Result, Stream, array, f16, s};

use crate::operations::refused;

type Triplet = (usize, usize, f64);

fn mixed(seed: usize) -> usize {
    let bits = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as usize
}

/// Sums of products of these are exact, in any order.
fn small(seed: usize) -> f64 {
    (mixed(seed) % 7) as f64 - 3.0
}

fn matrix<T: Element>(shape: [usize; 2], triplets: &[Triplet]) -> Result<CsrMatrix<T>> {
    let indices =
        |pick: fn(&Triplet) -> usize| triplets.iter().map(|one| pick(one) as i32).collect();
    CsrMatrix::from_triplets(
        shape,
        Array::from_vec(triplets.iter().map(|one| T::of(one.2)).collect())?,
        Array::<i32>::from_vec(indices(|one| one.0))?,
        Array::<i32>::from_vec(indices(|one| one.1))?,
    )
}

/// Rows of these lengths, in no order. A row that is longer than `width` has duplicates.
fn with_lengths(lengths: &[usize], width: usize) -> Vec<Triplet> {
    let row = |(row, &length): (usize, &usize)| {
        (0..length).map(move |at| (row, (mixed(row) + at) % width, small(row + 3 * at)))
    };
    let mut triplets: Vec<_> = lengths.iter().enumerate().flat_map(row).collect();
    triplets.sort_by_key(|&(row, column, _)| mixed(row * width + column));
    triplets
}

fn check_entries<T: Element>(matrix: &CsrMatrix<T>, triplets: &[Triplet]) -> Result<()> {
    let mut sums = BTreeMap::new();
    for &(row, column, value) in triplets {
        *sums.entry((row, column as i32)).or_insert(0.0) += value;
    }
    let (rows, columns): (Vec<_>, Vec<_>) = sums.keys().copied().unzip();
    let starts = (0..=matrix.shape()[0]).map(|row| rows.partition_point(|&of| of < row) as i32);
    assert_eq!(matrix.nnz(), sums.len());
    assert!(starts.eq(matrix.indptr().to_vec()?), "indptr of {matrix:?}");
    assert!(columns == matrix.indices().to_vec()?, "indices of {matrix:?}");
    assert!(sums.into_values().map(T::of).eq(matrix.data().to_vec()?), "data of {matrix:?}");
    Ok(())
}

fn check<T: Element>(lengths: &[usize], width: usize) -> Result<()> {
    let triplets = with_lengths(lengths, width);
    let matrix = matrix::<T>([lengths.len(), width], &triplets)?;
    check_entries(&matrix, &triplets)?;
    // The last product finds what the first has left of the rows that blocks share.
    for (seed, count) in [(0, 1), (1, 2), (2, 1)] {
        let factor = |at: usize| small(at + seed);
        let mut expected = vec![0.0; lengths.len() * count];
        for &(row, column, value) in &triplets {
            (0..count)
                .for_each(|k| expected[row * count + k] += value * factor(column * count + k));
        }
        let x = Array::from_vec((0..width * count).map(|at| T::of(factor(at))).collect())?;
        let found = matrix.dot(x.reshape([width, count])?)?.to_vec()?;
        let wrong = expected.iter().zip(found).position(|(&sum, found)| T::of(sum) != found);
        assert_eq!(wrong, None, "{count} columns by {matrix:?}");
    }
    Ok(())
}

#[test]
fn rows_of_every_length() -> Result<()> {
    let random = |rows, most| (0..rows).map(|row| mixed(row) % most).collect::<Vec<_>>();
    check::<f32>(&[5; 2000], 2000)?;
    check::<f32>(&random(6000, 3), 40)?;
    check::<f32>(&random(70, 260), 300)?;
    check::<f32>(&random(6, 5000), 5000)
}

#[test]
fn rows_end_on_each_side_of_a_tiles_boundary() -> Result<()> {
    // A tile has 1888 entries and ends of rows, and cuts only a row of more than 128 entries.
    for length in [128, 129] {
        let rows = (0..6).flat_map(|_| [length, 1887 - length - 2]);
        check::<f32>(&[1887 - length + 3].into_iter().chain(rows).collect::<Vec<_>>(), 2000)?;
    }
    check::<f32>(&[1887, 1888, 1886, 3775, 0, 1887], 4000)
}

#[test]
fn a_few_rows_hold_most_entries_and_most_rows_none() -> Result<()> {
    let mut lengths = vec![0; 9000];
    (lengths[0], lengths[1], lengths[4500], lengths[8000]) = (63_000, 3, 2500, 1);
    check::<f32>(&lengths, 63_000)?;
    check::<Complex64>(&[2, 4000, 0, 300], 4000)
}

#[test]
fn halves_accumulate_in_f32() -> Result<()> {
    // In 16 bits, 2048 + 1 is 2048.
    let terms = [2048.0, 1.0, 1.0].into_iter().enumerate();
    let triplets: Vec<_> = terms.flat_map(|(at, term)| [(0, 0, term), (1, at, term)]).collect();
    let y = matrix::<f16>([2, 3], &triplets)?.dot(Array::from_vec(vec![f16::ONE; 3])?)?;
    assert_eq!(y.to_vec()?, [f16::of(2050.0); 2]);
    Ok(())
}

#[test]
fn one_position_has_many_duplicates() -> Result<()> {
    let triplets: Vec<_> =
        (0..20_000).map(|at| (1, usize::from(at % 999 == 0), small(at))).collect();
    check_entries(&matrix::<f32>([3, 2], &triplets)?, &triplets)
}

#[test]
fn positions_need_more_than_32_bits() -> Result<()> {
    let shape @ [height, width] = [70_000, i32::MAX as usize];
    let triplets = [(height - 1, width - 1, 1.0), (2, 0, 2.0), (0, width - 1, 3.0), (2, 0, 4.0)];
    let matrix = matrix::<f32>(shape, &triplets)?;
    check_entries(&matrix, &triplets)?;
    let y = matrix.dot(array![2.0f32]?.broadcast_to(width)?)?.to_vec()?;
    assert_eq!((&y[..4], y[height - 1]), (&[6.0, 0.0, 12.0, 0.0][..], 2.0));
    Ok(())
}

#[test]
fn the_bits_repeat_from_any_thread_and_stream() -> Result<()> {
    let triplets = with_lengths(&[9000, 7, 900], 8000).into_iter().enumerate();
    let rounding =
        triplets.map(|(at, (row, column, _))| (row, column, 1.0 / (1 + mixed(at) % 99) as f64));
    let triplets: Vec<_> = rounding.collect();
    let (make, x) = (|| matrix::<f32>([3, 8000], &triplets), Array::from_vec(vec![0.7; 8000])?);
    let (expected, again) = (make()?.dot(&x)?.to_vec()?, make()?);
    let product = || Stream::new(again.device())?.scope(|| again.dot(&x)?.to_vec());
    std::thread::scope(|scope| {
        for thread in [(); 4].map(|()| scope.spawn(product)) {
            assert_eq!(thread.join().unwrap()?, expected);
        }
        Ok(())
    })
}

#[test]
fn views_of_any_strides_and_integers() -> Result<()> {
    let (data, rows) = (array![4.0f32, 9.0, 2.0, 9.0, 1.0]?, array![1u8]?);
    let (data, columns) = (data.slice(s![..;-2])?, array![0i64, 2, 2]?.flip(0)?);
    let matrix = CsrMatrix::from_triplets([2, 3], data, rows.broadcast_to(3)?, columns)?;
    let described = format!("CsrMatrix(float32, shape [2, 3], nnz 2, on {})", Device::current()?);
    assert_eq!(format!("{matrix:?}"), described);

    let (x, mut y) =
        (array![[1.0f32, 10.0], [2.0, 20.0], [3.0, 30.0]]?, array![[7.0f32, 7.0], [7.0, 7.0]]?);
    matrix.dot_into(x.slice(s![..;-1, 1])?, &mut y.slice_mut(s![..;-1, 0])?)?;
    assert_eq!(y.to_vec()?, [150.0, 7.0, 0.0, 7.0]);
    matrix.dot_into(&x, &mut y.view_mut().transpose())?;
    assert_eq!(y.to_vec()?, [0.0, 13.0, 0.0, 130.0]);
    Ok(())
}

#[test]
fn a_graph_replays_products_and_outlives_the_matrix() -> Result<()> {
    let triplets: Vec<_> = (0..5000).map(|at| (at % 2, at, 1.0)).collect();
    let (sparse, mut x) = (matrix::<f32>([2, 5000], &triplets)?, Array::<f32>::zeros(5000)?);
    let (graph, (vector, columns)) = Graph::capture(|| {
        assert_eq!(sparse.transpose().unwrap_err().kind(), ErrorKind::Device);
        Ok((sparse.dot(&x)?, sparse.dot(x.broadcast_to([2, 5000])?.transpose())?))
    })?;
    xp::assert_no_transfers(|| sparse.dot(&x))?;
    drop(sparse);
    for value in [1.0, 3.0] {
        x.copy_from(&Array::from_vec(vec![value; 5000])?)?;
        graph.replay()?;
        assert_eq!(vector.to_vec()?, [2500.0 * value; 2]);
        assert_eq!(columns.to_vec()?, [2500.0 * value; 4]);
    }
    Ok(())
}

#[test]
fn mistakes_are_named() -> Result<()> {
    let (data, good) = (array![1.0f32, 2.0, 3.0]?, array![0i32, 1, 1]?);
    let make = |shape, rows: &Array<i32>, columns: &Array<i32>| {
        CsrMatrix::from_triplets(shape, &data, rows, columns)
    };
    let (sparse, mut y) = (make([2, 3], &good, &good)?, Array::<f32>::zeros(3)?);
    refused! { Shape:
        make([2, 3], &array![0, 2, 5]?, &array![0, 0, 9]?) =>
            "`from_triplets`: entry 1 has row 2, which is out of range for shape [2, 3]",
        make([2, 3], &array![0, 0, 5]?, &array![2, -1, 0]?) =>
            "`from_triplets`: entry 1 has column -1, which is out of range for shape [2, 3]",
        make([2, 0], &good, &good) =>
            "`from_triplets`: entry 0 has column 0, which is out of range for shape [2, 0]",
        CsrMatrix::from_triplets([2, 3], &data, &good, array![0u64, 1, 1 << 32]?) =>
            "`from_triplets`: entry 2 has column 4294967296, which is out of range for shape [2, 3]",
        make([2, 3], &good, &array![0, 1]?) =>
            "`from_triplets`: `data`, `rows` and `columns` differ in length: [3, 3, 2]",
        make([2, 3], &array![[0, 1, 1]]?, &good) =>
            "`from_triplets`: `rows` needs one axis, not shape [1, 3]",
        CsrMatrix::from_triplets([2, 3], 1.0f32, &good, &good) =>
            "`from_triplets`: `data` needs one axis, not shape []",
        CsrMatrix::from_dense(&data) => "`from_dense` needs two axes, not shape [3]",
        sparse.dot(data.slice(s![..2])?) =>
            "`dot`: a matrix of shape [2, 3] takes shape [3] or [3, k], not [2]",
        sparse.dot(2.0) => "`dot`: a matrix of shape [2, 3] takes shape [3] or [3, k], not []",
        sparse.dot(data.view().reshape([3, 1, 1])?) =>
            "`dot`: a matrix of shape [2, 3] takes shape [3] or [3, k], not [3, 1, 1]",
        sparse.dot_into(&data, &mut y) => "`dot_into`: the result has shape [2], and the output [3]",
    }
    let (one, zero) = (array![1.0f32]?, array![0u8]?);
    let (ones, zeros) = (one.broadcast_to(1 << 31)?, zero.broadcast_to(1 << 31)?);
    refused! { Unsupported:
        make([2, 1 << 31], &good, &good) =>
            "a sparse matrix has at most 2147483647 rows and columns, not shape [2, 2147483648]",
        CsrMatrix::from_triplets([1, 1], ones, &zeros, &zeros) =>
            "a sparse matrix takes at most 2147483647 entries, not 2147483648",
    }
    let here = Device::current()?;
    let there = if here == Device::cpu() { Device::sim() } else { Device::cpu() };
    let (moved, never) = (data.to_device(there)?, "arrays never move by themselves");
    refused! { Device:
        make([2, 3], &good, &good.to_device(there)?) => &*format!(
            "`from_triplets`: `data` is on {here}, `rows` on {here} and `columns` on {there}; {never}"
        ),
        sparse.dot(&moved) => &*format!("`dot`: the arrays are on {here} and {there}; {never}"),
        sparse.dot_into(&data, &mut moved.slice_move(s![..2])?) =>
            &*format!("`dot_into`: the arrays are on {here} and {there}; {never}"),
    }
    Ok(())
}
