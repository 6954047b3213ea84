//! Random arrays. The seeds are fixed, and each bound is at least four standard errors wide.

use xp::gpu::random::{self, from_bits};
use xp::{Array, Axis, Float, Result, Rng, bf16, coordinate, f16};

const LEN: usize = 100_000;

fn share<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> f64 {
    values.iter().filter(|&&value| test(value)).count() as f64 / values.len() as f64
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
}

/// The host's own Philox is the same whatever the device is.
#[test]
fn draws_continue_one_sequence() -> Result<()> {
    let mut rng = Rng::new(7);
    // In each group of elements, 32 counters give their first numbers, then their second, and so on.
    let place = |first: u64, at: u64, each: u64| {
        (first + at / (32 * each) * 32 + at % 32, (at / 32 % each) as usize)
    };
    let first = rng.uniform(0.0f32, 1.0, [2, 100])?;
    assert_eq!(first.shape(), [2, 100]);
    let expected = (0..200)
        .map(|at| place(0, at, 4))
        .map(|(counter, k)| from_bits::uniforms(random::bits(7, counter))[k]);
    assert!(first.to_vec()?.into_iter().eq(expected));

    let second = rng.uniform(0.0f64, 1.0, 4)?.to_vec()?;
    assert!(
        second.into_iter().eq((64..68).map(|at| from_bits::uniforms_f64(random::bits(7, at))[0]))
    );

    for (at, found) in (0..).zip(rng.normal(0.0f64, 1.0, 70)?.to_vec()?) {
        let (counter, k) = place(96, at, 2);
        assert_near(found, from_bits::normals_f64(random::bits(7, counter))[k], 1e-13);
    }
    for (at, found) in (0..).zip(rng.normal(0.0f32, 1.0, 128)?.to_vec()?) {
        let (counter, k) = place(160, at, 4);
        assert_near(found.into(), from_bits::normals(random::bits(7, counter))[k].into(), 1e-5);
    }
    let count = 0xfedc_ba98_7654_3210;
    for (at, found) in (192..).zip(rng.integers(0..count, 20)?.to_vec()?) {
        let [high, low, ..] = random::bits(7, at).map(u128::from);
        assert_eq!(found, (((high << 32 | low) * u128::from(count)) >> 64) as u64);
    }
    assert_ne!(Rng::new(8).uniform(0.0f32, 1.0, 200)?.to_vec()?, first.to_vec()?);
    Ok(())
}

#[test]
fn uniform_floats_stay_below_their_bound() -> Result<()> {
    let values = Rng::new(1).uniform(-2.0f32, 6.0, LEN)?.to_vec()?;
    assert!(values.iter().all(|value| (-2.0..6.0).contains(value)));
    assert_near(share(&values, |value| value < 0.0), 0.25, 0.006);

    // Only four of this type lie in the range, and an eighth of the draws round up to its end.
    let [low, high] = [128.0, 132.0].map(bf16::from_f32);
    let coarse = Rng::new(2).uniform(low, high, LEN)?.to_vec()?;
    for each in [128.0, 129.0, 130.0, 131.0] {
        assert_near(share(&coarse, |value| value.to_f32() == each), 0.25, 0.006);
    }
    assert!(!coarse.contains(&high));
    Ok(())
}

#[test]
fn normal_floats_have_their_mean_and_spread() -> Result<()> {
    let values = Rng::new(3).normal(5.0f32, 2.0, LEN)?.to_vec()?;
    assert_near(share(&values, |value| value < 5.0), 0.5, 0.007);
    assert_near(share(&values, |value| (value - 5.0).abs() < 2.0), 0.6827, 0.006);
    assert_near(share(&values, |value| value > 9.0), 0.0228, 0.002);
    Ok(())
}

#[test]
fn integers_are_equally_likely() -> Result<()> {
    let mut rng = Rng::new(4);
    let dice = rng.integers(-2i8..=3, LEN)?.to_vec()?;
    assert!(dice.iter().all(|face| (-2..=3).contains(face)));
    (-2..=3).for_each(|face| assert_near(share(&dice, |n| n == face), 1.0 / 6.0, 0.005));

    // A remainder would put half of these in the lowest third, and a bare product half on multiples of 3.
    let large = rng.integers(..3u64 << 62, LEN)?.to_vec()?;
    assert_near(share(&large, |n| n < 1 << 62), 1.0 / 3.0, 0.006);
    assert_near(share(&large, |n| n.is_multiple_of(3)), 1.0 / 3.0, 0.006);

    let any = rng.integers::<u64>(.., LEN)?.to_vec()?;
    assert_near(share(&any, |n| n >= 1 << 63), 0.5, 0.007);
    assert_eq!(rng.integers(i8::MAX.., 2)?.to_vec()?, [i8::MAX; 2]);
    Ok(())
}

#[test]
fn numbers_from_one_counter_are_uncorrelated() -> Result<()> {
    let squares = Rng::new(5).normal(0.0f32, 1.0, [LEN / 32, 4, 32])?.square()? - 1.0;
    for other in 1..4 {
        let product = squares.slice(xp::s![.., 0])? * squares.slice(xp::s![.., other])?;
        assert_near(product.mean(..)?.item()?.into(), 0.0, 0.04);
    }
    Ok(())
}

/// Programs rely on these numbers, which version 0.1.0 drew.
#[test]
fn a_seed_keeps_its_numbers() -> Result<()> {
    let mut rng = Rng::new(7);
    let steps =
        rng.uniform(0.0f32, 1.0, 3)?.to_vec()?.into_iter().map(|x| (x * 16_777_216.0) as u32);
    assert!(steps.eq([16015482, 6827662, 101923]));
    assert_eq!(
        rng.uniform(0.0f64, 1.0, 3)?.to_vec()?,
        [0.14362711932709527, 0.22930726668328727, 0.06510572384815128]
    );
    for (found, expected) in
        rng.normal(0.0f32, 1.0, 3)?.to_vec()?.into_iter().zip([-1.082104, -0.587322, 0.590272])
    {
        assert_near(found.into(), expected, 1e-5);
    }
    let expected = [1.5505774764550155, -0.5730707224619817, 0.9953211369600773];
    for (found, expected) in rng.normal(0.0f64, 1.0, 3)?.to_vec()?.into_iter().zip(expected) {
        assert_near(found, expected, 1e-13);
    }
    assert_eq!(rng.integers(0..1000, 3)?.to_vec()?, [385, 239, 432]);
    assert_eq!(
        rng.uniform(f16::ZERO, f16::ONE, 3)?.to_vec()?,
        [14738, 14345, 14706].map(f16::from_bits)
    );
    Ok(())
}

#[test]
fn sixteen_bit_draws_do_not_pile_up() -> Result<()> {
    /// No float may be drawn more often than the wider of the gaps beside it accounts for.
    fn check<T: Float>(low: f64, high: f64, [first_gap, last_gap]: [f64; 2]) -> Result<()> {
        let draws =
            Rng::new(1).uniform(T::of(low), T::of(high), 1 << 18)?.cast::<f64>()?.to_vec()?;
        assert!(draws.iter().all(|x| (low..high).contains(x)));
        for (value, gap) in [(low, first_gap), (high - last_gap, last_gap)] {
            let expected = draws.len() as f64 * gap / (high - low);
            let found = draws.iter().filter(|&&x| x == value).count() as f64;
            assert!(
                found <= expected + 4.0 * expected.sqrt() + 2.0,
                "{value} was drawn {found} times"
            );
        }
        assert_near(
            draws.iter().sum::<f64>() / draws.len() as f64,
            (low + high) / 2.0,
            (high - low) / 200.0,
        );
        Ok(())
    }
    check::<bf16>(0.0, 1.0, [0.0, 1.0 / 256.0])?;
    check::<bf16>(1.0, 64.0, [1.0 / 128.0, 0.25])?;
    check::<bf16>(-1.0, 8.0, [1.0 / 256.0, 1.0 / 32.0])?;
    check::<f16>(0.0, 1.0, [0.0, 1.0 / 2048.0])
}

/// A Metropolis walk on a standard normal, whose step and whose decision have one counter.
#[xp::fuse]
fn walk(start: f64, seed: u64) -> f64 {
    let (mut x, first) = (start, 200 * coordinate(start, Axis(0)) as u64);
    for step in 0..200 {
        let y = x + random::normal_f64(seed, first + step);
        if random::uniform_f64(seed, first + step) < (0.5 * (x * x - y * y)).exp() {
            x = y;
        }
    }
    x * x
}

#[test]
fn two_distributions_of_one_counter_are_independent() -> Result<()> {
    assert_near(walk(Array::zeros(20_000)?, 1)?.mean(..)?.item()?, 1.0, 0.05);

    // Each of these is true for half of the counters. For a normal number, its size and its sign are tested.
    let coins = |counter| {
        let (single, double) = (random::normal(9, counter), random::normal_f64(9, counter));
        [
            random::bits(9, counter)[0] < 1 << 31,
            random::uniform(9, counter) < 0.5,
            random::uniform_f64(9, counter) < 0.5,
            single.abs() < 0.6745,
            double.abs() < 0.6745,
            single < 0.0,
            double < 0.0,
        ]
    };
    let tosses: Vec<_> = (0..10_000).map(coins).collect();
    for (first, second) in (0..7).flat_map(|second| (0..second).map(move |first| (first, second))) {
        assert_near(share(&tosses, |toss| toss[first] == toss[second]), 0.5, 0.02);
    }
    assert_eq!([4, 5, 6, 7].map(|at| random::uniform(9, at)), random::uniforms(9, 1));
    assert_eq!([4, 5, 6, 7].map(|at| random::normal(9, at)), random::normals(9, 1));
    assert_eq!([2, 3].map(|at| random::uniform_f64(9, at)), random::uniforms_f64(9, 1));
    assert_eq!([2, 3].map(|at| random::normal_f64(9, at)), random::normals_f64(9, 1));
    Ok(())
}
