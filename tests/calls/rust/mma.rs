//! Products on tensor cores. Their factors are small whole numbers, so that every type gives exact results.

use xp::gpu::mma::{self, Factor, SharedMatrix};
use xp::{
    Array, ArrayView, Device, Element, Launch, View, ViewMut, bf16, f8e4m3, f8e5m2, f16, gpu,
    kernel, s,
};

use crate::common::{assert_shows, lacks_nvrtc};

/// Adds `a` times `b` to a square of 32 by 32 in `c`. The warps take its four tiles in turn. `route` says how the factors are
/// loaded: from the views, from shared memory, or from there as the transposes `at` and `bt`.
#[kernel]
fn multiply<T: Factor>(
    route: u8,
    a: View<T, 2>,
    at: View<T, 2>,
    b: View<T, 2>,
    bt: View<T, 2>,
    start: View<i32, 2>,
    mut c: ViewMut<f64, 2>,
) {
    let ([down, across, _], threads) = (gpu::block_index(), gpu::block_size()[0]);
    let (lefts, rights) = gpu::shared::<(SharedMatrix<T, 32, 32>, SharedMatrix<T, 32, 32>)>();
    for first in (0..4).step_by(threads / 32) {
        let tile = (first + gpu::thread_index()[0] / 32) % 4;
        let (row, column) = (tile / 2 * 16, tile % 2 * 16);
        let corner = [32 * down + row, 32 * across + column];
        let mut total = mma::load::<T::Total, i32>(start, corner);
        for from in (0..a.shape()[1]).step_by(32) {
            if route == 2 {
                lefts.copy_async(at, [from, 32 * down]);
                rights.copy_async(bt, [32 * across, from]);
            } else {
                lefts.copy_async(a, [32 * down, from]);
                rights.copy_async(b, [from, 32 * across]);
            }
            mma::wait_for_copies(0);
            for depth in (0..32).step_by(T::DEPTH) {
                let (left, right) = match route {
                    0 => (
                        mma::left(a, [corner[0], from + depth]),
                        mma::right(b, [from + depth, corner[1]]),
                    ),
                    1 => (lefts.left([row, depth]), rights.right([depth, column])),
                    _ => (
                        lefts.transposed_left([depth, row]),
                        rights.transposed_right([column, depth]),
                    ),
                };
                mma::add_product(&mut total, left, right);
            }
            gpu::barrier();
        }
        if gpu::thread_index()[0] < 128 {
            mma::store(total, &mut c, corner);
        }
    }
}

fn numbers(seed: u64, shape: [usize; 2], least: i32) -> Array<i32> {
    xp::Rng::new(seed).integers(least..5, shape).unwrap()
}

fn check_products<T: Factor>(least: i32) {
    // The first fills whole, aligned pieces. The others are ragged, and the last is not even aligned.
    for ([m, k, n], threads, skipped) in [
        ([32, 64, 32], 128, 0),
        ([32, 32, 64], 256, 0),
        ([35, 80, 48], 64, 0),
        ([20, 37, 41], 32, 1),
    ] {
        let (a, b, start) = (
            numbers(1, [m, k + skipped], least),
            numbers(2, [k, n], least),
            numbers(3, [m, n], -9),
        );
        let a = a.slice(s![.., skipped..]).unwrap();
        let expected = (a.matmul(&b).unwrap() + &start).cast::<f64>().unwrap().to_vec().unwrap();
        let narrow = |view: ArrayView<i32>| view.cast::<T>().unwrap().to_owned().unwrap();
        let (whole, at, bt, b) = (
            narrow(numbers(1, [m, k + skipped], least).view()),
            narrow(a.t()),
            narrow(b.t()),
            narrow(b.view()),
        );
        for route in 0..3 {
            let (mut c, launch) = (
                Array::zeros([m, n]).unwrap(),
                Launch::grid([m.div_ceil(32), n.div_ceil(32)]).block(threads),
            );
            multiply(
                launch,
                route,
                whole.slice(s![.., skipped..]).unwrap(),
                &at,
                &b,
                &bt,
                &start,
                &mut c,
            )
            .unwrap();
            assert_eq!(
                c.to_vec().unwrap(),
                expected,
                "{} of {:?} by the route {route}",
                T::DTYPE,
                [m, k, n]
            );
        }
    }
    assert!(lacks_nvrtc() || !multiply::<T>::compile("sm_90").unwrap().is_empty());
}

macro_rules! products {
    ($($name:ident: $ty:ty, $least:literal;)*) => {$(
        #[test]
        fn $name() {
            check_products::<$ty>($least);
        }
    )*};
}

products! {
    products_of_f16: f16, -4;
    products_of_bf16: bf16, -4;
    products_of_tf32: f32, -4;
    products_of_i8: i8, -4;
    products_of_u8: u8, 0;
    products_of_e4m3: f8e4m3, -4;
    products_of_e5m2: f8e5m2, -4;
}

#[test]
fn a_gpu_without_the_instructions_gets_code_of_its_own() {
    if !lacks_nvrtc() {
        assert!(!multiply::<bf16>::compile("sm_75").unwrap().is_empty());
        assert!(!multiply::<f8e4m3>::compile("sm_80").unwrap().is_empty());
    }
}

fn one_warp() -> Launch {
    Launch::grid(1).block(32)
}

#[test]
fn an_f32_is_rounded_to_tf32() {
    #[kernel]
    fn once(a: View<f32, 2>, b: View<f32, 2>, mut c: ViewMut<f32, 2>) {
        let mut total = mma::filled(0.0);
        mma::add_product(&mut total, mma::left(a, [0, 0]), mma::right(b, [0, 0]));
        mma::store(total, &mut c, [0, 0]);
    }
    let step = 2f32.powi(-10);
    let a = Array::from_slice(
        [4, 1],
        &[1.0 + 0.75 * step, 1.0 + 0.25 * step, -1.0 - 0.5 * step, f32::from_bits(0x7f80_0001)],
    )
    .unwrap();
    let mut c = Array::zeros([4, 1]).unwrap();
    once(one_warp(), &a, Array::ones([1, 1]).unwrap(), &mut c).unwrap();
    let found = c.to_vec().unwrap();
    assert_eq!((&found[..3], found[3].is_nan()), (&[1.0 + step, 1.0, -1.0 - step][..], true));
}

#[test]
fn a_tile_knows_its_places_and_feeds_another_product() {
    #[kernel]
    fn chained(b: View<f16, 2>, mut c: ViewMut<f32, 2>, sums: &mut [f32]) {
        let tile =
            mma::filled(1.0f32).map(|one, [row, column]| one + (2 * row + 3 * column) as f32);
        let mut total = mma::filled(0.0);
        mma::add_product(&mut total, mma::rounded(tile), mma::right(b, [0, 0]));
        mma::store(total, &mut c, [0, 0]);
        for (row, own) in mma::rows().into_iter().zip(tile.values) {
            sums[row] = mma::across_row(own.iter().sum::<f32>(), |a, b| a + b);
        }
    }
    let a = Array::from_slice(
        [16, 16],
        &Vec::from_iter((0..256).map(|at| 1 + 2 * (at / 16) + 3 * (at % 16))),
    )
    .unwrap();
    let (b, mut c, mut sums) =
        (numbers(1, [16, 16], -4), Array::zeros([16, 16]).unwrap(), Array::zeros(16).unwrap());
    chained(one_warp(), b.cast().unwrap(), c.view_mut().transpose(), &mut sums).unwrap();
    assert_eq!(
        c.t().cast::<i32>().unwrap().to_vec().unwrap(),
        a.matmul(&b).unwrap().to_vec().unwrap()
    );
    assert_eq!(sums.cast::<i64>().unwrap().to_vec().unwrap(), a.sum(1).unwrap().to_vec().unwrap());
}

#[kernel]
fn probe(corner: [usize; 2], pending: usize, lanes: u32, x: View<f16, 2>, mut y: ViewMut<f32, 2>) {
    let (first, second) = gpu::shared::<(SharedMatrix<f16, 16, 32>, SharedMatrix<f16, 16, 16>)>();
    first.copy_async(x, [0, 0]);
    second.copy_async(x, [0, 0]);
    mma::wait_for_copies(pending);
    let mut total = mma::filled(first[[0, 1]].cast::<f32>());
    if gpu::warp::lane() >= lanes {
        return;
    }
    mma::add_product(&mut total, first.left(corner), first.right([0, 0]));
    mma::store(total, &mut y, [0, 0]);
    mma::wait_for_copies(0);
}

fn probed(launch: Launch, corner: [usize; 2], pending: usize, lanes: u32) -> xp::Result<f32> {
    let mut y = Array::zeros([1, 1])?;
    probe(launch, corner, pending, lanes, Array::ones([16, 32])?, &mut y)?;
    y.item()
}

#[test]
fn a_wrong_corner_or_block_is_a_failure_of_the_callers_line() {
    assert_eq!(probed(one_warp(), [0, 16], 1, 32).unwrap(), 17.0);
    for (launch, corner, message) in [
        (
            one_warp(),
            [1, 0],
            "16 rows and 16 columns from [1, 0] on are not within a matrix of 16 by 32",
        ),
        (one_warp(), [0, usize::MAX - 7], "are not within a matrix of 16 by 32"),
        (one_warp(), [0, 4], "a multiple of 16 bytes, and so not in column 4"),
        (Launch::grid(1).block(40), [0, 0], "a block whose threads are a multiple of 32"),
    ] {
        assert_shows(
            &probed(launch, corner, 0, 32).unwrap_err().to_string(),
            &format!("{message}, at {}", file!()),
        );
    }
}

#[test]
fn the_simulator_reports_a_copy_that_is_not_waited_for_and_missing_lanes() {
    let report = |pending, lanes| {
        Device::sim().scope(|| probed(one_warp(), [0, 0], pending, lanes)).unwrap_err().to_string()
    };
    assert_shows(&report(2, 32), &format!("begins a copy to it at {}", file!()));
    assert_shows(&report(0, 31), "a matrix product needs all 32 lanes of its warp");
}

#[test]
fn the_host_reports_lanes_with_different_corners() {
    #[kernel]
    fn scattered(x: View<f16, 2>) {
        mma::left(x, [gpu::index() % 2, 0]);
    }
    let error = Device::cpu().scope(|| scattered(one_warp(), Array::ones([16, 16])?)).unwrap_err();
    assert_shows(&error.to_string(), &format!("the same corner at {}", file!()));
}
