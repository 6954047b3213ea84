//! Quantiles, the greatest few and partitions of rows that are too long to record, against the standard library's sort.

use std::cmp::Ordering;

use xp::{Array, Between, Element, Quantiles, bf16, f8e4m3};

/// Scrambled bits. With few kinds, there are many ties.
fn bits(len: usize, kinds: u64) -> impl Iterator<Item = u64> {
    (0..len as u64).map(move |at| {
        let mixed = (at.wrapping_mul(0x2545_f491) % kinds + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    })
}

fn real(bits: u64) -> f64 {
    let special = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    special.get(bits as usize >> 8 & 255).copied().unwrap_or(bits as i64 as f64 / 1e17)
}

fn is_nan<T: PartialOrd>(x: &T) -> bool {
    x.partial_cmp(x).is_none()
}

fn order<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    a.partial_cmp(b).unwrap_or(is_nan(a).cmp(&is_nan(b)))
}

fn are_alike<T: PartialOrd>(found: &[T], expected: &[T]) -> bool {
    found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| order(a, b).is_eq())
}

struct Rows<T> {
    values: Vec<T>,
    length: usize,
    array: Array<T>,
}

impl<T: Element + PartialOrd> Rows<T> {
    fn new(rows: usize, length: usize, kinds: u64, make: fn(u64) -> T) -> Self {
        let values: Vec<T> = bits(rows * length, kinds).map(make).collect();
        Self { array: Array::from_slice([rows, length], &values).unwrap(), values, length }
    }

    fn sorted(&self) -> impl Iterator<Item = Vec<T>> {
        self.values.chunks(self.length).map(<[T]>::to_vec).map(|mut row| {
            row.sort_by(order);
            row
        })
    }

    fn picked(&self, indices: &[i64]) -> Vec<T> {
        let rows = self
            .values
            .chunks(self.length)
            .zip(indices.chunks(indices.len() / self.array.shape()[0]));
        rows.flat_map(|(row, own)| own.iter().map(|&at| row[at as usize])).collect()
    }

    fn check_few(&self, counts: &[usize]) {
        for (&count, is_greatest) in counts.iter().flat_map(|count| [(count, true), (count, false)])
        {
            let in_order = |row: &[T]| {
                let mut places: Vec<_> = (0..row.len()).collect();
                places.sort_by(|&a, &b| {
                    if is_greatest { order(&row[b], &row[a]) } else { order(&row[a], &row[b]) }
                });
                Vec::from_iter(places[..count].iter().map(|&at| at as i64))
            };
            let expected: Vec<_> = self.values.chunks(self.length).flat_map(in_order).collect();
            let (values, indices) =
                if is_greatest { self.array.topk(count, 1) } else { self.array.bottomk(count, 1) }
                    .unwrap();
            assert!(
                indices.to_vec().unwrap() == expected,
                "{count} of {:?}, {is_greatest}",
                self.array
            );
            assert!(are_alike(&values.to_vec().unwrap(), &self.picked(&expected)));
        }
    }

    fn check_partition(&self, index: usize) {
        let moved = self.array.partition(index as isize, -1).unwrap().to_vec().unwrap();
        let places = self
            .array
            .argpartition(index as isize - self.length as isize, 1)
            .unwrap()
            .to_vec()
            .unwrap();
        assert!(are_alike(&moved, &self.picked(&places)));
        for ((row, sorted), places) in
            moved.chunks(self.length).zip(self.sorted()).zip(places.chunks(self.length))
        {
            let is_placed = |(at, x): (usize, &T)| {
                [Ordering::Equal, at.cmp(&index)].contains(&order(x, &sorted[index]))
            };
            assert!(row.iter().enumerate().all(is_placed), "{index} of {:?}", self.array);
            let mut places = places.to_vec();
            places.sort_unstable();
            assert!(places.into_iter().eq(0..self.length as i64));
        }
    }

    /// `quantiles` gives them for each share and each row.
    fn check_quantiles(
        &self,
        skips_nans: bool,
        quantiles: impl Fn(Quantiles) -> xp::Result<Array<T::Quotient>>,
    ) {
        let shares = [0.0, 0.4321, 1.0];
        for (between, round) in
            [(Between::Lower, f64::floor as fn(f64) -> f64), (Between::Higher, f64::ceil)]
        {
            let of_row = |share: f64, row: &[T]| match row.iter().filter(|x| !is_nan(x)).count() {
                numbers if numbers == 0 || (numbers < row.len() && !skips_nans) => f64::NAN,
                numbers => row[round(share * (numbers - 1) as f64) as usize].cast(),
            };
            let rows: Vec<_> = self.sorted().collect();
            let expected: Vec<_> = shares
                .iter()
                .flat_map(|&share| rows.iter().map(move |row| of_row(share, row)))
                .collect();
            let found = quantiles(Quantiles::new(shares, between))
                .unwrap()
                .cast::<f64>()
                .unwrap()
                .to_vec()
                .unwrap();
            assert!(
                are_alike(&found, &expected),
                "{between:?} of {:?}: {found:?}, not {expected:?}",
                self.array
            );
        }
    }

    fn check_all(&self, counts: &[usize]) {
        self.check_few(counts);
        self.check_partition(self.length / 3);
        self.check_quantiles(false, |shares| self.array.quantile(shares, 1));
    }
}

#[test]
fn floats_with_nans_and_ties() {
    for (rows, length, kinds) in [(1, 40_001, u64::MAX), (2, 9000, 700), (3, 513, 5)] {
        let x = Rows::new(rows, length, kinds, |bits| real(bits) as f32);
        x.check_all(&[1, 50, 300, length]);
        x.check_quantiles(true, |shares| x.array.nanquantile(shares, -1));
    }
    let nothing = Rows::new(1, 2100, 1, |_| f32::NAN);
    nothing.check_all(&[3]);
    nothing.check_quantiles(true, |shares| nothing.array.nanquantile(shares, -1));
}

#[test]
fn every_width_and_kind() {
    Rows::new(1, 33_000, u64::MAX, |bits| bits as i64 >> (bits % 64)).check_all(&[7]);
    Rows::new(2, 2500, u64::MAX, |bits| (bits >> 40) as u8).check_all(&[40]);
    Rows::new(1, 4100, u64::MAX, |bits| bf16::of(bits as i64 as f64)).check_all(&[256]);
    Rows::new(1, 700, u64::MAX, |bits| f8e4m3::from_bits((bits >> 20) as u8)).check_few(&[20]);
}

#[test]
fn a_median_lies_between_neighbours_of_any_distance() {
    for (low, high) in
        [(1.0, 1f32.next_up().next_up()), (-3.0, 8.0), (f32::MAX, f32::MAX), (f32::MIN, f32::MAX)]
    {
        let columns = xp::array![[high, 1.0], [low, 1.0]].unwrap().tile([17_000, 1]).unwrap();
        assert_eq!(columns.median(0).unwrap().to_vec().unwrap(), [low.midpoint(high), 1.0]);
    }
    assert_eq!(
        xp::array![f64::MIN, f64::MAX].unwrap().quantile(0.75, 0).unwrap().item().unwrap(),
        f64::MAX / 2.0
    );
    assert_eq!(
        xp::array![1.0, f32::INFINITY, f32::INFINITY]
            .unwrap()
            .quantile([0.0, 0.3, 0.8], 0)
            .unwrap()
            .to_vec()
            .unwrap(),
        [1.0, f32::INFINITY, f32::INFINITY]
    );
}
