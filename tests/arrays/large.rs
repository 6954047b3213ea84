//! Very many elements, mostly more than 2^32. These need about 5 GB on the device.

use crate::common::{kernel, noise, reduction};
use xp::{Array, ScanKernel, s};

#[test]
fn the_index_passes_32_bits() {
    let mark =
        kernel("", "raw int64 seen", "if (i >= _ind.size() - 3) seen[_ind.size() - 1 - i] = i");
    let mut seen = Array::<i64>::zeros(3).unwrap();
    mark.size((1 << 32) + 5).call_into((), &mut seen).unwrap();
    assert_eq!(seen.to_vec().unwrap(), [4, 3, 2].map(|k| (1 << 32) + k));
}

#[test]
fn so_do_offsets() {
    const SIDE: usize = (1 << 16) + 16;
    let column = Array::<u8>::arange(SIDE).unwrap().reshape([SIDE, 1]).unwrap();
    let row = Array::<u8>::arange(SIDE).unwrap();
    let table: Array<u8> =
        kernel("T x, T y", "T z", "z = 3 * x + y").call((&column, &row)).unwrap();
    let expected = |r: usize, c: usize| (3 * r + c) as u8;
    for r in [0, SIDE / 2 + 1, SIDE - 17, SIDE - 1] {
        let found = table.slice(s![r]).unwrap().to_vec().unwrap();
        assert!(found.into_iter().eq((0..SIDE).map(|c| expected(r, c))), "row {r}");
    }
    let last_column = table.slice(s![..;-1, -1]).unwrap().to_vec().unwrap();
    assert!(last_column.into_iter().eq((0..SIDE).rev().map(|r| expected(r, SIDE - 1))));

    let sum = reduction(["uint8 x", "uint64 y", "x", "a + b", "y = a", "0"]);
    let sums = |axis| sum.axis(axis).call::<Array<u64>>(&table).unwrap().to_vec().unwrap();
    let total = |of: &dyn Fn(usize) -> u8| (0..SIDE).map(|k| u64::from(of(k))).sum::<u64>();
    assert_eq!(sums(0)[SIDE - 1], total(&|r| expected(r, SIDE - 1)));
    assert_eq!(sums(1)[SIDE - 1], total(&|c| expected(SIDE - 1, c)));

    let peek = kernel("raw T x, int64 at", "T y", "y = x[at]");
    let far: Array<u8> = peek.size(1).call((table.t(), SIDE * SIDE - 2)).unwrap();
    assert_eq!(far.item().unwrap(), expected(SIDE - 2, SIDE - 1));
}

#[test]
fn one_output_has_more_than_32_bits_of_positions() {
    const LEN: usize = (1 << 32) + 5;
    let sum = reduction(["uint8 x", "uint64 y", "x + _J", "a + b", "y = a + sizeof(IndexT)", "0"]);
    let one = Array::<u8>::from_vec(vec![1]).unwrap();
    let found: Array<u64> = sum.call(one.view().as_strided([LEN], [0], 0).unwrap()).unwrap();
    assert_eq!(u128::from(found.item().unwrap()), LEN as u128 * (LEN as u128 + 1) / 2 + 8);
}

#[test]
fn a_scan_has_more_than_32_bits_of_positions() {
    const LEN: usize = (1 << 32) + 5;
    let post = "if (i >= _ind.size() - 3) last[_ind.size() - 1 - i] = a";
    let count = ScanKernel::new("uint8 x", "raw int64 last", "x", "a + b", post, "count").unwrap();
    let (one, mut last) = (Array::scalar(1u8).unwrap(), Array::<i64>::zeros(3).unwrap());
    count.call_into(one.broadcast_to(LEN).unwrap(), &mut last).unwrap();
    assert_eq!(last.to_vec().unwrap(), [5, 4, 3].map(|k| (1 << 32) + k));
}

#[test]
fn a_long_float_sum_is_precise() {
    let x = noise(1 << 27);
    let sum = reduction(["T x", "T y", "x", "a + b", "y = a", "0"]);
    let found = f64::from(sum.call::<Array<f32>>(&x).unwrap().item().unwrap());
    let parts = (0..8).flat_map(|k| x.slice(s![k << 24..(k + 1) << 24]).unwrap().to_vec().unwrap());
    let exact: f64 = parts.map(f64::from).sum();
    println!("the relative error is {:.1e}", found / exact - 1.0);
    assert!((found / exact - 1.0).abs() < 1e-6, "{found} is not {exact}");
}

#[test]
fn a_sparse_product_is_summed_in_pieces() -> xp::Result<()> {
    // There are more products than one piece takes, and a piece ends within a row.
    let values: Vec<f32> = (0..163 * 163).map(|at: usize| (1 + at * at % 5) as f32).collect();
    let dense = Array::from_slice([163, 163], &values)?;
    let sparse = xp::sparse::CsrMatrix::from_dense(&dense)?;
    let product = sparse.matmul(&sparse)?;
    assert!(
        product.nnz() == values.len()
            && product.to_dense()?.to_vec()? == dense.matmul(&dense)?.to_vec()?
    );
    Ok(())
}
