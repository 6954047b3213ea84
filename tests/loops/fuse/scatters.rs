//! Atomic updates that go through private bins, for arrays of every span and keys of any skew.

use xp::{Array, Atomic, Element, View, bf16, fuse, reduce, s};

use crate::common::assert_shows;

const COUNT: usize = 70_001;

/// Keys below `span` that are spread evenly, mostly the same few, or sorted.
fn keys(span: usize) -> [Vec<u32>; 3] {
    let mixed = |at: usize| (at as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) as usize >> 20;
    let each =
        |key: &dyn Fn(usize) -> usize| (0..COUNT).map(|at| (key(at) % span) as u32).collect();
    [
        each(&mixed),
        each(&|at| span - 1 + mixed(at) % (1 + mixed(at) % 5).pow(7)),
        each(&|at| at * span / COUNT),
    ]
}

fn gathered<T: Copy>(keys: &[u32], start: Vec<T>, update: impl Fn(T, usize) -> T) -> Vec<T> {
    keys.iter().enumerate().fold(start, |mut all, (at, &key)| {
        all[key as usize] = update(all[key as usize], at);
        all
    })
}

fn has_bins(plan: xp::Result<xp::Fusion>) -> bool {
    plan.unwrap().on("sm_90").unwrap().sources().unwrap().concat().contains("xp::sweeps<")
}

#[test]
fn counts_and_sums_are_exact_for_any_span_and_skew() {
    #[fuse]
    fn tally(key: u32, weight: f32, counts: &[Atomic<u32>], sums: &[Atomic<f32>]) {
        counts[key as usize].fetch_add(2);
        counts[key as usize].fetch_sub(1);
        if weight != 0.0 {
            sums[key as usize].fetch_add(weight);
        }
    }
    let weights: Vec<f32> = (0..COUNT).map(|at| (at % 7) as f32 - 2.0).collect();
    let on_weights = Array::from_vec(weights.clone()).unwrap();
    for span in [1, 3, 128, 129, 512, 513, 4096, 4097, 300_000] {
        for keys in keys(span) {
            let on_keys = Array::from_vec(keys.clone()).unwrap();
            let (mut counts, mut sums) = (Array::ones(span).unwrap(), Array::ones(span).unwrap());
            assert!(has_bins(tally::plan(&on_keys, &on_weights, &mut counts, &mut sums)));
            tally(&on_keys, &on_weights, &mut counts, &mut sums).unwrap();
            assert!(
                counts.to_vec().unwrap() == gathered(&keys, vec![1; span], |old, _| old + 1),
                "{span}"
            );
            assert!(
                sums.to_vec().unwrap()
                    == gathered(&keys, vec![1.0; span], |old, at| old + weights[at]),
                "{span}"
            );
        }
    }
}

#[test]
fn every_kind_of_update_and_of_number_has_bins() {
    #[fuse]
    #[allow(clippy::too_many_arguments)]
    fn all(
        key: u32,
        n: i64,
        least: &[Atomic<i8>],
        most: &[Atomic<f64>],
        common: &[Atomic<u16>],
        any: &[Atomic<u64>],
        odd: &[Atomic<i32>],
        wrapped: &[Atomic<u8>],
    ) {
        let at = key as usize;
        least[at].fetch_min(n as i8);
        most[at].fetch_max(if n % 3 == 0 { f64::NAN } else { -n as f64 });
        common[at].fetch_and(n as u16 | 0xf0f0);
        any[at].fetch_or((n as u64) << 40);
        odd[at].fetch_xor(n as i32);
        wrapped[at].fetch_add(n as u8);
    }
    fn full<T: Element>(span: usize, start: T) -> Array<T> {
        Array::full(span, start).unwrap()
    }
    for span in [10, 400, 50_000] {
        let [_, keys, _] = keys(span);
        let (mut a, mut b, mut c) = (full(span, 100), full(span, -1e9), full(span, !1));
        let (mut d, mut e, mut f) = (full(span, 1), full(span, 5), full(span, 200));
        let (on_keys, n) =
            (Array::from_vec(keys.clone()).unwrap(), Array::<i64>::arange(COUNT).unwrap());
        assert!(has_bins(all::plan(&on_keys, &n, &mut a, &mut b, &mut c, &mut d, &mut e, &mut f)));
        all(&on_keys, &n, &mut a, &mut b, &mut c, &mut d, &mut e, &mut f).unwrap();
        let greater =
            |old: f64, n: usize| if n.is_multiple_of(3) { old } else { old.max(-(n as f64)) };
        assert!(a.to_vec().unwrap() == gathered(&keys, vec![100; span], |old, n| old.min(n as i8)));
        assert!(b.to_vec().unwrap() == gathered(&keys, vec![-1e9; span], greater));
        assert!(
            c.to_vec().unwrap()
                == gathered(&keys, vec![!1; span], |old, n| old & (n as u16 | 0xf0f0))
        );
        assert!(
            d.to_vec().unwrap() == gathered(&keys, vec![1; span], |old, n| old | (n as u64) << 40)
        );
        assert!(e.to_vec().unwrap() == gathered(&keys, vec![5; span], |old, n| old ^ n as i32));
        assert!(
            f.to_vec().unwrap()
                == gathered(&keys, vec![200u8; span], |old, n| old.wrapping_add(n as u8))
        );
    }
}

#[test]
fn the_gaps_of_a_view_stay_as_they_are() {
    #[fuse]
    fn mark(key: u32, grid: View<Atomic<bf16>, 2>) -> u32 {
        if key < 6 {
            grid[[key as usize / 3, key as usize % 3]].fetch_add(bf16::ONE);
        }
        reduce::max(key, ..)
    }
    let keys = Array::from_vec((0..COUNT as u32).map(|at| at % 6500).collect()).unwrap();
    let mut grid = Array::full([2, 6], bf16::NEG_ZERO).unwrap();
    assert!(has_bins(mark::plan(&keys, grid.slice_mut(s![..;-1, 1..;2]).unwrap())));
    assert_eq!(
        mark(&keys, grid.slice_mut(s![..;-1, 1..;2]).unwrap()).unwrap().item().unwrap(),
        6499
    );
    let bits: Vec<_> =
        grid.to_vec().unwrap().iter().map(|value| value.to_f32().to_bits()).collect();
    let expected = [-0.0, 11f32].repeat(6);
    assert_eq!(bits, expected.iter().map(|value| value.to_bits()).collect::<Vec<_>>());
}

#[test]
fn updates_that_the_function_can_observe_go_straight_to_the_array() {
    #[fuse]
    fn ticket(key: u32, next: &[Atomic<u32>]) -> u32 {
        next[key as usize].fetch_add(1)
    }
    #[fuse]
    fn mixed(key: u32, cells: &[Atomic<u32>]) {
        cells[key as usize].fetch_add(1);
        cells[key as usize].fetch_max(5);
    }
    let (keys, mut next) = (Array::zeros(COUNT).unwrap(), Array::zeros(1).unwrap());
    assert!(!has_bins(ticket::plan(&keys, &mut next)) && !has_bins(mixed::plan(&keys, &mut next)));
    let mut tickets = ticket(&keys, &mut next).unwrap().to_vec().unwrap();
    tickets.sort_unstable();
    assert!(tickets.into_iter().eq(0..COUNT as u32));
}

#[test]
fn a_key_out_of_range_is_reported() {
    #[fuse]
    fn count(key: u8, bins: &[Atomic<u32>]) {
        bins[key as usize].fetch_add(1);
    }
    for span in [0, 9] {
        let (keys, mut bins) = (Array::full(COUNT, 9).unwrap(), Array::zeros(span).unwrap());
        let failure =
            count(&keys, &mut bins).and_then(|()| keys.device().synchronize()).unwrap_err();
        assert_shows(&failure.to_string(), &format!("index 9 is out of range for length {span}"));
    }
}

#[test]
fn an_update_from_a_reduced_value_runs_once_for_each_of_those() {
    use xp::{View, array, coordinate, reduce};

    #[fuse]
    fn count_classes(score: f32, counts: &[Atomic<u32>]) {
        counts[reduce::argmax(score, -1)].fetch_add(1);
    }
    #[fuse]
    fn gather_clusters(x: f32, centre: f32, sums: View<Atomic<f32>, 2>, sizes: &[Atomic<u32>]) {
        let nearest = reduce::argmin(reduce::sum((x - centre) * (x - centre), 2), 1);
        sums[[nearest, coordinate(x, 2)]].fetch_add(x);
        if coordinate(x, 2) == 0 {
            sizes[nearest].fetch_add(1);
        }
    }
    #[fuse]
    fn unguarded(x: f32, counts: &[Atomic<u32>]) {
        counts[0].fetch_add(u32::from(x > 0.0));
        counts[reduce::argmax(x, -1)].fetch_add(1);
    }
    for rows in [2, 50_000] {
        let (scores, mut counts) = (
            Array::arange(3 * rows).unwrap().reshape([rows, 3]).unwrap(),
            Array::zeros(3).unwrap(),
        );
        count_classes(&scores, &mut counts).unwrap();
        assert_eq!(counts.to_vec().unwrap(), [0, 0, rows as u32]);
        let failure = unguarded(&scores, &mut counts).unwrap_err();
        crate::common::assert_shows(
            &failure.to_string(),
            "put it under `if coordinate(x, -1) == 0`",
        );
    }
    let points = array![[1f32, 0.0], [9.0, 8.0], [0.0, 2.0]].unwrap().reshape([3, 1, 2]).unwrap();
    let (mut sums, mut sizes) = (Array::zeros([2, 2]).unwrap(), Array::zeros(2).unwrap());
    gather_clusters(points, array![[0f32, 0.0], [9.0, 9.0]].unwrap(), &mut sums, &mut sizes)
        .unwrap();
    assert_eq!(
        (sums.to_vec().unwrap(), sizes.to_vec().unwrap()),
        (vec![1.0, 2.0, 9.0, 8.0], vec![2, 1])
    );
}

#[test]
fn a_plain_update_from_a_reduced_value_runs_once_for_each_of_those() {
    use xp::coordinate;

    #[fuse]
    fn add_sums(x: f32, totals: &mut [f32]) {
        let sum = reduce::sum(x, -1);
        totals[coordinate(sum, 0)] += sum;
    }
    #[fuse]
    fn beside_a_store(x: f32, totals: &mut [f32], marks: &[Atomic<u32>]) {
        let sum = reduce::sum(x, -1);
        totals[coordinate(sum, 0)] += sum;
        marks[0].fetch_max(x as u32);
    }
    #[fuse]
    fn with_ticket(x: f32, next: &[Atomic<u32>]) -> f32 {
        x + next[reduce::argmax(x, -1)].fetch_add(1) as f32
    }
    for columns in [4, 5000] {
        let (x, mut totals) = (Array::ones([3, columns]).unwrap(), Array::ones(3).unwrap());
        add_sums(&x, &mut totals).unwrap();
        assert_eq!(totals.to_vec().unwrap(), [columns as f32 + 1.0; 3]);
        let mut counts = Array::zeros(1).unwrap();
        for refused in
            [beside_a_store(&x, &mut totals, &mut counts), with_ticket(&x, &mut counts).map(drop)]
        {
            assert_shows(&refused.unwrap_err().to_string(), "would be repeated along that axis");
        }
    }
}
