//! More than 2^32 elements. These need a little over 4 GB on the device.

mod common;

use common::kernel;
use xp::{Array, s};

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

    let peek = kernel("raw T x, int64 at", "T y", "y = x[at]");
    let far: Array<u8> = peek.size(1).call((table.t(), SIDE * SIDE - 2)).unwrap();
    assert_eq!(far.item().unwrap(), expected(SIDE - 2, SIDE - 1));
}
