//! Arrays of random numbers. Each element is a function of the seed, the earlier calls and its position,
//! so no schedule or device can change it.

mod choice;
mod distributions;

use std::ops::{Bound, RangeBounds};

pub use choice::Choice;
use xp_jit::gpu::random::from_bits;
use xp_jit::gpu::{self, random};
use xp_jit::{Axis, DType, Device, Element, Float, Launch, Result, Strided, bail, coordinate};
use xp_jit_macros::{device, fuse, kernel};

use crate::{Array, Integer, IntoShape};

/// A generator of random arrays, on the [current](Device::current) device. The same seed and the same
/// calls give the same numbers on every device, normal ones up to rounding.
///
/// It is Philox, as in [`gpu::random`](random), and each call takes counters that no earlier one has. It is not
/// for secrets. A clone repeats its numbers. In a graph, the first replay draws what the call would have, and
/// each later one draws new numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rng {
    seed: u64,
    /// The first that no call has taken.
    counter: u64,
}

impl Rng {
    /// A generator that has drawn nothing yet.
    #[doc = example!(
        "let draw = |seed| Rng::new(seed).uniform(0.0f32, 1.0, 4)?.to_vec();",
        "assert!(draw(1)? == draw(1)? && draw(1)? != draw(2)?);"
    )]
    pub fn new(seed: u64) -> Self {
        Self { seed, counter: 0 }
    }

    /// Floats from `low` up to `high`, but never that.
    #[doc = example!(
        "let values = Rng::new(1).uniform(2.0f32, 3.0, 100)?.to_vec()?;",
        "assert!(values.iter().all(|x| (2.0..3.0).contains(x)));"
    )]
    /// # Errors
    ///
    /// Unless `low` is less than `high`, by a finite amount.
    pub fn uniform<T: Float>(
        &mut self,
        low: T,
        high: T,
        shape: impl IntoShape,
    ) -> Result<Array<T>> {
        let width = high.cast::<f64>() - low.cast::<f64>();
        let is_long = T::DTYPE == DType::F64;
        if !(width > 0.0 && width <= if is_long { f64::MAX } else { f32::MAX.into() }) {
            bail!(Argument, "`uniform` cannot draw from {low:?} up to {high:?}");
        }
        self.draw_floats::<T, false>(shape.extents(), low, high)
    }

    /// Floats with a normal distribution.
    #[doc = example!(
        "let values = Rng::new(1).normal(5.0f32, 1.0, 10_000)?;",
        "assert!((values.mean(..)?.item()? - 5.0).abs() < 0.05);"
    )]
    /// # Errors
    ///
    /// If `std`, the standard deviation, is negative or NaN.
    pub fn normal<T: Float>(&mut self, mean: T, std: T, shape: impl IntoShape) -> Result<Array<T>> {
        if std < T::of(0.0) || std.is_nan() {
            bail!(Argument, "`normal` cannot draw with the standard deviation {std:?}");
        }
        self.draw_floats::<T, true>(shape.extents(), mean, std)
    }

    /// Integers in a range such as `0..6`, `1..=6` or `..`, each exactly as likely as any other.
    #[doc = example!(
        "let dice = Rng::new(1).integers(1..=6, 100)?.to_vec()?;",
        "assert_eq!((dice.iter().min(), dice.iter().max()), (Some(&1), Some(&6)));"
    )]
    /// # Errors
    ///
    /// If the range is empty.
    pub fn integers<T: Integer>(
        &mut self,
        range: impl RangeBounds<T>,
        shape: impl IntoShape,
    ) -> Result<Array<T>> {
        let inclusive = |bound: Bound<&T>, inwards: i128, limit: T| match bound.cloned() {
            Bound::Included(n) => n.into(),
            Bound::Excluded(n) => Into::<i128>::into(n) + inwards,
            Bound::Unbounded => limit.into(),
        };
        let low = inclusive(range.start_bound(), 1, T::MIN);
        let end = inclusive(range.end_bound(), -1, T::MAX) + 1;
        if low >= end {
            bail!(Argument, "`integers` cannot draw from {low}..{end}, which is empty");
        }
        let (count, surplus) = ((end - low) as u64, ((1 << 64) % (end - low)) as u64);
        let mut array = Array::unfilled(Device::current()?, T::DTYPE, shape.extents())?;
        let (place, replay) = (self.take(array.len()), self.replay_state()?);
        integers(&mut array, place, &replay, low as u64, count, surplus).map(|()| array)
    }

    fn draw_floats<T: Float, const NORMAL: bool>(
        &mut self,
        shape: &[usize],
        a: T,
        b: T,
    ) -> Result<Array<T>> {
        let mut array = Array::unfilled(Device::current()?, T::DTYPE, shape)?;
        let is_long = T::DTYPE == DType::F64;
        let threads = array.len().div_ceil(LANES * if is_long { 2 } else { 4 }) * LANES;
        let (launch, place) = (Launch::over(threads), self.take(threads));
        let replay = self.replay_state()?;
        match is_long {
            true => floats::<T, f64, 2, NORMAL>(launch, &mut array, place, &replay, a, b)?,
            false => floats::<T, f32, 4, NORMAL>(launch, &mut array, place, &replay, a, b)?,
        }
        Ok(array)
    }

    /// Outside a capture, an empty array. Within one, an array that [`next_replay`] moves on at each replay.
    fn replay_state(&self) -> Result<Array<u64>> {
        let device = Device::current()?;
        if !device.stream().is_captured() {
            return Array::unfilled(device, DType::U64, &[0]);
        }
        let mut state = Array::from_raw(Strided::scratch(device, DType::U64, &[2])?);
        next_replay(Launch::grid(1).block(1), &mut state, self.seed)?;
        Ok(state)
    }

    /// The seed, and the first of `count` new counters.
    fn take(&mut self, count: usize) -> (u64, u64) {
        let first = self.counter;
        self.counter = first.wrapping_add(count as u64);
        (self.seed, first)
    }
}

/// Counts a replay, and gives it a seed. The first keeps the generator's. The others get Philox's bits for
/// counters that no draw uses, so their numbers are neither each other's nor any that the generator draws later.
#[kernel(crate = crate)]
fn next_replay(state: &mut [u64], seed: u64) {
    if let [replays, own_seed] = state {
        let key = [seed as u32, (seed >> 32) as u32];
        let counter = [*replays as u32, (*replays >> 32) as u32, 0, u32::MAX];
        let [high, low, ..] = random::philox(key, counter);
        *own_seed = if *replays == 0 { seed } else { u64::from(high) << 32 | u64::from(low) };
        *replays += 1;
    }
}

/// The seed of this replay, or outside a graph the generator's.
#[device(crate = crate)]
fn seed_of(replay: &[u64], seed: u64) -> u64 {
    replay.get(1).copied().unwrap_or(seed)
}

/// The floats of one counter lie this far apart, so that a warp stores them side by side.
const LANES: usize = 32;

/// A thread makes the `N` floats of one counter, in the type `W`. Uniform ones go from `a` up to `b`, and
/// normal ones have the mean `a` and the deviation `b`.
#[kernel(crate = crate)]
fn floats<T: Float, W: Float, const N: usize, const NORMAL: bool>(
    x: &mut [T],
    place: (u64, u64),
    replay: &[u64],
    a: T,
    b: T,
) {
    let (thread, seed) = (gpu::index(), seed_of(replay, place.0));
    let counter = place.1 + thread as u64;
    let units = units::<W, NORMAL>(bits(seed, counter, 0), N == 2);
    let scale = if NORMAL { b.cast::<W>() } else { b.cast::<W>() - a.cast::<W>() };
    let (mut values, mut are_below) = ([a; N], true);
    for k in 0..N {
        values[k] = (a.cast::<W>() + units[k] * scale).cast();
        are_below &= values[k] < b;
    }
    if !NORMAL && !are_below {
        values = redrawn::<T, W, N>(seed, counter, a, b);
    }
    for (k, &value) in values.iter().enumerate() {
        if let Some(x) = x.get_mut((thread / LANES * N + k) * LANES + thread % LANES) {
            *x = value;
        }
    }
}

/// The uniform floats of one counter, each from the first attempt at which its draw counts.
#[device(crate = crate)]
fn redrawn<T: Float, W: Float, const N: usize>(seed: u64, counter: u64, low: T, high: T) -> [T; N] {
    let (mut values, mut counts, mut attempt) = ([low; N], [false; N], 0);
    loop {
        let (units, mut all_count) =
            (units::<W, false>(bits(seed, counter, attempt), N == 2), true);
        for k in 0..N {
            if !counts[k] {
                (values[k], counts[k]) = between(low, high, units[k]);
                all_count &= counts[k];
            }
        }
        if all_count {
            return values;
        }
        attempt += 1;
    }
}

/// The float that lies `unit` of the way from `low` to `high`, and whether the draw counts.
///
/// Each float gets the numbers on both sides that round to it, but `low` has only one side. A draw that
/// rounds up to `high` makes up for that, if it is as near to `high` as those numbers are to `low`. Any
/// other does not count, since such draws would pile up on `low` where the floats lie closer together.
#[device(crate = crate)]
fn between<T: Float, W: Float>(low: T, high: T, unit: W) -> (T, bool) {
    let (start, width) = (low.cast::<W>(), high.cast::<W>() - low.cast::<W>());
    let value: T = (start + unit * width).cast();
    if value < high {
        return (value, true);
    }
    (low, (start + (W::of(1.0) - unit) * width).cast::<T>() == low)
}

/// The bits of one counter. Each further `attempt` gives new ones.
#[device(crate = crate)]
fn bits(seed: u64, counter: u64, attempt: u32) -> [u32; 4] {
    let key = [seed as u32, (seed >> 32) as u32];
    random::philox(key, [counter as u32, (counter >> 32) as u32, attempt, 0])
}

/// Four floats, or two that are `long`.
#[device(crate = crate)]
fn units<W: Float, const NORMAL: bool>(bits: [u32; 4], long: bool) -> [W; 4] {
    if long {
        let [a, b] =
            if NORMAL { from_bits::normals_f64(bits) } else { from_bits::uniforms_f64(bits) };
        return [a.cast(), b.cast(), W::NAN, W::NAN];
    }
    let [a, b, c, d] = if NORMAL { from_bits::normals(bits) } else { from_bits::uniforms(bits) };
    [a.cast(), b.cast(), c.cast(), d.cast()]
}

/// A `count` of 0 stands for 2^64. `surplus` is 2^64 modulo it.
#[fuse(crate = crate)]
fn integers<T: Element>(
    x: &mut T,
    place: (u64, u64),
    replay: &[u64],
    low: u64,
    count: u64,
    surplus: u64,
) {
    let counter = place.1 + coordinate(*x, Axis(..)) as u64;
    *x = (low + below(seed_of(replay, place.0), counter, count, surplus)).cast();
}

/// Lemire's method: the upper half of 64 random bits times `count`. Some results would be reached
/// once more than others, and drawing again for a lower half under `surplus` takes just that away.
#[device(crate = crate)]
fn below(seed: u64, counter: u64, count: u64, surplus: u64) -> u64 {
    let mut attempt = 0;
    loop {
        let [high, low, ..] = bits(seed, counter, attempt);
        let (high, low) = (u64::from(high), u64::from(low));
        let word = high << 32 | low;
        if count == 0 {
            return word;
        } else if word.wrapping_mul(count) >= surplus {
            let (upper, lower) = (count >> 32, count & 0xffff_ffff);
            let first = high * lower + ((low * lower) >> 32);
            let second = low * upper + (first & 0xffff_ffff);
            return high * upper + (first >> 32) + (second >> 32);
        }
        attempt += 1;
    }
}
