//! Positions, shared memory, warps, blocks and random numbers.

use std::ops::Add;

use xp::gpu::{self, block, random, warp};
use xp::{Array, Atomic, Complex64, Element, Launch, ViewMut, f16, kernel};

use crate::common::array;

#[test]
fn every_thread_knows_its_place() {
    #[kernel]
    fn places(mut out: ViewMut<u64, 4>) {
        let [x, y, z] = gpu::position();
        let triples =
            [gpu::thread_index(), gpu::block_index(), gpu::block_size(), gpu::grid_size()];
        for (k, [a, b, c]) in triples.iter().enumerate() {
            out[[z, y, x, k]] = (100 * a + 10 * b + c) as u64;
        }
    }

    let mut out = Array::zeros([6, 2, 8, 4]).unwrap();
    places(Launch::grid([2, 1, 3]).block([4, 2, 2]), &mut out).unwrap();
    for (at, found) in (0u64..).zip(out.to_vec().unwrap().chunks(4)) {
        let (x, y, z) = (at % 8, at / 8 % 2, at / 16);
        assert_eq!(found, [x % 4 * 100 + y * 10 + z % 2, x / 4 * 100 + z / 2, 422, 213]);
    }
}

#[test]
fn a_grid_stride_covers_each_element_once() {
    #[kernel]
    fn mark(x: &mut [u32]) {
        for i in gpu::grid_stride(x.len()) {
            x[i] += i as u32;
        }
    }

    for len in [0, 5, 1000] {
        let mut x = Array::zeros(len).unwrap();
        mark(Launch::grid(3).block(7), &mut x).unwrap();
        assert!(x.to_vec().unwrap().into_iter().eq(0..len as u32));
    }
}

#[test]
fn static_and_dynamic_shared_memory() {
    #[kernel]
    fn mix(x: &mut [i32]) {
        let (first, second) = (gpu::shared::<[i32; 64]>(), gpu::shared::<[i32; 64]>());
        let (odd, rest) = (gpu::shared::<Atomic<u8>>(), gpu::dynamic_shared::<f64>());
        let (me, i) = (gpu::thread_index()[0], gpu::index());
        (first[me], second[me], rest[me]) = (x[i], 100 * x[i], 0.5 * x[i] as f64);
        if me == 0 {
            odd.store(0);
        }
        gpu::barrier();
        odd.fetch_add(x[i] as u8 & 1);
        gpu::barrier();
        x[i] = first[63 - me]
            + second[me ^ 1]
            + (2.0 * rest[0]) as i32
            + odd.load() as i32
            + rest.len() as i32;
    }

    let mut x = Array::arange(128).unwrap();
    mix(Launch::grid(2).block(64).shared_bytes(64 << 10), &mut x).unwrap();
    let expected = (0..128).map(|i| (i ^ 63) + 100 * (i ^ 1) + (i & 64) + 32 + 8192);
    assert!(x.to_vec().unwrap().into_iter().eq(expected));
}

#[test]
fn shuffles_and_votes() {
    #[kernel]
    fn exchange(mut out: ViewMut<u64, 2>) {
        let (i, lane) = (gpu::index(), warp::lane());
        let wide = (i as u64) << 32 | 1;
        let [_, far, _] = warp::shuffle([1, i as u16, 2], 3);
        let votes = [warp::any(i == 33), warp::all(i > 0), block::any(i == 33), block::all(i > 0)];
        let results = [
            warp::shuffle_up(wide, 2),
            warp::shuffle_down(wide, 5),
            warp::shuffle_xor(wide, 9),
            far.into(),
            warp::ballot(lane % 3 == 0).into(),
            block::count(i < 35) as u64,
            votes[0] as u64 + 2 * votes[1] as u64 + 4 * votes[2] as u64 + 8 * votes[3] as u64,
        ];
        warp::barrier();
        gpu::fence();
        for (k, &result) in results.iter().enumerate() {
            out[[i, k]] = result;
        }
    }

    let mut out = Array::zeros([40, 7]).unwrap();
    exchange(Launch::grid(1).block(40), &mut out).unwrap();
    for (i, found) in (0u64..).zip(out.to_vec().unwrap().chunks(7)) {
        let warp = if i < 32 { 0..32 } else { 32..40 };
        let from = |source: u64| (if warp.contains(&source) { source } else { i }) << 32 | 1;
        let (ballot, votes) = if i < 32 { (0x4924_9249, 4) } else { (0x49, 7) };
        assert_eq!(
            found,
            [from(i.wrapping_sub(2)), from(i + 5), from(i ^ 9), warp.start + 3, ballot, 35, votes]
        );
    }
}

#[kernel]
fn sums<T: Element + Add<Output = T>>(x: &[T], mut out: ViewMut<T, 2>) {
    let ([column, row, _], [width, ..]) = (gpu::thread_index(), gpu::block_size());
    let i = row * width + column;
    let of_warp = [warp::sum(x[i]), warp::inclusive_sum(x[i]), warp::exclusive_sum(x[i])];
    let of_block = [block::sum(x[i]), block::inclusive_sum(x[i]), block::exclusive_sum(x[i])];
    for k in 0..3 {
        (out[[i, k]], out[[i, 3 + k]]) = (of_warp[k], of_block[k]);
    }
}

#[test]
fn sums_and_scans_for_blocks_of_any_size() {
    fn check<T: Element + Add<Output = T>>([width, height]: [usize; 2]) {
        let len = width * height;
        let values: Vec<_> = (0..len).map(|i| T::of((i * 7 % 5) as f64)).collect();
        let mut out = Array::zeros([len, 6]).unwrap();
        sums(Launch::grid(1).block([width, height]), array(&values), &mut out).unwrap();
        let sum = |from: usize, to: usize| {
            values[from..to.min(len)].iter().fold(T::default(), |a, &b| a + b)
        };
        for (i, found) in out.to_vec().unwrap().chunks(6).enumerate() {
            let first = i / 32 * 32;
            let expected = [
                sum(first, first + 32),
                sum(first, i + 1),
                sum(first, i),
                sum(0, len),
                sum(0, i + 1),
                sum(0, i),
            ];
            assert_eq!(found, expected, "thread {i} of {len}");
        }
    }
    [[1, 1], [20, 1], [32, 1], [11, 7], [1024, 1]].into_iter().for_each(check::<i32>);
    check::<u8>([100, 2]);
    check::<f16>([70, 1]);
    check::<Complex64>([16, 5]);
}

#[test]
fn minima_and_maxima_skip_nan_and_lanes_that_have_returned() {
    #[kernel]
    fn extremes(x: &[f32], out: &mut [f32]) {
        let i = gpu::index();
        let (least, most) = (block::min(x[i]), block::max(x[i]));
        if i.is_multiple_of(4) {
            return;
        }
        out[4 * i..][..4].copy_from_slice(&[least, most, warp::min(x[i]), warp::max(x[i])]);
    }

    let values: Vec<_> = (0..50).map(|i| if i == 31 { f32::NAN } else { i as f32 - 9.0 }).collect();
    let mut out = Array::zeros(200).unwrap();
    extremes(Launch::grid(1).block(50), array(&values), &mut out).unwrap();
    let out = out.to_vec().unwrap();
    assert_eq!([&out[4..8], &out[196..]], [[-9.0, 40.0, -8.0, 21.0], [-9.0, 40.0, 24.0, 40.0]]);
}

/// These are the known answers that come with the generator's authors' library, Random123.
#[test]
fn philox_gives_its_published_answers() {
    assert_eq!(random::bits(0, 0), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    assert_eq!(
        random::philox([!0; 2], [!0; 4]),
        [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
    );
}

#[test]
fn random_numbers_have_their_moments() {
    #[kernel]
    fn moments(seed: u64, count: usize, totals: &[Atomic<f64>]) {
        for i in gpu::grid_stride(count) {
            let i = i as u64;
            let (uniform, normal) = (random::uniform(seed, i), random::normal(seed, i));
            let drawn = [
                uniform.into(),
                random::uniform_f64(seed, i),
                normal.into(),
                random::normal_f64(seed, i),
            ];
            for (k, x) in drawn.iter().enumerate() {
                totals[2 * k].fetch_add(x / count as f64);
                totals[2 * k + 1].fetch_add(x * x / count as f64);
            }
        }
    }

    let mut totals = Array::zeros(8).unwrap();
    moments(Launch::over(256), 42, 200_000, &mut totals).unwrap();
    let expected = [0.5, 1.0 / 3.0, 0.5, 1.0 / 3.0, 0.0, 1.0, 0.0, 1.0];
    for (found, expected) in totals.to_vec().unwrap().into_iter().zip(expected) {
        assert!((found - expected).abs() < 0.01, "{found} is not near {expected}");
    }
}

#[test]
#[should_panic(expected = "`block_index` can be called only in a kernel")]
fn the_host_has_no_threads() {
    gpu::position();
}

#[test]
fn threads_that_never_meet_each_run_once_and_know_their_places() {
    #[xp::device]
    fn flat(at: [usize; 3], extents: [usize; 3]) -> usize {
        at[0] + extents[0] * (at[1] + extents[1] * at[2])
    }
    #[xp::kernel]
    fn number(out: &mut [u32]) {
        let [x, y, z] = gpu::block_size();
        let own = flat(gpu::block_index(), gpu::grid_size()) * x * y * z
            + flat(gpu::thread_index(), [x, y, z]);
        out[own] += own as u32;
    }
    let (launch, count) = (Launch::grid([7, 11, 5]).block([3, 2, 4]), 7 * 11 * 5 * 24);
    let mut out = Array::zeros(count).unwrap();
    number(launch, &mut out).unwrap();
    assert!(out.to_vec().unwrap().into_iter().eq(0..count as u32));
    let mut short = Array::zeros(count - 1).unwrap();
    let failure = number(launch, &mut short).and_then(|()| short.to_vec()).unwrap_err();
    crate::common::assert_shows(&failure.to_string(), "by thread (2, 1, 3), in block (6, 10, 4)");
}
