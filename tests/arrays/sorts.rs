//! Sorts of rows that are too long to record, against the standard library's stable sort.

use std::cmp::Ordering;

use xp::{Array, Complex32, Complex64, Element, bf16, f16, s};

/// With many ties.
fn bits(len: usize) -> impl Iterator<Item = u64> {
    (0..len as u64).map(move |at| {
        let mixed = (at * at % (len as u64 / 2 + 1) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    })
}

fn real(bits: u64) -> f64 {
    let special = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1.0];
    special.get(bits as usize >> 8 & 63).copied().unwrap_or(bits as i64 as f64 / 1e15)
}

fn complex(bits: u64) -> Complex64 {
    Complex64::new(real(bits).round(), real(bits.rotate_left(23)))
}

/// NumPy's, for every type that `Complex64` holds exactly.
fn order<T: Element>(a: &T, b: &T) -> Ordering {
    let key = |z: Complex64| {
        let number = |part: f64| if part.is_nan() { 0.0 } else { part };
        (z.re.is_nan(), z.im.is_nan(), number(z.re), number(z.im))
    };
    key(a.cast()).partial_cmp(&key(b.cast())).unwrap()
}

fn check<T: Element>(
    rows: usize,
    length: usize,
    make: fn(u64) -> T,
    order: fn(&T, &T) -> Ordering,
) {
    let values: Vec<T> = bits(rows * length).map(make).collect();
    let (mut places, mut sorted) = (Vec::new(), Vec::new());
    for row in values.chunks(length) {
        let mut in_order: Vec<_> = (0..length).collect();
        in_order.sort_by(|&a, &b| order(&row[a], &row[b]));
        sorted.extend(in_order.iter().map(|&at| row[at]));
        places.extend(in_order.iter().map(|&at| at as i64));
    }
    let x = Array::from_slice([rows, length], &values).unwrap();
    let case = format!("{rows} rows of {length} {}", T::DTYPE);
    assert!(x.argsort(-1).unwrap().to_vec().unwrap() == places, "argsort of {case}");
    // The text tells the zeros apart, and makes NaNs equal.
    let ours = x.sorted(1).unwrap().to_vec().unwrap();
    assert!(format!("{ours:?}") == format!("{sorted:?}"), "sort of {case}");
}

#[test]
fn long_rows_of_every_width() {
    check(1, 70_001, |bits| (bits >> 40) as u8, Ord::cmp);
    check(2, 2049, |bits| bits >> 50 & 1 == 1, Ord::cmp);
    check(3, 8193, |bits| (bits >> 30) as i16, Ord::cmp);
    check(1, 4097, |bits| bits as i64, Ord::cmp);
    check(1, 3000, |bits| f16::of(real(bits)), order);
    check(1, 16_384, |bits| real(bits) as f32, order);
    check(1, 2500, |bits| complex(bits).cast::<Complex32>(), order);
}

#[test]
fn short_rows_share_blocks() {
    for (rows, length) in [(3000, 1), (1500, 3), (70, 64), (5, 1000), (2, 2048)] {
        check(rows, length, |bits| real(bits) as f32, order);
    }
    check(3, 700, |bits| bf16::of(real(bits)), order);
    check(3, 700, complex, order);
    check(9, 300, |bits| if bits & 256 == 0 { u64::MAX } else { bits }, Ord::cmp);
}

#[test]
fn a_view_is_sorted_in_place_along_any_axis() {
    let mut x = Array::from_slice([3, 4], &[9, 1, 8, 1, 3, 1, 7, 1, 5, 1, 2, 1]).unwrap();
    x.slice_mut(s![..;-1, ..;2]).unwrap().sort(0).unwrap();
    assert_eq!(x.to_vec().unwrap(), [9, 1, 8, 1, 5, 1, 7, 1, 3, 1, 2, 1]);
    x.slice_mut(s![..2, ..3]).unwrap().sort(..).unwrap();
    assert_eq!(x.to_vec().unwrap(), [1, 1, 5, 1, 7, 8, 9, 1, 3, 1, 2, 1]);
    let message = x.sort(2).unwrap_err().to_string();
    assert_eq!(message, "`sort`: axis 2 is out of range for shape [3, 4]");
}
